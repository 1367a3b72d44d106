/* The pipeline: shapes, then summaries in parallel, then the link. Each back end runs phase 3 itself. */
#include "engine/program.h"

#include "base/sort.h"
#include "cache/traces.h"
#include "debug/debug.h"
#include "engine/ahead.h"
#include "engine/first_lift.h"
#include "engine/recognised.h"
#include "facts/windows_prototypes.h"
#include "ir/journal.h"
#include "link/data.h"
#include "link/demangle.h"
#include "link/link.h"
#include "link/names.h"
#include "load/landing_pads.h"
#include "shape/numbers.h"
#include "shape/raw_data.h"
#include "types/assertions.h"
#include "types/types.h"
#include "x86/abi.h"
#include "x86/forms.h"
#include "x86/lift.h"

#include <pthread.h>

enum { LONGEST_STUB_CHAIN = 8, SIMILAR_BLOCKS = 256 };

static void prepare_image(void *context) {
    Program *p = context;
    p->image.forms = forms_new(&p->arena, &p->image);
    if (p->options.notes) notes_apply(&p->arena, p->options.notes, &p->image, &p->facts.declared);
}

Err program_open(Program *p, const Image *image, ProgramOptions options) {
    p->image = *image;
    p->options = options;
    Err err = pool_open(&p->pool, options.threads);
    if (!err.code) err = pool_open(&p->link_pool, p->pool.count);
    return err.code ? err : err_try(prepare_image, p);
}

static void free_each(const Program *p, Arena *arenas) {
    for (unsigned i = 0; arenas && i < p->pool.count; i++) arena_free(&arenas[i]);
}

void program_close(Program *p) {
    ahead_free(&p->ahead);
    free_each(p, p->flows);
    free_each(p, p->constraints);
    for (unsigned i = 0; p->retired && i <= p->pool.count; i++) arena_free(&p->retired[i]);
    free(p->retired);
    pool_close(&p->pool);
    pool_close(&p->link_pool);
    arena_free(&p->link_scratch);
    arena_free(&p->arena);
}

typedef struct {
    Program *program;
    const char *phase;
    Task *task;
    void *context;
    uint32_t done, count;
    pthread_mutex_t lock;
} Reported;

static void run_and_report(void *context, Worker *worker, uint32_t index) {
    Reported *run = context;
    run->task(run->context, worker, index);
    pthread_mutex_lock(&run->lock);
    run->program->progress(run->program->progress_context, run->phase, ++run->done, run->count);
    pthread_mutex_unlock(&run->lock);
}

void program_run(Program *p, const char *phase, uint32_t count, Task *task, void *context, Err *errors) {
    Reported run = {p, phase, task, context, 0, count, PTHREAD_MUTEX_INITIALIZER};
    pool_run(&p->pool, count, p->progress ? run_and_report : task, p->progress ? &run : context, errors);
    tally_lap(p->options.tally, phase);
}

typedef struct {
    uint32_t rank, function;
} Ranked;

void program_order(const Program *p, Arena *a, U32Vec *functions) {
    VEC(Ranked) ranked = {0};
    VEC_RESERVE(a, &ranked, functions->count);
    VEC_EACH (function, functions)
        VEC_PUSH(a, &ranked, (Ranked){~(p->shapes.at[*function].blocks.count / SIMILAR_BLOCKS), *function});
    VEC_SORT_BY(a, &ranked, rank);
    for (uint32_t i = 0; i < ranked.count; i++) functions->at[i] = ranked.at[i].function;
}

static void add_function(Program *p, FunctionFacts function) {
    function.hints = hints_of_function(&p->arena, p->image.hints, function.address, function.shape);
    VEC_PUSH(&p->arena, &p->facts.functions, function);
    map_put(&p->arena, &p->facts.function_index, function.address, p->facts.functions.count);
}

static void add_imports(Program *p) {
    const Image *image = &p->image;
    PlatformLibrary library = {&p->arena, image->platform, image->word};
    VEC_EACH (import, &image->imports) {
        if (import->size || import->kind == SYMBOL_DATA || import->kind == SYMBOL_THREAD_DATA) continue;
        const Prototype *prototype = platform_prototype(&library, import->name);
        const Signature *signature =
            prototype ? abi_signature(&p->arena, abi_of(image->platform, image->word), prototype, NULL, 0) : NULL;

        add_function(p, (FunctionFacts){import->address, .prototype = prototype, .signature = signature,
                                        .visible = true, .bounds = demangle_limits(&p->arena, import->name)});
    }
}

