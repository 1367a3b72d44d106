#include "support/c_graph.h"
#include "base/bits.h"
#include "cgen/structure/rewrite.h"

#include <ctype.h>

typedef struct {
    Arena *arena;
    const char *at;
    CBody *body;
} Parser;

#define AS_ROW(name, spelling, precedence) {C_##name, spelling " ", spelling "= ", precedence},
static const struct {
    COperator op;
    const char *spelling, *assigning;
    int precedence;
} operators[] = {C_OPERATORS(AS_ROW)};

static const char variable_names[] = "abcinmuklxy";

static const CType *type_named(char letter) {
    if (letter == 'x' || letter == 'y') return ctype_float(64, 8);
    return ctype_integer(letter == 'k' ? 8 : letter == 'l' ? 64 : 32, letter != 'u' && letter != 'k', 8);
}

static bool take(Parser *p, const char *token) {
    while (*p->at == ' ') p->at++;
    if (*p->at != *token || strncmp(p->at, token, strlen(token)) != 0) return false;
    p->at += strlen(token);
    return true;
}

static uint64_t take_number(Parser *p) {
    char *end = NULL;
    uint64_t value = (uint64_t)strtoll(p->at, &end, 0);
    REQUIRE(end != p->at);
    p->at = end;
    return value;
}

static const CType *promoted(const CType *x, const CType *y) {
    if (x->kind == CTYPE_FLOAT || y->kind == CTYPE_FLOAT) return type_named('x');
    if (x->size == 8 || y->size == 8) return type_named('l');
    return type_named(x == type_named('u') || y == type_named('u') ? 'u' : 'a');
}

static CExpr *parse_expression(Parser *p, int lowest);

static CExpr *parse_name(Parser *p) {
    size_t length = strspn(p->at, "abcdefghijklmnopqrstuvwxyz");
    REQUIRE(length);
    const char *name = arena_string(p->arena, p->at, length);
    p->at += length;
    if (length == 1 && strchr(variable_names, *name)) {
        CVariable *v = p->body->variables.at[strchr(variable_names, *name) - variable_names];
        CExpr *e = new_expression(p->arena, (CExpr){EXPR_VARIABLE, .type = v->type, .variable = v});
        COperator op = take(p, "++") ? C_POST_INCREMENT : take(p, "--") ? C_POST_DECREMENT : C_NO_OPERATOR;
        return op ? new_expression(p->arena, (CExpr){EXPR_UNARY, op, v->type, e}) : e;
    }
    CExpr call = {EXPR_CALL, .type = type_named('a'), new_expression(p->arena, (CExpr){EXPR_TEXT, .text = name})};
    REQUIRE(take(p, "("));
    for (; !take(p, ")"); take(p, ",")) VEC_PUSH(p->arena, &call.arguments, parse_expression(p, 2));
    return new_expression(p->arena, call);
}

static CExpr *parse_operand(Parser *p) {
    static const char *const casts[] = {"a(int)", "u(unsigned)", "k(char)", "l(long)"};
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        if (take(p, casts[i] + 1))
            return new_expression(p->arena, (CExpr){EXPR_CAST, .type = type_named(casts[i][0]), parse_operand(p)});
    if (take(p, "!")) return new_expression(p->arena, (CExpr){EXPR_UNARY, C_NOT, type_named('a'), parse_operand(p)});
    if (take(p, "(")) {
        CExpr *e = parse_expression(p, 1);
        REQUIRE(take(p, ")"));
        return e;
    }
    if (!isdigit(*p->at) && *p->at != '-') return parse_name(p);
    uint64_t value = take_number(p);
    const CType *type = type_named(take(p, "U") ? 'u' : take(p, "L") ? 'l' : 'a');
    return new_expression(p->arena, (CExpr){EXPR_INTEGER, .type = type, .value = value & bits_mask(8 * type->size)});
}

/* Binary operators have a space after them, which tells `<` from `<=` and `<<`. */
static CExpr *parse_expression(Parser *p, int lowest) {
    CExpr *e = parse_operand(p);
    if (take(p, "= ")) return new_expression(p->arena, (CExpr){EXPR_ASSIGN, 0, e->type, e, parse_expression(p, 2)});
    for (size_t i = C_MUL - 1; i < COUNT_OF(operators); i++) {
        COperator op = operators[i].op;
        if (!is_comparison(op) && take(p, operators[i].assigning))
            return new_expression(p->arena, (CExpr){EXPR_ASSIGN, op, e->type, e, parse_expression(p, 2)});
        if (operators[i].precedence < lowest || !take(p, operators[i].spelling)) continue;
        CExpr *right = parse_expression(p, operators[i].precedence + 1);
        const CType *type = promoted(e->type, op == C_SHL || op == C_SHR ? e->type : right->type);
        if (is_comparison(op) || op == C_LOGICAL_AND || op == C_LOGICAL_OR) type = type_named('a');
        e = new_expression(p->arena, (CExpr){EXPR_BINARY, op, type, e, right});
        i = C_MUL - 2;
    }
    return e;
}

static bool at_line_end(Parser *p) { return take(p, "\n") || !*p->at; }

static uint32_t parse_target(Parser *p, CBlock *b) {
    uint32_t target = (uint32_t)take_number(p);
    VEC_EACH (known, &b->succs)
        if (*known == target) return target;
    VEC_PUSH(p->arena, &b->succs, target);
    return target;
}

static CBlock parse_block(Parser *p) {
    static const char *const endings[] = {[LEAVE_STOP] = "stop",
                                          [LEAVE_JUMP] = "goto",
                                          [LEAVE_BRANCH] = "if",
                                          [LEAVE_SWITCH] = "switch",
                                          [LEAVE_RETURN] = "return"};
    CBlock b = {0};
    while (!take(p, endings[b.leave])) {
        if (b.leave++ < LEAVE_RETURN) continue;
        b.leave = LEAVE_STOP;
        VEC_PUSH(p->arena, &b.statements, new_statement(p->arena, (CStmt){.value = parse_expression(p, 1)}));
        REQUIRE(take(p, ";"));
    }
    if (b.leave == LEAVE_BRANCH || b.leave == LEAVE_SWITCH) b.value = parse_operand(p);
    while (!at_line_end(p)) {
        if (b.leave == LEAVE_RETURN) {
            b.value = parse_expression(p, 1);
        } else if (b.leave == LEAVE_SWITCH) {
            uint64_t value = take_number(p);
            REQUIRE(take(p, ":"));
            VEC_PUSH(p->arena, &b.cases, (CCase){value, parse_target(p, &b)});
        } else {
            parse_target(p, &b);
        }
    }
    return b;
}

CExample c_parse_graph(Arena *a, const char *text) {
    CExample example = {0};
    CType function = {CTYPE_FUNCTION, .target = type_named('a')};
    example.body.type = COPY(a, &function, 1);
    for (uint32_t i = 0; variable_names[i]; i++) {
        char letter = variable_names[i];
        CVariable v = {arena_string(a, &letter, 1), type_named(letter), .index = i, .is_parameter = true,
                       .in_memory = letter == 'm'};
        VEC_PUSH(a, &example.body.variables, COPY(a, &v, 1));
    }
    Parser p = {a, text, &example.body};
    while (*p.at) VEC_PUSH(a, &example.graph, parse_block(&p));
    return example;
}
