/* Induction variable optimisation widens a loop's counter, or replaces it with pointers and offsets that walk to an
 * end. This finds the counter again from the loop's test and guard, and indexes by it. */
#include "ir/alias.h"
#include "ir/linear.h"
#include "undo/editor.h"

enum { MOST_INDUCTIONS = 12, MOST_GUARDS = 6, LONGEST_STEP = 1 << 16 };
enum { IS_ADDED = 0x8000 }; /* among the sizes of accesses: it is a term of an address */

typedef struct {
    Ref phi, start, next;
    int64_t step;
} Induction;

typedef struct {
    Editor *e;
    uint32_t header, entry;  /* the edge that enters it */
    uint32_t every_round;    /* the last block that every round passes */
    const uint16_t *reached; /* node -> the sizes of the accesses at constant offsets from it, as a set */
    Induction inductions[MOST_INDUCTIONS];
    unsigned count;
} Loop;

/* It goes up by one. Widened by `extension`, if it has one, it still does for as long as the loop runs. */
typedef struct {
    Ref phi, start;
    Op extension;
} Counter;

static uint16_t *find_access_sizes(const Editor *e) {
    uint16_t *sizes = NEW(e->arena, uint16_t, e->original);
    VEC_EACH (block, &e->f->blocks)
        VEC_EACH (statement, &block->statements) {
            Op op = ir_op(e->f, statement->node);
            if (op != OP_LOAD && op != OP_STORE) continue;
            int64_t offset;
            Access access = alias_access(e->f, statement->node);
            Ref base = ir_base(e->f, access.address, &offset);
            if (base >= e->original) continue;
            sizes[base] |= access.bytes;
            for (unsigned i = 0; ir_op(e->f, base) == OP_ADD && i < 2; i++) sizes[ir_input(e->f, base, i)] |= IS_ADDED;
        }
    return sizes;
}

static bool find_inductions(Loop *l) {
    Editor *e = l->e;
    const Block *header = editor_block(e, l->header);
    uint32_t entries = 0, back = 0;
    for (uint32_t edge = 0; edge < header->preds.count; edge++) {
        uint32_t pred = header->preds.at[edge];
        if (!editor_in_loop(e, l->header, pred)) {
            l->entry = edge;
            entries++;
            continue;
        }
        l->every_round = l->every_round ? dominators_common(&e->dominators, l->every_round, pred) : pred;
        back = edge;
    }
    if (entries != 1 || !dominates(&e->dominators, l->header, l->every_round)) return false;
    VEC_EACH (phi, &header->phis) {
        const Ref *operands = ir_phi_operands(e->f, *phi);
        Induction v = {*phi, operands[l->entry], operands[back]};
        bool is_regular = ir_bits(e->f, *phi) <= 64 && ir_base(e->f, v.next, &v.step) == *phi && v.step &&
                          v.step > -LONGEST_STEP && v.step < LONGEST_STEP && ir_op(e->f, v.start) != OP_UNDEF;
        for (uint32_t edge = 0; edge < header->preds.count; edge++)
            is_regular &= edge == l->entry || operands[edge] == v.next;
        if (is_regular && l->count < MOST_INDUCTIONS && !editor_is_replaced(e, *phi)) l->inductions[l->count++] = v;
    }
    return l->count;
}

/* The induction variable that r is, but for *offset and perhaps its upper bits. */
static const Induction *induction_in(const Loop *l, Ref r, int64_t *offset) {
    const Func *f = l->e->f;
    int64_t inner = 0;
    r = ir_base(f, r, offset);
    if (ir_op(f, r) == OP_TRUNC) r = ir_base(f, ir_input(f, r, 0), &inner);
    *offset = (int64_t)((uint64_t)*offset + (uint64_t)inner);
    for (unsigned i = 0; i < l->count; i++)
        if (l->inductions[i].phi == r) return &l->inductions[i];
    return NULL;
}

static Counter add_counter(Loop *l, Ref start, Op extension) {
    Func *f = l->e->f;
    Ref phi = editor_add_phi(l->e, l->header, ir_bits(f, start), NULL), next = ir_with(f, OP_ADD, phi, 1);
    for (uint32_t edge = 0; edge < ir_input(f, phi, 1); edge++)
        ir_phi_operands(f, phi)[edge] = edge == l->entry ? start : next;
    l->e->changed = true;
    return (Counter){phi, start, extension};
}

