#include "opt/unmask/choices.h"

#include "opt/unmask/exposure.h"
#include "opt/unmask/samples.h"

enum {
    MOST_DEPTH = 40,
    MOST_CHOICES = 16,
    MOST_GUARDS = 3,
    MOST_VALUES = 512,
    MOST_MERGED_PHIS = 256,
    STEPS_PER_VALUE = 256,
    STEPS_PER_SEARCH = 1 << 14,
    STEPS_PER_TREE = 512,
};

typedef enum { SETTLED, UNSETTLED, NEEDS_CHOICE } Outcome;

static uint64_t open_bits(const Func *f, Ref r) { return ~(f->known[r].zeros | f->known[r].ones); }

static bool spreads_sign(const Func *f, Node n) { return n.op == OP_SAR && !n.lane && ir_is(f, n.in[1], n.bits - 1U); }

bool choice_is_binary(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    return n.bits <= 64 && (is_power_of_two(open_bits(f, r)) || spreads_sign(f, n));
}

static Ref given(const Func *f, Ref r, Ref condition, bool holds) {
    Node test = ir_node(f, condition);
    bool is_equal = test.op == (holds ? OP_EQ : OP_NE) && test.in[0] == r && ir_is_const(f, test.in[1]);
    return is_equal ? test.in[1] : r;
}

Ref choice_arm(const Func *f, Node select, bool condition) {
    return given(f, select.in[condition ? 1 : 2], select.in[0], condition);
}

Ref choice_phi_operand(Func *f, Ref phi, uint32_t index) {
    Ref operand = f->pool.at[ir_input(f, phi, 0) + index];
    Ref core = ir_op(f, operand) == OP_ZEXT ? ir_input(f, operand, 0) : operand;
    uint32_t to = ir_input(f, phi, 2);
    for (unsigned up = 0; up < MOST_GUARDS && !ir_is_const(f, operand); up++, index = 0) {
        const Block *from = &f->blocks.at[f->blocks.at[to].preds.at[index]];
        Ref known = from->exit == EXIT_BRANCH ? given(f, core, from->values.at[0], from->succs.at[0] == to) : core;
        if (known != core) return ir_resize(f, ir_bits(f, phi), known);
        if (from->preds.count != 1) break;
        to = f->blocks.at[to].preds.at[index];
    }
    return operand;
}

static Outcome evaluate(Chooser *c, Ref r, unsigned depth, bool chooses, uint64_t *value);
static bool gather(Chooser *c, const Ref *roots, uint32_t count, U64Vec *rows, unsigned choices_made);

static Outcome want(Chooser *c, Ref r, U64Vec options) {
    c->wanted = r;
    c->options = options;
    return NEEDS_CHOICE;
}

static bool is_bound(const Chooser *c, Ref r, uint64_t *value) {
    VEC_EACH (binding, &c->bindings) {
        if (binding->node != r) continue;
        *value = binding->value;
        return true;
    }
    return false;
}

static Outcome want_either(Chooser *c, Ref r, uint64_t *value) {
    /* The opposite of a comparison is another comparison. */
    if (ir_bits(c->f, r) == 1 && is_bound(c, ir_unary(c->f, OP_NOT, r), value)) {
        *value ^= 1;
        return SETTLED;
    }
    U64Vec options = {0};
    VEC_PUSH(c->f->arena, &options, c->f->known[r].ones);
    VEC_PUSH(c->f->arena, &options, ~c->f->known[r].zeros);
    return want(c, r, options);
}

static int by_number(const void *x, const void *y) { return COMPARE(*(const uint64_t *)x, *(const uint64_t *)y); }

static void sort_unique(U64Vec *values) {
    VEC_SORT(values, by_number);
    uint32_t kept = 0;
    VEC_EACH (value, values)
        if (!kept || *value != values->at[kept - 1]) values->at[kept++] = *value;
    values->count = kept;
}

