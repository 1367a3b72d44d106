/* After Sathyanathan et al., "Incremental Whole Program Optimization and Compilation" (CGO 2017): a checksum finds the
 * functions that changed, and the recorded dependencies those that are affected. */
#include "cache/memo.h"

#include "cache/answers.h"
#include "cache/shelf.h"

/* The lifter looks at a word around an address, and a vector after it. */
enum { LOOKS_BEFORE = 8, LOOKS_AFTER = 32, MOST_REFERENCES = 8 };

typedef struct {
    const Workplace *place;
    const Phase *phase;
    const Answers *answers;
    Err *errors;
    Shelf shelf;
    Map key_uses;
    Fresh *entries;            /* one for each task */
    bool *is_recalled;         /* the same */
    Arena *journals, *records; /* one of each for each worker, whose own scratch the work may reset */
} Memo;

static RecordSubject subject_of(const Memo *m, Asker *asker) {
    const FunctionFacts *function = &m->answers->around.facts->functions.at[asker->function];
    return (RecordSubject){
        &m->answers->around,   m->phase->layout, answers_ask,     asker,          m->answers->structs.at,
        LOOKS_BEFORE,          LOOKS_AFTER,      function->shape, function->name, &m->answers->struct_index,
        &m->answers->made_tags};
}

static void *result_of(const Memo *m, uint32_t function) {
    return (char *)m->phase->results + (size_t)function * m->phase->layout->size;
}

static uint64_t symbol_hash(const Answers *answers, uint64_t address) {
    const Symbol *symbol = image_symbol(answers->image, address);
    return symbol ? hash_text(symbol->name) : 0;
}

/* Many functions have the same code, so the key also has what that refers to. */
static void find_key(void *context, Worker *worker, uint32_t task) {
    Memo *m = context;
    const Answers *answers = m->answers;
    uint32_t function = m->phase->functions[task];
    Fingerprint *code = &m->place->remembered.codes[function];
    Text bytes = {.arena = &worker->scratch};
    if (!code->addresses.count) {
        *code = answers_code(answers, &bytes, answers->around.facts->functions.at[function].shape);
        VEC_MOVE(&worker->keep, &code->addresses);
        VEC_MOVE(&worker->keep, &code->mentions);
    }
    uint64_t key = hash_chain(hash_chain(hash_text(m->phase->name), answers->setting), code->hash);
    key = hash_chain(hash_chain(key, answers->own[function].hash), symbol_hash(answers, code->addresses.at[0]));
    for (uint32_t i = 1; i < MIN(code->addresses.count, MOST_REFERENCES); i++)
        key = hash_chain(key, answers_referent(answers, code->addresses.at[i]));
    m->entries[task].key = key;
}

typedef struct {
    RecordSubject subject;
    Worker *worker;
    bool is_alone; /* no other function will be offered the same records */
    void *result;
} Recall;

static bool replay(void *context, Record record) {
    Recall *r = context;
    arena_reset(&r->worker->scratch);
    return record_replay(&r->subject, &r->worker->scratch, &r->worker->keep, record, r->is_alone, r->result);
}

static void recall(void *context, Worker *worker, uint32_t task) {
    Memo *m = context;
    Fresh *entry = &m->entries[task];
    uint32_t function = m->phase->functions[task];
    const Fingerprint *code = &m->place->remembered.codes[function];
    Recall recall = {subject_of(m, &(Asker){m->answers, function, code}), worker,
                     map_get(&m->key_uses, entry->key) == 1, result_of(m, function)};
    m->is_recalled[task] = shelf_offer(&m->shelf, entry->key, replay, &recall);
    if (!m->is_recalled[task] && !shelf_has_mark(&m->shelf, code->hash)) entry->mark = code->hash;
}

static void recall_all(Memo *m, Arena *a) {
    Pool *pool = m->place->pool;
    uint32_t count = m->phase->count;
    pool_run(pool, count, find_key, m, NULL);
    for (const Fresh *entry = m->entries; entry < m->entries + count; entry++)
        map_put(a, &m->key_uses, entry->key, map_get(&m->key_uses, entry->key) + 1);
    Err *ignored = NEW(a, Err, count); /* a record that cannot be replayed is a miss like any other */
    store_begin(m->shelf.store, false);
    pool_run(pool, count, recall, m, ignored);
    store_end(m->shelf.store);
}

/* The hash of the code left some fields out, which is right only if the lifter took them for addresses too. */
static bool must_stay(const Answers *answers, const Shape *shape, const Journal *journal) {
    Map made = {0};
    VEC_EACH (each, &journal->addresses) map_put(journal->arena, &made, each->address, 1);
    VEC_EACH (field, &shape->fields)
        if (field->kind != FIELD_RELATIVE && !map_get(&made, field->target) && answers_masks(answers, field))
            return true;
    VEC_EACH (block, &shape->blocks)
        if (block->end == END_SWITCH && !block->table) return true; /* its cases are addresses */
    return false;
}