/* A guard whose two sides are `rounds` apart. */
static Bound find_bound(Loop *l, Ref rounds) {
    Func *f = l->e->f;
    Ref guards[MOST_GUARDS];
    uint32_t count = editor_guards(l->e, l->header, guards, MOST_GUARDS);
    for (uint32_t i = 0; i < count; i++) {
        Bound bound = editor_bound(l->e, guards[i]);
        if (!bound.order || ir_bits(f, bound.low) != ir_bits(f, rounds)) continue;
        Linear gap = linear_difference(f, bound.high, bound.low);
        linear_add_node(f, &gap, rounds, -1);
        if (linear_is_zero(&gap)) return bound;
    }
    return (Bound){0};
}

/* The bounds of a loop that is to run `rounds` times, in an int if the source had one; or none. */
static Bound bounds_for(Loop *l, const Linear *rounds) {
    Func *f = l->e->f;
    if (linear_is_constant(rounds)) {
        if (rounds->constant <= 0 || rounds->constant > INT32_MAX) return (Bound){0};
        return (Bound){OP_SLT, ir_const(f, 32, 0), ir_const(f, 32, (uint64_t)rounds->constant)};
    }
    Node first = ir_node(f, rounds->terms[0].node);
    bool is_widened = rounds->count == 1 && rounds->terms[0].scale == 1 &&
                      (first.op == OP_ZEXT || first.op == OP_SEXT) && ir_bits(f, first.in[0]) == 32;
    if (!is_widened) return find_bound(l, linear_build(f, rounds));
    /* The guard shows that the count is not 0, so adding at most one cannot carry out of 32 bits. */
    Bound bound = find_bound(l, ir_with(f, OP_ADD, first.in[0], (uint64_t)rounds->constant));
    bool is_positive = bound.order == OP_SLT && ir_is_const(f, bound.low) && ir_signed(f, bound.low) >= 0;
    bool fits = rounds->constant == 0 || rounds->constant == 1 ||
                (ir_is_const(f, bound.low) && rounds->constant == -ir_signed(f, bound.low) && rounds->constant < 0);
    return fits && (first.op == OP_ZEXT || is_positive) ? bound : (Bound){0};
}

/* For a loop that goes on while an induction variable is not at its end. Two multiples of the step are taken to be
 * equal only if the factors are, which holds where the variable walks over one object. */
static Counter count_to_end(Loop *l, Block *test, Node stays) {
    Func *f = l->e->f;
    for (unsigned side = 0; side < 2; side++) {
        int64_t offset;
        const Induction *v = induction_in(l, stays.in[side], &offset);
        Ref end = stays.in[!side];
        if (!v || !editor_is_known_before(l->e, end, l->header) || ir_bits(f, end) < 32) continue;
        bool is_address = ir_bits(f, end) == 8 * f->word;
        if (v->step != 1 && (!is_address || v->step < 0)) continue;
        Linear rounds = linear_difference(f, end, ir_resize(f, ir_bits(f, end), v->start));
        linear_add(&rounds, &(Linear){.constant = offset}, -1);
        linear_add(&rounds, &(Linear){.constant = v->step}, 1);
        if (!linear_divide(&rounds, v->step)) continue;

        Bound bound = bounds_for(l, &rounds);
        bool may_wrap = v->step != 1 && rounds.count && bound.order && ir_bits(f, bound.low) == rounds.bits;
        if (!bound.order || (may_wrap && !(l->reached[v->phi] & ~IS_ADDED))) continue;
        Counter c = add_counter(l, bound.low, bound.order == OP_SLT ? OP_SEXT : OP_ZEXT);
        Ref goes_on = ir_binary(f, bound.order, ir_with(f, OP_ADD, c.phi, 1), bound.high);
        test->values.at[0] =
            editor_in_loop(l->e, l->header, test->succs.at[0]) ? goes_on : ir_unary(f, OP_NOT, goes_on);
        return c;
    }
    return (Counter){0};
}

/* For a loop that goes on while a counter, or its lower half, is below something: it cannot wrap. */
static Counter count_below(Loop *l, Node stays) {
    Func *f = l->e->f;
    int64_t offset;
    const Induction *v = induction_in(l, stays.in[0], &offset);
    if (!v || v->step != 1 || (offset != 0 && offset != 1) || ir_bits(f, stays.in[0]) < 32) return (Counter){0};
    Op extension = stays.op == OP_SLT ? OP_SEXT : OP_ZEXT;
    unsigned bits = ir_bits(f, stays.in[0]);
    Ref start = ir_resize(f, bits, v->start), guards[MOST_GUARDS];
    bool starts_below = !offset || (ir_is_const(f, start) && ir_value(f, start) < INT32_MAX);
    for (uint32_t i = starts_below ? 0 : editor_guards(l->e, l->header, guards, MOST_GUARDS); i-- > 0;)
        starts_below |= ir_op(f, guards[i]) == stays.op && ir_input(f, guards[i], 0) == start;
    if (!starts_below) return (Counter){0};
    if (bits == ir_bits(f, v->phi)) return (Counter){v->phi, start, extension};
    return ir_convert(f, extension, ir_bits(f, v->phi), start) == v->start ? add_counter(l, start, extension)
                                                                           : (Counter){0};
}

