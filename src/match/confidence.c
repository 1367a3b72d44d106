/* The chance that a candidate's name is right: a logistic model, fitted on the benchmark's tuning half with queries
 * from inside and outside the library. */
#include "match/aligner.h"

#include <math.h>

typedef enum {
    BIAS,
    SCORE,
    SIMILARITY,
    LEAD,
    EVIDENCE,
    ODDS,
    DISAGREEING,
    UNEXPLAINED,
    SAME_INTERFACE,
    SUPPORT,
    OTHER_BUILD,
    SOLE_COPY,
    COPY_SIZE,
    SIGNAL_COUNT
} Signal;

static const float coefficients[SIGNAL_COUNT] = {
    [BIAS] = -6.08f,          [SCORE] = 5.75f,   [SIMILARITY] = -6.46f,  [LEAD] = 0.70f,
    [EVIDENCE] = 0.62f,       [ODDS] = 0.40f,    [DISAGREEING] = -0.56f, [UNEXPLAINED] = -0.27f,
    [SAME_INTERFACE] = 0.85f, [SUPPORT] = 3.94f, [OTHER_BUILD] = -3.80f, [SOLE_COPY] = 1.21f,
    [COPY_SIZE] = 1.35f,
};

static const float clear_lead = 0.02f;
static const float hopeless_lead = -0.25f;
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

static const Candidate *best_rival(const CandidateVec *list, const Candidate *c) {
    VEC_EACH (other, list)
        if (other != c && are_rivals(other, c)) return other;
    return NULL;
}

const Candidate *candidates_naming(const CandidateVec *list) {
    VEC_EACH (c, list)
        if (c->sketch->name && c->confidence >= CONFIDENT) return c;
    return NULL;
}

typedef struct {
    float weight; /* of a function's own features that another lacks */
    bool has_parameter;
} Surplus;

static Surplus surplus(const Sketch *ours, const Sketch *theirs) {
    Surplus result = {0};
    const Feature *other = theirs->features.at, *end = other + theirs->features.count;
    VEC_EACH (feature, &ours->features) {
        while (other < end && other->hash < feature->hash) other++;
        if (feature->presence != OWN || (other < end && other->hash == feature->hash)) continue;
        result.weight += (float)feature->weight;
        result.has_parameter |= feature_kind(feature->hash) == FEATURE_INTERFACE;
    }
    return result;
}

static bool supports(const Candidate *c) {
    return c->belief > 0.9f && c->score > supporting_score && c->likeness.shared > 4 * HEAVIEST;
}

typedef struct {
    const Aligner *aligner;
    Map supporters; /* file -> how many substantial functions clearly have a partner there */
    Map copies;     /* file -> how many of those have the same machine code */
} Judge;

/* How sure it is that the program holds code from that file at all. A small file needs fewer witnesses. */
static float support(const Judge *judge, const Candidate *c) {
    const Aligner *al = judge->aligner;
    float supporters = (float)(map_get(&judge->supporters, id_file(c->id)) - supports(c));
    uint32_t size = MIN(al->collection.size(al->collection.context, id_file(c->id)), al->query->count);
    return supporters / (supporters + MIN(1 + (float)size / 20, 10));
}

static float confidence(const Judge *judge, uint32_t function, const Candidate *c) {
    const Aligner *al = judge->aligner;
    const Sketch *sketch = &al->query->sketches[function];
    const Candidate *rival = best_rival(&al->lists[function], c);
    bool is_copy = sketch_same_code(sketch, c->sketch);
    bool is_sole_copy = is_copy && !(rival && sketch_same_code(sketch, rival->sketch));
    float copied =
        (float)map_get(&judge->copies, id_file(c->id)) / (float)(map_get(&judge->supporters, id_file(c->id)) + 1);
    float lead = c->score - (rival ? rival->score : 0), belief = MAX(MIN(c->belief, 0.9999f), 0.0001f);
    if (lead < hopeless_lead) return 0;
    Surplus ours = surplus(sketch, c->sketch), theirs = surplus(c->sketch, sketch);
    const float signals[SIGNAL_COUNT] = {
        [BIAS] = 1,
        [SCORE] = c->score,
        [SIMILARITY] = c->likeness.similarity,
        [LEAD] = copysignf(log1pf(fabsf(lead) / clear_lead), lead),
        [EVIDENCE] = log1pf(c->likeness.shared),
        [ODDS] = logf(belief / (1 - belief)),

        [DISAGREEING] = log1pf(c->disagreeing),
        [UNEXPLAINED] = log1pf(theirs.weight / HEAVIEST),
        [SAME_INTERFACE] = !ours.has_parameter && !theirs.has_parameter,
        [SUPPORT] = support(judge, c),
        [OTHER_BUILD] = is_copy ? 0 : copied,
        [SOLE_COPY] = is_sole_copy ? copied : 0,
        [COPY_SIZE] = is_sole_copy ? log1pf((float)sketch->size / 32) : 0,
    };
    float sum = 0;
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++) sum += coefficients[signal] * signals[signal];
    float chance = 1 / (1 + expf(-sum));
    return lead > 0 ? chance : MIN(chance, 0.5f);
}

static void judge_one(void *context, Worker *worker, uint32_t function) {
    (void)worker;
    const Judge *judge = context;
    VEC_EACH (c, &judge->aligner->lists[function]) c->confidence = confidence(judge, function, c);
}

void confidence_assign(Aligner *al) {
    Judge judge = {al};
    for (uint32_t function = 0; function < al->query->count; function++) {
        VEC_EACH (c, &al->lists[function]) {
            uint32_t file = id_file(c->id);
            if (!supports(c)) continue;
            map_put(al->arena, &judge.supporters, file, map_get(&judge.supporters, file) + 1);
            if (sketch_same_code(&al->query->sketches[function], c->sketch))
                map_put(al->arena, &judge.copies, file, map_get(&judge.copies, file) + 1);
        }
    }
    pool_run(&al->query->program->pool, al->query->count, judge_one, &judge, NULL);
}
