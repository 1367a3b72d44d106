#include "opt/unmask/serial.h"

#include "opt/unmask/samples.h"
#include "opt/unmask/sums.h"

enum {
    MOST_INPUTS = 6, /* one word then holds a bit for each of their combinations */
    MOST_GATES = 128,
    MOST_CARRIES = 64,
    MOST_STATES = 96,
    MOST_FACTOR_BITS = 5,
    MOST_BELOW = 40,
    BELOW_DEPTH = 4,
};

/* The last three keep one bit of state. A sign is guessed at the start, and runs that guessed wrong do not count. */
typedef enum { GATE_INPUT, GATE_CONSTANT, GATE_AND, GATE_OR, GATE_XOR, GATE_ADD, GATE_SUB, GATE_SIGN } GateKind;

typedef struct {
    GateKind kind;
    uint8_t x, y; /* earlier gates; for an input, x is its number */
    Ref node;     /* that it computes, or 0 */
    KnownBits known;
} Gate;

/* A value that an operand is made of. */
typedef struct {
    Ref node;
    unsigned depth;
    bool is_needed; /* the tangled side reads it too */
} Below;

typedef struct {
    Func *f;
    unsigned bits;
    Gate gates[MOST_GATES];
    Below below[MOST_BELOW];
    unsigned gate_count, input_count, carry_count, below_count, visits;
    uint64_t signs; /* among the bits of state */
    bool guesses_signs, has_failed, has_product;
} Machine;

/* What a node multiplies its first operand by, or 0. */
static int64_t factor_of(const Func *f, Node n) {
    if (n.op == OP_NEG) return -1;
    if ((n.op != OP_MUL && n.op != OP_SHL) || !ir_is_const(f, n.in[1])) return 0;
    int64_t factor = n.op == OP_MUL ? ir_signed(f, n.in[1]) : (int64_t)bit_at(ir_value(f, n.in[1]) % n.bits);
    return factor > -(1 << MOST_FACTOR_BITS) && factor < 1 << MOST_FACTOR_BITS ? factor : 0;
}

/* The value whose sign r spreads over a word or chooses by; or 0. */
static Ref sign_used(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (n.op == OP_SELECT)
        return is_computed(f, n.in[0]) && op_info[ir_op(f, n.in[0])].traits & COMPARES ? sign_taken(f, n.in[0]) : 0;
    return n.op == OP_ABS ? n.in[0] : n.op == OP_SAR ? sign_taken(f, r) : 0;
}

static bool is_serial(const Machine *m, Ref r) {
    const Func *f = m->f;
    Node n = ir_node(f, r);
    if (m->guesses_signs && is_computed(f, r) && sign_used(f, r))
        return n.bits == m->bits && ir_bits(f, sign_used(f, r)) == m->bits;
    bool is_simple = n.op == OP_ADD || n.op == OP_SUB || (n.op >= OP_AND && n.op <= OP_NOT) || n.op == OP_TRUNC;
    return is_computed(f, r) && (is_simple || (n.op == OP_ROL && ir_is_const(f, n.in[1])) || factor_of(f, n));
}

/* Folding makes a rotation of two shifts that an identity may also use apart. */
static Ref operand_of(const Machine *m, Ref r, unsigned index) {
    Node n = ir_node(m->f, r);
    if (n.op == OP_SELECT && !index) return sum_core(m->f, sign_used(m->f, r), m->bits);
    if (n.op == OP_ROL)
        return index ? ir_with(m->f, OP_SHR, n.in[0], n.bits - ir_value(m->f, n.in[1]))
                     : ir_with(m->f, OP_SHL, n.in[0], ir_value(m->f, n.in[1]));
    return sum_core(m->f, ir_input(m->f, r, index), MIN(m->bits, ir_bits(m->f, r)));
}

static Below *find_below(Machine *m, Ref r) {
    for (unsigned i = 0; i < m->below_count; i++)
        if (m->below[i].node == r) return &m->below[i];
    return NULL;
}

static void add_below(Machine *m, Ref r, unsigned depth) {
    if (r && !ir_is_const(m->f, r) && m->below_count < MOST_BELOW && !find_below(m, r))
        m->below[m->below_count++] = (Below){r, depth};
}

static void list_below(Machine *m, const Ref *operands) {
    for (unsigned i = 0; i < 2; i++) add_below(m, operands[i] ? sum_core(m->f, operands[i], m->bits) : 0, 0);
    for (const Below *b = m->below; b < m->below + m->below_count && b->depth < BELOW_DEPTH; b++)
        for (unsigned i = 0; is_serial(m, b->node) && i < op_info[ir_op(m->f, b->node)].inputs; i++)
            add_below(m, operand_of(m, b->node, i), b->depth + 1);
}

