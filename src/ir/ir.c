#include "ir/ir.h"

#include "base/map.h"
#include "ir/eval.h"
#include "ir/fold.h"

#define AS_INFO(name, text, inputs, traits) {text, inputs, traits},
const OpInfo op_info[OP_COUNT] = {OPS(AS_INFO)};

enum { FIRST_CAPACITY = 256, MOST_NODES = 1 << 25 };

Func *ir_new(Arena *a, unsigned word, uint64_t base, uint64_t address) {
    Func *f = NEW(a, Func, 1);
    *f = (Func){
        .arena = a, .word = word, .base = base, .address = address, .frame_alignment = 16, .rest_from = INT32_MAX};
    f->interned.cap = 2 * FIRST_CAPACITY;
    f->interned.slots = NEW(a, Ref, f->interned.cap);
    VEC_RESERVE(a, &f->pool, FIRST_CAPACITY);
    ir_append(f, (Node){OP_NONE});
    return f;
}

static void grow_nodes(Func *f) {
    if (f->nodes.count >= MOST_NODES) err_raise(ERR_BUDGET, "the function has too many operations");
    VEC_RESERVE(f->arena, &f->nodes, FIRST_CAPACITY);
    KnownBits *known = arena_reserve(f->arena, f->nodes.cap, sizeof *known);
    f->known = f->nodes.count ? memcpy(known, f->known, f->nodes.count * sizeof *known) : known;
}

Ref ir_append(Func *f, Node n) {
    if (f->nodes.count == f->nodes.cap) grow_nodes(f);
    f->known[f->nodes.count] = (KnownBits){~bits_mask(n.bits), 0};
    f->nodes.at[f->nodes.count] = n;
    return f->nodes.count++;
}

static Ref *interned_slot(const Func *f, Node n) {
    uint64_t halves[2];
    memcpy(halves, &n, sizeof n);
    uint32_t mask = f->interned.cap - 1;
    for (uint32_t i = (uint32_t)((halves[0] * 0x9e3779b97f4a7c15 + halves[1] * 0xc2b2ae3d27d4eb4f) >> 37);; i++) {
        Ref *slot = &f->interned.slots[i & mask];
        if (!*slot || memcmp(&f->nodes.at[*slot], halves, sizeof n) == 0) return slot;
    }
}

static void grow_interned(Func *f) {
    const Ref *old = f->interned.slots;
    uint32_t old_cap = f->interned.cap;
    f->interned.cap *= 4;
    f->interned.slots = NEW(f->arena, Ref, f->interned.cap);
    for (uint32_t i = 0; i < old_cap; i++)
        if (old[i]) *interned_slot(f, ir_node(f, old[i])) = old[i];
}

Ref ir_find(const Func *f, Node n) { return *interned_slot(f, n); }

Ref ir_intern_known(Func *f, Node n, KnownBits known) {
    Ref *slot = interned_slot(f, n);
    if (*slot) return *slot;
    Ref r = *slot = ir_append(f, n);
    f->known[r] = known;
    if (++f->interned.count > f->interned.cap / 2) grow_interned(f);
    return r;
}

Ref ir_intern(Func *f, Node n) { return ir_intern_known(f, n, fold_known_bits(f, n)); }

Node ir_pooled(Func *f, Op op, unsigned bits, const Ref *operands, uint32_t count, uint32_t third) {
    Node n = {op, 0, bits, {f->pool.count, count, third}};
    VEC_RESERVE(f->arena, &f->pool, count);
    for (uint32_t i = 0; i < count; i++) f->pool.at[f->pool.count++] = operands ? operands[i] : 0;
    return n;
}

uint32_t ir_add_block(Func *f) {
    VEC_PUSH(f->arena, &f->blocks, (Block){0});
    return f->blocks.count - 1;
}

void ir_add_edge(Func *f, uint32_t from, uint32_t to) {
    VEC_PUSH(f->arena, &f->blocks.at[from].succs, to);
    VEC_PUSH(f->arena, &f->blocks.at[to].preds, from);
}

bool ir_safe_divisor(const Func *f, Ref divisor) {
    return ir_is_const(f, divisor) && ir_value(f, divisor) && (ir_bits(f, divisor) > 64 || ir_signed(f, divisor) != -1);
}

bool ir_is_pure(const Func *f, Ref r) {
    unsigned traits = op_info[ir_op(f, r)].traits;
    return traits & PURE && (!(traits & MAY_TRAP) || ir_safe_divisor(f, ir_input(f, r, 1)));
}

/* A division that nothing uses goes, as it does in C. */
bool ir_has_effect(const Func *f, Ref statement) {
    if (ir_op(f, statement) != OP_CALL) return ir_op(f, statement) == OP_STORE;
    const Intrinsic *intrinsic = ir_call_of(f, statement)->intrinsic;
    return !intrinsic || intrinsic->has_effects || intrinsic->no_return;
}

bool ir_constant(const Func *f, Ref r, Value *value) {
    Node n = ir_node(f, r);
    if (n.op == OP_CONST) {
        *value = value_of(ir_value(f, r));
        return true;
    }
    /* A wide constant is a tree of pieces, at most four deep. Nothing else that is made of constants stays unfolded. */
    bool is_piece = n.op == OP_CONCAT || n.op == OP_ZEXT || (n.op == OP_INSERT && n.bits == 80 && n.in[2] == 64);
    if (n.bits <= 64 || !is_piece || (n.op == OP_INSERT && !ir_is_const(f, n.in[0]))) return false;
    Value inputs[2];
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!ir_constant(f, n.in[i], &inputs[i])) return false;
    *value = eval_node(f, n, inputs);
    return true;
}

const FrameObject *ir_frame_object(const Func *f, int32_t offset) {
    uint32_t low = 0, high = f->frame.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (f->frame.at[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low) return f->frame.count ? &f->frame.at[0] : NULL;
    const FrameObject *below = &f->frame.at[low - 1];
    if (low == f->frame.count) return below;
    return (int64_t)offset - below->offset - below->size <= (int64_t)below[1].offset - offset ? below : below + 1;
}

uint32_t *ir_count_uses(const Func *f, Arena *a) {
    uint32_t *uses = NEW(a, uint32_t, f->nodes.count);
    bool *live = NEW(a, bool, f->nodes.count);
    Ref *work = arena_reserve(a, f->nodes.count, sizeof(Ref));
    uint32_t waiting = 0;
    live[0] = true;
#define REACH(r) (live[r] ? (void)0 : (void)(live[r] = true, work[waiting++] = (r)))
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (ir_has_effect(f, statement->node)) REACH(statement->node);
        VEC_EACH (value, &block->values) {
            uses[*value]++;
            REACH(*value);
        }
    }
    while (waiting) {
        uint32_t count;
        const Ref *operands = ir_operands(f, work[--waiting], &count);
        for (uint32_t i = 0; i < count; i++) {
            uses[operands[i]]++;
            REACH(operands[i]);
        }
    }
#undef REACH
    uses[0] = 0;
    return uses;
}
