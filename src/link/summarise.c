#include "link/summarise.h"

#include "link/summariser.h"
#include "types/constraints.h"

enum { MOST_STACK_WORDS = 4096 };

static const Signature *probe_of(const Func *f, Ref node) {
    const Signature *signature = ir_op(f, node) == OP_CALL ? ir_call_of(f, node)->signature : NULL;
    return signature && signature->is_probe ? signature : NULL;
}

static bool is_probe_result(const Func *f, Ref r) { return ir_op(f, r) == OP_RESULT && probe_of(f, ir_input(f, r, 0)); }

uint32_t summarise_callee(const Summariser *s, Ref call) {
    uint32_t count;
    Ref target = ir_operands(s->f, call, &count)[0];
    return ir_op(s->f, target) == OP_ADDR ? map_get(&s->facts->function_index, ir_address(s->f, target)) : 0;
}

/* Compilers push any scratch register to keep the stack aligned. */
static bool may_be_padding(const Summariser *s, const FrameAccess *store) {
    const Func *f = s->f;
    if (!store->is_push) return false;
    if (ir_op(f, store->value) == OP_PARAM) return ir_input(f, store->value, 0) < s->abi->param_count;
    return is_probe_result(f, store->value) || ir_op(f, store->value) == OP_PHI;
}

/* What is stored on the stack counts as needed: it may be an argument that a probe did not see. */
static const uint16_t *certain_demand(const Summariser *s) {
    const Func *f = s->f;
    Demand d = demand_start(f);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements) {
            uint32_t count;
            if (!probe_of(f, statement->node)) continue;
            d.bits[statement->node] = 1;
            demand_add(&d, ir_operands(f, statement->node, &count)[0], DEMAND_ALL);
        }
        VEC_EACH (statement, &block->statements)
            if (ir_has_effect(f, statement->node)) demand_add(&d, statement->node, DEMAND_ALL);
        if (block->exit != EXIT_RETURN && block->values.count) demand_add(&d, block->values.at[0], DEMAND_ALL);
    }
    VEC_EACH (access, &s->report->accesses) {
        if (access->is_store && !may_be_padding(s, access)) demand_add(&d, access->value, DEMAND_ALL);
    }
    demand_spread(&d);
    return d.bits;
}

static bool makes_float(Node n) {
    unsigned traits = op_info[n.op].traits;
    return n.op == OP_ITOF || (traits & FLOATING && !(traits & COMPARES) && n.op != OP_FTOI);
}

static bool *find_floats(const Func *f) {
    bool *is_float = NEW(f->arena, bool, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++) {
        Node n = ir_node(f, r);
        is_float[r] |= makes_float(n);
        for (unsigned i = 0; op_info[n.op].traits & FLOATING && i < op_info[n.op].inputs; i++) is_float[n.in[i]] = true;
    }
    return is_float;
}

/* The part of a vector register that its last write was about. */
static Ref filled_part(const Func *f, Ref r) {
    for (;;) {
        Node n = ir_node(f, r);
        if (n.op == OP_ZEXT && n.bits > 32) {
            r = n.in[0];
            continue;
        }
        if (n.op != OP_CONCAT) return r;
        Node high = ir_node(f, n.in[0]);
        Op older = high.op == OP_EXTRACT ? ir_op(f, high.in[0]) : OP_NONE;
        bool is_stale = older == OP_PARAM || older == OP_RESULT || older == OP_PHI;
        if (!is_stale && !(makes_float(ir_node(f, filled_part(f, n.in[1]))) && !makes_float(high) && n.bits < 256))
            return r;
        r = n.in[1];
    }
}

static bool is_truth_value(const Func *f, Ref r) { return f->known[r].zeros == ~(uint64_t)1; }

/* Whether r is at times a small negative int, with zeros above it: an error code, or the outcome of a comparison. */
static bool is_small_negative(const Func *f, Ref r, unsigned depth) {
    Node n = ir_node(f, r);
    if (n.op == OP_CONST) return ir_value(f, r) >> 12 == UINT32_MAX >> 12;
    if (n.op == OP_SEXT) return n.bits == 32 && ir_bits(f, n.in[0]) == 1;
    if (n.op == OP_SUB) return n.bits == 32 && is_truth_value(f, n.in[0]) && is_truth_value(f, n.in[1]);
    if (n.op == OP_RESULT) {
        const Signature *signature = ir_call_of(f, n.in[0])->signature;
        const Prototype *prototype = signature && n.bits == 32 ? signature->prototype : NULL;
        return prototype && (strstr(prototype->name, "cmp") || strstr(prototype->name, "coll"));
    }
    if (!depth || (n.op != OP_ZEXT && n.op != OP_SELECT)) return false;
    return is_small_negative(f, n.in[n.op == OP_SELECT], depth - 1) ||
           (n.op == OP_SELECT && is_small_negative(f, n.in[2], depth - 1));
}

