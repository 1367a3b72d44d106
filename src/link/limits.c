/* An open call gets whatever lies in the argument registers, unless a format or a like call shows how many it takes. */
#include "link/linker.h"

/* A call that sets just what its format asks for counts one, and a call that sets more counts this against. */
enum { LEAST_EVIDENCE = 2, MISFIT = 8 };

static uint32_t deliberate_integers(const Linker *l, const Site *site) {
    uint32_t count = 0;
    for (const SiteArgument *a = site->arguments; a < site->arguments + site->argument_count; a++)
        if (a->deliberate && a->place < l->abi->integer_count) count = a->place + 1U;
    return count;
}

/* The registers that the last named argument asks for, itself and those before it included; 0 if it is no literal. */
static uint32_t asked_integers(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    for (uint32_t i = 0; callee && callee->is_variadic && i < site->argument_count; i++)
        if (site->arguments[i].place + 1U == callee->flow->named_integers && site->arguments[i].format_arguments)
            return site->arguments[i].place + site->arguments[i].format_arguments;
    return 0;
}

void limits_from_formats(Linker *l) {
    VEC(Site *) calls = {0};
    int32_t *evidence = NEW(l->scratch, int32_t, l->functions.count + 1);
    VEC_EACH (function, &l->functions)
        for (uint32_t i = 0; function->flow && i < function->flow->sites.count; i++) {
            Site *site = &function->flow->sites.at[i];
            uint32_t asked = asked_integers(l, site), set = asked ? deliberate_integers(l, site) : 0;
            if (!asked) continue;
            evidence[site->callee] +=
                set > asked ? -MISFIT : set == asked && asked > link_callee(l, site)->flow->named_integers;
            VEC_PUSH(l->scratch, &calls, site);
        }
    VEC_EACH (call, &calls)
        if (evidence[(*call)->callee] >= LEAST_EVIDENCE && deliberate_integers(l, *call) <= asked_integers(l, *call))
            (*call)->most_integers = (uint8_t)asked_integers(l, *call);
}

/* Calls through one variable all pass the same number of arguments, so no more than the call that has the fewest. */
void limits_from_shared_targets(Linker *l) {
    Map fewest = {0};
    for (unsigned is_limiting = 0; is_limiting < 2; is_limiting++)
        VEC_EACH (function, &l->functions)
            for (uint32_t i = 0; function->flow && i < function->flow->sites.count; i++) {
                Site *site = &function->flow->sites.at[i];
                uint32_t known = site->holder ? map_get(&fewest, site->holder) : 0, defined = 1;
                if (!site->holder || site->variadic) continue;
                for (uint32_t k = 0; k < site->argument_count && site->arguments[k].place < l->abi->integer_count; k++)
                    defined = site->arguments[k].place + 1U;
                if (is_limiting)
                    site->most_integers = (uint8_t)known;
                else
                    map_put(l->scratch, &fewest, site->holder, known ? MIN(known, defined) : defined);
            }
}
