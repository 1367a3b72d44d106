#include "base/bits.h"
#include "cgen/structure/rewrite.h"

enum { UNCOPYABLE_SIZE = 1000, MOST_STEPS = 4, LONGEST_STEP = 32 };

static bool is_update(const CExpr *e) { return e->kind == EXPR_ASSIGN || is_step(e->op); }

CVariable *updated_variable(const CExpr *e) {
    return e && is_update(e) && e->a->kind == EXPR_VARIABLE ? e->a->variable : NULL;
}

static unsigned own_effects(const CExpr *e) {
    if (e->type && e->type->is_volatile) return READS_MEMORY | WRITES_MEMORY;
    unsigned traps = e->op == C_DIV || e->op == C_REM ? MAY_FAULT : 0;
    if (is_update(e)) {
        const CVariable *v = updated_variable(e);
        return traps | (v ? WRITES_VARIABLE : 0) | (!v || v->in_memory ? WRITES_MEMORY : 0);
    }
    switch (e->kind) {
    case EXPR_VARIABLE: return e->variable->in_memory ? READS_MEMORY : 0;
    case EXPR_TEXT: return e->text[0] == '"' || (e->text[0] >= '-' && e->text[0] <= '9') ? 0 : READS_MEMORY;
    case EXPR_CALL: return e->is_pure ? 0 : READS_MEMORY | WRITES_MEMORY | MAY_FAULT;
    case EXPR_INDEX:
    case EXPR_MEMBER: return READS_MEMORY | MAY_FAULT;
    default: return e->op == C_DEREFERENCE ? READS_MEMORY | MAY_FAULT : traps;
    }
}

unsigned effects_of(const CExpr *e) {
    unsigned effects = 0;
    for (; e; e = e->a) {
        if (e->op == C_ADDRESS_OF && !e->a->a) break;
        effects |= own_effects(e);
        if (e->b) effects |= effects_of(e->b) | effects_of(e->c);
        VEC_EACH (argument, &e->arguments) effects |= effects_of(*argument);
    }
    return effects;
}

uint32_t count_mentions(const CExpr *e, const CVariable *v) {
    uint32_t count = 0;
    for (; e; e = e->a) {
        count += e->kind == EXPR_VARIABLE && e->variable == v;
        if (e->b) count += count_mentions(e->b, v) + count_mentions(e->c, v);
        VEC_EACH (argument, &e->arguments) count += count_mentions(*argument, v);
    }
    return count;
}

/* Whether `writer` updates the variable `v`, or one that `reader` mentions. */
static bool updates(const CExpr *writer, const CVariable *v, const CExpr *reader) {
    for (; writer; writer = writer->a) {
        const CVariable *written = updated_variable(writer);
        if (is_update(writer) && !written) { /* a part of a struct or vector variable counts as all of it */
            const CExpr *whole = writer->a;
            while ((whole->kind == EXPR_MEMBER || whole->kind == EXPR_INDEX) && whole->a->type &&
                   whole->a->type->kind != CTYPE_POINTER)
                whole = whole->a;
            if (whole->kind == EXPR_VARIABLE) written = whole->variable;
        }
        if (written && (written == v || count_mentions(reader, written))) return true;
        if (writer->b && (updates(writer->b, v, reader) || updates(writer->c, v, reader))) return true;
        VEC_EACH (argument, &writer->arguments)
            if (updates(*argument, v, reader)) return true;
    }
    return false;
}

bool may_write(const CExpr *e, const CVariable *v) { return updates(e, v, NULL); }

bool interferes(const CExpr *x, const CExpr *y) {
    unsigned of_x = effects_of(x), of_y = effects_of(y);
    unsigned sensitive = READS_MEMORY | WRITES_MEMORY | MAY_FAULT;
    if ((of_x & WRITES_MEMORY && of_y & sensitive) || (of_y & WRITES_MEMORY && of_x & sensitive)) return true;
    return (of_x & WRITES && updates(x, NULL, y)) || (of_y & WRITES && updates(y, NULL, x));
}

uint32_t expression_size(const CExpr *e) {
    static const uint8_t tokens[EXPR_TYPE + 1] = {
        [EXPR_CHOICE] = 1, [EXPR_CAST] = 3, [EXPR_INDEX] = 1, [EXPR_MEMBER] = 1, [EXPR_COMPOUND] = 4};
    uint32_t size = 0;
    for (; e; e = e->a) {
        size += 1 + tokens[e->kind];
        if (e->b) size += expression_size(e->b) + expression_size(e->c);
        VEC_EACH (argument, &e->arguments) size += 1 + expression_size(*argument);
    }
    return size;
}

uint32_t statements_size(const CStmtVec *list) {
    uint32_t size = 0;
    VEC_EACH (s, list) size += (*s)->kind == STMT_ASSEMBLY ? UNCOPYABLE_SIZE : 1 + expression_size((*s)->value);
    return size;
}

static bool same_text(const char *x, const char *y) { return x == y || (x && y && strcmp(x, y) == 0); }

bool same_expression(const CExpr *x, const CExpr *y) {
    for (; x && y; x = x->a, y = y->a) {
        if (x->kind != y->kind || x->op != y->op || x->arguments.count != y->arguments.count) return false;
        if (x->kind == EXPR_VARIABLE) return x->variable == y->variable;
        if (x->kind == EXPR_INTEGER)
            return extend_as(x->type, x->value) == extend_as(y->type, y->value) && ctype_equal(x->type, y->type);
        bool spells_type = x->kind == EXPR_CAST || x->kind == EXPR_COMPOUND || x->kind == EXPR_TYPE;
        if (!same_text(x->text, y->text) || (spells_type && !ctype_equal(x->type, y->type))) return false;
        if (!same_expression(x->b, y->b) || !same_expression(x->c, y->c)) return false;
        for (uint32_t i = 0; i < x->arguments.count; i++)
            if (!same_expression(x->arguments.at[i], y->arguments.at[i])) return false;
    }
    return x == y;
}

