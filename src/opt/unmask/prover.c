/* An optimiser that shares a predicate leaves its parts in phis. A claim about phis holds if it holds of their
 * operands on each incoming edge, and a claim that comes up again on the way holds by induction. */
#include "opt/unmask/prover.h"

enum {
    WORK_AT_LEAST = 40000,
    WORK_TO_PROBE = 3000,
    WORK_PER_NODE = 60,
    FAILED_WORK_PER_NODE = 1,
    MOST_DIAGRAM_NODES = 1 << 14,
    STEPS_PER_CLAIM = 1500,
    MOST_CLAIMS_PER_BLOCK = 4
};

/* When a value is made: 0 on entry, 2b + 1 for the phis of block b, 2b + 2 for its statements. */
typedef uint32_t Time;
#define LATEST UINT32_MAX

typedef struct {
    Prover *p;
    Time time;     /* the variables to remove */
    uint32_t edge; /* along which phis take their operands */
    uint32_t steps;
    Map done; /* diagram -> result + 1 */
} Retreat;

Prover prover_start(const Func *f, bool is_obfuscated) {
    uint64_t size = f->nodes.count, least = is_obfuscated ? WORK_AT_LEAST : WORK_TO_PROBE;
    return (Prover){{f, {f->arena}, .allowance = least + FAILED_WORK_PER_NODE * size},
                    WORK_AT_LEAST + WORK_PER_NODE * size};
}

static Time time_of(const Prover *p, Ref r) {
    const Func *f = p->circuit.f;
    if (ir_op(f, r) == OP_RESULT) r = ir_input(f, r, 0);
    if (ir_op(f, r) == OP_PHI) return 2 * ir_input(f, r, 2) + 1;
    if (!ir_is_pure(f, r)) return 2 * p->block_of[r] + 2;
    return op_info[ir_op(f, r)].inputs ? LATEST : 0;
}

static Time latest_time(Retreat *t, Bdd x) {
    if (bdd_is_leaf(x) || map_get(&t->done, x)) return 0;
    if (!t->steps) return LATEST;
    t->steps--;
    map_put(t->p->circuit.f->arena, &t->done, x, 1);
    BddNode n = t->p->circuit.bdds.nodes.at[x];
    Time low = latest_time(t, n.low), high = latest_time(t, n.high), own = time_of(t->p, circuit_node(n.variable));
    return MAX(own, MAX(low, high));
}

/* What must hold just before t->time for x to hold after it. */
static Bdd retreat(Retreat *t, Bdd x) {
    Circuit *c = &t->p->circuit;
    if (bdd_is_leaf(x)) return x;
    uint32_t done = map_get(&t->done, x);
    if (done) return done - 1;
    if (!t->steps) return BDD_UNKNOWN;
    t->steps--;
    BddNode n = c->bdds.nodes.at[x];
    Ref node = circuit_node(n.variable);
    unsigned position = circuit_position(n.variable);
    Bdd low = retreat(t, n.low), high = retreat(t, n.high), bit = bdd_variable(&c->bdds, n.variable);
    bool is_removed = time_of(t->p, node) == t->time, is_phi = ir_op(c->f, node) == OP_PHI;
    if (is_removed && is_phi) {
        uint32_t count;
        bit = circuit_bit(c, ir_operands(c->f, node, &count)[t->edge], position);
    }
    c->bdds.steps = t->steps;
    Bdd result = is_removed && !is_phi ? bdd_and(&c->bdds, low, high) : bdd_choose(&c->bdds, bit, high, low);
    t->steps = c->bdds.steps;
    map_put(c->f->arena, &t->done, x, result + 1);
    return result;
}

static bool always_holds(Prover *p, Bdd first) {
    const Func *f = p->circuit.f;
    U32Vec claims = {0};
    Map seen = {0}, claims_at = {0};
    VEC_PUSH(f->arena, &claims, first);
    for (uint32_t i = 0; i < claims.count; i++) {
        Time time = latest_time(&(Retreat){p, .steps = STEPS_PER_CLAIM}, claims.at[i]);
        bool is_merge = time % 2 && time != LATEST;
        uint32_t visits = is_merge ? map_get(&claims_at, time) + 1 : 1;
        if (!time || visits > MOST_CLAIMS_PER_BLOCK) return false;
        map_put(f->arena, &claims_at, time, visits);
        for (uint32_t edge = 0; edge < (is_merge ? f->blocks.at[time / 2].preds.count : 1); edge++) {
            Retreat t = {p, time, edge, STEPS_PER_CLAIM};
            Bdd earlier = retreat(&t, claims.at[i]);
            p->circuit.work += STEPS_PER_CLAIM - t.steps;
            bool is_stuck = earlier == claims.at[i] && !is_merge;
            if (earlier == BDD_FALSE || earlier == BDD_UNKNOWN || is_stuck || p->circuit.work > p->circuit.allowance)
                return false;
            if (earlier == BDD_TRUE || (is_merge && map_get(&seen, earlier))) continue;
            if (is_merge) map_put(f->arena, &seen, earlier, 1);
            VEC_PUSH(f->arena, &claims, earlier);
        }
    }
    return true;
}

static Bdd settled_through_phis(Prover *p, Bdd bit) {
    const Func *f = p->circuit.f;
    if (!p->block_of) {
        p->block_of = NEW(f->arena, uint32_t, f->nodes.count);
        for (uint32_t b = 0; b < f->blocks.count; b++)
            VEC_EACH (statement, &f->blocks.at[b].statements) p->block_of[statement->node] = b;
    }
    if (always_holds(p, bit)) return BDD_TRUE;
    p->circuit.bdds.steps = STEPS_PER_CLAIM;
    return always_holds(p, bdd_not(&p->circuit.bdds, bit)) ? BDD_FALSE : bit;
}

static bool prove_constant(Prover *p, Ref r, bool through_phis, uint64_t *value) {
    const Func *f = p->circuit.f;
    KnownBits known = f->known[r];
    *value = known.ones;
    for (uint64_t open = ~(known.zeros | known.ones); open; open &= open - 1) {
        if (p->circuit.work > p->circuit.allowance) return false;
        unsigned i = trailing_zeros(open);
        Bdd bit = circuit_bit(&p->circuit, r, i);
        if (!bdd_is_leaf(bit) && through_phis) bit = settled_through_phis(p, bit);
        if (!bdd_is_leaf(bit)) return false;
        *value |= (uint64_t)bit << i;
    }
    return true;
}

/* A proof earns back its work, and as much again for those that fail. */
bool prover_constant(Prover *p, Ref r, bool through_phis, uint64_t *value) {
    if (p->circuit.bdds.nodes.count > MOST_DIAGRAM_NODES) circuit_forget(&p->circuit);
    uint64_t before = p->circuit.work;
    bool is_proved = prove_constant(p, r, through_phis, value);
    if (is_proved) p->circuit.allowance = MIN(p->circuit.allowance + 2 * (p->circuit.work - before), p->most_allowance);
    return is_proved;
}
