/* What compilers know about the C library and make use of. */
#include "facts/library.h"
#include "undo/editor.h"

Ref library_returned_argument(const Func *f, Ref result) {

    Ref call = ir_op(f, result) == OP_RESULT ? ir_input(f, result, 0) : 0;
    const Signature *signature = call ? ir_call_of(f, call)->signature : NULL;
    return signature && library_returns_first(signature) ? f->pool.at[ir_input(f, call, 0) + 1] : 0;
}

/* `repnz scasb` with no limit is strlen. It would have to pass every byte of memory not to find the terminator. */
static void restore_length(Editor *e, Ref r) {
    static const IntrinsicOperand text[] = {{32, "const void *"}, {64, "const void *"}},
                                  size[] = {{32, "size_t"}, {64, "size_t"}};
    static const Intrinsic lengths[] = {{"__builtin_strlen", .params = text, size, 1, 1, .reads_memory = true},
                                        {"__builtin_strlen", .params = text + 1, size + 1, 1, 1, .reads_memory = true}};
    Func *f = e->f;
    Ref call = ir_input(f, r, 0);
    const Intrinsic *intrinsic = ir_call_of(f, call)->intrinsic;
    if (!intrinsic || !intrinsic->name || strcmp(intrinsic->name, "find_in_bytes") != 0) return;
    const Ref *operands = f->pool.at + ir_input(f, call, 0);
    Ref limit = operands[3];
    if (!ir_is(f, operands[2], 0) || !ir_is(f, limit, bits_mask(8 * f->word))) return;
    f->calls.at[ir_input(f, call, 2)].intrinsic = &lengths[f->word == 8];
    f->nodes.at[call].in[1] = 2;
    for (Op op = OP_EQ; op <= OP_NE; op++) {
        Ref test = ir_binary(f, op, r, limit);
        if (test < e->original) editor_replace(e, test, ir_const(f, 1, op == OP_NE));
    }
}

static bool is_table_of_classes(const Func *f, Ref r) {
    Ref result = ir_op(f, r) == OP_LOAD ? ir_input(f, r, 0) : 0;
    const Signature *signature =
        ir_op(f, result) == OP_RESULT ? ir_call_of(f, ir_input(f, result, 0))->signature : NULL;
    return signature && signature->prototype && strcmp(signature->prototype->name, "__ctype_b_loc") == 0;
}

/* Of an entry that isalpha and its kind test, compilers read only the byte that has the bit. */
static void widen_class(Editor *e, uint32_t block, uint32_t index) {
    Func *f = e->f;
    Ref load = editor_block(e, block)->statements.at[index].node;
    int64_t offset;
    Ref entry = ir_base(f, ir_input(f, load, 0), &offset);
    Node sum = ir_node(f, entry);
    if (sum.op != OP_ADD || (offset != 0 && offset != 1)) return;
    unsigned side = is_table_of_classes(f, sum.in[1]);
    if (!is_table_of_classes(f, sum.in[side]) || !(f->known[sum.in[!side]].zeros & 1)) return;
    Ref whole = editor_insert(e, block, index, (Node){OP_LOAD, 0, 16, {entry}});
    editor_replace(e, load, ir_extract(f, 8, whole, 8 * (unsigned)offset));
}

void undo_library(Editor *e) {
    for (uint32_t b = 0; b < e->f->blocks.count; b++)
        for (uint32_t i = editor_block(e, b)->statements.count; i-- > 0;) {
            Ref r = editor_block(e, b)->statements.at[i].node;
            if (ir_op(e->f, r) == OP_LOAD && ir_bits(e->f, r) == 8) widen_class(e, b, i);
        }
    for (Ref r = 1; r < e->original; r++) {
        if (ir_op(e->f, r) != OP_RESULT || !e->uses[r]) continue;
        restore_length(e, r);
        /* Taking a pointer back from memcpy saves a register, and costs the reader a second name for it. */
        Ref argument = library_returned_argument(e->f, r);
        if (argument && (e->uses[argument] > 1 || !op_info[ir_op(e->f, argument)].inputs) &&
            ir_bits(e->f, argument) == ir_bits(e->f, r))
            editor_replace(e, r, argument);
    }
}
