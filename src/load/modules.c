#include "load/modules.h"

#include "load/format.h"
#include "load/join.h"
#include "load/merge.h"

static const struct {
    bool (*recognises)(const uint8_t *file, size_t size);
    void (*read)(Arena *a, const uint8_t *file, size_t size, ObjectFile *object);
} object_formats[] = {
    {object_elf_recognises, object_elf_read},
    {object_coff_recognises, object_coff_read},
};

bool object_recognises(const uint8_t *file, size_t size) {
    for (size_t i = 0; i < COUNT_OF(object_formats); i++)
        if (object_formats[i].recognises(file, size)) return true;
    return false;
}

ObjectFile object_read(Arena *a, const Image *file) {
    ObjectFile object = {file->path};
    for (size_t i = 0; i < COUNT_OF(object_formats); i++)
        if (object_formats[i].recognises(file->file, file->file_size))
            object_formats[i].read(a, file->file, file->file_size, &object);
    return object;
}

typedef struct {
    Arena *arena;
    const char *const *paths;
    uint32_t count;
    ModuleOptions options;
    Image *result;
    Image *files;
    MergeInput *inputs;
    uint32_t loaded;
} Loading;

static void load_each(void *context) {
    Loading *l = context;
    for (; l->loaded < l->count; l->loaded++) {
        Image *file = &l->files[l->loaded];
        MergeInput *input = &l->inputs[l->loaded];
        load_bytes(l->arena, l->paths[l->loaded], file);
        if (l->options.raw_word) {
            raw_read(l->arena, file, l->options.raw_word, l->options.raw_base);
            input->library = file;
        } else if (archive_recognises(file->file, file->file_size)) {
            *input = (MergeInput){archive_read(l->arena, file), true};
        } else if (object_recognises(file->file, file->file_size)) {
            VEC_PUSH(l->arena, &input->objects, object_read(l->arena, file));
        } else {
            load_linked(l->arena, file);
            input->library = file;
        }
    }
}

static Image files_in_a_row(const Loading *l) {
    Image image = {l->files[0].path, l->files[0].file, l->files[0].file_size};
    if (l->count == 1) return image;
    size_t size = 0;
    for (uint32_t i = 0; i < l->count; i++) size += l->files[i].file_size;
    uint8_t *bytes = arena_reserve(l->arena, size, 1), *next = bytes;
    for (uint32_t i = 0; i < l->count; i++) next = mempcpy(next, l->files[i].file, l->files[i].file_size);
    return (Image){image.path, bytes, size};
}

static void load(void *context) {
    Loading *l = context;
    Arena *a = l->arena;
    l->files = NEW(a, Image, l->count);
    l->inputs = NEW(a, MergeInput, l->count);
    Err err = err_try(load_each, l);
    if (err.code)
        err_raise(err.code, l->count == 1 ? err.what : arena_format(a, "%s: %s", l->paths[l->loaded], err.what));
    if (l->count == 1 && l->inputs[0].library && !l->options.with_libraries) {
        *l->result = l->files[0];
        return;
    }
    bool has_objects = false;
    for (uint32_t i = 0; i < l->count; i++) has_objects |= !l->inputs[i].library;
    if (!has_objects) {
        const Image **given = NEW(a, const Image *, l->count);
        for (uint32_t i = 0; i < l->count; i++) given[i] = &l->files[i];
        Libraries libraries = libraries_find(
            a, given, l->count, (LibrarySearch){l->options.sysroot, .given_only = !l->options.with_libraries});
        *l->result = join_linked(a, &libraries, l->options);
        return;
    }
    *l->result = files_in_a_row(l);
    merge_objects(a, l->inputs, l->count, l->options.whole_program, l->result);
}

Err modules_load(Arena *a, const char *const *paths, uint32_t count, ModuleOptions options, Image *image) {
    *image = (Image){0};
    Err err = err_try(load, &(Loading){a, paths, count, options, image});
    VEC_EACH (import, &image->imports) image->imports_thread_data |= import->kind == SYMBOL_THREAD_DATA;
    return err;
}

size_t modules_size(const Image *image) {
    size_t size = image->file_size;
    for (uint32_t i = 0; image->modules.count && !image->from_objects && i < image->segments.count; i++)
        size += image->segments.at[i].stored; /* which joining has bounded */
    return size;
}

Err image_load(Arena *a, const char *path, Image *image) {
    return modules_load(a, &path, 1, (ModuleOptions){0}, image);
}
