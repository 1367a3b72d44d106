/* density.h: the reports of the density command, as text and as JSON. */
#pragma once
#include "cli.h"

typedef struct {
    bool is_set, is_exceeded;
    unsigned peak;
} Limit;

/* The static peaks of a traced program. */
typedef struct {
    bool is_known;
    unsigned peak, returns_peak;
} Bound;

typedef struct {
    DecantTrace trace;
    const DecantTracedProgram *densest;
    unsigned returns_peak;
    Bound *bounds; /* for each program */
    Bound overall;
    Limit limit;
} TraceReport;

void density_print(FILE *out, const DecantDensity *density, Limit limit);
json_t *density_json(const DecantDensity *density, Limit limit);
void trace_print(FILE *out, const TraceReport *report);
json_t *trace_json(const TraceReport *report);
