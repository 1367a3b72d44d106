#include "cache/recorder.h"

#include "base/bits.h"
#include "facts/data.h"

typedef VEC(uint16_t) Numbers;

typedef struct {
    Recorder recorder;
    const Journal *journal;
    const Shape *shape;
    VEC(Asked) asked;
    VEC(Fingerprint) prints; /* one for each question */
    Map roots;               /* the addresses that the answers gave, and those made from them */
    VEC(ClusterSpot) spots;
    Numbers mentions, fixed;
    Map struct_names; /* index in the structs + 1 -> number + 1 */
    Numbers nameless; /* structs, which are printed with all their members */
    uint64_t chain;
} Making;

uint16_t recorder_cluster(const Recorder *r, uint64_t address) {
    uint32_t i = FIRST_AT_LEAST(&r->clusters, end, address);
    return i < r->clusters.count && r->clusters.at[i].start <= address ? (uint16_t)i : NO_NUMBER;
}

static bool is_own_code(const Making *m, uint64_t address) {
    if (address - m->shape->address <= m->shape->size) return true;
    VEC_EACH (block, &m->shape->blocks)
        if (block->size && address - block->address <= block->size) return true;
    return false;
}

/* Names. */

static uint16_t add_name(Recorder *r, const Mention *mention) {
    VEC_PUSH(r->arena, &r->names, (Name){mention, !mention->is_made && !mention->type});
    map_put(r->arena, &r->name_numbers, mention->hash, r->names.count);
    Word word = {mention->at, mention->length};
    uint32_t length, at = words_made_part(r->around, word, 0, &length);
    if (at < word.length && !memchr(word.at, '.', at))
        map_put(r->arena, &r->made_parts, words_hash((Word){word.at + at, length}), 1);
    return (uint16_t)(r->names.count - 1);
}

static uint16_t take_mention(Making *m, const Mention *mention) {
    Recorder *r = &m->recorder;
    VEC_PUSH(r->arena, &r->mentions, mention);
    r->is_refused |= r->mentions.count >= NO_NUMBER;
    if (r->is_refused) return 0;
    uint32_t known = map_get(&r->name_numbers, mention->hash);
    uint16_t number = known ? (uint16_t)(known - 1) : add_name(r, mention);
    r->is_refused |= r->names.at[number].mention->record != mention->record;
    if (!known && mention->record) map_put(r->arena, &m->struct_names, mention->record, number + 1U);
    if (!known && mention->record && !mention->length) VEC_PUSH(r->arena, &m->nameless, number);
    return number;
}

/* Questions. */

static void take_in(Making *m, Question question, Fingerprint print) {
    Recorder *r = &m->recorder;
    VEC_PUSH(r->arena, &m->asked, (Asked){question.address, question.detail, question.kind});
    VEC_PUSH(r->arena, &m->prints, print);
    m->chain = hash_chain(m->chain, print.hash);
    r->is_refused |= print.is_opaque;
    r->is_pinned |= question.kind == ASK_BODY;
    VEC_EACH (mention, &print.mentions) VEC_PUSH(r->arena, &m->mentions, take_mention(m, mention));
}

/* A struct that the facts do not have is the function's own, or one of our tables'. */
static void ask_for_members(Making *m, Question question) {
    Recorder *r = &m->recorder;
    uint32_t index = map_get(r->subject->struct_index, question.address), number = map_get(&m->struct_names, index);
    r->is_refused |= index && !number;
    if (number)
        take_in(m, (Question){number - 1, question.detail, ASK_MEMBERS},
                struct_print_at(&r->subject->structs[index - 1], (uint32_t)question.detail));
}

static void ask_all(Making *m) {
    Recorder *r = &m->recorder;
    Text bytes = {.arena = r->arena};
    VEC_EACH (question, &m->journal->questions) {
        if (question->kind == ASK_MEMBERS)
            ask_for_members(m, *question);
        else if (question->kind != ASK_BYTES || !is_own_code(m, question->address) ||
                 !is_own_code(m, question->address + 1))
            take_in(m, *question, r->subject->ask(r->subject->asker, &bytes, *question));
    }
    for (uint32_t i = 0; i < m->nameless.count; i++)
        VEC_EACH (members, &r->subject->structs[r->names.at[m->nameless.at[i]].mention->record - 1].members)
            take_in(m, (Question){m->nameless.at[i], (int32_t)members->offset, ASK_MEMBERS}, members->print);
}

/* Clusters. */

static void add_span(Making *m, uint64_t from, uint64_t to) {
    const RecordSubject *subject = m->recorder.subject;
    VEC_PUSH(m->recorder.arena, &m->recorder.clusters,
             (Cluster){MAX(MIN(from, to), subject->before) - subject->before, MAX(from, to) + subject->after});
}

static int compare_clusters(const void *x, const void *y) {
    return COMPARE(((const Cluster *)x)->start, ((const Cluster *)y)->start);
}

