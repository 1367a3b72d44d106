/* Leaving SSA form puts a variable's update on each edge that needs it, after the test that the source had after it.
 * This moves an update above the test where both ways begin with it, or where the way out of a loop ignores it. */
#include "cgen/structure/flow.h"

enum { STATEMENTS_CONSIDERED = 6 };

static bool is_plain_update(const CStmt *s) {
    const CVariable *v = s->kind == STMT_EXPRESSION ? updated_variable(s->value) : NULL;
    return v && !v->in_memory && !v->type->is_volatile && !(effects_of(s->value->b) & WRITES);
}

static bool can_come_first(const FlowBlock *b, uint32_t index) {
    for (uint32_t i = 0; i < index; i++) {
        const CStmt *earlier = b->statements.at[i];
        if (earlier->kind != STMT_EXPRESSION || interferes(earlier->value, b->statements.at[index]->value))
            return false;
    }
    return true;
}

/* But for the last statement, which is to take its value. */
static bool can_come_last(const FlowBlock *b, uint32_t index) {
    for (uint32_t i = index + 1; i + 1 < b->statements.count; i++)
        if (interferes(b->statements.at[index]->value, b->statements.at[i]->value)) return false;
    return true;
}

static CStmt *take_statement(FlowBlock *b, uint32_t index) {
    CStmt *s = b->statements.at[index];
    memmove(b->statements.at + 1, b->statements.at, index * sizeof(CStmt *));
    b->statements = (CStmtVec){b->statements.at + 1, b->statements.count - 1};
    return s;
}

static uint32_t find_twin(const FlowBlock *b, const CStmt *s) {
    for (uint32_t i = 0; b->preds == 1 && i < MIN(b->statements.count, STATEMENTS_CONSIDERED); i++)
        if (same_statement(b->statements.at[i], s) && can_come_first(b, i)) return i;
    return NO_VERTEX;
}

/* How much `v++`, `v -= 4` and the like add; 0 for other updates. */
static int64_t constant_step(const CExpr *update) {
    if (update->kind == EXPR_UNARY) return update->op == C_POST_INCREMENT || update->op == C_PRE_INCREMENT ? 1 : -1;
    if ((update->op != C_ADD && update->op != C_SUB) || update->b->kind != EXPR_INTEGER || update->b->value > INT16_MAX)
        return 0;
    return update->op == C_ADD ? (int64_t)update->b->value : -(int64_t)update->b->value;
}

static bool is_variable(const CExpr *e, const CVariable *v) { return e->kind == EXPR_VARIABLE && e->variable == v; }

/* Whether e has the value and type that the update leaves in its variable. */
static bool is_new_value(const CExpr *e, const CExpr *update) {
    const CVariable *v = update->a->variable;
    if (!e->type || !ctype_equal(e->type, v->type)) return false;
    if (!update->op) return update->b->kind != EXPR_INTEGER && same_expression(e, update->b);
    if (e->kind != EXPR_BINARY || !is_variable(e->a, v)) return false;
    if (update->kind == EXPR_ASSIGN) return e->op == update->op && same_expression(e->b, update->b);
    return e->op == (constant_step(update) > 0 ? C_ADD : C_SUB) && e->b->kind == EXPR_INTEGER && e->b->value == 1;
}

/* Rewrites *place to give after the update what it gave before; false if it needs the old value. */
static bool read_after(Arena *a, CExpr **place, const CExpr *update) {
    CExpr *e = *place;
    if (!e) return true;
    const CVariable *v = update->a->variable;
    if (is_new_value(e, update)) {
        *place = copy_expression(a, update->a);
        return true;
    }
    int64_t step = constant_step(update);
    bool counts = step && is_integer(v->type) && v->type->size >= 4 && (is_operator(e, C_EQ) || is_operator(e, C_NE));
    if (counts && is_variable(e->a, v) && e->b->kind == EXPR_INTEGER && e->b->value <= INT16_MAX &&
        (int64_t)e->b->value + step >= 0) {
        e->b->value += (uint64_t)step;
        e->b->text = NULL;

        return true;
    }
    if (update->op == C_SUB && is_integer(v->type) && (is_operator(e, C_EQ) || is_operator(e, C_NE)) &&
        !count_mentions(update->b, v)) {
        CExpr *own = is_variable(e->a, v) ? e->a : e->b, *other = own == e->a ? e->b : e->a;
        if (is_variable(own, v) && v->type->size >= 4 && is_integer(other->type) &&
            other->type->size <= v->type->size && same_expression(other, update->b)) {
            e->a = own;
            e->b = new_expression(a, (CExpr){EXPR_INTEGER, .type = ctype_integer(32, true, 8)});
            return true;
        }
    }
    VEC_EACH (argument, &e->arguments)
        if (!read_after(a, argument, update)) return false;
    return !is_variable(e, v) && read_after(a, &e->a, update) && read_after(a, &e->b, update) &&
           read_after(a, &e->c, update);
}

