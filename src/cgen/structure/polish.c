#include "cgen/structure/polish.h"

#include "cgen/structure/rewrite.h"

enum {
    LONGEST_RETURNED_CHOICE = 24,
    LONGEST_EMBEDDED = 32,
    LONGEST_JOINED = 60,
    INIT_DISTANCE = 4,
    LONGEST_GUARD = 3,
    LONGEST_GUARD_RESULT = 5,
    LONGEST_NEW_ELSE = 16,
    LONGEST_SKIPPED = 2,
    MOST_SHARED_GOTOS = 2,
    SHORTEST_SHARED_ENDING = 6
};

#define NO_LABEL UINT32_MAX

typedef struct {
    Arena *arena;
    uint32_t *uses; /* gotos for each label */
    uint32_t *numbers, numbered;
} Polisher;

/* The labels that are reached by falling off the end, by `break` and by `continue`. */
typedef struct {
    uint32_t next, on_break, on_continue;
} Surroundings;

static void remove_front(CStmtVec *list, uint32_t count) { *list = (CStmtVec){list->at + count, list->count - count}; }

/* A goto with a body stands for that body. */
static void splice_copies(Polisher *p, CStmtVec *list) {
    bool has_copy = false;
    VEC_EACH (s, list) has_copy |= (*s)->kind == STMT_GOTO && (*s)->body.count;
    if (!has_copy) return;
    CStmtVec spliced = {0};
    VEC_EACH (s, list) {
        if ((*s)->kind != STMT_GOTO || !(*s)->body.count)
            VEC_PUSH(p->arena, &spliced, *s);
        else
            VEC_EACH (copied, &(*s)->body) VEC_PUSH(p->arena, &spliced, *copied);
    }
    *list = spliced;
}

/* Turns gotos into breaks and continues, and drops those that lead where control would go anyway. */
static void resolve_jumps(Polisher *p, CStmtVec *list, Surroundings around) {
    splice_copies(p, list);
    uint32_t kept = list->count;
    for (uint32_t i = list->count; i-- > 0;) {
        CStmt *s = list->at[i];
        Surroundings inner = around;
        if (s->kind == STMT_GOTO && s->label == around.next) continue;
        if (s->kind == STMT_GOTO && s->label == around.on_break)
            s->kind = STMT_BREAK;
        else if (s->kind == STMT_GOTO && s->label == around.on_continue)
            s->kind = STMT_CONTINUE;
        else if (s->kind == STMT_GOTO)
            p->uses[s->label]++;
        if (s->kind == STMT_WHILE) inner = (Surroundings){s->label, around.next, s->label};
        if (s->kind == STMT_SWITCH) inner = (Surroundings){NO_LABEL, around.next, around.on_continue};
        if (s->body.count) resolve_jumps(p, &s->body, inner);
        if (s->otherwise.count) resolve_jumps(p, &s->otherwise, inner);
        bool leads_to_label = s->kind >= STMT_BREAK || s->kind == STMT_WHILE;
        if (s->kind != STMT_COMMENT) around.next = leads_to_label ? s->label : NO_LABEL;
        if (s->kind != STMT_LABEL || !s->text) list->at[--kept] = s;
    }
    if (kept) remove_front(list, kept);
}

/* Whether this loop body has a `continue`; first turns its gotos to `label` into some. */
static bool find_continues(Polisher *p, CStmtVec *list, uint32_t label) {
    bool found = false;
    VEC_EACH (item, list) {
        CStmt *s = *item;
        if (s->kind == STMT_GOTO && s->label == label) {
            s->kind = STMT_CONTINUE;
            p->uses[label]--;
        }
        found |= s->kind == STMT_CONTINUE;
        if (s->kind != STMT_IF && s->kind != STMT_SWITCH) continue;
        found |= find_continues(p, &s->body, label);
        found |= find_continues(p, &s->otherwise, label);
    }
    return found;
}

static bool is_if_with(const CStmt *s, CStmtKind kind) {
    return s->kind == STMT_IF && !s->otherwise.count && s->body.count == 1 && s->body.at[0]->kind == kind;
}

