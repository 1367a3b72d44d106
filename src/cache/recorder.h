/* recorder.h: what making a record and freezing its result share. Private to src/cache. */
#pragma once
#include "cache/record.h"

typedef struct {
    const Mention *mention; /* the first */
    bool is_fixed;

} Name;

typedef struct {
    Arena *arena;
    const RecordSubject *subject;
    const Environs *around;
    VEC(Cluster) clusters; /* sorted and disjoint */
    VEC(Name) names;
    Map name_numbers; /* by their hashes, plus one */
    Map made_parts;   /* the hashes of the parts that those were made with */
    VEC(const Mention *) mentions;
    bool is_pinned, is_refused;
    bool fixes_all_names;
    Text frozen;
    VEC(Fix) fixes;
} Recorder;

uint16_t recorder_cluster(const Recorder *r, uint64_t address); /* that holds it, or NO_NUMBER */
void recorder_freeze(Recorder *r, const void *result);
