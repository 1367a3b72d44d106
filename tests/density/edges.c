/* Runs a command, and prints each indirect branch that it took and that the static graph does not have.
 * The peak hides most such faults, since few of them lie on the densest path. Exits with 1 if there is any. */
#include "density/trace.h"
#include "density/weave.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *const *command;
    Arena arena;
    Pool pool;
    Space space;
    Weave weave;
    const char **paths; /* of each module, with no links in them */
    Map last_ending_at; /* place -> run plus one */
    uint32_t *earlier;  /* the same for the run before that ends there too */
    JunctionSearch search;
    unsigned checked, missed;
} Check;

static void analyse(Check *c, const TracedProgram *program) {
    Arena *a = &c->arena;
    VEC(const Image *) given = {0};
    for (uint32_t i = 0; i <= program->mapped.count; i++) {
        Image *image = NEW(a, Image, 1);
        Err err = image_load(a, i ? program->mapped.at[i - 1] : program->path, image);
        if (err.code) err_raise(err.code, err.what);
        VEC_PUSH(a, &given, image);
    }
    c->space = space_read(a, &c->pool, NULL, libraries_find(a, given.at, given.count, (LibrarySearch){0}));
    c->weave = weave_graph(a, &c->space, targets_find(a, &c->space));
    c->paths = NEW(a, const char *, c->space.modules.count);
    for (uint32_t i = 0; i < c->space.modules.count; i++)
        c->paths[i] = realpath(c->space.modules.at[i].image->path, NEW(a, char, PATH_MAX));
    c->earlier = NEW(a, uint32_t, c->weave.origins.count);
    for (uint32_t run = 0; run < c->weave.origins.count; run++) {
        RunOrigin origin = c->weave.origins.at[run];
        if (!c->weave.graph.runs.at[run].is_indirect) continue;
        Place place = space_place(&c->space, c->space.functions.at[origin.function].module, origin.last);
        c->earlier[run] = map_get(&c->last_ending_at, place);
        map_put(a, &c->last_ending_at, place, run + 1);
    }
}

static Place place_of(const Check *c, const TracedStep *step) {
    for (uint32_t i = 0; i < c->space.modules.count; i++) {
        uint64_t address = traced_address(step, c->space.modules.at[i].image);
        if (address && !strcmp(c->paths[i], step->path)) return space_place(&c->space, i, address);
    }
    return 0;
}

static bool has_edge(Check *c, Place from, Place to) {
    const RunGraph *g = &c->weave.graph;
    for (uint32_t run = map_get(&c->last_ending_at, from); run; run = c->earlier[run - 1]) {
        U32Vec next = run_successors(g, run - 1);
        if (g->runs.at[run - 1].end == RUN_CALL) next.count = 1;
        const U32Vec *targets = run_expand(&c->arena, g, &c->search, next);
        VEC_EACH (target, targets) {
            RunOrigin origin = c->weave.origins.at[*target];
            if (space_place(&c->space, c->space.functions.at[origin.function].module, origin.address) == to) return true;
        }
    }
    return false;
}

static bool starts_sigreturn(const TracedStep *step) {
    static const uint8_t load_its_number[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0};
    return !memcmp(step->bytes, load_its_number, sizeof load_its_number);
}

static void check(void *context) {
    Check *c = context;
    Tracing tracing = trace_run(&c->arena, (TraceRequest){c->command, 1, UINT_MAX, true, STDERR_FILENO});
    REQUIRE(tracing.programs.count == 1);
    analyse(c, tracing.programs.at);
    VEC_EACH (transfer, &tracing.transfers) {
        Place from = place_of(c, &transfer->from);
        Place to = place_of(c, &transfer->to);
        if (!from || !to || starts_sigreturn(&transfer->to)) continue;
        c->checked++;
        if (has_edge(c, from, to)) continue;
        c->missed++;
        printf("%s 0x%" PRIx64 " -> %s 0x%" PRIx64 "%s\n", basename(transfer->from.path), space_address(&c->space, from),
               basename(transfer->to.path), space_address(&c->space, to),
               map_get(&c->last_ending_at, from) ? "" : " (not reached)");
    }
    printf("%u missed of %u\n", c->missed, c->checked);
}

int main(int count, char **arguments) {
    Check c = {(const char *const *)arguments + 1};
    Err err = count < 2 ? (Err){ERR_IO, "usage: density_edges PROGRAM [ARGUMENT]..."} : pool_open(&c.pool, 1);
    if (!err.code) err = err_try(check, &c);
    if (err.code) (void)fprintf(stderr, "%s\n", err.what);
    pool_close(&c.pool);
    arena_free(&c.arena);
    return err.code ? 2 : c.missed > 0;
}
