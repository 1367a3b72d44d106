/* Each form of instruction, through the whole decompiler and a C compiler, against the real processor. Unlike
 * lifter_test.c, this sees the names of intrinsics, the helpers in C and the inline assembly.
 * One form in LIFTER_STRIDE is taken, and LIFTER_SEED says which; LIFTER_COMPILERS is a list split by commas. */
#include "support/cpu_compare.h"
#include "support/cpu_run.h"
#include "support/cpu_states.h"
#include "support/cpu_wrap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum { TRIALS = 12, ATTEMPTS = 20, FORMS_IN_LIBRARY = 400 };

typedef struct {
    Instance instance;
    CpuState before[TRIALS], after[TRIALS];
    unsigned count;
} Sample;

typedef struct {
    Scratch *scratch;
    Arena brief;
    unsigned word;
    Random random;
    Runner runner;
    Sample *samples;
    unsigned sample_count, compared, faults;
} Session;

/* Whatever the interpreter cannot run must be plain computation, to be run natively unseen. */
static bool is_computation(const Instance *instance, ModelEnd end) {
    if (end != MODEL_OPAQUE && end != MODEL_ABSENT) return end == MODEL_RAN;
    ZydisInstructionCategory category = instance->decoded.meta.category;
    return cpu_uses_vectors(instance) || cpu_uses_x87(instance) || instance->insn.prefixes & HAS_LOCK ||
           category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_ROTATE ||
           instance->insn.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

static void add_sample(Session *s, const Form *form) {
    Sample *sample = &s->samples[s->sample_count];
    Instance *instance = &sample->instance;
    unsigned attempts = 0;
    do {
        if (attempts++ == ATTEMPTS) return;
        cpu_instance(form, s->word, &s->random, instance);
    } while (!cpu_can_wrap(instance));
    sample->count = 0;
    for (unsigned i = 0; i < TRIALS; i++) {
        CpuState *before = &sample->before[sample->count];
        Prediction prediction;
        cpu_random_state(&s->random, instance, before);
        before->floats.control = X87_DEFAULT_CONTROL;
        before->flags ^= (before->flags ^ sample->before[0].flags) & ZYDIS_CPUFLAG_DF;
        arena_reset(&s->brief);
        cpu_predict(&s->brief, instance, before, ALL_CONDITIONS, 0, &prediction);
        sample->count += is_computation(instance, prediction.end);
    }
    s->sample_count += sample->count != 0;
}

static void run_samples(Session *s, const char *library) {
    s->runner.count = 0;
    for (unsigned n = 0; n < s->sample_count; n++)
        for (unsigned i = 0; i < s->samples[n].count; i++)
            cpu_runner_add(&s->runner, &s->samples[n].instance, &s->samples[n].before[i])->function = n;
    cpu_runner_run(&s->runner, library);
}

/* A known limit: for an angle of 2^63 or more these two push nothing, and the lifter's stack has one depth. */
static bool failed_to_push(const Instance *instance, const CpuState *after) {
    ZydisMnemonic mnemonic = instance->insn.mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_FSINCOS || mnemonic == ZYDIS_MNEMONIC_FPTAN) && cpu_x87_depth(after) < 8;
}

/* Keeps the trials that end in a defined state, with as deep an x87 stack as the first. */
static void run_natively(Session *s) {
    run_samples(s, NULL);
    const Trial *trial = s->runner.trials;
    for (Sample *sample = s->samples; sample < s->samples + s->sample_count; sample++) {
        unsigned kept = 0;
        for (unsigned i = 0; i < sample->count; i++, trial++) {
            if (trial->signal || !cpu_is_defined(&sample->instance, &sample->before[i], &trial->state)) continue;
            if (failed_to_push(&sample->instance, &trial->state)) continue;
            sample->before[kept] = sample->before[i];
            sample->after[kept] = trial->state;
            kept += cpu_x87_depth(&trial->state) == cpu_x87_depth(sample->after);
        }
        sample->count = kept;
    }
}

