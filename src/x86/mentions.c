#include "x86/mentions.h"

#include "base/bits.h"

bool mentions_sets_frame_pointer(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn_register(insn->operands[0].reg) == R_BP &&
           insn_register(insn->operands[1].reg) == R_SP;
}

unsigned mentions_find(const Image *image, const Insn *insn, bool has_frame_pointer, Mention found[MOST_MENTIONS]) {
    uint64_t mask = bits_mask(8 * image->word), displacement = (uint64_t)insn->displacement;
    bool transfers = insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH;
    bool on_stack = insn_register(insn->base) == R_SP || (insn_register(insn->base) == R_BP && has_frame_pointer);
    bool is_relative = insn->base == ZYDIS_REGISTER_RIP;
    unsigned count = 0;
    for (uint8_t i = 0; i < insn->operand_count && count + 2 <= MOST_MENTIONS; i++) {
        if (insn->operands[i].kind == OPERAND_IMMEDIATE && (transfers || image->fixed_address))
            found[count++] = (Mention){(uint64_t)insn->immediate & mask, transfers, false, i};
        if (insn->operands[i].kind != OPERAND_MEMORY || insn->segment || on_stack) continue;
        if (is_relative || image->fixed_address) found[count++] = (Mention){displacement & mask, is_relative, true, i};
        uint64_t got = image->word == 4 && insn->base ? image_got(image, insn->address) : 0;
        if (got) found[count++] = (Mention){(got + displacement) & mask, false, true, i};
    }
    return count;
}
