/* syntax.h: the C syntax tree of a function body. It lives in an arena; a node has one parent.
 * The tree is literal C: every cast that the meaning needs is in it. The printer adds only parentheses. */
#pragma once
#include "base/text.h"
#include "facts/ctype.h"

/* clang-format off */
#define C_OPERATORS(X) /* name, spelling, precedence */                                                                \
    X(POST_INCREMENT, "++", 15) X(POST_DECREMENT, "--", 15)                                                            \
    X(PRE_INCREMENT, "++", 14) X(PRE_DECREMENT, "--", 14) X(NEGATE, "-", 14) X(COMPLEMENT, "~", 14) X(NOT, "!", 14)    \
    X(DEREFERENCE, "*", 14) X(ADDRESS_OF, "&", 14)                                                                     \
    X(MUL, "*", 13) X(DIV, "/", 13) X(REM, "%", 13) X(ADD, "+", 12) X(SUB, "-", 12) X(SHL, "<<", 11) X(SHR, ">>", 11)  \
    X(LT, "<", 10) X(LE, "<=", 10) X(GT, ">", 10) X(GE, ">=", 10) X(EQ, "==", 9) X(NE, "!=", 9)                        \
    X(AND, "&", 8) X(XOR, "^", 7) X(OR, "|", 6) X(LOGICAL_AND, "&&", 5) X(LOGICAL_OR, "||", 4) X(COMMA, ",", 1)
/* clang-format on */

#define AS_ENUM(name, spelling, precedence) C_##name,
typedef enum { C_NO_OPERATOR, C_OPERATORS(AS_ENUM) } COperator;
#undef AS_ENUM

static inline bool is_comparison(COperator op) { return op >= C_LT && op <= C_NE; }

static inline COperator mirrored_comparison(COperator op) {
    return op == C_LT ? C_GT : op == C_LE ? C_GE : op == C_GT ? C_LT : op == C_GE ? C_LE : op;
}

typedef struct CVariable {
    const char *name;
    const CType *type;
    const struct CVariable *whole; /* the parameter that it is a member of, or NULL; it is then not declared */
    uint32_t alignment;            /* 0 for the type's own */
    uint32_t index;                /* in CBody.variables */
    bool is_parameter;
    bool in_memory; /* its address is taken, so stores and calls may change it */
} CVariable;

typedef enum {
    EXPR_VARIABLE, /* variable */
    EXPR_INTEGER,  /* value, of `type`; spelled as `text` if that is set (a character, NULL, a named constant) */
    EXPR_TEXT,     /* text: a global's name, a function's, or a string or floating literal */
    EXPR_UNARY,    /* op a */
    EXPR_BINARY,   /* a op b */
    EXPR_ASSIGN,   /* a = b, or a op= b */
    EXPR_CHOICE,   /* a ? b : c */
    EXPR_CAST,     /* (type)a */
    EXPR_INDEX,    /* a[b] */
    EXPR_MEMBER,   /* a.text, or a->text if a is a pointer */
    EXPR_CALL,     /* a(arguments) */
    EXPR_COMPOUND, /* (type){arguments} */
    EXPR_TYPE,     /* type, as an argument of va_arg or sizeof */
} CExprKind;

typedef struct CExpr CExpr;
typedef VEC(CExpr *) CExprVec;

struct CExpr {
    CExprKind kind;
    COperator op;
    const CType *type; /* as C sees it */
    CExpr *a, *b, *c;
    CExprVec arguments;
    CVariable *variable;
    const char *text;
    uint64_t value;
    bool is_implicit; /* a cast that assignment performs too; it is left out where C converts to that type */
    bool is_pure;     /* a call that only computes with its arguments */
    uint32_t origin;  /* as of a statement, which it keeps when it moves into another; 0 if it has none */
};

typedef enum {
    STMT_EXPRESSION, /* value; */
    STMT_COMMENT,    /* text, which must be safe inside a comment */
    STMT_ASSEMBLY,   /* __asm__ volatile("text" : outputs : inputs : clobbers); */
    STMT_RETURN,     /* value may be NULL */
    /* The rest are made by structuring. */
    STMT_IF,     /* value, body, otherwise */
    STMT_WHILE,  /* value (NULL for ever), body */
    STMT_DO,     /* body, value */
    STMT_FOR,    /* init, value, step, body */
    STMT_SWITCH, /* value, body */
    STMT_CASE,   /* value, or NULL for default; a range runs from value to step */
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_GOTO,  /* label, a small number; spelled as `text` if that is set */
    STMT_LABEL, /* label */
} CStmtKind;

typedef struct {
    const char *constraint; /* without quotes */
    CExpr *value;
} CAsmOperand;

typedef struct {
    VEC(CAsmOperand) outputs, inputs;
    const char *clobbers; /* as C writes the list, or NULL */
} CAssembly;

typedef struct CStmt CStmt;
typedef VEC(CStmt *) CStmtVec;

struct CStmt {
    CStmtKind kind;
    uint32_t origin; /* the instruction that it came from, from the image's base */
    uint32_t label;
    bool is_final; /* a call that does not return */
    CExpr *value, *init, *step;
    CStmtVec body, otherwise;
    const char *text;
    CAssembly *assembly;
};

typedef struct {
    const char *name;
    const CType *type;          /* a CTYPE_FUNCTION */
    VEC(CVariable *) variables; /* parameters first, in order */
    CStmtVec statements;
} CBody;

/* The variable of `variable = value`; NULL for anything else. */
static inline CVariable *assigned_variable(const CExpr *e) {
    return e && e->kind == EXPR_ASSIGN && !e->op && e->a->kind == EXPR_VARIABLE ? e->a->variable : NULL;
}
