#include "base/bits.h"
#include "cgen/structure/layout.h"

enum { CASE_SIZE = 3, LONGEST_LISTED_RANGE = 3 };

static int ascending(const void *x, const void *y) { return COMPARE(*(const uint32_t *)x, *(const uint32_t *)y); }

static SwitchArm *arm_for(const Layout *l, uint32_t target) { return &l->arms.at[l->progress[target].arm - 1]; }

/* One arm for each target, in the order of the graph, so that an arm comes before those that it can fall into. */
static void collect_arms(Layout *l, const FlowBlock *b) {
    l->scratch.count = l->arms.count = 0;
    VEC_EACH (target, &b->succs) VEC_PUSH(l->arena, &l->scratch, l->loops->position[*target]);
    VEC_SORT(&l->scratch, ascending);
    VEC_EACH (position, &l->scratch) {
        uint32_t target = l->loops->order[*position];
        if (l->progress[target].arm) {
            if (!enters_sideways(l->loops, l->current, target)) region_release(l, target);
            continue;
        }
        VEC_PUSH(l->arena, &l->arms, (SwitchArm){.target = target});
        l->progress[target].arm = l->arms.count;
    }
}

static void lay_out_arm(Layout *l, SwitchArm *arm, uint32_t follow) {
    Region *r = &arm->region;
    *r = region_of_edge(l, arm->target);
    region_settle(l, r);
    region_limit_depth(l, r);
    bool can_fall = is_finished(l, r->out) && r->out != follow && l->progress[r->out].arm;
    SwitchArm *next = can_fall ? arm_for(l, r->out) : NULL;
    if (!next || next <= arm || next->is_fallen_into || is_free_jump(l, r->out)) {
        region_close(l, r, follow);
        return;
    }
    next->is_fallen_into = true;
    arm->falls_to = l->progress[r->out].arm;
    region_release(l, r->out);
}

static bool is_text(uint64_t value) { return (value >= ' ' && value <= '~') || (value >= '\t' && value <= '\r'); }

/* Cases look like characters if most are, and they are not simply a run of small numbers. */
static bool has_character_cases(const FlowBlock *b) {
    uint32_t printable = 0, control = 0;
    VEC_EACH (c, &b->cases) {
        printable += c->low >= ' ' && c->high <= '~';
        control += c->low && c->low < ' ' && !is_text(c->low);
    }
    return 2 * printable >= b->cases.count && 4 * control <= printable;
}

static CExpr *case_value(Arena *a, const CType *type, uint64_t value, bool as_character) {
    CExpr *e = new_expression(a, (CExpr){EXPR_INTEGER, .type = type, .value = value & bits_mask(8 * type->size)});
    if (!as_character || !is_text(value)) return e;
    int c = value < ' ' ? "tnvfr"[value - '\t'] : (int)value;
    e->text = arena_format(a, value < ' ' || c == '\'' || c == '\\' ? "'\\%c'" : "'%c'", c);
    return e;
}

static void add_case_labels(Layout *l, const FlowBlock *b) {
    Arena *a = l->arena;
    const CType *type = b->value->type;
    bool as_character = has_character_cases(b);
    uint32_t fallback = b->succs.at[b->fallback];
    VEC_EACH (c, &b->cases) {
        if (b->succs.at[c->target] == fallback) continue;
        bool is_range = c->high - c->low >= LONGEST_LISTED_RANGE;
        for (uint64_t i = 0; i <= (is_range ? 0 : c->high - c->low); i++) {
            CStmt label = {STMT_CASE, b->origin, .value = case_value(a, type, c->low + i, as_character)};
            if (is_range) label.step = case_value(a, type, c->high, as_character);
            VEC_PUSH(a, &arm_for(l, b->succs.at[c->target])->labels, new_statement(a, label));
        }
    }
    VEC_PUSH(a, &arm_for(l, fallback)->labels, new_statement(a, (CStmt){STMT_CASE, b->origin}));
}

/* Appends an arm and those that it falls into, unless it must come after another. */
static void place_chain(Layout *l, Region *body, SwitchArm *arm) {
    if (arm->is_placed || arm->is_fallen_into) return;
    for (;; arm = &l->arms.at[arm->falls_to - 1]) {
        arm->is_placed = true;
        VEC_EACH (label, &arm->labels) region_link(l, body, *label);
        region_append(l, body, &arm->region);
        if (!arm->falls_to) return;
        if (l->builds && arm->region.size) region_add(l, body, (CStmt){STMT_COMMENT, .text = "fall through"});
    }
}

Region lay_out_switch(Layout *l) {
    const FlowBlock *b = block_at(l->flow, l->current);
    uint32_t follow = l->sites[l->current].after_switch, fallback = b->succs.at[b->fallback];
    collect_arms(l, b);
    VEC_EACH (arm, &l->arms) lay_out_arm(l, arm, follow);
    if (l->builds) add_case_labels(l, b);

    Region body = {.size = CASE_SIZE * b->cases.count};
    arm_for(l, fallback)->is_placed = fallback == follow;
    VEC_EACH (c, &b->cases)
        if (b->succs.at[c->target] != fallback) place_chain(l, &body, arm_for(l, b->succs.at[c->target]));
    VEC_EACH (arm, &l->arms) {
        place_chain(l, &body, arm);
        l->progress[arm->target].arm = 0;
    }
    region_claim_jumps(l, &body, follow, NO_VERTEX, false);
    l->progress[l->current].has_cuts = body.cuts;
    Region r = {.out = follow, .is_unique = true};
    CStmt statement = {STMT_SWITCH, b->origin, .value = b->value, .body = region_nest(l, &r, &body)};
    if (l->builds) region_add(l, &r, statement);
    return r;
}
