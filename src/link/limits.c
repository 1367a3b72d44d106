/* An open call gets whatever lies in the argument registers, unless a format, a mangled name or another call of the
 * same target shows how many it takes. Mere resemblance is not enough, since a lost argument changes behaviour. */
#include "link/linker.h"

/* A call that sets just what its format asks for counts one, and a call that sets more counts this against. */
enum { LEAST_EVIDENCE = 2, MISFIT = 8 };
enum { PADDED_WORDS = 4 }; /* i386 code pushes a multiple of this */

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

uint64_t limits_target(const Site *site) {
    return site->callee ? site->callee : hash_mix(hash_mix(site->holder.address) + site->holder.path);
}

/* A call's arguments up to its format, up to the last that the format can ask for, and up to the last that it sets.
 * They count integer registers, or on i386 words. */
typedef struct {
    uint32_t named, asked, set;
} FormatCall;

/* Of a function in view only the last named parameter can be the format. `named` is 0 if there is none. */
static FormatCall format_of(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    const FlowSummary *flow = callee ? callee->flow : NULL;
    FormatCall found = {.set = limits_deliberate(l, site, false)};
    if (callee && callee->facts->prototype) return found;
    if (!l->abi->integer_count) {
        if (site->is_tail || (flow && site->format_word * l->abi->word != (uint32_t)flow->open_arguments)) return found;
        return (FormatCall){site->format_word, site->format_word + site->format_words, site->word_count};
    }
    for (const SiteArgument *a = site->arguments; a < site->arguments + site->argument_count; a++)
        if (a->format_arguments &&
            (flow ? a->place + 1U == flow->named_integers : site->variadic && found.asked == found.named))
            found = (FormatCall){a->place + 1U, a->place + a->format_arguments, found.set};
    return found;
}

static void limit_by_format(const Linker *l, Site *site, FormatCall call) {
    if (!l->abi->integer_count) {
        site->limits.most_words = (uint16_t)call.asked;
        return;
    }
    site->limits.most[0] = (uint8_t)call.asked;
    site->limits.most[1] = (uint8_t)(call.asked - MAX(call.set, call.named));
    /* Where a register is left free, what lies on the stack is only padding. */
    if (call.asked <= l->abi->integer_count) site->limits.most_words = 0;
}

typedef struct {
    int32_t weight;
    uint32_t last_fit; /* how many arguments that call had */
} FormatEvidence;

/* On i386 nothing shows that unknown code is variadic, but for calls that differ in length as their formats do. */
static void weigh_format(const Linker *l, const Site *site, FormatCall call, bool fits, FormatEvidence *evidence) {
    if (!fits) evidence->weight -= MISFIT;
    if (call.set != call.asked || call.asked == call.named) return;
    evidence->weight += l->abi->integer_count || !link_is_unknown(l, site) || call.set != evidence->last_fit;
    evidence->last_fit = call.set;
}

static void read_formats(Linker *l) {
    Map index = {0};
    VEC(FormatEvidence) evidence = {0};
    for (unsigned is_limiting = 0; is_limiting < 2; is_limiting++)
        VEC_EACH (open, &l->open_sites) {
            FormatCall call = format_of(l, open->site);
            if (!call.named) continue;
            uint64_t key = hash_mix(limits_target(open->site)) + call.named;
            if (!map_get(&index, key)) {
                VEC_PUSH(l->scratch, &evidence, (FormatEvidence){0});
                map_put(l->scratch, &index, key, evidence.count);
            }
            REQUIRE(evidence.at);
            FormatEvidence *found = &evidence.at[map_get(&index, key) - 1];
            bool fits = call.set <= (l->abi->integer_count ? call.asked : align_up(call.asked, PADDED_WORDS));
            if (!is_limiting)
                weigh_format(l, open->site, call, fits, found);
            else if (fits && found->weight >= LEAST_EVIDENCE)
                limit_by_format(l, open->site, call);
        }
}

void limits_start(Linker *l) {
    VEC_EACH (function, &l->functions)
        for (uint32_t i = 0; function->flow && i < function->flow->sites.count; i++) {
            Site *site = &function->flow->sites.at[i];
            if (link_is_closed(l, site)) continue;
            site->limits = (Limits){.most = {UINT8_MAX, UINT8_MAX}, .most_words = UINT16_MAX};
            const Linked *callee = link_callee(l, site);
            if (callee && !callee->facts->shape && l->abi->platform == PLATFORM_SYSTEM_V) {
                RegisterBounds bounds = callee->facts->bounds;
                site->limits =
                    (Limits){{0, bounds.least_vectors}, {bounds.most_integers, bounds.most_vectors}, UINT16_MAX};
            }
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
static void limit_by_group(const Group *group, Site *site) {
    if (!site->variadic && !site->callee) site->limits.most[0] = MIN(site->limits.most[0], group->defined);
    for (unsigned kind = 0; !group->is_variadic && kind < 2; kind++) {
        uint8_t least = group->limits.least[kind], most = group->limits.most[kind];
        if (least <= most) site->limits.least[kind] = MAX(site->limits.least[kind], least);
        site->limits.most[kind] = MIN(site->limits.most[kind], MAX(least, most));
    }
}

void limits_from_like_calls(Linker *l) {
    if (l->abi->platform != PLATFORM_SYSTEM_V || !l->abi->integer_count) return;
    Map index = {0};
    VEC(Group) groups = {0};
    for (unsigned is_limiting = 0; is_limiting < 2; is_limiting++)
        VEC_EACH (open, &l->open_sites) {
            uint64_t key = limits_target(open->site);
            if (!key || !link_is_unknown(l, open->site)) continue;
            uint32_t number = map_get(&index, key);
            if (!number) {
                VEC_PUSH(l->scratch, &groups, (Group){.limits.most = {UINT8_MAX, UINT8_MAX}, .defined = UINT8_MAX});
                map_put(l->scratch, &index, key, number = groups.count);
            }
            REQUIRE(groups.at);
            if (is_limiting)
                limit_by_group(&groups.at[number - 1], open->site);
            else
                add_to_group(l, &groups.at[number - 1], open);
        }
}