/* Whether it is an index that the compiler has multiplied by the size of an element. */
static bool is_byte_offset(const Loop *l, const Induction *v) {
    const Func *f = l->e->f;
    return v->step > 1 && l->reached[v->phi] & IS_ADDED && ir_is_const(f, v->start) &&
           ir_signed(f, v->start) % v->step == 0 && ir_bits(f, v->phi) == 8 * f->word;
}

static Counter find_counter(Loop *l) {
    Editor *e = l->e;
    for (uint32_t b = l->every_round; --e->steps_left > 0; b = e->dominators.parent[b]) {
        Block *test = editor_block(e, b);
        bool is_own = b == l->header || (e->loops.parent[b] == l->header && !e->loops.end[b]);
        bool first_stays = test->exit == EXIT_BRANCH && editor_in_loop(e, l->header, test->succs.at[0]);
        if (is_own && test->exit == EXIT_BRANCH && first_stays != editor_in_loop(e, l->header, test->succs.at[1])) {
            Node stays = ir_node(e->f, first_stays ? test->values.at[0] : ir_unary(e->f, OP_NOT, test->values.at[0]));
            Counter c = stays.op == OP_NE                          ? count_to_end(l, test, stays)
                        : stays.op == OP_SLT || stays.op == OP_ULT ? count_below(l, stays)
                                                                   : (Counter){0};
            if (c.phi) return c;
        }
        if (b == l->header) break;
    }
    for (const Induction *v = l->inductions; v < l->inductions + l->count; v++)
        if (v->step == 1 && ir_is_const(e->f, v->start) && ir_bits(e->f, v->phi) == 8 * e->f->word)
            return (Counter){v->phi, v->start};
    for (const Induction *v = l->inductions; v < l->inductions + l->count; v++)
        if (is_byte_offset(l, v))
            return add_counter(l, ir_const(e->f, 8 * e->f->word, (uint64_t)(ir_signed(e->f, v->start) / v->step)),
                               OP_NONE);
    return (Counter){0};
}

static Ref resized(Func *f, const Counter *c, Ref r, unsigned bits) {
    return bits <= ir_bits(f, r) ? ir_resize(f, bits, r) : ir_convert(f, c->extension, bits, r);
}

/* A pointer that walks over structs reads better as it is. */
static void index_by(Loop *l, const Counter *c, const Induction *v) {
    Func *f = l->e->f;
    unsigned bits = ir_bits(f, v->phi);
    if (bits > ir_bits(f, c->phi) && !c->extension) return;
    Linear base = linear_of(f, v->start);
    unsigned terms = base.count;
    linear_add_node(f, &base, resized(f, c, c->start, bits), -v->step);
    bool is_element =
        (l->reached[v->phi] & ~IS_ADDED) == llabs(v->step) && is_power_of_two((uint64_t)llabs(v->step)) && v->step > 0;
    bool is_multiple = linear_is_constant(&base) && (!base.constant || v->step == 1);
    if (v->phi == c->phi || base.is_lost || base.count > terms || !(is_element || is_multiple)) return;
    Ref start = base.count == terms ? ir_binary(f, OP_SUB, v->start,
                                                ir_with(f, OP_MUL, resized(f, c, c->start, bits), (uint64_t)v->step))
                                    : linear_build(f, &base);
    editor_replace(l->e, v->phi,
                   ir_binary(f, OP_ADD, start, ir_with(f, OP_MUL, resized(f, c, c->phi, bits), (uint64_t)v->step)));
}

void undo_counters(Editor *e) {
    const uint16_t *reached = NULL;
    for (uint32_t header = 0; header < e->f->blocks.count; header++) {
        Loop l = {e, header};
        if (!e->loops.end[header] || !find_inductions(&l)) continue;
        l.reached = reached = reached ? reached : find_access_sizes(e);
        Counter c = find_counter(&l);
        for (unsigned i = 0; c.phi && i < l.count; i++) index_by(&l, &c, &l.inductions[i]);
    }
}
