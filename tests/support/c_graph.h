/* c_graph.h: graphs of straight-line C, written as text, and an interpreter for them before and after structuring.
 *
 * A line is a block, numbered from 0. It has statements, each with its semicolon, and then one of
 *     goto 3        if (x) 1 2        switch (x) 10:1 11:2        return x        return        stop
 * Expressions are C. The variables are `int a, b, c, i, n, m` (m lives in memory), `unsigned u`, `unsigned char k`,
 * `long l` and `double x, y`; the casts are (int), (unsigned), (char) and (long). Any longer name, or f or g, is a
 * function: calling one is recorded, and changes m. */
#pragma once
#include "cgen/structure.h"

typedef struct {
    CGraph graph;
    CBody body;
} CExample;

CExample c_parse_graph(Arena *a, const char *text);

typedef struct {
    U64Vec events; /* the calls, and then the result */
    bool finished; /* within its steps */
} CTrace;

CTrace c_run_graph(Arena *a, const CGraph *graph, uint64_t seed, uint32_t steps);
CTrace c_run_statements(Arena *a, const CStmtVec *statements, uint64_t seed, uint32_t steps);
