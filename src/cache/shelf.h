/* shelf.h: the records of one phase, read from the store and written to it in packs. Neighbouring functions share a
 * pack, so a run reads a few large blocks, and looks a key up in the file only if none of those has a record that
 * holds. Private to src/cache. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/map.h"
#include "base/text.h"
#include "cache/store.h"

#include <pthread.h>

typedef struct Shelved Shelved;

typedef struct {
    Store *store;
    Arena *arena;
    Map loaded; /* the keys of the packs */
    Map index;  /* key -> index in `latest` + 1 */
    VEC(const Shelved *) latest;
    pthread_mutex_t lock;
} Shelf;

/* Use it between store_begin and store_end. Nothing else may use the arena while threads do. */
Shelf shelf_open(Store *store, Arena *a);

/* These two may be called from many threads. The first offers the key's records until one is accepted. */
typedef bool RecordTaker(void *context, Stored record);
bool shelf_offer(Shelf *shelf, uint64_t key, RecordTaker *accepts, void *context);
bool shelf_has_mark(Shelf *shelf, uint64_t mark);

typedef struct {
    uint64_t key;
    uint64_t mark; /* to be left for shelf_has_mark, or 0 */
    Stored record; /* may be empty */
} Fresh;

/* In one transaction of its own. */
void shelf_write(Store *store, Arena *scratch, const Fresh *records, uint32_t count);
