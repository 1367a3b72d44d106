/* Control-flow flattening: each block sets a state and returns to a dispatcher, which picks the next. */
#include "obfuscator.h"

#include <llvm-c/Transforms/Utils.h>
#include <stdlib.h>

typedef enum { BY_SELECT, BY_BRANCH, BY_MASK, BY_PRODUCT } Choice;
typedef enum { ABSOLUTE, BY_XOR, BY_SUM } Update;

typedef struct {
    Obfuscator *o;
    Values blocks;
    LLVMValueRef state;
    LLVMValueRef pointer; /* to the state, through which Hikari stores to it; or NULL */
    LLVMBasicBlockRef latch;
    uint32_t stride, start; /* block i has the number start + i * stride */
    const char *encoding;   /* a formula from a number and the key to what the dispatcher compares */
    LLVMValueRef key;
    Choice choice;
    Update update;
    bool is_chain, is_volatile;
    bool is_indirect; /* as in Tigress, the state indexes a table of labels */
} Flattener;

static uint32_t index_of(const Flattener *f, LLVMBasicBlockRef block) {
    uint32_t i = 0;
    while (i < f->blocks.count && f->blocks.at[i] != LLVMBasicBlockAsValue(block)) i++;
    return i;
}

static LLVMValueRef number_of(const Flattener *f, LLVMBasicBlockRef block) {
    return LLVMConstInt(f->o->int32, f->start + index_of(f, block) * f->stride, false);
}

/* If so, the state is the block's own number there. The function's own computed goto passes the dispatcher by. */
static bool is_always_dispatched(const Obfuscator *o, LLVMBasicBlockRef block) {
    for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use; use = LLVMGetNextUse(use))
        if (LLVMIsAIndirectBrInst(LLVMGetUser(use))) return false;
    return block != LLVMGetEntryBasicBlock(o->function);
}

static void go_to_state(const Flattener *f, LLVMBasicBlockRef from, LLVMValueRef next) {
    Obfuscator *o = f->o;
    if (f->update != ABSOLUTE && is_always_dispatched(o, from)) {
        LLVMValueRef step = build_formula(o, f->update == BY_XOR ? "ab^" : "ab-", next, number_of(f, from));
        next = build_formula(o, f->update == BY_XOR ? "ab^" : "ab+", load_from(o, f->state, f->is_volatile), step);
    }
    LLVMBuildStore(o->builder, next, f->pointer ? load_from(o, f->pointer, false) : f->state);
    LLVMBuildBr(o->builder, f->latch);
}

static LLVMValueRef choose(const Flattener *f, LLVMValueRef condition, LLVMValueRef if_true, LLVMValueRef if_false) {
    Obfuscator *o = f->o;
    if (f->choice == BY_SELECT) return LLVMBuildSelect(o->builder, condition, if_true, if_false, "");
    LLVMValueRef flag = LLVMBuildZExt(o->builder, condition, o->int32, "");
    if (f->choice == BY_PRODUCT)
        return build_formula(o, "ab+", build_formula(o, "ab*", flag, LLVMConstSub(if_true, if_false)), if_false);
    LLVMValueRef chosen = build_formula(o, "anb&", flag, if_true);
    return build_formula(o, "ab|", chosen, build_formula(o, "an~b&", flag, if_false));
}

static void redirect(const Flattener *f, LLVMBasicBlockRef block) {
    Obfuscator *o = f->o;
    LLVMValueRef exit = LLVMGetBasicBlockTerminator(block);
    if (!LLVMIsABranchInst(exit) && !LLVMIsASwitchInst(exit)) return;
    unsigned count = LLVMGetNumSuccessors(exit);
    if (LLVMIsASwitchInst(exit) || (count == 2 && f->choice == BY_BRANCH)) {
        for (unsigned i = 0; i < count; i++) {
            LLVMBasicBlockRef target = LLVMGetSuccessor(exit, i);
            if (index_of(f, target) == f->blocks.count) continue;
            LLVMBasicBlockRef stub = LLVMAppendBasicBlockInContext(o->context, o->function, "");
            LLVMPositionBuilderAtEnd(o->builder, stub);
            go_to_state(f, block, number_of(f, target));
            for (unsigned k = i; k < count; k++)
                if (LLVMGetSuccessor(exit, k) == target) LLVMSetSuccessor(exit, k, stub);
        }
        return;
    }
    LLVMPositionBuilderBefore(o->builder, exit);
    LLVMValueRef next = number_of(f, LLVMGetSuccessor(exit, 0));
    if (count == 2) next = choose(f, LLVMGetCondition(exit), next, number_of(f, LLVMGetSuccessor(exit, 1)));
    go_to_state(f, block, next);
    LLVMInstructionEraseFromParent(exit);
}

static void jump_through_table(const Flattener *f, LLVMValueRef number) {
    Obfuscator *o = f->o;
    LLVMValueRef *labels = calloc(f->blocks.count, sizeof *labels);
    for (unsigned i = 0; i < f->blocks.count; i++)
        labels[i] = LLVMBlockAddress(o->function, i ? LLVMValueAsBasicBlock(f->blocks.at[i]) : f->latch);
    LLVMValueRef entries = LLVMConstArray(LLVMTypeOf(labels[0]), labels, f->blocks.count);
    LLVMValueRef table = LLVMAddGlobal(o->module, LLVMTypeOf(entries), "flat_labels");
    LLVMSetInitializer(table, entries);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMValueRef indices[] = {LLVMConstNull(o->int32), number};
    LLVMValueRef entry = LLVMBuildInBoundsGEP2(o->builder, LLVMTypeOf(entries), table, indices, 2, "");
    LLVMValueRef jump = LLVMBuildIndirectBr(o->builder, load_from(o, entry, false), f->blocks.count);
    for (unsigned i = 0; i < f->blocks.count; i++)
        LLVMAddDestination(jump, i ? LLVMValueAsBasicBlock(f->blocks.at[i]) : f->latch);
    free(labels);
}

