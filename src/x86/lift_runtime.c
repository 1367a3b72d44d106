/* Calls of the routines of runtime.h, and the cookie of /GS. */
#include "x86/lift_function.h"
#include "x86/runtime.h"

static RuntimeHelper helper_called(const FunctionLifter *fl, const FunctionFacts *callee) {
    const Insn *insn = fl->l.insn;
    bool is_indirect = insn && insn->flow != FLOW_NEXT && !insn_is_direct(insn) && fl->shape->blocks.at[fl->block].size;
    RuntimeHelper guard =
        is_indirect ? runtime_helper_through(fl->l.image, insn_fixed_operand(insn, fl->l.word)) : HELPER_NONE;
    if (guard || !callee) return guard;
    return callee->shape ? callee->shape->helper : runtime_helper_at(fl->l.image, callee->address);
}

static Ref get_pair(Lifter *l) { return ir_concat(l->f, ssa_get(l->ssa, R_DX), ssa_get(l->ssa, R_AX)); }

static void set_pair(Lifter *l, Register high, Register low, Ref value) {
    ssa_set(l->ssa, low, ir_resize(l->f, 32, value));
    ssa_set(l->ssa, high, ir_extract(l->f, 32, value, 32));
}

/* A count of 64 or more shifts every bit out. */
static void lift_wide_shift(Lifter *l, Op op) {
    Func *f = l->f;
    Ref count = ir_resize(f, 8, ssa_get(l->ssa, R_CX)), value = get_pair(l);
    Ref shifted = ir_binary(f, op, value, ir_resize(f, 64, ir_with(f, OP_AND, count, 63)));
    Ref emptied = op == OP_SAR ? ir_with(f, OP_SAR, value, 63) : ir_const(f, 64, 0);
    set_pair(l, R_DX, R_AX, ir_select(f, ir_with(f, OP_ULT, count, 64), shifted, emptied));
    ssa_set(l->ssa, R_CX, 0);
}

static void lift_wide_arithmetic(Lifter *l, RuntimeHelper helper, bool is_tail) {
    Func *f = l->f;
    Ref stack = ssa_get(l->ssa, R_SP), arguments = ir_with(f, OP_ADD, stack, is_tail ? l->word : 0);
    Ref x = ssa_load(l->ssa, 64, arguments), y = ssa_load(l->ssa, 64, ir_with(f, OP_ADD, arguments, 8));
    bool is_signed =
        helper == HELPER_SIGNED_QUOTIENT || helper == HELPER_SIGNED_REMAINDER || helper == HELPER_SIGNED_DIVISION;
    Op quotient = is_signed ? OP_SDIV : OP_UDIV, remainder = is_signed ? OP_SREM : OP_UREM;
    bool gives_remainder = helper == HELPER_REMAINDER || helper == HELPER_SIGNED_REMAINDER;
    set_pair(l, R_DX, R_AX,
             helper == HELPER_MULTIPLIES ? ir_binary(f, OP_MUL, x, y)
                                         : ssa_divide(l->ssa, gives_remainder ? remainder : quotient, x, y));
    ssa_set(l->ssa, R_CX, 0);
    /* Compilers empty the x87 stack for it as for any call. */
    for (Register reg = R_ST0; reg < R_ST0 + 8; reg++) ssa_set(l->ssa, reg, 0);
    if (helper >= HELPER_DIVISION) set_pair(l, R_BX, R_CX, ssa_divide(l->ssa, remainder, x, y));
    if (is_tail) return;
    ssa_forget(l->ssa, stack, runtime_helper_pops(helper));
    ssa_set(l->ssa, R_SP, ir_with(f, OP_ADD, stack, runtime_helper_pops(helper)));
}

static void lift_truncation(Lifter *l) {
    set_pair(l, R_DX, R_AX, ir_convert(l->f, OP_FTOI, 64, ssa_get(l->ssa, R_ST0)));
    for (Register reg = R_ST0; reg < R_ST0 + 8; reg++)
        ssa_set(l->ssa, reg, reg + 1 < R_ST0 + 8 ? ssa_get(l->ssa, reg + 1) : 0);
}

static void lower_by_eax(Lifter *l) {
    ssa_set(l->ssa, R_SP, ir_binary(l->f, OP_SUB, ssa_get(l->ssa, R_SP), ssa_get(l->ssa, R_AX)));
}

static void lift_allocation(FunctionLifter *fl) {
    const Insn *call = fl->l.insn;
    Insn *as_subtraction = NEW(fl->l.f->arena, Insn, 1);
    *as_subtraction = (Insn){call->address, .mnemonic = ZYDIS_MNEMONIC_SUB, .writes = bit_at(R_SP),
                             .operands = {{OPERAND_REGISTER, 32, ZYDIS_REGISTER_ESP}}};
    fl->l.insn = as_subtraction;
    lift_with_stack_pointer(fl, lower_by_eax);
    fl->l.insn = call;
    ssa_set(fl->l.ssa, R_AX, 0);
}

