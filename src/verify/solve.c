/* Each operation is undone with its other operand held still. Where the trail is lost, in memory or in a loop, the
 * value is looked for among the cells that were read, as in Aschermann et al., "REDQUEEN" (NDSS 2019). */
#include "verify/solve.h"

#include "facts/library.h"
#include "facts/signature.h"
#include "ir/eval.h"

/* The first bounds the depth of recursion too. */
enum { MOST_VISITS = 96, MOST_CELLS_SEARCHED = 200, MOST_PHI_OPERANDS = 16, MOST_TABLES = 3, TABLE_ENTRIES = 256 };
enum { MOST_STORES = 16, MOST_PHIS = 64 };

static uint64_t now(const Solver *s, Ref r) { return s->values[r].u64[0]; }
static uint64_t draw(Solver *s) { return s->random = hash_mix(s->random + 1); }

/* Cells. */

static bool change(Solver *s, Cell cell, unsigned bits, uint64_t wanted) {
    const Places *places = s->inputs->places;
    cell.value = blend(cell.value, wanted, bits_mask(bits));
    /* The original would make nothing of an address in the other program's stack. */
    if (s->count == MOST_CHANGES || places_in_stack(places, REBUILT, cell.value)) return false;
    s->changes[s->count++] = cell;
    return true;
}

static bool is_source(const Solver *s, Node n, const Cell *cell) {
    if (n.op == OP_LOAD) return cell->space.kind == SPACE_MEMORY && cell->address == now(s, n.in[0]);
    if (cell->space.kind == SPACE_ANSWERS) return n.op == OP_RESULT;
    if (s->side == REBUILT) return false;
    if (n.op == OP_PARAM) return cell->space.kind == SPACE_ARGUMENTS && cell->address == n.in[0] * SLOT_SPACING;
    return n.op == OP_RESULT && cell->space.kind == SPACE_RESULTS && cell->address == n.in[2] * SLOT_SPACING;
}

static bool find_cell(Solver *s, Ref r, uint64_t wanted) {
    const CellVec *read = &s->inputs->read;
    const Cell *found = NULL;
    Node n = ir_node(s->f, r);
    for (uint32_t back = 1; back <= read->count; back++) {
        /* The arguments come first, and matter to the end. */
        if (back == MOST_CELLS_SEARCHED) back = MAX(back, read->count - MIN(read->count, MOST_CELLS_SEARCHED / 8));
        const Cell *cell = &read->at[read->count - back];
        /* Of a bool argument, only the low bit is passed. */
        bool is_same = !((cell->value ^ now(s, r)) & bits_mask(MIN(n.bits, 8 * cell->size)));
        if (!is_same && n.op != OP_PARAM) continue;
        if (is_source(s, n, cell)) return change(s, *cell, n.bits, wanted);
        if (is_same && 8 * cell->size >= MIN(n.bits, 32) && (!found || draw(s) % 4 == 0)) found = cell;
    }
    return found && change(s, *found, n.bits, wanted);
}

/* What strchr and its kind give is an offset from their first argument. See models.h. */
static bool solve_result(Solver *s, Ref r, uint64_t wanted) {
    Ref call = ir_input(s->f, r, 0);
    const Signature *signature = ir_call_of(s->f, call)->signature;
    const LibraryReader *reader = signature && signature->prototype ? library_reader(signature->prototype->name) : NULL;
    uint32_t count;
    const Ref *operands = ir_operands(s->f, call, &count);
    if (!reader || reader->result != GIVES_PLACE || count < 2) return find_cell(s, r, wanted);
    const CellVec *read = &s->inputs->read;
    for (uint32_t back = 1; back <= MIN(read->count, MOST_CELLS_SEARCHED); back++) {
        const Cell *cell = &read->at[read->count - back];
        if (cell->space.kind == SPACE_ANSWERS && &library_readers[cell->space.call] == reader)
            return change(s, *cell, ir_bits(s->f, r), wanted ? wanted - now(s, operands[1]) + 1 : 0);
    }
    return false;
}

