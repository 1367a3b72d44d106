/* info: the first look at a file. */
#include "cli.h"

#include <inttypes.h>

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

static void print_info(FILE *out, const char *path, const DecantInfo *info) {
    print_field(out, "File", path);
    fprintf(out, "%-13s%s %s %s, %s, %s, %" PRIu64 " bytes\n", "Format", info->format, info->architecture, info->kind,
            info->position_independent ? "position-independent" : "at a fixed address",
            info->stripped ? "stripped" : "with symbols", info->size);
    print_field(out, "Compiler", info->compiler ? info->compiler : "unknown");
    print_field(out, "MD5", info->md5);
    print_field(out, "SHA-1", info->sha1);
    print_field(out, "SHA-256", info->sha256);
    print_field(out, "Build ID", info->build_id);
    print_field(out, "Soname", info->soname);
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

static json_t *info_json(const char *path, const DecantInfo *info) {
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
        {"compiler", json_text(info->compiler)},
        {"hashes", json_pack("{ss ss ss}", "md5", info->md5, "sha1", info->sha1, "sha256", info->sha256)},
        {"build_id", json_text(info->build_id)},
        {"soname", json_text(info->soname)},
        {"interpreter", json_text(info->interpreter)},
        {"needed", needed},
        {"entry_points", entry_points},
        {"segments", segments_json(info)},
        {"sections", sections_json(info)},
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
        json_print_and_free(out, info_json(call->file, &info));
    else
        print_info(out, call->file, &info);
    return DECANT_OK;
}

const Command info_command = {
    .name = "info",
    .summary = "Describe the file: format, hashes, compiler, memory, entry points and libraries",
    .options = OPTIONS(&json_option),
    .examples = "  decant info /usr/bin/yes\n"
                "  decant info /usr/bin/yes --json\n",
    .run = run,
};
