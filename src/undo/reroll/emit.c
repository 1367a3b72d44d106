/* Puts a loop over the template in the place of its region. */
#include "undo/reroll/reroll.h"

typedef struct {
    Replay *p;
    uint32_t loop;
    Ref counter, next, low, high, carried;
    Ref cursor; /* where the region counts in elements */
    Op extension;
    bool goes_down; /* the counter then starts from the region's `high` */
    Map copies;
} Emitter;

/* What is added to the start is added after widening, as the proof took it. */
static Ref widened(const Emitter *m, Ref value, unsigned bits) {
    Func *f = m->p->e->f;
    int64_t offset = 0;
    Ref base = value == m->low ? ir_base(f, value, &offset) : value;
    return ir_with(f, OP_ADD, ir_convert(f, bits < ir_bits(f, value) ? OP_TRUNC : m->extension, bits, base),
                   (uint64_t)offset);
}

static Ref distance(const Emitter *m, Ref from, Ref to, unsigned bits) {
    return ir_binary(m->p->e->f, OP_SUB, widened(m, to, bits), widened(m, from, bits));
}

static Ref iteration(const Emitter *m, unsigned bits) {
    return m->goes_down ? distance(m, m->counter, m->high, bits) : distance(m, m->low, m->counter, bits);
}

/* Where the counter goes in elements, this is only known after the loop. */
static Ref iteration_count(const Emitter *m, unsigned bits) {
    if (m->p->region->step > 1) return distance(m, m->low, m->next, bits);
    return ir_with(m->p->e->f, OP_ADD, distance(m, m->low, m->high, bits), region_includes_high(m->p->region));
}

/* The limits cancel where the counter itself is the index, or the cursor the address. */
static Ref simplified(const Emitter *m, Ref address) {
    Func *f = m->p->e->f;
    Linear sum = linear_of(f, address);
    unsigned step = m->p->region->step;
    for (unsigned i = 0; step > 1 && i < sum.count; i++) {
        int64_t scale = sum.terms[i].scale;
        if (sum.terms[i].node != m->counter || scale % step) continue;
        linear_add_term(&sum, m->counter, -scale);
        linear_add_term(&sum, m->cursor, scale / step);
        linear_add_node(f, &sum, m->p->region->low, -scale / step);
        break;
    }
    return sum.is_lost || (step <= 1 && ir_is(f, m->low, 0) && !m->p->template.uses_count) ? address
                                                                                           : linear_build(f, &sum);
}

static Ref append(Emitter *m, Node statement) {
    return editor_insert(m->p->e, m->loop, editor_block(m->p->e, m->loop)->statements.count, statement);
}

static Ref real_value(Emitter *m, Ref term) {
    Func *f = m->p->e->f;
    Node n = ir_node(m->p->terms.f, term);
    if (n.op == OP_GUARD) return n.in[0];
    if (n.op == OP_PARAM && n.in[0] == SYMBOL_COUNT) return iteration_count(m, n.bits);
    if (n.op == OP_PARAM) return n.in[0] == SYMBOL_CARRIED ? m->carried : iteration(m, n.bits);
    Ref copy = map_get(&m->copies, term);
    if (copy) return copy;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = real_value(m, n.in[i]);
    if (n.op == OP_LOAD) n.in[0] = simplified(m, n.in[0]);
    copy = n.op == OP_LOAD ? append(m, n) : ir_fold(f, n);
    map_put(f->arena, &m->copies, term, copy);
    return copy;
}

static Ref add_phi(Emitter *m, Ref start) {
    return editor_add_phi(m->p->e, m->loop, ir_bits(m->p->e->f, start), (Ref[]){start, start});
}

static void emit_store(Emitter *m) {
    Replay *p = m->p;
    Linear address = p->template.stored.start;
    Ref start = real_value(m, linear_build(p->terms.f, &address)), value = real_value(m, p->template.value);
    Ref offset = ir_with(p->e->f, OP_MUL, iteration(m, address.bits), (uint64_t)p->template.stored.stride);
    append(m, (Node){OP_STORE, 0, 0, {simplified(m, ir_binary(p->e->f, OP_ADD, start, offset)), value}});
}

/* Gives what is carried out of the loop, having started from `initial`. */
static Ref emit_carrying(Emitter *m, Ref initial) {
    const Template *t = &m->p->template;
    Func *f = m->p->e->f;
    Ref phi = m->carried = add_phi(m, real_value(m, initial)), value = real_value(m, t->value);
    Ref next = t->chain ? ir_binary(f, t->chain, phi, value) : value;
    return ir_phi_operands(f, phi)[1] = next;
}

