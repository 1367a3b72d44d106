#include "cache/recorder.h"

#include "base/bits.h"
#include "facts/data.h"

typedef struct {
    Recorder recorder;
    const Journal *journal;
    const Shape *shape;
    VEC(Asked) asked;
    VEC(Fingerprint) prints; /* the code's, the function's own, then one for each question */
    Map roots;               /* the addresses that the answers gave */
    Text bytes;
} Making;

uint32_t recorder_cluster(const Recorder *r, uint64_t address) {
    uint32_t i = FIRST_AT_LEAST(&r->clusters, end, address);
    return i < r->clusters.count && r->clusters.at[i].start <= address ? i : NO_CLUSTER;
}

static void add_print(Making *m, Fingerprint print) {
    Recorder *r = &m->recorder;
    r->is_refused |= print.is_opaque;
    VEC_PUSH(r->arena, &m->prints, print);
    VEC_EACH (type, &print.structs) VEC_PUSH(r->arena, &r->structs, *type);
}

static bool is_own_code(const Making *m, uint64_t address) {
    if (address - m->shape->address <= m->shape->size) return true;
    VEC_EACH (block, &m->shape->blocks)
        if (block->size && address - block->address <= block->size) return true;
    return false;
}

static void ask_all(Making *m) {
    const RecordSubject *subject = m->recorder.subject;
    U64Vec features = {0};
    add_print(m, *subject->code);
    add_print(m, subject->answers->own[subject->function]);
    VEC_EACH (question, &m->journal->questions) {
        if (question->kind == ASK_BYTES && is_own_code(m, question->address) && is_own_code(m, question->address + 1))
            continue;
        VEC_PUSH(m->recorder.arena, &m->asked, (Asked){*question});
        add_print(m, answers_ask(subject->answers, &m->bytes, *question, &features));
        m->recorder.is_pinned |= question->kind == ASK_BODY;
    }
    Question last = {.kind = ASK_PATTERNS};
    VEC_PUSH(m->recorder.arena, &m->asked, (Asked){last});
    add_print(m, answers_ask(subject->answers, &m->bytes, last, &features));
}

/* Structs. The work sees the members of those that an answer leads to, and of those that it loads a pointer to. */

/* The offsets that a constant may come to, in the struct or in an array of them. */
static Map reached_offsets(Making *m, const CType *record) {
    Map offsets = {0};
    map_put(m->recorder.arena, &offsets, 0, 1);
    for (uint32_t i = 0; record->size && i < m->journal->constants.cap; i++) {
        int64_t constant = (int64_t)m->journal->constants.entries[i].key, size = record->size;
        if (m->journal->constants.entries[i].value)
            map_put(m->recorder.arena, &offsets, (uint64_t)((constant % size + size) % size), 1);
    }

    return offsets;
}

static void open_struct(Making *m, const CType *type, Map *opened) {
    map_put(m->recorder.arena, opened, (uintptr_t)type->members, 1);
}

static void open_within(Making *m, const CType *type, Map *opened, unsigned depth) {
    enum { DEEPEST = 8 };
    for (; type && depth < DEEPEST; type = type->target, depth++) {
        if (type->kind == CTYPE_STRUCT) open_struct(m, type, opened);
        for (uint32_t i = 0; type->kind == CTYPE_FUNCTION && i < type->count; i++)
            open_within(m, type->members[i].type, opened, depth + 2);
    }
}

static void open_members(Making *m, const CType *record, bool is_whole, Map *opened, Map *whole) {
    Map offsets = reached_offsets(m, record);
    for (const CMember *member = record->members; member < record->members + record->count; member++) {
        const CType *type = member->type;
        if (type->kind == CTYPE_POINTER && !is_whole && record->size && !map_get(&offsets, member->offset)) continue;
        open_within(m, type, opened, 0);
        while (type->kind == CTYPE_ARRAY) type = type->target;
        if (type->kind == CTYPE_STRUCT) map_put(m->recorder.arena, whole, (uintptr_t)type->members, 1);
    }
}

static void ask_for_structs(Making *m) {
    Recorder *r = &m->recorder;
    Map opened = {0}, whole = {0}, done = {0};
    VEC_EACH (type, &r->structs) open_struct(m, *type, &opened);
    /* An offset from a global is no constant of the function's. */
    for (uint32_t i = 0; i < m->asked.count; i++)
        if (m->asked.at[i].question.kind >= ASK_DATUM && m->asked.at[i].question.kind <= ASK_THREAD_DATUM)
            VEC_EACH (type, &m->prints.at[i + 2].structs) map_put(r->arena, &whole, (uintptr_t)(*type)->members, 1);
    for (uint32_t i = 0; i < r->structs.count; i++) {
        const CType *type = r->structs.at[i];
        uintptr_t key = (uintptr_t)type->members;
        uint32_t extent = map_get(&opened, key) + map_get(&whole, key), before = map_get(&done, key);
        if (extent <= before) continue;
        map_put(r->arena, &done, key, extent);
        VEC_PUSH(r->arena, &m->asked, (Asked){{0, (int32_t)i, ASK_STRUCT}});
        add_print(m, *answers_struct(r->subject->answers, type));
        open_members(m, type, extent > 1, &opened, &whole);
    }
}

/* Clusters. */

static void add_span(Making *m, uint64_t from, uint64_t to) {
    VEC_PUSH(m->recorder.arena, &m->recorder.clusters,
             (Cluster){MAX(MIN(from, to), CLUSTER_MARGIN) - CLUSTER_MARGIN, MAX(from, to) + CLUSTER_REACH});
}

