/* tracer.h: follows one function's control flow, as far as the atlas allows. Private to src/shape. */
#pragma once
#include "shape/atlas.h"
#include "x86/frame.h"
#include "x86/slice.h"

/* What a trace may cost for each byte of its home before it is cut short. Compiled code needs about a third of 1. */
enum { WORK_PER_BYTE = 4 };

typedef enum {
    TRACE_IN_BATCH, /* may be cut short, and must then be made again alone */
    TRACE_PROBE,    /* the same, for trace_probe */
    TRACE_ALONE,
} TraceMode;

/* Reads the atlas and writes only to the worker's arenas; the result lives in `interim`, and its shape's lists in
 * `keep`. A function that runs out of budget gets a single END_UNRESOLVED block. */
Trace *trace_function(const Atlas *atlas, Worker *worker, uint64_t address, TraceMode mode);
/* The same for a function that nothing refers to, from the start of `home`, which ends where atlas_limit says.
 * It is cut short once it costs `allowance`. Needs MARK_COVERED to be up to date. */
Trace *trace_probe(const Atlas *atlas, Worker *worker, Extent home, uint64_t allowance);

/* The rest is shared by the files of the tracer. */

typedef struct {
    uint32_t step;
    TableJump table;
    bool is_table;   /* each target belongs to one entry of `table`, rather than being a label */
    bool is_landing; /* no jump, but a save of the stack pointer: see landings.c */
    uint64_t callee; /* of a tail call through the GOT */
    U64Vec addresses;
    U32Vec targets; /* the step of each address */
} IndirectJump;

typedef struct {
    uint32_t step;
    uint64_t target;
    Behaviour behaviour;
} CallSite;

/* What earlier passes over the function showed, by address. */
typedef struct {
    Map pops;         /* call -> 1 + the bytes that it pops */
    Map dead_ends;    /* calls that do not come back */
    Map false_labels; /* jump targets that lie at the end of the function, where no code of its own is */
} Lessons;

typedef struct Handling Handling;

typedef struct {
    const Atlas *atlas;
    Arena *arena;
    const Region *region;  /* of the entry */
    uint64_t entry, limit; /* its home: what lies between may be its own without more evidence */
    bool enclosed;         /* the limit is the end of its extent, rather than the next function found so far */
    bool shares_home;      /* it starts in the middle of another's extent */
    TraceMode mode;
    uint64_t allowance; /* of work in one pass */
    Lessons lessons;

    Trail trail;
    Map step_at; /* address -> index + 1 */
    Map exit_at; /* the same for tail calls, by address and the step that jumps */
    U32Vec pending;
    VEC(IndirectJump) jumps;
    VEC(CallSite) calls;
    U32Vec disguised;   /* steps that were taken for direct jumps: see x86/disguise.h */
    U32Vec stack_reads; /* steps whose source is the stack pointer, until landings.c has seen them */
    U64Vec entered, stopped_at;
    CodePointerVec labels; /* with no place for those that an instruction holds */
    bool labels_are_current;
    uint32_t jumps_resolved;
    uint32_t calls_with_pads; /* how many of `calls` pads.c has seen */
    uint32_t foreign_steps;   /* outside its home */
    Handling *handling;       /* what handlers.c keeps between its calls */
    VEC(Unwinding) unwindings;
    Map unwinding_at; /* step -> index + 1 */
    FrameAnchor funclet_frame;
    uint64_t table_edges;
    bool unbalanced, implausible, cut_short;
} Tracer;

static inline bool tracer_at_home(const Tracer *t, uint64_t address) {
    return address >= t->entry && address < t->limit;
}

typedef enum { BY_FALLING, BY_BRANCHING, BY_JUMPING, BY_TABLE } Transfer;

/* trace.c: whether any of the allowance is left. If not, the trace is cut short. */
bool tracer_may_work(Tracer *t);

/* trace.c: adds the edge from a step to an address, and gives the step there, which may be a way out. */
uint32_t tracer_reach(Tracer *t, uint32_t from, uint64_t address, Transfer how);

/* trace.c: the same for an edge to a step that is there, and to a new one that is no instruction. */
uint32_t tracer_join(Tracer *t, uint32_t from, uint32_t index);
uint32_t tracer_add_empty(Tracer *t, uint32_t from, uint64_t address, BlockEnd end);

/* trace.c: the same for code that is not yet a step, and runs as if it were called. */
uint32_t tracer_enter(Tracer *t, uint32_t from, uint64_t address);

/* indirect.c: finds or updates the targets of one jump. Labels are looked for only once the tables are `settled`. */
void tracer_resolve(Tracer *t, IndirectJump *jump, bool settled);

/* landings.c: adds the edges to labels that other functions jump to. */
void tracer_add_landings(Tracer *t);

/* pads.c: adds the edges from calls to their landing pads, and says whether there is new code to explore. */
bool tracer_add_pads(Tracer *t);

/* handlers.c: the same for the tables of Windows, as a part of that. */
void tracer_add_handlers(Tracer *t);

/* lessons.c: looks over a finished trail, and says whether it learnt something that calls for another pass. */
bool tracer_learn(Tracer *t);

/* blocks.c: turns the finished trail into blocks. */
Trace *tracer_finish(Tracer *t, Worker *worker);
