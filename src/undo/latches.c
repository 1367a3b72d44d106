/* An interpreter's cases all end alike: a test, such as for a hook, and the fetch of the next instruction. Compilers
 * copy that ending into the cases, specialise each copy, and share some again by cross-jumping. This finds the copies
 * that are instances of one template, and sends them all through one. */
#include "ir/alias.h"
#include "undo/editor.h"

enum {
    FEWEST_CASES = 4,
    LONGEST_WAY = 5,
    MOST_STATEMENTS = 8,
    MOST_PHIS = 16,
    MOST_PARAMETERS = 16,
    MOST_ARGUMENTS = 8,
    LARGEST_VALUE = 40,
    MOST_TEMPLATES = 6,
    FEWEST_COPIES = 3,
    MOST_MERGES = 3,
};

/* One way from a branch to the loop's header. Its statements are clones, with the phis on the way resolved. */
typedef struct {
    uint32_t blocks[LONGEST_WAY], length;
    Statement statements[MOST_STATEMENTS];
    uint32_t count;
    Ref operands[MOST_PHIS]; /* of the header's phis */
} Way;

typedef struct {
    Ref from[MOST_PARAMETERS + MOST_STATEMENTS + LONGEST_WAY * MOST_PHIS];
    Ref to[MOST_PARAMETERS + MOST_STATEMENTS + LONGEST_WAY * MOST_PHIS];
    uint32_t count;
} Bindings;

typedef struct {
    uint32_t block;
    Ref condition;
    Way ways[2];
    Ref parameters[MOST_PARAMETERS]; /* what it would have as a template */
    uint32_t parameter_count, size;
    Ref arguments[MOST_PARAMETERS]; /* for the current template's parameters */
    uint32_t own_operands[2];       /* a bit for each operand that is not the template's */
    bool is_merged, was_template;
} Ending;

typedef struct {
    Editor *e;
    uint32_t header;
    bool *is_needed_later; /* for each block: the loop uses a value of it other than through the header's phis */
    Ref first_clone;
    unsigned budget;
    VEC(Ending) endings;
} Latches;

static Ref bound(const Bindings *bindings, Ref r) {
    for (uint32_t i = 0; i < bindings->count; i++)
        if (bindings->from[i] == r) return bindings->to[i];
    return 0;
}

static void bind(Bindings *bindings, Ref from, Ref to) {
    bindings->from[bindings->count] = from;
    bindings->to[bindings->count++] = to;
}

static bool is_on_way(const Way *way, uint32_t b) {
    for (uint32_t i = 0; i < way->length; i++)
        if (way->blocks[i] == b) return true;
    return false;
}

/* Gives 0 if it is too large. With a `way`, only what that defines is looked into. */
static Ref rewritten(Latches *l, const Bindings *bindings, const Way *way, Ref r) {
    Func *f = l->e->f;
    Node n = ir_node(f, r);
    Ref value = bound(bindings, r);
    if (value) return value;
    if (!ir_is_pure(f, r) || !op_info[n.op].inputs || (way && !is_on_way(way, editor_home(l->e, r)))) return r;
    if (!l->budget) return 0;
    l->budget--;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!(n.in[i] = rewritten(l, bindings, way, n.in[i]))) return 0;
    return ir_fold(f, n);
}

static Ref substituted(Latches *l, const Bindings *bindings, const Way *way, Ref r) {
    l->budget = LARGEST_VALUE;
    return rewritten(l, bindings, way, r);
}

static Ref clone_statement(Latches *l, const Bindings *bindings, const Way *way, Ref r) {
    Func *f = l->e->f;
    Node n = ir_node(f, r);
    Ref operands[MOST_ARGUMENTS];
    uint32_t count;
    const Ref *old = ir_operands(f, r, &count);
    if (count > MOST_ARGUMENTS || !old[0] || (n.op != OP_CALL && n.op != OP_LOAD && n.op != OP_STORE)) return 0;
    memcpy(operands, old, count * sizeof(Ref));
    for (uint32_t i = 0; i < count; i++)
        if (!(operands[i] = substituted(l, bindings, way, operands[i]))) return 0;
    if (n.op == OP_CALL) return ir_append(f, ir_pooled(f, OP_CALL, n.bits, operands, count, n.in[2]));
    memcpy(n.in, operands, count * sizeof(Ref));
    return ir_append(f, n);
}

