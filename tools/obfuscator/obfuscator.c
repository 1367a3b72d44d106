/* Reads the settings, and applies the transforms in Obfuscator-LLVM's order. */
#include "obfuscator.h"

#include <llvm-c/Analysis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool junk, bogus, flatten, substitute, late, harder, held_out, global_state;
    uint64_t seed;
} Settings;

static Settings read_settings(const char *text) {
    Settings s = {0};
    const struct {
        const char *word;
        bool *flag;
    } flags[] = {
        {"junk", &s.junk}, {"bogus", &s.bogus},   {"flatten", &s.flatten},   {"substitute", &s.substitute},
        {"late", &s.late}, {"harder", &s.harder}, {"held-out", &s.held_out}, {"global-state", &s.global_state}};
    char *words = strdup(text), *rest = words;
    for (const char *word; (word = strsep(&rest, ","));) {
        bool known = !strncmp(word, "seed=", 5);
        if (known) s.seed = strtoull(word + 5, NULL, 10);
        for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++)
            if (!strcmp(word, flags[i].word)) known = *flags[i].flag = true;
        if (known) continue;
        fprintf(stderr, "obfuscator: unknown setting '%s'\n", word);
        exit(2);
    }
    free(words);
    return s;
}

/* A function's variants depend on its name, and not on what else is in its file. */
static uint64_t seed_for(LLVMValueRef function, uint64_t seed) {
    size_t length;
    const char *name = LLVMGetValueName2(function, &length);
    for (size_t i = 0; i < length; i++) seed = (seed ^ (uint8_t)name[i]) * 0x100000001b3;
    return seed;
}

void obfuscate_module(LLVMModuleRef module, const char *settings, bool after_optimiser) {
    Settings s = read_settings(settings);
    LLVMContextRef context = LLVMGetModuleContext(module);
    Obfuscator o = {module,
                    context,
                    LLVMCreateBuilderInContext(context),
                    .int32 = LLVMInt32TypeInContext(context),
                    .variants = s.held_out ? HELD_OUT
                                : s.harder ? HARDER
                                           : USUAL,
                    .global_state = s.global_state};
    for (o.function = LLVMGetFirstFunction(module); o.function; o.function = LLVMGetNextFunction(o.function)) {
        if (LLVMIsDeclaration(o.function)) continue;
        o.random = seed_for(o.function, s.seed);
        if (s.junk && !after_optimiser) add_junk(&o);
        if (s.bogus && !after_optimiser) add_bogus_flow(&o);
        if (s.flatten && !after_optimiser) flatten_flow(&o);
        if (s.substitute && s.late == after_optimiser) substitute_instructions(&o);
    }
    LLVMDisposeBuilder(o.builder);
    if (!after_optimiser) LLVMVerifyModule(module, LLVMAbortProcessAction, NULL);
}