/* Whatever path led to it, and whatever is given now. Empty if that is not known. */
static U64Vec domain_of_phi(const Chooser *c, Ref read) {
    Arena *a = c->f->arena;
    Chooser unbound = {c->f,
                       c->image,
                       c->shape,
                       .labels = c->labels,
                       .frame_words = c->frame_words,
                       .aliases = c->aliases,
                       .steps = STEPS_PER_SEARCH,
                       .phi_depth = c->phi_depth + 1};
    U64Vec values = {0};
    RefVec met = {0};
    Map is_met = {0};
    VEC_PUSH(a, &met, read);
    map_put(a, &is_met, read, 1);
    for (uint32_t i = 0, phis = 0; i < met.count; i++) {
        Ref phi = choice_phi_under(c->f, met.at[i]);
        if (phi ? ++phis > MOST_MERGED_PHIS : !gather(&unbound, &met.at[i], 1, &values, 0)) return (U64Vec){0};
        for (uint32_t k = 0; phi && k < ir_input(c->f, phi, 1); k++) {
            Ref operand = ir_resize(c->f, ir_bits(c->f, read), choice_phi_operand(c->f, phi, k));
            if (!map_get(&is_met, operand)) VEC_PUSH(a, &met, operand);
            map_put(a, &is_met, operand, 1);
        }
    }
    sort_unique(&values);
    return values;
}

static Outcome choose_for_phi(Chooser *c, Ref phi) {
    if (c->phi_depth > 1) return UNSETTLED;
    if (!map_get(&c->domain_of, phi)) {
        VEC_PUSH(c->f->arena, &c->domains, domain_of_phi(c, phi));
        map_put(c->f->arena, &c->domain_of, phi, c->domains.count);
    }
    U64Vec domain = c->domains.at[map_get(&c->domain_of, phi) - 1];
    return domain.count ? want(c, phi, domain) : UNSETTLED;
}

/* The index that the branch before the load keeps under a constant. */
static Outcome choose_index(Chooser *c, Ref load) {
    const Func *f = c->f;
    if (c->phi_depth) return UNSETTLED;
    for (uint32_t b = c->block_of.count ? f->blocks.count : 0; b < f->blocks.count; b++)
        VEC_EACH (statement, &f->blocks.at[b].statements) map_put(f->arena, &c->block_of, statement->node, b + 1);
    uint32_t home = map_get(&c->block_of, load) - 1;
    for (unsigned up = 0; up < MOST_DEPTH && home < f->blocks.count && f->blocks.at[home].preds.count == 1; up++) {
        const Block *guard = &f->blocks.at[f->blocks.at[home].preds.at[0]];
        Node test = ir_node(f, guard->exit == EXIT_BRANCH ? guard->values.at[0] : 0);
        bool is_taken = guard->succs.at[0] == home;
        home = f->blocks.at[home].preds.at[0];
        if (test.op != OP_ULT || !ir_is_const(f, test.in[is_taken])) continue;
        uint64_t last = ir_value(f, test.in[is_taken]) - is_taken;
        U64Vec indices = {0};
        if (is_bound(c, test.in[!is_taken], &(uint64_t){0})) return UNSETTLED;
        while (last < MOST_VALUES && indices.count <= last) VEC_PUSH(f->arena, &indices, indices.count);
        return indices.count ? want(c, test.in[!is_taken], indices) : UNSETTLED;
    }
    return UNSETTLED;
}

Ref choice_frame_index(const Func *f, Ref statement) {
    Node address = ir_node(f, ir_op(f, statement) == OP_LOAD ? ir_input(f, statement, 0) : 0);
    bool is_indexed = address.op == OP_ADD && ir_op(f, address.in[1]) == OP_FRAME;
    return is_indexed && ir_bits(f, statement) == 8 * f->word ? address.in[0] : 0;
}

bool choice_has_labels(Chooser *c) {
    for (uint32_t b = 0; c->shape && b < c->shape->blocks.count; b++) {
        const CodeBlock *block = &c->shape->blocks.at[b];
        for (uint32_t i = 0; block->end == END_SWITCH && !block->table && i < block->edge_count; i++)
            map_put(c->f->arena, &c->labels, c->shape->blocks.at[c->shape->edges.at[block->first_edge + i]].address, 1);
    }
    if (c->shape && c->labels.count) c->frame_words = exposure_fixed_words(c->f);
    c->shape = NULL;
    return c->labels.count;
}

bool choice_is_label(Chooser *c, uint64_t address) {
    return choice_has_labels(c) && address != c->f->address && map_get(&c->labels, address);
}

