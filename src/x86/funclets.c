#include "x86/funclets.h"

#include "base/bits.h"
#include "x86/frame.h"

enum { LONGEST_EPILOGUE = 24, LONGEST_STUB = 24, CONSTANT_REACH = 512, DEEPEST_CONSTANT = 3, NO_STATE = -1 };

static bool decode_at(const Image *image, uint64_t address, Insn *insn) {
    Code code = code_at_address(image, address);
    return code.size && code_decode_in(code, image, insn);
}

static bool is(const Insn *insn, ZydisMnemonic mnemonic, Register first) {
    return insn->mnemonic == mnemonic && operand_register(insn, 0) == first;
}

static bool is_direct_jump(const Insn *insn) { return insn->flow == FLOW_JUMP && insn_is_direct(insn); }
static bool has_immediate_source(const Insn *insn) { return insn->operands[1].kind == OPERAND_IMMEDIATE; }
static uint64_t successor(const Insn *insn) {
    return is_direct_jump(insn) ? (uint64_t)insn->immediate : insn_end(insn);
}

static bool reads_through(const Insn *insn, Register base) {
    return insn->operands[1].kind == OPERAND_MEMORY && insn_register(insn->base) == base && !insn->index &&
           !insn->segment;
}

bool funclet_only_destroys(const Image *image, uint64_t funclet, Unwinding *step) {
    Insn first, next;
    if (!decode_at(image, funclet, &first) || !decode_at(image, insn_end(&first), &next)) return false;
    bool loads = is(&first, ZYDIS_MNEMONIC_MOV, R_CX);
    if ((!loads && !is(&first, ZYDIS_MNEMONIC_LEA, R_CX)) || first.operand_bits != 8 * image->word ||
        !reads_through(&first, image->word == 8 ? R_DX : R_BP))
        return false;
    bool adds = is(&next, ZYDIS_MNEMONIC_ADD, R_CX) && has_immediate_source(&next);
    int32_t addend = adds ? (int32_t)next.immediate : 0;
    if ((adds && !decode_at(image, insn_end(&next), &next)) || !is_direct_jump(&next)) return false;
    *step = (Unwinding){loads ? UNWIND_DESTROYS_POINTEE : UNWIND_DESTROYS, (int32_t)first.displacement, addend,
                        (uint64_t)next.immediate};
    return true;
}

uint64_t funclet_resumption(const Image *image, const Insn *insn) {
    uint64_t address = is(insn, ZYDIS_MNEMONIC_LEA, R_AX) ? insn_fixed_operand(insn, image->word)
                       : is(insn, ZYDIS_MNEMONIC_MOV, R_AX) && has_immediate_source(insn) ? (uint32_t)insn->immediate
                                                                                          : 0;
    Insn later = *insn;
    for (unsigned i = 0; address && i < LONGEST_EPILOGUE && decode_at(image, successor(&later), &later); i++) {
        if (later.flow == FLOW_RETURN) return address;
        if (later.writes & bit_at(R_AX) || (later.flow != FLOW_NEXT && !is_direct_jump(&later))) break;
    }
    return 0;
}

FrameAnchor funclet_frame(const UnwindRange *range, uint32_t parent_frame) {
    enum { OFFSET_UNIT = 16 };
    Register reg = range->frame_register ? R_AX + range->frame_register : R_SP;
    int32_t offset = range->frame_register ? -OFFSET_UNIT * range->frame_offset : 0;
    return (FrameAnchor){(int32_t)((uint32_t)offset + parent_frame), (uint8_t)reg, .is_saved_there = parent_frame};
}

/* The handler of a C++ function is a stub that checks the cookies, puts the table in eax and jumps to the run-time. */
static uint64_t table_behind(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    if (!section || section->role != SECTION_CODE) return section ? address : 0;
    uint64_t table = 0;
    Insn insn;
    for (unsigned i = 0; i < LONGEST_STUB && decode_at(image, address, &insn); i++, address = successor(&insn)) {
        if (table && insn.flow == FLOW_JUMP) return table;
        if (insn.flow != FLOW_NEXT && insn.flow != FLOW_CALL && !is_direct_jump(&insn)) break;
        if (is(&insn, ZYDIS_MNEMONIC_MOV, R_AX)) table = has_immediate_source(&insn) ? (uint32_t)insn.immediate : 0;
    }
    return 0;
}

static StackPlace after(StackPlace place, int32_t bytes) {
    return (StackPlace){place.origin, (int32_t)((uint32_t)place.offset + (uint32_t)bytes)};
}

/* The word after the one that holds the table is the state, and the frame starts after that. */
static Registration registered_at(const Step *step, uint64_t table, StackPlace slot) {
    StackPlace frame = after(slot, 8);
    if (frame.origin == ORIGIN_ENTRY) return (Registration){table, {after(frame, -4).offset, R_COUNT}, after(slot, 4)};
    if (!frame.origin || frame.origin != step->frame.base.origin) return (Registration){0};
    return (Registration){table, {after(frame, -step->frame.base.offset).offset, R_BP}, after(slot, 4)};
}

