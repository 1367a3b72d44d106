#include "undo/reroll/terms.h"

#include "ir/fold.h"

enum { DEEPEST = 300, MOST_STEPS = 1 << 21, VECTOR_BYTES = 32 };

bool is_associative(Op op) {
    return op == OP_ADD || (op >= OP_AND && op <= OP_XOR) || (op >= OP_SMIN && op <= OP_UMAX) || op == OP_MUL;
}

/* Without an instruction for it, vector code extends a lane by putting its sign beside it. */
static Ref side_by_side(Terms *t, Ref high, Ref low) {
    Func *f = t->f;
    unsigned bits = ir_bits(f, low);
    bool is_sign = bits < 64 && high == ir_convert(f, OP_SEXT, bits, ir_with(f, OP_SLT, low, 0));
    return is_sign ? ir_convert(f, OP_SEXT, 2 * bits, low) : ir_concat(f, high, low);
}

static Ref by_halves(Terms *t, Ref r, unsigned bits, unsigned position) {
    Ref low = terms_part(t, r, bits / 2, position);
    return side_by_side(t, terms_part(t, r, bits / 2, position + bits / 2), low);
}

/* Vector code compares without a sign by flipping both signs first, or by way of the minimum. */
static Ref compared(Func *f, Node n) {
    uint64_t sign = bit_at(ir_bits(f, n.in[0]) - 1);
    for (unsigned i = 0; i < 2 && n.op == OP_EQ; i++) {
        Node least = ir_node(f, n.in[i]);
        if (least.op == OP_UMIN && (least.in[0] == n.in[!i] || least.in[1] == n.in[!i]))
            return ir_binary(f, OP_ULE, n.in[!i], least.in[least.in[0] == n.in[!i]]);
    }
    Ref unflipped[2] = {0};
    for (unsigned i = 0; i < 2 && n.op == OP_SLT; i++) {
        Node side = ir_node(f, n.in[i]);
        if ((side.op == OP_ADD || side.op == OP_XOR) && ir_is(f, side.in[1], sign)) unflipped[i] = side.in[0];
    }
    if (!unflipped[0] && !unflipped[1]) return ir_binary(f, n.op, n.in[0], n.in[1]);
    for (unsigned i = 0; i < 2; i++) n.in[i] = unflipped[i] ? unflipped[i] : ir_with(f, OP_ADD, n.in[i], sign);
    return ir_binary(f, OP_ULT, n.in[0], n.in[1]);
}

/* For two values that are masked by a condition and by its opposite: the choice between them. Else 0. */
static Ref blended(Func *f, Ref x, Ref y) {
    Ref conditions[2], values[2];
    for (unsigned i = 0; i < 2; i++) {
        Node n = ir_node(f, i ? y : x);
        if (n.op != OP_SELECT || (!ir_is(f, n.in[1], 0) && !ir_is(f, n.in[2], 0))) return 0;
        bool is_negated = !ir_is(f, n.in[2], 0);
        conditions[i] = is_negated ? ir_unary(f, OP_NOT, n.in[0]) : n.in[0];
        values[i] = n.in[1 + is_negated];
    }
    return conditions[1] == ir_unary(f, OP_NOT, conditions[0]) ? ir_select(f, conditions[0], values[0], values[1]) : 0;
}

static Ref on_parts(Terms *t, Node n, unsigned bits, unsigned position) {
    Ref shift = n.op == OP_SAR ? terms_part(t, n.in[1], bits, position) : 0;
    unsigned kept =
        ir_is_const(t->f, shift) && ir_value(t->f, shift) < bits ? bits - (unsigned)ir_value(t->f, shift) : 0;
    if (kept >= 8 && is_power_of_two(kept) && ir_op(t->f, n.in[0]) == OP_CONCAT) /* extends what was moved to the top */
        return ir_convert(t->f, OP_SEXT, bits, terms_part(t, n.in[0], kept, position + bits - kept));
    for (unsigned i = n.op == OP_SELECT; i < op_info[n.op].inputs; i++)
        n.in[i] = terms_part(t, n.in[i], bits, position);
    Ref blend = n.op == OP_OR ? blended(t->f, n.in[0], n.in[1]) : 0;
    if (blend) return blend;
    if (op_info[n.op].traits & COMPARES) return ir_convert(t->f, OP_SEXT, bits, compared(t->f, n));
    return ir_fold(t->f, (Node){n.op, 0, bits, {n.in[0], n.in[1], n.in[2]}});
}

