#include "match/align.h"

#include "match/lists.h"

typedef struct {
    const Profile *profile;
    Map list_of; /* key -> index in `lists` + 1 */
    VEC(U32Vec) lists;
} Index;

static uint32_t holders(void *context, uint32_t key, SketchId found[MOST_HOLDERS]) {
    const Index *index = context;
    uint32_t at = map_get(&index->list_of, key);
    const U32Vec *list = at ? &index->lists.at[at - 1] : NULL;
    uint32_t count = list ? MIN(list->count, MOST_HOLDERS) : 0;
    for (uint32_t i = 0; i < count; i++) found[i] = list->at[i];
    return count;
}

static bool sketch(void *context, Arena *a, SketchId id, Sketch *result) {
    (void)a;
    *result = ((const Index *)context)->profile->sketches[id];
    return result->features.count;
}

static uint32_t size(void *context, uint32_t file) {
    (void)file;
    return ((const Index *)context)->profile->count;
}

Collection collection_of(Arena *a, const Profile *profile) {
    Index *index = COPY(a, &(Index){profile}, 1);
    for (uint32_t i = 0; i < profile->count; i++) {
        VEC_EACH (feature, &profile->sketches[i].features) {
            if (!feature->is_key) continue;
            U32Vec *list = KEYED_ITEM(a, &index->list_of, &index->lists, feature->hash, (U32Vec){0});
            VEC_PUSH(a, list, i);
        }
    }
    return (Collection){index, holders, sketch, size};
}