/* An entry of a table of labels that the function has built for itself. */
static Outcome evaluate_local_label(Chooser *c, Node address, unsigned depth, bool chooses, uint64_t *value) {
    uint64_t offset;
    Outcome outcome = choice_has_labels(c) ? evaluate(c, address.in[0], depth, chooses, &offset) : UNSETTLED;
    if (outcome != SETTLED) return outcome;
    int64_t place = (int64_t)sign_extend(offset, 8 * c->f->word) + ir_offset(c->f, address.in[1]);
    Ref word = place < 0 && place > INT32_MIN ? map_get(&c->frame_words, (uint32_t)place) : 0;
    return ir_op(c->f, word) == OP_ADDR || ir_is_const(c->f, word) ? evaluate(c, word, depth, false, value) : UNSETTLED;
}

static Outcome evaluate_load(Chooser *c, Ref load, unsigned depth, bool chooses, uint64_t *value) {
    const Func *f = c->f;
    Node address = ir_node(f, ir_input(f, load, 0));
    if (choice_frame_index(f, load)) return evaluate_local_label(c, address, depth, chooses, value);
    if (address.op != OP_ADD || ir_op(f, address.in[1]) != OP_ADDR) return UNSETTLED;
    uint64_t table = ir_address(f, address.in[1]), offset;
    if (!image_is_constant(c->image, table)) return UNSETTLED;
    if (evaluate(c, address.in[0], depth, false, &offset) != SETTLED)
        return chooses ? choose_index(c, load) : UNSETTLED;
    uint64_t entry = (table + offset) & bits_mask(8 * f->word);
    unsigned size = ir_bits(f, load) / 8;
    if (!image_is_constant(c->image, entry) || !image_read(c->image, entry, size, value)) return UNSETTLED;
    /* An address is another number in the rebuilt program. */
    bool may_be_address =
        image_reloc(c->image, entry) || (size >= f->word && f->base && image_section(c->image, *value));
    return !may_be_address || (size == f->word && choice_is_label(c, *value)) ? SETTLED : UNSETTLED;
}

static Outcome evaluate_operation(Chooser *c, Node n, unsigned depth, bool chooses, uint64_t *value) {
    uint64_t inputs[3] = {0};
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        Outcome outcome = evaluate(c, n.in[i], depth, chooses, &inputs[i]);
        if (outcome != SETTLED) return outcome;
        if (n.op == OP_SELECT) return evaluate(c, choice_arm(c->f, n, inputs[0]), depth, chooses, value);
    }
    *value = samples_evaluate(c->f, n, inputs[0], inputs[1]);
    return SETTLED;
}

/* Whether r is computed from constants and one other value that is binary. That is the one to choose, since more may
 * depend on it. */
static bool follows_choice(const Func *f, Ref r) {
    for (unsigned i = 0; i < MOST_GUARDS; i++) {
        Node n = ir_node(f, r);
        unsigned inputs = ir_is_pure(f, r) ? op_info[n.op].inputs : 0;
        if (!inputs || (inputs > 1 && !(ir_is_const(f, n.in[1]) && ir_is_const(f, n.in[inputs - 1])))) return false;
        if (choice_is_binary(f, r = n.in[0])) return true;
    }
    return false;
}

static Outcome evaluate_afresh(Chooser *c, Ref r, unsigned depth, bool chooses, uint64_t *value) {
    const Func *f = c->f;
    Node n = ir_node(f, r);
    if (n.bits > 64 || depth > MOST_DEPTH || !c->steps) return UNSETTLED;
    c->steps--;
    *value = n.op == OP_CONST ? ir_value(f, r) : n.op == OP_ADDR ? ir_address(f, r) : 0;
    if (n.op == OP_ADDR) return choice_is_label(c, *value) ? SETTLED : UNSETTLED;
    if (n.op == OP_CONST || n.op == OP_UNDEF || is_bound(c, r, value)) return SETTLED;
    bool is_binary = chooses && choice_is_binary(f, r) && !follows_choice(f, r);
    chooses &= !is_binary;
    Outcome outcome = UNSETTLED;
    Ref phi = choice_phi_under(f, r);
    if (phi && !is_bound(c, phi, value)) {
        if (chooses) outcome = choose_for_phi(c, r);
    } else if (n.op == OP_LOAD) {
        Ref alias = map_get(&c->aliases, r);
        outcome =
            alias ? evaluate(c, alias, depth + 1, chooses, value) : evaluate_load(c, r, depth + 1, chooses, value);
    } else if (ir_is_pure(f, r) && op_info[n.op].inputs && n.op != OP_RESULT) {
        outcome = evaluate_operation(c, n, is_binary ? MAX(depth, MOST_DEPTH - 4) + 1 : depth + 1, chooses, value);
    }
    return is_binary && outcome != SETTLED ? want_either(c, r, value) : outcome;
}

