/* Each function has a junction for where its returns may go, which a tail call links to that of the caller. Sets that
 * many runs share, such as the escaped functions, are junctions too, so the graph stays linear in the program. */
#include "density/weave.h"

#include "load/reader.h"

/* The first runs of the graph. */
enum {
    ESCAPED,         /* the entries of the escaped functions */
    ESCAPED_RETURNS, /* where they return to */
    RESOLVERS,       /* the same for the resolvers of ifuncs */
    RESOLVER_RETURNS,
    CLEANUPS, /* and for the C library's cleanup routines, which are on a list in thread-local data */
    CLEANUP_RETURNS,
    CONTEXTS, /* where a jump to another stack may land: after a setjmp, or on a landing pad */
    SHARED_JUNCTIONS,
};

enum { LONGEST_LAZY_STUB = 8 };

typedef struct {
    uint32_t from, to;
} Edge;

typedef struct {
    Arena *arena;
    const Space *space;
    const FunctionUse *reach;
    Weave weave;
    VEC(Edge) edges;
    uint32_t *entry, *returns; /* for each function; its pieces follow its entry */
    U32Vec binders;
    Map binding_of; /* function -> the junction that binds it lazily and then enters it */
} Weaver;

static uint32_t add_run(Weaver *w, Run run, RunOrigin origin) {
    VEC_PUSH(w->arena, &w->weave.graph.runs, run);
    VEC_PUSH(w->arena, &w->weave.origins, origin);
    return w->weave.origins.count - 1;
}

static uint32_t add_junction(Weaver *w) { return add_run(w, (Run){0}, (RunOrigin){.function = NO_FUNCTION}); }
static void add_edge(Weaver *w, uint32_t from, uint32_t to) { VEC_PUSH(w->arena, &w->edges, (Edge){from, to}); }

static const Site *site_of(const Weaver *w, uint32_t function, const Piece *piece) {
    return piece->departure ? &w->reach[function].sites[piece->departure - 1] : NULL;
}

static uint32_t add_pieces(Weaver *w, uint32_t function) {
    uint32_t first = w->weave.origins.count;
    VEC_EACH (piece, &w->space->functions.at[function].body.pieces) {
        Run run = {piece->length, .end = piece->length ? RUN_JUMP : RUN_JUNCTION, .is_indirect = piece->is_indirect};
        if (piece->end == PIECE_CALL) run.end = RUN_CALL;
        run.is_return = piece->end == PIECE_RETURN;
        if (run.is_return && run.length) run.end = RUN_RETURN;
        run.forgets_calls = piece->has_other_stack;
        add_run(w, run, (RunOrigin){piece->address, piece->last, function});
    }
    return first;
}

/* Each class of functions has a junction for its entries, and the next one for where they return to. */
static void join_class(Weaver *w, uint32_t class, uint32_t from, uint32_t after) {
    add_edge(w, from, class);
    if (after) add_edge(w, class + 1, after);
}

static void add_to_class(Weaver *w, uint32_t class, uint32_t function) {
    add_edge(w, class, w->entry[function]);
    add_edge(w, w->returns[function], class + 1);
}

static bool pops_cleanup(const Module *module, const Routine *routine) {
    const Symbol *symbol = image_symbol(module->image, routine->shape->address);
    return symbol && strstr(symbol->name, "pthread_cleanup_pop");
}

/* Links `from` to what a site may reach, and their returns to `after`, which is 0 if they do not come back. */
static void join_site(Weaver *w, uint32_t function, const Site *site, uint32_t from, uint32_t after) {
    VEC_EACH (callee, &site->functions) {
        add_edge(w, from, w->entry[*callee]);
        if (after) add_edge(w, w->returns[*callee], after);
    }
    if (!site->goes_to_escaped) return;
    const Routine *routine = &w->space->functions.at[function];
    const Module *module = &w->space->modules.at[routine->module];
    bool is_call = after != w->returns[function];
    bool runs_cleanups =
        module->cleanup_pusher && (pops_cleanup(module, routine) || (is_call && routine->body.uses_thread_data));
    join_class(w, ESCAPED, from, after);
    if (runs_cleanups) join_class(w, CLEANUPS, from, after);
    if (is_call && module->is_loader) join_class(w, RESOLVERS, from, after);
}

