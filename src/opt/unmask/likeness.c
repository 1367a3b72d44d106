#include "opt/unmask/likeness.h"

#include "ir/eval.h"
#include "opt/unmask/choices.h"
#include "opt/unmask/serial.h"
#include "opt/unmask/sums.h"

enum { MOST_PARTS = 20, MOST_CONSTANTS = 9, MOST_GUESSES = 3, MOST_COMPARISONS = 8, MOST_SAMPLED = 96 };

typedef struct {
    Ref node;
    Sample sample;
} Part;

typedef struct {
    Ref node, operands[2];
    int saving;
} Guess;

typedef struct {
    Survey *survey;
    Func *f;
    Ref root;
    unsigned bits;
    uint64_t mask;
    Sample sample;
    Part parts[MOST_PARTS + MOST_CONSTANTS]; /* nearest first */
    Guess guesses[MOST_GUESSES + 1];         /* best first */
    unsigned part_count, constant_count, guess_count;
    unsigned proofs; /* that may yet be tried */
} Search;

static void add_part(Search *s, Ref node) {
    bool is_constant = ir_is_const(s->f, node);
    if (is_constant ? s->constant_count == MOST_CONSTANTS : s->part_count - s->constant_count == MOST_PARTS) return;
    for (unsigned i = 0; i < s->part_count; i++)
        if (s->parts[i].node == node) return;
    Part *part = &s->parts[s->part_count++];
    *part = (Part){node, samples_of(&s->survey->samples, node)};
    for (unsigned i = 0; i < SAMPLE_COUNT; i++) part->sample.at[i] &= s->mask;
    s->constant_count += is_constant;
}

static void add_operands(Search *s, Ref user, bool with_constants) {
    Node n = ir_node(s->f, user);
    bool is_mixed = (n.op >= OP_ADD && n.op <= OP_MUL) || (n.op >= OP_AND && n.op <= OP_SHL) || n.op == OP_TRUNC;
    bool uses_sign = n.op == OP_SAR || n.op == OP_ABS || n.op == OP_SELECT;
    if (uses_sign && with_constants && is_computed(s->f, user))
        add_part(s, sum_core(s->f, n.in[n.op == OP_SELECT], s->bits));
    for (unsigned i = 0; is_mixed && is_computed(s->f, user) && i < op_info[n.op].inputs; i++) {
        if (!ir_is_const(s->f, n.in[i]))
            add_part(s, sum_core(s->f, n.in[i], s->bits));
        else if (with_constants)
            add_part(s, ir_const(s->f, s->bits, n.op == OP_ADD ? -ir_value(s->f, n.in[i]) : ir_value(s->f, n.in[i])));
    }
}

static void start(Search *s, Survey *survey, Ref root, bool with_constants) {
    s->survey = survey;
    s->f = survey->f;
    s->root = root;
    s->bits = ir_bits(s->f, root);
    s->mask = bits_mask(s->bits);
    s->sample = samples_of(&survey->samples, root);
    s->part_count = s->constant_count = s->guess_count = 0;
    if (with_constants) add_part(s, ir_const(s->f, s->bits, 0));
    add_operands(s, sum_core(s->f, root, s->bits), with_constants);
    for (unsigned i = 0; i < s->part_count; i++) add_operands(s, s->parts[i].node, with_constants);
}

static Ref node_of(const Search *s, const Part *part) { return ir_resize(s->f, s->bits, part->node); }

static void guess(Search *s, Ref node, Ref x, Ref y) {
    int saving = node == s->root ? 0 : survey_saving(s->survey, s->root, node);
    for (unsigned i = 0; i < s->guess_count; i++)
        if (s->guesses[i].node == node) return;
    if (saving <= 0) return;
    unsigned i = s->guess_count;
    for (; i && s->guesses[i - 1].saving < saving; i--) s->guesses[i] = s->guesses[i - 1];
    s->guesses[i] = (Guess){node, {x, y}, saving};
    s->guess_count = MIN(s->guess_count + 1, MOST_GUESSES);
}

