#include "opt/unmask/memory.h"

#include "ir/alias.h"

static void remember(Remembered *known, Ref address, Ref value) {
    if (known->count == MOST_REMEMBERED) memmove(known->at, known->at + 1, --known->count * sizeof known->at[0]);
    known->at[known->count].address = address;
    known->at[known->count++].value = value;
}

Ref memory_load(const Func *f, Remembered *known, Ref address, Ref load) {
    for (unsigned i = 0; i < known->count; i++)
        if (known->at[i].address == address && ir_bits(f, known->at[i].value) == ir_bits(f, load))
            return known->at[i].value;
    remember(known, address, load);
    return load;
}

void memory_store(const Func *f, Remembered *known, Ref address, Ref value) {
    unsigned kept = 0;
    for (unsigned i = 0; i < known->count; i++)
        if (!alias_may_overlap(f, (Access){address, ir_bits(f, value) / 8},
                               (Access){known->at[i].address, ir_bits(f, known->at[i].value) / 8}))
            known->at[kept++] = known->at[i];
    known->count = kept;
    remember(known, address, value);
}

static bool may_write(const Func *f, Ref statement, Node load, bool is_private) {
    Node n = ir_node(f, statement);
    if (n.op != OP_STORE) return !is_private && ir_has_effect(f, statement);
    if (is_private && ir_op(f, n.in[0]) != OP_FRAME) return false;
    return alias_may_overlap(f, alias_access(f, statement), (Access){load.in[0], load.bits / 8U});
}

/* The cell's value after the block. `unknown` is a load of it, which stands for a value that nothing shows. */
static Ref follow_block(Func *f, const Block *block, Ref value, Ref unknown, bool is_private, Map *aliases) {
    Node cell = ir_node(f, unknown);
    VEC_EACH (statement, &block->statements) {
        Node n = ir_node(f, statement->node);
        if (n.op == OP_LOAD && n.in[0] == cell.in[0] && n.bits == cell.bits && value != unknown)
            map_put(f->arena, aliases, statement->node, value);
        if (n.op == OP_STORE && n.in[0] == cell.in[0] && ir_bits(f, n.in[1]) == cell.bits)
            value = n.in[1];
        else if (may_write(f, statement->node, cell, is_private))
            value = unknown;
    }
    return value;
}

void memory_follow_cell(Func *f, Ref load, bool is_private, Map *aliases) {
    Ref unknown = ir_append(f, ir_node(f, load)), *leaving = NEW(f->arena, Ref, f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const U32Vec *preds = &f->blocks.at[b].preds;
        Ref value = preds->count > 1 ? ir_append(f, ir_pooled(f, OP_PHI, ir_bits(f, load), NULL, preds->count, b))
                    : preds->count   ? leaving[preds->at[0]]
                                     : unknown;
        leaving[b] = follow_block(f, &f->blocks.at[b], value, unknown, is_private, aliases);
    }
    for (Ref phi = unknown + 1; phi < f->nodes.count; phi++) {
        Node n = ir_node(f, phi);
        for (uint32_t i = 0; i < n.in[1]; i++) f->pool.at[n.in[0] + i] = leaving[f->blocks.at[n.in[2]].preds.at[i]];
    }
}
