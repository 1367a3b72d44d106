#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static inline void add_digits(Text *t, uint64_t value, unsigned base) {
    char digits[20];
    size_t first = sizeof digits;
    do digits[--first] = "0123456789abcdef"[value % base];
    while (value /= base);
    text_bytes(t, digits + first, sizeof digits - first);
}

void text_decimal(Text *t, uint64_t value) { add_digits(t, value, 10); }
void text_hex(Text *t, uint64_t value) { add_digits(t, value, 16); }

void text_format(Text *t, const char *format, ...) {
    for (size_t room = 64;;) {
        VEC_RESERVE(t->arena, t, room);
        va_list arguments;
        va_start(arguments, format);
        size_t length = (size_t)vsnprintf(t->at + t->count, t->cap - t->count, format, arguments);
        va_end(arguments);
        if (length < t->cap - t->count) {
            t->count += (uint32_t)length;
            return;
        }
        room = length + 1;
    }
}

const char *text_string(Text *t) {
    VEC_RESERVE(t->arena, t, 1);
    t->at[t->count] = 0;
    return t->at;
}
