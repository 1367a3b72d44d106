/* places.h: one address space for both programs. Whatever the rebuilt program has under a name of the original's lies
 * where the original has it, and a string literal lies with the original's of the same text. So two pointers name the
 * same thing exactly when they are the same number. Immutable once open.
 * Memory: lives in `a`. */
#pragma once
#include "base/text.h"
#include "engine/program.h"
#include "facts/data.h"

typedef enum { ORIGINAL, REBUILT, SIDES } Side;

/* Where things lie, from Places.high. A program at a fixed address keeps that. */
enum {
    ZONE_IMAGE = 0x10000000,
    ZONE_HEAP = 0x30000000,
    ZONE_REBUILT = 0x50000000, /* what only the rebuilt program has */
    ZONE_THREAD = 0x60000000,
    ZONE_REBUILT_THREAD = 0x68000000,
    ZONE_STACKS = 0x7c000000, /* one for each side */
    STACK_BYTES = 0x01000000,
    ZONE_ARGUMENTS = ZONE_STACKS + SIDES * STACK_BYTES, /* those on the stack, of the function under test */
};

/* A variable that both programs have. */
typedef struct {
    uint64_t common, rebuilt, size; /* `rebuilt` is a place, as in facts/data.h */
    const DataObject *object;
} Twin;
typedef VEC(Twin) TwinVec;

typedef struct {
    const Program *programs[SIDES];
    unsigned word;
    uint64_t high;             /* above 4 GiB on a 64-bit machine, so that cutting a pointer short shows */
    uint64_t image_start;      /* the common address of the original's base */
    uint32_t *counterparts;    /* for each function of the original, the rebuilt one's index + 1, or 0 */
    Map originals;             /* a rebuilt function's or import's address -> index in `addresses` + 1 */
    U64Vec addresses;          /* in the original */
    TwinVec twins, by_rebuilt; /* sorted by `common`, and by `rebuilt` */
    Map literals;              /* hash of the text -> index among the original's pieces + 1 */
    uint8_t **loaded[SIDES];   /* each segment's stored bytes, with common addresses in its pointers */
} Places;

/* `sources` are Decant's C and the C that was compiled, or NULL if those are the same. */
Places places_open(Arena *a, const Program *original, const Program *rebuilt, const char *const *sources);

/* The common address of ADDR(anchor, offset), or of TLS(offset) if `anchor` is THREAD_PLACES + offset. */
uint64_t places_common(const Places *p, Side side, uint64_t anchor, int64_t offset);

/* An aligned word as the program starts. The masks cover whole bytes. */
typedef struct {
    uint64_t bits, known, constant;
} Initial;
Initial places_initial(const Places *p, Side side, uint64_t address);

/* Each gives NULL where there is none. */
const FunctionFacts *places_function(const Places *p, uint64_t address);    /* of the original, or imported by it */
const FunctionFacts *places_helper(const Places *p, uint64_t address);      /* that only the rebuilt program defines */
const FunctionFacts *places_counterpart(const Places *p, uint64_t address); /* the rebuilt one, of an original */
const char *places_import(const Places *p, uint64_t address);               /* its name, in either program */
const char *places_text(const Places *p, uint64_t address);                 /* constant and terminated */

bool places_is_twinned(const Places *p, uint64_t address);      /* it lies in a variable that both programs have */
bool places_same_text(const Places *p, uint64_t x, uint64_t y); /* both point to constant text, and it is the same */

/* A value, by what it points to if that has a name. The text is safe to show. */
void places_describe(const Places *p, Text *out, uint64_t value);

static inline uint64_t places_stack(const Places *p, Side side) {
    return p->high + ZONE_STACKS + (uint64_t)side * STACK_BYTES;
}
static inline bool places_in_stack(const Places *p, Side side, uint64_t address) {
    return address - places_stack(p, side) < STACK_BYTES;
}
