#include "x86/motions.h"

#include "base/bits.h"

static const Spot nothing = {SPOT_NOTHING};
static const Spot unseen = {SPOT_UNSEEN};

typedef struct {
    const Insn *insn;
    unsigned word;
    Motions *out;
} Describer;

const Passing *motions_passing(unsigned word) {
    static const Passing wide = {{R_DI, R_SI, R_DX, R_CX, R_8, R_9, R_10}, 7, 6, {R_AX, R_DX}, R_SP, NO_REGISTER, true};
    static const Passing narrow = {{R_AX, R_DX, R_CX}, 3, 0, {R_AX, R_DX}, R_SP, R_BX, false};
    return word == 8 ? &wide : &narrow;
}

static bool enters_kernel(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_SYSCALL || insn->mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
           insn->mnemonic == ZYDIS_MNEMONIC_INT;
}

bool insn_branches_indirectly(const Insn *insn) {
    bool transfers = insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP;
    return insn->flow == FLOW_RETURN || (transfers && insn->operands[0].kind != OPERAND_IMMEDIATE);
}

static Spot in_register(unsigned reg) { return (Spot){SPOT_REGISTER, (uint8_t)reg}; }
static Spot constant(int64_t value) { return (Spot){SPOT_CONSTANT, .offset = value}; }

static Spot memory_at(unsigned base, int64_t offset, unsigned size) {
    return (Spot){SPOT_MEMORY, (uint8_t)base, NO_REGISTER, .size = (uint16_t)size, .offset = offset};
}

static uint8_t general_register(ZydisRegister reg) {
    Register variable = insn_register(reg);
    return variable < R_XMM0 ? (uint8_t)variable : NO_REGISTER;
}

static Spot memory_operand(const Insn *insn, unsigned size) {
    if (insn->segment) return unseen;
    Spot spot = memory_at(general_register(insn->base), insn->displacement, size);
    spot.is_address = insn->base == ZYDIS_REGISTER_RIP;
    if (insn->index && insn->scale <= 1) spot.index = general_register(insn->index);
    spot.is_scaled = insn->index && spot.index == NO_REGISTER;
    return spot;
}

static Spot operand_spot(const Insn *insn, unsigned word, unsigned index) {
    const Operand *operand = &insn->operands[index];
    if (operand->kind == OPERAND_IMMEDIATE) return constant(insn->immediate);
    if (operand->kind == OPERAND_NONE || operand->bits < 8 * word) return nothing;
    if (operand->kind == OPERAND_MEMORY) return memory_operand(insn, operand->bits / 8);
    Register variable = insn_register(operand->reg);
    if (variable < R_ST0) return in_register(variable);
    return variable == R_COUNT ? unseen : nothing;
}

Spot motions_target(const Insn *insn, unsigned word) { return operand_spot(insn, word, 0); }

static Spot operand(const Describer *d, unsigned index) { return operand_spot(d->insn, d->word, index); }

static void add(const Describer *d, MotionKind kind, Spot to, Spot from) {
    if (to.kind == SPOT_NOTHING || to.kind == SPOT_CONSTANT) return;
    if (to.kind == SPOT_REGISTER) d->out->cleared &= ~bit_at(to.base);
    d->out->at[d->out->count++] = (Motion){kind, to, from};
}

static void pop_into(const Describer *d, Spot to) {
    add(d, MOTION_RESTORE, in_register(SPARE_REGISTER), memory_at(R_SP, 0, d->word));
    add(d, MOTION_ADD, in_register(R_SP), constant(d->word));
    add(d, MOTION_COPY, to, in_register(SPARE_REGISTER));
}

static void describe_string(const Describer *d, Spot from, Spot to) {
    if (from.kind == SPOT_MEMORY) from.is_scaled = true;
    if (to.kind == SPOT_MEMORY) to.is_scaled = true;
    add(d, MOTION_COPY, to, from);
    for (unsigned reg = R_SI; reg <= R_DI; reg++)
        if (d->insn->writes & bit_at(reg)) add(d, MOTION_MIX, in_register(reg), nothing);
}

static void describe_system_call(const Describer *d) {
    static const uint8_t wide[] = {R_DI, R_SI, R_DX, R_10, R_8, R_9};
    static const uint8_t narrow[] = {R_BX, R_CX, R_DX, R_SI, R_DI};
    bool is_wide = d->word == 8;
    for (size_t i = 0; i < (is_wide ? sizeof wide : sizeof narrow); i++)
        add(d, MOTION_COPY, unseen, in_register(is_wide ? wide[i] : narrow[i]));
    add(d, MOTION_COPY, in_register(R_AX), unseen);
}

static bool has_equal_sources(const Insn *insn) {
    if (insn->operand_count < 2) return false;
    const Operand *last = &insn->operands[insn->operand_count - 1];
    return last->kind == OPERAND_REGISTER && last[-1].kind == OPERAND_REGISTER && last->reg == last[-1].reg;
}

/* The first operand may get anything that the others hold. */
static void describe_other(const Describer *d, MotionKind kind) {
    const Insn *insn = d->insn;
    Spot to = operand(d, 0);
    if (to.kind == SPOT_REGISTER ? !(insn->writes & bit_at(to.base)) : insn->operand_count < 2) return;
    if (insn->operand_count == 1) add(d, kind, to, nothing);
    for (unsigned i = 1; i < insn->operand_count; i++)
        add(d, kind, to, insn->operands[i].kind == OPERAND_IMMEDIATE ? nothing : operand(d, i));
}

