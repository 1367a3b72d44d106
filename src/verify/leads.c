#include "verify/leads.h"

enum {
    CELLS_BEFORE = 96,
    CELLS_AFTER = 32,
    NEAR = 8,           /* cells */
    LARGEST_CODE = 512, /* such as a token or an opcode */
    VARIATIONS_PER_CHECK = 2,
    CONTENDERS = 4,
};

static uint64_t draw(Leads *leads) { return leads->random = random_from(leads->random, 0); }

/* A later input has often drifted to richer values, so it takes over at the first, second, fourth... check. */
static bool takes_over(const Goal *goal) {
    return !goal->lead || (goal->checks && goal->checks < goal->enough && !(goal->checks & (goal->checks - 1)));
}

void leads_note(Leads *leads, const Steering *steering, const Input *input) {
    const CellVec *read = &steering->inputs->read;
    const Cell *copy = NULL;
    uint32_t first = 0, end = 0;
    VEC_EACH (meeting, &steering->meetings) {
        Goal *goal = meeting->goal;
        if (!takes_over(goal) || (goal->lead && meeting->moment >= steering->compared)) continue;
        if (!goal->lead) {
            VEC_PUSH(leads->arena, &leads->thin, leads->all.count);
            VEC_PUSH(leads->arena, &leads->all, (Lead){goal});
            goal->lead = leads->all.count;
        }
        if (read->count && (!copy || end < MIN(meeting->cells_read + NEAR, read->count))) {
            first = meeting->cells_read - MIN(meeting->cells_read, CELLS_BEFORE);
            end = MIN(meeting->cells_read + CELLS_AFTER, read->count);
            copy = COPY(leads->arena, read->at + first, end - first);
        }
        Lead *lead = &leads->all.at[goal->lead - 1];
        *lead = (Lead){goal,
                       input,
                       copy,
                       end - first,
                       meeting->cells_read - first,
                       meeting->cells_read,
                       meeting->moment,
                       lead->variations};
    }
}

static Cell mutated_cell(Leads *leads, const Lead *lead) {
    uint32_t from = lead->cells_before - MIN(lead->cells_before, NEAR);
    uint32_t near = MIN(lead->cells_before + NEAR / 2, lead->cell_count) - from;
    Cell cell = lead->cells[near && draw(leads) % 2 ? from + draw(leads) % near : draw(leads) % lead->cell_count];
    switch (draw(leads) % 8) {
    case 0: cell.value ^= bit_at(draw(leads) % (8 * cell.size)); break;
    case 1: cell.value += draw(leads) % 5 - 2; break;
    case 2: cell.value = draw(leads) % LARGEST_CODE; break;
    case 3: cell.value = draw(leads) % (8 * cell.size); break;
    case 4: cell.value = draw(leads); break;
    default: cell.value = inputs_invent(leads->places, draw(leads), cell.size);
    }
    return cell;
}

/* Changes a few cells, or all that are read from about the goal on, or both. */
static const Input *vary(Leads *leads, const Lead *lead) {
    uint64_t choice = draw(leads) % 4;
    uint32_t count = choice && lead->cell_count ? 1 + draw(leads) % 4 : 0;
    Input *input = inputs_derive(leads->arena, lead->input, count);
    while (count--) VEC_PUSH(leads->arena, &input->chosen, mutated_cell(leads, lead));
    if (choice <= 1) {
        uint32_t back = draw(leads) % 2 ? 0 : draw(leads) % (2 * NEAR);
        inputs_reseed(leads->arena, input, lead->cells_read - MIN(lead->cells_read, back), draw(leads));
        if (!input->first_changing_call && draw(leads) % 3 == 0) input->first_changing_call = MAX(lead->moment, 1);
    }
    return input;
}

static uint32_t attention(const Lead *lead) { return lead->goal->checks * VARIATIONS_PER_CHECK + lead->variations; }

const Input *leads_vary_thin(Leads *leads) {
    Lead *best = NULL;
    for (unsigned seen = 0; seen < CONTENDERS && leads->thin.count;) {
        uint32_t *index = &leads->thin.at[draw(leads) % leads->thin.count];
        Lead *lead = &leads->all.at[*index];
        if (lead->goal->checks >= lead->goal->enough || lead->variations >= lead->goal->enough * VARIATIONS_PER_CHECK) {
            *index = VEC_POP(&leads->thin);
            continue;
        }
        if (!best || attention(lead) < attention(best)) best = lead;
        seen++;
    }
    if (!best) return NULL;
    best->variations++;
    return vary(leads, best);
}

/* Later ones lie deeper. */
const Input *leads_vary_any(Leads *leads) {
    if (!leads->all.count) return NULL;
    uint64_t first = draw(leads) % leads->all.count, second = draw(leads) % leads->all.count;
    return vary(leads, &leads->all.at[MAX(first, second)]);
}