bool same_statement(const CStmt *x, const CStmt *y) {
    if (x->kind != y->kind) return false;
    switch (x->kind) {
    case STMT_EXPRESSION:
    case STMT_RETURN: return same_expression(x->value, y->value);
    case STMT_COMMENT: return same_text(x->text, y->text);
    case STMT_GOTO: return x->label == y->label;
    default: return x->kind == STMT_BREAK || x->kind == STMT_CONTINUE;
    }
}

bool test_shows(const CExpr *test, bool holds, const CExpr *assignment) {
    const CVariable *v = assigned_variable(assignment);
    if (!v || v->type->is_volatile || v->type->kind == CTYPE_FLOAT || v->type->size > 8) return false;
    const CExpr *value = assignment->b;
    bool is_zero = value->kind == EXPR_INTEGER && !value->value;
    if (test->op == C_NOT) return holds && is_zero && test->a->variable == v;
    if (test->kind == EXPR_VARIABLE) return !holds && is_zero && test->variable == v;
    if (!is_operator(test, holds ? C_EQ : C_NE)) return false;
    bool is_plain = value->kind == EXPR_INTEGER ||
                    (value->variable && !value->type->is_volatile && ctype_equal(value->type, v->type));
    return is_plain && same_expression(test->a->variable == v   ? test->b
                                       : test->b->variable == v ? test->a
                                                                : NULL,
                                       value);
}

uint32_t common_tail_length(const CStmtVec *x, const CStmtVec *y) {
    uint32_t n = 0;
    while (n < MIN(x->count, y->count) && same_statement(x->at[x->count - 1 - n], y->at[y->count - 1 - n])) n++;
    return n;
}

uint64_t extend_as(const CType *type, uint64_t value) {
    if (type->kind == CTYPE_BOOL) return value != 0;
    return type->is_signed ? (uint64_t)sign_extend(value, 8 * type->size) : value & bits_mask(8 * type->size);
}

static bool is_machine_integer(const CType *type) {
    return type && (type->kind == CTYPE_INTEGER || type->kind == CTYPE_BOOL) && type->size <= 8;
}

const CType *common_type(const CType *x, const CType *y) {
    const CType *wider = x->size > y->size || (x->size == y->size && !x->is_signed) ? x : y;
    return wider->size < 4 ? ctype_integer(32, true, 8) : wider;
}

static bool evaluate_binary(const CExpr *e, uint64_t x, uint64_t y, uint64_t *value) {
    bool is_shift = e->op == C_SHL || e->op == C_SHR;
    const CType *type = common_type(e->a->type, is_shift ? e->a->type : e->b->type);
    if (is_shift && y >= 8 * (uint64_t)type->size) return false;
    x = extend_as(type, x);
    y = extend_as(type, y);
    int order = type->is_signed ? COMPARE((int64_t)x, (int64_t)y) : COMPARE(x, y);
    switch (e->op) {
    case C_ADD: *value = x + y; break;
    case C_SUB: *value = x - y; break;
    case C_MUL: *value = x * y; break;
    case C_SHL: *value = x << y; break;
    case C_SHR: *value = type->is_signed ? (uint64_t)((int64_t)x >> y) : x >> y; break;
    case C_AND: *value = x & y; break;
    case C_XOR: *value = x ^ y; break;
    case C_OR: *value = x | y; break;
    case C_LT: *value = order < 0; break;
    case C_LE: *value = order <= 0; break;
    case C_GT: *value = order > 0; break;
    case C_GE: *value = order >= 0; break;
    case C_EQ: *value = order == 0; break;
    case C_NE: *value = order != 0; break;
    case C_LOGICAL_AND: *value = x && y; break;
    case C_LOGICAL_OR: *value = x || y; break;
    default: return false;
    }
    return true;
}

bool evaluate(const CExpr *e, const CExpr *key, uint64_t key_value, uint64_t *value) {
    if (!is_machine_integer(e->type)) return false;
    uint64_t x = 0, y = 0;
    if (key && same_expression(e, key)) {
        x = key_value;
    } else if (e->kind == EXPR_INTEGER) {
        x = e->value;
    } else if (e->kind == EXPR_BINARY) {
        if (!evaluate(e->a, key, key_value, &x) || !evaluate(e->b, key, key_value, &y) || !evaluate_binary(e, x, y, &x))
            return false;
    } else if (e->kind == EXPR_CAST || e->op == C_NOT || e->op == C_NEGATE || e->op == C_COMPLEMENT) {
        if (!evaluate(e->a, key, key_value, &x)) return false;
        if (e->kind == EXPR_UNARY) x = e->op == C_NOT ? !x : ~x + (e->op == C_NEGATE);
    } else {
        return false;
    }
    *value = extend_as(e->type, x);
    return true;
}

bool is_loop_step(CStmt *const *statements, uint32_t count) {
    if (!count || count > MOST_STEPS) return false;
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (statements[i]->kind != STMT_EXPRESSION || !is_update(statements[i]->value)) return false;
        size += expression_size(statements[i]->value);
    }
    return size <= LONGEST_STEP;
}
