#include "cache/fingerprint.h"

#include "base/bits.h"

#include <xxhash.h>

enum { DEEPEST = 64, MOST_BYTES = 1 << 26, SHORTEST_ADDRESS = 3, TAG_PREFIX = sizeof "struct" };

Environs environs_of(const Image *image, const Facts *facts, Self self) {
    const Segment *last = &VEC_LAST(&image->segments);
    uint64_t lowest = image->sections.count ? image->sections.at[0].address : image->base;
    uint64_t highest = MAX(last->address + last->size, image->imports.count ? VEC_LAST(&image->imports).address : 0);
    return (Environs){self, lowest, highest, facts, image->base};
}

Word words_next(const char *text) {
    while (*text && !is_name_character(*text)) text++;
    uint32_t length = *text == 's' && !strncmp(text, "struct ", TAG_PREFIX) ? TAG_PREFIX : 0;
    while (is_name_character(text[length])) length++;
    return (Word){text, length};
}

uint64_t words_hash(Word word) { return XXH3_64bits(word.at, word.length); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

uint32_t words_made_part(const Environs *around, Word word, uint32_t from, uint32_t *length) {
    for (uint32_t at = from + 1; at < word.length; at++) {
        if (word.at[at - 1] != '_') continue;
        uint64_t address = 0;
        const char *start = word.at + at, *end = start;
        for (; is_digit(*end) || (*end >= 'a' && *end <= 'f'); end++)
            address = address << 4 | (uint64_t)(is_digit(*end) ? *end - '0' : *end - 'a' + 10);
        *length = (uint32_t)(end - start);
        bool ends_there = at + *length == word.length || *end == '_';
        if (*length >= SHORTEST_ADDRESS && ends_there && environs_hold(around, address)) return at;
    }
    uint32_t digits = word.length;
    bool is_tag = word.length > TAG_PREFIX && word.at[TAG_PREFIX - 1] == ' ';
    while (is_tag && digits > from && is_digit(word.at[digits - 1])) digits--;
    bool is_numbered = digits < word.length && (word.at[digits - 1] == '_' || digits == TAG_PREFIX + 1);
    if (!is_numbered) digits = word.length;
    *length = word.length - digits;
    return digits;
}

static void add_mention(Fingerprinter *p, Word word, const CType *type, bool is_made) {
    p->print.is_opaque |= word.length > UINT16_MAX;
    uint64_t hash = type && !word.length ? hash_mix((uintptr_t)type->members) : words_hash(word);
    VEC_PUSH(p->arena, &p->print.mentions, (Mention){word.at, hash, type, 0, (uint16_t)word.length, is_made});
}

/* Adds the word without its made parts, and says whether it has any. */
static bool add_masked(Fingerprinter *p, Word word) {
    uint32_t done = 0, length;
    for (uint32_t at; (at = words_made_part(p->around, word, done, &length)) < word.length; done = at + length) {
        text_bytes(p->bytes, word.at + done, at - done);
        text_char(p->bytes, '#');
    }
    text_bytes(p->bytes, word.at + done, word.length - done);
    return done;
}

static void add_string(Fingerprinter *p, const char *text) {
    if (!text) text = "\1";
    for (Word word; !p->is_literal && (word = words_next(text)).length; text = word.at + word.length) {
        text_bytes(p->bytes, text, (size_t)(word.at - text));
        if (add_masked(p, word)) add_mention(p, word, NULL, true);
    }
    text_bytes(p->bytes, text, strlen(text) + 1);
}

/* The work on a function only prints these, so the hash has nothing of them. */
static void add_name(Fingerprinter *p, const char *name) {
    text_bytes(p->bytes, name ? "n" : "-", 1);
    if (!name) return;
    Word word = {name, (uint32_t)strlen(name)};
    uint32_t length;
    add_mention(p, word, NULL, words_made_part(p->around, word, 0, &length) < word.length || strstr(name, ".field_"));
}

/* Structs lead to one another without end, so each has a fingerprint of its own. */
static void add_tag(Fingerprinter *p, const CType *type) {
    Word tag = {type->name ? type->name : "", type->name ? (uint32_t)strlen(type->name) : 0};
    add_mention(p, tag, type, add_masked(p, tag));
    fingerprint_number(p, type->is_const | type->is_volatile << 1 | type->is_union << 2 | !type->members << 3 |
                              (uint64_t)type->size << 32);
}

static inline uint64_t number_for(Fingerprinter *p, uint64_t address) {
    if (p->own && address - p->own->address < p->own->size) return address - p->own->address + 2;
    if (address) VEC_PUSH(p->arena, &p->print.addresses, address);
    return address != 0;
}

void fingerprint_address(Fingerprinter *p, uint64_t address) { fingerprint_number(p, number_for(p, address)); }

static void add_map(Fingerprinter *p, const Map *map) {
    uint64_t sum = 0;
    for (uint32_t i = 0; map->count && i < map->cap; i++)
        if (map->entries[i].value)
            sum += hash_mix(hash_mix(map->entries[i].key - (p->own ? p->own->address : 0)) + map->entries[i].value);
    fingerprint_number(p, sum);
}

static void add_items(Fingerprinter *p, const Layout *layout, const char *items, size_t count);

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
    case PART_STRING: add_string(p, *(const char *const *)field); break;
    case PART_NAME: add_name(p, *(const char *const *)field); break;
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

/* Most of a program's bulk is in lists of such numbers. */
static void add_column(Fingerprinter *p, const LayoutPart *part, const char *items, size_t count, size_t step) {
    size_t size = part->size, words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t last = bits_mask(8 * (unsigned)(size - (words - 1) * sizeof(uint64_t))), hash = 0;
    for (const char *field = items + part->offset; count--; field += step) {
        for (size_t i = 0; i < words; i++) {
            uint64_t word;
            memcpy(&word, field + i * sizeof word, sizeof word);
            if (i == words - 1) word &= last;
            hash = hash_chain(hash, part->kind == PART_ADDRESS ? number_for(p, word) : word);
        }
    }
    fingerprint_number(p, hash);
}

static void add_items(Fingerprinter *p, const Layout *layout, const char *items, size_t count) {
    if (count && self_holds(&p->around->self, items)) {
        fingerprint_number(p, ~((uint64_t)(items - p->around->self.start) << 32 | count));
        return;
    }
    fingerprint_number(p, count);
    p->print.is_opaque |= p->depth == DEEPEST || p->bytes->count > MOST_BYTES;
    if (p->print.is_opaque || !count) return;
    if (layout == &layout_of_CType && ((const CType *)items)->kind == CTYPE_STRUCT) {
        add_tag(p, (const CType *)items);
        return;
    }
    if (layout->is_plain && layout->parts[0].size == layout->size) {
        text_bytes(p->bytes, items, count * layout->size);
        return;
    }
    bool with_own = p->own && !p->depth;
    p->depth++;
    for (const LayoutPart *part = layout->parts; part < layout->parts + layout->part_count; part++) {
        if (part->is_own && !with_own) continue;
        bool fills_words = part->offset + align_up(part->size, sizeof(uint64_t)) <= layout->size;
        if (part->kind <= PART_ADDRESS && !part->is_present && fills_words)
            add_column(p, part, items, count, layout->size);
        else
            for (size_t i = 0; i < count; i++)
                if (part_is_present(part, items + i * layout->size)) add_part(p, part, items + i * layout->size);
    }
    p->depth--;
}

void fingerprint_object(Fingerprinter *p, const Layout *layout, const void *object) {
    add_items(p, layout, object, object != NULL);
}

Fingerprint fingerprint_finish(Fingerprinter *p) {
    p->print.hash = XXH3_64bits(p->bytes->at, p->bytes->count);
    p->bytes->count = 0;
    return p->print;
}

Fingerprint fingerprint_of(const Environs *around, Text *bytes, const Layout *layout, const void *object) {
    Fingerprinter p = {bytes->arena, bytes, around};
    fingerprint_object(&p, layout, object);
    return fingerprint_finish(&p);
}

uint64_t fingerprint_exactly(Fingerprinter *p) {
    VEC_EACH (address, &p->print.addresses) fingerprint_number(p, *address);
    VEC_EACH (mention, &p->print.mentions) {
        fingerprint_number(p, mention->hash);
        p->print.is_opaque |= mention->type != NULL;
    }
    Fingerprint print = fingerprint_finish(p);
    return print.is_opaque ? 0 : print.hash | 1;
}
