/* Lifts each function of a file with immediate SSA and with the tests' reference, through the same front end.
 * Usage: ssa_timing FILE. Prints how many functions both lifted, how many either gave up, and each one's seconds. */
#include "engine/program.h"
#include "support/reference_ssa.h"

#include <stdio.h>
#include <time.h>

typedef struct {
    Program program;
    Arena scratch;
    uint32_t function;
} Timing;

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void analyse(void *context) {
    Timing *t = context;
    program_discover(&t->program, NULL);
    program_link(&t->program);
}

static void lift(void *context) {
    Timing *t = context;
    FactReader reader = {&t->program.facts, &t->scratch};
    program_lift(&t->program, &t->scratch, &reader, t->function, DECANT_STAGE_SSA);
}

/* The better of two runs, so that neither side pays for warming the caches. Negative if it fails. */
static double seconds_to_lift(Timing *t, ReferenceResult *by_reference) {
    double best = 0;
    reference_stand_in(by_reference);
    for (unsigned run = 0; run < 2; run++) {
        arena_reset(&t->scratch);
        double start = processor_seconds();
        if (err_try(lift, t).code) return -1;
        double spent = processor_seconds() - start;
        best = run ? MIN(best, spent) : spent;
    }
    return best;
}

int main(int argc, char **argv) {
    Arena file = {0};
    Image image;
    Timing t = {.scratch.budget = 1U << 31};
    if (argc != 2 || image_load(&file, argv[1], &image).code ||
        program_open(&t.program, &image, (ProgramOptions){.keeps_obfuscation = true}).code ||
        err_try(analyse, &t).code) {
        fputs("usage: ssa_timing FILE, which must be a program\n", stderr);
        return 2;
    }
    uint32_t compared = 0, failed = 0;
    double immediate = 0, reference = 0;
    for (; t.function < t.program.shapes.count; t.function++) {
        if (t.program.shapes.at[t.function].role != ROLE_ORDINARY) continue;
        double ours = seconds_to_lift(&t, NULL), theirs = seconds_to_lift(&t, &(ReferenceResult){0});
        if (ours < 0 || theirs < 0) {
            failed++;
            continue;
        }
        compared++;
        immediate += ours;
        reference += theirs;
    }
    printf("%u %u %f %f\n", compared, failed, immediate, reference);
    program_close(&t.program);
    arena_free(&t.scratch);
    arena_free(&file);
    return 0;
}
