/* A trace is remembered if its function has an extent, and no code outside it. Which of its bytes hold addresses is not
 * known before it is decoded, so the record brings that list along, as questions. */
#include "cache/traces.h"

#include "base/bits.h"
#include "cache/lookups.h"
#include "cache/record.h"
#include "cache/shelf.h"
#include "facts/data.h"
#include "facts/hints.h"
#include "shape/tracer.h"
#include "x86/forms.h"

#include <xxhash.h>

enum { KEY_INSTRUCTIONS = 6, LONGEST_INSTRUCTION = 15 };

typedef struct {
    Arena journal, records;
    VEC(Fresh) fresh;
} Desk;

typedef struct {
    const Image *image;
    Arena *arena;
    Pool *pool;
    const U64Vec *roots;
    Environs around;
    uint64_t setting;
    Shelf shelf;
    Desk *desks; /* one for each worker */
    ShapeVec shapes;
} Traces;

typedef struct {
    const Traces *traces;
    const Atlas *atlas;
    Worker *worker;
    Shape home;
    const uint8_t *code;
    uint8_t *masked; /* the code without the fields that were asked for */
    Trace *trace;
} Tracee;

/* Answers. */

static void add_address(Fingerprint *print, const Tracee *t, Arena *a, uint64_t address) {
    bool is_inside = address - t->home.address < t->home.size;
    print->hash = hash_chain(print->hash, is_inside ? address - t->home.address + 2 : address != 0);
    if (address && !is_inside) VEC_PUSH(a, &print->addresses, address);
}

static uint64_t signed_number(const uint8_t *bytes, unsigned size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return (uint64_t)sign_extend(number, 8 * size);
}

/* The detail of ASK_FIELD. A relative field counts from the end of its instruction, `reach` bytes on. */
enum { FIELD_SIZE_BITS = 4 };

static Fingerprint field_print(const Tracee *t, Arena *a, Question question) {
    unsigned size = question.detail & bits_mask(FIELD_SIZE_BITS), reach = (unsigned)question.detail >> FIELD_SIZE_BITS;
    uint64_t at = question.address - t->home.address;
    if (at >= t->home.size || size > t->home.size - at) return (Fingerprint){.is_opaque = true};
    uint64_t target = signed_number(t->code + at, size) + (reach ? question.address + reach : 0);
    target &= bits_mask(8 * t->atlas->image->word);
    memset(t->masked + at, 0, size);
    Fingerprint print = {environs_hold(&t->traces->around, target)};
    add_address(&print, t, a, target);
    return print;
}

static Fingerprint place_print(const Tracee *t, Arena *a, uint64_t address) {
    const Atlas *atlas = t->atlas;
    const Region *region = atlas_region(atlas, address);
    const Function *function = region ? atlas_function(atlas, address) : NULL;
    const Extent *extent = region ? atlas_extent(atlas, address) : NULL;

    uint64_t bits = !region ? atlas_is_mentioned(atlas, address) : 2 + region->holds_stubs;
    for (Mark mark = 0; region && mark <= MARK_POINTED; mark++)
        bits = bits << 1 | region_marked(atlas, region, mark, address);
    bits = bits << 3 | (function ? 1 + !(function->evidence & STRONG_EVIDENCE) : 0) << 1 | (extent != NULL);
    Fingerprint print = {bits};
    if (function && function->forwards_in_file) add_address(&print, t, a, function->forwards_to);
    if (extent && extent->address != address) add_address(&print, t, a, extent->address);
    return print;
}

static Fingerprint entry_print(const Tracee *t, Arena *a, Question question) {
    const Image *image = t->atlas->image;
    bool is_relative = question.kind == ASK_RELATIVE_ENTRY;
    unsigned size = is_relative ? sizeof(int32_t) : image->word;
    uint64_t place = question.address + (uint64_t)question.detail * size, entry = 0;
    Fingerprint print = {image_read(image, place, size, &entry)};
    if (is_relative) entry = (question.address + (uint64_t)sign_extend(entry, 8 * size)) & bits_mask(8 * image->word);
    add_address(&print, t, a, place);
    add_address(&print, t, a, entry);
    return print;
}

/* At a fixed address the tracer also asks how far each is from others. */
static Fingerprint labels_print(const Tracee *t, Arena *a) {
    const Atlas *atlas = t->atlas;
    uint32_t first = atlas_first_pointer(atlas, t->home.address + 1);
    uint32_t past = atlas_first_pointer(atlas, t->home.address + t->home.size);
    Fingerprint print = {.is_opaque = first < past && atlas->image->fixed_address};
    for (uint32_t i = first; i < past; i++) {
        add_address(&print, t, a, atlas->code_pointers.at[i].target);
        add_address(&print, t, a, atlas->code_pointers.at[i].place);
    }
    return print;
}

