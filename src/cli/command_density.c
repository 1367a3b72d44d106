/* density: a program's own threshold for return-oriented attacks, from its code or from a run. */
#include "density.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char *check_window(const char *value) {
    return check_count(value) || strtoul(value, NULL, 10) > DECANT_WIDEST_WINDOW ? "a number from 1 to 256" : NULL;
}

static const char *check_max(const char *value) {
    return strcmp(value, "0") && check_count(value) ? "a whole number" : NULL;
}

static const Option window_option = {"window", 0, "K", "instructions in the window: 32 by default, up to 256",
                                     check_window};
static const Option max_option = {"max", 0, "N", "exit with status 3 if the peak is above N", check_max};
static const Option plot_option = {"plot", 0, "FILE", "also write the peak against K, as SVG"};
static const Option no_libraries_option = {"no-libraries", 0, NULL, "leave out the libraries that are not named"};

static const Option library_path_option = {"library-path", 0, "FOLDERS", "look here too, as with LD_LIBRARY_PATH"};
static const Option trace_option = {"trace", 0, NULL,
                                    "RUN the program after `--` and measure it; nothing else in Decant runs its input"};

static Limit limit_for(const Call *call, unsigned peak) {
    unsigned most = number_of(call, &max_option, DECANT_WIDEST_WINDOW);
    return (Limit){given(call, &max_option), peak > most, most};
}

static DecantDensityOptions options_for(const Call *call, const char *const *others, size_t count) {
    return (DecantDensityOptions){number_of(call, &window_option, 0),
                                  others,
                                  count,
                                  given(call, &no_libraries_option),
                                  value_of(call, &sysroot_option),
                                  value_of(call, &library_path_option)};
}

static bool write_plot(const Call *call, const DecantDensity *density) {
    const char *path = value_of(call, &plot_option);
    if (!path) return true;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out) out_of_memory();
    decant_density_plot(density, file_writer(out));
    if (fclose(out)) out_of_memory();
    bool written = output_replace(path, text, length);
    if (!written) complain(path, "cannot write it: %s", strerror(errno));
    free(text);
    return written;
}

static int analyse(const Call *call, FILE *out) {
    Decant *decant = input_open(call, call->file);
    if (!decant) return EXIT_BAD_INPUT;
    DecantDensityOptions options = options_for(call, call->operands + 1, call->operand_count - 1);
    DecantDensity density;
    DecantStatus status = decant_density(decant, &options, &density);
    if (status != DECANT_OK) return input_close(decant, call->file, status);
    for (size_t i = 0; i < density.missing_count && !options.no_libraries; i++)
        complain(density.missing[i], "warning: this library was not found, and is left out");
    Limit limit = limit_for(call, density.peak);
    if (given(call, &json_option))
        json_print_and_free(out, density_json(&density, limit));
    else
        density_print(out, &density, limit);
    bool written = write_plot(call, &density);
    stats_report(call, decant);
    decant_close(decant);
    return !written ? EXIT_BAD_INPUT : limit.is_exceeded ? EXIT_FINDING : EXIT_SUCCESS;
}

static Bound bound_of(const Call *call, const DecantTracedProgram *program) {
    Decant *decant = input_open(call, program->file);
    if (!decant) return (Bound){0};
    DecantDensityOptions options = options_for(call, program->libraries, program->library_count);
    DecantDensity density;
    DecantStatus status = decant_density(decant, &options, &density);
    if (status == DECANT_OK) stats_report(call, decant);
    input_close(decant, program->file, status);
    return status == DECANT_OK ? (Bound){true, density.peak, density.returns_peak} : (Bound){0};
}

static void raise_to(unsigned *most, unsigned value) { *most = value > *most ? value : *most; }

static void complete_report(const Call *call, TraceReport *r) {
    r->bounds = calloc(r->trace.program_count, sizeof *r->bounds);
    if (!r->bounds) out_of_memory();
    r->densest = r->trace.programs;
    r->overall.is_known = true;
    for (size_t i = 0; i < r->trace.program_count; i++) {
        const DecantTracedProgram *program = &r->trace.programs[i];
        r->bounds[i] = bound_of(call, program);
        if (program->peak > r->densest->peak) r->densest = program;
        raise_to(&r->returns_peak, program->returns_peak);
        r->overall.is_known &= r->bounds[i].is_known;
        raise_to(&r->overall.peak, r->bounds[i].peak);
        raise_to(&r->overall.returns_peak, r->bounds[i].returns_peak);
    }
    r->limit = limit_for(call, r->densest->peak);
}

/* Unlike an ignored signal, a handled one is not inherited. */
static void do_nothing(int signal) { (void)signal; }

static int trace(const Call *call, FILE *out) {
    for (const Option *const *o = OPTIONS(&plot_option, &no_libraries_option, &sysroot_option, &library_path_option);
         *o; o++)
        if (given(call, *o)) wrong_call(call->command, "--%s does not go with --trace", (*o)->name);
    DecantTraceOptions options = {number_of(call, &window_option, 0), given(call, &max_option),
                                  number_of(call, &max_option, 0), given(call, &json_option) && !call->output};
    Decant *decant;
    TraceReport report = {0};
    signal(SIGXFSZ, do_nothing);
    /* Ctrl-C ends the program, and the report follows. */
    void (*on_interrupt)(int) = signal(SIGINT, do_nothing);
    DecantStatus status = decant_trace(call->operands, &options, &decant, &report.trace);
    signal(SIGINT, on_interrupt);
    if (status != DECANT_OK) return input_close(decant, call->file, status);
    complete_report(call, &report);
    if (given(call, &json_option))
        json_print_and_free(out, trace_json(&report));
    else
        trace_print(out, &report);
    free(report.bounds);
    decant_close(decant);
    return report.limit.is_exceeded ? EXIT_FINDING : EXIT_SUCCESS;
}

static int start(const Call *call, FILE *out) {
    const char *plot = value_of(call, &plot_option);
    for (size_t i = 0; plot && i < call->operand_count; i++)
        if (same_file(call->operands[i], plot)) wrong_call(call->command, "--plot would overwrite the input");
    const char *cache = value_of(call, &cache_option);
    if (plot && cache && (same_file(cache, plot) || !strcmp(cache, plot)))
        wrong_call(call->command, "--plot would overwrite the cache");
    return given(call, &trace_option) ? trace(call, out) : analyse(call, out);
}

const Command density_command = {
    .name = "density",
    .summary = "Find a program's own threshold for detecting return-oriented attacks",
    .operands = "FILE...",
    .options = OPTIONS(&window_option, &max_option, &plot_option, &no_libraries_option, &sysroot_option,
                       &library_path_option, &cache_option, &stats_option, &trace_option, &json_option),
    .examples = "  decant density /usr/bin/yes\n"
                "  decant density /usr/bin/yes --window 64 --plot density.svg\n"
                "  decant density /usr/bin/yes --max 20 --json\n"
                "  decant density --trace -- echo hello\n",
    .start = start,
};
