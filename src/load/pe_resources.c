/* The resource tree has three levels: type, name and language. */
#include "base/utf16.h"
#include "load/pe_file.h"

enum { LEVEL_TYPE, LEVEL_NAME, LEVEL_LANGUAGE };
enum { NODE_SIZE = 16, ENTRY_SIZE = 8, LEAF_SIZE = 16, LONGEST_NAME = 256, ENTRY_COST = 64 };

static bool has_top_bit(uint64_t field) { return field >> 31; }

static const char *label_of(PeFile *f, Reader tree, uint64_t field, unsigned level) {
    static const char *const types[] = {NULL,     "CURSOR",       "BITMAP",       "ICON", "MENU",
                                        "DIALOG", "STRING",       "FONTDIR",      "FONT", "ACCELERATOR",
                                        "RCDATA", "MESSAGETABLE", "GROUP_CURSOR", NULL,   "GROUP_ICON",
                                        NULL,     "VERSION",      "DLGINCLUDE",   NULL,   "PLUGPLAY",
                                        "VXD",    "ANICURSOR",    "ANIICON",      "HTML", "MANIFEST"};
    if (!has_top_bit(field))
        return level == LEVEL_TYPE && field < COUNT_OF(types) && types[field]
                   ? types[field]
                   : arena_format(f->arena, "%u", (unsigned)field);
    uint64_t offset = field & INT32_MAX;
    Reader name = reader_at(tree, offset + 2, 2 * MIN(reader_field(tree, offset, 2), LONGEST_NAME));
    pe_spend(f, name.size);
    return utf16_to_utf8(f->arena, name.bytes, name.size / 2);
}

static void read_node(PeFile *f, Reader tree, uint64_t offset, unsigned level, Resource resource) {
    uint64_t count = reader_field(tree, offset + 12, 2) + reader_field(tree, offset + 14, 2);
    Reader entries = reader_at(tree, offset + NODE_SIZE, count * ENTRY_SIZE);
    while (reader_more(&entries) && pe_spend(f, ENTRY_COST)) {
        uint64_t label = reader_number(&entries, 4), child = reader_number(&entries, 4);
        if (entries.bad) break;
        if (level == LEVEL_TYPE) resource.type = label_of(f, tree, label, level);
        if (level == LEVEL_NAME) resource.name = label_of(f, tree, label, level);
        if (level == LEVEL_LANGUAGE) resource.language = (uint16_t)label;
        if (has_top_bit(child)) {
            if (level < LEVEL_LANGUAGE) read_node(f, tree, child & INT32_MAX, level + 1, resource);
            continue;
        }
        Reader leaf = reader_at(tree, child, LEAF_SIZE);
        resource.address = f->base + reader_number(&leaf, 4);
        resource.size = reader_number(&leaf, 4);
        if (!leaf.bad) VEC_PUSH(f->arena, &f->image->windows.resources, resource);
    }
}

void pe_read_resources(PeFile *f) {
    uint32_t offset = f->directories[PE_RESOURCES].offset;
    if (offset) read_node(f, pe_bytes(f, f->base + offset, UINT64_MAX), 0, LEVEL_TYPE, (Resource){.name = ""});
}
