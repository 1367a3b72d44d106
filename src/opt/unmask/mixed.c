/* Mixed boolean-arithmetic, after SiMBA (Reichenwallner and Meerwald-Stadler, 2022) and its extension to constants in
 * bitwise operations (Skees, 2024). A sum of bitwise terms is the sum, over its bit positions, of a weight that
 * depends only on the inputs' bits there. Those weights are a normal form: expressions that have the same weights are
 * equal, so nothing here rests on samples. Whatever is not bitwise is an input, and was simplified before. */
#include "opt/unmask/cone.h"
#include "opt/unmask/survey.h"

enum {
    MOST_CLASSES = 10,
    MOST_PRODUCTS = 3,
    MOST_SEEDS = 3,
    MOST_CUTS = 4,
    MOST_BASIS_TERMS = 4,
    FEW_INPUTS = 3,
    MOST_FACTORS = 6
};

typedef struct {
    const Member *member;
    uint64_t factor;
} Part;

/* factor * (parts[0] + offsets[0]) * (parts[1] + offsets[1]) */
typedef struct {
    uint64_t factor;
    Part parts[2];
    uint64_t offsets[2];
} Product;

/* The constant, plus each bit's place value times the weight of its class at the point that its inputs make. */
typedef struct {
    uint64_t constant;
    uint64_t at[MOST_CLASSES][MOST_POINTS];
} Weights;

typedef struct {
    Survey *survey;
    Func *f;
    Ref root, best;
    int saving;

    /* The root is the sum of the rest, the parts and the products. */
    Sum rest;
    Cone cone;
    Part parts[MOST_TERMS];
    Product products[MOST_PRODUCTS];
    unsigned part_count, product_count;

    uint64_t classes[MOST_CLASSES]; /* sets of bit positions that all behave alike, lowest first */
    unsigned class_count;
} Mixed;

static void consider(Mixed *m, Ref candidate) {
    int saving = candidate && candidate != m->best ? survey_saving(m->survey, m->root, candidate) : 0;
    if (saving <= m->saving) return;
    m->best = candidate;
    m->saving = saving;
}

static void consider_sum(Mixed *m, const Sum *sum) {
    if (sum->bits > 1 || sum->count <= 1) consider(m, sum_build(m->f, sum));
}

static bool split_classes(Mixed *m, const Member *member) {
    for (unsigned p = 0; p < m->cone.points; p++)
        for (unsigned c = 0; c < m->class_count; c++) {
            uint64_t inside = m->classes[c] & member->table.at[p], outside = m->classes[c] ^ inside;
            if (!inside || !outside) continue;
            if (m->class_count == MOST_CLASSES) return false;
            bool inside_first = trailing_zeros(inside) < trailing_zeros(outside);
            uint64_t later = inside_first ? outside : inside;
            m->classes[c] ^= later;
            unsigned k = m->class_count++;
            for (; trailing_zeros(m->classes[k - 1]) > trailing_zeros(later); k--) m->classes[k] = m->classes[k - 1];
            m->classes[k] = later;
        }
    return true;
}

static bool find_classes(Mixed *m) {
    m->classes[0] = bits_mask(m->cone.bits);
    m->class_count = 1;
    bool fits = true;
    for (unsigned i = 0; i < m->cone.input_count; i++) fits &= split_classes(m, m->cone.inputs[i]);
    for (unsigned i = 0; i < m->part_count; i++) fits &= split_classes(m, m->parts[i].member);
    for (unsigned i = 0; i < 2 * m->product_count; i++)
        fits &= split_classes(m, m->products[i / 2].parts[i % 2].member);
    return fits;
}

static bool fits_classes(const Mixed *m, const Member *member) {
    for (unsigned p = 0; p < m->cone.points; p++)
        for (unsigned c = 0; c < m->class_count; c++)
            if (member->table.at[p] & m->classes[c] && ~member->table.at[p] & m->classes[c]) return false;
    return true;
}

