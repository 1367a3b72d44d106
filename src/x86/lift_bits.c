/* Shifts, rotations and the instructions that test, count and gather bits. */
#include "x86/lift_scalar.h"

static unsigned width(const Lifter *l) { return l->insn->operands[0].bits; }
static unsigned count_mask(const Lifter *l) { return width(l) == 64 ? 63 : 31; }
static Ref top_bit(Func *f, Ref x) { return lift_is_negative(f, x); }

/* The position is taken modulo the width. */
static Ref bit_of(Func *f, Ref x, Ref position) {
    if (ir_is_const(f, position)) return lift_bit(f, x, (unsigned)(ir_value(f, position) % ir_bits(f, x)));
    return lift_bit(f, ir_binary(f, OP_SHR, x, position), 0);
}

/* The last operand. As an IR count is taken modulo the width, it is not masked unless it is a constant. */
static Ref shift_count(Lifter *l, unsigned bits) {
    Ref count = ir_resize(l->f, bits, lift_read(l, l->insn->operand_count - 1U));
    return ir_is_const(l->f, count) ? ir_with(l->f, OP_AND, count, count_mask(l)) : count;
}

static Ref is_no_shift(Lifter *l, Ref count) { return lift_is_zero(l->f, ir_with(l->f, OP_AND, count, count_mask(l))); }

/* The overflow flag is defined only for a count of one. */
static bool may_be_one(const Func *f, Ref count) { return !ir_is_const(f, count) || ir_value(f, count) == 1; }

/* `x` is the operand before the shift, extended to the width of `count`. */
static void set_shift_flags(Lifter *l, bool is_left, Ref x, Ref count, Ref result) {
    if (!l->live) return;
    Func *f = l->f;
    Flags flags = lift_result_flags(l, result);
    flags.unless = is_no_shift(l, count);
    if (lift_needs(l, CF)) {
        Ref last_out =
            is_left ? ir_binary(f, OP_SUB, ir_const(f, ir_bits(f, x), width(l)), count) : ir_with(f, OP_SUB, count, 1);
        flags.carry = bit_of(f, x, last_out);
    }
    if (lift_needs(l, OF) && may_be_one(f, count) && l->insn->mnemonic != ZYDIS_MNEMONIC_SAR)
        flags.overflow = ir_binary(f, OP_XOR, top_bit(f, result), top_bit(f, ir_resize(f, width(l), x)));
    lift_update_flags(l, &flags);
}

/* A narrow operand may be shifted by more than its width, so unless the count is known it is shifted in 32 bits. */
static void shift(Lifter *l, Op op) {
    Func *f = l->f;
    unsigned bits = width(l);
    Ref x = lift_read(l, 0), count = shift_count(l, bits);
    if (bits < 32 && !(ir_is_const(f, count) && ir_value(f, count) < bits)) {
        x = lift_extend(f, op == OP_SAR, 32, x);
        count = ir_resize(f, 32, count);
    }
    Ref result = ir_resize(f, bits, ir_binary(f, op, x, count));
    lift_write(l, 0, result);
    set_shift_flags(l, op == OP_SHL, x, count, result);
}

static Ref funnel(Lifter *l, bool is_left, Ref x, Ref fill, Ref count) {
    Func *f = l->f;
    unsigned bits = width(l);
    Op along = is_left ? OP_SHL : OP_SHR, against = is_left ? OP_SHR : OP_SHL;
    if (ir_is(f, count, 0)) return x;
    if (x == fill) return ir_binary(f, OP_ROL, x, is_left ? count : ir_unary(f, OP_NEG, count));
    if (bits == 16 || (bits == 32 && !ir_is_const(f, count))) {
        Ref pair = is_left ? ir_concat(f, x, fill) : ir_concat(f, fill, x);
        Ref shifted = ir_binary(f, along, pair, ir_resize(f, 2 * bits, ir_with(f, OP_AND, count, 31)));
        return is_left ? ir_extract(f, bits, shifted, bits) : ir_resize(f, bits, shifted);
    }
    /* In two steps, so that a count of zero brings nothing in. */
    Ref incoming = ir_is_const(f, count)
                       ? ir_with(f, against, fill, bits - ir_value(f, count))
                       : ir_binary(f, against, ir_with(f, against, fill, 1), ir_unary(f, OP_NOT, count));
    return ir_binary(f, OP_OR, ir_binary(f, along, x, count), incoming);
}

static void shift_double(Lifter *l, bool is_left) {
    Ref x = lift_read(l, 0), fill = lift_read(l, 1), count = shift_count(l, width(l));
    Ref result = funnel(l, is_left, x, fill, count);
    lift_write(l, 0, result);
    set_shift_flags(l, is_left, x, count, result);
}

