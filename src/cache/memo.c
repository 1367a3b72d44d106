/* After Sathyanathan et al., "Incremental Whole Program Optimization and Compilation" (CGO 2017): a checksum finds the
 * functions that changed, and the recorded dependencies those that are affected. */
#include "cache/memo.h"

#include "cache/record.h"

#include <xxhash.h>

typedef struct {
    Fingerprint code;
    uint64_t key;
    Record *candidates;
    uint32_t candidate_count;
    bool is_known; /* the cache has met its code */
    Record fresh;
} Entry;

struct Memo {
    const Cache *cache;
    const Phase *phase;
    Answers answers;
    uint8_t *fates;
    Entry *entries;
    Pool *pool;
    Arena *journals, *records; /* one of each for each worker, whose own scratch the work may reset */
};

/* Many functions have the same code, so the key also has what that refers to. */
static void find_key(void *context, Worker *worker, uint32_t task) {
    Memo *m = context;
    const Answers *answers = &m->answers;
    uint32_t function = m->phase->functions[task];
    Entry *entry = &m->entries[task];
    Text bytes = {.arena = &worker->scratch};
    entry->code = answers_code(answers, &bytes, answers->around.facts->functions.at[function].shape);
    entry->code.addresses.at = COPY(&worker->keep, entry->code.addresses.at, entry->code.addresses.count);
    uint64_t key = XXH3_64bits_withSeed(m->phase->name, strlen(m->phase->name), answers->setting);
    key = record_chain(record_chain(key, entry->code.hash), answers->own[function].hash);
    enum { MOST_REFERENCES = 8 };
    for (uint32_t i = 1; i < MIN(entry->code.addresses.count, MOST_REFERENCES); i++) {
        uint64_t address = entry->code.addresses.at[i];
        uint64_t hash = answers_ask(answers, &bytes, (Question){address, .kind = ASK_FUNCTION}, NULL).hash;
        key = record_chain(key, hash ? hash
                                     : answers_ask(answers, &bytes, (Question){address, .kind = ASK_DATUM}, NULL).hash);
    }
    entry->key = key;
}

Memo *memo_open(Arena *a, Pool *pool, const Cache *cache, const Image *image, const Facts *facts, const Phase *phase,
                uint8_t *fates) {
    Memo *m = NEW(a, Memo, 1);
    *m = (Memo){cache,
                phase,
                answers_prepare(a, image, facts, cache->self, &phase->extras),
                .entries = NEW(a, Entry, phase->count),
                pool,
                NEW(a, Arena, pool->count),
                NEW(a, Arena, pool->count)};
    m->fates = fates;
    if (!m->answers.setting) return m;
    pool_run(pool, phase->count, find_key, m, NULL);
    store_begin(cache->store, false);
    for (Entry *entry = m->entries; entry < m->entries + phase->count; entry++) {
        Stored found[STORE_WAYS];
        entry->candidate_count = store_get(cache->store, a, entry->key, found);
        entry->candidates = COPY(a, found, entry->candidate_count);
        entry->is_known = entry->candidate_count || store_get(cache->store, a, entry->code.hash, found);
    }
    store_end(cache->store);
    return m;
}

void memo_task(void *memo, Worker *worker, uint32_t task) {
    Memo *m = memo;
    const Phase *phase = m->phase;
    Entry *entry = &m->entries[task];
    uint32_t function = phase->functions[task];
    RecordSubject subject = {&m->answers, function, &entry->code, phase->layout};
    void *result = (char *)phase->results + (size_t)function * phase->layout->size;
    uint8_t *fate = &m->fates[function];
    *fate = MAX(*fate, FATE_REUSED);
    for (uint32_t i = 0; i < entry->candidate_count; i++)
        if (record_replay(&subject, &worker->scratch, entry->candidates[i], result)) return;
    *fate = MAX(*fate, entry->is_known ? FATE_AFFECTED : FATE_CHANGED);
    arena_reset(&worker->scratch);
    size_t number = (size_t)(worker - m->pool->workers);
    Journal journal = {&m->journals[number]};
    arena_reset(journal.arena);
    FactReader reader = {m->answers.around.facts, &worker->scratch, .journal = &journal};
    phase->work(phase->context, worker, &reader, function, result);
    if (!m->answers.setting) return;
    Record record = record_make(&subject, &journal, result);
    entry->fresh = (Record){COPY(&m->records[number], record.bytes, record.size), record.size};
}

void memo_close(Memo *m) {
    for (unsigned i = 0; i < m->pool->count; i++) {
        arena_free(&m->journals[i]);
        arena_free(&m->records[i]);
    }
}

void memo_keep(Memo *m) {
    Store *store = m->cache->store;
    bool is_writing = false;
    for (const Entry *entry = m->entries; entry < m->entries + m->phase->count; entry++) {
        if (!entry->fresh.size) continue;
        if (!is_writing) store_begin(store, is_writing = true);
        store_put(store, entry->key, entry->fresh);
        if (!entry->is_known) store_put(store, entry->code.hash, (Stored){(uint8_t *)""});
    }
    if (is_writing) store_end(store);
}
