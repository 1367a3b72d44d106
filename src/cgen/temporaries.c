/* temporaries.c: removes a variable that only carries a value to a store, or past its own increment.
 * It works on the C blocks, before they are structured. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"

enum { FARTHEST_STATEMENT = 8, MOST_REREADS = 3, DEEPEST_BRANCH = 2 };

typedef struct {
    const Maker *m;
    CGraph *graph;
    uint32_t *mentions; /* for each variable */
    uint32_t *preds;
    const CVariable *variable; /* that is to go */
    const CExpr *place;        /* that holds its value */
    CExpr *found[MOST_REREADS];
    unsigned found_count;
} Cleaner;

static void count_all(uint32_t *mentions, const CExpr *e) {
    for (; e; e = e->a) {
        if (e->kind == EXPR_VARIABLE) mentions[e->variable->index]++;
        if (e->b) count_all(mentions, e->b);
        if (e->c) count_all(mentions, e->c);
        VEC_EACH (argument, &e->arguments) count_all(mentions, *argument);
    }
}

static void collect(Cleaner *c, CExpr *e) {
    for (; e; e = e->a) {
        if (e->kind == EXPR_VARIABLE && e->variable == c->variable && c->found_count < MOST_REREADS)
            c->found[c->found_count++] = e;
        collect(c, e->b);
        collect(c, e->c);
        VEC_EACH (argument, &e->arguments) collect(c, *argument);
    }
}

static bool is_aggregate(const CType *type) { return type->kind == CTYPE_ARRAY || type->kind == CTYPE_STRUCT; }

/* Whether two lvalues are different members of one struct, or lie in different variables. */
static bool are_apart(const CExpr *x, const CExpr *y) {
    if (x->kind == EXPR_MEMBER && y->kind == EXPR_MEMBER && same_expression(x->a, y->a))
        return strcmp(x->text, y->text) != 0;
    return !x->a && !y->a && !same_expression(x, y) && !is_aggregate(x->type) && !is_aggregate(y->type);
}

/* Whether all that e reads, it reads before it writes anything but variables that the place does not mention. */
static bool reads_first(const Cleaner *c, const CExpr *e) {
    if (!e || !interferes(e, c->place)) return true;
    if (e->kind == EXPR_CAST || e->op == C_NOT) return reads_first(c, e->a);
    if (e->kind == EXPR_ASSIGN)
        return !(effects_of(e->a) & WRITES) && reads_first(c, e->b) &&
               (!count_mentions(e->a, c->variable) || !interferes(e->b, c->place));
    if (e->kind == EXPR_BINARY && e->b->kind == EXPR_INTEGER) return reads_first(c, e->a);
    if (e->kind != EXPR_CALL || interferes(e->a, c->place)) return false;
    VEC_EACH (argument, &e->arguments)
        if (interferes(*argument, c->place)) return false;
    return true;
}

static bool keeps_place(const Cleaner *c, const CExpr *e) {
    if (!interferes(e, c->place)) return true;
    bool is_store = (e->kind == EXPR_ASSIGN || is_step(e->op)) && !updated_variable(e);
    return is_store && are_apart(e->a, c->place) && !((effects_of(e->a) | effects_of(e->b)) & WRITES) &&
           (c->place->kind != EXPR_MEMBER || !(effects_of(c->place->a) & READS_MEMORY));
}

/* Finds the mentions from statement `first` on that could read the place instead. */
static void find_rereads(Cleaner *c, const CBlock *block, uint32_t first, unsigned depth) {
    for (uint32_t i = first; i <= block->statements.count; i++) {
        bool is_exit = i == block->statements.count;
        if (i - first > FARTHEST_STATEMENT || (!is_exit && block->statements.at[i]->kind != STMT_EXPRESSION)) return;
        CExpr *e = is_exit ? block->value : block->statements.at[i]->value;
        if (may_write(e, c->variable) || !reads_first(c, e)) return;
        collect(c, e);
        if (!keeps_place(c, e)) return;
    }
    for (uint32_t i = 0; depth && block->leave == LEAVE_BRANCH && i < block->succs.count; i++)
        if (c->preds[block->succs.at[i]] == 1) find_rereads(c, &c->graph->at[block->succs.at[i]], 0, depth - 1);
}

static bool is_store_to_memory(const CExpr *e) {
    return e->kind == EXPR_ASSIGN && !e->op && !(effects_of(e->a) & WRITES) &&
           (e->a->kind != EXPR_VARIABLE || e->a->variable->in_memory);
}

