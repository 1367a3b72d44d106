/* Reads a file, and hands it to the reader for its format. */
#include "load/format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    bool (*recognises)(const uint8_t *file, size_t size);
    void (*read)(Arena *a, Image *image);
} formats[] = {
    {elf_recognises, elf_read},
    {pe_recognises, pe_read},
};

typedef struct {
    Arena *arena;
    const char *path;
    Image *image;
    int descriptor;
} Loading;

static _Noreturn void raise_errno(Arena *a) {
    char buffer[128];
    err_raise(ERR_IO, arena_format(a, "%s", strerror_r(errno, buffer, sizeof buffer)));
}

/* A copy, where a mapping would let another process change the bytes after they were checked. */
static void read_file(void *context) {
    Loading *l = context;
    struct stat status;
    l->descriptor = open(l->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (l->descriptor < 0 || fstat(l->descriptor, &status)) raise_errno(l->arena);
    if (S_ISDIR(status.st_mode)) err_raise(ERR_UNSUPPORTED, "this is a directory, not a program");
    if (!S_ISREG(status.st_mode)) err_raise(ERR_UNSUPPORTED, "this is a device, pipe or socket, not a regular file");
    if (status.st_size > INT32_MAX) err_raise(ERR_UNSUPPORTED, "the file is larger than the limit of 2 GiB");
    size_t size = (size_t)status.st_size;
    uint8_t *bytes = arena_reserve(l->arena, size, 1);
    size_t done = 0;
    while (done < size) {
        ssize_t count = read(l->descriptor, bytes + done, size - done);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) raise_errno(l->arena);
        if (count > 0) done += (size_t)count;
    }
    l->image->file = bytes;
    l->image->file_size = done;
}

void load_bytes(Arena *a, const char *path, Image *image) {
    *image = (Image){arena_string(a, path, strlen(path))};
    Loading loading = {a, path, image, -1};
    Err err = err_try(read_file, &loading);
    if (loading.descriptor >= 0) close(loading.descriptor);
    if (err.code) err_raise(err.code, err.what);
}

void load_warn(Arena *a, Image *image, const char *warning) {
    VEC_EACH (known, &image->warnings)
        if (!strcmp(*known, warning)) return;
    VEC_PUSH(a, &image->warnings, warning);
}

void load_linked(Arena *a, Image *image) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!formats[i].recognises(image->file, image->file_size)) continue;
        formats[i].read(a, image);
        image->is_kernel = image->format == FORMAT_ELF && VEC_LAST(&image->segments).address >> 63;
        go_read_functions(a, image);
        classes_name_tables(a, image);
        packers_detect(a, image);
        return;
    }
    err_raise(ERR_UNSUPPORTED, foreign_describe(image->file, image->file_size));
}