static void set_rotation_flags(Lifter *l, Ref x, Ref count, Ref result, Ref carry) {
    Flags flags = {CF | OF, .carry = carry, .unless = is_no_shift(l, count)};
    if (lift_needs(l, OF)) flags.overflow = ir_binary(l->f, OP_XOR, top_bit(l->f, result), top_bit(l->f, x));
    lift_update_flags(l, &flags);
}

static Ref rotated(Func *f, bool is_left, Ref x, Ref count) {
    if (!is_left) count = ir_unary(f, OP_NEG, count);
    return ir_binary(f, OP_ROL, x, ir_is_const(f, count) ? ir_with(f, OP_AND, count, ir_bits(f, x) - 1) : count);
}

static void rotate(Lifter *l, bool is_left) {
    Ref x = lift_read(l, 0), count = shift_count(l, width(l)), result = rotated(l->f, is_left, x, count);
    lift_write(l, 0, result);
    if (lift_needs(l, CF | OF))
        set_rotation_flags(l, x, count, result, lift_bit(l->f, result, is_left ? 0 : width(l) - 1));
}

static void rotate_through_carry(Lifter *l, bool is_left) {
    Func *f = l->f;
    Ref count = shift_count(l, width(l));
    if (!ir_is(f, count, 1)) {
        lift_as_assembly(l);
        return;
    }
    unsigned top = width(l) - 1;
    Ref x = lift_read(l, 0), carry = ir_convert(f, OP_ZEXT, width(l), ssa_get(l->ssa, R_IF_BELOW));
    Ref incoming = is_left ? carry : ir_with(f, OP_SHL, carry, top);
    Ref result = ir_binary(f, OP_OR, ir_with(f, is_left ? OP_SHL : OP_SHR, x, 1), incoming);
    lift_write(l, 0, result);
    if (lift_needs(l, CF | OF)) set_rotation_flags(l, x, count, result, lift_bit(f, x, is_left ? top : 0));
}

static void shift_without_flags(Lifter *l, Op op) {
    Ref x = lift_read(l, 1), count = shift_count(l, width(l));
    lift_write(l, 0, op == OP_ROL ? rotated(l->f, false, x, count) : ir_binary(l->f, op, x, count));
}

/* Single bits. */

/* A position in a register reaches beyond a memory operand, in either direction. */
static Ref address_of_bit(Lifter *l, Ref position) {
    Func *f = l->f;
    Ref address = lift_address(l);
    if (l->insn->operands[1].kind == OPERAND_IMMEDIATE) return address;
    Ref index = lift_extend(f, true, 8 * l->word, ir_with(f, OP_SAR, position, trailing_zeros(width(l))));
    return ir_binary(f, OP_ADD, address, ir_with(f, OP_MUL, index, width(l) / 8));
}

/* `op` is how the bit then changes: OP_OR sets it, OP_AND clears it, OP_XOR flips it and OP_NONE leaves it. */
static void test_bit(Lifter *l, Op op) {
    Func *f = l->f;
    Ref position = lift_read(l, 1), address = lift_is_memory(l, 0) ? address_of_bit(l, position) : 0, mask = 0, x = 0;
    if (op != OP_NONE) mask = ir_binary(f, OP_SHL, ir_const(f, width(l), 1), position);
    if (op == OP_AND) mask = ir_unary(f, OP_NOT, mask);
    if (l->insn->prefixes & HAS_LOCK) {
        x = lift_atomic(l, op, address, mask);
    } else {
        x = address ? lift_load(l, width(l), address) : lift_read(l, 0);
        if (mask && address) lift_store(l, address, ir_binary(f, op, x, mask));
        if (mask && !address) lift_write(l, 0, ir_binary(f, op, x, mask));
    }
    if (l->live) lift_update_flags(l, &(Flags){STATUS_FLAGS & ~ZF, .carry = bit_of(f, x, position)});
}

/* For a source of zero Intel leaves the result undefined, but processors keep the destination. Code that counts on
 * that puts a constant there first; any other value is a leftover, and reading it would invent a dependency. */
static void scan_bits(Lifter *l, bool is_forward) {
    Func *f = l->f;
    Ref x = lift_read(l, 1), preset = lift_read(l, 0), is_zero = lift_is_zero(f, x);
    Ref position = is_forward ? ir_unary(f, OP_CTZ, x) : ir_with(f, OP_XOR, ir_unary(f, OP_CLZ, x), width(l) - 1);
    lift_write(l, 0, ir_is_const(f, preset) ? ir_select(f, is_zero, preset, position) : position);
    lift_update_flags(l, &(Flags){STATUS_FLAGS, .zero = is_zero});
}