static bool find_way(const Latches *l, uint32_t b, Way *way) {
    for (; b != l->header; b = editor_block(l->e, b)->succs.at[0]) {
        const Block *block = editor_block(l->e, b);
        if (block->exit != EXIT_JUMP || way->length == LONGEST_WAY || block->phis.count > MOST_PHIS) return false;
        way->blocks[way->length++] = b;
    }
    return true;
}

static bool operands_on_edge(Latches *l, const Bindings *bindings, const Way *way, uint32_t from, uint32_t to,
                             Ref *operands) {
    const Block *block = editor_block(l->e, to);
    if ((l->e->steps_left -= block->preds.count / 8) < 0) return false;
    uint32_t edge = ir_edge_from(block, from);
    for (uint32_t i = 0; i < block->phis.count; i++)
        if (!(operands[i] = substituted(l, bindings, way, ir_phi_operands(l->e->f, block->phis.at[i])[edge])))
            return false;
    return true;
}

static bool trace_way(Latches *l, uint32_t from, Way *way) {
    Bindings bindings;
    bindings.count = 0;
    for (uint32_t i = 0; i < way->length; from = way->blocks[i++]) {
        const Block *block = editor_block(l->e, way->blocks[i]);
        if (l->is_needed_later[way->blocks[i]] || way->count + block->statements.count > MOST_STATEMENTS ||
            !operands_on_edge(l, &bindings, way, from, way->blocks[i], way->operands))
            return false;
        for (uint32_t k = 0; k < block->phis.count; k++) bind(&bindings, block->phis.at[k], way->operands[k]);
        VEC_EACH (statement, &block->statements) {
            Ref clone = clone_statement(l, &bindings, way, statement->node);
            if (!clone) return false;
            bind(&bindings, statement->node, clone);
            way->statements[way->count++] = (Statement){clone, statement->origin};
        }
    }
    return operands_on_edge(l, &bindings, way, from, l->header, way->operands);
}

static bool is_clone(const Latches *l, Ref r) { return r >= l->first_clone && !ir_is_pure(l->e->f, r); }

/* Whether it has its value before the ending. Clones, and so the nodes that use them, are new. */
static bool comes_from_before(const Latches *l, Ref r) {
    if (r < l->first_clone) return true;
    Node n = ir_node(l->e->f, r);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!comes_from_before(l, n.in[i])) return false;
    return !is_clone(l, r);
}

static uint32_t parameter_index(const Ending *ending, Ref r) {
    uint32_t i = 0;
    while (i < ending->parameter_count && ending->parameters[i] != r) i++;
    return i;
}

static bool find_parameters(const Latches *l, Ending *ending, Ref r) {
    const Func *f = l->e->f;
    Node n = ir_node(f, r);
    if (++ending->size > MOST_PHIS * LARGEST_VALUE) return false;
    if (is_clone(l, r) || (ir_is_pure(f, r) && n.op != OP_PARAM && !op_info[n.op].inputs)) return true;
    if (ir_is_pure(f, r) && op_info[n.op].inputs && (n.op != OP_RESULT || is_clone(l, n.in[0]))) {
        for (unsigned i = 0; i < op_info[n.op].inputs; i++)
            if (!find_parameters(l, ending, n.in[i])) return false;
        return true;
    }
    if (parameter_index(ending, r) < ending->parameter_count) return true;
    if (ending->parameter_count == MOST_PARAMETERS) return false;
    ending->parameters[ending->parameter_count++] = r;
    return true;
}

static uint32_t phi_count(const Latches *l) { return editor_block(l->e, l->header)->phis.count; }

static bool can_be_template(const Latches *l, Ending *ending) {
    bool fits = find_parameters(l, ending, ending->condition);
    for (const Way *way = ending->ways; way < ending->ways + 2; way++) {
        for (uint32_t i = 0; i < phi_count(l); i++) fits = fits && find_parameters(l, ending, way->operands[i]);
        for (uint32_t i = 0, count; i < way->count; i++) {
            const Ref *operands = ir_operands(l->e->f, way->statements[i].node, &count);
            for (uint32_t k = 0; k < count; k++) fits = fits && find_parameters(l, ending, operands[k]);
        }
    }
    return fits;
}