static Vertex describe(const Summariser *s, Ref r) {
    const Func *f = s->f;
    Vertex vertex = {level_of(s->demand[r]), .conviction = s->demand[r] ? FIRM : 0};
    Op op = ir_op(f, r);
    if (op == OP_PHI) return (Vertex){0}; /* its sources have the demand on it already */
    if (op == OP_UNDEF || op == OP_GUARD) vertex.flags = FLOW_GARBAGE | FLOW_LEFTOVER;
    if (op == OP_RESULT) vertex.refused = FLOW_OWN;
    if (op == OP_UNDEF || op == OP_GUARD || is_probe_result(f, r)) return vertex;
    vertex.flags = op == OP_RESULT ? FLOW_MEANT : ir_bits(f, r) == 80 ? FLOW_MEANT | FLOW_OWN : FLOW_OWN;
    if (ir_bits(f, r) == 64) {
        vertex.natural = level_of(f->known[r].zeros >> 32 == UINT32_MAX ? 32 : 64);
        if (is_small_negative(f, r, 3)) vertex.flags |= FLOW_NEGATIVE;
    }
    if (ir_bits(f, r) == 80) vertex.natural = level_of(80);
    if (ir_bits(f, r) < 128) return vertex;
    Ref part = filled_part(f, r);
    vertex.natural = ir_is(f, part, 0) ? level_of(32) : level_of(MAX(ir_bits(f, part), 32));
    if (ir_is_const(f, part) && ir_value(f, part)) vertex.natural = level_of(ir_value(f, part) >> 32 ? 64 : 32);
    if (ir_bits(f, part) <= 64 && (s->is_float[part] || ir_op(f, part) == OP_RESULT)) vertex.flags |= FLOW_SCALAR;
    return vertex;
}

static uint32_t vertex_for(Summariser *s, Ref r) {
    if (s->vertex_of[r]) return s->vertex_of[r];
    VEC_PUSH(s->f->arena, &s->flow.vertices, describe(s, r));
    VEC_PUSH(s->f->arena, &s->unexpanded, r);
    return s->vertex_of[r] = s->flow.vertices.count - 1;
}

static void add_edge(Summariser *s, uint32_t user, Ref source, uint32_t transfer) {
    VEC_PUSH(s->f->arena, &s->flow.edges, (Edge){user, vertex_for(s, source), transfer});
}

/* A vector register that is read and written back at another width is still a copy. */
static bool is_copy(const Func *f, Ref r, uint32_t index) {
    Node n = ir_node(f, r);
    return n.op == OP_PHI || (n.op == OP_TRUNC && n.bits == 128) || (n.op == OP_CONCAT && n.bits == 256 && index == 1);
}

static void expand(Summariser *s, Ref r) {
    const Func *f = s->f;
    if (is_probe_result(f, r)) return;
    uint32_t count;
    const Ref *operands = ir_operands(f, r, &count);
    for (uint32_t i = 0; i < count; i++) {
        Ref source = operands[i];
        if (is_copy(f, r, i)) {
            add_edge(s, s->vertex_of[r], source, EDGE_IDENTITY);
            continue;
        }
        if (!source || ir_is_const(f, source) || s->demand[source] >= MAX(ir_bits(f, source), 1)) continue;
        uint32_t transfer = 0;
        for (unsigned level = 1; level < LEVELS; level++)
            transfer |= (uint32_t)level_of(demand_on_operand(f, r, i, level_bits(level))) << 4 * level;
        add_edge(s, s->vertex_of[r], source, transfer);
    }
}

static uint8_t origin_of(const Summariser *s, Ref value) {
    const Func *f = s->f;
    value = ir_bits(f, value) == 128 ? filled_part(f, value) : value;
    if (ir_op(f, value) == OP_TRUNC) value = ir_input(f, value, 0);
    bool is_param = ir_op(f, value) == OP_PARAM && ir_input(f, value, 0) < s->abi->param_count;
    return is_param ? (uint8_t)(ir_input(f, value, 0) + 1) : 0;
}