static void declare_entries(Program *p) {
    PlatformLibrary library = {&p->arena, p->image.platform, p->image.word};
    VEC_EACH (shape, &p->shapes) {
        const Prototype *prototype = shape->entry_name ? platform_prototype(&library, shape->entry_name) : NULL;
        if (shape->entry_name)
            declared_add(&p->arena, &p->facts.declared,
                         (Declaration){shape->address, shape->entry_name, prototype ? prototype->type : NULL});
    }
}

static void see_through_stubs(Program *p) {
    Facts *facts = &p->facts;
    VEC_EACH (shape, &p->shapes) {
        uint32_t index = map_get(&facts->function_index, shape->address);
        for (unsigned hops = 0; index && hops < LONGEST_STUB_CHAIN; hops++) {
            const Shape *reached = facts->functions.at[index - 1].shape;
            if (!reached || reached->role != ROLE_STUB) break;
            index = map_get(&facts->function_index, reached->forwards_to);
        }
        if (index) map_put(&p->arena, &facts->function_index, shape->address, index);
    }
}

/* Compilers insist that it returns a pointer. On x86 the loader passes it nothing. */
static void mark_resolver(Program *p, uint64_t address) {
    uint32_t index = map_get(&p->facts.function_index, address);
    if (!index || index > p->shapes.count) return;
    p->facts.functions.at[index - 1].is_resolver = true;
    CType type = {CTYPE_FUNCTION, .target = ctype_pointer(&p->arena, ctype_void(), p->image.word)};
    declared_add(&p->arena, &p->facts.declared, (Declaration){address, NULL, COPY(&p->arena, &type, 1)});
}

static void declare_functions(Program *p) {
    p->facts.platform = p->image.platform;
    recognised_import(p);
    VEC_RESERVE(&p->arena, &p->facts.functions, p->shapes.count + p->image.imports.count);
    VEC_EACH (shape, &p->shapes) add_function(p, (FunctionFacts){shape->address, .shape = shape});
    add_imports(p);
    see_through_stubs(p);
    declare_entries(p);
    VEC_EACH (symbol, &p->image.symbols)
        if (symbol->kind == SYMBOL_IFUNC) mark_resolver(p, symbol->address);
    VEC_EACH (reloc, &p->image.relocs)
        if (reloc->kind == RELOC_IFUNC) mark_resolver(p, reloc->target);
    if (p->options.reads_debug_info) debug_declare(&p->arena, &p->image, &p->facts);
    recognised_declare(p);
    names_assign(&p->arena, &p->image, &p->facts);
}

void program_discover(Program *p, const U64Vec *roots) {
    Image with_pads = p->image;
    with_pads.guarded = landing_pads_read(&p->arena, &p->image);
    p->shapes = traces_discover(&p->arena, &p->pool, p->options.cache, &with_pads, roots);
    if (p->image.format == FORMAT_RAW && !roots) raw_data_divide(&p->arena, &p->shapes, &p->image);
    p->is_whole = !roots;
    if (roots) p->roots = *roots;
    VEC_MOVE(&p->arena, &p->roots);
    declare_functions(p);
    tally_lap(p->options.tally, "discovery");
}

/* To link again it must work on a copy, since it settles what becomes of the addresses that are passed to other
 * functions. */
static void link_summaries(Program *p) {
    if (p->may_relink) p->summaries = (Summary *)COPY(&p->arena, p->unlinked, p->shapes.count);
    for (Summary *s = p->summaries; p->may_relink && s < p->summaries + p->shapes.count; s++)
        s->data_uses.at = COPY(&p->arena, s->data_uses.at, s->data_uses.count);
    first_lift_publish(p);

    link_signatures(&p->arena, &p->link_scratch, &p->pool, p->image.word, &p->facts, p->summaries, p->is_whole);
    p->linked_bytes = p->arena.used + p->link_scratch.used;
    for (unsigned i = 0; i < p->pool.count; i++)
        p->linked_bytes += p->pool.workers[i].keep.used + p->flows[i].used + p->constraints[i].used;
    for (uint32_t i = 0; i < p->shapes.count; i++) p->summaries[i].flow = NULL;
    if (!p->may_relink) free_each(p, p->flows);
    arena_free(&p->link_scratch);
    if (assertions_name_functions(&p->arena, &p->image, &p->facts, p->summaries))
        names_assign(&p->arena, &p->image, &p->facts);
    tally_lap(p->options.tally, "link");
}