static bool is_used_label(const Polisher *p, const CStmt *s) { return s->kind == STMT_LABEL && p->uses[s->label]; }

/* Drops the statements from `start` on, which have moved into the loop's head. */
static void move_to_head(Polisher *p, CStmt *loop, uint32_t start) {
    CStmtVec *body = &loop->body;
    body->count = start;
    if (start && is_used_label(p, VEC_LAST(body))) find_continues(p, body, VEC_LAST(body)->label);
}

static bool take_top_test(Polisher *p, CStmt *loop) {
    CStmtVec *body = &loop->body;
    if (!body->count) return false;
    CStmt *first = body->at[0];
    uint32_t place = first->kind == STMT_EXPRESSION && body->count > 1;
    CStmt *test = body->at[place];
    if (!is_if_with(test, STMT_BREAK)) return false;
    if (place &&
        (expression_size(first->value) > LONGEST_EMBEDDED || !embed_update(p->arena, first->value, &test->value, true)))
        return false;
    loop->value = negated(p->arena, test->value);
    remove_front(body, place + 1);
    return true;
}

static void take_bottom_test(Polisher *p, CStmt *loop) {
    CStmtVec *body = &loop->body;
    uint32_t start = body->count - 1;
    loop->kind = STMT_DO;
    loop->value = negated(p->arena, VEC_LAST(body)->value);
    CExpr *last = start > 1 && body->at[start - 1]->kind == STMT_EXPRESSION ? body->at[start - 1]->value : NULL;
    if (last && is_step(last->op) && embed_update(p->arena, last, &loop->value, true)) start--;
    move_to_head(p, loop, start);
}

/* The last statement that advances the loop's test goes to the end, if it can pass what lies between. */
static bool bring_step_last(CStmt *loop) {
    CStmtVec *body = &loop->body;
    for (uint32_t i = body->count; i-- > 0 && body->count - i <= INIT_DISTANCE;) {
        CStmt *s = body->at[i];
        if (s->kind != STMT_EXPRESSION) return false;
        const CVariable *v = updated_variable(s->value);
        if (!v || !count_mentions(loop->value, v) || may_write(loop->value, v)) continue;
        if (!is_loop_step(&s, 1)) return false;
        for (uint32_t j = i + 1; j < body->count; j++)
            if (interferes(s->value, body->at[j]->value)) return false;
        memmove(body->at + i, body->at + i + 1, (body->count - i - 1) * sizeof(CStmt *));
        VEC_LAST(body) = s;
        return true;
    }
    return false;
}

/* As `i++`, `i += 2` and `p = p->next` do. */
static bool advances(const CExpr *e) {
    const CVariable *v = updated_variable(e);
    if (!v || e->kind == EXPR_UNARY) return v;
    return e->op ? e->b->kind == EXPR_INTEGER : e->b->kind == EXPR_MEMBER && e->b->a->variable == v;
}

static void take_step(Polisher *p, CStmt *loop) {
    CStmtVec *body = &loop->body;
    uint32_t start = body->count;
    while (start && is_loop_step(body->at + start - 1, body->count - start + 1)) start--;
    if (start == body->count) return;
    if (!start || !is_used_label(p, body->at[start - 1])) {
        if (loop->value ? !bring_step_last(loop) : body->count < 2 || !advances(VEC_LAST(body)->value)) return;
        start = body->count - 1;
    }
    loop->kind = STMT_FOR;
    for (uint32_t i = start; i < body->count; i++)
        loop->step = loop->step ? joined(p->arena, C_COMMA, loop->step, body->at[i]->value) : body->at[i]->value;
    move_to_head(p, loop, start);
}

static bool completes(const CStmtVec *list) {
    CStmtKind last = list->count ? VEC_LAST(list)->kind : STMT_EXPRESSION;
    return last != STMT_RETURN && last != STMT_BREAK && last != STMT_CONTINUE && last != STMT_GOTO;
}

