/* Variables and their initialisers. */
#include "cgen/generator.h"
#include "cgen/unit_parts.h"

enum { LINE_COLUMNS = 100, LONGEST_STRING_LINE = 100, TASK_BYTES = 1 << 15 };

typedef struct {
    Unit *unit;
    Text *out;
    const DataObject *object;
    uint32_t pointer; /* the next of the data's pointers */
    bool is_in_bytes; /* the pointer that is being written follows a cast, so what is added to it counts bytes */
} Initialiser;

static const DataPointer *next_pointer(Initialiser *w, uint64_t place) {
    const DataPointerVec *pointers = &w->unit->data->pointers;
    while (w->pointer < pointers->count && pointers->at[w->pointer].place < place) w->pointer++;
    return w->pointer < pointers->count ? &pointers->at[w->pointer] : NULL;
}

/* How many of the `size` bytes at `place` are left without the zeros at their end. */
static uint64_t filled_size(const Initialiser *w, uint64_t place, uint64_t size) {
    const DataObject *object = w->object;
    const DataPointerVec *pointers = &w->unit->data->pointers;
    uint64_t offset = place - object->place, filled = offset < object->stored ? MIN(size, object->stored - offset) : 0;
    while (filled && !object->bytes[offset + filled - 1]) filled--;
    uint32_t past = FIRST_AT_LEAST(pointers, place, place + size);
    return past && pointers->at[past - 1].place >= place ? MAX(filled, pointers->at[past - 1].place - place + 1)
                                                         : filled;
}

