#include "undo/reroll/reroll.h"

enum {
    DEEPEST_VALUE = 200,
    FEWEST_SKIPPED_ROUNDS = 3,
    LONGEST_STEP = 1 << 12,
    LONGEST_LEAD = 256,
    LONGEST_RUN = 16,
    MARGIN = 2
};

static Ref fail(Replay *p, unsigned bits) {
    p->failed = true;
    return ir_const(p->terms.f, bits, 0);
}

static Ref call_result(Replay *p, Ref call) {
    const Func *f = p->e->f;
    const Intrinsic *intrinsic = ir_call_of(f, call)->intrinsic;
    Ref arguments[3];
    if (intrinsic->param_count > COUNT_OF(arguments) || intrinsic->result_count != 1) return 0;
    for (uint32_t i = 0; i < intrinsic->param_count; i++)
        arguments[i] = replay_value(p, f->pool.at[ir_input(f, call, 0) + 1 + i]);
    return terms_intrinsic(&p->terms, intrinsic, arguments);
}

/* The node that the counter starts from is a symbol, and the one that it stops at follows from the count. Else 0. */
static Ref limit_value(Replay *p, Ref r) {
    const Func *f = p->e->f;
    const Region *region = p->region;
    int64_t start, end;
    bool has_base = !ir_is_const(f, region->low);
    if (ir_base(f, region->low, &start) == r && has_base) return ir_leaf(p->terms.f, OP_GUARD, ir_bits(f, r), r);
    if (ir_base(f, region->high, &end) != r) return 0;
    Count limit = {.constant =
                       (has_base ? start : ir_signed(f, region->low)) - end - p->slack - region_includes_high(region),
                   has_base};
    return ranges_write(&p->ranges, count_plus(limit, p->count, region->step), ir_bits(f, r));
}

static Ref compute(Replay *p, Ref r) {
    Editor *e = p->e;
    Node n = ir_node(e->f, r);
    Ref limit = p->region->order ? limit_value(p, r) : 0;
    if (limit) return limit;
    if (n.op == OP_CONST || n.op == OP_ADDR || n.op == OP_FRAME) return ir_intern(p->terms.f, n);
    bool is_inside = !editor_is_replaced(e, r) && region_holds(p->region, editor_home(e, r));
    if (!is_inside && (!ir_is_pure(e->f, r) || !op_info[n.op].inputs || n.op == OP_RESULT || editor_is_replaced(e, r)))
        return ir_leaf(p->terms.f, OP_GUARD, n.bits, r);
    if (n.op == OP_RESULT) return call_result(p, n.in[0]);
    if (n.op != OP_LOAD && !ir_is_pure(e->f, r)) return 0;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = replay_value(p, n.in[i]);
    int outcome = (n.op == OP_ULT || n.op == OP_ULE) && !n.lane ? hazards_compare(p, n) : -1;
    return outcome < 0 ? ranges_fold(&p->ranges, n) : ir_const(p->terms.f, 1, (uint64_t)outcome);
}

Ref replay_value(Replay *p, Ref r) {
    const Func *f = p->e->f;
    if (r >= p->e->original) return fail(p, ir_bits(f, r));
    bool is_state = ir_op(f, r) == OP_PHI && region_holds(p->region, ir_input(f, r, 2));
    if (is_state || p->stamps[r] == p->stamp) return p->values[r];
    Ref value = ++p->depth < DEEPEST_VALUE && --p->steps_left > 0 ? compute(p, r) : 0;
    p->depth--;
    p->stamps[r] = p->stamp;
    return p->values[r] = value ? value : fail(p, ir_bits(f, r));
}

static void set_phis(Replay *p, uint32_t b, const Ref *values) {
    const RefVec *phis = &editor_block(p->e, b)->phis;
    for (uint32_t i = 0; i < phis->count; i++) p->values[phis->at[i]] = values[i];
    p->stamp++;
}

