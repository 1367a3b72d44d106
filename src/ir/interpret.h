/* interpret.h: runs a function on concrete values, with the meanings of ir/eval.h.
 * Needs:  a function that passes ir/verify.h. The interpreter is stale once the function changes.
 * Memory: lives in `a`. One interpreter serves any number of runs, one at a time. */
#pragma once
#include "ir/ir.h"

/* The world around the function. A callback that gives false, or is NULL when it is needed, ends the run. */
typedef struct {
    void *context;
    /* The value of an OP_UNDEF, OP_ADDR, OP_FRAME, OP_TLS, OP_REST or OP_GUARD, to be cut to its width. It may be asked
     * for often. If this is NULL, leaves have the values of interpreter_plain_leaf. */
    Value (*leaf)(void *context, const Func *f, Ref leaf);
    bool (*load)(void *context, uint64_t address, unsigned bytes, Value *value); /* the value starts as zero */
    bool (*store)(void *context, uint64_t address, unsigned bytes, const Value *value);
    bool (*allocate)(void *context, uint64_t size, uint64_t *address);
    /* Any call but one of an intrinsic that has `evaluate`. operands[0] is the target and the arguments follow.
     * The `result_count` results, which cover all that the function reads, start as zeros. */
    bool (*call)(void *context, const Func *f, Ref call, const Value *operands, Value *results, uint32_t result_count);
    /* These two only watch, and may be NULL. `values` has the latest value of each node. The first follows each
     * evaluation of a pure node, whose value it may replace; the second comes before each block's exit is taken. */
    void (*computed)(void *context, const Func *f, Ref r, Value *values);
    void (*leaving)(void *context, uint32_t block, const Value *values);
} Machine;

typedef enum {
    RUN_RETURNED,
    RUN_STOPPED,        /* it came to an EXIT_STOP, or to a switch with no case for the value */
    RUN_TRAPPED,        /* a division by zero, or of the least integer by -1 */
    RUN_MEMORY_REFUSED, /* by `load`, `store` or `allocate` */
    RUN_CALL_REFUSED,
    RUN_OUT_OF_STEPS,
} RunEnd;

/* The arrays are valid until the next run. */
typedef struct {
    RunEnd end;
    uint32_t block; /* where it ended */
    Ref statement;  /* that ended it, or 0 */
    uint64_t steps;
    const Value *results;
    uint32_t result_count;
    const bool *reached; /* for each block, in this run */
} Run;

typedef struct Interpreter Interpreter;

Interpreter *interpreter_new(Arena *a, const Func *f);

/* Parameters are cut to their widths, and any past `param_count` are zero. Each block, phi, statement and evaluation of
 * a pure node is a step; the budget is checked between blocks. */
Run interpreter_run(Interpreter *in, const Machine *machine, const Value *params, uint32_t param_count,
                    uint64_t most_steps);

/* An address is itself, the frame and thread-local data lie at fixed places below 2^31, and OP_UNDEF is zero. */
enum { PLAIN_FRAME = 0x7f000000, PLAIN_TLS = 0x70000000 };
Value interpreter_plain_leaf(const Func *f, Ref leaf);