static bool pass_test(Flow *f, FlowBlock *b, const CExpr *update) {
    if (effects_of(b->value) & WRITES && interferes(update, b->value)) return false;
    CExpr *test = copy_expression(f->arena, b->value);
    if (!read_after(f->arena, &test, update)) return false;
    bool is_with_zero = (test->op == C_EQ || test->op == C_NE) && test->b->kind == EXPR_INTEGER && !test->b->value;
    b->value = !is_with_zero ? test : test->op == C_NE ? test->a : negated(f->arena, test->a);
    return true;
}

static bool closes_loop(const Flow *f, uint32_t from, const FlowBlock *way, uint32_t other) {
    uint32_t header = loop_of(&f->loops, from);
    return way->leave == LEAVE_JUMP && way->succs.at[0] == header && !loop_holds(&f->loops, header, other);
}

/* `next = p->next; sum += p->value; p = next;` is `sum += p->value; p = p->next;`. */
static void forward_copy(Flow *f, FlowBlock *b) {
    CExpr *copy = VEC_LAST(&b->statements)->value;
    const CVariable *v = assigned_variable(copy) && copy->b->kind == EXPR_VARIABLE ? copy->b->variable : NULL;
    if (!v || !ctype_equal(v->type, copy->a->type) || count_mentions(b->value, v)) return;
    uint32_t last = b->statements.count - 1, at = last;
    do {
        if (!at-- || last - at > STATEMENTS_CONSIDERED || b->statements.at[at]->kind != STMT_EXPRESSION) return;
    } while (!count_mentions(b->statements.at[at]->value, v));
    const CExpr *definition = b->statements.at[at]->value;
    if (assigned_variable(definition) != v || !can_come_last(b, at) || !flow_is_dead(f, b->succs.at[0], v) ||
        !flow_is_dead(f, b->succs.at[1], v))
        return;
    copy->b = definition->b;
    memmove(b->statements.at + at, b->statements.at + at + 1, (--b->statements.count - at) * sizeof(CStmt *));
}

/* The variable's one mention in a test, if that is always evaluated. */
static CExpr **only_mention(CExpr **test, const CVariable *v) {
    if (count_mentions(*test, v) != 1 || effects_of(*test) & WRITES) return NULL;
    while (!is_variable(*test, v)) {
        CExpr *e = *test;
        if (e->op != C_NOT && e->op != C_DEREFERENCE && !is_comparison(e->op)) return NULL;
        test = count_mentions(e->a, v) ? &e->a : &e->b;
    }
    return test;
}

/* `if (k >= n) break; k++;` at the bottom of a loop is `while (k++ < n)`, unless k is needed afterwards. */
static void step_in_test(Flow *f, uint32_t index, uint32_t edge) {
    FlowBlock *b = block_at(f, index), *way = successor(f, b, edge);
    if (way->preds != 1 || way->statements.count != 1 || !closes_loop(f, index, way, b->succs.at[!edge])) return;
    CExpr *step = way->statements.at[0]->value;
    if (!is_plain_update(way->statements.at[0]) || step->kind != EXPR_UNARY) return;
    if (f->loops.end[index] && !b->statements.count) return; /* the test is at the top */
    CExpr **mention = only_mention(&b->value, step->a->variable);
    if (!mention || !flow_is_dead(f, b->succs.at[!edge], step->a->variable)) return;
    *mention = step;
    way->statements.count = 0;
}

/* Drops `p = NULL` from the start of the way that `if (!p)` leads to. */
static void drop_shown(Flow *f, const FlowBlock *b, uint32_t edge) {
    FlowBlock *way = successor(f, b, edge);
    for (uint32_t i = 0; way->preds == 1 && i < MIN(way->statements.count, STATEMENTS_CONSIDERED); i++) {
        const CStmt *s = way->statements.at[i];
        if (s->kind != STMT_EXPRESSION || !test_shows(b->value, !edge, s->value) || !can_come_first(way, i)) continue;
        take_statement(way, i);
        return;
    }
}