static bool is_plain_if(const CStmt *s) { return s->kind == STMT_IF && !s->otherwise.count; }

/* At the end of a loop, `if (c) { a; continue; } b; jump;` is `if (!c) { b; jump; } a;`. */
static bool drop_last_continue(Polisher *p, CStmtVec *body) {
    if (completes(body)) return false;
    uint32_t start = body->count;
    while (start && !body->at[start - 1]->body.count && body->count - start < LONGEST_NEW_ELSE) start--;
    CStmt *test = start ? body->at[start - 1] : NULL;
    if (!test || !is_plain_if(test) || !test->body.count || VEC_LAST(&test->body)->kind != STMT_CONTINUE) return false;
    CStmtVec staying = {test->body.at, test->body.count - 1};
    test->value = negated(p->arena, test->value);
    test->body = (CStmtVec){COPY(p->arena, body->at + start, body->count - start), body->count - start};
    body->count = start;
    VEC_EACH (s, &staying) VEC_PUSH(p->arena, body, *s);
    return true;
}

static void shape_loop(Polisher *p, CStmt *loop) {
    CStmtVec *body = &loop->body;
    while (drop_last_continue(p, body)) continue;
    bool continues = find_continues(p, body, NO_LABEL);
    bool has_bottom_test = !continues && body->count && is_if_with(VEC_LAST(body), STMT_BREAK);
    bool needs_bottom_test = has_bottom_test && body->count > 1 && is_used_label(p, body->at[body->count - 2]);
    if (has_bottom_test && (needs_bottom_test || body->count == 2 || !take_top_test(p, loop))) {
        take_bottom_test(p, loop);
    } else if (!has_bottom_test) {
        take_top_test(p, loop);
        if (!continues) take_step(p, loop);
    }
}

/* `for (x = f(); x; x = f())` is `while ((x = f()))`. */
static void fold_repeated_step(Polisher *p, CStmt *loop) {
    if (!loop->value || !same_expression(loop->init, loop->step) ||
        !embed_update(p->arena, loop->step, &loop->value, true))
        return;
    loop->kind = STMT_WHILE;
    loop->init = loop->step = NULL;
}

/* Moves the assignment that starts a `for` loop's counter from the end of `before` into the loop's head. */
static void take_init(CStmtVec *before, CStmt *loop) {
    for (uint32_t i = before->count; i-- > 0 && before->count - i <= INIT_DISTANCE;) {
        if (before->at[i]->kind != STMT_EXPRESSION) return;
        CExpr *e = before->at[i]->value;
        const CVariable *v = assigned_variable(e);
        if (!v || !may_write(loop->step, v) || (loop->value && !count_mentions(loop->value, v))) continue;
        for (uint32_t j = i + 1; j < before->count; j++)
            if (interferes(e, before->at[j]->value)) return;
        loop->init = e;
        memmove(before->at + i, before->at + i + 1, (--before->count - i) * sizeof(CStmt *));
        return;
    }
}

static bool is_only_if(const CStmtVec *list) { return list->count == 1 && list->at[0]->kind == STMT_IF; }

static void shape_if(Polisher *p, CStmt *s) {
    bool chains = is_only_if(&s->otherwise), could_chain = is_only_if(&s->body);
    if (s->otherwise.count && (!s->body.count || (!chains && (could_chain || s->value->op == C_NOT)))) {
        CStmtVec body = s->body;
        s->body = s->otherwise;
        s->otherwise = body;
        s->value = negated(p->arena, s->value);
    }
    if (s->otherwise.count || !is_only_if(&s->body)) return;
    const CStmt *inner = s->body.at[0];
    if (inner->otherwise.count || expression_size(s->value) + expression_size(inner->value) > LONGEST_JOINED) return;
    s->value = joined(p->arena, C_LOGICAL_AND, s->value, inner->value);
    s->body = inner->body;
}

