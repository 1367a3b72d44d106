/* journal.h: the questions that the work on one function puts to the image and to the facts. With the function's own
 * code, their answers are all that its result depends on, so the cache asks them again to see if the result holds. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

typedef enum {
    ASK_SEGMENT,
    ASK_SECTION,
    ASK_IMPORT,
    ASK_SYMBOL,
    ASK_RELOC,
    ASK_UNWIND,
    ASK_BYTES, /* answered by the terminated text there, and by at least the 10 bytes of an x87 number */
    ASK_FORMAT,
    ASK_NUMBER, /* `detail` is its size */
    ASK_CONSTANCY,
    ASK_FUNCTION,
    ASK_BODY,            /* all that another function's own work starts from */
    ASK_PLACE,           /* these six are discovery's: all that its atlas has for the address */
    ASK_BEHAVIOUR,       /* but this, of a call of it */
    ASK_INSTRUCTION,     /* the one that starts there */
    ASK_ENTRY,           /* of a jump table, whose index is `detail` */
    ASK_RELATIVE_ENTRY,  /* the same, for four bytes that count from the table */
    ASK_FIELD,           /* what the bytes of an instruction there refer to */
    ASK_ADDRESS_FEATURE, /* see ASK_FEATURE */
    ASK_DATUM,           /* for these three, `detail` is the offset */
    ASK_POINTEE,
    ASK_THREAD_DATUM,
    ASK_FEATURE,    /* something that the function has, and a pattern may need (undo/outline.h) */
    ASK_MEMBERS,    /* those at offset `detail` of the struct whose list of members is at `address` */
    ASK_TYPE_NAME,  /* whether one has this hash */
    ASK_LABELS,     /* the words of data that point into the function */
    ASK_NEIGHBOURS, /* the code around the function, which is too much to compare */
    /* The rest are the cache's own. */
    ASK_OWN_CODE,
    ASK_OWN_FACTS,
    ASK_OTHER_BYTES, /* of the function, than the fields that were asked for */
    ASK_PATTERNS,    /* those that need no more than all the features asked */
} QuestionKind;

static inline bool question_has_address(QuestionKind kind) { return kind < ASK_THREAD_DATUM; }

typedef struct {
    uint64_t address;
    int32_t detail;
    QuestionKind kind;
} Question;

typedef struct {
    uint64_t anchor, address;
} MadeAddress;

typedef struct Journal {
    Arena *arena;
    VEC(Question) questions; /* in order, once each */
    Map seen;
    VEC(MadeAddress) addresses; /* in each body that the work made */
    bool is_pinned;             /* the result holds only if nothing has moved */
} Journal;

void journal_write(Journal *journal, QuestionKind kind, uint64_t address, int64_t detail);

static inline void journal_ask(Journal *journal, QuestionKind kind, uint64_t address, int64_t detail) {
    if (journal) journal_write(journal, kind, address, detail);
}
