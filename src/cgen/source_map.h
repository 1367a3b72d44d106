/* source_map.h: what ties the text of one function to the program. It lives in the text's arena. */
#pragma once
#include "ir/ir.h"

typedef struct {
    uint32_t line; /* from 0 */
    Origin origin;
} LineOrigin;

typedef struct {
    const char *name, *type;
    bool is_parameter;
} MappedVariable;

typedef struct {
    VEC(LineOrigin) lines;         /* sorted, without repeats */
    VEC(MappedVariable) variables; /* those that the text declares, parameters first */
    VEC(Warning) warnings;
} SourceMap;

/* The printer notes the offset in `text` at which each line starts. This turns those into line numbers. */
void source_map_number_lines(SourceMap *map, const char *text);
SourceMap source_map_copy(Arena *a, const SourceMap *map);
