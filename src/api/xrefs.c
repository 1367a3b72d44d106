/* Finds what a user means by a name, an address or a text, and the references to and from it. */
#include "api/graph.h"
#include "facts/data.h"

typedef VEC(const DecantReference *) ReferenceList;

typedef struct {
    Decant *decant;
    const char *what;
    const Graph *graph;
    Map seen;
    VEC(DecantXrefs) found;
} Request;

static void add_subject(Request *r, DecantXrefs subject) {
    if (map_get(&r->seen, subject.subject.value)) return;
    map_put(&r->decant->scratch, &r->seen, subject.subject.value, 1);
    VEC_PUSH(&r->decant->whole.arena, &r->found, subject);
}

static void add_function(Request *r, const DecantNode *node) {
    add_subject(r, (DecantXrefs){{node->address, "function", node->name}, node->size, node});
}

static void add_datum(Request *r, uint64_t address, uint64_t size) {
    add_subject(r, (DecantXrefs){graph_value(&r->decant->whole, address), size});
}

static bool holds(const Shape *shape, uint64_t address) {
    VEC_EACH (block, &shape->blocks)
        if (address - block->address < block->size) return true;
    return false;
}

static void find_address(Request *r, uint64_t address) {
    const Program *p = &r->decant->whole;
    const Image *image = &p->image;
    uint32_t function = map_get(&p->facts.function_index, address);
    for (uint32_t i = 0; !function && i < p->shapes.count; i++)
        if (holds(&p->shapes.at[i], address)) function = map_get(&p->facts.function_index, p->shapes.at[i].address);
    if (function && r->graph->node_of[function - 1]) {
        add_function(r, r->graph->node_of[function - 1]);
        return;
    }
    const Symbol *symbol = graph_symbol_around(image, address);
    const DataPiece *piece = data_piece(p->facts.data, address, 0);
    size_t length = string_length_at(image, address);
    if (symbol)
        add_datum(r, symbol->address, symbol->size);
    else if (length && (!piece || piece->datum.kind == DATUM_STRING))
        add_datum(r, address, length + 1);
    else if (piece)
        add_datum(r, piece->place, piece->datum.size);
    else if (image_segment(image, address))
        add_datum(r, address, 1);
}

static bool is_named(const Request *r, const char *name) { return name && !strcmp(name, r->what); }

static void find_name(Request *r) {
    const Program *p = &r->decant->whole;
    for (uint32_t i = 0; i < p->facts.functions.count; i++) {
        const DecantNode *node = r->graph->node_of[i];
        if (node && (is_named(r, node->name) || is_named(r, p->facts.functions.at[i].name))) add_function(r, node);
    }
    VEC_EACH (symbol, &p->image.symbols)
        if (symbol->kind != SYMBOL_THREAD_DATA && is_named(r, symbol->name)) find_address(r, symbol->address);
    VEC_EACH (import, &p->image.imports)
        if (is_named(r, import->name)) add_datum(r, import->address, import->size);
    VEC_EACH (declared, &p->facts.declared.all)
        if (is_named(r, declared->name)) find_address(r, declared->address);
    VEC_EACH (piece, &p->facts.data->pieces)
        if (is_named(r, piece->datum.name) || is_named(r, piece->field)) add_datum(r, piece->place, piece->datum.size);
    VEC_EACH (object, &p->facts.data->objects)
        if (is_named(r, object->name)) add_datum(r, object->place, object->size);
}

static void find_text(Request *r, bool whole) {
    const Image *image = &r->decant->whole.image;
    VEC_EACH (reference, &r->graph->references) {
        uint64_t address = reference->to.value;
        size_t available, length = map_get(&r->seen, address) ? 0 : string_length_at(image, address);
        const char *text = (const char *)image_bytes(image, address, &available);
        if (!length || length >= available || text[length] ||
            (whole ? strcmp(text, r->what) != 0 : !strstr(text, r->what)))
            continue;
        add_subject(r, (DecantXrefs){{address, "string", text}, length + 1});
    }
}

static int compare_subjects(const void *x, const void *y) {
    return COMPARE(((const DecantXrefs *)x)->subject.value, ((const DecantXrefs *)y)->subject.value);
}

/* The subject that holds the address; strings may share their tails, and then the shortest does. */
static uint32_t subject_at(const Request *r, uint64_t address) {
    uint32_t after = FIRST_AT_LEAST(&r->found, subject.value, address + 1);
    const DecantXrefs *x = after ? &r->found.at[after - 1] : NULL;
    return x && address - x->subject.value < (x->function ? 1 : MAX(x->size, 1)) ? after : 0;
}

static void attach_references(Request *r) {
    Arena *a = &r->decant->whole.arena;
    ReferenceList *incoming = NEW(a, ReferenceList, r->found.count + 1),
                  *outgoing = NEW(a, ReferenceList, r->found.count + 1);
    VEC_EACH (reference, &r->graph->references) {
        uint32_t to = subject_at(r, reference->to.value),
                 from = reference->function ? 0 : subject_at(r, reference->from);
        if (to) VEC_PUSH(a, &incoming[to - 1], reference);
        if (from) VEC_PUSH(a, &outgoing[from - 1], reference);
    }
    for (uint32_t i = 0; i < r->found.count; i++) {
        DecantXrefs *x = &r->found.at[i];
        x->incoming = incoming[i].at;
        x->incoming_count = incoming[i].count;
        x->outgoing = x->function ? x->function->references : outgoing[i].at;
        x->outgoing_count = x->function ? x->function->reference_count : outgoing[i].count;
    }
}

static void find(void *request) {
    Request *r = request;
    r->graph = graph_of(r->decant);
    uint64_t address;
    bool is_address = parse_address(r->what, "0x", &address);
    if (is_address) find_address(r, address);
    if (!is_address) find_name(r);
    if (!r->found.count) find_text(r, true);
    if (!r->found.count && !is_address) find_text(r, false);
    if (!r->found.count)
        err_raise(ERR_NOT_FOUND,
                  arena_format(&r->decant->scratch,
                               is_address ? "%.200s is outside the program"
                                          : "nothing is named '%.200s', and no string in use holds that text",
                               r->what));
    VEC_SORT(&r->found, compare_subjects);
    attach_references(r);
}

DecantStatus decant_xrefs(Decant *decant, const char *what, const DecantXrefs **found, size_t *count) {
    Request r = {decant, what};
    DecantStatus status = handle_call(decant, find, &r);
    *found = r.found.at;
    *count = r.found.count;
    return status;
}