/* Whether `sum` is x_factor * x + y_factor * y + *constant. */
static inline bool fits(const Sample *sum, uint64_t mask, const Sample *x, uint64_t x_factor, const Sample *y,
                        uint64_t y_factor, uint64_t *constant) {
    *constant = sum->at[0] - x_factor * x->at[0] - y_factor * y->at[0];
    for (unsigned i = SAMPLE_COUNT; --i;)
        if ((sum->at[i] - x_factor * x->at[i] - y_factor * y->at[i] - *constant) & mask) return false;
    return true;
}

static void guess_multiple(Search *s, const Part *x) {
    unsigned best = 1;
    for (unsigned i = 2; i < SAMPLE_COUNT; i++)
        if (trailing_zeros(x->sample.at[i] - x->sample.at[0]) < trailing_zeros(x->sample.at[best] - x->sample.at[0]))
            best = i;
    uint64_t step = x->sample.at[best] - x->sample.at[0], constant;
    uint64_t factor = step ? sum_ratio(s->sample.at[best] - s->sample.at[0], step, s->bits) : 0;
    if (factor && fits(&s->sample, s->mask, &x->sample, factor, &x->sample, 0, &constant))
        guess(s, ir_with(s->f, OP_ADD, ir_with(s->f, OP_MUL, node_of(s, x), factor), constant), x->node,
              ir_const(s->f, s->bits, factor));
}

/* Each bit is kept, flipped, cleared or set. */
static void guess_mask(Search *s, const Part *x) {
    uint64_t varies = 0, x_varies = 0, unlike = 0;
    for (unsigned i = 1; i < SAMPLE_COUNT; i++) {
        varies |= s->sample.at[i] ^ s->sample.at[0];
        x_varies |= x->sample.at[i] ^ x->sample.at[0];
        unlike |= s->sample.at[i] ^ s->sample.at[0] ^ x->sample.at[i] ^ x->sample.at[0];
    }
    if (varies & unlike) return;
    Func *f = s->f;
    uint64_t differ = s->sample.at[0] ^ x->sample.at[0], fixed = x_varies & ~varies, ones = s->sample.at[0] & fixed;
    uint64_t kept = ~fixed & ~f->known[x->node].zeros, flipped = (differ & ~fixed) | ones;
    if (!fixed) guess(s, ir_with(f, OP_XOR, node_of(s, x), differ), x->node, 0);
    if (fixed) guess(s, ir_with(f, OP_XOR, ir_with(f, OP_AND, node_of(s, x), kept), flipped), x->node, 0);
    if (fixed && ones == fixed)
        guess(s, ir_with(f, OP_XOR, ir_with(f, OP_OR, node_of(s, x), fixed), differ & ~fixed), x->node, 0);
}

static void guess_sum(Search *s, const Part *x, const Part *y) {
    uint64_t constant;
    for (unsigned signs = 0; signs < 4; signs++) {
        if (!fits(&s->sample, s->mask, &x->sample, signs & 1 ? UINT64_MAX : 1, &y->sample, signs & 2 ? UINT64_MAX : 1,
                  &constant))
            continue;
        Sum sum = {s->bits, .constant = constant};
        sum_add(&sum, x->node, signs & 1 ? UINT64_MAX : 1);
        sum_add(&sum, y->node, signs & 2 ? UINT64_MAX : 1);
        guess(s, sum_build(s->f, &sum), x->node, y->node);
    }
}

static void guess_product(Search *s, const Part *x, const Part *y) {
    Sample product;
    uint64_t constant;
    for (unsigned i = 0; i < SAMPLE_COUNT; i++) product.at[i] = x->sample.at[i] * y->sample.at[i];
    for (uint64_t sign = UINT64_MAX; sign != 3; sign += 2) {
        if (!fits(&s->sample, s->mask, &product, sign, &product, 0, &constant)) continue;
        Ref node = ir_with(s->f, OP_MUL, ir_binary(s->f, OP_MUL, node_of(s, x), node_of(s, y)), sign);
        guess(s, ir_with(s->f, OP_ADD, node, constant), x->node, y->node);
    }
}

