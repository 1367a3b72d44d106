/* glibc's putc_unlocked and getc_unlocked are macros, which use the stream's buffer and call the library only when that
 * is full or empty. Where both ways then go on alike, the way with the call is kept, and calls the macro. */
#include "undo/editor.h"

enum { READ_POINTER = 1, WRITE_POINTER = 5, DEEPEST = 4 }; /* words into a FILE; each one's end follows it */

typedef struct {
    Editor *e;
    uint32_t test, slow, fast;
    Ref call, file, cursor;
    Ref character; /* that the fast way gives */
} Access;

static bool is_field(Func *f, Ref load, Ref file, unsigned word) {
    return ir_op(f, load) == OP_LOAD && ir_input(f, load, 0) == ir_with(f, OP_ADD, file, (uint64_t)word * f->word);
}

static bool is_still_there(const Access *a, Ref load) {
    return editor_is_fresh(a->e, load, a->test, editor_block(a->e, a->test)->statements.count);
}

/* Whether x after the call is y after the fast way. The compiler loads again what the call might have changed. */
static bool are_alike(const Access *a, Ref x, Ref y, unsigned depth) {
    Func *f = a->e->f;
    Node slow = ir_node(f, x), fast = ir_node(f, y);
    if (x == y) return true;
    if (slow.op == OP_RESULT) return slow.in[0] == a->call && y == ir_resize(f, slow.bits, a->character);
    if (ir_op(f, slow.in[0]) == OP_RESULT && (slow.op == OP_ZEXT || slow.op == OP_TRUNC))
        return ir_input(f, slow.in[0], 0) == a->call && y == ir_resize(f, slow.bits, a->character);
    if (!depth || slow.op != fast.op || slow.bits != fast.bits || slow.lane != fast.lane) return false;
    if (slow.op == OP_LOAD)
        return editor_home(a->e, x) == a->slow && (editor_home(a->e, y) == a->fast || is_still_there(a, y)) &&
               are_alike(a, slow.in[0], fast.in[0], depth - 1);
    unsigned inputs = op_info[slow.op].inputs;
    if (!ir_is_pure(f, x) || !inputs || (inputs < 3 && slow.in[2] != fast.in[2])) return false;
    for (unsigned i = 0; i < inputs; i++)
        if (!are_alike(a, slow.in[i], fast.in[i], depth - 1)) return false;
    return true;
}

static bool go_on_alike(const Access *a) {
    const Func *f = a->e->f;
    const Block *slow = editor_block(a->e, a->slow), *fast = editor_block(a->e, a->fast);
    for (uint32_t i = 1; i < slow->statements.count; i++)
        if (ir_op(f, slow->statements.at[i].node) != OP_LOAD) return false;
    if (slow->exit == EXIT_RETURN && !slow->values.count && fast->exit == EXIT_JUMP) {
        fast = editor_block(a->e, fast->succs.at[0]);
        if (fast->statements.count) return false;
    }
    if (slow->exit != fast->exit || slow->exit == EXIT_SWITCH || slow->values.count != fast->values.count) return false;
    for (uint32_t i = 0; i < slow->values.count; i++)
        if (!are_alike(a, slow->values.at[i], fast->values.at[i], DEEPEST)) return false;
    for (uint32_t i = 0; i < slow->succs.count; i++) {
        const Block *join = editor_block(a->e, slow->succs.at[i]);
        if (fast->succs.at[i] != slow->succs.at[i]) return false;
        VEC_EACH (phi, &join->phis) {
            const Ref *operands = ir_phi_operands(f, *phi);
            if (!are_alike(a, operands[ir_edge_from(join, a->slow)], operands[ir_edge_from(join, a->fast)], DEEPEST))
                return false;
        }
    }
    return true;
}

/* Whether the fast way steps the cursor, moves one byte through it, and otherwise only loads. `byte` is 0 to read. */
static bool uses_buffer(Access *a, Ref byte) {
    Func *f = a->e->f;
    unsigned steps = 0, moves = 0;
    VEC_EACH (statement, &editor_block(a->e, a->fast)->statements) {
        Node n = ir_node(f, statement->node);
        bool is_step =
            n.op == OP_STORE && n.in[0] == ir_input(f, a->cursor, 0) && n.in[1] == ir_with(f, OP_ADD, a->cursor, 1);
        bool is_move =
            n.in[0] == a->cursor && (byte ? n.op == OP_STORE && n.in[1] == byte : n.op == OP_LOAD && n.bits == 8);
        if (is_move) a->character = byte ? byte : statement->node;
        if (!is_step && !is_move && n.op != OP_LOAD) return false;
        steps += is_step;
        moves += is_move;
    }
    return steps == 1 && moves == 1;
}

static void call_macro(const Access *a, const LibraryMacro *macro, Ref argument) {
    static const IntrinsicOperand operands[2][2] = {{{32, "int"}, {32, "void *"}}, {{32, "int"}, {64, "void *"}}};
    Func *f = a->e->f;
    const IntrinsicOperand *own = operands[f->word == 8];
    Intrinsic intrinsic = {macro->name, macro->definition, .params = own + !argument, own, argument ? 2 : 1, 1, true,
                           true};
    Ref passed[] = {0, argument ? ir_resize(f, 32, argument) : a->file, a->file};
    f->calls.at[ir_input(f, a->call, 2)] = (Call){.intrinsic = COPY(f->arena, &intrinsic, 1)};
    memcpy(f->pool.at + ir_input(f, a->call, 0), passed, (1U + intrinsic.param_count) * sizeof(Ref));
    Block *test = editor_block(a->e, a->test);
    test->values.at[0] = ir_const(f, 1, test->succs.at[0] == a->slow);
    a->e->changed = true;
}

void undo_stream_access(Editor *e, uint32_t slow, const LibraryMacro *macro) {
    Func *f = e->f;
    const Block *block = editor_block(e, slow);
    Ref guard = block->preds.count == 1 ? editor_guard(e, slow) : 0;
    if (ir_op(f, guard) != OP_ULE) return;
    const U32Vec *ways = &editor_block(e, block->preds.at[0])->succs;
    Access a = {e, block->preds.at[0], slow, ways->at[ways->at[0] == slow], block->statements.at[0].node};
    uint32_t count;
    const Ref *operands = ir_operands(f, a.call, &count);
    Ref end = ir_input(f, guard, 0), argument = count == 3 ? operands[2] : 0;
    unsigned word = argument ? WRITE_POINTER : READ_POINTER;
    a.file = operands[1];
    a.cursor = ir_input(f, guard, 1);
    Ref byte = argument ? ir_resize(f, 8, argument) : 0;
    if (editor_block(e, a.fast)->preds.count == 1 && (!byte || ir_resize(f, ir_bits(f, argument), byte) == argument) &&
        is_field(f, a.cursor, a.file, word) && is_field(f, end, a.file, word + 1) && is_still_there(&a, a.cursor) &&
        is_still_there(&a, end) && uses_buffer(&a, byte) && go_on_alike(&a))
        call_macro(&a, macro, argument);
}
