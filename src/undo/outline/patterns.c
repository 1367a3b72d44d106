#include "undo/outline.h"

enum { FEWEST_BYTES = 10, MOST_BYTES = 220, MOST_BLOCKS = 14, MOST_EVENTS = 24, MOST_PARAMS = 8, PLAIN_CONSTANT = 2 };

bool pattern_is_likely(const Shape *shape) {
    uint32_t bytes = 0;
    VEC_EACH (block, &shape->blocks) bytes += block->size;
    return shape->role == ROLE_ORDINARY && shape->returns && shape->blocks.count <= MOST_BLOCKS &&
           bytes >= FEWEST_BYTES && bytes <= MOST_BYTES;
}

typedef struct {
    uint32_t operations, events, calls;
} Measure;

static uint32_t weight_of(Measure m) { return m.operations + 2 * m.events; }

static Measure measure(const Func *f, const uint32_t *uses, uint32_t count) {
    Measure m = {0};
    for (Ref r = 1; r < count; r++) {
        Node n = ir_node(f, r);
        bool is_free = n.op == OP_ZEXT || n.op == OP_SEXT || n.op == OP_TRUNC || n.op == OP_RESULT ||
                       (n.op == OP_ADD && ir_is_const(f, n.in[1]));
        m.operations += uses[r] && op_info[n.op].inputs && !is_free;
    }
    VEC_EACH (block, &f->blocks) {
        m.events += block->exit == EXIT_BRANCH || block->exit == EXIT_SWITCH;
        VEC_EACH (statement, &block->statements) {
            m.events += ir_has_effect(f, statement->node);
            m.calls += ir_op(f, statement->node) == OP_CALL;
        }
    }
    return m;
}

/* An address that it names, or an operation with a constant; 0 for other nodes. */
static uint64_t feature_of(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (n.op == OP_ADDR) return ir_address(f, r);
    if (op_info[n.op].inputs != 2 || n.op == OP_STORE || !ir_is_const(f, n.in[1]) ||
        ir_value(f, n.in[1]) < PLAIN_CONSTANT)
        return 0;
    Op kind = n.op >= OP_EQ && n.op <= OP_NE ? OP_EQ : n.op;
    return n.op >= OP_ULT && n.op <= OP_SLE ? 0 : ir_value(f, n.in[1]) << 8 >> 1 | kind | bit_at(63);
}

/* An argument may be a sum, which changes what is added to its parameter; so those features are the last resort. */
static U64Vec features_of(Arena *keep, const Func *f, const uint32_t *uses) {
    U64Vec features = {0};
    for (unsigned last_resort = 0; last_resort < 2 && !features.count; last_resort++)
        for (Ref r = 1; r < f->nodes.count; r++) {
            bool is_offset = ir_op(f, r) == OP_ADD && ir_op(f, ir_input(f, r, 0)) == OP_PARAM;
            if (uses[r] && is_offset == last_resort && feature_of(f, r)) VEC_PUSH(keep, &features, feature_of(f, r));
        }
    return features;
}

static bool is_self_contained(const Func *f, const uint32_t *uses) {
    for (Ref r = 1; r < f->nodes.count; r++) {
        Op op = ir_op(f, r);
        if (uses[r] && (op == OP_FRAME || op == OP_REST || op == OP_GUARD || op == OP_ALLOCA)) return false;
    }
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = &f->blocks.at[b];
        VEC_EACH (next, &block->succs)
            if (*next <= b || block->exit == EXIT_SWITCH) return false;
        VEC_EACH (statement, &block->statements) {
            Op op = ir_op(f, statement->node);
            if (op == OP_CALL ? ir_call_of(f, statement->node)->intrinsic != NULL : op != OP_LOAD && op != OP_STORE)
                return false;
        }
    }
    const Signature *s = f->signature;
    return !f->returns_twice && !f->warnings.count && !s->variadic && !s->pops && s->result_count <= 1 &&
           s->param_count <= MOST_PARAMS;
}

/* Less than this may be the same by chance, and a call would say less than the code. */
static bool is_distinctive(Measure m) {
    return m.events <= MOST_EVENTS && (m.events ? (m.calls && m.events >= 2) || weight_of(m) >= 10 : m.operations >= 4);
}