/* A member that fits the classes is its value at point 0, plus these changes: -1, 0 or 1. */
static uint64_t change(const Mixed *m, const Member *member, unsigned c, unsigned p) {
    return (uint64_t)((member->table.at[p] & m->classes[c]) != 0) - ((member->table.at[0] & m->classes[c]) != 0);
}

static void add_weights(const Mixed *m, Weights *w, const Member *member, uint64_t factor) {
    w->constant += factor * member->table.at[0];
    for (unsigned c = 0; factor && c < m->class_count; c++)
        for (unsigned p = 1; p < m->cone.points; p++) w->at[c][p] += factor * change(m, member, c, p);
}

/* The high bits of a weight fall off the top of the word. */
static uint64_t reduced(const Mixed *m, unsigned c, uint64_t weight) {
    return (uint64_t)sign_extend(weight, m->cone.bits - trailing_zeros(m->classes[c]));
}

static uint64_t pair_weight(const Mixed *m, const Product *product, unsigned x, unsigned y) {
    const Member *first = product->parts[0].member, *second = product->parts[1].member;
    unsigned points = m->cone.points;
    uint64_t weight = change(m, first, x / points, x % points) * change(m, second, y / points, y % points);
    if (x != y) weight += change(m, second, x / points, x % points) * change(m, first, y / points, y % points);
    return weight * product->factor * product->parts[0].factor * product->parts[1].factor;
}

/* Whether the terms of second degree, in the changes of each class and point, are some multiple of those of `simple`.
 * Sets that multiple. */
static bool match_products(const Mixed *m, Product *simple) {
    Product unit = *simple;
    unit.factor = 1;
    simple->factor = 0;
    unsigned count = m->class_count * m->cone.points;
    for (unsigned checks = 0; checks < 2; checks++)
        for (unsigned x = 0; x < count; x++)
            for (unsigned y = 0; y <= x; y++) {
                if (!checks && (simple->factor || pair_weight(m, &unit, x, y) != 1)) continue;
                uint64_t weight = -pair_weight(m, simple, x, y);
                for (unsigned i = 0; i < m->product_count; i++) weight += pair_weight(m, &m->products[i], x, y);
                if (!checks) simple->factor = weight;
                if (checks && weight & bits_mask(m->cone.bits)) return false;
            }
    return true;
}

/* What a product has besides its terms of second degree. */
static void add_lower_terms(const Mixed *m, Weights *w, const Product *product, uint64_t sign) {
    uint64_t bases[2], factor = sign * product->factor;
    for (unsigned i = 0; i < 2; i++)
        bases[i] = product->parts[i].factor * product->parts[i].member->table.at[0] + product->offsets[i];
    w->constant -= factor * bases[0] * bases[1];
    for (unsigned i = 0; i < 2; i++) {
        add_weights(m, w, product->parts[i].member, factor * bases[!i] * product->parts[i].factor);
        w->constant += factor * bases[!i] * product->offsets[i];
    }
}

static Ref node_of(const Mixed *m, const Member *member) { return ir_resize(m->f, m->cone.bits, member->node); }

/* False unless the products come to a multiple of one simple product. */
static bool merge_products(Mixed *m, Weights *w, Sum *rest) {
    const Cone *r = &m->cone;
    if (r->input_count > FEW_INPUTS) return false;
    const Member *factors[MOST_FACTORS];
    unsigned count = 0;
    for (; count < r->input_count; count++) factors[count] = r->inputs[count];
    /* A factor may be an input under a mask. */
    for (const Member *member = r->members + r->count; count < MOST_FACTORS && member-- > r->members;)
        if (member->is_inner && member->cost <= 1 && ir_op(m->f, member->node) != OP_NOT && fits_classes(m, member))
            factors[count++] = member;
    for (unsigned i = 0; i < count; i++)
        for (unsigned k = 0; k <= i; k++) {
            Product simple = {1, {{factors[i], 1}, {factors[k], 1}}};
            if (!match_products(m, &simple)) continue;
            for (unsigned n = 0; n < m->product_count; n++) add_lower_terms(m, w, &m->products[n], 1);
            add_lower_terms(m, w, &simple, UINT64_MAX);
            sum_add(rest, ir_binary(m->f, OP_MUL, node_of(m, factors[i]), node_of(m, factors[k])), simple.factor);
            return true;
        }
    return false;
}

