/* schedule.h: what schedule.c, which places pure nodes, shares with move.c, which inlines statements.
 * A slot is the place of one statement or exit; slots are numbered through the blocks in order. */
#pragma once
#include "cgen/generator.h"

enum { DEEPEST = 12, MOST_SITES = 3 };

typedef struct {
    uint32_t block, slot;
} Place;

/* One mention of a node. */
typedef struct {
    Place place;
    Ref owner; /* the nearest statement or named value around it, or 0 */
} Site;

/* How a node is used, summed over its uses. */
typedef struct {
    Place place;            /* of a pure node: the latest that comes before all of them */
    Site sites[MOST_SITES]; /* the first few */
    uint32_t count, as_address;
    uint8_t depth;
    bool is_conditional; /* C might skip its single use */
    bool in_copy;        /* one of them is within an operand of a phi */
    bool in_own_block;   /* one of them is in the block of `place` */
} Use;

typedef struct {
    Use use;
    Place ready;     /* the earliest that comes after all of its operands; for a statement, after itself */
    uint32_t latest; /* the last slot that depends on it through pure nodes */
    Ref next;        /* named in the same slot */
    Ref successor;   /* of a loop's phi: its next value */
    uint16_t size;
    uint8_t rank;     /* among those named in one slot, higher ranks come later */
    uint8_t absorbed; /* how many statements only it uses */
    uint8_t effect;   /* of a statement: see move.c */
    bool follows_absorbed, feeds_phi, must_name;
} Plan;

typedef struct {
    Generator *g;
    const Func *f;
    const uint32_t *uses;
    Plan *plans;
    uint32_t *start; /* block -> its first slot */
    Ref *statements; /* slot -> node, or 0 for an exit */
    uint32_t slot_count;
} Scheduler;

static inline Place exit_of(const Scheduler *s, uint32_t b) {
    return (Place){b, s->start[b] + s->f->blocks.at[b].statements.count};
}

static inline Place own_place(const Scheduler *s, Ref statement) {
    return (Place){s->plans[statement].ready.block, s->plans[statement].ready.slot - 1};
}

static inline bool is_inlined(const Scheduler *s, Ref r) { return r && s->g->values[r].form == FORM_INLINE; }

void move_statements(Scheduler *s); /* once every pure node has its form */