static void add_site(Summariser *s, Ref call, const Signature *probe) {
    const Func *f = s->f;
    uint32_t count, words = 0;
    const Ref *values = ir_operands(f, call, &count) + 1;
    for (uint32_t i = 0; i < probe->param_count; i++) words += probe->params[i].reg == ON_STACK;
    uint32_t registers = probe->param_count - words, *word_vertices = NEW(f->arena, uint32_t, words);
    SiteArgument *arguments = NEW(f->arena, SiteArgument, registers);
    for (uint32_t i = 0; i < registers; i++) {
        uint32_t place = abi_find(s->abi->params, s->abi->param_count, probe->params[i].reg);
        arguments[i] = (SiteArgument){vertex_for(s, values[i]), (uint8_t)place, probe->params[i].deliberate,
                                      probe->params[i].format_arguments, origin_of(s, values[i])};
    }
    for (uint32_t i = 0; i < words; i++) word_vertices[i] = vertex_for(s, values[registers + i]);
    Site site = {ir_call_of(f, call)->site,
                 summarise_callee(s, call),
                 arguments,
                 word_vertices,
                 registers,
                 words,
                 .pops = probe->pops,
                 .is_tail = ir_call_of(f, call)->is_tail,
                 .variadic = probe->variadic};
    for (uint32_t i = 0; i < probe->result_count; i++) {
        if (!probe->results[i].deliberate) continue;
        VEC_PUSH(f->arena, &s->flow.vertices, (Vertex){level_of(80)});
        site.results[RESULT_STACKED_FLOAT] = s->flow.vertices.count - 1;
    }
    for (uint32_t i = 0; i < registers; i++) site.deliberate |= (uint32_t)arguments[i].deliberate << arguments[i].place;
    for (uint32_t i = MIN(words, UINT8_MAX); i--;) {
        uint8_t asked = probe->params[registers + i].format_arguments;
        if (!asked || (asked == 1 && site.format_words > 0)) continue;
        site.format_word = (uint8_t)(i + 1);
        site.format_words = asked - 1;
    }
    site.is_wild = !site.callee && (ir_op(f, values[-1]) == OP_ADDR || ir_is_const(f, values[-1]));
    if (!site.callee) site.holder = summarise_target(f, values[-1]);
    VEC_PUSH(f->arena, &s->flow.sites, site);
    s->site_of[call] = s->flow.sites.count;
}

static Ref unextended(const Func *f, Ref r) {
    while (ir_op(f, r) == OP_ZEXT || ir_op(f, r) == OP_TRUNC) r = ir_input(f, r, 0);
    return r;
}

/* An integer that no path sets is no result, whoever reads it. Nor is a second one that the first was copied from. */
static void rule_out_integers(Summariser *s) {
    const Func *f = s->f;
    Vertex *first = &s->flow.vertices.at[FIRST_RESULT + RESULT_INTEGER], *second = first + RESULT_SECOND_INTEGER;
    bool sets_first = false, sets_second = false, copies = false;
    VEC_EACH (block, &f->blocks) {
        if (block->exit != EXIT_RETURN) continue;
        Ref x = unextended(f, block->values.at[RESULT_INTEGER]),
            y = unextended(f, block->values.at[RESULT_SECOND_INTEGER]);
        sets_first |= ir_op(f, x) != OP_UNDEF;
        sets_second |= ir_op(f, y) != OP_UNDEF;
        copies |= x == y && !ir_is_const(f, x);
    }
    if (!sets_first) first->ignored = EVERY_CONVICTION;
    if (!sets_second) second->ignored = EVERY_CONVICTION;
    second->ruled_out |= !sets_second;
    if (copies && !(second->flags & FLOW_OWN) && f->word == 8) second->flags |= FLOW_GARBAGE;
}

