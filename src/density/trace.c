#include "density/trace.h"

#include "base/map.h"
#include "x86/motions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPATIBILITY_CODE_SEGMENT = 0x23, EXIT_NOT_STARTED = 127 };

typedef struct {
    pid_t id;
    uint32_t program; /* plus one; 0 until it has called exec */
    bool is_live;
    bool is_placed;     /* `next` is set */
    bool leaves_exec;   /* its next trap is for the exec, and not for `next` */
    bool is_in_place;   /* `next` is a string instruction, which traps after each repetition */
    bool ends_handler;  /* `next` is a sigreturn */
    TracedStep next;    /* the instruction that it is stopped at */
    TracedStep *recent; /* a ring, as long as the window */
    uint64_t count;     /* of instructions since the window started afresh */
    unsigned indirect, returns;
} Thread;

typedef struct {
    Arena *arena;
    TraceRequest request;
    Tracing result;
    VEC(Thread) threads;
    Map thread_with; /* id -> index plus one */
    Map transfers;   /* those that have been listed */
    pid_t first;
    int launch_error; /* a descriptor that gives errno if exec failed */
    Err err;
} Stepper;

static _Noreturn void fail(Stepper *s, const char *what, int error) {
    err_raise(ERR_IO, arena_format(s->arena, "%s: %s", what, strerror(error)));
}

static long control(enum __ptrace_request request, pid_t id, uintptr_t address, uintptr_t data) {
    return ptrace(request, id, address, data);
}

typedef struct {
    uint64_t start, end, file_offset;
    const char *path;
} Mapping;

typedef VEC(Mapping) MappingVec;

static MappingVec read_code_mappings(Stepper *s, pid_t id) {
    MappingVec mappings = {0};
    FILE *file = fopen(arena_format(s->arena, "/proc/%d/maps", id), "re");
    char line[2 * PATH_MAX];
    while (file && fgets(line, sizeof line, file)) {
        char *field;
        Mapping mapping = {strtoull(line, &field, 16)};
        mapping.end = strtoull(field + 1, &field, 16);
        if (strncmp(field + 3, "x", 1) != 0) continue;
        mapping.file_offset = strtoull(field + strlen(" r-xp "), &field, 16);
        field += strcspn(field, "/[");
        mapping.path = arena_string(s->arena, field, strcspn(field, "\n"));
        VEC_PUSH(s->arena, &mappings, mapping);
    }
    if (file) (void)fclose(file);
    return mappings;
}

static TracedStep located(TracedStep step, const MappingVec *mappings) {
    step.path = "";
    VEC_EACH (mapping, mappings) {
        if (step.address < mapping->start || step.address >= mapping->end) continue;
        step.path = mapping->path;
        step.file_offset = step.address - mapping->start + mapping->file_offset;
    }
    return step;
}

uint64_t traced_address(const TracedStep *step, const Image *file) {
    VEC_EACH (segment, &file->segments)
        if (step->file_offset - segment->file_offset < segment->stored)
            return segment->address + step->file_offset - segment->file_offset;
    return 0;
}

static void note_transfer(Stepper *s, const Thread *t, TracedStep to) {
    uint64_t key = hash_mix(t->next.address) ^ to.address;
    if (map_get(&s->transfers, key)) return;
    map_put(s->arena, &s->transfers, key, 1);
    MappingVec mappings = read_code_mappings(s, t->id);
    VEC_PUSH(s->arena, &s->result.transfers, (Transfer){located(t->next, &mappings), located(to, &mappings)});
}

/* From the window's first indirect branch on. */
static TracedPath copy_window(Stepper *s, const Thread *t) {
    MappingVec mappings = read_code_mappings(s, t->id);
    TracedPath path = {0};
    for (uint64_t i = t->count - MIN(t->count, s->request.window); i < t->count; i++) {
        TracedStep step = t->recent[i % s->request.window];
        if (path.count || step.is_indirect) VEC_PUSH(s->arena, &path, located(step, &mappings));
    }
    return path;
}

static void note_mapped_files(Stepper *s, const Thread *t) {
    TracedProgram *program = &s->result.programs.at[t->program - 1];
    MappingVec mappings = read_code_mappings(s, t->id);
    VEC_EACH (mapping, &mappings) {
        bool is_new = mapping->path[0] == '/' && strcmp(mapping->path, program->path) != 0;
        VEC_EACH (known, &program->mapped) is_new &= strcmp(mapping->path, *known) != 0;
        if (is_new) VEC_PUSH(s->arena, &program->mapped, mapping->path);
    }
}

