#include "match/recognise.h"

typedef enum { UNKNOWN, PLAUSIBLE, CERTAIN } Standing;

enum { TELLING_SIZE = 128 }; /* a copy of so many bytes is the library's, even if that has it under two names */
static const float plausible_confidence = 0.5f;

static Standing standing_of(const Sketch *sketch, const CandidateVec *list) {
    Standing standing = UNKNOWN;
    VEC_EACH (c, list) {
        bool is_copy = sketch_same_code(sketch, c->sketch);
        if (c->confidence >= CONFIDENT || (is_copy && sketch->size >= TELLING_SIZE)) return CERTAIN;
        if (c->confidence >= plausible_confidence || is_copy) standing = PLAUSIBLE;
    }
    return standing;
}

/* A function that is too small to name is still the library's, unless the program's own code uses it. */
static Standing *settle(Arena *a, const Profile *profile, const CandidateVec *lists) {
    Standing *standings = NEW(a, Standing, profile->count);
    U32Vec own = {0};
    for (uint32_t i = 0; i < profile->count; i++) {
        standings[i] = standing_of(&profile->sketches[i], &lists[i]);
        if (standings[i] == PLAUSIBLE && profile->program->shapes.at[i].role == ROLE_MAIN) standings[i] = UNKNOWN;
        if (standings[i] == UNKNOWN) VEC_PUSH(a, &own, i);
    }
    while (own.count) {
        const Recipe *recipe = &profile->recipes[VEC_POP(&own)];
        VEC_EACH (step, &recipe->steps) {
            if (step->kind != STEP_FUNCTION || standings[step->number] != PLAUSIBLE) continue;
            standings[step->number] = UNKNOWN;
            VEC_PUSH(a, &own, step->number);
        }
    }
    return standings;
}

RecognisedVec recognise(Arena *keep, Arena *scratch, const Profile *profile, const CandidateVec *lists) {
    const Standing *standings = settle(scratch, profile, lists);
    RecognisedVec all = {0};
    for (uint32_t i = 0; i < profile->count; i++) {
        if (standings[i] == UNKNOWN) continue;
        const Candidate *named = candidates_naming(&lists[i]);

        VEC_PUSH(keep, &all,
                 (Recognised){profile->sketches[i].address, named ? symbol_stem(keep, named->sketch->name) : NULL,
                              named ? prototype_unpack(keep, named->sketch->prototype, profile->program->image.word)
                                    : NULL});
    }
    return all;
}
