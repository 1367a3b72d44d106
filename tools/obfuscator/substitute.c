/* Instruction substitution: the paper's identities, then mixed boolean-arithmetic (Zhou et al., WISA 2007). */
#include "obfuscator.h"

#include <stdlib.h>

static const struct {
    LLVMOpcode opcode;
    Formulas formulas;
} identities[] = {
    {LLVMAdd,
     {"abn- anbn+n ar+b+r- ar-b+r+ ab^ab&2*+ ab|ab&+ ab~-1-", "ab|2*ab^- ab~&b2*+a~b&- a~b-~ ab|2*ab~^+1+",
      "ab|1lab^- ab~^ab|1l+1+ ab~&a~b&+ab&1l+ ar^b+ar&1l+r-"}},
    {LLVMSub,
     {"abn+ ar+b-r- ar-b-r+ ab~&a~b&- ab^a~b&2*- ab~+1+", "ab~&2*ab^- a~b+~ abn^abn&2*+",
      "ab^a~b&1l- ab~&1lab^- ab~|a~b|- ab~^ab~&1l+1+"}},
    {LLVMAnd,
     {"ab~^a& a~b~|~rr~|& ab+ab|- a~b|a~-", "ab|ab^- ab|ab^~& aab~&- ab^b|ab^^",
      "a~b|a1++ aa|~bb|~|~ ab&~ab&~&~ ab|a~b&-ab~&-"}},
    {LLVMOr,
     {"ab&ab^| a~r&ar~&|b~r&br~&|^a~b~|~rr~|&| ab+ab&- ab~&b+", "ab^ab&+ ab+1+a~b~|+ aa&~bb&~&~ ab^ab&^",
      "aab^+ab~&- ab+1+ab&~+ ab|~ab|~|~ a~b&a+"}},
    {LLVMXor,
     {"a~b&ab~&| a~r&ar~&|b~r&br~&|^ ab|ab&- ab+ab&2*-", "ab|a~b~|& ab-ab~|2*-2- ab|2*a-b- ar^br^^",
      "abab^~&2*b-- aab&~&~bab&~&~&~ a~b~|~ab|~|~ ab|1lab+-"}},
    {LLVMMul, {"ab* ab|ab&*ab~&a~b&*+", "anb*n ar+b*rb*- ab|ab&*ab~|~ab~&*+", "ab&ab|*ab~&ba~&*+ ab~*a+n ab1+*a-"}},
};

/* Each is zero, whatever a and b are. */
static LLVMValueRef with_zero(Obfuscator *o, LLVMValueRef value, LLVMValueRef a, LLVMValueRef b) {
    const char *zero = pick_formula(o, (Formulas){"ab|r*ab&r*-ab^r*- ar*ab&r*-ab~&r*- ab~|r*a~b&r*+r+",
                                                  "ab^~r*ab|r*+ab&r*-r+ ar*br*+ab|r*-a~b~|r*+r+",
                                                  "ab~&a~b&+ab^-r* ab|~r*ab&r*+ab^r*+r+"});
    return LLVMBuildAdd(o->builder, value, build_formula(o, zero, a, b), "");
}

/* As Tigress does, after Warren's "Hacker's Delight": the answer is the sign of each formula. */
static LLVMValueRef comparison_by_sign(Obfuscator *o, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b) {
    static const struct {
        LLVMIntPredicate predicate, swapped;
        Formulas formulas;
    } signs[] = {
        {LLVMIntEQ, LLVMIntEQ, {[HELD_OUT] = "ab-ba-|~ ab^1-ab^~& ab-s+ab-s+g^ab-s+g-"}},
        {LLVMIntNE, LLVMIntNE, {[HELD_OUT] = "ab-ba-| ab-gab-ab-g^-"}},
        {LLVMIntSLT, LLVMIntSGT, {[HELD_OUT] = "ab~&ab^~ab-&| ab-ab^ab-a^&^"}},
        {LLVMIntSLE, LLVMIntSGE, {[HELD_OUT] = "ab~|ab^ba-~|&"}},
        {LLVMIntULT, LLVMIntUGT, {[HELD_OUT] = "a~b&a~b|ab-&| a~b&ab^~ab-&|"}},
        {LLVMIntULE, LLVMIntUGE, {[HELD_OUT] = "a~b|ab^ba-~|&"}},
    };
    size_t i = 0;
    while (signs[i].predicate != predicate && signs[i].swapped != predicate) i++;
    bool swaps = signs[i].predicate != predicate;
    LLVMValueRef sign = build_formula(o, pick_formula(o, signs[i].formulas), swaps ? b : a, swaps ? a : b);
    return build_formula(o, "a0<", sign, sign);
}

static LLVMValueRef substitute_comparison(Obfuscator *o, LLVMValueRef instruction, LLVMValueRef a, LLVMValueRef b) {
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(instruction);
    if (o->variants == HELD_OUT) return random_below(o, 2) ? comparison_by_sign(o, predicate, a, b) : NULL;
    if ((predicate != LLVMIntEQ && predicate != LLVMIntNE) || random_below(o, 2)) return NULL;
    LLVMValueRef difference = build_formula(o, pick_formula(o, (Formulas){"ab^ ab-", "ab|ab&- ar+br+-"}), a, b);
    return LLVMBuildICmp(o->builder, predicate, difference, LLVMConstNull(LLVMTypeOf(a)), "");
}

static void substitute(Obfuscator *o, LLVMValueRef instruction, bool adds_zeros) {
    if (!LLVMIsABinaryOperator(instruction) && !LLVMIsAICmpInst(instruction)) return;
    LLVMValueRef a = LLVMGetOperand(instruction, 0), b = LLVMGetOperand(instruction, 1), result = NULL;
    if (!is_plain_integer(a)) return;
    if (o->variants == HELD_OUT && LLVMGetIntTypeWidth(LLVMTypeOf(a)) == 1) return; /* it cannot be shifted */
    LLVMPositionBuilderBefore(o->builder, instruction);
    if (LLVMIsAICmpInst(instruction)) result = substitute_comparison(o, instruction, a, b);
    for (size_t i = 0; i < sizeof identities / sizeof identities[0]; i++) {
        if (identities[i].opcode != LLVMGetInstructionOpcode(instruction)) continue;
        result = build_formula(o, pick_formula(o, identities[i].formulas), a, b);
        if (adds_zeros) result = with_zero(o, result, a, b);
    }
    if (!result) return;
    LLVMReplaceAllUsesWith(instruction, result);
    LLVMInstructionEraseFromParent(instruction);
}

void substitute_instructions(Obfuscator *o) {
    unsigned rounds = 1 + random_below(o, 2);
    bool adds_zeros = rounds == 1 && random_below(o, 2);
    if (o->variants == HARDER && !adds_zeros && !random_below(o, 8)) rounds = 3;
    while (rounds--) {
        Values instructions = list_instructions(o);
        for (unsigned i = 0; i < instructions.count; i++) substitute(o, instructions.at[i], adds_zeros);
        free(instructions.at);
    }
}