/* The routine is a part of its caller's prologue or epilogue, so its instructions are lifted in place. */
static void lift_frame_helper(FunctionLifter *fl, uint64_t address) {
    Lifter *l = &fl->l;
    const Insn *call = l->insn;
    Insn *insn = NEW(l->f->arena, Insn, 1);
    l->live = 0;
    lift_push(l, ir_leaf(l->f, OP_GUARD, 32, GUARD_RETURN_ADDRESS));
    for (unsigned i = 0; i < LONGEST_FRAME_HELPER; i++, address = insn_end(insn)) {
        REQUIRE(code_decode(code_at_address(l->image, address), l->word, insn));
        if (insn->flow != FLOW_NEXT) break;
        l->insn = insn;
        /* The frame's size is an argument, in what becomes memory once the frame is linked into the thread's list. */
        bool subtracts = insn->mnemonic == ZYDIS_MNEMONIC_SUB;
        bool loads = (subtracts || insn->mnemonic == ZYDIS_MNEMONIC_MOV) && insn->operands[1].kind == OPERAND_MEMORY &&
                     insn_register(insn->base) == R_SP;
        Ref argument = loads ? ssa_peek(l->ssa, lift_address(l), insn->operands[1].bits / 8) : 0;
        if (argument)
            lift_write(l, 0, subtracts ? ir_binary(l->f, OP_SUB, lift_read(l, 0), argument) : argument);
        else if (!lift_cookie(fl) && !lift_integer(l))
            lift_unknown(l);
    }
    lift_pop(l, 32);
    l->insn = call;
    Ref stack = ssa_get(l->ssa, R_SP);
    if (!fl->frame_at_rest && ir_op(l->f, stack) == OP_FRAME) fl->frame_at_rest = ir_offset(l->f, stack);
}

bool lift_helper_call(FunctionLifter *fl, const FunctionFacts *callee, Ref *target, bool is_tail) {
    Lifter *l = &fl->l;
    RuntimeHelper helper = helper_called(fl, callee);
    if (l->word == 8 && helper > HELPER_DISPATCHES) return false;
    switch (helper) {
    case HELPER_NONE: return false;
    case HELPER_DISPATCHES: *target = ssa_get(l->ssa, R_AX); return false;
    case HELPER_CHECKS:
    case HELPER_PROBES: ssa_mark_read(l->ssa, helper == HELPER_CHECKS ? bit_at(R_CX) : bit_at(R_AX)); break;
    case HELPER_ALLOCATES:
    case HELPER_BUILDS_FRAME:
    case HELPER_LEAVES_FRAME:
        if (is_tail || !callee) return false;
        helper == HELPER_ALLOCATES ? lift_allocation(fl)
                                   : lift_frame_helper(fl, runtime_past_cookie_checks(l->image, callee->address));
        break;
    case HELPER_TRUNCATES: lift_truncation(l); break;
    case HELPER_SHIFTS_LEFT: lift_wide_shift(l, OP_SHL); break;
    case HELPER_SHIFTS_RIGHT: lift_wide_shift(l, OP_SHR); break;
    case HELPER_SHIFTS_SIGNED: lift_wide_shift(l, OP_SAR); break;
    default: lift_wide_arithmetic(l, helper, is_tail); break;
    }
    return true;
}

static bool pushes_ecx(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_PUSH && operand_register(insn, 0) == R_CX;
}

/* MSVC makes room for a local or two by pushing ecx, before all else or just after it sets the frame pointer. */
bool lift_room_for_local(FunctionLifter *fl) {
    enum { LATEST = 5 };
    if (fl->at > LATEST || fl->at + 1 == fl->insns.count || fl->block || !pushes_ecx(fl->l.insn)) return false;
    uint32_t first = fl->at;
    while (first && pushes_ecx(&fl->insns.at[first - 1])) first--;
    const Insn *before = first ? &fl->insns.at[first - 1] : NULL;
    bool has_base = before && operand_register(before, 0) == R_BP && operand_register(before, 1) == R_SP,
         is_local = false;
    VEC_EACH (insn, &fl->insns) {
        if (has_base)
            is_local |= insn_register(insn->base) == R_BP && insn->displacement < -4 * (int64_t)(fl->at - first);
        if (!first && insn > fl->insns.at)
            is_local |= insn->flow == FLOW_RETURN && insn[-1].mnemonic == ZYDIS_MNEMONIC_POP &&
                        operand_register(insn - 1, 0) == R_CX && fl->insns.at[fl->at + 1].flow != FLOW_CALL;
    }
    if (is_local) ssa_set(fl->l.ssa, R_SP, ir_with(fl->l.f, OP_ADD, ssa_get(fl->l.ssa, R_SP), -(uint64_t)4));
    return is_local;
}

/* /GS mixes a global with the frame's address, keeps that in the frame, and undoes it for the check. */
bool lift_cookie(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    const Insn *insn = l->insn;
    Register to = operand_register(insn, 0), from = operand_register(insn, 1);
    if (insn->mnemonic != ZYDIS_MNEMONIC_XOR || (from != R_SP && from != R_BP) || to == from || to > R_15 || l->live)
        return false;
    int64_t offset;
    Op frame = ir_op(l->f, ir_base(l->f, ssa_get(l->ssa, from), &offset));
    if (from == R_BP && frame != OP_FRAME) return false;
    Ref value = ssa_get(l->ssa, to);
    if (ir_op(l->f, value) != OP_GUARD && ir_op(l->f, value) != OP_LOAD) return false;
    ssa_set(l->ssa, to, ir_leaf(l->f, OP_GUARD, 8 * l->word, GUARD_CANARY));
    return true;
}
