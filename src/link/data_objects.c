/* Cuts each extent into named pieces, and gives each a type from how it is used and what it holds. */
#include "link/data_layout.h"

enum {
    LONGEST_ROW = 32,    /* words in a row of a table */
    SHORTEST_TABLE = 12, /* words: fewer regular ones may be chance */
    NEARBY_FIELD = 32,   /* a pointer this near the start of a constant table is to a field of its first row */
};

typedef struct {
    Layout *layout;
    const Area *area;
    unsigned word;
} Cutter;

static const CType *bytes_type(const Cutter *c, bool is_text) { return ctype_integer(8, is_text, c->word); }

static const DataPointer *pointer_from(const Cutter *c, size_t i, uint64_t end) {
    const DataPointerVec *pointers = &c->layout->data->pointers;
    for (; i < pointers->count && pointers->at[i].place < end; i++)
        if (pointers->at[i].kind != POINTER_DECLINED) return &pointers->at[i];
    return NULL;
}

static const DataPointer *next_pointer(const Cutter *c, uint64_t place, uint64_t end) {
    return pointer_from(c, FIRST_AT_LEAST(&c->layout->data->pointers, place, place), end);
}

static const DataPointer *pointer_after(const Cutter *c, const DataPointer *pointer, uint64_t end) {
    return pointer_from(c, (size_t)(pointer + 1 - c->layout->data->pointers.at), end);
}

static bool leads_to_literal(const Cutter *c, const DataPointer *pointer) {
    const MarkVec *marks = &c->layout->marks;
    uint32_t i = FIRST_AT_LEAST(marks, place, pointer->anchor);
    return i < marks->count && marks->at[i].place == pointer->anchor && marks->at[i].is_literal;
}

static void add_piece(Cutter *c, uint64_t place, const CType *type, const char *prefix) {
    Layout *l = c->layout;
    uint64_t address = place >= THREAD_PLACES ? place - THREAD_PLACES : place;
    Datum datum = {DATUM_VARIABLE, address, type->size, prefix, type};
    VEC_PUSH(l->scratch, &l->data->pieces, (DataPiece){datum, place, .object = l->data->objects.count});
}

/* Infinities and NaNs have no exact literal, and x87 numbers have encodings that no literal gives. */
static bool are_plain_floats(const uint8_t *bytes, uint64_t stored, uint64_t size, unsigned element) {
    for (uint64_t at = 0; at < MIN(size, stored); at += element) {
        uint8_t value[16] = {0};
        memcpy(value, bytes + at, MIN(element, stored - at));
        unsigned top = element > 8 ? 9 : element - 1, exponent = (value[top] & 0x7fU) << 8 | value[top - 1];
        if (exponent >= (element == 4 ? 0x7f80 : element == 8 ? 0x7ff0 : 0x7fff)) return false;
        if (element > 8 && ((value[7] >> 7) != (exponent != 0) || !is_zero(value, 16, 10, 16))) return false;
    }
    return true;
}

static bool looks_like_text(const uint8_t *bytes, uint64_t size) {
    uint64_t letters = 0, strings = 0;
    for (uint64_t at = 0; at < size; at++) {
        uint64_t length = text_length(bytes + at, size - at);
        letters += length;
        strings += length > 0;
        at += length;
        if (at < size && bytes[at]) return false;
    }
    return letters >= 2 * strings && strings;
}

static const CType *element_type(const Cutter *c, uint64_t place, uint64_t size, const Mark *mark) {
    uint64_t stored = 0;
    const uint8_t *bytes = layout_bytes(c->layout, c->area, place, &stored);
    unsigned element = !mark ? 0 : mark->element ? mark->element : mark->access;
    unsigned long_double = ctype_float(80, c->word)->size;
    if (element == 10 && size >= long_double && are_plain_floats(bytes, stored, size, long_double))
        return ctype_float(80, c->word);
    bool fits = is_power_of_two(element) && element <= 8 && element <= size;
    if (fits && element >= 4 && mark->is_float && are_plain_floats(bytes, stored, size, element))
        return ctype_float(8 * element, c->word);
    if (fits && element > 1) return ctype_integer(8 * element, element > 2, c->word);
    if (looks_like_text(bytes, MIN(size, stored))) return bytes_type(c, true);
    if (is_zero(bytes, stored, 0, size) || (!element && text_length(bytes, MIN(stored, 8)) == 8))
        return bytes_type(c, true);
    if (!fits && place % 4 == 0 && size % 4 == 0) return ctype_integer(32, false, c->word);
    return bytes_type(c, false);
}

