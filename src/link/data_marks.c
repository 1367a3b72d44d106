/* What the code and the pointers in data do with each place. */
#include "link/data_layout.h"

enum {
    END_SLACK = 64,          /* how far past its object the limit of a loop may point */
    LARGEST_BIAS = 1 << 16,  /* how far before its object a biased base may point */
    NEIGHBOURING_WORDS = 32, /* pointers within so many bytes count as having one user */
};

uint64_t layout_anchor(const Layout *l, const DataUse *use) {
    uint64_t offset = (uint64_t)(int64_t)use->offset;
    if (!use->anchor) return THREAD_PLACES + offset;
    return use->anchor == image_got(l->image, use->anchor) ? use->anchor + offset : use->anchor;
}

void layout_join(Layout *l, uint64_t place, uint64_t end) {
    if (place < end) VEC_PUSH(l->scratch, &l->extents, (Extent){place, end});
}

/* Joins what lies between two offsets from `place`, as far as its area goes. */
static void join_around(Layout *l, const Area *area, uint64_t place, int64_t low, int64_t high) {
    int64_t from = MAX(low, (int64_t)(area->place - place)), to = MIN(high, (int64_t)(area->end - place));
    layout_join(l, place + (uint64_t)from, place + (uint64_t)to);
}

/* The nearest byte of the area that a pointer outside every area belongs to, or 0. */
static uint64_t nearest_place(const Layout *l, uint64_t place, unsigned flags) {
    uint32_t next = FIRST_AT_LEAST(&l->areas, end, place + 1), previous = next;
    while (next < l->areas.count && l->areas.at[next].is_got) next++;
    while (previous && l->areas.at[previous - 1].is_got) previous--;
    uint64_t past = previous ? place - l->areas.at[previous - 1].end : UINT64_MAX;
    uint64_t short_of = next < l->areas.count ? l->areas.at[next].place - place : UINT64_MAX;
    if (past <= END_SLACK && past < short_of) return place - past - 1;
    if (short_of <= (flags & USE_INDEXED ? LARGEST_BIAS : 4 * END_SLACK)) return place + short_of;
    return past <= LARGEST_BIAS && next == l->areas.count ? place - past - 1 : 0;
}

static bool is_data(const Layout *l, uint64_t place, unsigned flags) {
    const Area *area = layout_area(l, place);
    return area && (!area->is_got || flags == USE_ACCESS);
}

/* Copies come first in .bss, so a pointer to a scalar one may well be for the end of the last array in .data. */
static bool ends_data(const Layout *l, const Import *import, uint64_t anchor, unsigned flags) {
    const Area *area = layout_area(l, anchor);
    if (!area || anchor != area->zeroed || anchor == area->place || import->size > l->image->word) return false;
    return flags & (USE_INDEXED | USE_COMPARED) || (flags & USE_POINTER && strncmp(import->name, "std", 3) == 0);
}

