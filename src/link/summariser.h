/* summariser.h: the state of summarising one function. Private to src/link. */
#pragma once
#include "link/flow.h"
#include "opt/demand.h"
#include "ssa/ssa.h"

typedef struct {
    const Func *f;
    const Facts *facts;
    const Abi *abi;
    const SsaReport *report;
    FlowSummary flow;
    const uint16_t *demand; /* for each node, what is needed whatever the link finds */
    const uint32_t *uses;   /* from ir_count_uses */
    uint32_t *vertex_of;    /* for each node, or 0 */
    uint32_t *site_of;      /* for each call with a probe, counting from 1 */
    bool *is_float;         /* for each node: something makes or uses it as one */
    RefVec unexpanded;
} Summariser;

/* Fills the flow's reach_uses and data_conditions, and gives the data uses, in the function's arena. */
void summarise_pointers(Summariser *s, Summary *summary);
uint32_t summarise_callee(const Summariser *s, Ref call); /* as Site.callee */
void summarise_reduce(Summariser *s);                     /* the finished graph, which renumbers its vertices */
TargetHolder summarise_target(const Func *f, Ref target);
void summarise_adjoining(Summariser *s); /* fills flow.adjoining_vectors */
void summarise_pairs(Summariser *s);     /* adds to flow.wide_arguments */
