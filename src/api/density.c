#include "api/steps.h"
#include "density/peaks.h"
#include "density/weave.h"
#include "x86/listing.h"
#include "x86/motions.h"

enum { MOST_PLACES = 10 };

typedef struct {
    Decant *decant;
    DecantDensityOptions options;
    DecantDensity *result;
    Arena *kept;
    Space space;
    Weave weave;
    Peaks peaks;
} Request;

typedef VEC(const char *) Sentences;

unsigned window_or_default(unsigned window) {
    if (window > DECANT_WIDEST_WINDOW) err_raise(ERR_UNSUPPORTED, "the window can be at most 256 instructions");
    return window ? window : DECANT_DEFAULT_WINDOW;
}

unsigned step_describe(Arena *a, unsigned word, Code code, DecantStep *step) {
    Insn insn;
    step->address = code.address;
    step->text = "(no instruction)";
    if (!code.size || !code_decode(code, word, &insn)) return 0;
    step->text = listing_instruction(a, word, code.bytes, code.size, code.address);
    step->is_indirect = insn_branches_indirectly(&insn);
    step->is_return = insn.flow == FLOW_RETURN;
    return insn.length;
}

static const Image *checked(Arena *a, const Image *image, const Image *program) {
    const char *fault = image->format != FORMAT_ELF || image->kind == IMAGE_OBJECT ? "is no ELF program or library"
                        : image->word != program->word                             ? "is for another architecture"
                                                                                   : NULL;
    if (fault) err_raise(ERR_UNSUPPORTED, arena_format(a, "%s %s", image == program ? "it" : image->path, fault));
    return image;
}

static Libraries find_files(const Request *r) {
    Arena *a = &r->decant->scratch;
    const DecantDensityOptions *o = &r->options;
    const Image *program = &r->decant->whole.image;
    VEC(const Image *) given = {0};
    VEC_PUSH(a, &given, checked(a, program, program));
    for (size_t i = 0; i < o->other_file_count; i++) {
        Image *image = NEW(a, Image, 1);
        Err err = image_load(a, o->other_files[i], image);
        if (err.code) err_raise(err.code, arena_format(a, "%s: %s", o->other_files[i], err.what));
        VEC_PUSH(a, &given, checked(a, image, program));
    }
    return libraries_find(a, given.at, given.count, (LibrarySearch){o->sysroot, o->library_path, o->no_libraries});
}

static unsigned describe(const Request *r, uint32_t function, uint64_t address, DecantStep *step) {
    const Image *image = r->space.modules.at[r->space.functions.at[function].module].image;
    *step = (DecantStep){arena_format(r->kept, "%s", image->path),
                         .function = space_function_name(r->kept, &r->space, function)};
    return step_describe(r->kept, image->word, code_at(image, address), step);
}

static DecantPath describe_witness(const Request *r, const U32Vec *runs) {
    VEC(DecantStep) steps = {0};
    VEC_EACH (run, runs) {
        RunOrigin origin = r->weave.origins.at[*run];
        uint64_t address = steps.count ? origin.address : origin.last;
        for (uint32_t left = steps.count ? r->weave.graph.runs.at[*run].length : 1; left; left--) {
            DecantStep step;
            address += describe(r, origin.function, address, &step);
            VEC_PUSH(r->kept, &steps, step);
        }
    }
    return (DecantPath){steps.at, steps.count};
}

static void list_places(const Request *r) {
    const uint16_t *from_run = r->peaks.of[COUNT_INDIRECT].from_run;
    bool *is_listed = NEW(&r->decant->scratch, bool, r->space.functions.count);
    DecantDensePlace *places = NEW(r->kept, DecantDensePlace, MOST_PLACES);
    size_t count = 0;
    for (unsigned peak = r->result->peak; peak && count < MOST_PLACES; peak--) {
        for (uint32_t run = 0; run < r->weave.origins.count && count < MOST_PLACES; run++) {
            RunOrigin origin = r->weave.origins.at[run];
            if (from_run[run] != peak || !r->weave.graph.runs.at[run].is_indirect || is_listed[origin.function])
                continue;
            is_listed[origin.function] = true;
            places[count].peak = peak;
            describe(r, origin.function, origin.last, &places[count++].start);
        }
    }
    r->result->places = places;
    r->result->place_count = count;
}

