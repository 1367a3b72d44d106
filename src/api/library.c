/* The life of a library, and changing what it holds. */
#include "api/matching.h"

#include <stdio.h>

typedef struct {
    DecantLibrary *library, *other;
    Decant *file;
    const char *path;
    bool may_create;
    size_t count;
    DecantLibraryFile *files;
} Request;

static void check_open(DecantLibrary *library) {
    if (library->unopened.code) err_raise(library->unopened.code, library->store.error);
    library->store.error[0] = '\0';
}

/* A call that involves no file. An error that neither library takes the blame for goes to the first. */
static Err attempt(void (*work)(void *request), Request *r) {
    Library *store = &r->library->store;
    Err err = err_try(work, r);
    if (err.code && !*store->error && !(r->other && *r->other->store.error))
        snprintf(store->error, sizeof store->error, "%s", err.what);
    library_settle(store);
    if (r->other) library_settle(&r->other->store);
    return err;
}

DecantStatus library_call(DecantLibrary *library, Decant *d, void (*work)(void *request), void *request) {
    if (library->unopened.code) return status_of(library->unopened.code);
    library->store.error[0] = '\0';
    DecantStatus status = handle_call(d, work, request);
    library_settle(&library->store);
    return status;
}

static void open_store(void *request) {
    const Request *r = request;
    library_open(&r->library->store, r->path, r->may_create);
}

DecantStatus decant_library_open(const char *path, bool may_create, DecantLibrary **library) {
    DecantLibrary *l = *library = calloc(1, sizeof *l);
    if (!l) return DECANT_TOO_LARGE;
    l->unopened = attempt(open_store, &(Request){l, .path = path, .may_create = may_create});
    return status_of(l->unopened.code);
}

void decant_library_close(DecantLibrary *library) {
    if (!library) return;
    library_close(&library->store);
    arena_free(&library->results);
    free(library);
}

const char *decant_library_error(const DecantLibrary *library) {
    return library ? library->store.error : "out of memory";
}

DecantLibraryFile library_file_listed(Arena *a, const LibraryFile *file) {
    return (DecantLibraryFile){arena_string(a, file->path, strlen(file->path)), file->function_count,
                               file->feature_version != FEATURE_VERSION};
}

static void list_files(void *request) {
    Request *r = request;
    check_open(r->library);
    LibraryFileVec files = library_files(&r->library->store, &r->library->store.scratch);
    r->files = NEW(&r->library->results, DecantLibraryFile, files.count);
    VEC_EACH (file, &files) r->files[r->count++] = library_file_listed(&r->library->results, file);
}

DecantStatus decant_library_files(DecantLibrary *library, const DecantLibraryFile **files, size_t *count) {
    Request r = {library};
    Err err = attempt(list_files, &r);
    *files = r.files;
    *count = r.count;
    return status_of(err.code);
}

static void add_file(void *request) {
    Request *r = request;
    Library *store = &r->library->store;
    LibraryFile file = library_file_of(&r->file->whole.image, r->file->options.without);
    if (!library_has(store, &file)) r->count = library_add(store, file, handle_profile(r->file, false));
}

DecantStatus decant_library_add(DecantLibrary *library, Decant *file, size_t *added) {
    Request r = {library, .file = file};
    DecantStatus status = library_call(library, file, add_file, &r);
    *added = r.count;
    return status;
}

static void merge_other(void *request) {
    Request *r = request;
    check_open(r->library);
    check_open(r->other);
    if (r->other != r->library) r->count = library_merge(&r->library->store, &r->other->store);
}

DecantStatus decant_library_merge(DecantLibrary *library, DecantLibrary *other, size_t *added) {
    Request r = {library, other};
    Err err = attempt(merge_other, &r);
    *added = r.count;
    return status_of(err.code);
}

static void remove_path(void *request) {
    Request *r = request;
    check_open(r->library);
    r->count = library_remove(&r->library->store, r->path);
}

DecantStatus decant_library_remove(DecantLibrary *library, const char *path, size_t *removed) {
    Request r = {library, .path = path};
    Err err = attempt(remove_path, &r);
    *removed = r.count;
    return status_of(err.code);
}