static uint64_t constant_at(const Solver *s, Side side, uint64_t address, unsigned bytes, bool *is_constant) {
    const Places *places = s->inputs->places;
    Value value = {0};
    *is_constant = true;
    EACH_CHUNK (chunk, places->word, address, bytes) {
        Initial initial = places_initial(places, side, chunk.address);
        *is_constant &= !(chunk.mask & ~initial.constant);
        chunk_write(&chunk, value.u8, initial.bits);
    }
    return value.u64[0];
}

const Ref *solve_list_stores(Arena *a, const Func *f) {
    Ref *stores = NEW(a, Ref, f->nodes.count);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements) {
            if (ir_op(f, statement->node) != OP_STORE) continue;
            Ref address = ir_input(f, statement->node, 0);
            stores[statement->node] = stores[address];
            stores[address] = statement->node;
        }
    }
    return stores;
}

/* Spilled values, and all of unoptimised code's, pass through memory. A store of the very value is likely the source.
 */
static bool solve_stored(Solver *s, Ref load, uint64_t wanted) {
    unsigned bits = ir_bits(s->f, load), left = MOST_STORES;
    for (Ref store = s->stores[ir_input(s->f, load, 0)]; store && left--; store = s->stores[store]) {
        Ref value = ir_input(s->f, store, 1);
        if (ir_bits(s->f, value) >= bits && !((now(s, value) ^ now(s, load)) & bits_mask(bits)) &&
            solve_value(s, value, blend(now(s, value), wanted, bits_mask(bits))))
            return true;
    }
    return false;
}

/* Only a number that both programs have in a variable can be changed for both. */
static bool change_entry(Solver *s, Ref address, unsigned bytes, uint64_t wanted) {
    uint64_t at = now(s, address);
    bool is_constant;
    return ir_op(s->f, address) != OP_ADDR && bytes <= 4 && places_is_twinned(s->inputs->places, at) &&
           constant_at(s, ORIGINAL, at, bytes, &is_constant) == constant_at(s, REBUILT, at, bytes, &is_constant) &&
           change(s, (Cell){{SPACE_TABLES}, at, 0, bytes}, 8 * bytes, wanted);
}

/* A load from a constant table needs another index: that of a nearby entry with the value, or else any. */
static bool solve_load(Solver *s, Ref load, uint64_t wanted) {
    Ref address = ir_input(s->f, load, 0);
    unsigned bytes = MIN(ir_bits(s->f, load) / 8, 8);
    bool is_constant;
    constant_at(s, s->side, now(s, address), bytes, &is_constant);
    bool is_local = ir_op(s->f, address) == OP_FRAME;
    if (!is_constant)
        return (is_local && draw(s) % 4 && solve_stored(s, load, wanted)) || find_cell(s, load, wanted) ||
               solve_stored(s, load, wanted);
    if (s->may_change_tables && change_entry(s, address, bytes, wanted)) return true;
    if (s->tables++ >= MOST_TABLES) return false;
    Node sum = ir_node(s->f, address);
    Ref table = sum.op != OP_ADD ? address : ir_op(s->f, sum.in[1]) == OP_ADDR ? sum.in[1] : sum.in[0];
    uint64_t start = draw(s), first = ir_op(s->f, table) == OP_ADDR
                                          ? now(s, table)
                                          : now(s, address) - (uint64_t)TABLE_ENTRIES / 2 * bytes;
    for (unsigned i = 0; i < TABLE_ENTRIES && s->visits < MOST_VISITS; i++) {
        uint64_t entry = first + (start + i) % TABLE_ENTRIES * bytes;
        if (constant_at(s, s->side, entry, bytes, &is_constant) == wanted && is_constant &&
            solve_value(s, address, entry))
            return true;
    }
    return solve_value(s, address, first + start % TABLE_ENTRIES * bytes);
}

/* Operations. */

static bool solve_either(Solver *s, Node n, uint64_t first, uint64_t second) {
    unsigned i = draw(s) % 2;
    return solve_value(s, n.in[i], i ? second : first) || solve_value(s, n.in[!i], i ? first : second);
}

static bool solve_both(Solver *s, Node n, uint64_t wanted) {
    bool first = solve_value(s, n.in[0], wanted), second = solve_value(s, n.in[1], wanted);
    return first || second;
}

