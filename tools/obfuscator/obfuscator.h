/* obfuscator.h: a seeded obfuscator for Decant's tests and benchmarks, after Junod et al., "Obfuscator-LLVM" (2015).
 * Each function draws its own variant of each transform. The same settings and source give the same code. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `settings` lists words with commas between them; docs/obfuscation.md explains them. */
void obfuscate_module(LLVMModuleRef module, const char *settings, bool after_optimiser);

/* plugin.cpp: what LLVM's C interface lacks. */
LLVMBasicBlockRef split_before(LLVMValueRef instruction);      /* gives the second half */
void demote_to_stack(LLVMValueRef value, bool volatile_loads); /* an instruction or a phi */

/* Decant was developed on the first two sets. The third follows Hikari and Tigress. */
typedef enum { USUAL, HARDER, HELD_OUT, VARIANT_SETS } Variants;

typedef struct {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    LLVMTypeRef int32;
    uint64_t random;
    Variants variants;
    bool global_state; /* a dispatcher keeps its state in a global */
} Obfuscator;

typedef struct {
    LLVMValueRef *at;
    unsigned count;
} Values;

void substitute_instructions(Obfuscator *o);
void add_bogus_flow(Obfuscator *o);
void flatten_flow(Obfuscator *o);
void add_junk(Obfuscator *o);

/* build.c */
uint64_t random_bits(Obfuscator *o);
unsigned random_below(Obfuscator *o, unsigned limit);
Values list_instructions(const Obfuscator *o); /* the caller frees both lists */
Values list_blocks(const Obfuscator *o);
LLVMValueRef first_ordinary(LLVMBasicBlockRef block, bool skip_allocas); /* after the phis */
bool is_plain_integer(LLVMValueRef value);                               /* a scalar of at most 64 bits */
LLVMValueRef new_slot(Obfuscator *o, LLVMTypeRef type, bool first);      /* before or after the function's own */
LLVMValueRef shared_global(Obfuscator *o, const char *name);             /* a writable int */
LLVMValueRef load_from(Obfuscator *o, LLVMValueRef address, bool is_volatile);

/* Builds a formula in postfix at the builder's place. `a` and `b` are the operands, `r` is one random constant, `s` is
 * the sign bit, and a digit is itself (`t` is ten). `~` and `n` complement and negate, and `g` spreads the sign. The
 * binary operators are + - * & | ^, `%` and `m` (unsigned and signed remainder), `l` and `h` (shift left and right),
 * and the comparisons = ! < (signed) and `u` (unsigned, at most). */
LLVMValueRef build_formula(Obfuscator *o, const char *formula, LLVMValueRef a, LLVMValueRef b);

/* One of the formulas of the chosen set, which have spaces between them. */
typedef const char *Formulas[VARIANT_SETS];
const char *pick_formula(Obfuscator *o, const Formulas formulas);

#ifdef __cplusplus
}
#endif