static void join_spans(Recorder *r) {
    VEC_SORT(&r->clusters, compare_clusters);
    uint32_t kept = 0;
    VEC_EACH (cluster, &r->clusters) {
        r->is_refused |= cluster->end < cluster->start || cluster->end - cluster->start > INT32_MAX;
        if (kept && cluster->start <= r->clusters.at[kept - 1].end)
            r->clusters.at[kept - 1].end = MAX(r->clusters.at[kept - 1].end, cluster->end);
        else
            r->clusters.at[kept++] = *cluster;
    }
    r->clusters.count = kept;
    r->is_refused |= kept >= NO_NUMBER;
}

static void find_clusters(Making *m) {
    Recorder *r = &m->recorder;
    const Shape *shape = m->shape;
    add_span(m, shape->address, shape->address + shape->size);
    VEC_EACH (block, &shape->blocks)
        if (block->address - shape->address >= shape->size) add_span(m, block->address, block->address + block->size);
    VEC_EACH (print, &m->prints)
        VEC_EACH (address, &print->addresses) {
            if (!map_get(&m->roots, *address)) add_span(m, *address, *address);
            map_put(r->arena, &m->roots, *address, 1);
        }
    VEC_EACH (made, &m->journal->addresses) {
        r->is_pinned |= !map_get(&m->roots, made->anchor) && !is_own_code(m, made->anchor);
        if (made->address == made->anchor) continue;
        add_span(m, made->anchor, made->address);
        map_put(r->arena, &m->roots, made->address, 1);
    }
    join_spans(r);
}

/* A question can be asked again only once an earlier answer has shown where its cluster now is. */
static void place_questions(Making *m) {
    Recorder *r = &m->recorder;
    bool *is_placed = NEW(r->arena, bool, r->clusters.count);
    VEC_EACH (asked, &m->asked) {
        bool has_address = question_has_address(asked->kind);
        asked->cluster = has_address ? recorder_cluster(r, asked->address) : NO_NUMBER;
        r->is_pinned |= asked->cluster != NO_NUMBER ? !is_placed[asked->cluster]
                                                    : has_address && environs_hold(r->around, asked->address);
        VEC_EACH (address, &m->prints.at[asked - m->asked.at].addresses) {
            uint16_t cluster = recorder_cluster(r, *address);
            REQUIRE(cluster != NO_NUMBER);
            is_placed[cluster] = true;
            VEC_PUSH(r->arena, &m->spots, (ClusterSpot){cluster, (uint32_t)(*address - r->clusters.at[cluster].start)});
        }
    }
    for (uint32_t i = 0; i < r->clusters.count; i++) r->is_pinned |= !is_placed[i];
}

/* Writing. */

static void settle_names(Making *m) {
    Recorder *r = &m->recorder;
    VEC_EACH (name, &r->names) {
        uint32_t record = name->mention->record;
        if (record) m->chain = hash_chain(m->chain, r->subject->structs[record - 1].outline);
        if (!name->mention->length || (!name->is_fixed && !r->fixes_all_names)) continue;
        VEC_PUSH(r->arena, &m->fixed, (uint16_t)(name - r->names.at));
        m->chain = hash_chain(m->chain, name->mention->hash);
    }
}

static Record written(const Making *m) {
    const Recorder *r = &m->recorder;
#define PART(v)                                                                                                        \
    { (const char *)(v).at, (v).count *(uint32_t)sizeof(v).at[0] }
    const Word parts[RECORD_PARTS] = {PART(r->frozen),   PART(r->clusters), PART(m->asked), PART(m->spots),
                                      PART(m->mentions), PART(m->fixed),    PART(r->fixes)};
    RecordHeader header = {m->chain, .name_count = (uint16_t)r->names.count, (uint16_t)r->mentions.count, r->is_pinned};
    size_t size = sizeof header;
    for (RecordPart i = 0; i < RECORD_PARTS; i++) size += (size_t)align_up(header.sizes[i] = parts[i].length, 16);
    uint8_t *bytes = memcpy(NEW(r->arena, uint8_t, size), &header, sizeof header), *next = bytes + sizeof header;
    for (RecordPart i = 0; i < RECORD_PARTS; next += align_up(parts[i++].length, 16))
        if (parts[i].length) memcpy(next, parts[i].at, parts[i].length);
    return (Record){bytes, (uint32_t)size};
}

Record record_make(const RecordSubject *subject, const Journal *journal, const void *result) {
    Arena *a = journal->arena;
    Making m = {{a, subject, subject->around, .is_pinned = journal->is_pinned, .frozen = {a}}, journal, subject->shape};
    Recorder *r = &m.recorder;
    ask_all(&m);
    find_clusters(&m);
    if (r->is_refused) return (Record){0};
    place_questions(&m);
    recorder_freeze(r, result);
    settle_names(&m);
    return r->is_refused ? (Record){0} : written(&m);
}