/* `v = 0; *p = c; return v;`, as a copied tail leaves it, is `*p = c; return 0;`. */
static void return_constant(Polisher *p, CStmtVec *before, CStmt *s) {
    const CExpr *returned = s->value && s->value->kind == EXPR_CAST ? s->value->a : s->value;
    if (!returned || returned->kind != EXPR_VARIABLE || returned->variable->in_memory) return;
    for (uint32_t i = before->count;
         i-- > 0 && before->count - i <= INIT_DISTANCE && before->at[i]->kind == STMT_EXPRESSION;) {
        const CExpr *e = before->at[i]->value;
        if (!count_mentions(e, returned->variable)) continue;
        if (assigned_variable(e) && e->b->kind == EXPR_INTEGER && embed_in_return(p->arena, before->at[i], &s->value))
            memmove(before->at + i, before->at + i + 1, (--before->count - i) * sizeof(CStmt *));
        return;
    }
}

/* Takes into a return what comes just before it: `v = x; return v;` and `if (c) return x; return y;`. */
static void shape_return(Polisher *p, CStmtVec *before, CStmt *s) {
    if (before->count && embed_in_return(p->arena, VEC_LAST(before), &s->value)) before->count--;
    return_constant(p, before, s);
    if (!before->count || !s->value || !is_if_with(VEC_LAST(before), STMT_RETURN)) return;
    const CStmt *test = VEC_LAST(before);
    CExpr *other = test->body.at[0]->value;
    if (!other || (effects_of(other) | effects_of(s->value)) & WRITES) return;
    bool is_truth = other->kind == EXPR_INTEGER && s->value->kind == EXPR_INTEGER && other->value <= 1 &&
                    (other->value ^ s->value->value) == 1;
    if (expression_size(test->value) + expression_size(other) + expression_size(s->value) >
        (is_truth ? LONGEST_JOINED : LONGEST_RETURNED_CHOICE))
        return;
    CExpr *choice = choice_between(p->arena, test->value, other, s->value, NULL);
    if (!choice) return;
    s->value = choice;
    before->count--;
}

static void drop_last_break(CStmtVec *body) {
    if (body->count > 1 && VEC_LAST(body)->kind == STMT_BREAK && body->at[body->count - 2]->kind < STMT_CASE)
        body->count--;
}

/* Loops come first, since they use up labels. */
static void shape_loops(Polisher *p, CStmtVec *list) {
    VEC_EACH (s, list) {
        if ((*s)->body.count) shape_loops(p, &(*s)->body);
        if ((*s)->otherwise.count) shape_loops(p, &(*s)->otherwise);
        if ((*s)->kind == STMT_WHILE) shape_loop(p, *s);
    }
}

/* Whether the list has statements that hold others, this many levels deep. */
static bool nests(const CStmtVec *list, unsigned levels) {
    VEC_EACH (s, list)
        if (levels == 1 ? MAX((*s)->body.count, (*s)->otherwise.count) > 1
                        : (*s)->body.count > 1 && nests(&(*s)->body, levels - 1))
            return true;
    return false;
}

static bool is_brief(const CStmtVec *list) {
    VEC_EACH (s, list)
        if ((*s)->kind != STMT_EXPRESSION) return false;
    return list->count <= LONGEST_GUARD;
}

/* An `if` with much inside it, which returns. */
static bool is_way_to_success(const CStmt *s) {
    return is_plain_if(s) && s->body.count > LONGEST_GUARD + 1 && VEC_LAST(&s->body)->kind == STMT_RETURN;
}

/* `if (ok) { much; return x; } fail;` is `if (!ok) fail; much; return x;`. The failure, which ends the list, is a short
 * return or leads to a call that never returns. */