/* Guesses the arguments that make `pattern` equal to `value`, looking `depth` operations down. */
static void solve(Latches *l, const Ending *template, Ending *copy, Ref pattern, Ref value, unsigned depth) {
    Func *f = l->e->f;
    int64_t offset;
    uint32_t index = parameter_index(template, ir_base(f, pattern, &offset));
    if (ir_bits(f, pattern) != ir_bits(f, value)) return;
    if (index < template->parameter_count) {
        if (!copy->arguments[index] && comes_from_before(l, value))
            copy->arguments[index] = offset ? ir_with(f, OP_SUB, value, (uint64_t)offset) : value;
        return;
    }
    uint32_t count, other_count;
    ir_operands(f, pattern, &count);
    ir_operands(f, value, &other_count);
    if (!depth || ir_op(f, pattern) != ir_op(f, value) || count != other_count) return;
    for (uint32_t i = 0; i < count; i++)
        solve(l, template, copy, ir_operands(f, pattern, &other_count)[i], ir_operands(f, value, &other_count)[i],
              depth - 1);
}

static void find_arguments(Latches *l, const Ending *template, Ending *copy) {
    enum { DEEPEST_PARAMETER = 4 };
    memset(copy->arguments, 0, sizeof copy->arguments);
    solve(l, template, copy, template->condition, copy->condition, DEEPEST_PARAMETER);
    for (unsigned depth = 0; depth <= DEEPEST_PARAMETER; depth += DEEPEST_PARAMETER)
        for (unsigned k = 0; k < 2; k++) {
            const Way *pattern = &template->ways[k], *way = &copy->ways[k];
            for (uint32_t i = 0; i < way->count; i++)
                if (ir_op(l->e->f, way->statements[i].node) != OP_LOAD)
                    solve(l, template, copy, pattern->statements[i].node, way->statements[i].node, depth + 1);
            for (uint32_t i = 0; i < phi_count(l); i++)
                solve(l, template, copy, pattern->operands[i], way->operands[i], depth);
        }
    for (uint32_t i = 0; i < template->parameter_count; i++)
        if (!copy->arguments[i]) copy->arguments[i] = ir_const(l->e->f, ir_bits(l->e->f, template->parameters[i]), 0);
}

static bool same_call(const Func *f, Ref x, Ref y) {
    const Call *p = ir_call_of(f, x), *q = ir_call_of(f, y);
    if (p->is_tail || q->is_tail) return false;
    return p->signature == q->signature ||
           (ir_op(f, f->pool.at[ir_input(f, x, 0)]) == OP_ADDR && !p->signature->variadic && !q->signature->variadic &&
            p->signature->result_count == q->signature->result_count);
}

