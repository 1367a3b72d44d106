/* idioms.c: turns runs of stores back into what the source said: va_start, or stores of single fields. */
#include "cgen/idioms.h"

#include "cgen/generator.h"

enum { SAVE_AREA_SIZE = 176, SAVED_INTEGERS_SIZE = 48, LIST_SIZE = 24, NEARBY = 24 };

static const IntrinsicOperand list_operand = {64, "void *"};
const Intrinsic idiom_va_start = {"__builtin_va_start", .params = &list_operand, .param_count = 1, .has_effects = true};

Ref idioms_call(Func *f, const Intrinsic *intrinsic, const Ref *operands) {
    VEC_PUSH(f->arena, &f->calls, (Call){.intrinsic = intrinsic});
    return ir_append(f, ir_pooled(f, OP_CALL, 0, operands, intrinsic->param_count + 1U, f->calls.count - 1));
}

static bool is_frame_store(const Func *f, Ref r, int64_t from, int64_t to) {
    if (ir_op(f, r) != OP_STORE || ir_op(f, ir_input(f, r, 0)) != OP_FRAME) return false;
    return ir_offset(f, ir_input(f, r, 0)) >= from && ir_offset(f, ir_input(f, r, 0)) < to;
}

/* What va_start puts in the first word of the list: how much of the saved registers the named parameters took. */
static uint64_t first_offsets(const Signature *signature) {
    uint64_t integers = 0, floats = SAVED_INTEGERS_SIZE;
    for (uint32_t i = 0; i < signature->named_count; i++) {
        if (signature->params[i].reg == ON_STACK) continue;
        integers += signature->params[i].kind == SLOT_INTEGER ? 8 : 0;
        floats += signature->params[i].kind == SLOT_INTEGER ? 0 : 16;
    }
    return floats << 32 | integers;
}

/* Replaces the stores that fill an x86-64 va_list, of which statement `at` stores OP_REST. Gives the address of the
 * saved registers, or 0 if the stores are not the usual ones. */
static Ref restore_va_start(Func *f, Block *block, uint32_t at) {
    Statement *all = block->statements.at;
    int64_t list = (int64_t)ir_offset(f, ir_input(f, all[at].node, 0)) - 8;
    uint32_t first = at, last = at;
    while (first && at - first < NEARBY && ir_op(f, all[first - 1].node) == OP_STORE) first--;
    while (last + 1 < block->statements.count && last - at < NEARBY && ir_op(f, all[last + 1].node) == OP_STORE) last++;
    uint64_t offsets = first_offsets(f->signature);
    Ref saved = 0;
    bool has_offset = false;
    for (uint32_t i = first; i <= last; i++) {
        if (i == at || !is_frame_store(f, all[i].node, list, list + LIST_SIZE)) continue;
        int64_t field = ir_offset(f, ir_input(f, all[i].node, 0)) - list;
        Ref value = ir_input(f, all[i].node, 1);
        has_offset |= field == 0;
        if (field == 16 && ir_op(f, value) == OP_FRAME)
            saved = value;
        else if (field > 4 || !ir_is(f, value, offsets >> 8 * field & bits_mask(ir_bits(f, value))))
            return 0;
    }
    if (!saved || !has_offset) return 0;
    for (uint32_t i = first; i <= last; i++)
        if (is_frame_store(f, all[i].node, list, list + LIST_SIZE)) all[i].node = 0;
    all[at].node = idioms_call(f, &idiom_va_start, (Ref[]){0, ir_leaf(f, OP_FRAME, 64, (uint32_t)list)});
    return saved;
}

static bool saves_argument(const Func *f, Ref r, int64_t area) {
    if (!is_frame_store(f, r, area, area + SAVE_AREA_SIZE)) return false;
    Ref value = ir_input(f, r, 1);
    if (ir_op(f, value) == OP_ZEXT || ir_op(f, value) == OP_CONCAT || ir_op(f, value) == OP_INSERT)
        value = ir_input(f, value, ir_op(f, value) != OP_ZEXT);
    return ir_op(f, value) == OP_PARAM && ir_input(f, value, 0) >= f->signature->named_count;
}

void idioms_drop_removed(Block *block) {
    uint32_t kept = 0;
    VEC_EACH (statement, &block->statements)
        if (statement->node) block->statements.at[kept++] = *statement;
    block->statements.count = kept;
}

