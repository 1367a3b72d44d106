/* library.h: what the C library's functions do, beyond what their prototypes say. */
#pragma once
#include "facts/signature.h"

typedef enum {
    GIVES_INT,
    GIVES_SIZE,
    GIVES_PLACE,    /* within its first argument, or null */
    GIVES_CONSTANT, /* the same address every time */
} ReaderResult;

/* A function that changes nothing, so that a call of it may be moved, repeated or dropped. */
typedef struct {
    const char *name;
    /* A letter for each: s for a string, m for memory, i for an int, and n for the length of the first two kinds. */
    const char *arguments;
    ReaderResult result;
} LibraryReader;

extern const LibraryReader library_readers[];

const LibraryReader *library_reader(const char *name); /* in library_readers, or NULL */
bool library_keeps_memory(const char *name); /* it changes nothing that the program can load, not even errno */
bool library_returns_first(const Signature *signature); /* its result is its first argument */
/* The message that gettext and its kind translate, counting arguments from 1; or 0. `signature` may be NULL. */
uint32_t library_translated_argument(const Signature *signature);
bool library_gives_character(const Signature *signature); /* as getc does; it may be NULL */
