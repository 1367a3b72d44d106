/* info: the first look at a file. */
#include "cli.h"

#include <inttypes.h>
#include <time.h>

typedef struct {
    char letters[4];
} Permissions;

static Permissions permissions_of(const DecantSegment *s) {
    return (Permissions){{s->readable ? 'r' : '-', s->writable ? 'w' : '-', s->executable ? 'x' : '-'}};
}

static void print_field(FILE *out, const char *label, const char *value) {
    if (!value) return;
    fprintf(out, "%-13s", label);
    print_escaped(out, value);
    fputc('\n', out);
}

static void print_windows_fields(FILE *out, const DecantWindows *w) {
    print_field(out, "Subsystem", w->subsystem);
    print_field(out, "PDB", w->pdb_path);
    char date[32];
    time_t seconds = w->timestamp;
    if (seconds && strftime(date, sizeof date, "%F %T UTC", gmtime_r(&seconds, &(struct tm){0})))
        print_field(out, "Timestamp", date);
    if (w->overlay_size)
        fprintf(out, "%-13s%" PRIu64 " bytes at 0x%" PRIx64 "\n", "Overlay", w->overlay_size, w->overlay_offset);
    if (w->signature_size) fprintf(out, "%-13s%" PRIu64 " bytes, not verified\n", "Signature", w->signature_size);
}

static void print_windows_lists(FILE *out, const DecantWindows *w) {
    if (w->export_count) fputs("\nExports\n", out);
    for (const DecantExport *e = w->exports; e < w->exports + w->export_count; e++) {
        if (e->forwarded_to)
            fputs("  forwarded  ", out);
        else
            fprintf(out, "  0x%-8" PRIx64 " ", e->address);
        print_escaped(out, e->name);
        if (e->forwarded_to) fputs(" -> ", out);
        if (e->forwarded_to) print_escaped(out, e->forwarded_to);
        fputc('\n', out);
    }
    if (w->resource_count) fputs("\nResources\n  address         size  language  type/name\n", out);
    for (const DecantResource *r = w->resources; r < w->resources + w->resource_count; r++) {
        fprintf(out, "  0x%-8" PRIx64 " %9" PRIu64 " %9" PRIu32 "  ", r->address, r->size, r->language);
        print_escaped(out, r->type);
        fputc('/', out);
        print_escaped(out, r->name);
        fputc('\n', out);
    }
}

static void print_info(FILE *out, const Decant *decant, const char *path, const DecantInfo *info) {
    print_field(out, "File", path);
    fprintf(out, "%-13s%s %s %s, %s, %s, %" PRIu64 " bytes\n", "Format", info->format, info->architecture, info->kind,
            info->position_independent ? "position-independent" : "at a fixed address",
            info->stripped ? "stripped" : "with symbols", info->size);
    for (size_t i = 0; decant_warning(decant, i); i++) print_field(out, "Warning", decant_warning(decant, i));
    print_field(out, "Compiler", info->compiler ? info->compiler : "unknown");
    print_field(out, "MD5", info->md5);
    print_field(out, "SHA-1", info->sha1);
    print_field(out, "SHA-256", info->sha256);
    print_field(out, "Build ID", info->build_id);
    if (info->windows) print_windows_fields(out, info->windows);
    print_field(out, info->windows ? "Name" : "Soname", info->soname);
    print_field(out, "Interpreter", info->interpreter);
    for (size_t i = 0; i < info->needed_count; i++) print_field(out, i ? "" : "Needs", info->needed[i]);

    fputs("\nEntry points\n", out);
    for (size_t i = 0; i < info->entry_point_count; i++)
        fprintf(out, "  0x%-8" PRIx64 " %s\n", info->entry_points[i].address, info->entry_points[i].kind);

    fputs("\nSegments\n  address         size  entropy  access     in file\n", out);
    for (size_t i = 0; i < info->segment_count; i++) {
        const DecantSegment *s = &info->segments[i];
        fprintf(out, "  0x%-8" PRIx64 " %9" PRIu64 " %8.2f  %-9s  %" PRIu64 " at 0x%" PRIx64 "\n", s->address, s->size,
                s->entropy, permissions_of(s).letters, s->file_size, s->file_offset);
    }

    fputs("\nSections\n  address         size  entropy  role       name\n", out);
    for (size_t i = 0; i < info->section_count; i++) {
        const DecantSection *s = &info->sections[i];
        fprintf(out, "  0x%-8" PRIx64 " %9" PRIu64 " %8.2f  %-9s  ", s->address, s->size, s->entropy, s->role);
        print_escaped(out, s->name);
        fputc('\n', out);
    }
    if (info->windows) print_windows_lists(out, info->windows);
}

