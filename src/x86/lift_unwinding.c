/* What the unwinder of Windows does for a function, written as that function's own code. As with a landing pad, the
 * rebuilt program never gets there. */
#include "x86/lift_function.h"

/* How far under the frame the record of an x86 function keeps the stack pointer, for C++ and for __try. */
enum { SAVED_STACK_FOR_CATCH = 16, SAVED_STACK_FOR_EXCEPT = 24 };

static const Intrinsic leaves = {
    "continue_unwinding",
    "static inline __attribute__((noreturn)) void continue_unwinding(void) { __builtin_trap(); }\n",
    .has_effects = true, .no_return = true};
static const Intrinsic faults = FROM_UNWINDER("try_faults", "int", 32, "whether the __try block that follows faults");
static const Intrinsic code = FROM_UNWINDER("exception_code", "unsigned", 32, "as GetExceptionCode gives it");
static const Intrinsic exit_taken = FROM_UNWINDER("catch_exit", "int", 32, "which way the catch block was left");

#define MATCHES(bits)                                                                                                  \
    {                                                                                                                  \
        "exception_is",                                                                                                \
            "static inline int exception_is(void *type) { return !type; } /* whether it has that type */\n",           \
            .params = (const IntrinsicOperand[]){{bits, "void *"}},                                                    \
            .results = (const IntrinsicOperand[]){{32, "int"}}, .param_count = 1, .result_count = 1,                   \
            .reads_memory = true                                                                                       \
    }
static const Intrinsic matches[] = {MATCHES(32), MATCHES(64)};

static Ref is_set(Lifter *l, Ref answer) { return ir_with(l->f, OP_NE, answer, 0); }

static Ref funclet_frame(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    FrameAnchor anchor = fl->shape->funclet_frame;
    if (anchor.reg == R_COUNT) return lift_frame(fl, anchor.offset);
    Ref place = ir_with(l->f, OP_ADD, ssa_get(l->ssa, anchor.reg), (uint64_t)anchor.offset);
    return anchor.is_saved_there ? ssa_load(l->ssa, 8 * l->word, place) : place;
}

void lift_note_saved_stack(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    const Insn *insn = l->insn;
    if (!fl->shape->unwindings.count || l->word == 8 || insn->mnemonic != ZYDIS_MNEMONIC_MOV ||
        insn->operands[0].kind != OPERAND_MEMORY || insn->operands[1].reg != ZYDIS_REGISTER_ESP || insn->segment)
        return;
    Ref depth = ir_binary(l->f, OP_SUB, funclet_frame(fl), lift_address(l)), stack = ssa_get(l->ssa, R_SP);
    if ((ir_is(l->f, depth, SAVED_STACK_FOR_CATCH) || ir_is(l->f, depth, SAVED_STACK_FOR_EXCEPT)) &&
        ir_op(l->f, stack) == OP_FRAME)
        fl->frame_at_rest = ir_offset(l->f, stack);
}

/* The frame must be memory, as for setjmp: the handler sees what the block wrote before it faulted. */
Ref lift_try_faults(FunctionLifter *fl) {
    fl->l.f->returns_twice = true;
    return is_set(&fl->l, lift_ask_unwinder(&fl->l, &faults));
}

static void call_with(FunctionLifter *fl, uint64_t callee, Ref argument) {
    ssa_set(fl->l.ssa, R_CX, argument);
    lift_call(fl, ir_addr(fl->l.f, callee, 0), false);
}

/* Only on x86-64 does a funclet have an argument besides the frame. */
static void call_funclet(FunctionLifter *fl, uint64_t funclet, Ref argument) {
    Ssa *s = fl->l.ssa;
    Ref base = ssa_get(s, R_BP);
    ssa_set(s, fl->l.word == 8 ? R_DX : R_BP, funclet_frame(fl));
    call_with(fl, funclet, fl->l.word == 8 ? argument : 0);
    ssa_set(s, R_BP, base);
}

