/* Finds the phis that merge only one value, the twins among the rest, and how wide each has to be. */
#include "base/map.h"
#include "opt/plan.h"

enum { MOST_PASSES = 12 };

static const Block *block_of(const Plan *p, Ref phi) { return &p->f->blocks.at[ir_input(p->f, phi, 2)]; }
static Ref resolved(const Plan *p, Ref r) { return ir_op(p->f, r) == OP_PHI ? p->same_as[r] : r; }

/* The one value that the phi's operands have so far, the phi itself if they have several, or 0 if they have none. */
static Ref sole_value(const Plan *p, Ref phi) {
    const Func *f = p->f;
    uint32_t count;
    const Ref *operands = ir_operands(f, phi, &count);
    Ref value = 0, undefined = 0;
    for (uint32_t i = 0; i < count; i++) {
        Ref operand = plan_keeps_edge(p, block_of(p, phi), i) ? resolved(p, operands[i]) : 0;
        if (!operand || operand == value || operands[i] == phi) continue;
        if (ir_op(f, operand) == OP_UNDEF)
            undefined = operand;
        else if (value)
            return phi;
        else
            value = operand;
    }
    if (!value) return undefined;
    /* An undefined operand may take any value, but only a leaf is sure to exist on its path. */
    return !undefined || (ir_is_pure(f, value) && !op_info[ir_op(f, value)].inputs) ? value : phi;
}

/* Optimistic, as in Simpson's RPO value numbering, so that cycles of phis round one value go too. */
static void find_trivial(Plan *p, const RefVec *phis) {
    bool changed = true;
    for (unsigned pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        VEC_EACH (phi, phis) {
            Ref value = p->same_as[*phi] == *phi ? *phi : sole_value(p, *phi);
            changed |= value != p->same_as[*phi];
            p->same_as[*phi] = value;
        }
    }
    VEC_EACH (phi, phis)
        if (changed || p->same_as[*phi] == *phi) p->same_as[*phi] = 0;
}

static Ref twin_operand(const Plan *p, Ref phi, uint32_t index) {
    uint32_t count;
    Ref operand = ir_operands(p->f, phi, &count)[index];
    if (ir_op(p->f, operand) == OP_PHI && p->same_as[operand]) operand = p->same_as[operand];
    return operand == phi ? 0 : operand;
}

static void find_twins(Plan *p, const RefVec *phis) {
    Map seen = {0};
    VEC_EACH (phi, phis) {
        Node n = ir_node(p->f, *phi);
        if (p->same_as[*phi] || block_of(p, *phi)->phis.count < 2) continue;
        uint64_t hash = n.in[2];
        for (uint32_t i = 0; i < n.in[1]; i++) hash = hash_mix(hash << 24 ^ hash ^ twin_operand(p, *phi, i));
        Ref twin = map_get(&seen, hash);
        bool same = twin && ir_input(p->f, twin, 2) == n.in[2] && ir_bits(p->f, twin) == n.bits;
        for (uint32_t i = 0; same && i < n.in[1]; i++) same = twin_operand(p, *phi, i) == twin_operand(p, twin, i);
        if (!same) {
            map_put(p->arena, &seen, hash, *phi);
            continue;
        }
        p->same_as[*phi] = twin;
        p->demand[twin] = MAX(p->demand[twin], p->demand[*phi]);
    }
}

/* The width above which a value is zero by the way that it was made. Constants fit an int, not less. */
static unsigned filled_width(const Func *f, const uint16_t *filled, Ref r) {
    Node n = ir_node(f, r);
    switch (n.op) {
    case OP_PHI: return filled[r];
    case OP_UNDEF: return 0;
    case OP_ZEXT: return MAX(ir_bits(f, n.in[0]), 32);
    case OP_CONST: return ir_value(f, r) >> 32 ? 64 : 32;
    default: return n.bits;
    }
}

static void find_widths(Plan *p, const RefVec *phis) {
    const Func *f = p->f;
    uint16_t *filled = NEW(p->arena, uint16_t, f->nodes.count);
    bool changed = true;
    for (unsigned pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        VEC_EACH (phi, phis) {
            uint32_t count;
            const Ref *operands = ir_operands(f, *phi, &count);
            unsigned width = filled[*phi];
            for (uint32_t i = 0; i < count && width < ir_bits(f, *phi); i++)
                width = MAX(width, filled_width(f, filled, operands[i]));
            changed |= width != filled[*phi];
            filled[*phi] = (uint16_t)width;
        }
    }
    VEC_EACH (phi, phis) {
        unsigned bits = ir_bits(f, *phi);
        p->width[*phi] = bits == 80 ? 80 : MIN(p->demand[*phi], changed ? bits : MAX(filled[*phi], 8));
        p->worthwhile |= p->same_as[*phi] || p->width[*phi] < bits;
    }
}

void plan_phis(Plan *p) {
    const Func *f = p->f;
    RefVec phis = {0};
    for (uint32_t i = 0; i < p->loops.count; i++)
        VEC_EACH (phi, &f->blocks.at[p->loops.order[i]].phis)
            if (p->demand[*phi]) VEC_PUSH(p->arena, &phis, *phi);
    p->same_as = NEW(p->arena, Ref, f->nodes.count);
    p->width = NEW(p->arena, uint16_t, f->nodes.count);
    if (!phis.count) return;
    find_trivial(p, &phis);
    find_twins(p, &phis);
    find_widths(p, &phis);
}
