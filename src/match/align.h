/* align.h: for each function of a program, ranks the functions of a collection that it may be.
 * Candidates come from an inverted index and from the neighbours of likely pairs. Each is scored on its features, then
 * on whether its neighbours match too (after Co2FuLL, ASE 2025), and loses to a function with a better claim on it.
 * Memory: lives in `a`. Fails: raises what the collection raises, and ERR_BUDGET. */
#pragma once
#include "match/profile.h"

/* A file's number, then the function's index in that file. */
typedef uint64_t SketchId;
static inline SketchId sketch_id(uint32_t file, uint32_t function) { return (uint64_t)file << 32 | function; }
static inline uint32_t id_file(SketchId id) { return (uint32_t)(id >> 32); }
static inline uint32_t id_function(SketchId id) { return (uint32_t)id; }

/* Of a key that more functions have, only the first are looked at: a function may have any number of copies. */
enum { MOST_HOLDERS = 200 };

/* The first two are called from one thread. */
typedef struct {
    void *context;
    uint32_t (*holders)(void *context, uint32_t key, SketchId found[MOST_HOLDERS]);
    bool (*sketch)(void *context, Arena *a, SketchId id, Sketch *sketch); /* false if there is none */
    uint32_t (*size)(void *context, uint32_t file);                       /* in functions */
} Collection;

/* The functions of one program as a collection, whose file is number 0. */
Collection collection_of(Arena *a, const Profile *profile);

typedef struct {
    SketchId id;
    const Sketch *sketch;
    Likeness likeness;
    float context;     /* how well the neighbours agree, from 0 to 1 */
    float disagreeing; /* the weight of the neighbours whose partners are not neighbours */
    float score;       /* all the evidence, from 0 to 1 */
    float belief;      /* the chance that it is this function, if it is any in that file */
    float confidence;  /* the chance that its name is the right one */
    float freedom;     /* how far other functions leave it unclaimed, from 0 to 1 */
    uint32_t slot;     /* the same for all candidates with this id */
} Candidate;

typedef VEC(Candidate) CandidateVec;

/* One list for each of the profile's functions, best first; of equals, the first in the collection. Each list holds at
 * least `wanted` candidates if so many were found. */
CandidateVec *align(Arena *a, const Profile *query, Collection collection, uint32_t wanted);

/* The confidence from which a name is applied. */
#define CONFIDENT 0.98f

const Candidate *candidates_naming(const CandidateVec *list); /* the best that is confident and has a name, or NULL */
/* A symbol without the suffixes that compilers give to copies and parts of a function, such as ".isra.0". */
const char *symbol_stem(Arena *a, const char *name);
