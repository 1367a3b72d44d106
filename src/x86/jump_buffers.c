/* Compilers store the frame pointer, whatever it holds, and soon after it the stack pointer. After an allocation they
 * store the stack pointer again, alone. */
#include "x86/jump_buffers.h"

enum { STORE_LOOKAHEAD = 2, FRAME_LOOKBACK = 8 };

/* The instruction that puts in memory what step `index` moves out of `reg`, or NULL. */
static const Insn *store_of(const Trail *trail, uint32_t index, Register reg) {
    const Insn *move = &trail->steps.at[index].insn;
    if (move->mnemonic != ZYDIS_MNEMONIC_MOV || operand_register(move, 1) != reg) return NULL;
    if (move->operands[0].kind == OPERAND_MEMORY) return move;
    for (unsigned i = 0; i < STORE_LOOKAHEAD && (index = trail->steps.at[index].next) != NO_STEP; i++) {
        const Insn *next = &trail->steps.at[index].insn;
        if (next->mnemonic == ZYDIS_MNEMONIC_MOV && next->operands[0].kind == OPERAND_MEMORY &&
            operand_register(next, 1) == operand_register(move, 0))
            return next;
    }
    return NULL;
}

static bool follows_frame_store(const Trail *trail, uint32_t index) {
    for (unsigned i = 0; i < FRAME_LOOKBACK && (index = trail->steps.at[index].from) != NO_STEP; i++)
        if (store_of(trail, index, R_BP)) return true;
    return false;
}

U32Vec jump_buffer_saves(const Trail *trail, const U32Vec *reads) {
    U32Vec saves = {0};
    const Insn *first = NULL;
    VEC_EACH (read, reads) {
        const Insn *store = store_of(trail, *read, R_SP);
        if (!store) continue;
        bool again = first && store->base == first->base && store->displacement == first->displacement;
        if (!again && !follows_frame_store(trail, *read)) continue;
        first = first ? first : store;
        VEC_PUSH(trail->arena, &saves, *read);
    }
    return saves;
}
