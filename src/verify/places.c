#include "verify/places.h"

#include "cgen/make.h"
#include "cgen/print.h"
#include "verify/pairing.h"
#include "verify/rebuild.h"

enum { LONGEST_TEXT = 1 << 16, LONGEST_QUOTATION = 40, LARGEST_DECIMAL = 0xffff, ZONE_BYTES = 0x08000000 };

static const Image *image_of(const Places *p, Side side) { return &p->programs[side]->image; }
static const DataFacts *data_of(const Places *p) { return p->programs[ORIGINAL]->facts.data; }

static uint64_t from_place(const Places *p, Side side, uint64_t place) {
    if (place >= THREAD_PLACES / 2 && place < 2 * THREAD_PLACES)
        return p->high + (side == ORIGINAL ? ZONE_THREAD : ZONE_REBUILT_THREAD) + (place - THREAD_PLACES);
    return side == ORIGINAL ? p->image_start + (place - image_of(p, side)->base) : p->high + ZONE_REBUILT + place;
}

/* The other way: the program that a common address belongs to, and its place there. */
static Side to_place(const Places *p, uint64_t address, uint64_t *place) {
    uint64_t zone = (address - p->high) & -(uint64_t)ZONE_BYTES, offset = address & (ZONE_BYTES - 1);
    bool is_thread = zone == ZONE_THREAD || zone == ZONE_REBUILT_THREAD;
    *place = is_thread              ? THREAD_PLACES + offset
             : zone == ZONE_REBUILT ? offset
                                    : address - p->image_start + image_of(p, ORIGINAL)->base;
    return zone == ZONE_REBUILT || zone == ZONE_REBUILT_THREAD ? REBUILT : ORIGINAL;
}

static const char *text_in(const Image *image, uint64_t address) {
    size_t available = 0;
    const Section *section = image_section(image, address);
    const uint8_t *bytes =
        section && section->role == SECTION_CONSTANT ? image_bytes(image, address, &available) : NULL;
    return bytes && memchr(bytes, 0, MIN(available, LONGEST_TEXT)) ? (const char *)bytes : NULL;
}

static const DataPiece *literal_of(const Places *p, const char *text) {
    uint32_t index = map_get(&p->literals, helper_hash(text, strlen(text)));
    return index ? &data_of(p)->pieces.at[index - 1] : NULL;
}

static uint64_t original_common(const Places *p, uint64_t anchor) {
    const Facts *facts = &p->programs[ORIGINAL]->facts;
    const DataPiece *piece = data_piece(facts->data, anchor, 0);
    uint32_t function = piece ? 0 : map_get(&facts->function_index, anchor);
    if (function) return from_place(p, ORIGINAL, facts->functions.at[function - 1].address);
    /* A label is only ever matched with the cases of a computed goto, which are its address in the file. */
    const Section *section = image_section(image_of(p, ORIGINAL), anchor);
    if (piece ? piece->datum.kind == DATUM_NUMBER : section && section->role == SECTION_CODE) return anchor;
    if (piece && piece->datum.kind == DATUM_STRING)
        anchor += literal_of(p, (const char *)piece->datum.bytes)->place - piece->place;
    return from_place(p, ORIGINAL, anchor);
}

static uint64_t rebuilt_common(const Places *p, uint64_t anchor) {
    const Facts *facts = &p->programs[REBUILT]->facts;
    uint32_t function = map_get(&facts->function_index, anchor);
    if (function) anchor = facts->functions.at[function - 1].address;
    uint32_t paired = map_get(&p->originals, anchor);
    if (paired) return from_place(p, ORIGINAL, p->addresses.at[paired - 1]);
    if (function) return from_place(p, REBUILT, anchor);

    uint32_t after = FIRST_AT_LEAST(&p->by_rebuilt, rebuilt, anchor + REBUILD_MARGIN + 1);
    const Twin *twin = after ? &p->by_rebuilt.at[after - 1] : NULL;
    if (twin && anchor < twin->rebuilt + twin->size + REBUILD_MARGIN) return twin->common + (anchor - twin->rebuilt);

    /* The address may be that of a literal plus a constant. */
    const Image *image = image_of(p, REBUILT);
    const Symbol *symbol = image_symbol(image, anchor);
    for (uint64_t back = 0; !symbol && back < REBUILD_MARGIN; back++) {
        const char *text = text_in(image, anchor - back);
        if (!text || (back && !*text)) break;
        const DataPiece *literal = literal_of(p, text);
        if (literal) return from_place(p, ORIGINAL, literal->place + back);
    }
    return from_place(p, REBUILT, anchor);
}