static Ref *operands_from(Replay *p, uint32_t from, uint32_t to) {
    const Block *block = editor_block(p->e, to);
    Ref *values = NEW(p->e->arena, Ref, block->phis.count);
    for (uint32_t i = 0; i < block->phis.count; i++)
        values[i] = replay_value(p, ir_phi_operands(p->e->f, block->phis.at[i])[ir_edge_from(block, from)]);
    return values;
}

static bool same(Replay *p, Ref x, Ref y) { return x == y || terms_normal(&p->terms, x) == terms_normal(&p->terms, y); }

static void check_store(Replay *p, Ref address, Ref value) {
    const Stream *stream = &p->stored;
    unsigned bits = 8 * stream->bytes, count = ir_bits(p->terms.f, value) / bits;
    Count index;
    int64_t within;
    bool goes_down = stream->stride < 0;
    if (goes_down && count) address = ir_with(p->terms.f, OP_ADD, address, (uint64_t)(count - 1) * stream->bytes);
    p->failed |= !template_index(p, stream, address, &within, &index) || within || !count_equal(index, p->done) ||
                 !count || (count > 1 && llabs(stream->stride) != stream->bytes);
    for (unsigned i = 0; i < count && !p->failed; i++, p->done.constant++) {
        Ref lane = terms_part(&p->terms, value, bits, (goes_down ? count - 1 - i : i) * bits);
        p->failed = !same(p, lane, template_instance(p, p->done, 0));
    }
}

static void note_load(Replay *p, Ref address, unsigned bytes) {
    for (unsigned i = 0; i < p->template.stream_count; i++) {
        const Stream *stream = &p->loaded[i];
        Count index;
        int64_t within;
        Ref furthest = ir_with(p->terms.f, OP_ADD, address, stream->stride < 0 ? 0 : bytes - 1);
        if (!template_index(p, stream, furthest, &within, &index)) continue;
        Count lead = count_plus(index, p->done, -1);
        p->failed |= p->region->stores && (!count_is_constant(lead) || lead.constant > LONGEST_LEAD);
        p->lead = MAX(p->lead, lead.constant);
        if (!i && count_is_constant(index) && index.constant >= p->reached.constant)
            p->reached = count_of(index.constant + 1);
    }
}

/* Checks the stores up to the next load, in the order of their iterations. Gives where it stopped. */
static uint32_t check_stores(Replay *p, const StatementVec *statements, uint32_t next) {
    const Func *f = p->e->f;
    struct {
        int64_t progress;
        Ref address, value;
    } run[LONGEST_RUN];
    uint32_t count = 0;
    for (; next < statements->count && count < LONGEST_RUN && ir_op(f, statements->at[next].node) != OP_LOAD; next++) {
        Node n = ir_node(f, statements->at[next].node);
        if (n.op != OP_STORE) continue;
        Ref address = replay_value(p, n.in[0]);
        int64_t offset = linear_of(p->terms.f, address).constant, progress = p->stored.stride < 0 ? ~offset : offset;
        uint32_t i = count++;
        for (; i && run[i - 1].progress > progress; i--) run[i] = run[i - 1];
        run[i].progress = progress;
        run[i].address = address;
        run[i].value = replay_value(p, n.in[1]);
    }
    for (uint32_t i = 0; i < count; i++) check_store(p, run[i].address, run[i].value);
    return next;
}

static void run_statements(Replay *p, uint32_t b) {
    const StatementVec *statements = &editor_block(p->e, b)->statements;
    for (uint32_t i = 0; i < statements->count && !p->failed;) {
        Node n = ir_node(p->e->f, statements->at[i].node);
        p->failed = n.op == OP_STORE && (p->is_learning || !p->region->stores);
        if (n.op == OP_LOAD && !p->is_learning) note_load(p, replay_value(p, n.in[0]), n.bits / 8U);
        i = n.op == OP_STORE && !p->failed ? check_stores(p, statements, i) : i + 1;
    }
}

