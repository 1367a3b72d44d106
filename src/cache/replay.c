/* The store has checked that the bytes are those that this very build wrote. */
#include "base/bits.h"
#include "cache/record.h"
#include "cache/refill.h"

typedef struct {
    const RecordSubject *subject;
    Arena *scratch, *keep;
    const RecordHeader *header;
    uint8_t *parts[RECORD_PARTS];
    const Cluster *clusters;
    uint64_t *shifts;
    bool *is_placed;
    const ClusterSpot *spot, *spots_end;
    const uint16_t *number, *numbers_end;
    const Mention **names; /* what each has become */
    const Mention **mentions, **next_mention;
    VEC(Word) given; /* the names that were made, and now are not */
    uint64_t chain;
} Replay;

#define END_OF(r, part) ((const void *)((r)->parts[part] + (r)->header->sizes[part]))

static bool take_mention(Replay *r, const Mention *mention, uint16_t number) {
    const Mention *known = r->names[number];
    *r->next_mention++ = r->names[number] = mention;
    return !known || (known->hash == mention->hash && known->record == mention->record);
}

static bool take_in(Replay *r, const Fingerprint *print) {
    if (print->is_opaque || print->addresses.count > r->spots_end - r->spot ||
        print->mentions.count > r->numbers_end - r->number)
        return false;
    r->chain = hash_chain(r->chain, print->hash);
    VEC_EACH (address, &print->addresses) {
        ClusterSpot spot = *r->spot++;
        uint64_t shift = *address - r->clusters[spot.cluster].start - spot.offset;
        if (r->is_placed[spot.cluster] && r->shifts[spot.cluster] != shift) return false;
        r->is_placed[spot.cluster] = true;
        r->shifts[spot.cluster] = shift;
    }
    VEC_EACH (mention, &print->mentions)
        if (!take_mention(r, mention, *r->number++)) return false;
    return true;
}

static Fingerprint answer(const Replay *r, Text *bytes, const Asked *asked) {
    if (asked->kind == ASK_MEMBERS) {
        const Mention *tag = r->names[asked->address];
        return tag && tag->record ? struct_print_at(&r->subject->structs[tag->record - 1], (uint32_t)asked->detail)
                                  : (Fingerprint){.is_opaque = true};
    }
    uint64_t address = asked->address + (asked->cluster == NO_NUMBER ? 0 : r->shifts[asked->cluster]);
    return r->subject->ask(r->subject->asker, bytes, (Question){address, asked->detail, asked->kind});
}

static bool ask_again(Replay *r) {
    Text bytes = {.arena = r->scratch};
    const Asked *end = END_OF(r, RECORD_ASKED);
    for (const Asked *asked = (const Asked *)r->parts[RECORD_ASKED]; asked < end; asked++) {
        Fingerprint print = answer(r, &bytes, asked);
        if (!take_in(r, &print)) return false;
    }
    return r->spot == r->spots_end && r->number == r->numbers_end;
}

static void check_names(Replay *r) {
    const uint16_t *fixed = (const uint16_t *)r->parts[RECORD_FIXED], *end = END_OF(r, RECORD_FIXED);
    for (uint16_t number = 0; number < r->header->name_count; number++) {
        const Mention *name = r->names[number];
        if (name->record) r->chain = hash_chain(r->chain, r->subject->structs[name->record - 1].outline);
        if (fixed < end && *fixed == number) {
            r->chain = hash_chain(r->chain, name->hash);
            fixed++;
        } else if (!name->is_made && !name->type) {
            VEC_PUSH(r->scratch, &r->given, (Word){name->at, name->length});
        }
    }
}

/* What was apart must stay so, since equal addresses fold and equal names are one thing. */
static bool keeps_apart(Replay *r) {
    for (uint32_t i = 1; i < r->header->sizes[RECORD_CLUSTERS] / sizeof(Cluster); i++)
        if (r->clusters[i - 1].end - r->subject->after + r->shifts[i - 1] >=
            r->clusters[i].start + r->subject->before + r->shifts[i])
            return false;
    uint64_t mask = bits_mask(bit_length(r->header->name_count) + 2);
    uint16_t *taken = NEW(r->scratch, uint16_t, mask + 1);
    for (uint16_t number = 0; number < r->header->name_count; number++) {
        uint64_t hash = r->names[number]->hash, at = hash & mask;
        for (; taken[at]; at = (at + 1) & mask)
            if (r->names[taken[at] - 1]->hash == hash) return false;
        taken[at] = number + 1;
    }
    return true;
}

