/* A library's entry points often share a struct that they never pass to one another. A class is joined with a larger
 * one if their fields agree more than chance explains, which is counted in bits of information. Less is asked where the
 * two are parameters of neighbouring functions, which mostly come from one source file. */
#include "base/bits.h"
#include "types/solver.h"

/* Evidence, in quarters of a bit. The figures were fitted to the programs that the benchmark tunes on. */
enum {
    BIT = 4,
    LIKE_WORD = 1,
    LIKE_INT = 7,
    LIKE_NARROW = 14,
    LIKE_KIND = 3,      /* both hold pointers, or both numbers */
    LIKE_RARE_KIND = 6, /* floats, or functions */
    SAME_TARGET = 16,
    LIKE_TARGET_FIELD = 2,
    /* Against. */
    UNLIKE_KIND = 8,
    CONTINUATION = 4,
    PAST_END = 8,
    IN_GAP = 4,
    DENSE_GAP = 6, /* times the share of the model that its fields fill, up to IN_GAP */
    TAKEN_TWICE = 8,
    /* What a join needs. */
    BY_FIELDS = 24,
    ISOLATED_BY_FIELDS = 4,
    BY_NEIGHBOURS = 14,
    ISOLATED_BY_NEIGHBOURS = 2,
    BARE_BY_NEIGHBOURS = -4,
};

enum {
    TOLERANCE =
        8, /* agreements that outweigh a conflict; a field that would have two types takes three times as many */
    MOST_TARGET_FIELDS = 4,
    SAME_POSITION_VOTES = 8,
    PARTNER_VOTES = 16,
    LARGEST_LEAD = 16,
    STRANGER_VOTES = 64,

    MOST_CANDIDATES = 12,
    FARTHEST_NEIGHBOUR = 8, /* functions */
    FIRST_PARAMETERS = 3,
    EXTENT_RANKS = 32 * BIT,
    REFUSED = -(1 << 20),
};

typedef struct {
    uint32_t class, next;
} Holder;

typedef struct {
    Class *model;
    uint32_t votes;
} Candidate;

typedef struct {
    Solver *s;
    bool *is_isolated; /* for each class: it is only parameters, and nothing in view makes, loads or passes it */
    uint32_t reaching[EXTENT_RANKS + 1]; /* how many structs extend at least so far, by the logarithm of that */
    Map first_holder;                    /* a field's offset and size -> index + 1 of the latest class to have it */
    VEC(Holder) holders;
    Map partner_index; /* a class and two positions -> index + 1 */
    VEC(Candidate) partners;
} Models;

/* In units of BIT, of a number above 0. */
static int logarithm(uint32_t n) {
    unsigned whole = bit_length(n | 1) - 1;
    return (int)(whole * BIT + (uint32_t)((uint64_t)n * BIT >> whole) % BIT);
}

static uint32_t extent_rank(const Class *c) { return (uint32_t)logarithm((uint32_t)MAX(fields_extent(c), 1)); }

static void find_isolated(Models *m) {
    const Solver *s = m->s;
    bool *is_parameter = NEW(s->scratch, bool, s->variables.count);
    VEC_EACH (flow, &s->flows)
        if (flow->kind == FLOW_SAME) is_parameter[flow->from.variable] = true;
    VEC_EACH (port, &s->ports) is_parameter[port->variable] = true;
    m->is_isolated = memset(arena_reserve(s->scratch, s->variables.count, sizeof(bool)), true, s->variables.count);
    for (uint32_t v = 1; v < s->variables.count; v++)
        if (!is_parameter[v]) m->is_isolated[root_of(s, v)] = false;
    VEC_EACH (flow, &s->pending)
        if (flow->kind == FLOW_ARGUMENT && (is_moved(flow) || !m->is_isolated[root_of(s, flow->from.variable)]))
            m->is_isolated[root_of(s, flow->to)] = false;
}

static void join(Models *m, Class *model, Class *c) {
    bool *first = &m->is_isolated[model - m->s->classes], *second = &m->is_isolated[c - m->s->classes];
    *first = *second = *first && *second;
    solver_join(m->s, model, c);
}

