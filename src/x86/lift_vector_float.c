/* lift_vector_float.c: floating-point arithmetic, comparison and conversion in SSE, AVX and FMA. */
#include "x86/lift_vector.h"

enum { NEGATE_PRODUCT = 1, NEGATE_ADDEND = 2 };
enum { ROUND_QUIETLY = 8 };

static const IntrinsicRow *rows_of(const Lifter *l) { return intrinsics_float(l->insn->mnemonic); }

/* A packed instruction works on every lane, and a scalar one on the lowest. */
static unsigned width_of(const Lifter *l, unsigned lane, bool packed) { return packed ? vector_bits(l) : lane; }

static void write_result(Lifter *l, Ref result, bool packed) {
    if (packed)
        lift_write(l, 0, result);
    else
        vector_merge(l, result, 0);
}

/* `lane` is 0 for scalars. */
static Ref operate(Lifter *l, Op op, unsigned lane, Ref x, Ref y) {
    if (lane) return ir_lanes(l->f, op, lane, x, y);
    return y ? ir_binary(l->f, op, x, y) : ir_unary(l->f, op, x);
}

static void arithmetic(Lifter *l, unsigned lane, bool packed, Op op) {
    unsigned bits = width_of(l, lane, packed);
    Ref x = op == OP_FSQRT ? vector_last(l, bits) : vector_first(l, bits);
    Ref y = op == OP_FSQRT ? 0 : vector_last(l, bits);
    write_result(l, operate(l, op, packed ? lane : 0, x, y), packed);
}

/* The second operand wins when the two are equal or unordered. */
static void extremum(Lifter *l, unsigned lane, bool greatest) {
    Ref x = vector_first(l, lane), y = vector_last(l, lane);
    Ref first_wins = greatest ? ir_binary(l->f, OP_FLT, y, x) : ir_binary(l->f, OP_FLT, x, y);
    vector_merge(l, ir_select(l->f, first_wins, x, y), 0);
}

/* Bit 2 of a predicate negates it, and bit 4 only says which NaNs signal. */
static Ref predicate(Lifter *l, unsigned code, unsigned lane, Ref x, Ref y) {
    static const Op relations[] = {OP_FEQ, OP_FLT, OP_FLE, OP_FUNORD};
    bool negated = code & 4;
    Ref holds;
    switch (code & 11) {
    case 8:
        holds = operate(l, OP_FEQ, lane, x, y);
        holds = ir_binary(l->f, OP_OR, holds, operate(l, OP_FUNORD, lane, x, y));
        break;
    case 9:
    case 10:
        holds = operate(l, code & 1 ? OP_FLE : OP_FLT, lane, y, x);
        negated = !negated;
        break;
    case 11: holds = ir_const(l->f, lane ? ir_bits(l->f, x) : 1, 0); break;
    default: holds = operate(l, relations[code & 3], lane, x, y);
    }
    return negated ? ir_unary(l->f, OP_NOT, holds) : holds;
}

static void compare(Lifter *l, unsigned lane, bool packed, unsigned code) {
    Ref x = vector_first(l, width_of(l, lane, packed)), y = vector_last(l, width_of(l, lane, packed));
    Ref holds = predicate(l, l->insn->prefixes & HAS_VEX ? code : code & 7, packed ? lane : 0, x, y);
    write_result(l, packed ? holds : ir_convert(l->f, OP_SEXT, lane, holds), packed);
}

static void compare_into_flags(Lifter *l, unsigned lane) {
    Ref x = vector_first(l, lane), y = vector_last(l, lane);
    lift_set_float_flags(l, x, y);
}

static void convert(Lifter *l, Op op, unsigned to, unsigned from) {
    vector_merge(l, ir_convert(l->f, op, to, vector_last(l, from)), 0);
}

static void from_integer(Lifter *l, unsigned lane) {
    convert(l, OP_ITOF, lane, vector_operand_bits(l, vector_last_index(l)));
}

static void truncate_to_integer(Lifter *l, unsigned lane) {
    lift_write(l, 0, ir_convert(l->f, OP_FTOI, vector_operand_bits(l, 0), vector_last(l, lane)));
}

static Ref call_on_scalar(Lifter *l, const IntrinsicRow *row, unsigned lane) {
    Ref x = vector_last(l, lane);
    return vector_call(l, row->widths, (Ref[]){x, x});
}

static void round_to_integer(Lifter *l, unsigned lane) {
    lift_write(l, 0, call_on_scalar(l, rows_of(l) + (vector_operand_bits(l, 0) == 64 ? TO_64_BITS : TO_32_BITS), lane));
}

static void scalar_intrinsic(Lifter *l, unsigned lane, unsigned row) {
    vector_merge(l, ir_resize(l->f, lane, call_on_scalar(l, rows_of(l) + row, lane)), 0);
}

static void round_scalar(Lifter *l, unsigned lane) {
    unsigned control = vector_immediate(l);
    scalar_intrinsic(l, lane, (control & 12) == ROUND_QUIETLY ? control & 3 : ROUND_AS_TOLD);
}

/* Spelled out for 128 bits, since sums of two scalars are compiled to it. */
static void add_neighbours(Lifter *l) {
    if (vector_bits(l) == 256) {
        vector_as_intrinsic(l, rows_of(l));
        return;
    }
    Ref sums[2];
    for (unsigned i = 0; i < 2; i++) {
        Ref pair = i ? vector_last(l, 128) : vector_first(l, 128), low = ir_resize(l->f, 64, pair);
        sums[i] = ir_binary(l->f, OP_FADD, low, ir_extract(l->f, 64, pair, 64));
    }
    lift_write(l, 0, vector_join(l, sums, 2));
}

