#include "match/aligner.h"

#include "match/lists.h"

#include <math.h>

enum { ROUNDS = 5, CLAIM_PASSES = 3, KEPT = 12, KEPT_IF_SETTLED = 5 };

static const float context_share = 0.45f;
static const float context_doubt = 0.5f;    /* the weight of links at which context starts to count */
static const float unmatched_share = 0.25f; /* how much a neighbour with no partner counts against a pair */
static const float unlabelled_credit = 0.75f;
static const float temperature = 0.035f;   /* the lead in score that makes a candidate e times as likely */
static const float unmatched_score = 0.3f; /* at which a lone candidate is as likely right as wrong */
static const float claim_power = 0.06f;
static const float permanence_bonus = 0.12f;
static const float settling_lead = 0.3f;
static const float least_belief = 0.02f;

static void compare_new(void *context, Worker *worker, uint32_t function) {
    (void)worker;
    Aligner *al = context;
    CandidateVec *list = &al->lists[function];
    for (Candidate *c = list->at + al->compared[function]; c < list->at + list->count; c++) {
        c->likeness = sketch_compare(&al->query->sketches[function], c->sketch);
        c->score = c->likeness.similarity;
    }
    al->compared[function] = list->count;
}

/* What the current beliefs expect among the neighbours of a function's partner. */
typedef struct {
    const Link *link;
    float belief;
} Expected;

typedef struct {
    VEC(Expected) expected;
    Map expected_at;    /* expectation_key -> index + 1 */
    VEC(float) in_file; /* the weight of the neighbours that have a partner in a file */
    Map file_at;
    float total; /* the weight of all of them */
} Surroundings;

static float link_need(const Link *link) { return (float)link->weight * (float)link->presence / (HEAVIEST * OWN); }
static uint64_t expectation_key(uint32_t slot, const Link *link) { return (uint64_t)slot * RELATIONS + link->relation; }

static void expect(Surroundings *s, Arena *a, const Link *link, const Candidate *partner) {
    *KEYED_ITEM(a, &s->file_at, &s->in_file, id_file(partner->id), 0) += link_need(link) * partner->belief;
    Expected *known =
        KEYED_ITEM(a, &s->expected_at, &s->expected, expectation_key(partner->slot, link), (Expected){link});
    if (partner->belief > known->belief) known->link = link;
    known->belief += partner->belief;
}

static float agreement(const Aligner *al, const Surroundings *s, Candidate *c, bool is_copy) {
    uint32_t file = id_file(c->id), file_at = map_get(&s->file_at, file);
    float matched = file_at && s->in_file.at ? s->in_file.at[file_at - 1] : 0, total = s->total, agreed = 0;
    VEC_EACH (theirs, &c->sketch->links) {
        total += link_need(theirs);
        uint32_t slot = map_get(&al->entry_of, sketch_id(file, theirs->function));
        if (!slot) continue;
        matched += link_need(theirs) * al->entries.at[slot - 1].belief;
        uint32_t at = map_get(&s->expected_at, expectation_key(slot - 1, theirs));
        if (!at || !s->expected.at) continue;
        const Expected *ours = &s->expected.at[at - 1];
        float credit = ours->link->label == theirs->label ? 1 : unlabelled_credit;
        agreed += MIN(ours->belief, 1) * credit * (link_need(ours->link) + link_need(theirs));
    }

    c->disagreeing = MAX(matched - agreed, 0);
    /* Two programs with copies of one function need not have linked the same neighbours. */
    float possible = is_copy ? matched : (1 - unmatched_share) * matched + unmatched_share * total;
    return MIN((agreed + context_doubt * c->likeness.similarity) / (possible + context_doubt), 1);
}

static void score_context(void *context, Worker *worker, uint32_t function) {
    Aligner *al = context;
    Surroundings s = {0};
    VEC_EACH (link, &al->query->sketches[function].links) {
        s.total += link_need(link);
        VEC_EACH (partner, &al->lists[link->function])
            if (partner->belief > least_belief) expect(&s, &worker->scratch, link, partner);
    }
    VEC_EACH (c, &al->lists[function]) {
        c->context = agreement(al, &s, c, sketch_same_code(&al->query->sketches[function], c->sketch));
        c->score = (1 - context_share) * c->likeness.similarity + context_share * c->context;
    }
}

static int by_id(const void *left, const void *right) {
    return COMPARE(((const Candidate *)left)->id, ((const Candidate *)right)->id);
}

