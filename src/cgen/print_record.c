#include "cgen/print_record.h"

#include "base/bits.h"
#include "cgen/print.h"
#include "facts/records.h"

static void print_padding(Text *out, uint32_t from, uint32_t to) {
    if (from < to) text_format(out, "    char padding_%x[%u];\n", from, to - from);
}

static void print_members(Text *out, const CMember *members, uint32_t count) {
    text_add(out, count > 1 ? "    union { " : "    ");
    for (uint32_t i = 0; i < count; i++) {
        print_declaration(out, members[i].type, members[i].name);
        text_add(out, count > 1 ? "; " : "");
    }
    text_add(out, count > 1 ? "};\n" : ";\n");
}

void print_record(Text *out, const CType *type, const char *tag, bool is_packed, unsigned word) {
    uint32_t end = 0;
    text_add(out, tag);
    text_add(out, " {\n");
    for (uint32_t i = 0, count; i < type->count; i += count) {
        const CMember *member = &type->members[i];
        count = ctype_alternatives(type, member);
        uint32_t alignment = is_packed ? 1 : ctype_alignment(member->type, word);
        if (!type->is_union && member->offset != align_up(end, alignment)) print_padding(out, end, member->offset);
        print_members(out, member, count);
        end = MAX(end, member->offset + member->type->size);
    }
    if (align_up(end, is_packed ? 1 : ctype_alignment(type, word)) != type->size)
        print_padding(out, type->is_union ? 0 : end, type->size);
    text_add(out, is_packed ? "} __attribute__((packed));" : "};");
}
