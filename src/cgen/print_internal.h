/* print_internal.h: what the printer's files share. */
#pragma once
#include "cgen/print.h"

typedef struct {
    Text *out;
    uint32_t indent;     /* in levels */
    uint32_t line_start; /* in `out` */
    bool wraps;          /* long lines are broken */
    SourceMap *map;      /* or NULL */
} Printer;

/* How the place of an integer literal affects its spelling. */
typedef enum {
    LITERAL_CONVERTED = 1, /* C converts it to its own type anyway, so it needs no suffix */
    LITERAL_MASK = 2,      /* it is a pattern of bits */
    LITERAL_MAGNITUDE = 4, /* an unsigned one must not look negative */
} LiteralPlace;

void print_new_line(Printer *p);
void print_note_origin(Printer *p, Origin origin); /* of the current line; 0 is none */

/* `converted_to` is the type to which C converts the value there, or NULL. */
void print_full_expression(Printer *p, const CExpr *e, const CType *converted_to);
void print_condition(Printer *p, const CExpr *e); /* with its parentheses */
void print_initializer(Printer *p, const CExpr *e, const CType *type);

void print_integer(Text *out, const CExpr *e, unsigned place);
bool integer_has_prefix(const CExpr *e); /* it may be spelled with a sign or a cast */

/* A declaration is a specifier, a space and a declarator; several declarators may share one specifier. */
const CType *specifier_of(const CType *type);
void print_specifier(Text *out, const CType *specifier);
void print_declarator(Text *out, const CType *type, const char *name);

/* For each variable, the assignment or `for` that can declare it. */
typedef struct {
    bool is_mentioned;
    const CStmt *declared_by; /* NULL if it must be declared at the top */
} Placement;

Placement *place_declarations(Arena *a, const CBody *body);