/* Tries the weights as `factor` times one bitwise expression. */
static void try_bitwise(Mixed *m, const Weights *w, const Sum *rest, uint64_t factor) {
    const Cone *r = &m->cone;
    Table table = {0};
    uint64_t fixed = 0, mask = bits_mask(r->bits);
    for (unsigned c = 0; c < m->class_count; c++) {
        uint32_t rising = 0, falling = 0;
        for (unsigned p = 1; p < r->points; p++) {
            if (!reduced(m, c, w->at[c][p])) continue;
            if (!reduced(m, c, w->at[c][p] - factor))
                rising |= 1U << p;
            else if (!reduced(m, c, w->at[c][p] + factor))
                falling |= 1U << p;
            else
                return;
        }
        if (rising && falling) return;
        if (!rising && !falling) fixed |= m->classes[c];
        for (unsigned p = 0; p < r->points; p++)
            table.at[p] |= (falling ? ~falling : rising) >> p & 1 ? m->classes[c] : 0;
    }
    Sum sum = *rest;
    sum.constant += w->constant - factor * table.at[0];
    /* Where its bits are fixed, the expression may take in the constant. */
    uint64_t taken = (factor == 1 ? sum.constant : factor == UINT64_MAX ? -sum.constant : 0) & mask;
    if (!(taken & ~fixed)) {
        for (unsigned p = 0; p < r->points; p++) table.at[p] |= taken;
        sum.constant -= factor * taken;
    }

    unsigned spent = m->product_count;
    for (unsigned i = 0; i < m->part_count; i++) spent += m->parts[i].member->cost + 1;
    bool is_alone = m->part_count == 1 && !m->rest.count && spent > 1;
    Ref bitwise = cone_synthesise(
        r, &table, is_alone ? spent - 2 + (m->parts[0].factor != 1 || m->rest.constant) : spent + m->rest.count);
    if (!bitwise) return;
    sum_add(&sum, bitwise, factor);
    consider_sum(m, &sum);
}

/* Takes a multiple of each input out of the weights, and tries what is left as nothing or as one term. */
static bool try_multiples(Mixed *m, const Weights *all, const Sum *others, const uint64_t *multiples) {
    Weights w;
    w.constant = all->constant;
    for (unsigned c = 0; c < m->class_count; c++) memcpy(w.at[c], all->at[c], m->cone.points * sizeof(uint64_t));
    Sum rest = *others;
    for (unsigned i = 0; i < m->cone.input_count; i++) {
        add_weights(m, &w, m->cone.inputs[i], -multiples[i]);
        sum_add(&rest, m->cone.inputs[i]->node, multiples[i]);
    }
    uint64_t factor = 0;
    for (unsigned c = 0; c < m->class_count; c++)
        for (unsigned p = 1; !factor && p < m->cone.points; p++) factor = reduced(m, c, w.at[c][p]);
    if (factor) {
        try_bitwise(m, &w, &rest, factor);
        try_bitwise(m, &w, &rest, -factor);
        return false;
    }
    rest.constant += w.constant;
    consider_sum(m, &rest);
    return true;
}

/* The weights as multiples of conjunctions of inputs, which any weights can be written as. */
static void try_conjunctions(Mixed *m, Weights *w, Sum *rest) {
    const Cone *r = &m->cone;
    unsigned most = rest->count + MOST_BASIS_TERMS;
    for (unsigned i = 0; i < r->input_count; i++)
        for (unsigned c = 0; c < m->class_count; c++)
            for (unsigned p = 0; p < r->points; p++) w->at[c][p] -= p >> i & 1 ? w->at[c][p ^ 1U << i] : 0;
    for (unsigned p = 1; p < r->points; p++)
        for (unsigned c = 0; c < m->class_count; c++) {
            uint64_t factor = reduced(m, c, w->at[c][p]), mask = 0;
            if (!factor) continue;
            if (rest->count >= most) return;
            for (unsigned k = c; k < m->class_count; k++) {
                if (reduced(m, k, w->at[k][p] - factor)) continue;
                mask |= m->classes[k];
                w->at[k][p] = 0;
            }
            Ref term = ir_const(m->f, r->bits, UINT64_MAX);
            for (unsigned i = 0; i < r->input_count; i++) {
                if (!(p >> i & 1)) continue;
                term = ir_binary(m->f, OP_AND, term, node_of(m, r->inputs[i]));
                mask &= ~r->inputs[i]->table.at[0];
            }
            sum_add(rest, ir_with(m->f, OP_AND, term, mask), factor);
        }
    rest->constant += w->constant;
    consider_sum(m, rest);
}