static bool is_instance(Latches *l, const Bindings *bindings, Ref pattern, Ref statement) {
    const Func *f = l->e->f;
    uint32_t count, other_count;
    ir_operands(f, pattern, &count);
    ir_operands(f, statement, &other_count);
    if (ir_op(f, pattern) != ir_op(f, statement) || ir_bits(f, pattern) != ir_bits(f, statement) ||
        count != other_count || (ir_op(f, pattern) == OP_CALL && !same_call(f, pattern, statement)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        Ref value = substituted(l, bindings, NULL, ir_operands(f, pattern, &other_count)[i]);
        if (value != ir_operands(f, statement, &other_count)[i]) return false;
    }
    return true;
}

/* Binds each of the pattern's statements to one of the way's. Loads that are next to each other may change places. */
static bool statements_match(Latches *l, Bindings *bindings, const Way *pattern, const Way *way) {
    const Func *f = l->e->f;
    for (uint32_t i = 0, run = 0; i < way->count; i++) {
        Ref r = pattern->statements[i].node;
        bool is_load = ir_op(f, r) == OP_LOAD;
        if (is_load != (ir_op(f, way->statements[i].node) == OP_LOAD)) return false;
        uint32_t k = is_load ? run : i;
        for (; !is_instance(l, bindings, r, way->statements[k].node); k++)
            if (!is_load || k + 1 == way->count || ir_op(f, way->statements[k + 1].node) != OP_LOAD) return false;
        bind(bindings, r, way->statements[k].node);
        if (!is_load) run = i + 1;
    }
    return true;
}

static void bind_parameters(Bindings *bindings, const Ending *template, const Ref *arguments) {
    bindings->count = 0;
    for (uint32_t i = 0; i < template->parameter_count; i++) bind(bindings, template->parameters[i], arguments[i]);
}

/* On the way where the test found a value equal to a constant, either stands for the other. */
static bool are_equal_on_way(const Func *f, const Ending *ending, unsigned way, Ref x, Ref y) {
    Node test = ir_node(f, ending->condition);
    if (x == y) return true;
    return test.op == OP_NE && way == 1 && MIN(x, y) == MIN(test.in[0], test.in[1]) &&
           MAX(x, y) == MAX(test.in[0], test.in[1]);
}

static bool matches(Latches *l, const Ending *template, Ending *copy) {
    if (template->ways[0].count != copy->ways[0].count || template->ways[1].count != copy->ways[1].count) return false;
    find_arguments(l, template, copy);
    Bindings bindings;
    for (unsigned k = 0; k < 2; k++) {
        const Way *pattern = &template->ways[k], *way = &copy->ways[k];
        bind_parameters(&bindings, template, copy->arguments);
        if (!statements_match(l, &bindings, pattern, way)) return false;
        copy->own_operands[k] = 0;
        for (uint32_t i = 0; i < phi_count(l); i++) {
            Ref value = substituted(l, &bindings, NULL, pattern->operands[i]);
            if (are_equal_on_way(l->e->f, copy, k, value, way->operands[i])) continue;
            if (!comes_from_before(l, pattern->operands[i]) || !comes_from_before(l, way->operands[i])) return false;
            copy->own_operands[k] |= 1U << i;
        }
    }
    return substituted(l, &bindings, NULL, template->condition) == copy->condition;
}

typedef VEC(Ending *) Copies;

static void add_way(Latches *l, const Ending *template, const Copies *copies, uint32_t merged, unsigned k,
                    const Ref *phis) {
    Editor *e = l->e;
    Func *f = e->f;
    const Way *way = &template->ways[k];
    uint32_t b = ir_add_block(f), own = 0;
    Origin origin = editor_block(e, merged)->origin;
    *editor_block(e, b) = (Block){.exit = EXIT_JUMP, .origin = origin, origin};
    Bindings bindings;
    bind_parameters(&bindings, template, phis);
    for (uint32_t i = 0; i < way->count; i++) {
        Ref clone = clone_statement(l, &bindings, NULL, way->statements[i].node);
        REQUIRE(clone);
        bind(&bindings, way->statements[i].node, clone);
        VEC_PUSH(e->arena, &editor_block(e, b)->statements, (Statement){clone, way->statements[i].origin});
    }
    VEC_EACH (copy, copies) own |= (*copy)->own_operands[k];
    for (uint32_t i = 0; i < phi_count(l); i++) {
        Ref phi = editor_block(e, l->header)->phis.at[i], value = substituted(l, &bindings, NULL, way->operands[i]);
        if (own >> i & 1) value = editor_add_phi(e, merged, ir_bits(f, phi), NULL);
        for (uint32_t n = 0; own >> i & 1 && n < copies->count; n++)
            ir_phi_operands(f, value)[n] = copies->at[n]->ways[k].operands[i];
        REQUIRE(value);
        uint32_t count = ir_input(f, phi, 1);
        Node longer = ir_pooled(f, OP_PHI, ir_bits(f, phi), NULL, count + 1, l->header);
        memcpy(f->pool.at + longer.in[0], ir_phi_operands(f, phi), count * sizeof(Ref));
        f->nodes.at[phi] = longer;
        ir_phi_operands(f, phi)[count] = value;
    }
    ir_add_edge(f, merged, b);
    ir_add_edge(f, b, l->header);
}

static void merge(Latches *l, const Ending *template, const Copies *copies) {
    Editor *e = l->e;
    Func *f = e->f;
    uint32_t merged = ir_add_block(f);
    Origin origin = editor_block(e, template->block)->exit_origin;
    *editor_block(e, merged) = (Block){.exit = EXIT_BRANCH, .origin = origin, origin};
    VEC_EACH (copy, copies) {
        Block *block = editor_block(e, (*copy)->block);
        VEC_EACH (next, &block->succs) editor_remove_edge(e, (*copy)->block, *next);
        block->exit = EXIT_JUMP;
        block->succs.count = block->values.count = 0;
        ir_add_edge(f, (*copy)->block, merged);
        (*copy)->is_merged = true;
    }
    Ref phis[MOST_PARAMETERS];
    for (uint32_t i = 0; i < template->parameter_count; i++) {
        phis[i] = editor_add_phi(e, merged, ir_bits(f, template->parameters[i]), NULL);
        for (uint32_t n = 0; n < copies->count; n++) ir_phi_operands(f, phis[i])[n] = copies->at[n]->arguments[i];
    }
    Bindings bindings;
    bind_parameters(&bindings, template, phis);
    VEC_PUSH(e->arena, &editor_block(e, merged)->values, substituted(l, &bindings, NULL, template->condition));
    add_way(l, template, copies, merged, 0, phis);
    add_way(l, template, copies, merged, 1, phis);
}

static void list_instances(Latches *l, const Ending *template, Copies *copies) {
    copies->count = 0;
    VEC_EACH (ending, &l->endings)
        if (!ending->is_merged && matches(l, template, ending)) VEC_PUSH(l->e->arena, copies, ending);
}

/* The smallest endings are the least specialised. Of those, the one with most instances serves. */
static bool merge_commonest(Latches *l) {
    Copies copies = {0};
    Ending *best = NULL;
    uint32_t most = FEWEST_COPIES - 1;
    VEC_EACH (ending, &l->endings) ending->was_template = ending->is_merged || !ending->size;
    for (unsigned n = 0; n < MOST_TEMPLATES; n++) {
        Ending *template = NULL;
        VEC_EACH (ending, &l->endings)
            if (!ending->was_template && (!template || ending->size < template->size)) template = ending;
        if (!template) break;
        list_instances(l, template, &copies);
        template->was_template = true;
        VEC_EACH (copy, &copies) (*copy)->was_template = true;
        if (copies.count > most) best = template;
        most = MAX(most, copies.count);
    }
    if (!best) return false;
    list_instances(l, best, &copies);
    merge(l, best, &copies);
    return true;
}

static void find_later_needs(Latches *l) {
    Editor *e = l->e;
    const Func *f = e->f;
    bool *is_used = NEW(e->arena, bool, e->original), *is_after = NEW(e->arena, bool, f->blocks.count);
    for (uint32_t b = l->header; b < f->blocks.count; b++)
        is_after[b] = b == l->header || is_after[e->dominators.parent[b]];
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = editor_block(e, b);
        VEC_EACH (phi, &block->phis)
            for (uint32_t edge = 0; edge < block->preds.count; edge++)
                is_used[ir_phi_operands(f, *phi)[edge]] |= is_after[block->preds.at[edge]];
        if (!is_after[b]) continue;
        VEC_EACH (value, &block->values) is_used[*value] = true;
        VEC_EACH (statement, &block->statements) is_used[statement->node] = true;
    }
    l->is_needed_later = NEW(e->arena, bool, f->blocks.count);
    for (Ref r = e->original; r-- > 1;) {
        if (!is_used[r]) continue;
        uint32_t count, home = editor_home(e, r);
        l->is_needed_later[home] |= !is_after[home];
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = 0; ir_op(f, r) != OP_PHI && i < count; i++) is_used[operands[i]] = true;
    }
}