/* `flip` is all ones for an OR, which is an AND of the opposites. */
static bool solve_and(Solver *s, Node n, uint64_t wanted, uint64_t flip) {
    uint64_t ones = (wanted ^ flip) & bits_mask(n.bits);
    for (unsigned i = draw(s) % 2, tries = 2; tries--; i = !i) {
        uint64_t mask = now(s, n.in[!i]) ^ flip;
        if (!(ones & ~mask) && solve_value(s, n.in[i], blend(now(s, n.in[i]), wanted, mask))) return true;
    }
    uint64_t wrong = (wanted ^ flip) ^ ((now(s, n.in[0]) ^ flip) & (now(s, n.in[1]) ^ flip));
    return solve_value(s, n.in[0], blend(now(s, n.in[0]), wanted, wrong)) &&
           solve_value(s, n.in[1], blend(now(s, n.in[1]), wanted, wrong & ones));
}

static bool solve_shift(Solver *s, Node n, uint64_t wanted) {
    uint64_t x = now(s, n.in[0]), all = bits_mask(n.bits);
    unsigned count = now(s, n.in[1]) % n.bits;
    uint64_t guess = n.op == OP_SHL ? wanted >> count : blend(x, wanted << count, all << count);
    if (eval_integer(n.op, n.bits, n.bits, guess & all, count) == wanted && draw(s) % 4 &&
        solve_value(s, n.in[0], guess))
        return true;
    /* A test of one bit of a constant is solved by the count. */
    for (unsigned i = 0, start = draw(s) % n.bits; i < n.bits; i++) {
        uint64_t wrong = eval_integer(n.op, n.bits, n.bits, x, (start + i) % n.bits) ^ wanted;
        if (!(wrong & (wanted ^ eval_integer(n.op, n.bits, n.bits, x, count))) &&
            solve_value(s, n.in[1], (start + i) % n.bits))
            return true;
    }
    return solve_value(s, n.in[0], guess);
}

static bool solve_product(Solver *s, Node n, uint64_t wanted) {
    for (unsigned i = 0; i < 2; i++) {
        uint64_t factor = now(s, n.in[!i]);
        unsigned zeros = trailing_zeros(factor);
        if (!factor || trailing_zeros(wanted) < zeros) continue;
        uint64_t odd = factor >> zeros, inverse = odd;
        for (unsigned exact = 3; exact < 64; exact *= 2) inverse *= 2 - odd * inverse;
        if (solve_value(s, n.in[i], (wanted >> zeros) * inverse & bits_mask(n.bits - zeros))) return true;
    }
    return solve_value(s, n.in[0], 1) && solve_value(s, n.in[1], wanted);
}

static bool solve_part(Solver *s, Ref whole, unsigned position, unsigned bits, uint64_t wanted) {
    return position < 64 &&
           solve_value(s, whole, blend(now(s, whole), wanted << position, bits_mask(bits) << position));
}

static bool solve_select(Solver *s, Node n, uint64_t wanted) {
    Ref taken = n.in[now(s, n.in[0]) ? 1 : 2], other = n.in[now(s, n.in[0]) ? 2 : 1];
    if (now(s, other) != wanted && solve_value(s, taken, wanted)) return true;
    return solve_value(s, n.in[0], !now(s, n.in[0])) && (solve_value(s, other, wanted) || s->count);
}

/* A value that a loop leaves alone may pass through a whole web of phis, each of which is visited once. */
static bool solve_phi_sources(Solver *s, Ref phi, uint64_t wanted) {
    Ref web[MOST_PHIS] = {phi};
    for (uint32_t next = 0, size = 1; next < size; next++) {
        if (ir_op(s->f, web[next]) != OP_PHI) {
            if (solve_value(s, web[next], wanted)) return true;
            continue;
        }
        uint32_t count;
        const Ref *operands = ir_operands(s->f, web[next], &count);
        for (uint32_t i = 0; i < count && size < MOST_PHIS; i++) {
            uint32_t at = 0;
            if (now(s, operands[i]) != now(s, phi)) continue;
            while (at < size && web[at] != operands[i]) at++;
            if (at == size) web[size++] = operands[i];
        }
    }
    return false;
}

