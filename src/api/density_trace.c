#include "api/steps.h"
#include "base/sorted.h"
#include "density/trace.h"

#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS = 128 };

typedef struct {
    Decant *decant;
    const char *const *arguments;
    DecantTraceOptions options;
    DecantTrace *result;
    VEC(Image) images; /* with no segments, those that could not be read */
} Request;

static const Image *image_of(Request *r, const char *path) {
    VEC_EACH (image, &r->images)
        if (!strcmp(image->path, path)) return image;
    Image image;
    if (path[0] != '/' || image_load(&r->decant->scratch, path, &image).code) image = (Image){path};
    VEC_PUSH(&r->decant->scratch, &r->images, image);
    return &VEC_LAST(&r->images);
}

static const char *function_around(Arena *a, const Image *image, uint64_t address) {
    uint32_t count = COUNT_UP_TO(&image->symbols, address, address);
    const Symbol *symbol = count ? image_symbol(image, image->symbols.at[count - 1].address) : NULL;
    if (symbol && address - symbol->address < symbol->size) return arena_format(a, "%s", symbol->name);
    const Section *section = image_section(image, address);
    if (section && section->role == SECTION_STUBS) return arena_format(a, "%s", section->name);
    const UnwindRange *range = image_unwind(image, address);
    if (range && range->address == shape_find_main(image)) return "main";
    return range ? arena_format(a, "sub_%llx", (unsigned long long)range->address) : NULL;
}

/* Outside any file, an address stays as it was in the process. */
static DecantPath describe_path(Request *r, const TracedPath *path) {
    Arena *kept = &r->decant->whole.arena;
    DecantStep *steps = NEW(kept, DecantStep, path->count);
    for (uint32_t i = 0; i < path->count; i++) {
        const TracedStep *traced = &path->at[i];
        const Image *image = image_of(r, traced->path);
        uint64_t address = traced_address(traced, image);
        Code code = {address ? address : traced->address, traced->bytes, sizeof traced->bytes};
        steps[i] = (DecantStep){traced->path, .function = function_around(kept, image, code.address)};
        step_describe(kept, traced->word, code, &steps[i]);
    }
    return (DecantPath){steps, path->count};
}

static DecantTracedProgram describe_program(Request *r, const TracedProgram *traced) {
    VEC(const char *) libraries = {0};
    VEC_EACH (path, &traced->mapped)
        if (image_of(r, *path)->segments.count) VEC_PUSH(&r->decant->whole.arena, &libraries, *path);
    return (DecantTracedProgram){traced->path,
                                 libraries.at,
                                 libraries.count,
                                 traced->instructions,
                                 traced->peak,
                                 traced->returns_peak,
                                 describe_path(r, &traced->witness)};
}

static void run(void *context) {
    Request *r = context;
    Arena *kept = &r->decant->whole.arena;
    TraceRequest request = {r->arguments, window_or_default(r->options.window),
                            r->options.has_limit ? r->options.limit : UINT_MAX,
                            .output = r->options.output_to_error ? STDERR_FILENO : STDOUT_FILENO};
    Tracing tracing = trace_run(kept, request);
    DecantTracedProgram *programs = NEW(kept, DecantTracedProgram, tracing.programs.count);
    for (uint32_t i = 0; i < tracing.programs.count; i++) programs[i] = describe_program(r, &tracing.programs.at[i]);
    int status = WIFEXITED(tracing.status) ? WEXITSTATUS(tracing.status) : SIGNAL_STATUS + WTERMSIG(tracing.status);
    *r->result = (DecantTrace){request.window,       programs,        tracing.programs.count,
                               tracing.instructions, tracing.threads, describe_path(r, &tracing.excess),
                               tracing.excess_after, status};
}

DecantStatus decant_trace(const char *const *arguments, const DecantTraceOptions *options, Decant **decant,
                          DecantTrace *trace) {
    Decant *d = *decant = calloc(1, sizeof *d);
    if (!d) return DECANT_TOO_LARGE;
    DecantStatus status =
        handle_call(d, run, &(Request){d, arguments, options ? *options : (DecantTraceOptions){0}, trace});
    d->unopened = (Err){ERR_UNSUPPORTED, "this handle holds a trace, and no file"};
    return status;
}
