/* Junk: code that changes nothing. Its accesses are volatile and its jumps are assembly, so the optimiser keeps it. */
#include "obfuscator.h"

#include <stdlib.h>
#include <string.h>

typedef enum { DEAD_STORE, CANCELLING, COPY, COPY_BY_POINTER, SPLIT, JUMPS, JUNK_KINDS } JunkKind;

static const char *jumps(Obfuscator *o) {
    bool is_64 = strstr(LLVMGetTarget(o->module), "x86_64");
    static const char *const known[] = {
        "jmp 2f; 1: jmp 3f; 2: jmp 1b; 3:",
        "jmp 1f; .byte 0xe8; 1:",
        ".byte 0xeb, 0xff, 0xc0, 0xff, 0xc8", /* jumps into itself, to increment and decrement eax */
        "jz 1f; jnz 1f; .byte 0xe9; 1:",
    };
    static const char *const harder[] = {
        "jb 1f; jae 1f; .byte 0x0f; 1:",
        "xor %eax, %eax; jz 1f; .byte 0xb8; 1:",
        ".byte 0x66, 0xb8, 0xeb, 0x05, 0x31, 0xc0, 0x74, 0xfa, 0xe8", /* a jump hides in the operand of a move */
        "stc; jc 1f; .byte 0xc2; 1:",
    };
    unsigned drawn = random_below(o, 5);
    if (drawn < 4) return (o->variants != USUAL ? harder : known)[drawn];
    if (is_64 && o->variants == USUAL) return "lea 1f(%rip), %rax; push %rax; ret; 1:";
    return is_64 ? "call 1f; 1: addq $$(2f - 1b), (%rsp); ret; 2:" : "call 1f; 1: addl $$(2f - 1b), (%esp); ret; 2:";
}

static void add_jumps(Obfuscator *o) {
    char clobbers[] = "~{ax},~{flags}", *text = strdup(jumps(o));
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(o->context), NULL, 0, false);
    LLVMValueRef assembly = LLVMGetInlineAsm(type, text, strlen(text), clobbers, strlen(clobbers), true, false,
                                             LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(o->builder, type, assembly, NULL, 0, "");
    free(text);
}

static void store_to(Obfuscator *o, LLVMValueRef address, LLVMValueRef value) {
    LLVMSetVolatile(LLVMBuildStore(o->builder, value, address), true);
}

/* Gives what `user` should have in place of `value`. */
static LLVMValueRef pass_through(Obfuscator *o, JunkKind kind, LLVMValueRef user, LLVMValueRef value) {
    LLVMValueRef slot = kind == CANCELLING ? NULL : new_slot(o, LLVMTypeOf(value), false);
    LLVMValueRef holder = kind == COPY_BY_POINTER ? new_slot(o, LLVMTypeOf(slot), false) : NULL;
    LLVMPositionBuilderBefore(o->builder, user);
    if (kind == DEAD_STORE) {
        store_to(o, slot,
                 build_formula(o, pick_formula(o, (Formulas){"ar*a^ ar+", "aa*r- a3hr|", "ar%a+ a~r&"}), value, value));
        return value;
    }
    if (kind == CANCELLING) {
        LLVMValueRef noise = load_from(o, shared_global(o, "opaque_x"), true);
        const char *formula =
            pick_formula(o, (Formulas){"ab+b- ab^r^b^r^ ab&ab~&| abb1+*1&+", "ab|ab&+b- ab*ab1-*- abb*2&^",
                                       "ab|ab~|& ab^ab&2*+b- abb~|+1+"});
        return build_formula(o, formula, value, LLVMBuildIntCast2(o->builder, noise, LLVMTypeOf(value), false, ""));
    }
    if (holder) store_to(o, holder, slot);
    store_to(o, holder ? load_from(o, holder, true) : slot, value);
    return load_from(o, slot, true);
}

void add_junk(Obfuscator *o) {
    static const char no_red_zone[] = "noredzone";
    unsigned attribute = LLVMGetEnumAttributeKindForName(no_red_zone, strlen(no_red_zone));
    LLVMAddAttributeAtIndex(o->function, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(o->context, attribute, 0));
    Values all = list_instructions(o);
    for (unsigned i = 0; i < all.count; i++) {
        LLVMValueRef user = all.at[i];
        if (!(LLVMIsABinaryOperator(user) || LLVMIsAICmpInst(user) || LLVMIsAStoreInst(user)) || random_below(o, 2))
            continue;
        JunkKind kind = random_below(o, JUNK_KINDS);
        LLVMValueRef value = LLVMGetOperand(user, 0);
        LLVMPositionBuilderBefore(o->builder, user);
        if (kind == SPLIT)
            split_before(user);
        else if (kind == JUMPS)
            add_jumps(o);
        else if (is_plain_integer(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) >= 8)
            LLVMSetOperand(user, 0, pass_through(o, kind, user, value));
    }
    free(all.at);
}
