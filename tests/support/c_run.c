/* A floating variable holds a small integer, or NOT_A_NUMBER, and is only compared. */
#include "base/bits.h"
#include "base/map.h"
#include "support/c_graph.h"
#include "support/random.h"

enum { VARIABLES = 11, IN_MEMORY = 5, NOT_A_NUMBER = 3 };

typedef struct {
    Arena *arena;
    Random random;
    int64_t values[VARIABLES];
    CTrace trace;
    uint32_t steps;
    const CStmt *sought; /* the goto or case whose label is being looked for */
} Machine;

typedef enum { COMPLETED, BROKE, CONTINUED, JUMPED, ENDED } Outcome;

static int64_t convert(const CType *type, int64_t value) {
    return type->is_signed ? sign_extend((uint64_t)value, 8 * type->size) : value & (int64_t)bits_mask(8 * type->size);
}

static bool is_unsigned_int(const CType *type) { return type->size == 4 && !type->is_signed; }

static int64_t apply(COperator op, const CType *left, int64_t x, const CType *right, int64_t y) {
    if (left->kind == CTYPE_FLOAT && (x == NOT_A_NUMBER || y == NOT_A_NUMBER)) return op == C_NE;
    if (op == C_SHR) return x >> (y & 31);
    if (MAX(left->size, right->size) == 4 && (is_unsigned_int(left) || is_unsigned_int(right))) {
        x = (uint32_t)x;
        y = (uint32_t)y;
    }
    switch (op) {
    case C_ADD: return (int64_t)((uint64_t)x + (uint64_t)y);
    case C_SUB: return (int64_t)((uint64_t)x - (uint64_t)y);
    case C_AND: return x & y;
    case C_LT: return x < y;
    case C_LE: return x <= y;
    case C_GT: return x > y;
    case C_GE: return x >= y;
    case C_EQ: return x == y;
    case C_NE: return x != y;
    default: REQUIRE(op == C_COMMA); return y;
    }
}

static int64_t value_of(Machine *m, const CExpr *e);

static int64_t call(Machine *m, const CExpr *e) {
    uint64_t event = hash_mix((uint64_t)e->a->text[0]);
    VEC_EACH (argument, &e->arguments) event = hash_mix(event + (uint64_t)value_of(m, *argument));
    VEC_PUSH(m->arena, &m->trace.events, event + (uint64_t)m->values[IN_MEMORY]);
    m->values[IN_MEMORY] = random_below(&m->random, 3);
    return (int64_t)random_below(&m->random, 5) - 1;
}

static int64_t unary_value(Machine *m, const CExpr *e) {
    int64_t x = value_of(m, e->a);
    if (e->op == C_NOT) return !x;
    int64_t stepped = convert(e->type, x + (e->op == C_POST_INCREMENT || e->op == C_PRE_INCREMENT ? 1 : -1));
    m->values[e->a->variable->index] = stepped;
    return e->op == C_POST_INCREMENT || e->op == C_POST_DECREMENT ? x : stepped;
}

static int64_t value_of(Machine *m, const CExpr *e) {
    int64_t x = 0;
    switch (e->kind) {
    case EXPR_VARIABLE: return m->values[e->variable->index];
    case EXPR_INTEGER: return convert(e->type, (int64_t)e->value);
    case EXPR_CAST: return convert(e->type, value_of(m, e->a));
    case EXPR_CHOICE: return convert(e->type, value_of(m, value_of(m, e->a) ? e->b : e->c));
    case EXPR_CALL: return call(m, e);
    case EXPR_UNARY: return unary_value(m, e);
    case EXPR_ASSIGN:
        x = value_of(m, e->b);
        if (e->op) x = apply(e->op, e->a->type, value_of(m, e->a), e->b->type, x);
        return m->values[e->a->variable->index] = convert(e->a->type, x);
    default:
        x = value_of(m, e->a);
        if (e->op == C_LOGICAL_AND) return x && value_of(m, e->b);
        if (e->op == C_LOGICAL_OR) return x || value_of(m, e->b);
        return convert(e->type, apply(e->op, e->a->type, x, e->b->type, value_of(m, e->b)));
    }
}

static Machine start(Arena *a, uint64_t seed, uint32_t steps) {
    Machine m = {a, {seed}, .steps = steps};
    for (int i = 0; i < VARIABLES; i++) m.values[i] = (int64_t)random_below(&m.random, 5) - (i < IN_MEMORY);
    return m;
}

