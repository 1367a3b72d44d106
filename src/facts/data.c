#include "facts/data.h"

const DataPiece *data_tile(const DataFacts *data, uint64_t place) {
    uint32_t after = COUNT_LEADING(data->tile_places, data->tiled, start, *start <= place);
    const DataPiece *piece = after ? &data->pieces.at[after - 1] : NULL;
    return piece && place - piece->place < piece->datum.size ? piece : NULL;
}

const DataPiece *data_piece(const DataFacts *data, uint64_t anchor, int64_t offset) {
    uint32_t index = map_get(&data->piece_of_anchor, anchor);
    const DataPiece *piece = index ? &data->pieces.at[index - 1] : data_tile(data, anchor);
    if (!piece || !offset || !piece->datum.is_member) return piece;
    const DataPiece *member = data_tile(data, anchor + (uint64_t)offset);
    return member && member->object == piece->object ? member : piece;
}

const DataPiece *data_pointee(const DataFacts *data, uint64_t anchor, int64_t offset) {
    return anchor == data->shared_end ? data_piece(data, anchor - 1, offset + 1) : data_piece(data, anchor, offset);
}

/* The digits of a name that is made from an address, or NULL. */
static const char *made_digits(const char *name) {
    static const char *const stems[] = {"var_", "array_", "table_", "pointer_"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (name[0] != stems[i][0] || strncmp(name, stems[i], strlen(stems[i])) != 0) continue;
        const char *digits = name + strlen(stems[i]);
        return *digits && !digits[strspn(digits, "0123456789abcdef")] ? digits : NULL;
    }
    return NULL;
}

bool data_is_made_name(const char *name) { return made_digits(name); }

static bool is_export_macro(const DataFacts *data, const char *name) {
    return data->export_macros.count && strchr(name, '_') && map_get(&data->export_macros, hash_text(name));
}

bool data_has_macro(const DataFacts *data, const char *name) {
    if (data && is_export_macro(data, name)) return true;
    const char *digits = data ? made_digits(name) : NULL;
    const DataPiece *piece = digits ? data_tile(data, strtoull(digits, NULL, 16)) : NULL;
    return piece && piece->field && strcmp(piece->datum.name, name) == 0;
}

void data_name_member(Arena *a, const DataFacts *data, const DataObject *object, DataPiece *piece, const char *field) {
    const char *digits = made_digits(field);
    bool has_macro = digits ? strtoull(digits, NULL, 16) == piece->place : is_export_macro(data, field);
    piece->field = field;
    piece->datum.is_member = true;
    piece->datum.name = has_macro ? field : arena_format(a, "%s.%s", object->name, field);
}

static const Datum *new_datum(FactReader *reader, Datum datum) { return COPY(reader->arena, &datum, 1); }

const Datum *facts_datum(FactReader *reader, uint64_t anchor, int64_t offset) {
    journal_ask(reader->journal, ASK_DATUM, anchor, offset);
    const DataFacts *data = reader->facts->data;
    if (!data) return NULL;
    if (offset && (map_get(&data->gots, anchor) || map_get(&data->rebased, pair_key(anchor, (uint64_t)offset)))) {
        anchor += (uint64_t)offset;
        offset = 0;
    }
    const DataPiece *piece = data_piece(data, anchor, offset);
    if (!piece && map_get(&reader->facts->function_index, anchor))
        return new_datum(reader, (Datum){DATUM_FUNCTION, anchor, .name = facts_function(reader, anchor)->name});
    facts_record(reader, READ_DATUM, anchor);
    return piece ? &piece->datum : new_datum(reader, (Datum){DATUM_NUMBER, anchor});
}

const Datum *facts_pointee(FactReader *reader, uint64_t anchor, int64_t offset) {
    journal_ask(reader->journal, ASK_POINTEE, anchor, offset);
    const DataFacts *data = reader->facts->data;
    bool is_end = data && anchor == data->shared_end;
    return is_end ? facts_datum(reader, anchor - 1, offset + 1) : facts_datum(reader, anchor, offset);
}

const Datum *facts_thread_datum(FactReader *reader, int64_t offset) {
    journal_ask(reader->journal, ASK_THREAD_DATUM, 0, offset);
    const DataFacts *data = reader->facts->data;
    if (!data) return NULL;
    facts_record(reader, READ_THREAD_DATUM, (uint64_t)offset);
    const DataPiece *piece = data_piece(data, THREAD_PLACES + (uint64_t)offset, 0);
    return piece ? &piece->datum : new_datum(reader, (Datum){DATUM_NUMBER});
}

bool facts_is_address(FactReader *reader, uint64_t site, uint64_t number, NumberUse use, uint64_t *anchor) {
    (void)use; /* each decision was made with the whole instruction in view */
    const AddressFacts *addresses = reader->facts->addresses;
    uint32_t index = addresses ? map_get(&addresses->sites, pair_key(site, number)) : 0;
    if (index) *anchor = index == OWN_ANCHOR ? number : addresses->anchors.at[index - 1];
    return index != 0;
}
