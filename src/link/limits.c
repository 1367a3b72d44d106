/* An open call gets whatever lies in the argument registers, unless a format, a like call or the caller's own use of
 * its parameters shows how many it takes. */
#include "link/linker.h"

/* A call that sets just what its format asks for counts one, and a call that sets more counts this against. */
enum { LEAST_EVIDENCE = 2, MISFIT = 8 };

static uint32_t first_place(const Linker *l, bool of_vectors) { return of_vectors ? l->abi->integer_count : 0; }
static uint32_t place_count(const Linker *l, bool of_vectors) {
    return of_vectors ? l->abi->vector_count : l->abi->integer_count;
}

static uint32_t of_kind(const Linker *l, uint32_t places, bool of_vectors) {
    return places >> first_place(l, of_vectors) & (uint32_t)bits_mask(place_count(l, of_vectors));
}

uint8_t limits_deliberate(const Linker *l, const Site *site, bool of_vectors) {
    return (uint8_t)bit_length(of_kind(l, site->deliberate, of_vectors));
}

static uint64_t target_of(const Site *site) { return site->callee ? site->callee : site->holder; }

/* Of a function in view only the last named parameter can be the format, and of any other that which is last but for
 * literals with nothing to ask. */
static const SiteArgument *format_of(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    const SiteArgument *found = NULL;
    if (callee ? callee->facts->prototype || (!callee->flow && !site->variadic) : !site->variadic) return NULL;
    for (const SiteArgument *a = site->arguments; a < site->arguments + site->argument_count; a++)
        if (a->format_arguments && (callee && callee->flow ? a->place + 1U == callee->flow->named_integers
                                                           : !found || found->format_arguments == 1))
            found = a;
    return found;
}

static void read_formats(Linker *l) {
    Map index = {0};
    VEC(int32_t) evidence = {0};
    for (unsigned is_limiting = 0; is_limiting < 2; is_limiting++)
        VEC_EACH (open, &l->open_sites) {
            Site *site = open->site;
            const SiteArgument *format = format_of(l, site);
            if (!format) continue;
            uint64_t key = hash_mix(target_of(site)) + format->place;
            if (!map_get(&index, key)) {
                VEC_PUSH(l->scratch, &evidence, 0);
                map_put(l->scratch, &index, key, evidence.count);
            }
            REQUIRE(evidence.at);
            int32_t *found = &evidence.at[map_get(&index, key) - 1];
            uint8_t asked = format->place + format->format_arguments, set = limits_deliberate(l, site, false);
            if (!is_limiting) *found += set > asked ? -MISFIT : set == asked && format->format_arguments > 1;
            if (!is_limiting || *found < LEAST_EVIDENCE || set > asked) continue;
            site->has_format = true;
            site->limits.most[0] = asked;
            site->limits.most[1] = asked - MAX(set, format->place + 1);
        }
}

void limits_start(Linker *l) {
    VEC_EACH (function, &l->functions)
        for (uint32_t i = 0; function->flow && i < function->flow->sites.count; i++) {
            Site *site = &function->flow->sites.at[i];
            if (link_is_closed(l, site)) continue;
            site->has_format = false;
            site->limits = (Limits){.most = {UINT8_MAX, UINT8_MAX}};
            VEC_PUSH(l->scratch, &l->open_sites, (OpenSite){function, site});
        }
    read_formats(l);
}

/* Calls of one target. */
typedef struct {
    Limits limits;
    uint8_t defined; /* the fewest integer registers that hold anything at one of them */
    bool is_variadic;
} Group;

static void add_to_group(const Linker *l, Group *group, const OpenSite *open) {
    const Site *site = open->site;
    OpenCall call = conventions_open_call(l, open->caller, site);
    uint8_t defined = 1;
    for (uint32_t i = 0; i < site->argument_count && site->arguments[i].place < l->abi->integer_count; i++)
        defined = site->arguments[i].place + 1;
    group->defined = MIN(group->defined, defined);
    group->is_variadic |= site->variadic;
    for (unsigned kind = 0; kind < 2; kind++) {
        group->limits.least[kind] = MAX(group->limits.least[kind], limits_deliberate(l, site, kind));
        group->limits.most[kind] = MIN(group->limits.most[kind], kind ? call.vectors : call.integers);
    }
}

