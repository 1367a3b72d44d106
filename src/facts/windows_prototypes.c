#include "facts/windows_prototypes.h"

#include "facts/windows_table.h"

/* A type's record, which its members' follow. */
enum { TYPE_TRAITS, TYPE_SIZE, TYPE_NAME, TYPE_TARGET, TYPE_COUNT, TYPE_WORDS };
enum { MEMBER_NAME, MEMBER_TYPE, MEMBER_OFFSET, MEMBER_WORDS };

static const WindowsTable *table_of(const PlatformLibrary *library) {
    return library->word == 4 ? &windows_table32 : &windows_table64;
}

static const char *name_at(const WindowsTable *table, uint32_t offset) {
    return offset ? table->strings + offset : NULL;
}

/* Recursion follows the nesting of the table's types, never the file's. */
static const CType *unpack_type(PlatformLibrary *library, uint32_t place) {
    if (!place) return NULL;
    uint32_t index = map_get(&library->unpacked, place);
    if (index) return library->types.at[index - 1];
    const WindowsTable *table = table_of(library);
    const uint32_t *record = table->words + place, traits = record[TYPE_TRAITS];
    CType *type = NEW(library->arena, CType, 1);
    VEC_PUSH(library->arena, &library->types, type);
    map_put(library->arena, &library->unpacked, place, library->types.count);
    *type = (CType){traits & 0xff,
                    record[TYPE_SIZE],
                    name_at(table, record[TYPE_NAME]),
                    .is_signed = traits >> 8 & 1,
                    .is_const = traits >> 9 & 1,
                    .variadic = traits >> 10 & 1,
                    .count = record[TYPE_COUNT],
                    .convention = (uint8_t)(traits >> 16)};
    type->target = unpack_type(library, record[TYPE_TARGET]);
    if (!(traits >> 11 & 1)) return type;
    CMember *members = NEW(library->arena, CMember, type->count);
    type->members = members;
    record += TYPE_WORDS;
    for (uint32_t i = 0; i < type->count; i++, record += MEMBER_WORDS)
        members[i] = (CMember){name_at(table, record[MEMBER_NAME]), unpack_type(library, record[MEMBER_TYPE]),
                               record[MEMBER_OFFSET]};
    return type;
}

typedef struct {
    const WindowsTable *table;
    const char *name;
} Key;

static int compare_name(const void *wanted, const void *row) {
    const Key *key = wanted;
    return strcmp(key->name, key->table->strings + ((const WindowsRow *)row)->name);
}

const Prototype *platform_prototype(PlatformLibrary *library, const char *name) {
    if (library->platform != PLATFORM_WINDOWS) return prototype_find(name, library->word);
    const WindowsTable *table = table_of(library);
    const WindowsRow *row = bsearch(&(Key){table, name}, table->rows, table->count, sizeof *row, compare_name);
    if (!row) return NULL;
    const CType *type = unpack_type(library, row->type);
    REQUIRE(type);
    PointerUse *uses = NEW(library->arena, PointerUse, type->count);
    const uint32_t *record = table->words + row->uses;
    for (uint32_t i = 0; i < type->count; i++, record += 2)
        uses[i] =
            (PointerUse){record[0], (uint8_t)record[1], record[1] >> 8 & 1, record[1] >> 9 & 1, record[1] >> 10 & 1};
    Prototype prototype = {name_at(table, row->name),
                           type,
                           uses,
                           row->traits & 3,
                           (uint8_t)(type->count - 1),
                           (uint8_t)(row->traits >> 8),
                           row->traits >> 2 & 1,
                           row->traits >> 3 & 1};
    return COPY(library->arena, &prototype, 1);
}