static void add_numbers(Cutter *c, uint64_t place, uint64_t end, const Mark *mark) {
    while (place < end) {
        const CType *type = element_type(c, place, end - place, mark);
        uint32_t count = (uint32_t)((end - place) / type->size);
        bool is_used = mark && mark->flags & ~USE_EDGE;
        if (count == 1)
            add_piece(c, place, type, is_used ? "var" : "bytes");
        else
            add_piece(c, place, ctype_array(c->layout->arena, type, count), is_used ? "array" : "bytes");
        place += (uint64_t)count * type->size;
        mark = NULL;
    }
}

typedef enum { HOLDS_NUMBER = 1, HOLDS_STRING = 2, HOLDS_POINTER = 4 } Holds; /* 0 for zero */

static const CType *column_type(const Cutter *c, unsigned holds) {
    if (holds & HOLDS_POINTER || holds == (HOLDS_STRING | HOLDS_NUMBER))
        return ctype_pointer(c->layout->arena, ctype_void(), c->word);
    if (holds & HOLDS_STRING) return ctype_pointer(c->layout->arena, bytes_type(c, true), c->word);
    return ctype_integer(8 * c->word, true, c->word);
}

/* How many words from the start divide into rows of this length with no column that mixes pointers and numbers. */
static uint32_t regular_words(const uint8_t *holds, uint32_t count, uint32_t row) {
    uint8_t columns[LONGEST_ROW] = {0};
    uint32_t i = 0;
    for (uint32_t column = 0; i < count; i++, column = column + 1 == row ? 0 : column + 1) {
        columns[column] |= holds[i];
        if (columns[column] & HOLDS_NUMBER && columns[column] != HOLDS_NUMBER) break;
    }
    return i >= 2 * row || (row == count && count < SHORTEST_TABLE) ? i - i % row : 0;
}

/* The length of the rows that the words start with; *words is how many they take up. */
static uint32_t find_row(const uint8_t *holds, uint32_t count, uint32_t *words) {
    uint32_t best = 1;
    *words = 0;
    for (uint32_t row = 1; row <= MIN(count, LONGEST_ROW) && *words < count; row++) {
        uint32_t regular = regular_words(holds, count, row);
        if (regular <= *words) continue;
        best = row;
        *words = regular;
    }
    if (*words >= MIN(count, SHORTEST_TABLE)) return best;
    *words = count;
    return 1;
}

static const CType *row_type(const Cutter *c, uint64_t place, const uint8_t *columns, uint32_t row) {
    Arena *a = c->layout->arena;
    if (row == 1) return column_type(c, columns[0]);
    CMember *members = NEW(a, CMember, row);
    for (uint32_t i = 0; i < row; i++)
        members[i] = (CMember){arena_format(a, "field_%x", i * c->word), column_type(c, columns[i]), i * c->word};
    CType type = {CTYPE_STRUCT, row * c->word, arena_format(a, "struct row_%llx", (unsigned long long)place),
                  .members = members, .count = row};
    return COPY(a, &type, 1);
}

/* `count` words, some of which are pointers. */
static void add_table(Cutter *c, uint64_t place, uint32_t count) {
    uint64_t stored = 0, end = place + (uint64_t)count * c->word;
    const uint8_t *bytes = layout_bytes(c->layout, c->area, place, &stored);
    uint8_t *holds = NEW(c->layout->scratch, uint8_t, count);
    for (uint64_t i = 0; i < count && i * c->word < stored; i++)
        holds[i] = is_zero(bytes, stored, i * c->word, (i + 1) * c->word) ? 0 : HOLDS_NUMBER;
    for (const DataPointer *p = next_pointer(c, place, end); p; p = pointer_after(c, p, end))
        holds[(p->place - place) / c->word] = leads_to_literal(c, p) ? HOLDS_STRING : HOLDS_POINTER;
    for (uint32_t done = 0; done < count;) {
        uint32_t words = 0, row = find_row(holds + done, count - done, &words), rows = words / row;
        uint8_t columns[LONGEST_ROW] = {0};
        for (uint32_t i = 0; i < words; i++) columns[i % row] |= holds[done + i];
        uint64_t start = place + (uint64_t)done * c->word;
        const CType *type = row_type(c, start, columns, row);
        const char *prefix = type->kind == CTYPE_INTEGER ? "bytes" : rows * row == 1 ? "pointer" : "table";
        add_piece(c, start, rows == 1 ? type : ctype_array(c->layout->arena, type, rows), prefix);
        done += rows * row;
    }
}

