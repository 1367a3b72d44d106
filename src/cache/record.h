/* record.h: the result of one piece of work on a function, with all that it depends on, in a form that outlasts moves.
 * Private to src/cache. Fails: raises ERR_BUDGET.
 *
 * The addresses that the work met are divided into clusters of close neighbours. A result holds in another build if
 * every answer has the same fingerprint, each cluster has moved as one without passing another, and made names have
 * changed one for one. Its own addresses and names are then changed to match. */
#pragma once
#include "base/journal.h"
#include "base/sorted.h"
#include "cache/fingerprint.h"
#include "cache/store.h"

/* The members that start at one offset of a struct, or all those of a union. */
typedef struct {
    uint64_t offset;
    Fingerprint print;
} MembersPrint;

typedef struct {
    const CType *type;
    uint64_t outline; /* the hash of what may be known of it without asking for a member */
    VEC(MembersPrint) members;
} StructPrint;

static inline Fingerprint struct_print_at(const StructPrint *record, uint32_t offset) {
    uint32_t count = COUNT_UP_TO(&record->members, offset, offset);
    return count ? record->members.at[count - 1].print : (Fingerprint){0};
}

typedef struct {
    const Environs *around;
    const Layout *layout; /* of the result */
    /* `bytes` is empty working space, in the arena that the answer may use. Each series starts with ASK_OWN_CODE. */
    Fingerprint (*ask)(void *asker, Text *bytes, Question question);
    void *asker;
    const StructPrint *structs; /* that the answers' mentions lead to */
    uint32_t before, after;     /* how far from an address the work may look without asking */
    const Shape *shape;         /* these are only for making one */
    const char *name;           /* the function's, or NULL */
    const Map *struct_index;    /* see Answers */
    const Map *made_tags;       /* see Answers; needed only if the result has text */

} RecordSubject;

typedef Stored Record;

/* Empty if the result cannot be kept. It lives in the journal's arena. */
Record record_make(const RecordSubject *subject, const Journal *journal, const void *result);
/* False if it does not hold. Otherwise fills in `result`, which then points into the worker's `keep` arena, or if the
 * record `may_change`, into that. */
bool record_replay(const RecordSubject *subject, Arena *scratch, Arena *keep, Record record, bool may_change,
                   void *result);

/* The rest is the form that the two share. */

typedef struct {
    uint64_t start, end; /* inclusive */
} Cluster;

/* Clusters and names have numbers below this. */
enum { NO_NUMBER = UINT16_MAX };

typedef struct {
    uint64_t address; /* for ASK_MEMBERS, the number of the struct's name */
    int32_t detail;
    uint16_t kind; /* a QuestionKind */
    uint16_t cluster;
} Asked;

typedef struct {
    uint32_t cluster, offset;
} ClusterSpot;

typedef enum {
    FIX_POINTER,     /* from the start of the frozen result */
    FIX_SELF,        /* from the start of the running program */
    FIX_STRUCT,      /* `which` counts the mentions that were taken in */
    FIX_TEXT,        /* a pointer that is fixed already, to a string whose words are the next `count` fixes */
    FIX_NAME,        /* a word; `which` is its number */
    FIX_HEXADECIMAL, /* a word; for this and the rest, `which` is a cluster */
    FIX_ADDRESS,
    FIX_ORIGIN,
    FIX_FUNCTION, /* kept as an origin */
} FixKind;

/* `count` places that lie `step` apart; or one word of a string, whose length is `step`. */
typedef struct {
    uint32_t position;
    uint32_t count : 28;
    uint32_t kind : 4; /* a FixKind */
    uint16_t which, step;
} Fix;

/* In this order, each padded to 16 bytes. */
typedef enum {
    RECORD_FROZEN,
    RECORD_CLUSTERS,
    RECORD_ASKED,
    RECORD_SPOTS,    /* for each address in the answers */
    RECORD_MENTIONS, /* for each mention in them, the number of its name */
    RECORD_FIXED,    /* the numbers of the names that must not change */
    RECORD_FIXES,
    RECORD_PARTS
} RecordPart;

typedef struct {
    _Alignas(16) uint64_t answers; /* the hash of all their hashes, then of the structs' outlines and the fixed names */
    uint32_t sizes[RECORD_PARTS];
    uint16_t name_count, mention_count;
    uint32_t is_pinned; /* it holds only if nothing has moved */
} RecordHeader;