/* The weight of an input alone, in the lowest bits where it can vary. */
static uint64_t own_weight(const Mixed *m, const Weights *w, unsigned i) {
    for (unsigned c = 0; c < m->class_count; c++)
        if (change(m, m->cone.inputs[i], c, 1U << i)) return reduced(m, c, w->at[c][1U << i]);
    return 0;
}

static void try_cut(Mixed *m) {
    Cone *r = &m->cone;
    if (!cone_tabulate(r) || !find_classes(m)) return;
    Sum rest = m->rest;
    Weights w = {0};
    for (unsigned i = 0; i < m->part_count; i++) add_weights(m, &w, m->parts[i].member, m->parts[i].factor);
    for (unsigned i = 0; i < r->count; i++)
        if (!r->members[i].is_inner) add_weights(m, &w, &r->members[i], sum_take(&rest, r->members[i].node));
    bool may_take_constant = r->has_constant && rest.constant & bits_mask(r->bits);
    if (!r->coincidences && !may_take_constant && rest.count == m->rest.count) return;
    if (m->product_count && !merge_products(m, &w, &rest)) return;

    uint64_t own[MOST_INPUTS], multiples[MOST_INPUTS];
    unsigned weighty = 0;
    for (unsigned i = 0; i < r->input_count; i++) weighty |= ((own[i] = own_weight(m, &w, i)) != 0) << i;
    if (try_multiples(m, &w, &rest, own)) return;
    bool is_bitwise_only = m->part_count == 1 && !m->product_count && rest.count == m->rest.count;
    for (unsigned chosen = 0; chosen < weighty; chosen++) {
        if (chosen & ~weighty || (chosen & (chosen - 1) && r->input_count > FEW_INPUTS)) continue;
        for (unsigned i = 0; i < r->input_count; i++) multiples[i] = chosen >> i & 1 ? own[i] : 0;
        try_multiples(m, &w, &rest, multiples);
        if (is_bitwise_only) return;
    }
    try_conjunctions(m, &w, &rest);
}

static uint64_t leaves_of(const Mixed *m, Ref r) { return survey_traits(m->survey, r)->leaves; }

static bool is_product(const Mixed *m, Ref r) {
    Node n = ir_node(m->f, r);
    return n.op == OP_MUL && !n.lane && n.bits >= m->cone.bits && !ir_is_const(m->f, n.in[1]);
}

static bool take_product(Mixed *m, Term term) {
    Cone *r = &m->cone;
    if (m->product_count == MOST_PRODUCTS || r->count + 6 > MOST_MEMBERS) return false;
    Product *product = &m->products[m->product_count++];
    product->factor = term.factor;
    for (unsigned i = 0; i < 2; i++) {
        Ref operand = sum_core(m->f, ir_input(m->f, term.node, i), r->bits);
        Sum sum = sum_of(m->f, operand, r->bits);
        bool is_simple = sum.count == 1 && !cone_find(r, operand);
        Member *member = cone_add(r, is_simple ? sum.terms[0].node : operand);
        product->parts[i] = (Part){member, is_simple ? sum.terms[0].factor : 1};
        product->offsets[i] = is_simple ? sum.constant : 0;
    }
    return true;
}

