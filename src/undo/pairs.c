/* i386 keeps a 64-bit integer in two registers, and AVX a vector in two halves. The lifter joins the halves where an
 * instruction carries between them; this follows each such pair back through arithmetic, phis and loads, and forward
 * to stores and tests. */
#include "base/map.h"
#include "ir/alias.h"

#include "ir/linear.h"
#include "undo/editor.h"
#include "undo/halves.h"

enum { DEEPEST = 24, DEEPEST_NARROWING = 12, FARTHEST_HALF = 16, NEAREST_HALVES = 4, HALF = 32, PRODUCT_TERMS = 3 };

typedef struct {
    Editor *e;
    Func *f;
    Map wholes; /* high and low -> the wide value */

    RefVec open; /* triples: a wide phi that waits for its operands, and its halves */
    unsigned depth;
} Pairs;

static uint64_t key_of(Ref high, Ref low) { return (uint64_t)high << 32 | low; }

static bool are_equal(Func *f, Ref x, Ref y) {
    Linear difference = linear_difference(f, x, y);
    return linear_is_zero(&difference);
}

static Ref narrowed(Func *f, Ref r, unsigned depth) {
    Node n = ir_node(f, r);
    bool carries_upward = n.op == OP_ADD || n.op == OP_SUB || n.op == OP_MUL || (n.op >= OP_AND && n.op <= OP_NEG);
    if (!depth || !carries_upward || n.lane) return lower(f, r);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = narrowed(f, n.in[i], i ? depth / 3 : depth - 1);
    n.bits = HALF;
    return ir_fold(f, n);
}

static Ref recognise(Pairs *p, Ref high, Ref low, bool is_sure);

/* For halves that are known to belong together. */
static Ref whole_of(Pairs *p, Ref high, Ref low) {
    Ref whole = recognise(p, high, low, true);
    return whole ? whole : ir_concat(p->f, high, low);
}

static void replace_halves(Pairs *p, Ref high, Ref low, Ref whole) {
    editor_replace(p->e, high, upper(p->f, whole));
    editor_replace(p->e, low, lower(p->f, whole));
}

static bool are_free(const Pairs *p, Ref high, Ref low) {
    return high != low && MAX(high, low) < p->e->original && !editor_is_replaced(p->e, high) &&
           !editor_is_replaced(p->e, low);
}

/* The C file may keep neighbouring variables apart. */
static bool lie_side_by_side(const Editor *e, Ref high, Ref low) {
    Func *f = e->f;
    Ref x = ir_input(f, high, 0), y = ir_input(f, low, 0);
    if (ir_op(f, x) == OP_TLS) return false;
    if (ir_op(f, x) == OP_ADDR && ir_op(f, y) == OP_ADDR)
        return ir_address(f, x) == ir_address(f, y) + HALF / 8 &&
               facts_datum(e->facts, ir_anchor(f, x), ir_offset(f, x)) ==
                   facts_datum(e->facts, ir_anchor(f, y), ir_offset(f, y));
    if (ir_op(f, x) == OP_FRAME && ir_op(f, y) == OP_FRAME &&
        ir_frame_object(f, ir_offset(f, x)) != ir_frame_object(f, ir_offset(f, y)))
        return false;
    Linear distance = linear_difference(f, x, y);
    return linear_is_constant(&distance) && distance.constant == HALF / 8;
}

static Ref join_loads(Pairs *p, Ref high, Ref low) {
    Editor *e = p->e;
    uint32_t b = editor_home(e, low), first = 0;
    if (!are_free(p, high, low) || editor_home(e, high) != b || !lie_side_by_side(e, high, low)) return 0;
    const StatementVec *all = &editor_block(e, b)->statements;
    if ((e->steps_left -= all->count / 16) < 0) return 0;
    while (all->at[first].node != MIN(high, low)) first++;
    for (uint32_t i = first + 1; all->at[i].node != MAX(high, low); i++)
        if (i - first > FARTHEST_HALF ||
            (all->at[i].node && alias_may_change(p->f, all->at[i].node, alias_access(p->f, MAX(high, low)))))
            return 0;
    bool is_ready = low < high || ir_op(p->f, ir_input(p->f, low, 0)) == OP_ADDR;
    Ref address = is_ready ? ir_input(p->f, low, 0) : ir_with(p->f, OP_SUB, ir_input(p->f, high, 0), HALF / 8);
    Ref whole = editor_insert(e, b, first, (Node){OP_LOAD, 0, 2 * HALF, {address}});
    editor_replace(e, high, upper(p->f, whole));
    editor_replace(e, low, ir_resize(p->f, ir_bits(p->f, low), whole));
    return whole;
}