static Outcome finish(Machine *m, const CExpr *result) {
    if (result) VEC_PUSH(m->arena, &m->trace.events, (uint64_t)(int32_t)value_of(m, result));
    m->trace.finished = true;
    return ENDED;
}

CTrace c_run_graph(Arena *a, const CGraph *graph, uint64_t seed, uint32_t steps) {
    Machine m = start(a, seed, steps);
    for (const CBlock *b = graph->at; m.steps--;) {
        VEC_EACH (s, &b->statements) value_of(&m, (*s)->value);
        if (!b->succs.count) {
            finish(&m, b->value);
            break;
        }
        int64_t value = b->value ? value_of(&m, b->value) : 1;
        uint32_t next = b->leave == LEAVE_SWITCH ? UINT32_MAX : value ? b->succs.at[0] : VEC_LAST(&b->succs);
        VEC_EACH (c, &b->cases)
            if ((int64_t)c->value == value) next = c->target;
        REQUIRE(next != UINT32_MAX);
        b = &graph->at[next];
    }
    return m.trace;
}

static Outcome run_list(Machine *m, const CStmtVec *list);

static Outcome run_loop(Machine *m, const CStmt *s) {
    if (s->init && !m->sought) value_of(m, s->init);
    for (bool tests = s->kind != STMT_DO && !m->sought;; tests = true) {
        if (!m->sought && (!m->steps || !--m->steps)) return ENDED;
        if (tests && s->value && !value_of(m, s->value)) return COMPLETED;
        Outcome outcome = run_list(m, &s->body);
        if (outcome == JUMPED || outcome == ENDED) return outcome;
        if (outcome == BROKE || m->sought) return COMPLETED;
        if (s->step) value_of(m, s->step);
    }
}

static Outcome run_switch(Machine *m, const CStmt *s) {
    if (!m->sought) {
        int64_t value = value_of(m, s->value);
        VEC_EACH (item, &s->body) {
            const CStmt *c = *item;
            if (c->kind != STMT_CASE) continue;
            if (c->value ? value >= value_of(m, c->value) && value <= value_of(m, c->step ? c->step : c->value)
                         : !m->sought)
                m->sought = c;
        }
        if (!m->sought) return COMPLETED;
    }
    Outcome outcome = run_list(m, &s->body);
    return outcome == BROKE ? COMPLETED : outcome;
}

static Outcome seek_in(Machine *m, const CStmt *s) {
    if (s->kind == STMT_CASE ? m->sought == s
                             : s->kind == STMT_LABEL && m->sought->kind == STMT_GOTO && m->sought->label == s->label)
        m->sought = NULL;
    if (s->kind != STMT_IF) return COMPLETED;
    Outcome outcome = run_list(m, &s->body);
    return outcome == COMPLETED && m->sought ? run_list(m, &s->otherwise) : outcome;
}

static Outcome run_statement(Machine *m, const CStmt *s) {
    if (s->kind == STMT_WHILE || s->kind == STMT_DO || s->kind == STMT_FOR) return run_loop(m, s);
    if (s->kind == STMT_SWITCH) return run_switch(m, s);
    if (m->sought) return seek_in(m, s);
    switch (s->kind) {
    case STMT_EXPRESSION:
        value_of(m, s->value);
        return s->value->kind == EXPR_CALL && strcmp(s->value->a->text, "die") == 0 ? finish(m, NULL) : COMPLETED;
    case STMT_RETURN: return finish(m, s->value);
    case STMT_IF: return run_list(m, value_of(m, s->value) ? &s->body : &s->otherwise);
    case STMT_BREAK: return BROKE;
    case STMT_CONTINUE: return CONTINUED;
    case STMT_GOTO: m->sought = s; return JUMPED;
    default: return COMPLETED;
    }
}

static Outcome run_list(Machine *m, const CStmtVec *list) {
    VEC_EACH (s, list) {
        Outcome outcome = run_statement(m, *s);
        if (outcome != COMPLETED) return outcome;
    }
    return COMPLETED;
}

CTrace c_run_statements(Arena *a, const CStmtVec *statements, uint64_t seed, uint32_t steps) {
    Machine m = start(a, seed, steps);
    Outcome outcome = JUMPED;
    while (outcome == JUMPED && m.steps && --m.steps) outcome = run_list(&m, statements);
    REQUIRE(outcome != BROKE && outcome != CONTINUED && (outcome != COMPLETED || !m.sought));
    m.trace.finished |= outcome == COMPLETED;
    return m.trace;
}