static void move_stack(Lifter *l, int64_t by) {
    ssa_set(l->ssa, R_SP, ir_with(l->f, OP_ADD, ssa_get(l->ssa, R_SP), (uint64_t)by));
}

/* Gives the condition for the block's first edge, where it has two. */
static Ref lift_action(FunctionLifter *fl, const Unwinding *step) {
    Lifter *l = &fl->l;
    Func *f = l->f;
    unsigned bits = 8 * l->word;
    switch (step->kind) {
    case UNWIND_DESTROYS:
    case UNWIND_DESTROYS_POINTEE: {
        Ref object = ir_with(f, OP_ADD, funclet_frame(fl), (uint64_t)step->offset);
        if (step->kind == UNWIND_DESTROYS_POINTEE) object = ssa_load(l->ssa, bits, object);
        call_with(fl, step->callee, ir_with(f, OP_ADD, object, (uint64_t)step->addend));
        return 0;
    }
    case UNWIND_RUNS:
    case UNWIND_FINISHES: call_funclet(fl, step->callee, ir_const(f, bits, step->kind == UNWIND_FINISHES)); return 0;
    case UNWIND_FILTERS:
        call_funclet(fl, step->callee, l->word == 8 ? lift_thrown_exception(l) : 0);
        return ir_binary(f, OP_SLT, ir_const(f, 32, 0), ir_resize(f, 32, ssa_get(l->ssa, R_AX)));
    case UNWIND_ACCEPTS:
        if (l->word == 8) ssa_set(l->ssa, R_AX, ir_resize(f, bits, lift_ask_unwinder(l, &code)));
        ssa_mark_read(l->ssa, bit_at(R_AX));
        return 0;
    case UNWIND_MATCHES: {
        Ref type = ir_addr(f, step->target, 0);
        return is_set(l, ir_result(f, 32, ssa_intrinsic(l->ssa, &matches[l->word == 8], &type), 0));
    }
    case UNWIND_CHOOSES: return ir_with(f, OP_EQ, lift_ask_unwinder(l, &exit_taken), (uint64_t)step->offset);
    case UNWIND_ENTERS:
        ssa_set(l->ssa, R_DX, fl->entered_frame = funclet_frame(fl));
        ssa_set(l->ssa, R_CX, ir_const(f, bits, (uint64_t)step->offset));
        ssa_mark_read(l->ssa, bit_at(R_CX) | bit_at(R_DX));
        move_stack(l, -(int64_t)l->word);
        return 0;
    case UNWIND_CALLS:
        move_stack(l, l->word);
        lift_call(fl, ir_addr(f, step->callee, 0), false);
        return 0;
    case UNWIND_RETURNS: return 0;
    default: ssa_intrinsic(l->ssa, &leaves, NULL); return 0;
    }
}

void lift_unwinding(FunctionLifter *fl, const CodeBlock *block) {
    Lifter *l = &fl->l;
    Insn *none = NEW(l->f->arena, Insn, 1);
    none->address = block->address;
    l->insn = none;
    fl->at = fl->ranges[fl->block].first;
    lift_drop_arguments(fl);
    Ref stack = ssa_get(l->ssa, R_SP), condition = lift_action(fl, &fl->shape->unwindings.at[block->unwinding - 1]);
    if (l->word == 4) ssa_set(l->ssa, R_SP, stack);
    if (block->end == END_BRANCH) ssa_branch(l->ssa, condition, lift_edge(fl, block, 0), lift_edge(fl, block, 1));
    if (block->end == END_JUMP) ssa_jump(l->ssa, lift_edge(fl, block, 0));
    if (block->end != END_UNRESOLVED) return;
    ssa_warn(l->ssa, WARN_UNRESOLVED_JUMP, "where the function goes on after this catch block is unknown");
    ssa_intrinsic(l->ssa, &leaves, NULL);
}
