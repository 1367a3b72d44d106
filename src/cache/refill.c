#include "cache/refill.h"

#include "cgen/print.h"

/* The first line is a prototype, which is never broken. */
static bool keeps_lines(const char *text, const Replacement *each, const Replacement *past) {
    while (each < past) {
        const char *start = memrchr(text, '\n', each->position), *end = strchrnul(text + each->position, '\n');
        ptrdiff_t growth = 0;
        for (; each < past && text + each->position < end; each++)
            growth += (ptrdiff_t)each->word.length - each->length;
        if (start && end - (start + 1) + MAX(growth, 0) >= PRINT_WRAP_COLUMN) return false;
    }
    return true;
}

const char *refill_words(Arena *a, const char *text, const Replacement *replacements, uint32_t count) {
    if (!keeps_lines(text, replacements, replacements + count)) return NULL;
    size_t size = strlen(text) + 1, done = 0;
    for (uint32_t i = 0; i < count; i++) size += (size_t)replacements[i].word.length - replacements[i].length;
    char *refilled = arena_reserve(a, size, 1), *next = refilled;
    for (const Replacement *each = replacements; each < replacements + count; each++) {
        next = mempcpy(mempcpy(next, text + done, each->position - done), each->word.at, each->word.length);
        done = each->position + each->length;
    }
    memcpy(next, text + done, size - (size_t)(next - refilled));
    return refilled;
}

/* Variables are a stem and a number, and the counters i, j and k follow one another. */
bool refill_may_clash(const char *text, Word name) {
    uint32_t length = words_next(name.at).length;
    while (length && strchr("0123456789_", name.at[length - 1])) length--;
    if (length < 2) return true;
    const char *end = text + strlen(text);
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), name.at, length)); at++)
        if (at == text || !is_name_character(at[-1])) return true;
    return false;
}
