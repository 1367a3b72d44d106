#include "base/text.h"

static const struct {
    uint32_t first, last;
} unprintable[] = {
    {0x80, 0x9f}, /* controls */
    {0x061c, 0x061c},      {0x200b, 0x200f},
    {0x2028, 0x202e},      {0x2060, 0x206f}, /* invisible, or setting the direction */
    {0xd800, 0xdfff},                        /* surrogates */
    {0xfeff, 0xfeff},      {0xfff0, 0xffff}, /* marks */
    {0xe0000, UINT32_MAX},                   /* tags, private use, and past Unicode */
};

/* mbrtowc would depend on the caller's locale. */
size_t text_printable(const char *text, size_t length) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (!length) return 0;
    if (bytes[0] < 0x80) return bytes[0] >= ' ' && bytes[0] <= '~';
    size_t size = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (size < 2 || size > 4 || size > length) return 0;
    uint32_t code = bytes[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (bytes[i] >> 6 != 2) return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    for (size_t i = 0; i < COUNT_OF(unprintable); i++)
        if (code >= unprintable[i].first && code <= unprintable[i].last) return 0;
    return code >= smallest[size] ? size : 0;
}
