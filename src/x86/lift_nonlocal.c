/* Jumps into another function's frame, as __builtin_longjmp and a nested function's goto make them.
 *
 * The function that awaits the jump saves its stack pointer, which only the jumper reads. In the C it saves the address
 * of a buffer for __builtin_setjmp in its place. */
#include "x86/lift_function.h"

enum { BUFFER_WORDS = 6 }; /* five for the compiler, then the label */

#define POINTER(bits)                                                                                                  \
    { bits, "void *" }
#define LABEL(bits)                                                                                                    \
    { bits, "long" }
#define AWAIT(bits)                                                                                                    \
    {                                                                                                                  \
        "await_jump",                                                                                                  \
            "#define await_jump(buffer) (__builtin_setjmp((void **)(buffer)) ? ((volatile long *)(buffer))[5] : 0)\n", \
            .params = (const IntrinsicOperand[]){POINTER(bits)}, .results = (const IntrinsicOperand[]){LABEL(bits)},   \
            .param_count = 1, .result_count = 1, .reads_memory = true, .has_effects = true                             \
    }
#define JUMP(bits)                                                                                                     \
    {                                                                                                                  \
        "jump_to_frame",                                                                                               \
            "static _Noreturn __attribute__((noinline)) void jump_to_frame(void *buffer, long label) {\n"              \
            "    ((long *)buffer)[5] = label;\n"                                                                       \
            "    __builtin_longjmp((void **)buffer, 1);\n"                                                             \
            "}\n",                                                                                                     \
            .params = (const IntrinsicOperand[]){POINTER(bits), LABEL(bits)}, .param_count = 2, .reads_memory = true,  \
            .has_effects = true, .no_return = true                                                                     \
    }

static const Intrinsic awaits[] = {AWAIT(32), AWAIT(64)};
static const Intrinsic jumps[] = {JUMP(32), JUMP(64)};

Ref lift_await_jump(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    Ref buffer = ssa_alloca(l->ssa, ir_const(l->f, 8 * l->word, (uint64_t)BUFFER_WORDS * l->word), false);
    lift_write(l, 0, buffer);
    l->f->returns_twice = true;
    return ir_result(l->f, 8 * l->word, ssa_intrinsic(l->ssa, &awaits[l->word == 8], &buffer), 0);
}

bool lift_nonlocal_jump(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    RegSet moved = 0;
    for (uint32_t i = fl->ranges[fl->block].first; i < fl->ranges[fl->block].end; i++)
        if (fl->insns.at[i].mnemonic == ZYDIS_MNEMONIC_MOV) moved |= fl->insns.at[i].writes;
    if (!(moved >> R_SP & moved >> R_BP & 1)) return false;
    Ref buffer = ssa_get(l->ssa, R_SP);
    Op frame = ir_op(l->f, ssa_get(l->ssa, R_BP));
    if (ir_op(l->f, buffer) == OP_FRAME || frame == OP_FRAME || frame == OP_GUARD) return false;
    ssa_intrinsic(l->ssa, &jumps[l->word == 8], (Ref[]){buffer, lift_read(l, 0)});
    return true;
}