static void write_offset(Text *out, int64_t offset) {
    if (!offset) return;
    text_add(out, offset < 0 ? " - " : " + ");
    text_decimal(out, offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
}

static const char *ifunc_name(const Unit *u, uint64_t resolver) {
    return arena_format(u->arena, "ifunc_%llx_", (unsigned long long)resolver);
}

static uint64_t address_of(const Unit *u, uint64_t place) {
    return place < THREAD_PLACES ? place : place - THREAD_PLACES + u->image->thread_block.address;
}

static void write_pointer(Initialiser *w, const DataPointer *pointer) {
    Unit *u = w->unit;
    Text *out = w->out;
    uint64_t address = pointer->anchor + (uint64_t)pointer->offset, word = address_of(u, pointer->place);
    const DataPiece *piece = data_pointee(u->data, pointer->anchor, pointer->offset);
    uint32_t function = map_get(&u->facts->function_index, pointer->anchor);
    if (pointer->kind == POINTER_IFUNC && function) {
        text_add(out, ifunc_name(u, pointer->anchor));
    } else if (pointer->kind == POINTER_UNKNOWN || pointer->kind == POINTER_IFUNC) {
        text_add(out, "0");
        unit_note_uncertain(u, out, (Doubtful){"the loader filled this word in a way that C cannot say", word});
    } else if (!piece && function) {
        text_format(out, "%s%s", pointer->offset && !w->is_in_bytes ? "(char *)" : "",
                    u->facts->functions.at[function - 1].name);
        write_offset(out, pointer->offset);
    } else if (!piece || piece->datum.kind == DATUM_NUMBER) {
        text_format(out, "(void *)0x%llx", (unsigned long long)address);
        if (!piece) unit_note_uncertain(u, out, (Doubtful){"this pointed to something that the C does not have", word});
    } else if (piece->datum.kind == DATUM_STRING) {
        if (address != piece->datum.address && piece->datum.type->target->size > 1 && !w->is_in_bytes)
            text_add(out, "(char *)");
        print_string_datum(out, &piece->datum);
        write_offset(out, (int64_t)(address - piece->datum.address));
    } else {
        bool is_array = piece->datum.type->kind == CTYPE_ARRAY;
        int64_t offset = (int64_t)(address - piece->datum.address),
                step = is_array && !w->is_in_bytes ? piece->datum.type->target->size : 1;
        bool needs_bytes = offset && !w->is_in_bytes && (!is_array || offset % step);
        text_format(out, "%s%s", needs_bytes ? "(char *)" : "", is_array ? "" : "&");
        if (piece->field) text_format(out, "%s.", u->data->objects.at[piece->object].name);
        text_add(out, piece->field ? piece->field : piece->datum.name);
        write_offset(out, needs_bytes ? offset : offset / step);
    }
    if (pointer->kind != POINTER_DOUBTFUL) return;
    unit_note_uncertain(
        u, out,
        (Doubtful){arena_format(u->arena, "this may be the number 0x%llx", (unsigned long long)address), word, true});
}

static void write_conversion(Initialiser *w, const CType *type, const DataPointer *pointer) {
    const DataPiece *piece = data_pointee(w->unit->data, pointer->anchor, pointer->offset);
    if (type->kind != CTYPE_POINTER) {
        text_format(w->out, "(%s)", ctype_integer(8 * type->size, true, w->unit->image->word)->name);
        w->is_in_bytes = true;
        return;
    }
    const CType *own = piece && piece->datum.kind == DATUM_STRING ? piece->datum.type->target : NULL;
    if (piece && piece->datum.kind == DATUM_VARIABLE &&
        piece->datum.address == pointer->anchor + (uint64_t)pointer->offset)
        own = piece->datum.type->kind == CTYPE_ARRAY ? piece->datum.type->target : piece->datum.type;
    if (type->target->kind == CTYPE_VOID || (own && type_same(own, type->target))) return;
    text_add(w->out, "(void *)"); /* GNU C steps it by bytes */
    w->is_in_bytes = true;
}

static void write_integer(Text *out, uint64_t bits, const CType *type) {
    int64_t value = sign_extend(bits, 8 * type->size);
    if (type->is_signed && value < 0 && value > -0x10000) {
        text_char(out, '-');
        text_decimal(out, -(uint64_t)value);
    } else if (bits < (type->size == 1 ? 0x100 : type->size == 2 ? 0x1000 : 0x10000) || bits % 1000 == 0) {
        text_decimal(out, bits);
        if (bits > INT64_MAX) text_char(out, 'U');
    } else {
        text_add(out, "0x");
        text_hex(out, bits);
    }
}

static void write_scalar(Initialiser *w, const CType *type, uint64_t place) {
    const DataPointer *pointer = next_pointer(w, place);
    bool starts_here = pointer && pointer->place < place + type->size;
    if (starts_here && pointer->kind != POINTER_DECLINED) {
        write_conversion(w, type, pointer);
        write_pointer(w, pointer);
        w->is_in_bytes = false;
        return;
    }
    Value value = {0};
    uint64_t offset = place - w->object->place;
    if (offset < w->object->stored)
        memcpy(value.u8, w->object->bytes + offset, MIN(type->size, w->object->stored - offset));
    if (type->kind == CTYPE_FLOAT) {
        text_add(w->out, float_text(w->unit->arena, &value, type_bits(type)));
    } else {
        if (type->kind == CTYPE_POINTER && value.u64[0]) text_add(w->out, "(void *)");
        write_integer(w->out, value.u64[0], type);
    }
    if (starts_here)
        unit_note_uncertain(w->unit, w->out,
                            (Doubtful){"this may be an address", address_of(w->unit, pointer->place), true});
}

static void new_line(Text *out, unsigned depth) {
    text_char(out, '\n');
    for (unsigned i = 0; i < depth; i++) text_add(out, "    ");
}

/* A line for each string, or each line of one. */
static void write_text(Initialiser *w, uint64_t place, uint64_t size, unsigned depth) {
    const uint8_t *bytes = w->object->bytes + (place - w->object->place);
    for (uint64_t start = 0, end = 0; start < size; start = end) {
        while (end < size && end - start < LONGEST_STRING_LINE) {
            end++;
            if (size > LONGEST_STRING_LINE / 2 && end < size && bytes[end] &&
                (!bytes[end - 1] || bytes[end - 1] == '\n'))
                break;
        }
        if (!start && end < size) w->out->count--; /* the space after the equals sign */
        if (start || end < size) new_line(w->out, depth + 1);
        print_string_literal(w->out, bytes + start, end - start);
    }
}

/* Types nest only as deep as the layout makes them, or as adopted ones may. */
static void write_value(Initialiser *w, const CType *type, uint64_t place, unsigned depth) {
    Text *out = w->out;
    if (type->kind != CTYPE_ARRAY && type->kind != CTYPE_STRUCT) {
        write_scalar(w, type, place);
        return;
    }
    uint64_t filled = filled_size(w, place, type->size);
    const CType *element = type->kind == CTYPE_ARRAY ? type->target : NULL;
    if (element && element->size == 1 && element->is_signed && filled &&
        place - w->object->place + filled <= w->object->stored) {
        write_text(w, place, filled, depth);
        return;
    }
    if (!filled && (type->is_union || !type->count || type->size > LINE_COLUMNS)) {
        text_add(out, "{}");
        return;
    }
    uint32_t count = element          ? (uint32_t)MAX((filled + element->size - 1) / element->size, 1)
                     : type->is_union ? 1
                                      : type->count;
    bool is_designated = !element && ctype_is_packed(type, w->unit->image->word);
    bool has_rows = element && element->kind == CTYPE_STRUCT;
    bool is_long = has_rows || (element && count > (element->kind == CTYPE_POINTER ? 4 : 10));
    uint32_t line_start = 0;
    text_char(out, '{');
    for (uint32_t i = 0; i < count; i++) {
        if (i) text_char(out, ',');
        if (is_long && (!i || has_rows || out->count - line_start > LINE_COLUMNS)) {
            line_start = out->count;
            new_line(out, depth + 1);
        } else if (i) {
            text_char(out, ' ');
        }
        if (is_designated) text_format(out, ".%s = ", type->members[i].name);
        if (element)
            write_value(w, element, place + (uint64_t)i * element->size, depth + 1);
        else
            write_value(w, type->members[i].type, place + type->members[i].offset, depth + 1);
    }
    if (is_long) new_line(out, depth);
    text_char(out, '}');
}

static const DataPiece *pieces_of(const Unit *u, const DataObject *object) {
    return &u->data->pieces.at[object->first_piece];
}

static void write_struct(Unit *u, Text *out, const DataObject *object) {
    const DataPiece *pieces = pieces_of(u, object);
    bool is_packed = false;
    text_format(out, "struct %s_layout {\n", object->name);
    if (object->lead) text_format(out, "    char alignment_[%u];\n", object->lead);
    for (uint32_t i = 0; i < object->piece_count; i++) {
        const CType *type = pieces[i].datum.type;
        is_packed |= (pieces[i].place - object->place + object->lead) % ctype_alignment(type, u->image->word) != 0;
        text_add(out, "    ");
        print_declaration(out, type, pieces[i].field);
        text_add(out, ";\n");
    }
    text_add(out, is_packed ? "} __attribute__((packed));\n" : "};\n");
}

static const CType *constant(const Unit *u, const CType *type) {
    CType copy = *type;
    if (type->kind == CTYPE_ARRAY)
        copy.target = constant(u, type->target);
    else
        copy.is_const = true;
    return COPY(u->arena, &copy, 1);
}

const char *unit_own_section(const Unit *u, const DataObject *object) {
    const Section *section =
        u->image->kind == IMAGE_OBJECT && u->is_whole ? image_section(u->image, object->place) : NULL;
    bool is_own =
        section && section->role != SECTION_CODE && section->role != SECTION_ZEROED && is_linker_name(section->name);
    return is_own && !strchr(section->name, '.') ? section->name : NULL;
}

static void write_declaration(Unit *u, Text *out, const DataObject *object, const ObjectUse *use, bool is_definition) {
    const Symbol *export = u->is_whole ? unit_object_export(u, object) : NULL;
    const CType *type = pieces_of(u, object)->datum.type;
    text_add(out, !export && !use->is_shared ? "static " : is_definition ? "" : "extern ");
    if (object->is_thread) text_add(out, "_Thread_local ");
    if (object->is_struct) {
        text_format(out, "%sstruct %s_layout %s", object->is_constant ? "const " : "", object->name, object->name);
    } else {
        print_declaration(out, object->is_constant ? constant(u, type) : type, object->name);
    }
    if (export && is_definition != use->is_declared) unit_bind_export(u, out, object->name, export);
    const char *section = is_definition ? unit_own_section(u, object) : NULL;
    if (section) text_format(out, " __attribute__((section(\"%s\"), used))", section);
    if (is_definition && use->has_alias) text_add(out, " __attribute__((used))");
    if (is_definition && object->alignment > (object->is_struct ? 1 : ctype_alignment(type, u->image->word)))
        text_format(out, " __attribute__((aligned(%u)))", object->alignment);
}

/* The part of a definition that gives the pieces from `first` up to `end`. */
static void write_definition(Unit *u, Text *out, uint32_t index, uint32_t first, uint32_t end) {
    const DataObject *object = &u->data->objects.at[index];
    const DataPiece *pieces = pieces_of(u, object);
    Initialiser w = {u, out, object, FIRST_AT_LEAST(&u->data->pointers, place, pieces[first].place)};
    bool is_filled = first || filled_size(&w, object->place, object->size);
    if (!first) {
        if (object->is_struct && !u->objects[index].is_declared) write_struct(u, out, object);
        unit_write_comments(u, out, object->place, object->size);
        write_declaration(u, out, object, &u->objects[index], true);
        if (is_filled) text_add(out, object->is_struct ? " = {" : " = ");
    }
    for (const DataPiece *piece = pieces + first; is_filled && piece < pieces + end; piece++) {
        if (!filled_size(&w, piece->place, piece->datum.size)) continue;
        if (object->is_struct) text_format(out, "\n    .%s = ", piece->field);
        write_value(&w, piece->datum.type, piece->place, object->is_struct);
        if (object->is_struct) text_char(out, ',');
    }
    if (end == object->piece_count) text_add(out, is_filled && object->is_struct ? "\n};\n" : ";\n");
}

static bool defines(const Unit *u, uint32_t index) {
    const DataObject *object = &u->data->objects.at[index];
    return u->objects[index].is_used && !object->is_external && unit_holds(u, object->place, false);
}

typedef struct {
    const Unit *unit;
    U32Vec starts; /* the first piece of each task, and then the end of the last */
    Passage *passages;
    uint32_t *uncertain;
} Definitions;

static void write_definitions(void *definitions, Worker *worker, uint32_t task) {
    const Definitions *d = definitions;
    Unit u = *d->unit;
    u.arena = &worker->scratch;
    u.uncertain = 0;
    Text out = {&worker->scratch};
    for (uint32_t piece = d->starts.at[task], end; piece < d->starts.at[task + 1]; piece = end) {
        uint32_t index = u.data->pieces.at[piece].object, first = u.data->objects.at[index].first_piece;
        end = MIN(first + u.data->objects.at[index].piece_count, d->starts.at[task + 1]);
        if (defines(&u, index)) write_definition(&u, &out, index, piece - first, end - first);
    }
    d->passages[task] = (Passage){COPY(&worker->interim, out.at, out.count), out.count};
    d->uncertain[task] = u.uncertain;
}

void unit_write_definitions(Unit *u, PassageVec *out) {
    Definitions d = {u};
    uint64_t bytes = TASK_BYTES;
    for (uint32_t i = 0; i < u->data->tiled; i++) {
        const DataPiece *piece = &u->data->pieces.at[i];
        const DataObject *object = &u->data->objects.at[piece->object];
        if (!defines(u, piece->object)) continue;
        /* An object is divided only before something that shows it to have an initialiser. */
        uint64_t offset = piece->place - object->place;
        if (bytes >= TASK_BYTES && (!offset || (offset < object->stored && object->bytes[offset]))) {
            VEC_PUSH(u->arena, &d.starts, i);
            bytes = 0;
        }
        bytes += offset < object->stored ? piece->datum.size : 0;
    }
    uint32_t count = d.starts.count;
    if (!count) return;
    VEC_PUSH(u->arena, &d.starts, u->data->tiled);
    VEC_RESERVE(u->arena, out, count);
    d.passages = out->at + out->count;
    d.uncertain = NEW(u->arena, uint32_t, count);
    pool_run(u->pool, count, write_definitions, &d, NULL);
    out->count += count;
    for (uint32_t i = 0; i < count; i++) u->uncertain += d.uncertain[i];
}

void unit_write_external_data(Unit *u, Text *out) {
    for (uint32_t i = 0; i < u->data->objects.count; i++) {
        const DataObject *object = &u->data->objects.at[i];
        if (!u->objects[i].is_used || !object->is_external) continue;
        const Import *import = image_import(u->image, object->place);
        text_add(out, object->is_thread ? "extern _Thread_local " : "extern ");
        print_declaration(out, pieces_of(u, object)->datum.type, object->name);
        if (import) unit_bind_import(u, out, object->name, import);
        text_add(out, import ? ";\n" : " __attribute__((visibility(\"hidden\")));\n");
    }
}

void unit_write_ifuncs(Unit *u, Text *out) {
    for (uint32_t i = 0; i < u->shape_count; i++) {
        const FunctionFacts *resolver = &u->facts->functions.at[i];
        if (!u->functions[i].fills_data) continue;
        const char *name = ifunc_name(u, resolver->address);
        if (u->part == SHARED_HEADER) text_format(out, "void %s(void);\n", name);
        if (unit_holds(u, resolver->address, false))
            text_format(out, "%svoid %s(void) __attribute__((ifunc(\"%s\")));\n",
                        u->part == WHOLE_FILE ? "static " : "", name, resolver->name);
    }
}

void unit_declare_data(Unit *u, Text *out) {
    for (uint32_t i = 0; i < u->data->objects.count; i++) {
        const DataObject *object = &u->data->objects.at[i];
        if (!u->objects[i].is_used || !unit_holds(u, object->place, u->objects[i].is_shared || object->is_external))
            continue;
        for (uint32_t k = 0; k < object->piece_count; k++) unit_use_type(u, pieces_of(u, object)[k].datum.type);
        if (object->is_external || !u->objects[i].is_declared) continue;
        if (object->is_struct) write_struct(u, out, object);
        write_declaration(u, out, object, &u->objects[i], false);
        text_add(out, ";\n");
    }
}

/* An array is a pointer here, since compilers take an index to stay within a member. */
void unit_write_member_macros(const Unit *u, Text *out) {
    uint32_t start = out->count;
    for (uint32_t i = 0; i < u->data->objects.count; i++) {
        const DataObject *object = &u->data->objects.at[i];
        if (!object->is_struct || !u->objects[i].is_used) continue;
        if (!u->objects[i].is_shared && !unit_holds(u, object->place, false)) continue;
        for (const DataPiece *piece = pieces_of(u, object); piece < pieces_of(u, object) + object->piece_count;
             piece++) {
            if (strchr(piece->datum.name, '.')) continue;
            if (out->count == start) text_char(out, '\n');
            text_format(out, piece->datum.type->kind == CTYPE_ARRAY ? "#define %s (%s.%s + 0)\n" : "#define %s %s.%s\n",
                        piece->field, object->name, piece->field);
        }
    }
}