static void guess_exclusive_or(Search *s, const Part *x, const Part *y) {
    uint64_t constant = s->sample.at[0] ^ x->sample.at[0] ^ y->sample.at[0];
    for (unsigned i = SAMPLE_COUNT; --i;)
        if ((s->sample.at[i] ^ x->sample.at[i] ^ y->sample.at[i]) != constant) return;
    guess(s, ir_with(s->f, OP_XOR, ir_binary(s->f, OP_XOR, node_of(s, x), node_of(s, y)), constant), x->node, y->node);
}

/* Conjunctions if `flip` is 0, and disjunctions if it is all ones, of the parts and their complements. */
static void guess_junctions(Search *s, uint64_t flip) {
    struct {
        const Part *part;
        uint64_t flip;
    } found[2 * MOST_PARTS];
    unsigned count = 0;
    for (const Part *x = s->parts; x < s->parts + s->part_count; x++) {
        uint64_t outside = 0, inside = 0;
        for (unsigned i = 0; i < SAMPLE_COUNT; i++) {
            outside |= (s->sample.at[i] ^ flip) & ~(x->sample.at[i] ^ flip);
            inside |= (s->sample.at[i] ^ flip) & (x->sample.at[i] ^ flip);
        }
        if (outside && inside) continue;
        found[count].part = x;
        found[count++].flip = outside ? s->mask : 0;
    }
    for (unsigned x = 0; x < count; x++)
        for (unsigned y = 0; y < x; y++) {
            uint64_t wrong = 0;
            for (unsigned i = 0; i < SAMPLE_COUNT && !wrong; i++)
                wrong = s->sample.at[i] ^ flip ^
                        ((found[x].part->sample.at[i] ^ found[x].flip ^ flip) &
                         (found[y].part->sample.at[i] ^ found[y].flip ^ flip));
            if (wrong) continue;
            Ref first = ir_with(s->f, OP_XOR, node_of(s, found[x].part), found[x].flip);
            Ref second = ir_with(s->f, OP_XOR, node_of(s, found[y].part), found[y].flip);
            guess(s, ir_binary(s->f, flip ? OP_OR : OP_AND, first, second), found[x].part->node, found[y].part->node);
        }
}

static void guess_operations(Search *s) {
    bool multiplies = survey_traits(s->survey, s->root)->has_product;
    for (const Part *x = s->parts; x < s->parts + s->part_count; x++) {
        guess_multiple(s, x);
        guess_mask(s, x);
        for (const Part *y = s->parts; y <= x; y++) {
            if (multiplies) guess_product(s, x, y);
            if (y == x) break;
            guess_sum(s, x, y);
            guess_exclusive_or(s, x, y);
        }
    }
    guess_junctions(s, 0);
    guess_junctions(s, s->mask);
}

/* A factor as a bitwise function of x and y, or its negative, plus a constant; or else as it is. */
static Ref plain_factor(Search *s, Ref factor, Ref x, Ref y) {
    Func *f = s->f;
    Samples *samples = &s->survey->samples;
    Ref functions[] = {x,
                       y,
                       ir_binary(f, OP_AND, x, y),
                       ir_binary(f, OP_OR, x, y),
                       ir_binary(f, OP_XOR, x, y),
                       ir_binary(f, OP_AND, x, ir_unary(f, OP_NOT, y)),
                       ir_binary(f, OP_AND, y, ir_unary(f, OP_NOT, x))};
    Sample wanted = samples_of(samples, factor);
    for (unsigned i = 0; i < 2 * COUNT_OF(functions); i++) {
        Sample have = samples_of(samples, functions[i / 2]);
        uint64_t sign = i % 2 ? UINT64_MAX : 1, constant;
        if (!fits(&wanted, s->mask, &have, sign, &have, 0, &constant)) continue;
        Ref plain = ir_with(f, OP_ADD, ir_with(f, OP_MUL, functions[i / 2], sign), constant);
        if (plain == factor || serial_agree(f, factor, plain, (Ref[]){x, y}, s->mask) == SERIAL_AGREE) return plain;
    }
    return factor;
}