static void add_returns(Summariser *s) {
    const Func *f = s->f;
    REQUIRE(s->flow.vertices.at);
    Unread unread = s->report->unread_at_return;
    for (uint32_t place = 0; place < s->abi->result_count; place++) {
        Vertex *result = &s->flow.vertices.at[FIRST_RESULT + place];
        Slot slot = s->abi->results[place];
        if (!(unread.on_some_path >> slot.reg & 1)) result->refused = FLOW_MEANT | FLOW_OWN;
        if (slot.bits == 80) continue; /* every push and pop writes the x87 registers, so there only the value tells */
        result->refused |= FLOW_OWN;
        if (unread.on_purpose >> slot.reg & 1) result->flags |= FLOW_MEANT | FLOW_OWN;
    }
    /* Its only returns may have lain behind opaque predicates. Then it gives nothing, not even garbage. */
    bool returns = false;
    VEC_EACH (block, &f->blocks) returns |= block->exit == EXIT_RETURN;
    for (uint32_t place = RESULT_SECOND_INTEGER; place < s->abi->result_count; place++)
        s->flow.vertices.at[FIRST_RESULT + place].ruled_out = !returns;
    if (returns && s->abi->platform == PLATFORM_SYSTEM_V) rule_out_integers(s);
    VEC_EACH (block, &f->blocks)
        for (uint32_t place = 0; block->exit == EXIT_RETURN && place < s->abi->result_count; place++) {
            if (ir_op(f, block->values.at[place]) == OP_UNDEF)
                s->flow.vertices.at[FIRST_RESULT + place].flags |= FLOW_GARBAGE | FLOW_LEFTOVER;
            else
                add_edge(s, FIRST_RESULT + place, block->values.at[place], EDGE_IDENTITY);
        }
}

static void attach_results(Summariser *s) {
    const Func *f = s->f;
    for (Ref r = 1; r < f->nodes.count; r++) {
        if (!is_probe_result(f, r) || !(s->demand[r] || s->vertex_of[r])) continue;
        Ref call = ir_input(f, r, 0);
        uint32_t place = abi_find(s->abi->results, RESULT_PLACES, probe_of(f, call)->results[ir_input(f, r, 2)].reg);
        uint32_t vertex = vertex_for(s, r), *slot = &s->flow.sites.at[s->site_of[call] - 1].results[place];
        if (*slot)
            s->flow.vertices.at[vertex].demand =
                MAX(s->flow.vertices.at[vertex].demand, s->flow.vertices.at[*slot].demand);
        *slot = vertex;
    }
}

/* Which of the integer argument registers end a register save area, as va_start has one filled. */
static uint32_t first_saved_integer(const Summariser *s) {
    const Func *f = s->f;
    int32_t area[MOST_REGISTER_PARAMS] = {0};
    VEC_EACH (access, &s->report->accesses) {
        uint32_t index = ir_input(f, access->value, 0);
        if (access->is_store && ir_op(f, access->value) == OP_PARAM && index < s->abi->integer_count && !area[index])
            area[index] = access->offset - (int32_t)(index * f->word);
    }
    uint32_t first = s->abi->integer_count;
    while (first > 1 && area[first - 1] && area[first - 1] == area[s->abi->integer_count - 1]) first--;
    return first;
}

/* Under Microsoft x64, va_start points into the home area, where the function has stored the registers up to the last.
 * Any other address there is that of a local. */
static void describe_home(Summariser *s) {
    FlowSummary *flow = &s->flow;
    int32_t home = (int32_t)s->abi->home, word = (int32_t)s->f->word, from = flow->open_arguments;
    bool stores_last = false;
    VEC_EACH (access, &s->report->accesses)
        stores_last |= access->is_store && access->offset == home - word && ir_op(s->f, access->value) == OP_PARAM &&
                       ir_input(s->f, access->value, 0) == s->abi->integer_count - 1;
    bool is_open = from >= home || (from >= word && stores_last);
    flow->named_integers = (uint8_t)((is_open ? MIN(from, home) : home) / word);
    flow->open_arguments = is_open ? MAX(from - home, 0) : -1;
}

/* A long double does not carry the padding of its slot, so the slot must hold nothing else. */
static bool is_read_whole(const SsaReport *report, const FrameAccess *number) {
    VEC_EACH (other, &report->accesses)
        if (!other->is_store && other->size != number->size &&
            other->offset + other->size > number->offset + number->size &&
            other->offset < number->offset + number->size)
            return false;
    return true;
}

static bool saves_vectors(const Summariser *s) {
    const Abi *abi = s->abi;
    unsigned saved = 0;
    VEC_EACH (access, &s->report->accesses) {
        uint32_t vector = ir_input(s->f, access->value, 0) - abi->integer_count;
        if (access->is_store && access->size == 16 && ir_op(s->f, access->value) == OP_PARAM &&
            vector < abi->vector_count)
            saved |= 1U << vector;
    }
    return !abi->by_position && saved >> (abi->vector_count - 1) % 32 & 1 &&
           s->flow.named_integers < abi->integer_count;
}