static Fingerprint ask(void *tracee, Text *bytes, Question question) {
    Tracee *t = tracee;
    Arena *a = bytes->arena;
    Fingerprint print = {0};
    switch (question.kind) {
    case ASK_OWN_CODE:
        t->masked = arena_copy(a, t->code, t->home.size, 1);
        VEC_PUSH(a, &print.addresses, t->home.address);
        return print;
    case ASK_FIELD: return field_print(t, a, question);
    case ASK_OTHER_BYTES: return (Fingerprint){XXH3_64bits(t->masked, t->home.size)};
    case ASK_PLACE: return place_print(t, a, question.address);
    case ASK_BEHAVIOUR: {
        Behaviour b = atlas_behaviour(t->atlas, question.address);
        return (Fingerprint){
            hash_chain((uint64_t)b.fate << 32 | (uint64_t)b.pops << 16 | b.traits << 8 | b.helper, b.thunk)};
    }
    case ASK_ENTRY:
    case ASK_RELATIVE_ENTRY: return entry_print(t, a, question);
    case ASK_LABELS: return labels_print(t, a);
    case ASK_INSTRUCTION: {
        Code code = atlas_code(t->atlas, question.address);
        Insn insn;
        bool decodes = code.size && forms_decode(t->atlas->image, code.bytes, code.size, code.address, &insn);
        return (Fingerprint){XXH3_64bits(code.bytes, decodes ? insn.length : MIN(code.size, LONGEST_INSTRUCTION))};
    }
    case ASK_BYTES: return (Fingerprint){.is_opaque = true}; /* a table, of any length */
    default: return lookups_ask(&t->traces->around, t->atlas->image, bytes, question);
    }
}

static RecordSubject subject_of(Tracee *t) {
    return (RecordSubject){&t->traces->around, &layout_of_Trace, ask, t, .shape = &t->home};
}

/* Looking up. */

/* The tracer reads these lists with no journal. */
static bool has_notes_or_pads(const Image *image, const Extent *extent) {
    Hints hints = hints_between(image->hints, extent->address, extent->end);
    VEC_EACH (hint, &hints.all)
        if (hint->kind == HINT_JUMP || hint->kind == HINT_NO_RETURN) return true;
    uint32_t range = FIRST_AT_LEAST(&image->guarded, end, extent->address + 1);
    return range < image->guarded.count && image->guarded.at[range].start < extent->end;
}

static uint64_t key_of(const Tracee *t) {
    const Atlas *atlas = t->atlas;
    uint64_t start = t->home.address, end = start + t->home.size;
    uint64_t key = hash_chain(t->traces->setting, 2 * (uint64_t)t->home.size + !atlas_function(atlas, start)->trace);
    key = hash_chain(key, atlas->image->word == 4 ? image_got(atlas->image, start) : 0);
    for (Mark mark = 0; mark <= MARK_POINTED; mark++)
        for (uint64_t at = start + 1; (at = atlas_find_mark(atlas, mark, true, at, end)) < end; at++)
            key = hash_chain(key, (at - start) * MARK_KINDS + mark);
    Insn insn;
    for (uint32_t i = 0, at = 0; i < KEY_INSTRUCTIONS && at < t->home.size; i++, at += insn.length) {
        if (!forms_decode(atlas->image, t->code + at, t->home.size - at, start + at, &insn)) break;
        key = hash_chain(key, insn.writes << 16 ^ (uint64_t)insn.mnemonic << 4 ^ insn.length);
    }
    return key;
}

static bool replay(void *tracee, Record record) {
    Tracee *t = tracee;
    RecordSubject subject = subject_of(t);
    Trace trace;
    if (!record_replay(&subject, &t->worker->scratch, &t->worker->keep, record, false, &trace)) return false;
    t->trace = COPY(&t->worker->keep, &trace, 1);
    return true;
}

/* Recording. */

static bool stays_at_home(const Tracee *t) {
    VEC_EACH (block, &t->trace->shape.blocks) {
        uint64_t at = block->address - t->home.address;
        if (block->size ? at >= t->home.size || block->size > t->home.size - at : block->end == END_UNRESOLVED)
            return false;
    }
    return !t->trace->cut_short;
}