/* Whether the place is a name, or is reached from a variable that neither a store nor `e` can change. */
static bool is_steady(const CExpr *place, const CExpr *e) {
    while (place->kind == EXPR_MEMBER && !type_is_pointer(place->a->type)) place = place->a;
    if (!place->a) return true;
    if (place->kind == EXPR_INDEX && place->b->kind != EXPR_INTEGER) return false;
    const CVariable *base = place->a->kind == EXPR_VARIABLE ? place->a->variable : NULL;
    return base && (!base->in_memory || !type_is_pointer(base->type)) && !may_write(e, base);
}

/* `v = x; p->f = v; g(v);` is `p->f = x; g(p->f);`. */
static bool read_from_store(Cleaner *c, CBlock *block, uint32_t at) {
    CExpr *definition = block->statements.at[at]->value, *store = block->statements.at[at + 1]->value;
    uint32_t others = c->mentions[c->variable->index] - 2;
    if (!is_store_to_memory(store) || store->b->kind != EXPR_VARIABLE || store->b->variable != c->variable)
        return false;
    if (!type_same(store->a->type, c->variable->type) || count_mentions(store->a, c->variable)) return false;
    if (!is_steady(store->a, definition->b) || others > MOST_REREADS) return false;
    c->place = store->a;
    c->found_count = 0;
    find_rereads(c, block, at + 2, DEEPEST_BRANCH);
    if (c->found_count != others) return false;
    for (unsigned i = 0; i < others; i++) {
        *c->found[i] = *copy_expression(c->m->arena, store->a);
        count_all(c->mentions, store->a);
    }
    *store = *make_assignment(c->m, store->a, definition->b);
    return true;
}

/* The variable's one mention in e, if it is evaluated whenever e is. */
static CExpr *certain_mention(CExpr *e, const CVariable *v) {
    if (!e || e->kind == EXPR_VARIABLE) return e && e->variable == v ? e : NULL;
    CExpr *found = certain_mention(e->a, v);
    if (!found && e->kind != EXPR_CHOICE && !is_logical(e)) found = certain_mention(e->b, v);
    VEC_EACH (argument, &e->arguments)
        if (!found) found = certain_mention(*argument, v);
    return found;
}

/* Whether nothing else that e reads can be the place. */
static bool reads_elsewhere(const Cleaner *c, const CExpr *e) {
    if (!e || !(effects_of(e) & READS_MEMORY)) return true;
    bool is_access = e->kind == EXPR_MEMBER || e->kind == EXPR_INDEX || e->op == C_DEREFERENCE || !e->a;
    if (e->kind == EXPR_CALL || e->kind == EXPR_COMPOUND) return false;
    if (is_access && !count_mentions(e, c->variable) && !are_apart(e, c->place)) return false;
    return reads_elsewhere(c, e->a) && reads_elsewhere(c, e->b) && reads_elsewhere(c, e->c);
}

/* `if (p->n-- == 1)` is `if (!--p->n)`. */
static void test_new_value(const Maker *m, CBlock *block, CExpr *step) {
    const CExpr *test = block->value;
    if (block->leave != LEAVE_BRANCH || step->op != C_POST_DECREMENT || (test->op != C_EQ && test->op != C_NE)) return;
    if (test->a != step || !is_integer(step->type) || test->b->kind != EXPR_INTEGER || test->b->value != 1) return;
    step->op = C_PRE_DECREMENT;
    block->value = test->op == C_EQ ? make_unary(m, C_NOT, step) : step;
}

/* `p->top--[-1]` is `*--p->top`. */
static void use_new_pointer(CExpr *e, CExpr *step) {
    for (; e && type_is_pointer(step->type); e = e->a) {
        bool goes_up = step->op == C_POST_INCREMENT;
        if (e->kind == EXPR_INDEX && e->a == step && e->b->kind == EXPR_INTEGER &&
            e->b->value == (goes_up ? 1 : UINT64_MAX)) {
            step->op = goes_up ? C_PRE_INCREMENT : C_PRE_DECREMENT;
            *e = (CExpr){EXPR_UNARY, C_DEREFERENCE, e->type, step, .origin = e->origin};
            return;
        }
        use_new_pointer(e->b, step);
    }
}

