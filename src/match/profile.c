#include "match/profile.h"

#include "match/neighbours.h"
#include "match/observe.h"
#include "x86/fingerprint.h"

#include <math.h>

enum { MOST_BORROWED = 160, MOST_KEYS = 64 };

/* The chance that a callee is inlined in some build. */
static const float chance_if_called_once = 0.72f;
static const float chance_if_tiny = 0.9f;
static const float steps_at_half_chance = 60.0f;
static const float chance_in_wrapper = 0.95f;
static const float wrapper_steps = 30.0f;
static const float least_chance = 0.15f;
/* A feature's rarity is judged as if the file had this many more functions, so that small files are like large ones. */
static const float functions_assumed = 200.0f;
static const float weight_scale = 3.0f;

typedef struct {
    Profile *profile;
    Callees callees;
    uint32_t *frequency; /* the sum of a feature's presence over the file, by the low bits of its hash */
    uint32_t frequency_mask;
} Job;

static void lift_one(void *context, Worker *worker, uint32_t index) {
    Profile *profile = context;
    const Program *p = profile->program;
    FunctionRole role = p->shapes.at[index].role;
    if (profile->digests && role != ROLE_STUB)
        profile->digests[index] = digest_of_bytes(&p->image, &p->shapes.at[index]);
    if (role == ROLE_STUB || role == ROLE_PC_THUNK) return;
    FactReader reader = {&p->facts, &worker->scratch};
    DecantStage stage = profile->without & DECANT_WITHOUT_OPTIMISER ? DECANT_STAGE_SSA : DECANT_STAGE_OPTIMISED;
    Func *f = program_lift(p, &worker->scratch, &reader, index, stage);
    profile->recipes[index] = recipe_make(&worker->keep, p, f, !(profile->without & DECANT_WITHOUT_STRINGS));
    if (profile->digests) profile->digests[index] = digest_make(&worker->keep, p, f);
}

static float *inlining_chances(const Profile *profile) {
    Program *p = profile->program;
    uint32_t *calls = NEW(&p->arena, uint32_t, profile->count);
    for (const Recipe *recipe = profile->recipes; recipe < profile->recipes + profile->count; recipe++)
        VEC_EACH (step, &recipe->steps)
            if (step->kind == STEP_CALL && recipe->steps.at[step->x].kind == STEP_FUNCTION)
                calls[recipe->steps.at[step->x].number]++;
    float *chances = NEW(&p->arena, float, profile->count);
    for (uint32_t i = 0; i < profile->count; i++) {
        float size = (float)profile->recipes[i].steps.count / steps_at_half_chance;
        chances[i] = MAX(chance_if_tiny / (1 + size * size), least_chance);
        if (calls[i] == 1 && !p->shapes.at[i].address_taken) chances[i] = MAX(chances[i], chance_if_called_once);
    }
    return chances;
}

/* A wrapper is known by what it wraps, and a compiler splits a function into a guard and the rest. */
static float *absorbing_chances(const Profile *profile) {
    float *chances = NEW(&profile->program->arena, float, profile->count);
    for (uint32_t i = 0; i < profile->count; i++) {
        float size = (float)profile->recipes[i].steps.count / wrapper_steps;
        chances[i] = chance_in_wrapper / (1 + size * size);
    }
    return chances;
}

/* Keeps the function's own features and the likeliest of its callees'. */
static void drop_faint(FeatureVec *features) {
    uint32_t with_presence[OWN + 1] = {0}, kept = 0;
    VEC_EACH (feature, features) with_presence[feature->presence]++;
    uint32_t room = MOST_BORROWED + with_presence[OWN];
    unsigned least = OWN - 1;
    for (; least && (with_presence[least] <= room || least > OWN / 2); least--) room -= MIN(room, with_presence[least]);
    VEC_EACH (feature, features) {
        bool is_sampled = feature->presence == least && (feature->hash & 0xffff) % with_presence[least] < room;
        if (feature->presence > least || is_sampled) features->at[kept++] = *feature;
    }
    features->count = kept;
}

/* A radix sort: with qsort this step would cost more than all the rest. */
static Feature *sorted_by_hash(Arena *keep, FeatureVec *features) {
    Feature *result = NEW(keep, Feature, features->count), *from = features->at, *to = result;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        uint32_t next[257] = {0};
        for (uint32_t i = 0; i < features->count; i++) next[(from[i].hash >> shift & 255) + 1]++;
        for (unsigned digit = 0; digit < 255; digit++) next[digit + 1] += next[digit];
        for (uint32_t i = 0; i < features->count; i++) to[next[from[i].hash >> shift & 255]++] = from[i];
        Feature *filled = to;
        to = from;
        from = filled;
    }
    return memcpy(result, from, features->count * sizeof *result);
}

