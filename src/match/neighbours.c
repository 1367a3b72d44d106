#include "match/neighbours.h"

#include "match/lists.h"
#include "match/referent.h"

#include <math.h>

enum { MOST_LINKS_OF_A_KIND = 48, MOST_SHARERS = 6, WORDS_BETWEEN_ENTRIES = 8, MOST_NAMES = 4 };

static const float table_weight = 0.7f;
static const float sharing_weight = 0.5f;
static const float inlining_discount = 0.7f; /* a link that inlining would remove says less by its absence */
static const float popularity_power = 0.3f;

typedef struct {
    Profile *profile;
    Arena *arena;
    LinkVec *links; /* for each function */
} Linker;

static void add_link(Linker *l, uint32_t from, Link link, float weight) {
    link.weight = (uint8_t)MAX(MIN(weight, 1) * HEAVIEST, 1);
    if (from != link.function) VEC_PUSH(l->arena, &l->links[from], link);
}

static void link_uses(Linker *l, const float *inlined) {
    const Profile *profile = l->profile;
    float *users = NEW(l->arena, float, profile->count), *used = NEW(l->arena, float, profile->count);
    for (uint32_t i = 0; i < profile->count; i++) {
        VEC_EACH (link, &profile->sketches[i].links) {
            users[link->function] += (float)link->presence / OWN;
            used[i] += (float)link->presence / OWN;
        }
    }
    for (uint32_t i = 0; i < profile->count; i++) {
        VEC_EACH (link, &profile->sketches[i].links) {
            float kept = 1 - inlining_discount * inlined[link->function];
            add_link(l, i, *link, kept * powf(MAX(users[link->function], 1), -popularity_power));
            add_link(l, link->function, (Link){i, link->label, USED_BY, link->presence},
                     kept * powf(MAX(used[i], 1), -popularity_power));
        }
    }
}

static void add_name(Linker *l, Sketch *sketch, const Referent *name) {
    FeatureVec *features = &sketch->features;
    Feature feature = {recipe_string(name->text, name->size).hash | 1u << 27, OWN};
    if (!features->count || sketch_find(sketch, feature.hash)) return;
    VEC_PUSH(&l->profile->program->arena, features, feature);
    uint32_t at = features->count - 1;
    for (; at && features->at[at - 1].hash > feature.hash; at--) features->at[at] = features->at[at - 1];
    features->at[at] = feature;
}

static void link_tables(Linker *l) {
    const Program *p = l->profile->program;
    uint8_t *names = NEW(l->arena, uint8_t, l->profile->count);
    Referent function = {0}, name = {0};
    uint64_t function_place = 0, name_place = 0, reach = (uint64_t)WORDS_BETWEEN_ENTRIES * p->image.word;
    VEC_EACH (pointer, &p->facts.data->pointers) {
        if (pointer->kind == POINTER_DECLINED || pointer->kind == POINTER_UNKNOWN) continue;
        Referent entry = referent_at(p, pointer->anchor, (int32_t)pointer->offset);
        if (entry.kind == REFERS_TO_STRING && !(l->profile->without & DECANT_WITHOUT_STRINGS)) {
            name = entry;
            name_place = pointer->place;
        }
        if (entry.kind != REFERS_TO_FUNCTION) continue;
        if (name_place && pointer->place - name_place <= reach / 2 && names[entry.function] < MOST_NAMES) {
            names[entry.function]++;
            add_name(l, &l->profile->sketches[entry.function], &name);
        }
        if (function_place && pointer->place - function_place <= reach) {
            add_link(l, entry.function, (Link){function.function, 0, FOLLOWS, OWN}, table_weight);
            add_link(l, function.function, (Link){entry.function, 0, PRECEDES, OWN}, table_weight);
        }
        function = entry;
        function_place = pointer->place;
        name_place = 0;
    }
}

static void link_sharers(Linker *l) {
    VEC(U32Vec) groups = {0};
    Map group_of = {0};
    for (uint32_t i = 0; i < l->profile->count; i++) {
        VEC_EACH (address, &l->profile->recipes[i].variables) {
            U32Vec *group = KEYED_ITEM(l->arena, &group_of, &groups, *address, (U32Vec){0});
            if (!group->count || VEC_LAST(group) != i) VEC_PUSH(l->arena, group, i);
        }
    }
    VEC_EACH (group, &groups) {
        if (group->count > MOST_SHARERS) continue;
        VEC_EACH (from, group)
            VEC_EACH (to, group)
                add_link(l, *from, (Link){*to, 0, SHARES_DATA, OWN}, 2 * sharing_weight / (float)group->count);
    }
}

static int by_target(const void *left, const void *right) {
    const Link *x = left, *y = right;
    if (x->relation != y->relation) return COMPARE(x->relation, y->relation);
    return x->function != y->function ? COMPARE(x->function, y->function) : COMPARE(y->weight, x->weight);
}

static int by_strength(const void *left, const void *right) {
    const Link *x = left, *y = right;
    int order = COMPARE(y->presence * 256 + y->weight, x->presence * 256 + x->weight);
    return x->relation == y->relation && order ? order : by_target(left, right);
}

static void settle(void *context, Worker *worker, uint32_t index) {
    const Linker *l = context;
    LinkVec *links = &l->links[index];
    uint32_t kept = 0, of_relation[RELATIONS] = {0};
    if (links->count > MOST_LINKS_OF_A_KIND) {
        VEC_SORT(links, by_strength);
        VEC_EACH (link, links)
            if (of_relation[link->relation]++ < MOST_LINKS_OF_A_KIND) links->at[kept++] = *link;
        links->count = kept;
    }
    VEC_SORT(links, by_target);
    kept = 0;
    VEC_EACH (link, links)
        if (!kept || link->relation != links->at[kept - 1].relation || link->function != links->at[kept - 1].function)
            links->at[kept++] = *link;
    l->profile->sketches[index].links = (LinkVec){COPY(&worker->keep, links->at, kept), kept, kept};
}

void neighbours_link(Profile *profile, const float *inlined) {
    Arena *a = &profile->program->link_scratch;
    Linker l = {profile, a, NEW(a, LinkVec, profile->count)};
    link_uses(&l, inlined);
    link_tables(&l);
    link_sharers(&l);
    pool_run(&profile->program->pool, profile->count, settle, &l, NULL);
}
