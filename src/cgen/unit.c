/* Finds what the defined functions need, and writes the file's parts in order. */
#include "cgen/unit_parts.h"

enum { FIRST_PRIORITY = 101, LAST_PRIORITY = 65535 };

static bool is_defined(const Unit *u, uint32_t function) {
    return function < u->shape_count && (u->texts[function].text || u->texts[function].failure);
}

static bool crosses(const Unit *u, uint64_t from, uint64_t to) {
    return u->part != WHOLE_FILE && unit_module_of(u, from) != unit_module_of(u, to);
}

/* `user` is the function that mentions it; data comes before them all, and counts as the first. */
static void use_function(Unit *u, uint64_t address, uint32_t user, bool by_data, uint64_t from) {
    uint32_t index = map_get(&u->facts->function_index, address);
    if (!index--) return;
    const FunctionFacts *function = &u->facts->functions.at[index];
    /* The lifter asks about much that the C then does not mention, such as thunks and the stack protector. */
    if (!by_data && !is_defined(u, index) && !function->macros &&
        !(u->texts[user].text && strstr(u->texts[user].text, function->name)))
        return;
    u->functions[index].is_used = true;
    u->functions[index].is_shared |= crosses(u, from, function->address);
    u->functions[index].is_declared |=
        by_data || u->functions[index].is_shared || index > user || !is_defined(u, index);
}

static void use_object(Unit *u, U32Vec *pending, const DataPiece *piece, uint64_t from) {
    if (!piece || piece->object == NO_OBJECT) return;
    ObjectUse *use = &u->objects[piece->object];
    if (crosses(u, from, u->data->objects.at[piece->object].place)) use->is_shared = use->is_declared = true;
    if (use->is_used) return;
    u->objects[piece->object].is_used = true;
    VEC_PUSH(u->arena, pending, piece->object);
}

static void use_reads(Unit *u, U32Vec *pending, uint32_t function) {
    VEC_EACH (need, &u->texts[function].needs) unit_need(u, need->kind, need->text);
    VEC_EACH (site, &u->facts->functions.at[function].sites) unit_use_signature(u, site->signature);
    VEC_EACH (read, &u->texts[function].reads) {
        if (read->kind == READ_FUNCTION)
            use_function(u, read->address, function, false, u->facts->functions.at[function].address);
        else
            use_object(u, pending,
                       data_piece(u->data, read->address + (read->kind == READ_DATUM ? 0 : THREAD_PLACES), 0),
                       u->facts->functions.at[function].address);
    }
}

static void use_exported_data(Unit *u, U32Vec *pending) {
    VEC_EACH (object, &u->data->objects)
        if (unit_own_section(u, object))
            use_object(u, pending, &u->data->pieces.at[object->first_piece], object->place);
    VEC_EACH (symbol, &u->image->symbols) {
        uint64_t place = symbol->address + (symbol->kind == SYMBOL_THREAD_DATA ? THREAD_PLACES : 0);
        const DataPiece *piece =
            names_is_export(symbol) && !image_import(u->image, place) ? data_tile(u->data, place) : NULL;
        if (!piece) continue;
        use_object(u, pending, piece, place);
        u->objects[piece->object].has_alias |= unit_object_export(u, &u->data->objects.at[piece->object]) != symbol;
    }
}

static void use_pointees(Unit *u, U32Vec *pending, uint32_t index) {
    const DataObject *object = &u->data->objects.at[index];
    const DataPointerVec *pointers = &u->data->pointers;
    for (uint32_t i = FIRST_AT_LEAST(pointers, place, object->place);
         !object->is_external && i < pointers->count && pointers->at[i].place < object->place + object->size; i++) {
        const DataPointer *pointer = &pointers->at[i];
        if (pointer->kind == POINTER_DECLINED || pointer->kind == POINTER_UNKNOWN) continue;
        const DataPiece *piece = data_pointee(u->data, pointer->anchor, pointer->offset);
        uint32_t function = map_get(&u->facts->function_index, pointer->anchor);
        if (!piece) use_function(u, pointer->anchor, 0, true, object->place);
        if (function && pointer->kind == POINTER_IFUNC) u->functions[function - 1].fills_data = true;
        use_object(u, pending, piece, object->place);
        if (piece && piece->object != NO_OBJECT && piece->object > index) u->objects[piece->object].is_declared = true;
    }
}