static void mark_needed(Machine *m, Ref r) {
    Below *below = find_below(m, r);
    m->has_failed |= ++m->visits > 4 * MOST_GATES;
    if (below) below->is_needed = true;
    for (unsigned i = 0; !below && !m->has_failed && is_serial(m, r) && i < op_info[ir_op(m->f, r)].inputs; i++)
        mark_needed(m, operand_of(m, r, i));
}

static bool leads_to_needed(Machine *m, Ref r, unsigned depth) {
    for (unsigned i = 0; depth && is_serial(m, r) && i < op_info[ir_op(m->f, r)].inputs; i++) {
        const Below *below = find_below(m, operand_of(m, r, i));
        if (below && (below->is_needed || leads_to_needed(m, below->node, depth - 1))) return true;
    }
    return false;
}

static uint8_t add_gate(Machine *m, Gate gate) {
    m->carry_count += gate.kind >= GATE_ADD;
    m->input_count += gate.kind == GATE_INPUT;
    m->has_failed |= m->gate_count == MOST_GATES || m->carry_count > MOST_CARRIES || m->input_count > MOST_INPUTS;
    if (m->has_failed) return 0;
    m->gates[m->gate_count] = gate;
    return (uint8_t)m->gate_count++;
}

static uint8_t add_constant(Machine *m, uint64_t value) {
    return add_gate(m, (Gate){GATE_CONSTANT, .known = {~value, value}});
}

static uint8_t add_multiple(Machine *m, uint8_t x, int64_t factor) {
    uint64_t size = (uint64_t)(factor < 0 ? -factor : factor);
    uint8_t product = x;
    for (uint64_t bit = bit_at(bit_length(size) - 1) / 2; bit; bit /= 2) {
        product = add_gate(m, (Gate){GATE_ADD, product, product});
        if (size & bit) product = add_gate(m, (Gate){GATE_ADD, product, x});
    }
    return factor < 0 ? add_gate(m, (Gate){GATE_SUB, add_constant(m, 0), product}) : product;
}

static uint8_t gate_for(Machine *m, Ref r);

static uint8_t add_signed(Machine *m, Ref r, uint8_t value) {
    Node n = ir_node(m->f, r);
    uint8_t sign = add_gate(m, (Gate){GATE_SIGN, value});
    m->signs |= bit_at(m->carry_count - 1);
    if (n.op == OP_SAR) return sign;
    if (n.op == OP_ABS) return add_gate(m, (Gate){GATE_SUB, add_gate(m, (Gate){GATE_XOR, value, sign}), sign});
    bool is_reversed = ir_op(m->f, n.in[0]) == OP_SLE;
    uint8_t negative = gate_for(m, operand_of(m, r, 1 + is_reversed)),
            other = gate_for(m, operand_of(m, r, 2 - is_reversed));
    uint8_t change = add_gate(m, (Gate){GATE_AND, add_gate(m, (Gate){GATE_XOR, negative, other}), sign});
    return add_gate(m, (Gate){GATE_XOR, other, change});
}

static uint8_t add_operation(Machine *m, Ref r) {
    static const GateKind kinds[OP_COUNT] = {[OP_ADD] = GATE_ADD, [OP_SUB] = GATE_SUB, [OP_AND] = GATE_AND,
                                             [OP_OR] = GATE_OR,   [OP_XOR] = GATE_XOR, [OP_ROL] = GATE_OR};
    Node n = ir_node(m->f, r);
    uint8_t gate = gate_for(m, operand_of(m, r, 0));
    if (sign_used(m->f, r)) return add_signed(m, r, gate);
    if (kinds[n.op]) {
        uint8_t second = gate_for(m, operand_of(m, r, 1));
        gate = add_gate(m, (Gate){kinds[n.op], gate, second});
    } else if (n.op == OP_NOT) {
        gate = add_gate(m, (Gate){GATE_XOR, gate, add_constant(m, UINT64_MAX)});
    } else if (n.op != OP_TRUNC) {
        gate = add_multiple(m, gate, factor_of(m->f, n));
    }
    /* As in sums.h, a narrower value is extended with zeros. */
    return n.bits < m->bits ? add_gate(m, (Gate){GATE_AND, gate, add_constant(m, bits_mask(n.bits))}) : gate;
}

static uint8_t gate_for(Machine *m, Ref r) {
    for (unsigned i = 0; i < m->gate_count; i++)
        if (m->gates[i].node == r) return (uint8_t)i;
    m->has_failed |= ++m->visits > 2 * MOST_GATES;
    if (m->has_failed) return 0;
    bool is_open = is_serial(m, r) && (!find_below(m, r) || leads_to_needed(m, r, BELOW_DEPTH));
    m->has_product |= !is_open && !find_below(m, r) && (ir_op(m->f, r) == OP_MUL || ir_op(m->f, r) == OP_SHL);
    uint8_t gate = is_open ? add_operation(m, r)
                           : add_gate(m, (Gate){ir_is_const(m->f, r) ? GATE_CONSTANT : GATE_INPUT,
                                                (uint8_t)m->input_count, .known = m->f->known[r]});
    if (!m->has_failed && !m->gates[gate].node) m->gates[gate].node = r;
    return gate;
}

