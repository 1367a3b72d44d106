/* The whereabouts of a function's own variables. Those of the functions that were inlined into it are left out, since
 * their names would mislead there. */
#include "debug/reader.h"
#include "link/names.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 32, MOST_WHEREABOUTS = 1 << 14, FARTHEST = 1 << 30 };

typedef struct {
    DebugReader *r;
    uint64_t entry;
    uint8_t frame_base; /* a register, FROM_ARGUMENTS or PLACE_UNKNOWN */
    WhereaboutsVec found;
} Search;

static uint8_t frame_base_of(const DebugReader *r, Dwarf_Die *function) {
    Dwarf_Attribute base;
    Dwarf_Op *operation;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &base), &operation, &count) || count != 1)
        return PLACE_UNKNOWN;
    return operation->atom == DW_OP_call_frame_cfa ? FROM_ARGUMENTS : debug_register(r, operation->atom - DW_OP_reg0);
}

static bool read_place(const Search *s, const Dwarf_Op *operation, Whereabouts *place) {
    unsigned atom = operation->atom;
    place->in_frame = atom == DW_OP_fbreg || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31);
    place->reg =
        atom == DW_OP_fbreg ? s->frame_base : debug_register(s->r, atom - (place->in_frame ? DW_OP_breg0 : DW_OP_reg0));
    place->offset = (int32_t)operation->number;
    return place->reg != PLACE_UNKNOWN;
}

static void add_range(Search *s, Whereabouts place, uint64_t start, uint64_t end) {
    if (start - s->entry + FARTHEST >= 2U * FARTHEST || end - start >= FARTHEST) return;
    place.start = (int32_t)(start - s->entry);
    place.end = (int32_t)(end - s->entry);
    if (s->found.count < MOST_WHEREABOUTS) VEC_PUSH(s->r->arena, &s->found, place);
}

static void read_variable(Search *s, Dwarf_Die *variable, Dwarf_Die *scope) {
    Dwarf_Attribute location;
    const char *name = dwarf_attr(variable, DW_AT_location, &location) ? debug_text(s->r, variable, DW_AT_name) : NULL;
    if (!name) return;
    Whereabouts place = {.name = names_identifier(s->r->arena, name)};
    if (names_is_keyword(place.name)) return;
    const CType *type = debug_type_of(s->r, variable, 0);
    place.bits = type->kind <= CTYPE_POINTER && type->size <= 8 ? (uint16_t)(8 * type->size) : 0;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operation;
    size_t count;
    for (ptrdiff_t at = 0; (at = dwarf_getlocations(&location, at, &base, &start, &end, &operation, &count)) > 0;) {
        if (count != 1 || !read_place(s, operation, &place)) continue;
        if (end != (Dwarf_Addr)-1) {
            add_range(s, place, start, end);
            continue;
        }
        for (ptrdiff_t part = 0; (part = dwarf_ranges(scope, part, &base, &start, &end)) > 0;)
            add_range(s, place, start, end);
    }
}

static void read_scope(Search *s, Dwarf_Die *scope, unsigned depth) {
    Dwarf_Die child;
    EACH_CHILD(child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) read_variable(s, &child, scope);
        if (tag == DW_TAG_lexical_block && depth < DEEPEST_SCOPE) read_scope(s, &child, depth + 1);
    }
}

static int compare_whereabouts(const void *left, const void *right) {
    const Whereabouts *x = left, *y = right;
    if (x->start != y->start) return COMPARE(x->start, y->start);
    return x->end != y->end ? COMPARE(y->end, x->end) : strcmp(x->name, y->name);
}

WhereaboutsVec debug_whereabouts(DebugReader *r, Dwarf_Die *function, uint64_t entry) {
    Search s = {r, entry, frame_base_of(r, function)};
    read_scope(&s, function, 0);
    VEC_SORT(&s.found, compare_whereabouts);
    return s.found;
}