/* The digits of `order` are the operands, counted from 1, that are the two factors and the addend. */
static void read_fused(Lifter *l, unsigned order, unsigned bits, Ref *terms) {
    for (unsigned i = 3; i--; order /= 10) terms[i] = ir_resize(l->f, bits, lift_read(l, order % 10 - 1));
}

static void fused_packed(Lifter *l, unsigned order, ZydisMnemonic key) {
    Ref terms[3];
    read_fused(l, order, vector_bits(l), terms);
    lift_write(l, 0, vector_call(l, vector_form(l, intrinsics_float(key)), terms));
}

static void fused_scalar(Lifter *l, unsigned order, unsigned lane, unsigned negations) {
    Ref terms[3];
    read_fused(l, order, lane, terms);
    if (negations & NEGATE_PRODUCT) terms[0] = ir_unary(l->f, OP_FNEG, terms[0]);
    if (negations & NEGATE_ADDEND) terms[2] = ir_unary(l->f, OP_FNEG, terms[2]);
    const IntrinsicRow *row = intrinsics_float(lane == 32 ? ZYDIS_MNEMONIC_VFMADD132SS : ZYDIS_MNEMONIC_VFMADD132SD);
    Ref result = vector_call(l, row->widths, terms);
    lift_write(l, 0, ir_insert(l->f, lift_read(l, 0), result, 0));
}

/* clang-format off */
#define ON_EVERY_TYPE(stem, action, argument)                                                                          \
    ON_BOTH(stem##SS, action(l, 32, false, argument));                                                                 \
    ON_BOTH(stem##SD, action(l, 64, false, argument));                                                                 \
    ON_BOTH(stem##PS, action(l, 32, true, argument));                                                                  \
    ON_BOTH(stem##PD, action(l, 64, true, argument))
#define ON_PACKED(stem, order)                                                                                         \
    ON(stem##order##PS, fused_packed(l, order, ZYDIS_MNEMONIC_##stem##132PS));                                         \
    ON(stem##order##PD, fused_packed(l, order, ZYDIS_MNEMONIC_##stem##132PD))
#define ON_FUSED(stem, order, negations)                                                                               \
    ON(stem##order##SS, fused_scalar(l, order, 32, negations));                                                        \
    ON(stem##order##SD, fused_scalar(l, order, 64, negations));                                                        \
    ON_PACKED(stem, order)
#define ON_ORDER(order)                                                                                                \
    ON_FUSED(VFMADD, order, 0);                                                                                        \
    ON_FUSED(VFMSUB, order, NEGATE_ADDEND);                                                                            \
    ON_FUSED(VFNMADD, order, NEGATE_PRODUCT);                                                                          \
    ON_FUSED(VFNMSUB, order, NEGATE_PRODUCT | NEGATE_ADDEND);                                                          \
    ON_PACKED(VFMADDSUB, order);                                                                                       \
    ON_PACKED(VFMSUBADD, order)
/* clang-format on */

static bool lift_fused(Lifter *l) {
    switch (l->insn->mnemonic) {
        ON_ORDER(132);
        ON_ORDER(213);
        ON_ORDER(231);
    default: return false;
    }
}

bool lift_vector_to_integer(Lifter *l) {
    switch (l->insn->mnemonic) {
        ON_BOTH(CVTTSS2SI, truncate_to_integer(l, 32));
        ON_BOTH(CVTTSD2SI, truncate_to_integer(l, 64));
        ON_BOTH(CVTSS2SI, round_to_integer(l, 32));
        ON_BOTH(CVTSD2SI, round_to_integer(l, 64));
    default: return false;
    }
}

bool lift_vector_float(Lifter *l) {
    // NOLINTBEGIN(bugprone-branch-clone): the rows of a table may agree
    switch (l->insn->mnemonic) {
        ON_EVERY_TYPE(ADD, arithmetic, OP_FADD);
        ON_EVERY_TYPE(SUB, arithmetic, OP_FSUB);
        ON_EVERY_TYPE(MUL, arithmetic, OP_FMUL);
        ON_EVERY_TYPE(DIV, arithmetic, OP_FDIV);
        ON_EVERY_TYPE(SQRT, arithmetic, OP_FSQRT);
        ON_EVERY_TYPE(CMP, compare, vector_immediate(l));
        ON_BOTH(MINSS, extremum(l, 32, false));
        ON_BOTH(MINSD, extremum(l, 64, false));
        ON_BOTH(MAXSS, extremum(l, 32, true));
        ON_BOTH(MAXSD, extremum(l, 64, true));
        ON_BOTH(COMISS, compare_into_flags(l, 32));
        ON_BOTH(COMISD, compare_into_flags(l, 64));
        ON_BOTH(UCOMISS, compare_into_flags(l, 32));
        ON_BOTH(UCOMISD, compare_into_flags(l, 64));
        ON_BOTH(CVTSS2SD, convert(l, OP_FCONV, 64, 32));
        ON_BOTH(CVTSD2SS, convert(l, OP_FCONV, 32, 64));
        ON_BOTH(CVTSI2SS, from_integer(l, 32));
        ON_BOTH(CVTSI2SD, from_integer(l, 64));
        ON_BOTH(ROUNDSS, round_scalar(l, 32));
        ON_BOTH(ROUNDSD, round_scalar(l, 64));
        ON_BOTH(RCPSS, scalar_intrinsic(l, 32, 0));
        ON_BOTH(RSQRTSS, scalar_intrinsic(l, 32, 0));
        ON_BOTH(HADDPD, add_neighbours(l));
    default: return lift_vector_to_integer(l) || lift_fused(l);
    }
    // NOLINTEND(bugprone-branch-clone)
}
