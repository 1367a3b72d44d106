/* The stack pointer is a frame address until the code moves it by a variable amount. That is an allocation, and from
 * then on it points into that allocation. */
#include "x86/lift_function.h"

enum {
    PROLOGUE_LENGTH = 8,
    PAGE_BYTES = 4096,
    STACK_ALIGNMENT = 16,
    SIZE_LOOKAHEAD = 3,
    MOVE_LOOKAHEAD = 8,
    UNKNOWN_COPY_SIZE = 256
};

static bool is_register(const Insn *insn, unsigned operand, Register reg) {
    return insn->operands[operand].kind == OPERAND_REGISTER && insn_register(insn->operands[operand].reg) == reg;
}

bool lift_copies_stack_pointer(const Insn *insn) {
    if (is_register(insn, 0, R_SP)) return false;
    return insn->mnemonic == ZYDIS_MNEMONIC_LEA ? insn_register(insn->base) == R_SP
                                                : insn->mnemonic == ZYDIS_MNEMONIC_MOV && is_register(insn, 1, R_SP);
}

int64_t lift_bytes_raised(const Insn *insn) {
    if (!is_register(insn, 0, R_SP)) return 0;
    if (insn->mnemonic == ZYDIS_MNEMONIC_LEA)
        return insn_register(insn->base) == R_SP && !insn->index ? insn->displacement : 0;
    if (insn->operands[1].kind != OPERAND_IMMEDIATE) return 0;
    return insn->mnemonic == ZYDIS_MNEMONIC_ADD   ? insn->immediate
           : insn->mnemonic == ZYDIS_MNEMONIC_SUB ? -insn->immediate
                                                  : 0;
}

/* Position-independent i386 code calls a thunk, and adds the distance to the GOT. */
static bool fetches_pc(const FunctionLifter *fl, uint32_t index) {
    const Insn *insn = &fl->insns.at[index];
    return fl->l.word == 4 && insn->flow == FLOW_CALL && index + 1 < fl->insns.count &&
           insn[1].mnemonic == ZYDIS_MNEMONIC_ADD && !is_register(&insn[1], 0, R_SP);
}

/* Code for Windows hands the size of a frame that is larger than a page to a routine. */
static bool probes_for_frame(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_MOV && is_register(insn, 0, R_AX) && insn->immediate >= PAGE_BYTES &&
           insn->immediate <= INT32_MAX;
}

/* The prologue is the first code to move the stack pointer, which need not be at the entry. It saves registers, and
 * then makes room for the locals with one subtraction, or with one scratch register pushed in its place. */
static int64_t frame_bottom(const FunctionLifter *fl) {
    int64_t word = fl->l.word, bottom = -word;
    RegSet unsaved = fl->abi->callee_saved;
    for (uint32_t i = 0; i < fl->insns.count; i++) {
        const Insn *insn = &fl->insns.at[i];
        if (i && insn->flow == FLOW_CALL && fl->abi->callee_may_pop && probes_for_frame(insn - 1))
            return bottom - insn[-1].immediate;
        if (bottom < -word && insn->flow != FLOW_NEXT && !fetches_pc(fl, i)) break;
        if (lift_bytes_raised(insn) < 0) return bottom + lift_bytes_raised(insn);
        if (insn->mnemonic == ZYDIS_MNEMONIC_AND && is_register(insn, 0, R_SP)) bottom &= insn->immediate;
        if (insn->mnemonic != ZYDIS_MNEMONIC_PUSH) continue;
        Register reg = insn->operands[0].kind == OPERAND_REGISTER ? insn_register(insn->operands[0].reg) : R_COUNT;
        bool saves = reg < R_XMM0 && unsaved >> reg & 1;
        if (!saves && !fl->keeps_argument_pointer)
            return reg == R_AX && (!i || insn[-1].mnemonic == ZYDIS_MNEMONIC_PUSH || insn[-1].flow != FLOW_NEXT)
                       ? bottom - word
                       : bottom;
        if (saves) unsaved &= ~bit_at(reg);
        bottom -= word;
    }
    return bottom;
}

