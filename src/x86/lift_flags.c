/* The flags, kept as the conditions that something reads: see registers.h. */
#include "x86/lift_scalar.h"

/* The flags that each condition depends on, from R_IF_OVERFLOW on. */
static const uint16_t flags_of[CONDITION_COUNT] = {OF, CF, ZF, CF | ZF, SF, PF, SF | OF, ZF | SF | OF, AF};

static Conditions depending_on(unsigned flags) {
    unsigned conditions = 0;
    for (unsigned i = 0; i < CONDITION_COUNT; i++)
        if (flags_of[i] & flags) conditions |= 1U << i;
    return (Conditions)conditions;
}

static Conditions single_flags(unsigned flags) {
    return depending_on(flags) & ~(CONDITION(R_IF_BELOW_EQUAL) | CONDITION(R_IF_LESS) | CONDITION(R_IF_LESS_EQUAL));
}

/* An instruction that reads just the flags of a compound condition tests that condition. */
static Conditions conditions_read(unsigned flags) {
    for (unsigned i = 0; i < CONDITION_COUNT; i++)
        if (flags_of[i] == flags) return (Conditions)(1U << i);
    return single_flags(flags);
}

static bool may_keep_flags(const Insn *insn) {
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL: return true; /* the kernel restores them */
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_ROL:
    case ZYDIS_MNEMONIC_ROR:
    case ZYDIS_MNEMONIC_RCL:
    case ZYDIS_MNEMONIC_RCR:
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD:
        return insn->operands[insn->operand_count - 1].kind != OPERAND_IMMEDIATE || !(insn->immediate & 31);
    default: return insn->prefixes & (HAS_REP | HAS_REPNE) && insn->flags_read & DF;
    }
}

Conditions lift_conditions_before(const Insn *insn, Conditions after) {
    unsigned read = insn->flags_read & STATUS_FLAGS, written = insn->flags_written & STATUS_FLAGS;
    Conditions before = after;
    if (written && after) {
        Conditions changed = after & depending_on(written);
        if (!may_keep_flags(insn)) before &= ~changed;
        for (unsigned i = 0; written != STATUS_FLAGS && i < CONDITION_COUNT; i++)
            if (changed >> i & 1) before |= single_flags(flags_of[i] & ~written);
    }
    /* A repeated comparison tests only the zero flag that it has just set. */
    bool is_string = insn->flags_read & DF && insn->prefixes & (HAS_REP | HAS_REPNE) && written;
    return read && !is_string ? before | conditions_read(read) : before;
}

bool lift_needs(const Lifter *l, unsigned flags) { return l->live && l->live & depending_on(flags); }

/* Defining conditions. */

static Ref flag_after(Lifter *l, const Flags *flags, Register variable, Ref value) {
    if (!(flags->written & flags_of[variable - R_IF_OVERFLOW])) return ssa_get(l->ssa, variable);
    return value ? value : ir_const(l->f, 1, 0);
}

static Ref less_after(Lifter *l, const Flags *flags) {
    if (flags->less) return flags->less;
    Ref sign = flag_after(l, flags, R_IF_SIGN, flags->sign);
    return ir_binary(l->f, OP_XOR, sign, flag_after(l, flags, R_IF_OVERFLOW, flags->overflow));
}

static Ref or_zero(Lifter *l, const Flags *flags, Ref condition) {
    return ir_binary(l->f, OP_OR, condition, flag_after(l, flags, R_IF_EQUAL, flags->zero));
}

static Ref condition_after(Lifter *l, const Flags *flags, Register variable) {
    switch (variable) {
    case R_IF_OVERFLOW: return flag_after(l, flags, variable, flags->overflow);
    case R_IF_BELOW: return flag_after(l, flags, variable, flags->carry);
    case R_IF_EQUAL: return flag_after(l, flags, variable, flags->zero);
    case R_IF_SIGN: return flag_after(l, flags, variable, flags->sign);
    case R_IF_PARITY: return flag_after(l, flags, variable, flags->parity);
    case R_IF_BELOW_EQUAL:
        if (flags->below_equal) return flags->below_equal;
        return or_zero(l, flags, flag_after(l, flags, R_IF_BELOW, flags->carry));
    case R_IF_LESS: return less_after(l, flags);
    case R_IF_LESS_EQUAL: return flags->less_equal ? flags->less_equal : or_zero(l, flags, less_after(l, flags));
    default: return flag_after(l, flags, variable, flags->adjust);
    }
}

