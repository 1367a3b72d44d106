#include "api/graph.h"

#include "cgen/function.h"
#include "cgen/print.h"
#include "engine/references.h"
#include "facts/data.h"
#include "link/effects.h"
#include "link/liveness.h"
#include "link/names.h"

static const char *name_of(const Program *p, uint32_t function) {
    const Import *import = image_import(&p->image, p->facts.functions.at[function].address);
    return import ? import->name : function_name(p, function);
}

const Symbol *graph_symbol_around(const Image *image, uint64_t address) {
    uint32_t after = FIRST_AT_LEAST(&image->symbols, address, address + 1);
    const Symbol *symbol = after ? image_symbol(image, image->symbols.at[after - 1].address) : NULL;
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

DecantValue graph_value(const Program *p, uint64_t address) {
    const Image *image = &p->image;
    uint32_t function = map_get(&p->facts.function_index, address);
    const DataPiece *piece = data_piece(p->facts.data, address, 0);
    if (function && !piece) return (DecantValue){address, "function", name_of(p, function - 1)};
    const Import *import = image_import(image, address);
    const Symbol *symbol = graph_symbol_around(image, address);
    const Declaration *declared = declared_find(&p->facts.declared, symbol ? symbol->address : address);
    if (declared && declared->name) return (DecantValue){address, "data", declared->name};
    if (import || symbol) return (DecantValue){address, "data", import ? import->name : symbol->name};
    size_t available;
    if (piece && piece->datum.kind == DATUM_STRING)
        return (DecantValue){address, "string", (const char *)image_bytes(image, address, &available)};
    return (DecantValue){address, "data", piece ? piece->datum.name : NULL};
}

typedef struct {
    Program *program;
    Graph *graph;
    OwnEffects *own;
    const Effects *effects;
    const bool *is_live;
} Builder;

static bool is_stub(const FunctionFacts *function) { return function->shape && function->shape->role == ROLE_STUB; }

static void summarise_effects(void *context, Worker *worker, uint32_t index) {
    const Builder *b = context;
    const Program *p = b->program;
    if (is_stub(&p->facts.functions.at[index]) || p->shapes.at[index].role == ROLE_PC_THUNK) return;
    FactReader reader = {&p->facts, &worker->scratch};
    b->own[index] =
        effects_summarise(&worker->keep, program_lift(p, &worker->scratch, &reader, index, DECANT_STAGE_OPTIMISED));
}

static const char *prototype_of(Program *p, const FunctionFacts *function) {
    Text text = {.arena = &p->arena};
    NeedVec needs = {0};
    print_declaration(&text, cgen_function_type(&p->arena, function->signature, p->image.word, &needs), function->name);
    return text_string(&text);
}

static DecantNodes nodes_at(const Builder *b, const U32Vec *functions) {
    VEC(const DecantNode *) nodes = {0};
    VEC_EACH (function, functions)
        if (b->graph->node_of[*function]) VEC_PUSH(&b->program->arena, &nodes, b->graph->node_of[*function]);
    return (DecantNodes){nodes.at, nodes.count};
}

static DecantEntryValues entry_values(Program *p, const EntryValues *entry) {
    VEC(DecantValue) values = {0};
    VEC_EACH (passed, &entry->values)
        VEC_PUSH(&p->arena, &values,
                 passed->kind == PASSED_ADDRESS ? graph_value(p, passed->value)
                                                : (DecantValue){passed->value, "number"});
    return (DecantEntryValues){values.at, values.count, values.count && !entry->has_others};
}

static void describe(const Builder *b, uint32_t index, DecantNode *node) {
    static const char *const purities[] = {[PURITY_CONST] = "const", [PURITY_PURE] = "pure", [PURITY_NONE] = "impure"};
    Program *p = b->program;
    const FunctionFacts *function = &p->facts.functions.at[index];
    const Shape *shape = function->shape;
    const Effects *effects = &b->effects[index];
    DecantEntryValues *parameters = NEW(&p->arena, DecantEntryValues, function->signature->param_count);
    for (uint32_t i = 0; i < function->signature->param_count; i++)
        parameters[i] = entry_values(p, &effects->parameters[i]);
    *node = (DecantNode){function->address,
                         shape ? shape->size : 0,
                         name_of(p, index),
                         shape ? image_module_name(&p->image, function->address) : NULL,
                         prototype_of(p, function),
                         purities[effects->purity],
                         shape ? shape->returns : !function->signature->no_return,
                         b->is_live[index],
                         shape && shape->role != ROLE_MAIN && !names_export(&p->image, function->address, false),
                         .callers = nodes_at(b, &effects->callers),
                         nodes_at(b, &effects->callees),
                         effects->unknown_calls,
                         parameters,
                         function->signature->param_count};
}

static void note_use(const Builder *b, const Reference *reference) {
    const Program *p = b->program;
    uint32_t function = map_get(&p->facts.function_index, reference->to);
    DecantNode *node = function ? b->graph->node_of[function - 1] : NULL;
    if (!node) return;
    node->is_address_taken |= reference->kind >= REFERENCE_ADDRESS;
    node->is_internal &= image_module_name(&p->image, reference->from) == node->module;
}

static void add_references(const Builder *b) {
    static const char *const kinds[] = {
        [REFERENCE_CALL] = "call",   [REFERENCE_JUMP] = "jump",       [REFERENCE_READ] = "read",
        [REFERENCE_WRITE] = "write", [REFERENCE_ADDRESS] = "address", [REFERENCE_POINTER] = "pointer",
    };
    Program *p = b->program;
    Graph *graph = b->graph;
    ReferenceVec references = references_find(p);
    VEC(const DecantReference *) *made = arena_alloc(&p->arena, p->shapes.count, sizeof *made);
    VEC_RESERVE(&p->arena, &graph->references, references.count);
    VEC_EACH (r, &references) {
        DecantNode *node = r->function ? graph->node_of[r->function - 1] : NULL;
        VEC_PUSH(&p->arena, &graph->references,
                 (DecantReference){r->from, node, node ? node->name : graph_value(p, r->from).name, kinds[r->kind],
                                   graph_value(p, r->to)});
        note_use(b, r);
        if (!node) continue;
        VEC_PUSH(&p->arena, &made[r->function - 1], &VEC_LAST(&graph->references));
        node->references = made[r->function - 1].at;
        node->reference_count++;
    }
}

const Graph *graph_of(Decant *d) {
    if (d->graph) return d->graph;
    Program *p = handle_whole(d, DEPTH_LINKED);
    uint32_t count = p->facts.functions.count;
    Builder b = {p, NEW(&p->arena, Graph, 1), NEW(&p->arena, OwnEffects, count)};
    program_run(p, "effects", p->shapes.count, summarise_effects, &b, NEW(&d->scratch, Err, p->shapes.count));
    b.is_live = liveness_find(&p->arena, &p->image, &p->facts, p->summaries);
    b.effects = effects_link(&p->arena, &p->facts, b.own, b.is_live);
    Graph *graph = b.graph;
    graph->node_of = NEW(&p->arena, DecantNode *, count);
    VEC_RESERVE(&p->arena, &graph->nodes, count);
    for (uint32_t i = 0; i < count; i++) {
        const FunctionFacts *function = &p->facts.functions.at[i];
        bool is_data = !function->shape && data_piece(p->facts.data, function->address, 0);
        if (!is_stub(function) && !is_data) graph->node_of[i] = &graph->nodes.at[graph->nodes.count++];
    }
    for (uint32_t i = 0; i < count; i++)
        if (graph->node_of[i]) describe(&b, i, graph->node_of[i]);
    add_references(&b);
    return d->graph = graph;
}

static void build(void *decant) { graph_of(decant); }

DecantStatus decant_callgraph(Decant *decant, const DecantNode **nodes, size_t *count) {
    DecantStatus status = handle_call(decant, build, decant);
    *nodes = decant->graph ? decant->graph->nodes.at : NULL;
    *count = decant->graph ? decant->graph->nodes.count : 0;
    return status;
}
