#include "x86/borrowed.h"

#include "base/bits.h"
#include "x86/abi.h"
#include "x86/frame.h"
#include "x86/idioms.h"

static RegSet set_of(Register reg) { return reg < R_8 ? bit_at(reg) : 0; }

static bool ignores_old_value(const Insn *insn) {
    bool has_constant = insn->operands[1].kind == OPERAND_IMMEDIATE;
    bool has_twins = operand_register(insn, 0) == operand_register(insn, 1);
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB: return has_twins;
    case ZYDIS_MNEMONIC_AND: return has_constant && !insn->immediate;
    case ZYDIS_MNEMONIC_OR: return has_constant && insn->immediate == -1;
    case ZYDIS_MNEMONIC_IMUL: return insn->operand_count == 3;
    default: return insn->writes & set_of(operand_register(insn, 0)) && !insn->flags_written;
    }
}

/* To put a register on the stack only saves it, if the function goes on to change it. */
static RegSet read_by(const Insn *insn, RegSet changed) {
    if (insn_is_padding(insn)) return 0;
    RegSet addressing = set_of(insn_register(insn->base)) | set_of(insn_register(insn->index)), read = 0;
    for (unsigned i = 0; i < MIN(insn->operand_count, COUNT_OF(insn->operands)); i++)
        read |= set_of(operand_register(insn, i));
    if (ignores_old_value(insn)) read &= ~set_of(operand_register(insn, 0));
    bool may_save = insn->mnemonic == ZYDIS_MNEMONIC_PUSH ||
                    (insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[0].kind == OPERAND_MEMORY &&
                     addressing & (bit_at(R_SP) | bit_at(R_BP)));
    if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE) addressing |= bit_at(R_BP);
    return addressing | (may_save ? read & ~changed : read);
}

/* As clang's filters do, to find their parent's frame. */
static bool reads_saved_base(const Step *step) {
    const Insn *insn = &step->insn;
    return insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[1].kind == OPERAND_MEMORY &&
           insn_register(insn->base) == R_BP && !insn->index && !insn->displacement &&
           operand_register(insn, 0) != R_BP && same_place(step->frame.base, (StackPlace){ORIGIN_ENTRY, -4});
}

static RegSet changed_by(const Step *step, RegSet kept) {
    bool moves_frame = step->helper == HELPER_BUILDS_FRAME || step->helper == HELPER_LEAVES_FRAME;
    RegSet from_helper = moves_frame ? kept : step->helper >= HELPER_DIVISION ? bit_at(R_BX) : 0;
    return insn_is_padding(&step->insn) ? 0 : step->insn.writes | from_helper;
}

RegSet borrowed_registers(const Trail *trail, RegSet *untouched) {
    RegSet kept = abi_of(trail->image->platform, trail->image->word)->callee_saved, changed = 0, borrowed = 0;
    VEC_EACH (step, &trail->steps) changed |= changed_by(step, kept);
    for (uint32_t i = 0; i < trail->steps.count; i++) {
        const Step *step = &trail->steps.at[i];
        untouched[i] = i ? untouched[step->from] & ~changed_by(&trail->steps.at[step->from], kept) : kept;
        if (reads_saved_base(step)) borrowed |= bit_at(R_BP);
        if (untouched[i]) borrowed |= untouched[i] & read_by(&step->insn, changed);
    }
    return borrowed;
}
