/* function.h: one optimised function to C. Safe to call from many threads. Fails: raises its errors (base/err.h). */
#pragma once
#include "base/text.h"
#include "cgen/source_map.h"
#include "facts/facts.h"
#include "ir/ir.h"

/* Something that the file must have before its functions. */
typedef enum {
    NEED_FEATURE,    /* text is an instruction set extension, as the target attribute names it */
    NEED_HEADER,     /* text is one of the compiler's own headers */
    NEED_TYPE,       /* text is a typedef or struct definition */
    NEED_DEFINITION, /* text is a helper function or macro */
} NeedKind;

typedef struct {
    NeedKind kind;
    const char *text; /* the file has each text once, by kind, and then in order of first need */
} Need;

typedef VEC(Need) NeedVec;

/* The CTYPE_FUNCTION by which a function with this signature is declared and called. */
const CType *cgen_function_type(Arena *a, const Signature *signature, unsigned word, NeedVec *needs);

/* Appends the definition, from its result type to the closing brace; the caller writes `static` and attributes before
 * it. Each warning of `f` becomes a comment at its place. The text and `needs` use f->arena. What the function refers
 * to is left in facts->reads. It discards the nodes and blocks of `f`. */
SourceMap cgen_function(Text *out, Func *f, FactReader *facts, const FunctionFacts *function, NeedVec *needs);

typedef struct {
    const char *identity; /* by which notes know it, or NULL */
    const char *name;
    const CType *type;
} Local;

typedef VEC(Local) LocalVec;

LocalVec cgen_locals(Func *f, FactReader *facts, const FunctionFacts *function); /* the parameters first */