/* A condition that the count does not decide is a fork: each outcome gets a run. */
static uint32_t successor(Replay *p, uint32_t b, bool may_fork) {
    Func *scratch = p->terms.f;
    const Block *block = editor_block(p->e, b);
    if (block->exit == EXIT_JUMP) return block->succs.at[0];
    Ref value = replay_value(p, block->values.at[0]);
    if (block->exit == EXIT_SWITCH) {
        VEC_EACH (entry, &block->cases)
            if (ir_is(scratch, value, entry->value)) return entry->target;
    } else if (ir_is_const(scratch, value)) {
        return block->succs.at[!ir_value(scratch, value)];
    } else if (may_fork && p->fork_count < MOST_FORKS) {
        bool holds = p->choices >> p->fork_count & 1;
        p->forks[p->fork_count++] = holds ? value : ir_unary(scratch, OP_NOT, value);
        return block->succs.at[!holds];
    }
    p->failed = true;
    return b;
}

/* A loop with one way round, which is the order of its blocks, and one test. */
typedef struct {
    uint32_t header, latch, test;
    Ref *entry;     /* the phis' values */
    int64_t *steps; /* for each phi, or each of its lanes; 0 for one that carries a result */
    RefVec carriers;
} Round;

static int64_t step_of(Func *f, Ref phi, Ref next) {
    int64_t step = 0;
    unsigned lane = ir_node(f, next).lane;
    if (ir_bits(f, phi) <= 64)
        return ir_base(f, next, &step) == phi && step > -LONGEST_STEP && step < LONGEST_STEP ? step : 0;
    for (; lane && ir_op(f, next) == OP_ADD && ir_node(f, next).lane == lane; next = ir_input(f, next, 0)) {
        Ref addend = ir_input(f, next, 1), first = ir_extract(f, lane, addend, 0);
        if (!ir_is_const(f, first) || ir_value(f, first) >= LONGEST_STEP ||
            ir_convert(f, OP_SPLAT, ir_bits(f, phi), first) != addend)
            return 0;
        step += (int64_t)ir_value(f, first);
    }
    return next == phi ? step : 0;
}

static bool survey_round(Replay *p, Round *round) {
    Editor *e = p->e;
    const Block *header = editor_block(e, round->header);
    unsigned tests = 0;
    for (uint32_t i = e->loops.position[round->header]; i < e->loops.end[round->header]; i++) {
        round->latch = e->loops.order[i];
        if (editor_block(e, round->latch)->exit == EXIT_JUMP) continue;
        round->test = round->latch;
        tests++;
    }
    uint32_t back = ir_edge_from(header, round->latch);
    if (tests != 1 || back == header->preds.count) return false;
    round->steps = NEW(e->arena, int64_t, header->phis.count);
    for (uint32_t i = 0; i < header->phis.count; i++) {
        round->steps[i] = step_of(e->f, header->phis.at[i], ir_phi_operands(e->f, header->phis.at[i])[back]);
        if (!round->steps[i]) VEC_PUSH(e->arena, &round->carriers, header->phis.at[i]);
    }
    return editor_block(e, round->test)->exit == EXIT_BRANCH;
}

/* Each carrier gets a fresh symbol. */
static void go_to_round(Replay *p, const Round *round, Count number) {
    Func *scratch = p->terms.f;
    const Block *header = editor_block(p->e, round->header);
    for (uint32_t i = 0; i < header->phis.count; i++) {
        Ref phi = header->phis.at[i], entry = round->entry[i];
        unsigned bits = ir_bits(scratch, entry), lane = bits > 64 ? carrier_lane(p->e->f, header, phi) : bits;
        if (!round->steps[i]) {
            p->values[phi] = terms_symbol(&p->terms, p->fresh + i, bits);
            continue;
        }
        Ref moved = ranges_write(&p->ranges, count_plus(count_of(0), number, round->steps[i]), lane);
        p->values[phi] = bits > 64 ? ir_lanes(scratch, OP_ADD, lane, entry, ir_convert(scratch, OP_SPLAT, bits, moved))
                                   : ir_binary(scratch, OP_ADD, entry, moved);
    }
    p->stamp++;
}

static bool gap_in_round(Replay *p, const Round *round, Node test, int64_t number, Count *gap) {
    go_to_round(p, round, count_of(number));
    Ref x = replay_value(p, test.in[0]);
    Linear difference = linear_difference(p->terms.f, x, replay_value(p, test.in[1]));
    return ranges_read(&p->ranges, &difference, gap);
}

