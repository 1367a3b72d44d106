/* What single instructions show of which registers are parameters and results, beyond the values that they make. */
#include "x86/lift_function.h"
#include "x86/trail.h"

static bool zeroes_register(const Insn *insn) {
    bool is_xor = insn->mnemonic == ZYDIS_MNEMONIC_XOR || insn->mnemonic == ZYDIS_MNEMONIC_PXOR ||
                  insn->mnemonic == ZYDIS_MNEMONIC_XORPS;
    return is_xor && insn->operands[1].kind == OPERAND_REGISTER && insn->operands[0].reg == insn->operands[1].reg;
}

/* -fzero-call-used-regs wipes the scratch registers just before the return, also those that no result comes in. */
static bool wipes_register(const FunctionLifter *fl) {
    const Abi *abi = fl->abi;
    bool wipes_others = false;
    uint32_t at = fl->at, end = fl->ranges[fl->block].end;
    for (; at + 1 < end && at < fl->at + R_ST0 && zeroes_register(&fl->insns.at[at]); at++)
        wipes_others |=
            abi_find(abi->results, RESULT_PRIVATE, operand_register(&fl->insns.at[at], 0)) == RESULT_PRIVATE;
    return wipes_others && abi->platform != PLATFORM_GO && fl->insns.at[at].flow == FLOW_RETURN;
}

/* A register that is written, and not read again before a return, looks like a result. */
static bool is_for_another_end(const FunctionLifter *fl, const Insn *insn) {
    switch (insn->mnemonic) {
    /* It frees a word of stack, unless it is the short way to load a constant. */
    case ZYDIS_MNEMONIC_POP: return !fl->at || insn[-1].mnemonic != ZYDIS_MNEMONIC_PUSH;
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS: return operand_register(insn, 0) != R_AX && wipes_register(fl);
    default: return insn->flags_written && fl->l.live && operand_register(insn, 0) == R_DX;
    }
}

void lift_note_source(FunctionLifter *fl) {
    const Insn *insn = fl->l.insn;
    if (insn->writes >> R_SP & 1 && fl->has_called &&
        (insn->mnemonic == ZYDIS_MNEMONIC_PUSH || lift_bytes_raised(insn) < 0)) {
        Ref stack = ssa_get(fl->l.ssa, R_SP);
        if (ir_op(fl->l.f, stack) == OP_FRAME)
            fl->freed_bottom = MAX(fl->freed_bottom, ir_offset(fl->l.f, stack) - fl->frame_bottom);
    }
    if (insn->operands[1].kind != OPERAND_REGISTER || insn->operands[0].reg == insn->operands[1].reg) return;
    Register source = insn_register(insn->operands[1].reg);
    if (source >= R_ST0 || !(fl->abi->caller_saved >> source & 1)) return;
    Node value = ir_node(fl->l.f, ssa_get(fl->l.ssa, source));
    if (value.op == OP_PARAM && value.in[0] < fl->abi->param_count) fl->read_params |= 1U << value.in[0];
}

void lift_note_leftovers(FunctionLifter *fl) {
    const Insn *insn = fl->l.insn;
    ZydisMnemonic mnemonic = insn->mnemonic;
    if (insn == fl->l.canary_reader) {
        if (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_XOR)
            ssa_clear(fl->l.ssa, insn->writes & fl->abi->caller_saved);
    } else if (mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV) {
        /* A quotient and a remainder that are narrower than a word would be returned in one register. */
        if (insn->operand_bits < 8 * fl->l.word) ssa_mark_incidental(fl->l.ssa, bit_at(R_DX));
    } else if (is_for_another_end(fl, insn)) {
        ssa_mark_incidental(fl->l.ssa, insn->writes);
        /* Nor does it count the vector arguments of the next call. */
        if (fl->l.word == 8) ssa_mark_doubtful(fl->l.ssa, insn->writes & bit_at(R_AX));
    }
}
