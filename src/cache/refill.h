/* refill.h: other names in a function's stored text, where the printer would have given just that. */
#pragma once
#include "cache/fingerprint.h"

typedef struct {
    uint32_t position, length; /* of the old word */
    Word word;
} Replacement;

/* They are in the order of the text. NULL if a line might have been broken elsewhere. */
const char *refill_words(Arena *a, const char *text, const Replacement *replacements, uint32_t count);

/* Whether a variable of the text might have been given another name, had the function used a global of this one. */
bool refill_may_clash(const char *text, Word name);
