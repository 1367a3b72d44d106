#include "engine/decompile.h"

#include "link/liveness.h"
#include "undo/undo.h"

typedef struct {
    const Program *program;
    U32Vec wanted; /* indices of functions */
    FunctionText *texts;
    Arena *arena;
    const Pattern **bodies; /* for each wanted function, or NULL */
    Patterns patterns;
} Job;

static void make_pattern(void *context, Worker *worker, uint32_t task) {
    const Job *job = context;
    uint32_t index = job->wanted.at[task];
    if (!pattern_is_likely(&job->program->shapes.at[index])) return;
    FactReader reader = {&job->program->facts, &worker->scratch};
    job->bodies[task] =
        pattern_make(&worker->keep, program_lift(job->program, &worker->scratch, &reader, index, STAGE_OPTIMISED));
}

/* Only a function that the C defines can be called where it was inlined. One that fails here fails again later. */
static void find_patterns(Program *p, Job *job) {
    job->bodies = NEW(job->arena, const Pattern *, job->wanted.count);
    pool_run(&p->pool, job->wanted.count, make_pattern, job, NEW(job->arena, Err, job->wanted.count));
    job->patterns = patterns_index(job->arena, job->bodies, job->wanted.count);
}

static Func *prepared(const Program *p, const Patterns *patterns, FactReader *reader, uint32_t function) {
    return undo_function(program_lift(p, reader->arena, reader, function, STAGE_OPTIMISED), reader, patterns);
}

LocalVec decompile_locals(const Program *p, Arena *a, const Patterns *patterns, uint32_t function) {
    FactReader reader = {&p->facts, a};
    return cgen_locals(prepared(p, patterns, &reader, function), &reader, &p->facts.functions.at[function]);
}

static void decompile_function(void *context, Worker *worker, uint32_t task) {
    const Job *job = context;
    uint32_t index = job->wanted.at[task];
    const Facts *facts = &job->program->facts;
    Arena *scratch = &worker->scratch, *keep = job->wanted.count == 1 ? job->arena : &worker->keep;
    FactReader reader = {facts, scratch};
    NeedVec needs = {0};
    Text text = {scratch};
    Func *f = prepared(job->program, &job->patterns, &reader, index);
    SourceMap map = cgen_function(&text, f, &reader, &facts->functions.at[index], &needs);

    FunctionText result = {arena_string(keep, text.at, text.count), text.count, .map = source_map_copy(keep, &map)};
    VEC_EACH (need, &needs)
        VEC_PUSH(keep, &result.needs, (Need){need->kind, arena_string(keep, need->text, strlen(need->text))});
    result.reads.at = COPY(keep, reader.reads.at, reader.reads.count);
    result.reads.count = result.reads.cap = reader.reads.count;
    VEC_EACH (warning, &f->warnings) result.warnings[warning->kind]++;
    job->texts[index] = result;
}

static U32Vec choose_functions(const Program *p, Arena *a, const U64Vec *selected) {
    U32Vec wanted = {0};
    Map is_selected = {0};
    const bool *is_live =
        p->options.drops_unreachable && !selected ? liveness_find(a, &p->image, &p->facts, p->summaries) : NULL;
    if (selected)
        VEC_EACH (address, selected) map_put(a, &is_selected, *address, 1);
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        const Shape *shape = &p->shapes.at[i];
        bool is_source = (shape->role == ROLE_ORDINARY || shape->role == ROLE_MAIN) && (!is_live || is_live[i]) &&
                         !p->facts.functions.at[i].is_hidden;
        if (selected ? map_get(&is_selected, shape->address) : is_source) VEC_PUSH(a, &wanted, i);
    }
    return wanted;
}

DecompileCounts decompile_parts(Program *p, Arena *a, const U64Vec *selected, const Patterns *patterns,
                                const char *source_name, UnitOutput output) {
    Job job = {p, choose_functions(p, a, selected), NEW(a, FunctionText, p->shapes.count), a};
    Err *errors = NEW(a, Err, job.wanted.count);
    if (patterns)
        job.patterns = *patterns;
    else
        find_patterns(p, &job);
    program_run(p, "decompiling", job.wanted.count, decompile_function, &job, errors);

    DecompileCounts counts = {job.wanted.count};
    for (uint32_t i = 0; i < job.wanted.count; i++) {
        FunctionText *text = &job.texts[job.wanted.at[i]];
        text->failure = errors[i].code ? errors[i].what : NULL;
        counts.failed += text->failure != NULL;
        for (unsigned kind = 0; kind < WARNING_KINDS; kind++) counts.warnings[kind] += text->warnings[kind];
    }
    counts.warnings[WARN_UNCERTAIN] +=
        unit_write(a, &p->image, &p->facts, job.texts, !selected && !p->options.hides_recognised, source_name, output);
    return counts;
}

DecompileCounts decompile_program(Program *p, const U64Vec *selected, const char *source_name, TextSink *sink,
                                  void *context) {
    return decompile_parts(p, &p->arena, selected, NULL, source_name, (UnitOutput){sink, context});
}

const Patterns *decompile_patterns(Program *p) {
    Job job = {p, choose_functions(p, &p->arena, NULL), .arena = &p->arena};
    find_patterns(p, &job);
    return COPY(&p->arena, &job.patterns, 1);
}
