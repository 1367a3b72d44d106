/* walk.h: the state of one immediate SSA construction, and what its files share. Private to src/ssa. */
#pragma once
#include "base/loops.h"
#include "ssa/cells.h"
#include "ssa/ssa.h"

typedef unsigned __int128 RegisterMask;

/* Below a stack pointer that is no longer a frame address, pushed arguments are cells counted from here. */
enum { DYNAMIC_STACK = -(3 << 29) };

/* The reaching definition of every variable. A register that is undefined holds 0. */
typedef struct {
    Ref *registers;
    Cells cells;
    Unread unread;
} State;

/* What a block did with the state. Playing the log against another state shows whether it would lift the same. */
typedef enum { STEP_GET, STEP_LOAD, STEP_PEEK, STEP_STORE, STEP_FORGET } StepKind;

typedef struct {
    uint8_t kind;
    bool in_memory; /* a load or store that stayed one */
    uint16_t size;
    int32_t where; /* a register or an offset */
    Ref value;
    bool is_push;
} Step;

typedef struct {
    Ref node;
    int32_t where;
    uint32_t size; /* 0 for a register */
} Phi;

typedef struct SourceBlock {
    U32Vec preds, succs; /* edges that were ever found feasible */
    VEC(Phi) phis;       /* only ever added to, which is why the walk ends */
    State in, out;       /* `in` is kept for loop headers only */
    VEC(Step) log;
    RegisterMask written;
    uint64_t touched;
    Unread left_unread;
    Block code; /* its `succs` and cases name source blocks */
    VEC(Warning) warnings;
    LabelVec labels;
    Origin start;
    bool lifted;
} SourceBlock;

typedef struct {
    int32_t low, high;
} Extent;
typedef VEC(Extent) ExtentVec;

typedef struct {
    Ref address, value;
} KnownGlobal;

struct Ssa {
    Func *f;
    Arena *arena; /* for what the function does not keep */
    const SsaSource *source;
    SourceBlock *blocks;
    Loops loops;
    CellSpace space;
    SsaReport report;
    uint64_t work;
    uint32_t looks; /* at whereabouts */

    /* The part of the frame that is memory and not variables. It only grows. */
    ExtentVec memory; /* sorted and disjoint */
    bool memory_grew;
    bool mentions_frame;     /* the assembled function may use a frame address */
    ExtentVec fenced;        /* objects whose bounds the front end knows; they touch, the highest first */
    int32_t falls_from;      /* the lowest address from which a pointer may go any distance down, or 0 */
    int32_t lowest_argument; /* of the addresses that calls are given, or 0 */
    int32_t lowest_stack;    /* that the stack pointer reaches */

    /* The block being lifted. */
    SourceBlock *block;
    State state;
    RegisterMask seen;
    Origin origin;
    bool moved_stack;     /* in this instruction */
    StatementVec earlier; /* its statements from the last run, whose nodes are used again */
    uint32_t earlier_used;
    KnownGlobal global; /* the last store, if it put a constant or an address at a fixed address */
};

/* lift_block.c */
void ssa_lift_block(Ssa *s, uint32_t block);   /* from s->state to s->state */
bool ssa_replay_block(Ssa *s, uint32_t block); /* the same, from its log; false if something that it read differs */
Ref ssa_gather(Ssa *s, Cells cells, int32_t offset, unsigned size);
bool ssa_is_bookkeeping(const Ssa *s, Ref value);

/* labels.c */
void labels_note_slot(Ssa *s, int32_t offset, Ref value); /* the value is 0 if the slot is memory */
void labels_note_phi(Ssa *s, const SourceBlock *block, const Phi *phi);

/* route.c */
const SsaSource *route_source(Arena *a, const SsaSource *source); /* with the graph of its route, if it has one */
void route_lift(Ssa *s, const Route *route, uint32_t index);

/* frame.c */
bool frame_is_memory(const Ssa *s, int32_t offset, unsigned size);
void frame_note_argument(Ssa *s, Ref call, uint32_t index, Ref address, bool result_used);
void frame_give_up(Ssa *s); /* all of it is memory */
/* Finds what the assembled function does with frame addresses, grows `memory` to match, and sets f->frame. */
void frame_analyse(Ssa *s);

/* assemble.c: makes f->blocks, f->warnings and the report's accesses from what the walk has found so far. */
void ssa_assemble(Ssa *s, bool keep_stored_values);
/* Until this, a phi names its source block, so that the walk can go on. */
void ssa_renumber_phis(Func *f);