static json_t *windows_json(const DecantWindows *w) {
    if (!w) return json_null();
    json_t *resources = json_array(), *exports = json_array();
    for (const DecantResource *r = w->resources; r < w->resources + w->resource_count; r++)
        json_add(resources,
                 json_pack("{so so sI so sI}", "type", json_text(r->type), "name", json_text(r->name), "language",
                           (json_int_t)r->language, "address", json_address(r->address), "size", (json_int_t)r->size));
    for (const DecantExport *e = w->exports; e < w->exports + w->export_count; e++)
        json_add(exports, json_pack("{so so so}", "name", json_text(e->name), "address",
                                    e->forwarded_to ? json_null() : json_address(e->address), "forwarded_to",
                                    json_text(e->forwarded_to)));
    return json_pack("{ss so sI sI sI sI so so}", "subsystem", w->subsystem, "pdb_path", json_text(w->pdb_path),
                     "timestamp", (json_int_t)w->timestamp, "overlay_offset", (json_int_t)w->overlay_offset,
                     "overlay_size", (json_int_t)w->overlay_size, "signature_size", (json_int_t)w->signature_size,
                     "resources", resources, "exports", exports);
}

static json_t *segments_json(const DecantInfo *info) {
    json_t *list = json_array();
    for (size_t i = 0; i < info->segment_count; i++) {
        const DecantSegment *s = &info->segments[i];
        json_add(list, json_pack("{so sI sI sI ss sf}", "address", json_address(s->address), "size",
                                 (json_int_t)s->size, "file_offset", (json_int_t)s->file_offset, "file_size",
                                 (json_int_t)s->file_size, "access", permissions_of(s).letters, "entropy", s->entropy));
    }
    return list;
}

static json_t *sections_json(const DecantInfo *info) {
    json_t *list = json_array();
    for (size_t i = 0; i < info->section_count; i++) {
        const DecantSection *s = &info->sections[i];
        json_add(list, json_pack("{so so sI ss sf}", "name", json_text(s->name), "address", json_address(s->address),
                                 "size", (json_int_t)s->size, "role", s->role, "entropy", s->entropy));
    }
    return list;
}

static json_t *info_json(const Decant *decant, const char *path, const DecantInfo *info) {
    json_t *warnings = json_array();
    for (size_t i = 0; decant_warning(decant, i); i++) json_add(warnings, json_text(decant_warning(decant, i)));
    json_t *needed = json_array();
    for (size_t i = 0; i < info->needed_count; i++) json_add(needed, json_text(info->needed[i]));
    json_t *entry_points = json_array();
    for (size_t i = 0; i < info->entry_point_count; i++)
        json_add(entry_points, json_pack("{so ss}", "address", json_address(info->entry_points[i].address), "kind",
                                         info->entry_points[i].kind));
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"file", json_text(path)},
        {"size", json_integer((json_int_t)info->size)},
        {"format", json_text(info->format)},
        {"architecture", json_text(info->architecture)},
        {"kind", json_text(info->kind)},
        {"position_independent", json_boolean(info->position_independent)},
        {"stripped", json_boolean(info->stripped)},
        {"warnings", warnings},
        {"compiler", json_text(info->compiler)},
        {"hashes", json_pack("{ss ss ss}", "md5", info->md5, "sha1", info->sha1, "sha256", info->sha256)},
        {"build_id", json_text(info->build_id)},
        {"soname", json_text(info->soname)},
        {"interpreter", json_text(info->interpreter)},
        {"needed", needed},
        {"entry_points", entry_points},
        {"segments", segments_json(info)},
        {"sections", sections_json(info)},
        {"windows", windows_json(info->windows)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < LENGTH(fields); i++)
        if (json_object_set_new(object, fields[i].key, fields[i].value)) out_of_memory();
    return object;
}

static DecantStatus run(Decant *decant, const Call *call, FILE *out) {
    DecantInfo info;
    DecantStatus status = decant_info(decant, &info);
    if (status != DECANT_OK) return status;
    if (given(call, &json_option))
        json_print_and_free(out, info_json(decant, call->file, &info));
    else
        print_info(out, decant, call->file, &info);
    return DECANT_OK;
}

const Command info_command = {
    .name = "info",
    .summary = "Describe the file: format, hashes, compiler, memory, entry points and libraries",
    .operands = "FILE...",
    .options = OPTIONS(&json_option, LIBRARIES_OPTIONS),
    .examples = "  decant info /usr/bin/yes\n"
                "  decant info /usr/bin/yes --json\n",
    .run = run,
};
