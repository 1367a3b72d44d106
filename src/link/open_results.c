/* A function that ends in a call of unknown code hands on whatever that leaves in any result register, but C can return
 * only two of them. What other calls through the same place read decides which. */
#include "link/linker.h"

enum { RARE = 256 }; /* calls, for each that reads a second integer */

/* Calls through one offset in any object are often of one type. */
static uint64_t key_of(const Site *site) {
    return site->holder.field ? (uint64_t)site->holder.field << 32 : limits_target(site);
}

void open_results_rule_out(Linker *l) {
    if (l->abi->platform != PLATFORM_SYSTEM_V) return;
    Map read = {0}; /* a bit for each ResultPlace */
    uint32_t calls = 0, pairs = 0;
    VEC_EACH (open, &l->open_sites) {
        const Site *site = open->site;
        if (!link_is_unknown(l, site)) continue;
        uint32_t places = 0;
        for (uint32_t place = RESULT_SECOND_INTEGER; place <= RESULT_STACKED_FLOAT; place++)
            places |= (site->results[place] && link_vertex(l, open->caller, site->results[place])->demand) << place;
        if (places) map_put(l->scratch, &read, key_of(site), places | map_get(&read, key_of(site)));
        calls++;
        pairs += places >> RESULT_SECOND_INTEGER & 1;
    }
    VEC_EACH (open, &l->open_sites) {
        const Site *site = open->site;
        if (!read.count || !link_is_unknown(l, site)) continue;
        uint32_t places = map_get(&read, key_of(site)), unlikely = 1U << RESULT_SECOND_FLOAT;
        if (pairs * RARE < calls && l->abi->word == 8) unlikely |= 1U << RESULT_SECOND_INTEGER;
        if (l->abi->word == 4) unlikely |= 1U << RESULT_STACKED_FLOAT; /* it would take the integer's place */
        if (places >> RESULT_SECOND_INTEGER & 1) unlikely |= 1U << RESULT_FLOAT;
        for (uint32_t place = RESULT_SECOND_INTEGER; place <= RESULT_STACKED_FLOAT; place++)
            if ((unlikely & ~places) >> place & 1 && site->results[place])
                graph_mark(l, open->caller->first + site->results[place], FLOW_GARBAGE);
    }
}