static void put_failure_first(Polisher *p, CStmtVec *list) {
    const CStmt *ending = VEC_LAST(list);
    bool is_fatal = ending->is_final;
    if (!is_fatal && (ending->kind != STMT_RETURN || expression_size(ending->value) > LONGEST_GUARD_RESULT)) return;
    uint32_t start = list->count - 1;
    while (is_fatal && start && list->at[start - 1]->kind == STMT_EXPRESSION && list->count - start < LONGEST_GUARD)
        start--;
    CStmt *test = start ? list->at[start - 1] : NULL;
    if (!test || !(is_way_to_success(test) || (is_fatal && is_plain_if(test) && test->body.count > 1 &&
                                               VEC_LAST(&test->body)->kind == STMT_RETURN)))
        return;
    CStmtVec much = test->body;
    test->value = negated(p->arena, test->value);
    test->body = (CStmtVec){COPY(p->arena, list->at + start, list->count - start), list->count - start};
    list->count = start;
    VEC_EACH (s, &much) VEC_PUSH(p->arena, list, *s);
}

/* Before a short return, `if (a) { x; } else { much; }` reads better as `if (a) { x; return 0; } much;`. */
static bool make_guard_clause(Polisher *p, CStmtVec *before, const CStmt *ending) {
    if (!before->count || VEC_LAST(before)->kind != STMT_IF || expression_size(ending->value) > LONGEST_GUARD_RESULT)
        return false;
    CStmt *test = VEC_LAST(before);
    bool inverts = is_brief(&test->otherwise);
    CStmtVec brief = inverts ? test->otherwise : test->body, much = inverts ? test->body : test->otherwise;
    if (much.count < 2 || !is_brief(&brief) || !completes(&much)) return false;
    if (!nests(&much, brief.count ? 1 : 2) && (brief.count || !is_way_to_success(VEC_LAST(&much)))) return false;
    if (inverts) test->value = negated(p->arena, test->value);
    CStmt *early = copy_statement(p->arena, ending);
    if (brief.count && embed_in_return(p->arena, VEC_LAST(&brief), &early->value)) brief.count--;
    VEC_PUSH(p->arena, &brief, early);
    test->body = brief;
    test->otherwise = (CStmtVec){0};
    VEC_EACH (s, &much) VEC_PUSH(p->arena, before, *s);
    return true;
}

/* `if (c) { a; goto x; } b; goto x;` is `if (c) a; else b; goto x;`. */
static bool share_goto(Polisher *p, CStmtVec *before, const CStmt *jump) {
    for (uint32_t i = before->count; i-- > 0 && before->count - i <= LONGEST_NEW_ELSE;) {
        CStmt *test = before->at[i];
        if (test->kind == STMT_CASE) return false;
        if (!is_plain_if(test) || !test->body.count || !same_statement(VEC_LAST(&test->body), jump)) continue;
        test->body.count--;
        p->uses[jump->label]--;
        for (uint32_t j = i + 1; j < before->count; j++) VEC_PUSH(p->arena, &test->otherwise, before->at[j]);
        before->count = i + 1;
        shape_if(p, test);
        return true;
    }
    return false;
}

/* `if (c) { a; x; return; } b; x; return;`, as tail duplication leaves it, is `if (c) a; else b; x; return;`. */
static void share_ending(Polisher *p, CStmtVec *before, const CStmt *ending) {
    for (uint32_t i = before->count; i-- > 0 && before->count - i <= LONGEST_NEW_ELSE;) {
        CStmt *test = before->at[i];
        if (test->kind == STMT_CASE || test->kind == STMT_LABEL) return;
        if (!is_plain_if(test) || !test->body.count || !same_statement(VEC_LAST(&test->body), ending)) continue;
        CStmtVec own = {test->body.at, test->body.count - 1}, rest = {before->at + i + 1, before->count - i - 1};
        uint32_t common = common_tail_length(&own, &rest);
        CStmtVec tail = {rest.at + rest.count - common, common};
        bool only_skips = own.count == common && rest.count <= LONGEST_SKIPPED + common && is_brief(&rest);
        only_skips |= rest.count == common; /* nothing would be nested more deeply than it is */
        if ((!only_skips && statements_size(&tail) + expression_size(ending->value) < SHORTEST_SHARED_ENDING) ||
            (own.count == common && rest.count == common))
            return;
        if (!common && own.count + rest.count > 2 * LONGEST_GUARD) return;
        test->body.count = own.count - common;
        for (uint32_t k = 0; k < rest.count - common; k++) VEC_PUSH(p->arena, &test->otherwise, rest.at[k]);
        memmove(rest.at, tail.at, common * sizeof(CStmt *));
        before->count = i + 1 + common;
        shape_if(p, test);
        return;
    }
}