/* No pointer straddles `place` or `end`. */
static void add_range(Cutter *c, uint64_t place, uint64_t end, const Mark *mark) {
    for (const DataPointer *first; (first = next_pointer(c, place, end)); mark = NULL) {
        if ((first->place - place) % c->word || first->place - place > (uint64_t)LONGEST_ROW * c->word) {
            add_numbers(c, place, first->place, mark);
            place = first->place;
        }
        const DataPointer *odd = first;
        while (odd && (odd->place - place) % c->word == 0) odd = pointer_after(c, odd, end);
        uint32_t count = (uint32_t)(((odd ? odd->place : end) - place) / c->word);
        add_table(c, place, count);
        place += (uint64_t)count * c->word;
    }
    add_numbers(c, place, end, mark);
}

static bool is_array(const Mark *mark) {
    return mark->flags & USE_POINTER && (!mark->access || mark->flags & (USE_INDEXED | USE_TEXT));
}

/* Whether `next` only names an element or field of the piece that starts at `mark`, `last` being the one before. */
static bool continues(const Cutter *c, const Mark *mark, const Mark *last, const Mark *next) {
    if (next->flags & USE_EDGE || declared_find(&c->layout->facts->declared, next->place)) return false;
    if (next->is_literal || next->flags == USE_ANCHOR) return true;
    if (next->flags == USE_ACCESS && next->access == next->extent && layout_is_one_copy(c->layout, last, next))
        return true;
    const Region *region = layout_region(c->layout, mark->place);
    unsigned cell = mark->element  ? mark->element
                    : mark->access ? mark->access
                    : last->access ? last->access
                                   : next->access;
    if (region && region->symbol && region->place == mark->place && cell && next->access == cell &&
        (next->place - mark->place) % cell == 0 && next->is_float == last->is_float)
        return true;
    if (!is_array(mark)) return false;
    if (region && region->symbol && next->flags & USE_INDEXED) return true;
    if (c->area->is_constant)
        return !(next->flags & USE_POINTER) || (next->place - mark->place < NEARBY_FIELD && next->place % 16);
    unsigned element = mark->element ? mark->element : mark->flags & USE_TEXT ? 1 : 0;
    if (!element || (next->place - mark->place) % element) return false;
    if (region) return true;
    return next->place - last->place <= MAX(element, last->extent) &&
           (next->access == element || next->element == element);
}

/* Whether an initialiser of that type can give all that lies there. Recursion follows an adopted type. */
static bool can_hold(const Cutter *c, const CType *type, uint64_t place) {
    uint64_t stored = 0, end = 0;
    const uint8_t *bytes = layout_bytes(c->layout, c->area, place, &stored);
    const DataPointer *pointer = next_pointer(c, place + 1 - c->word, place + type->size);
    if (!pointer && is_zero(bytes, stored, 0, type->size)) return type->size;
    if (type->kind == CTYPE_FLOAT) return !pointer && are_plain_floats(bytes, stored, type->size, type->size);
    if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_ARRAY)
        return !pointer || (pointer->place == place && type->size == c->word);
    if (type->kind == CTYPE_ARRAY && type->target->kind == CTYPE_INTEGER && !pointer) return true;
    for (uint32_t i = 0; i < (type->is_union ? 1 : type->count); i++) {
        const CType *part = type->kind == CTYPE_ARRAY ? type->target : type->members[i].type;
        uint64_t offset = type->kind == CTYPE_ARRAY ? end : type->members[i].offset;
        if (!is_zero(bytes, stored, end, offset) || next_pointer(c, place + end, place + offset) ||
            !can_hold(c, part, place + offset))
            return false;
        end = offset + part->size;
    }
    return is_zero(bytes, stored, end, type->size) && !next_pointer(c, place + end, place + type->size);
}