/* The x87 loads a whole integer by itself, and its sign is then loaded again to be tested. */
static void join_reloaded_halves(Pairs *p, const StatementVec *all) {
    const Func *f = p->f;
    for (uint32_t i = 0; i < all->count; i++) {
        Ref whole = all->at[i].node;
        if (ir_op(f, whole) != OP_LOAD || ir_bits(f, whole) != 2 * HALF) continue;
        for (uint32_t k = i - MIN(i, NEAREST_HALVES); k < MIN(all->count, i + NEAREST_HALVES); k++) {
            Ref high = all->at[k].node;
            if (ir_op(f, high) == OP_LOAD && ir_bits(f, high) == HALF && join_loads(p, high, whole)) break;
        }
    }
}

static Ref join_phis(Pairs *p, Ref high, Ref low) {
    if (!are_free(p, high, low) || ir_input(p->f, high, 2) != ir_input(p->f, low, 2)) return 0;
    Ref whole = editor_add_phi(p->e, ir_input(p->f, low, 2), 2 * ir_bits(p->f, low), NULL);
    replace_halves(p, high, low, whole);
    VEC_PUSH(p->e->arena, &p->open, whole);
    VEC_PUSH(p->e->arena, &p->open, high);
    VEC_PUSH(p->e->arena, &p->open, low);
    return whole;
}

/* Takes from the sum the factor by which `other` is multiplied in it; a constant zero if there is none. */
static Ref take_factor(Func *f, Linear *sum, Ref other) {
    for (unsigned i = 0; i < sum->count; i++) {
        LinearTerm term = sum->terms[i];
        Node n = ir_node(f, term.node);
        Ref factor = term.node == other                      ? ir_const(f, HALF, (uint64_t)term.scale)
                     : ir_is(f, other, (uint32_t)term.scale) ? term.node
                     : n.op == OP_MUL && term.scale == 1 && (n.in[0] == other || n.in[1] == other)
                         ? n.in[n.in[0] == other]
                         : 0;
        if (!factor) continue;
        linear_add_node(f, sum, ir_binary(f, OP_MUL, factor, other), -1);
        return factor;
    }
    return ir_const(f, HALF, 0);
}

/* Lists what r is the sum of, without looking inside products. False if the terms are too many. */
static bool list_terms(const Func *f, Ref r, Ref *terms, unsigned *count, unsigned depth) {
    if (ir_op(f, r) == OP_ADD && depth)
        return list_terms(f, ir_input(f, r, 0), terms, count, depth - 1) &&
               list_terms(f, ir_input(f, r, 1), terms, count, depth - 1);
    if (*count == PRODUCT_TERMS) return false;
    terms[(*count)++] = r;
    return true;
}

/* The same where the halves of the other factor are sums, which a linear form would take apart. */
static Ref constant_product(Pairs *p, Ref high, Ref low) {
    Func *f = p->f;
    Ref terms[PRODUCT_TERMS];
    unsigned count = 0;
    Node n = ir_node(f, low);
    if (n.op != OP_MUL || !ir_is_const(f, n.in[1]) || !list_terms(f, high, terms, &count, PRODUCT_TERMS - 1)) return 0;
    Ref carry = ir_binary(f, OP_UMULH, n.in[0], n.in[1]), half = 0, factor = 0;
    for (unsigned i = 0; i < count; i++) {
        Node term = ir_node(f, terms[i]);
        if (terms[i] == carry)
            carry = 0;
        else if (term.op == OP_MUL && term.in[0] == n.in[0] && ir_is_const(f, term.in[1]) && !factor)
            factor = term.in[1];
        else if (term.op == OP_MUL && term.in[1] == n.in[1] && !half)
            half = term.in[0];
        else
            return 0;
    }
    return !carry && half && factor ? ir_binary(f, OP_MUL, whole_of(p, half, n.in[0]), ir_concat(f, factor, n.in[1]))
                                    : 0;
}

/* A word that is subtracted from a pair only borrows from the upper half. */
static Ref difference(Pairs *p, Node high, Node low) {
    Func *f = p->f;
    if (high.op != OP_SUB || low.op != OP_SUB ||
        high.in[1] != ir_resize(f, HALF, ir_binary(f, OP_ULT, low.in[0], low.in[1])))
        return 0;
    return ir_binary(f, OP_SUB, whole_of(p, high.in[0], low.in[0]), ir_resize(f, 2 * HALF, low.in[1]));
}

