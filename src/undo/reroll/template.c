#include "undo/reroll/reroll.h"

enum { LARGEST_TEMPLATE = 200, LONGEST_STRIDE = 256, DEEPEST_LANE = 8 };

unsigned carrier_lane(const Func *f, const Block *header, Ref phi) {
    if (ir_bits(f, phi) <= 64) return ir_bits(f, phi);
    for (uint32_t edge = header->preds.count; edge-- > 0;) {
        Ref r = ir_phi_operands(f, phi)[edge];
        for (unsigned depth = 0; depth < DEEPEST_LANE && op_info[ir_op(f, r)].inputs; depth++) {
            Node n = ir_node(f, r);
            if (n.lane) return n.lane;
            r = n.in[op_info[n.op].inputs > 1 && !ir_is_pure(f, n.in[0])];
        }
    }
    return 32;
}

typedef struct {
    Replay *p;
    Ref carrier; /* the lane that becomes SYMBOL_CARRIED */
    Count index;
    unsigned budget;
} Rewrite;

/* From rounds to iterations. Gives 0 if r depends on any other symbol. */
static Ref in_iterations(Rewrite *w, Ref r) {
    Terms *t = &w->p->terms;
    Node n = ir_node(t->f, r);
    if (r == w->carrier) return terms_symbol(t, SYMBOL_CARRIED, n.bits);
    if (!w->budget || n.bits > 64) return 0;
    w->budget--;
    Linear sum = n.bits > 1 ? linear_of(t->f, r) : (Linear){0}, rewritten = {n.bits, .constant = sum.constant};
    bool counts = false;
    for (unsigned i = 0; i < sum.count; i++)
        counts |=
            is_symbol(t->f, sum.terms[i].node, SYMBOL_ROUND) || is_symbol(t->f, sum.terms[i].node, SYMBOL_QUOTIENT);
    for (unsigned i = 0; counts && i < sum.count; i++) {
        LinearTerm term = sum.terms[i];
        bool is_round = is_symbol(t->f, term.node, SYMBOL_ROUND);
        bool is_scaled = is_round || is_symbol(t->f, term.node, SYMBOL_QUOTIENT);
        Ref node =
            is_scaled ? terms_symbol(t, is_round ? SYMBOL_INDEX : SYMBOL_COUNT, n.bits) : in_iterations(w, term.node);
        int64_t width = w->p->region->width;
        w->p->template.uses_count |= is_scaled && !is_round;
        if (!node || sum.is_lost || (is_scaled && term.scale % width)) return 0;
        linear_add_term(&rewritten, node, is_scaled ? term.scale / width : term.scale);
    }
    if (counts) return linear_build(t->f, &rewritten);
    if (n.op == OP_PARAM) return 0;
    Ref part = n.op == OP_TRUNC || n.op == OP_EXTRACT ? terms_fold(t, n) : r;
    if (part != r) return in_iterations(w, part);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!(n.in[i] = in_iterations(w, n.in[i]))) return 0;
    return terms_fold(t, n);
}

static Ref generalised(Replay *p, Ref r, Ref carrier) {
    return in_iterations(&(Rewrite){p, carrier, .budget = LARGEST_TEMPLATE}, r);
}

static bool read_stream(Replay *p, Ref address, unsigned bytes, Stream *stream) {
    Func *f = p->terms.f;
    *stream = (Stream){linear_of(f, address), 0, bytes};
    for (unsigned i = 0; i < stream->start.count; i++)
        if (is_symbol(f, stream->start.terms[i].node, SYMBOL_INDEX)) stream->stride = stream->start.terms[i].scale;
    linear_add_term(&stream->start, terms_symbol(&p->terms, SYMBOL_INDEX, 8 * f->word), -stream->stride);
    for (unsigned i = 0; i < stream->start.count; i++)
        if (!is_symbol(f, stream->start.terms[i].node, SYMBOL_COUNT) &&
            terms_leaves(&p->terms, stream->start.terms[i].node).count)
            return false;
    return !stream->start.is_lost && stream->stride >= -LONGEST_STRIDE && stream->stride <= LONGEST_STRIDE &&
           llabs(stream->stride) >= bytes;
}