static Ref take_part(Terms *t, Ref r, unsigned bits, unsigned position) {
    Func *f = t->f;
    Node n = ir_node(f, r);
    unsigned end = position + bits, inner = op_info[n.op].inputs ? ir_bits(f, n.in[n.op == OP_INSERT]) : n.bits;
    REQUIRE(inner);
    if (n.op == OP_LOAD) return terms_fold(t, (Node){OP_LOAD, 0, bits, {ir_with(f, OP_ADD, n.in[0], position / 8)}});
    if (n.lane && bits > n.lane) return by_halves(t, r, bits, position);
    if (n.lane) return terms_part(t, on_parts(t, n, n.lane, position / n.lane * n.lane), bits, position % n.lane);
    switch (n.op) {
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT:
    case OP_SELECT: return on_parts(t, n, bits, position);
    case OP_TRUNC:
    case OP_EXTRACT: return terms_part(t, n.in[0], bits, position + n.in[2]);
    case OP_CONCAT: return terms_part(t, n.in[end <= inner], bits, position % inner);
    case OP_SPLAT:
        return bits > inner ? by_halves(t, r, bits, position) : terms_part(t, n.in[0], bits, position % inner);
    case OP_SHR:
        if (n.bits > 64 && ir_is_const(f, n.in[1]) && ir_value(f, n.in[1]) + end <= n.bits)
            return terms_part(t, n.in[0], bits, position + (unsigned)ir_value(f, n.in[1]));
        break;
    case OP_ZEXT:
    case OP_SEXT:
        if (end <= inner) return terms_part(t, n.in[0], bits, position);
        break;
    case OP_INSERT:
        if (position >= n.in[2] && end <= n.in[2] + inner) return terms_part(t, n.in[1], bits, position - n.in[2]);
        if (end <= n.in[2] || position >= n.in[2] + inner) return terms_part(t, n.in[0], bits, position);
        break;
    default: break;
    }
    return ir_extract(f, bits, r, position);
}

Ref terms_part(Terms *t, Ref r, unsigned bits, unsigned position) {
    if (bits == ir_bits(t->f, r) && !ir_node(t->f, r).lane) return r;
    if (bits < 8 || !is_power_of_two(bits) || position % bits) return ir_extract(t->f, bits, r, position);
    uint64_t key = (uint64_t)r << 32 | bits << 16 | position;
    Ref part = map_get(&t->parts, key);
    if (part) return part;
    t->gave_up |= ++t->depth > DEEPEST;
    part = t->gave_up ? ir_const(t->f, bits, 0) : take_part(t, r, bits, position);
    t->depth--;
    map_put(t->f->arena, &t->parts, key, part);
    return part;
}

Ref terms_fold(Terms *t, Node n) {
    if (n.op == OP_LOAD) return ir_intern_known(t->f, n, (KnownBits){~bits_mask(n.bits), 0});
    if (n.op == OP_TRUNC || n.op == OP_EXTRACT) return terms_part(t, n.in[0], n.bits, n.in[2]);
    return ir_fold(t->f, n);
}

static Ref from_pieces(Terms *t, Ref *pieces, unsigned count) {
    for (; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++) pieces[i] = side_by_side(t, pieces[2 * i + 1], pieces[2 * i]);
    return pieces[0];
}

static bool moves_whole_pieces(const Value *tags, unsigned bytes, unsigned size) {
    for (unsigned i = 0; i < bytes; i++) {
        unsigned first = tags->u8[i - i % size];
        if (first ? (first - 1) % size || tags->u8[i] != first + i % size : tags->u8[i]) return false;
    }
    return true;
}

