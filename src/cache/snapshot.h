/* snapshot.h: a struct and all that it leads to, as one block in the store. What was shared stays so, and may be
 * cyclic. Unlike a record it holds only for the very same input, which the key must stand for. Fails: raises
 * ERR_BUDGET. */
#pragma once
#include "cache/cache.h"
#include "cache/layout.h"

/* Replaces any under that key. Does nothing if the layouts cannot follow one of its pointers. */
void snapshot_keep(const Cache *cache, Arena *scratch, uint64_t key, const Layout *layout, const void *object);
void *snapshot_recall(const Cache *cache, Arena *a, uint64_t key); /* in `a`; NULL if there is none */
