#include "base/map.h"
#include "cgen/print_internal.h"

enum { DECLARATION_COLUMNS = 100 };

typedef struct {
    Printer printer;
    const Placement *placements;
    const CType *result;
} BodyPrinter;

static void print_list(BodyPrinter *b, const CStmtVec *list, const CType *switched);

static bool declares(const BodyPrinter *b, const CStmt *s, const CExpr *e) {
    const CVariable *v = assigned_variable(e);
    return v && b->placements[v->index].declared_by == s;
}

static void print_step(BodyPrinter *b, const CStmt *s, const CExpr *e) {
    Printer *p = &b->printer;
    if (!declares(b, s, e)) {
        print_full_expression(p, e, NULL);
        return;
    }
    const CVariable *v = e->a->variable;
    print_declaration(p->out, v->type, v->name);
    text_add(p->out, " = ");
    print_initializer(p, e->b, v->type);
}

static bool is_simple(const BodyPrinter *b, const CStmtVec *list) {
    if (list->count != 1) return false;
    const CStmt *s = list->at[0];
    if (s->kind == STMT_EXPRESSION) return !declares(b, s, s->value);
    return s->kind == STMT_RETURN || s->kind == STMT_BREAK || s->kind == STMT_CONTINUE || s->kind == STMT_GOTO ||
           s->kind == STMT_ASSEMBLY;
}

/* Prints what an `if` or a loop controls, and tells whether that ended in a brace. */
static bool print_block(BodyPrinter *b, const CStmtVec *list, const CType *switched) {
    Printer *p = &b->printer;
    bool braces = switched || !is_simple(b, list);
    if (braces) text_add(p->out, " {");
    p->indent++;
    print_list(b, list, switched);
    p->indent--;
    if (!braces) return false;
    if (list->count) print_new_line(p);
    text_char(p->out, '}');
    return true;
}

static void print_block_then(BodyPrinter *b, const CStmtVec *list, const char *keyword) {
    if (print_block(b, list, NULL))
        text_char(b->printer.out, ' ');
    else
        print_new_line(&b->printer);
    text_add(b->printer.out, keyword);
}

static void print_if(BodyPrinter *b, const CStmt *s) {
    for (;; s = s->otherwise.at[0]) {
        text_add(b->printer.out, "if ");
        print_condition(&b->printer, s->value);
        if (!s->otherwise.count) {
            print_block(b, &s->body, NULL);
            return;
        }
        print_block_then(b, &s->body, "else");
        if (s->otherwise.count != 1 || s->otherwise.at[0]->kind != STMT_IF) break;
        text_char(b->printer.out, ' ');
    }
    print_block(b, &s->otherwise, NULL);
}

static void print_for(BodyPrinter *b, const CStmt *s) {
    Printer *p = &b->printer;
    text_add(p->out, "for (");
    if (s->init) print_step(b, s, s->init);
    text_add(p->out, s->value ? "; " : ";");
    if (s->value && assigned_variable(s->value))
        print_condition(p, s->value);
    else if (s->value)
        print_full_expression(p, s->value, NULL);
    text_add(p->out, s->step ? "; " : ";");
    if (s->step) print_full_expression(p, s->step, NULL);
    text_char(p->out, ')');
}

/* Text that comes with its quotes is kept as it is. */
static void print_quoted(Text *out, const char *text) {
    if (text[0] == '"')
        text_add(out, text);
    else
        print_string_literal(out, (const uint8_t *)text, strlen(text));
}

static void print_assembly_operands(Printer *p, const CAsmOperand *operands, uint32_t count) {
    text_add(p->out, " :");
    for (uint32_t i = 0; i < count; i++) {
        text_add(p->out, i ? ", " : " ");
        print_quoted(p->out, operands[i].constraint);
        text_char(p->out, '(');
        print_full_expression(p, operands[i].value, NULL);
        text_char(p->out, ')');
    }
}

static void print_assembly(Printer *p, const CStmt *s) {
    const CAssembly *assembly = s->assembly;
    text_add(p->out, "__asm__ volatile(");
    print_quoted(p->out, s->text);
    if (assembly) {
        print_assembly_operands(p, assembly->outputs.at, assembly->outputs.count);
        if (assembly->inputs.count || assembly->clobbers)
            print_assembly_operands(p, assembly->inputs.at, assembly->inputs.count);
        if (assembly->clobbers) {
            text_add(p->out, " : ");
            text_add(p->out, assembly->clobbers);
        }
    }
    text_add(p->out, ");");
}

static void print_label_name(Text *out, const CStmt *s) {
    text_add(out, s->text ? s->text : "label_");
    if (!s->text) text_decimal(out, s->label);
}