static void describe_stack_arguments(Summariser *s) {
    const Func *f = s->f;
    const SsaReport *report = s->report;
    FlowSummary *flow = &s->flow;
    uint32_t bytes = report->arguments_reach;
    flow->open_arguments = bytes ? -1 : report->arguments_escape;
    flow->stack_escapes = report->arguments_escape >= 0;

    flow->named_integers = (uint8_t)first_saved_integer(s);
    if (s->abi->home) describe_home(s);
    if (!flow->stack_escapes) summarise_pairs(s);
    summarise_adjoining(s);
    VEC_EACH (access, &report->accesses) {
        if (access->offset < 0) continue;
        bytes = MAX(bytes, (uint32_t)access->offset + access->size);
        bool is_float = access->size == 10 || (access->size == 8 && s->is_float[access->value] && !s->abi->home);
        if (is_float && !access->is_store && (access->size != 10 || is_read_whole(report, access)))
            VEC_PUSH(f->arena, &flow->wide_arguments, (WideArgument){access->offset, 8 * access->size, SLOT_FLOAT});
    }
    bytes -= MIN(bytes, s->abi->home);
    /* Where every va_arg was compiled to a plain read, only the saved vector registers show that it is variadic. */
    if (flow->open_arguments < 0 && saves_vectors(s))
        flow->open_arguments =
            report->arguments_escape >= 0 ? report->arguments_escape : (int32_t)align_up(bytes, f->word);
    flow->stack_words = MIN((bytes + f->word - 1) / f->word, MOST_STACK_WORDS);
}

static void add_parameters(Summariser *s) {
    const Func *f = s->f;
    uint32_t count = s->abi->param_count + s->flow.stack_words;
    for (uint32_t i = 0; i < FIRST_PARAM + count; i++) VEC_PUSH(f->arena, &s->flow.vertices, (Vertex){0});
    for (Ref r = 1; r < f->nodes.count; r++) {
        if (ir_op(f, r) != OP_PARAM || ir_input(f, r, 0) >= count) continue;
        s->vertex_of[r] = FIRST_PARAM + ir_input(f, r, 0);
        s->flow.vertices.at[s->vertex_of[r]] = (Vertex){level_of(s->demand[r]), .conviction = s->demand[r] ? FIRM : 0};
    }
    /* Arguments that stay in memory are loaded, and no parameter node shows it. */
    for (uint32_t word = 0; s->report->arguments_escape >= 0 && word < s->flow.stack_words; word++)
        s->flow.vertices.at[FIRST_PARAM + s->abi->param_count + word].demand = level_of(8 * f->word);
}

static const FlowSummary *kept_flow(Arena *keep, FlowSummary *flow) {
    VEC_MOVE(keep, &flow->vertices);
    VEC_MOVE(keep, &flow->edges);
    VEC_MOVE(keep, &flow->sites);
    VEC_MOVE(keep, &flow->reach_uses);
    VEC_MOVE(keep, &flow->wide_arguments);
    VEC_MOVE(keep, &flow->data_conditions);
    VEC_EACH (site, &flow->sites) {
        site->arguments = arena_copy(keep, site->arguments, site->argument_count, sizeof(SiteArgument));
        site->words = arena_copy(keep, site->words, site->word_count, sizeof(uint32_t));
    }
    return COPY(keep, flow, 1);
}

Summary summarise(SummaryArenas arenas, const Func *f, const SsaReport *report, const Facts *facts) {
    Summariser s = {f,
                    facts,
                    abi_of(facts->platform, f->word),
                    report,
                    .uses = ir_count_uses(f, f->arena),
                    .vertex_of = NEW(f->arena, uint32_t, f->nodes.count),
                    .site_of = NEW(f->arena, uint32_t, f->nodes.count),
                    .is_float = find_floats(f)};
    describe_stack_arguments(&s);
    s.demand = certain_demand(&s);
    add_parameters(&s);
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            if (probe_of(f, statement->node)) add_site(&s, statement->node, probe_of(f, statement->node));
    add_returns(&s);
    while (s.unexpanded.count) expand(&s, VEC_POP(&s.unexpanded));
    attach_results(&s);

    Summary summary = {.is_made = true};
    summarise_pointers(&s, &summary);
    summarise_reduce(&s);

    VEC_EACH (site, &s.flow.sites)
        if (site->callee && !site->repeated_results)
            VEC_PUSH(f->arena, &summary.callees, facts->functions.at[site->callee - 1].address);
    VEC_MOVE(arenas.keep, &summary.callees);
    VEC_MOVE(arenas.keep, &summary.data_uses);
    summary.flow = kept_flow(arenas.flow, &s.flow);
    summary.types = constraints_gather(arenas.keep, arenas.types, f, s.uses, facts);
    return summary;
}
