/* A variable is declared by its first assignment if that statement's block holds every other mention, and no goto
 * from outside the block lands after it: the value would not have survived outside. */
#include "cgen/print_internal.h"

/* Positions count statements in the order of the text. Scope 0 is the function's body. */
typedef struct {
    uint32_t parent, start, end;
    uint32_t entered_at; /* the last label in it that is reached from outside */
} Scope;

typedef struct {
    uint32_t scope, first, last;
} Mentions;

typedef struct {
    uint32_t scope, position, first_goto, last_goto;
} LabelPlace;

typedef struct {
    Arena *arena;
    Placement *placements;
    Mentions *mentions;
    VEC(Scope) scopes;
    VEC(LabelPlace) labels;
    uint32_t position;
} Survey;

static void survey_list(Survey *s, const CStmtVec *list, uint32_t scope, bool may_declare);

static void survey_expression(Survey *s, const CExpr *e) {
    for (; e; e = e->a) {
        if (e->kind == EXPR_VARIABLE) {
            REQUIRE(e->variable);
            s->placements[e->variable->index].is_mentioned = true;
            s->mentions[e->variable->index].last = s->position;
        }
        survey_expression(s, e->b);
        survey_expression(s, e->c);
        VEC_EACH (argument, &e->arguments) survey_expression(s, *argument);
    }
}

static void survey_candidate(Survey *s, const CStmt *statement, const CExpr *e, uint32_t scope) {
    const CVariable *v = assigned_variable(e);
    if (!v) {
        survey_expression(s, e);
        return;
    }
    survey_expression(s, e->b);
    /* A pointer to a variable may outlive any block but the outermost. */
    if (!s->placements[v->index].is_mentioned && !v->is_parameter && !v->alignment && !(v->in_memory && scope)) {
        s->placements[v->index].declared_by = statement;
        s->mentions[v->index] = (Mentions){scope, s->position};
    }
    survey_expression(s, e->a);
}

static uint32_t open_scope(Survey *s, uint32_t parent) {
    VEC_PUSH(s->arena, &s->scopes, (Scope){parent, ++s->position});
    return s->scopes.count - 1;
}

static void survey_block(Survey *s, const CStmtVec *list, uint32_t parent, bool may_declare) {
    if (!list->count) return;
    uint32_t scope = open_scope(s, parent);
    survey_list(s, list, scope, may_declare);
    s->scopes.at[scope].end = s->position++;
}

static LabelPlace *label_of(Survey *s, const CStmt *statement) {
    while (s->labels.count <= statement->label) VEC_PUSH(s->arena, &s->labels, (LabelPlace){0});
    return &s->labels.at[statement->label];
}

static void survey_statement(Survey *s, const CStmt *statement, uint32_t scope) {
    if (statement->kind == STMT_LABEL) {
        LabelPlace *label = label_of(s, statement);
        label->scope = scope;
        label->position = s->position;
    } else if (statement->kind == STMT_GOTO) {
        LabelPlace *label = label_of(s, statement);
        if (!label->first_goto) label->first_goto = s->position;
        label->last_goto = s->position;
    } else if (statement->kind == STMT_ASSEMBLY && statement->assembly) {
        VEC_EACH (operand, &statement->assembly->outputs) survey_expression(s, operand->value);
        VEC_EACH (operand, &statement->assembly->inputs) survey_expression(s, operand->value);
    } else if (statement->kind == STMT_DO) {
        survey_block(s, &statement->body, scope, true);
        survey_expression(s, statement->value);
    } else {
        if (statement->init) {
            scope = open_scope(s, scope);
            survey_candidate(s, statement, statement->init, scope);
        }
        survey_expression(s, statement->value);
        survey_expression(s, statement->step);
        survey_block(s, &statement->body, scope, statement->kind != STMT_SWITCH);
        survey_block(s, &statement->otherwise, scope, true);
        if (statement->init) s->scopes.at[scope].end = s->position++;
    }
}

static void survey_list(Survey *s, const CStmtVec *list, uint32_t scope, bool may_declare) {
    bool after_label = false; /* C11 has no label on a declaration */
    VEC_EACH (item, list) {
        const CStmt *statement = *item;
        s->position++;
        if (statement->kind == STMT_EXPRESSION && may_declare && !after_label)
            survey_candidate(s, statement, statement->value, scope);
        else
            survey_statement(s, statement, scope);
        if (statement->kind != STMT_COMMENT) after_label = statement->kind == STMT_LABEL;
    }
}

Placement *place_declarations(Arena *a, const CBody *body) {
    Survey s = {a, NEW(a, Placement, body->variables.count), NEW(a, Mentions, body->variables.count)};
    survey_list(&s, &body->statements, open_scope(&s, 0), true);
    s.scopes.at[0].end = s.position;
    VEC_EACH (label, &s.labels) {
        for (uint32_t i = label->scope; i && label->first_goto; i = s.scopes.at[i].parent) {
            Scope *scope = &s.scopes.at[i];
            if (scope->start <= label->first_goto && label->last_goto <= scope->end) break;
            scope->entered_at = MAX(scope->entered_at, label->position);
        }
    }
    for (uint32_t i = 0; i < body->variables.count; i++) {
        const Scope *scope = &s.scopes.at[s.mentions[i].scope];
        if (s.mentions[i].last > scope->end || scope->entered_at > s.mentions[i].first)
            s.placements[i].declared_by = NULL;
    }
    return s.placements;
}
