#include "x86/insn.h"

#include "base/bits.h"

#define ALL_SSE (UINT64_C(0xffff) << R_XMM0)
#define ALL_X87 (UINT64_C(0xff) << R_ST0)

static bool within(ZydisRegister reg, ZydisRegister first, ZydisRegister last) { return reg >= first && reg <= last; }

Register insn_register(ZydisRegister reg) {
    /* The 16-, 32- and 64-bit registers follow each other in sixteens. */
    if (within(reg, ZYDIS_REGISTER_AX, ZYDIS_REGISTER_R15)) return (Register)((reg - ZYDIS_REGISTER_AX) % 16);
    if (within(reg, ZYDIS_REGISTER_AL, ZYDIS_REGISTER_BL)) return (Register)(reg - ZYDIS_REGISTER_AL);
    if (within(reg, ZYDIS_REGISTER_AH, ZYDIS_REGISTER_R15B)) return (Register)(reg - ZYDIS_REGISTER_AH);
    if (within(reg, ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_XMM15)) return (Register)(R_XMM0 + reg - ZYDIS_REGISTER_XMM0);
    if (within(reg, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_YMM15)) return (Register)(R_XMM0 + reg - ZYDIS_REGISTER_YMM0);
    if (within(reg, ZYDIS_REGISTER_ST0, ZYDIS_REGISTER_ST7)) return (Register)(R_ST0 + reg - ZYDIS_REGISTER_ST0);
    return R_COUNT;
}

static RegSet written_set(ZydisRegister reg) {
    if (within(reg, ZYDIS_REGISTER_ZMM0, ZYDIS_REGISTER_ZMM15)) return bit_at(R_XMM0 + reg - ZYDIS_REGISTER_ZMM0);
    Register variable = insn_register(reg);
    return variable == R_COUNT ? 0 : bit_at(variable);
}

/* Writes that Zydis lists as no operand. */
static RegSet unlisted_writes(const ZydisDecodedInstruction *decoded) {
    if (decoded->meta.category == ZYDIS_CATEGORY_X87_ALU) return ALL_X87; /* a push or pop moves every value */
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT: return bit_at(R_AX);
    case ZYDIS_MNEMONIC_VZEROALL: return ALL_SSE;
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64: return ALL_SSE | ALL_X87;
    default: return 0;
    }
}

enum { FAST_FAIL = 0x29 }; /* the interrupt with which a Windows process ends itself */

static Flow flow_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2: return FLOW_STOP;
    case ZYDIS_MNEMONIC_INT: return decoded->raw.imm[0].value.u == FAST_FAIL ? FLOW_STOP : FLOW_NEXT;
    case ZYDIS_MNEMONIC_XABORT: /* these two are filed under branches, but have no target */
    case ZYDIS_MNEMONIC_XEND: return FLOW_NEXT;
    default: break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL: return FLOW_CALL;
    case ZYDIS_CATEGORY_UNCOND_BR: return FLOW_JUMP;
    case ZYDIS_CATEGORY_COND_BR: return FLOW_BRANCH;
    case ZYDIS_CATEGORY_RET: return FLOW_RETURN;
    default: return FLOW_NEXT;
    }
}

static uint8_t prefixes_of(const ZydisDecodedInstruction *decoded) {
    ZydisInstructionAttributes has = decoded->attributes;
    return (has & ZYDIS_ATTRIB_HAS_LOCK ? HAS_LOCK : 0) |
           (has & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE) ? HAS_REP : 0) |
           (has & ZYDIS_ATTRIB_HAS_REPNE ? HAS_REPNE : 0) | (has & ZYDIS_ATTRIB_HAS_VEX ? HAS_VEX : 0) |
           (has & ZYDIS_ATTRIB_HAS_EVEX ? HAS_EVEX : 0);
}

static void set_memory(Insn *insn, const ZydisDecodedOperandMem *memory) {
    insn->base = memory->base;
    insn->index = memory->index;
    insn->scale = memory->scale;
    insn->displacement = memory->disp.value;
    bool relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
    if (!relative) return;
    uint64_t address = insn->address + insn->length + (uint64_t)memory->disp.value;
    insn->base = ZYDIS_REGISTER_RIP;
    insn->displacement = (int64_t)(address & bits_mask(insn->address_bits));
}

