/* An obfuscator that splits the entry block makes the compiler allocate each local as the function runs. The code then
 * reaches a local from any earlier value of the stack pointer, so the locals must keep their places among each other.
 */
#include "x86/lift_function.h"
#include "x86/trail.h"

enum { GENERAL_REGISTERS = R_XMM0 - R_AX, LARGEST_RUN = 1 << 24, SEARCHED_FOR_FIRST = 16, GAP = 16 };

bool lift_grows_frame(FunctionLifter *fl, Ref before, Ref after) {
    const Func *f = fl->l.f;
    int64_t offset;
    if (ir_op(f, ir_base(f, after, &offset)) == OP_ALLOCA) return offset >= 0;
    if (!fl->function->route || fl->abi->home || ir_op(f, before) != OP_FRAME || ir_op(f, after) != OP_FRAME)
        return false;
    ssa_fence(fl->l.ssa, ir_offset(f, after), (uint32_t)(ir_offset(f, before) - ir_offset(f, after)));
    fl->frame_bottom = MIN(fl->frame_bottom, ir_offset(f, after));
    return true;
}

/* The registers that hold the stack pointer of the run's start, plus a constant. */
typedef struct {
    RegSet known;
    int64_t offsets[GENERAL_REGISTERS];
} Copies;

static void follow_copies(Copies *c, const Insn *insn) {
    bool adds = insn->mnemonic == ZYDIS_MNEMONIC_ADD && insn->operands[1].kind == OPERAND_IMMEDIATE;
    bool is_lea = insn->mnemonic == ZYDIS_MNEMONIC_LEA && !insn->index;
    Register to = operand_register(insn, 0), from = adds ? to : is_lea ? insn_register(insn->base) : R_COUNT;
    if (insn->mnemonic == ZYDIS_MNEMONIC_MOV) from = operand_register(insn, 1);
    bool follows = to < R_XMM0 && from < R_XMM0 && c->known >> from & 1;
    c->known &= ~insn->writes;
    if (!follows) return;
    c->known |= bit_at(to);
    c->offsets[to] = c->offsets[from] + (adds ? insn->immediate : is_lea ? insn->displacement : 0);
}

/* How far at least `fewest` moves lower the stack pointer from here on, before anything else changes it; or 0. */
static int64_t size_of_run(const FunctionLifter *fl, unsigned fewest) {
    Copies copies = {bit_at(R_SP)};
    int64_t size = 0;
    unsigned moves = 0;
    for (uint32_t i = fl->at; i < fl->ranges[fl->block].end && (moves || i < fl->at + SEARCHED_FOR_FIRST); i++) {
        const Insn *insn = &fl->insns.at[i];
        follow_copies(&copies, insn);
        if (!(insn->writes >> R_SP & 1)) continue;
        bool assigns = insn->mnemonic == ZYDIS_MNEMONIC_MOV || insn->mnemonic == ZYDIS_MNEMONIC_LEA;
        if (!assigns || !(copies.known >> R_SP & 1) || -copies.offsets[R_SP] <= size) break;
        size = -copies.offsets[R_SP];
        moves++;
    }
    return moves >= fewest && size < LARGEST_RUN ? size : 0;
}

/* Copies of the stack pointer linger in registers, where they would pass for the address of the lowest fixed local. */
static void leave_gap(FunctionLifter *fl, Ref before) {
    int32_t offset = ir_offset(fl->l.f, before);
    if ((fl->fixed_bottom && fl->fixed_bottom != offset) || !size_of_run(fl, 1)) return;
    fl->fixed_bottom = offset;
    Ref after = lift_frame(fl, offset - GAP);
    lift_grows_frame(fl, before, after);
    ssa_set(fl->l.ssa, R_SP, after);
}

void lift_allocate_run(FunctionLifter *fl) {
    Func *f = fl->l.f;
    if (!fl->l.assigns_stack || fl->abi->home || !lift_copies_stack_pointer(fl->l.insn)) return;
    int64_t offset;
    Ref before = ssa_get(fl->l.ssa, R_SP);
    Op base = ir_op(f, ir_base(f, before, &offset));
    if (base == OP_FRAME && fl->function->route) {
        leave_gap(fl, before);
        return;
    }
    int64_t size = offset ? 0 : size_of_run(fl, 2);
    if (!size) return;
    Ref block = ssa_alloca(fl->l.ssa, ir_const(f, 8 * f->word, (uint64_t)size), false);
    ssa_set(fl->l.ssa, R_SP, ir_with(f, OP_ADD, block, (uint64_t)size));
}