const Pattern *pattern_make(Arena *keep, Func *f) {
    const uint32_t *uses = ir_count_uses(f, f->arena);
    Measure m = measure(f, uses, f->nodes.count);
    if (!is_distinctive(m) || !is_self_contained(f, uses) || (!m.events && f->blocks.at[0].values.count != 1))
        return NULL;
    U64Vec features = features_of(keep, f, uses);
    if (!features.count) return NULL;
    Pattern *pattern = NEW(keep, Pattern, 1);
    *pattern = (Pattern){{.word = f->word,
                          .base = f->base,
                          .address = f->address,
                          .signature = f->signature,
                          .nodes = f->nodes,
                          .pool = f->pool,
                          .blocks = f->blocks},
                         weight_of(m),
                         m.events,
                         features};
    VEC_MOVE(keep, &pattern->body.nodes);
    VEC_MOVE(keep, &pattern->body.pool);
    ir_move_blocks(keep, &pattern->body);
    return pattern;
}

static int heaviest_first(const void *left, const void *right) {
    const Pattern *x = *(const Pattern *const *)left, *y = *(const Pattern *const *)right;
    return x->weight != y->weight ? COMPARE(y->weight, x->weight) : COMPARE(x->body.address, y->body.address);
}

Patterns patterns_index(Arena *a, const Pattern *const *patterns, uint32_t count) {
    Patterns index = {.next_with = NEW(a, uint32_t, count)};
    ArenaLoan loan = arena_borrow(a);
    Map frequency = {0};
    map_reserve(loan.arena, &frequency, 2 * count);
    map_reserve(a, &index.first_with, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!patterns[i]) continue;
        VEC_PUSH(a, &index.all, patterns[i]);
        VEC_EACH (feature, &patterns[i]->features)
            map_put(loan.arena, &frequency, *feature, map_get(&frequency, *feature) + 1);
    }
    VEC_SORT(&index.all, heaviest_first);
    for (uint32_t i = index.all.count; i-- > 0;) {
        uint64_t rarest = index.all.at[i]->features.at[0];
        VEC_EACH (feature, &index.all.at[i]->features)
            if (map_get(&frequency, *feature) < map_get(&frequency, rarest)) rarest = *feature;
        index.next_with[i] = map_get(&index.first_with, rarest);
        map_put(a, &index.first_with, rarest, i + 1);
    }
    arena_repay(&loan);
    return index;
}

static int ascending(const void *x, const void *y) { return COMPARE(*(const uint32_t *)x, *(const uint32_t *)y); }

U32Vec patterns_within(const Patterns *patterns, Arena *a, const U64Vec *features) {
    enum { MOST_ALIKE = 64 };
    U32Vec leads = {0}, found = {0};
    Map has = {0};
    map_reserve(a, &has, features->count);
    VEC_EACH (feature, features) {
        if (map_get(&has, *feature)) continue;
        map_put(a, &has, *feature, 1);
        for (uint32_t i = map_get(&patterns->first_with, *feature), n = 0; i && n < MOST_ALIKE;
             i = patterns->next_with[i - 1], n++)
            VEC_PUSH(a, &leads, i - 1);
    }
    VEC_EACH (lead, &leads) {
        const U64Vec *needed = &patterns->all.at[*lead]->features;
        bool may_hold = true;
        for (uint32_t i = 0; may_hold && i < needed->count; i++) may_hold = map_get(&has, needed->at[i]);
        if (may_hold) VEC_PUSH(a, &found, *lead);
    }
    VEC_SORT(&found, ascending);
    return found;
}

U32Vec patterns_find(const Patterns *patterns, Func *f, const uint32_t *uses, uint32_t count, Journal *journal) {
    U64Vec features = {0};
    for (Ref r = 1; r < count; r++) {
        uint64_t feature = uses[r] ? feature_of(f, r) : 0;
        if (!feature) continue;
        VEC_PUSH(f->arena, &features, feature);
        journal_ask(journal, ir_op(f, r) == OP_ADDR ? ASK_ADDRESS_FEATURE : ASK_FEATURE, feature, 0);
    }
    U32Vec within = patterns_within(patterns, f->arena, &features), found = {0};
    uint32_t weight = within.count ? weight_of(measure(f, uses, count)) : 0;
    VEC_EACH (index, &within) {
        const Pattern *pattern = patterns->all.at[*index];
        if (pattern->weight < weight && pattern->body.address != f->address) VEC_PUSH(f->arena, &found, *index);
    }
    return found;
}
