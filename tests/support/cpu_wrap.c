#include "support/cpu_wrap.h"

#define PLACE(member) ((unsigned)(TRIAL_STATE + offsetof(CpuState, member)))

enum { X87_DEPTH_BEFORE = 7, STATUS_FLAGS = 0x8d5 };

static const char *const condition_codes[] = {"o", "b", "e", "be", "s", "p", "l", "le"};

static RegSet set_of(ZydisRegister reg) { return insn_register(reg) < R_COUNT ? bit_at(insn_register(reg)) : 0; }

static RegSet registers_of(const Instance *instance) {
    RegSet used = 0;
    for (unsigned i = 0; i < instance->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instance->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) used |= set_of(operand->reg.value);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) used |= set_of(operand->mem.base) | set_of(operand->mem.index);
    }
    return used;
}

bool cpu_uses_vectors(const Instance *instance) { return registers_of(instance) >> R_XMM0 & 0xffff; }
bool cpu_uses_x87(const Instance *instance) { return registers_of(instance) >> R_ST0; }
unsigned cpu_x87_depth(const CpuState *state) { return (unsigned)__builtin_popcount(state->floats.occupied); }

static bool uses_flags(const Instance *instance) {
    return (instance->insn.flags_read | instance->insn.flags_written) & STATUS_FLAGS;
}

bool cpu_can_wrap(const Instance *instance) {
    const Insn *insn = &instance->insn;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        if (operand->kind == OPERAND_MEMORY && !set_of(insn->base)) return false;
        if (operand->kind == OPERAND_REGISTER && !set_of(operand->reg)) return false;
    }
    /* A bit offset that is also part of the address would reach far outside the trial's memory. */
    bool has_bit_offset = instance->decoded.meta.category == ZYDIS_CATEGORY_BITBYTE && insn->operand_count == 2;
    if (has_bit_offset && set_of(insn->operands[1].reg) & (set_of(insn->base) | set_of(insn->index))) return false;
    /* These change registers that they do not name, or leave the x87 stack in a state that C has no words for. */
    static const ZydisMnemonic unruly[] = {
        ZYDIS_MNEMONIC_VZEROALL, ZYDIS_MNEMONIC_VZEROUPPER, ZYDIS_MNEMONIC_FFREE,  ZYDIS_MNEMONIC_FFREEP,
        ZYDIS_MNEMONIC_FINCSTP,  ZYDIS_MNEMONIC_FDECSTP,    ZYDIS_MNEMONIC_FNSTSW,
    };
    for (unsigned i = 0; i < COUNT_OF(unruly); i++)
        if (insn->mnemonic == unruly[i]) return false;
    return insn->flow == FLOW_NEXT && !(registers_of(instance) & bit_at(R_SP)) &&
           !(insn->flags_written & ZYDIS_CPUFLAG_DF) && insn->address_bits == 8 * instance->word;
}

static const char *general_name(const Instance *instance, unsigned reg) {
    return ZydisRegisterGetString((instance->word == 8 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX) + reg);
}

static bool is_callee_saved(unsigned reg, unsigned word) {
    return reg == R_BX || reg == R_BP || reg >= R_12 || (word == 4 && reg >= R_SI);
}

static void load_state(Text *t, const Instance *instance, RegSet used) {
    for (unsigned i = 0; i < 16; i++)
        if (used >> i & 1 && is_callee_saved(i, instance->word))
            text_format(t, "push %%%s\n", general_name(instance, i));
    for (unsigned i = X87_DEPTH_BEFORE; cpu_uses_x87(instance) && i--;)
        text_format(t, "fldt %u\n", PLACE(floats.st) + 16 * i);
    /* 8 + 127 overflows. */
    if (uses_flags(instance))
        text_format(t, "mov %u, %%al\nand $8, %%al\nadd $127, %%al\nmov %u, %%ah\nsahf\n", PLACE(flags) + 1,
                    PLACE(flags));
    for (unsigned i = 0; i < 16; i++) {
        if (used >> i & 1) text_format(t, "mov %u, %%%s\n", PLACE(general) + 8 * i, general_name(instance, i));
        if (!(used >> (R_XMM0 + i) & 1)) continue;
        text_format(t, "movups %u, %%xmm%u\n", PLACE(floats.xmm) + 16 * i, i);
        if (instance->insn.prefixes & HAS_VEX)
            text_format(t, "vinsertf128 $1, %u, %%ymm%u, %%ymm%u\n", PLACE(ymm_high) + 16 * i, i, i);
    }
}

static void store_state(Text *t, const Instance *instance, RegSet used, unsigned x87_depth) {
    for (unsigned i = 0; uses_flags(instance) && i < COUNT_OF(condition_codes); i++)
        text_format(t, "set%s %u\n", condition_codes[i], PLACE(flags) + i);
    for (unsigned i = 0; cpu_uses_x87(instance) && i < x87_depth; i++)
        text_format(t, "fstpt %u\n", PLACE(floats.st) + 16 * i);
    for (unsigned i = 0; i < 16; i++) {
        if (used >> i & 1) text_format(t, "mov %%%s, %u\n", general_name(instance, i), PLACE(general) + 8 * i);
        if (!(used >> (R_XMM0 + i) & 1)) continue;
        text_format(t, "movups %%xmm%u, %u\n", i, PLACE(floats.xmm) + 16 * i);
        if (instance->insn.prefixes & HAS_VEX)
            text_format(t, "vextractf128 $1, %%ymm%u, %u\n", i, PLACE(ymm_high) + 16 * i);
    }
    for (unsigned i = 16; i--;)
        if (used >> i & 1 && is_callee_saved(i, instance->word))
            text_format(t, "pop %%%s\n", general_name(instance, i));
}

void cpu_wrap(Text *assembly, unsigned number, const Instance *instance, const CpuState *after) {
    bool backward = after->flags & instance->insn.flags_read & ZYDIS_CPUFLAG_DF;
    text_format(assembly, ".globl form_%u\n.type form_%u, @function\nform_%u:\n", number, number, number);
    load_state(assembly, instance, registers_of(instance));
    if (backward) text_add(assembly, "std\n");
    for (unsigned i = 0; i < instance->insn.length; i++) text_format(assembly, ".byte %u\n", instance->bytes[i]);
    if (backward) text_add(assembly, "cld\n");
    store_state(assembly, instance, registers_of(instance), cpu_x87_depth(after));
    text_format(assembly, "ret\n.size form_%u, . - form_%u\n", number, number);
}

Conditions cpu_unwrap(const Instance *instance, const CpuState *left, const CpuState *after, Prediction *prediction) {
    *prediction = (Prediction){.state = *left, .compiled = true};
    for (unsigned i = 0; i < COUNT_OF(condition_codes); i++) prediction->conditions |= (left->flags >> 8 * i & 1) << i;
    for (unsigned i = 0; i < 8; i++) prediction->state.floats.st[i].high &= 0xffff; /* C may write the padding */
    prediction->state.flags = after->flags;
    prediction->state.fell_through = true;
    prediction->state.floats.status = after->floats.status;
    return uses_flags(instance) ? (Conditions)bits_mask(COUNT_OF(condition_codes)) : 0;
}
