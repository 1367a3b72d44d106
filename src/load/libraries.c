#include "load/libraries.h"

#include "base/text.h"
#include "load/reader.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FILES = 1024, MOST_ATTEMPTS = 1 << 16, MOST_CACHE_BYTES = 1 << 24, HASHED_BYTES = 256 };

typedef struct {
    Arena *arena;
    LibrarySearch options;
    const Image *const *given;
    uint32_t given_count;
    const Image *interpreter;
    Libraries result;
    VEC(const char *) asked; /* names that have been looked for */
    Text cache;
    uint32_t attempts;
} Search;

static const char *rooted(const Search *s, const char *path) {
    return s->options.sysroot && path[0] == '/' ? arena_format(s->arena, "%s%s", s->options.sysroot, path) : path;
}

/* A link under the sysroot may be absolute, and must not lead to this machine's file. NULL if there is no such file. */
static const char *followed(const Search *s, const char *path) {
    const char *sysroot = s->options.sysroot;
    if (!sysroot || strncmp(path, sysroot, strlen(sysroot)) != 0 || path[strlen(sysroot)] != '/') return path;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    char link[32];
    char resolved[PATH_MAX];
    int root = open(sysroot, O_PATH | O_CLOEXEC);
    int file = (int)syscall(SYS_openat2, root, path + strlen(sysroot), &how, sizeof how);
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, resolved, sizeof resolved);
    if (file >= 0) close(file);
    if (root >= 0) close(root);
    return length > 0 ? arena_string(s->arena, resolved, (size_t)length) : NULL;
}

static const Image *try_file(Search *s, const char *path) {
    Image image;
    if (++s->attempts > MOST_ATTEMPTS) err_raise(ERR_BUDGET, "the search for libraries has too many places to look");
    const char *target = followed(s, path);
    if (!target) return NULL;
    Err err = image_load(s->arena, target, &image);
    image.path = path;
    if (err.code == ERR_BUDGET) err_raise(err.code, err.what);
    return err.code || image.word != s->given[0]->word ? NULL : COPY(s->arena, &image, 1);
}

static const char *origin_of(const Search *s, const Image *image) {
    char resolved[PATH_MAX];
    const char *path = image == s->given[0] && realpath(image->path, resolved) ? resolved : image->path;
    const char *slash = strrchr(path, '/');
    return slash ? arena_string(s->arena, path, (size_t)(slash - path)) : ".";
}

static const char *multiarch(const Search *s) { return s->given[0]->word == 8 ? "x86_64-linux-gnu" : "i386-linux-gnu"; }

/* The length of $NAME or ${NAME} if the text starts with either, or else 0. */
static size_t variable_length(const char *text, const char *name) {
    size_t length = strlen(name);
    if (text[0] != '$') return 0;
    if (text[1] == '{') return !strncmp(text + 2, name, length) && text[length + 2] == '}' ? length + 3 : 0;
    return strncmp(text + 1, name, length) ? 0 : length + 1;
}

static const char *expand(const Search *s, const Image *owner, const char *text, size_t length) {
    Text path = {.arena = s->arena};
    if (text[0] == '/' && s->options.sysroot) text_add(&path, s->options.sysroot);
    for (size_t at = 0, used; at < length && path.count < PATH_MAX; at += MAX(used, 1)) {
        if ((used = variable_length(text + at, "ORIGIN")))
            text_add(&path, origin_of(s, owner));
        else if ((used = variable_length(text + at, "LIB")))
            text_format(&path, "lib/%s", multiarch(s));
        else if ((used = variable_length(text + at, "PLATFORM")))
            text_add(&path, owner->word == 8 ? "x86_64" : "i686");
        else
            text_char(&path, text[at]);
    }
    return length ? text_string(&path) : ".";
}

static const Image *try_folders(Search *s, const Image *owner, const char *folders, const char *name) {
    for (const char *at = folders && *folders ? folders : NULL; at;) {
        size_t length = strcspn(at, ":");
        const Image *image = try_file(s, arena_format(s->arena, "%s/%s", expand(s, owner, at, length), name));
        if (image) return image;
        at = at[length] ? at + length + 1 : NULL;
    }
    return NULL;
}

static void read_cache(Search *s) {
    s->cache = (Text){.arena = s->arena};
    char *bytes = arena_reserve(s->arena, MOST_CACHE_BYTES, 1);
    FILE *file = fopen(rooted(s, "/etc/ld.so.cache"), "rbe");
    if (!file) return;
    size_t size = fread(bytes, 1, MOST_CACHE_BYTES - 1, file);
    (void)fclose(file);
    bytes[size] = 0;
    s->cache = (Text){s->arena, bytes, (uint32_t)size, MOST_CACHE_BYTES};
}

/* Entries for particular processors (glibc-hwcaps) are passed over. */
static const Image *try_cache(Search *s, const char *name) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum { REST_OF_HEADER = 24 };
    if (!s->cache.arena) read_cache(s);
    const char *start = s->cache.at ? memmem(s->cache.at, s->cache.count, magic, sizeof magic - 1) : NULL;
    if (!start) return NULL;
    Reader r = {(const uint8_t *)start, s->cache.count - (size_t)(start - s->cache.at), sizeof magic - 1};
    uint64_t count = reader_number(&r, 4);
    reader_skip(&r, REST_OF_HEADER);
    for (uint64_t i = 0; i < count && !r.bad; i++) {
        reader_skip(&r, 4);
        uint64_t key = reader_number(&r, 4);
        uint64_t path = reader_number(&r, 4);
        reader_skip(&r, 4);
        uint64_t processor = reader_number(&r, 8);
        if (r.bad || processor || key >= r.size || path >= r.size || strcmp(start + key, name) != 0) continue;
        const Image *image = try_file(s, rooted(s, start + path));
        if (image) return image;
    }
    return NULL;
}