void lift_note_copy(FunctionLifter *fl, Ref destination, Ref count, unsigned item_size) {
    fl->copied.start = destination;
    fl->copied.size = ir_is_const(fl->l.f, count) ? ir_value(fl->l.f, count) * item_size : UNKNOWN_COPY_SIZE;
}

/* Whether a call gets the address at the stack pointer. As the first argument it may be where a struct is copied to. */
static bool passes_stack_top(const FunctionLifter *fl, uint32_t at) {
    const Insn *copy = &fl->insns.at[at], *end = fl->insns.at + MIN(fl->insns.count, at + MOVE_LOOKAHEAD);
    if (!is_register(copy, 1, R_SP) || copy->operands[0].kind != OPERAND_REGISTER || fl->abi->home) return false;
    uint32_t place = abi_find(fl->abi->params, fl->abi->integer_count, insn_register(copy->operands[0].reg));
    for (const Insn *later = copy + 1; place && place < fl->abi->integer_count && later < end; later++) {
        if (later->flow != FLOW_NEXT) return later->flow == FLOW_CALL;
        if (later->writes & copy->writes || later->base == copy->operands[0].reg ||
            is_register(later, 1, insn_register(copy->operands[0].reg)))
            break;
    }
    return false;
}

void lift_survey_stack(FunctionLifter *fl) {
    fl->has_red_zone = fl->l.word == 8 && !fl->abi->home;
    if (fl->abi->home) lift_survey_outgoing(fl);

    for (uint32_t i = 0; i < fl->insns.count; i++) {
        const Insn *insn = &fl->insns.at[i];
        fl->l.assigns_stack |= insn->mnemonic == ZYDIS_MNEMONIC_MOV && is_register(insn, 0, R_SP);
        fl->has_red_zone &= insn->flow != FLOW_CALL;
        bool reads = insn->operands[1].kind == OPERAND_MEMORY || insn->mnemonic == ZYDIS_MNEMONIC_CMP;
        fl->reads_stack_top |= reads && insn_register(insn->base) == R_SP && !insn->displacement;
        fl->reads_stack_top |= insn->mnemonic == ZYDIS_MNEMONIC_MOV && passes_stack_top(fl, i);
        if (i && i < PROLOGUE_LENGTH && insn->mnemonic == ZYDIS_MNEMONIC_AND && is_register(insn, 0, R_SP))
            fl->keeps_argument_pointer |=
                insn[-1].mnemonic == ZYDIS_MNEMONIC_LEA && lift_copies_stack_pointer(&insn[-1]);
    }
    fl->frame_bottom = frame_bottom(fl);
}

bool lift_is_bookkeeping(void *context, Ref value) {
    const FunctionLifter *fl = context;
    const Func *f = fl->l.f;
    if (value && value == fl->entered_frame) return true;
    if (ir_op(f, value) == OP_FRAME) return fl->keeps_argument_pointer && ir_offset(f, value) == 0;
    return ir_op(f, value) == OP_ADDR && fl->l.word == 4 &&
           (ir_address(f, value) == fl->l.image->got || value == fl->pc);
}

static bool mentions_stack(const Func *f, Ref r, Ref base, unsigned lookahead) {
    if (r == base || ir_op(f, r) == OP_FRAME || ir_op(f, r) == OP_ALLOCA) return true;
    for (unsigned i = 0; lookahead && ir_is_pure(f, r) && i < op_info[ir_op(f, r)].inputs; i++)
        if (mentions_stack(f, ir_input(f, r, i), base, lookahead - 1)) return true;
    return false;
}