/* A compound condition reads only flags that are not written, so the order of the updates does not matter. */
void lift_update_flags(Lifter *l, const Flags *flags) {
    for (unsigned rest = l->live; rest; rest &= rest - 1) {
        unsigned i = trailing_zeros(rest);
        if (!(flags_of[i] & flags->written)) continue;
        Register variable = R_IF_OVERFLOW + i;
        Ref value = condition_after(l, flags, variable);
        if (flags->unless && !ir_is(l->f, flags->unless, 0))
            value = ir_select(l->f, flags->unless, ssa_get(l->ssa, variable), value);
        ssa_set(l->ssa, variable, value);
    }
}

void lift_set_flags(Lifter *l, Ref carry, Ref parity, Ref adjust, Ref zero, Ref sign, Ref overflow) {
    lift_update_flags(l, &(Flags){STATUS_FLAGS, carry, parity, adjust, zero, sign, overflow});
}

Ref lift_bit(Func *f, Ref x, unsigned position) {
    if (position == ir_bits(f, x) - 1) return lift_is_negative(f, x);
    return ir_with(f, OP_NE, ir_with(f, OP_AND, x, bit_at(position)), 0);
}

static bool is_live(const Lifter *l, Register variable) { return l->live & CONDITION(variable); }

static Ref even_parity(Func *f, Ref x) {
    return lift_is_zero(f, ir_with(f, OP_AND, ir_unary(f, OP_POPCOUNT, ir_resize(f, 8, x)), 1));
}

Flags lift_result_flags(Lifter *l, Ref result) {
    Flags flags = {.written = STATUS_FLAGS};
    if (lift_needs(l, ZF)) flags.zero = lift_is_zero(l->f, result);
    if (lift_needs(l, SF)) flags.sign = lift_is_negative(l->f, result);
    if (is_live(l, R_IF_PARITY)) flags.parity = even_parity(l->f, result);
    return flags;
}

void lift_set_logic_flags(Lifter *l, Ref result) {
    if (!l->live) return;
    Flags flags = {.written = STATUS_FLAGS};
    if (l->live & ~CONDITION(R_IF_LESS_EQUAL)) flags = lift_result_flags(l, result);
    flags.below_equal = flags.zero;
    flags.less = flags.sign;
    if (is_live(l, R_IF_LESS_EQUAL)) flags.less_equal = ir_with(l->f, OP_SLE, result, 0);
    lift_update_flags(l, &flags);
}

static Ref overflow_of(Func *f, Op op, Ref x, Ref y, Ref result) {
    Ref changed = ir_binary(f, OP_XOR, x, result), differs = ir_binary(f, OP_XOR, y, op == OP_SUB ? x : result);
    return lift_is_negative(f, ir_binary(f, OP_AND, changed, differs));
}

static Ref adjust_of(Func *f, Ref x, Ref y, Ref result) {
    return lift_bit(f, ir_binary(f, OP_XOR, ir_binary(f, OP_XOR, x, y), result), 4);
}

static void compare_signed(Lifter *l, Flags *flags, Ref x, Ref y) {
    if (is_live(l, R_IF_LESS)) flags->less = ir_binary(l->f, OP_SLT, x, y);
    if (is_live(l, R_IF_LESS_EQUAL)) flags->less_equal = ir_binary(l->f, OP_SLE, x, y);
}

Flags lift_sum_flags(Lifter *l, Op op, Ref x, Ref y, Ref result) {
    Func *f = l->f;
    Flags flags = {.written = STATUS_FLAGS};
    if (is_live(l, R_IF_EQUAL) || is_live(l, R_IF_BELOW_EQUAL))
        flags.zero = result ? lift_is_zero(f, result) : ir_binary(f, OP_EQ, x, y);
    if (op == OP_SUB) {
        if (is_live(l, R_IF_BELOW)) flags.carry = ir_binary(f, OP_ULT, x, y);
        if (is_live(l, R_IF_BELOW_EQUAL)) flags.below_equal = ir_binary(f, OP_ULE, x, y);
        compare_signed(l, &flags, x, y);
    } else {
        if (lift_needs(l, CF)) flags.carry = ir_binary(f, OP_ULT, result, x);
        if (ir_is_const(f, y) && ir_value(f, y) != bit_at(ir_bits(f, y) - 1)) {
            if (lift_needs(l, OF)) compare_signed(l, &flags, x, ir_unary(f, OP_NEG, y));
        } else if (is_live(l, R_IF_LESS) || is_live(l, R_IF_LESS_EQUAL)) {
            flags.zero = lift_is_zero(f, result);
            flags.less = ir_binary(f, OP_XOR, lift_is_negative(f, result), overflow_of(f, op, x, y, result));
        }
    }
    if (!(l->live &
          (CONDITION(R_IF_SIGN) | CONDITION(R_IF_PARITY) | CONDITION(R_IF_OVERFLOW) | CONDITION(R_IF_ADJUST))))
        return flags;
    if (!result) result = ir_binary(f, op, x, y);
    if (is_live(l, R_IF_SIGN)) flags.sign = lift_is_negative(f, result);
    if (is_live(l, R_IF_PARITY)) flags.parity = even_parity(f, result);
    if (is_live(l, R_IF_OVERFLOW)) flags.overflow = overflow_of(f, op, x, y, result);
    if (is_live(l, R_IF_ADJUST)) flags.adjust = adjust_of(f, x, y, result);
    return flags;
}

