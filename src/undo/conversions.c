/* The processor converts only signed integers to and from floating point. For unsigned ones, compilers branch on the
 * top bit, and often copy what follows into both ways; or they do without a branch, by one of several tricks. This
 * makes each such conversion the same choice, which is printed as a cast. */
#include "undo/conversions.h"

#include "ir/eval.h"
#include "undo/editor.h"

enum { DEEPEST = 4, HALF = 32, TOP = 63 };

/* The upper halves of the doubles 2^52 and 2^84, whose lower halves count in steps of 1 and 2^32. */
enum { UNITS = 0x43300000, HIGH_UNITS = 0x45300000 };

static bool is_number(const Func *f, Ref r, long double number) {
    Value value;
    return ir_constant(f, r, &value) && value_to_real(&value, ir_bits(f, r)) == number;
}

static Ref number(Func *f, unsigned bits, long double real) {
    Value value = value_from_real(real, bits);
    return bits <= 64 ? ir_const(f, bits, value.u64[0]) : ir_wide_const(f, bits, &value);
}

static Node scalar(const Func *f, Ref r, Op op) {
    return ir_op(f, r) == op && !ir_node(f, r).lane ? ir_node(f, r) : (Node){0};
}

static Ref unwidened(const Func *f, Ref r) {
    Ref narrow = scalar(f, r, OP_FCONV).in[0];
    return narrow && ir_bits(f, narrow) < ir_bits(f, r) ? narrow : r;
}

static bool is_upper_half(const Func *f, Ref half, Ref whole) {
    Node n = ir_node(f, half);
    return scalar(f, whole, OP_CONCAT).in[0] == half ||
           (n.op == OP_EXTRACT && n.in[0] == whole && n.in[2] == HALF && n.bits == HALF);
}

static bool is_sign_test(const Func *f, Ref condition, Ref x) {
    Node n = scalar(f, condition, OP_SLT);
    return n.op && ir_bits(f, x) == 64 && ir_is(f, n.in[1], 0) && (n.in[0] == x || is_upper_half(f, n.in[0], x));
}

/* Whether r is x, whose top bit is set, as a number: twice its half rounded to odd, or on the x87 2^64 more. */
static bool converts_large_integer(const Func *f, Ref r, Ref x) {
    Node sum = scalar(f, r, OP_FADD), half = scalar(f, sum.in[0], OP_ITOF);
    if (!half.op) return false;
    if (sum.bits == 80) return half.in[0] == x && is_number(f, sum.in[1], 0x1p64L);
    Node odd = ir_node(f, half.in[0]);
    if (sum.in[0] != sum.in[1] || odd.op != OP_OR) return false;
    Ref shift = odd.in[ir_op(f, odd.in[1]) == OP_SHR], bit = odd.in[ir_op(f, odd.in[1]) != OP_SHR];
    if (ir_op(f, bit) == OP_ZEXT) bit = ir_input(f, bit, 0);
    if (ir_op(f, bit) != OP_AND || !ir_is(f, ir_input(f, bit, 1), 1)) return false;
    return scalar(f, shift, OP_SHR).in[0] == x && ir_is(f, ir_input(f, shift, 1), 1) &&
           ir_without_resizing(f, ir_input(f, bit, 0)) == ir_without_resizing(f, x);
}

/* What r is but for its top bit, which on i386 is flipped in the upper half alone; or 0. */
static Ref flipped(const Func *f, Ref r) {
    Node pair = scalar(f, r, OP_CONCAT), flip = ir_node(f, pair.op ? pair.in[0] : r);
    if ((flip.op != OP_XOR && flip.op != OP_ADD) || flip.bits > 64 || !ir_is(f, flip.in[1], bit_at(flip.bits - 1U)))
        return 0;
    Ref whole = pair.op ? scalar(f, pair.in[1], OP_TRUNC).in[0] : flip.in[0];
    return whole && (!pair.op || is_upper_half(f, flip.in[0], whole)) ? whole : 0;
}

/* The x of `(int64_t)(x - subtracted)`, in its own width; or 0. */
static Ref lowered_operand(const Func *f, Ref r, long double subtracted) {
    Node difference = scalar(f, scalar(f, r, OP_FTOI).in[0], OP_FSUB);
    return difference.op && is_number(f, difference.in[1], subtracted) ? unwidened(f, difference.in[0]) : 0;
}

