/* print.h: the C syntax tree as text. */
#pragma once
#include "cgen/source_map.h"
#include "cgen/syntax.h"
#include "facts/facts.h"

enum { PRINT_WRAP_COLUMN = 88 }; /* no line of a body is broken before it */

void print_declaration(Text *out, const CType *type, const char *name); /* an empty name gives the type's name */
void print_expression(Text *out, const CExpr *e);
/* A quoted literal that holds exactly these bytes, whatever they are, and then a terminator. */
void print_string_datum(Text *out, const Datum *datum); /* narrow or wide */
void print_string_literal(Text *out, const uint8_t *bytes, size_t length);
/* From "{" to "}", with declarations of the variables that the statements mention. The map's lines count from the
 * start of `out`. */
SourceMap print_body(Text *out, const CBody *body);