static Ref product(Pairs *p, Ref high, Ref low) {
    Func *f = p->f;
    Linear sum = linear_of(f, high);
    for (unsigned i = 0; i < sum.count; i++) {
        Node n = ir_node(f, sum.terms[i].node);
        if (n.op != OP_UMULH || sum.terms[i].scale != 1 || !are_equal(f, low, ir_binary(f, OP_MUL, n.in[0], n.in[1])))
            continue;
        linear_add_term(&sum, sum.terms[i].node, -1);
        Ref first = take_factor(f, &sum, n.in[1]), second = take_factor(f, &sum, n.in[0]);
        if (!linear_is_zero(&sum)) return 0;
        first = whole_of(p, first, n.in[0]);
        return ir_binary(f, OP_MUL, first, whole_of(p, second, n.in[1]));
    }
    return 0;
}

static Ref negation(Pairs *p, Ref high, Ref low) {
    Func *f = p->f;
    if (ir_op(f, low) != OP_NEG) return 0;
    Ref operand = ir_input(f, low, 0), borrow = ir_resize(f, HALF, ir_with(f, OP_NE, operand, 0));
    Linear rest = {HALF};
    linear_add_node(f, &rest, high, -1);
    unsigned count = rest.count;
    linear_add_node(f, &rest, borrow, -1);
    return rest.is_lost || rest.count >= count ? 0 : ir_unary(f, OP_NEG, whole_of(p, linear_build(f, &rest), operand));
}

/* Reads `x << count | y >> (32 - count)`. */
static bool is_funnel(const Func *f, Ref r, Ref *x, Ref *y, unsigned *count) {
    Node n = ir_node(f, r);
    for (unsigned side = 0; n.op == OP_OR && side < 2; side++) {
        Node left = ir_node(f, n.in[side]), right = ir_node(f, n.in[!side]);
        if (left.op != OP_SHL || right.op != OP_SHR || !ir_is_const(f, left.in[1])) continue;
        *x = left.in[0];
        *y = right.in[0];
        *count = (unsigned)ir_value(f, left.in[1]);
        return ir_is(f, right.in[1], HALF - *count);
    }
    return false;
}

static Ref constant_shift(Pairs *p, Ref high, Ref low) {
    Func *f = p->f;
    Ref x, y, x2, y2;
    unsigned count, count2;
    bool is_left = is_funnel(f, high, &x, &y, &count);
    if (is_left && low == ir_with(f, OP_SHL, y, count)) return ir_with(f, OP_SHL, whole_of(p, x, y), count);
    if (!is_funnel(f, low, &x2, &y2, &count2)) return 0;
    if (is_left && x == y2 && y == x2 && count == count2) return ir_with(f, OP_ROL, whole_of(p, x, y), count);
    for (Op op = OP_SHR; op <= OP_SAR; op++)
        if (high == ir_with(f, op, x2, HALF - count2)) return ir_with(f, op, whole_of(p, x2, y2), HALF - count2);
    return 0;
}

static bool shifts_alike(const Func *f, Ref half, Ref source, const Node *wide) {
    Node n = ir_node(f, half);
    return n.op == wide->op && n.in[0] == source &&
           count_source(f, n.in[1], HALF - 1) == count_source(f, wide->in[1], HALF - 1);
}

/* The wide shift of which a double shift instruction computes one half, if the other is what it should be. */
static Ref short_shift(Func *f, Ref high, Ref low, Node *shift) {
    bool is_left = ir_op(f, high) == OP_EXTRACT;
    if (!is_left && ir_op(f, low) != OP_TRUNC) return 0;
    *shift = ir_node(f, ir_input(f, is_left ? high : low, 0));
    if (shift->op != (is_left ? OP_SHL : OP_SHR) || shift->bits != 2 * HALF || ~f->known[shift->in[1]].zeros >= HALF)
        return 0;
    if (!is_left && ir_op(f, high) == OP_SAR) shift->op = OP_SAR;
    Ref source = is_left ? lower(f, shift->in[0]) : upper(f, shift->in[0]);
    return shifts_alike(f, is_left ? low : high, source, shift) ? ir_fold(f, *shift) : 0;
}

