/* increments.c: moves the increment of a pointer or an index into the one access that goes with it. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"

enum { FARTHEST_STATEMENT = 4 };

typedef struct {
    const CVariable *variable;
    int64_t index;  /* of the element that is looked for */
    unsigned count; /* mentions of the variable */
    CExpr *access;  /* that is evaluated whenever the expression is */
} Search;

static bool is_wanted_access(const Search *search, const CExpr *e) {
    if (!type_is_pointer(search->variable->type))
        return e->kind == EXPR_INDEX && !search->index && e->b->kind == EXPR_VARIABLE &&
               e->b->variable == search->variable;
    if (!e->a || e->a->kind != EXPR_VARIABLE || e->a->variable != search->variable) return false;
    if (e->kind == EXPR_UNARY) return e->op == C_DEREFERENCE && !search->index;
    return e->kind == EXPR_INDEX && e->b->kind == EXPR_INTEGER && (int64_t)e->b->value == search->index;
}

static void look_in(Search *search, CExpr *e, bool is_certain) {
    if (!e) return;
    search->count += e->kind == EXPR_VARIABLE && e->variable == search->variable;
    if (is_certain && is_wanted_access(search, e)) search->access = e;
    bool may_skip =
        e->kind == EXPR_CHOICE || (e->kind == EXPR_BINARY && (e->op == C_LOGICAL_AND || e->op == C_LOGICAL_OR));
    look_in(search, e->a, is_certain);
    look_in(search, e->b, is_certain && !may_skip);
    look_in(search, e->c, false);
    VEC_EACH (argument, &e->arguments) look_in(search, *argument, is_certain);
}

/* An integer that may count a loop is left for its `for`. */
static bool is_movable_step(const CBlock *block, uint32_t at) {
    const CStmt *statement = block->statements.at[at];
    const CExpr *e = statement->value;
    return statement->kind == STMT_EXPRESSION && e->kind == EXPR_UNARY &&
           (e->op == C_POST_INCREMENT || e->op == C_POST_DECREMENT) && e->a->kind == EXPR_VARIABLE &&
           (type_is_pointer(e->a->type) ||
            (!e->a->variable->in_memory && !count_mentions(block->value, e->a->variable) &&
             !(block->closes_loop && at + 1 == block->statements.count)));
}

/* Looks through the statements after (direction 1) or before (-1) the step for the first that mentions the pointer.
 * What the old value points to is element 0 before the step, and the element behind after it. The new value is
 * not moved into the block's test, which may be a loop's. */
static bool merge_step(const Maker *m, CBlock *block, uint32_t at, int direction, bool gives_new) {
    CExpr *step = block->statements.at[at]->value;
    Search search = {step->a->variable, direction < 0 || gives_new ? 0 : step->op == C_POST_INCREMENT ? -1 : 1};
    for (unsigned distance = 0; distance < FARTHEST_STATEMENT && !search.count; distance++) {
        at += (uint32_t)direction;
        if (at > block->statements.count || (gives_new && at == block->statements.count)) return false;
        const CStmt *statement = at < block->statements.count ? block->statements.at[at] : NULL;
        if (statement && statement->kind != STMT_EXPRESSION) return false;
        look_in(&search, statement ? statement->value : at == block->statements.count ? block->value : NULL, true);
    }
    if (search.count != 1 || !search.access) return false;
    if (gives_new) step->op = step->op == C_POST_INCREMENT ? C_PRE_INCREMENT : C_PRE_DECREMENT;
    if (type_is_pointer(step->type))
        *search.access = *make_unary(m, C_DEREFERENCE, step);
    else
        search.access->b = step;
    return true;
}

void increments_merge(const Maker *m, CBlock *block) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->statements.count; i++)
        if (is_movable_step(block, i) && (merge_step(m, block, i, 1, false) || merge_step(m, block, i, -1, false) ||
                                          merge_step(m, block, i, 1, true)))
            block->statements.at[i] = NULL;
    VEC_EACH (statement, &block->statements)
        if (*statement) block->statements.at[kept++] = *statement;
    block->statements.count = kept;
}
