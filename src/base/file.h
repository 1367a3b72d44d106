/* file.h: writing a file whole or not at all. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Puts a new regular file in the place of `path`, or of what it links to, in one step and with the same mode.
 * `durably` waits for the disk first. Otherwise leaves all as it was, and gives false with errno set. */
bool file_replace(const char *path, const char *bytes, size_t length, bool durably);