static void join_call(Weaver *w, uint32_t function, const Piece *piece, uint32_t run, uint32_t after) {
    const Site *site = site_of(w, function, piece);
    bool is_single = site->functions.count == 1 && !site->goes_to_escaped;
    uint32_t callees = is_single ? run : add_junction(w);
    if (!is_single) add_edge(w, run, callees);
    join_site(w, function, site, callees, after);

    if (after) add_edge(w, run, after);
}

static void join_local_edges(Weaver *w, uint32_t function, const Piece *piece, uint32_t first) {
    const Body *body = &w->space->functions.at[function].body;
    uint32_t run = first + (uint32_t)(piece - body->pieces.at);
    if (piece->end == PIECE_CALL) {
        join_call(w, function, piece, run, piece->edge_count ? first + body->edges.at[piece->first_edge] : 0);
        return;
    }
    for (uint32_t i = 0; i < piece->edge_count; i++) add_edge(w, run, first + body->edges.at[piece->first_edge + i]);
}

/* Each import gets its own copy of the binders. Shared ones would let any import return to the callers of any other. */
static uint32_t binding_of(Weaver *w, uint32_t target) {
    uint32_t junction = map_get(&w->binding_of, target);
    if (junction) return junction;
    junction = add_junction(w);
    map_put(w->arena, &w->binding_of, target, junction);
    VEC_EACH (binder, &w->binders) {
        const Body *body = &w->space->functions.at[*binder].body;
        uint32_t first = add_pieces(w, *binder);
        add_edge(w, junction, first);
        for (uint32_t i = 0; i < body->pieces.count; i++) {
            const Piece *piece = &body->pieces.at[i];
            join_local_edges(w, *binder, piece, first);
            if (piece->end == PIECE_LOCAL || piece->end == PIECE_CALL) continue;
            w->weave.graph.runs.at[first + i].end = RUN_JUMP;
            add_edge(w, first + i, w->entry[target]);
        }
    }
    return junction;
}

/* Until its first use, a stub's slot leads to code that pushes the import's number and jumps to a binder. */
static void join_lazy_path(Weaver *w, uint32_t stub, const Site *site, uint32_t from) {
    const Routine *routine = &w->space->functions.at[stub];
    const Image *image = w->space->modules.at[routine->module].image;
    uint64_t slot = idiom_stub(image, code_at(image, routine->shape->address)).slot;
    const Reloc *reloc = image_reloc(image, slot);
    size_t available;
    const uint8_t *stored = image_bytes(image, slot, &available);
    if (image->binds_now || !reloc || reloc->kind != RELOC_ADDRESS || available < image->word) return;
    uint64_t address = reader_number(&(Reader){stored, available}, image->word);
    const Section *section = image_section(image, address);
    if (!section || section->role != SECTION_STUBS) return;
    RunOrigin origin = {address, .function = stub};
    Insn insn;
    for (uint32_t count = 0, length = 1; count < LONGEST_LAZY_STUB; count++, length++) {
        if (!code_decode(code_at(image, address), image->word, &insn)) return;
        origin.last = address;
        address = insn_end(&insn);
        if (insn.flow != FLOW_JUMP) continue;
        uint32_t run = add_run(w, (Run){length, .end = RUN_JUMP, .is_indirect = !insn_is_direct(&insn)}, origin);
        add_edge(w, from, run);
        from = run;
        if (!insn_is_direct(&insn)) break;
        origin.address = address = (uint64_t)insn.immediate;
        length = 0;
    }
    VEC_EACH (target, &site->functions) add_edge(w, from, binding_of(w, *target));
}

static bool is_unresolved(const Piece *piece, const Site *site) {
    if (piece->is_diverted) return true;
    if (!site || piece->has_other_stack) return piece->end == PIECE_UNRESOLVED && !site;
    return piece->end == PIECE_UNRESOLVED || (site->is_computed && !site->functions.count && !site->goes_to_escaped);
}

/* It ends with a jump to the program's start, which counts as escaped. */
static bool starts_loader(const Weaver *w, const Routine *routine) {
    const Module *module = &w->space->modules.at[routine->module];
    return routine->module && module->is_loader && routine->shape->address == module->image->start;
}