/* Where a call has replaced its inlined body, only the patterns show where that callee is. */
static void ask_for_patterns(const Fingerprint *code, Journal *journal) {
    Map referred = {0};
    VEC_EACH (address, &code->addresses) map_put(journal->arena, &referred, *address, 1);
    __typeof__(journal->questions) asked = journal->questions;
    journal->questions = (__typeof__(asked)){0};
    bool has_features = false;
    VEC_EACH (question, &asked) {
        bool is_of_code = question->kind == ASK_FUNCTION || question->kind == ASK_ADDRESS_FEATURE;
        if (has_features && is_of_code && !map_get(&referred, question->address)) {
            VEC_PUSH(journal->arena, &journal->questions, (Question){.kind = ASK_PATTERNS});
            has_features = false;
        }
        has_features |= question->kind == ASK_FEATURE || question->kind == ASK_ADDRESS_FEATURE;
        VEC_PUSH(journal->arena, &journal->questions, *question);
    }
    if (has_features) VEC_PUSH(journal->arena, &journal->questions, (Question){.kind = ASK_PATTERNS});
}

static void work_and_record(void *memo, Worker *worker, uint32_t task) {
    Memo *m = memo;
    const Phase *phase = m->phase;
    Fresh *entry = &m->entries[task];
    uint32_t function = phase->functions[task];
    uint8_t *fate = &m->place->remembered.fates[function];
    *fate = MAX(*fate, m->is_recalled[task] ? FATE_REUSED : entry->mark ? FATE_CHANGED : FATE_AFFECTED);
    if (m->is_recalled[task]) return;
    size_t number = (size_t)(worker - m->place->pool->workers);
    Journal journal = {&m->journals[number]};
    arena_reset(journal.arena);
    journal_write(&journal, ASK_OWN_CODE, 0, 0);
    journal_write(&journal, ASK_OWN_FACTS, 0, 0);
    FactReader reader = {m->answers->around.facts, &worker->scratch, .journal = &journal};
    phase->work(phase->context, worker, &reader, function, result_of(m, function));
    if (phase->extras.patterns) ask_for_patterns(&m->place->remembered.codes[function], &journal);
    RecordSubject subject = subject_of(m, &(Asker){m->answers, function, &m->place->remembered.codes[function]});
    journal.is_pinned |= must_stay(m->answers, subject.shape, &journal);
    Record record = record_make(&subject, &journal, result_of(m, function));
    entry->record = (Record){COPY(&m->records[number], record.bytes, record.size), record.size};
}

static void work_plainly(void *memo, Worker *worker, uint32_t task) {
    const Memo *m = memo;
    uint32_t function = m->phase->functions[task];
    m->place->remembered.fates[function] = FATE_CHANGED;
    FactReader reader = {m->place->facts, &worker->scratch};
    m->phase->work(m->phase->context, worker, &reader, function, result_of(m, function));
}

static void run(Memo *m, Task *task) {
    if (m->place->run)
        m->place->run(m->place->context, m->phase, task, m, m->errors);
    else
        pool_run(m->place->pool, m->phase->count, task, m, m->errors);
}

static void finish(void *memo) {
    Memo *m = memo;
    run(m, work_and_record);
    shelf_write(m->shelf.store, m->journals, m->entries, m->phase->count);
}

static const Answers *answers_for(const Workplace *place, Arena *a, const Phase *phase) {
    Answers *answers = phase->answers ? *phase->answers : NULL;
    if (!answers) {
        answers = NEW(a, Answers, 1);
        *answers = answers_prepare(a, place->image, place->facts, place->cache->self, &phase->extras);
    }
    if (phase->answers) *phase->answers = answers;
    answers_add_patterns(a, answers, phase->extras.patterns);
    return answers;
}

void phase_run(const Workplace *place, Arena *a, const Phase *phase, Err *errors) {
    Memo m = {place, phase, place->cache && phase->count ? answers_for(place, a, phase) : NULL, errors};
    if (!m.answers || !m.answers->setting) {
        run(&m, work_plainly);
        return;
    }
    m.shelf = shelf_open(place->cache->store, a);
    m.entries = NEW(a, Fresh, phase->count);
    m.is_recalled = NEW(a, bool, phase->count);
    m.journals = NEW(a, Arena, place->pool->count);
    m.records = NEW(a, Arena, place->pool->count);
    recall_all(&m, a);
    Err err = err_try(finish, &m);
    for (unsigned i = 0; i < place->pool->count; i++) {
        arena_free(&m.journals[i]);
        arena_free(&m.records[i]);
    }
    if (err.code) err_raise(err.code, err.what);
}

Remembered remembered_new(Arena *a, const Cache *cache, uint32_t shape_count) {
    return (Remembered){NEW(a, uint8_t, shape_count), cache ? NEW(a, Fingerprint, shape_count) : NULL};
}

const Image *image_for_reader(const Image *image, const FactReader *reader) {
    if (!reader->journal) return image;
    Image *view = arena_copy(reader->journal->arena, image, 1, sizeof *view);
    view->journal = reader->journal;
    return view;
}
