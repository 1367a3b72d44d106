/* What compilers know about the C library and make use of. */
#include "facts/library.h"
#include "ir/alias.h"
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

static const Prototype *prototype_of(const Func *f, Ref call) {
    const Signature *signature = ir_op(f, call) == OP_CALL ? ir_call_of(f, call)->signature : NULL;
    return signature ? signature->prototype : NULL;
}

static bool is_table_of_classes(const Func *f, Ref r) {
    Ref result = ir_op(f, r) == OP_LOAD ? ir_input(f, r, 0) : 0;
    const Prototype *prototype = ir_op(f, result) == OP_RESULT ? prototype_of(f, ir_input(f, result, 0)) : NULL;
    return prototype && strcmp(prototype->name, "__ctype_b_loc") == 0;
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

static void restore_stream_macro(Editor *e, uint32_t block) {
    const Func *f = e->f;
    Ref call = editor_block(e, block)->statements.at[0].node;
    const Prototype *prototype = prototype_of(f, call);
    Ref target = prototype && prototype->name[0] == '_' ? f->pool.at[ir_input(f, call, 0)] : 0;
    const FunctionFacts *callee = ir_op(f, target) == OP_ADDR ? facts_function(e->facts, ir_address(f, target)) : NULL;
    const LibraryMacro *macro = callee && callee->macros ? &library_macros[trailing_zeros(callee->macros)] : NULL;
    if (macro && macro->definition) undo_stream_access(e, block, macro);
}

/* The call that gives the same address on every way into the phi, as for errno; or 0. */
static Ref constant_call(const Editor *e, Ref r, unsigned *budget) {
    const Func *f = e->f;
    if (ir_op(f, r) == OP_RESULT) return alias_effect(f, ir_input(f, r, 0)) == EFFECT_CONSTANT ? ir_input(f, r, 0) : 0;
    if (ir_op(f, r) != OP_PHI || !*budget) return 0;
    --*budget;
    Ref found = 0;
    for (uint32_t i = 0; i < ir_input(f, r, 1); i++) {
        Ref operand = ir_phi_operands(f, r)[i];
        if (operand == r) continue;
        Ref call = constant_call(e, operand, budget);
        if (!call || (found && prototype_of(f, found) != prototype_of(f, call))) return 0;
        found = call;
    }
    return found;
}

static void repeat_constant_call(Editor *e, uint32_t block, Ref phi) {
    enum { MOST_PHIS = 6 };
    Func *f = e->f;
    Ref call = ir_bits(f, phi) == 8 * f->word ? constant_call(e, phi, &(unsigned){MOST_PHIS}) : 0;
    if (!call) return;
    Ref target = f->pool.at[ir_input(f, call, 0)];
    if (ir_op(f, target) != OP_ADDR) return;
    VEC_PUSH(f->arena, &f->calls, *ir_call_of(f, call));
    Ref again = editor_insert(e, block, 0, ir_pooled(f, OP_CALL, 0, &target, 1, f->calls.count - 1));
    editor_replace(e, phi, ir_result(f, ir_bits(f, phi), again, 0));
}

/* An instruction that sets a register's low byte leaves the rest, which a mask then hides. */
static void drop_stale_bits(Editor *e, Ref r) {
    Func *f = e->f;
    Node n = ir_node(f, r);
    for (unsigned side = 0; side < 2 && n.bits <= 64; side++) {
        Node insert = ir_node(f, n.in[side]);
        if (insert.op != OP_INSERT || insert.in[2] || ~f->known[n.in[!side]].zeros >> ir_bits(f, insert.in[1]))
            continue;
        editor_replace(e, r, ir_binary(f, OP_AND, ir_resize(f, n.bits, insert.in[1]), n.in[!side]));
    }
}

void undo_library(Editor *e) {
    for (uint32_t b = 1; e->f->calls.count && b < e->f->blocks.count; b++) {
        if (editor_block(e, b)->statements.count) restore_stream_macro(e, b);
        VEC_EACH (phi, &editor_block(e, b)->phis) repeat_constant_call(e, b, *phi);
    }
    for (uint32_t b = 0; e->f->calls.count && b < e->f->blocks.count; b++)
        for (uint32_t i = editor_block(e, b)->statements.count; i-- > 0;) {
            Ref r = editor_block(e, b)->statements.at[i].node;
            if (ir_op(e->f, r) == OP_LOAD && ir_bits(e->f, r) == 8) widen_class(e, b, i);
        }
    for (Ref r = 1; r < e->original; r++) {
        if (e->uses[r] && ir_op(e->f, r) == OP_AND) drop_stale_bits(e, r);
        if (ir_op(e->f, r) != OP_RESULT || !e->uses[r]) continue;
        restore_length(e, r);
        /* Taking a pointer back from memcpy saves a register, and costs the reader a second name for it. */
        Ref argument = library_returned_argument(e->f, r);
        if (argument && (e->uses[argument] > 1 || !op_info[ir_op(e->f, argument)].inputs) &&
            ir_bits(e->f, argument) == ir_bits(e->f, r))
            editor_replace(e, r, argument);
    }
}