/* They pass no more than the call that has the fewest. Where one sets more than that on purpose, they may be of
 * several types after all, and each keeps as many. */
static void limit_by_group(const Group *group, Site *site, bool is_sure) {
    if (is_sure && !site->variadic && !site->callee) site->limits.most[0] = MIN(site->limits.most[0], group->defined);
    for (unsigned kind = 0; !group->is_variadic && kind < 2; kind++) {
        uint8_t least = group->limits.least[kind], most = group->limits.most[kind];
        if (is_sure && least <= most) site->limits.least[kind] = least;
        site->limits.most[kind] = MIN(site->limits.most[kind], MAX(least, most));
    }
}

static void limit_groups(Linker *l, bool is_sure) {
    Map index = {0};
    VEC(Group) groups = {0};
    for (unsigned is_limiting = 0; is_limiting < 2; is_limiting++)
        VEC_EACH (open, &l->open_sites) {
            const Linked *callee = link_callee(l, open->site);
            uint64_t key = is_sure ? target_of(open->site) : open->site->field;
            if (!key || (callee && (callee->flow || callee->facts->prototype))) continue;
            uint32_t number = map_get(&index, key);
            if (!number) {
                VEC_PUSH(l->scratch, &groups, (Group){.limits.most = {UINT8_MAX, UINT8_MAX}, .defined = UINT8_MAX});
                map_put(l->scratch, &index, key, number = groups.count);
            }
            REQUIRE(groups.at);
            if (is_limiting)
                limit_by_group(&groups.at[number - 1], open->site, is_sure);
            else
                add_to_group(l, &groups.at[number - 1], open);
        }
}

void limits_from_like_calls(Linker *l) {
    if (l->abi->platform != PLATFORM_SYSTEM_V || !l->abi->integer_count) return;
    limit_groups(l, true);
    limit_groups(l, false);
}

/* The parameters that a caller sets on purpose, that the function reads, or that it hands to a function for which some
 * caller sets them. */
static uint32_t attested_params(const Linker *l, const Linked *function) {
    uint32_t attested = function->given | function->flow->read_params;
    VEC_EACH (site, &function->flow->sites)
        for (const SiteArgument *a = site->arguments; a < site->arguments + site->argument_count; a++)
            if (a->vertex == FIRST_PARAM + a->place + 0U && link_is_closed(l, site))
                attested |= link_callee(l, site)->given & 1U << a->place;
    return attested;
}

/* A function that overwrites a parameter's register unread has most likely no such parameter, and then none after it
 * that it could be handing on untouched. Only the first is often ignored, by adaptors. */
void limits_from_gaps(Linker *l) {
    if (l->abi->platform != PLATFORM_SYSTEM_V) return;
    VEC_EACH (function, &l->functions) {
        if (!function->flow || function->is_variadic || function->declared.has_all_params) continue;
        uint32_t attested = attested_params(l, function);
        for (uint32_t place = 0; place < l->abi->param_count; place++)
            attested |= (uint32_t)(link_vertex(l, function, FIRST_PARAM + place)->demand != 0) << place;
        for (unsigned kind = 0; kind < 2; kind++) {
            uint32_t known = bit_length(of_kind(l, attested, kind)),
                     live = of_kind(l, function->flow->live_params, kind);
            bool follows_gap = false;
            for (uint32_t index = 0; index < place_count(l, kind); index++) {
                uint32_t vertex = function->first + FIRST_PARAM + first_place(l, kind) + index;
                if (index < known)
                    l->vertices.at[vertex].refused |= FLOW_LEFTOVER;
                else if (!(live >> index & 1))
                    follows_gap |= index || kind;
                else if (follows_gap)
                    graph_mark(l, vertex, FLOW_LEFTOVER);
            }
        }
    }
    graph_spread_flags(l);
}
