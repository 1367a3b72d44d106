/* cpu_run.h: batches of trials, run by tests/processor/runner.c in a process of its own. Failure fails the test. */
#pragma once
#include "support/cpu_forms.h"
#include "support/cpu_trial.h"
#include "support/scratch.h"

typedef struct {
    const char *program;
    int file;
    Trial *trials; /* shared with the runner */
    uint32_t count, capacity;
} Runner;

Runner cpu_runner_open(Scratch *scratch, unsigned word, uint32_t capacity);
void cpu_runner_close(Runner *runner);
Trial *cpu_runner_add(Runner *runner, const Instance *instance, const CpuState *state);
void cpu_runner_run(Runner *runner, const char *library); /* or NULL; replaces each trial with its outcome */

unsigned cpu_setting(const char *variable, unsigned fallback); /* a number from the environment */