/* A shift by a variable is made for counts below 32, and moved over by a word if the count has that bit. */
static Ref variable_shift(Func *f, Ref is_long, const Ref *if_long, const Ref *if_short) {
    Node shift, test = ir_node(f, is_long), bit = ir_node(f, test.op == OP_NE ? test.in[0] : 0);
    if (bit.op != OP_AND || !ir_is(f, test.in[1], 0) || !ir_is(f, bit.in[1], HALF) ||
        !short_shift(f, if_short[0], if_short[1], &shift))
        return 0;
    Ref count = ir_resize(f, HALF, bit.in[0]), moved = if_short[shift.op == OP_SHL], rest = if_long[shift.op == OP_SHL];
    Ref sign = ir_with(f, OP_SAR, upper(f, shift.in[0]), HALF - 1);
    bool is_filled =
        shift.op == OP_SAR ? rest == sign || rest == ir_with(f, OP_SAR, moved, HALF - 1) : ir_is(f, rest, 0);
    bool is_same_count = count_source(f, shift.in[1], HALF - 1) == count_source(f, bit.in[0], HALF - 1);
    if (!is_filled || !is_same_count || if_long[shift.op != OP_SHL] != moved) return 0;
    return ir_binary(f, shift.op, shift.in[0], ir_resize(f, 2 * HALF, count));
}

/* The same with a branch for the choice. */
static Ref branching_shift(Pairs *p, Ref high, Ref low) {
    Editor *e = p->e;
    uint32_t b = ir_input(p->f, low, 2), fork = e->dominators.parent[b];
    const Block *join = editor_block(e, b);
    if (ir_bits(p->f, low) != HALF || !are_free(p, high, low) || ir_input(p->f, high, 2) != b || join->preds.count != 2)
        return 0;
    const Ref *highs = ir_phi_operands(p->f, high), *lows = ir_phi_operands(p->f, low);
    Ref halves[2][2] = {{highs[0], lows[0]}, {highs[1], lows[1]}};
    for (unsigned i = 0; i < 2; i++) {
        uint32_t arm = join->preds.at[i], other = join->preds.at[!i];
        bool is_diamond = arm != fork && e->dominators.parent[arm] == fork && editor_block(e, arm)->exit == EXIT_JUMP &&
                          (other == fork ||
                           (editor_block(e, other)->preds.count == 1 && editor_block(e, other)->preds.at[0] == fork));
        Ref guard = is_diamond ? editor_guard(e, arm) : 0,
            whole = guard ? variable_shift(p->f, guard, halves[i], halves[!i]) : 0;
        if (!whole || !editor_is_known_before(e, whole, b)) continue;
        replace_halves(p, high, low, whole);
        return whole;
    }
    return 0;
}

static Ref choice(Pairs *p, Node high, Node low, bool is_sure) {
    Func *f = p->f;
    if (high.in[0] == ir_unary(f, OP_NOT, low.in[0])) high = (Node){.in = {low.in[0], high.in[2], high.in[1]}};
    if (high.in[0] != low.in[0]) return 0;
    Ref yes[] = {high.in[1], low.in[1]}, no[] = {high.in[2], low.in[2]};
    Ref shift = variable_shift(f, low.in[0], yes, no);
    if (!shift) shift = variable_shift(f, ir_unary(f, OP_NOT, low.in[0]), no, yes);
    if (shift) return shift;
    if (!is_sure && !recognise(p, yes[0], yes[1], false) && !recognise(p, no[0], no[1], false)) return 0;
    Ref first = whole_of(p, yes[0], yes[1]);
    return ir_select(f, low.in[0], first, whole_of(p, no[0], no[1]));
}

/* One half may have lost the operation, if its constant was neutral. */
static Ref bitwise(Pairs *p, Op op, Ref high, Ref low, bool is_sure) {
    Func *f = p->f;
    Ref neutral = ir_const(f, HALF, op == OP_AND ? UINT32_MAX : 0);
    Node x = ir_op(f, high) == op ? ir_node(f, high) : (Node){.in = {high, neutral}};
    Node y = ir_op(f, low) == op ? ir_node(f, low) : (Node){.in = {low, neutral}};
    for (unsigned crossed = 0; crossed < 2; crossed++)
        for (unsigned known = 0; known < 2; known++) {
            Ref half = x.in[known], other = y.in[known ^ crossed];
            Ref first = ir_is_const(f, half) || ir_is_const(f, other) ? 0 : recognise(p, half, other, is_sure);
            if (first) return ir_binary(f, op, first, whole_of(p, x.in[!known], y.in[!known ^ crossed]));
        }
    return 0;
}

