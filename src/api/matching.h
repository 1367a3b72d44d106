/* matching.h: what the public calls for matching share. Private to src/api. All raise their errors. */
#pragma once
#include "api/handle.h"
#include "match/glossary.h"
#include "match/library.h"

struct DecantLibrary {
    Library store;
    Err unopened;
    Arena results;
};

/* Runs work(request) as one public call on a file and a library. */
DecantStatus library_call(DecantLibrary *library, Decant *d, void (*work)(void *request), void *request);
DecantLibraryFile library_file_listed(Arena *a, const LibraryFile *file);

/* The features of the whole file, which the handle keeps. */
const Profile *handle_profile(Decant *d, bool with_digests);

DecantFunction function_listed(const Program *p, uint32_t function);
/* The indices in the whole program of the selected functions, or of all but the stubs, in d->scratch. */
U32Vec selection_indices(Decant *d, DecantSelection selection);

/* A list of evidence under construction. Start one from its first two fields. */
typedef struct {
    Arena *arena;
    Glossary glossary;
    VEC(DecantEvidence) worded;
    uint32_t listed[FEATURE_KIND_COUNT], wordless[FEATURE_KIND_COUNT];
} Witness;

void witness_feature(Witness *w, uint32_t hash); /* one of the function's */
void witness_neighbour(Witness *w, Relation relation, const char *name);
DecantEvidenceList witness_list(Witness *w);
