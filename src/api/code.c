/* Functions as text: C, the IR and instructions. */
#include "api/code.h"
#include "cgen/print.h"

#include "facts/data.h"
#include "ir/text.h"
#include "x86/listing.h"

#include <inttypes.h>

enum { LONGEST_QUOTATION = 60 };

typedef struct Request Request;

struct Request {
    Decant *decant;
    DecantSelection selection;
    DecantWriter writer;
    const char *source_name;
    DecantCounts counts;
    DecantStage stage;
    void (*print)(const Request *request, Text *out, const Program *p, uint32_t function);
};

Program *selection_analyse(Decant *d, DecantSelection selection, U64Vec *selected) {
    *selected = selection_resolve(d, selection);
    if (selected->count && !d->options.links_everything) return handle_part(d, selected);
    Program *p = handle_whole(d, DEPTH_LINKED);
    VEC_EACH (address, selected) {
        uint32_t index = FIRST_AT_LEAST(&p->shapes, address, *address);
        if (index == p->shapes.count || p->shapes.at[index].address != *address)
            err_raise(ERR_NOT_FOUND, arena_format(&d->scratch, "no function starts at 0x%" PRIx64, *address));
    }
    return p;
}

static DecantCounts counts_listed(DecompileCounts c) {
    return (DecantCounts){c.functions, c.failed, c.warnings[WARN_UNKNOWN_INSTRUCTION], c.warnings[WARN_UNRESOLVED_JUMP],
                          c.warnings[WARN_UNCERTAIN]};
}

const Patterns *handle_patterns(Decant *d) {
    if (!d->patterns) d->patterns = decompile_patterns(handle_whole(d, DEPTH_LINKED));
    return d->patterns;
}

DecantCounts selection_decompile(Decant *d, Program *p, const U64Vec *selected, const char *source_name,
                                 UnitOutput output) {

    DecompileCounts c =
        decompile_parts(p, &d->scratch, selected->count ? selected : NULL,
                        p == &d->whole && selected->count ? handle_patterns(d) : NULL, source_name, output);
    return counts_listed(c);
}

typedef struct {
    Decant *decant;
    VEC(DecantFile) files;
    DecantCounts counts;
} FilesRequest;

static void decompile_modules(void *request) {
    FilesRequest *r = request;
    Program *p = handle_whole_for_c(r->decant);
    UnitFileVec files;
    r->counts = counts_listed(decompile_files(p, &files));
    VEC_EACH (file, &files) VEC_PUSH(&p->arena, &r->files, (DecantFile){file->name, file->text, file->length});
}

DecantStatus decant_decompile_files(Decant *decant, const DecantFile **files, size_t *count, DecantCounts *counts) {
    FilesRequest r = {decant};
    DecantStatus status = handle_call(decant, decompile_modules, &r);
    *files = r.files.at;
    *count = r.files.count;
    *counts = r.counts;
    return status;
}

static void decompile(void *request) {
    Request *r = request;
    U64Vec selected = {0};
    Program *p =
        r->selection.count ? selection_analyse(r->decant, r->selection, &selected) : handle_whole_for_c(r->decant);
    r->counts =
        selection_decompile(r->decant, p, &selected, r->source_name, (UnitOutput){r->writer.write, r->writer.context});
}

DecantStatus decant_decompile(Decant *decant, DecantSelection selection, const char *source_name, DecantWriter writer,
                              DecantCounts *counts) {
    Request r = {decant, selection, writer, source_name};
    DecantStatus status = handle_call(decant, decompile, &r);
    *counts = r.counts;
    return status;
}

static void print_each(void *request) {
    const Request *r = request;
    U64Vec selected;
    Program *p = selection_analyse(r->decant, r->selection, &selected);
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
    Request r = {decant, selection, writer, .stage = stage, .print = print_ir};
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
    const Declaration *declared = declared_find(&p->facts.declared, address);
    const Symbol *symbol = image_symbol(&p->image, address);
    if (declared && declared->name) return declared->name;
    if (symbol) return symbol->name;
    const DataPiece *piece = string_length_at(&p->image, address) ? NULL : data_tile(p->facts.data, address);
    return piece && piece->place == address && piece->datum.kind == DATUM_VARIABLE ? piece->datum.name : NULL;
}

