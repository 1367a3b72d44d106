/* The block has the objects, then the places of their pointers, then how many of those there are. A pointer is kept as
 * an offset from the start of the block, or if the lowest bit of its place is set, from that of the running program. */
#include "cache/snapshot.h"

#include "base/bits.h"
#include "base/map.h"
#include "base/text.h"

enum { LARGEST_SNAPSHOT = 1 << 28, INTO_SELF = 1 };

typedef struct {
    const Layout *layout;
    const char *items;
    uint32_t count, copy;
} Copied;

typedef struct {
    const Self *self;
    Text block;
    U32Vec places;
    VEC(Copied) pending;
    Map copies; /* by copy_key */
    bool is_refused;
} Taking;

static uint64_t copy_key(const Layout *layout, const char *items, size_t count) {
    return hash_mix(hash_mix((uintptr_t)items) + (uintptr_t)layout) + count;
}

static uint32_t append(Taking *t, const Layout *layout, const char *items, size_t count, size_t size) {
    t->is_refused |= t->block.count + size > LARGEST_SNAPSHOT;
    if (t->is_refused) return 0;
    static const char padding[sizeof(uint64_t)];
    text_bytes(&t->block, padding, -t->block.count % sizeof padding);
    uint32_t copy = t->block.count;
    text_bytes(&t->block, items, size);
    if (layout && !layout->is_plain)
        VEC_PUSH(t->block.arena, &t->pending, (Copied){layout, items, (uint32_t)count, copy});
    return copy;
}

static void point(Taking *t, uint32_t place, uint64_t offset, bool is_into_self) {
    memcpy(t->block.at + place, &offset, sizeof offset);
    VEC_PUSH(t->block.arena, &t->places, place | (is_into_self ? INTO_SELF : 0));
}

/* Only the items of the outermost lists are pointed to singly. */
static void take_list(Taking *t, const LayoutPart *part, const char *object, uint32_t place, bool is_outermost) {
    size_t count, size = part->target->size;
    const char *items = part_items(part, object, &count);
    memcpy(t->block.at + place, &(AnyVec){NULL, (uint32_t)count, (uint32_t)count}, sizeof(AnyVec));
    if (!count) return;
    uint32_t copy = append(t, part->target, items, count, count * size);
    point(t, place, copy, false);
    for (size_t i = 0; is_outermost && !t->is_refused && i < count; i++)
        map_put(t->block.arena, &t->copies, copy_key(part->target, items + i * size, 1), (uint32_t)(copy + i * size));
}

static void take_pointer(Taking *t, const LayoutPart *part, const char *object, uint32_t place) {
    const char *items = *(const char *const *)(object + part->offset);
    if (!items) return;
    if (self_holds(t->self, items)) {
        point(t, place, (uint64_t)(items - t->self->start), true);
        return;
    }
    size_t count = 0;
    if (part->target) part_items(part, object, &count);
    uint64_t key = copy_key(part->target, items, count);
    uint32_t copy = map_get(&t->copies, key);
    if (!copy)
        copy = append(t, part->target, items, count, part->target ? count * part->target->size : strlen(items) + 1);
    if (copy) map_put(t->block.arena, &t->copies, key, copy);
    point(t, place, copy, false);
}

static void take_part(Taking *t, const LayoutPart *part, const char *object, uint32_t copy) {
    uint32_t place = copy + part->offset;
    const Map *map = (const Map *)(object + part->offset);
    if (part->kind == PART_VEC)
        take_list(t, part, object, place, !copy);
    else if (part->kind == PART_MAP && map->cap)
        point(t, place, append(t, NULL, (const char *)map->entries, 0, map->cap * sizeof *map->entries), false);
    else if (part->kind == PART_OPAQUE)
        for (uint32_t i = 0; i < part->size; i++) t->is_refused |= object[part->offset + i] != 0;
    else if (part->kind != PART_MAP)
        take_pointer(t, part, object, place);
}

void snapshot_keep(const Cache *cache, Arena *scratch, uint64_t key, const Layout *layout, const void *object) {
    Taking t = {&cache->self, {scratch}};
    append(&t, layout, object, 1, layout->size);
    while (t.pending.count && !t.is_refused) {
        Copied list = VEC_POP(&t.pending);
        for (const LayoutPart *part = list.layout->parts; part < list.layout->parts + list.layout->part_count; part++)
            for (uint32_t at = 0; part->kind >= PART_STRING && at < list.count * list.layout->size;
                 at += list.layout->size)
                if (part_is_present(part, list.items + at)) take_part(&t, part, list.items + at, list.copy + at);
    }
    uint32_t count = t.places.count;
    VEC_PUSH(scratch, &t.places, count);
    append(&t, NULL, (const char *)t.places.at, 0, t.places.count * sizeof count);
    if (t.is_refused) return;
    store_begin(cache->store, true);
    store_drop(cache->store, key);
    store_put(cache->store, key, (Stored){(uint8_t *)t.block.at, t.block.count});
    store_end(cache->store);
}

void *snapshot_recall(const Cache *cache, Arena *a, uint64_t key) {
    Stored found[STORE_WAYS];
    if (!store_get(cache->store, a, key, found)) return NULL;
    char *block = (char *)found->bytes;
    const uint32_t *count = (const uint32_t *)(block + found->size) - 1;
    for (const uint32_t *place = count - *count; place < count; place++) {
        void *pointer = block + (*place & ~(uint32_t)INTO_SELF);
        *(const char **)pointer = (*place & INTO_SELF ? cache->self.start : block) + *(uint64_t *)pointer;
    }
    return block;
}
