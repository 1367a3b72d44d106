/* Instruction substitution: the paper's identities, then mixed boolean-arithmetic (Zhou et al., WISA 2007). */
#include "obfuscator.h"

#include <stdlib.h>

static const struct {
    LLVMOpcode opcode;
    const char *known, *held_out;
} identities[] = {
    {LLVMAdd, "abn- anbn+n ar+b+r- ar-b+r+ ab^ab&2*+ ab|ab&+ ab~-1-", "ab|2*ab^- ab~&b2*+a~b&- a~b-~ ab|2*ab~^+1+"},
    {LLVMSub, "abn+ ar+b-r- ar-b-r+ ab~&a~b&- ab^a~b&2*- ab~+1+", "ab~&2*ab^- a~b+~ abn^abn&2*+"},
    {LLVMAnd, "ab~^a& a~b~|~rr~|& ab+ab|- a~b|a~-", "ab|ab^- ab|ab^~& aab~&- ab^b|ab^^"},
    {LLVMOr, "ab&ab^| a~r&ar~&|b~r&br~&|^a~b~|~rr~|&| ab+ab&- ab~&b+", "ab^ab&+ ab+1+a~b~|+ aa&~bb&~&~ ab^ab&^"},
    {LLVMXor, "a~b&ab~&| a~r&ar~&|b~r&br~&|^ ab|ab&- ab+ab&2*-", "ab|a~b~|& ab-ab~|2*-2- ab|2*a-b- ar^br^^"},
    {LLVMMul, "ab* ab|ab&*ab~&a~b&*+", "anb*n ar+b*rb*- ab|ab&*ab~|~ab~&*+"},
};

/* Each is zero, whatever a and b are. */
static LLVMValueRef with_zero(Obfuscator *o, LLVMValueRef value, LLVMValueRef a, LLVMValueRef b) {
    const char *zero = pick_formula(o, "ab|r*ab&r*-ab^r*- ar*ab&r*-ab~&r*- ab~|r*a~b&r*+r+",
                                    "ab^~r*ab|r*+ab&r*-r+ ar*br*+ab|r*-a~b~|r*+r+");
    return LLVMBuildAdd(o->builder, value, build_formula(o, zero, a, b), "");
}

static LLVMValueRef substitute_comparison(Obfuscator *o, LLVMValueRef instruction, LLVMValueRef a, LLVMValueRef b) {
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(instruction);
    if ((predicate != LLVMIntEQ && predicate != LLVMIntNE) || random_below(o, 2)) return NULL;
    LLVMValueRef difference = build_formula(o, pick_formula(o, "ab^ ab-", "ab|ab&- ar+br+-"), a, b);
    return LLVMBuildICmp(o->builder, predicate, difference, LLVMConstNull(LLVMTypeOf(a)), "");
}

static void substitute(Obfuscator *o, LLVMValueRef instruction, bool adds_zeros) {
    if (!LLVMIsABinaryOperator(instruction) && !LLVMIsAICmpInst(instruction)) return;
    LLVMValueRef a = LLVMGetOperand(instruction, 0), b = LLVMGetOperand(instruction, 1), result = NULL;
    if (!is_plain_integer(a)) return;
    LLVMPositionBuilderBefore(o->builder, instruction);
    if (LLVMIsAICmpInst(instruction)) result = substitute_comparison(o, instruction, a, b);
    for (size_t i = 0; i < sizeof identities / sizeof identities[0]; i++) {
        if (identities[i].opcode != LLVMGetInstructionOpcode(instruction)) continue;
        result = build_formula(o, pick_formula(o, identities[i].known, identities[i].held_out), a, b);
        if (adds_zeros) result = with_zero(o, result, a, b);
    }
    if (!result) return;
    LLVMReplaceAllUsesWith(instruction, result);
    LLVMInstructionEraseFromParent(instruction);
}

void substitute_instructions(Obfuscator *o) {
    unsigned rounds = 1 + random_below(o, 2);
    bool adds_zeros = rounds == 1 && random_below(o, 2);
    if (o->held_out && !adds_zeros && !random_below(o, 8)) rounds = 3;
    while (rounds--) {
        Values instructions = list_instructions(o);
        for (unsigned i = 0; i < instructions.count; i++) substitute(o, instructions.at[i], adds_zeros);
        free(instructions.at);
    }
}