static void add_use(Layout *l, uint64_t anchor, int64_t offset, Use use, int32_t low) {
    uint64_t address = anchor + (uint64_t)offset;
    use.place = address;
    const Import *import = image_import(l->image, anchor);
    if (import && ends_data(l, import, anchor, use.flags)) {
        l->data->shared_end = anchor;
        VEC_PUSH(l->scratch, &l->uses, (Use){anchor - 1, use.user, .flags = USE_BACKWARD});
        return;
    }
    /* i386 code that adds the GOT's address to an offset that did not fold: which object it is for is not known. */
    bool is_pic_base = anchor == image_got(l->image, anchor) && (!l->image->fixed_address || anchor != l->image->got);
    if (is_pic_base && use.flags != USE_ACCESS) return;
    if (import) {
        if (address != import->address) use.flags |= USE_INDEXED;
        if (anchor != import->address) VEC_PUSH(l->scratch, &l->import_anchors, (Extent){anchor, import->address});
        use.place = import->address;
        VEC_PUSH(l->scratch, &l->import_uses, use);
        return;
    }
    if (map_get(&l->facts->function_index, anchor) || map_get(&l->goto_targets, anchor)) return;
    const Area *area = layout_area(l, anchor);
    const Region *region = layout_region(l, anchor);
    bool is_handle = region && region->kind == REGION_DSO_HANDLE && l->image->kind == IMAGE_LIBRARY;
    bool is_own_table =
        region && region->kind == REGION_JUMP_TABLE && region->place == address && region->function == use.user;
    if (is_own_table && !(use.flags & USE_COMPARED)) return;
    if (is_handle && !offset && !(use.flags & USE_INDEXED)) return;
    if (!is_data(l, anchor, use.flags) || (use.flags == USE_ACCESS && area != layout_area(l, address))) {
        if (offset && is_data(l, address, use.flags)) {
            map_put(l->arena, &l->data->rebased, pair_key(anchor, (uint64_t)offset), 1);
            anchor = address;
        } else {
            const Section *section = image_section(l->image, anchor);
            bool is_label = section && section->role == SECTION_CODE && !(use.flags & USE_INDEXED);
            uint64_t nearest = is_label ? 0 : nearest_place(l, anchor, use.flags);
            if (!nearest) return;
            VEC_PUSH(l->scratch, &l->strays, (Extent){anchor, nearest});
            use.flags = nearest < anchor ? USE_COMPARED | USE_BACKWARD : USE_COMPARED | USE_BIASED;
            use.place = address = anchor = nearest;
        }
        area = layout_area(l, anchor);
    }
    if (anchor != address) {
        int64_t distance = (int64_t)(address - anchor);
        int64_t needed = distance + (use.flags & (USE_ACCESS | USE_BOUNDED) ? use.size : use.flags == USE_INDEXED);
        /* The anchor may yet be a literal, which then has to be long enough. */
        Use at_anchor = {anchor, use.user, distance < 0 ? UINT32_MAX : (uint32_t)needed,
                         (use.flags & USE_OPEN & ~USE_INDEXED) | USE_ANCHOR};
        VEC_PUSH(l->scratch, &l->uses, at_anchor);
        join_around(l, area, anchor, MIN(distance, 0), MAX(distance, 0) + 1);
        if (area != layout_area(l, address)) return;
    }
    if (low < 0) {
        join_around(l, area, address, low, 1);
        VEC_PUSH(l->scratch, &l->uses, (Use){address, use.user, UINT32_MAX, USE_ANCHOR});
    }
    VEC_PUSH(l->scratch, &l->uses, use);
}

static bool is_char_pointer(const CType *type) {
    return type->kind == CTYPE_POINTER && type->target->kind == CTYPE_INTEGER && type->target->size == 1;
}

static void describe_library_argument(const FunctionFacts *callee, uint32_t index, Use *use) {
    const Prototype *prototype = callee->prototype;
    if (index >= prototype->type->count) {
        use->flags = prototype->format == FORMAT_PRINTF  ? USE_TEXT
                     : prototype->format == FORMAT_SCANF ? USE_BYTES
                                                         : USE_ESCAPES;
        return;
    }
    PointerUse reach = prototype->uses[index];
    if (reach.bytes) {
        use->flags = USE_BOUNDED;
        use->size = reach.bytes;
    } else if (is_char_pointer(prototype->type->members[index].type) && !reach.length_in) {
        use->flags = USE_TEXT;
    } else {
        use->flags = reach.forward_only || reach.length_in ? USE_BYTES : USE_ESCAPES;
    }
}

/* Gives how far backward the callee is known to reach. */
static int32_t describe_argument(const Layout *l, const DataUse *argument, Use *use) {
    uint32_t index = map_get(&l->facts->function_index, argument->callee);
    const FunctionFacts *callee = index ? &l->facts->functions.at[index - 1] : NULL;
    use->flags = USE_ESCAPES;
    use->size = 0;
    if (callee && callee->prototype) {
        describe_library_argument(callee, argument->size, use);
    } else if (callee && callee->shape && callee->signature && argument->size < callee->signature->param_count) {
        Reach reach = callee->signature->params[argument->size].reach;
        if (reach.bounded && reach.high > 0) {
            use->flags = USE_BOUNDED;
            use->size = (uint32_t)reach.high;
        }
        if (!reach.bounded && reach.low < 0) use->flags |= USE_BACKWARD;
        return reach.low;
    }
    return 0;
}

static void add_code_use(Layout *l, const DataUse *source, uint32_t function) {
    static const uint16_t flags[] = {
        [DATA_LOADED] = USE_ACCESS,     [DATA_STORED] = USE_ACCESS,    [DATA_INDEXED] = USE_INDEXED,
        [DATA_COMPARED] = USE_COMPARED, [DATA_ARGUMENT] = USE_ESCAPES, [DATA_ESCAPES] = USE_ESCAPES};
    Use use = {0, function, source->size, flags[source->kind], source->is_float};
    int32_t low = source->kind == DATA_ARGUMENT ? describe_argument(l, source, &use) : 0;
    uint64_t anchor = layout_anchor(l, source);
    add_use(l, anchor, anchor == source->anchor ? source->offset : 0, use, low);
}

