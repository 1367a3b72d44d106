/* `repnz scasb` with no limit is strlen. It would have to pass every byte of memory not to find the terminator. */
#include "undo/editor.h"

void undo_string_scans(Editor *e) {
    static const IntrinsicOperand text[] = {{32, "const void *"}, {64, "const void *"}},
                                  size[] = {{32, "size_t"}, {64, "size_t"}};
    static const Intrinsic lengths[] = {{"__builtin_strlen", .params = text, size, 1, 1, .reads_memory = true},
                                        {"__builtin_strlen", .params = text + 1, size + 1, 1, 1, .reads_memory = true}};
    Func *f = e->f;
    for (Ref r = 1; r < e->original; r++) {
        if (ir_op(f, r) != OP_RESULT || !e->uses[r]) continue;
        Ref call = ir_input(f, r, 0);
        const Intrinsic *intrinsic = ir_call_of(f, call)->intrinsic;
        if (!intrinsic || !intrinsic->name || strcmp(intrinsic->name, "find_in_bytes") != 0) continue;
        const Ref *operands = f->pool.at + ir_input(f, call, 0);
        Ref limit = operands[3];
        if (!ir_is(f, operands[2], 0) || !ir_is(f, limit, bits_mask(8 * f->word))) continue;
        f->calls.at[ir_input(f, call, 2)].intrinsic = &lengths[f->word == 8];
        f->nodes.at[call].in[1] = 2;
        for (Op op = OP_EQ; op <= OP_NE; op++) {
            Ref test = ir_binary(f, op, r, limit);
            if (test < e->original) editor_replace(e, test, ir_const(f, 1, op == OP_NE));
        }
    }
}
