#include "x86/disguise.h"

#include "base/bits.h"

enum { LOOKBEHIND = 8, GENERAL_REGISTERS = R_XMM0 - R_AX };

/* Each branch is taken if its flags are as the first of the pair says, and the second is its opposite. */
static const struct {
    ZydisMnemonic taken, opposite;
    bool after_zero; /* whether it is taken after a register is compared with, or taken from, itself */
} branches[] = {
    {ZYDIS_MNEMONIC_JB, ZYDIS_MNEMONIC_JNB, false},  {ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ, true},
    {ZYDIS_MNEMONIC_JBE, ZYDIS_MNEMONIC_JNBE, true}, {ZYDIS_MNEMONIC_JL, ZYDIS_MNEMONIC_JNL, false},
    {ZYDIS_MNEMONIC_JLE, ZYDIS_MNEMONIC_JNLE, true}, {ZYDIS_MNEMONIC_JS, ZYDIS_MNEMONIC_JNS, false},
    {ZYDIS_MNEMONIC_JO, ZYDIS_MNEMONIC_JNO, false},  {ZYDIS_MNEMONIC_JP, ZYDIS_MNEMONIC_JNP, true},
};

/* The step that alone leads to this one, by falling into it or as a call that only pushes, or NULL. */
static const Step *step_before(const Trail *trail, const Step *step) {
    const Step *before = step->arrival || step->from == NO_STEP ? NULL : &trail->steps.at[step->from];
    if (before && insn_pushes_pc(&before->insn)) return before;
    return before && insn_end(&before->insn) == step->insn.address && before->target != step - trail->steps.at ? before
                                                                                                               : NULL;
}

static bool gives_zero(const Insn *insn) {
    bool cancels = insn->mnemonic == ZYDIS_MNEMONIC_XOR || insn->mnemonic == ZYDIS_MNEMONIC_SUB ||
                   insn->mnemonic == ZYDIS_MNEMONIC_CMP;
    return cancels && operand_register(insn, 1) != R_COUNT && operand_register(insn, 0) != R_COUNT &&
           insn->operands[0].reg == insn->operands[1].reg;
}

uint64_t disguise_branch_destination(const Insn *before, const Insn *branch) {
    bool sets_carry = before->mnemonic == ZYDIS_MNEMONIC_STC || before->mnemonic == ZYDIS_MNEMONIC_CLC;
    if (before->flow != FLOW_BRANCH && !sets_carry && !gives_zero(before)) return 0;
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        if (branch->mnemonic != branches[i].taken && branch->mnemonic != branches[i].opposite) continue;
        bool holds = before->mnemonic == branches[i].opposite;
        if (sets_carry && branches[i].taken == ZYDIS_MNEMONIC_JB)
            holds = before->mnemonic == ZYDIS_MNEMONIC_STC;
        else if (gives_zero(before))
            holds = branches[i].after_zero;
        else if (!holds && before->mnemonic != branches[i].taken)
            return 0;
        return holds == (branch->mnemonic == branches[i].taken) ? (uint64_t)branch->immediate : insn_end(branch);
    }
    return 0;
}

/* What the general registers and the top of the stack hold. Zero stands for unknown, since it is no destination. */
typedef struct {
    uint64_t registers[GENERAL_REGISTERS], top;
} Known;

static bool is_stack_top(const Insn *insn, unsigned operand) {
    return insn->operands[operand].kind == OPERAND_MEMORY && insn_register(insn->base) == R_SP && !insn->index &&
           !insn->displacement && !insn->segment;
}

static uint64_t *place_of(Known *k, const Insn *insn, unsigned operand, unsigned word) {
    Register reg = operand_register(insn, operand);
    if (insn->operands[operand].bits != 8 * word) return NULL;
    return is_stack_top(insn, operand) ? &k->top : reg < R_XMM0 && reg != R_SP ? &k->registers[reg - R_AX] : NULL;
}

static uint64_t value_in(Known *k, const Insn *insn, unsigned operand, unsigned word) {
    if (insn->operands[operand].kind == OPERAND_IMMEDIATE) return (uint64_t)insn->immediate;
    const uint64_t *place = place_of(k, insn, operand, word);
    return place ? *place : 0;
}

