#include "cgen/print_internal.h"
#include "types/macros.h"

enum { ANY = 1, ASSIGNMENT = 2, CHOICE = 3, PREFIX = 14, POSTFIX = 15, PRIMARY = 16, ALWAYS_ENCLOSED = 17 };
enum { INDENT_WIDTH = 4 };

#define AS_INFO(name, spelling, precedence) [C_##name] = {spelling, precedence},
static const struct {
    const char *spelling;
    unsigned precedence;
} operators[] = {[C_NO_OPERATOR] = {"", 0}, C_OPERATORS(AS_INFO)};
#undef AS_INFO

static void print_operand(Printer *p, const CExpr *e, unsigned lowest, unsigned place);

void print_new_line(Printer *p) {
    Text *out = p->out;
    size_t width = (size_t)INDENT_WIDTH * p->indent;
    VEC_REGROW(out->arena, out, width + 2 + out->count / 64); /* so that a long text grows only here */
    out->at[out->count++] = '\n';
    p->line_start = out->count;
    memset(out->at + out->count, ' ', width);
    out->count += (uint32_t)width;
}

void print_note_origin(Printer *p, Origin origin) {
    if (!origin || !p->map) return;
    const LineOrigin *last = p->map->lines.count ? &VEC_LAST(&p->map->lines) : NULL;
    if (!last || last->line != p->line_start || last->origin != origin)
        VEC_PUSH(p->out->arena, &p->map->lines, (LineOrigin){p->line_start, origin});
}

static void print_space_or_wrap(Printer *p, unsigned slack) {
    if (!p->wraps || p->out->count - p->line_start < PRINT_WRAP_COLUMN + slack) {
        text_char(p->out, ' ');
        return;
    }
    p->indent += 2;
    print_new_line(p);
    p->indent -= 2;
}

static unsigned precedence_of(const CExpr *e) {
    switch (e->kind) {
    case EXPR_INTEGER: return integer_has_prefix(e) ? PREFIX : PRIMARY;
    case EXPR_TEXT: return e->text[0] == '-' ? PREFIX : PRIMARY;
    case EXPR_UNARY:
    case EXPR_BINARY: return operators[e->op].precedence;
    case EXPR_ASSIGN: return ASSIGNMENT;
    case EXPR_CHOICE: return CHOICE;
    case EXPR_CAST: return PREFIX;
    default: return POSTFIX;
    }
}

static bool is_bitwise(COperator op) { return op == C_AND || op == C_XOR || op == C_OR; }
static bool is_shift(COperator op) { return op == C_SHL || op == C_SHR; }

/* The parentheses that C does not need but -Wparentheses and readers do. */
static bool is_unclear(COperator outer, const CExpr *inner) {
    if (inner->kind == EXPR_UNARY) return inner->op == C_NOT && (is_comparison(outer) || is_bitwise(outer));
    if (inner->kind != EXPR_BINARY) return false;
    if (is_comparison(outer)) return is_comparison(inner->op);
    if (is_shift(outer)) return inner->op == C_ADD || inner->op == C_SUB;
    if (is_bitwise(outer)) return inner->op != outer && !is_shift(inner->op) && operators[inner->op].precedence < 13;
    return outer == C_LOGICAL_OR && inner->op == C_LOGICAL_AND;
}

static bool is_like(const CType *x, const CType *y) {
    return x && y && x->kind == y->kind && x->size == y->size && x->is_signed == y->is_signed;
}

static unsigned place_converting_to(const CType *type, const CExpr *e) {
    return e->kind == EXPR_INTEGER && is_like(type, e->type) ? LITERAL_CONVERTED : 0;
}

/* The place of `e` as an operand of `op`, beside `other`. */
static unsigned place_beside(COperator op, const CExpr *e, const CExpr *other) {
    if (e->kind != EXPR_INTEGER) return 0;
    unsigned place = is_bitwise(op) ? LITERAL_MASK : 0;
    if (op == C_DIV || op == C_REM || (op >= C_LT && op <= C_GE)) place |= LITERAL_MAGNITUDE;
    if (other->kind == EXPR_INTEGER || is_shift(op) || op == C_COMMA) return place;
    if (other->type && other->type->kind == CTYPE_POINTER && (op == C_ADD || op == C_SUB) && e->value <= INT32_MAX)
        return LITERAL_CONVERTED;
    return place | place_converting_to(other->type, e);
}

