/* Finds a short bitwise expression for a table, from the values that the cone already has and from constants. Each
 * step picks an operation and one operand, which leaves a table for the other, and the bits of it that still matter. */
#include "opt/unmask/cone.h"

enum { MOST_COST = 6, MOST_STEPS = 100 };

typedef struct {
    const Cone *r;
    unsigned steps;
} Search;

typedef struct {
    Table value, care;
} Goal;

/* A member, its complement, or a constant. */
typedef struct {
    const Member *member;
    uint64_t flip;
} Operand;

static uint64_t operand_at(Operand o, unsigned p) { return (o.member ? o.member->table.at[p] : 0) ^ o.flip; }

static Ref operand_node(const Cone *r, Operand o) {
    if (!o.member) return ir_const(r->f, r->bits, o.flip);
    return ir_with(r->f, OP_XOR, ir_resize(r->f, r->bits, o.member->node), o.flip);
}

static bool fits(const Cone *r, const Goal *g, Operand o) {
    for (unsigned p = 0; p < r->points; p++)
        if ((g->value.at[p] ^ operand_at(o, p)) & g->care.at[p]) return false;
    return true;
}

static Ref solve(Search *s, const Goal *g, unsigned budget, Op after, unsigned first);

static Ref solve_with(Search *s, const Goal *g, Op op, Operand o, unsigned budget, unsigned next) {
    const Cone *r = s->r;
    for (unsigned p = 0; op != OP_XOR && p < r->points; p++) {
        uint64_t operand = operand_at(o, p);
        if ((operand ^ g->value.at[p]) & (op == OP_AND ? ~operand : operand) & g->care.at[p]) return 0;
    }
    Goal rest = *g;
    uint64_t progress = 0;
    for (unsigned p = 0; p < r->points; p++) {
        uint64_t operand = operand_at(o, p), value = g->value.at[p], care = g->care.at[p];
        uint64_t settled = op == OP_AND ? ~operand : op == OP_OR ? operand : 0;

        progress |= care & (op == OP_XOR ? operand : settled);
        rest.value.at[p] = op == OP_XOR ? value ^ operand : value;
        rest.care.at[p] = care & ~settled;
    }
    Ref other = progress ? solve(s, &rest, budget, op, next) : 0;
    return other ? ir_binary(r->f, op, other, operand_node(r, o)) : 0;
}

/* A run of one operation takes its members in order, from `first` on. */
static Ref solve(Search *s, const Goal *g, unsigned budget, Op after, unsigned first) {
    static const Op ops[] = {OP_AND, OP_OR, OP_XOR};
    const Cone *r = s->r;
    if (!s->steps) return 0;
    s->steps--;
    uint64_t ones = 0, zeros = 0, mask = bits_mask(r->bits);
    for (unsigned p = 0; p < r->points; p++) {
        ones |= g->value.at[p] & g->care.at[p];
        zeros |= ~g->value.at[p] & g->care.at[p];
    }
    if (!(ones & zeros)) return ir_const(r->f, r->bits, ones);
    for (const Member *m = r->members; m < r->members + r->count; m++)
        if (m->cost <= budget && fits(r, g, (Operand){m})) return operand_node(r, (Operand){m});
    Ref found = 0;
    for (unsigned k = 0; budget && s->steps && !found && k < COUNT_OF(ops); k++) {
        Op op = ops[k];
        for (unsigned i = op == after ? first : 0; !found && i < r->count; i++) {
            const Member *m = &r->members[i];
            if (m->cost < budget) found = solve_with(s, g, op, (Operand){m}, budget - 1 - m->cost, i + 1);
            if (!found && !m->is_inner && budget > 1 && op != OP_XOR)
                found = solve_with(s, g, op, (Operand){m, mask}, budget - 2, i + 1);
        }
        uint64_t constant = op == OP_AND ? ones : op == OP_OR ? ones & ~zeros : g->value.at[0];
        if (!found && op != after) found = solve_with(s, g, op, (Operand){NULL, constant}, budget - 1, 0);
    }
    return found;
}

Ref cone_synthesise(const Cone *r, const Table *table, unsigned most_cost) {
    Goal goal = {*table};
    unsigned used = 0;
    for (unsigned p = 0; p < r->points; p++) {
        goal.care.at[p] = bits_mask(r->bits);
        for (unsigned i = 0; i < r->input_count; i++) used |= (table->at[p] != table->at[p ^ 1U << i]) << i;
    }
    Search search = {r, MOST_STEPS};
    Ref found = 0;
    for (unsigned budget = used ? (unsigned)__builtin_popcount(used) - 1 : 0;
         !found && budget <= MIN(most_cost, MOST_COST); budget++)
        found = solve(&search, &goal, budget, OP_NONE, 0);
    return found;
}
