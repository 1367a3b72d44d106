/* Functions as text: C, the IR and instructions. */
#include "api/handle.h"
#include "cgen/print.h"
#include "engine/decompile.h"
#include "ir/text.h"
#include "x86/listing.h"

enum { LONGEST_QUOTATION = 60 };

typedef struct Request Request;

struct Request {
    Decant *decant;
    DecantSelection selection;
    DecantWriter writer;
    const char *source_name;
    DecompileCounts counts;
    Stage stage;
    void (*print)(const Request *request, Text *out, const Program *p, uint32_t function);
};

static Program *analyse_selection(const Request *r, U64Vec *selected) {
    *selected = selection_resolve(r->decant, r->selection);
    return selected->count ? handle_part(r->decant, selected) : handle_whole(r->decant, DEPTH_LINKED);
}

static void decompile(void *request) {
    Request *r = request;
    U64Vec selected;
    Program *p = analyse_selection(r, &selected);
    r->counts =
        decompile_program(p, selected.count ? &selected : NULL, r->source_name, r->writer.write, r->writer.context);
}

DecantStatus decant_decompile(Decant *decant, DecantSelection selection, const char *source_name, DecantWriter writer,
                              DecantCounts *counts) {
    Request r = {decant, selection, writer, source_name};
    DecantStatus status = handle_call(decant, decompile, &r);
    *counts = (DecantCounts){r.counts.functions, r.counts.failed, r.counts.warnings[WARN_UNKNOWN_INSTRUCTION],
                             r.counts.warnings[WARN_UNRESOLVED_JUMP], r.counts.warnings[WARN_UNCERTAIN]};
    return status;
}

static void print_each(void *request) {
    const Request *r = request;
    U64Vec selected;
    Program *p = analyse_selection(r, &selected);
    Map wanted = {0};
    VEC_EACH (address, &selected) map_put(&r->decant->scratch, &wanted, *address, 1);
    Arena *arena = &p->pool.workers[0].scratch;
    bool first = true;
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        const Shape *shape = &p->shapes.at[i];
        if (selected.count ? !map_get(&wanted, shape->address) : shape->role == ROLE_STUB) continue;
        arena_reset(arena);
        Text text = {.arena = arena};
        if (!first) text_char(&text, '\n');
        first = false;
        r->print(r, &text, p, i);
        r->writer.write(r->writer.context, text.at, text.count);
    }
}

static void print_ir(const Request *r, Text *out, const Program *p, uint32_t function) {
    FactReader facts = {&p->facts, out->arena};
    ir_print(out, program_lift(p, out->arena, &facts, function, r->stage));
}

DecantStatus decant_ir(Decant *decant, DecantSelection selection, DecantStage stage, DecantWriter writer) {
    Request r = {decant, selection, writer, .stage = stage == DECANT_STAGE_SSA ? STAGE_SSA : STAGE_OPTIMISED,
                 .print = print_ir};
    return handle_call(decant, print_each, &r);
}

typedef struct {
    const Program *program;
    Map used; /* the addresses that the analysis saw the function use */
} Namer;

static void print_quoted(Text *out, const char *text, size_t length) {
    print_string_literal(out, (const uint8_t *)text, MIN(length, LONGEST_QUOTATION));
    if (length > LONGEST_QUOTATION) text_add(out, "...");
}

static void print_name(Text *out, const char *name) {
    bool plain = true;
    for (const char *c = name; *c; c++) plain &= *c > ' ' && *c <= '~' && *c != '"' && *c != ';';
    if (plain)
        text_add(out, name);
    else
        print_quoted(out, name, strlen(name));
}

static const char *name_at(const Program *p, uint64_t address) {
    uint32_t index = map_get(&p->facts.function_index, address);
    const Import *import = image_import(&p->image, index ? p->facts.functions.at[index - 1].address : address);
    if (import) return import->name;
    if (index) return function_name(p, index - 1);
    const Symbol *symbol = image_symbol(&p->image, address);
    return symbol ? symbol->name : NULL;
}

static void describe(void *context, Text *out, uint64_t address, bool certain) {
    const Namer *namer = context;
    const Image *image = &namer->program->image;
    const Section *section = image_section(image, address);
    const Reloc *slot = section && section->role == SECTION_GOT ? image_reloc(image, address) : NULL;
    if (slot && slot->target) address = slot->target;
    if (!certain && !map_get(&namer->used, address)) return;
    const char *name = name_at(namer->program, address);
    size_t length = string_length_at(image, address);
    size_t available;
    if (name) print_name(out, name);
    if (name && length) text_char(out, ' ');
    if (length) print_quoted(out, (const char *)image_bytes(image, address, &available), length);
}

static void print_listing(const Request *r, Text *out, const Program *p, uint32_t function) {
    (void)r;
    const Shape *shape = &p->shapes.at[function];
    Namer namer = {p};
    VEC_EACH (use, &p->summaries[function].data_uses)
        if (use->anchor) map_put(out->arena, &namer.used, use->anchor + (uint64_t)use->offset, 1);
    VEC_EACH (callee, &shape->callees) map_put(out->arena, &namer.used, *callee, 1);
    print_name(out, function_name(p, function));
    text_add(out, ":\n");
    listing_print(out, &p->image, shape, describe, &namer);
}

DecantStatus decant_disassemble(Decant *decant, DecantSelection selection, DecantWriter writer) {
    return handle_call(decant, print_each, &(Request){decant, selection, writer, .print = print_listing});
}