/* Any struct is likely to have a word at any offset. */
static int evidence_of_field(const Solver *s, const Field *x, const Field *y) {
    int evidence = x->size == s->word ? LIKE_WORD : x->size >= 4 ? LIKE_INT : LIKE_NARROW;
    const Class *a = class_of(s, x->content), *b = class_of(s, y->content);
    unsigned both = a->seen & b->seen;
    if (both & (SEEN_FLOAT | SEEN_CALLED))
        evidence += LIKE_RARE_KIND;
    else if (x->size == s->word && a->seen && b->seen)
        evidence += is_pointer_class(a) == is_pointer_class(b) ? LIKE_KIND : -UNLIKE_KIND;
    if (a->fields.count < 2 || b->fields.count < 2) return evidence;
    return evidence +
           (a == b ? SAME_TARGET
                   : (int)MIN(fields_compare(s, a, b, false).agreements, MOST_TARGET_FIELDS) * LIKE_TARGET_FIELD);
}

/* That `c` is the same struct as `model`, from their fields alone. */
static int evidence_for(const Solver *s, const Class *model, const Class *c) {
    if (model == c || model->period != c->period || model->fields.count < MAX(c->fields.count, FEWEST_FIELDS))
        return REFUSED;
    Likeness likeness = fields_compare(s, model, c, true);
    if ((likeness.conflicts + 3 * likeness.doubts) * TOLERANCE > likeness.agreements) return REFUSED;
    int evidence = 0;
    int32_t extent = fields_extent(model);
    /* The fuller the model is, the less likely it is to lack a field. */
    int gap_cost = MIN(IN_GAP, (int)(model->fields.count * s->word) * DENSE_GAP / MAX(extent, 1));
    const Field *last = NULL;
    VEC_EACH (field, &c->fields) {
        if (field->offset < 0) return REFUSED;
        if (!field->size || field->size > 8) {
            evidence -= field->offset >= extent ? PAST_END : 0;
            continue;
        }
        const Field *same = fields_at(model, field->offset, field->size);
        /* A run of like fields says little more than its start. */
        bool continues = same && last && last->size == field->size && last->offset + last->size == field->offset;
        last = same;
        evidence += same ? evidence_of_field(s, field, same) - (continues && field->size < s->word ? CONTINUATION : 0)
                    : field->offset >= 2 * extent ? -4 * PAST_END
                    : field->offset >= extent     ? -PAST_END
                                                  : -gap_cost;
    }
    return evidence;
}

static uint64_t key_of(const Field *field) { return (uint64_t)(uint32_t)field->offset << 8 | field->size; }

/* Candidates are found by its last fields, which are the rarest. The more structs reach that far, the likelier it is
 * that one of them fits by chance. */
static Class *only_model(const Models *m, const Class *c) {
    Class *best = NULL;
    int most = REFUSED, second = REFUSED;
    REQUIRE(m->holders.at);
    for (uint32_t back = 1; back <= MIN(2, c->fields.count) && most <= 0; back++) {
        uint32_t at = map_get(&m->first_holder, key_of(&c->fields.at[c->fields.count - back]));
        for (unsigned tried = 0; at && tried < MOST_CANDIDATES; at = m->holders.at[at - 1].next, tried++) {
            Class *model = class_of(m->s, m->holders.at[at - 1].class);
            int evidence = model == best ? REFUSED : evidence_for(m->s, model, c);
            second = MAX(second, MIN(most, evidence));
            if (evidence > most) most = evidence, best = model;
        }
    }
    int needed =
        logarithm(m->reaching[extent_rank(c)]) + (m->is_isolated[c - m->s->classes] ? ISOLATED_BY_FIELDS : BY_FIELDS);
    return most >= needed && most > second ? best : NULL;
}

static int descending(const void *x, const void *y) { return COMPARE(*(const uint64_t *)y, *(const uint64_t *)x); }

