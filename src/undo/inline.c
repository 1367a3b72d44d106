#include "undo/inline.h"

#include "undo/editor.h"

enum { MOST_CALLS = 256 };

typedef struct {
    Editor *e;
    Func *f;
    const Func *body;
    Ref call;
    Origin origin;
    uint32_t first; /* the block that the body's entry becomes */
    Ref *copies;
} Splice;

static bool fits(const Func *f, Ref call, const Func *body) {
    if (body->signature != ir_call_of(f, call)->signature || body->signature->variadic) return false;
    const uint32_t *uses = ir_count_uses(body, f->arena);
    bool returns = false;
    VEC_EACH (block, &body->blocks) returns |= block->exit == EXIT_RETURN;
    for (Ref r = 1; r < body->nodes.count; r++) {
        Op op = ir_op(body, r);
        if (uses[r] && (op == OP_FRAME || op == OP_REST || op == OP_GUARD || op == OP_ALLOCA)) return false;
    }
    return returns && !body->returns_twice && !body->warnings.count;
}

/* A body is small, so its expressions are shallow. */
static Ref copy_of(Splice *s, Ref r) {
    if (!r || s->copies[r]) return s->copies[r];
    Node n = ir_node(s->body, r);
    uint32_t count;
    if (n.op == OP_PARAM)
        return s->copies[r] = ir_resize(s->f, n.bits, ir_operands(s->f, s->call, &count)[1 + n.in[0]]);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = copy_of(s, n.in[i]);
    return s->copies[r] = ir_intern(s->f, n);
}

/* Statements and phis are made first and given their operands later, since loops lead back to them. */
static Ref placeholder(Splice *s, Ref r) {
    Node n = ir_node(s->body, r);
    if (n.op == OP_CALL) {
        VEC_PUSH(s->f->arena, &s->f->calls, *ir_call_of(s->body, r));
        VEC_LAST(&s->f->calls).is_tail = false;
    }
    if (op_info[n.op].traits & POOLED)
        n = ir_pooled(s->f, n.op, n.bits, NEW(s->f->arena, Ref, n.in[1]), n.in[1],
                      n.op == OP_CALL ? s->f->calls.count - 1 : s->first + n.in[2]);
    else
        memset(n.in, 0, op_info[n.op].inputs * sizeof n.in[0]);
    return s->copies[r] = ir_append(s->f, n);
}

static void give_operands(Splice *s, Ref r) {
    uint32_t count, same;
    const Ref *operands = ir_operands(s->body, r, &count);
    for (uint32_t i = 0; i < count; i++) {
        Ref copy = copy_of(s, operands[i]);
        ((Ref *)ir_operands(s->f, s->copies[r], &same))[i] = copy;
    }
}

static void copy_block(Splice *s, const Block *from) {
    Arena *a = s->f->arena;
    Block block = {.exit = from->exit, .origin = s->origin, .exit_origin = s->origin};
    VEC_EACH (phi, &from->phis) VEC_PUSH(a, &block.phis, placeholder(s, *phi));
    VEC_EACH (statement, &from->statements)
        VEC_PUSH(a, &block.statements, (Statement){placeholder(s, statement->node), s->origin});
    VEC_EACH (pred, &from->preds) VEC_PUSH(a, &block.preds, s->first + *pred);
    VEC_EACH (succ, &from->succs) VEC_PUSH(a, &block.succs, s->first + *succ);
    VEC_EACH (each, &from->cases) VEC_PUSH(a, &block.cases, (Case){each->value, s->first + each->target});
    uint32_t index = ir_add_block(s->f);
    s->f->blocks.at[index] = block;
}

/* Leaves what comes before the statement in the block, and gives a new one that has what comes after it. */
static uint32_t split_block(Func *f, uint32_t b, uint32_t index) {
    uint32_t rest = ir_add_block(f);
    Block *head = &f->blocks.at[b], *tail = &f->blocks.at[rest];
    Origin origin = head->statements.at[index].origin;
    uint32_t left = head->statements.count - index - 1;
    *tail = (Block){.statements = {COPY(f->arena, head->statements.at + index + 1, left), left, left},
                    .succs = head->succs,
                    head->exit,
                    head->values,
                    head->cases,
                    origin,
                    head->exit_origin};
    *head =
        (Block){head->phis, {head->statements.at, index, index}, head->preds, .exit = EXIT_JUMP, .origin = head->origin,
                origin};
    VEC_EACH (succ, &tail->succs)
        VEC_EACH (pred, &f->blocks.at[*succ].preds)
            if (*pred == b) *pred = rest;
    return rest;
}

static void join_returns(Splice *s, uint32_t rest) {
    Func *f = s->f;
    uint32_t result_count = s->body->signature->result_count;
    RefVec *results = NEW(f->arena, RefVec, result_count);
    for (uint32_t b = s->first; b < f->blocks.count; b++) {
        if (f->blocks.at[b].exit != EXIT_RETURN) continue;
        for (uint32_t i = 0; i < result_count; i++) VEC_PUSH(f->arena, &results[i], f->blocks.at[b].values.at[i]);
        f->blocks.at[b].values.count = 0;
        f->blocks.at[b].exit = EXIT_JUMP;
        ir_add_edge(f, b, rest);
    }
    for (Ref r = s->call + 1; r < s->e->original; r++)
        if (ir_op(f, r) == OP_RESULT && ir_input(f, r, 0) == s->call)
            editor_replace(s->e, r, editor_add_phi(s->e, rest, ir_bits(f, r), results[ir_input(f, r, 2)].at));
}

static void splice(Editor *e, uint32_t b, uint32_t index, const Func *body) {
    Func *f = e->f;
    Statement call = f->blocks.at[b].statements.at[index];
    uint32_t rest = split_block(f, b, index);
    Splice s = {e, f, body, call.node, call.origin, f->blocks.count, NEW(f->arena, Ref, body->nodes.count)};
    VEC_EACH (block, &body->blocks) copy_block(&s, block);
    for (uint32_t i = 0; i < body->blocks.count; i++) {
        const Block *block = &body->blocks.at[i];
        VEC_EACH (phi, &block->phis) give_operands(&s, *phi);
        VEC_EACH (statement, &block->statements) give_operands(&s, statement->node);
        VEC_EACH (value, &block->values) VEC_PUSH(f->arena, &f->blocks.at[s.first + i].values, copy_of(&s, *value));
    }
    ir_add_edge(f, b, s.first);
    join_returns(&s, rest);
    e->changed = true;
}

Func *inline_calls(Func *f, FactReader *facts, BodySource *source, void *context) {
    Editor e = editor_start(f, facts);
    unsigned budget = MOST_CALLS;
    for (uint32_t b = f->blocks.count; b--;)
        for (uint32_t i = f->blocks.at[b].statements.count; budget && i--;) {
            Ref call = f->blocks.at[b].statements.at[i].node;
            uint32_t count;
            Ref target = ir_op(f, call) == OP_CALL ? ir_operands(f, call, &count)[0] : 0;
            const FunctionFacts *callee =
                ir_op(f, target) == OP_ADDR ? facts_function(facts, ir_address(f, target)) : NULL;
            const Func *body = callee && callee->shape ? source(context, callee) : NULL;
            budget -= body != NULL;
            if (body && fits(f, call, body)) splice(&e, b, i, body);
        }
    return editor_finish(&e);
}