static void count_bits(Lifter *l, Op op) {
    Func *f = l->f;
    Ref x = lift_read(l, 1), count = ir_unary(f, op, x);
    lift_write(l, 0, count);
    if (!l->live) return;
    Ref none = lift_is_zero(f, x);
    if (op == OP_POPCOUNT)
        lift_update_flags(l, &(Flags){STATUS_FLAGS, .zero = none});
    else
        lift_update_flags(l, &(Flags){STATUS_FLAGS, .carry = none, .zero = lift_is_zero(f, count)});
}

/* BMI. */

static void write_with_carry(Lifter *l, Ref result, Ref carry) {
    lift_write(l, 0, result);
    Flags flags = lift_result_flags(l, result);
    flags.carry = carry;
    lift_update_flags(l, &flags);
}

static void and_not(Lifter *l) {
    Ref inverted = ir_unary(l->f, OP_NOT, lift_read(l, 1));
    Ref result = ir_binary(l->f, OP_AND, inverted, lift_read(l, 2));
    lift_write(l, 0, result);
    lift_set_logic_flags(l, result);
}

static void isolate_lowest(Lifter *l) {
    Ref x = lift_read(l, 1);
    write_with_carry(l, ir_binary(l->f, OP_AND, x, ir_unary(l->f, OP_NEG, x)), ir_with(l->f, OP_NE, x, 0));
}

static void combine_with_predecessor(Lifter *l, Op op) {
    Ref x = lift_read(l, 1);
    write_with_carry(l, ir_binary(l->f, op, x, ir_with(l->f, OP_SUB, x, 1)), lift_is_zero(l->f, x));
}

static Ref fits(Func *f, Ref count) { return ir_with(f, OP_ULT, count, ir_bits(f, count)); }

static Ref lowest_bits(Func *f, Ref x, Ref count) {
    Ref mask = ir_with(f, OP_SUB, ir_binary(f, OP_SHL, ir_const(f, ir_bits(f, x), 1), count), 1);
    return ir_select(f, fits(f, count), ir_binary(f, OP_AND, x, mask), x);
}

static void zero_high_bits(Lifter *l) {
    Ref x = lift_read(l, 1), count = ir_with(l->f, OP_AND, lift_read(l, 2), UINT8_MAX);
    write_with_carry(l, lowest_bits(l->f, x, count), ir_unary(l->f, OP_NOT, fits(l->f, count)));
}

static void extract_field(Lifter *l) {
    Func *f = l->f;
    Ref x = lift_read(l, 1), control = lift_read(l, 2), start = ir_with(f, OP_AND, control, UINT8_MAX);
    Ref length = ir_with(f, OP_AND, ir_with(f, OP_SHR, control, 8), UINT8_MAX);
    Ref shifted = ir_select(f, fits(f, start), ir_binary(f, OP_SHR, x, start), ir_const(f, width(l), 0));
    write_with_carry(l, lowest_bits(f, shifted, length), 0);
}

/* Those that C writes as intrinsics. */

static void evaluate_deposit(const Intrinsic *self, const Value *arguments, Value *results) {
    (void)self;
    uint64_t source = arguments[0].u64[0], result = 0;
    for (uint64_t mask = arguments[1].u64[0]; mask; mask &= mask - 1, source >>= 1)
        if (source & 1) result |= mask & -mask;
    results[0] = value_of(result);
}

static void evaluate_extract(const Intrinsic *self, const Value *arguments, Value *results) {
    (void)self;
    uint64_t next = 1, result = 0;
    for (uint64_t mask = arguments[1].u64[0]; mask; mask &= mask - 1, next <<= 1)
        if (arguments[0].u64[0] & mask & -mask) result |= next;
    results[0] = value_of(result);
}

static void evaluate_crc32(const Intrinsic *self, const Value *arguments, Value *results) {
    const uint64_t castagnoli = 0x82f63b78;
    uint64_t crc = arguments[0].u32[0] ^ arguments[1].u64[0];
    for (unsigned i = 0; i < self->params[1].bits; i++) crc = crc >> 1 ^ (crc & 1 ? castagnoli : 0);
    results[0] = value_of(crc);
}

#define BINARY_INTRINSIC(function, extension, evaluator, first, second)                                                \
    {                                                                                                                  \
        .name = (function), .header = "immintrin.h", .feature = (extension), .evaluate = (evaluator),                  \
        .params = (const IntrinsicOperand[]){UNSIGNED_OPERAND(first), UNSIGNED_OPERAND(second)}, .param_count = 2,     \
        .results = (const IntrinsicOperand[]){UNSIGNED_OPERAND(first)}, .result_count = 1,                             \
    }