static void print_statement(BodyPrinter *b, const CStmt *s, const CType *switched) {
    Printer *p = &b->printer;
    Text *out = p->out;
    if (s->kind <= STMT_RETURN) print_note_origin(p, s->origin);
    switch (s->kind) {
    case STMT_EXPRESSION:
        print_step(b, s, s->value);
        text_char(out, ';');
        break;
    case STMT_COMMENT:
        text_add(out, "/* ");
        text_add(out, s->text);
        text_add(out, " */");
        break;
    case STMT_ASSEMBLY: print_assembly(p, s); break;
    case STMT_RETURN:
        text_add(out, s->value ? "return " : "return");
        if (s->value) print_full_expression(p, s->value, b->result);
        text_char(out, ';');
        break;
    case STMT_IF: print_if(b, s); break;
    case STMT_WHILE:
        text_add(out, s->value ? "while " : "while (1)");
        if (s->value) print_condition(p, s->value);
        print_block(b, &s->body, NULL);
        break;
    case STMT_DO:
        text_add(out, "do");
        print_block_then(b, &s->body, "while ");
        print_condition(p, s->value);
        text_char(out, ';');
        break;
    case STMT_FOR:
        print_for(b, s);
        print_block(b, &s->body, NULL);
        break;
    case STMT_SWITCH:
        text_add(out, "switch (");
        print_full_expression(p, s->value, NULL);
        text_char(out, ')');
        print_block(b, &s->body, s->value->type);
        break;
    case STMT_CASE:
        text_add(out, s->value ? "case " : "default");
        if (s->value) print_full_expression(p, s->value, switched);
        if (s->step) {
            text_add(out, " ... ");
            print_full_expression(p, s->step, switched);
        }
        text_char(out, ':');
        break;
    case STMT_BREAK: text_add(out, "break;"); break;
    case STMT_CONTINUE: text_add(out, "continue;"); break;
    case STMT_GOTO:
        text_add(out, "goto ");
        print_label_name(out, s);
        text_char(out, ';');
        break;
    case STMT_LABEL:
        print_label_name(out, s);
        text_char(out, ':');
        break;
    }
}

static void print_list(BodyPrinter *b, const CStmtVec *list, const CType *switched) {
    Printer *p = &b->printer;
    bool label_is_bare = false;
    VEC_EACH (item, list) {
        bool is_label = (*item)->kind == STMT_LABEL || (*item)->kind == STMT_CASE;
        p->indent -= is_label;
        print_new_line(p);
        p->indent += is_label;
        print_statement(b, *item, switched);
        if ((*item)->kind != STMT_COMMENT) label_is_bare = is_label;
    }
    if (label_is_bare) text_char(p->out, ';');
}

/* Variables with one specifier share a line. An array, a struct or an aligned variable has a line to itself. */
static const CType *shared_specifier(const CVariable *v) {
    const CType *specifier = specifier_of(v->type);
    bool alone = v->alignment || !specifier->name || v->type->kind == CTYPE_ARRAY || v->type->kind == CTYPE_STRUCT;
    return alone ? NULL : specifier;
}

static uint64_t specifier_key(const CType *specifier) {
    uint64_t key = 1 + specifier->is_const + 2U * specifier->is_volatile;
    for (const char *c = specifier->name; *c; c++) key = hash_mix(key << 8 ^ key >> 56 ^ (uint8_t)*c);
    return key;
}

static void print_group(Printer *p, const CBody *body, uint32_t first, const uint32_t *next) {
    uint32_t i = first;
    do {
        const CVariable *v = body->variables.at[i];
        if (i != first && p->out->count - p->line_start < DECLARATION_COLUMNS) {
            text_add(p->out, ", ");
            print_declarator(p->out, v->type, v->name);
        } else {
            if (i != first) text_char(p->out, ';');
            print_new_line(p);
            if (v->alignment) text_format(p->out, "_Alignas(%u) ", v->alignment);
            print_declaration(p->out, v->type, v->name);
        }
        i = next[i];
    } while (i);
    text_char(p->out, ';');
}

static void print_declarations(BodyPrinter *b, const CBody *body) {
    Printer *p = &b->printer;
    Arena *a = p->out->arena;
    uint32_t *next = NEW(a, uint32_t, body->variables.count);
    U32Vec groups = {0};
    Map last_of_group = {0};
    for (uint32_t i = 0; i < body->variables.count; i++) {
        const CVariable *v = body->variables.at[i];
        if (v->is_parameter || !b->placements[i].is_mentioned || b->placements[i].declared_by) continue;
        const CType *specifier = shared_specifier(v);
        uint64_t key = specifier ? specifier_key(specifier) : 0;
        uint32_t last = specifier ? map_get(&last_of_group, key) : 0;
        if (last && ctype_equal(specifier, specifier_of(body->variables.at[last - 1]->type)))
            next[last - 1] = i;
        else
            VEC_PUSH(a, &groups, i);
        if (specifier) map_put(a, &last_of_group, key, i + 1);
    }
    VEC_EACH (first, &groups) print_group(p, body, *first, next);
    if (groups.count) text_char(p->out, '\n');
}

static void map_variables(Arena *a, const CBody *body, const Placement *placements, SourceMap *map) {
    VEC_EACH (each, &body->variables) {
        const CVariable *v = *each;
        if (v->whole || (!v->is_parameter && !placements[v->index].is_mentioned)) continue;
        Text type = {.arena = a};
        print_declaration(&type, v->type, "");
        VEC_PUSH(a, &map->variables, (MappedVariable){v->name, text_string(&type), v->is_parameter});
    }
}

SourceMap print_body(Text *out, const CBody *body) {
    SourceMap map = {0};
    BodyPrinter b = {
        {out, 1, out->count, true, &map}, place_declarations(out->arena, body), body->type ? body->type->target : NULL};
    text_char(out, '{');
    print_declarations(&b, body);
    print_list(&b, &body->statements, NULL);
    text_add(out, "\n}");
    source_map_number_lines(&map, out->at);
    map_variables(out->arena, body, b.placements, &map);
    return map;
}
