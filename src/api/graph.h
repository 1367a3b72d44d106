/* graph.h: the call graph and the references, as the public calls give them. Private to src/api. */
#pragma once
#include "api/handle.h"

typedef struct Graph {
    VEC(DecantNode) nodes;
    DecantNode **node_of; /* for each of facts.functions; NULL for a stub */
    VEC(DecantReference) references;
} Graph;

const Graph *graph_of(Decant *d); /* made once. Raises its errors */
DecantValue graph_value(const Program *p, uint64_t address);
const Symbol *graph_symbol_around(const Image *image, uint64_t address); /* or NULL */
