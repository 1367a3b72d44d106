/* A pure node is evaluated where it is used, and remembered until control next goes backward. Until then no block that
 * dominates an earlier use can run again, so nothing that the node depends on can change. */
#include "ir/interpret.h"

#include "base/map.h"
#include "ir/eval.h"
#include "ir/walk.h"

typedef struct {
    Value *at;
    uint32_t count;
} CallResults;

struct Interpreter {
    Arena *arena;
    const Func *f;
    PureWalk walk;
    Value *values;        /* for each node */
    CallResults *results; /* for each of f->calls */
    uint32_t *position;   /* for each block */
    Map arrival;          /* from an edge into a block with phis to its place among the predecessors, from 1 */
    bool *reached;
    VEC(Value) gathered;
    const Machine *machine;
    const Value *params;
    uint32_t param_count;
    Run run;
};

static void make_room_for_results(Interpreter *in) {
    const Func *f = in->f;
    VEC_EACH (n, &f->nodes) {
        if (n->op != OP_RESULT || ir_op(f, n->in[0]) != OP_CALL) continue;
        CallResults *results = &in->results[ir_input(f, n->in[0], 2)];
        results->count = MAX(results->count, n->in[2] + 1);
    }
    for (uint32_t i = 0; i < f->calls.count; i++) {
        CallResults *results = &in->results[i];
        if (f->calls.at[i].intrinsic) results->count = MAX(results->count, f->calls.at[i].intrinsic->result_count);
        results->at = NEW(in->arena, Value, results->count + 1);
    }
}

Interpreter *interpreter_new(Arena *a, const Func *f) {
    Interpreter *in = NEW(a, Interpreter, 1);
    *in = (Interpreter){a,
                        f,
                        walk_start(a, f),
                        NEW(a, Value, f->nodes.count),
                        NEW(a, CallResults, f->calls.count),
                        NEW(a, uint32_t, f->blocks.count),
                        .reached = NEW(a, bool, f->blocks.count)};
    make_room_for_results(in);
    const uint32_t *order = walk_blocks(a, f);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        in->position[order[b]] = b;
        const Block *block = &f->blocks.at[b];
        for (uint32_t i = 0; block->phis.count && i < block->preds.count; i++)
            map_put(a, &in->arrival, (uint64_t)block->preds.at[i] << 32 | b, i + 1);
    }
    return in;
}

Value interpreter_plain_leaf(const Func *f, Ref leaf) {
    switch (ir_op(f, leaf)) {
    case OP_ADDR: return value_of(ir_address(f, leaf));
    case OP_FRAME: return value_of((uint64_t)PLAIN_FRAME + (uint64_t)ir_offset(f, leaf));
    case OP_TLS: return value_of((uint64_t)PLAIN_TLS + (uint64_t)ir_offset(f, leaf));
    case OP_REST: return value_of((uint64_t)PLAIN_FRAME + (uint64_t)f->rest_offset);
    case OP_GUARD: return value_of(hash_mix(ir_input(f, leaf, 0) + 1));
    default: return value_of(0);
    }
}

static Value compute(const Interpreter *in, Ref r) {
    const Func *f = in->f;
    Node n = ir_node(f, r);
    unsigned count = op_info[n.op].inputs;
    if (n.op == OP_CONST) return value_of(ir_value(f, r));
    if (count && n.op != OP_RESULT) {
        Value inputs[3];
        for (unsigned i = 0; i < count; i++) inputs[i] = in->values[n.in[i]];
        return eval_node(f, n, inputs);
    }
    Value given;
    if (n.op == OP_RESULT)
        given = in->results[ir_input(f, n.in[0], 2)].at[n.in[2]];
    else if (n.op == OP_PARAM)
        given = n.in[0] < in->param_count ? in->params[n.in[0]] : value_of(0);
    else
        given = in->machine->leaf ? in->machine->leaf(in->machine->context, f, r) : interpreter_plain_leaf(f, r);
    return value_extract(&given, 0, n.bits);
}

static const Value *value_now(Interpreter *in, Ref r) {
    const RefVec *found = walk_pure(&in->walk, r);
    VEC_EACH (pure, found) {
        in->values[*pure] = compute(in, *pure);
        if (in->machine->computed) in->machine->computed(in->machine->context, in->f, *pure, in->values);
    }
    in->run.steps += found->count;
    return &in->values[r];
}

static const Value *gather(Interpreter *in, const Ref *operands, uint32_t count) {
    in->gathered.count = 0;
    for (uint32_t i = 0; i < count; i++) VEC_PUSH(in->arena, &in->gathered, *value_now(in, operands[i]));
    return in->gathered.at;
}

static bool division_traps(Node n, const Value *operands) {
    Value zero = {0}, least = {0}, ones;
    memset(&ones, 0xff, sizeof ones);
    ones = value_extract(&ones, 0, n.bits);
    least.u64[(n.bits - 1) / 64] = bit_at(n.bits - 1);
    if (memcmp(operands[1].u8, zero.u8, sizeof zero) == 0) return true;
    return (n.op == OP_SDIV || n.op == OP_SREM) && memcmp(operands[1].u8, ones.u8, sizeof ones) == 0 &&
           memcmp(operands[0].u8, least.u8, sizeof least) == 0;
}