/* The operand that it came from; or else it has been counting, and its start can move. */
static bool solve_phi(Solver *s, Ref phi, uint64_t wanted) {
    if (s->open_phi == phi) return false;
    uint32_t count;
    const Ref *operands = ir_operands(s->f, phi, &count);
    Ref outer = s->open_phi;
    s->open_phi = phi;
    bool solved = solve_phi_sources(s, phi, wanted);
    for (uint32_t i = 0; i < MIN(count, MOST_PHI_OPERANDS) && !solved && draw(s) % 4; i++)
        solved = solve_value(s, operands[i], now(s, operands[i]) + wanted - now(s, phi));
    s->open_phi = outer;
    return solved;
}

/* Floats. They are handled as doubles, since one of 80 bits does not fit in a cell. */

static double real_now(const Solver *s, Ref r) { return (double)value_to_real(&s->values[r], ir_bits(s->f, r)); }

static bool solve_real(Solver *s, Ref r, double wanted) {
    Node n = ir_node(s->f, r);
    if (s->visits++ > MOST_VISITS || n.lane) return false;
    double x = op_info[n.op].traits & FLOATING ? real_now(s, n.in[0]) : 0;
    double y = op_info[n.op].traits & FLOATING && op_info[n.op].inputs == 2 ? real_now(s, n.in[1]) : 0;
    switch (n.op) {
    case OP_FCONV:
    case OP_FABS: return solve_real(s, n.in[0], wanted);
    case OP_FNEG: return solve_real(s, n.in[0], -wanted);
    case OP_FSQRT: return solve_real(s, n.in[0], wanted * wanted);
    case OP_FADD: return solve_real(s, n.in[0], wanted - y) || solve_real(s, n.in[1], wanted - x);
    case OP_FSUB: return solve_real(s, n.in[0], wanted + y) || solve_real(s, n.in[1], x - wanted);
    case OP_FMUL: return solve_real(s, n.in[0], wanted / y) || solve_real(s, n.in[1], wanted / x);
    case OP_FDIV: return solve_real(s, n.in[0], wanted * y) || solve_real(s, n.in[1], x / wanted);
    case OP_ITOF: return wanted > -0x1p63 && wanted < 0x1p63 && solve_value(s, n.in[0], (uint64_t)(int64_t)wanted);
    default: return n.bits <= 64 && solve_value(s, r, value_from_real(wanted, n.bits).u64[0]);
    }
}

static bool solve_float_comparison(Solver *s, Node n, bool wanted) {
    for (unsigned i = draw(s) % 2, tries = 2; tries--; i = !i) {
        double other = real_now(s, n.in[!i]), step = 1 + __builtin_fabs(other) / 4;
        bool is_lower = wanted != i;
        double target = n.op == OP_FUNORD          ? wanted ? __builtin_nan("") : 1
                        : n.op == OP_FEQ && wanted ? other
                                                   : other + (is_lower ? -step : step);
        if (solve_real(s, n.in[i], target)) return true;
    }
    return false;
}

bool solve_distance(Solver *s, Ref x, Ref y, int64_t distance) {
    Node n = {.in = {x, y}};
    if (ir_op(s->f, x) == OP_FCONV || ir_bits(s->f, x) == 80)
        return solve_real(s, x, real_now(s, y)) || solve_real(s, y, real_now(s, x));
    return solve_either(s, n, now(s, y) + (uint64_t)distance, now(s, x) - (uint64_t)distance);
}

/* Tries values near the other operand, and far from it, until one gives the outcome and can be had. */
static bool solve_comparison(Solver *s, Node n, bool wanted) {
    unsigned bits = ir_bits(s->f, n.in[0]);
    for (unsigned i = draw(s) % 2, tries = 2; tries--; i = !i) {
        uint64_t other = now(s, n.in[!i]), possible = ~s->f->known[n.in[i]].zeros;
        bool may_point = bits == 8 * s->f->word && !other && !(~possible & bits_mask(bits));
        uint64_t guesses[] = {other,
                              may_point && draw(s) % 2 ? inputs_pointer(s->inputs->places, draw(s)) : other,
                              (other + 1 + draw(s) % 4) & possible,
                              (other - 1 - draw(s) % 4) & possible,
                              other ^ (possible & -possible),
                              possible,
                              0};
        for (unsigned k = 0; k < COUNT_OF(guesses) && !ir_is_const(s->f, n.in[i]); k++) {
            uint64_t guess = guesses[k] & bits_mask(bits);
            bool holds = eval_integer(n.op, 1, bits, i ? other : guess, i ? guess : other) == wanted;
            if (holds && solve_value(s, n.in[i], guess)) return true;
        }
    }
    return false;
}

