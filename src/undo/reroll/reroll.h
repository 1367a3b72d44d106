/* reroll.h: what the files of this folder share.
 *
 * A region is all that a compiler made of one counted loop: tests of the count, vector or unrolled loops, and
 * remainders. A template is one iteration, read off the main loop's first lane. The region is replayed on symbolic
 * values beside the template, for each small count, and for the count W * Q + r with each remainder r and a symbolic
 * quotient Q; its loops are passed by induction on a symbolic round. If all agree, the template replaces the region. */
#pragma once
#include "ir/alias.h"
#include "undo/editor.h"
#include "undo/reroll/ranges.h"

enum { MOST_STREAMS = 6, MOST_OUTPUTS = 6, MOST_FORKS = 5, LEAST_QUOTIENT = 2 };

typedef struct {
    uint32_t entry, exit; /* neither is in it; `exit` is NO_VERTEX if all its ways return */
    U32Vec blocks;
    Map holds;
    uint32_t main;         /* the header of its widest loop */
    unsigned width;        /* iterations in one round of that */
    unsigned element_size; /* of what is stored, or else loaded */
    bool stores;
    /* Its counter goes from `low` in steps while it is in this order with `high`; OP_NONE if the count is a constant.
     * With OP_NE it may have no guard, and then `high` is 0 for the greatest count. */
    Op order;
    Ref low, high;
    unsigned step;
    bool is_unguarded;
    unsigned result_bits;
    RefVec outputs; /* the values that are used after it; 0 for what it returns */
} Region;

/* Iteration k reaches `bytes` bytes at start + k * stride. The stride may be negative. */
typedef struct {
    Linear start;
    int64_t stride;
    unsigned bytes;
} Stream;

/* What an output is after N iterations: rest + scale * N, or the carried value joined with `rest`. */
typedef struct {
    Ref rest;
    int64_t scale;
    bool is_carried;
} Output;

typedef struct {
    Ref value;   /* that is stored, or is carried to the next iteration */
    Op chain;    /* if not OP_NONE, `value` is only the term that this operation adds to what is carried */
    Ref initial; /* what is carried at first, if there is no `chain` */
    Stream stored, loaded[MOST_STREAMS];
    unsigned stream_count;
    bool uses_count;
    int64_t count; /* if it is a constant */
    Output outputs[MOST_OUTPUTS];
} Template;

typedef struct {
    Editor *e;
    const Region *region;
    Terms terms;
    Ranges ranges;
    Template template;
    Ref *values;      /* real node -> term, for phis always and for the others until a phi changes */
    uint32_t *stamps; /* real node -> when its value was found */
    uint32_t stamp, depth, fresh;
    int64_t steps_left;
    Map instances;
    bool is_learning, has_outputs, failed;
    uint32_t bad_output; /* one more than the index of the output that failed */

    /* Of one count. */
    Stream stored, loaded[MOST_STREAMS]; /* the template's, with the count put in */
    int64_t slack;                       /* by how much `high` is short of a whole step */

    /* Of one run. */
    Count count, done; /* iterations in all, and so far */
    Count reached;     /* the iteration after the last whose element was loaded */
    Ref carried;       /* what the template has computed so far */
    int64_t lead;      /* how many iterations' stores a load has come before, at most */
    unsigned choices, fork_count;
    Ref forks[MOST_FORKS]; /* conditions that were taken to hold */
} Replay;

static inline bool region_holds(const Region *region, uint32_t b) { return map_get(&region->holds, b + 1); }

static inline bool region_is_signed(const Region *region) { return region->order == OP_SLT || region->order == OP_SLE; }
static inline bool region_includes_high(const Region *region) {
    return region->order == OP_SLE || region->order == OP_ULE;
}

/* replay.c */
bool replay_learn(Replay *p); /* finds the template */
bool replay_prove(Replay *p);
Ref replay_value(Replay *p, Ref r);
unsigned replay_width(const Editor *e, uint32_t header, unsigned element_size, bool stores);

/* template.c */
bool template_learn(Replay *p, const RefVec *carriers); /* in a symbolic round of the main loop */
void template_set_count(Replay *p);
Ref template_instance(Replay *p, Count index, Ref carried);
bool template_index(Replay *p, const Stream *stream, Ref address, int64_t *within, Count *index);
bool template_check_output(Replay *p, uint32_t index, Ref value);
unsigned carrier_lane(const Func *f, const Block *header, Ref phi);
void template_emit(Replay *p); /* replaces the region */

/* hazards.c: whether the forks that were taken rule out every overlap that the run's early loads would notice. */
bool hazards_are_excluded(Replay *p);
int hazards_compare(Replay *p, Node comparison); /* of two addresses in one stream's object: 0, 1, or -1 */
