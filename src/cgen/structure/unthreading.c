/* Jump threading sends an edge straight to where a later test would have led. Such an edge can go back to the test if
 * what comes before it decides the test that way. */
#include "cgen/structure/flow.h"
#include "cgen/structure/implication.h"

enum { BLOCKS_CONSIDERED = 6, STATEMENTS_CONSIDERED = 12, TESTS_CONSIDERED = 3, WAYS_CONSIDERED = 24 };

typedef struct {
    uint32_t from, edge;
} Way;
typedef VEC(Way) Ways;

static bool is_null(const CExpr *e) {
    while (e->kind == EXPR_CAST) e = e->a;
    return e->kind == EXPR_INTEGER && !e->value;
}

/* Whether the statement settles the claim by giving a constant to all that it reads. */
static bool settles(const CStmt *s, const CExpr *claim, uint64_t *truth) {
    const CExpr *e = s->kind == STMT_EXPRESSION ? s->value : NULL;
    if (!e || e->kind != EXPR_ASSIGN || e->op || effects_of(e->a) & WRITES) return false;
    if (is_null(e->b) && e->a->type->kind == CTYPE_POINTER) {
        *truth = claim->op == C_NOT;
        return same_expression(*truth ? claim->a : claim, e->a);
    }
    uint64_t value;
    return is_integer(e->a->type) && evaluate(e->b, NULL, 0, &value) && evaluate(claim, e->a, value, truth);
}

static bool holds_on(Flow *f, const Ways *into, Way way, CExpr *claim) {
    if (claim->op == C_LOGICAL_OR) return holds_on(f, into, way, claim->a);
    if (claim->op == C_LOGICAL_AND) return holds_on(f, into, way, claim->a) && holds_on(f, into, way, claim->b);
    if (effects_of(claim) & WRITES) return false;
    claim = copy_expression(f->arena, claim);
    for (unsigned blocks = 0, statements = 0; blocks < BLOCKS_CONSIDERED; blocks++, way = into[way.from].at[0]) {
        const Block *b = block_at(f, way.from);
        if (effects_of(b->value) & WRITES && interferes(b->value, claim)) return false;
        if (b->leave == LEAVE_BRANCH && !(effects_of(b->value) & WRITES) &&
            relation_between(condition_of_edge(f->arena, b, way.edge), claim))
            return true;
        for (uint32_t i = b->statements.count; i-- > 0;) {
            uint64_t truth;
            if (settles(b->statements.at[i], claim, &truth)) return truth;
            if (++statements > STATEMENTS_CONSIDERED || !move_condition_before(f->arena, b->statements.at[i], &claim))
                return false;
        }
        if (into[way.from].count != 1) break;
    }
    return false;
}

/* The condition on which a test takes that edge, or one that implies it; NULL if there is none to hand. */
static CExpr *condition_for(Flow *f, Way way) {
    const Block *b = block_at(f, way.from);
    if (b->statements.count || b->leave == LEAVE_JUMP) return NULL;
    if (b->leave == LEAVE_BRANCH) return condition_of_edge(f->arena, b, way.edge);
    VEC_EACH (c, &b->cases)
        if (c->target == way.edge)
            return joined(f->arena, C_EQ, b->value,
                          new_expression(f->arena, (CExpr){EXPR_INTEGER, .type = b->value->type, .value = c->low}));
    return NULL;
}

Detours find_detours(Flow *f) {
    Detours detours = {0};
    Ways *into = NEW(f->arena, Ways, f->blocks.count);
    for (uint32_t i = 0; i < f->loops.count; i++) {
        uint32_t v = f->loops.order[i];
        for (uint32_t edge = 0; edge < block_at(f, v)->succs.count; edge++)
            VEC_PUSH(f->arena, &into[block_at(f, v)->succs.at[edge]], (Way){v, edge});
    }
    for (uint32_t i = 0; i < f->loops.count; i++) {
        uint32_t target = f->loops.order[i], tests = 0;
        if (!block_at(f, target)->troubled || into[target].count > WAYS_CONSIDERED) continue;
        VEC_EACH (test, &into[target]) {
            CExpr *claim = into[test->from].count > 1 && tests < TESTS_CONSIDERED ? condition_for(f, *test) : NULL;
            tests += claim != NULL;
            for (const Way *way = into[target].at; claim && way < into[target].at + into[target].count; way++)
                if (way->from != test->from && block_at(f, way->from)->leave != LEAVE_SWITCH &&
                    holds_on(f, into, *way, claim))
                    VEC_PUSH(f->arena, &detours, (Detour){way->from, way->edge, test->from, target});
        }
    }
    return detours;
}