/* Whether x - y - borrow is below zero. After `cmp` of the lower halves, that is one comparison at double width. */
static Ref less_with_borrow(Func *f, Op less, Ref x, Ref y, Ref borrow) {
    if (x == y) return borrow;
    Node lower = ir_node(f, borrow);
    if (lower.op == OP_ULT && ir_bits(f, x) == 32 && ir_bits(f, lower.in[0]) == 32) {
        Ref wide_x = ir_concat(f, x, lower.in[0]);
        return ir_binary(f, less, wide_x, ir_concat(f, y, lower.in[1]));
    }
    Ref tied = ir_binary(f, OP_AND, ir_binary(f, OP_EQ, x, y), borrow);
    return ir_binary(f, OP_OR, ir_binary(f, less, x, y), tied);
}

Flags lift_carried_flags(Lifter *l, Op op, Ref x, Ref y, Ref carry, Ref result) {
    Func *f = l->f;
    Flags flags = lift_result_flags(l, result);
    if (op == OP_SUB) {
        if (lift_needs(l, CF)) flags.carry = less_with_borrow(f, OP_ULT, x, y, carry);
        if (lift_needs(l, OF)) flags.less = less_with_borrow(f, OP_SLT, x, y, carry);
    } else if (lift_needs(l, CF)) {
        Ref sum = ir_binary(f, OP_ADD, x, y), first = ir_binary(f, OP_ULT, sum, x);
        flags.carry = ir_binary(f, OP_OR, first, ir_binary(f, OP_ULT, result, sum));
    }
    if (lift_needs(l, OF)) flags.overflow = overflow_of(f, op, x, y, result);
    if (lift_needs(l, AF)) flags.adjust = adjust_of(f, x, y, result);
    return flags;
}

/* A NaN sets carry, parity and zero, so `above` and `above or equal` are the plain comparisons of C. */
Flags lift_float_flags(Lifter *l, Ref x, Ref y, Conditions wanted) {
    Func *f = l->f;
    Flags flags = {.written = STATUS_FLAGS};
    if (wanted & CONDITION(R_IF_BELOW)) flags.carry = ir_unary(f, OP_NOT, ir_binary(f, OP_FLE, y, x));
    if (wanted & CONDITION(R_IF_BELOW_EQUAL)) flags.below_equal = ir_unary(f, OP_NOT, ir_binary(f, OP_FLT, y, x));
    bool wants_zero = wanted & (CONDITION(R_IF_EQUAL) | CONDITION(R_IF_LESS_EQUAL));
    if (wants_zero || wanted & CONDITION(R_IF_PARITY)) flags.parity = ir_binary(f, OP_FUNORD, x, y);
    if (wants_zero) flags.zero = ir_binary(f, OP_OR, flags.parity, ir_binary(f, OP_FEQ, x, y));
    return flags;
}

void lift_set_float_flags(Lifter *l, Ref x, Ref y) {
    Flags flags = lift_float_flags(l, x, y, l->live);
    lift_update_flags(l, &flags);
}

/* The flags as a word. */

Ref lift_direction(Lifter *l) {
    Ref direction = ssa_get(l->ssa, R_DIRECTION);
    return ir_op(l->f, direction) == OP_UNDEF ? ir_const(l->f, 1, 0) : direction;
}

static Ref with_flag(Func *f, Ref packed, unsigned flag, Ref value) {
    if (ir_op(f, value) == OP_UNDEF) return packed;
    Ref wide = ir_convert(f, OP_ZEXT, ir_bits(f, packed), value);
    return ir_binary(f, OP_OR, packed, ir_with(f, OP_SHL, wide, trailing_zeros(flag)));
}