/* The carries that can come together, one in each bit. */
typedef struct {
    unsigned count;
    uint64_t at[MOST_STATES];
} Carries;

/* The inputs and constants at one position. Bit p of a word is the value for combination p of the inputs. */
static bool set_column(const Machine *m, unsigned position, uint64_t *values) {
    static const uint64_t patterns[MOST_INPUTS] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                                   0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
    bool differs = false;
    for (unsigned i = 0; i < m->gate_count; i++) {
        const Gate *gate = &m->gates[i];
        if (gate->kind > GATE_CONSTANT) continue;
        uint64_t value = gate->known.ones >> position & 1    ? UINT64_MAX
                         : gate->known.zeros >> position & 1 ? 0
                                                             : patterns[gate->x];
        differs |= values[i] != value;
        values[i] = value;
    }
    return differs;
}

static bool add_state(Carries *states, uint64_t state) {
    for (unsigned i = 0; i < states->count; i++)
        if (states->at[i] == state) return true;
    if (states->count == MOST_STATES) return false;
    states->at[states->count++] = state;
    return true;
}

/* Fills in the values of the operations, and adds the states that follow. False if those are too many.
 * `misled` gets the combinations for which a sign was guessed wrong, if this is the top bit. */
static bool step(const Machine *m, uint64_t state, uint64_t *values, Carries *next, uint64_t *misled) {
    uint64_t successors[1 << MOST_INPUTS];
    unsigned points = 1U << m->input_count, carries = 0;
    memset(successors, 0, points * sizeof *successors);
    for (unsigned i = 0; i < m->gate_count; i++) {
        const Gate *gate = &m->gates[i];
        if (gate->kind <= GATE_CONSTANT) continue;
        uint64_t x = values[gate->x], y = values[gate->y];
        values[i] = gate->kind == GATE_AND ? x & y : gate->kind == GATE_OR ? x | y : x ^ y;
        if (gate->kind < GATE_ADD) continue;
        uint64_t in = -(state >> carries & 1), first = gate->kind == GATE_SUB ? ~x : x;
        uint64_t out = (first & y) | (in & (first ^ y));
        values[i] ^= in;
        if (gate->kind == GATE_SIGN) {
            values[i] = out = in;
            *misled |= x ^ in;
        }
        for (unsigned p = 0; p < points; p++) successors[p] |= (out >> p & 1) << carries;
        carries++;
    }
    for (unsigned p = 0; p < points; p++)
        if (!add_state(next, successors[p])) return false;
    return true;
}

static bool is_within(const Carries *some, Carries all) {
    unsigned count = all.count;
    for (unsigned i = 0; i < some->count; i++)
        if (!add_state(&all, some->at[i])) return false;
    return all.count == count;
}

static Agreement run(const Machine *m, uint8_t x, uint8_t y, uint64_t positions) {
    uint64_t values[MOST_GATES] = {0};
    Carries states = {1}, next;
    for (uint64_t guess = -m->signs & m->signs; guess; guess = (guess - m->signs) & m->signs)
        if (!add_state(&states, guess)) return SERIAL_UNKNOWN;
    bool has_settled = false, agreed = false;
    for (unsigned position = 0; position < m->bits; position++) {
        /* With the same column and no new state, there is nothing new to see. */
        bool is_top = position + 1 == m->bits;
        if (set_column(m, position, values) || !has_settled || is_top) {
            next.count = 0;
            agreed = true;
            for (unsigned i = 0; i < states.count; i++) {
                uint64_t misled = 0;
                if (!step(m, states.at[i], values, &next, &misled)) return SERIAL_UNKNOWN;
                agreed &= !((values[x] ^ values[y]) & ~(is_top ? misled : 0));
            }
            has_settled = is_within(&next, states);
            states = next;
        }
        if (!agreed && positions >> position & 1) return m->has_product ? SERIAL_UNKNOWN : SERIAL_DIFFER;
    }
    return SERIAL_AGREE;
}

Agreement serial_agree(Func *f, Ref tangled, Ref simple, const Ref operands[2], uint64_t positions) {
    Machine m;
    m.f = f;
    m.bits = ir_bits(f, tangled);
    m.gate_count = m.input_count = m.carry_count = m.below_count = m.visits = m.has_failed = m.has_product = 0;
    m.signs = 0;
    m.guesses_signs = positions == bit_at(m.bits - 1);
    list_below(&m, operands);
    tangled = sum_core(f, tangled, m.bits);
    simple = sum_core(f, simple, m.bits);
    mark_needed(&m, tangled);
    mark_needed(&m, simple);
    m.visits = 0;
    uint8_t x = gate_for(&m, tangled), y = gate_for(&m, simple);
    return m.has_failed ? SERIAL_UNKNOWN : run(&m, x, y, positions);
}
