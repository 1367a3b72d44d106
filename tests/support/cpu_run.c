#include "support/cpu_run.h"

#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static size_t file_size(const Runner *runner) { return (runner->capacity + 1) * sizeof(Trial); }

Runner cpu_runner_open(Scratch *scratch, unsigned word, uint32_t capacity) {
    const char *command =
        arena_format(&scratch->arena, "cc -m%u -O1 -fno-pie -no-pie -Itests tests/processor/runner.c", 8 * word);
    Runner runner = {scratch_compile(scratch, "runner", command), memfd_create("trials", 0), .capacity = capacity};
    assert_int_equal(ftruncate(runner.file, (off_t)file_size(&runner)), 0);
    runner.trials = mmap(NULL, file_size(&runner), PROT_READ | PROT_WRITE, MAP_SHARED, runner.file, 0);
    assert_ptr_not_equal(runner.trials, MAP_FAILED);
    return runner;
}

void cpu_runner_close(Runner *runner) {
    munmap(runner->trials, file_size(runner));
    close(runner->file);
}

Trial *cpu_runner_add(Runner *runner, const Instance *instance, const CpuState *state) {
    assert_true(runner->count < runner->capacity);
    Trial *trial = &runner->trials[runner->count++];
    *trial = (Trial){.state = *state, .length = instance->insn.length};
    memcpy(trial->code, instance->bytes, trial->length);
    return trial;
}

void cpu_runner_run(Runner *runner, const char *library) {
    runner->trials[runner->count].length = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, runner->file, STDIN_FILENO);
    pid_t child = 0;
    int status =
        posix_spawn(&child, runner->program, &actions, NULL, (char *[]){"runner", (char *)library, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(status, 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

unsigned cpu_setting(const char *variable, unsigned fallback) {
    const char *text = getenv(variable);
    return text ? (unsigned)strtoul(text, NULL, 10) : fallback;
}
