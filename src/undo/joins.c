/* Partial redundancy elimination and store forwarding compute a value on each way into a block, where the source
 * computed it once inside. A phi goes if it is a small function of the block's other phis, or if on every way in it is
 * what one cell of memory holds. */
#include "ir/alias.h"
#include "undo/editor.h"

enum { LARGEST_FORMULA = 5, MOST_PHIS = 48, SAMPLED_EDGES = 3, DEEPEST_SEARCH = 24, MANY_EDGES = 6 };

typedef struct {
    Editor *e;
    uint32_t block;
    Ref phi; /* that is to go */
    struct {
        uint32_t round;
        Ref value, address;
    } * assumed; /* for each block, what the current search takes to hold at its start */
    uint32_t round;
} Join;

/* Another phi that has this value on the edge, or differs from it by a constant. */
static Ref through_phi(Join *j, Ref value, uint32_t edge, bool may_add) {
    Func *f = j->e->f;
    int64_t offset, other_offset;
    Ref base = ir_base(f, value, &offset);
    VEC_EACH (other, &editor_block(j->e, j->block)->phis) {
        Ref operand = ir_phi_operands(f, *other)[edge];
        if (*other == j->phi || editor_is_replaced(j->e, *other)) continue;
        if (operand == value) return *other;
        if (may_add && ir_base(f, operand, &other_offset) == base)
            return ir_with(f, OP_ADD, *other, (uint64_t)offset - (uint64_t)other_offset);
    }
    return 0;
}

/* An expression inside the block that has this value if it was entered by the edge; or 0. */
static Ref generalise(Join *j, Ref value, uint32_t edge, unsigned *budget) {
    Func *f = j->e->f;
    Node n = ir_node(f, value);
    if (n.op == OP_CONST) return value;
    Ref found = through_phi(j, value, edge, false);
    if (found) return found;
    if (ir_is_pure(f, value) && op_info[n.op].inputs && n.op != OP_RESULT && *budget) {
        unsigned inputs = op_info[n.op].inputs, i = 0;
        --*budget;
        while (i < inputs && (n.in[i] = generalise(j, n.in[i], edge, budget))) i++;
        if (i == inputs) return ir_fold(f, n);
    }
    if (editor_is_known_before(j->e, value, j->block)) return value;
    return n.bits <= 64 ? through_phi(j, value, edge, true) : 0;
}

static Ref formula_from(Join *j, Ref value, uint32_t edge) {
    unsigned budget = LARGEST_FORMULA;
    return generalise(j, value, edge, &budget);
}

static bool replace_by_formula(Join *j, uint32_t sample) {
    Editor *e = j->e;
    Func *f = e->f;
    Ref formula = formula_from(j, editor_current(e, ir_phi_operands(f, j->phi)[sample]), sample);
    if (!formula || editor_home(e, formula) != j->block) return false;
    for (uint32_t edge = 0; edge < editor_block(e, j->block)->preds.count; edge++) {
        Ref value = editor_along_edge(e, formula, j->block, edge), operand = ir_phi_operands(f, j->phi)[edge];
        if (value != operand && value != editor_current(e, operand) && ir_op(f, operand) != OP_UNDEF) return false;
    }
    editor_replace(e, j->phi, formula);
    return true;
}

static bool holds_on_entry(Join *j, uint32_t b, Ref address, Ref value, unsigned depth);

/* Whether the cell at the address holds the value when the block ends. */
static bool holds_at_end(Join *j, uint32_t b, Ref address, Ref value, unsigned depth) {
    Editor *e = j->e;
    const Func *f = e->f;
    const Block *block = editor_block(e, b);
    Access cell = {address, ir_bits(f, value) / 8};
    for (uint32_t i = block->statements.count; i-- > 0;) {
        Ref r = block->statements.at[i].node;
        Node n = ir_node(f, r);
        if (r == value) return n.op == OP_LOAD && n.in[0] == address;
        if (n.op == OP_STORE && n.in[0] == address && n.in[1] == value) return true;
        if (--e->steps_left < 0 || alias_may_change(f, r, cell)) return false;
    }
    return b && depth && holds_on_entry(j, b, address, value, depth - 1);
}

/* The load that the test at the end of `from` shows to be this constant on the way to `to`; or else the value. */
static Ref tested_load(const Editor *e, Ref value, uint32_t from, uint32_t to) {
    const Block *block = editor_block(e, from);
    if (block->exit != EXIT_BRANCH) return value;
    Node test = ir_node(e->f, block->values.at[0]);
    bool is_shown = test.op == (block->succs.at[0] == to ? OP_EQ : OP_NE) && test.in[1] == value;
    return is_shown && ir_is_const(e->f, value) && ir_op(e->f, test.in[0]) == OP_LOAD ? test.in[0] : value;
}

