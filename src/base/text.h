/* text.h: a string under construction, in an arena. Start one as (Text){.arena = a}. */
#pragma once
#include "base/vec.h"

typedef struct {
    Arena *arena;
    char *at;
    uint32_t count, cap;
} Text;

static inline void text_bytes(Text *t, const char *bytes, size_t length) {
    VEC_RESERVE(t->arena, t, length + 1);
    if (length) memcpy(t->at + t->count, bytes, length);
    t->count += (uint32_t)length;
}

static inline void text_add(Text *t, const char *string) { text_bytes(t, string, strlen(string)); }
static inline void text_char(Text *t, char c) { text_bytes(t, &c, 1); }
void text_decimal(Text *t, uint64_t value);
void text_hex(Text *t, uint64_t value); /* lower case, with no prefix */
__attribute__((format(printf, 2, 3))) void text_format(Text *t, const char *format, ...);
const char *text_string(Text *t); /* terminated; valid until the next addition */

static inline bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

size_t text_printable(const char *text, size_t length); /* see decant_printable */

/* Whether a byte is likely in a string of plain text. The second also allows a carriage return. */
static inline bool is_plain_byte(uint64_t c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; }
static inline bool is_text_byte(uint64_t c) { return is_plain_byte(c) || c == '\r'; }