static bool take_part(Mixed *m, Term term) {
    Member *member = cone_add(&m->cone, term.node);
    if (!member || m->part_count == MOST_TERMS || !(member->is_inner || cone_open(&m->cone, member))) return false;
    m->parts[m->part_count++] = (Part){member, term.factor};
    return true;
}

/* Moves into the cone the terms that have to do with `leaves`. Those at its edge stay in the rest. */
static void take_terms(Mixed *m, uint64_t leaves, bool with_products) {
    Cone *r = &m->cone;
    for (unsigned i = 0, gathered = 0; i < m->rest.count;) {
        cone_open_freely(r);
        if (gathered < r->count) {
            for (; gathered < r->count; gathered++)
                if (!r->members[gathered].is_inner) sum_gather(m->f, &m->rest, r->members[gathered].node);
            i = 0;
            continue;
        }
        Term term = m->rest.terms[i++];
        const Member *member = cone_find(r, term.node);
        if (member ? !member->is_inner : !(leaves_of(m, term.node) & leaves)) continue;
        bool taken = cone_is_bitwise(m->f, term.node)
                         ? take_part(m, term)
                         : with_products && is_product(m, term.node) && take_product(m, term);
        if (!taken) continue;
        sum_take(&m->rest, term.node);
        leaves |= leaves_of(m, term.node);
        i = 0;
    }
    cone_open_freely(r);
    for (unsigned i = 0; i < r->count; i++)
        if (!r->members[i].is_inner) sum_gather(m->f, &m->rest, r->members[i].node);
}

/* The newest bitwise value at the edge that may share something with the others. */
static Member *next_to_open(Mixed *m) {
    Cone *r = &m->cone;
    uint64_t once = 0, twice = 0;
    for (unsigned i = 0; i < r->count + m->rest.count; i++) {
        Ref node = i < r->count ? r->members[i].node : m->rest.terms[i - r->count].node;
        if (i < r->count ? r->members[i].is_inner : cone_find(r, node) != NULL) continue;
        twice |= once & leaves_of(m, node);
        once |= leaves_of(m, node);
    }
    Member *newest = NULL;
    for (Member *member = r->members; member < r->members + r->count; member++) {
        if (member->is_inner || !cone_is_bitwise(m->f, member->node)) continue;
        bool is_promising =
            leaves_of(m, member->node) & twice || (r->has_constant && survey_traits(m->survey, member->node)->masks);
        if (is_promising && (!newest || member->node > newest->node)) newest = member;
    }
    return newest;
}

static void try_seed(Mixed *m, const Sum *sum, Ref seed) {
    m->rest = *sum;
    m->part_count = m->product_count = 0;
    cone_start(&m->cone, m->f, sum->bits);
    for (unsigned cut = 0; cut < MOST_CUTS; cut++) {
        take_terms(m, cut ? 0 : leaves_of(m, seed), is_product(m, seed));
        try_cut(m);
        Member *next = next_to_open(m);
        if (!next || !cone_open(&m->cone, next)) return;
    }
}

static void try_seeds(Mixed *m, const Sum *sum) {
    if (sum->has_merged || sum->count <= 1) consider_sum(m, sum);
    uint64_t tried[2] = {0};
    for (unsigned i = 0, seeds = 0; i < sum->count && seeds < MOST_SEEDS; i++) {
        Ref seed = sum->terms[i].node;
        bool multiplies = is_product(m, seed);
        if (multiplies ? sum->count == 1 : !cone_is_bitwise(m->f, seed)) continue;
        if (leaves_of(m, seed) & tried[multiplies]) continue;
        tried[multiplies] |= leaves_of(m, seed);
        try_seed(m, sum, seed);
        seeds++;
    }
}

Ref mixed_simplify(Survey *s, Ref r) {
    Mixed m;
    m.survey = s;
    m.f = s->f;
    m.root = m.best = r;
    m.saving = 0;
    Sum sum = sum_of(m.f, r, ir_bits(m.f, r));
    m.cone.bits = sum.bits;
    try_seeds(&m, &sum);
    if (sum.count > 1 && sum_unshift(m.f, &sum)) try_seeds(&m, &sum);
    return m.best;
}
