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

Ref memory_address(const Func *f, const Map *aliases, Ref access) {
    Ref address = ir_input(f, access, 0), alias = map_get(aliases, address);
    return ir_op(f, alias) == OP_FRAME ? alias : address;
}

static Ref cell_holding(const Func *f, Ref address) {
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op == OP_STORE && n.in[1] == address && ir_op(f, n.in[0]) == OP_FRAME) return n.in[0];
        }
    return 0;
}

Ref memory_follow_pointer(const Func *f, Ref address, Map *aliases) {
    Access holder = {cell_holding(f, address), f->word};
    RefVec loads = {0};
    if (!holder.address) return 0;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op == OP_LOAD && n.in[0] == holder.address && n.bits == 8 * f->word)
                VEC_PUSH(f->arena, &loads, statement->node);
            if (n.op != OP_STORE || ir_op(f, n.in[0]) != OP_FRAME || (n.in[0] == holder.address && n.in[1] == address))
                continue;
            if (alias_may_overlap(f, alias_access(f, statement->node), holder)) return 0;
        }
    VEC_EACH (load, &loads) map_put(f->arena, aliases, *load, address);
    return loads.count ? loads.at[0] : 0;
}

static bool may_write(const Func *f, Ref statement, Node n, Node load, bool is_private) {
    if (n.op != OP_STORE) return !is_private && ir_has_effect(f, statement);
    if (is_private && ir_op(f, n.in[0]) != OP_FRAME) return false;
    return alias_may_overlap(f, (Access){n.in[0], ir_bits(f, n.in[1]) / 8}, (Access){load.in[0], load.bits / 8U});
}

/* The cell's value after the block. `unknown` is a load of it, which stands for a value that nothing shows. */
static Ref follow_block(Func *f, const Block *block, Ref value, Ref unknown, bool is_private, Map *aliases) {
    Node cell = ir_node(f, unknown);
    VEC_EACH (statement, &block->statements) {
        Node n = ir_node(f, statement->node);
        if (n.op == OP_LOAD || n.op == OP_STORE) n.in[0] = memory_address(f, aliases, statement->node);
        if (n.op == OP_LOAD && n.in[0] == cell.in[0] && n.bits == cell.bits && value != unknown)
            map_put(f->arena, aliases, statement->node, value);
        if (n.op == OP_STORE && n.in[0] == cell.in[0] && ir_bits(f, n.in[1]) == cell.bits)
            value = n.in[1];
        else if (may_write(f, statement->node, n, cell, is_private))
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