static void count_step(Stepper *s, Thread *t) {
    TracedProgram *program = &s->result.programs.at[t->program - 1];
    TracedStep *slot = &t->recent[t->count % s->request.window];
    bool is_full = t->count++ >= s->request.window;
    t->indirect += t->next.is_indirect - (is_full && slot->is_indirect);
    t->returns += t->next.is_return - (is_full && slot->is_return);
    *slot = t->next;
    program->instructions++;
    s->result.instructions++;
    program->returns_peak = MAX(program->returns_peak, t->returns);
    if (t->indirect <= program->peak) return;
    program->peak = t->indirect;
    program->witness = copy_window(s, t);
    if (t->indirect <= s->request.limit || s->result.excess.count) return;
    s->result.excess = program->witness;
    s->result.excess_after = s->result.instructions;
}

static void clear_window(Thread *t) { t->count = t->indirect = t->returns = 0; }

/* In aligned words, since the instruction may be the last one before an unmapped page. */
static bool fetch(const Thread *t, TracedStep *step, Insn *insn) {
    for (size_t size = 0; size < LONGEST_INSTRUCTION;) {
        size_t skipped = (step->address + size) % sizeof(long);
        errno = 0;
        long word = control(PTRACE_PEEKTEXT, t->id, step->address + size - skipped, 0);
        if (errno) return false;
        size_t gained = MIN(sizeof word - skipped, sizeof step->bytes - size);
        memcpy(step->bytes + size, (const char *)&word + skipped, gained);
        size += gained;
        if (insn_decode(step->word, step->bytes, size, step->address, insn)) return true;
    }
    return false;
}

static bool is_sigreturn(const Insn *insn, unsigned word, uint64_t number) {
    enum { WIDE_RT_SIGRETURN = 15, NARROW_SIGRETURN = 119, NARROW_RT_SIGRETURN = 173 };
    if (insn->mnemonic != ZYDIS_MNEMONIC_SYSCALL && insn->mnemonic != ZYDIS_MNEMONIC_INT) return false;
    return word == 8 ? number == WIDE_RT_SIGRETURN : number == NARROW_SIGRETURN || number == NARROW_RT_SIGRETURN;
}

/* Looks at where the thread has stopped. `has_stepped` says that it ran an instruction to get there. */
static void look(Stepper *s, Thread *t, bool has_stepped) {
    struct user_regs_struct registers;
    if (control(PTRACE_GETREGS, t->id, 0, (uintptr_t)&registers)) return;
    if (has_stepped && t->is_placed) {
        if (t->is_in_place && registers.rip == t->next.address) return;
        count_step(s, t);
        if (t->ends_handler) clear_window(t);
    }
    TracedStep step = {registers.rip, .word = registers.cs == COMPATIBILITY_CODE_SEGMENT ? 4 : 8};
    Insn insn;
    if (!fetch(t, &step, &insn)) insn = (Insn){0};
    step.is_return = insn.flow == FLOW_RETURN;
    step.is_indirect = insn_branches_indirectly(&insn);
    if (has_stepped && t->next.is_indirect && s->request.lists_transfers) note_transfer(s, t, step);
    t->next = step;
    t->is_placed = true;
    t->is_in_place = insn.flow == FLOW_NEXT;
    t->ends_handler = is_sigreturn(&insn, step.word, registers.rax);
}

static uint32_t program_of(Stepper *s, pid_t id) {
    char path[PATH_MAX] = "";
    if (readlink(arena_format(s->arena, "/proc/%d/exe", id), path, sizeof path - 1) < 0) path[0] = 0;
    for (uint32_t i = 0; i < s->result.programs.count; i++)
        if (!strcmp(s->result.programs.at[i].path, path)) return i + 1;
    VEC_PUSH(s->arena, &s->result.programs, (TracedProgram){arena_format(s->arena, "%s", path)});
    return s->result.programs.count;
}

