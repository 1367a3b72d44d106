#include "cache/fingerprint.h"

#include <xxhash.h>

enum { DEEPEST = 64, MOST_BYTES = 1 << 26, SHORTEST_ADDRESS = 3, TAG_PREFIX = sizeof "struct" };

MadeName names_next(const char *text) {
    while (*text && !is_name_character(*text)) text++;
    uint32_t length = *text == 's' && !strncmp(text, "struct ", TAG_PREFIX) ? TAG_PREFIX : 0;
    while (is_name_character(text[length])) length++;
    return (MadeName){text, length};
}

uint32_t names_made_part(const Environs *around, MadeName name, uint32_t from, uint32_t *length) {
    for (uint32_t at = from + 1; at < name.length; at++) {
        if (name.at[at - 1] != '_') continue;
        *length = (uint32_t)strspn(name.at + at, "0123456789abcdef");
        if (*length < SHORTEST_ADDRESS || (at + *length < name.length && name.at[at + *length] != '_')) continue;
        uint64_t address = strtoull(name.at + at, NULL, 16);
        if (address >= around->lowest && address <= around->highest) return at;
    }
    uint32_t digits = name.length;
    bool is_tag = name.length > TAG_PREFIX && name.at[TAG_PREFIX - 1] == ' ';
    while (is_tag && digits > from && name.at[digits - 1] >= '0' && name.at[digits - 1] <= '9') digits--;
    bool is_numbered = digits < name.length && (name.at[digits - 1] == '_' || digits == TAG_PREFIX + 1);
    if (!is_numbered) digits = name.length;
    *length = name.length - digits;
    return digits;
}

static void add_string(Fingerprinter *p, const char *text) {
    const char *done = text;
    for (MadeName name = names_next(text); name.length; name = names_next(name.at + name.length)) {
        uint32_t length, at = names_made_part(p->around, name, 0, &length);
        if (at < name.length) VEC_PUSH(p->arena, &p->print.names, name);
        for (; at < name.length; at = names_made_part(p->around, name, at + length, &length)) {
            text_bytes(p->bytes, done, (uint32_t)(name.at + at - done));
            text_char(p->bytes, '#');
            done = name.at + at + length;
        }
    }
    text_bytes(p->bytes, done, strlen(done) + 1);
}

void fingerprint_address(Fingerprinter *p, uint64_t address) {
    bool is_inside = p->own && address - p->own->address < p->own->size;
    fingerprint_number(p, is_inside ? address - p->own->address + 2 : address != 0);
    if (address && !is_inside) VEC_PUSH(p->arena, &p->print.addresses, address);
}

static void add_map(Fingerprinter *p, const Map *map) {
    uint64_t sum = 0;
    for (uint32_t i = 0; map->count && i < map->cap; i++)
        if (map->entries[i].value)
            sum += hash_mix(hash_mix(map->entries[i].key - (p->own ? p->own->address : 0)) + map->entries[i].value);
    fingerprint_number(p, sum);
}

static void add_parts(Fingerprinter *p, const Layout *layout, const char *object, bool with_members);

static void add_items(Fingerprinter *p, const Layout *layout, const char *items, size_t count) {
    if (count && self_holds(&p->around->self, items)) {
        fingerprint_number(p, ~(uint64_t)count);
        fingerprint_number(p, (uint64_t)(items - p->around->self.start));
        return;
    }
    fingerprint_number(p, count);
    p->print.is_opaque |= p->depth == DEEPEST || p->bytes->count > MOST_BYTES;
    if (p->print.is_opaque) return;
    p->depth++;
    if (layout->is_plain && layout->parts[0].size == layout->size)
        text_bytes(p->bytes, items, count * layout->size);
    else
        for (size_t i = 0; i < count; i++) add_parts(p, layout, items + i * layout->size, false);
    p->depth--;
}

static void add_part(Fingerprinter *p, const LayoutPart *part, const char *object) {
    const void *field = object + part->offset;
    size_t count;
    switch (part->kind) {
    case PART_BYTES: text_bytes(p->bytes, field, part->size); break;
    case PART_ADDRESS: fingerprint_address(p, *(const uint64_t *)field); break;
    case PART_ORIGIN:
        fingerprint_address(p, *(const uint32_t *)field ? p->around->base + *(const uint32_t *)field : 0);
        break;
    case PART_FUNCTION:
        count = *(const uint32_t *)field;
        fingerprint_address(p, count ? p->around->facts->functions.at[count - 1].address : 0);
        break;
    case PART_STRING: add_string(p, *(const char *const *)field ? *(const char *const *)field : "\1"); break;
    case PART_POINTER:
    case PART_VEC: {
        const char *items = part_items(part, object, &count);
        add_items(p, part->target, items, count);
        break;
    }
    case PART_MAP: add_map(p, field); break;
    case PART_OPAQUE:
        for (uint32_t i = 0; i < part->size; i++) p->print.is_opaque |= object[part->offset + i] != 0;
    }
}

/* Structs lead to one another without end, so each has a fingerprint of its own. */
static void add_parts(Fingerprinter *p, const Layout *layout, const char *object, bool with_members) {
    const CType *type = layout == &layout_of_CType ? (const CType *)object : NULL;
    bool is_cut = type && type->kind == CTYPE_STRUCT && type->members && !with_members;
    if (is_cut) {
        VEC_PUSH(p->arena, &p->print.structs, type);
        add_string(p, type->name ? type->name : "");
        fingerprint_number(p, type->is_const + 2U * type->is_volatile);
        return;
    }
    for (const LayoutPart *part = layout->parts; part < layout->parts + layout->part_count; part++)
        if ((p->own || !part->is_own) && part_is_present(part, object)) add_part(p, part, object);
}

void fingerprint_object(Fingerprinter *p, const Layout *layout, const void *object) {
    add_items(p, layout, object, object != NULL);
}

void fingerprint_members(Fingerprinter *p, const CType *record) {
    CType plain = *record;
    plain.name = NULL;
    plain.is_const = plain.is_volatile = false;
    add_parts(p, &layout_of_CType, (const char *)&plain, true);
}

Fingerprint fingerprint_finish(Fingerprinter *p) {
    p->print.hash = XXH3_64bits(p->bytes->at, p->bytes->count);
    p->bytes->count = 0;
    return p->print;
}