/* Products and large factors are within the reach of the normal form, once the factors are plain. */
static bool has_same_normal_form(Search *s, const Guess *g) {
    Func *f = s->f;
    Sum difference = sum_of(f, ir_binary(f, OP_SUB, s->root, g->node), s->bits), plain = difference;
    for (const Term *t = difference.terms; g->operands[1] && t < difference.terms + difference.count; t++) {
        Node n = ir_node(f, t->node);
        if (n.op != OP_MUL || n.bits < s->bits || !is_computed(f, t->node)) continue;
        Ref x = ir_resize(f, s->bits, g->operands[0]), y = ir_resize(f, s->bits, g->operands[1]);
        Ref first = plain_factor(s, ir_resize(f, s->bits, n.in[0]), x, y);
        Ref second = plain_factor(s, ir_resize(f, s->bits, n.in[1]), x, y);
        sum_add(&plain, t->node, -t->factor);
        sum_add(&plain, ir_binary(f, OP_MUL, first, second), t->factor);
    }
    Ref rest = sum_build(f, &plain);
    return rest && (ir_is(f, rest, 0) || ir_is(f, mixed_simplify(s->survey, rest), 0));
}

Ref likeness_of_value(Survey *survey, Ref r) {
    Search s;
    start(&s, survey, r, false);
    if (samples_distinct(&survey->samples, r) == 1)
        guess(&s, ir_const(s.f, s.bits, s.sample.at[0]), 0, 0);
    else
        guess_operations(&s);
    bool may_have_normal_form = false;
    for (const Guess *g = s.guesses; g < s.guesses + s.guess_count; g++) {
        Agreement agreement = serial_agree(s.f, r, g->node, g->operands, s.mask);
        if (agreement == SERIAL_AGREE || (agreement == SERIAL_UNKNOWN && has_same_normal_form(&s, g))) return g->node;
        may_have_normal_form |= agreement == SERIAL_UNKNOWN;
    }
    return may_have_normal_form ? mixed_simplify(survey, r) : r;
}

/* A value whose top bit is the comparison (Warren, "Hacker's Delight", section 2-12). */
static Ref comparison_as_sign(Func *f, Op op, Ref x, Ref y) {
    Ref difference = ir_binary(f, OP_SUB, x, y), unlike = ir_binary(f, OP_XOR, x, y);
    if (op == OP_NE) return ir_binary(f, OP_OR, unlike, ir_unary(f, OP_NEG, unlike));
    Ref if_unlike = ir_binary(f, OP_AND, unlike, op == OP_SLT ? x : y);
    return ir_binary(f, OP_OR, if_unlike, ir_binary(f, OP_AND, ir_unary(f, OP_NOT, unlike), difference));
}

/* r's first sample, if one of the values under it were another. */
static uint64_t sample_with(Search *s, Ref r, Binding changed, unsigned *steps) {
    Node n = ir_node(s->f, r);
    if (r == changed.node) return changed.value;
    if (r < changed.node || !*steps || !is_computed(s->f, r)) return samples_of(&s->survey->samples, r).at[0];
    --*steps;
    uint64_t x = sample_with(s, n.in[0], changed, steps);
    if (n.op == OP_SELECT) return sample_with(s, n.in[x ? 1 : 2], changed, steps);
    return samples_evaluate(s->f, n, x, op_info[n.op].inputs > 1 ? sample_with(s, n.in[1], changed, steps) : 0);
}

/* Samples are seldom close, and that is where comparisons differ. This may also reject a true one, if the root reaches
 * what its operands are made of by other ways. */