/* `v = p->n; p->n = v + 1; a[v] = x;` is `a[p->n++] = x;`. What a counter or cursor selects is not itself. */
static bool step_in_place(Cleaner *c, CBlock *block, uint32_t at) {
    CExpr *place = block->statements.at[at]->value->b, *store = block->statements.at[at + 1]->value, *sum = store->b;
    if (c->mentions[c->variable->index] != 3 || !is_store_to_memory(store) || !same_expression(store->a, place))
        return false;
    if ((!is_operator(sum, C_ADD) && !is_operator(sum, C_SUB)) || sum->a->variable != c->variable ||
        sum->b->kind != EXPR_INTEGER || sum->b->value != 1 || !type_same(place->type, c->variable->type))
        return false;
    const CStmt *next = at + 2 < block->statements.count ? block->statements.at[at + 2] : NULL;
    CExpr *user = next ? next->value : block->value, *mention = certain_mention(user, c->variable);
    if (!mention || (next && next->kind != STMT_EXPRESSION)) return false;
    c->place = place;
    bool assigns = user->kind == EXPR_ASSIGN;
    if (assigns ? (effects_of(user->a) | effects_of(user->b)) & WRITES ||
                      (updated_variable(user) && count_mentions(place, user->a->variable))
                : effects_of(user) & WRITES)
        return false;
    if (!reads_elsewhere(c, user)) return false;
    *mention = (CExpr){EXPR_UNARY, sum->op == C_ADD ? C_POST_INCREMENT : C_POST_DECREMENT, place->type, place};
    if (!next) test_new_value(c->m, block, mention);
    use_new_pointer(user, mention);
    block->statements.at[at + 1] = NULL;
    return true;
}

/* `v = p->n + 1; p->n = v;` is `v = ++p->n;`, and `v = p->n; p->n = v + 1;` is `v = p->n++;`. */
static bool step_in_definition(Cleaner *c, CBlock *block, uint32_t at) {
    CExpr *definition = block->statements.at[at]->value, *store = block->statements.at[at + 1]->value;
    if (!is_store_to_memory(store) || !type_is_scalar(c->variable->type) ||
        !type_same(store->a->type, c->variable->type))
        return false;
    bool gives_new = store->b->variable == c->variable;
    if (gives_new && block->leave == LEAVE_JUMP && at + 2 == block->statements.count)
        return false; /* it may be shared */
    const CExpr *sum = gives_new ? definition->b : store->b;
    if ((!is_operator(sum, C_ADD) && !is_operator(sum, C_SUB)) || sum->b->kind != EXPR_INTEGER || sum->b->value != 1)
        return false;
    if (!same_expression(gives_new ? sum->a : definition->b, store->a) ||
        (!gives_new && sum->a->variable != c->variable))
        return false;
    if (count_mentions(store->a, c->variable) || store->a->type->kind == CTYPE_BOOL) return false;
    COperator op = gives_new          ? sum->op == C_ADD ? C_PRE_INCREMENT : C_PRE_DECREMENT
                   : sum->op == C_ADD ? C_POST_INCREMENT
                                      : C_POST_DECREMENT;
    definition->b = make_node(c->m, (CExpr){EXPR_UNARY, op, store->a->type, store->a});
    bool is_read = --c->mentions[c->variable->index] > 1;
    block->statements.at[at + 1]->value = is_read ? definition : definition->b;
    return true;
}

static void clean_block(Cleaner *c, CBlock *block) {
    CStmt **all = block->statements.at;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->statements.count; i++) {
        if (!all[i]) continue;
        bool has_next = i + 1 < block->statements.count && all[i + 1]->kind == STMT_EXPRESSION;
        c->variable = has_next && all[i]->kind == STMT_EXPRESSION ? assigned_variable(all[i]->value) : NULL;
        bool is_temporary = c->variable && !c->variable->in_memory && !c->variable->type->is_volatile;
        if (!is_temporary ||
            !(read_from_store(c, block, i) || step_in_place(c, block, i) || step_in_definition(c, block, i)))
            all[kept++] = all[i];
    }
    block->statements.count = kept;
}

void temporaries_remove(Generator *g, CGraph *graph) {
    if (g->has_assembly) return;
    Cleaner c = {&g->make, graph, NEW(g->arena, uint32_t, g->body.variables.count),
                 NEW(g->arena, uint32_t, graph->count)};
    VEC_EACH (block, graph) {
        VEC_EACH (next, &block->succs) c.preds[*next]++;
        VEC_EACH (statement, &block->statements) count_all(c.mentions, (*statement)->value);
        count_all(c.mentions, block->value);
    }
    VEC_EACH (block, graph) clean_block(&c, block);
}