static void remove_region(Editor *e, const Region *region) {
    Block *entry = editor_block(e, region->entry);
    for (uint32_t i = 0; i <= region->blocks.count; i++) {
        uint32_t b = i ? region->blocks.at[i - 1] : region->entry;
        VEC_EACH (next, &editor_block(e, b)->succs) editor_remove_edge(e, b, *next);
        editor_block(e, b)->succs.count = 0;
    }
    VEC_EACH (b, &region->blocks)
        if (!editor_block(e, *b)->preds.count) *editor_block(e, *b) = (Block){0};
    entry->exit = EXIT_JUMP;
    entry->values.count = entry->cases.count = 0;
}

static void emit_outputs(Emitter *m, uint32_t after) {
    Replay *p = m->p;
    const Region *region = p->region;
    Func *f = p->e->f;
    Ref carried = 0;
    for (uint32_t i = 0; i < region->outputs.count; i++) {
        const Output *output = &p->template.outputs[i];
        Ref r = region->outputs.at[i], value;
        unsigned bits = r ? ir_bits(f, r) : region->result_bits;
        if (output->is_carried) {
            value = carried = p->template.chain ? emit_carrying(m, output->rest)
                              : carried         ? carried
                                                : emit_carrying(m, p->template.initial);
        } else {
            value = real_value(m, output->rest);
            if (output->scale)
                value =
                    ir_binary(f, OP_ADD, value, ir_with(f, OP_MUL, iteration_count(m, bits), (uint64_t)output->scale));
        }
        value = ir_resize(f, bits, value);
        if (!r)
            VEC_PUSH(f->arena, &editor_block(p->e, after)->values, value);
        else if (ir_op(f, r) == OP_PHI && ir_input(f, r, 2) == region->exit)
            ir_phi_operands(f, r)[f->nodes.at[r].in[1]++] = value;
        else
            editor_replace(p->e, r, value);
    }
}

/* Gives the condition on which the loop goes on. */
static Ref emit_counter(Emitter *m) {
    Func *f = m->p->e->f;
    const Region *region = m->p->region;
    const Template *t = &m->p->template;
    Op order = region->order ? region->order : OP_SLT;
    m->high = region->order ? region->high : ir_const(f, 32, (uint64_t)t->count);
    m->low = region->order && region->step == 1 ? region->low : ir_const(f, ir_bits(f, m->high), 0);
    m->goes_down = (region->stores ? t->stored : t->loaded[0]).stride < 0 && region->step == 1 && order != OP_NE;
    m->counter = add_phi(m, m->goes_down ? m->high : m->low);
    m->next = ir_with(f, m->goes_down ? OP_SUB : OP_ADD, m->counter, 1);
    ir_phi_operands(f, m->counter)[1] = m->next;
    if (m->goes_down) return ir_binary(f, order, m->low, m->next);
    if (region->step <= 1) return ir_binary(f, order, m->next, m->high);
    m->cursor = add_phi(m, region->low);
    Ref further = ir_with(f, OP_ADD, m->cursor, region->step);
    ir_phi_operands(f, m->cursor)[1] = further;
    return ir_binary(f, order, further, m->high);
}

void template_emit(Replay *p) {
    Editor *e = p->e;
    Func *f = e->f;
    const Region *region = p->region;
    Origin origin = editor_block(e, region->main)->origin;
    remove_region(e, region);
    Emitter m = {p, ir_add_block(f), .extension = !region->order || region_is_signed(region) ? OP_SEXT : OP_ZEXT};
    uint32_t after = ir_add_block(f);
    *editor_block(e, m.loop) = (Block){.exit = EXIT_BRANCH, .origin = origin, origin};
    *editor_block(e, after) =
        (Block){.exit = region->exit == NO_VERTEX ? EXIT_RETURN : EXIT_JUMP, .origin = origin, origin};
    ir_add_edge(f, region->entry, m.loop);
    ir_add_edge(f, m.loop, m.loop);
    ir_add_edge(f, m.loop, after);
    if (region->exit != NO_VERTEX) ir_add_edge(f, after, region->exit);

    Ref goes_on = emit_counter(&m);
    VEC_PUSH(e->arena, &editor_block(e, m.loop)->values, goes_on);
    if (region->stores) emit_store(&m);
    emit_outputs(&m, after);
}
