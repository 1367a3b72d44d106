/* The chance that a candidate's name is right: a logistic model, fitted on the benchmark's tuning half with queries
 * from inside and outside the library. */
#include "match/aligner.h"

#include <math.h>

typedef enum { BIAS, SCORE, SIMILARITY, LEAD, EVIDENCE, ODDS, SUPPORT, SIGNALS } Signal;
static const float coefficients[SIGNALS] = {-9, 6, 2, 1, 0.5f, 0.4f, 2};

static const float clear_lead = 0.02f;
static const float supporting_score = 0.5f;

static size_t stem_length(const char *name) {
    static const char *const suffixes[] = {".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));)
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (!strncmp(dot, suffixes[i], strlen(suffixes[i]))) return (size_t)(dot - name);
    return strlen(name);
}

const char *symbol_stem(Arena *a, const char *name) { return arena_string(a, name, stem_length(name)); }

/* Another file's copy of the same function is no rival, and where a name is missing it may be one. */
static bool are_rivals(const Candidate *x, const Candidate *y) {
    const char *first = x->sketch->name, *second = y->sketch->name;
    if (!first || !second) return id_file(x->id) == id_file(y->id);
    return stem_length(first) != stem_length(second) || strncmp(first, second, stem_length(first));
}

static float best_rival(const CandidateVec *list, const Candidate *c) {
    VEC_EACH (other, list)
        if (other != c && are_rivals(other, c)) return other->score;
    return 0;
}

const Candidate *candidates_naming(const CandidateVec *list) {
    VEC_EACH (c, list)
        if (c->sketch->name && c->confidence >= CONFIDENT) return c;
    return NULL;
}

static float confidence(const CandidateVec *list, const Candidate *c, uint32_t supporters) {
    float lead = c->score - best_rival(list, c), belief = MAX(MIN(c->belief, 0.9999f), 0.0001f);
    const float signals[SIGNALS] = {
        [BIAS] = 1,
        [SCORE] = c->score,
        [SIMILARITY] = c->likeness.similarity,
        [LEAD] = copysignf(log1pf(fabsf(lead) / clear_lead), lead),
        [EVIDENCE] = log1pf(c->likeness.shared),
        [ODDS] = logf(belief / (1 - belief)),
        [SUPPORT] = (float)supporters / ((float)supporters + 10),
    };
    float sum = 0;
    for (Signal signal = 0; signal < SIGNALS; signal++) sum += coefficients[signal] * signals[signal];
    float chance = 1 / (1 + expf(-sum));
    return lead > 0 ? chance : MIN(chance, 0.5f);
}

static bool supports(const Candidate *c) {
    return c->belief > 0.9f && c->score > supporting_score && c->likeness.shared > 4 * HEAVIEST;
}

void confidence_assign(Aligner *al) {
    const CandidateVec *end = al->lists + al->query->count;
    Map supporters = {0}; /* file -> how many substantial functions clearly have a partner there */
    for (const CandidateVec *list = al->lists; list < end; list++)
        VEC_EACH (c, list)
            if (supports(c)) map_put(al->arena, &supporters, id_file(c->id), map_get(&supporters, id_file(c->id)) + 1);
    for (const CandidateVec *list = al->lists; list < end; list++)
        VEC_EACH (c, list) c->confidence = confidence(list, c, map_get(&supporters, id_file(c->id)) - supports(c));
}