static void join_by_fields(Models *m) {
    Solver *s = m->s;
    U64Vec order = {0};
    for (uint32_t v = 1; v < s->variables.count; v++) {
        uint32_t count = s->sketches[v].is_root ? s->sketches[v].field_count : 0;
        if (count >= FEWEST_FIELDS) m->reaching[extent_rank(&s->classes[v])]++;
        if (count >= FEWEST_FIELDS || (count && m->is_isolated[v]))
            VEC_PUSH(s->scratch, &order, (uint64_t)count << 32 | v);
    }
    for (uint32_t rank = EXTENT_RANKS; rank--;) m->reaching[rank] += m->reaching[rank + 1];
    VEC_SORT(&order, descending);
    VEC_PUSH(s->scratch, &m->holders, (Holder){0});
    VEC_EACH (each, &order) {
        Class *c = &s->classes[(uint32_t)*each];
        if (c->parent) continue;
        Class *model = c->known ? NULL : only_model(m, c);
        if (model) join(m, model, c);
        if (model || c->fields.count < FEWEST_FIELDS) continue;
        VEC_EACH (field, &c->fields) {
            VEC_PUSH(s->scratch, &m->holders, (Holder){(uint32_t)*each, map_get(&m->first_holder, key_of(field))});
            map_put(s->scratch, &m->first_holder, key_of(field), m->holders.count);
        }
    }
}

static uint32_t parameter_count(const Solver *s, uint32_t function) {
    bool is_defined = function < s->facts->functions.count && s->facts->functions.at[function].shape;
    return is_defined ? MIN(s->interfaces.at[function].signature->named_count, FIRST_PARAMETERS) : 0;
}

static Class *parameter_class(const Solver *s, uint32_t function, uint32_t index) {
    const Interface *interface = &s->interfaces.at[function];
    return &s->classes[root_of(s, s->ports.at[interface->first_port + index].variable)];
}

typedef struct {
    Candidate at[(2 * FARTHEST_NEIGHBOUR + 1) * FIRST_PARAMETERS];
    uint32_t count, votes;
} Candidates;

static bool is_model(const Solver *s, const Class *c) {
    Sketch sketch = s->sketches[c - s->classes];
    return sketch.field_count >= FEWEST_FIELDS && !sketch.is_known;
}

static uint64_t partner_key(const Solver *s, uint32_t function, uint32_t given, uint32_t wanted) {
    return ((uint64_t)(parameter_class(s, function, given) - s->classes) * FIRST_PARAMETERS + given) *
               FIRST_PARAMETERS +
           wanted;
}

/* Functions that take one struct in one position mostly agree in the others too. The majority is found after Boyer and
 * Moore, so its votes are its lead. */
static void find_partners(Models *m) {
    const Solver *s = m->s;
    for (uint32_t function = 0; function < s->facts->functions.count; function++)
        for (uint32_t count = parameter_count(s, function), given = 0; given < count; given++)
            for (uint32_t wanted = 0; wanted < count && is_model(s, parameter_class(s, function, given)); wanted++) {
                Class *model = parameter_class(s, function, wanted);
                if (wanted == given ||
                    (m->is_isolated[model - s->classes] && !is_number_class(model) && !is_model(s, model)))
                    continue;
                uint64_t key = partner_key(s, function, given, wanted);
                uint32_t index = map_get(&m->partner_index, key);
                if (!index) {
                    VEC_PUSH(s->scratch, &m->partners, (Candidate){0});
                    map_put(s->scratch, &m->partner_index, key, index = m->partners.count);
                }
                REQUIRE(m->partners.at);
                Candidate *leader = &m->partners.at[index - 1];
                if (!leader->votes) leader->model = model;
                leader->votes += leader->model == model ? 1 : -1;
            }
}

static void vote(Candidates *found, Class *model, uint32_t votes) {
    uint32_t at = 0;
    while (at < found->count && found->at[at].model != model) at++;
    if (at == found->count) found->at[found->count++] = (Candidate){model};
    found->at[at].votes += votes;
    found->votes += votes;
}

