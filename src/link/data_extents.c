/* Which cells must stay together. A pointer whose reach is unknown may be to a struct that holds all that follows it,
 * so it reaches forward to the next bound that the file shows: a symbol, a string, a jump table or a section. */
#include "link/data_layout.h"

enum {
    SLACK = 64,          /* how far outside its object the start or the limit of a loop may point */
    LARGEST_BIAS = 1024, /* of the base of an indexed access, as in counts[c - 'a'] */
    LARGEST_ROW = 256,
    FARTHEST_TABLE = 256,          /* regions that a biased base may lie before its table */
    LARGEST_INITIALISED = 1 << 22, /* zeroed bytes that may be joined to .data, and so be stored in the program */
};

/* The region that holds `place`, or the stretch between bounds that does. */
static Extent stretch_of(const Layout *l, const Area *area, uint64_t place) {
    uint32_t i = FIRST_AT_LEAST(&l->regions, end, place + 1);
    if (i < l->regions.count && l->regions.at[i].place <= place)
        return (Extent){l->regions.at[i].place, l->regions.at[i].end};
    Extent stretch = place < area->zeroed ? (Extent){area->place, area->zeroed} : (Extent){area->zeroed, area->end};
    if (i) stretch.place = MAX(stretch.place, l->regions.at[i - 1].end);
    if (i < l->regions.count) stretch.end = MIN(stretch.end, l->regions.at[i].place);
    return stretch;
}

static bool is_kind(const Region *region, RegionKind kind) { return region && region->kind == kind; }

static bool may_initialise(const Area *area, uint64_t end) {
    return area->zeroed == area->place || end <= area->zeroed + LARGEST_INITIALISED;
}

/* The end of the first stretch from `place` on that can hold a table. */
static uint64_t next_table_end(const Layout *l, const Area *area, uint64_t place) {
    for (unsigned i = 0; i < FARTHEST_TABLE && place < area->end; i++) {
        const Region *region = layout_region(l, place);
        Extent stretch = stretch_of(l, area, place);
        uint64_t stored = 0, size = stretch.end - place;
        const uint8_t *bytes = layout_bytes(l, area, place, &stored);
        bool is_padding = size < 32 && is_zero(bytes, stored, 0, size) && stretch.end < area->end;
        if (is_kind(region, REGION_SYMBOL) ? size > 4 : !region && !is_padding) return stretch.end;
        place = stretch.end;
    }
    return 0;
}

/* Whether the base of an indexed access is no place to start an element of the symbol that it lies on. */
static bool misses_symbol(const Mark *mark, const Region *region) {
    uint64_t offset = mark->place - region->place, size = region->end - region->place;
    return size < 2 * (offset + MAX(mark->element, 1)) || offset >= LARGEST_ROW;
}

/* How far before its object a pointer may lie, if there is a sign that it does. */
static uint64_t possible_bias(const Layout *l, const Area *area, const Mark *mark, Extent stretch) {
    const Region *region = layout_region(l, mark->place);
    bool is_indexed = mark->flags & USE_INDEXED;
    if (mark->flags & USE_BIASED) return LARGEST_BIAS;
    if (region && is_indexed) return !region->symbol || misses_symbol(mark, region) ? LARGEST_BIAS : 0;
    if (!(mark->flags & (USE_INDEXED | USE_ESCAPES | USE_COMPARED)) || (region && mark->place == region->place))
        return 0;
    uint64_t stored = 0, left = stretch.end - mark->place;
    const uint8_t *bytes = layout_bytes(l, area, mark->place, &stored);
    bool in_padding = !region && left < 32 && is_zero(bytes, stored, 0, left);
    if (area->is_constant && !region) return in_padding && is_indexed ? LARGEST_BIAS : 0;
    if (is_indexed && (in_padding || mark->place % 16)) return LARGEST_BIAS;
    return mark->place % 16 ? SLACK : 16;
}

static uint64_t forward_reach(const Layout *l, const Area *area, const Mark *mark, Extent stretch) {
    uint64_t bias = possible_bias(l, area, mark, stretch), end = stretch.end;
    while (bias && end < area->end && (end <= mark->place + bias || (end == stretch.end && bias == LARGEST_BIAS))) {
        uint64_t next = next_table_end(l, area, end);
        if (!next || !may_initialise(area, next)) break;
        end = next;
        if (area->is_constant && !layout_region(l, end - 1))
            break; /* a table without a symbol runs to the next string */
    }
    return end;
}

/* A pointer near the start of its stretch may be the limit of a loop over the one before. */
static bool may_end_previous(const Layout *l, const Mark *mark, Extent stretch, const Mark *last_open) {
    if (!last_open || mark->place - stretch.place > SLACK) return false;
    if (is_kind(layout_region(l, last_open->place), REGION_EXPORT)) return false;
    if (mark->flags & USE_COMPARED && mark->place != stretch.place) return layout_share_user(l, last_open, mark);
    if (mark->place != stretch.place || !(mark->flags & (USE_COMPARED | USE_ESCAPES | USE_HELD))) return false;
    return mark->flags & USE_COMPARED || layout_share_user(l, last_open, mark);
}

/* How far back a pointer may reach: over what nothing else accounts for, since it may point at the end of a buffer,
 * and over the cells before it unless it is aligned as the start of a large object is. */
