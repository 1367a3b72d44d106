/* rewrite.h: questions about C expressions and statements, and rewrites that keep their meaning.
 * A rewrite uses up its arguments, unless it fails. */
#pragma once
#include "cgen/syntax.h"

typedef enum {
    READS_MEMORY = 1, /* or a variable that lives there */
    WRITES_MEMORY = 2,
    WRITES_VARIABLE = 4,
    MAY_FAULT = 8,
    WRITES = WRITES_MEMORY | WRITES_VARIABLE,
} Effects;

unsigned effects_of(const CExpr *e);
uint32_t count_mentions(const CExpr *e, const CVariable *v);
uint32_t expression_size(const CExpr *e); /* roughly in tokens; 0 for NULL */
uint32_t statements_size(const CStmtVec *list);
bool same_expression(const CExpr *x, const CExpr *y);
bool same_statement(const CStmt *x, const CStmt *y); /* false for compound statements */
uint32_t common_tail_length(const CStmtVec *x, const CStmtVec *y);
CVariable *updated_variable(const CExpr *e);        /* of `v = x`, `v += x`, `v++` and the like; else NULL */
bool may_write(const CExpr *e, const CVariable *v); /* by name */
bool interferes(const CExpr *x, const CExpr *y);    /* the order of evaluating them matters */

/* Whether `v = x` changes nothing right after the test has come out so. */
bool test_shows(const CExpr *test, bool holds, const CExpr *assignment);

static inline bool is_operator(const CExpr *e, COperator op) { return e->kind != EXPR_ASSIGN && e->op == op; }
static inline bool is_logical(const CExpr *e) { return e->op == C_LOGICAL_AND || e->op == C_LOGICAL_OR; }
static inline bool is_integer(const CType *type) { return type && type->kind == CTYPE_INTEGER; }
static inline bool is_step(COperator op) { return op >= C_POST_INCREMENT && op <= C_PRE_DECREMENT; }

CExpr *new_expression(Arena *a, CExpr e);
CStmt *new_statement(Arena *a, CStmt s);
CExpr *copy_expression(Arena *a, const CExpr *e);
CStmt *copy_statement(Arena *a, const CStmt *s);

CExpr *assigned_value(Arena *a, const CExpr *assignment); /* what `v = x` gives to v */

/* Conditions: only their truth is kept. */
CExpr *negated(Arena *a, CExpr *e);
CExpr *joined(Arena *a, COperator op, CExpr *x, CExpr *y); /* by &&, || or a comma */
CExpr *choice_of_conditions(Arena *a, CExpr *condition, CExpr *x, CExpr *y);

/* `condition ? x : y`, if converting that to `type` (NULL for any) is like converting x or y; else NULL. */
CExpr *choice_between(Arena *a, CExpr *condition, CExpr *x, CExpr *y, const CType *type);

/* Turns `v = x; test(v)` into `test(v = x)`, or into `test(x)` if `v` is not needed afterwards. */
bool embed_update(Arena *a, CExpr *update, CExpr **test, bool keep_variable);

/* Turns `v = x; return v;` into `return x;`. */
bool embed_in_return(Arena *a, const CStmt *last, CExpr **value);

/* The value of an integer expression in which `key` (or NULL) has `key_value`, extended as its type reads it. */
bool evaluate(const CExpr *e, const CExpr *key, uint64_t key_value, uint64_t *value);
const CType *common_type(const CType *x, const CType *y); /* of integers, by the usual arithmetic conversions */
uint64_t extend_as(const CType *type, uint64_t value);

/* Whether the statements would read well as the third clause of a `for`. */
bool is_loop_step(CStmt *const *statements, uint32_t count);
