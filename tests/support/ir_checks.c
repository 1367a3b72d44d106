#include "support/ir_checks.h"

#include "ir/text.h"
#include "ir/verify.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

const char *printed(const Func *f) {
    Text text = {.arena = f->arena};
    ir_print(&text, f);
    return text_string(&text);
}

Func *parsed(Arena *a, const char *text) {
    Func *f;
    Err err = ir_parse(a, text, &f);
    if (err.code) fail_msg("line %u: %s\n%s", (unsigned)err.at, err.what, text);
    return f;
}

const char *fault_in(const Func *f) {
    Err err = ir_verify(f->arena, f);
    return err.code ? arena_format(f->arena, "%s\n%s", err.what, printed(f)) : NULL;
}

const char *fault_in_text(const Func *f) {
    const char *text = printed(f);
    Func *again;
    Err err = ir_parse(f->arena, text, &again);
    if (err.code) return arena_format(f->arena, "line %u: %s\n%s", (unsigned)err.at, err.what, text);
    return strcmp(printed(again), text) == 0 ? NULL
                                             : arena_format(f->arena, "%sreads back as\n%s", text, printed(again));
}

typedef struct {
    Trial *trial;
    Arena arena;
    Random random;
    const char *fault;
} Attempt;

static void attempt(void *context) {
    Attempt *t = context;
    t->fault = t->trial(&t->arena, &t->random);
}

static uint32_t setting(const char *name, uint32_t otherwise) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

void run_trials(Trial *trial, uint32_t count) {
    uint32_t only = setting("DECANT_SEED", 0), first = MAX(only, 1), failures = 0;
    uint32_t last = only ? only : count * setting("DECANT_TRIALS", 1);
    Attempt t = {trial};
    Arena kept = {0};
    const char *shortest = NULL;
    for (uint32_t seed = first; seed <= last; seed++) {
        arena_reset(&t.arena);
        t.random = (Random){(uint64_t)seed << 32};
        Err err = err_try(attempt, &t);
        const char *fault = err.code ? err.what : t.fault;
        if (!fault) continue;
        failures++;
        fault = arena_format(&t.arena, "seed %u: %s", seed, fault);
        if (!shortest || strlen(fault) < strlen(shortest)) shortest = arena_string(&kept, fault, strlen(fault));
    }
    if (shortest) fprintf(stderr, "%s\n", shortest);
    arena_free(&t.arena);
    arena_free(&kept);
    if (failures) fail_msg("%u of %u trials failed", failures, last - first + 1);
}
