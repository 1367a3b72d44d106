/* store.h: the cache's file: blocks of bytes under 64-bit keys, in SQLite.
 * Nothing in it is trusted. A block that fails its checksum is absent; a file that is damaged, or that another build
 * wrote, starts again empty; and one that is locked or cannot be written is done without. One thread at a time. */
#pragma once
#include "base/arena.h"

typedef struct Store Store;

typedef struct {
    uint8_t *bytes; /* aligned to 16 */
    uint32_t size;
} Stored;

enum { STORE_WAYS = 8 }; /* a key may have this many blocks, and then loses the oldest */

/* Fails: only if the path holds something that is not a cache, or cannot be made one. Close it otherwise. */
MUST_CHECK Err store_open(const char *path, uint64_t identity, Store **store);
void store_close(Store *store); /* accepts NULL */

/* Gets and puts between these two are one transaction. */
void store_begin(Store *store, bool writes);
void store_end(Store *store);
uint32_t store_get(Store *store, Arena *a, uint64_t key, Stored found[STORE_WAYS]); /* the newest first; how many */
void store_put(Store *store, uint64_t key, Stored block);
void store_drop(Store *store, uint64_t key);   /* all its blocks */
const char *store_trouble(const Store *store); /* why it was rebuilt or done without, or NULL */