static const Image *search_for(Search *s, uint32_t asker, const char *name) {
    const Image *owner = s->result.files.at[asker].image;
    if (strchr(name, '/')) return try_file(s, expand(s, owner, name, strlen(name)));
    const Image *image = NULL;
    for (uint32_t file = asker; !owner->runpath && !image; file = s->result.files.at[file].needed_by) {
        const Image *ancestor = s->result.files.at[file].image;
        if (!ancestor->runpath) image = try_folders(s, ancestor, ancestor->rpath, name);
        if (s->result.files.at[file].needed_by == file) break;
    }
    if (!image) image = try_folders(s, s->given[0], s->options.library_path, name);
    if (!image) image = try_folders(s, owner, owner->runpath, name);
    if (!image) image = try_cache(s, name);
    const char *defaults = owner->word == 8 ? "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib"
                                            : "/$LIB:/usr/$LIB:/lib32:/usr/lib32:/lib:/usr/lib";
    return image ? image : try_folders(s, owner, defaults, name);
}

static bool answers_to(const Image *image, const char *name) {
    return (image->soname && !strcmp(image->soname, name)) || !strcmp(basename(image->path), basename(name));
}

static void add_file(Search *s, const Image *image, uint32_t needed_by) {
    VEC_EACH (file, &s->result.files)
        if (file->image == image) return;
    VEC_PUSH(s->arena, &s->result.files, (MappedFile){image, needed_by, image == s->interpreter});
}

static const Image *already_loaded(const Search *s, const char *name) {
    for (uint32_t i = 0; i < s->given_count; i++)
        if ((i || s->given[i]->kind == IMAGE_LIBRARY) && answers_to(s->given[i], name)) return s->given[i];
    return s->interpreter && answers_to(s->interpreter, name) ? s->interpreter : NULL;
}

static void add_needed(Search *s, uint32_t asker, const char *name) {
    VEC_EACH (asked, &s->asked)
        if (!strncmp(*asked, name, PATH_MAX)) return;
    if (s->asked.count == MOST_FILES) err_raise(ERR_BUDGET, "the program needs more than 1024 libraries");
    VEC_PUSH(s->arena, &s->asked, name);
    const Image *image = already_loaded(s, name);
    if (!image && !s->options.given_only && strnlen(name, PATH_MAX) < PATH_MAX) image = search_for(s, asker, name);
    if (image)
        add_file(s, image, asker);
    else
        VEC_PUSH(s->arena, &s->result.missing, name);
}

static void add_with_needs(Search *s, const Image *image) {
    uint32_t first = s->result.files.count;
    add_file(s, image, first);
    for (uint32_t file = first; file < s->result.files.count; file++) {
        const Image *asker = s->result.files.at[file].image;
        VEC_EACH (name, &asker->needed) add_needed(s, file, *name);
    }
}

/* Backward, so that each chain starts with the definition that the loader meets first. */
static void index_exports(Arena *a, Libraries *l) {
    for (uint32_t file = l->files.count; file--;) {
        VEC_EACH (symbol, &l->files.at[file].image->symbols) {
            if (!symbol->exported) continue;
            uint64_t hash = hash_text(symbol->name);
            VEC_PUSH(a, &l->exports, (Definition){symbol, file, map_get(&l->first_export, hash)});
            map_put(a, &l->first_export, hash, l->exports.count);
        }
    }
}

Libraries libraries_find(Arena *a, const Image *const *given, uint32_t count, LibrarySearch search) {
    Search s = {a, search, given, count};
    const char *interpreter = given[0]->interpreter;
    if (interpreter) {
        s.interpreter = already_loaded(&s, interpreter);
        if (!s.interpreter && !search.given_only) s.interpreter = try_file(&s, rooted(&s, interpreter));
    }
    add_with_needs(&s, given[0]);
    if (s.interpreter)
        add_file(&s, s.interpreter, 0);
    else if (interpreter)
        VEC_PUSH(a, &s.result.missing, interpreter);
    for (uint32_t i = 1; i < count; i++) add_with_needs(&s, given[i]);
    index_exports(a, &s.result);
    return s.result;
}

Definition libraries_bind(const Libraries *libraries, const char *name, const char *version) {
    enum { LONGEST_CHAIN = 4 * MOST_FILES };
    uint32_t at = map_get(&libraries->first_export, hash_text(name));
    for (unsigned steps = 0; at && steps < LONGEST_CHAIN; steps++, at = libraries->exports.at[at - 1].next) {
        const Symbol *symbol = libraries->exports.at[at - 1].symbol;
        bool fits = version && symbol->version ? !strcmp(version, symbol->version) : !symbol->hidden_version;
        if (fits && !strcmp(symbol->name, name)) return libraries->exports.at[at - 1];
    }
    return (Definition){0};
}