/* Without stores, any load will do; with them, each must be a stream's, whose overlaps can be checked. */
static bool find_streams(Replay *p) {
    Template *t = &p->template;
    RefVec leaves = terms_leaves(&p->terms, t->value);
    VEC_EACH (leaf, &leaves) {
        Node n = ir_node(p->terms.f, *leaf);
        if (n.op != OP_LOAD) continue;
        bool is_stream =
            t->stream_count < MOST_STREAMS && read_stream(p, n.in[0], n.bits / 8U, &t->loaded[t->stream_count]);
        if (!is_stream && p->region->stores) return false;
        t->stream_count += is_stream;
    }
    return p->region->stores || t->stream_count;
}

/* How far the address is in the direction in which the rounds move it, from an arbitrary start. */
static int64_t progress_of(Replay *p, Ref address, bool *goes_down) {
    Linear sum = linear_of(p->terms.f, address);
    *goes_down = false;
    for (unsigned i = 0; i < sum.count; i++)
        *goes_down |= is_symbol(p->terms.f, sum.terms[i].node, SYMBOL_ROUND) && sum.terms[i].scale < 0;
    return *goes_down ? ~sum.constant : sum.constant;
}

static bool learn_store(Replay *p) {
    Editor *e = p->e;
    Node first = {0};
    int64_t least = INT64_MAX;
    bool goes_down = false;
    for (uint32_t i = e->loops.position[p->region->main]; i < e->loops.end[p->region->main]; i++)
        VEC_EACH (statement, &editor_block(e, e->loops.order[i])->statements) {
            Node n = ir_node(e->f, statement->node);
            int64_t progress = n.op == OP_STORE ? progress_of(p, replay_value(p, n.in[0]), &goes_down) : INT64_MAX;
            if (progress < least) first = n;
            least = MIN(least, progress);
        }
    if (!first.op) return false;
    unsigned size = p->region->element_size, offset = goes_down ? MAX(ir_bits(e->f, first.in[1]) / 8, size) - size : 0;
    Ref address = generalised(p, ir_with(p->terms.f, OP_ADD, replay_value(p, first.in[0]), offset), 0);
    p->template.value = generalised(p, terms_part(&p->terms, replay_value(p, first.in[1]), 8 * size, 8 * offset), 0);
    return address && p->template.value && read_stream(p, address, size, &p->template.stored);
}

/* How far the furthest of r's loads lies; INT64_MAX if it has none. */
static int64_t furthest_load(Replay *p, Ref r) {
    RefVec leaves = terms_leaves(&p->terms, r);
    int64_t furthest = INT64_MIN;
    bool goes_down;
    VEC_EACH (leaf, &leaves)
        if (ir_op(p->terms.f, *leaf) == OP_LOAD)
            furthest = MAX(furthest, progress_of(p, ir_input(p->terms.f, *leaf, 0), &goes_down));
    return furthest == INT64_MIN ? INT64_MAX : furthest;
}

static bool depends_on(Replay *p, Ref r, Ref symbol) {
    RefVec leaves = terms_leaves(&p->terms, r);
    VEC_EACH (leaf, &leaves)
        if (*leaf == symbol) return true;
    return false;
}

/* For a lane that only has terms added to it: the terms of its first iteration. */
static Ref first_terms(Replay *p, Op op, Ref lane, Ref next, int64_t *lowest) {
    Chain chain = {0}, first = {0};
    terms_gather(&p->terms, &chain, op, next, 1);
    RefVec symbol = terms_leaves(&p->terms, lane);
    bool is_kept = false;
    *lowest = INT64_MAX;
    VEC_EACH (term, &chain) {
        is_kept |= term->node == lane && term->scale == 1;
        if (term->node && term->node != lane && depends_on(p, term->node, symbol.at[0])) return 0;
        if (term->node) *lowest = MIN(*lowest, furthest_load(p, term->node));
    }
    VEC_EACH (term, &chain)
        if (term->node && term->node != lane && furthest_load(p, term->node) == *lowest)
            VEC_PUSH(p->e->arena, &first, *term);
    return is_kept && first.count ? terms_join(&p->terms, &first, op, ir_bits(p->terms.f, lane)) : 0;
}