static bool fits_close_values(Search *s, Op op, const Part *x, const Part *y, bool is_opposite) {
    static const uint64_t distances[] = {0, 1, UINT64_MAX};
    bool moves_x = ir_is_const(s->f, y->node) || (!ir_is_const(s->f, x->node) && x->node > y->node);
    Ref moved = (moves_x ? x : y)->node;
    uint64_t fixed = (moves_x ? y : x)->sample.at[0];
    for (unsigned i = 0; i < COUNT_OF(distances); i++) {
        uint64_t value = (fixed + distances[i]) & s->mask;
        if (value & s->f->known[moved].zeros || ~value & s->f->known[moved].ones & s->mask) continue;
        uint64_t sign = sample_with(s, s->root, (Binding){moved, value}, &(unsigned){MOST_SAMPLED}) >> (s->bits - 1);
        if (eval_integer(op, 1, s->bits, moves_x ? value : fixed, moves_x ? fixed : value) != (sign ^ is_opposite))
            return false;
    }
    return true;
}

/* Keeps that comparison, or its opposite, if it is the cheapest yet that is proved to be the root's sign. */
static void try_comparison(Search *s, Op op, const Part *x, const Part *y, bool is_choosy) {
    Func *f = s->f;
    unsigned seen = 0;
    for (unsigned i = 0; i < SAMPLE_COUNT && seen != 3; i++)
        seen |=
            1U << (eval_integer(op, 1, s->bits, x->sample.at[i], y->sample.at[i]) ^ s->sample.at[i] >> (s->bits - 1));
    if (seen == 3 || !s->proofs || (ir_is_const(f, x->node) && ir_is_const(f, y->node))) return;
    if (is_choosy != fits_close_values(s, op, x, y, seen == 2)) return;
    Ref test = ir_with(f, OP_XOR, ir_binary(f, op, node_of(s, x), node_of(s, y)), seen >> 1);
    int saving = ir_is_const(f, test) ? 0 : survey_saving(s->survey, s->root, test) + OPERATION_COST;
    if (saving <= s->guesses[0].saving) return;
    s->proofs--;
    Ref sign = ir_with(f, OP_XOR, comparison_as_sign(f, op, node_of(s, x), node_of(s, y)), seen == 2 ? s->mask : 0);
    if (serial_agree(f, s->root, sign, (Ref[]){x->node, y->node}, bit_at(s->bits - 1)) == SERIAL_AGREE)
        s->guesses[0] = (Guess){test, .saving = saving};
}

/* The deepest parts make the shortest comparisons, and go first. An equation may always be written with zero. */
static void try_comparisons(Search *s, bool is_choosy) {
    s->proofs = MOST_COMPARISONS;
    for (const Part *x = s->parts + s->part_count; x-- > s->parts;)
        for (const Part *y = x; y-- > s->parts;) {
            for (Op op = OP_ULT; op <= OP_SLT; op += OP_SLT - OP_ULT) {
                try_comparison(s, op, x, y, is_choosy);
                try_comparison(s, op, y, x, is_choosy);
            }
            if (is_choosy || ir_is(s->f, y->node, 0)) try_comparison(s, OP_NE, x, y, is_choosy);
        }
}

static Ref sign_as_comparison(Survey *survey, Ref value, bool is_thorough) {
    Search s;
    start(&s, survey, value, true);
    s.guesses[0] = (Guess){.saving = OPERATION_COST};
    try_comparisons(&s, true);
    if (!s.guesses[0].node && is_thorough) try_comparisons(&s, false);
    return s.guesses[0].node;
}

Ref likeness_of_sign(Survey *survey, Ref r, bool is_thorough) {
    Func *f = survey->f;
    Node n = ir_node(f, r);
    Ref value = sign_taken(f, r), test = value ? sign_as_comparison(survey, value, is_thorough) : 0;
    if (!test) return r;
    test = ir_with(f, OP_XOR, test, n.op == OP_SLE);
    return n.bits > 1 ? ir_convert(f, n.op == OP_SAR ? OP_SEXT : OP_ZEXT, n.bits, test) : test;
}