static bool undo(Solver *s, Ref r, uint64_t wanted) {
    Node n = ir_node(s->f, r);
    unsigned inputs = op_info[n.op].inputs, input_bits = inputs ? ir_bits(s->f, n.in[0]) : 0;
    uint64_t x = inputs ? now(s, n.in[0]) : 0, y = inputs > 1 ? now(s, n.in[1]) : 0;
    if (op_info[n.op].traits & COMPARES)
        return op_info[n.op].traits & FLOATING ? solve_float_comparison(s, n, wanted)
                                               : input_bits <= 64 && solve_comparison(s, n, wanted);
    if (n.bits > 64 && inputs == 2 && n.op != OP_CONCAT && n.op != OP_INSERT) return false;
    switch (n.op) {
    case OP_PARAM: return find_cell(s, r, wanted);
    case OP_RESULT: return solve_result(s, r, wanted);
    case OP_LOAD: return solve_load(s, r, wanted);
    case OP_PHI: return solve_phi(s, r, wanted);
    case OP_ADD: return solve_either(s, n, wanted - y, wanted - x);
    case OP_SUB: return solve_either(s, n, wanted + y, x - wanted);
    case OP_XOR: return solve_either(s, n, wanted ^ y, wanted ^ x);
    case OP_AND: return solve_and(s, n, wanted, 0);
    case OP_OR: return solve_and(s, n, wanted, UINT64_MAX);
    case OP_MUL: return solve_product(s, n, wanted);
    case OP_UDIV:
    case OP_SDIV: return solve_value(s, n.in[0], wanted * y);
    case OP_UREM:
    case OP_SREM: return solve_value(s, n.in[0], x - now(s, r) + wanted);
    case OP_SHL:
    case OP_SHR:
    case OP_SAR: return solve_shift(s, n, wanted);
    case OP_ROL: return solve_value(s, n.in[0], eval_integer(OP_ROL, n.bits, n.bits, wanted, n.bits - y % n.bits));
    case OP_NOT:
    case OP_NEG:
    case OP_BSWAP: return n.bits <= 64 && solve_value(s, n.in[0], eval_integer(n.op, n.bits, n.bits, wanted, 0));
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX: return solve_both(s, n, wanted);
    case OP_ABS:
    case OP_SEXT: return solve_value(s, n.in[0], wanted);
    case OP_ZEXT: return wanted <= bits_mask(input_bits) && solve_value(s, n.in[0], wanted);
    case OP_TRUNC: return solve_part(s, n.in[0], 0, n.bits, wanted);
    case OP_EXTRACT: return solve_part(s, n.in[0], n.in[2], n.bits, wanted);
    case OP_INSERT:
        return n.in[2] < 64 && solve_value(s, n.in[1], wanted >> n.in[2]) &&
               solve_value(s, n.in[0], blend(wanted, x, bits_mask(ir_bits(s->f, n.in[1])) << n.in[2]));
    case OP_CONCAT:
        return solve_value(s, n.in[1], wanted) && (input_bits >= 64 || solve_value(s, n.in[0], wanted >> input_bits));
    case OP_SELECT: return solve_select(s, n, wanted);
    case OP_FTOI: return solve_real(s, n.in[0], (double)sign_extend(wanted, n.bits));
    default: return false;
    }
}

bool solve_value(Solver *s, Ref r, uint64_t wanted) {
    wanted &= bits_mask(ir_bits(s->f, r));
    if (now(s, r) == wanted) return true;
    if (s->visits++ > MOST_VISITS || ir_node(s->f, r).lane) return false;
    uint32_t before = s->count;
    bool solved = undo(s, r, wanted);
    if (!solved) s->count = before;
    return solved;
}
