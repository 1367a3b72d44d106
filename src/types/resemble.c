/* A library's entry points often share a struct that they never pass to one another. A class is joined with a larger
 * one that has nearly all of its fields, if there is just one such, and those fields are unlikely to agree by chance.
 */
#include "types/solver.h"

enum {
    FEWEST_FIELDS = 3,
    LEAST_AGREEMENT = 4,
    COMMON_START = 4, /* words: most structs have some fields there */
    MOST_CANDIDATES = 12,
};

typedef struct {
    uint32_t class, next;
} Holder;

typedef struct {
    Solver *s;
    Map first_holder; /* a field's offset and size -> index + 1 of the latest class to have it */
    VEC(Holder) holders;
} Models;

static uint64_t key_of(const Field *field) { return (uint64_t)(uint32_t)field->offset << 8 | field->size; }

static uint32_t count_telling(const Solver *s, const Class *c) {
    uint32_t count = 0;
    VEC_EACH (field, &c->fields) count += field->size != s->word || field->offset >= COMMON_START * (int32_t)s->word;
    return count;
}

/* Candidates are found by its last fields, which are the rarest. */
static Class *only_model(const Models *m, const Class *c) {
    Class *best = NULL;
    uint32_t most = 0, second = 0;
    REQUIRE(m->holders.at);
    for (uint32_t back = 1; back <= 2 && !best; back++) {
        uint32_t at = map_get(&m->first_holder, key_of(&c->fields.at[c->fields.count - back]));
        for (unsigned tried = 0; at && tried < MOST_CANDIDATES; at = m->holders.at[at - 1].next, tried++) {
            Class *model = class_of(m->s, m->holders.at[at - 1].class);
            if (model == c || model == best || model->period != c->period) continue;
            Likeness likeness = fields_compare(m->s, model, c, true);
            if (likeness.conflicts || likeness.doubts || likeness.agreements < LEAST_AGREEMENT + 2 * likeness.unmatched)
                continue;
            second = MAX(second, MIN(most, likeness.agreements));
            if (likeness.agreements > most) most = likeness.agreements, best = model;
        }
    }
    return most > second ? best : NULL;
}

static int descending(const void *x, const void *y) { return COMPARE(*(const uint64_t *)y, *(const uint64_t *)x); }

void resemble_join_classes(Solver *s) {
    U64Vec order = {0};
    for (uint32_t v = 1; v < s->variables.count; v++)
        if (!s->classes[v].parent && s->classes[v].fields.count >= FEWEST_FIELDS)
            VEC_PUSH(s->scratch, &order, (uint64_t)s->classes[v].fields.count << 32 | v);
    VEC_SORT(&order, descending);
    Models m = {s};
    VEC_PUSH(s->scratch, &m.holders, (Holder){0});
    VEC_EACH (each, &order) {
        Class *c = &s->classes[(uint32_t)*each];
        if (c->parent) continue;
        Class *model = count_telling(s, c) >= 2 && !c->known ? only_model(&m, c) : NULL;
        if (model) {
            solver_join(s, model, c);
            continue;
        }
        VEC_EACH (field, &c->fields) {
            VEC_PUSH(s->scratch, &m.holders, (Holder){(uint32_t)*each, map_get(&m.first_holder, key_of(field))});
            map_put(s->scratch, &m.first_holder, key_of(field), m.holders.count);
        }
    }
}