/* What the functions around take. A nearer one counts for more, and so does the same position. */
static void gather_neighbours(const Models *m, uint32_t function, uint32_t index, Candidates *found) {
    const Solver *s = m->s;
    const Class *c = parameter_class(s, function, index);
    for (uint32_t step = 1; step <= 2 * FARTHEST_NEIGHBOUR; step++) {
        uint32_t distance = (step + 1) / 2, other = step % 2 ? function - distance : function + distance;
        for (uint32_t i = 0; i < parameter_count(s, other); i++) {
            Class *model = parameter_class(s, other, i);
            uint32_t votes = (FARTHEST_NEIGHBOUR + 1 - distance) * (i == index ? SAME_POSITION_VOTES : 1);
            if (model == c) continue;
            if (is_model(s, model))
                vote(found, model, votes);
            else if (i == index && (is_number_class(model) || !m->is_isolated[model - s->classes]))
                found->votes += votes;
        }
    }
    for (uint32_t given = 0; given < parameter_count(s, function); given++) {
        uint32_t at = map_get(&m->partner_index, partner_key(s, function, given, index));
        if (!at) continue;
        Candidate leader = m->partners.at[at - 1];
        Class *model = class_of(s, (uint32_t)(leader.model - s->classes));
        if (leader.votes > 1 && is_model(s, model)) vote(found, model, MIN(leader.votes, LARGEST_LEAD) * PARTNER_VOTES);
    }
    found->votes += STRANGER_VOTES; /* for a struct that none of them takes */
}

static Class *neighbouring_model(const Models *m, uint32_t function, uint32_t index) {
    const Solver *s = m->s;
    const Class *c = parameter_class(s, function, index);
    Candidates found;
    found.count = found.votes = 0;
    gather_neighbours(m, function, index, &found);
    Class *best = NULL;
    int most = REFUSED;
    for (const Candidate *each = found.at; each < found.at + found.count; each++) {
        int evidence = evidence_for(s, each->model, c) + logarithm(each->votes) - logarithm(found.votes);
        for (uint32_t i = 0; i < parameter_count(s, function); i++)
            evidence -= parameter_class(s, function, i) == each->model ? TAKEN_TWICE : 0;
        if (evidence > most) most = evidence, best = each->model;
    }
    /* Few structs are that large, so it is unlikely to be one more. */
    int rarity = c->fields.count ? logarithm(m->reaching[0]) - logarithm(m->reaching[extent_rank(c)]) : 0;
    int needed = !c->fields.count                 ? BARE_BY_NEIGHBOURS
                 : m->is_isolated[c - s->classes] ? ISOLATED_BY_NEIGHBOURS
                                                  : BY_NEIGHBOURS;
    return most + rarity * 3 / 2 >= needed ? best : NULL;
}

/* A parameter that is only tested, or not used at all, is taken for a struct only in the first position. */
static bool may_be_struct(const Models *m, uint32_t function, uint32_t index) {
    const Solver *s = m->s;
    const Class *c = parameter_class(s, function, index);
    const Slot *slot = &s->interfaces.at[function].signature->params[index];
    if (c->known || c->period || is_number_class(c) || c->seen & SEEN_CALLED) return false;
    return c->fields.count ||
           (!index && m->is_isolated[c - s->classes] && slot->kind == SLOT_INTEGER && slot->bits == 8 * s->word);
}

/* Each join gives the next function a model, so a run of them is walked from both ends. */
static void join_by_neighbours(Models *m) {
    uint32_t count = m->s->facts->functions.count;
    for (uint32_t step = 0; step < 2 * count; step++) {
        uint32_t function = step < count ? step : 2 * count - 1 - step;
        for (uint32_t i = 0; i < parameter_count(m->s, function); i++) {
            Class *c = parameter_class(m->s, function, i);
            if (step >= count && !m->is_isolated[c - m->s->classes]) continue;
            Class *model = may_be_struct(m, function, i) ? neighbouring_model(m, function, i) : NULL;
            if (model) join(m, model, c);
        }
    }
}

void resemble_join(Solver *s, void (*settle)(Solver *s)) {
    Models m = {s};
    find_isolated(&m);
    join_by_fields(&m);
    settle(s);
    find_isolated(&m);
    find_partners(&m);
    join_by_neighbours(&m);
    settle(s);
}
