/* Comments outside the functions: the user's own, and doubts with the note that would settle each. */
#include "cgen/unit_parts.h"

#include <inttypes.h>

void unit_note_uncertain(Unit *u, Text *out, Doubtful doubt) {
    if (hints_find(u->image->hints, HINT_ACCEPT, doubt.address)) return;
    bool starts_line = !out->count || VEC_LAST(out) == '\n';
    text_format(out, "%s/* uncertain: %s; note: ", starts_line ? "" : " ", doubt.what);
    if (doubt.may_be_either) text_format(out, "pointer 0x%" PRIx64 ", or ", doubt.address);
    text_format(out, "%s 0x%" PRIx64 " */%s", doubt.may_be_either ? "number" : "accept", doubt.address,
                starts_line ? "\n" : "");
    u->uncertain++;
}

void unit_write_comments(const Unit *u, Text *out, uint64_t address, uint64_t size) {
    Hints here = hints_between(u->image->hints, address, address + size);
    uint32_t start = out->count;
    VEC_EACH (hint, &here.all) {
        if (hint->kind != HINT_COMMENT) continue;
        text_add(out, out->count == start ? "/* " : "\n * ");
        for (const char *c = hint->text; *c; c++) {
            *c == '\n' ? text_add(out, "\n * ") : text_char(out, *c);
        }
    }
    if (out->count > start) text_add(out, " */\n");
}