static void ask_for_code(const Tracee *t, Journal *journal) {
    journal_write(journal, ASK_OWN_CODE, 0, 0);
    VEC_EACH (field, &t->trace->shape.fields) {
        uint64_t place = field->site + field->offset;
        uint64_t reach =
            (uint32_t)(field->target - place - signed_number(t->code + (place - t->home.address), field->size));
        if (field->kind == FIELD_RELATIVE)
            journal_write(journal, ASK_FIELD, place, (int64_t)(reach << FIELD_SIZE_BITS | field->size));
        else if (field->kind == FIELD_MAY_BE_ADDRESS && environs_hold(&t->traces->around, field->target))
            journal_write(journal, ASK_FIELD, place, field->size);
    }
    journal_write(journal, ASK_OTHER_BYTES, 0, 0);
}

static bool is_needless(const Tracee *t, Question question, QuestionKind before) {
    /* The number in a table's entry changes when things move, and the question before has what it means. */
    if (question.kind == ASK_NUMBER) return before == ASK_ENTRY || before == ASK_RELATIVE_ENTRY;
    /* The key has the marks within the function. */
    return question.kind == ASK_PLACE && question.address - t->home.address < t->home.size &&
           !atlas_marked(t->atlas, MARK_START, question.address);
}

static void trace_afresh(Tracee *t, Desk *desk, uint64_t key) {
    arena_reset(&desk->journal);
    Journal asked = {&desk->journal}, all = {&desk->journal};
    Image image = *t->atlas->image;
    Atlas atlas = *t->atlas;
    image.journal = &asked;
    atlas.image = &image;
    t->trace = trace_function(&atlas, t->worker, t->home.address, TRACE_IN_BATCH);
    if (!stays_at_home(t)) return;
    all.is_pinned = image.word == 4 && image_got(&image, t->home.address); /* any displacement may count from the GOT */
    ask_for_code(t, &all);
    QuestionKind before = ASK_OTHER_BYTES;
    VEC_EACH (question, &asked.questions) {
        if (!is_needless(t, *question, before)) VEC_PUSH(all.arena, &all.questions, *question);
        before = question->kind;
    }
    RecordSubject subject = subject_of(t);
    Record record = record_make(&subject, &all, t->trace);
    record.bytes = COPY(&desk->records, record.bytes, record.size);
    VEC_PUSH(&desk->records, &desk->fresh, (Fresh){key, .record = record});
}

static Trace *trace(void *traces, const Atlas *atlas, Worker *worker, uint64_t address) {
    Traces *all = traces;
    const Extent *extent = atlas_extent(atlas, address);
    if (!extent || extent->address != address || extent->end - address > INT32_MAX || atlas_is_over_budget(atlas) ||
        has_notes_or_pads(atlas->image, extent))
        return trace_function(atlas, worker, address, TRACE_IN_BATCH);
    Tracee t = {all, atlas, worker, {address, (uint32_t)(extent->end - address)}, atlas_code(atlas, address).bytes};
    uint64_t key = key_of(&t);
    if (!shelf_offer(&all->shelf, key, replay, &t)) trace_afresh(&t, &all->desks[worker - all->pool->workers], key);
    return t.trace;
}

static void discover(void *traces) {
    Traces *t = traces;
    Image plain = *t->image;
    plain.guarded.count = 0;
    Fingerprinter p = {t->shelf.arena, &(Text){t->shelf.arena}, &t->around};
    fingerprint_object(&p, &layout_of_Image, &plain);
    t->setting = fingerprint_exactly(&p);
    t->desks = NEW(t->shelf.arena, Desk, t->pool->count);
    t->shapes = shape_discover_through(t->arena, t->pool, t->image, t->roots,
                                       (TraceSource){t->setting ? trace : NULL, t, true});
}

static void keep(void *traces) {
    Traces *t = traces;
    for (Desk *desk = t->desks; desk < t->desks + t->pool->count; desk++)
        shelf_write(t->shelf.store, &desk->journal, desk->fresh.at, desk->fresh.count);
}

ShapeVec traces_discover(Arena *a, Pool *pool, const Cache *cache, const Image *image, const U64Vec *roots) {
    if (!cache || !image->segments.count) return shape_discover(a, pool, image, roots);
    Arena shelved = {0};
    Traces t = {
        image, a, pool, roots, environs_of(image, NULL, cache->self), .shelf = shelf_open(cache->store, &shelved)};
    store_begin(cache->store, false);
    Err err = err_try(discover, &t);
    store_end(cache->store);
    if (!err.code) err = err_try(keep, &t);
    for (unsigned i = 0; t.desks && i < pool->count; i++) {
        arena_free(&t.desks[i].journal);
        arena_free(&t.desks[i].records);
    }
    arena_free(&shelved);
    if (err.code) err_raise(err.code, err.what);
    return t.shapes;
}