static bool has_break(const CStmtVec *list) {
    VEC_EACH (s, list)
        if ((*s)->kind == STMT_BREAK ||
            ((*s)->kind == STMT_IF && (has_break(&(*s)->body) || has_break(&(*s)->otherwise))))
            return true;
    return false;
}

static bool is_endless(const CStmt *s) {
    return (s->kind == STMT_WHILE || s->kind == STMT_FOR) && !s->value && !has_break(&s->body);
}

static void shape_list(Polisher *p, CStmtVec *list) {
    if (!list->count) return;
    CStmtVec shaped = {0};
    VEC_RESERVE(p->arena, &shaped, list->count);
    bool is_reached = true; /* each way out of a loop may have got its own copy of what follows */
    VEC_EACH (item, list) {
        CStmt *s = *item;
        if (s->kind == STMT_LABEL && !p->uses[s->label]) continue;
        if (!is_reached && (s->kind == STMT_EXPRESSION || s->kind == STMT_RETURN)) continue;
        is_reached = !is_endless(s);
        if (s->kind == STMT_LABEL) p->numbers[s->label] = ++p->numbered;
        shape_list(p, &s->body);
        shape_list(p, &s->otherwise);
        uint32_t common = common_tail_length(&s->body, &s->otherwise);
        s->body.count -= common;
        s->otherwise.count -= common;
        CStmtVec both_end_with = {common ? s->body.at + s->body.count : NULL, common};
        if (s->kind == STMT_IF) shape_if(p, s);
        if (s->kind == STMT_SWITCH) drop_last_break(&s->body);
        if (s->kind == STMT_FOR) take_init(&shaped, s);
        if (s->kind == STMT_FOR) fold_repeated_step(p, s);
        while (s->kind == STMT_RETURN && make_guard_clause(p, &shaped, s)) continue;
        if (s->kind == STMT_RETURN) shape_return(p, &shaped, s);
        if (s->kind == STMT_RETURN) share_ending(p, &shaped, s);
        for (int n = 0; s->kind == STMT_GOTO && n < MOST_SHARED_GOTOS && share_goto(p, &shaped, s); n++) continue;
        VEC_PUSH(p->arena, &shaped, s);
        put_failure_first(p, &shaped);
        VEC_EACH (moved, &both_end_with) VEC_PUSH(p->arena, &shaped, *moved);
    }
    *list = shaped;
}

static void number_labels(const Polisher *p, const CStmtVec *list) {
    VEC_EACH (s, list) {
        if ((*s)->kind == STMT_LABEL || (*s)->kind == STMT_GOTO) (*s)->label = p->numbers[(*s)->label];
        number_labels(p, &(*s)->body);
        number_labels(p, &(*s)->otherwise);
    }
}

/* The end of a function returns by itself. `least` statements stay. */
static void drop_last_returns(CStmtVec *list, uint32_t least) {
    if (list->count > least && VEC_LAST(list)->kind == STMT_RETURN && !VEC_LAST(list)->value) list->count--;
    if (!list->count || VEC_LAST(list)->kind != STMT_IF) return;
    drop_last_returns(&VEC_LAST(list)->body, 1);
    drop_last_returns(&VEC_LAST(list)->otherwise, 1);
}

void polish(Arena *a, CStmtVec *statements, uint32_t label_count) {
    Polisher p = {a, NEW(a, uint32_t, label_count), NEW(a, uint32_t, label_count)};
    resolve_jumps(&p, statements, (Surroundings){NO_LABEL, NO_LABEL, NO_LABEL});
    shape_loops(&p, statements);
    shape_list(&p, statements);
    if (p.numbered) number_labels(&p, statements);
    drop_last_returns(statements, 0);
}
