/* Finds the parameters that are parts of one struct, passed by value. Either way they travel alike, so a wrong guess
 * costs only readability. */
#include "link/linker.h"

enum { FEWEST_WORDS = 3, MOST_WORDS = 128, FEWEST_PAIR_RESULTS = 2, SPREADING_ROUNDS = 4 };

static bool has_aggregates(const Linker *l) { return l->abi->platform == PLATFORM_SYSTEM_V && l->abi->word == 8; }

bool aggregates_fill_stack(const Linker *l, uint32_t integers, uint32_t vectors, uint32_t words) {
    return has_aggregates(l) && integers < l->abi->integer_count && vectors < l->abi->vector_count &&
           words >= FEWEST_WORDS && words <= MOST_WORDS;
}

/* The vector register, from 0, in which the function got what it passes in that one; or else MOST_REGISTER_PARAMS. */
static uint32_t passed_on(const Linker *l, const SiteArgument *argument) {
    uint32_t index = argument->origin - 1U - l->abi->integer_count;
    return argument->place >= l->abi->integer_count && index < l->abi->vector_count ? index : MOST_REGISTER_PARAMS;
}

static void add_pair(Linked *function, uint32_t index) {
    if (!((function->pairs << 1 | function->pairs | function->pairs >> 1) >> index & 1)) function->pairs |= 1U << index;
}

static void spread_pairs(const Linker *l, Linked *caller, const Site *site) {
    Linked *callee = link_callee(l, site);
    for (const SiteArgument *a = site->arguments; a + 1 < site->arguments + site->argument_count; a++) {
        uint32_t from = passed_on(l, a), to = a->place - l->abi->integer_count;
        if (from == MOST_REGISTER_PARAMS || passed_on(l, a + 1) != from + 1 || a[1].place != a->place + 1) continue;
        if (callee->pairs >> to & 1) add_pair(caller, from);
        if (caller->pairs >> from & 1) add_pair(callee, to);
    }
}

/* Compilers also pack numbers that merely go to neighbouring fields, so the program must be seen to have such a struct.
 */
void aggregates_find_pairs(Linker *l) {
    uint32_t results = 0;
    VEC_EACH (function, &l->functions)
        results += function->flow &&
                   link_vertex(l, function, FIRST_RESULT + RESULT_SECOND_FLOAT)->demand == level_of(64) &&
                   link_vertex(l, function, FIRST_RESULT + RESULT_SECOND_FLOAT)->flags & FLOW_OWN;
    if (!has_aggregates(l) || results < FEWEST_PAIR_RESULTS) return;
    VEC_EACH (function, &l->functions)
        for (uint32_t index = 0; function->flow && index + 1 < l->abi->vector_count; index++)
            if (function->flow->adjoining_vectors >> index & 1) add_pair(function, index);
    for (unsigned round = 0; round < SPREADING_ROUNDS; round++)
        VEC_EACH (function, &l->functions)
            for (uint32_t i = 0; function->flow && i < function->flow->sites.count; i++)
                if (link_is_closed(l, &function->flow->sites.at[i]))
                    spread_pairs(l, function, &function->flow->sites.at[i]);
}

void aggregates_join_pairs(const Linker *l, const Linked *function, SlotVec *params) {
    for (uint32_t i = 0; function->pairs && i + 1 < params->count; i++) {
        Slot *first = &params->at[i], *second = first + 1;
        uint32_t index = abi_find(l->abi->params + l->abi->integer_count, l->abi->vector_count, first->reg);
        if (function->pairs >> index & 1 && second->reg == first->reg + 1 && first->kind == SLOT_FLOAT &&
            second->kind == SLOT_FLOAT && first->bits == 64 && second->bits == 64)
            first->parts = 2;
    }
}
