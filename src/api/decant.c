/* The life of a handle. */
#include "api/handle.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/linked.h"
#include "load/modules.h"

#include <stdio.h>

const char *decant_version(void) { return DECANT_VERSION; }

size_t decant_printable(const char *text, size_t length) { return text_printable(text, length); }

bool decant_replace_file(const char *path, const char *bytes, size_t length) {
    return file_replace(path, bytes, length, false);
}

DecantReplacement *decant_replacement_start(const char *path) {
    Replacement *replacement = malloc(sizeof *replacement);
    if (replacement && file_start(replacement, path)) return replacement;
    free(replacement);
    return NULL;
}

bool decant_replacement_add(DecantReplacement *replacement, const char *bytes, size_t length) {
    return file_add(replacement, bytes, length);
}

bool decant_replacement_finish(DecantReplacement *replacement, bool keeps) {
    bool is_replaced = file_finish(replacement, keeps);
    free(replacement);
    return is_replaced;
}

DecantStatus status_of(ErrCode code) {
    static const DecantStatus statuses[] = {
        [ERR_NONE] = DECANT_OK,
        [ERR_IO] = DECANT_UNREADABLE,
        [ERR_MALFORMED] = DECANT_MALFORMED,
        [ERR_UNSUPPORTED] = DECANT_UNSUPPORTED,
        [ERR_NOT_FOUND] = DECANT_NOT_FOUND,
        [ERR_BUDGET] = DECANT_TOO_LARGE,
        [ERR_INTERNAL] = DECANT_INTERNAL,
    };
    return statuses[code];
}

/* The message may live in an arena that is about to go, and there may be no memory left to copy it to. */
static DecantStatus conclude(Decant *d, Err err) {
    if (err.code) snprintf(d->error, sizeof d->error, "%s", err.what);
    return status_of(err.code);
}

static void report_progress(void *context, const char *phase, uint32_t done, uint32_t total) {
    const DecantOptions *options = context;
    options->progress(options->progress_context, phase, done, total);
}

static Err start_program(Decant *d, Program *p) {
    p->progress = d->options.progress ? report_progress : NULL;
    p->progress_context = &d->options;
    p->may_relink = p == &d->whole && (d->options.links_everything || d->notebook.unsaved.count);
    return program_open(p, &d->image,
                        (ProgramOptions){d->options.threads, d->options.whole_program,
                                         .keeps_obfuscation = d->options.keeps_obfuscation,
                                         .reads_debug_info = !d->options.ignores_debug_info,
                                         .recognised = d->recognised, .hides_recognised = d->options.hides_library,
                                         .notes = &d->notebook.notes, .inlines = d->options.inlines,
                                         .cache = d->cache.store ? &d->cache : NULL, .tally = &d->tally});
}

static void end_call(Decant *d) {
    program_close(&d->part);
    d->part = (Program){0};
    arena_free(&d->scratch);
}

static void open_cache(void *decant) {
    Decant *d = decant;
    d->cache.self = self_find();
    Err err = store_open(d->options.cache, d->cache.self.identity, &d->cache.store);
    if (err.code) err_raise(err.code, arena_format(&d->input, "%s: %s", d->options.cache, err.what));
    tally_lap(&d->tally, "cache");
}

void decant_stats(const Decant *decant, DecantStats *stats) {
    const WorkTally *tally = &decant->tally;
    *stats =
        (DecantStats){tally->functions[FATE_CHANGED], tally->functions[FATE_AFFECTED], tally->functions[FATE_REUSED],
                      decant->cache.store ? store_trouble(decant->cache.store) : NULL};
    for (; stats->phase_count < MIN(tally->lap_count, COUNT_OF(stats->phases)); stats->phase_count++)
        stats->phases[stats->phase_count] =
            (DecantPhase){tally->laps[stats->phase_count].phase, tally->laps[stats->phase_count].seconds};
}

