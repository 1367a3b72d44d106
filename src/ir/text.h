/* text.h: the IR as text, which parses back. docs/ir.md describes the form.
 * Printing, parsing and printing again gives the same text. Signatures are left out, and of an intrinsic only its
 * name and effects remain. */
#pragma once
#include "base/text.h"
#include "ir/ir.h"

/* A pure node comes just before its first use; unused ones are left out. Scratch memory comes from out->arena. */
void ir_print(Text *out, const Func *f);

/* Builds the function in `a` exactly as it is written, with no folding, and checks it with ir/verify.h.
 * Fails: ERR_MALFORMED, with the line number in `at` (0 for a fault of the whole function); ERR_BUDGET. */
MUST_CHECK Err ir_parse(Arena *a, const char *text, Func **result);