static Outcome evaluate(Chooser *c, Ref r, unsigned depth, bool chooses, uint64_t *value) {
    Settled *known = &c->settled[r % COUNT_OF(c->settled)];
    *value = known->value;
    if (known->node == r && known->round == c->round) return SETTLED;
    Outcome outcome = evaluate_afresh(c, r, depth, chooses, value);
    if (outcome == SETTLED) *known = (Settled){r, c->round, *value};
    return outcome;
}

void choices_assume_guards(Chooser *c, uint32_t from, uint32_t to) {
    for (unsigned up = 0; up <= MOST_GUARDS; up++) {
        const Block *block = &c->f->blocks.at[from];
        if (block->exit == EXIT_BRANCH)
            VEC_PUSH(c->f->arena, &c->bindings, (Binding){block->values.at[0], block->succs.at[0] == to});
        if (block->preds.count != 1) return;
        to = from;
        from = block->preds.at[0];
    }
}

bool choices_value(Chooser *c, Ref r, uint64_t *value) {
    c->round++;
    c->steps = STEPS_PER_VALUE;
    return evaluate(c, r, 0, false, value) == SETTLED;
}

static bool gather(Chooser *c, const Ref *roots, uint32_t count, U64Vec *rows, unsigned choices_made) {
    Outcome outcome = SETTLED;
    c->round++;
    VEC_RESERVE(c->f->arena, rows, count);
    for (uint32_t i = 0; outcome == SETTLED && i < count; i++)
        outcome = evaluate(c, roots[i], 0, true, &rows->at[rows->count + i]);
    if (outcome == SETTLED) rows->count += count;
    if (outcome != NEEDS_CHOICE) return outcome == SETTLED && rows->count <= MOST_VALUES * count;
    U64Vec options = c->options;
    bool found = choices_made < MOST_CHOICES;
    VEC_PUSH(c->f->arena, &c->bindings, (Binding){c->wanted});
    for (uint32_t i = 0; found && i < options.count; i++) {
        VEC_LAST(&c->bindings).value = options.at[i];
        found = gather(c, roots, count, rows, choices_made + 1);
    }
    c->bindings.count--;
    return found;
}

bool choices_rows(Chooser *c, const Ref *roots, uint32_t count, U64Vec *rows) {
    c->steps = STEPS_PER_SEARCH;
    return gather(c, roots, count, rows, 0);
}

static Ref tree_of(Chooser *c, Ref r) {
    Func *f = c->f;
    uint64_t value;
    c->round++;
    Outcome outcome = evaluate(c, r, 0, true, &value);
    if (outcome == SETTLED) return ir_const(f, ir_bits(f, r), value);
    if (outcome == UNSETTLED || c->options.count != 2 || c->bindings.count == MOST_CHOICES) return 0;
    Ref choice = c->wanted, sides[2];
    uint64_t options[2] = {c->options.at[0], c->options.at[1]};
    for (unsigned side = 0; side < 2; side++) {
        VEC_PUSH(f->arena, &c->bindings, (Binding){choice, options[side]});
        sides[side] = tree_of(c, r);
        c->bindings.count--;
    }
    return sides[0] && sides[1] ? ir_select(f, ir_with(f, OP_NE, choice, options[0]), sides[1], sides[0]) : 0;
}

Ref choices_as_tree(Chooser *c, Ref r) {
    c->steps = STEPS_PER_TREE;
    return tree_of(c, r);
}

Ref choices_as_table(Chooser *c, Ref r, U64Vec *entries) {
    uint64_t value;
    c->steps = STEPS_PER_VALUE;
    c->round++;
    if (evaluate(c, r, 0, true, &value) != NEEDS_CHOICE || VEC_LAST(&c->options) != c->options.count - 1) return 0;
    Ref index = c->wanted;
    uint32_t count = c->options.count;
    VEC_PUSH(c->f->arena, &c->bindings, (Binding){index});
    for (; entries->count < count && choices_value(c, r, &value); VEC_LAST(&c->bindings).value++)
        VEC_PUSH(c->f->arena, entries, value);
    c->bindings.count--;
    return entries->count == count ? index : 0;
}
