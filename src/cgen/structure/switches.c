/* Raises range checks, jump tables and trees of comparisons on one value to one switch. The value's range is pushed
 * down the tree: each test splits it at the few places where its outcome can change, and is evaluated once on each
 * piece. */
#include "base/bits.h"
#include "base/map.h"
#include "base/sorted.h"
#include "cgen/structure/flow.h"

enum { MOST_ENUMERATED = 256, FEWEST_TESTS = 3, WIDEST_CASE = 256, MOST_MASKED_RANGES = 17 };

/* Ranges here hold ranks: values shifted so that the type's smallest is 0. Their targets are blocks. */
typedef struct {
    Flow *flow;
    CExpr *key;
    uint64_t bias, last; /* the rank of zero and the highest rank */
    CaseRanges leaves;
    U64Vec splits;
    uint32_t tests;
    bool has_table;
    bool expects_mask, has_mask; /* a set of cases is tested as bits of a constant */
} Tree;

typedef struct {
    uint32_t block;
    CaseRanges ranges;
} Pending;

static int ascending(const void *x, const void *y) { return COMPARE(*(const uint64_t *)x, *(const uint64_t *)y); }

static int by_signed_value(const void *x, const void *y) {
    return COMPARE((int64_t)((const CaseRange *)x)->low, (int64_t)((const CaseRange *)y)->low);
}

static int by_unsigned_value(const void *x, const void *y) {
    return COMPARE(((const CaseRange *)x)->low, ((const CaseRange *)y)->low);
}

static bool is_word(const CType *type) { return is_integer(type) && type->size <= 8; }

/* Splits an expression into key + offset, looking through casts that lose nothing of the key. */
static CExpr *linear_key(CExpr *e, uint64_t *offset) {
    CExpr *key = e;
    uint32_t narrowest = UINT32_MAX;
    uint64_t added = 0;
    bool has_added = false;
    *offset = 0;
    for (; is_word(e->type); e = e->a) {
        if (e->type->size <= narrowest) {
            narrowest = e->type->size;
            key = e;
            *offset = added;
        }
        bool adds = (is_operator(e, C_ADD) || is_operator(e, C_SUB)) && e->b->kind == EXPR_INTEGER && !has_added;
        if (!adds && e->kind != EXPR_CAST) break;
        if (adds) added = e->op == C_ADD ? extend_as(e->b->type, e->b->value) : -extend_as(e->b->type, e->b->value);
        has_added |= adds;
    }
    return is_word(key->type) ? key : NULL;
}

/* What a condition compares with a constant, first of all. */
static CExpr *tested_value(CExpr *e, uint64_t *constant) {
    *constant = 0;
    while (e->op == C_NOT || is_logical(e)) e = e->a;
    if (!is_comparison(e->op)) return e;
    bool is_left = e->b->kind == EXPR_INTEGER;
    const CExpr *other = is_left ? e->b : e->a;
    if (other->kind != EXPR_INTEGER || !is_word(other->type)) return e;
    *constant = extend_as(other->type, other->value);
    return is_left ? e->a : e->b;
}

static void split_at(Tree *t, uint64_t value) { VEC_PUSH(t->flow->arena, &t->splits, (value + t->bias) & t->last); }

/* False if a part of the condition is no comparison of the key with a constant. */
static bool split_by(Tree *t, CExpr *e, bool is_condition, uint64_t *offset) {
    if (is_condition && (e->op == C_NOT || is_logical(e)))
        return split_by(t, e->a, true, offset) && (!e->b || split_by(t, e->b, true, offset));
    uint64_t constant = 0, half = t->last / 2 + 1;
    if (!same_expression(linear_key(is_condition ? tested_value(e, &constant) : e, offset), t->key)) return false;
    uint64_t edges[] = {0, half, -*offset, half - *offset, constant - *offset, constant - *offset + 1};
    for (size_t i = 0; i < COUNT_OF(edges); i++) split_at(t, edges[i]);
    return true;
}

/* Lists the ranks at which the block's choice may differ from that for the rank before. */
static bool find_splits(Tree *t, const FlowBlock *b, const CaseRanges *ranges) {
    uint64_t offset = 0;
    t->splits.count = 0;
    if (split_by(t, b->value, b->leave == LEAVE_BRANCH, &offset)) {
        VEC_EACH (c, &b->cases) {
            split_at(t, c->low - offset);
            split_at(t, c->high - offset + 1);
        }
        VEC_SORT(&t->splits, ascending);
        return true;
    }
    t->splits.count = 0;
    VEC_EACH (r, ranges) { /* a test of any other form, such as a bit in a mask, is tried on each value */
        if (r->high - r->low >= MOST_ENUMERATED + b->cases.count - t->splits.count) return false;
        for (uint64_t i = 0; i <= r->high - r->low; i++) VEC_PUSH(t->flow->arena, &t->splits, r->low + i);
    }
    return true;
}

