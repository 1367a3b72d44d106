#include "ir/ir.h"

#include "base/map.h"
#include "base/sorted.h"
#include "ir/eval.h"
#include "ir/fold.h"

#define AS_INFO(name, text, inputs, traits) {text, inputs, traits},
const OpInfo op_info[OP_COUNT] = {OPS(AS_INFO)};

enum { FEWEST_NODES = 32, MOST_NODES = 1 << 25, SLOTS_PER_NODE = 4 };

Func *ir_new(Arena *a, unsigned word, uint64_t base, uint64_t address) {
    Func *f = NEW(a, Func, 1);
    *f = (Func){
        .arena = a, .word = word, .base = base, .address = address, .frame_alignment = 16, .rest_from = INT32_MAX};
    ir_expect(f, FEWEST_NODES);
    ir_append(f, (Node){OP_NONE});
    return f;
}

static void reserve_nodes(Func *f, uint32_t extra) {
    if (f->nodes.count >= MOST_NODES) err_raise(ERR_BUDGET, "the function has too many operations");
    if (f->nodes.count + extra <= f->nodes.cap) return;
    VEC_RESERVE(f->arena, &f->nodes, extra);
    KnownBits *known = arena_reserve(f->arena, f->nodes.cap, sizeof *known);
    f->known = f->nodes.count ? memcpy(known, f->known, f->nodes.count * sizeof *known) : known;
}

static inline Ref append(Func *f, Node n, KnownBits known) {
    if (__builtin_expect(f->nodes.count == f->nodes.cap, 0)) reserve_nodes(f, 1);
    Ref r = f->nodes.count++;
    f->known[r] = known;
    f->nodes.at[r] = n;
    return r;
}

Ref ir_append(Func *f, Node n) { return append(f, n, (KnownBits){~bits_mask(n.bits), 0}); }

/* The table is sparse, so that the first slot nearly always settles a search. */
static inline Ref *interned_slot(const Func *f, Node n) {
    uint64_t halves[2], held[2];
    memcpy(halves, &n, sizeof n);
    uint32_t mask = f->interned.cap - 1;
    for (uint32_t i = (uint32_t)((halves[0] * 0x9e3779b97f4a7c15 + halves[1] * 0xc2b2ae3d27d4eb4f) >> 37);; i++) {
        Ref *slot = &f->interned.slots[i & mask];
        memcpy(held, &f->nodes.at[*slot], sizeof n);
        uint64_t difference = (held[0] ^ halves[0]) | (held[1] ^ halves[1]);
        if (__builtin_expect(!(difference & -(uint64_t)(*slot != 0)), 1)) return slot;
    }
}

static void reserve_interned(Func *f, uint32_t count) {
    const Ref *old = f->interned.slots;
    uint32_t old_cap = f->interned.cap, cap = (uint32_t)bit_at(bit_length(SLOTS_PER_NODE * count - 1));
    if (cap <= old_cap) return;
    f->interned.slots = NEW(f->arena, Ref, f->interned.cap = cap);
    for (uint32_t i = 0; f->interned.count && i < old_cap; i++)
        if (old[i]) *interned_slot(f, ir_node(f, old[i])) = old[i];
}

void ir_expect(Func *f, uint32_t nodes) {
    nodes = MIN(nodes, MOST_NODES);
    reserve_nodes(f, nodes);
    reserve_interned(f, f->interned.count + nodes);
    VEC_RESERVE(f->arena, &f->pool, nodes);
}

Func *ir_copy(Arena *a, const Func *original) {
    Func *f = arena_copy(a, original, 1, sizeof *f);
    f->arena = a;
    VEC_MOVE(a, &f->nodes);
    f->known = COPY(a, f->known, f->nodes.count);
    f->interned.slots = COPY(a, f->interned.slots, f->interned.cap);
    VEC_MOVE(a, &f->pool);
    VEC_MOVE(a, &f->calls);
    VEC_MOVE(a, &f->frame);
    VEC_MOVE(a, &f->warnings);
    VEC_MOVE(a, &f->labels);
    ir_move_blocks(a, f);
    return f;
}

void ir_move_blocks(Arena *a, Func *f) {
    VEC_MOVE(a, &f->blocks);
    VEC_EACH (block, &f->blocks) {
        VEC_MOVE(a, &block->phis);
        VEC_MOVE(a, &block->statements);
        VEC_MOVE(a, &block->preds);
        VEC_MOVE(a, &block->succs);
        VEC_MOVE(a, &block->values);
        VEC_MOVE(a, &block->cases);
    }
}

void ir_discard(Func *f) {
    DISCARD(f->nodes.at, f->nodes.cap);
    DISCARD(f->known, f->nodes.cap);
    DISCARD(f->pool.at, f->pool.cap);
    DISCARD(f->blocks.at, f->blocks.cap);
    DISCARD(f->interned.slots, f->interned.cap);
}

/* An array has moved only if it has grown. */
static void *moved_back(Arena *a, void *items, uint32_t count, uint32_t cap, void *old, uint32_t old_cap, size_t size) {
    if (items == old) return items;
    arena_discard(old, old_cap, size);
    return memcpy(arena_reserve(a, cap, size), items, count * size);
}

void ir_move_back(Func *f, const Func *before) {
    Arena *a = f->arena = before->arena;
    uint32_t count = f->nodes.count, cap = f->nodes.cap, slots = f->interned.cap;
    f->nodes.at = moved_back(a, f->nodes.at, count, cap, before->nodes.at, before->nodes.cap, sizeof(Node));
    f->known = moved_back(a, f->known, count, cap, before->known, before->nodes.cap, sizeof(KnownBits));
    f->pool.at = moved_back(a, f->pool.at, f->pool.count, f->pool.cap, before->pool.at, before->pool.cap, sizeof(Ref));
    f->interned.slots =
        moved_back(a, f->interned.slots, slots, slots, before->interned.slots, before->interned.cap, sizeof(Ref));
}

Ref ir_find(const Func *f, Node n) { return *interned_slot(f, n); }

Ref ir_intern_known(Func *f, Node n, KnownBits known) {
    Ref *slot = interned_slot(f, n);
    if (*slot) return *slot;
    Ref r = *slot = append(f, n, known);
    if (++f->interned.count > f->interned.cap / SLOTS_PER_NODE) reserve_interned(f, 2 * f->interned.count);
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
    uint32_t low = COUNT_UP_TO(&f->frame, offset, offset);
    if (!low) return f->frame.count ? &f->frame.at[0] : NULL;
    const FrameObject *below = &f->frame.at[low - 1];
    if (low == f->frame.count) return below;
    return (int64_t)offset - below->offset - below->size <= (int64_t)below[1].offset - offset ? below : below + 1;
}
