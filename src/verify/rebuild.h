/* rebuild.h: compiles a C file into something that can be lifted. The compiler is started without a shell, and what it
 * makes is never run. */
#pragma once
#include "base/text.h"

/* Each variable has this many unused bytes on both sides, so an address near one cannot be taken for another's. */
enum { REBUILD_MARGIN = 2048 };

typedef struct {
    Arena *arena;
    const char *compiler;
    const char *folder; /* private and temporary; NULL until it is needed */
} Rebuild;

/* These raise ERR_IO, or ERR_MALFORMED with the compiler's own complaint. */
char *rebuild_read(Arena *a, const char *path);           /* up to any null byte */
const char *rebuild_save(Rebuild *r, const Text *source); /* gives its path */
/* Gives the path of an unoptimised shared library with every symbol, which needs no other library. */
const char *rebuild_compile(Rebuild *r, const char *source_path, unsigned word);

void rebuild_remove(const Rebuild *r); /* all the files that it made; cannot fail */