static Ref analyse(Pairs *p, Ref high, Ref low, bool is_sure) {
    Func *f = p->f;
    Node x = ir_node(f, high), y = ir_node(f, low), shift;
    if (x.op == OP_PHI && y.op == OP_PHI) {
        Ref shifted = branching_shift(p, high, low);
        return shifted || !is_sure ? shifted : join_phis(p, high, low);
    }
    if (y.bits != HALF) return 0;
    if (x.op == OP_LOAD && y.op == OP_LOAD) return is_sure ? join_loads(p, high, low) : 0;
    bool is_upper = x.op == OP_EXTRACT && x.in[2] == HALF && ir_bits(f, x.in[0]) == 2 * HALF;
    if (is_upper && are_equal(f, low, narrowed(f, x.in[0], DEEPEST_NARROWING))) return x.in[0];
    Ref whole = ir_is_const(f, high) ? 0 : ir_concat(f, high, low);
    if (whole && ir_op(f, whole) != OP_CONCAT) return whole;
    if ((whole = product(p, high, low)) || (whole = constant_product(p, high, low)) ||
        (whole = negation(p, high, low))) {
        /* Its sign may be tested by itself. */
        if (high < p->e->original && (x.op == OP_ADD || x.op == OP_NEG) && !editor_is_replaced(p->e, high))
            editor_replace(p->e, high, upper(f, whole));
        return whole;
    }
    if ((whole = difference(p, x, y)) || (whole = constant_shift(p, high, low)) ||
        (whole = short_shift(f, high, low, &shift)))
        return whole;
    if (x.op == OP_BSWAP && y.op == OP_BSWAP) {
        whole = is_sure ? whole_of(p, y.in[0], x.in[0]) : recognise(p, y.in[0], x.in[0], ir_op(f, x.in[0]) == OP_LOAD);
        return whole ? ir_unary(f, OP_BSWAP, whole) : 0;
    }
    if (x.op == OP_SELECT && y.op == OP_SELECT) return choice(p, x, y, is_sure);
    if (x.op == OP_NOT && y.op == OP_NOT)
        return (whole = recognise(p, x.in[0], y.in[0], is_sure)) ? ir_unary(f, OP_NOT, whole) : 0;
    Op op = y.op >= OP_AND && y.op <= OP_XOR ? y.op : x.op;
    return op >= OP_AND && op <= OP_XOR ? bitwise(p, op, high, low, is_sure) : 0;
}

/* The wide value, if it is more than its halves side by side. Unless the pair `is_sure`, it needs evidence. */
static Ref recognise(Pairs *p, Ref high, Ref low, bool is_sure) {
    Ref whole = map_get(&p->wholes, key_of(high, low));
    if (whole || p->depth == DEEPEST || (p->e->steps_left -= 4) < 0) return whole;
    p->depth++;
    whole = analyse(p, high, low, is_sure);
    p->depth--;
    if (whole) map_put(p->e->arena, &p->wholes, key_of(high, low), whole);
    return whole;
}

static void close_phis(Pairs *p) {
    while (p->open.count) {
        Ref low = VEC_POP(&p->open), high = VEC_POP(&p->open), whole = VEC_POP(&p->open);
        for (uint32_t edge = 0; edge < ir_input(p->f, whole, 1); edge++) {
            Ref x = ir_phi_operands(p->f, high)[edge], y = ir_phi_operands(p->f, low)[edge];
            bool is_undefined = ir_op(p->f, x) == OP_UNDEF && ir_op(p->f, y) == OP_UNDEF;
            Ref operand = is_undefined ? ir_undef(p->f, ir_bits(p->f, whole)) : whole_of(p, x, y);
            ir_phi_operands(p->f, whole)[edge] = operand;
        }
    }
}

/* Whether the earlier store can wait for the later one. */
static bool can_sink(const Pairs *p, const StatementVec *all, uint32_t from, uint32_t to) {
    Access stored = alias_access(p->f, all->at[from].node);
    for (uint32_t i = from + 1; i < to; i++) {
        Ref r = all->at[i].node;
        if (!r || editor_is_replaced(p->e, r)) continue;
        if ((ir_op(p->f, r) != OP_LOAD && ir_op(p->f, r) != OP_STORE) ||
            alias_may_overlap(p->f, stored, alias_access(p->f, r)))
            return false;
    }
    return true;
}