static void list_files(const Request *r) {
    Sentences files = {0};
    Sentences missing = {0};
    VEC_EACH (module, &r->space.modules) VEC_PUSH(r->kept, &files, arena_format(r->kept, "%s", module->image->path));
    VEC_EACH (name, &r->space.libraries.missing) VEC_PUSH(r->kept, &missing, arena_format(r->kept, "%s", *name));
    r->result->files = files.at;
    r->result->file_count = files.count;
    r->result->missing = missing.at;
    r->result->missing_count = missing.count;
}

static void list_unresolved(const Request *r) {
    DecantStep *steps = NEW(r->kept, DecantStep, r->weave.unresolved.count);
    r->result->unresolved = steps;
    r->result->unresolved_count = r->weave.unresolved.count;
    VEC_EACH (origin, &r->weave.unresolved) describe(r, origin->function, origin->last, steps++);
}

static void list_assumptions(const Request *r) {
    static const char *const always[] = {
        "A window does not span the start or the end of a signal handler.",
        "No other code runs: none from dlopen, LD_PRELOAD, LD_AUDIT or the vDSO, and none that is made at run time.",
        "A pointer stays within the object that it came from, and addresses are moved in whole words.",
    };
    Sentences list = {0};
    if (r->result->missing_count)
        VEC_PUSH(r->kept, &list,
                 r->options.no_libraries ? "Libraries were left out, as asked: windows that enter one are not covered."
                                         : "Some libraries were not found: windows that enter one are not covered.");
    for (size_t i = 0; i < COUNT_OF(always); i++) VEC_PUSH(r->kept, &list, always[i]);
    if (r->result->unresolved_count)
        VEC_PUSH(r->kept, &list,
                 "Where control could not be followed, it goes on in the code of its function that was followed.");
    r->result->assumptions = list.at;
    r->result->assumption_count = list.count;
}

static void measure(void *context) {
    Request *r = context;
    Arena *scratch = &r->decant->scratch;
    Pool *pool = &r->decant->part.pool;
    DecantDensity *d = r->result;
    *d = (DecantDensity){window_or_default(r->options.window)};
    Err err = pool_open(pool, r->decant->options.threads);
    if (err.code) err_raise(err.code, err.what);
    const Cache *cache = r->decant->cache.store ? &r->decant->cache : NULL;
    WorkTally *tally = &r->decant->tally;
    Libraries libraries = find_files(r);
    tally_lap(tally, "loading");
    r->space = space_read(scratch, pool, cache, libraries);
    tally_lap(tally, "functions");
    memset(tally->functions, 0, sizeof tally->functions);
    VEC_EACH (function, &r->space.functions) tally->functions[function->fate]++;
    r->weave = weave_graph(scratch, &r->space, targets_find(scratch, &r->space));
    tally_lap(tally, "targets");
    r->peaks = peaks_find(scratch, pool, cache, &r->weave.graph, d->window);
    tally_lap(tally, "peaks");

    memcpy(d->peaks, r->peaks.of[COUNT_INDIRECT].by_window, sizeof d->peaks);
    memcpy(d->returns_peaks, r->peaks.of[COUNT_RETURNS].by_window, sizeof d->returns_peaks);
    d->peak = d->peaks[d->window];
    d->returns_peak = d->returns_peaks[d->window];
    d->functions = r->space.functions.count;
    d->reachable_functions = r->weave.functions;
    d->reachable_instructions = r->weave.instructions;
    d->indirect_sites = r->weave.indirect_sites;
    d->open_sites = r->weave.open_sites;
    d->escaped_functions = r->weave.escaped_functions;
    list_files(r);
    d->witness = describe_witness(r, &r->peaks.of[COUNT_INDIRECT].witness);
    d->returns_witness = describe_witness(r, &r->peaks.of[COUNT_RETURNS].witness);
    list_places(r);
    list_unresolved(r);
    list_assumptions(r);
}

DecantStatus decant_density(Decant *decant, const DecantDensityOptions *options, DecantDensity *density) {
    Request request = {decant, options ? *options : (DecantDensityOptions){0}, density, &decant->whole.arena};
    return handle_call(decant, measure, &request);
}
