/* lift_vector_integer.c: bitwise and integer operations on vectors, tests and string comparisons. */
#include "x86/lift_vector.h"

static const IntrinsicRow *rows_of(const Lifter *l) { return intrinsics_integer(l->insn->mnemonic); }

static void bitwise(Lifter *l, Op op) {
    Ref x = vector_first(l, vector_bits(l)), y = vector_last(l, vector_bits(l));
    lift_write(l, 0, ir_binary(l->f, op, x, y));
}

static void and_not(Lifter *l) {
    Ref x = ir_unary(l->f, OP_NOT, vector_first(l, vector_bits(l))), y = vector_last(l, vector_bits(l));
    lift_write(l, 0, ir_binary(l->f, OP_AND, x, y));
}

static void binary(Lifter *l, Op op, unsigned lane) {
    unsigned bits = vector_bits(l);
    Ref x = vector_first(l, bits), y = vector_last(l, bits);
    lift_write(l, 0, ir_lanes(l->f, op, lane, x, y));
}

static void greater(Lifter *l, unsigned lane) {
    unsigned bits = vector_bits(l);
    Ref x = vector_first(l, bits), y = vector_last(l, bits);
    lift_write(l, 0, ir_lanes(l->f, OP_SLT, lane, y, x));
}

static void absolute(Lifter *l, unsigned lane) {
    lift_write(l, 0, ir_lanes(l->f, OP_ABS, lane, vector_last(l, vector_bits(l)), 0));
}

/* The processor does not wrap the count, as the IR does. */
static Ref shift_by(Lifter *l, Op op, unsigned lane, Ref x, uint64_t count) {
    unsigned bits = ir_bits(l->f, x);
    if (count >= lane && op != OP_SAR) return ir_const(l->f, bits, 0);
    Ref counts = ir_convert(l->f, OP_SPLAT, bits, ir_const(l->f, lane, MIN(count, lane - 1)));
    return ir_lanes(l->f, op, lane, x, counts);
}

static void shift(Lifter *l, Op op, unsigned lane) {
    if (vector_has_immediate(l)) {
        lift_write(l, 0, shift_by(l, op, lane, vector_last(l, vector_bits(l)), vector_immediate(l)));
        return;
    }
    Ref x = vector_first(l, vector_bits(l)), count = vector_last(l, 64);
    if (ir_is_const(l->f, count))
        lift_write(l, 0, shift_by(l, op, lane, x, ir_value(l->f, count)));
    else
        lift_write(l, 0, vector_call(l, vector_form(l, rows_of(l)), (Ref[]){x, count}));
}

static Ref is_negative(Lifter *l, Ref vector, unsigned lane, unsigned position) {
    return ir_with(l->f, OP_SLT, ir_extract(l->f, lane, vector, position), 0);
}

/* With a mask from a scalar comparison, this is how `?:` on floating-point numbers is compiled. */
static void blend_by_sign(Lifter *l, unsigned lane) {
    bool vex = l->insn->prefixes & HAS_VEX;
    Ref x = lift_read(l, vex), y = lift_read(l, 1 + vex);
    Ref mask = vex ? lift_read(l, 3) : lift_get(l, ZYDIS_REGISTER_XMM0);
    if (lane == 8 || vector_bits(l) == 256 || ir_op(l->f, ir_resize(l->f, lane, mask)) != OP_SEXT) {
        lift_write(l, 0, vector_call(l, vector_form(l, rows_of(l)), (Ref[]){x, y, mask}));
        return;
    }
    Ref lanes[4] = {0};
    for (unsigned at = 0; at < 128; at += lane) {
        Ref kept = ir_extract(l->f, lane, x, at), taken = ir_extract(l->f, lane, y, at);
        lanes[at / lane] = ir_select(l->f, is_negative(l, mask, lane, at), taken, kept);
    }
    lift_write(l, 0, vector_join(l, lanes, 128 / lane));
}

/* This is also how signbit() is compiled, which then keeps only the lowest bit. */
static void signs_of_doubles(Lifter *l) {
    if (vector_bits(l) == 256) {
        vector_as_intrinsic(l, rows_of(l));
        return;
    }
    Ref x = lift_read(l, 1), low = ir_resize(l->f, 32, is_negative(l, x, 64, 0));
    Ref high = ir_with(l->f, OP_SHL, ir_resize(l->f, 32, is_negative(l, x, 64, 64)), 1);
    vector_write(l, ir_binary(l->f, OP_OR, low, high));
}

static Ref flag_from(Lifter *l, const IntrinsicRow *row, const Ref *arguments) {
    return ir_with(l->f, OP_NE, vector_call(l, vector_form(l, row), arguments), 0);
}

static void test(Lifter *l) {
    const IntrinsicRow *rows = rows_of(l);
    Ref sources[2];
    vector_sources(l, vector_form(l, rows), sources);
    Ref zero = flag_from(l, rows + TEST_ZERO, sources), carry = flag_from(l, rows + TEST_CARRY, sources);
    lift_set_flags(l, carry, 0, 0, zero, 0, 0);
}

/* Lengths count only up to 16 either way, so one of 64 bits can be narrowed. */
static Ref text_length(Lifter *l, Register reg) {
    Ref length = ssa_get(l->ssa, reg);
    if (l->insn->operand_bits != 64) return length;
    return ir_with(l->f, OP_SMAX, ir_with(l->f, OP_SMIN, length, 16), (uint64_t)-16);
}

