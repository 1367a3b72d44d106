/* ranges.h: exact arithmetic on the terms that count: a multiple of the quotient, one of the round, and a constant.
 * Where the bounds of these two show that nothing wraps, a shift, mask or extension of such a term is another one. */
#pragma once
#include "undo/reroll/terms.h"

typedef struct {
    int64_t quotients, rounds, constant;
    int64_t bases; /* only within ranges.c */
} Count;

typedef struct {
    Terms *terms;
    int64_t least, most; /* the quotient */
    Count last_round;    /* rounds start at 0 */
    /* Where the counter does not start at a constant: its start, in 32 and in 64 bits. The start is at least
     * `least_base`, and plus `extent` at most `most_base`. */
    Ref base[2];
    __int128 least_base, most_base;
    Count extent;
} Ranges;

static inline Count count_plus(Count x, Count y, int64_t times) {
    return (Count){x.quotients + y.quotients * times, x.rounds + y.rounds * times, x.constant + y.constant * times,
                   x.bases + y.bases * times};
}

static inline Count count_of(int64_t constant) { return (Count){.constant = constant}; }
static inline bool count_is_constant(Count x) { return !x.quotients && !x.rounds && !x.bases; }
static inline bool count_equal(Count x, Count y) { return !memcmp(&x, &y, sizeof x); }
bool count_divide(Count *x, int64_t divisor);

/* False unless the sum has only those parts, and they are small enough to compute with. */
bool ranges_read(const Ranges *r, const Linear *sum, Count *count);
Ref ranges_write(const Ranges *r, Count count, unsigned bits);
Ref ranges_fold(const Ranges *r, Node n); /* like terms_fold */

/* Compares x + difference with x, where neither wraps. Gives 0, 1, or -1 if it depends. */
int ranges_compare(const Ranges *r, Op op, Count difference);
