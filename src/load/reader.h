/* reader.h: little-endian fields from bytes that cannot be trusted.
 * Failure sticks, and a failed read gives 0: read a whole record, then check `bad` once. */
#pragma once
#include "base/bits.h"
#include "load/image.h"

#include <stddef.h>

typedef struct {
    const uint8_t *bytes;
    size_t size, position; /* position <= size */
    bool bad;
} Reader;

static inline bool reader_more(const Reader *r) { return !r->bad && r->position < r->size; }

static inline bool reader_skip(Reader *r, uint64_t count) {
    if (count > r->size - r->position) r->bad = true;
    if (!r->bad) r->position += count;
    return !r->bad;
}

/* `size` is at most 8. */
static inline uint64_t reader_number(Reader *r, unsigned size) {
    if (!reader_skip(r, size)) return 0;
    uint64_t value = 0;
    for (unsigned i = 1; i <= size; i++) value = value << 8 | r->bytes[r->position - i];
    return value;
}

static inline uint64_t reader_leb128(Reader *r, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_number(r, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return is_signed ? (uint64_t)sign_extend(value, shift + 7) : value;
    }
    r->bad = true;
    return 0;
}

/* What is left of `size` bytes at `offset`. */
static inline Reader reader_at(Reader whole, uint64_t offset, uint64_t size) {
    if (offset >= whole.size) return (Reader){0};
    return (Reader){whole.bytes + offset, MIN(size, whole.size - offset)};
}

static inline uint64_t reader_field(Reader r, uint64_t offset, unsigned size) {
    reader_skip(&r, offset);
    return reader_number(&r, size);
}

/* Likewise, of the memory that the file stores. */
static inline Reader image_reader(const Image *image, uint64_t address, uint64_t size) {
    Reader r = {0};
    r.bytes = image_bytes(image, address, &r.size);
    r.size = MIN(r.size, size);
    return r;
}