static uint32_t edge_for(const FlowBlock *b, uint64_t value) {
    if (b->leave == LEAVE_BRANCH) return !value;
    uint64_t flip = b->value->type->is_signed ? bit_at(63) : 0;
    uint32_t i = COUNT_LEADING(b->cases.at, b->cases.count, c, (c->high ^ flip) < (value ^ flip));
    return i < b->cases.count && (b->cases.at[i].low ^ flip) <= (value ^ flip) ? b->cases.at[i].target : b->fallback;
}

static void add_range(Arena *a, CaseRanges *ranges, CaseRange r) {
    if (ranges->count && VEC_LAST(ranges).target == r.target && VEC_LAST(ranges).high + 1 == r.low)
        VEC_LAST(ranges).high = r.high;
    else
        VEC_PUSH(a, ranges, r);
}

/* Shares the ranges among the block's edges; NULL if the key alone does not decide. */
static CaseRanges *distribute(Tree *t, const FlowBlock *b, const CaseRanges *ranges) {
    if (!find_splits(t, b, ranges)) return NULL;
    Arena *a = t->flow->arena;
    CaseRanges *shares = NEW(a, CaseRanges, b->succs.count);
    uint32_t next = 0;
    VEC_EACH (r, ranges) {
        for (uint64_t low = r->low, value = 0;;) {
            while (next < t->splits.count && t->splits.at[next] <= low) next++;
            uint64_t high = next < t->splits.count ? MIN(t->splits.at[next] - 1, r->high) : r->high;
            if (!evaluate(b->value, t->key, low - t->bias, &value)) return NULL;
            uint32_t edge = edge_for(b, value);
            if (edge != NO_VERTEX) add_range(a, &shares[edge], (CaseRange){low, high, b->succs.at[edge]});
            if (high == r->high) break;
            low = high + 1;
        }
    }
    return shares;
}

static bool is_test(const FlowBlock *b) { return b->leave == LEAVE_BRANCH || b->leave == LEAVE_SWITCH; }
static bool can_join(const FlowBlock *b) { return is_test(b) && b->preds == 1 && !b->statements.count; }

static bool shifts_constant(const CExpr *e) {
    if (!e) return false;
    bool is_shift = is_operator(e, C_SHL) || is_operator(e, C_SHR);
    return (is_shift && e->a->kind == EXPR_INTEGER) || shifts_constant(e->a) || shifts_constant(e->b);
}

/* What lies outside a mask's range and what is not in the mask go on to the same further tests. */
static bool is_shared_test(const Tree *t, const FlowBlock *b) {
    return (t->has_mask || t->expects_mask) && b->leave == LEAVE_BRANCH && !b->statements.count &&
           t->tests < MOST_MASKED_RANGES;
}

static bool is_scattered(const CaseRanges *shares, const CaseRanges *ranges) {
    enum { MOST_NEW_RANGES = 6 };
    return shares[0].count + shares[1].count > ranges->count + MOST_NEW_RANGES;
}

static void explore(Tree *t, uint32_t root, bool *explored) {
    Flow *f = t->flow;
    VEC_EACH (next, &block_at(f, root)->succs)
        t->expects_mask |= can_join(block_at(f, *next)) && shifts_constant(block_at(f, *next)->value);
    VEC(Pending) work = {0};
    Pending first = {root};
    VEC_PUSH(f->arena, &first.ranges, (CaseRange){0, t->last, root});
    VEC_PUSH(f->arena, &work, first);
    while (work.count) {
        Pending p = VEC_POP(&work);
        const FlowBlock *b = block_at(f, p.block);
        bool is_inner = (p.block == root ? !t->tests : can_join(b) || is_shared_test(t, b)) &&
                        (f->search_budget -= p.ranges.count / 8) > 0;
        const CaseRanges *shares = is_inner ? distribute(t, b, &p.ranges) : NULL;
        /* Tests of flags scatter a small value's range, and are no cases. */
        if (shares && b->leave == LEAVE_BRANCH && is_scattered(shares, &p.ranges) && !shifts_constant(b->value))
            shares = NULL;
        if (!shares) {
            VEC_EACH (r, &p.ranges) VEC_PUSH(f->arena, &t->leaves, *r);
            continue;
        }
        t->tests++;
        t->has_table |= b->leave == LEAVE_SWITCH;
        t->has_mask |= shifts_constant(b->value);
        explored[p.block] = true;
        for (uint32_t i = 0; i < b->succs.count; i++)
            if (shares[i].count) VEC_PUSH(f->arena, &work, (Pending){b->succs.at[i], shares[i]});
    }
    VEC_SORT(&t->leaves, by_unsigned_value);
}

