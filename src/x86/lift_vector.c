/* lift_vector.c: SSE and AVX: the choice of family, the operands, and instructions with no vector operand. */
#include "x86/lift_vector.h"

enum { MOST_ARGUMENTS = 5 };

static bool is_xmm(unsigned reg) { return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_XMM15; }
static bool is_ymm(unsigned reg) { return reg >= ZYDIS_REGISTER_YMM0 && reg <= ZYDIS_REGISTER_YMM15; }

bool vector_has_immediate(const Lifter *l) {
    return l->insn->operands[l->insn->operand_count - 1].kind == OPERAND_IMMEDIATE;
}

unsigned vector_operand_bits(const Lifter *l, unsigned index) {
    const Operand *operand = &l->insn->operands[index];
    if (operand->kind != OPERAND_REGISTER) return operand->bits;
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg);
}

unsigned vector_bits(const Lifter *l) {
    for (unsigned i = 0; i < l->insn->operand_count; i++) {
        const Operand *operand = &l->insn->operands[i];
        if (operand->kind == OPERAND_REGISTER ? is_ymm(operand->reg) : operand->bits == 256) return 256;
    }
    return is_ymm(l->insn->index) ? 256 : 128;
}

unsigned vector_last_index(const Lifter *l) { return l->insn->operand_count - 1U - vector_has_immediate(l); }
Ref vector_last(Lifter *l, unsigned bits) { return ir_resize(l->f, bits, lift_read(l, vector_last_index(l))); }
Ref vector_first(Lifter *l, unsigned bits) { return ir_resize(l->f, bits, lift_read(l, vector_last_index(l) - 1)); }

void vector_write(Lifter *l, Ref value) { lift_write(l, 0, ir_resize(l->f, vector_operand_bits(l, 0), value)); }

void vector_merge(Lifter *l, Ref part, unsigned position) {
    lift_write(l, 0, ir_insert(l->f, vector_first(l, vector_bits(l)), part, position));
}

Ref vector_join(Lifter *l, Ref *pieces, unsigned count) {
    for (; count > 1; count /= 2)
        for (unsigned i = 0; i < count; i += 2) pieces[i / 2] = ir_concat(l->f, pieces[i + 1], pieces[i]);
    return pieces[0];
}

Ref vector_call(Lifter *l, const VectorIntrinsic *v, const Ref *arguments) {
    const Intrinsic *intrinsic = &v->intrinsic;
    unsigned mask = v->immediate_mask ? v->immediate_mask : 0xff;
    Ref all[MOST_ARGUMENTS];
    for (unsigned i = 0; i < intrinsic->param_count; i++)
        all[i] = intrinsic->params[i].immediate ? ir_const(l->f, 32, vector_immediate(l) & mask)
                                                : ir_resize(l->f, intrinsic->params[i].bits, arguments[i]);
    Ref call = ssa_intrinsic(l->ssa, intrinsic, all);
    return intrinsic->result_count ? ir_result(l->f, intrinsic->results[0].bits, call, 0) : 0;
}

const VectorIntrinsic *vector_form(const Lifter *l, const IntrinsicRow *row) {
    return &row->widths[vector_bits(l) == 256];
}

unsigned vector_sources(Lifter *l, const VectorIntrinsic *v, Ref *sources) {
    unsigned count = v->intrinsic.param_count - vector_has_immediate(l), first = vector_last_index(l) + 1 - count;
    for (unsigned i = 0; i < count; i++)
        sources[i] = ir_resize(l->f, v->intrinsic.params[i].bits, lift_read(l, first + i));
    return count;
}

bool vector_as_intrinsic(Lifter *l, const IntrinsicRow *row) {
    const VectorIntrinsic *v = row ? vector_form(l, row) : NULL;
    if (!v || !v->intrinsic.name) return false;
    Ref sources[MOST_ARGUMENTS] = {0};
    vector_sources(l, v, sources);
    vector_write(l, vector_call(l, v, sources));
    return true;
}

static void clear_registers(Lifter *l, bool lower_halves_too) {
    Ref zero = ir_const(l->f, 128, 0);
    for (unsigned i = 0; i < 2 * l->word; i++) {
        ssa_set(l->ssa, R_YMM_HIGH0 + i, zero);
        if (lower_halves_too) ssa_set(l->ssa, R_XMM0 + i, zero);
    }
}

static Ref control(Lifter *l, Ref argument) {
    return vector_call(l, intrinsics_memory(l->insn->mnemonic)->widths, (Ref[MOST_ARGUMENTS]){argument});
}

static bool lift_control(Lifter *l) {
    // NOLINTBEGIN(bugprone-branch-clone): the rows of a table may agree
    switch (l->insn->mnemonic) {
        ON(VZEROUPPER, clear_registers(l, false));
        ON(VZEROALL, clear_registers(l, true));
        ON(LFENCE, control(l, 0));
        ON(SFENCE, control(l, 0));
        ON(MOVNTI, lift_write(l, 0, lift_read(l, 1)));
        ON_BOTH(LDMXCSR, control(l, lift_read(l, 0)));
        ON_BOTH(STMXCSR, lift_write(l, 0, control(l, 0)));
    default: return false;
    }
    // NOLINTEND(bugprone-branch-clone)
}

bool lift_vector(Lifter *l) {
    const Insn *insn = l->insn;
    if (insn->prefixes & HAS_EVEX) return false;
    bool has_vector = false;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        if (insn->operands[i].kind != OPERAND_REGISTER) continue;
        unsigned reg = insn->operands[i].reg;
        if (is_xmm(reg) || is_ymm(reg))
            has_vector = true;
        else if (insn_register(reg) > R_15)
            return false;
    }
    if (!has_vector) return lift_control(l) || lift_vector_to_integer(l);
    return lift_vector_move(l) || lift_vector_float(l) || lift_vector_integer(l) || lift_vector_shuffle(l) ||
           vector_as_intrinsic(l, intrinsics_integer(insn->mnemonic)) ||
           vector_as_intrinsic(l, intrinsics_float(insn->mnemonic)) ||
           vector_as_intrinsic(l, intrinsics_crypto(insn->mnemonic));
}