static Word new_word(const Replay *r, const Fix *fix, const char *old) {
    if (fix->kind == FIX_NAME) return (Word){r->names[fix->which]->at, r->names[fix->which]->length};
    Text digits = {.arena = r->scratch};
    text_hex(&digits, strtoull(old, NULL, 16) + r->shifts[fix->which]);
    return (Word){digits.at, digits.count};
}

static bool fix_text(const Replay *r, char **text, const Fix *words, uint32_t count) {
    VEC_EACH (name, &r->given)
        if (refill_may_clash(*text, *name)) return false;
    VEC(Replacement) resized = {0};
    for (const Fix *fix = words; fix < words + count; fix++) {
        Word word = new_word(r, fix, *text + fix->position);
        if (word.length == fix->step)
            memcpy(*text + fix->position, word.at, word.length);
        else
            VEC_PUSH(r->scratch, &resized, (Replacement){fix->position, fix->step, word});
    }
    if (resized.count) *text = (char *)refill_words(r->keep, *text, resized.at, resized.count);
    return *text;
}

static bool fix_run(const Replay *r, char *frozen, const Fix *fix) {
    const Environs *around = r->subject->around;
    uint64_t shift = fix->kind >= FIX_ADDRESS && fix->which != NO_NUMBER ? r->shifts[fix->which] : 0;
    for (uint32_t i = 0; i < fix->count; i++) {
        void *place = frozen + fix->position + (size_t)i * fix->step;
        switch ((FixKind)fix->kind) {
        case FIX_POINTER: *(const char **)place = frozen + *(uint64_t *)place; break;
        case FIX_SELF: *(const char **)place = around->self.start + *(uint64_t *)place; break;
        case FIX_STRUCT: *(const CType **)place = r->mentions[fix->which]->type; break;
        case FIX_ADDRESS: *(uint64_t *)place += shift; break;
        case FIX_ORIGIN: *(uint32_t *)place += (uint32_t)shift; break;
        default:
            *(uint32_t *)place = map_get(&around->facts->function_index, around->base + *(uint32_t *)place + shift);
            if (!*(uint32_t *)place) return false;
        }
    }
    return true;
}

static bool thaw(const Replay *r, char *frozen) {
    const Fix *end = END_OF(r, RECORD_FIXES);
    for (const Fix *fix = (const Fix *)r->parts[RECORD_FIXES]; fix < end; fix++) {
        bool is_text = fix->kind == FIX_TEXT;
        if (is_text ? !fix_text(r, (char **)(frozen + fix->position), fix + 1, fix->count) : !fix_run(r, frozen, fix))
            return false;
        if (is_text) fix += fix->count;
    }
    return true;
}

static Replay replay_of(const RecordSubject *subject, Arena *scratch, Arena *keep, Record record) {
    const RecordHeader *header = (const RecordHeader *)record.bytes;
    Replay r = {subject, scratch, keep, header};
    uint8_t *next = record.bytes + sizeof *header;
    for (RecordPart i = 0; i < RECORD_PARTS; next += align_up(header->sizes[i++], 16)) r.parts[i] = next;
    size_t cluster_count = header->sizes[RECORD_CLUSTERS] / sizeof(Cluster);
    r.clusters = (const Cluster *)r.parts[RECORD_CLUSTERS];
    r.shifts = NEW(scratch, uint64_t, cluster_count);
    r.is_placed = memset(NEW(scratch, bool, cluster_count), header->is_pinned != 0, cluster_count);
    r.spot = (const ClusterSpot *)r.parts[RECORD_SPOTS];
    r.spots_end = END_OF(&r, RECORD_SPOTS);
    r.number = (const uint16_t *)r.parts[RECORD_MENTIONS];
    r.numbers_end = END_OF(&r, RECORD_MENTIONS);
    r.names = NEW(scratch, const Mention *, header->name_count);
    r.next_mention = r.mentions = arena_reserve(scratch, header->mention_count, sizeof(const Mention *));
    return r;
}

bool record_replay(const RecordSubject *subject, Arena *scratch, Arena *keep, Record record, bool may_change,
                   void *result) {
    Replay r = replay_of(subject, scratch, keep, record);
    if (!ask_again(&r)) return false;
    check_names(&r);
    if (r.chain != r.header->answers || !keeps_apart(&r)) return false;
    char *frozen = (char *)r.parts[RECORD_FROZEN];
    if (!may_change) frozen = COPY(keep, frozen, r.header->sizes[RECORD_FROZEN]);
    if (!thaw(&r, frozen)) return false;
    memcpy(result, frozen, subject->layout->size);
    return true;
}