static bool is_range_test(const Func *f, Ref condition, Ref x) {
    Node at_least = scalar(f, condition, OP_FLE), below = scalar(f, scalar(f, condition, OP_NOT).in[0], OP_FLT);
    Ref limit = at_least.op ? at_least.in[0] : below.in[1], tested = at_least.op ? at_least.in[1] : below.in[0];
    return limit && is_number(f, limit, 0x1p63L) && unwidened(f, tested) == x;
}

/* The operand, if the condition shows it too large for the signed conversion `small`, and `large` makes up for that. */
static Ref converted_operand(const Func *f, Ref condition, Ref large, Ref small) {
    if (ir_bits(f, large) != ir_bits(f, small)) return 0;
    Ref x = scalar(f, small, OP_ITOF).in[0];
    if (x) return is_sign_test(f, condition, x) && converts_large_integer(f, large, x) ? x : 0;
    if (ir_op(f, small) != OP_FTOI || ir_bits(f, small) != 64) return 0;
    x = lowered_operand(f, small, 0);
    if (!x) x = ir_input(f, small, 0);
    return is_range_test(f, condition, x) && lowered_operand(f, flipped(f, large), 0x1p63L) == x ? x : 0;
}

Ref conversions_unsigned_operand(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    return n.op == OP_SELECT ? converted_operand(f, n.in[0], n.in[1], n.in[2]) : 0;
}

static Ref to_real(Func *f, unsigned bits, Ref x) {
    Ref small = ir_convert(f, OP_ITOF, bits, x),
        odd = ir_binary(f, OP_OR, ir_with(f, OP_SHR, x, 1), ir_with(f, OP_AND, x, 1));
    Ref first = bits == 80 ? small : ir_convert(f, OP_ITOF, bits, odd);
    Ref large = ir_binary(f, OP_FADD, first, bits == 80 ? number(f, bits, 0x1p64L) : first);
    return ir_select(f, ir_with(f, OP_SLT, x, 0), large, small);
}

static Ref to_unsigned(Func *f, Ref x) {
    Ref limit = number(f, ir_bits(f, x), 0x1p63L), small = ir_convert(f, OP_FTOI, 64, x);
    Ref large = ir_with(f, OP_XOR, ir_convert(f, OP_FTOI, 64, ir_binary(f, OP_FSUB, x, limit)), bit_at(TOP));
    return ir_select(f, ir_binary(f, OP_FLE, limit, x), large, small);
}

/* The one value that is `large` if the condition holds and `small` if not; 0 if they differ in more than that. */
static Ref joined(Func *f, Ref condition, Ref large, Ref small, unsigned depth) {
    Node x = ir_node(f, large), y = ir_node(f, small);
    if (large == small) return large;
    Ref operand = converted_operand(f, condition, large, small);
    if (operand) return y.op == OP_ITOF ? to_real(f, y.bits, operand) : to_unsigned(f, operand);
    unsigned inputs = op_info[x.op].inputs;
    if (!depth || !inputs || !ir_is_pure(f, large) || x.op == OP_RESULT) return 0;
    if (x.op != y.op || x.bits != y.bits || x.lane != y.lane || (inputs < 3 && x.in[2] != y.in[2])) return 0;
    for (unsigned i = 0; i < inputs; i++)
        if (!(x.in[i] = joined(f, condition, x.in[i], y.in[i], depth - 1))) return 0;
    return ir_fold(f, x);
}

/* The same for a condition that may be either way round. */
static Ref joined_either_way(Func *f, Ref condition, Ref if_true, Ref if_false) {
    Ref value = joined(f, condition, if_true, if_false, DEEPEST);
    return value ? value : joined(f, ir_unary(f, OP_NOT, condition), if_false, if_true, DEEPEST);
}

/* What r is where the condition, or else its opposite, holds. */
static Ref assuming(Func *f, Ref r, Ref condition, bool holds, unsigned depth) {
    if (r == condition) return ir_const(f, 1, holds);
    Node n = ir_node(f, r);
    if (!depth || !ir_is_pure(f, r) || n.op == OP_RESULT || !op_info[n.op].inputs) return r;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (n.op != OP_FSUB || i) n.in[i] = assuming(f, n.in[i], condition, holds, depth - 1);
    return ir_fold(f, n);
}

