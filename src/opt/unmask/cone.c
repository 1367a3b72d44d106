#include "opt/unmask/cone.h"

#include "ir/eval.h"

void cone_start(Cone *r, Func *f, unsigned bits) {
    r->f = f;
    r->bits = bits;
    r->count = r->coincidences = r->has_constant = 0;
}

static bool clears_known_ones(const Func *f, Node n) {
    return n.op == OP_ADD && ir_is_const(f, n.in[1]) &&
           !(-ir_value(f, n.in[1]) & bits_mask(n.bits) & ~f->known[n.in[0]].ones);
}

/* A sum that never carries, or a difference that never borrows, is an exclusive or. */
bool cone_is_bitwise(const Func *f, Ref node) {
    Node n = ir_node(f, node);
    bool is_bitwise = n.op == OP_AND || n.op == OP_OR || n.op == OP_XOR || n.op == OP_NOT || n.op == OP_TRUNC;
    if (n.op == OP_ADD) is_bitwise = !(~f->known[n.in[0]].zeros & ~f->known[n.in[1]].zeros) || clears_known_ones(f, n);
    if (n.op == OP_SUB) is_bitwise = !(~f->known[n.in[0]].ones & ~f->known[n.in[1]].zeros);
    return is_bitwise && !n.lane && ir_bits(f, n.in[0]) <= 64;
}

Member *cone_find(Cone *r, Ref node) {
    for (unsigned i = 0; i < r->count; i++)
        if (r->members[i].node == node) return &r->members[i];
    return NULL;
}

Member *cone_add(Cone *r, Ref node) {
    Member *m = cone_find(r, node);
    r->coincidences += m != NULL;
    if (m || r->count == MOST_MEMBERS) return m;
    m = &r->members[r->count++];
    m->node = node;
    m->is_inner = false;
    return m;
}

static Ref operand_of(const Cone *r, const Member *m, unsigned index) {
    return sum_core(r->f, ir_input(r->f, m->node, index), MIN(r->bits, ir_bits(r->f, m->node)));
}

static unsigned arity(const Cone *r, const Member *m) { return op_info[ir_op(r->f, m->node)].inputs; }

bool cone_open(Cone *r, Member *m) {
    if (r->count + arity(r, m) > MOST_MEMBERS) return false;
    bool has_constant = ir_op(r->f, m->node) == OP_NOT;
    for (unsigned i = 0; i < arity(r, m); i++) {
        Ref operand = operand_of(r, m, i);
        has_constant |= ir_is_const(r->f, operand);
        if (!ir_is_const(r->f, operand)) cone_add(r, operand);
    }
    r->coincidences += has_constant && r->has_constant;
    r->has_constant |= has_constant;
    return m->is_inner = true;
}

void cone_open_freely(Cone *r) {
    for (unsigned i = 0; i < r->count;) {
        Member *m = &r->members[i++];
        if (m->is_inner || !cone_is_bitwise(r->f, m->node)) continue;
        unsigned fresh = 0;
        for (unsigned k = 0; k < arity(r, m); k++)
            fresh += !ir_is_const(r->f, operand_of(r, m, k)) && !cone_find(r, operand_of(r, m, k));
        if (fresh <= 1 && cone_open(r, m)) i = 0;
    }
}

static bool is_arithmetic(Op op) {
    return op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_MUL || op == OP_SHL;
}

/* Folding writes ~(x - 1) as -x, and !(x < y) as y <= x. Gives whether y is x with the bits of *flip inverted. */
static bool is_variant(const Cone *r, Ref x, Ref y, uint64_t *flip) {
    Func *f = r->f;
    *flip = 1;
    if (ir_bits(f, x) == 1 && ir_bits(f, y) == 1) return ir_unary(f, OP_NOT, x) == y;
    if (!is_arithmetic(ir_op(f, x)) && !is_arithmetic(ir_op(f, y))) return false;
    Sum first = sum_of(f, x, r->bits), second = sum_of(f, y, r->bits);
    if (first.count != second.count || !first.count) return false;
    uint64_t mask = bits_mask(r->bits);
    *flip = first.terms[0].factor == second.terms[0].factor ? 0 : mask;
    for (unsigned i = 0; i < first.count; i++) {
        uint64_t factor = *flip ? -first.terms[i].factor & mask : first.terms[i].factor;
        if (first.terms[i].node != second.terms[i].node || factor != second.terms[i].factor) return false;
    }
    return !((first.constant ^ second.constant ^ *flip) & mask);
}

static void tabulate_inner(Cone *r, Member *m, uint64_t *done) {
    unsigned index = (unsigned)(m - r->members);
    if (!m->is_inner || *done >> index & 1) return;
    *done |= bit_at(index);
    Op op = is_arithmetic(ir_op(r->f, m->node)) ? OP_XOR : ir_op(r->f, m->node);
    const Member *operands[2] = {0};
    uint64_t values[2] = {0}, mask = bits_mask(MIN(r->bits, ir_bits(r->f, m->node)));
    m->cost = op != OP_TRUNC;
    for (unsigned i = 0; i < arity(r, m); i++) {
        Ref operand = operand_of(r, m, i);
        Member *source = cone_find(r, operand);
        if (source) tabulate_inner(r, source, done);
        m->cost = MIN(m->cost + (source ? source->cost : 0), MOST_MEMBERS);
        operands[i] = source;
        values[i] =
            clears_known_ones(r->f, ir_node(r->f, m->node)) ? -ir_value(r->f, operand) : ir_value(r->f, operand);
    }
    for (unsigned p = 0; p < r->points; p++)
        m->table.at[p] = mask & eval_integer(op, 64, 64, operands[0] ? operands[0]->table.at[p] : values[0],
                                             operands[1] ? operands[1]->table.at[p] : values[1]);
}

bool cone_tabulate(Cone *r) {
    unsigned input_of[MOST_MEMBERS];
    uint64_t flips[MOST_MEMBERS], done = 0;
    r->input_count = 0;
    for (unsigned i = 0; i < r->count; i++) {
        if (r->members[i].is_inner) continue;
        unsigned k = 0;
        while (k < r->input_count && !is_variant(r, r->inputs[k]->node, r->members[i].node, &flips[i])) k++;
        input_of[i] = k;
        if (k < r->input_count) {
            r->coincidences++;
            continue;
        }
        if (k == MOST_INPUTS) return false;
        r->inputs[r->input_count++] = &r->members[i];
        flips[i] = 0;
    }
    r->points = 1U << r->input_count;
    for (unsigned i = 0; i < r->count; i++) {
        Member *m = &r->members[i];
        if (m->is_inner) continue;
        KnownBits known = r->f->known[r->inputs[input_of[i]]->node];
        m->cost = 0;
        for (unsigned p = 0; p < r->points; p++)
            m->table.at[p] = ((p >> input_of[i] & 1 ? ~known.zeros : known.ones) ^ flips[i]) & bits_mask(r->bits);
    }
    for (unsigned i = 0; i < r->count; i++) tabulate_inner(r, &r->members[i], &done);
    return true;
}