/* Clang computes the new block's address in another register first, so every copy of it must follow. */
static void allocate(FunctionLifter *fl, Ref size, uint64_t alignment, Ref before, Ref unallocated) {
    Func *f = fl->l.f;
    Ssa *s = fl->l.ssa;
    uint64_t unread = ssa_unread(s).on_every_path, slack = alignment > STACK_ALIGNMENT ? alignment - 1 : 0;
    int64_t ignored;
    Node under = ir_node(f, ir_base(f, before, &ignored));
    bool released = under.op == OP_FRAME || (under.op == OP_ALLOCA && under.in[2]);
    Ref block = ssa_alloca(s, ir_with(f, OP_ADD, size, slack), released);
    block = ir_with(f, OP_AND, ir_with(f, OP_ADD, block, slack), ~slack);
    for (Register reg = R_AX; reg < (fl->l.word == 8 ? R_XMM0 : R_8); reg++)
        if (ssa_get(s, reg) == unallocated) ssa_set(s, reg, block);
    ssa_mark_read(s, ~unread);
    int64_t room = lift_room_under_allocation(fl);
    if (room) ssa_set(s, R_SP, ir_with(f, OP_ADD, block, (uint64_t)-room));
    if (!fl->l.assigns_stack || unallocated == before || ir_op(f, block) != OP_ALLOCA) return;
    ssa_set(s, R_ALLOCATION, block);
    ssa_set(s, R_UNALLOCATED, unallocated);
}

static bool subtracts(const Func *f, Ref r, Ref size, unsigned lookahead) {
    Node n = ir_node(f, r);
    if (n.op == OP_SUB && n.in[1] == size) return true;
    return lookahead && n.op == OP_ADD &&
           (subtracts(f, n.in[0], size, lookahead - 1) || subtracts(f, n.in[1], size, lookahead - 1));
}

Ref lift_into_allocation(Lifter *l, Ref address) {
    Func *f = l->f;
    Ref block = ssa_get(l->ssa, R_ALLOCATION), unallocated = ssa_get(l->ssa, R_UNALLOCATED);
    if (ir_op(f, block) != OP_ALLOCA) return address;
    int64_t ignored;
    Ref size = ir_input(f, block, 0), distance = ir_binary(f, OP_SUB, address, unallocated);
    bool inside = ir_is_const(f, size)
                      ? ir_is_const(f, distance) && ir_value(f, distance) < ir_value(f, size)
                      : subtracts(f, address, size, SIZE_LOOKAHEAD) &&
                            !mentions_stack(f, distance, ir_base(f, unallocated, &ignored), SIZE_LOOKAHEAD);
    return inside ? ir_binary(f, OP_ADD, block, distance) : address;
}

static void after_move(FunctionLifter *fl, const Insn *insn, Ref before, Ref after) {
    Func *f = fl->l.f;

    int64_t ignored;
    Ref base = ir_base(f, before, &ignored), unaligned = after;
    uint64_t alignment = 1;
    if (ir_op(f, after) == OP_AND && ir_is_const(f, ir_input(f, after, 1))) {
        alignment = (uint64_t)-ir_signed(f, ir_input(f, after, 1));
        unaligned = ir_input(f, after, 0);
    }
    Ref size = ir_binary(f, OP_SUB, before, unaligned);
    if (insn->mnemonic == ZYDIS_MNEMONIC_AND && ir_is(f, size, 0)) {
        /* Realigning what was just allocated: allocate it again, aligned. */
        if (ir_op(f, before) == OP_ALLOCA) allocate(fl, ir_input(f, before, 0), alignment, before, after);
    } else if (!ir_is_const(f, size)) {
        if (!mentions_stack(f, size, base, SIZE_LOOKAHEAD)) allocate(fl, size, alignment, before, after);
    } else if (ir_signed(f, size) > 0 && insn->mnemonic == ZYDIS_MNEMONIC_MOV) {
        if (!lift_grows_frame(fl, before, after)) allocate(fl, size, alignment, before, after);
    } else if (ir_signed(f, size) < 0 && !fl->has_red_zone && insn == fl->l.insn) {
        /* With no red zone, what the stack pointer leaves behind is gone, and cannot pass for later arguments. */
        ssa_forget(fl->l.ssa, before, (uint32_t)-ir_signed(f, size));
    }
}

