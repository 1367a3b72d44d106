/* An indirect jump inside a function becomes a switch on the index of its table, or, for a computed goto, on the
 * label's address.
 *
 * An interpreter repeats one jump at the end of every handler. All its copies lead to one added source block, which
 * holds the switch: otherwise edges and phis would grow with the square of the handlers, and so would the C. */
#include "x86/lift_function.h"

/* The entry's address is index * scale + bias from the table's start. */
typedef struct {
    Ref index;
    uint64_t scale, bias;
} TableIndex;

static TableIndex table_index(Func *f, Ref entry, const CodeBlock *block) {
    Ref variable = ir_op(f, entry) == OP_ADD ? ir_input(f, entry, 0) : ir_const(f, ir_bits(f, entry), 0);
    Ref fixed = ir_op(f, entry) == OP_ADD ? ir_input(f, entry, 1) : entry;
    if (ir_op(f, fixed) != OP_ADDR && !(ir_is_const(f, fixed) && ir_value(f, fixed) >= f->base && f->base))
        return (TableIndex){ir_binary(f, OP_SUB, entry, ir_addr(f, block->table, 0)), 1, 0};
    uint64_t bias = (ir_is_const(f, fixed) ? ir_value(f, fixed) : ir_address(f, fixed)) - block->table;
    bool is_scaled =
        ir_op(f, variable) == OP_SHL && ir_is(f, ir_input(f, variable, 1), trailing_zeros(block->entry_size));
    if (is_scaled && bias % block->entry_size == 0)
        return (TableIndex){ir_input(f, variable, 0), block->entry_size, bias};
    return (TableIndex){variable, 1, bias};
}

static int by_value(const void *x, const void *y) {
    return COMPARE(((const Case *)x)->value, ((const Case *)y)->value);
}

static bool is_same_jump(const Shape *shape, const CodeBlock *x, const CodeBlock *y) {
    return x->table == y->table && x->edge_count == y->edge_count && x->entry_size == y->entry_size &&
           !memcmp(shape->edges.at + x->first_edge, shape->edges.at + y->first_edge, x->edge_count * sizeof(uint32_t));
}

void lift_find_dispatchers(FunctionLifter *fl) {
    Arena *a = fl->l.f->arena;
    const Shape *shape = fl->shape;
    Map first_with = {0};
    for (uint32_t b = 0; b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        if (block->end != END_SWITCH || fl->insns.at[fl->ranges[b].end - 1].flow == FLOW_NEXT) continue;
        uint64_t key = block->table << 20 ^ block->edge_count;
        uint32_t first = map_get(&first_with, key);
        if (!first--) {
            map_put(a, &first_with, key, b + 1);
        } else if (is_same_jump(shape, &shape->blocks.at[first], block)) {
            if (!fl->ranges[first].dispatcher) {
                VEC_PUSH(a, &fl->dispatchers, first);
                fl->ranges[first].dispatcher = shape->blocks.count + fl->dispatchers.count;
            }
            fl->ranges[b].dispatcher = fl->ranges[first].dispatcher;
        }
    }
}

static void switch_on(FunctionLifter *fl, const CodeBlock *block, TableIndex table, bool awaits) {
    Func *f = fl->l.f;
    VEC(Case) cases = {0};
    for (uint32_t i = 0; i < block->edge_count; i++) {
        uint32_t target = lift_edge(fl, block, i);
        uint64_t value =
            block->table ? (uint64_t)((int64_t)((uint64_t)i * block->entry_size - table.bias) / (int64_t)table.scale)
                         : fl->shape->blocks.at[target - 1].address;
        VEC_PUSH(f->arena, &cases, (Case){awaits && !i ? 0 : value & bits_mask(8 * f->word), target});
    }
    VEC_SORT(&cases, by_value);
    ssa_switch(fl->l.ssa, table.index, cases.at, cases.count);
}

static Ref entry_number(Func *f, TableIndex table, uint32_t entry_size) {
    if (table.scale == entry_size) return ir_with(f, OP_ADD, table.index, (uint64_t)((int64_t)table.bias / entry_size));
    return ir_with(f, OP_SHR, ir_with(f, OP_ADD, table.index, table.bias), trailing_zeros(entry_size));
}

void lift_switch(FunctionLifter *fl, const CodeBlock *block) {
    Lifter *l = &fl->l;
    bool awaits = l->insn->flow == FLOW_NEXT;
    TableIndex table = {awaits ? lift_await_jump(fl) : block->table ? 0 : lift_read(l, 0)};
    if (block->table) table = table_index(l->f, ssa_get(l->ssa, R_TABLE_ENTRY), block);
    if (!fl->ranges[fl->block].dispatcher) {
        switch_on(fl, block, table, awaits);
        return;
    }
    ssa_set(l->ssa, R_TABLE_ENTRY, block->table ? entry_number(l->f, table, block->entry_size) : table.index);
    ssa_jump(l->ssa, fl->ranges[fl->block].dispatcher);
}

void lift_dispatcher(FunctionLifter *fl, uint32_t index) {
    uint32_t first = fl->dispatchers.at[index];
    const CodeBlock *block = &fl->shape->blocks.at[first];
    ssa_at(fl->l.ssa, (Origin)(fl->insns.at[fl->ranges[first].end - 1].address - fl->l.f->base));
    switch_on(fl, block, (TableIndex){ssa_get(fl->l.ssa, R_TABLE_ENTRY), block->entry_size}, false);
}
