/* What the transforms share: random numbers, lists that survive editing, and formulas. */
#include "obfuscator.h"

#include <stdlib.h>
#include <string.h>

uint64_t random_bits(Obfuscator *o) {
    o->random = o->random * 6364136223846793005 + 1442695040888963407;
    uint64_t x = (o->random ^ o->random >> 33) * 0xff51afd7ed558ccd;
    return x ^ x >> 33;
}

unsigned random_below(Obfuscator *o, unsigned limit) { return (unsigned)(random_bits(o) % limit); }

static void append(Values *list, LLVMValueRef value) {
    if (!(list->count & (list->count - 1))) list->at = reallocarray(list->at, 2 * list->count + 1, sizeof value);
    list->at[list->count++] = value;
}

Values list_instructions(const Obfuscator *o) {
    Values list = {0};
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(o->function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) append(&list, i);
    return list;
}

Values list_blocks(const Obfuscator *o) {
    Values list = {0};
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(o->function); b; b = LLVMGetNextBasicBlock(b))
        append(&list, LLVMBasicBlockAsValue(b));
    return list;
}

LLVMValueRef first_ordinary(LLVMBasicBlockRef block, bool skip_allocas) {
    LLVMValueRef i = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(i) || (skip_allocas && LLVMIsAAllocaInst(i) && LLVMIsConstant(LLVMGetOperand(i, 0))))
        i = LLVMGetNextInstruction(i);
    return i;
}

bool is_plain_integer(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64;
}

LLVMValueRef new_slot(Obfuscator *o, LLVMTypeRef type, bool first) {
    LLVMPositionBuilderBefore(o->builder, first_ordinary(LLVMGetEntryBasicBlock(o->function), !first));
    return LLVMBuildAlloca(o->builder, type, "");
}

LLVMValueRef shared_global(Obfuscator *o, const char *name) {
    LLVMValueRef global = LLVMGetNamedGlobal(o->module, name);
    if (global) return global;
    global = LLVMAddGlobal(o->module, o->int32, name);
    LLVMSetInitializer(global, LLVMConstNull(o->int32));
    LLVMSetLinkage(global, LLVMCommonLinkage);
    return global;
}

LLVMValueRef load_from(Obfuscator *o, LLVMValueRef address, bool is_volatile) {
    LLVMValueRef load = LLVMBuildLoad2(o->builder, LLVMGetElementType(LLVMTypeOf(address)), address, "");
    LLVMSetVolatile(load, is_volatile);
    return load;
}

static LLVMValueRef build_operator(Obfuscator *o, char symbol, LLVMValueRef x, LLVMValueRef y) {
    static const char arithmetic[] = "+-*&|^%mlh", comparisons[] = "=!<u";
    static const LLVMOpcode opcodes[] = {LLVMAdd, LLVMSub,  LLVMMul,  LLVMAnd, LLVMOr,
                                         LLVMXor, LLVMURem, LLVMSRem, LLVMShl, LLVMLShr};
    static const LLVMIntPredicate predicates[] = {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntULE};
    const char *found = strchr(arithmetic, symbol);
    if (found) return LLVMBuildBinOp(o->builder, opcodes[found - arithmetic], x, y, "");
    return LLVMBuildICmp(o->builder, predicates[strchr(comparisons, symbol) - comparisons], x, y, "");
}

LLVMValueRef build_formula(Obfuscator *o, const char *formula, LLVMValueRef a, LLVMValueRef b) {
    LLVMTypeRef type = LLVMTypeOf(a);
    LLVMValueRef stack[16] = {0}, *top = stack, r = LLVMConstInt(type, random_bits(o), false);
    for (const char *c = formula; *c && *c != ' '; c++) {
        if (strchr("abr", *c)) {
            *++top = *c == 'a' ? a : *c == 'b' ? b : r;
        } else if (strchr("0123456789t", *c)) {
            *++top = LLVMConstInt(type, *c == 't' ? 10 : (unsigned)(*c - '0'), false);
        } else if (*c == 's') {
            *++top = LLVMConstInt(type, UINT64_C(1) << (LLVMGetIntTypeWidth(type) - 1), false);
        } else if (*c == 'g') {
            *top = LLVMBuildAShr(o->builder, *top, LLVMConstInt(type, LLVMGetIntTypeWidth(type) - 1, false), "");
        } else if (strchr("~n", *c)) {
            *top = (*c == '~' ? LLVMBuildNot : LLVMBuildNeg)(o->builder, *top, "");
        } else {
            top--;
            *top = build_operator(o, *c, top[0], top[1]);
        }
    }
    return *top;
}

const char *pick_formula(Obfuscator *o, const Formulas formulas) {
    const char *formula = formulas[o->variants];
    unsigned count = 1;
    for (const char *c = formula; *c; c++) count += *c == ' ';
    for (unsigned skipped = random_below(o, count); skipped--;) formula = strchr(formula, ' ') + 1;
    return formula;
}