/* A guess at the round in which the loop ends, which the replay then checks. */
static bool find_last_round(Replay *p, const Round *round, Count *last) {
    const Block *block = editor_block(p->e, round->test);
    Node test = ir_node(p->e->f, block->values.at[0]);
    Count first, second;
    if (test.op < OP_EQ || test.op > OP_SLE || ir_bits(p->e->f, test.in[0]) > 64 ||
        !gap_in_round(p, round, test, 0, &first) || !gap_in_round(p, round, test, 1, &second))
        return false;
    int64_t closing = first.constant - second.constant;
    if (!closing || first.quotients % closing) return false;
    *last = (Count){first.quotients / closing, 0, first.constant / closing - 1};
    uint32_t leaving = editor_in_loop(p->e, round->header, block->succs.at[0]);
    for (unsigned tries = 0; tries < 3; tries++, last->constant++) {
        go_to_round(p, round, *last);
        if (ir_is(p->terms.f, replay_value(p, block->values.at[0]), !leaving)) return true;
    }
    return false;
}

/* An unrolled loop may keep a narrow index for each of its parts. */
static bool differs_only_in_index(const Func *f, const Linear *difference) {
    for (unsigned i = 0; i < difference->count; i++) {
        Op op = ir_op(f, difference->terms[i].node);
        if (op != OP_ZEXT && op != OP_SEXT) return false;
    }
    return !difference->is_lost && difference->count != 1;
}

unsigned replay_width(const Editor *e, uint32_t header, unsigned element_size, bool stores) {
    unsigned bytes = 0;
    Linear first = {0};
    Map seen = {0};
    for (uint32_t i = e->loops.position[header]; i < e->loops.end[header]; i++)
        VEC_EACH (statement, &editor_block(e, e->loops.order[i])->statements) {
            if (ir_op(e->f, statement->node) != (stores ? OP_STORE : OP_LOAD)) continue;
            Access access = alias_access(e->f, statement->node);
            Linear address = linear_of(e->f, access.address);
            if (!bytes) first = address;
            linear_add(&address, &first, -1);
            if (!differs_only_in_index(e->f, &address)) continue;
            uint64_t place = (uint64_t)address.constant +
                             (address.count ? (uint64_t)address.terms[address.count - 1].node << 32 : 0);
            unsigned known = map_get(&seen, place);
            if (access.bytes <= known) continue;
            map_put(e->arena, &seen, place, access.bytes);
            bytes += access.bytes - known;
        }
    return bytes / element_size;
}

static Ref carry(Replay *p, Ref carried, Count from, int64_t iterations) {
    p->failed |= iterations < 0 || iterations > (int64_t)(LEAST_QUOTIENT + 2) * p->region->width;
    for (; iterations > 0 && !p->failed; iterations--, from.constant++) carried = template_instance(p, from, carried);
    return carried;
}

static void carry_up_to(Replay *p, Count end) {
    Count missing = count_plus(end, p->done, -1);
    p->failed |= !count_is_constant(missing);
    p->carried = carry(p, p->carried, p->done, missing.constant);
    p->done = end;
}

/* The iteration with which the current round starts, by the nearest of its loads. */
static Count first_iteration(Replay *p, const Round *round) {
    Count lowest = {0, 0, INT32_MAX}, index;
    int64_t within;
    for (uint32_t i = p->e->loops.position[round->header]; i < p->e->loops.end[round->header]; i++)
        VEC_EACH (statement, &editor_block(p->e, p->e->loops.order[i])->statements) {
            Node n = ir_node(p->e->f, statement->node);
            if (n.op != OP_LOAD) continue;
            Ref nearest =
                ir_with(p->terms.f, OP_ADD, replay_value(p, n.in[0]), p->loaded[0].stride < 0 ? n.bits / 8U - 1 : 0);
            if (template_index(p, &p->loaded[0], nearest, &within, &index) && index.constant < lowest.constant)
                lowest = index;
        }
    return lowest;
}

