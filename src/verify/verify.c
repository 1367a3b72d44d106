#include "verify/verify.h"

#include "engine/decompile.h"
#include "verify/check.h"
#include "verify/explain.h"
#include "verify/rebuild.h"

#include <stdio.h>

enum { TRIAL_BUDGET = 1 << 29 };

typedef struct {
    Program *original;
    const VerifyRequest *request;
    Arena arena;
    Rebuild rebuild;
    const char *sources[SIDES]; /* Decant's C, and the edited copy if there is one */
    Program rebuilt;
    Places places;
    const Claims *claims;
    Arena *trial_arenas; /* one for each worker */
    U32Vec wanted;
    Verification result;
} Job;

static void add_text(void *context, const char *bytes, size_t length) { text_bytes(context, bytes, length); }

static void rebuild(Job *job) {
    const VerifyRequest *request = job->request;
    Text fresh = {.arena = &job->arena};
    if (request->source) job->sources[REBUILT] = rebuild_read(&job->arena, request->source);
    decompile_program(job->original, request->source ? NULL : request->selected, NULL, add_text, &fresh);
    job->sources[ORIGINAL] = text_string(&fresh);
    const char *path = request->source ? request->source : rebuild_save(&job->rebuild, &fresh);
    const char *library = rebuild_compile(&job->rebuild, path, job->original->image.word);
    Image image;
    Err err = image_load(&job->rebuilt.arena, library, &image);
    if (!err.code) err = program_open(&job->rebuilt, &image, (ProgramOptions){job->original->pool.count});
    if (err.code) err_raise(ERR_MALFORMED, arena_format(&job->arena, "cannot read the compiled C: %s", err.what));
    program_discover(&job->rebuilt, NULL);
}

static void check_task(void *context, Worker *worker, uint32_t task) {
    const Job *job = context;
    Finding *finding = &job->result.functions.at[task];
    uint32_t function = job->wanted.at[task];
    if (!job->places.counterparts[function]) err_raise(ERR_NOT_FOUND, "the compiled C has no such function");
    check_function(job->claims, worker, &job->trial_arenas[worker - job->original->pool.workers], function, finding);
}

static void check_functions(Job *job) {
    Program *p = job->original;
    const U64Vec *selected = job->request->selected;
    for (uint32_t i = 0; i < (selected ? selected->count : p->shapes.count); i++) {
        uint32_t index = selected ? map_get(&p->facts.function_index, selected->at[i]) - 1 : i;
        const FunctionFacts *function = &p->facts.functions.at[index];
        if (!selected && function->shape->role != ROLE_ORDINARY && function->shape->role != ROLE_MAIN) continue;
        VEC_PUSH(&job->arena, &job->wanted, index);
        VEC_PUSH(&p->arena, &job->result.functions, (Finding){function->address, function->name});
    }
    job->trial_arenas = NEW(&job->arena, Arena, p->pool.count);
    for (unsigned i = 0; i < p->pool.count; i++) job->trial_arenas[i].budget = TRIAL_BUDGET;
    Err *errors = NEW(&job->arena, Err, job->wanted.count);
    program_run(p, "verifying", job->wanted.count, check_task, job, errors);
    for (uint32_t i = 0; i < job->wanted.count; i++) {
        if (!errors[i].code) continue;
        job->result.functions.at[i].verdict = DECANT_NOT_CHECKED;
        job->result.functions.at[i].reason = errors[i].what;
    }
}

static void compare_variable(Job *job, const Twin *twin) {
    const Places *places = &job->places;
    const DataObject *object = twin->object;
    Arena *a = &job->original->arena;
    Finding finding = {object->place & ~THREAD_PLACES, object->name, DECANT_AGREES};
    if (twin->size < object->lead + object->size) {
        finding.verdict = DECANT_DIFFERS;
        finding.reason = arena_format(a, "it has %llu bytes instead of %llu", (unsigned long long)twin->size,
                                      (unsigned long long)object->size + object->lead);
    }
    EACH_CHUNK (chunk, places->word, twin->common + object->lead, (unsigned)object->size) {
        if (finding.verdict == DECANT_DIFFERS) break;
        Seen original = {SEEN_STORE, chunk.address, places_initial(places, ORIGINAL, chunk.address).bits, chunk.mask};
        uint64_t actual = places_initial(places, REBUILT, chunk.address).bits & chunk.mask;
        if (actual != (original.bits & chunk.mask) && !places_same_text(places, original.bits, actual))
            explain_contents(a, places, &original, actual, &finding);
    }
    if (finding.verdict == DECANT_DIFFERS) VEC_PUSH(a, &job->result.variables, finding);
}

static void verify(void *context) {
    Job *job = context;
    if (job->original->facts.platform != PLATFORM_SYSTEM_V) err_raise(ERR_UNSUPPORTED, "verify reads ELF files only");
    rebuild(job);
    job->places = places_open(&job->arena, job->original, &job->rebuilt, job->request->source ? job->sources : NULL);
    job->claims = claims_open(&job->arena, &job->places);
    check_functions(job);
    VEC_EACH (twin, &job->places.twins) compare_variable(job, twin);
}

Verification verify_program(Program *p, const VerifyRequest *request) {
    Job job = {p, request};

    job.rebuild = (Rebuild){&job.arena, request->compiler};
    Err err = err_try(verify, &job);
    char message[512]; /* the reason may live in an arena that is about to go */
    if (err.code) snprintf(message, sizeof message, "%s", err.what);
    rebuild_remove(&job.rebuild);
    for (unsigned i = 0; job.trial_arenas && i < p->pool.count; i++) arena_free(&job.trial_arenas[i]);
    program_close(&job.rebuilt);
    arena_free(&job.arena);
    if (err.code) err_raise(err.code, arena_format(&p->arena, "%s", message));
    return job.result;
}