/* Round a loop it is assumed, which is right by induction. */
static bool holds_on_entry(Join *j, uint32_t b, Ref address, Ref value, unsigned depth) {
    Editor *e = j->e;
    if (j->assumed[b].round == j->round) return j->assumed[b].value == value && j->assumed[b].address == address;
    j->assumed[b].round = j->round;
    j->assumed[b].value = value;
    j->assumed[b].address = address;
    for (uint32_t edge = 0; edge < editor_block(e, b)->preds.count; edge++) {
        Ref earlier = editor_along_edge(e, value, b, edge), place = editor_along_edge(e, address, b, edge);
        uint32_t pred = editor_block(e, b)->preds.at[edge];
        if (--e->steps_left < 0 || !earlier || !place ||
            !holds_at_end(j, pred, place, tested_load(e, earlier, pred, b), depth))
            return false;
    }
    return true;
}

/* Where every one of many ways in loads it, a phi of their addresses is the lesser evil. */
static Ref phi_of_addresses(Join *j) {
    Func *f = j->e->f;
    uint32_t count = editor_block(j->e, j->block)->preds.count;
    Ref *addresses = NEW(f->arena, Ref, count);
    for (uint32_t edge = 0; edge < count; edge++) {
        Ref load = ir_phi_operands(f, j->phi)[edge];
        if (ir_op(f, load) != OP_LOAD) return 0;
        addresses[edge] = ir_input(f, load, 0);
    }
    return editor_add_phi(j->e, j->block, 8 * f->word, addresses);
}

/* A load, at the start of the block, that gives `value`; or 0. */
static Ref reload(Join *j, Ref address, Ref value) {
    j->round++;
    if (!address || !holds_on_entry(j, j->block, address, value, DEEPEST_SEARCH)) return 0;
    return editor_insert(j->e, j->block, 0, (Node){OP_LOAD, 0, ir_bits(j->e->f, value), {address}});
}

static bool is_extension_on_every_edge(Join *j, Op extension, unsigned bits) {
    Func *f = j->e->f;
    for (uint32_t edge = 0; edge < ir_input(f, j->phi, 1); edge++) {
        Ref operand = ir_phi_operands(f, j->phi)[edge];
        if (ir_convert(f, extension, ir_bits(f, operand), ir_resize(f, bits, operand)) != operand) return false;
    }
    return true;
}

/* For an operand that is a load, perhaps widened or with a constant added. */
static bool replace_by_load(Join *j, Ref operand, uint32_t edge) {
    Func *f = j->e->f;
    Node n = ir_node(f, operand);
    int64_t offset = 0;
    bool is_widened = (n.op == OP_ZEXT || n.op == OP_SEXT) && n.bits <= 64;
    Ref old = editor_current(j->e, is_widened ? n.in[0] : ir_base(f, operand, &offset));
    unsigned bits = ir_bits(f, old);
    if (ir_op(f, old) != OP_LOAD || (is_widened && !is_extension_on_every_edge(j, n.op, bits))) return false;
    Ref value = is_widened ? ir_resize(f, bits, j->phi)
                : offset   ? ir_with(f, OP_SUB, j->phi, (uint64_t)offset)
                           : j->phi;
    Ref load = reload(j, formula_from(j, ir_input(f, old, 0), edge), value);
    if (!load) return false;
    n.in[0] = load;
    editor_replace(j->e, j->phi, value == j->phi ? load : ir_fold(f, n));
    return true;
}

/* For operands that are all the same few bits of what the cell holds, as when a flag is tested. */
static bool replace_by_masked_load(Join *j, Ref operand, uint32_t edge) {
    Editor *e = j->e;
    Func *f = e->f;
    Node n = ir_node(f, operand);
    uint32_t count = ir_input(f, j->phi, 1);
    if ((n.op != OP_TRUNC && (n.op != OP_AND || !ir_is_const(f, n.in[1]))) || ir_op(f, n.in[0]) != OP_LOAD ||
        count > MANY_EDGES)
        return false;
    Ref wholes[MANY_EDGES];
    for (uint32_t i = 0; i < count; i++) {
        Node own = ir_node(f, editor_current(e, ir_phi_operands(f, j->phi)[i]));
        if (own.op != n.op || own.in[1] != n.in[1] || ir_bits(f, own.in[0]) != ir_bits(f, n.in[0])) return false;
        wholes[i] = own.in[0];
    }
    Ref address = formula_from(j, ir_input(f, n.in[0], 0), edge);
    if (!address) return false;
    j->round++;
    for (uint32_t i = 0; i < count; i++) {
        Ref place = editor_along_edge(e, address, j->block, i);
        if (!place || !holds_at_end(j, editor_block(e, j->block)->preds.at[i], place, wholes[i], DEEPEST_SEARCH))
            return false;
    }
    n.in[0] = editor_insert(e, j->block, 0, (Node){OP_LOAD, 0, ir_bits(f, n.in[0]), {address}});
    editor_replace(e, j->phi, ir_fold(f, n));
    return true;
}