/* The new block's address may be spilled before it reaches the stack pointer. */
void lift_allocate_early(FunctionLifter *fl) {
    RegSet written = fl->l.insn->writes & ~bit_at(R_SP);
    for (uint32_t i = fl->at + 1; written && i < MIN(fl->at + MOVE_LOOKAHEAD, fl->ranges[fl->block].end); i++) {
        const Insn *later = &fl->insns.at[i];
        if (later->writes >> R_SP & 1) {
            if (later->mnemonic != ZYDIS_MNEMONIC_MOV || later->operands[1].kind != OPERAND_REGISTER) return;
            Register source = insn_register(later->operands[1].reg);
            Ref before = ssa_get(fl->l.ssa, R_SP);
            if (source < R_XMM0 && written >> source & 1 && fl->l.insn->mnemonic != ZYDIS_MNEMONIC_MOV)
                after_move(fl, later, before, ssa_get(fl->l.ssa, source));
            return;
        }
        written &= ~later->writes;
    }
}

void lift_with_stack_pointer(FunctionLifter *fl, void (*lift)(Lifter *l)) {
    Func *f = fl->l.f;
    Ssa *s = fl->l.ssa;
    lift_allocate_run(fl);
    Ref before = ssa_get(s, R_SP);
    int64_t lowered;
    ir_base(f, before, &lowered);
    /* Room under a moving stack pointer is for arguments, unless the code takes its address while it is empty. */
    if (lowered < 0 && !fl->abi->home && lift_copies_stack_pointer(fl->l.insn) && !ssa_peek(s, before, 1)) {
        allocate(fl, ir_const(f, 8 * fl->l.word, (uint64_t)-lowered), 1, before, before);
        before = ssa_get(s, R_SP);
    }
    lift(&fl->l);
    if (fl->l.insn->mnemonic == ZYDIS_MNEMONIC_MOV && is_register(fl->l.insn, 0, R_SP) &&
        ssa_get(s, R_SP) != ssa_get(s, R_ALLOCATION))
        ssa_set(s, R_ALLOCATION, 0);
    if (is_register(fl->l.insn, 0, R_SP) && fl->l.insn->writes >> R_SP & 1)
        after_move(fl, fl->l.insn, before, ssa_get(s, R_SP));
}

/* -fstack-clash-protection lowers the stack a page at a time, touching each, until it equals a register. */
bool lift_skip_probe_loop(FunctionLifter *fl) {
    const CodeBlock *block = &fl->shape->blocks.at[fl->block];
    const InsnRange *range = &fl->ranges[fl->block];
    if (range->end - range->first != 4 || block->end != END_BRANCH) return false;
    const Insn *lower = &fl->insns.at[range->first], *compare = lower + 2;
    bool is_probe = lower->mnemonic == ZYDIS_MNEMONIC_SUB && is_register(lower, 0, R_SP) &&
                    lower->immediate == PAGE_BYTES && lower[1].operands[0].kind == OPERAND_MEMORY &&
                    insn_register(lower[1].base) == R_SP && compare->mnemonic == ZYDIS_MNEMONIC_CMP &&
                    is_register(compare, 0, R_SP) && compare->operands[1].kind == OPERAND_REGISTER &&
                    lower[3].mnemonic == ZYDIS_MNEMONIC_JNZ && lift_edge(fl, block, 0) == fl->block + 1;
    if (!is_probe) return false;
    Ref before = ssa_get(fl->l.ssa, R_SP), after = ssa_get(fl->l.ssa, insn_register(compare->operands[1].reg));
    fl->l.insn = lower;
    ssa_set(fl->l.ssa, R_SP, after);
    after_move(fl, fl->l.insn, before, after);
    ssa_jump(fl->l.ssa, lift_edge(fl, block, 1));
    return true;
}
