/* Bogus control flow: an opaque predicate guards a block, and its other side leads to a spoilt copy. */
#include "obfuscator.h"

#include <stdlib.h>

typedef struct {
    const char *predicate;
    bool loops;         /* as in the paper, a second test after the block may lead back to the copy */
    bool moves_allocas; /* as Obfuscator-LLVM does by splitting the entry, which makes the locals dynamic */
    bool is_negated;
    bool reads_argument; /* as Tigress can, in place of a global */
} Variant;

static const Formulas predicates = {
    "a1-a*2%0=bt<| a1-a*2%0=bt<| aa1+*1&0= aa*7*1-bb*! aa*3&2< aa*a+2m0=bt<| "
    "ab&ab|u ab^ab&2*+ab+=",
    "a1|a1|*7&1= aa1+*a2+*a3+*7&0= aa*4%3!b5<| aa*a*a^1&0= aa*1+4%0! "
    "a7&a7&*a7&*a7&-3%0= ab|ab&-ab^= a1ha1h+au",
    "aa*1h1&0= aa*a1+*a1+*3&0= a1l1+a1l1+*1-7&0= a9&a9&*1+7%0! ab*ab+*1&0= aab|u aan|aan^-aan&= aa*bb*+3&3!"};

static LLVMValueRef first_operand(Obfuscator *o, const Variant *v) {
    LLVMValueRef argument = v->reads_argument ? LLVMGetFirstParam(o->function) : NULL;
    if (argument && is_plain_integer(argument)) return LLVMBuildIntCast2(o->builder, argument, o->int32, false, "");
    if (argument && LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMPointerTypeKind)
        return LLVMBuildPtrToInt(o->builder, argument, o->int32, "");
    return load_from(o, shared_global(o, "opaque_x"), false);
}

static void branch_opaquely(Obfuscator *o, const Variant *v, LLVMBasicBlockRef from, LLVMBasicBlockRef taken,
                            LLVMBasicBlockRef never) {
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(from));
    LLVMPositionBuilderAtEnd(o->builder, from);
    LLVMValueRef x = first_operand(o, v);
    LLVMValueRef truth = build_formula(o, v->predicate, x, load_from(o, shared_global(o, "opaque_y"), false));
    if (v->is_negated)
        LLVMBuildCondBr(o->builder, LLVMBuildNot(o->builder, truth, ""), never, taken);
    else
        LLVMBuildCondBr(o->builder, truth, taken, never);
}

static void spoil(Obfuscator *o, LLVMValueRef copy) {
    if (!(LLVMIsABinaryOperator(copy) || LLVMIsAICmpInst(copy)) || !is_plain_integer(LLVMGetOperand(copy, 0))) return;
    LLVMPositionBuilderBefore(o->builder, copy);
    const char *change = pick_formula(o, (Formulas){"a ab+ an ab*", "a ar^ ab-", "a a1+ ab|"});
    LLVMSetOperand(copy, 0, build_formula(o, change, LLVMGetOperand(copy, 0), LLVMGetOperand(copy, 1)));
}

static LLVMBasicBlockRef spoilt_copy(Obfuscator *o, LLVMBasicBlockRef block) {
    LLVMBasicBlockRef copy = LLVMAppendBasicBlockInContext(o->context, o->function, "");
    LLVMValueRef first = LLVMGetFirstInstruction(block), end = LLVMGetBasicBlockTerminator(block);
    LLVMPositionBuilderAtEnd(o->builder, copy);
    for (LLVMValueRef i = first; i != end; i = LLVMGetNextInstruction(i))
        LLVMInsertIntoBuilder(o->builder, LLVMInstructionClone(i));
    LLVMBuildBr(o->builder, block);

    LLVMValueRef twin = LLVMGetFirstInstruction(copy);
    for (LLVMValueRef i = first; i != end; i = LLVMGetNextInstruction(i), twin = LLVMGetNextInstruction(twin)) {
        for (LLVMUseRef use = LLVMGetFirstUse(i), next; use; use = next) {
            next = LLVMGetNextUse(use);
            LLVMValueRef user = LLVMGetUser(use);
            for (int k = 0; LLVMGetInstructionParent(user) == copy && k < LLVMGetNumOperands(user); k++)
                if (LLVMGetOperandUse(user, (unsigned)k) == use) LLVMSetOperand(user, (unsigned)k, twin);
        }
        spoil(o, twin);
    }
    return copy;
}

static void guard_block(Obfuscator *o, const Variant *v, LLVMBasicBlockRef head) {
    LLVMBasicBlockRef body = split_before(first_ordinary(head, !v->moves_allocas)), copy = spoilt_copy(o, body);
    branch_opaquely(o, v, head, body, copy);
    if (v->loops) branch_opaquely(o, v, body, split_before(LLVMGetBasicBlockTerminator(body)), copy);
}

void add_bogus_flow(Obfuscator *o) {
    Variant v = {pick_formula(o, predicates)};
    v.loops = random_below(o, 4);
    v.moves_allocas = random_below(o, 2);
    v.is_negated = !random_below(o, 4);
    v.reads_argument = o->variants == HELD_OUT && !random_below(o, 3);
    unsigned percent = 30 + random_below(o, 50), rounds = o->variants == HARDER && !random_below(o, 4) ? 2 : 1;
    while (rounds--) {
        Values blocks = list_blocks(o);
        unsigned surely = random_below(o, blocks.count);
        for (unsigned i = 0; i < blocks.count; i++)
            if (i == surely || random_below(o, 100) < percent / (rounds + 1))
                guard_block(o, &v, LLVMValueAsBasicBlock(blocks.at[i]));
        free(blocks.at);
    }
}