static void sketch_one(void *context, Worker *worker, uint32_t index) {
    const Job *job = context;
    Sketch seen = {0}, *sketch = &job->profile->sketches[index];
    observe(&worker->scratch, &job->callees, index, &seen);
    if (!seen.features.count) return;
    drop_faint(&seen.features);
    const Image *image = &job->profile->program->image;
    size_t available = 0;
    const uint8_t *bytes = image_bytes(image, sketch->address, &available);
    uint32_t code = fingerprint(image->word, bytes, MIN(available, sketch->size));
    VEC_PUSH(&worker->scratch, &seen.features, (Feature){feature_hash(FEATURE_CODE, LEVEL_EXACT, code), OWN});
    sketch->features = (FeatureVec){sorted_by_hash(&worker->keep, &seen.features), seen.features.count};
    sketch->links = (LinkVec){COPY(&worker->keep, seen.links.at, seen.links.count), seen.links.count, seen.links.count};
}

static void count_frequencies(Job *job) {
    const Profile *profile = job->profile;
    const Sketch *end = profile->sketches + profile->count;
    uint64_t total = 0;
    for (const Sketch *sketch = profile->sketches; sketch < end; sketch++) total += sketch->features.count;
    job->frequency_mask = (uint32_t)bits_mask(MIN(bit_length(total) + 1, 26));
    job->frequency = NEW(&profile->program->link_scratch, uint32_t, job->frequency_mask + 1);
    for (const Sketch *sketch = profile->sketches; sketch < end; sketch++)
        VEC_EACH (feature, &sketch->features)
            job->frequency[feature->hash & job->frequency_mask] += feature->presence * feature->presence / OWN;
}

static void weigh_one(void *context, Worker *worker, uint32_t index) {
#define AS_WEIGHTS(name, text, exact, local) {exact, local},
    static const float kind_weights[][LEVELS] = {FEATURE_KINDS(AS_WEIGHTS)};
    (void)worker;
    const Job *job = context;
    FeatureVec *features = &job->profile->sketches[index].features;
    VEC_EACH (feature, features) {
        float functions = (float)job->frequency[feature->hash & job->frequency_mask] / OWN;
        float rarity = logf(((float)job->profile->count + functions_assumed) / (functions + 1));
        float weight = weight_scale * rarity * kind_weights[feature_kind(feature->hash)][feature_level(feature->hash)];
        feature->weight = (uint8_t)MAX(MIN(weight, HEAVIEST), 1);
    }
    job->profile->sketches[index].need = sketch_need(features);
    uint32_t keys[MOST_KEYS];
    for (uint32_t count = features_strongest(features, MOST_KEYS, keys); count--;)
        features->at[keys[count]].is_key = features->at[keys[count]].presence > OWN / 2;
}

/* A compiler's copy of a function, such as f.isra.0, has other parameters than the source declares. */
static Sketch blank_sketch(Program *p, const Shape *shape) {
    const Symbol *symbol = image_symbol(&p->image, shape->address);
    const Declaration *declared = declared_find(&p->facts.declared, shape->address);
    Sketch sketch = {shape->address, shape->size,
                     symbol && *symbol->name ? symbol->name
                     : declared              ? declared->name
                                             : NULL};
    if (declared && declared->type && sketch.name && !strchr(sketch.name, '.'))
        sketch.prototype = prototype_pack(&p->arena, declared->type, p->image.word);
    return sketch;
}

static void sketch_all(Profile *profile) {
    Program *p = profile->program;
    profile->sketches = NEW(&p->arena, Sketch, profile->count);
    for (uint32_t i = 0; i < profile->count; i++) profile->sketches[i] = blank_sketch(p, &p->shapes.at[i]);
    Job job = {profile, {profile->recipes, inlining_chances(profile), absorbing_chances(profile)}};
    program_run(p, "features", profile->count, sketch_one, &job, NEW(&p->arena, Err, profile->count));
    neighbours_link(profile, job.callees.inlined);
    count_frequencies(&job);
    pool_run(&p->pool, profile->count, weigh_one, &job, NULL);
    arena_free(&p->link_scratch);
}

Profile profile_make(Program *p, unsigned without, bool with_digests) {
    uint32_t count = p->shapes.count;
    Profile profile = {p, without, count, .recipes = NEW(&p->arena, Recipe, count),
                       .digests = with_digests ? NEW(&p->arena, Digest, count) : NULL};
    program_run(p, "lifting", count, lift_one, &profile, NEW(&p->arena, Err, count));
    sketch_all(&profile);
    return profile;
}

bool profile_is_permanent(const Profile *profile, uint32_t function) {
    if (profile->program->shapes.at[function].address_taken) return true;
    VEC_EACH (link, &profile->sketches[function].links)
        if (link->relation == USED_BY && link->presence == OWN) return false;
    return true;
}