/* Joins every lane of the carriers, whose values are given in the order of the header's phis. */
static Ref total_of(Replay *p, const Round *round, const Ref *values) {
    unsigned bits = ir_bits(p->terms.f, p->template.value);
    Ref total = 0;
    for (uint32_t i = 0; i < editor_block(p->e, round->header)->phis.count; i++)
        for (unsigned at = 0; !round->steps[i] && at < ir_bits(p->terms.f, values[i]); at += bits) {
            if (ir_bits(p->terms.f, values[i]) < bits || (total && !p->template.chain)) return fail(p, bits);
            Ref lane = terms_part(&p->terms, values[i], bits, at);
            total = total ? ir_binary(p->terms.f, p->template.chain, total, lane) : lane;
        }
    return total ? total : fail(p, bits);
}

static Ref *current_phis(Replay *p, uint32_t b) {
    const RefVec *phis = &editor_block(p->e, b)->phis;
    Ref *values = NEW(p->e->arena, Ref, phis->count);
    for (uint32_t i = 0; i < phis->count; i++) values[i] = p->values[phis->at[i]];
    return values;
}

/* Whether each lane only has terms added to it. */
static bool lanes_accumulate(Replay *p, const Round *round, const Ref *before, const Ref *after) {
    unsigned bits = ir_bits(p->terms.f, p->template.value);
    for (uint32_t i = 0; i < editor_block(p->e, round->header)->phis.count; i++)
        for (unsigned at = 0; !round->steps[i] && at < ir_bits(p->terms.f, before[i]); at += bits) {
            Chain chain = {0};
            terms_gather(&p->terms, &chain, p->template.chain, terms_part(&p->terms, after[i], bits, at), 1);
            Ref own = terms_normal(&p->terms, terms_part(&p->terms, before[i], bits, at));
            bool is_kept = false;
            VEC_EACH (term, &chain) is_kept |= term->node == own && term->scale == 1;
            if (!is_kept) return false;
        }
    return true;
}

/* Shows that every round but the last does the next `width` iterations. */
static void check_any_round(Replay *p, const Round *round, Count last, int64_t width) {
    Ranges outer = p->ranges;
    Count start = p->done;
    p->ranges.last_round = count_plus(last, count_of(1), -1);
    while (last.quotients && last.quotients * p->ranges.least + last.constant < 1) p->ranges.least++;
    go_to_round(p, round, (Count){.rounds = 1});
    const Ref *before = current_phis(p, round->header);
    Count first = p->done = count_plus(start, (Count){.rounds = 1}, width);
    for (uint32_t i = p->e->loops.position[round->header]; i < p->e->loops.end[round->header] && !p->failed; i++) {
        uint32_t b = p->e->loops.order[i];
        run_statements(p, b);
        p->failed |= successor(p, b, false) != (b == round->latch ? round->header : p->e->loops.order[i + 1]);
    }
    if (p->region->stores) {
        p->failed |= round->carriers.count || !count_equal(p->done, count_plus(first, count_of(width), 1));
    } else if (!p->failed) {
        const Ref *after = operands_from(p, round->latch, round->header);
        Ref expected = carry(p, total_of(p, round, before), first, width);
        p->failed |= !same(p, total_of(p, round, after), expected);
        p->failed = p->failed || (p->template.chain && !lanes_accumulate(p, round, before, after));
    }
    p->ranges = outer;
    p->done = count_plus(start, last, width);
}

/* The fresh symbols stand for what the skipped rounds added to each lane, or else for the carried value itself. */
static void resume_carrying(Replay *p, const Round *round) {
    Func *scratch = p->terms.f;
    Op op = p->template.chain;
    Ref *values = current_phis(p, round->header), added = total_of(p, round, values);
    if (!op) p->failed |= !same(p, total_of(p, round, round->entry), p->carried);
    p->carried = op ? ir_binary(scratch, op, p->carried, added) : added;
    for (uint32_t i = 0; op && i < editor_block(p->e, round->header)->phis.count; i++) {
        unsigned lane = ir_bits(scratch, added);
        bool is_whole = ir_bits(scratch, values[i]) == lane || (op >= OP_AND && op <= OP_XOR);
        if (!round->steps[i]) values[i] = ir_lanes(scratch, op, is_whole ? 0 : lane, round->entry[i], values[i]);
    }
    set_phis(p, round->header, values);
}