/* For an intrinsic that only moves or clears bytes: runs it on bytes that say where they came from. */
static Ref shuffled(Terms *t, const Intrinsic *intrinsic, const Ref *arguments) {
    Value inputs[3] = {0}, tags;
    for (unsigned a = 0; a < intrinsic->param_count; a++) {
        for (unsigned i = 0; i < VECTOR_BYTES; i++) inputs[a].u8[i] = (uint8_t)(1 + a * VECTOR_BYTES + i);
        bool is_control =
            intrinsic->params[a].immediate ||
            (a == 1 && (strstr(intrinsic->name, "shuffle_epi8") || strstr(intrinsic->name, "permutevar")));
        if (is_control && !ir_constant(t->f, arguments[a], &inputs[a])) return 0;
    }
    intrinsic->evaluate(intrinsic, inputs, &tags);
    unsigned bytes = intrinsic->results[0].bits / 8, size = 8;
    while (!moves_whole_pieces(&tags, bytes, size)) size /= 2;
    Ref pieces[VECTOR_BYTES] = {0};
    for (size_t i = 0; i < bytes / size; i++) {
        unsigned tag = tags.u8[i * size];
        pieces[i] = tag ? terms_part(t, arguments[(tag - 1) / VECTOR_BYTES], 8 * size, (tag - 1) % VECTOR_BYTES * 8)
                        : ir_const(t->f, 8 * size, 0);
    }
    return from_pieces(t, pieces, bytes / size);
}

static Ref widened_lanes(Terms *t, const Intrinsic *intrinsic, const Ref *arguments, const char *name) {
    char *rest;
    bool multiplies = name[0] == 'm';
    const char *sign = strstr(name, "ep") + 2;
    unsigned from = (unsigned)strtoul(sign + 1, &rest, 10);
    if (!multiplies && strncmp(rest, "_epi", 4) != 0) return 0;
    unsigned to = multiplies ? 64 : (unsigned)strtoul(rest + 4, NULL, 10), count = intrinsic->results[0].bits / to;
    Ref pieces[VECTOR_BYTES] = {0};
    for (unsigned i = 0; i < count; i++)
        for (unsigned a = 0; a < intrinsic->param_count; a++) {
            Ref lane = terms_part(t, arguments[a], from, i * (multiplies ? to : from));
            lane = ir_convert(t->f, *sign == 'i' ? OP_SEXT : OP_ZEXT, to, lane);
            pieces[i] = a ? ir_binary(t->f, OP_MUL, pieces[i], lane) : lane;
        }
    return from_pieces(t, pieces, count);
}

/* A pack that saturates only narrows, if each lane is known to fit. */
static Ref narrowed_lanes(Terms *t, const Intrinsic *intrinsic, const Ref *arguments, const char *name) {
    unsigned from = strstr(name, "32") ? 32 : 16, count = 2 * intrinsic->results[0].bits / from, run = 128 / from;
    Ref pieces[VECTOR_BYTES] = {0};
    for (unsigned i = 0; i < count; i++) {
        Ref lane = terms_part(t, arguments[i / run % 2], from, i / run / 2 * 128 + i % run * from);
        pieces[i] = terms_part(t, lane, from / 2, 0);
        bool fits = name[4] == 'u' ? !(~t->f->known[lane].zeros >> from / 2)
                                   : lane == ir_convert(t->f, OP_SEXT, from, pieces[i]);
        if (!fits) return 0;
    }
    return from_pieces(t, pieces, count);
}

Ref terms_intrinsic(Terms *t, const Intrinsic *intrinsic, const Ref *arguments) {
    static const char *const moving[] = {"unpack",         "shuffle", "permute4x64", "permute2",
                                         "permutevar8x32", "alignr",  "srli_si",     "slli_si"};
    const char *name =
        intrinsic->evaluate && !strncmp(intrinsic->name, "_mm", 3) ? strchr(intrinsic->name + 1, '_') : NULL;
    if (!name++) return 0;
    if (!strncmp(name, "cvtep", 5) || !strncmp(name, "mul_ep", 6)) return widened_lanes(t, intrinsic, arguments, name);
    if (!strncmp(name, "packs_epi", 9) || !strncmp(name, "packus_epi", 10))
        return narrowed_lanes(t, intrinsic, arguments, name);
    for (size_t i = 0; i < COUNT_OF(moving); i++)
        if (!strncmp(name, moving[i], strlen(moving[i]))) return shuffled(t, intrinsic, arguments);
    return 0;
}

