/* prepare.c: reshapes the graph so that it can leave SSA form. */
#include "cgen/generator.h"
#include "cgen/idioms.h"
#include "undo/conversions.h"

enum { MOST_COPIED_NODES = 4 };

/* Makes the edge from `from` to `old` lead to a block that `from` does not yet lead to. */
static void redirect(Func *f, uint32_t from, uint32_t old, uint32_t to) {
    Block *block = &f->blocks.at[from];
    VEC_EACH (succ, &block->succs)
        if (*succ == old) *succ = to;
    VEC_EACH (entry, &block->cases)
        if (entry->target == old) entry->target = to;
    VEC_PUSH(f->arena, &f->blocks.at[to].preds, from);
}

static uint32_t add_block_after(Func *f, uint32_t pred, ExitKind exit) {
    uint32_t b = ir_add_block(f);
    f->blocks.at[b].exit = exit;
    f->blocks.at[b].origin = f->blocks.at[b].exit_origin = f->blocks.at[pred].exit_origin;
    return b;
}

/* Whether r can be rebuilt for each edge into the block at little cost. */
static bool is_small(const Func *f, Ref r, unsigned *budget) {
    Node n = ir_node(f, r);
    if (!ir_is_pure(f, r) || !op_info[n.op].inputs || n.op == OP_RESULT) return true;
    if (!*budget) return false;
    --*budget;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!is_small(f, n.in[i], budget)) return false;
    return true;
}

static Ref along_edge(Func *f, Ref r, uint32_t block, uint32_t edge) {
    Node n = ir_node(f, r);
    if (n.op == OP_PHI && n.in[2] == block) return ir_phi_operands(f, r)[edge];
    if (!ir_is_pure(f, r) || n.op == OP_RESULT) return r;
    bool changed = false;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        Ref input = along_edge(f, n.in[i], block, edge);
        changed |= input != n.in[i];
        n.in[i] = input;
    }
    return changed ? ir_fold(f, n) : r;
}

/* Undoes the merging of returns: `r = x; goto out; ... out: return r;` becomes `return x;`. Branches that return the
 * same thing share a block, so that they can become one condition. */
static void spread_return(Func *f, uint32_t b) {
    Block block = f->blocks.at[b];
    if (block.exit != EXIT_RETURN || block.statements.count || !block.preds.count || block.values.count != 1) return;
    unsigned budget = MOST_COPIED_NODES;
    if (!block.phis.count || !is_small(f, block.values.at[0], &budget)) return;
    Map returner = {0};
    for (uint32_t i = 0; i < block.preds.count; i++) {
        Ref value = along_edge(f, block.values.at[0], b, i);
        uint32_t pred = block.preds.at[i], target = pred;
        if (f->blocks.at[pred].exit == EXIT_JUMP) {
            f->blocks.at[pred].exit = EXIT_RETURN;
            f->blocks.at[pred].succs.count = 0;
        } else {
            target = map_get(&returner, value);
            if (!target) map_put(f->arena, &returner, value, target = add_block_after(f, pred, EXIT_RETURN));
            redirect(f, pred, b, target);
        }
        f->blocks.at[target].values = (RefVec){0};
        VEC_PUSH(f->arena, &f->blocks.at[target].values, value);
    }
    f->blocks.at[b] = (Block){0};
}

static bool same_operands(const Func *f, const Block *block, uint32_t x, uint32_t y) {
    VEC_EACH (phi, &block->phis)
        if (ir_phi_operands(f, *phi)[x] != ir_phi_operands(f, *phi)[y]) return false;
    return true;
}

/* Gives each edge from a branch a block for its copies. Edges with the same copies share one. */
static void split_edges(Func *f, uint32_t b) {
    Block block = f->blocks.at[b];
    Map shared = {0}; /* hash of the operands -> the edge that was kept for them + 1 */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block.preds.count; i++) {
        uint32_t pred = block.preds.at[i];
        if (f->blocks.at[pred].exit != EXIT_JUMP) {
            uint64_t hash = pred >= b; /* edges that close a loop stay apart from those that enter it */
            VEC_EACH (phi, &block.phis) hash = hash_mix(hash * 31 + ir_phi_operands(f, *phi)[i]);
            uint32_t twin = map_get(&shared, hash);
            if (twin && same_operands(f, &block, twin - 1, i)) {
                redirect(f, pred, b, block.preds.at[twin - 1]);
                continue;
            }
            uint32_t middle = add_block_after(f, pred, EXIT_JUMP);
            VEC_PUSH(f->arena, &f->blocks.at[middle].succs, b);
            redirect(f, pred, b, middle);
            map_put(f->arena, &shared, hash, kept + 1);
            pred = middle;
        }
        VEC_EACH (phi, &block.phis) ir_phi_operands(f, *phi)[kept] = ir_phi_operands(f, *phi)[i];
        block.preds.at[kept++] = pred;
    }
    f->blocks.at[b].preds.count = kept;
    VEC_EACH (phi, &block.phis) f->nodes.at[*phi].in[1] = kept;
}