/* On entering a loop, goes to the start of its last round. A short loop is left to run. */
static void skip_rounds(Replay *p, uint32_t header) {
    Round round = {header, .entry = current_phis(p, header)};
    Count last;
    p->failed |= !survey_round(p, &round) || (p->is_learning && header != p->region->main);
    p->failed = p->failed || !find_last_round(p, &round, &last) || last.quotients < 0 ||
                last.quotients * p->ranges.least + last.constant < 0;
    if (p->failed) return;
    if (p->is_learning) {
        set_phis(p, header, round.entry);
        p->template.initial = round.carriers.count ? p->values[round.carriers.at[0]] : 0;
        p->ranges.last_round = count_plus(last, count_of(1), -1);
        go_to_round(p, &round, (Count){.rounds = 1});
        p->failed = !template_learn(p, &round.carriers);
        p->is_learning = p->failed;
        p->ranges.last_round = count_of(0);
        return;
    }
    set_phis(p, header, round.entry);
    if (!last.quotients && last.constant < FEWEST_SKIPPED_ROUNDS) return;
    if (!p->region->stores) carry_up_to(p, first_iteration(p, &round));
    if (!p->failed)
        check_any_round(p, &round, last, replay_width(p->e, header, p->region->element_size, p->region->stores));
    if (p->failed) return;
    p->fresh += editor_block(p->e, header)->phis.count;
    go_to_round(p, &round, last);
    p->fresh += editor_block(p->e, header)->phis.count;
    if (!p->region->stores) resume_carrying(p, &round);
}

static void check_outputs(Replay *p, uint32_t from, uint32_t to) {
    const Region *region = p->region;
    const Block *end = editor_block(p->e, to);
    if (!region->order)
        p->count = count_of(p->template.count = region->stores ? p->done.constant : p->reached.constant);
    if (!region->stores) carry_up_to(p, p->count);
    p->failed |= !count_equal(p->done, p->count) || (region->stores && !hazards_are_excluded(p));
    for (uint32_t i = 0; i < region->outputs.count && !p->failed; i++) {
        Ref r = region->outputs.at[i] ? region->outputs.at[i] : end->values.at[0];
        Ref value = region->outputs.at[i] && ir_op(p->e->f, r) == OP_PHI && ir_input(p->e->f, r, 2) == to
                        ? replay_value(p, ir_phi_operands(p->e->f, r)[ir_edge_from(end, from)])
                        : replay_value(p, r);
        if (p->failed || !template_check_output(p, i, value)) p->bad_output = i + 1;
        p->failed |= p->bad_output;
    }
    p->has_outputs = true;
}

static void run(Replay *p) {
    const Region *region = p->region;
    Editor *e = p->e;
    const Template *t = &p->template;
    bool was_learning = p->is_learning;
    p->stamp++;
    p->fresh = SYMBOL_FRESH;
    p->done = p->reached = count_of(0);
    p->lead = p->fork_count = 0;
    p->carried = t->chain ? terms_join(&p->terms, &(Chain){0}, t->chain, ir_bits(p->terms.f, t->value)) : t->initial;
    for (uint32_t from = region->entry; !p->failed && p->is_learning == was_learning;) {
        uint32_t to = successor(p, from, true);
        p->failed |= --p->steps_left < 0 || p->terms.gave_up;
        if (p->failed) return;
        if (to != region->exit) set_phis(p, to, operands_from(p, from, to));
        if (to != region->exit && e->loops.end[to] && !editor_in_loop(e, to, from)) skip_rounds(p, to);
        if (p->failed || p->is_learning != was_learning) return;
        if (to != region->exit) run_statements(p, to);
        if (to == region->exit || editor_block(e, to)->exit == EXIT_RETURN) {
            p->failed |= p->is_learning;
            if (!p->failed) check_outputs(p, from, to);
            return;
        }
        from = to;
    }
}