static uint64_t result_of(Known *k, const Insn *insn, unsigned word) {
    uint64_t first = value_in(k, insn, 0, word), second = value_in(k, insn, 1, word);
    Register base = insn_register(insn->base);
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_MOV: return second;
    case ZYDIS_MNEMONIC_POP: return k->top;
    case ZYDIS_MNEMONIC_INC: return first ? first + 1 : 0;
    case ZYDIS_MNEMONIC_ADD: return first && second ? first + second : 0;
    case ZYDIS_MNEMONIC_SUB: return first && second ? first - second : 0;
    case ZYDIS_MNEMONIC_XOR: return first && second ? first ^ second : 0;
    case ZYDIS_MNEMONIC_LEA:
        if (insn->index || insn->address_bits != 8 * word) return 0;
        if (!insn->base || insn->base == ZYDIS_REGISTER_RIP) return (uint64_t)insn->displacement;
        return base < R_XMM0 && k->registers[base - R_AX] ? k->registers[base - R_AX] + (uint64_t)insn->displacement
                                                          : 0;
    default: return 0;
    }
}

/* Ordinary arithmetic, with a register for its result. */
static bool spares_stack(const Insn *insn) {
    static const ZydisMnemonic plain[] = {
        ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_LEA,  ZYDIS_MNEMONIC_ADD,   ZYDIS_MNEMONIC_SUB,
        ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_AND,   ZYDIS_MNEMONIC_OR,   ZYDIS_MNEMONIC_NOT,   ZYDIS_MNEMONIC_NEG,
        ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC,   ZYDIS_MNEMONIC_IMUL, ZYDIS_MNEMONIC_SHL,   ZYDIS_MNEMONIC_SHR,
        ZYDIS_MNEMONIC_SAR, ZYDIS_MNEMONIC_ROL,   ZYDIS_MNEMONIC_ROR,  ZYDIS_MNEMONIC_BSWAP, ZYDIS_MNEMONIC_CMP,
        ZYDIS_MNEMONIC_TEST};
    if (operand_register(insn, 0) == R_COUNT || insn->writes >> R_SP & 1) return insn->mnemonic == ZYDIS_MNEMONIC_NOP;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (insn->mnemonic == plain[i]) return true;
    return false;
}

static void forget(Known *k, const Insn *insn) {
    if (!k->top || !spares_stack(insn)) {
        *k = (Known){0};
        return;
    }
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
        if (insn->writes >> (R_AX + i) & 1) k->registers[i] = 0;
}

static void execute(Known *k, const Insn *insn, unsigned word) {
    if (insn_pushes_pc(insn) || (insn->mnemonic == ZYDIS_MNEMONIC_PUSH && insn->operand_bits == 8 * word)) {
        k->top = insn_pushes_pc(insn) ? insn_end(insn) : value_in(k, insn, 0, word);
        return;
    }
    uint64_t result = result_of(k, insn, word), *place = place_of(k, insn, 0, word);
    uint64_t *other = insn->mnemonic == ZYDIS_MNEMONIC_XCHG ? place_of(k, insn, 1, word) : NULL;
    if (place && other) {
        result = *other;
        *other = *place;
        *place = result;
        return;
    }
    bool sets_low_half = insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[0].bits == 32 &&
                         insn->operands[1].kind == OPERAND_IMMEDIATE && operand_register(insn, 0) < R_XMM0;
    if (sets_low_half) place = &k->registers[operand_register(insn, 0) - R_AX];
    /* Only these few are known to write nothing but their first operand. */
    if (!place || !result) {
        forget(k, insn);
        return;
    }
    if (insn->writes >> R_SP & 1) k->top = 0;
    *place = sets_low_half ? (uint32_t)result : result;
}

uint64_t disguise_destination(const Trail *trail, uint32_t step) {
    const Step *run[LOOKBEHIND], *before = step_before(trail, &trail->steps.at[step]);
    const Insn *transfer = &trail->steps.at[step].insn;
    if (!before || (transfer->flow == FLOW_JUMP && insn_is_direct(transfer))) return 0;
    if (transfer->flow == FLOW_BRANCH) return disguise_branch_destination(&before->insn, transfer);
    bool returns = transfer->flow == FLOW_RETURN;
    if (returns && (transfer->operand_count || before->insn.mnemonic == ZYDIS_MNEMONIC_POP)) return 0;

    unsigned count = 0, word = trail->image->word;
    for (; before && count < LOOKBEHIND; before = step_before(trail, before)) run[count++] = before;
    Known known = {0};
    while (count) execute(&known, &run[--count]->insn, word);
    uint64_t destination = (returns ? known.top : value_in(&known, transfer, 0, word)) & bits_mask(8 * word);
    const Segment *segment = image_segment(trail->image, destination);
    return segment && segment->access & MAY_EXECUTE ? destination : 0;
}
