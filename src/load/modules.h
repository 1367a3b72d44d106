/* modules.h: several files as one program, and so one image. */
#pragma once
#include "load/image.h"

typedef struct {
    bool whole_program; /* no code but theirs refers to what the files define, besides `main` or a library's exports */
    unsigned raw_word;  /* if not 0, the one file is bare code with pointers of so many bytes */
    uint64_t raw_base;
    bool with_libraries;   /* also those that the loader would find for an executable or a shared library */
    bool leaves_c_library; /* as imports, and its loader too */
    const char *sysroot;   /* or NULL */
} ModuleOptions;

/* Objects and archives are linked; a shared library among them only supplies names. With no objects, the files are
 * joined as the dynamic loader would (join.h). With several objects, the image's path is the first one's, and its
 * `file` is all of them in a row. Memory: lives in `a`. Fails: with a message that, if there are several files, names
 * the one at fault. */
MUST_CHECK Err modules_load(Arena *a, const char *const *paths, uint32_t count, ModuleOptions options, Image *image);

size_t modules_size(const Image *image); /* of all the files in it, to budget work by */