static void order_entries(Unit *u, EntryKind kind, bool constructs) {
    VEC_EACH (entry, &u->image->entries) {
        uint32_t index = entry->kind == kind ? map_get(&u->facts->function_index, entry->address) : 0;
        if (!index || !is_defined(u, index - 1)) continue;
        if (constructs)
            u->functions[index - 1].constructor = ++u->constructors;
        else
            u->functions[index - 1].destructor = ++u->destructors;
    }
}

static void find_uses(Unit *u) {
    U32Vec pending = {0};
    for (uint32_t i = 0; i < u->shape_count; i++)
        if (is_defined(u, i)) use_reads(u, &pending, i);
    if (u->is_whole) use_exported_data(u, &pending);
    while (pending.count) use_pointees(u, &pending, VEC_POP(&pending));
    order_entries(u, ENTRY_INIT, true);
    order_entries(u, ENTRY_CONSTRUCTOR, true);
    order_entries(u, ENTRY_FINI, false);
    order_entries(u, ENTRY_DESTRUCTOR, false);
}

static bool is_static(const Unit *u, const FunctionFacts *function) {
    return u->is_whole && function->shape && !u->functions[function - u->facts->functions.at].is_shared &&
           strcmp(function->name, "main") != 0 && !function->shape->entry_name && !unit_function_export(u, function);
}

/* A call through a pointer may pass a struct, or on i386 a double, as words, which gcc would take for arguments if it
 * found the target and inlined it. */
static bool may_be_called_with_words(const FunctionFacts *function) {
    const Signature *signature = function->signature;
    for (uint32_t i = 0; signature && function->shape && function->shape->address_taken && i < signature->param_count;
         i++)
        if (signature->params[i].parts ||
            (signature->params[i].reg == ON_STACK && signature->params[i].kind == SLOT_FLOAT))
            return true;
    return false;
}

static void write_specifiers(const Unit *u, Text *out, const FunctionFacts *function) {
    const Signature *signature = function->signature;
    if (is_static(u, function)) text_add(out, "static ");
    if (signature && signature->no_return && strcmp(function->name, "main") != 0) text_add(out, "_Noreturn ");
    if (may_be_called_with_words(function)) text_add(out, "__attribute__((noinline, used)) ");
    if (signature && signature->returns_twice) text_add(out, "__attribute__((returns_twice)) ");
}

static void write_prototype(Unit *u, Text *out, const FunctionFacts *function, bool names_parameters) {
    static const Signature unknown = {0};
    ArenaLoan loan = arena_borrow(u->arena);
    NeedVec needs = {0};
    CType type =
        *cgen_function_type(loan.arena, function->signature ? function->signature : &unknown, u->image->word, &needs);
    VEC_EACH (need, &needs) unit_need(u, need->kind, need->text);
    CMember *params = (CMember *)COPY(loan.arena, type.members, type.count);
    for (uint32_t i = 0; names_parameters && i < type.count; i++)
        params[i].name = arena_format(loan.arena, "a%u", i + 1);
    type.members = params;
    print_declaration(out, &type, function->name);
    arena_repay(&loan);
}

