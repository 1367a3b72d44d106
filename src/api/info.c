/* The first look at a file, which needs no analysis of its code. */
#include "api/handle.h"
#include "x86/compiler_habits.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>

typedef struct {
    Program *program;
    const Image *image; /* as it was loaded */
    DecantInfo *info;
} Request;

static const char *producer_with(const Image *image, const char *word) {
    VEC_EACH (producer, &image->producers)
        if (strstr(*producer, word)) return *producer;
    return NULL;
}

static bool section_has(const Image *image, SectionRole role, const char *text) {
    VEC_EACH (section, &image->sections) {
        size_t stored;
        const uint8_t *bytes = image_bytes(image, section->address, &stored);
        if (section->role == role && bytes && memmem(bytes, MIN(stored, section->size), text, strlen(text)))
            return true;
    }
    return false;
}

/* GCC comes last, since it built the start-up code of programs by every other compiler too. */
static const char *likely_compiler(const Image *image) {
    const char *producer = producer_with(image, "rustc");
    if (producer) return producer;
    if (image->has_go_runtime || section_has(image, SECTION_DATA, "\xff Go buildinf:")) return "Go";
    if (section_has(image, SECTION_CONSTANT, "/rustc/") && section_has(image, SECTION_CONSTANT, "library/core/src/"))
        return "rustc";
    producer = producer_with(image, "clang");
    if (!producer) producer = producer_with(image, "GCC");
    if (image->platform == PLATFORM_WINDOWS && image->producers.count) return image->producers.at[0];
    return producer || image->platform == PLATFORM_WINDOWS ? producer : compiler_by_habits(image);
}

static void describe_memory(Arena *a, const Image *image, DecantInfo *info) {
    static const char *const roles[] = {
        [SECTION_OTHER] = "other",       [SECTION_CODE] = "code", [SECTION_STUBS] = "stubs",
        [SECTION_CONSTANT] = "constant", [SECTION_DATA] = "data", [SECTION_ZEROED] = "zeroed",
        [SECTION_GOT] = "got",
    };
    DecantSegment *segments = NEW(a, DecantSegment, image->segments.count);
    VEC_EACH (s, &image->segments)
        segments[info->segment_count++] = (DecantSegment){s->address,
                                                          s->size,
                                                          s->file_offset,
                                                          s->stored,
                                                          s->access & MAY_READ,
                                                          s->access & MAY_WRITE,
                                                          s->access & MAY_EXECUTE,
                                                          image_entropy(image, s->address, s->size)};
    info->segments = segments;
    DecantSection *sections = NEW(a, DecantSection, image->sections.count);
    VEC_EACH (s, &image->sections)
        sections[info->section_count++] =
            (DecantSection){s->name, s->address, s->size, roles[s->role], image_entropy(image, s->address, s->size)};
    info->sections = sections;
}

static void describe_entry_points(Arena *a, const Image *image, DecantInfo *info) {
    static const char *const kinds[] = {
        [ENTRY_START] = "start",
        [ENTRY_INIT] = "init",
        [ENTRY_FINI] = "fini",
        [ENTRY_CONSTRUCTOR] = "constructor",
        [ENTRY_DESTRUCTOR] = "destructor",
        [ENTRY_TLS_CALLBACK] = "tls-callback",
    };
    DecantEntryPoint *points = NEW(a, DecantEntryPoint, image->entries.count + 1);
    VEC_EACH (entry, &image->entries)
        points[info->entry_point_count++] = (DecantEntryPoint){entry->address, kinds[entry->kind]};
    uint64_t main_address = shape_find_main(image);
    if (main_address) points[info->entry_point_count++] = (DecantEntryPoint){main_address, "main"};
    info->entry_points = points;
}

static const DecantWindows *describe_windows(Arena *a, const Image *image) {
    if (image->format != FORMAT_PE) return NULL;
    const WindowsDetails *details = &image->windows;
    DecantWindows *result = NEW(a, DecantWindows, 1);
    DecantResource *resources = NEW(a, DecantResource, details->resources.count);
    DecantExport *exports = NEW(a, DecantExport, (size_t)image->symbols.count + details->forwarders.count);
    *result =
        (DecantWindows){details->subsystem,    details->pdb_path,       details->timestamp, details->overlay.offset,
                        details->overlay.size, details->signature.size, resources,          exports};
    VEC_EACH (r, &details->resources)
        resources[result->resource_count++] = (DecantResource){r->type, r->name, r->language, r->address, r->size};
    VEC_EACH (symbol, &image->symbols)
        if (symbol->exported) exports[result->export_count++] = (DecantExport){symbol->name, symbol->address};
    VEC_EACH (forwarder, &details->forwarders)
        exports[result->export_count++] = (DecantExport){forwarder->name, .forwarded_to = forwarder->target};
    return result;
}

static void describe(void *request) {
    static const char *const formats[] = {
        [FORMAT_ELF] = "ELF", [FORMAT_PE] = "PE", [FORMAT_COFF] = "COFF", [FORMAT_RAW] = "raw"};
    static const char *const kinds[] = {[IMAGE_EXECUTABLE] = "executable",
                                        [IMAGE_LIBRARY] = "library",
                                        [IMAGE_OBJECT] = "object",
                                        [IMAGE_DRIVER] = "driver"};
    const Request *r = request;
    const Image *image = r->image;
    DecantInfo *info = r->info;
    *info = (DecantInfo){
        .format = formats[image->format],
        .architecture = image->word == 8 ? "x86-64" : "x86",
        .kind = image->format == FORMAT_RAW ? "code" : kinds[image->kind],
        .size = image->file_size,
        .position_independent = !image->fixed_address,
        .stripped = image->stripped,
        .build_id = image->build_id,
        .compiler = likely_compiler(image),
        .interpreter = image->interpreter,
        .soname = image->soname,
        .needed = image->needed.at,
        .needed_count = image->needed.count,
        .missing = image->needed.count ? image->needed.at + image->needed.count - image->missing_count : NULL,
        .missing_count = image->missing_count,
    };
    MD5Data(image->file, image->file_size, info->md5);
    SHA1Data(image->file, image->file_size, info->sha1);
    SHA256Data(image->file, image->file_size, info->sha256);
    describe_memory(&r->program->arena, image, info);
    describe_entry_points(&r->program->arena, image, info);
    info->windows = describe_windows(&r->program->arena, image);
}

DecantStatus decant_info(Decant *decant, DecantInfo *info) {
    return handle_call(decant, describe, &(Request){&decant->whole, &decant->image, info});
}