/* Only the value of a small index or shift count matters, not its type. */
static unsigned place_as_count(const CExpr *e) { return e->value <= INT32_MAX ? LITERAL_CONVERTED : 0; }

static void print_binary(Printer *p, const CExpr *e) {
    COperator op = e->op;
    unsigned precedence = operators[op].precedence;
    bool is_logical = op == C_LOGICAL_AND || op == C_LOGICAL_OR;
    print_operand(p, e->a, is_unclear(op, e->a) ? ALWAYS_ENCLOSED : precedence, place_beside(op, e->a, e->b));
    if (op != C_COMMA) text_char(p->out, ' ');
    text_add(p->out, operators[op].spelling);
    print_space_or_wrap(p, is_logical ? 0 : 24);
    bool associates = is_logical || op == C_COMMA;
    bool unclear = is_unclear(op, e->b) && !(e->b->kind == EXPR_UNARY && is_comparison(op));
    print_operand(p, e->b, unclear ? ALWAYS_ENCLOSED : precedence + !associates,
                  is_shift(op) ? place_as_count(e->b) : place_beside(op, e->b, e->a));
}

static void print_unary(Printer *p, const CExpr *e) {
    const char *spelling = operators[e->op].spelling;
    if (operators[e->op].precedence == POSTFIX) {
        print_operand(p, e->a, POSTFIX, 0);
        text_add(p->out, spelling);
        return;
    }
    text_add(p->out, spelling);
    bool may_repeat_minus = e->op == C_NEGATE && precedence_of(e->a) == PREFIX && e->a->kind != EXPR_CAST &&
                            (e->a->kind != EXPR_UNARY || e->a->op == C_NEGATE || e->a->op == C_PRE_DECREMENT);
    print_operand(p, e->a, may_repeat_minus ? ALWAYS_ENCLOSED : PREFIX, 0);
}

static void print_assignment(Printer *p, const CExpr *e) {
    print_operand(p, e->a, PREFIX, 0);
    text_char(p->out, ' ');
    text_add(p->out, operators[e->op].spelling);
    text_add(p->out, "= ");
    print_operand(p, e->b, ASSIGNMENT, is_shift(e->op) ? place_as_count(e->b) : place_beside(e->op, e->b, e->a));
}

static void print_choice(Printer *p, const CExpr *e) {
    print_operand(p, e->a, CHOICE + 1, 0);
    text_add(p->out, " ? ");
    print_operand(p, e->b, CHOICE + 1, place_beside(C_NO_OPERATOR, e->b, e->c));
    text_add(p->out, " :");
    print_space_or_wrap(p, 0);
    print_operand(p, e->c, CHOICE, place_beside(C_NO_OPERATOR, e->c, e->b));
}

static void print_arguments(Printer *p, const CExprVec *arguments, const CType *callee) {
    if (callee && callee->kind == CTYPE_POINTER) callee = callee->target;
    uint32_t declared = callee && callee->kind == CTYPE_FUNCTION ? callee->count : 0;
    for (uint32_t i = 0; i < arguments->count; i++) {
        if (i) {
            text_char(p->out, ',');
            print_space_or_wrap(p, 12);
        }
        print_initializer(p, arguments->at[i], i < declared ? callee->members[i].type : NULL);
    }
}

/* Many of the compilers' intrinsics are macros, and braces do not hide commas from the preprocessor. */
static bool is_intrinsic(const CExpr *callee) {
    return callee->kind == EXPR_TEXT && strncmp(callee->text, "_mm", 3) == 0;
}

static bool looks_like_macro(const CExpr *callee) {
    return (callee->kind == EXPR_MEMBER && library_macros_have(callee->text)) ||
           (callee->kind == EXPR_VARIABLE && library_macros_have(callee->variable->name));
}

static bool shows_comma(const CExpr *e) {
    if (!e || e->kind == EXPR_CALL) return false;
    if (e->kind == EXPR_COMPOUND)
        return e->arguments.count > 1 || (e->arguments.count && shows_comma(e->arguments.at[0]));
    return shows_comma(e->a) || shows_comma(e->b) || shows_comma(e->c);
}

static void print_macro_arguments(Printer *p, const CExprVec *arguments) {
    for (uint32_t i = 0; i < arguments->count; i++) {
        bool enclose = shows_comma(arguments->at[i]);
        if (i) text_add(p->out, ", ");
        if (enclose) text_char(p->out, '(');
        print_initializer(p, arguments->at[i], NULL);
        if (enclose) text_char(p->out, ')');
    }
}

