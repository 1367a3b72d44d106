/* A library's entry points often share a struct that they never pass to one another. A class is joined with a larger
 * one that has nearly all of its fields, if there is just one such, and those fields are unlikely to agree by chance.
 * Less is asked where the two are parameters of neighbouring functions, which mostly come from one source file. */
#include "types/solver.h"

enum {
    FEWEST_FIELDS = 3,
    LEAST_AGREEMENT = 4,
    COMMON_START = 4, /* words: most structs have some fields there */
    MOST_CANDIDATES = 12,
    FARTHEST_NEIGHBOUR = 4, /* functions */
    FIRST_PARAMETERS = 3,
    LARGE_MODEL = 12, /* fields */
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

static Class *parameter_class(const Solver *s, uint32_t function, uint32_t index) {
    const Interface *interface = &s->interfaces.at[function];
    return class_of(s, s->ports.at[interface->first_port + index].variable);
}

/* What starts with a few words fits almost any struct. */
static bool is_distinct(const Solver *s, const Class *c) {
    return c->fields.count && c->fields.at[0].offset >= 0 &&
           (VEC_LAST(&c->fields).offset >= 2 * (int32_t)s->word || c->fields.count >= FEWEST_FIELDS);
}

static bool is_part_of(const Solver *s, const Class *c, const Class *model) {
    if (model == c || model->period != c->period || model->fields.count < MAX(c->fields.count, FEWEST_FIELDS))
        return false;
    Likeness likeness = fields_compare(s, model, c, true);
    bool lies_within = VEC_LAST(&c->fields).offset <= VEC_LAST(&model->fields).offset;
    bool fills_gaps =
        lies_within && model->fields.count >= LARGE_MODEL && c->fields.at[0].offset >= LARGE_MODEL * (int32_t)s->word;
    return !likeness.conflicts && !likeness.doubts && (likeness.agreements > 2 * likeness.unmatched || fills_gaps);
}

static Class *neighbouring_model(const Solver *s, uint32_t function, const Class *c) {
    for (uint32_t step = 1; step <= 2 * FARTHEST_NEIGHBOUR; step++) {
        uint32_t other = step % 2 ? function - (step + 1) / 2 : function + step / 2;
        if (other >= s->facts->functions.count || !s->facts->functions.at[other].shape) continue;
        for (uint32_t i = 0; i < MIN(s->interfaces.at[other].signature->named_count, FIRST_PARAMETERS); i++)
            if (is_part_of(s, c, parameter_class(s, other, i))) return parameter_class(s, other, i);
    }
    return NULL;
}

void resemble_join_neighbours(Solver *s) {
    for (uint32_t function = 0; function < s->facts->functions.count && s->facts->functions.at[function].shape;
         function++)
        for (uint32_t i = 0; i < MIN(s->interfaces.at[function].signature->named_count, FIRST_PARAMETERS); i++) {
            Class *c = parameter_class(s, function, i);
            if (c->known || c->fields.count > LARGE_MODEL || !is_distinct(s, c)) continue;
            Class *model = neighbouring_model(s, function, c);
            if (model && !model->known) solver_join(s, model, c);
        }
}
