#include "density.h"

#include <inttypes.h>
#include <string.h>

enum { INSTRUCTION_WIDTH = 40, MOST_UNRESOLVED = 5, PLOT_ROWS = 8, PLOT_WIDTH = 48 };

static void print_step(FILE *out, const DecantStep *step) {
    fprintf(out, "0x%-8" PRIx64 " %-*s ", step->address, INSTRUCTION_WIDTH, step->text);
    if (step->function) {
        print_escaped(out, step->function);
        fputs(" in ", out);
    }
    print_escaped(out, *step->file ? basename(step->file) : "anonymous memory");
    fputc('\n', out);
}

static void print_path(FILE *out, DecantPath path) {
    unsigned branches = 0;
    for (size_t i = 0; i < path.count; i++) {
        if (path.steps[i].is_indirect)
            fprintf(out, "  %3u  ", ++branches);
        else
            fputs("       ", out);
        print_step(out, &path.steps[i]);
    }
}

static void print_comparison(FILE *out, const DecantDensity *d) {
    fprintf(out, "The universal threshold is %d to %d in %d", DECANT_UNIVERSAL_LOW, DECANT_UNIVERSAL_HIGH,
            DECANT_DEFAULT_WINDOW);
    unsigned own = d->peaks[DECANT_DEFAULT_WINDOW];
    if (d->window < DECANT_DEFAULT_WINDOW)
        fputs(", which a narrower window cannot be compared with.\n", out);
    else
        fprintf(out, ". This program's %u is %s.\n", own,
                own < DECANT_UNIVERSAL_LOW     ? "tighter"
                : own <= DECANT_UNIVERSAL_HIGH ? "within that range"
                                               : "above it, so that threshold may raise false alarms");
}

static void print_plot(FILE *out, const DecantDensity *d) {
    fputs("\nPeak against window (# returns alone, + all indirect branches)\n  window  peak  returns\n", out);
    unsigned step = (d->window + PLOT_ROWS - 1) / PLOT_ROWS;
    unsigned full = d->peak > PLOT_WIDTH ? d->peak : PLOT_WIDTH;
    for (unsigned k = (d->window - 1) % step + 1; k <= d->window; k += step) {
        fprintf(out, "  %6u  %4u  %7u%s", k, d->peaks[k], d->returns_peaks[k], d->peaks[k] ? "  " : "");
        for (unsigned column = 0; column * full < d->peaks[k] * PLOT_WIDTH; column++)
            fputc(column * full < d->returns_peaks[k] * PLOT_WIDTH ? '#' : '+', out);
        fputc('\n', out);
    }
}

static void print_list(FILE *out, const char *heading, const char *const *items, size_t count) {
    if (count) fprintf(out, "\n%s\n", heading);
    for (size_t i = 0; i < count; i++) {
        fputs("  ", out);
        print_escaped(out, items[i]);
        fputc('\n', out);
    }
}

static void print_coverage(FILE *out, const DecantDensity *d) {
    print_list(out, "Covered", d->files, d->file_count);
    fprintf(out, "  %zu of %zu functions can be reached, with %zu instructions.\n", d->reachable_functions,
            d->functions, d->reachable_instructions);
    fprintf(out, "  %zu of %zu indirect calls and jumps may go to any of %zu functions whose addresses escape.\n",
            d->open_sites, d->indirect_sites, d->escaped_functions);
    print_list(out, "Left out", d->missing, d->missing_count);
    print_list(out, "Assumed", d->assumptions, d->assumption_count);
    if (d->unresolved_count) fputs("\nNot followed\n", out);
    for (size_t i = 0; i < d->unresolved_count && i < MOST_UNRESOLVED; i++) {
        fputs("  ", out);
        print_step(out, &d->unresolved[i]);
    }
    if (d->unresolved_count > MOST_UNRESOLVED)
        fprintf(out, "  and %zu more, which --json lists\n", d->unresolved_count - MOST_UNRESOLVED);
}

static void print_limit(FILE *out, Limit limit) {
    if (limit.is_set) fprintf(out, "The peak is %s --max %u.\n", limit.is_exceeded ? "above" : "within", limit.peak);
}

void density_print(FILE *out, const DecantDensity *d, Limit limit) {
    fprintf(out, "Peak: %u indirect branches in %u instructions; %u counting returns alone.\n", d->peak, d->window,
            d->returns_peak);
    print_comparison(out, d);
    print_limit(out, limit);
    if (d->witness.count) fputs("\nWitness\n", out);
    print_path(out, d->witness);
    if (d->place_count) fputs("\nDensest places\n", out);
    for (size_t i = 0; i < d->place_count; i++) {
        fprintf(out, "  %3u  ", d->places[i].peak);
        print_step(out, &d->places[i].start);
    }
    print_plot(out, d);
    print_coverage(out, d);
}

static void print_peaks(FILE *out, unsigned traced, unsigned bound, bool is_known) {
    fprintf(out, "  %6u", traced);
    if (is_known)
        fprintf(out, "  %6u", bound);
    else
        fputs("       ?", out);
}

void trace_print(FILE *out, const TraceReport *r) {
    const DecantTrace *trace = &r->trace;
    fprintf(out, "Traced peak: %u indirect branches in %u instructions; %u counting returns alone.\n", r->densest->peak,
            trace->window, r->returns_peak);
    fprintf(out, "It ran %" PRIu64 " instructions in %" PRIu64 " thread%s, and ended with status %d.\n",
            trace->instructions, trace->threads, trace->threads == 1 ? "" : "s", trace->exit_status);
    print_limit(out, r->limit);
    fputs("\n  peak            returns\n  traced  static  traced  static  program\n", out);
    for (size_t i = 0; i < trace->program_count; i++) {
        const DecantTracedProgram *program = &trace->programs[i];
        Bound bound = r->bounds[i];
        print_peaks(out, program->peak, bound.peak, bound.is_known);
        print_peaks(out, program->returns_peak, bound.returns_peak, bound.is_known);
        fputs("  ", out);
        print_escaped(out, program->file);
        bool exceeds = bound.is_known && (program->peak > bound.peak || program->returns_peak > bound.returns_peak);
        fputs(exceeds ? " (above its own threshold)\n" : "\n", out);
    }
    if (r->limit.is_exceeded) {
        fprintf(out, "\nFirst above %u, after %" PRIu64 " instructions\n", r->limit.peak, trace->excess_after);
        print_path(out, trace->excess);
    }
    if (r->densest->witness.count) fputs("\nDensest window\n", out);
    print_path(out, r->densest->witness);
}