/* clang chooses what to subtract first and what to flip afterwards, by one condition. */
static Ref from_chosen_offset(Func *f, Ref r) {
    Node n = ir_node(f, r);
    for (unsigned side = 0; side < 2; side++) {
        Ref converted = n.op == OP_CONCAT ? scalar(f, n.in[side], OP_TRUNC).in[0] : n.in[side];
        Node offset = scalar(f, scalar(f, scalar(f, converted, OP_FTOI).in[0], OP_FSUB).in[1], OP_SELECT);
        if (!offset.op) continue;
        Ref if_true = assuming(f, r, offset.in[0], true, DEEPEST + 2);
        return joined_either_way(f, offset.in[0], if_true, assuming(f, r, offset.in[0], false, DEEPEST + 2));
    }
    return 0;
}

/* Or it lets the least integer, which a number out of range gives, switch on the conversion of the rest. */
static Ref from_sign_mask(Func *f, Ref small, Ref rest) {
    Node both = scalar(f, rest, OP_AND);
    Ref x = scalar(f, small, OP_FTOI).in[0];
    if (!x || !both.op || (both.bits != HALF && both.bits != 64)) return 0;
    Ref sign = ir_with(f, OP_SAR, small, both.bits - 1U), large = both.in[both.in[0] == sign];
    if (both.in[both.in[0] != sign] != sign || lowered_operand(f, large, bit_at(both.bits - 1U)) != x) return 0;
    return both.bits == HALF ? ir_resize(f, HALF, ir_convert(f, OP_FTOI, 64, x)) : to_unsigned(f, x);
}

/* The 32 bits that r makes a double of, by putting them under that exponent and subtracting it; or 0. */
static Ref placed_half(Func *f, Ref r, uint64_t exponent) {
    Node difference = scalar(f, r, OP_FSUB);
    if (difference.bits != 64 || !ir_is(f, difference.in[1], exponent << HALF)) return 0;
    KnownBits known = f->known[difference.in[0]];
    bool is_placed = known.ones >> HALF == exponent && ~known.zeros >> HALF == exponent;
    return is_placed ? ir_resize(f, HALF, difference.in[0]) : 0;
}

static Ref from_word(Func *f, Ref x) { return x ? ir_convert(f, OP_ITOF, 64, ir_resize(f, 64, x)) : 0; }

static Ref from_sum(Func *f, Node sum) {
    for (unsigned side = 0; side < 2; side++) {
        Ref high = placed_half(f, sum.in[side], HIGH_UNITS), low = high ? placed_half(f, sum.in[!side], UNITS) : 0;
        if (low) return to_real(f, 64, ir_concat(f, high, low));
    }
    Ref x = scalar(f, sum.in[0], OP_ITOF).in[0];
    if (x && sum.bits == 64 && ir_bits(f, x) == HALF && is_number(f, sum.in[1], 0x1p31L))
        return from_word(f, flipped(f, x));
    Node addend = scalar(f, unwidened(f, sum.in[1]), OP_SELECT);
    if (!x || sum.bits != 80 || !addend.op) return 0;
    unsigned large = is_number(f, addend.in[1], 0) ? 2 : 1;
    Ref condition = large == 1 ? addend.in[0] : ir_unary(f, OP_NOT, addend.in[0]);
    bool makes_up = is_number(f, addend.in[large], 0x1p64L) && ir_is(f, addend.in[3 - large], 0);
    return makes_up && is_sign_test(f, condition, x) ? to_real(f, 80, x) : 0;
}

/* The argument, if r is what that intrinsic gives; or 0. */
static Ref intrinsic_operand(const Func *f, Ref r, const char *name) {
    Ref call = ir_op(f, r) == OP_RESULT ? ir_input(f, r, 0) : 0;
    const Intrinsic *intrinsic = call ? ir_call_of(f, call)->intrinsic : NULL;
    return intrinsic && intrinsic->name && !strcmp(intrinsic->name, name) ? f->pool.at[ir_input(f, call, 0) + 1] : 0;
}

