/* summary.h: all that the link knows of one function. It never sees a body. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

typedef enum {
    DATA_LOADED, /* directly, `size` bytes */
    DATA_STORED,
    DATA_INDEXED,  /* loaded or stored with a variable added to it; `size` is that of the access */
    DATA_ARGUMENT, /* passed as it is to `callee` (0 if the call is indirect), as parameter `size` */
    DATA_COMPARED,
    DATA_ESCAPES, /* anything else: stored, returned, merged in a phi, or used in other arithmetic */
} DataUseKind;

typedef struct {
    uint64_t anchor; /* 0 for thread-local data */
    int32_t offset;
    uint16_t size;
    uint8_t kind;  /* a DataUseKind */
    bool is_float; /* the value that was loaded or stored is used or made as one */
    uint64_t callee;
} DataUse;

typedef struct FlowSummary FlowSummary;         /* link/flow.h */
typedef struct TypeConstraints TypeConstraints; /* types/constraints.h */

typedef struct {
    VEC(DataUse) data_uses;  /* of every OP_ADDR and OP_TLS but the targets of calls, without repeats */
    U64Vec callees;          /* of the direct calls that only the link understands */
    bool is_made;            /* or else it is empty */
    const FlowSummary *flow; /* these two may be freed, and NULL, once they have been linked */
    const TypeConstraints *types;
} Summary;
