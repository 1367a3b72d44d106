/* recorder.h: what making a record and freezing its result share. Private to src/cache. */
#pragma once
#include "base/dictionary.h"
#include "cache/record.h"

typedef struct {
    Arena *arena;
    const RecordSubject *subject;
    const Environs *around;
    VEC(Cluster) clusters; /* sorted and disjoint */
    Dictionary names;      /* made ones -> index + 1 */
    Dictionary made_parts; /* of those */
    VEC(const CType *) structs;
    bool is_pinned, is_refused;
    Text frozen;
    VEC(Fix) fixes;
} Recorder;

uint32_t recorder_cluster(const Recorder *r, uint64_t address); /* that holds it, or NO_CLUSTER */
void recorder_freeze(Recorder *r, const void *result);