static void describe_move(const Describer *d) {
    const Insn *insn = d->insn;
    bool extends = insn->operands[0].kind == OPERAND_REGISTER && insn->operands[0].bits == 32 &&
                   insn->operands[1].kind == OPERAND_IMMEDIATE;
    if (extends)
        add(d, MOTION_COPY, in_register(insn_register(insn->operands[0].reg)), constant((uint32_t)insn->immediate));
    else
        add(d, MOTION_COPY, operand(d, 0), operand(d, 1));
}

static void describe_address(const Describer *d) {
    Spot address = memory_operand(d->insn, 0);
    if (address.kind == SPOT_MEMORY) address.kind = SPOT_ADDRESS;
    add(d, MOTION_COPY, operand(d, 0), address);
}

static void describe(const Describer *d) {
    const Insn *insn = d->insn;
    Spot first = operand(d, 0);
    Spot second = operand(d, 1);
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_BT: break;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVQ:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU: describe_move(d); break;
    case ZYDIS_MNEMONIC_LEA: describe_address(d); break;
    case ZYDIS_MNEMONIC_CALL: /* of the next instruction, to learn its address */
        first = (Spot){SPOT_CONSTANT, .is_address = true, .offset = insn->immediate};
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
        add(d, MOTION_SAVE, memory_at(R_SP, -(int64_t)d->word, d->word), first);
        add(d, MOTION_SUBTRACT, in_register(R_SP), constant(d->word));
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ: pop_into(d, first); break;
    case ZYDIS_MNEMONIC_LEAVE:
        add(d, MOTION_COPY, in_register(R_SP), in_register(R_BP));
        pop_into(d, in_register(R_BP));
        break;
    case ZYDIS_MNEMONIC_XCHG:
    case ZYDIS_MNEMONIC_XADD:
        add(d, MOTION_COPY, in_register(SPARE_REGISTER), first);
        add(d, insn->mnemonic == ZYDIS_MNEMONIC_XADD ? MOTION_ADD : MOTION_COPY, first, second);
        add(d, MOTION_COPY, second, in_register(SPARE_REGISTER));
        break;
    case ZYDIS_MNEMONIC_CMPXCHG:
        add(d, MOTION_CHOOSE, in_register(R_AX), first);
        add(d, MOTION_CHOOSE, first, second);
        break;
    case ZYDIS_MNEMONIC_CMPXCHG8B:
    case ZYDIS_MNEMONIC_CMPXCHG16B:
        add(d, MOTION_CHOOSE, in_register(R_AX), first);
        add(d, MOTION_CHOOSE, in_register(R_DX), first);
        add(d, MOTION_CHOOSE, first, in_register(R_BX));
        add(d, MOTION_CHOOSE, first, in_register(R_CX));
        break;
    case ZYDIS_MNEMONIC_ADD: add(d, MOTION_ADD, first, second); break;
    case ZYDIS_MNEMONIC_INC: add(d, MOTION_ADD, first, constant(1)); break;
    case ZYDIS_MNEMONIC_DEC: add(d, MOTION_SUBTRACT, first, constant(1)); break;
    case ZYDIS_MNEMONIC_SUB:
        if (!has_equal_sources(insn)) add(d, MOTION_SUBTRACT, first, second);
        break;
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VPXOR:
        if (!has_equal_sources(insn)) describe_other(d, MOTION_MIX);
        break;
    case ZYDIS_MNEMONIC_AND:
        if (second.kind != SPOT_CONSTANT || (uint64_t)second.offset > UINT16_MAX) describe_other(d, MOTION_MIX);
        break;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_IMUL:
        if (insn->operand_count > 1) add(d, MOTION_SCALE, first, nothing);
        break;
    case ZYDIS_MNEMONIC_MOVSB:
    case ZYDIS_MNEMONIC_MOVSQ: describe_string(d, memory_at(R_SI, 0, d->word), memory_at(R_DI, 0, d->word)); break;
    case ZYDIS_MNEMONIC_MOVSD:
        if (insn->operand_count)
            describe_other(d, MOTION_CHOOSE);
        else
            describe_string(d, memory_at(R_SI, 0, d->word), memory_at(R_DI, 0, d->word));
        break;
    case ZYDIS_MNEMONIC_STOSD:
    case ZYDIS_MNEMONIC_STOSQ: describe_string(d, in_register(R_AX), memory_at(R_DI, 0, d->word)); break;
    case ZYDIS_MNEMONIC_LODSD:
    case ZYDIS_MNEMONIC_LODSQ: describe_string(d, memory_at(R_SI, 0, d->word), in_register(R_AX)); break;
    case ZYDIS_MNEMONIC_PADDD:
    case ZYDIS_MNEMONIC_PADDQ:
    case ZYDIS_MNEMONIC_VPADDD:
    case ZYDIS_MNEMONIC_VPADDQ: describe_other(d, MOTION_MIX); break;
    default:
        if (enters_kernel(insn))
            describe_system_call(d);
        else if (!insn->operand_count)
            describe_string(d, nothing, nothing);
        else
            describe_other(d, insn->flags_written || insn->operand_count == 1 ? MOTION_MIX : MOTION_CHOOSE);
        break;
    }
}

void motions_of(const Insn *insn, unsigned word, Motions *motions) {
    motions->count = 0;
    motions->cleared = insn->writes & bits_mask(SPARE_REGISTER) & ~bit_at(R_SP);
    /* To change a register's low byte, as in aligning or tagging, leaves an address in it. */
    const Operand *first = &insn->operands[0];
    Describer d = {insn, word, motions};
    if (first->kind == OPERAND_REGISTER && first->bits < 32 &&
        (insn->mnemonic == ZYDIS_MNEMONIC_AND || insn->mnemonic == ZYDIS_MNEMONIC_OR))
        add(&d, MOTION_MIX, in_register(insn_register(first->reg)), nothing);
    else
        describe(&d);
}