static void add_made_addresses(Making *m, Map *made) {
    Recorder *r = &m->recorder;
    VEC_EACH (each, &m->journal->addresses) {
        uint64_t anchor = each->anchor, address = each->address;
        r->is_pinned |= !map_get(&m->roots, anchor) && !is_own_code(m, anchor);
        map_put(r->arena, made, address, 1);
        if (address != anchor) add_span(m, anchor, address);
    }
}

static int compare_clusters(const void *x, const void *y) {
    return COMPARE(((const Cluster *)x)->start, ((const Cluster *)y)->start);
}

static void find_clusters(Making *m) {
    Recorder *r = &m->recorder;
    const Shape *shape = m->shape;
    add_span(m, shape->address, shape->address + shape->size);
    VEC_EACH (block, &shape->blocks) {
        if (block->address - shape->address >= shape->size) add_span(m, block->address, block->address + block->size);
        r->is_pinned |= block->end == END_SWITCH && !block->table; /* its cases are addresses */
    }
    VEC_EACH (print, &m->prints)
        VEC_EACH (address, &print->addresses) {
            if (!map_get(&m->roots, *address)) add_span(m, *address, *address);
            map_put(r->arena, &m->roots, *address, 1);
        }
    Map made = {0};
    add_made_addresses(m, &made);
    /* The hash of the code left these out, which is right only if the lifter took them for addresses too. */
    VEC_EACH (field, &shape->fields)
        r->is_pinned |= field->kind != FIELD_RELATIVE && !map_get(&made, field->target) &&
                        answers_masks(r->subject->answers, field);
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
}

/* Writing. */

static void add_name(Recorder *r, MadeName name, U32Vec *mentions) {
    if (!dictionary_find(&r->names, name.at, name.length)) {
        dictionary_put(r->arena, &r->names, arena_string(r->arena, name.at, name.length), r->names.entries.count + 1);

        uint32_t length, at = names_made_part(r->around, name, 0, &length);
        if (strncmp(name.at, "field_", strlen("field_")) != 0)
            dictionary_put(r->arena, &r->made_parts, arena_string(r->arena, name.at + at, length), 1);
    }
    VEC_PUSH(r->arena, mentions, dictionary_find(&r->names, name.at, name.length) - 1);
}

/* A question can be asked again only once an earlier answer has shown where its cluster now is. */
static void place_question(Making *m, Asked *asked, const bool *is_placed) {
    Recorder *r = &m->recorder;
    uint64_t address = asked->question.address;
    bool has_address = asked->question.kind < ASK_THREAD_DATUM;
    asked->cluster = has_address ? recorder_cluster(r, address) : NO_CLUSTER;
    if (asked->cluster != NO_CLUSTER)
        r->is_pinned |= !is_placed[asked->cluster];
    else
        r->is_pinned |= has_address && address >= r->around->lowest && address <= r->around->highest;
}

Record record_make(const RecordSubject *subject, const Journal *journal, const void *result) {
    Arena *a = journal->arena;
    const Environs *around = &subject->answers->around;
    Making m = {{a, subject, around, .frozen = {a}},
                journal,
                around->facts->functions.at[subject->function].shape,
                .bytes = {a}};
    Recorder *r = &m.recorder;
    ask_all(&m);
    ask_for_structs(&m);
    find_clusters(&m);

    RecordHeader header = {0};
    VEC(Spot) spots = {0};
    U32Vec mentions = {0};

    bool *is_placed = NEW(a, bool, r->clusters.count);
    for (uint32_t i = 0; i < m.prints.count && !r->is_refused; i++) {
        if (i >= 2) place_question(&m, &m.asked.at[i - 2], is_placed);
        header.answers = record_chain(header.answers, m.prints.at[i].hash);
        VEC_EACH (name, &m.prints.at[i].names) add_name(r, *name, &mentions);
        VEC_EACH (address, &m.prints.at[i].addresses) {
            uint32_t cluster = recorder_cluster(r, *address);
            if (cluster == NO_CLUSTER) return (Record){0};
            is_placed[cluster] = true;
            VEC_PUSH(a, &spots, (Spot){cluster, (uint32_t)(*address - r->clusters.at[cluster].start)});
        }
    }
    for (uint32_t i = 0; i < r->clusters.count; i++) r->is_pinned |= !is_placed[i];
    recorder_freeze(r, result);
    if (r->is_refused) return (Record){0};

#define PART(v)                                                                                                        \
    { (const char *)(v).at, (v).count *(uint32_t)sizeof(v).at[0] }
    const MadeName parts[RECORD_PARTS] = {PART(r->frozen), PART(r->clusters), PART(m.asked),
                                          PART(spots),     PART(mentions),    PART(r->fixes)};
    header.name_count = r->names.entries.count;
    header.is_pinned = r->is_pinned;
    size_t size = sizeof header;
    for (RecordPart i = 0; i < RECORD_PARTS; i++) size += (size_t)align_up(header.sizes[i] = parts[i].length, 16);
    uint8_t *bytes = memcpy(NEW(a, uint8_t, size), &header, sizeof header), *next = bytes + sizeof header;
    for (RecordPart i = 0; i < RECORD_PARTS; next += align_up(parts[i++].length, 16))
        if (parts[i].length) memcpy(next, parts[i].at, parts[i].length);
    return (Record){bytes, (uint32_t)size};
}
