/* Finds the pairs that are worth comparing. */
#include "match/aligner.h"

#include "match/lists.h"

#include <math.h>

enum { KEYS_ASKED = 64, RETRIEVED = 20, MOST_PAIRS_AT_ONE_LINK = 24, FILES_FOLLOWED = 3, MOST_CANDIDATES = 160 };
static const float belief_to_follow = 0.4f;

static const float settled_belief = 0.9f;

static void propose(Aligner *al, uint32_t function, SketchId id) {
    uint32_t slot = map_get(&al->entry_of, id);
    if (!slot) {
        Sketch sketch;
        bool exists = al->collection.sketch(al->collection.context, al->arena, id, &sketch);
        VEC_PUSH(al->arena, &al->entries, (Entry){exists ? COPY(al->arena, &sketch, 1) : NULL});
        map_put(al->arena, &al->entry_of, id, slot = al->entries.count);
    }
    const Sketch *sketch = al->entries.at[slot - 1].sketch;
    if (!sketch || map_get(&al->tried, pair_key(function, slot))) return;
    map_put(al->arena, &al->tried, pair_key(function, slot), 1);
    VEC_PUSH(al->arena, &al->lists[function], (Candidate){id, sketch, .freedom = 1, .slot = slot - 1});
}

static U64Vec holders_of(Aligner *al, uint32_t key) {
    uint32_t at = map_get(&al->key_list, key);
    if (!at) {
        SketchId found[MOST_HOLDERS];
        uint32_t count = al->collection.holders(al->collection.context, key, found);
        VEC_PUSH(al->arena, &al->holder_lists, (U64Vec){count ? COPY(al->arena, found, count) : NULL, count});
        map_put(al->arena, &al->key_list, key, at = al->holder_lists.count);
    }
    return al->holder_lists.at[at - 1];
}

typedef struct {
    SketchId id;
    float votes;
} Tally;

static void retrieve(Aligner *al, Arena *scratch, uint32_t function, uint32_t wanted) {
    const FeatureVec *features = &al->query->sketches[function].features;
    VEC(Tally) tallies = {0};
    Map tally_of = {0};
    uint32_t keys[KEYS_ASKED];
    for (uint32_t count = features_strongest(features, KEYS_ASKED, keys); count--;) {
        const Feature *key = &features->at[keys[count]];
        U64Vec holders = holders_of(al, key->hash);
        float vote = (float)key->presence * logf((2.0f * MOST_HOLDERS) / (float)(holders.count + 1));
        VEC_EACH (id, &holders) KEYED_ITEM(scratch, &tally_of, &tallies, *id, (Tally){*id})->votes += vote;
    }
    /* The best so far stay in order at the front; few of the rest displace one. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < tallies.count; i++) {
        Tally tally = tallies.at[i];
        if (kept == wanted && tally.votes <= tallies.at[kept - 1].votes) continue;
        uint32_t at = kept < wanted ? kept++ : kept - 1;
        for (; at && tallies.at[at - 1].votes < tally.votes; at--) tallies.at[at] = tallies.at[at - 1];
        tallies.at[at] = tally;
    }
    for (uint32_t i = 0; i < kept; i++) propose(al, function, tallies.at[i].id);
}

void candidates_retrieve(Aligner *al, uint32_t wanted) {
    Arena *scratch = &al->query->program->pool.workers[0].scratch;
    for (uint32_t i = 0; i < al->query->count; i++) {
        arena_reset(scratch);
        retrieve(al, scratch, i, MAX(wanted, RETRIEVED));
    }
}

static bool is_open(const Aligner *al, uint32_t function, uint32_t file) {
    const CandidateVec *list = &al->lists[function];
    if (!al->query->sketches[function].features.count || list->count >= MOST_CANDIDATES) return false;
    for (uint32_t i = 0; i < al->compared[function]; i++)
        if (id_file(list->at[i].id) == file && list->at[i].belief > settled_belief) return false;
    return true;
}

/* Pairs an unsettled neighbour with the unclaimed ones on the other side; if those are many, only on equal labels. */
static void follow(Aligner *al, uint32_t function, Candidate partner) {
    uint32_t file = id_file(partner.id), unclaimed[RELATIONS] = {0}, count = 0;
    Link theirs[256];
    VEC_EACH (link, &partner.sketch->links) {
        uint32_t slot = map_get(&al->entry_of, sketch_id(file, link->function));
        if (count == COUNT_OF(theirs) || (slot && al->entries.at[slot - 1].belief > settled_belief)) continue;
        theirs[count++] = *link;
        unclaimed[link->relation]++;
    }
    VEC_EACH (ours, &al->query->sketches[function].links) {
        if (!unclaimed[ours->relation] || !is_open(al, ours->function, file)) continue;
        for (const Link *link = theirs; link < theirs + count; link++)
            if (link->relation == ours->relation && MAX(link->presence, ours->presence) == OWN &&
                (unclaimed[ours->relation] <= MOST_PAIRS_AT_ONE_LINK || link->label == ours->label))
                propose(al, ours->function, sketch_id(file, link->function));
    }
}

void candidates_from_neighbours(Aligner *al) {
    for (uint32_t function = 0; function < al->query->count; function++) {
        for (uint32_t i = 0; i < MIN(al->compared[function], FILES_FOLLOWED); i++)
            if (al->lists[function].at[i].belief > belief_to_follow) follow(al, function, al->lists[function].at[i]);
    }
}