static const char *decompiled_library(Session *s) {
    Arena *a = &s->scratch->arena;
    Text assembly = {.arena = a};
    text_add(&assembly, ".section .note.GNU-stack, \"\", @progbits\n.text\n");
    for (unsigned n = 0; n < s->sample_count; n++)
        if (s->samples[n].count) cpu_wrap(&assembly, n, &s->samples[n].instance, s->samples[n].after);
    const char *source = scratch_write(s->scratch, "forms.s", assembly.at, assembly.count);
    const char *library =
        scratch_compile(s->scratch, "forms.so", arena_format(a, "cc -m%u -shared %s", 8 * s->word, source));
    return scratch_compile(
        s->scratch, "forms.c",
        arena_format(a, "\"$(dirname \"$(readlink /proc/%d/exe)\")/decant\" decompile %s", getpid(), library));
}

static void check_rebuilt(Session *s, const char *source, const char *compiler) {
    /* The first comment names the extensions that the code needs. */
    const char *command = arena_format(&s->scratch->arena,
                                       "%s -shared -fPIC -fno-strict-aliasing -fwrapv -w %s "
                                       "$(sed '/[*][/]/q' %s | grep -o ' -m[a-z0-9.=]*') -lm",
                                       compiler, source, source);
    run_samples(s, scratch_compile(s->scratch, "rebuilt.so", command));
    const Trial *trial = s->runner.trials;
    for (unsigned n = 0; n < s->sample_count; n++) {
        const Sample *sample = &s->samples[n];
        const char *fault = NULL;
        for (unsigned i = 0; i < sample->count && !fault; i++) {
            Prediction rebuilt;
            Conditions live = cpu_unwrap(&sample->instance, &trial[i].state, &sample->after[i], &rebuilt);
            fault = trial[i].signal ? "it traps"
                                    : cpu_difference(&s->brief, &sample->instance, &sample->before[i],
                                                     &sample->after[i], &rebuilt, live);
            if (fault)
                print_error("%s, form_%u, %s: %s, from %s\n", compiler, n, cpu_text(&s->brief, &sample->instance),
                            fault, cpu_describe_inputs(&s->brief, &sample->instance, &sample->before[i]));
        }
        trial += sample->count;
        s->compared += sample->count != 0;
        s->faults += fault != NULL;
    }
}

static void check_samples(Session *s) {
    run_natively(s);
    const char *source = decompiled_library(s), *chosen = getenv("LIFTER_COMPILERS");
    char *compilers = arena_format(&s->scratch->arena, "%s", chosen ? chosen : "gcc -O0,clang -O1");
    while (compilers) check_rebuilt(s, source, strsep(&compilers, ","));
    s->sample_count = 0;
}

static void check_mode(Scratch *scratch, unsigned word) {
    unsigned seed = cpu_setting("LIFTER_SEED", 1), stride = cpu_setting("LIFTER_STRIDE", 47);
    Session s = {.scratch = scratch, .word = word, .random = {seed}};
    s.runner = cpu_runner_open(scratch, word, FORMS_IN_LIBRARY * TRIALS);
    s.samples = NEW(&scratch->arena, Sample, FORMS_IN_LIBRARY);
    FormVec forms = cpu_forms(&scratch->arena, word);
    for (uint32_t i = seed % stride; i < forms.count; i += stride) {
        if (s.sample_count == FORMS_IN_LIBRARY) check_samples(&s);
        add_sample(&s, &forms.at[i]);
    }
    check_samples(&s);
    printf("%u-bit forms, counted for each compiler: %u rebuilt and compared, %u wrong.\n", 8 * word, s.compared,
           s.faults);
    cpu_runner_close(&s.runner);
    arena_free(&s.brief);
    assert_int_equal(s.faults, 0);
    assert_true(s.compared > forms.count / stride / 4);
}

static void rebuilds_in_64_bit_mode(void **state) { check_mode(*state, 8); }
static void rebuilds_in_32_bit_mode(void **state) { check_mode(*state, 4); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rebuilds_in_64_bit_mode),
                                       cmocka_unit_test(rebuilds_in_32_bit_mode)};
    return cmocka_run_group_tests(tests, scratch_set_up, scratch_tear_down);
}