static void add_held_use(Layout *l, const DataPointer *pointer) {
    if (pointer->kind != POINTER_ADDRESS && pointer->kind != POINTER_DOUBTFUL) return;
    uint32_t user = (uint32_t)(pointer->place / NEIGHBOURING_WORDS) | 1U << 31;
    add_use(l, pointer->anchor, pointer->offset, (Use){.user = user, .flags = USE_HELD}, 0);
}

static void add_held_uses(Layout *l) {
    const DataPointerVec *pointers = &l->data->pointers;
    /* A word of the GOT matters only where the lifter has left a load of it. */
    for (uint32_t i = 0, count = l->uses.count; i < count; i++) {
        uint64_t place = l->uses.at[i].place;
        if (!layout_area(l, place)->is_got) continue;
        uint32_t k = FIRST_AT_LEAST(pointers, place, place);
        if (k < pointers->count && pointers->at[k].place == place) add_held_use(l, &pointers->at[k]);
    }
    VEC_EACH (pointer, pointers) {
        const Region *region = layout_region(l, pointer->place);
        bool is_dropped = region && (region->kind == REGION_JUMP_TABLE || region->kind == REGION_DSO_HANDLE);
        if (!layout_area(l, pointer->place)->is_got && !is_dropped) add_held_use(l, pointer);
    }
}

static void add_edge(Layout *l, uint64_t place) {
    if (layout_area(l, place)) VEC_PUSH(l->scratch, &l->uses, (Use){place, UINT32_MAX, .flags = USE_EDGE});
}

static uint32_t narrower(uint32_t x, uint32_t y) { return x && y ? MIN(x, y) : x | y; }

static MarkVec gather(Layout *l, UseVec *uses) {
    MarkVec marks = {0};
    VEC_SORT_BY(l->scratch, uses, user);
    VEC_SORT_BY(l->scratch, uses, place);
    for (uint32_t i = 0; i < uses->count; i++) {
        const Use *use = &uses->at[i];
        if (!marks.count || VEC_LAST(&marks).place != use->place) VEC_PUSH(l->scratch, &marks, (Mark){use->place, i});
        Mark *mark = &VEC_LAST(&marks);
        mark->use_count += use->flags != USE_EDGE;
        mark->flags |= use->flags;
        mark->is_float |= use->is_float;
        if (use->flags & USE_ANCHOR) {
            mark->anchored = MAX(mark->anchored, use->size);
            continue;
        }
        if (use->flags & USE_ACCESS) mark->access = narrower(mark->access, use->size);
        if (use->flags & USE_INDEXED) mark->element = narrower(mark->element, use->size);
        if (use->flags & (USE_ACCESS | USE_BOUNDED)) mark->extent = MAX(mark->extent, use->size);
    }
    return marks;
}

bool layout_share_user(const Layout *l, const Mark *x, const Mark *y) {
    const Use *left = &l->uses.at[x->first_use], *right = &l->uses.at[y->first_use];
    for (uint32_t i = 0, k = 0; i < x->use_count && k < y->use_count;) {
        if (left[i].user == right[k].user) return true;
        left[i].user < right[k].user ? i++ : k++;
    }
    return false;
}

void layout_find_marks(Layout *l, const Summary *summaries) {
    size_t expected = l->data->pointers.count + 2 * (size_t)l->regions.count;
    for (uint32_t i = 0; i < l->facts->functions.count && l->facts->functions.at[i].shape; i++)
        expected += summaries[i].data_uses.count;
    VEC_RESERVE(l->scratch, &l->uses, expected);
    for (uint32_t i = 0; i < l->facts->functions.count && l->facts->functions.at[i].shape; i++) {
        FunctionRole role = l->facts->functions.at[i].shape->role;
        if (role == ROLE_ORDINARY || role == ROLE_MAIN)
            VEC_EACH (use, &summaries[i].data_uses) add_code_use(l, use, i);
    }
    /* An export of a PE file has no size, so other modules may reach as far from it as any pointer. */
    VEC_EACH (symbol, &l->image->symbols)
        if (symbol->exported && symbol->kind == SYMBOL_DATA && !symbol->size && l->image->platform == PLATFORM_WINDOWS)
            add_use(l, symbol->address, 0, (Use){.user = UINT32_MAX, .flags = USE_ESCAPES}, 0);
    add_held_uses(l);
    VEC_EACH (region, &l->regions) {
        if (region->kind == REGION_COPY) continue;
        add_edge(l, region->place);
        add_edge(l, region->end);
    }
    VEC_EACH (area, &l->areas) add_edge(l, area->zeroed);
    l->marks = gather(l, &l->uses);
    l->import_marks = gather(l, &l->import_uses);
}
