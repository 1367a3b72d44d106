#include "base/utf16.h"

#include "base/text.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    REPLACEMENT = 0xfffd,
    ALPHABETS_END = 0x700,
    LONGEST_WORD = 24
};

static bool is_surrogate(unsigned unit, unsigned half) { return (unit & 0xfc00) == half; }

size_t utf16_text_length(const uint8_t *bytes, size_t count) {
    size_t length = 0, ascii = 0;
    for (; length < count; length++) {
        unsigned unit = utf16_unit(bytes, length);
        bool is_ascii = (unit >= ' ' && unit < 0x7f) || unit == '\t' || unit == '\n' || unit == '\r';
        bool is_punctuation = (unit >= 0x2010 && unit <= 0x2026) || unit == 0x20ac || unit == 0x2122;
        if (!is_ascii && !is_punctuation && (unit < 0xa0 || unit >= ALPHABETS_END)) break;
        ascii += is_ascii;
        /* A table of rising numbers passes through every alphabet, where text keeps to one and has spaces. */
        if (length - ascii + 1 > LONGEST_WORD * (ascii + 1)) break;
    }
    return length;
}

const char *utf16_to_utf8(Arena *a, const uint8_t *bytes, size_t count) {
    Text text = {a};
    for (size_t i = 0; i < count; i++) {
        unsigned code = utf16_unit(bytes, i);
        if (is_surrogate(code, HIGH_SURROGATE) && i + 1 < count &&
            is_surrogate(utf16_unit(bytes, i + 1), LOW_SURROGATE))
            code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + utf16_unit(bytes, ++i) - LOW_SURROGATE;
        else if (!code || is_surrogate(code, HIGH_SURROGATE) || is_surrogate(code, LOW_SURROGATE))
            code = REPLACEMENT;
        unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text_char(&text, (char)((more ? 0xff80 >> more : 0) | code >> 6 * more));
        while (more--) text_char(&text, (char)(0x80 | (code >> 6 * more & 0x3f)));
    }
    return text_string(&text);
}
