/* Static libraries in the GNU, BSD and thin forms; libelf reads only the first. The symbol index is not needed. */
#include "load/format.h"
#include "load/object.h"
#include "load/reader.h"

#include <limits.h>

enum { MAGIC_SIZE = 8, HEADER_SIZE = 60, NAME_SIZE = 16, SIZE_OFFSET = 48, SIZE_SIZE = 10 };

typedef struct {
    const char *at;
    size_t length;
} Span;

typedef struct {
    Arena *arena;
    const Image *file;
    bool is_thin; /* its members are files of their own */
    Span long_names;
    Span name, contents; /* of the current member */
    uint64_t total_size;
    ObjectFileVec objects;
} Archive;

bool archive_recognises(const uint8_t *file, size_t size) {
    static const char package[] = "!<arch>\ndebian-binary";
    if (size >= strlen(package) && !memcmp(file, package, strlen(package))) return false;
    return size >= MAGIC_SIZE && (!memcmp(file, "!<arch>\n", MAGIC_SIZE) || !memcmp(file, "!<thin>\n", MAGIC_SIZE));
}

static _Noreturn void refuse(void) { err_raise(ERR_MALFORMED, "the static library is truncated or damaged"); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static uint64_t decimal(const char *field, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size && is_digit(field[i]); i++) value = 10 * value + (uint64_t)(field[i] - '0');
    return value;
}

static Span name_until(const char *start, size_t most, char terminator) {
    Span name = {start, strnlen(start, MIN(most, PATH_MAX))};
    const char *end = memchr(start, terminator, name.length);
    if (end) name.length = (size_t)(end - start);
    while (name.length && strchr("/ ", start[name.length - 1])) name.length--;
    return name;
}

static void find_name(Archive *archive, const char *header) {
    Span *contents = &archive->contents;
    if (header[0] == '/') {
        uint64_t offset = decimal(header + 1, NAME_SIZE - 1);
        if (offset >= archive->long_names.length) refuse();
        archive->name = name_until(archive->long_names.at + offset, archive->long_names.length - offset, '\n');
    } else if (!memcmp(header, "#1/", 3)) {
        uint64_t length = decimal(header + 3, NAME_SIZE - 3);
        if (length > contents->length) refuse();
        archive->name = name_until(contents->at, length, 0);
        *contents = (Span){contents->at + length, contents->length - length};
    } else {
        archive->name = name_until(header, NAME_SIZE, '/');
    }
}

static void read_member(void *context) {
    Archive *archive = context;
    Arena *a = archive->arena;
    const char *path = archive->file->path, *slash = strrchr(path, '/');
    const char *name = arena_string(a, archive->name.at, archive->name.length);
    Image member = {.file_size = archive->contents.length};
    if (archive->is_thin) {
        int folder = slash && name[0] != '/' ? (int)(slash + 1 - path) : 0;
        load_bytes(a, arena_format(a, "%.*s%s", folder, path, name), &member);
    } else {
        member.file = arena_copy(a, archive->contents.at, member.file_size, 1); /* members are not aligned */
    }
    archive->total_size += member.file_size;
    if (archive->total_size > INT32_MAX) err_raise(ERR_UNSUPPORTED, "the members exceed the limit of 2 GiB");
    member.path = arena_format(a, "%s(%s)", path, name);
    if (object_recognises(member.file, member.file_size)) VEC_PUSH(a, &archive->objects, object_read(a, &member));
}

ObjectFileVec archive_read(Arena *a, const Image *file) {
    Archive archive = {a, file, .is_thin = !memcmp(file->file, "!<thin>\n", MAGIC_SIZE)};
    Reader r = {file->file, file->file_size, MAGIC_SIZE};
    while (reader_more(&r)) {
        const char *header = (const char *)r.bytes + r.position;
        if (!reader_skip(&r, HEADER_SIZE) || memcmp(header + HEADER_SIZE - 2, "`\n", 2) != 0) refuse();
        bool is_table = header[0] == '/' && !is_digit(header[1]);
        uint64_t size = archive.is_thin && !is_table ? 0 : decimal(header + SIZE_OFFSET, SIZE_SIZE);
        archive.contents = (Span){header + HEADER_SIZE, size};
        if (!reader_skip(&r, size)) refuse();
        if (reader_more(&r)) reader_skip(&r, size % 2);
        if (is_table && header[1] == '/') archive.long_names = archive.contents;
        if (is_table) continue;
        find_name(&archive, header);
        Err err = err_try(read_member, &archive);
        if (err.code)
            err_raise(err.code,
                      arena_format(a, "member %.*s: %s", (int)archive.name.length, archive.name.at, err.what));
    }
    return archive.objects;
}