static void print_enclosed_type(Printer *p, const CType *type) {
    text_char(p->out, '(');
    print_declaration(p->out, type, "");
    text_char(p->out, ')');
}

/* The parameter whose members a compound literal lists in order, or NULL. */
static const CVariable *copied_whole(const CExpr *e) {
    const CVariable *whole =
        e->arguments.count && e->arguments.at[0]->kind == EXPR_VARIABLE ? e->arguments.at[0]->variable->whole : NULL;
    if (!whole || !ctype_equal(whole->type, e->type)) return NULL;
    for (uint32_t i = 0; i < e->arguments.count; i++) {
        const CExpr *member = e->arguments.at[i];
        if (member->kind != EXPR_VARIABLE || member->variable->whole != whole ||
            member->variable->name != whole->type->members[i].name)
            return NULL;
    }
    return whole;
}

static void print_compound(Printer *p, const CExpr *e) {
    const CVariable *whole = copied_whole(e);
    if (whole) {
        text_add(p->out, whole->name);
        return;
    }
    print_enclosed_type(p, e->type);
    text_char(p->out, '{');
    print_arguments(p, &e->arguments, NULL);
    text_char(p->out, '}');
}

static void print_bare(Printer *p, const CExpr *e, unsigned place) {
    Text *out = p->out;
    switch (e->kind) {
    case EXPR_VARIABLE:
        if (e->variable->whole) text_format(out, "%s.", e->variable->whole->name);
        text_add(out, e->variable->name);
        break;
    case EXPR_INTEGER: print_integer(out, e, place); break;
    case EXPR_TEXT: text_add(out, e->text); break;
    case EXPR_UNARY: print_unary(p, e); break;
    case EXPR_BINARY: print_binary(p, e); break;
    case EXPR_ASSIGN: print_assignment(p, e); break;
    case EXPR_CHOICE: print_choice(p, e); break;
    case EXPR_CAST:
        print_enclosed_type(p, e->type);
        print_operand(p, e->a, PREFIX, 0);
        break;
    case EXPR_INDEX:
        print_operand(p, e->a, POSTFIX, 0);
        text_char(out, '[');
        print_operand(p, e->b, ASSIGNMENT,
                      e->b->type && e->b->type->is_signed ? LITERAL_CONVERTED : place_as_count(e->b));
        text_char(out, ']');
        break;
    case EXPR_MEMBER:
        print_operand(p, e->a, POSTFIX, 0);
        text_add(out, e->a->type && e->a->type->kind == CTYPE_POINTER ? "->" : ".");
        text_add(out, e->text);
        break;
    case EXPR_CALL:
        print_operand(p, e->a, looks_like_macro(e->a) ? ALWAYS_ENCLOSED : POSTFIX, 0);
        text_char(out, '(');
        if (is_intrinsic(e->a))
            print_macro_arguments(p, &e->arguments);
        else
            print_arguments(p, &e->arguments, e->a->type);
        text_char(out, ')');
        break;
    case EXPR_COMPOUND: print_compound(p, e); break;
    case EXPR_TYPE: print_declaration(out, e->type, ""); break;
    }
}

static void print_operand(Printer *p, const CExpr *e, unsigned lowest, unsigned place) {
    bool enclosed = precedence_of(e) < lowest;
    print_note_origin(p, e->origin);
    if (enclosed) text_char(p->out, '(');
    print_bare(p, e, place);
    if (enclosed) text_char(p->out, ')');
}

void print_initializer(Printer *p, const CExpr *e, const CType *type) {
    print_operand(p, e, ASSIGNMENT, place_converting_to(type, e));
}

void print_full_expression(Printer *p, const CExpr *e, const CType *converted_to) {
    if (e->is_implicit && converted_to && ctype_equal(e->type, converted_to)) e = e->a;
    print_operand(p, e, ANY, place_converting_to(converted_to, e));
}

void print_condition(Printer *p, const CExpr *e) {
    text_char(p->out, '(');
    print_operand(p, e, e->kind == EXPR_ASSIGN && !e->op ? ALWAYS_ENCLOSED : ANY, 0);
    text_char(p->out, ')');
}

void print_expression(Text *out, const CExpr *e) { print_full_expression(&(Printer){.out = out}, e, NULL); }
