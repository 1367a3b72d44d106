#include "engine/decompile.h"

#include "engine/ahead.h"
#include "engine/imports.h"
#include "ir/journal.h"
#include "link/liveness.h"
#include "undo/undo.h"

typedef struct {
    const Program *program;
    U32Vec wanted; /* indices of functions */
    FunctionText *texts;
    Arena *arena;
    bool keeps_maps; /* of the texts */
    Patterns patterns;
    struct Answers *answers;
} Job;

static Phase phase_of(Job *job, const char *name, const Layout *layout, FunctionWork *work, const U32Vec *functions,
                      void *results) {
    return (Phase){name,          layout,           work,    job,
                   functions->at, functions->count, results, {.own = {&layout_of_Unmasking, job->program->unmaskings}},
                   &job->answers};
}

static void make_pattern(void *context, Worker *worker, FactReader *reader, uint32_t index, void *result) {
    const Job *job = context;
    ((FoundPattern *)result)->pattern = (Pattern *)pattern_make(
        &worker->keep, program_lift(job->program, reader->arena, reader, index, DECANT_STAGE_OPTIMISED));
}

/* Only a function that the C defines can be called where it was inlined. One that fails here fails again later. */
static void find_patterns(Program *p, Job *job) {
    U32Vec likely = {0};
    VEC_EACH (index, &job->wanted)
        if (!p->options.inlines && pattern_is_likely(&p->shapes.at[*index])) VEC_PUSH(job->arena, &likely, *index);
    FoundPattern *found = NEW(job->arena, FoundPattern, p->shapes.count);
    program_each(p, job->arena, phase_of(job, "patterns", &layout_of_FoundPattern, make_pattern, &likely, found),
                 NEW(job->arena, Err, likely.count));
    VEC(const Pattern *) bodies = {0};
    VEC_EACH (index, &likely) {
        if (!found[*index].pattern) continue;
        found[*index].pattern->body.signature =
            p->facts.functions.at[*index].signature; /* which the cache leaves out */
        VEC_PUSH(job->arena, &bodies, found[*index].pattern);
    }
    job->patterns = patterns_index(job->arena, bodies.at, bodies.count);
}

/* `f` is NULL unless it is lifted already. */
static Func *prepared(const Program *p, const Patterns *patterns, FactReader *reader, uint32_t function, Func *f) {
    if (!f)
        f = p->options.inlines ? imports_lift(p, reader, function)
                               : program_lift(p, reader->arena, reader, function, DECANT_STAGE_OPTIMISED);
    return ir_journal(undo_function(f, reader, patterns), reader->journal);
}

LocalVec decompile_locals(const Program *p, Arena *a, const Patterns *patterns, uint32_t function) {
    FactReader reader = {&p->facts, a};
    return cgen_locals(prepared(p, patterns, &reader, function, NULL), &reader, &p->facts.functions.at[function]);
}

static void decompile_function(void *context, Worker *worker, FactReader *reader, uint32_t index, void *kept) {
    const Job *job = context;
    const Facts *facts = &job->program->facts;
    Arena *scratch = &worker->scratch, *keep = job->wanted.count == 1 ? job->arena : &worker->keep;
    NeedVec needs = {0};
    Text text = {scratch};
    Func *f = prepared(job->program, &job->patterns, reader, index, ahead_take(&job->program->ahead, reader, index));
    SourceMap map = cgen_function(&text, f, reader, &facts->functions.at[index], &needs);

    FunctionText result = {arena_string(keep, text.at, text.count), text.count};
    if (job->keeps_maps) result.map = source_map_copy(keep, &map);
    VEC_RESERVE(keep, &result.needs, needs.count);
    if (f->obfuscation) result.obfuscation = arena_string(keep, f->obfuscation, strlen(f->obfuscation));
    VEC_EACH (need, &needs)
        VEC_PUSH(keep, &result.needs, (Need){need->kind, arena_string(keep, need->text, strlen(need->text))});
    result.reads.at = COPY(keep, reader->reads.at, reader->reads.count);
    result.reads.count = result.reads.cap = reader->reads.count;
    VEC_EACH (warning, &f->warnings) result.warnings[warning->kind]++;
    *(FunctionText *)kept = result;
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

static DecompileCounts make_texts(Program *p, Arena *a, const U64Vec *selected, const Patterns *patterns,
                                  bool keeps_maps, FunctionText **texts) {
    Job job = {p, choose_functions(p, a, selected), NEW(a, FunctionText, p->shapes.count), a,
               keeps_maps || p->options.cache};
    Err *errors = NEW(a, Err, job.wanted.count);
    /* The notes may change after the call that made the early start. */
    if (p->patterns)
        patterns = p->patterns;
    else
        ahead_free(&p->ahead);
    p->patterns = NULL;
    if (patterns)
        job.patterns = *patterns;
    else
        find_patterns(p, &job);
    program_order(p, a, &job.wanted);
    Phase phase =
        phase_of(&job, "decompiling", &layout_of_FunctionText, decompile_function, &job.wanted, *texts = job.texts);
    phase.extras.patterns = &job.patterns;
    program_each(p, a, phase, errors);
    ahead_free(&p->ahead);
    if (p->options.inlines && p->options.drops_unreachable && !selected) imports_drop_unused(p, a, job.texts);

    DecompileCounts counts = {job.wanted.count};
    for (uint32_t i = 0; i < job.wanted.count; i++) {
        FunctionText *text = &job.texts[job.wanted.at[i]];
        if (text->text && p->options.cache) text->length = (uint32_t)strlen(text->text); /* its names may be others */
        text->failure = errors[i].code ? errors[i].what : NULL;
        counts.failed += text->failure != NULL;
        for (unsigned kind = 0; kind < WARNING_KINDS; kind++) counts.warnings[kind] += text->warnings[kind];
    }
    return counts;
}

DecompileCounts decompile_parts(Program *p, Arena *a, const U64Vec *selected, const Patterns *patterns,
                                const char *source_name, UnitOutput output) {
    FunctionText *texts;
    DecompileCounts counts = make_texts(p, a, selected, patterns, output.start_part, &texts);
    counts.warnings[WARN_UNCERTAIN] += unit_write(a, &p->pool, &p->image, &p->facts, texts,
                                                  !selected && !p->options.hides_recognised, source_name, output);
    tally_lap(p->options.tally, "writing");
    return counts;
}

DecompileCounts decompile_files(Program *p, UnitFileVec *files) {
    FunctionText *texts;
    DecompileCounts counts = make_texts(p, &p->arena, NULL, NULL, false, &texts);
    uint32_t uncertain;
    *files = unit_write_files(&p->arena, &p->pool, &p->image, &p->facts, texts, &uncertain);
    counts.warnings[WARN_UNCERTAIN] += uncertain;
    tally_lap(p->options.tally, "writing");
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

static void start_early(Program *p, Program *view, const atomic_bool *is_linked) {
    Arena *a = &view->pool.workers->keep;
    Job job = {view, choose_functions(view, a, NULL), .arena = a};
    find_patterns(view, &job);
    p->patterns = COPY(a, &job.patterns, 1);
    program_order(view, a, &job.wanted);
    ahead_lift(view, a, &job.wanted, is_linked, &p->ahead);
}

/* The cache and the options that look across functions ask about the data and the types. */
void decompile_link(Program *p) {
    if (p->pool.count > 1 && !p->options.cache && !p->options.inlines && !p->options.drops_unreachable) {
        program_link_beside(p, start_early);
    } else {
        program_link(p);
        program_infer_types(p);
    }
}