/* Makes the block a switch over the leaves, unless a few `if`s say it better. */
static bool install(Tree *t, FlowBlock *b) {
    Flow *f = t->flow;
    Map edges = {0};
    U32Vec succs = {0};
    uint32_t fallback = NO_VERTEX;
    CaseRanges cases = {0};
    VEC_EACH (r, &t->leaves) {
        if (!map_get(&edges, r->target)) {
            VEC_PUSH(f->arena, &succs, r->target);
            map_put(f->arena, &edges, r->target, succs.count);
        }
        uint32_t edge = map_get(&edges, r->target) - 1;
        if (r->high - r->low >= MIN(WIDEST_CASE, t->last / 4)) {
            if (fallback != NO_VERTEX && fallback != edge && !t->has_table) return false;
            if (fallback == NO_VERTEX) fallback = edge;
        }
        add_range(f->arena, &cases, (CaseRange){r->low - t->bias, r->high - t->bias, edge});
    }
    if (!cases.count || (!t->has_table && !(t->has_mask && succs.count > 1 && cases.count <= MOST_MASKED_RANGES) &&
                         (t->tests < FEWEST_TESTS || succs.count + MIN(t->tests, 5) < 7 || succs.count < 3)))
        return false;
    U32Vec old = b->succs;
    VEC_EACH (target, &succs) block_at(f, *target)->preds++;
    *b = (FlowBlock){b->statements, LEAVE_SWITCH, t->key, succs, cases, fallback, b->origin, b->preds};
    VEC_EACH (target, &old) flow_release(f, *target);
    return true;
}

static bool raise_at(Flow *f, uint32_t root, bool *explored) {
    FlowBlock *b = block_at(f, root);
    if (b->leave == LEAVE_BRANCH && !can_join(successor(f, b, 0)) && !can_join(successor(f, b, 1))) return false;
    uint64_t constant = 0, offset = 0;
    CExpr *key = linear_key(b->leave == LEAVE_SWITCH ? b->value : tested_value(b->value, &constant), &offset);
    if (!key || is_comparison(key->op) || effects_of(key) & WRITES) return false;
    uint64_t last = bits_mask(8 * key->type->size);
    Tree t = {f, key, key->type->is_signed ? last / 2 + 1 : 0, last};
    explore(&t, root, explored);
    return t.tests && install(&t, b);
}

void raise_switches(Flow *f) {
    VEC_EACH (b, &f->blocks)
        if (b->leave == LEAVE_SWITCH)
            VEC_SORT(&b->cases, b->value->type->is_signed ? by_signed_value : by_unsigned_value);
    bool *explored = NEW(f->arena, bool, f->blocks.count);
    for (uint32_t i = 0; i < f->loops.count; i++) {
        uint32_t v = f->loops.order[i];
        FlowBlock *b = block_at(f, v);
        if (!is_test(b) || (explored[v] && (f->search_budget -= 8) <= 0)) continue;
        if (raise_at(f, v, explored) && inline_tested_value(f, b)) raise_at(f, v, explored);
    }
}

void choose_defaults(Flow *f) {
    VEC_EACH (b, &f->blocks) {
        if (b->leave != LEAVE_SWITCH) continue;
        if (b->fallback == NO_VERTEX) {
            uint64_t *values = NEW(f->arena, uint64_t, b->succs.count);
            b->fallback = VEC_LAST(&b->cases).target;
            VEC_EACH (c, &b->cases) values[c->target] += c->high - c->low + 1;
            for (uint32_t i = 0; i < b->succs.count; i++)
                if (values[i] > values[b->fallback]) b->fallback = i;
        }
        uint32_t kept = 0;
        VEC_EACH (c, &b->cases)
            if (c->target != b->fallback) b->cases.at[kept++] = *c;
        b->cases.count = kept;
    }
}