/* For a value that each iteration computes from the one before: the largest part of it, of its own kind, that has made
 * only the first iteration's loads. */
static Ref first_step(Replay *p, Ref carrier, Ref next) {
    Func *f = p->terms.f;
    Ref step = 0;
    int64_t lowest = INT64_MAX;
    for (unsigned depth = 0; next != carrier && depth < LARGEST_TEMPLATE; depth++) {
        int64_t furthest = furthest_load(p, next);
        if (furthest < lowest && ir_bits(f, next) == ir_bits(f, carrier) && (!step || ir_op(f, next) == ir_op(f, step)))
            lowest = furthest, step = next;
        Node n = ir_node(f, next);
        unsigned i = op_info[n.op].inputs;
        while (i && !depends_on(p, n.in[i - 1], carrier)) i--;
        if (!i) return 0;
        next = n.in[i - 1];
    }
    return step;
}

static bool learn_carried(Replay *p, const RefVec *carriers) {
    Editor *e = p->e;
    Template *t = &p->template;
    const Block *header = editor_block(e, p->region->main);
    uint32_t back = ir_edge_from(header, e->loops.order[e->loops.end[p->region->main] - 1]);
    int64_t best = INT64_MAX, lowest;
    /* The first iteration is in the first lane of a carrier, or going down in the last. */
    for (uint32_t i = 0; i < 2 * carriers->count; i++) {
        const Ref *phi = &carriers->at[i / 2];
        unsigned bits = carrier_lane(e->f, header, *phi), position = i % 2 ? ir_bits(e->f, *phi) - bits : 0;
        if (bits < 8 || ir_bits(e->f, *phi) == 80) return false;
        Ref lane = terms_part(&p->terms, p->values[*phi], bits, position);
        Ref next = terms_part(&p->terms, replay_value(p, ir_phi_operands(e->f, *phi)[back]), bits, position);
        Op op = ir_op(p->terms.f, next) == OP_SUB ? OP_ADD : ir_op(p->terms.f, next);
        Ref terms = is_associative(op) ? first_terms(p, op, lane, next, &lowest) : 0;
        if (!terms) {
            Ref step = carriers->count == 1 && lane == p->values[*phi] ? first_step(p, lane, next) : 0;
            return step && (t->value = generalised(p, step, lane)) && !terms_leaves(&p->terms, t->initial).count;
        }
        if (lowest >= best) continue;
        best = lowest;
        t->chain = op;
        t->value = generalised(p, terms, 0);
    }
    return t->value;
}

bool template_learn(Replay *p, const RefVec *carriers) {
    p->template = (Template){.initial = p->template.initial};
    bool has_value = p->region->stores ? !carriers->count && learn_store(p) : learn_carried(p, carriers);
    return has_value && !p->failed && (p->region->step <= 1 || !p->template.uses_count) && find_streams(p);
}

/* As the code has it, which is 0 for the greatest count of a loop with no guard. */
static Ref written_count(Replay *p, unsigned bits) {
    return ranges_write(&p->ranges, p->count.constant > UINT32_MAX ? count_of(0) : p->count, bits);
}

static Stream with_count(Replay *p, Stream stream) {
    Func *f = p->terms.f;
    for (unsigned i = 0; i < stream.start.count; i++) {
        LinearTerm term = stream.start.terms[i];
        if (!is_symbol(f, term.node, SYMBOL_COUNT)) continue;
        linear_add_term(&stream.start, term.node, -term.scale);
        linear_add_node(f, &stream.start, written_count(p, stream.start.bits), term.scale);
        break;
    }
    return stream;
}

void template_set_count(Replay *p) {
    if (p->template.uses_count) p->instances = (Map){0};
    p->stored = with_count(p, p->template.stored);
    for (unsigned i = 0; i < p->template.stream_count; i++) p->loaded[i] = with_count(p, p->template.loaded[i]);
}

