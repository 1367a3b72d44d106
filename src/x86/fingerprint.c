#include "x86/fingerprint.h"

#include "base/map.h"

#include <Zydis/Zydis.h>

enum { LOWEST_ADDRESS = 0x1000 };

static bool is_small(int64_t value) { return value >= 0 && value < LOWEST_ADDRESS; }

static bool may_be_relocated(unsigned word, const ZydisDecodedInstruction *insn) {
    bool has_base = word == 8 && !(insn->raw.modrm.mod == 0 && insn->raw.modrm.rm == 5);
    if (insn->raw.disp.size >= 32 && !(has_base && is_small(insn->raw.disp.value))) return true;
    return insn->raw.imm[0].size >= 32 && (insn->raw.imm[0].is_relative || !is_small(insn->raw.imm[0].value.s));
}

/* A linker may rewrite an instruction that has a relocation as another, but of the same length. */
uint32_t fingerprint(unsigned word, const uint8_t *code, size_t size) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, word == 8 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     word == 8 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    uint64_t hash = 0;
    ZydisDecodedInstruction insn;
    for (size_t at = 0;
         at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &insn));
         at += insn.length) {
        uint64_t bytes = 0;
        for (unsigned i = may_be_relocated(word, &insn) ? insn.length : 0; i < insn.length; i++)
            bytes = bytes * 257 + code[at + i];
        hash = hash_mix(hash + insn.length) + bytes;
    }
    return (uint32_t)(hash_mix(hash) >> 32);
}