static int by_score(const void *left, const void *right) {
    int order = COMPARE(((const Candidate *)right)->score, ((const Candidate *)left)->score);
    return order ? order : by_id(left, right);
}

/* Within each file a function has one partner or none. Leaves in `claims` the odds that it puts on each candidate. */
static void weigh_candidates(Aligner *al, CandidateVec *list, const double *odds, double *claims) {
    for (uint32_t first = 0, end = 0; first < list->count; first = end) {
        double total = 0;
        for (; end < list->count && id_file(list->at[end].id) == id_file(list->at[first].id); end++)
            total += odds[end] * list->at[end].freedom;
        for (uint32_t i = first; i < end; i++) {
            Candidate *c = &list->at[i];
            double own = odds[i] * c->freedom;
            c->belief = (float)(own / (1 + total));
            claims[i] = odds[i] / (1 + MAX(total - own, 0));
            al->entries.at[c->slot].claims += claims[i];
            al->entries.at[c->slot].belief = MIN(al->entries.at[c->slot].belief + c->belief, 1);
        }
    }
}

/* Belief propagation for a one-to-one matching (Williams and Lau, IEEE TAES 2014). */
static void settle_claims(Aligner *al, unsigned passes) {
    Arena *scratch = &al->query->program->link_scratch;
    uint32_t count = al->query->count;

    double **odds = NEW(scratch, double *, count);
    for (uint32_t f = 0; f < count; f++) {
        CandidateVec *list = &al->lists[f];
        VEC_SORT(list, by_id);
        float unmatched = unmatched_score - (profile_is_permanent(al->query, f) ? permanence_bonus : 0);
        odds[f] = NEW(scratch, double, 2 * (size_t)list->count); /* then the claims */
        for (uint32_t i = 0; i < list->count; i++) {
            odds[f][i] = expf((list->at[i].score - unmatched) / temperature);
            list->at[i].freedom = 1;
        }
    }
    for (unsigned pass = 0;; pass++) {
        VEC_EACH (entry, &al->entries) *entry = (Entry){entry->sketch};
        for (uint32_t f = 0; f < count; f++) weigh_candidates(al, &al->lists[f], odds[f], odds[f] + al->lists[f].count);
        if (pass == passes) break;
        for (uint32_t f = 0; f < count; f++) {
            const double *claim = odds[f] + al->lists[f].count;
            VEC_EACH (c, &al->lists[f]) {
                double rivals = al->entries.at[c->slot].claims - *claim++;
                c->freedom = (float)(1 / (1 + MAX(rivals, 0)));
            }
        }
    }
    arena_free(scratch);
}

/* Scores are rounded so that the order of a sum cannot break a tie. */
static void rank(Aligner *al, uint32_t wanted) {
    for (uint32_t f = 0; f < al->query->count; f++) {
        CandidateVec *list = &al->lists[f];
        VEC_EACH (c, list) c->score = roundf(c->score * powf(c->freedom, claim_power) * 1e4f) / 1e4f;
        VEC_SORT(list, by_score);
        bool is_settled =
            list->count > KEPT_IF_SETTLED && list->at[KEPT_IF_SETTLED].score < list->at[0].score - settling_lead;
        al->compared[f] = list->count = MIN(list->count, MAX(wanted, is_settled ? KEPT_IF_SETTLED : KEPT));
    }
}

CandidateVec *align(Arena *a, const Profile *query, Collection collection, uint32_t wanted) {
    Aligner al = {a, query, collection, NEW(a, CandidateVec, query->count), NEW(a, uint32_t, query->count)};
    Program *p = query->program;
    bool with_context = !(query->without & DECANT_WITHOUT_CONTEXT);
    candidates_retrieve(&al, wanted);
    program_run(p, "comparing", query->count, compare_new, &al, NULL);
    settle_claims(&al, with_context ? CLAIM_PASSES : 0);
    rank(&al, UINT32_MAX);
    for (unsigned round = 0; with_context && round < ROUNDS; round++) {
        if (round + 1 < ROUNDS) candidates_from_neighbours(&al);
        pool_run(&p->pool, query->count, compare_new, &al, NULL);
        pool_run(&p->pool, query->count, score_context, &al, NULL);
        settle_claims(&al, CLAIM_PASSES);
        rank(&al, wanted);
    }
    confidence_assign(&al);
    return al.lists;
}
