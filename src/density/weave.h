/* weave.h: joins the functions that can be reached into one graph of runs. Memory: lives in `a`. */
#pragma once
#include "density/graph.h"
#include "density/targets.h"

/* Where the instructions of a run are. */
typedef struct {
    uint64_t address, last;
    uint32_t function; /* NO_FUNCTION for a junction */
} RunOrigin;

typedef struct {
    RunGraph graph;
    VEC(RunOrigin) origins;    /* one for each run */
    VEC(RunOrigin) unresolved; /* the places from which control goes where it could not be followed */
    uint64_t instructions;
    uint32_t functions, escaped_functions;
    uint32_t indirect_sites, open_sites; /* the latter may go to any escaped function */
} Weave;

Weave weave_graph(Arena *a, const Space *space, const FunctionUse *reach);