static bool call(const Interpreter *in, Ref r, const Value *operands) {
    const Intrinsic *intrinsic = ir_call_of(in->f, r)->intrinsic;
    CallResults results = in->results[ir_input(in->f, r, 2)];
    memset(results.at, 0, results.count * sizeof(Value));
    if (intrinsic && intrinsic->evaluate) {
        intrinsic->evaluate(intrinsic, operands + 1, results.at);
        return true;
    }
    return in->machine->call && in->machine->call(in->machine->context, in->f, r, operands, results.at, results.count);
}

static bool access_memory(const Interpreter *in, Node n, const Value *operands, Value *result) {
    const Machine *m = in->machine;
    uint64_t first = operands[0].u64[0];
    if (n.op == OP_STORE) return m->store && m->store(m->context, first, ir_bits(in->f, n.in[1]) / 8, &operands[1]);
    Value given = {0};
    bool done = n.op == OP_LOAD ? m->load && m->load(m->context, first, n.bits / 8, &given)
                                : m->allocate && m->allocate(m->context, first, given.u64);
    *result = value_extract(&given, 0, n.bits);
    return done;
}

static bool end_run(Interpreter *in, RunEnd end, Ref statement) {
    in->run.end = end;
    in->run.statement = statement;
    return false;
}

/* This and the next give whether the run goes on. */
static bool execute(Interpreter *in, Ref r) {
    Node n = ir_node(in->f, r);
    uint32_t count;
    const Ref *sources = ir_operands(in->f, r, &count);
    const Value *operands = gather(in, sources, count);
    if (n.op == OP_CALL) return call(in, r, operands) || end_run(in, RUN_CALL_REFUSED, r);
    if (!(op_info[n.op].traits & MAY_TRAP))
        return access_memory(in, n, operands, &in->values[r]) || end_run(in, RUN_MEMORY_REFUSED, r);
    if (division_traps(n, operands)) return end_run(in, RUN_TRAPPED, r);
    in->values[r] = eval_node(in->f, n, operands);
    return true;
}

static int compare_case(const void *value, const void *option) {
    return COMPARE(*(const uint64_t *)value, ((const Case *)option)->value);
}

static bool choose_successor(Interpreter *in, const Block *block, uint32_t *next) {
    const Value *values = gather(in, block->values.at, block->values.count);
    if (in->machine->leaving) in->machine->leaving(in->machine->context, in->run.block, in->values);
    switch (block->exit) {
    case EXIT_JUMP: *next = block->succs.at[0]; return true;
    case EXIT_BRANCH: *next = block->succs.at[!values[0].u64[0]]; return true;
    case EXIT_SWITCH: {
        const Case *option =
            block->cases.count ? bsearch(values[0].u64, block->cases.at, block->cases.count, sizeof(Case), compare_case)
                               : NULL;
        if (option) *next = option->target;
        return option || end_run(in, RUN_STOPPED, 0);
    }
    case EXIT_RETURN:
        in->run.results = values;
        in->run.result_count = block->values.count;
        return end_run(in, RUN_RETURNED, 0);
    default: return end_run(in, RUN_STOPPED, 0);
    }
}

static void forget_pure_values(Interpreter *in) {
    if (++in->walk.round) return;
    memset(in->walk.met_in, 0, in->f->nodes.count * sizeof(uint32_t));
    in->walk.round = 1;
}

static void enter(Interpreter *in, uint32_t next) {
    const RefVec *phis = &in->f->blocks.at[next].phis;
    uint32_t arrival = phis->count ? map_get(&in->arrival, (uint64_t)in->run.block << 32 | next) - 1 : 0;
    in->gathered.count = 0;
    VEC_EACH (phi, phis)
        VEC_PUSH(in->arena, &in->gathered, *value_now(in, in->f->pool.at[ir_input(in->f, *phi, 0) + arrival]));
    for (uint32_t i = 0; i < phis->count; i++) in->values[phis->at[i]] = in->gathered.at[i];
    if (in->position[next] <= in->position[in->run.block]) forget_pure_values(in);
    in->run.block = next;
}

Run interpreter_run(Interpreter *in, const Machine *machine, const Value *params, uint32_t param_count,
                    uint64_t most_steps) {
    in->machine = machine;
    in->params = params;
    in->param_count = param_count;
    in->run = (Run){RUN_OUT_OF_STEPS, .reached = memset(in->reached, 0, in->f->blocks.count)};
    forget_pure_values(in);
    while (in->run.steps < most_steps) {
        const Block *block = &in->f->blocks.at[in->run.block];
        in->reached[in->run.block] = true;
        in->run.steps += 1 + block->phis.count + block->statements.count;
        VEC_EACH (statement, &block->statements)
            if (!execute(in, statement->node)) return in->run;
        uint32_t next = 0;
        if (!choose_successor(in, block, &next)) break;
        enter(in, next);
    }
    return in->run;
}
