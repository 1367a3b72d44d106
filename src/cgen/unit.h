/* unit.h: everything in the C file that is not a function's body.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "cgen/function.h"
#include "facts/data.h"
#include "load/image.h"

/* What phase 3 made of one function. */
typedef struct {
    const char *text; /* as cgen_function gives it; NULL if the function is not to be defined, or failed */
    uint32_t length;
    const char *failure;     /* why it failed, in our own words; NULL if it did not */
    const char *obfuscation; /* as in Func */
    NeedVec needs;
    VEC(FactRead) reads;
    uint32_t warnings[WARNING_KINDS];
    SourceMap map;
} FunctionText;

typedef void TextSink(void *context, const char *bytes, size_t length);

typedef struct {
    TextSink *sink;
    void *context;
    /* If set, called before the blank line above each definition, and with no text before the file's ending. */
    void (*start_part)(void *context, uint32_t function, const FunctionText *text);
} UnitOutput;

/* A piece of a function's text, as the file for this platform spells it. */
const char *unit_spelling(Arena *a, const Image *image, const char *text);

/* Writes the file. `functions` has an entry for each of facts->functions that has a shape. If not `is_whole`, the file
 * is only meant to compile, and not to link. Gives how many things it marked as uncertain outside the functions. */
uint32_t unit_write(Arena *a, Pool *pool, const Image *image, const Facts *facts, const FunctionText *functions,
                    bool is_whole, const char *source_name, UnitOutput output);

typedef struct {
    const char *name, *text;
    size_t length;
} UnitFile;

typedef VEC(UnitFile) UnitFileVec;

/* The whole program as a file for each module, a header and a Makefile. */
UnitFileVec unit_write_files(Arena *a, Pool *pool, const Image *image, const Facts *facts,
                             const FunctionText *functions, uint32_t *uncertain);