static Ref instantiate(Rewrite *w, Ref r) {
    Terms *t = &w->p->terms;
    Node n = ir_node(t->f, r);
    if (is_symbol(t->f, r, SYMBOL_COUNT)) return written_count(w->p, n.bits);
    if (n.op == OP_PARAM) return n.in[0] == SYMBOL_CARRIED ? w->carrier : ranges_write(&w->p->ranges, w->index, n.bits);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = instantiate(w, n.in[i]);
    return n.op == OP_TRUNC ? ranges_fold(&w->p->ranges, n) : terms_fold(t, n);
}

Ref template_instance(Replay *p, Count index, Ref carried) {
    Op chain = p->template.chain;
    uint64_t key = (uint64_t)(chain ? 0 : carried) << 32 | ranges_write(&p->ranges, index, 64);
    Ref value = map_get(&p->instances, key);
    if (!value) {
        value = instantiate(&(Rewrite){p, carried, index}, p->template.value);
        map_put(p->e->arena, &p->instances, key, value);
    }
    return chain ? ir_binary(p->terms.f, chain, carried, value) : value;
}

bool template_index(Replay *p, const Stream *stream, Ref address, int64_t *within, Count *index) {
    Linear offset = linear_of(p->terms.f, address);
    linear_add(&offset, &stream->start, -1);
    if (!ranges_read(&p->ranges, &offset, index)) return false;
    int64_t size = llabs(stream->stride);
    *within = (index->constant % size + size) % size;
    index->constant -= *within;
    return count_divide(index, stream->stride);
}

/* What is left of `value` without the carried terms; 0 if one is missing. */
static Ref without_carried(Replay *p, Ref value) {
    Op op = p->template.chain;
    if (!op)
        return terms_normal(&p->terms, value) == terms_normal(&p->terms, p->carried) ? ir_const(p->terms.f, 1, 0) : 0;
    Chain all = {0}, carried = {0}, rest = {0};
    terms_gather(&p->terms, &all, op, value, 1);
    terms_gather(&p->terms, op == OP_ADD || op == OP_XOR ? &all : &carried, op, p->carried, -1);
    uint32_t matched = 0;
    VEC_EACH (term, &all) {
        if (matched < carried.count && carried.at[matched].node == term->node &&
            term->scale == llabs(carried.at[matched].scale))
            matched++;
        else
            VEC_PUSH(p->e->arena, &rest, *term);
    }
    return matched == carried.count ? terms_join(&p->terms, &rest, op, ir_bits(p->terms.f, value)) : 0;
}

static Ref without_count(Replay *p, Ref value, int64_t *scale) {
    Func *f = p->terms.f;
    if (ir_bits(f, value) > 64 || ir_bits(f, value) == 1) return value;
    Linear sum = linear_of(f, value);
    for (unsigned i = 0; i < sum.count && !p->has_outputs; i++)
        if (is_symbol(f, sum.terms[i].node, SYMBOL_QUOTIENT)) *scale = sum.terms[i].scale / p->region->width;
    Ref moved = ir_with(f, OP_MUL, written_count(p, sum.bits), (uint64_t)*scale);
    return terms_normal(&p->terms, ir_binary(f, OP_SUB, value, moved));
}

/* The first run finds what the output is, and the others must agree. */
bool template_check_output(Replay *p, uint32_t index, Ref value) {
    Func *f = p->terms.f;
    Output *known = &p->template.outputs[index], found = p->has_outputs ? *known : (Output){0};
    found.rest = found.is_carried ? 0 : without_count(p, value, &found.scale);
    unsigned bits = ir_bits(f, p->template.value);
    if (!p->region->stores && (!found.rest || terms_leaves(&p->terms, found.rest).count) && ir_bits(f, value) >= bits) {
        Ref narrow = terms_part(&p->terms, value, bits, 0);
        if (ir_resize(f, ir_bits(f, value), narrow) != value) return false;
        found = (Output){without_carried(p, narrow), 0, true};
    }
    if (!found.rest || terms_leaves(&p->terms, found.rest).count) return false;
    if (!p->has_outputs) *known = found;
    return known->rest == found.rest && known->is_carried == found.is_carried;
}
