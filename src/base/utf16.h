/* utf16.h: the little-endian wide text of Windows. */
#pragma once
#include "base/arena.h"

static inline unsigned utf16_unit(const uint8_t *bytes, size_t index) {
    return bytes[2 * index] | bytes[2 * index + 1] << 8;
}

/* How many of the first `count` units are likely to be text, up to the first that is not. Nearly any two bytes are some
 * character, so only the alphabets of Europe and the Middle East count, and numbers may well pass for a word or two. */
size_t utf16_text_length(const uint8_t *bytes, size_t count);

/* `count` units as terminated UTF-8. Half of a surrogate pair, or a zero, becomes U+FFFD. */
const char *utf16_to_utf8(Arena *a, const uint8_t *bytes, size_t count);
