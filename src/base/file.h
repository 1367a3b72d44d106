/* file.h: writing a file whole or not at all. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Puts a new regular file in the place of `path`, or of what it links to, in one step and with the same mode.
 * `durably` waits for the disk first. Otherwise leaves all as it was, and gives false with errno set. */
bool file_replace(const char *path, const char *bytes, size_t length, bool durably);

/* The same in steps, each of which gives false with errno set. One that has started must be finished. */
typedef struct DecantReplacement {
    int descriptor;
    char target[PATH_MAX], temporary[PATH_MAX];
} Replacement;

bool file_start(Replacement *r, const char *path);
bool file_add(const Replacement *r, const char *bytes, size_t length);
bool file_finish(const Replacement *r, bool keeps);