uint64_t places_common(const Places *p, Side side, uint64_t anchor, int64_t offset) {
    /* Position-independent i386 code names everything from the GOT. */
    if (anchor && anchor == image_of(p, side)->got && side == REBUILT) {
        anchor += (uint64_t)offset;
        offset = 0;
    }
    uint64_t common = side == ORIGINAL ? original_common(p, anchor) : rebuilt_common(p, anchor);
    return (common + (uint64_t)offset) & bits_mask(8 * p->word);
}

/* Thread-local data starts as a copy of some bytes of the file. */
static bool stored_address(const Image *image, uint64_t place, uint64_t *address) {
    *address = place < THREAD_PLACES ? place : image->thread_block.address + (place - THREAD_PLACES);
    return place < THREAD_PLACES || place - THREAD_PLACES < image->thread_block.stored;
}

/* NULL if the file does not store it. */
static uint8_t *loaded_byte(const Places *p, Side side, uint64_t place) {
    const Image *image = image_of(p, side);
    uint64_t address;
    const Segment *segment = stored_address(image, place, &address) ? image_segment(image, address) : NULL;
    if (!segment || address - segment->address >= segment->stored) return NULL;
    return p->loaded[side][segment - image->segments.at] + (address - segment->address);
}

static void put_pointer(const Places *p, Side side, uint64_t place, uint64_t anchor, int64_t offset) {
    uint64_t common = places_common(p, side, anchor, offset);
    for (unsigned i = 0; i < p->word; i++) {
        uint8_t *byte = loaded_byte(p, side, place + i);
        if (byte) *byte = (uint8_t)(common >> 8 * i);
    }
}

static void load(Arena *a, Places *p, Side side) {
    const Image *image = image_of(p, side);
    p->loaded[side] = NEW(a, uint8_t *, image->segments.count);
    for (uint32_t i = 0; i < image->segments.count; i++)
        p->loaded[side][i] = arena_copy(a, image->segments.at[i].bytes, image->segments.at[i].stored, 1);
    VEC_EACH (reloc, &image->relocs)
        if (reloc->kind == RELOC_ADDRESS || reloc->kind == RELOC_IFUNC)
            put_pointer(p, side, reloc->place, reloc->target, reloc->addend);
    if (side == REBUILT || !image->fixed_address) return;
    VEC_EACH (pointer, &data_of(p)->pointers)
        if (pointer->kind == POINTER_ADDRESS || pointer->kind == POINTER_DOUBTFUL)
            put_pointer(p, side, pointer->place, pointer->anchor, pointer->offset);
}

static int by_common(const void *x, const void *y) {
    return COMPARE(((const Twin *)x)->common, ((const Twin *)y)->common);
}

static int by_rebuilt(const void *x, const void *y) {
    return COMPARE(((const Twin *)x)->rebuilt, ((const Twin *)y)->rebuilt);
}

Places places_open(Arena *a, const Program *original, const Program *rebuilt, const char *const *sources) {
    const Image *image = &original->image;
    Places p = {{original, rebuilt}, image->word, image->word == 8 ? UINT64_C(0x5500) << 32 : 0};
    p.image_start = image->fixed_address ? image->base : p.high + ZONE_IMAGE;
    const DataFacts *data = original->facts.data;
    for (uint32_t i = data->pieces.count; i-- > data->tiled;) {
        const Datum *datum = &data->pieces.at[i].datum;
        const char *text = (const char *)datum->bytes;
        if (datum->kind == DATUM_STRING) map_put(a, &p.literals, helper_hash(text, strlen(text)), i + 1);
    }
    pairing_find(a, &p, sources);
    VEC_EACH (twin, &p.twins) {
        twin->common = from_place(&p, ORIGINAL, twin->object->place - twin->object->lead);
        VEC_PUSH(a, &p.by_rebuilt, *twin);
    }
    VEC_SORT(&p.twins, by_common);
    VEC_SORT(&p.by_rebuilt, by_rebuilt);
    load(a, &p, ORIGINAL);
    load(a, &p, REBUILT);
    return p;
}

/* A variable's leading padding lies over its neighbour, and does not count. */
static const Twin *twin_at(const Places *p, uint64_t address) {
    for (uint32_t after = FIRST_AT_LEAST(&p->twins, common, address + 1); after--;) {
        const Twin *twin = &p->twins.at[after];
        uint64_t offset = address - twin->common;
        if (offset >= twin->object->lead)
            return offset < MIN(twin->size, twin->object->lead + twin->object->size) ? twin : NULL;
    }
    return NULL;
}