static Thread *thread_with(Stepper *s, pid_t id) {
    if (!map_get(&s->thread_with, (uint64_t)id)) {
        VEC_PUSH(s->arena, &s->threads, (Thread){.recent = NEW(s->arena, TracedStep, s->request.window)});
        map_put(s->arena, &s->thread_with, (uint64_t)id, s->threads.count);
    }
    Thread *t = &s->threads.at[map_get(&s->thread_with, (uint64_t)id) - 1];
    if (t->is_live) return t;
    *t = (Thread){id, s->result.threads++ ? program_of(s, id) : 0, true, .recent = t->recent};
    return t;
}

/* Gives the signal to pass on. The kernel reports the start of a handler with the code SIGTRAP. */
static int take_trap(Stepper *s, Thread *t) {
    siginfo_t info;
    if (control(PTRACE_GETSIGINFO, t->id, 0, (uintptr_t)&info)) return 0;
    if (info.si_code == SIGTRAP) {
        clear_window(t);
        look(s, t, false);
    } else if (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT) {
        look(s, t, !t->leaves_exec);
        t->leaves_exec = false;
    } else {
        look(s, t, info.si_code == SI_KERNEL);
        return SIGTRAP;
    }
    return 0;
}

static void take_stop(Stepper *s, Thread *t, int status) {
    int event = status >> 16;
    int signal = event ? 0 : WSTOPSIG(status);
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        control(PTRACE_LISTEN, t->id, 0, 0);
        return;
    }
    if (event == PTRACE_EVENT_EXEC) {
        *t = (Thread){t->id, program_of(s, t->id), true, .leaves_exec = true, .recent = t->recent};
    } else if (t->program) {
        if (event == PTRACE_EVENT_EXIT) note_mapped_files(s, t);
        if (signal == SIGTRAP) signal = take_trap(s, t);
        if (!t->is_placed) look(s, t, false);
    }
    control(t->program ? PTRACE_SINGLESTEP : PTRACE_CONT, t->id, 0, (uintptr_t)signal);
}

static _Noreturn void become_program(const TraceRequest *request, const int gate[2], int error_pipe) {
    char go;
    close(gate[1]);
    if (read(gate[0], &go, 1) == 1 && dup2(request->output, STDOUT_FILENO) >= 0)
        execvp(request->arguments[0], (char *const *)request->arguments);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0 ? EXIT_FAILURE : EXIT_NOT_STARTED);
}

/* The child waits at a gate until it is traced, so that nothing runs unwatched. */
static void launch(Stepper *s) {
    enum {
        FOLLOW_ALL = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                     PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL
    };
    int gate[2];
    int errors[2];
    if (pipe2(errors, O_CLOEXEC)) fail(s, "cannot start it", errno);
    s->launch_error = errors[0];
    bool has_gate = !pipe2(gate, O_CLOEXEC);
    s->first = has_gate ? fork() : -1;
    if (!s->first) become_program(&s->request, gate, errors[1]);
    bool is_traced = s->first > 0 && !control(PTRACE_SEIZE, s->first, 0, FOLLOW_ALL) && write(gate[1], "", 1) == 1;
    int error = errno;
    close(errors[1]);
    for (int end = 0; has_gate && end < 2; end++) close(gate[end]);
    if (is_traced) return;
    if (s->first > 0) waitpid(s->first, NULL, 0);
    fail(s, "cannot trace it", error);
}

static void step_all(void *context) {
    Stepper *s = context;
    launch(s);
    for (;;) {
        int status;
        pid_t id = waitpid(-1, &status, __WALL | __WNOTHREAD);
        if (id < 0 && errno == EINTR) continue;
        if (id < 0) break;
        Thread *t = thread_with(s, id);
        t->is_live = WIFSTOPPED(status);
        if (t->is_live)
            take_stop(s, t, status);
        else if (id == s->first)
            s->result.status = status;
    }
    int error = EINTR;
    if (read(s->launch_error, &error, sizeof error) > 0 || !s->result.programs.count) fail(s, "cannot run it", error);
}

static void *run_stepper(void *context) {
    Stepper *s = context;
    s->err = err_try(step_all, s);
    if (s->launch_error >= 0) close(s->launch_error);
    return NULL;
}

/* On a thread of its own, whose waiting cannot take the caller's other children, and whose end kills what is left. */
Tracing trace_run(Arena *a, TraceRequest request) {
    Stepper s = {a, request, .launch_error = -1};
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_stepper, &s);
    if (error) fail(&s, "cannot start it", error);
    pthread_join(thread, NULL);
    if (s.err.code) err_raise(s.err.code, s.err.what);
    return s.result;
}