static const Intrinsic deposits[] = {
    BINARY_INTRINSIC("_pdep_u32", "bmi2", evaluate_deposit, 32, 32),
    BINARY_INTRINSIC("_pdep_u64", "bmi2", evaluate_deposit, 64, 64),
};
static const Intrinsic extracts[] = {
    BINARY_INTRINSIC("_pext_u32", "bmi2", evaluate_extract, 32, 32),
    BINARY_INTRINSIC("_pext_u64", "bmi2", evaluate_extract, 64, 64),
};
static const Intrinsic checksums[] = {
    BINARY_INTRINSIC("_mm_crc32_u8", "sse4.2", evaluate_crc32, 32, 8),
    BINARY_INTRINSIC("_mm_crc32_u16", "sse4.2", evaluate_crc32, 32, 16),
    BINARY_INTRINSIC("_mm_crc32_u32", "sse4.2", evaluate_crc32, 32, 32),
    BINARY_INTRINSIC("_mm_crc32_u64", "sse4.2", evaluate_crc32, 64, 64),
};

/* Applies it to the last two operands. */
static void apply(Lifter *l, const Intrinsic *intrinsic) {
    unsigned count = l->insn->operand_count;
    Ref x = ir_resize(l->f, intrinsic->params[0].bits, lift_read(l, count - 2)), y = lift_read(l, count - 1);
    lift_write(l, 0, ir_resize(l->f, width(l), lift_call_intrinsic(l, intrinsic, (Ref[]){x, y})));
}

bool lift_bits(Lifter *l) {
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_SHL: shift(l, OP_SHL); break;
    case ZYDIS_MNEMONIC_SHR: shift(l, OP_SHR); break;
    case ZYDIS_MNEMONIC_SAR: shift(l, OP_SAR); break;
    case ZYDIS_MNEMONIC_SHLD: shift_double(l, true); break;
    case ZYDIS_MNEMONIC_SHRD: shift_double(l, false); break;
    case ZYDIS_MNEMONIC_ROL: rotate(l, true); break;
    case ZYDIS_MNEMONIC_ROR: rotate(l, false); break;
    case ZYDIS_MNEMONIC_RCL: rotate_through_carry(l, true); break;
    case ZYDIS_MNEMONIC_RCR: rotate_through_carry(l, false); break;
    case ZYDIS_MNEMONIC_SHLX: shift_without_flags(l, OP_SHL); break;
    case ZYDIS_MNEMONIC_SHRX: shift_without_flags(l, OP_SHR); break;
    case ZYDIS_MNEMONIC_SARX: shift_without_flags(l, OP_SAR); break;
    case ZYDIS_MNEMONIC_RORX: shift_without_flags(l, OP_ROL); break;
    case ZYDIS_MNEMONIC_BT: test_bit(l, OP_NONE); break;
    case ZYDIS_MNEMONIC_BTS: test_bit(l, OP_OR); break;
    case ZYDIS_MNEMONIC_BTR: test_bit(l, OP_AND); break;
    case ZYDIS_MNEMONIC_BTC: test_bit(l, OP_XOR); break;
    case ZYDIS_MNEMONIC_BSF: scan_bits(l, true); break;
    case ZYDIS_MNEMONIC_BSR: scan_bits(l, false); break;
    case ZYDIS_MNEMONIC_TZCNT: count_bits(l, OP_CTZ); break;
    case ZYDIS_MNEMONIC_LZCNT: count_bits(l, OP_CLZ); break;
    case ZYDIS_MNEMONIC_POPCNT: count_bits(l, OP_POPCOUNT); break;
    case ZYDIS_MNEMONIC_BSWAP:
        if (width(l) == 16) return false;
        lift_write(l, 0, ir_unary(l->f, OP_BSWAP, lift_read(l, 0)));
        break;
    case ZYDIS_MNEMONIC_MOVBE: lift_write(l, 0, ir_unary(l->f, OP_BSWAP, lift_read(l, 1))); break;
    case ZYDIS_MNEMONIC_ANDN: and_not(l); break;
    case ZYDIS_MNEMONIC_BLSI: isolate_lowest(l); break;
    case ZYDIS_MNEMONIC_BLSR: combine_with_predecessor(l, OP_AND); break;
    case ZYDIS_MNEMONIC_BLSMSK: combine_with_predecessor(l, OP_XOR); break;
    case ZYDIS_MNEMONIC_BZHI: zero_high_bits(l); break;
    case ZYDIS_MNEMONIC_BEXTR: extract_field(l); break;
    case ZYDIS_MNEMONIC_PDEP: apply(l, &deposits[width(l) == 64]); break;
    case ZYDIS_MNEMONIC_PEXT: apply(l, &extracts[width(l) == 64]); break;
    case ZYDIS_MNEMONIC_CRC32: apply(l, &checksums[lift_size_index(l->insn->operands[1].bits)]); break;
    default: return false;
    }
    return true;
}
