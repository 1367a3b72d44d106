/* glossary.h: the words for a function's features: the strings, imports and constants that their hashes stand for. */
#pragma once
#include "match/profile.h"

typedef struct {
    VEC(Subject) subjects; /* one with no text stands for the constant in `length` */
    Map subject_of;        /* hash -> index + 1 */
} Glossary;

Glossary glossary_make(Arena *a, const Profile *profile, uint32_t function);
const char *glossary_words(Arena *a, const Glossary *glossary, uint32_t hash); /* in `a`, or NULL if it has none */