static uint64_t through_got(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    const Reloc *slot = section && section->role == SECTION_GOT ? image_reloc(image, address) : NULL;
    return slot && slot->target ? slot->target : address;
}

static void describe(void *context, Text *out, uint64_t address, bool certain) {
    const Namer *namer = context;
    const Image *image = &namer->program->image;
    address = through_got(image, address);
    if (!certain && !map_get(&namer->used, address)) return;
    const char *name = name_at(namer->program, address);
    size_t length = string_length_at(image, address);
    size_t available;
    if (name) print_name(out, name);
    if (name && length) text_char(out, ' ');
    if (length) print_quoted(out, (const char *)image_bytes(image, address, &available), length);
}

static Namer namer_for(Arena *a, const Program *p, uint32_t function) {
    Namer namer = {p};
    VEC_EACH (use, &p->summaries[function].data_uses)
        if (use->anchor) map_put(a, &namer.used, use->anchor + (uint64_t)use->offset, 1);
    VEC_EACH (callee, &p->shapes.at[function].callees) map_put(a, &namer.used, *callee, 1);
    return namer;
}

static void print_listing(const Request *r, Text *out, const Program *p, uint32_t function) {
    (void)r;
    Namer namer = namer_for(out->arena, p, function);
    print_name(out, function_name(p, function));
    text_add(out, ":\n");
    listing_print(out, &p->image, &p->shapes.at[function], describe, &namer);
}

DecantStatus decant_disassemble(Decant *decant, DecantSelection selection, DecantWriter writer) {
    return handle_call(decant, print_each, &(Request){decant, selection, writer, .print = print_listing});
}

typedef struct {
    Decant *decant;
    uint64_t address;
    DecantBlockReader reader;
} BlockRequest;

static DecantBlock block_for_caller(Arena *a, const Program *p, const Shape *shape, const ListedBlock *listed) {
    static const char *const ends[] = {
        [END_JUMP] = "jump",           [END_BRANCH] = "branch", [END_SWITCH] = "switch",        [END_RETURN] = "return",
        [END_TAIL_CALL] = "tail-call", [END_STOP] = "stop",     [END_UNRESOLVED] = "unresolved"};
    const CodeBlock *block = listed->block;
    DecantInstruction *instructions = NEW(a, DecantInstruction, listed->instructions.count), *next = instructions;
    VEC_EACH (insn, &listed->instructions) {
        uint64_t subject = insn->subject ? through_got(&p->image, insn->subject) : 0;
        uint32_t function = subject ? map_get(&p->facts.function_index, subject) : 0;
        *next++ = (DecantInstruction){insn->address, insn->bytes,
                                      insn->length,  insn->text,
                                      insn->comment, function ? p->facts.functions.at[function - 1].address : subject};
    }
    uint64_t *successors = NEW(a, uint64_t, block->edge_count);
    for (uint32_t i = 0; i < block->edge_count; i++)
        successors[i] = shape->blocks.at[shape->edges.at[block->first_edge + i]].address;
    return (DecantBlock){block->address, ends[block->end],           instructions,
                         successors,     listed->instructions.count, block->edge_count};
}

static void list_blocks(void *request) {
    const BlockRequest *r = request;
    Arena *a = &r->decant->scratch;
    const char *name = arena_format(a, "0x%" PRIx64, r->address);
    U64Vec selected;
    const Program *p = selection_analyse(r->decant, (DecantSelection){&name, 1}, &selected);
    uint32_t function = FIRST_AT_LEAST(&p->shapes, address, selected.at[0]);
    const Shape *shape = &p->shapes.at[function];
    Namer namer = namer_for(a, p, function);
    ListedBlockVec listed = listing_blocks(a, &p->image, shape, describe, &namer);
    DecantBlock *blocks = NEW(a, DecantBlock, listed.count);
    for (uint32_t i = 0; i < listed.count; i++) blocks[i] = block_for_caller(a, p, shape, &listed.at[i]);
    r->reader.read(r->reader.context, blocks, listed.count);
}

DecantStatus decant_blocks(Decant *decant, uint64_t address, DecantBlockReader reader) {
    return handle_call(decant, list_blocks, &(BlockRequest){decant, address, reader});
}