Ref lift_pack_flags(Lifter *l, unsigned flags, unsigned bits) {
    Ref packed = ir_const(l->f, bits, 0);
    for (unsigned rest = single_flags(flags); rest; rest &= rest - 1) {
        unsigned i = trailing_zeros(rest);
        packed = with_flag(l->f, packed, flags_of[i], ssa_get(l->ssa, R_IF_OVERFLOW + i));
    }
    return flags & DF ? with_flag(l->f, packed, DF, lift_direction(l)) : packed;
}

static Ref unpacked(Lifter *l, unsigned flag, Ref packed) {
    return flag && lift_needs(l, flag) ? lift_bit(l->f, packed, trailing_zeros(flag)) : 0;
}

void lift_unpack_flags(Lifter *l, unsigned flags, Ref packed) {
    Flags values = {.written = flags & STATUS_FLAGS};
    values.carry = unpacked(l, flags & CF, packed);
    values.parity = unpacked(l, flags & PF, packed);
    values.adjust = unpacked(l, flags & AF, packed);
    values.zero = unpacked(l, flags & ZF, packed);
    values.sign = unpacked(l, flags & SF, packed);
    values.overflow = unpacked(l, flags & OF, packed);
    lift_update_flags(l, &values);
    if (flags & DF) ssa_set(l->ssa, R_DIRECTION, lift_bit(l->f, packed, trailing_zeros(DF)));
}

/* Reading conditions. */

typedef struct {
    uint8_t variable;
    bool negated;
} Test;

#define TESTED_BY(prefix, code, variable)                                                                              \
    [ZYDIS_MNEMONIC_##prefix##code] = {variable, false}, [ZYDIS_MNEMONIC_##prefix##N##code] = {variable, true}
#define TESTED(code, variable)                                                                                         \
    TESTED_BY(J, code, variable), TESTED_BY(SET, code, variable), TESTED_BY(CMOV, code, variable)

static const Test tests[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    TESTED(O, R_IF_OVERFLOW),
    TESTED(B, R_IF_BELOW),
    TESTED(Z, R_IF_EQUAL),
    TESTED(BE, R_IF_BELOW_EQUAL),
    TESTED(S, R_IF_SIGN),
    TESTED(P, R_IF_PARITY),
    TESTED(L, R_IF_LESS),
    TESTED(LE, R_IF_LESS_EQUAL),
    TESTED_BY(FCMOV, B, R_IF_BELOW),
    TESTED_BY(FCMOV, E, R_IF_EQUAL),
    TESTED_BY(FCMOV, BE, R_IF_BELOW_EQUAL),
    TESTED_BY(FCMOV, U, R_IF_PARITY),
    TESTED_BY(LOOP, E, R_IF_EQUAL),
};

Ref lift_condition(Lifter *l) {
    Test test = tests[l->insn->mnemonic];
    if (!test.variable) return 0;
    Ref value = ssa_get(l->ssa, test.variable);
    return test.negated ? ir_unary(l->f, OP_NOT, value) : value;
}

static Ref count_down(Lifter *l) {
    ZydisRegister counter = lift_sized(R_CX, l->insn->address_bits);
    Ref count = ir_with(l->f, OP_SUB, lift_get(l, counter), 1);
    lift_set(l, counter, count);
    return ir_with(l->f, OP_NE, count, 0);
}

/* A transaction may always abort at once, so code that has a fall-back behaves the same without one. */
static Ref abort_transaction(Lifter *l) {
    ssa_warn(l->ssa, WARN_UNCERTAIN, "a hardware transaction is taken to abort at once");
    lift_set(l, ZYDIS_REGISTER_EAX, ir_const(l->f, 32, 0));
    return ir_const(l->f, 1, 1);
}

Ref lift_branch_condition(Lifter *l) {
    Ref condition = lift_condition(l);
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_JCXZ: return lift_is_zero(l->f, lift_get(l, ZYDIS_REGISTER_CX));
    case ZYDIS_MNEMONIC_JECXZ: return lift_is_zero(l->f, lift_get(l, ZYDIS_REGISTER_ECX));
    case ZYDIS_MNEMONIC_JRCXZ: return lift_is_zero(l->f, lift_get(l, ZYDIS_REGISTER_RCX));
    case ZYDIS_MNEMONIC_LOOP: return count_down(l);
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE: return ir_binary(l->f, OP_AND, count_down(l), condition);
    case ZYDIS_MNEMONIC_XBEGIN: return abort_transaction(l);
    default: REQUIRE(condition); return condition;
    }
}
