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

/* The unnamed parameter that the statement puts in the area, or 0. */
static Ref saved_argument(const Func *f, Ref r, int64_t area) {
    if (!is_frame_store(f, r, area, area + SAVE_AREA_SIZE)) return 0;
    Ref value = ir_input(f, r, 1);
    if (ir_op(f, value) == OP_ZEXT || ir_op(f, value) == OP_CONCAT || ir_op(f, value) == OP_INSERT)
        value = ir_input(f, value, ir_op(f, value) != OP_ZEXT);
    return ir_op(f, value) == OP_PARAM && ir_input(f, value, 0) >= f->signature->named_count ? value : 0;
}

void idioms_drop_removed(Block *block) {
    uint32_t kept = 0;
    VEC_EACH (statement, &block->statements)
        if (statement->node) block->statements.at[kept++] = *statement;
    block->statements.count = kept;
}

static void remove_saves(Func *f, int64_t area) {
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (saved_argument(f, statement->node, area)) statement->node = 0;
        idioms_drop_removed(block);
    }
}

/* The compiler saves the registers again for va_start, so our copies can go if nothing else looks at them. */
static void drop_saved_arguments(Func *f, Ref saved) {
    uint32_t *uses = ir_count_uses(f, f->arena);
    int64_t area = ir_offset(f, saved), from = INT64_MAX, to = INT64_MIN;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            if (!saved_argument(f, statement->node, area)) continue;
            Node n = ir_node(f, statement->node);
            uses[n.in[0]]--;
            from = MIN(from, ir_offset(f, n.in[0]));
            to = MAX(to, (int64_t)ir_offset(f, n.in[0]) + ir_bits(f, n.in[1]) / 8);
        }
    if (uses[saved]) return;
    for (Ref r = 1; r < f->nodes.count; r++)
        if (uses[r] && ir_op(f, r) == OP_FRAME && ir_offset(f, r) >= from && ir_offset(f, r) < to) return;
    remove_saves(f, area);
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

/* Where the saved registers start, by the store of the first unnamed integer; INT64_MAX if there is none. */
static int64_t find_save_area(const Func *f) {
    VEC_EACH (statement, &f->blocks.at[0].statements) {
        Node n = ir_node(f, statement->node);
        if (!is_frame_store(f, statement->node, INT32_MIN, 0) || ir_op(f, n.in[1]) != OP_PARAM ||
            ir_input(f, n.in[1], 0) != f->signature->named_count || ir_bits(f, n.in[1]) != 64)
            continue;
        if (f->signature->params[f->signature->named_count].kind == SLOT_INTEGER)
            return ir_offset(f, n.in[0]) - (int64_t)(uint32_t)first_offsets(f->signature);
    }
    return INT64_MAX;
}

static int64_t saved_at(const Signature *signature, uint32_t param) {
    uint64_t offsets = first_offsets(signature);
    bool is_integer = signature->params[param].kind == SLOT_INTEGER;
    int64_t offset = (int64_t)(is_integer ? (uint32_t)offsets : offsets >> 32);
    for (uint32_t i = signature->named_count; i < param; i++)
        if ((signature->params[i].kind == SLOT_INTEGER) == is_integer) offset += is_integer ? 8 : 16;
    return offset;
}

/* Then the bytes are some variable that was given the arguments, and not where they were saved. */
static bool hands_on_or_writes(const Func *f, Ref statement, int64_t from, int64_t to) {
    uint32_t count;
    const Ref *operands = ir_operands(f, statement, &count);
    for (uint32_t i = 0; ir_op(f, statement) == OP_CALL && i < count; i++)
        if (ir_op(f, operands[i]) == OP_FRAME && ir_offset(f, operands[i]) >= from && ir_offset(f, operands[i]) < to)
            return true;
    return is_frame_store(f, statement, from, to);
}

/* An inlined va_arg reads the saved registers itself. It may as well read those that the C compiler saves. */
static void share_save_area(Func *f) {
    int64_t area = find_save_area(f), end = area;
    if (area == INT64_MAX) return;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Ref param = saved_argument(f, statement->node, area), address = ir_input(f, statement->node, 0);
            if (param && ir_offset(f, address) - area != saved_at(f->signature, ir_input(f, param, 0))) return;
            if (param) end = MAX(end, ir_offset(f, address) + 8L);
        }
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            if (!saved_argument(f, statement->node, area) && hands_on_or_writes(f, statement->node, area, end)) return;
    Ref start = ir_leaf(f, OP_FRAME, 64, (uint32_t)area);
    if (end < area + SAVED_INTEGERS_SIZE || !ir_count_uses(f, f->arena)[start]) return;
    remove_saves(f, area);
    for (Ref r = 1; r < f->nodes.count; r++)
        if (ir_op(f, r) == OP_FRAME && ir_offset(f, r) >= area && ir_offset(f, r) < end)
            f->nodes.at[r] = (Node){OP_REST, 0, 64, {(uint32_t)(1 + ir_offset(f, r) - area)}};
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

/* The same for two ints in a word.  */
static bool stores_halves(const Func *f, Node store) {
    Node value = ir_node(f, store.in[1]);
    return f->word == 8 && value.op == OP_CONCAT && value.bits == 64 && ir_op(f, store.in[0]) != OP_ADDR &&
           !ir_is(f, value.in[0], 0);
}

static bool stores_several(const Func *f, Ref r) {
    return ir_op(f, r) == OP_STORE && (ir_bits(f, ir_input(f, r, 1)) >= 128 || stores_halves(f, ir_node(f, r)));
}

static void add_store(Func *f, StatementVec *statements, Origin origin, Node store) {
    if (!stores_halves(f, store)) {
        VEC_PUSH(f->arena, statements, (Statement){ir_append(f, store), origin});
        return;
    }
    for (unsigned k = 0; k < 2; k++) {
        Node half = {OP_STORE, 0, 0, {ir_with(f, OP_ADD, store.in[0], 4L * k), ir_input(f, store.in[1], !k)}};
        VEC_PUSH(f->arena, statements, (Statement){ir_append(f, half), origin});
    }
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
                add_store(f, &statements, statement.origin, (Node){OP_STORE, 0, 0, {address, words[k]}});
            }
        } else if (n.op == OP_STORE && stores_halves(f, n)) {
            add_store(f, &statements, statement.origin, n);
        } else {
            VEC_PUSH(f->arena, &statements, statement);
        }
    }
    block->statements = statements;
}

void idioms_restore_variadic(Func *f) {
    if (!f->signature->variadic || !f->signature->named_count) return;
    restore_variadic(f);
    share_save_area(f);
}

/* New statements are numbered after all else. Nothing uses them, so nodes still come after their operands. */
void idioms_restore(Func *f) {
    VEC_EACH (block, &f->blocks) {
        bool has_vectors = false;
        VEC_EACH (statement, &block->statements) has_vectors |= stores_several(f, statement->node);
        if (has_vectors) restore_stores(f, block);
    }
}
