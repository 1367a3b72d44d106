/* lift_function.h: what lifting a function's blocks, calls and stack shares. Private to src/x86. */
#pragma once
#include "x86/abi.h"
#include "x86/lifter.h"

typedef struct {
    uint32_t first, end; /* instructions */
    Origin origin;
    uint32_t dispatcher; /* the source block that holds its switch, or 0 */
} InsnRange;

typedef struct {
    Lifter l;
    const Abi *abi;
    const FunctionFacts *function;
    const Shape *shape;
    bool probing; /* the function has no signature yet */
    VEC(Insn) insns;
    InsnRange *ranges;      /* for each block of the shape */
    Conditions *live_after; /* for each instruction */
    Map table_readers;
    U32Vec dispatchers; /* for each source block after those of the shape, a block whose switch it holds */
    uint32_t block, at; /* the block and the instruction being lifted; at the block's end, `at` is one past the last */
    bool uses_ymm;
    bool has_called;      /* so far */
    int64_t freed_bottom; /* how far above `frame_bottom` it has since started to push */

    bool keeps_argument_pointer; /* it realigns the stack, and finds its arguments through a saved register */
    bool has_red_zone;           /* it may keep locals under the stack pointer */
    int64_t frame_at_rest;       /* where the stack pointer stands when an exception is handled */
    bool reads_stack_top;        /* the word at the stack pointer is one of its locals */
    int64_t frame_bottom;        /* where the prologue leaves the stack pointer */
    int32_t fixed_bottom;        /* where it stood before locals were allocated under it, or 0 */
    int32_t outgoing_start;      /* Microsoft x64: a call under this is a funclet's, and passes nothing on the stack */
    int32_t outgoing_end;        /* Microsoft x64: where the area for its calls' arguments ends */
    struct {
        Ref start;
        uint64_t size;
    } copied;          /* the last block copy, until the next call */
    Ref pc;            /* what a call of the next instruction pushed */
    Ref entered_frame; /* what the unwinder handed to a funclet that is a part of the function */
    Unread unread_at_return;
    uint32_t read_params; /* as in SsaReport */
} FunctionLifter;

/* lift_slots.c: values in the places that a signature names. `arguments` is the address of the first stack one. */
Ref lift_read_slot(FunctionLifter *fl, const Slot *slot, Ref arguments);
void lift_write_slot(FunctionLifter *fl, const Slot *slot, Ref value);
Slot lift_probe_slot(const FunctionLifter *fl, Slot slot); /* widened if the function uses the wider registers */
void lift_entry(FunctionLifter *fl);
void lift_return(FunctionLifter *fl);

/* lift_call.c */
void lift_call(FunctionLifter *fl, Ref target, bool is_tail);
ArgumentReach lift_reach(void *context, Ref call, uint32_t index);

/* lift_probe.c: the signature of a call whose arguments are not known. `callee` may be NULL. */
const Signature *lift_probe(FunctionLifter *fl, const FunctionFacts *callee, Ref target, Ref arguments, bool is_tail);

/* lift_intent.c: while probing, these go before and after each instruction that does not transfer control. */
void lift_note_source(FunctionLifter *fl);
void lift_note_leftovers(FunctionLifter *fl);

/* lift_stack.c */
void lift_survey_stack(FunctionLifter *fl);
bool lift_copies_stack_pointer(const Insn *insn);
int64_t lift_bytes_raised(const Insn *insn); /* by adding a constant to the stack pointer */
void lift_note_copy(FunctionLifter *fl, Ref destination, Ref count, unsigned item_size);
void lift_allocate_early(FunctionLifter *fl); /* if the instruction just lifted computed the next stack pointer */
bool lift_is_bookkeeping(void *context, Ref value);
/* Lifts an instruction that names the stack pointer, with `lift` giving its plain meaning. */
void lift_with_stack_pointer(FunctionLifter *fl, void (*lift)(Lifter *l));
bool lift_skip_probe_loop(FunctionLifter *fl); /* true if the block was one, and is done */

