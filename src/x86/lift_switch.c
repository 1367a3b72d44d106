/* An indirect jump inside a function becomes a switch on the index of its table, or, for a computed goto, on the
 * label's address. */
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

void lift_switch(FunctionLifter *fl, const CodeBlock *block) {
    Func *f = fl->l.f;
    bool awaits = fl->l.insn->flow == FLOW_NEXT;
    TableIndex table = {awaits ? lift_await_jump(fl) : block->table ? 0 : lift_read(&fl->l, 0)};
    if (block->table) table = table_index(f, ssa_get(fl->l.ssa, R_TABLE_ENTRY), block);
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