static void write_declarations(Unit *u, Text *out, bool of_imports) {
    uint32_t start = out->count;
    for (uint32_t i = of_imports ? u->shape_count : 0; i < (of_imports ? u->facts->functions.count : u->shape_count);
         i++) {
        const FunctionFacts *function = &u->facts->functions.at[i];
        if (!unit_holds(u, function->address, of_imports || u->functions[i].is_shared)) continue;
        const Symbol *export = is_defined(u, i) ? unit_function_export(u, function) : NULL;
        if (u->functions[i].is_used || is_defined(u, i)) unit_use_signature(u, function->signature);
        if (!u->functions[i].is_declared &&
            !(export && (export->weak || unit_is_windows(u) || strcmp(export->name, function->name) != 0)))
            continue;
        if (of_imports) unit_write_comments(u, out, function->address, 1);
        write_specifiers(u, out, function);
        write_prototype(u, out, function, false);
        if (of_imports) unit_bind_import(u, out, function->name, image_import(u->image, function->address));
        if (export) unit_bind_export(u, out, function->name, export);
        text_add(out, ";\n");
    }
    if (of_imports && unit_holds(u, 0, true)) unit_write_external_data(u, out);
    if (out->count > start) text_char(out, '\n');
}

static void write_entry_attribute(Text *out, const char *name, uint32_t position, uint32_t count) {
    if (position && count == 1) text_format(out, "__attribute__((%s)) ", name);
    if (position && count > 1)
        text_format(out, "__attribute__((%s(%u))) ", name, MIN(FIRST_PRIORITY - 1 + position, LAST_PRIORITY));
}

static void write_doubts(Unit *u, Text *out, uint32_t index) {
    const AddressFacts *addresses = u->facts->addresses;
    uint64_t address = u->facts->functions.at[index].address;
    for (uint32_t i = FIRST_AT_LEAST(&addresses->doubts, function, address);
         i < addresses->doubts.count && addresses->doubts.at[i].function == address; i++) {
        const Doubt *doubt = &addresses->doubts.at[i];
        unit_note_uncertain(u, out,
                            (Doubtful){arena_format(u->arena, "0x%llx in the instruction at 0x%llx is taken for %s",
                                                    (unsigned long long)doubt->number, (unsigned long long)doubt->site,
                                                    doubt->taken_for_address ? "an address, but may be a number"
                                                                             : "a number, but may be an address"),
                                       doubt->site, true});
    }
    VEC_EACH (read, &u->texts[index].reads) {
        if (read->kind != READ_DATUM || data_piece(u->data, read->address, 0)) continue;
        unit_note_uncertain(u, out,
                            (Doubtful){arena_format(u->arena, "the C has nothing in place of what was at 0x%llx",
                                                    (unsigned long long)read->address),
                                       read->address});
    }
}

/* On the function and not on the file, so that a program that asks the processor first still runs on any. */
static void write_target(Text *out, const FunctionText *text) {
    uint32_t start = out->count;
    VEC_EACH (need, &text->needs) {
        if (need->kind != NEED_FEATURE || strcmp(need->text, "sse2") == 0 || strcmp(need->text, "sse") == 0) continue;
        text_format(out, "%s%s", out->count == start ? "__attribute__((target(\"" : ",", need->text);
    }
    if (out->count > start) text_add(out, "\"))) ");
}

/* All of a definition that comes before the text of its body, or the whole of one that has none. */
static void write_heading(Unit *u, Text *out, uint32_t index) {
    const FunctionFacts *function = &u->facts->functions.at[index];
    const FunctionText *text = &u->texts[index];
    text_char(out, '\n');
    unit_write_comments(u, out, function->address, 1);
    if (text->text && text->obfuscation) text_add(out, text->obfuscation);
    if (text->text) write_doubts(u, out, index);
    if (text->failure) text_format(out, "/* FAILED to decompile: %s. A call to it traps. */\n", text->failure);
    if (!is_defined(u, index))
        unit_note_uncertain(
            u, out,
            (Doubtful){"this was start-up code, which the compiler adds again; a call to it traps", function->address});
    write_target(out, text);
    write_entry_attribute(out, "constructor", u->functions[index].constructor, u->constructors);
    write_entry_attribute(out, "destructor", u->functions[index].destructor, u->destructors);
    write_specifiers(u, out, function);
    if (text->text) return;
    write_prototype(u, out, function, true);
    text_add(out, " { __builtin_trap(); }");
}

static bool widens_longs(const Image *image) { return image->platform == PLATFORM_WINDOWS && image->word == 8; }

