/* c_names.h: the words for types that C and its library supply. Private to src/notes. */
#pragma once
#include "base/platform.h"
#include "facts/ctype.h"

enum { BASIC_WORDS = 12 };

/* How often each of `unsigned`, `long`, `int` and the like has come. */
typedef struct {
    uint8_t counts[BASIC_WORDS];
} BasicWords;

bool c_count_basic_word(BasicWords *words, const char *word, size_t length);          /* false if it is none */
const CType *c_basic_type(const BasicWords *words, Platform platform, unsigned word); /* NULL if they make none */
const CType *c_library_type(const char *name, unsigned word);                         /* or NULL */
bool c_convention_named(const char *word, size_t length, Convention *convention);     /* with or without underscores */