static uint64_t backward_reach(const Layout *l, const Area *area, uint32_t index, Extent stretch) {
    const Mark *mark = &l->marks.at[index];
    if (mark->flags & USE_BACKWARD) return stretch.place;
    if (!(mark->flags & USE_WANDERS)) return mark->place;
    uint64_t reach = mark->place, alignment = bit_at(MIN(trailing_zeros(mark->place), trailing_zeros(area->alignment)));
    bool starts_object = alignment >= 16;
    for (; index && l->marks.at[index - 1].place >= stretch.place; index--) {
        const Mark *before = &l->marks.at[index - 1];
        if (!(before->flags & ~USE_EDGE)) break;
        if (starts_object || before->flags & USE_OPEN || before->place + SLACK < mark->place) {
            stretch.place = MIN(before->place + before->extent, reach);
            break;
        }
        reach = before->place;
    }
    uint64_t stored = 0, gap = reach - stretch.place;
    const uint8_t *bytes = layout_bytes(l, area, stretch.place, &stored);
    bool is_padding = gap < alignment && is_zero(bytes, stored, 0, gap);
    bool is_start = mark->flags & (USE_ACCESS | USE_INDEXED | USE_BOUNDED | USE_TEXT | USE_BYTES);
    if (starts_object && is_start && is_padding) return reach;
    return is_padding && area->is_constant ? reach : stretch.place;
}

/* clang counts an index up to zero from a base at the end of the array. In x86-64 PIC the base stays its start. */
static bool may_index_previous(const Layout *l, const Area *area, uint32_t index, Extent stretch) {
    const Mark *mark = &l->marks.at[index];
    if (!(mark->flags & USE_INDEXED) || stretch.place == area->place || mark->place - stretch.place > SLACK)
        return false;
    if (l->image->word == 8 && !l->image->fixed_address) return false;
    const Region *previous = layout_region(l, stretch.place - 1);
    if (!previous) return stretch.place == area->zeroed;
    if (previous->kind != REGION_SYMBOL || previous->end - previous->place <= l->image->word) return false;
    bool is_reached = false;
    for (; index && l->marks.at[index - 1].place >= previous->place; index--)
        is_reached |= l->marks.at[index - 1].flags & USE_POINTER;
    return !is_reached || !l->image->fixed_address || !layout_region(l, mark->place);
}

bool layout_is_one_copy(const Layout *l, const Mark *x, const Mark *y) {
    enum { VECTOR = 16 };
    return x->flags & y->flags & USE_ACCESS && x->extent >= VECTOR && y->extent >= VECTOR && !x->is_float &&
           y->place == x->place + VECTOR && layout_share_user(l, x, y);
}

static void join_in_area(Layout *l, const Area *area) {
    const Mark *last_open = NULL;
    uint64_t open_end = 0;
    for (uint32_t i = FIRST_AT_LEAST(&l->marks, place, area->place);
         i < l->marks.count && l->marks.at[i].place < area->end; i++) {
        const Mark *mark = &l->marks.at[i];
        if (mark->is_literal) continue;
        layout_join(l, mark->place, MIN(mark->place + mark->extent, area->end));
        const Region *region = layout_region(l, mark->place);
        if (i && !area->is_constant && !region && layout_is_one_copy(l, mark - 1, mark) &&
            mark[-1].place >= stretch_of(l, area, mark->place).place)
            layout_join(l, mark[-1].place, mark->place + 1);
        if (!(mark->flags & USE_OPEN) || is_kind(region, REGION_EXPORT)) continue;
        Extent stretch = stretch_of(l, area, mark->place);
        uint64_t from = backward_reach(l, area, i, stretch), to = forward_reach(l, area, mark, stretch);
        bool at_unnamed_edge = !region && mark->place == stretch.place && mark->place > area->place &&
                               is_kind(layout_region(l, mark->place - 1), REGION_SYMBOL) && !area->is_constant &&
                               mark->flags & (USE_ESCAPES | USE_HELD | USE_COMPARED);
        if (at_unnamed_edge || (open_end >= stretch.place && last_open && last_open->place < stretch.place &&
                                may_end_previous(l, mark, stretch, last_open))) {
            from = stretch_of(l, area, stretch.place - 1).place;
            if (!may_initialise(area, to) && from < area->zeroed) to = mark->place + 1;
        }
        if (may_index_previous(l, area, i, stretch) && may_initialise(area, to))
            from = stretch_of(l, area, stretch.place - 1).place;
        layout_join(l, from, to);
        last_open = mark;
        open_end = to;
    }
}

static bool lies_in_literal(const Layout *l, const Extent *extent) {
    const Region *region = layout_region(l, extent->place);
    uint32_t i = FIRST_AT_LEAST(&l->marks, place, extent->place);
    return is_kind(region, REGION_TEXT) && extent->end <= region->end + 1 && i < l->marks.count &&
           l->marks.at[i].is_literal;
}

void layout_find_extents(Layout *l) {
    uint32_t kept = 0;
    VEC_EACH (extent, &l->extents)
        if (!lies_in_literal(l, extent)) l->extents.at[kept++] = *extent;
    l->extents.count = kept;
    VEC_EACH (table, &l->relative_tables) layout_join(l, table->place, table->end);
    VEC_EACH (region, &l->regions)
        if (region->symbol) layout_join(l, region->place, region->end);
    VEC_EACH (area, &l->areas) join_in_area(l, area);
    VEC_EACH (pointer, &l->data->pointers) layout_join(l, pointer->place, pointer->place + l->image->word);
    VEC_SORT_BY(l->scratch, &l->extents, place);
    kept = 0;
    VEC_EACH (extent, &l->extents) {
        if (kept && extent->place < l->extents.at[kept - 1].end)
            l->extents.at[kept - 1].end = MAX(l->extents.at[kept - 1].end, extent->end);
        else
            l->extents.at[kept++] = *extent;
    }
    l->extents.count = kept;
}