static void add_to_text(void *text, const char *bytes, size_t length) { text_bytes(text, bytes, length); }

const char *unit_spelling(Arena *a, const Image *image, const char *text) {
    if (!widens_longs(image)) return text;
    Text spelled = {a};
    unit_widen_longs(&(Respelling){add_to_text, &spelled}, text, strlen(text));
    return text_string(&spelled);
}

Unit unit_open(Arena *a, Pool *pool, const Image *image, const Facts *facts, const FunctionText *functions,
               bool is_whole, uint32_t part) {
    Unit u = {a,
              pool,
              image,
              facts,
              facts->data,
              functions,
              .is_whole = is_whole,
              .namer = namer_open(a, image, facts),
              .functions = NEW(a, FunctionUse, facts->functions.count),
              .objects = NEW(a, ObjectUse, facts->data->objects.count),
              .typedefs = {a},
              .structs = {a},
              .symbol_versions = {a},
              .part = part};
    while (u.shape_count < facts->functions.count && facts->functions.at[u.shape_count].shape) u.shape_count++;
    find_uses(&u);
    return u;
}

void unit_write_declarations(Unit *u, Text *out) {
    write_declarations(u, out, true);
    write_declarations(u, out, false);
    unit_write_ifuncs(u, out);
    unit_declare_data(u, out);
}

UnitBody unit_write_body(Unit *u) {
    UnitBody body = {{u->arena}, {0}, {u->arena}, {u->arena}, {u->arena}, NEW(u->arena, uint32_t, u->shape_count + 1)};
    unit_write_declarations(u, &body.declarations);
    unit_write_definitions(u, &body.definitions);
    unit_write_member_macros(u, &body.macros);
    for (uint32_t i = 0; i < u->shape_count; i++) {
        bool is_written = is_defined(u, i) || (u->is_whole && u->functions[i].is_used);
        if (is_written && unit_holds(u, u->facts->functions.at[i].address, false)) write_heading(u, &body.headings, i);
        body.heading_ends[i + 1] = body.headings.count;
    }
    unit_write_aliases(u, &body.ending);
    if (unit_holds(u, 0, false)) unit_write_tls_callbacks(u, &body.ending);
    return body;
}

void unit_send(const Unit *u, const Text *preamble, UnitBody *body, UnitOutput output) {
    Respelling respelling = {output.sink, output.context};
    TextSink *sink = widens_longs(u->image) ? unit_widen_longs : output.sink;
    void *context = widens_longs(u->image) ? &respelling : output.context;
    sink(context, preamble->at, preamble->count);
    sink(context, text_string(&body->declarations), body->declarations.count);
    VEC_EACH (passage, &body->definitions) sink(context, passage->text, passage->length);
    sink(context, text_string(&body->macros), body->macros.count);
    for (uint32_t i = 0; i < u->shape_count; i++) {
        if (body->heading_ends[i + 1] == body->heading_ends[i]) continue;
        if (output.start_part) output.start_part(output.context, i, &u->texts[i]);
        sink(context, body->headings.at + body->heading_ends[i], body->heading_ends[i + 1] - body->heading_ends[i]);
        if (u->texts[i].text) sink(context, u->texts[i].text, u->texts[i].length);
        sink(context, "\n", 1);
    }
    if (output.start_part) output.start_part(output.context, 0, NULL);
    sink(context, text_string(&body->ending), body->ending.count);
    pool_end_phase(u->pool);
}

uint32_t unit_write(Arena *a, Pool *pool, const Image *image, const Facts *facts, const FunctionText *functions,
                    bool is_whole, const char *source_name, UnitOutput output) {
    Unit u = unit_open(a, pool, image, facts, functions, is_whole, WHOLE_FILE);
    UnitBody body = unit_write_body(&u);
    Text preamble = {a};
    unit_write_ending(&u, &body.ending);
    unit_finish_types(&u);
    unit_write_preamble(&u, &preamble, source_name);
    unit_send(&u, &preamble, &body, output);
    return u.uncertain;
}
