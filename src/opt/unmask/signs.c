/* An expression that reads each value once has nothing to cancel. One pass finds where two paths from a value meet,
 * by a filter of 64 bits; the few such places are then looked at more closely. */
#include "opt/unmask/signs.h"

#include "base/map.h"
#include "ir/eval.h"
#include "opt/unmask/samples.h"

enum {
    MOST_VISITS = 48,
    FEWEST_MIXED_OPERATIONS = 3,
    SAMPLES = 12,
    PLAIN_SAMPLES = 4,
    LOW_BITS = 3,
    MOST_WRAPPERS = 3,
    MANY_BITWISE = 4
};

struct Sign {
    uint64_t inputs;             /* of the run of sums, products and bitwise operations that ends here */
    uint64_t sources;            /* of all the pure operations */
    uint32_t name;               /* the same for values that would be equal if memory never changed */
    uint8_t operations, bitwise; /* in that run; a product or bitwise one counts twice, unless it rounds a sum */
    bool is_tangled;             /* two paths from one source may meet here or below */
};

static bool is_bitwise(Op op) { return op >= OP_AND && op <= OP_NOT; }
static bool is_conversion(Op op) { return op >= OP_ZEXT && op <= OP_TRUNC; }

/* Plain code shifts values to pack them, where an identity doubles one or scales a bitwise term. */
static bool continues_run(const Func *f, Node n) {
    if (n.op == OP_SHL) return ir_is(f, n.in[1], 1) || (ir_is_const(f, n.in[1]) && is_bitwise(ir_op(f, n.in[0])));
    return (n.op >= OP_ADD && n.op <= OP_MUL) || (n.op >= OP_AND && n.op <= OP_NEG) || is_conversion(n.op);
}

static bool is_followed(const Func *f, Ref r) {
    return ir_op(f, r) <= OP_TRUNC && ir_op(f, r) != OP_SELECT && is_computed(f, r);
}

typedef struct {
    uint32_t at[MOST_VISITS];
    unsigned count, visits;
} Names;

static void add_inputs(const Func *f, const Sign *signs, Ref r, Names *names) {
    Node n = ir_node(f, r);
    if (!signs[r].inputs || names->visits == MOST_VISITS) return;
    names->visits++;
    if (!is_followed(f, r) || !continues_run(f, n)) {
        names->at[names->count++] = signs[r].name;
        return;
    }
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) add_inputs(f, signs, n.in[i], names);
}

/* How many inputs of the first operand the second has too. */
static unsigned shared_inputs(const Func *f, const Sign *signs, Node n) {
    Names sides[2];
    for (unsigned i = 0; i < 2; i++) {
        sides[i].count = sides[i].visits = 0;
        add_inputs(f, signs, n.in[i], &sides[i]);
    }
    unsigned shared = 0;
    for (unsigned i = 0; i < sides[0].count; i++)
        for (unsigned k = 0; k < sides[1].count; k++) shared += sides[0].at[i] == sides[1].at[k];
    return shared;
}

static uint64_t sample(const Func *f, const Sign *signs, Ref r, unsigned seed, unsigned *visits) {
    static const uint64_t plain[PLAIN_SAMPLES] = {0, UINT64_MAX, 1, 2};
    Node n = ir_node(f, r);
    if (n.op == OP_CONST) return ir_value(f, r);
    if (!is_followed(f, r) || !*visits) {
        uint64_t random = hash_mix(signs[r].name + ((uint64_t)seed << 32));
        uint64_t value = seed < PLAIN_SAMPLES ? plain[seed] : seed % 2 ? random : random >> 61;
        return (value & ~f->known[r].zeros) | f->known[r].ones;
    }
    --*visits;
    uint64_t x = sample(f, signs, n.in[0], seed, visits);
    uint64_t y = op_info[n.op].inputs > 1 ? sample(f, signs, n.in[1], seed, visits) : 0;
    return eval_integer(n.op, n.bits, ir_bits(f, n.in[0]), x, y);
}