/* clang keeps `(double)(int)x` in a vector register. */
static Ref through_vector(Func *f, Node lane) {
    Ref whole = intrinsic_operand(f, lane.in[0], "_mm_cvtepi32_pd"),
        x = intrinsic_operand(f, whole, "_mm_cvttpd_epi32");
    if (!x || lane.bits != 64) return 0;
    return ir_convert(f, OP_ITOF, 64, ir_convert(f, OP_FTOI, HALF, ir_resize(f, 64, x)));
}

static Ref without_branch(Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (n.lane) return 0;
    switch (n.op) {
    case OP_TRUNC: return through_vector(f, n);
    case OP_FADD: return from_sum(f, n);
    case OP_FSUB: return from_word(f, placed_half(f, r, UNITS));
    case OP_XOR:
    case OP_CONCAT: return n.bits == 64 ? from_chosen_offset(f, r) : 0;
    case OP_OR: return from_sign_mask(f, n.in[ir_op(f, n.in[0]) != OP_FTOI], n.in[ir_op(f, n.in[0]) == OP_FTOI]);
    default: return 0;
    }
}

/* The block that branches to make this way into `join`, and in *is_taken whether it is its first; else NO_VERTEX. */
static uint32_t fork_of(const Editor *e, uint32_t join, unsigned edge, bool *is_taken) {
    uint32_t way = editor_block(e, join)->preds.at[edge], fork = way;
    if (editor_block(e, way)->exit == EXIT_JUMP && editor_block(e, way)->preds.count == 1)
        fork = editor_block(e, way)->preds.at[0];
    const Block *block = editor_block(e, fork);
    if (block->exit != EXIT_BRANCH) return NO_VERTEX;
    *is_taken = block->succs.at[0] == (way == fork ? join : way);
    return fork;
}

static void join_phis(Editor *e, uint32_t b) {
    Func *f = e->f;
    const Block *block = editor_block(e, b);
    uint32_t fork = e->dominators.parent[b];
    bool is_taken[2] = {0};
    if (fork_of(e, b, 0, &is_taken[0]) != fork || fork_of(e, b, 1, &is_taken[1]) != fork || is_taken[0] == is_taken[1])
        return;
    VEC_EACH (phi, &block->phis) {
        Ref if_true = ir_phi_operands(f, *phi)[is_taken[1]], if_false = ir_phi_operands(f, *phi)[is_taken[0]];
        if (*phi >= e->original || editor_is_replaced(e, *phi)) continue;
        Ref value = joined_either_way(f, editor_block(e, fork)->values.at[0], if_true, if_false);
        if (value) editor_replace(e, *phi, value);
    }
}

static bool only_returns(const Block *block) {
    return block->exit == EXIT_RETURN && block->values.count == 1 && !block->statements.count &&
           block->preds.count == 1;
}

/* Both ways then return the same, so it does not matter which is taken. */
static void join_returns(Editor *e, Block *fork) {
    Block *taken = editor_block(e, fork->succs.at[0]), *other = editor_block(e, fork->succs.at[1]);
    if (!only_returns(taken) || !only_returns(other) || taken->values.at[0] == other->values.at[0]) return;
    Ref value = joined_either_way(e->f, fork->values.at[0], taken->values.at[0], other->values.at[0]);
    if (!value) return;
    taken->values.at[0] = other->values.at[0] = value;
    fork->values.at[0] = ir_const(e->f, 1, 1);
    e->changed = true;
}

static bool has_conversions(const Editor *e) {
    for (Ref r = 1; r < e->original; r++)
        if ((ir_op(e->f, r) >= OP_FADD && ir_op(e->f, r) <= OP_ITOF) || intrinsic_operand(e->f, r, "_mm_cvtepi32_pd"))
            return true;
    return false;
}

void undo_conversions(Editor *e) {
    Func *f = e->f;
    if (!has_conversions(e)) return;
    for (Ref r = 1; r < e->original; r++) {
        Ref value = e->uses[r] && !editor_is_replaced(e, r) ? without_branch(f, r) : 0;
        if (value) editor_replace(e, r, value);
    }
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        Block *block = editor_block(e, b);
        if (block->phis.count && block->preds.count == 2) join_phis(e, b);
        if (block->exit == EXIT_BRANCH) join_returns(e, block);
    }
}