static void join_function(Weaver *w, uint32_t function) {
    const Routine *routine = &w->space->functions.at[function];
    uint32_t first = w->entry[function];
    uint32_t anywhere = 0;
    for (uint32_t i = 0; i < routine->body.pieces.count; i++) {
        const Piece *piece = &routine->body.pieces.at[i];
        const Site *site = site_of(w, function, piece);
        uint32_t pad = space_landing_pad(w->space, function, piece);
        w->weave.instructions += piece->length;
        w->weave.indirect_sites += site && piece->is_indirect;
        w->weave.open_sites += site && piece->is_indirect && site->goes_to_escaped;
        join_local_edges(w, function, piece, first);
        if (pad != NO_FUNCTION) {
            add_edge(w, CONTEXTS, w->entry[pad]);
            add_edge(w, w->returns[pad], w->returns[function]);
        }
        if (piece->end == PIECE_LOCAL || routine->body.binds_lazily) continue;
        if (piece->has_other_stack) add_edge(w, first + i, CONTEXTS);
        if (piece->end == PIECE_RETURN) add_edge(w, first + i, w->returns[function]);
        if (site && piece->end != PIECE_CALL) join_site(w, function, site, first + i, w->returns[function]);
        if (site && routine->shape->role == ROLE_STUB) join_lazy_path(w, function, site, first + i);
        if (!is_unresolved(piece, site) || (site && starts_loader(w, routine))) continue;
        VEC_PUSH(w->arena, &w->weave.unresolved, w->weave.origins.at[first + i]);
        if (piece->end == PIECE_CALL || piece->is_diverted || !piece->is_indirect) continue;
        if (!anywhere) anywhere = add_junction(w);
        add_edge(w, first + i, anywhere);
    }
    for (uint32_t i = 0; anywhere && i < routine->body.pieces.count; i++) {
        const Piece *piece = &routine->body.pieces.at[i];
        if (!is_unresolved(piece, site_of(w, function, piece))) add_edge(w, anywhere, first + i);
    }
}

static bool calls_indirectly(const Body *body) {
    VEC_EACH (piece, &body->pieces)
        if (piece->end == PIECE_CALL && piece->is_indirect) return true;
    return false;
}

static void add_function(Weaver *w, uint32_t function) {
    const Body *body = &w->space->functions.at[function].body;
    const FunctionUse *use = &w->reach[function];
    w->entry[function] = add_pieces(w, function);
    w->returns[function] = add_junction(w);
    w->weave.functions++;
    w->weave.escaped_functions += use->has_escaped;
    if (use->has_escaped) add_to_class(w, ESCAPED, function);
    if (use->is_resolver) add_to_class(w, RESOLVERS, function);
    if (use->is_cleanup) add_to_class(w, CLEANUPS, function);
    if (body->saves_context) add_edge(w, CONTEXTS, w->returns[function]);
    /* The binders that call the import themselves serve only LD_AUDIT and LD_PROFILE. */
    if (body->binds_lazily && !calls_indirectly(body)) VEC_PUSH(w->arena, &w->binders, function);
}

/* Keeps the order of each run's edges, which a call depends on. */
static void sort_edges(Weaver *w) {
    RunGraph *g = &w->weave.graph;
    VEC_RESERVE(w->arena, &g->edges, w->edges.count);
    VEC_EACH (edge, &w->edges) g->runs.at[edge->from].edge_count++;
    VEC_EACH (run, &g->runs) {
        run->first_edge = g->edges.count;
        g->edges.count += run->edge_count;
        run->edge_count = 0;
    }
    VEC_EACH (edge, &w->edges) {
        Run *run = &g->runs.at[edge->from];
        g->edges.at[run->first_edge + run->edge_count++] = edge->to;
    }
}

Weave weave_graph(Arena *a, const Space *space, const FunctionUse *reach) {
    uint32_t count = space->functions.count;
    Weaver w = {a, space, reach, .entry = NEW(a, uint32_t, count), .returns = NEW(a, uint32_t, count)};
    for (unsigned i = 0; i < SHARED_JUNCTIONS; i++) add_junction(&w);
    for (uint32_t function = 0; function < count; function++)
        if (reach[function].is_reached) add_function(&w, function);
    for (uint32_t function = 0; function < count; function++)
        if (reach[function].is_reached) join_function(&w, function);
    sort_edges(&w);
    return w.weave;
}