/* Gives the size of the piece that it added, or 0. */
static uint64_t add_declared(Cutter *c, uint64_t place, uint64_t end) {
    const Declaration *declaration = declared_find(&c->layout->facts->declared, place);
    const CType *type = declaration && declaration->is_adopted ? declaration->type : NULL;
    if (!type || !type->size || type->size > end - place || !can_hold(c, type, place)) return 0;
    add_piece(c, place, type, "var");
    VEC_LAST(&c->layout->data->pieces).is_declared = true;
    return type->size;
}

static void add_pieces(Cutter *c, Extent extent) {
    const MarkVec *marks = &c->layout->marks;
    uint32_t i = FIRST_AT_LEAST(marks, place, extent.place);
    for (uint64_t place = extent.place; place < extent.end;) {
        uint64_t declared = add_declared(c, place, extent.end);
        place += declared;
        if (declared) continue;
        while (i < marks->count && marks->at[i].place < place) i++;
        const Mark *mark = i < marks->count && marks->at[i].place == place ? &marks->at[i++] : NULL;
        for (const Mark *last = mark; mark && i < marks->count && marks->at[i].place < extent.end;
             last = &marks->at[i++])
            if (!continues(c, mark, last, &marks->at[i])) break;
        uint64_t end = i < marks->count ? MIN(marks->at[i].place, extent.end) : extent.end;
        const Region *region = layout_region(c->layout, place);
        bool is_whole_symbol = region && region->symbol && region->place == place && region->end == end;
        bool stands_alone = mark && mark == &marks->at[i - 1];
        /* Code reads only the part of a number that matters, so the widest access is the likeliest. */
        bool is_number = mark && mark->access && !(mark->flags & USE_POINTER) && is_power_of_two(mark->extent) &&
                         mark->extent <= c->word && mark->extent <= end - place &&
                         (stands_alone || end - place == mark->extent);
        Mark widest = is_number ? *mark : (Mark){0};
        widest.access = widest.extent;
        if (is_number) mark = &widest;
        if (stands_alone && mark->access && !is_array(mark) && !is_whole_symbol)
            end = MIN(end, place + (mark->access == 10 ? ctype_float(80, c->word)->size : mark->access));
        const DataPointer *straddling = next_pointer(c, end + 1 - c->word, end);
        if (straddling) end = straddling->place + c->word;
        add_range(c, place, end, mark);
        place = end;
    }
}

static const char *symbol_name(Layout *l, const Region *region) {
    bool is_thread = region->place >= THREAD_PLACES;
    const Symbol *export = names_export(l->image, region->symbol->address, is_thread);
    const Declaration *declaration = declared_find(&l->facts->declared, region->place);
    if (declaration && declaration->name && !(export && strcmp(export->name, declaration->name) == 0))
        return namer_claim(&l->namer, declaration->name, NAME_LOCAL);
    return namer_claim(&l->namer, (export ? export : region->symbol)->name, export ? NAME_EXPORTED : NAME_LOCAL);
}

static const char *piece_name(Layout *l, const DataPiece *piece, const DataObject *object, bool object_is_named) {
    const Region *region = layout_region(l, piece->place);
    if (region && region->symbol && region->place == piece->place && !object_is_named) return symbol_name(l, region);
    const Declaration *declaration = declared_find(&l->facts->declared, piece->place);
    if (declaration && declaration->name && !object_is_named)
        return namer_claim(&l->namer, declaration->name, NAME_LOCAL);
    const Symbol *label = image_symbol(l->image, piece->place);
    /* See load/classes.c. */
    bool is_class_table =
        label && !label->size && (!strncmp(label->name, "_ZTV", 4) || !strncmp(label->name, "??_", 3));
    if (is_class_table && !object_is_named) return namer_claim(&l->namer, label->name, NAME_LOCAL);
    if (region && region->kind == REGION_DSO_HANDLE && !object->is_struct)
        return namer_claim(&l->namer, "dso_handle", NAME_LOCAL);
    if (object_is_named)
        return arena_format(l->arena, "field_%llx", (unsigned long long)(piece->place - object->place));
    const char *name = arena_format(l->arena, "%s%s_%llx", object->is_thread && !object->is_struct ? "tls_" : "",
                                    piece->datum.name, (unsigned long long)piece->datum.address);
    return object->is_struct && object->is_thread ? name : namer_claim(&l->namer, name, NAME_LOCAL);
}

