#include "engine/tally.h"

#include <time.h>

void tally_lap(WorkTally *tally, const char *phase) {
    if (!tally) return;
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    double before = tally->last;
    tally->last = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    uint32_t i = 0;
    while (phase && i < tally->lap_count && strcmp(tally->laps[i].phase, phase) != 0) i++;
    if (!phase || i == MOST_LAPS) return;
    tally->laps[i] = (Lap){phase, tally->laps[i].seconds + tally->last - before};
    tally->lap_count = MAX(tally->lap_count, i + 1);
}