DecantStatus decant_open_modules(const char *const *paths, size_t count, const DecantOptions *options,
                                 Decant **decant) {
    Decant *d = *decant = calloc(1, sizeof *d);
    if (!d) return DECANT_TOO_LARGE;
    if (options) d->options = *options;
    tally_lap(&d->tally, NULL);
    ModuleOptions loading = {d->options.whole_program,  d->options.raw_bits / 8,     d->options.raw_base,
                             d->options.with_libraries, d->options.leaves_c_library, d->options.sysroot};
    d->unopened = count ? modules_load(&d->input, paths, (uint32_t)count, loading, &d->image)
                        : (Err){ERR_NOT_FOUND, "no file was given"};
    d->notebook.notes.text = "";
    tally_lap(&d->tally, "loading");
    if (!d->unopened.code && d->options.cache) d->unopened = err_try(open_cache, d);
    if (!d->unopened.code && d->options.library) {
        d->unopened = err_try(handle_recognise, d);
        end_call(d);
    }
    if (!d->unopened.code) d->unopened = start_program(d, &d->whole);
    if (d->unopened.code || !d->options.notes) return conclude(d, d->unopened);
    DecantStatus status = notes_open(d);
    if (status != DECANT_OK) d->unopened = (Err){ERR_MALFORMED, "the notes could not be read"};
    return status;
}

DecantStatus handle_restart(Decant *d, Notebook notebook) {
    program_close(&d->whole);
    arena_free(&d->notebook.arena);
    arena_free(&d->linked_notes);
    *d = (Decant){d->options, d->input, d->image, d->recognised, notebook, d->cache, d->tally};
    d->unopened = start_program(d, &d->whole);
    return conclude(d, d->unopened);
}

static void relink(void *decant) {
    Decant *d = decant;
    program_relink(&d->whole, &d->image);
}

DecantStatus handle_relink(Decant *d, Notebook notebook) {
    arena_free(&d->notebook.arena);
    arena_free(&d->linked_notes);
    *d = (Decant){d->options, d->input, d->image, d->recognised,         notebook,
                  d->cache,   d->tally, d->whole, .depth = DEPTH_UNTYPED};
    d->broken = err_try(relink, d);
    if (d->broken.code) d->depth = DEPTH_LOADED;
    return DECANT_OK;
}

DecantStatus decant_open(const char *path, const DecantOptions *options, Decant **decant) {
    return decant_open_modules(&path, 1, options, decant);
}

void decant_close(Decant *decant) {
    if (!decant) return;
    program_close(&decant->whole);
    arena_free(&decant->notebook.arena);
    arena_free(&decant->linked_notes);
    free(decant->notebook.path);
    store_close(decant->cache.store);
    arena_free(&decant->input);
    free(decant);
}

const char *decant_error(const Decant *decant) { return decant ? decant->error : "out of memory"; }

const char *decant_warning(const Decant *decant, size_t index) {
    return decant && index < decant->image.warnings.count ? decant->image.warnings.at[index] : NULL;
}

DecantStatus handle_call(Decant *d, void (*work)(void *request), void *request) {
    tally_lap(&d->tally, NULL);
    DecantStatus status = conclude(d, d->unopened.code ? d->unopened : err_try(work, request));
    end_call(d);
    return status;
}

static void deepen(void *context) {
    Decant *d = context;
    if (d->depth == DEPTH_LOADED)
        program_discover(&d->whole, NULL);
    else if (d->depth == DEPTH_DISCOVERED)
        program_link(&d->whole);
    else
        program_infer_types(&d->whole);
    if (++d->depth == DEPTH_LINKED) linked_keep(&d->whole, &d->scratch);
}

static void resume(void *decant) {
    Decant *d = decant;
    if (handle_resume(d)) d->depth = DEPTH_LINKED;
}

static void deepen_for_c(void *decant) {
    Decant *d = decant;
    if (d->depth != DEPTH_DISCOVERED) {
        deepen(d);
        return;
    }
    decompile_link(&d->whole);
    d->depth = DEPTH_LINKED;
    linked_keep(&d->whole, &d->scratch);
}

static Program *deepened(Decant *d, Depth depth, void (*step)(void *decant)) {
    if (d->depth == DEPTH_LOADED && depth == DEPTH_LINKED && !d->broken.code) d->broken = err_try(resume, d);
    while (d->depth < depth) {
        if (!d->broken.code) d->broken = err_try(step, d);
        if (d->broken.code) err_raise(d->broken.code, d->broken.what);
    }
    return &d->whole;
}

Program *handle_whole(Decant *d, Depth depth) { return deepened(d, depth, deepen); }
Program *handle_whole_for_c(Decant *d) { return deepened(d, DEPTH_LINKED, deepen_for_c); }

/* Never `whole`, even if that is at hand: the result of a call must not depend on the calls before it. */
Program *handle_part(Decant *d, const U64Vec *roots) {
    Program *p = &d->part;
    Err err = start_program(d, p);
    if (err.code) err_raise(err.code, err.what);

    program_discover(p, roots);
    program_link(p);
    if (roots) program_infer_types(p);
    return p;
}