/* Widening on each way in makes a second variable of what is also needed as it was. */
static bool replace_by_narrower(Join *j, Ref operand) {
    Func *f = j->e->f;
    Node n = ir_node(f, operand);
    if ((n.op != OP_ZEXT && n.op != OP_SEXT) || n.bits > 64 || ir_bits(f, n.in[0]) == 1) return false;
    unsigned bits = ir_bits(f, n.in[0]);
    if (editor_uses(j->e, n.in[0]) < 2 || !is_extension_on_every_edge(j, n.op, bits)) return false;
    Ref narrow = editor_add_phi(j->e, j->block, bits, NULL);
    for (uint32_t edge = 0; edge < ir_input(f, narrow, 1); edge++) {
        Ref part = ir_resize(f, bits, ir_phi_operands(f, j->phi)[edge]);
        ir_phi_operands(f, narrow)[edge] = part;
    }
    editor_replace(j->e, j->phi, ir_convert(f, n.op, n.bits, narrow));
    return true;
}

static void replace_phi(Join *j) {
    Editor *e = j->e;
    const Block *block = editor_block(e, j->block);
    uint32_t count = block->preds.count, sampled = 0;
    for (uint32_t edge = 0; edge < count && sampled < SAMPLED_EDGES; edge++) {
        Ref operand = editor_current(e, ir_phi_operands(e->f, j->phi)[edge]);
        if (!op_info[ir_op(e->f, operand)].inputs || ir_op(e->f, operand) == OP_RESULT) continue;
        if (replace_by_load(j, operand, edge) || replace_by_masked_load(j, operand, edge) ||
            (block->phis.count > 1 && replace_by_formula(j, edge)))
            return;
        sampled++;
    }
    for (uint32_t edge = 0; edge < MIN(count, SAMPLED_EDGES); edge++)
        if (replace_by_narrower(j, ir_phi_operands(e->f, j->phi)[edge])) return;
    Ref load = count >= MANY_EDGES && block->exit == EXIT_SWITCH ? reload(j, phi_of_addresses(j), j->phi) : 0;
    if (load) editor_replace(e, j->phi, load);
}

/* A choice by a flag that each way into its block sets is a phi, and often one that exists. */
static void replace_choice(Editor *e, Ref choice) {
    Func *f = e->f;
    uint32_t b = editor_home(e, ir_input(f, choice, 0)), count = editor_block(e, b)->preds.count;
    Ref operands[SAMPLED_EDGES];
    if (count < 2 || count > SAMPLED_EDGES || editor_home(e, choice) != b || e->loops.end[b]) return;
    for (uint32_t edge = 0; edge < count; edge++)
        if (!ir_is_const(f, editor_along_edge(e, ir_input(f, choice, 0), b, edge)) ||
            !(operands[edge] = editor_along_edge(e, choice, b, edge)))
            return;
    editor_replace(e, choice, editor_add_phi(e, b, ir_bits(f, choice), operands));
}

static bool is_variable(const Editor *e, Ref r, unsigned bits) {
    if (ir_op(e->f, r) != OP_ADDR) return false;
    const Datum *datum = facts_datum(e->facts, ir_anchor(e->f, r), ir_offset(e->f, r));
    return datum->kind == DATUM_VARIABLE && datum->address == ir_address(e->f, r) && datum->size == bits / 8;
}

/* `*(c ? &x : &y)` was `c ? x : y`. */
static void choose_between_loads(Editor *e, uint32_t b, uint32_t index) {
    Func *f = e->f;
    Ref load = editor_block(e, b)->statements.at[index].node;
    Node n = ir_node(f, load), choice = ir_node(f, n.op == OP_LOAD ? n.in[0] : 0);
    if (choice.op != OP_SELECT || editor_uses(e, n.in[0]) != 1 || editor_is_replaced(e, load)) return;
    if (!is_variable(e, choice.in[1], n.bits) || !is_variable(e, choice.in[2], n.bits)) return;
    Ref no = editor_insert(e, b, index, (Node){OP_LOAD, 0, n.bits, {choice.in[2]}});
    Ref yes = editor_insert(e, b, index, (Node){OP_LOAD, 0, n.bits, {choice.in[1]}});
    editor_replace(e, load, ir_select(f, choice.in[0], yes, no));
}

static void undo_choices(Editor *e) {
    bool chooses_address = false;
    for (Ref r = 1; r < e->original; r++) {
        if (!e->uses[r] || ir_op(e->f, r) != OP_SELECT || editor_is_replaced(e, r)) continue;
        chooses_address |= ir_op(e->f, ir_input(e->f, r, 1)) == OP_ADDR;
        replace_choice(e, r);
    }
    for (uint32_t b = 0; chooses_address && b < e->f->blocks.count; b++)
        for (uint32_t i = editor_block(e, b)->statements.count; i-- > 0;)
            if (editor_block(e, b)->statements.at[i].node < e->original) choose_between_loads(e, b, i);
}

void undo_joins(Editor *e) {
    undo_choices(e);
    Join j = {e};
    j.assumed = arena_alloc(e->arena, e->f->blocks.count, sizeof *j.assumed);
    for (; j.block < e->f->blocks.count; j.block++) {
        const Block *block = editor_block(e, j.block);
        for (uint32_t i = block->phis.count; block->phis.count <= MOST_PHIS && i-- > 0;) {
            j.phi = block->phis.at[i];
            if (j.phi < e->original && !editor_is_replaced(e, j.phi)) replace_phi(&j);
        }
    }
}
