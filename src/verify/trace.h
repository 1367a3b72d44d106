/* trace.h: what one run of the original showed to the world, and whether the rebuilt function shows the same.
 *
 * A run is a row of events: calls, and at last the return. A call is not made. At each event the outside sees the
 * arguments or results, what was stored since the last event, and the locals whose addresses it has been given. */
#pragma once
#include "verify/world.h"

typedef enum { SEEN_TARGET, SEEN_VALUE, SEEN_STORE, SEEN_LOCAL } SeenKind;

/* One word. Addresses in the stack are as they would be with no Junk.shift. */
typedef struct {
    SeenKind kind;
    uint64_t where; /* an address; for an argument or result, as in inputs.h */
    uint64_t bits, mask;
    uint64_t excused; /* bytes that were taken out of the mask, as junk */
    bool is_local_pointer;
    bool is_surplus; /* the link may pass more here than is meant, so what no signature lists may turn up */
} Seen;
typedef VEC(Seen) SeenVec;

typedef struct {
    const Claim *claim;         /* of the callee, or for the return of the function; NULL for an intrinsic */
    const Intrinsic *intrinsic; /* with effects that have no model */
    bool is_return;
    uint64_t likely; /* see Reading */
    Ref call;
    uint32_t block;              /* of the return */
    uint64_t unmodelled, course; /* as the World had them */
    uint32_t cells_read;         /* by then */
    bool touched_null, was_handed_local;
    SeenVec seen;
    SeenVec filled; /* what the call left in locals, as far as the run went on to read it */
} Event;

typedef struct {
    VEC(Event) events;
    RunEnd end;
    uint64_t steps;
} Trace;

/* What a run of the original finds where nothing is defined. See world_junk. */
typedef struct {
    uint64_t undefined;
    uint64_t unclaimed; /* in the registers that no signature lists */
    uint32_t shift;     /* of the stack */
} Junk;

/* A function that is ready to run. */
typedef struct {
    const Func *f;
    Interpreter *interpreter;
} Runnable;

typedef struct {
    uint32_t function, depth;
    Runnable runnable;
} Helper;

/* The two versions of one function. */
typedef struct {
    Arena *arena;
    const Claims *claims;
    const Claim *claim;
    Runnable versions[SIDES];
    VEC(Helper) helpers; /* functions that only the rebuilt program has, as they come to be called */
    Map needed;          /* for a callee and one of its parameters, 1 + whether it is needed */
} Subject;

/* Runs the original. `steering` may be NULL. The trace lives in `a`. */
Trace trace_record(Arena *a, const Subject *subject, Inputs *inputs, Junk junk, Steering *steering,
                   uint64_t most_steps);

typedef enum {
    MISMATCH_NONE,
    MISMATCH_WORD,  /* `seen` is what the original showed, or had in a word that only the rebuilt one stored to */
    MISMATCH_EVENT, /* one calls, with `actual` as the target, where the other returns */
    MISMATCH_NULL,  /* only the rebuilt one follows a null pointer */
    MISMATCH_END,   /* the rebuilt one comes to `end` instead */
} MismatchKind;

typedef struct {
    MismatchKind kind;
    uint32_t event;
    Seen seen;
    uint64_t actual;
    const Intrinsic *intrinsic; /* that it calls, if it has no target */
    RunEnd end;
    bool is_unmodelled; /* by then, the two had used different operations whose meaning we do not know */
} Mismatch;

/* Runs the rebuilt function, as far as the trace goes. Adds the steps that it took to *steps. */
Mismatch trace_replay(Arena *a, Subject *subject, Inputs *inputs, const Trace *trace, Steering *steering,
                      uint64_t *steps);

/* The slots in which an intrinsic's arguments are seen and its results are made up. */
static inline Slot trace_slot(const IntrinsicOperand *operand) {
    return (Slot){.kind = operand->bits == 80 ? SLOT_FLOAT : SLOT_INTEGER, .bits = MAX(operand->bits, 8)};
}