static void compare_text(Lifter *l, bool counted, ZydisRegister destination) {
    const IntrinsicRow *rows = intrinsics_text(l->insn->mnemonic);
    Ref arguments[4] = {lift_read(l, 0)};
    arguments[1 + counted] = lift_read(l, 1);
    if (counted) {
        arguments[1] = text_length(l, R_AX);
        arguments[3] = text_length(l, R_DX);
    }
    lift_set(l, destination, vector_call(l, rows[TEXT_RESULT].widths, arguments));
    Ref flags[TEXT_OVERFLOW + 1];
    for (unsigned i = TEXT_CARRY; i <= TEXT_OVERFLOW; i++) flags[i] = flag_from(l, rows + i, arguments);
    lift_set_flags(l, flags[TEXT_CARRY], 0, 0, flags[TEXT_ZERO], flags[TEXT_SIGN], flags[TEXT_OVERFLOW]);
}

bool lift_vector_integer(Lifter *l) {
    // NOLINTBEGIN(bugprone-branch-clone): the rows of a table may agree
    switch (l->insn->mnemonic) {
        ON_BOTH(PAND, bitwise(l, OP_AND));
        ON_BOTH(ANDPS, bitwise(l, OP_AND));
        ON_BOTH(ANDPD, bitwise(l, OP_AND));
        ON_BOTH(POR, bitwise(l, OP_OR));
        ON_BOTH(ORPS, bitwise(l, OP_OR));
        ON_BOTH(ORPD, bitwise(l, OP_OR));
        ON_BOTH(PXOR, bitwise(l, OP_XOR));
        ON_BOTH(XORPS, bitwise(l, OP_XOR));
        ON_BOTH(XORPD, bitwise(l, OP_XOR));
        ON_BOTH(PANDN, and_not(l));
        ON_BOTH(ANDNPS, and_not(l));
        ON_BOTH(ANDNPD, and_not(l));
        ON_BOTH(PADDB, binary(l, OP_ADD, 8));
        ON_BOTH(PADDW, binary(l, OP_ADD, 16));
        ON_BOTH(PADDD, binary(l, OP_ADD, 32));
        ON_BOTH(PADDQ, binary(l, OP_ADD, 64));
        ON_BOTH(PSUBB, binary(l, OP_SUB, 8));
        ON_BOTH(PSUBW, binary(l, OP_SUB, 16));
        ON_BOTH(PSUBD, binary(l, OP_SUB, 32));
        ON_BOTH(PSUBQ, binary(l, OP_SUB, 64));
        ON_BOTH(PMULLW, binary(l, OP_MUL, 16));
        ON_BOTH(PMULLD, binary(l, OP_MUL, 32));
        ON_BOTH(PMINSB, binary(l, OP_SMIN, 8));
        ON_BOTH(PMINSW, binary(l, OP_SMIN, 16));
        ON_BOTH(PMINSD, binary(l, OP_SMIN, 32));
        ON_BOTH(PMAXSB, binary(l, OP_SMAX, 8));
        ON_BOTH(PMAXSW, binary(l, OP_SMAX, 16));
        ON_BOTH(PMAXSD, binary(l, OP_SMAX, 32));
        ON_BOTH(PMINUB, binary(l, OP_UMIN, 8));
        ON_BOTH(PMINUW, binary(l, OP_UMIN, 16));
        ON_BOTH(PMINUD, binary(l, OP_UMIN, 32));
        ON_BOTH(PMAXUB, binary(l, OP_UMAX, 8));
        ON_BOTH(PMAXUW, binary(l, OP_UMAX, 16));
        ON_BOTH(PMAXUD, binary(l, OP_UMAX, 32));
        ON_BOTH(PCMPEQB, binary(l, OP_EQ, 8));
        ON_BOTH(PCMPEQW, binary(l, OP_EQ, 16));
        ON_BOTH(PCMPEQD, binary(l, OP_EQ, 32));
        ON_BOTH(PCMPEQQ, binary(l, OP_EQ, 64));
        ON_BOTH(PCMPGTB, greater(l, 8));
        ON_BOTH(PCMPGTW, greater(l, 16));
        ON_BOTH(PCMPGTD, greater(l, 32));
        ON_BOTH(PCMPGTQ, greater(l, 64));
        ON_BOTH(PABSB, absolute(l, 8));
        ON_BOTH(PABSW, absolute(l, 16));
        ON_BOTH(PABSD, absolute(l, 32));
        ON_BOTH(PSLLW, shift(l, OP_SHL, 16));
        ON_BOTH(PSLLD, shift(l, OP_SHL, 32));
        ON_BOTH(PSLLQ, shift(l, OP_SHL, 64));
        ON_BOTH(PSRLW, shift(l, OP_SHR, 16));
        ON_BOTH(PSRLD, shift(l, OP_SHR, 32));
        ON_BOTH(PSRLQ, shift(l, OP_SHR, 64));
        ON_BOTH(PSRAW, shift(l, OP_SAR, 16));
        ON_BOTH(PSRAD, shift(l, OP_SAR, 32));
        ON_BOTH(PBLENDVB, blend_by_sign(l, 8));
        ON_BOTH(BLENDVPS, blend_by_sign(l, 32));
        ON_BOTH(BLENDVPD, blend_by_sign(l, 64));
        ON_BOTH(MOVMSKPD, signs_of_doubles(l));
        ON_BOTH(PTEST, test(l));
        ON(VTESTPS, test(l));
        ON(VTESTPD, test(l));
        ON_BOTH(PCMPISTRI, compare_text(l, false, ZYDIS_REGISTER_ECX));
        ON_BOTH(PCMPISTRM, compare_text(l, false, ZYDIS_REGISTER_XMM0));
        ON_BOTH(PCMPESTRI, compare_text(l, true, ZYDIS_REGISTER_ECX));
        ON_BOTH(PCMPESTRM, compare_text(l, true, ZYDIS_REGISTER_XMM0));
    default: return false;
    }
    // NOLINTEND(bugprone-branch-clone)
}
