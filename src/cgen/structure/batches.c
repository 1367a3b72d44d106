#include "cgen/structure/batches.h"

enum { MARGIN = 8, LONGEST_CLAIM = 64, MOST_POSITIONS_PER_CHANGE = 2048 };

typedef struct {
    const Experiment *experiment;
    const Span *spans;
    uint32_t count, untried;
    bool *is_tried;
    uint32_t *owner; /* position -> one more than the change whose span has it */
    U32Vec made;
} Batch;

static bool is_free(const Batch *b, Span span) {
    uint32_t end = MIN(span.last + MARGIN, b->experiment->positions - 1);
    for (uint32_t i = span.first - MIN(span.first, MARGIN); i <= end; i++)
        if (b->owner[i]) return false;
    return true;
}

static void fill(Batch *b, uint32_t batches_left) {
    uint32_t most = (b->untried + batches_left - 1) / batches_left;
    memset(b->owner, 0, b->experiment->positions * sizeof *b->owner);
    b->made.count = 0;
    int64_t steps = LONGEST_CLAIM * (int64_t)b->experiment->positions;
    for (uint32_t i = 0; i < b->count && steps > 0 && b->made.count < most; i++) {
        if (b->is_tried[i]) continue;
        steps -= b->spans[i].last - b->spans[i].first;
        if (!is_free(b, b->spans[i])) continue;
        b->is_tried[i] = true;
        b->untried--;
        if (!b->experiment->make(b->experiment->context, i)) continue;
        b->made.at[b->made.count++] = i;
        for (uint32_t k = b->spans[i].first; k <= b->spans[i].last; k++) b->owner[k] = i + 1;
    }
}

/* A jump is charged to the branch that needs it, which comes before; so a gap belongs to the change after it. */
static void share_gaps(Batch *b) {
    uint32_t i = b->experiment->positions, owner = 0;
    while (!owner) owner = b->owner[--i];
    for (i = b->experiment->positions; i-- > 0;) owner = b->owner[i] = b->owner[i] ? b->owner[i] : owner;
}

bool try_in_batches(Arena *a, const Experiment *experiment, const Span *spans, uint32_t count, uint32_t *costs) {
    uint32_t positions = experiment->positions, *measured = NEW(a, uint32_t, positions);
    int64_t *gains = NEW(a, int64_t, count);
    Batch b = {
        experiment, spans, count, count, NEW(a, bool, count), NEW(a, uint32_t, positions), {NEW(a, uint32_t, count)}};
    bool has_kept = false;
    for (uint32_t n = experiment->most_passes; n && (fill(&b, n), b.made.count); n--) {
        /* Where the changes span most of a huge function, each would take a pass over all of it. */
        if (b.made.count < positions / MOST_POSITIONS_PER_CHANGE) {
            experiment->undo(experiment->context);
            break;
        }
        share_gaps(&b);
        memset(measured, 0, positions * sizeof *measured);
        experiment->measure(experiment->context, measured);
        for (uint32_t i = 0; i < positions; i++) gains[b.owner[i] - 1] += (int64_t)costs[i] - measured[i];
        for (uint32_t i = 0; i < positions; i++)
            if (gains[b.owner[i] - 1] > spans[b.owner[i] - 1].least_gain) costs[i] = measured[i];
        experiment->undo(experiment->context);
        VEC_EACH (change, &b.made)
            if (gains[*change] > spans[*change].least_gain) has_kept |= experiment->make(experiment->context, *change);
        experiment->keep(experiment->context);
    }
    return has_kept;
}