static void lay_out_data(Program *p) {
    p->facts.data = data_lay_out(&p->arena, &p->link_scratch, &p->image, &p->facts, p->summaries);
    arena_free(&p->link_scratch);
}

static void link_data(Program *p) {
    lay_out_data(p);
    tally_lap(p->options.tally, "link");
}

static void link_calls(Program *p) {
    p->facts.addresses = numbers_classify(&p->arena, &p->link_scratch, &p->pool, &p->image, &p->shapes);
    arena_free(&p->link_scratch);
    tally_lap(p->options.tally, "discovery");
    first_lift_all(p);
    pool_end_phase(&p->pool);
    p->unlinked = p->summaries;
    link_summaries(p);
}

void program_link(Program *p) {
    link_calls(p);
    link_data(p);
}

void program_relink(Program *p, const Image *image) {
    bool is_first = !p->retired;
    if (is_first && !(p->retired = calloc(p->pool.count + 1, sizeof(Arena)))) err_raise(ERR_BUDGET, "out of memory");
    for (unsigned i = 0; i <= p->pool.count; i++) {
        Arena *arena = i ? &p->pool.workers[i - 1].keep : &p->arena;
        if (is_first)
            p->retired[i] = *arena;
        else
            arena_free(arena);
        *arena = (Arena){.budget = arena->budget};
    }
    p->image = *image;
    p->remembered = (Remembered){0};

    p->facts = (Facts){.addresses = p->facts.addresses};
    prepare_image(p);
    declare_functions(p);
    link_summaries(p);
    link_data(p);
}

static struct Solver *solve_types(Program *p) {
    struct Solver *solver = types_collect(&p->arena, &p->link_scratch, p->image.word, &p->facts, p->summaries);
    for (uint32_t i = 0; i < p->shapes.count; i++) p->summaries[i].types = NULL;
    if (!p->may_relink) free_each(p, p->constraints);
    types_solve(solver, &p->link_pool);
    return solver;
}

static void publish_types(Program *p, struct Solver *solver) {
    types_publish(solver);
    arena_free(&p->link_scratch);
    tally_lap(p->options.tally, "link types");
}

void program_infer_types(Program *p) {
    types_settle_slots(&p->arena, p->image.word, &p->facts);
    publish_types(p, solve_types(p));
}

typedef struct {
    Program *program, view;
    Beside *beside;
    struct Solver *solver;
    atomic_bool is_linked;
} Overlap;

static void finish_link(void *overlap) {
    Overlap *o = overlap;
    if (!o->program->facts.data) lay_out_data(o->program);
    o->solver = solve_types(o->program);
    o->is_linked = true;
}

static void work_beside(void *overlap) {
    Overlap *o = overlap;
    o->beside(o->program, &o->view, &o->is_linked);
}

void program_link_beside(Program *p, Beside *beside) {
    link_calls(p);
    if (types_may_move_slots(&p->facts)) link_data(p);
    types_settle_slots(&p->arena, p->image.word, &p->facts);
    Overlap o = {p, *p, beside};
    o.view.pool.count--;
    o.view.options.tally = NULL;
    pool_run_both(&p->pool, finish_link, work_beside, &o);
    tally_lap(p->options.tally, "link and lift");
    publish_types(p, o.solver);
}

Func *program_lift(const Program *p, Arena *a, FactReader *facts, uint32_t function, DecantStage stage) {
    if (p->failures[function].code) err_raise(p->failures[function].code, p->failures[function].what);
    SsaReport report;
    const Image *image = program_image(p, facts);
    FunctionFacts own = p->facts.functions.at[function];
    Unmasking unmasking = p->unmaskings[function];
    for (;; own.route = unmasking.route) {
        ArenaLoan loan = arena_borrow(a);
        Func *f = ir_journal(lift_function(a, image, facts, &own, &report), facts->journal);
        bool goes_again = stage != DECANT_STAGE_SSA && unmask_examine_linked(f, &report, image, own.shape, &unmasking);
        arena_repay(&loan);
        if (stage == DECANT_STAGE_SSA) return f;
        if (!goes_again) return ir_journal(unmask_optimise(f, image, own.shape, &unmasking), facts->journal);
    }
}