Registration funclet_registration(const Trail *trail, uint32_t index) {
    const Step *step = &trail->steps.at[index];
    const Insn *insn = &step->insn;
    bool pushes = insn->mnemonic == ZYDIS_MNEMONIC_PUSH && insn_is_direct(insn);
    if (!pushes && (insn->mnemonic != ZYDIS_MNEMONIC_MOV || !has_immediate_source(insn))) return (Registration){0};
    uint64_t table = table_behind(trail->image, (uint32_t)insn->immediate);
    if (!table) return (Registration){0};
    if (step->next != NO_STEP && trail->steps.at[step->next].helper == HELPER_BUILDS_FRAME)
        return registered_at(step, table, (StackPlace){ORIGIN_ENTRY, -12});
    if (pushes) return registered_at(step, table, after(step->frame.top, -4));
    if (insn->operands[0].kind != OPERAND_MEMORY || insn->index) return (Registration){0};
    /* Where clang aligns the stack, it finds its locals through esi. */
    if (insn_register(insn->base) == R_SI) return (Registration){table, {(int32_t)(insn->displacement + 8), R_SI}};
    return registered_at(step, table, frame_operand(&step->frame, insn));
}

/* MSVC keeps the small numbers that a function often needs in registers. */
static int32_t number_in(const Trail *trail, Register reg, uint32_t at, unsigned depth) {
    const Step *step = &trail->steps.at[at];
    for (unsigned walked = 0; depth && reg < R_8 && step->from != NO_STEP && walked < CONSTANT_REACH; walked++) {
        uint32_t index = step->from;
        step = &trail->steps.at[index];
        const Insn *insn = &step->insn;
        if (!(insn->writes & bit_at(reg)) || insn_is_padding(insn)) continue;
        const Insn *before = step->from == NO_STEP ? insn : &trail->steps.at[step->from].insn;
        if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && has_immediate_source(insn)) return (int32_t)insn->immediate;
        if (insn->mnemonic == ZYDIS_MNEMONIC_MOV) return number_in(trail, operand_register(insn, 1), index, depth - 1);
        if (insn->mnemonic == ZYDIS_MNEMONIC_XOR && operand_register(insn, 1) == reg) return 0;
        if (insn->mnemonic == ZYDIS_MNEMONIC_POP && before->mnemonic == ZYDIS_MNEMONIC_PUSH && insn_is_direct(before))
            return (int32_t)before->immediate;
        int32_t old = insn->mnemonic == ZYDIS_MNEMONIC_INC ? number_in(trail, reg, index, depth - 1) : NO_STATE;
        return old >= 0 && old < INT32_MAX ? old + 1 : NO_STATE;
    }
    return NO_STATE;
}

static bool names_state(const Step *step, const Registration *registration) {
    const Insn *insn = &step->insn;
    if (insn->operands[0].kind != OPERAND_MEMORY || insn->index) return false;
    if (registration->state.origin) return same_place(frame_operand(&step->frame, insn), registration->state);
    return insn_register(insn->base) == registration->frame.reg && insn->displacement + 4 == registration->frame.offset;
}

int32_t funclet_state_after(const Trail *trail, const Registration *registration, uint32_t index, int32_t before) {
    const Step *step = &trail->steps.at[index];
    const Insn *insn = &step->insn;
    if (!names_state(step, registration)) return before;
    if (insn->mnemonic == ZYDIS_MNEMONIC_AND && has_immediate_source(insn) && !insn->immediate)
        return insn->operands[0].bits == 8 && before > 0 ? before & ~UINT8_MAX : 0;
    if (insn->mnemonic != ZYDIS_MNEMONIC_MOV) return insn->mnemonic == ZYDIS_MNEMONIC_CMP ? before : NO_STATE;
    int32_t number = has_immediate_source(insn) ? (int32_t)insn->immediate
                                                : number_in(trail, operand_register(insn, 1), index, DEEPEST_CONSTANT);
    if (insn->operands[0].bits != 8 || (number < 0 && !has_immediate_source(insn))) return number;
    return (MAX(before, 0) & ~UINT8_MAX) | (number & UINT8_MAX);
}

uint64_t funclet_past_reentry(const Image *image, FrameAnchor frame, uint64_t address) {
    Insn insn;
    for (unsigned i = 0; i < 3 && image->word == 4 && decode_at(image, address, &insn); i++) {
        bool finds_frame = (is(&insn, ZYDIS_MNEMONIC_MOV, R_SP) && reads_through(&insn, R_BP)) ||
                           (is(&insn, ZYDIS_MNEMONIC_ADD, R_BP) && has_immediate_source(&insn));
        bool finds_locals = (is(&insn, ZYDIS_MNEMONIC_LEA, R_SI) && reads_through(&insn, R_BP)) ||
                            (is(&insn, ZYDIS_MNEMONIC_MOV, R_BP) && reads_through(&insn, R_SI));
        if (!finds_frame && !(frame.reg == R_SI && finds_locals)) break;
        address = insn_end(&insn);
    }
    return address;
}
