#include "undo/editor.h"

#include "ir/alias.h"
#include "ir/walk.h"
#include "opt/opt.h"

enum { STEPS_PER_NODE = 24, LARGEST_TRANSLATED = 12, GUARD_DISTANCE = 12, FARTHEST_LOAD = 20 };

Editor editor_start(Func *f, FactReader *facts) {
    Arena *a = f->arena;
    const U32Vec *successors = walk_successors(a, f);
    Editor e = {f, a, facts, loops_find(a, successors, f->blocks.count), .uses = ir_count_uses(f, a), f->nodes.count};
    e.dominators = dominators_find(a, successors, f->blocks.count, &e.loops);
    e.replacements = NEW(a, Ref, e.original);
    e.steps_left = STEPS_PER_NODE * ((int64_t)e.original + 256);
    e.homes.cap = e.original + e.original / 4;
    e.homes.at = NEW(a, uint32_t, e.homes.cap);
    for (uint32_t b = 0; b < f->blocks.count; b++)
        VEC_EACH (statement, &f->blocks.at[b].statements) e.homes.at[statement->node] = b;
    for (; e.homes.count < e.original; e.homes.count++) {
        Node n = ir_node(f, e.homes.count);
        uint32_t *home = &e.homes.at[e.homes.count];
        if (n.op == OP_PHI) *home = n.in[2];
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) *home = MAX(*home, e.homes.at[n.in[i]]);
    }
    return e;
}

/* Blocks come after their dominators, so of two that both dominate a use the later is the nearer. */
uint32_t editor_home(Editor *e, Ref r) {
    while (e->homes.count <= r) {
        Node n = ir_node(e->f, e->homes.count);
        uint32_t home = n.op == OP_PHI ? n.in[2] : 0;
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) home = MAX(home, e->homes.at[n.in[i]]);
        VEC_PUSH(e->arena, &e->homes, home);
    }
    return e->homes.at[r];
}

bool editor_is_known_before(Editor *e, Ref r, uint32_t block) {
    uint32_t home = editor_home(e, r);
    return home < block && dominates(&e->dominators, home, block);
}

void editor_replace(Editor *e, Ref old, Ref value) {
    REQUIRE(old < e->original && ir_bits(e->f, old) == ir_bits(e->f, value));
    if (old == value) return;
    e->replacements[old] = value;
    e->changed = true;
}

bool editor_is_fresh(const Editor *e, Ref load, uint32_t b, uint32_t index) {
    for (unsigned distance = 0; distance < FARTHEST_LOAD; distance++) {
        const Block *block = editor_block(e, b);
        for (; index-- > 0; distance++) {
            Ref r = block->statements.at[index].node;
            if (r == load) return true;
            if (distance > FARTHEST_LOAD || (r && alias_may_change(e->f, r, alias_access(e->f, load)))) return false;
        }
        if (block->preds.count != 1) break;
        b = block->preds.at[0];
        index = editor_block(e, b)->statements.count;
    }
    return false;
}

Ref editor_add_phi(Editor *e, uint32_t block, unsigned bits, const Ref *operands) {
    Func *f = e->f;
    Ref phi = ir_append(f, ir_pooled(f, OP_PHI, bits, operands, f->blocks.at[block].preds.count, block));
    VEC_PUSH(e->arena, &f->blocks.at[block].phis, phi);
    return phi;
}

Ref editor_insert(Editor *e, uint32_t block, uint32_t index, Node statement) {
    Ref r = ir_append(e->f, statement);
    editor_home(e, r);
    e->homes.at[r] = block;
    Block *b = editor_block(e, block);
    VEC_RESERVE(e->arena, &b->statements, 1);
    Statement *at = b->statements.at + index;
    Origin origin = index < b->statements.count ? at->origin : b->exit_origin;
    e->steps_left -= (b->statements.count - index) / 16;
    memmove(at + 1, at, (b->statements.count++ - index) * sizeof *at);
    *at = (Statement){r, origin};
    e->changed = true;
    return r;
}

static Ref translate(Editor *e, Ref r, uint32_t block, uint32_t edge, unsigned *budget) {
    Func *f = e->f;
    Node n = ir_node(f, r);
    if (editor_home(e, r) != block) return r;
    if (n.op == OP_PHI) return ir_phi_operands(f, r)[edge];
    if (!ir_is_pure(f, r) || !*budget) return 0;
    --*budget;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!(n.in[i] = translate(e, n.in[i], block, edge, budget))) return 0;
    return ir_fold(f, n);
}

Ref editor_along_edge(Editor *e, Ref r, uint32_t block, uint32_t edge) {
    unsigned budget = LARGEST_TRANSLATED;
    return translate(e, r, block, edge, &budget);
}

void editor_remove_edge(Editor *e, uint32_t from, uint32_t to) {
    Block *block = editor_block(e, to);
    uint32_t edge = ir_edge_from(block, from), last = --block->preds.count;
    block->preds.at[edge] = block->preds.at[last];
    VEC_EACH (phi, &block->phis) {
        ir_phi_operands(e->f, *phi)[edge] = ir_phi_operands(e->f, *phi)[last];
        e->f->nodes.at[*phi].in[1] = last;
    }
    e->changed = true;
}

Bound editor_bound(const Editor *e, Ref guard) {
    Node n = ir_node(e->f, guard);
    if (n.op == OP_NE && ir_is(e->f, n.in[1], 0)) return (Bound){OP_ULT, n.in[1], n.in[0]};
    return n.op == OP_SLT || n.op == OP_ULT ? (Bound){n.op, n.in[0], n.in[1]} : (Bound){0};
}

Ref editor_guard(Editor *e, uint32_t block) {
    uint32_t parent = e->dominators.parent[block];
    const Block *above = editor_block(e, parent);
    if (!block || above->exit != EXIT_BRANCH) return 0;
    VEC_EACH (pred, &editor_block(e, block)->preds)
        if (*pred != parent && (*pred >= e->loops.count || !dominates(&e->dominators, block, *pred))) return 0;
    return above->succs.at[0] == block ? above->values.at[0] : ir_unary(e->f, OP_NOT, above->values.at[0]);
}

uint32_t editor_guards(Editor *e, uint32_t block, Ref *guards, uint32_t most) {
    uint32_t count = 0;
    for (unsigned distance = 0; block && count < most && distance < GUARD_DISTANCE; distance++) {
        guards[count] = editor_guard(e, block);
        count += guards[count] != 0;
        block = e->dominators.parent[block];
    }
    return count;
}

/* A replaced node becomes an extension to its own width, which the copy folds away. */
Func *editor_finish(Editor *e) {
    Func *f = e->f;
    if (!e->changed) return f;
    VEC_EACH (block, &f->blocks) {
        uint32_t phis = 0, statements = 0;
        VEC_EACH (phi, &block->phis)
            if (!editor_is_replaced(e, *phi)) block->phis.at[phis++] = *phi;
        VEC_EACH (statement, &block->statements)
            if (statement->node && !editor_is_replaced(e, statement->node))
                block->statements.at[statements++] = *statement;
        block->phis.count = phis;
        block->statements.count = statements;
    }
    for (Ref r = 1; r < e->original; r++)
        if (e->replacements[r]) f->nodes.at[r] = (Node){OP_ZEXT, 0, ir_bits(f, r), {e->replacements[r]}};
    return opt_function(f);
}