static void add_ending(Latches *l, uint32_t b) {
    Editor *e = l->e;
    const Block *block = editor_block(e, b);
    bool is_negated = ir_op(e->f, block->values.at[0]) == OP_EQ;
    Ending ending = {b, is_negated ? ir_unary(e->f, OP_NOT, block->values.at[0]) : block->values.at[0]};
    if (!find_way(l, block->succs.at[is_negated], &ending.ways[0]) ||
        !find_way(l, block->succs.at[!is_negated], &ending.ways[1]) || !dominates(&e->dominators, l->header, b))
        return;
    if (!l->is_needed_later) find_later_needs(l);
    if (!trace_way(l, b, &ending.ways[0]) || !trace_way(l, b, &ending.ways[1])) return;
    if (!can_be_template(l, &ending)) ending.size = 0;
    VEC_PUSH(e->arena, &l->endings, ending);
}

/* The header of the loop round the largest switch, or NO_VERTEX. */
static uint32_t find_interpreter(const Editor *e) {
    uint32_t header = NO_VERTEX, most = FEWEST_CASES - 1;
    for (uint32_t b = 0; b < e->f->blocks.count; b++) {
        uint32_t loop = e->loops.end[b] ? b : e->loops.parent[b];
        if (editor_block(e, b)->succs.count <= most || loop == NO_VERTEX) continue;
        most = editor_block(e, b)->succs.count;
        header = loop;
    }
    return header;
}

void undo_copied_latches(Editor *e) {
    Latches l = {e, find_interpreter(e), .first_clone = e->f->nodes.count};
    if (l.header == NO_VERTEX || phi_count(&l) > MOST_PHIS) return;
    for (uint32_t b = l.header, count = e->f->blocks.count; b < count; b++)
        if (editor_block(e, b)->exit == EXIT_BRANCH) add_ending(&l, b);
    for (unsigned n = 0; n < MOST_MERGES && merge_commonest(&l); n++) continue;
}