static bool is_half_store(const Func *f, Ref r) {
    return ir_op(f, r) == OP_STORE && alias_access(f, r).bytes == HALF / 8;
}

static void join_stores(Pairs *p, StatementVec *all) {
    Func *f = p->f;
    for (uint32_t i = 0; i < all->count; i++)
        for (uint32_t k = i + 1; is_half_store(f, all->at[i].node) && k < MIN(all->count, i + FARTHEST_HALF); k++) {
            Ref first = all->at[i].node, second = all->at[k].node;
            if (!is_half_store(f, second)) continue;
            Ref high = lie_side_by_side(p->e, first, second) ? first : second, low = high == first ? second : first;
            if (!lie_side_by_side(p->e, high, low)) continue;
            Ref whole = recognise(p, ir_input(f, high, 1), ir_input(f, low, 1), false);
            /* Recognising may have put loads before these. */
            for (; all->at[i].node != first; i++) continue;
            for (; all->at[k].node != second; k++) continue;
            if (!whole || !can_sink(p, all, i, k)) break;
            f->nodes.at[second] = (Node){OP_STORE, 0, 0, {ir_input(f, low, 0), whole}};
            all->at[i].node = 0;
            p->e->changed = true;
        }
}

/* A pair either way round that is already known. */
static Ref known_pair(Pairs *p, Ref x, Ref y, bool *is_swapped) {
    Ref whole = recognise(p, x, y, false);
    *is_swapped = !whole;
    return whole ? whole : recognise(p, y, x, false);
}

/* `(high | low) == 0`, and `high == x && low == y`. */
static Ref wide_test(Pairs *p, Node n) {
    Func *f = p->f;
    Node x = ir_node(f, n.in[0]), y = ir_node(f, n.in[1]);
    bool is_swapped;
    if ((n.op == OP_EQ || n.op == OP_NE) && x.op == OP_OR && x.bits == HALF && ir_is(f, n.in[1], 0)) {
        Ref whole = known_pair(p, x.in[0], x.in[1], &is_swapped);
        return whole ? ir_with(f, n.op, whole, 0) : 0;
    }
    Op test = n.op == OP_AND ? OP_EQ : OP_NE;
    if ((n.op != OP_AND && n.op != OP_OR) || x.op != test || y.op != test || ir_bits(f, x.in[0]) != HALF ||
        ir_bits(f, y.in[0]) != HALF)
        return 0;
    for (unsigned i = 0; i < 4; i++) {
        Ref whole = known_pair(p, x.in[i & 1], y.in[i >> 1], &is_swapped), first = x.in[!(i & 1)],
            second = y.in[!(i >> 1)];
        if (whole)
            return ir_binary(f, test, whole, is_swapped ? whole_of(p, second, first) : whole_of(p, first, second));
    }
    return 0;
}

static bool has_pairs(const Func *f) {
    for (Ref r = 1; r < f->nodes.count; r++)
        if (f->word == 4 ? ir_bits(f, r) == 2 * HALF || ir_op(f, r) == OP_UMULH || ir_op(f, r) == OP_BSWAP
                         : ir_bits(f, r) == 256)
            return true;
    return false;
}

bool undo_pairs(Editor *e) {
    Func *f = e->f;
    Pairs p = {e, f};
    if (!has_pairs(f)) return false;
    for (Ref r = 1; r < e->original; r++) {
        Node n = ir_node(f, r);
        bool is_pair = e->uses[r] && n.op == OP_CONCAT && (n.bits == 256 || (n.bits == 2 * HALF && f->word == 4));
        Ref whole = is_pair ? recognise(&p, n.in[0], n.in[1], true) : 0;
        if (whole) editor_replace(e, r, whole);
        close_phis(&p);
    }
    if (f->word != 4) return false;
    VEC_EACH (block, &f->blocks) join_reloaded_halves(&p, &block->statements);
    VEC_EACH (block, &f->blocks) join_stores(&p, &block->statements);
    for (Ref r = 1; r < e->original; r++) {
        Ref test =
            e->uses[r] && ir_bits(f, r) == 1 && op_info[ir_op(f, r)].inputs == 2 ? wide_test(&p, ir_node(f, r)) : 0;
        if (test) editor_replace(e, r, test);
    }
    close_phis(&p);
    return true;
}