static void build_dispatcher(const Flattener *f) {
    Obfuscator *o = f->o;
    LLVMBasicBlockRef head = LLVMAppendBasicBlockInContext(o->context, o->function, "");
    LLVMMoveBasicBlockAfter(head, LLVMGetEntryBasicBlock(o->function));
    LLVMPositionBuilderAtEnd(o->builder, f->latch);
    LLVMBuildBr(o->builder, head);
    LLVMPositionBuilderAtEnd(o->builder, head);
    LLVMValueRef value = build_formula(o, f->encoding, load_from(o, f->state, f->is_volatile), f->key);
    if (f->is_indirect) {
        jump_through_table(f, value);
        return;
    }
    LLVMValueRef table = f->is_chain ? NULL : LLVMBuildSwitch(o->builder, value, f->latch, f->blocks.count);
    for (unsigned i = 1; i < f->blocks.count; i++) {
        LLVMBasicBlockRef block = LLVMValueAsBasicBlock(f->blocks.at[i]);
        LLVMValueRef label = build_formula(o, f->encoding, number_of(f, block), f->key);
        if (table) {
            LLVMAddCase(table, label, block);
            continue;
        }
        LLVMBasicBlockRef next = LLVMAppendBasicBlockInContext(o->context, o->function, "");
        LLVMBuildCondBr(o->builder, build_formula(o, "ab=", value, label), block, next);
        LLVMPositionBuilderAtEnd(o->builder, next);
    }
    if (!table) LLVMBuildBr(o->builder, f->latch);
}

static bool crosses_blocks(const Obfuscator *o, LLVMValueRef instruction) {
    LLVMBasicBlockRef home = LLVMGetInstructionParent(instruction);
    if (LLVMIsAAllocaInst(instruction) && home == LLVMGetEntryBasicBlock(o->function)) return false;
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use))
        if (LLVMGetInstructionParent(LLVMGetUser(use)) != home) return true;
    return false;
}

/* Afterwards no block needs another to dominate it. */
static void demote_values(Obfuscator *o, bool volatile_loads) {
    for (int phis = 1; phis >= 0; phis--) {
        Values all = list_instructions(o);
        for (unsigned i = 0; i < all.count; i++)
            if (phis ? LLVMIsAPHINode(all.at[i]) != NULL : crosses_blocks(o, all.at[i]))
                demote_to_stack(all.at[i], volatile_loads);
        free(all.at);
    }
}

static void lower_switches(const Obfuscator *o) {
    LLVMPassManagerRef passes = LLVMCreateFunctionPassManagerForModule(o->module);
    LLVMAddLowerSwitchPass(passes);
    LLVMRunFunctionPassManager(passes, o->function);
    LLVMDisposePassManager(passes);
}

static void draw_variant(Flattener *f) {
    Obfuscator *o = f->o;
    bool is_dense = !random_below(o, 4);
    f->stride = is_dense ? 1 : (uint32_t)random_bits(o) | 1;
    f->start = is_dense ? 0 : (uint32_t)random_bits(o);
    f->key = LLVMConstInt(o->int32, random_bits(o), false);
    f->encoding = pick_formula(o, (Formulas){"a a a ab^", "a ab1|*7+ aa9h^b+", "a a a ab+ ab^b1|*"});
    f->is_chain = !random_below(o, 6);
    f->is_volatile = !random_below(o, 3);
    f->choice = random_below(o, 2)      ? BY_SELECT
                : o->variants == HARDER ? BY_PRODUCT
                : random_below(o, 2)    ? BY_BRANCH
                                        : BY_MASK;
    f->update = o->global_state || random_below(o, 4) ? ABSOLUTE : o->variants == HARDER ? BY_SUM : BY_XOR;
}

static void draw_held_out_variant(Flattener *f, bool may_be_indirect) {
    Obfuscator *o = f->o;
    f->update = ABSOLUTE;
    f->is_indirect = may_be_indirect && !random_below(o, 5);
    if (f->is_indirect) {
        f->stride = 1;
        f->start = 0;
        f->encoding = "a";
    }
    if (o->global_state || random_below(o, 3)) return;
    f->pointer = new_slot(o, LLVMTypeOf(f->state), false);
    LLVMBuildStore(o->builder, f->state, f->pointer);
}

static void flatten_once(Obfuscator *o, bool is_last) {
    if (random_below(o, 2)) lower_switches(o);
    demote_values(o, random_below(o, 2));
    Flattener f = {o, list_blocks(o)};
    draw_variant(&f);
    f.state = o->global_state ? shared_global(o, "flat_state")
                              : new_slot(o, o->int32, o->variants != USUAL && random_below(o, 2));
    if (o->variants == HELD_OUT) draw_held_out_variant(&f, is_last);
    f.latch = LLVMAppendBasicBlockInContext(o->context, o->function, "");
    for (unsigned i = 0; i < f.blocks.count; i++) redirect(&f, LLVMValueAsBasicBlock(f.blocks.at[i]));
    build_dispatcher(&f);
    free(f.blocks.at);
    if (!random_below(o, 3)) lower_switches(o);
}

void flatten_flow(Obfuscator *o) {
    enum { MOST_BLOCKS_NESTED = 40 };
    if (LLVMCountBasicBlocks(o->function) < 2) return;
    bool nests = !o->global_state && !random_below(o, 8) && LLVMCountBasicBlocks(o->function) <= MOST_BLOCKS_NESTED;
    flatten_once(o, !nests);
    if (nests) flatten_once(o, true);
}