static void add_operand(Insn *insn, const ZydisDecodedOperand *from, unsigned word) {
    Operand operand = {.bits = from->size};
    switch (from->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER:
        if (from->encoding == ZYDIS_OPERAND_ENCODING_MASK && from->reg.value == ZYDIS_REGISTER_K0) return;
        operand.kind = OPERAND_REGISTER;
        operand.reg = from->reg.value;
        break;
    case ZYDIS_OPERAND_TYPE_MEMORY:
        operand.kind = OPERAND_MEMORY;
        set_memory(insn, &from->mem);
        break;
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        operand.kind = OPERAND_IMMEDIATE;
        if (from->imm.is_relative)
            insn->immediate = (int64_t)((insn->address + insn->length + from->imm.value.u) & bits_mask(8 * word));
        else if (insn->operand_count && insn->operands[insn->operand_count - 1].kind == OPERAND_IMMEDIATE)
            insn->second_immediate = (uint8_t)from->imm.value.u;
        else
            insn->immediate = from->imm.value.s;
        break;
    default: break; /* a far pointer stays OPERAND_NONE */
    }
    if (insn->operand_count < COUNT_OF(insn->operands)) insn->operands[insn->operand_count++] = operand;
}

/* Zydis accepts a few of these in every mode, though no x86 processor runs them. */
static bool is_knights_corner(const ZydisDecodedInstruction *decoded) {
    ZydisISAExt extension = decoded->meta.isa_ext;
    return extension == ZYDIS_ISA_EXT_KNC || extension == ZYDIS_ISA_EXT_KNCE || extension == ZYDIS_ISA_EXT_KNCV;
}

/* EVEX scales a displacement, 3DNow! ends with its opcode, and some immediates name a register or an interrupt. */
static InsnFields fields_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands) {
    bool is_plain =
        decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY || decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    for (unsigned i = 0; i < decoded->operand_count; i++)
        is_plain &= operands[i].encoding != ZYDIS_OPERAND_ENCODING_IS4;
    if (!is_plain || decoded->raw.imm[1].size || decoded->mnemonic == ZYDIS_MNEMONIC_INT) return (InsnFields){0};
    uint8_t displacement = decoded->raw.disp.size, immediate = decoded->raw.imm[0].size;
    return (InsnFields){displacement, immediate, (uint8_t)(decoded->length - (displacement + immediate) / 8),
                        decoded->raw.imm[0].is_signed, decoded->raw.imm[0].is_relative};
}

bool insn_decode(unsigned word, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn) {
    return insn_decode_fields(word, bytes, available, address, insn, NULL);
}

bool insn_decode_fields(unsigned word, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn,
                        InsnFields *fields) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, word == 8 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     word == 8 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, available, &decoded))) return false;
    if (is_knights_corner(&decoded)) return false;
    if (decoded.operand_count &&
        ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, decoded.operand_count)))
        return false;

    const ZydisAccessedFlags *flags = decoded.cpu_flags;
    *insn = (Insn){
        .address = address,
        .writes = unlisted_writes(&decoded),
        .segment = decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS   ? ZYDIS_REGISTER_FS
                   : decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ? ZYDIS_REGISTER_GS
                                                                      : ZYDIS_REGISTER_NONE,
        .mnemonic = decoded.mnemonic,
        .flags_read = flags ? (uint16_t)flags->tested : 0,
        .flags_written = flags ? (uint16_t)(flags->modified | flags->set_0 | flags->set_1 | flags->undefined) : 0,
        .length = decoded.length,
        .flow = flow_of(&decoded),
        .prefixes = prefixes_of(&decoded),
        .operand_bits = decoded.operand_width,
        .address_bits = decoded.address_width,
    };
    for (unsigned i = 0; i < decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (i < decoded.operand_count_visible) add_operand(insn, operand, word);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            insn->writes |= written_set(operand->reg.value);
        /* A string instruction steps the registers that its hidden memory operands go through. */
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
            insn->writes |= written_set(operand->mem.base);
    }
    /* This encoding has no base whatever REX.B says, but with an address-size prefix Zydis 4.0 reads it as r13d. */
    if (decoded.attributes & ZYDIS_ATTRIB_HAS_SIB && !decoded.raw.modrm.mod && decoded.raw.sib.base == 5) {
        insn->base = ZYDIS_REGISTER_NONE;
        insn->displacement = decoded.raw.disp.value;
    }
    if (fields) *fields = fields_of(&decoded, operands);
    return true;
}