/* The compiler saves the registers again for va_start, so our copies can go if nothing else looks at them. */
static void drop_saved_arguments(Func *f, Ref saved) {
    uint32_t *uses = ir_count_uses(f, f->arena);
    int64_t area = ir_offset(f, saved), from = INT64_MAX, to = INT64_MIN;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            if (!saves_argument(f, statement->node, area)) continue;
            Node n = ir_node(f, statement->node);
            uses[n.in[0]]--;
            from = MIN(from, ir_offset(f, n.in[0]));
            to = MAX(to, (int64_t)ir_offset(f, n.in[0]) + ir_bits(f, n.in[1]) / 8);
        }
    if (uses[saved]) return;
    for (Ref r = 1; r < f->nodes.count; r++)
        if (uses[r] && ir_op(f, r) == OP_FRAME && ir_offset(f, r) >= from && ir_offset(f, r) < to) return;
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (saves_argument(f, statement->node, area)) statement->node = 0;
        idioms_drop_removed(block);
    }
}

/* If the list is all that is left in use of the object that held the saved registers, the rest of it can go. */
static void shrink_to_list(Func *f, const FrameObject *object) {
    const uint32_t *uses = ir_count_uses(f, f->arena);
    Ref only = 0;
    for (Ref r = 1; r < f->nodes.count; r++) {
        if (!uses[r] || ir_op(f, r) != OP_FRAME || ir_frame_object(f, ir_offset(f, r)) != object) continue;
        if (only) return;
        only = r;
    }
    for (Ref r = 1; only && r < f->nodes.count; r++) {
        bool is_start = ir_op(f, r) == OP_CALL && ir_call_of(f, r)->intrinsic == &idiom_va_start;
        if (is_start && f->pool.at[ir_input(f, r, 0) + 1] == only)
            f->frame.at[object - f->frame.at] = (FrameObject){ir_offset(f, only), LIST_SIZE};
    }
}

static void restore_variadic(Func *f) {
    Ref saved = 0;
    VEC_EACH (block, &f->blocks) {
        for (uint32_t i = 0; i < block->statements.count; i++) {
            Ref r = block->statements.at[i].node;
            if (!is_frame_store(f, r, INT32_MIN + 8, 0) || ir_op(f, ir_input(f, r, 1)) != OP_REST) continue;
            Ref area = restore_va_start(f, block, i);
            saved = area ? area : saved;
        }
        idioms_drop_removed(block);
    }
    if (!saved) return;
    drop_saved_arguments(f, saved);
    shrink_to_list(f, ir_frame_object(f, ir_offset(f, saved)));
}

/* Compilers join neighbouring stores into one of a vector. Gives its words, or false if it is a true vector. */
static bool find_words(Func *f, Ref value, Ref *words) {
    unsigned bits = f->word * 8;
    for (unsigned i = 0; i < 128 / bits; i++) {
        words[i] = ir_extract(f, bits, value, i * bits);
        Node n = ir_node(f, words[i]);
        if ((n.op == OP_TRUNC || n.op == OP_EXTRACT) && ir_bits(f, n.in[0]) > 64) return false;
    }
    return true;
}

static bool stores_vector(const Func *f, Ref r) {
    return ir_op(f, r) == OP_STORE && ir_bits(f, ir_input(f, r, 1)) >= 128;
}

static void restore_stores(Func *f, Block *block) {
    StatementVec statements = {0};
    for (uint32_t i = 0; i < block->statements.count; i++) {
        Statement statement = block->statements.at[i];
        Node n = ir_node(f, statement.node);
        Ref words[4];
        if (n.op == OP_STORE && ir_bits(f, n.in[1]) == 128 && find_words(f, n.in[1], words)) {
            for (unsigned k = 0; k < 16 / f->word; k++) {
                Ref address = ir_with(f, OP_ADD, n.in[0], (uint64_t)k * f->word);
                statement.node = ir_append(f, (Node){OP_STORE, 0, 0, {address, words[k]}});
                VEC_PUSH(f->arena, &statements, statement);
            }
        } else {
            VEC_PUSH(f->arena, &statements, statement);
        }
    }
    block->statements = statements;
}

/* New statements are numbered after all else. Nothing uses them, so nodes still come after their operands. */
void idioms_restore(Func *f) {
    if (f->signature->variadic && f->signature->named_count && f->word == 8) restore_variadic(f);

    VEC_EACH (block, &f->blocks) {
        bool has_vectors = false;
        VEC_EACH (statement, &block->statements) has_vectors |= stores_vector(f, statement->node);
        if (has_vectors) restore_stores(f, block);
    }
}
