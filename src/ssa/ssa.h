/* ssa.h: immediate SSA: builds a function in SSA form and resolves its stack memory to variables, in one walk.
 *
 * A front end gives a graph of source blocks and a callback that lifts one block through the ssa_ calls below.
 * The callback may run again for the same block when something that it read has changed, so it must depend only on
 * the block and on what those calls give, and keep nothing between runs.
 * Fails: raises ERR_BUDGET if the walk does too much work. */
#pragma once
#include "ir/ir.h"
#include "ir/whereabouts.h"

typedef struct Ssa Ssa;
typedef struct Route Route; /* ssa/route.h */

enum { SSA_MOST_REGISTERS = 96 };

/* The bytes that a callee may touch through an argument. See Reach in facts/signature.h. */
typedef struct {
    bool bounded;
    int32_t low, high;
    bool returned; /* it is bounded only if the result of the call is not used */
} ArgumentReach;

typedef struct {
    void *context;
    uint32_t block_count;
    const U32Vec *successors; /* of each block; block 0 is the entry and has no predecessor; repeats are allowed */
    const uint64_t *writes;   /* for each block, which of the first 64 registers it may write; only a hint; or NULL */
    uint32_t register_count;
    const uint16_t *register_bits;
    uint32_t stack_pointer; /* a register */
    void (*lift)(void *context, Ssa *s, uint32_t block);
    /* The rest may be NULL. */
    /* Whether a value is the compiler's own bookkeeping, besides OP_GUARD. No object lies where one is stored. */
    bool (*is_bookkeeping)(void *context, Ref value);
    /* How far a call reaches through its argument number `index`. */
    ArgumentReach (*reach)(void *context, Ref call, uint32_t index);
    /* The value of word number `index` of the stack arguments, for a function whose signature is not known. */
    Ref (*stack_argument)(void *context, uint32_t index);
    int32_t home;       /* how many bytes from offset 0 on are no arguments, but room for the function's own locals */
    bool keeps_pushes;  /* the stack under an allocation is memory, not variables */
    const Route *route; /* to follow in place of `successors`, or NULL */
    WhereaboutsVec whereabouts;
} SsaSource;

/* Which of the first 64 registers were set since the last branch and not read since: a sign that they are meant for
 * a callee or the caller. It is a hint, and a change in it does not make the block run again. */
typedef struct {
    uint64_t on_some_path, on_every_path;
    uint64_t on_purpose; /* on some path, and not by a call; only with `on_some_path` does a bit count */
} Unread;

/* A direct access to the frame, as the walk finally saw it. */
typedef struct {
    int32_t offset;
    uint16_t size;
    bool is_store, resolved; /* `resolved` if it became a variable, and left no load or store behind */
    Ref value;
    bool is_push; /* the instruction that stored it had just moved the stack pointer */
} FrameAccess;

typedef struct {
    VEC(FrameAccess) accesses;
    uint32_t blocks_lifted;            /* counting each time */
    int32_t arguments_escape;          /* the least offset of the stack arguments whose address is taken, or -1 */
    uint32_t arguments_reach;          /* where the bytes end that are reached that way; 0 if no bound is known */
    Unread unread_at_return;           /* at any one of the returns; left for the front end to fill */
    const struct SourceBlock *sources; /* these two are for ssa/route.h */
    const uint32_t *source_of;
    uint32_t read_params; /* from the front end: a bit for each register parameter that an instruction copies or uses */
} SsaReport;

/* Fills the blocks, frame and warnings of `f`, which must have none. Blocks that are proved unreachable are left out,
 * and the rest come in the order of base/loops.h. Dead and trivial nodes remain, for opt/opt.h to remove.
 * With `keep_stored_values`, the phis behind every value in the report get their operands even if nothing uses them.
 * The report lives aside from the function's arena, so a ArenaLoan around the call takes it back. */
SsaReport ssa_build(Func *f, const SsaSource *source, bool keep_stored_values);

/* For the callback. */
void ssa_at(Ssa *s, Origin origin);            /* the instruction that what follows belongs to */
Ref ssa_get(Ssa *s, uint32_t reg);             /* OP_UNDEF if nothing has set it */
void ssa_set(Ssa *s, uint32_t reg, Ref value); /* as wide as the register, or 0 to make it undefined */
void ssa_clear(Ssa *s, uint64_t registers);    /* makes those undefined; the stack pointer must not be one */
Ref ssa_load(Ssa *s, unsigned bits, Ref address);
void ssa_store(Ssa *s, Ref address, Ref value);
Ref ssa_divide(Ssa *s, Op op, Ref dividend, Ref divisor);
Ref ssa_alloca(Ssa *s, Ref size, bool released); /* see OP_ALLOCA */
/* Both give the OP_CALL; ir_result gives its results. */
Ref ssa_call(Ssa *s, Call call, Ref target, const Ref *arguments, uint32_t count);
Ref ssa_intrinsic(Ssa *s, const Intrinsic *intrinsic, const Ref *arguments);
void ssa_label_from(Ssa *s, Origin origin); /* the registers are now as that instruction finds them */
Warning *ssa_warn(Ssa *s, WarningKind kind, const char *text); /* valid until the next one */
uint32_t ssa_copy(const Ssa *s); /* a route may lift a block several times, and numbers those from 0 */
/* These bytes of the frame are one whole object. */
void ssa_fence(Ssa *s, int32_t offset, uint32_t size);

/* What was last stored directly in the `size` bytes of stack at `address`, or 0 if their first byte never was. */
Ref ssa_peek(Ssa *s, Ref address, unsigned size);
void ssa_forget(Ssa *s, Ref address, uint32_t size); /* that stack no longer holds anything */

Unread ssa_unread(const Ssa *s);
void ssa_mark_read(Ssa *s, uint64_t registers);
void ssa_mark_doubtful(Ssa *s, uint64_t registers);   /* just set; they count as unread on some path only */
void ssa_mark_incidental(Ssa *s, uint64_t registers); /* just set; they may be for a callee, but not for the caller */

/* Each run ends with one of these; with none, the block stops. Targets are source blocks, and must be successors. */
void ssa_jump(Ssa *s, uint32_t target);
void ssa_branch(Ssa *s, Ref condition, uint32_t if_true, uint32_t if_false);
void ssa_switch(Ssa *s, Ref value, const Case *cases, uint32_t count); /* sorted by value */
void ssa_return(Ssa *s, const Ref *values, uint32_t count);
