/* The store has each pack under the hash of its bytes, and under the key of each record the hash of its pack. */
#include "cache/shelf.h"

#include <xxhash.h>

enum { PACK_BYTES = 1 << 17, MOST_OFFERS = 64 };

typedef struct {
    _Alignas(16) uint64_t key;
    uint32_t size, unused;
} Heading;

struct Shelved {
    Stored record;
    const Shelved *earlier; /* with the same key */
};

Shelf shelf_open(Store *store, Arena *a) { return (Shelf){store, a, .lock = PTHREAD_MUTEX_INITIALIZER}; }

static void shelve(Shelf *s, uint64_t key, Stored record) {
    uint32_t number = map_get(&s->index, key);
    if (!number) {
        VEC_PUSH(s->arena, &s->latest, NULL);
        map_put(s->arena, &s->index, key, number = s->latest.count);
    }
    Shelved shelved = {record, s->latest.at[number - 1]};
    s->latest.at[number - 1] = COPY(s->arena, &shelved, 1);
}

static bool load_pack(Shelf *s, uint64_t name) {
    if (map_get(&s->loaded, name)) return false;
    map_put(s->arena, &s->loaded, name, 1);
    Stored found[STORE_WAYS];
    if (!store_get(s->store, s->arena, name, found)) return false;
    for (uint8_t *at = found->bytes; at < found->bytes + found->size;) {
        const Heading *heading = (const Heading *)at;
        shelve(s, heading->key, (Stored){at + sizeof *heading, heading->size});
        at += sizeof *heading + heading->size;
    }
    return true;
}

typedef struct {
    Shelf *shelf;
    uint64_t key;
    const Shelved *latest; /* of those that have been offered */
    bool is_present;
} Search;

static const Shelved *latest_of(const Shelf *s, uint64_t key) {
    uint32_t number = map_get(&s->index, key);
    return number ? s->latest.at[number - 1] : NULL;
}

static void find_more(void *context) {
    Search *search = context;
    Shelf *s = search->shelf;
    Stored names[STORE_WAYS];
    bool has_more = latest_of(s, search->key) != search->latest;
    uint32_t count = has_more ? 0 : store_get(s->store, s->arena, search->key, names);
    for (uint32_t i = 0; i < count && !has_more; i++)
        has_more = names[i].size == sizeof(uint64_t) && load_pack(s, *(const uint64_t *)names[i].bytes);
    search->latest = latest_of(s, search->key);
}

static void find_mark(void *context) {
    Search *search = context;
    Stored found[STORE_WAYS];
    search->is_present = store_get(search->shelf->store, search->shelf->arena, search->key, found);
}

static void exclusively(void (*work)(void *context), Search *search) {
    pthread_mutex_lock(&search->shelf->lock);
    Err err = err_try(work, search);
    pthread_mutex_unlock(&search->shelf->lock);
    if (err.code) err_raise(err.code, err.what);
}

bool shelf_offer(Shelf *shelf, uint64_t key, RecordTaker *accepts, void *context) {
    Search search = {shelf, key};
    for (unsigned offers = 0; offers < MOST_OFFERS;) {
        const Shelved *offered = search.latest;
        exclusively(find_more, &search);
        if (search.latest == offered) break;
        for (const Shelved *each = search.latest; each != offered && offers++ < MOST_OFFERS; each = each->earlier)
            if (accepts(context, each->record)) return true;
    }
    return false;
}

bool shelf_has_mark(Shelf *shelf, uint64_t mark) {
    Search search = {shelf, mark};
    exclusively(find_mark, &search);
    return search.is_present;
}

/* Gives the first record that did not fit. */
static const Fresh *write_pack(Store *store, Text *pack, const Fresh *first, const Fresh *end) {
    const Fresh *past = first;
    for (pack->count = 0; past < end && pack->count < PACK_BYTES; past++) {
        if (!past->record.size) continue;
        text_bytes(pack, (const char *)&(Heading){past->key, past->record.size}, sizeof(Heading));
        text_bytes(pack, (const char *)past->record.bytes, past->record.size);
    }
    uint64_t name = XXH3_64bits(pack->at, pack->count);
    if (pack->count) store_put(store, name, (Stored){(uint8_t *)pack->at, pack->count});
    Map listed = {0};
    for (const Fresh *each = first; each < past; each++) {
        if (each->mark) store_put(store, each->mark, (Stored){(uint8_t *)""});
        if (!each->record.size || map_get(&listed, each->key)) continue;
        map_put(pack->arena, &listed, each->key, 1);
        store_put(store, each->key, (Stored){(uint8_t *)&name, sizeof name});
    }
    return past;
}

void shelf_write(Store *store, Arena *scratch, const Fresh *records, uint32_t count) {
    const Fresh *end = records + count;
    while (records < end && !records->record.size && !records->mark) records++;
    if (records == end) return;
    Text pack = {.arena = scratch};
    store_begin(store, true);
    while (records < end) records = write_pack(store, &pack, records, end);
    store_end(store);
}
