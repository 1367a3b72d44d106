/* target.h: what the fuzz targets share. Any error is a fine answer to bad input; only a crash or a hang is not. */
#pragma once
#include "load/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

typedef struct {
    Arena arena;
    const uint8_t *bytes;
    size_t size;
    const char *path; /* of a file that holds the bytes */
} Input;

static inline int fuzz(void (*work)(void *input), const uint8_t *bytes, size_t size) {
    int file = memfd_create("input", MFD_CLOEXEC);
    if (file < 0 || write(file, bytes, size) != (ssize_t)size) abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    Input input = {{.budget = 1 << 30}, bytes, size, path};
    Err err = err_try(work, &input);
    (void)err;
    arena_free(&input.arena);
    close(file);
    return 0;
}

/* The input as the only memory of a program. */
static inline Image image_of(Input *input) {
    Image image = {input->path, input->bytes, input->size};
    raw_read(&input->arena, &image, input->size % 2 ? 4 : 8, 0x10000);
    return image;
}