bool places_is_twinned(const Places *p, uint64_t address) { return twin_at(p, address) != NULL; }

static bool is_mapped(const Image *image, uint64_t place) {
    return place >= THREAD_PLACES ? place - THREAD_PLACES < image->thread_block.size : image_segment(image, place) != 0;
}

Initial places_initial(const Places *p, Side side, uint64_t address) {
    uint64_t place;
    Side owner = to_place(p, address, &place);
    const Image *image = image_of(p, owner);
    Initial word = {0};
    if (!is_mapped(image, place) && !is_mapped(image, place + p->word - 1)) return word;
    if (place < THREAD_PLACES && image_import(image, place)) return word;
    word.known = bits_mask(8 * p->word);
    for (unsigned i = 0; i < p->word; i++) {
        const Twin *twin = side == REBUILT ? twin_at(p, address + i) : NULL;
        const uint8_t *byte = twin ? loaded_byte(p, REBUILT, twin->rebuilt + (address + i - twin->common))
                                   : loaded_byte(p, owner, place + i);
        if (byte) word.bits |= (uint64_t)*byte << 8 * i;
        if (place < THREAD_PLACES && image_is_constant(image, place + i)) word.constant |= UINT64_C(0xff) << 8 * i;
    }
    return word;
}

static const FunctionFacts *function_of(const Places *p, Side side, uint64_t address) {
    uint64_t place;
    const Facts *facts = &p->programs[side]->facts;
    uint32_t index = to_place(p, address, &place) == side ? map_get(&facts->function_index, place) : 0;
    return index ? &facts->functions.at[index - 1] : NULL;
}

const FunctionFacts *places_function(const Places *p, uint64_t address) { return function_of(p, ORIGINAL, address); }

const FunctionFacts *places_helper(const Places *p, uint64_t address) {
    const FunctionFacts *function = function_of(p, REBUILT, address);
    return function && function->shape ? function : NULL;
}

const FunctionFacts *places_counterpart(const Places *p, uint64_t address) {
    const FunctionFacts *function = places_function(p, address);
    uint32_t index = function ? p->counterparts[function - p->programs[ORIGINAL]->facts.functions.at] : 0;
    return index ? &p->programs[REBUILT]->facts.functions.at[index - 1] : NULL;
}

const char *places_import(const Places *p, uint64_t address) {
    uint64_t place;
    const Image *image = image_of(p, to_place(p, address, &place));
    const Import *import = image_import(image, place);
    return import ? import->name : NULL;
}

const char *places_text(const Places *p, uint64_t address) {
    uint64_t place;
    const Image *image = image_of(p, to_place(p, address, &place));
    return text_in(image, place);
}

static bool is_literal(const Places *p, uint64_t address) { return !twin_at(p, address) && places_text(p, address); }

bool places_same_text(const Places *p, uint64_t x, uint64_t y) {
    return is_literal(p, x) && is_literal(p, y) && strcmp(places_text(p, x), places_text(p, y)) == 0;
}

static void describe_number(const Places *p, Text *out, uint64_t value) {
    if (value <= LARGEST_DECIMAL)
        text_decimal(out, value);
    else if (bits_mask(8 * p->word) - value < LARGEST_DECIMAL)
        text_format(out, "%lld", (long long)sign_extend(value, 8 * p->word));
    else
        text_format(out, "0x%llx", (unsigned long long)value);
}

void places_describe(const Places *p, Text *out, uint64_t value) {
    uint64_t place;
    Side side = to_place(p, value, &place);
    const FunctionFacts *function = function_of(p, side, value);
    const DataPiece *piece = side == ORIGINAL ? data_piece(data_of(p), place, 0) : NULL;
    if (function) {
        text_add(out, function->name);
    } else if (is_literal(p, value)) {
        size_t length = strlen(places_text(p, value));
        print_string_literal(out, (const uint8_t *)places_text(p, value), MIN(length, LONGEST_QUOTATION));
        if (length > LONGEST_QUOTATION) text_add(out, "...");
    } else if (piece && piece->datum.kind == DATUM_VARIABLE) {
        text_format(out, "&%s", piece->datum.name);
        if (place != piece->place) text_format(out, "%+lld", (long long)(place - piece->place));
    } else if (places_in_stack(p, ORIGINAL, value) || places_in_stack(p, REBUILT, value)) {
        text_add(out, "a local's address");
    } else {
        describe_number(p, out, value);
    }
}
