/* C has no exceptions. A call that has a landing pad is followed by a test, always false in the rebuilt program, that
 * leads to the pad's code. So the reader sees what runs if the call throws, and the rest behaves as before. */
#include "x86/lift_function.h"

void lift_evaluate_zero(const Intrinsic *self, const Value *arguments, Value *results) {
    (void)self;
    (void)arguments;
    results[0] = (Value){0};
}

#define EXCEPTION(bits) FROM_UNWINDER("thrown_exception", "void *", bits, "what the unwinder hands a landing pad")
#define SELECTOR(bits) FROM_UNWINDER("catch_selector", "long", bits, "which catch clause matched; 0 if none did")

static const Intrinsic threw = FROM_UNWINDER("call_threw", "int", 32, "whether the call before it threw");
static const Intrinsic exceptions[] = {EXCEPTION(32), EXCEPTION(64)};
static const Intrinsic selectors[] = {SELECTOR(32), SELECTOR(64)};

Ref lift_ask_unwinder(Lifter *l, const Intrinsic *question) {
    return ir_result(l->f, question->results->bits, ssa_intrinsic(l->ssa, question, NULL), 0);
}

Ref lift_thrown_exception(Lifter *l) { return lift_ask_unwinder(l, &exceptions[l->word == 8]); }

Ref lift_call_threw(FunctionLifter *fl) {
    return ir_binary(fl->l.f, OP_NE, lift_ask_unwinder(&fl->l, &threw), ir_const(fl->l.f, 32, 0));
}

void lift_enter_pad(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    ssa_set(l->ssa, R_AX, lift_thrown_exception(l));
    ssa_set(l->ssa, R_DX, lift_ask_unwinder(l, &selectors[l->word == 8]));
    ssa_mark_read(l->ssa, bit_at(R_AX) | bit_at(R_DX));
    lift_drop_arguments(fl);
}

void lift_drop_arguments(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    Op stack = ir_op(l->f, ssa_get(l->ssa, R_SP));
    if (stack == OP_PHI || (stack == OP_FRAME && l->word == 4))
        ssa_set(l->ssa, R_SP, lift_frame(fl, (int32_t)(fl->frame_at_rest ? fl->frame_at_rest : fl->frame_bottom)));
}