/* A call whose integer result is only truncated gives the narrow value itself. */
static Ref through_truncation(Func *f, const uint32_t *uses, Ref r) {
    Ref result = ir_input(f, r, 0);
    if (ir_op(f, result) != OP_RESULT || uses[result] != 1 || ir_bits(f, r) == 1) return r;
    Ref call = ir_input(f, result, 0);
    const Signature *signature = ir_call_of(f, call)->signature;
    if (!signature || signature->result_count != 1 || signature->results[0].kind != SLOT_INTEGER) return r;
    f->nodes.at[call].bits = ir_node(f, r).bits;
    f->known[call] = f->known[r];
    return call;
}

static Ref through_result(Func *f, Ref r) {
    if (ir_op(f, r) != OP_RESULT) return r;
    Ref call = ir_input(f, r, 0);
    const Call *c = ir_call_of(f, call);
    if ((c->intrinsic ? c->intrinsic->result_count : c->signature->result_count) != 1) return r;
    f->nodes.at[call].bits = ir_node(f, r).bits;
    f->known[call] = f->known[r];
    return call;
}

static void replace_operands(Func *f, const Ref *replacements, Ref r) {
    uint32_t count;
    Ref *operands = (Ref *)ir_operands(f, r, &count);
    for (uint32_t i = 0; i < count; i++) operands[i] = replacements[operands[i]];
}

static void drop_single_results(Func *f) {
    if (!f->calls.count) return;
    const uint32_t *uses = ir_count_uses(f, f->arena);
    Ref *replacements = NEW(f->arena, Ref, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++)
        if (uses[r]) replacements[r] = ir_op(f, r) == OP_TRUNC ? through_truncation(f, uses, r) : through_result(f, r);
    for (Ref r = 1; r < f->nodes.count; r++)
        if (uses[r] && ir_is_pure(f, r)) replace_operands(f, replacements, r);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (phi, &block->phis) replace_operands(f, replacements, *phi);
        VEC_EACH (statement, &block->statements) replace_operands(f, replacements, statement->node);
        VEC_EACH (value, &block->values) *value = replacements[*value];
    }
}

static void mark_unsigned_conversions(Func *f) {
    for (Ref r = 1; r < f->nodes.count; r++) {
        Ref operand = ir_op(f, r) == OP_SELECT ? conversions_unsigned_operand(f, r) : 0;
        if (operand) f->nodes.at[r] = (Node){ir_op(f, ir_input(f, r, 2)), 0, ir_bits(f, r), {operand, 0, true}};
    }
}

static bool has_atomics(const Func *f) {
    VEC_EACH (call, &f->calls) {
        const char *name = call->intrinsic ? call->intrinsic->name : NULL;
        if (name && (strstr(name, "atomic") || strstr(name, "sync") || strstr(name, "fence"))) return true;
    }
    return false;
}

void prepare_function(Generator *g) {
    Func *f = g->f;
    uint32_t original = f->blocks.count, edges = 0;
    VEC_EACH (block, &f->blocks) edges += block->phis.count ? block->preds.count : 0;
    VEC_REGROW(f->arena, &f->blocks, edges);
    for (uint32_t b = original; b-- > 1;) spread_return(f, b);
    for (uint32_t b = 0; b < original; b++)
        if (f->blocks.at[b].phis.count) split_edges(f, b);
    strings_restore(f, g->facts);
    if (f->word == 8 && g->facts->facts->platform == PLATFORM_SYSTEM_V) idioms_restore_variadic(f);
    idioms_restore(f);
    mark_unsigned_conversions(f);
    drop_single_results(f);
    g->is_concurrent = has_atomics(f);
    if (!g->is_concurrent && !f->returns_twice) order_stores(f);
    U32Vec *successors = NEW(g->arena, U32Vec, f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++) successors[b] = f->blocks.at[b].succs;
    g->loops = loops_find(g->arena, successors, f->blocks.count);
    g->dominators = dominators_find(g->arena, successors, f->blocks.count, &g->loops);
}