/* An equation that is merely seldom true is told from a false one by its lowest bits. */
static bool seems_constant(const Func *f, const Sign *signs, Node test) {
    unsigned outcomes = 0;
    for (unsigned seed = 0; seed < SAMPLES && outcomes != 3; seed++) {
        unsigned visits = MOST_VISITS;
        uint64_t x = sample(f, signs, test.in[0], seed, &visits), y = sample(f, signs, test.in[1], seed, &visits);
        if (!visits) return false;
        if (test.op == OP_EQ || test.op == OP_NE)
            outcomes |= ((x ^ y) & LOW_BITS ? 0 : 1) | (x != y ? 2 : 0);
        else
            outcomes |= 1U << eval_integer(test.op, 1, ir_bits(f, test.in[0]), x, y);
    }
    return outcomes != 3;
}

/* Complements and masks of one value, which a compiler would have merged. */
static bool is_wrapped(const Sign *sign) {
    return sign->bitwise >= MANY_BITWISE && sign->operations >= FEWEST_MIXED_OPERATIONS &&
           is_power_of_two(sign->inputs);
}

static bool is_sign(const Func *f, const Sign *signs, Ref r) {
    Node n = ir_node(f, r);
    const Sign *own = &signs[r], *x = &signs[n.in[0]], *y = &signs[n.in[1]];
    if ((n.op == OP_EQ || n.op == OP_NE) && x->bitwise && y->bitwise && shared_inputs(f, signs, n)) return true;
    const Sign *taken = &signs[sign_taken(f, r)];
    if (taken->is_tangled && taken->bitwise > 1 && taken->operations >= 2) return true;
    if (op_info[n.op].traits & COMPARES)
        return (x->is_tangled || y->is_tangled || x->bitwise || y->bitwise) && seems_constant(f, signs, n);
    if (is_wrapped(own)) return true;
    if (!(x->inputs & y->inputs) || !continues_run(f, n)) return false;
    if (n.op == OP_MUL) return shared_inputs(f, signs, n);
    return own->bitwise && own->operations >= FEWEST_MIXED_OPERATIONS &&
           shared_inputs(f, signs, n) > (own->bitwise == 1);
}

static Sign sign_of(const Func *f, const Sign *signs, Ref r) {
    Node n = ir_node(f, r);
    if (!is_followed(f, r)) {
        uint32_t name = (n.op == OP_LOAD && n.in[0] < r ? ~signs[n.in[0]].name : r) * 0x9e3779b1;
        uint64_t bit = n.op == OP_CONST ? 0 : bit_at(name >> 26);
        return (Sign){bit, bit, name};
    }
    const Sign *x = &signs[n.in[0]], *y = &signs[n.in[1]];
    uint32_t name = ((x->name + n.op) * 0x85ebca6b + y->name) * 0x9e3779b1;
    Sign own = {bit_at(name >> 26), x->sources | y->sources, name,
                .is_tangled = x->is_tangled || y->is_tangled || x->sources & y->sources};
    if (!continues_run(f, n)) return own;
    unsigned bitwise = rounds_sum(f, n) ? 1 : 2 * (is_bitwise(n.op) || (n.op == OP_MUL && y->inputs));
    own.inputs = x->inputs | y->inputs;
    own.operations = MIN(x->operations + y->operations + !is_conversion(n.op), UINT8_MAX);
    own.bitwise = MIN(x->bitwise + y->bitwise + bitwise, UINT8_MAX);
    return own;
}

const Sign *signs_find(Arena *a, const Func *f) {
    Sign *signs = arena_reserve(a, f->nodes.count, sizeof *signs);
    signs[0] = (Sign){0};
    bool found = false;
    for (Ref r = 1; r < f->nodes.count; r++) {
        signs[r] = sign_of(f, signs, r);
        if ((signs[r].is_tangled || is_wrapped(&signs[r])) && !found) found = is_sign(f, signs, r);
    }
    return found ? signs : NULL;
}

bool signs_point_at(const Func *f, const Sign *signs, Ref r) {
    for (unsigned i = 0; i < MOST_WRAPPERS && (signs[r].is_tangled || is_wrapped(&signs[r]));
         i++, r = ir_input(f, r, 0)) {
        if (is_sign(f, signs, r)) return true;
        if (signs[ir_input(f, r, 1)].sources) return false;
    }
    return false;
}