static void add_to_chain(Terms *t, Chain *chain, Op op, LinearTerm term, unsigned bits) {
    uint32_t i = chain->count;
    while (i && chain->at[i - 1].node > term.node) i--;
    if (!i || chain->at[i - 1].node != term.node) {
        VEC_PUSH(t->f->arena, chain, term);
        memmove(chain->at + i + 1, chain->at + i, (chain->count - 1 - i) * sizeof term);
        chain->at[i++] = (LinearTerm){term.node, 0};
    }
    int64_t *scale = &chain->at[i - 1].scale;
    *scale = sign_extend((uint64_t)*scale + (uint64_t)term.scale, bits);
    if (op != OP_ADD && op != OP_MUL) *scale = op == OP_XOR ? *scale & 1 : 1;
    if (!*scale) memmove(chain->at + i - 1, chain->at + i, (chain->count-- - i) * sizeof term);
}

static bool is_neutral(const Func *f, Op op, Ref r) {
    uint64_t all = bits_mask(ir_bits(f, r));
    return ir_is(f, r,
                 op == OP_MUL                    ? 1
                 : op == OP_AND || op == OP_UMIN ? all
                 : op == OP_SMIN                 ? all / 2
                 : op == OP_SMAX                 ? all / 2 + 1
                                                 : 0);
}

static bool is_link(const Func *f, Op op, Ref r) {
    Node n = ir_node(f, r);
    if (op != OP_ADD) return n.op == op && !n.lane;
    return !n.lane && (n.op == OP_ADD || n.op == OP_SUB || n.op == OP_CONST || (n.op == OP_NOT && n.bits > 1) ||
                       fold_is_scaled(f, r) || ((n.op == OP_ADDR || n.op == OP_FRAME) && ir_offset(f, r)));
}

static void gather(Terms *t, Chain *chain, Op op, Ref r, uint64_t scale) {
    Func *f = t->f;
    if (!is_link(f, op, r)) r = terms_normal(t, r);
    Node n = ir_node(f, r);
    if (!is_link(f, op, r)) {
        if (!is_neutral(f, op, r)) add_to_chain(t, chain, op, (LinearTerm){r, (int64_t)scale}, n.bits);
    } else if (!op_info[n.op].inputs) {
        Linear sum = linear_of(f, r);
        add_to_chain(t, chain, op, (LinearTerm){0, (int64_t)(scale * (uint64_t)sum.constant)}, n.bits);
        if (sum.count) add_to_chain(t, chain, op, (LinearTerm){sum.terms[0].node, (int64_t)scale}, n.bits);
    } else if (n.op == OP_NOT) {
        add_to_chain(t, chain, op, (LinearTerm){0, (int64_t)-scale}, n.bits);
        terms_gather(t, chain, op, n.in[0], (int64_t)-scale);
    } else if (op == OP_ADD && fold_is_scaled(f, r)) {
        terms_gather(t, chain, op, n.in[0], (int64_t)(scale * fold_factor(f, r)));
    } else {
        terms_gather(t, chain, op, n.in[0], (int64_t)scale);
        terms_gather(t, chain, op, n.in[1], (int64_t)(n.op == OP_SUB ? -scale : scale));
    }
}

void terms_gather(Terms *t, Chain *chain, Op op, Ref r, int64_t scale) {
    t->gave_up |= ++t->depth > DEEPEST || ++t->steps > MOST_STEPS;
    if (!t->gave_up) gather(t, chain, op, r, (uint64_t)scale);
    t->depth--;
}

Ref terms_join(Terms *t, const Chain *chain, Op op, unsigned bits) {
    Func *f = t->f;
    Ref total = 0;
    for (uint32_t i = chain->count; i-- > 0;) {
        Ref term = chain->at[i].node, scale = ir_const(f, bits, (uint64_t)chain->at[i].scale);
        if (chain->at[i].scale != 1 && op == OP_MUL) t->gave_up = true;
        if (!term || chain->at[i].scale != 1)
            term = term ? ir_intern(f, (Node){OP_MUL, 0, bits, {term, scale}}) : scale;
        total = total ? ir_intern(f, (Node){op, 0, bits, {total, term}}) : term;
    }
    for (uint64_t neutral[] = {0, 1, UINT64_MAX, bits_mask(bits - 1), bit_at(bits - 1)}, i = 0; !total; i++)
        if (is_neutral(f, op, ir_const(f, bits, neutral[i]))) total = ir_const(f, bits, neutral[i]);
    return total;
}

