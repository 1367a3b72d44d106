/* tally.h: where the processor time went, and how much work the cache saved.
 * The time is the whole process's, so it includes that of other handles at work. */
#pragma once
#include "cache/memo.h"

enum { MOST_LAPS = 24 };

typedef struct {
    const char *phase;
    double seconds;
} Lap;

typedef struct {
    double last;
    Lap laps[MOST_LAPS]; /* one for each phase, in the order in which they first ended */
    uint32_t lap_count;
    uint32_t functions[FATE_CHANGED + 1]; /* of the latest program, by their fate */
} WorkTally;

/* Gives the phase the time since the last call. With a NULL phase that time is nobody's. Accepts a NULL tally. */
void tally_lap(WorkTally *tally, const char *phase);