static void name_object(Cutter *c, DataObject *object, bool is_used) {
    Layout *l = c->layout;
    const Region *region = layout_region(l, object->place);
    bool is_symbol = region && region->symbol && region->place == object->place && !object->lead &&
                     region->end == object->place + object->size;
    if (object->is_struct && is_symbol) {
        object->name = symbol_name(l, region);
    } else if (object->is_struct) {
        const char *stem = !object->is_thread && object->place >= c->area->zeroed ? "bss" : c->area->name;
        if (!is_used || object->is_constant)
            stem = arena_format(l->arena, "%s_%llx", stem, (unsigned long long)object->place);
        object->name = namer_claim(&l->namer, stem, NAME_LOCAL);
    }
    for (uint32_t i = 0; i < object->piece_count; i++) {
        DataPiece *piece = &l->data->pieces.at[object->first_piece + i];
        const char *name = piece_name(l, piece, object, object->is_struct && is_symbol);
        if (object->is_struct)
            data_name_member(l->arena, l->data, object, piece, name);
        else
            object->name = piece->datum.name = name;
    }
    object->is_symbol = is_symbol;
}

/* Vector code relies on the alignment of what it touches, and programs test that of their pointers. */
static void align_object(const Cutter *c, DataObject *object) {
    const Layout *l = c->layout;
    const Region *region = layout_region(l, object->place);
    bool matters = object->is_struct || (region && region->symbol && region->symbol->exported);
    for (uint32_t i = FIRST_AT_LEAST(&l->marks, place, object->place);
         i < l->marks.count && l->marks.at[i].place < object->place + object->size; i++)
        matters |= l->marks.at[i].flags & USE_POINTER || l->marks.at[i].extent > c->word;
    if (!matters) return;
    object->alignment = (uint32_t)bit_at(MIN(trailing_zeros(object->place), trailing_zeros(c->area->alignment)));
    bool is_symbol = region && region->symbol && region->end - region->place == object->size;
    if (!object->is_struct || is_symbol) return;
    while (object->alignment < c->area->alignment &&
           (uint64_t)align_up((int64_t)object->place, 2 * (int64_t)object->alignment) < object->place + object->size)
        object->alignment *= 2;
    object->lead = (uint32_t)(object->place % object->alignment);
}

static void add_object(Cutter *c, Extent extent, bool is_used) {
    Layout *l = c->layout;
    if (extent.place >= extent.end) return;
    DataObject object = {extent.place, extent.end - extent.place, .first_piece = l->data->pieces.count,
                         .is_constant = c->area->is_constant, .is_thread = extent.place >= THREAD_PLACES};
    object.bytes = layout_bytes(l, c->area, extent.place, &object.stored);
    object.stored = MIN(object.stored, object.size);
    if (is_used)
        add_pieces(c, extent);
    else
        add_piece(c, extent.place, ctype_array(l->arena, bytes_type(c, false), (uint32_t)object.size), "bytes");
    object.piece_count = l->data->pieces.count - object.first_piece;
    object.is_struct = object.piece_count > 1;
    align_object(c, &object);
    name_object(c, &object, is_used);
    VEC_PUSH(l->scratch, &l->data->objects, object);
}

void layout_make_objects(Layout *l) {
    uint32_t next = 0;
    VEC_EACH (area, &l->areas) {
        Cutter c = {l, area, l->image->word};
        uint64_t place = area->place;
        for (; next < l->extents.count && l->extents.at[next].place < area->end; next++) {
            Extent extent = l->extents.at[next];
            add_object(&c, (Extent){place, extent.place}, false);
            add_object(&c, extent, true);
            place = extent.end;
        }
        add_object(&c, (Extent){place, area->end}, false);
    }
    l->data->tiled = l->data->pieces.count;
    l->data->tile_places = arena_reserve(l->arena, l->data->tiled, sizeof(uint64_t));
    for (uint32_t i = 0; i < l->data->tiled; i++) l->data->tile_places[i] = l->data->pieces.at[i].place;
}
