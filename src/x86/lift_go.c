/* What Go's compiler adds to every function, after its "Go internal ABI specification". */
#include "x86/go.h"
#include "x86/lift_function.h"

enum { LONGEST_SPILL = 2 * MOST_REGISTER_PARAMS };

/* The call that grows the stack, if the block makes one after spilling the function's arguments; or NULL. */
static const Insn *growing_call(const FunctionLifter *fl, const InsnRange *block) {
    for (uint32_t i = block->first; i < MIN(block->end, block->first + LONGEST_SPILL); i++) {
        const Insn *insn = &fl->insns.at[i];
        if (insn->flow != FLOW_CALL) continue;
        bool is_direct = insn->operands[0].kind == OPERAND_IMMEDIATE;
        return is_direct && go_grows_stack(fl->l.image, (uint64_t)insn->immediate) ? insn : NULL;
    }
    return NULL;
}

/* What is spilled there shows exactly which registers hold arguments. */
static void forget_unspilled(FunctionLifter *fl, const Insn *first, const Insn *call) {
    RegSet spilled = go_keeps_context(fl->l.image, (uint64_t)call->immediate) ? bit_at(R_DX) : 0;
    for (const Insn *insn = first; insn < call; insn++)
        if (insn->operands[0].kind == OPERAND_MEMORY && insn->operands[1].kind == OPERAND_REGISTER &&
            insn_register(insn->operands[1].reg) < R_ST0)
            spilled |= bit_at(insn_register(insn->operands[1].reg));
    for (const Slot *slot = fl->abi->params; slot < fl->abi->params + fl->abi->param_count; slot++)
        if (!(spilled >> slot->reg & 1)) ssa_set(fl->l.ssa, slot->reg, 0);
}

void lift_go_entry(FunctionLifter *fl) {
    static const IntrinsicOperand pointer = {64, "void *"};
    static const Intrinsic goroutine = {
        "current_goroutine",
        "static inline void *current_goroutine(void) { void *g; __asm__(\"mov %%r14, %0\" : \"=r\"(g)); return g; }\n",
        .results = &pointer, .result_count = 1};
    Lifter *l = &fl->l;
    ssa_set(l->ssa, R_14, ir_result(l->f, 64, ssa_intrinsic(l->ssa, &goroutine, NULL), 0));
    ssa_set(l->ssa, R_XMM0 + 15, ir_resize(l->f, 128, ir_const(l->f, 64, 0)));
    for (uint32_t b = 0; b < fl->shape->blocks.count; b++) {
        const Insn *call = growing_call(fl, &fl->ranges[b]);
        if (call) forget_unspilled(fl, &fl->insns.at[fl->ranges[b].first], call);
    }
}

bool lift_is_stack_check(const FunctionLifter *fl, const CodeBlock *block) {
    return fl->l.image->has_go_runtime && growing_call(fl, &fl->ranges[lift_edge(fl, block, 0) - 1]);
}
