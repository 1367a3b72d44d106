/* decompile.h: phase 3 for the C back end: a linked program to one self-contained C file. */
#pragma once
#include "cgen/unit.h"
#include "engine/program.h"
#include "undo/outline.h"

typedef struct {
    uint32_t functions, failed;
    uint32_t warnings[WARNING_KINDS];
} DecompileCounts;

/* In place of program_link and program_infer_types, if all the C is wanted next: idle workers start on it. */
void decompile_link(Program *p);

/* Writes the functions that start at `selected`, or the whole program if it is NULL, with all that they need in order
 * to compile. A function that fails is marked in the C and counted. The build line calls the file `source_name`, or
 * after the program if that is NULL. Raises any other error. */
DecompileCounts decompile_program(Program *p, const U64Vec *selected, const char *source_name, TextSink *sink,
                                  void *context);
/* The same, with its working memory in `a`: one function leaves nothing anywhere else. With `patterns`, selected
 * functions come out as they do in the whole file. */
DecompileCounts decompile_parts(Program *p, Arena *a, const U64Vec *selected, const Patterns *patterns,
                                const char *source_name, UnitOutput output);

DecompileCounts decompile_files(Program *p, UnitFileVec *files); /* the whole program, a file for each module */

typedef struct {
    Pattern *pattern; /* or NULL */
} FoundPattern;

/* Of all the functions that the whole file may call where they were inlined. */
const Patterns *decompile_patterns(Program *p);

LocalVec decompile_locals(const Program *p, Arena *a, const Patterns *patterns,
                          uint32_t function); /* as its C would have them, in `a` */