/* A blend of a value and a constant, by which is less, is their minimum or maximum. Else 0. */
static Ref as_extreme(Func *f, Node n) {
    Node test = ir_node(f, n.in[0]);
    if (test.op < OP_ULT || test.op > OP_SLE) return 0;
    bool is_signed = test.op >= OP_SLT, keeps_if_true = ir_is_const(f, n.in[2]);
    Ref value = n.in[2 - keeps_if_true], limit = n.in[1 + keeps_if_true];
    bool is_left = test.in[0] == value;
    if (!ir_is_const(f, limit) || test.in[!is_left] != value || !ir_is_const(f, test.in[is_left])) return 0;
    /* The test parts the values at `last` and the one after it; the limit may be either. */
    Ref last = ir_with(f, OP_SUB, test.in[is_left], (test.op == OP_ULT || test.op == OP_SLT) == is_left);
    if (limit != last && limit != ir_with(f, OP_ADD, last, 1)) return 0;
    bool is_minimum = is_left == keeps_if_true;
    return ir_binary(f, is_minimum ? (is_signed ? OP_SMIN : OP_UMIN) : is_signed ? OP_SMAX : OP_UMAX, value, limit);
}

static Ref normalise(Terms *t, Ref r) {
    Func *f = t->f;
    Node n = ir_node(f, r);
    Ref extreme = n.op == OP_SELECT ? as_extreme(f, n) : 0;
    if (extreme) return terms_normal(t, extreme);
    if (n.op == OP_TRUNC || n.op == OP_EXTRACT) {
        Ref part = terms_fold(t, n);
        if (part != r) return terms_normal(t, part);
    }
    if (n.bits > 64 || n.lane || n.op == OP_CONST) return r;
    Op op = is_link(f, OP_ADD, r) ? OP_ADD : n.op;
    if (n.bits > 1 && is_associative(op)) {
        Chain chain = {0};
        terms_gather(t, &chain, op, r, 1);
        return terms_join(t, &chain, op, n.bits);
    }
    Op test = n.op == OP_SELECT ? ir_op(f, n.in[0]) : OP_NONE;
    if (test == OP_NE || test == OP_ULE || test == OP_SLE)
        n = (Node){OP_SELECT, 0, n.bits, {ir_unary(f, OP_NOT, n.in[0]), n.in[2], n.in[1]}};
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = terms_normal(t, n.in[i]);
    /* The order of floating operands only chooses between two NaNs, which C leaves open too. */
    bool commutes = op_info[n.op].traits & COMMUTES || n.op == OP_FADD || n.op == OP_FMUL;
    if (commutes && n.in[0] > n.in[1]) n = (Node){n.op, 0, n.bits, {n.in[1], n.in[0]}};
    return n.op == OP_LOAD ? terms_fold(t, n) : ir_intern(f, n);
}

Ref terms_normal(Terms *t, Ref r) {
    Ref normal = map_get(&t->normals, r);
    if (normal) return normal;
    t->gave_up |= ++t->depth > DEEPEST;
    normal = t->gave_up ? r : normalise(t, r);
    t->depth--;
    map_put(t->f->arena, &t->normals, r, normal);
    map_put(t->f->arena, &t->normals, normal, normal);
    return normal;
}

RefVec terms_leaves(Terms *t, Ref r) {
    Arena *a = t->f->arena;
    RefVec leaves = {0}, work = {0};
    Map seen = {0};
    VEC_PUSH(a, &work, r);
    while (work.count) {
        r = VEC_POP(&work);
        if (map_get(&seen, r)) continue;
        map_put(a, &seen, r, 1);
        Node n = ir_node(t->f, r);
        if (n.op == OP_LOAD || n.op == OP_PARAM) VEC_PUSH(a, &leaves, r);
        for (unsigned i = 0; n.op != OP_LOAD && i < op_info[n.op].inputs; i++) VEC_PUSH(a, &work, n.in[i]);
    }
    return leaves;
}