/* lift_home.c: the stack under the Microsoft x64 convention. `arguments` is the stack pointer at a call. */
void lift_survey_outgoing(FunctionLifter *fl);
uint32_t lift_outgoing_words(FunctionLifter *fl, Ref arguments); /* that were stored since the last call */
void lift_forget_outgoing(FunctionLifter *fl, Ref arguments);
int64_t lift_room_under_allocation(const FunctionLifter *fl); /* how far above the stack pointer the block starts */
bool lift_skips_variadic_spill(FunctionLifter *fl);           /* which the C compiler makes again for va_start */

/* lift_nonlocal.c */
Ref lift_await_jump(FunctionLifter *fl);     /* gives 0 now, and a label's address when another function jumps there */
bool lift_nonlocal_jump(FunctionLifter *fl); /* true if the indirect jump that ends the block was one, and is done */

/* lift_runtime.c: Windows. Each gives true if it has lifted the instruction. A call through control-flow guard only has
 * its target changed. `callee` may be NULL. */
bool lift_division_call(FunctionLifter *fl, const FunctionFacts *callee, bool is_tail); /* lift_division.c */
bool lift_helper_call(FunctionLifter *fl, const FunctionFacts *callee, Ref *target, bool is_tail);
bool lift_cookie(FunctionLifter *fl);
bool lift_room_for_local(FunctionLifter *fl);

/* lift_locals.c: locals of fixed size that are allocated as the function runs. */
void lift_allocate_run(FunctionLifter *fl); /* all at once, if the instruction starts to allocate several */
bool lift_grows_frame(FunctionLifter *fl, Ref before, Ref after); /* true if that move of the stack needs no more */

/* lift_exceptions.c */
Ref lift_call_threw(FunctionLifter *fl); /* the condition for going to the pad of the call just lifted */
void lift_enter_pad(FunctionLifter *fl);
void lift_drop_arguments(FunctionLifter *fl); /* of the call that threw, as the unwinder does */
Ref lift_thrown_exception(Lifter *l);
Ref lift_ask_unwinder(Lifter *l, const Intrinsic *question);
void lift_evaluate_zero(const Intrinsic *self, const Value *arguments, Value *results);

/* A question that only an unwinder could answer. The C has none, and answers 0. */
#define FROM_UNWINDER(name, type, bits, comment)                                                                       \
    {                                                                                                                  \
        name, "static inline " type " " name "(void) { return 0; } /* " comment " */\n",                               \
            .results = (const IntrinsicOperand[]){{bits, type}}, .result_count = 1, .reads_memory = true,              \
            .evaluate = lift_evaluate_zero                                                                             \
    }

/* lift_unwinding.c */
void lift_unwinding(FunctionLifter *fl, const CodeBlock *block);
Ref lift_try_faults(FunctionLifter *fl);        /* the condition for going to the handler of the block that follows */
void lift_note_saved_stack(FunctionLifter *fl); /* if the instruction saves the stack pointer for a handler */

/* lift_go.c */
void lift_go_entry(FunctionLifter *fl);
bool lift_is_stack_check(const FunctionLifter *fl, const CodeBlock *block); /* its branch only grows the stack */

/* lift_switch.c */
void lift_find_dispatchers(FunctionLifter *fl);
void lift_switch(FunctionLifter *fl, const CodeBlock *block);
void lift_dispatcher(FunctionLifter *fl, uint32_t index);

static inline uint32_t lift_edge(const FunctionLifter *fl, const CodeBlock *block, uint32_t index) {
    return fl->shape->edges.at[block->first_edge + index] + 1;
}

/* Whether the register may hold an argument of `callee`, which may be NULL. */
static inline bool lift_may_pass(const FunctionLifter *fl, const Shape *callee, Register reg) {
    return !((fl->abi->callee_saved & ~(callee ? callee->borrowed : 0)) >> reg & 1);
}

static inline Ref lift_frame(FunctionLifter *fl, int32_t offset) {
    return ir_leaf(fl->l.f, OP_FRAME, 8 * fl->l.word, (uint32_t)offset);
}