/* Counts through the outcomes of the forks, last fork first. */
static bool next_choices(Replay *p) {
    unsigned i = p->fork_count;
    while (i && p->choices >> (i - 1) & 1) i--;
    if (i) p->choices = (p->choices & ((1U << (i - 1)) - 1)) | 1U << (i - 1);
    return i;
}

/* A signed counter is taken to keep a little way from the ends of its range, since C does not let it wrap. */
static void set_base(Replay *p) {
    const Region *region = p->region;
    Func *scratch = p->terms.f;
    int64_t offset;
    Ref start = ir_base(p->e->f, region->low, &offset);
    unsigned bits = ir_bits(p->e->f, start);
    Ref base = ir_leaf(scratch, OP_GUARD, bits, start);
    bool is_signed = region_is_signed(region);
    p->ranges.base[0] = ir_resize(scratch, 32, base);
    p->ranges.base[1] = bits == 64 ? base : ir_convert(scratch, is_signed ? OP_SEXT : OP_ZEXT, 64, base);
    p->ranges.least_base = (is_signed ? MARGIN - (__int128)bit_at(bits - 1) : 0) - offset;
    p->ranges.most_base = (is_signed ? (__int128)bits_mask(bits - 1) - MARGIN : bits_mask(bits)) - offset;
    if (region->order == OP_NE) p->ranges.most_base *= 4; /* nothing says that it does not wrap */
    p->ranges.extent = count_plus(count_of(0), p->count, region->step);
}

/* A loop that went further would leave its objects, or the range of its counter. */
static void set_count(Replay *p, int64_t quotients, int64_t remainder) {
    const Region *region = p->region;
    const Func *f = p->e->f;
    p->count = (Count){quotients * region->width, 0, remainder};
    p->ranges = (Ranges){&p->terms, LEAST_QUOTIENT, LEAST_QUOTIENT};
    p->choices = 0;
    if (region->order) {
        uint64_t most = (f->word == 8 ? bit_at(47) : INT32_MAX) / region->element_size;
        unsigned bits = ir_bits(f, region->high);
        if (ir_is_const(f, region->low)) {
            most = MIN(most, bits_mask(bits - region_is_signed(region)) - (uint64_t)MAX(ir_signed(f, region->low), 0));
        } else {
            most = MIN(most, (bits_mask(bits) - (uint64_t)2 * MARGIN * region_is_signed(region)) / region->step);
            set_base(p);
        }
        if (quotients) p->ranges.most = ((int64_t)most - remainder) / region->width;
    }
    template_set_count(p);
}

bool replay_learn(Replay *p) {
    set_count(p, 1, 0);
    p->is_learning = true;
    do {
        p->failed = false;
        run(p);
    } while (p->is_learning && next_choices(p));
    return !p->is_learning && !p->terms.gave_up;
}

static bool holds_for(Replay *p, int64_t quotients, int64_t remainder) {
    set_count(p, quotients, remainder);
    do run(p);
    while (!p->failed && next_choices(p));
    return !p->failed && !p->terms.gave_up;
}

static bool holds_for_all_counts(Replay *p) {
    int64_t width = p->region->width;
    for (int64_t remainder = width; remainder-- > 0;)
        if (!holds_for(p, 1, remainder)) return false;
    for (int64_t count = 1; count < LEAST_QUOTIENT * width; count++)
        if (!holds_for(p, 0, count)) return false;
    return !p->region->is_unguarded || holds_for(p, 0, (int64_t)UINT32_MAX + 1);
}

bool replay_prove(Replay *p) {
    p->failed = p->has_outputs = false;
    p->bad_output = 0;
    if (!p->region->order) return holds_for(p, 0, 0);
    /* Two pointers that are compared for equality are whole elements apart. */
    for (p->slack = 0; p->slack < (p->region->order == OP_NE ? 1 : p->region->step); p->slack++)
        if (!holds_for_all_counts(p)) return false;
    return true;
}
