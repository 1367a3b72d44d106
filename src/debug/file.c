/* Finds the file that holds a program's DWARF. */
#include "debug/reader.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static const char debug_root[] = "/usr/lib/debug";

typedef struct {
    int fd;
    Elf *elf;
} ElfHandle;

typedef struct {
    DebugReader *reader;
    void (*read)(void *reader);
    ElfHandle program, separate;
} Search;

static void close_elf(ElfHandle *file) {
    elf_end(file->elf);
    if (file->fd >= 0) close(file->fd);
    *file = (ElfHandle){-1};
}

static bool open_elf(ElfHandle *file, const char *path) {
    struct stat status;
    close_elf(file);
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return false;
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd >= 0) file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    return file->elf;
}

static bool has_units(DebugReader *r, Elf *elf) {
    Dwarf_CU *unit;
    dwarf_end(r->dwarf);
    r->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (r->dwarf && dwarf_get_units(r->dwarf, NULL, &unit, NULL, NULL, NULL, NULL) == 0) return true;
    dwarf_end(r->dwarf);
    r->dwarf = NULL;
    return false;
}

static bool is_for_program(const Search *s, GElf_Word checksum) {
    const void *wanted, *found;
    ssize_t length = dwelf_elf_gnu_build_id(s->program.elf, &wanted);
    if (length > 0)
        return dwelf_elf_gnu_build_id(s->separate.elf, &found) == length && memcmp(wanted, found, (size_t)length) == 0;
    size_t size;
    const char *bytes = elf_rawfile(s->separate.elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool try_separate(Search *s, const char *path, GElf_Word checksum) {
    return open_elf(&s->separate, path) && is_for_program(s, checksum) && has_units(s->reader, s->separate.elf);
}

static bool find_dwarf(Search *s) {
    Arena *a = &s->reader->scratch;
    const Image *image = s->reader->image;
    char real[PATH_MAX];
    if (!realpath(image->path, real) || !open_elf(&s->program, real)) return false;
    if (has_units(s->reader, s->program.elf)) return true;
    const char *id = image->build_id;
    if (id && strlen(id) > 2 &&
        try_separate(s, arena_format(a, "%s/.build-id/%.2s/%s.debug", debug_root, id, id + 2), 0))
        return true;
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(s->program.elf, &checksum);
    if (!name || strchr(name, '/')) return false;
    *strrchr(real, '/') = 0;
    return try_separate(s, arena_format(a, "%s/%s", real, name), checksum) ||
           try_separate(s, arena_format(a, "%s/.debug/%s", real, name), checksum) ||
           try_separate(s, arena_format(a, "%s%s/%s", debug_root, real, name), checksum);
}

static void find_and_read(void *context) {
    Search *s = context;
    if (find_dwarf(s)) s->read(s->reader);
}

void debug_with_file(DebugReader *r, void (*read)(void *reader)) {
    Search s = {r, read, {-1}, {-1}};
    Err err = err_try(find_and_read, &s);
    dwarf_end(r->dwarf);
    close_elf(&s.separate);
    close_elf(&s.program);
    arena_free(&r->scratch);
    if (err.code) err_raise(err.code, err.what);
}