/* The variable or cell that a test compares with a constant for equality on the edge, and that constant; or NULL. */
static const CExpr *key_of(const CExpr *test, uint32_t edge, uint64_t *constant) {
    *constant = 0;
    if (test->op == C_NOT) return edge ? NULL : test->a;
    if (!is_comparison(test->op)) return edge ? test : NULL;
    if (test->op != (edge ? C_NE : C_EQ) || test->b->kind != EXPR_INTEGER || test->b->value > INT8_MAX) return NULL;
    *constant = test->b->value;
    return test->a;
}

/* A switch at the top of a loop is lowered in any order. The test that ends the loop goes first again. */
static void raise_exit_test(Flow *f, uint32_t header, uint32_t edge) {
    FlowBlock *top = block_at(f, header), *next = successor(f, top, edge);
    if (next->leave != LEAVE_BRANCH || next->preds != 1 || next->statements.count) return;
    if (!loop_holds(&f->loops, header, top->succs.at[0]) || !loop_holds(&f->loops, header, top->succs.at[1])) return;
    uint32_t out = loop_holds(&f->loops, header, next->succs.at[0]), exit = next->succs.at[out];
    uint64_t constant, truth;
    const CExpr *key = loop_holds(&f->loops, header, exit) ? NULL : key_of(next->value, out, &constant);
    if (!key || effects_of(key) & WRITES || !evaluate(top->value, key, constant, &truth) || (truth == 0) != edge)
        return;
    if (evaluate(top->value, NULL, 0, &truth)) return;
    CExpr *first = top->value;
    uint32_t second = top->succs.at[edge], rest = next->succs.at[!out];
    top->value = next->value;
    next->value = first;
    next->succs.at[edge] = rest;
    next->succs.at[!edge] = top->succs.at[!edge];
    top->succs.at[out] = exit;
    top->succs.at[!out] = second;
}

static bool hoist_one(Flow *f, uint32_t index, uint32_t edge) {
    FlowBlock *b = block_at(f, index), *way = successor(f, b, edge), *other = successor(f, b, !edge);
    if (way->preds != 1 || way == other) return false;
    bool is_latch = closes_loop(f, index, way, b->succs.at[!edge]);
    for (uint32_t i = 0; i < MIN(way->statements.count, STATEMENTS_CONSIDERED); i++) {
        const CStmt *s = way->statements.at[i];
        if (!is_plain_update(s) || (!is_latch && edge)) continue;
        uint32_t twin = find_twin(other, s);
        bool is_harmless = twin == NO_VERTEX && is_latch && !(effects_of(s->value) & MAY_FAULT) &&
                           flow_is_dead(f, b->succs.at[!edge], updated_variable(s->value));
        if ((twin == NO_VERTEX && !is_harmless) || !can_come_first(way, i) || !pass_test(f, b, s->value)) continue;
        if (twin != NO_VERTEX) take_statement(other, twin);
        VEC_PUSH(f->arena, &b->statements, take_statement(way, i));
        forward_copy(f, b);
        return true;
    }
    return false;
}

void hoist_updates(Flow *f) {
    for (uint32_t i = f->loops.count; i-- > 0;) {
        uint32_t v = f->loops.order[i];
        if (block_at(f, v)->leave != LEAVE_BRANCH) continue;
        while (hoist_one(f, v, 0) || hoist_one(f, v, 1)) continue;
        for (uint32_t edge = 0; edge < 2; edge++) {
            drop_shown(f, block_at(f, v), edge);
            step_in_test(f, v, edge);
            if (f->loops.end[v]) raise_exit_test(f, v, edge);
        }
    }
}

void drop_dead_copies(Flow *f) {
    for (uint32_t i = 0; i < f->loops.count; i++) {
        FlowBlock *b = block_at(f, f->loops.order[i]);
        while (b->leave == LEAVE_JUMP && b->statements.count && successor(f, b, 0)->troubled) {
            const CStmt *last = VEC_LAST(&b->statements);
            const CVariable *v = last->kind == STMT_EXPRESSION ? assigned_variable(last->value) : NULL;
            if (!v || effects_of(last->value->b) & WRITES || !flow_is_dead(f, b->succs.at[0], v)) break;
            b->statements.count--;
        }
    }
}
