/* The store has checked that the bytes are those that this very build wrote. */
#include "base/bits.h"
#include "cache/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

typedef struct {
    const RecordSubject *subject;
    Arena *arena;
    const RecordHeader *header;
    uint8_t *parts[RECORD_PARTS];
    const Cluster *clusters;
    uint64_t *shifts;
    bool *is_placed;
    const Spot *spot, *spots_end;
    const uint32_t *mention, *mentions_end;
    MadeName *names; /* what each has become */
    VEC(const CType *) structs;
    uint64_t chain;
} Replay;

#define COUNT_IN(r, part, Type) ((r)->header->sizes[part] / sizeof(Type))

static bool take_in(Replay *r, const Fingerprint *print) {
    if (print->is_opaque || print->addresses.count > r->spots_end - r->spot ||
        print->names.count > r->mentions_end - r->mention)
        return false;
    r->chain = record_chain(r->chain, print->hash);
    VEC_EACH (address, &print->addresses) {
        Spot spot = *r->spot++;
        uint64_t shift = *address - r->clusters[spot.cluster].start - spot.offset;
        if (r->is_placed[spot.cluster] && r->shifts[spot.cluster] != shift) return false;
        r->is_placed[spot.cluster] = true;
        r->shifts[spot.cluster] = shift;
    }
    VEC_EACH (name, &print->names) {
        MadeName *known = &r->names[*r->mention++];
        if (known->at && known->at != name->at &&
            (known->length != name->length || memcmp(known->at, name->at, name->length) != 0))
            return false;
        *known = *name;
    }
    VEC_EACH (type, &print->structs) VEC_PUSH(r->arena, &r->structs, *type);
    return true;
}

static bool ask_again(Replay *r) {
    const Answers *answers = r->subject->answers;
    if (!take_in(r, r->subject->code) || !take_in(r, &answers->own[r->subject->function])) return false;
    Text bytes = {.arena = r->arena};
    U64Vec features = {0};
    const Asked *asked = (const Asked *)r->parts[RECORD_ASKED];
    for (const Asked *end = asked + COUNT_IN(r, RECORD_ASKED, Asked); asked < end; asked++) {
        Question question = asked->question;
        if (asked->cluster != NO_CLUSTER) question.address += r->shifts[asked->cluster];
        if (question.kind == ASK_STRUCT && (uint32_t)question.detail >= r->structs.count) return false;
        Fingerprint print = question.kind == ASK_STRUCT ? *answers_struct(answers, r->structs.at[question.detail])
                                                        : answers_ask(answers, &bytes, question, &features);
        if (!take_in(r, &print)) return false;
    }
    return r->chain == r->header->answers && r->spot == r->spots_end && r->mention == r->mentions_end;
}

/* What was apart must stay so, since equal addresses fold and equal names are one thing. */
static bool keeps_apart(Replay *r) {
    for (uint32_t i = 1; i < COUNT_IN(r, RECORD_CLUSTERS, Cluster); i++)
        if (r->clusters[i - 1].end - CLUSTER_REACH + r->shifts[i - 1] >=
            r->clusters[i].start + CLUSTER_MARGIN + r->shifts[i])
            return false;
    Map taken = {0};
    for (uint32_t i = 0; i < r->header->name_count; i++) {
        uint64_t hash = XXH3_64bits(r->names[i].at, r->names[i].length);
        if (map_get(&taken, hash)) return false;
        map_put(r->arena, &taken, hash, 1);
    }
    return true;
}

static bool apply(const Replay *r, const Fix *fix) {
    const Environs *around = &r->subject->answers->around;
    char *frozen = (char *)r->parts[RECORD_FROZEN];
    void *place = frozen + fix->position;
    uint64_t shift = fix->kind >= FIX_ADDRESS && fix->which != NO_CLUSTER ? r->shifts[fix->which] : 0;
    switch ((FixKind)fix->kind) {
    case FIX_POINTER: *(const char **)place = frozen + *(uint64_t *)place; break;
    case FIX_SELF: *(const char **)place = around->self.start + *(uint64_t *)place; break;
    case FIX_STRUCT: *(const CType **)place = fix->which < r->structs.count ? r->structs.at[fix->which] : NULL; break;
    case FIX_NAME:
        if (r->names[fix->which].length != fix->length) return false;
        memcpy(place, r->names[fix->which].at, fix->length);
        break;
    case FIX_ADDRESS: *(uint64_t *)place += shift; break;
    case FIX_ORIGIN: *(uint32_t *)place += (uint32_t)shift; break;
    case FIX_FUNCTION:
        *(uint32_t *)place = map_get(&around->facts->function_index, around->base + *(uint32_t *)place + shift);
        return *(uint32_t *)place;
    case FIX_HEXADECIMAL: {
        char digits[sizeof(uint64_t) * 2 + 1], *end;
        int length = snprintf(digits, sizeof digits, "%" PRIx64, (uint64_t)strtoull(place, &end, 16) + shift);
        if (length != end - (char *)place) return false;
        memcpy(place, digits, (size_t)length);
    }
    }
    return true;
}

bool record_replay(const RecordSubject *subject, Arena *scratch, Record record, void *result) {
    Replay r = {subject, scratch, (const RecordHeader *)record.bytes};
    uint8_t *next = record.bytes + sizeof *r.header;
    for (RecordPart i = 0; i < RECORD_PARTS; next += align_up(r.header->sizes[i++], 16)) r.parts[i] = next;
    size_t cluster_count = COUNT_IN(&r, RECORD_CLUSTERS, Cluster);
    r.clusters = (const Cluster *)r.parts[RECORD_CLUSTERS];
    r.shifts = NEW(scratch, uint64_t, cluster_count);
    r.is_placed = memset(NEW(scratch, bool, cluster_count), r.header->is_pinned != 0, cluster_count);
    r.spot = (const Spot *)r.parts[RECORD_SPOTS];
    r.spots_end = r.spot + COUNT_IN(&r, RECORD_SPOTS, Spot);
    r.mention = (const uint32_t *)r.parts[RECORD_MENTIONS];
    r.mentions_end = r.mention + COUNT_IN(&r, RECORD_MENTIONS, uint32_t);
    r.names = NEW(scratch, MadeName, r.header->name_count);
    if (!ask_again(&r) || !keeps_apart(&r)) return false;
    const Fix *fix = (const Fix *)r.parts[RECORD_FIXES];
    for (const Fix *end = fix + COUNT_IN(&r, RECORD_FIXES, Fix); fix < end; fix++)
        if (!apply(&r, fix)) return false;
    memcpy(result, r.parts[RECORD_FROZEN], subject->layout->size);
    return true;
}
