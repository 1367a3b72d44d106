#include "density.h"

static json_t *step_json(const DecantStep *step) {
    return json_pack("{s:o,s:o,s:o,s:o,s:b}", "file", json_text(step->file), "address", json_address(step->address),
                     "function", json_text(step->function), "instruction", json_text(step->text), "indirect",
                     step->is_indirect);
}

static json_t *path_json(DecantPath path) {
    json_t *steps = json_array();
    for (size_t i = 0; i < path.count; i++) json_add(steps, step_json(&path.steps[i]));
    return steps;
}

static json_t *texts_json(const char *const *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) json_add(array, json_text(texts[i]));
    return array;
}

static void set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value)) out_of_memory();
}

static void set_count(json_t *object, const char *key, uint64_t count) {
    set(object, key, json_integer((json_int_t)count));
}

static json_t *peaks_json(unsigned window, unsigned peak, unsigned returns_peak) {
    return json_pack("{s:i,s:i,s:i}", "window", window, "peak", peak, "returns_peak", returns_peak);
}

static void set_limit(json_t *object, Limit limit) {
    if (!limit.is_set) return;
    set_count(object, "max", limit.peak);
    set(object, "exceeded", json_boolean(limit.is_exceeded));
}

json_t *density_json(const DecantDensity *d, Limit limit) {
    json_t *report = peaks_json(d->window, d->peak, d->returns_peak);
    set(report, "witness", path_json(d->witness));
    set(report, "returns_witness", path_json(d->returns_witness));
    set_limit(report, limit);
    set(report, "universal_threshold",
        json_pack("{s:i,s:i,s:i}", "window", DECANT_DEFAULT_WINDOW, "low", DECANT_UNIVERSAL_LOW, "high",
                  DECANT_UNIVERSAL_HIGH));
    json_t *places = json_array();
    for (size_t i = 0; i < d->place_count; i++) {
        json_t *place = step_json(&d->places[i].start);
        set_count(place, "peak", d->places[i].peak);
        json_add(places, place);
    }
    set(report, "densest", places);
    json_t *curve = json_array();
    for (unsigned k = 1; k <= d->window; k++) json_add(curve, peaks_json(k, d->peaks[k], d->returns_peaks[k]));
    set(report, "by_window", curve);
    set(report, "files", texts_json(d->files, d->file_count));
    set(report, "left_out", texts_json(d->missing, d->missing_count));
    set(report, "assumptions", texts_json(d->assumptions, d->assumption_count));
    set(report, "unresolved", path_json((DecantPath){d->unresolved, d->unresolved_count}));
    set_count(report, "functions", d->functions);
    set_count(report, "reachable_functions", d->reachable_functions);
    set_count(report, "reachable_instructions", d->reachable_instructions);
    set_count(report, "escaped_functions", d->escaped_functions);
    set_count(report, "indirect_sites", d->indirect_sites);
    set_count(report, "open_sites", d->open_sites);
    return report;
}

static void set_bound(json_t *object, Bound bound) {
    set(object, "static_peak", bound.is_known ? json_integer(bound.peak) : json_null());
    set(object, "static_returns_peak", bound.is_known ? json_integer(bound.returns_peak) : json_null());
}

json_t *trace_json(const TraceReport *r) {
    const DecantTrace *trace = &r->trace;
    json_t *report = peaks_json(trace->window, r->densest->peak, r->returns_peak);
    set_bound(report, r->overall);
    set(report, "witness", path_json(r->densest->witness));
    set_limit(report, r->limit);
    if (r->limit.is_exceeded)
        set(report, "first_excess",
            json_pack("{s:I,s:o}", "after", (json_int_t)trace->excess_after, "path", path_json(trace->excess)));
    set_count(report, "instructions", trace->instructions);
    set_count(report, "threads", trace->threads);
    set_count(report, "exit_status", (uint64_t)trace->exit_status);
    json_t *programs = json_array();
    for (size_t i = 0; i < trace->program_count; i++) {
        const DecantTracedProgram *p = &trace->programs[i];
        json_t *program = json_pack("{s:o,s:I,s:i,s:i}", "file", json_text(p->file), "instructions",
                                    (json_int_t)p->instructions, "peak", p->peak, "returns_peak", p->returns_peak);
        set_bound(program, r->bounds[i]);
        json_add(programs, program);
    }
    set(report, "programs", programs);
    return report;
}
