#include "match/digest.h"

#include "base/loops.h"
#include "ir/walk.h"
#include "match/lists.h"

#include <xxhash.h>

/* Each pass tells apart the phis whose operands the pass before told apart. */
enum { PASSES = 2, LONGEST_EXTENSION = 4 };

typedef struct {
    const Program *program;
    const Func *f;
    Arena *arena;
    Loops loops;
    PureWalk walk;
    bool is_outline;
    uint64_t *hash_of, *earlier; /* for each node, in this pass and the one before */
    uint32_t *object_number;     /* for each frame object, in the order of their first uses */
    uint32_t objects_seen;
    Map referent_of;  /* address -> index in digest.referents + 1 */
    bool takes_notes; /* only one pass does */
    Digest digest;
} Digester;

static uint64_t join(uint64_t x, uint64_t y) { return hash_mix(hash_mix(x + 1) * 0xd6e8feb86659fd93 + y); }

static bool names_source_file(const Digester *d, Ref r) {
    if (ir_op(d->f, r) != OP_ADDR) return false;
    Referent string = referent_at(d->program, ir_anchor(d->f, r), ir_offset(d->f, r));
    const char *dot = string.kind == REFERS_TO_STRING ? memrchr(string.text, '.', string.size) : NULL;
    return dot && strlen(dot) <= LONGEST_EXTENSION && (dot[1] == 'c' || dot[1] == 'h');
}

static uint64_t number_hash(Digester *d, int64_t value, NumberRole role) {
    if (d->takes_notes) VEC_PUSH(d->arena, &d->digest.numbers, (Number){value, role});
    return d->is_outline ? 0 : (uint64_t)value;
}

/* What is not text is known by the order of its first use. */
static uint64_t address_hash(Digester *d, uint64_t anchor, int32_t offset) {
    Referent referent = referent_at(d->program, anchor, offset);
    const Referent *first = KEYED_ITEM(d->arena, &d->referent_of, &d->digest.referents, referent.address, referent);
    if (referent.text) return referent_contents(d->program, &referent, UINT64_MAX);
    uint64_t order = (uint64_t)(first - d->digest.referents.at);
    if (referent.kind == REFERS_TO_FUNCTION) return order;
    return join(order, anchor + (uint64_t)offset - referent.address);
}

static uint64_t frame_hash(Digester *d, Ref r) {
    int32_t offset = ir_offset(d->f, r);
    const FrameObject *object = ir_frame_object(d->f, offset);
    if (!object) return (uint64_t)offset;
    uint32_t *number = &d->object_number[object - d->f->frame.at];
    if (!*number) *number = ++d->objects_seen;
    uint64_t hash = join(*number, number_hash(d, offset - object->offset, NUMBER_IS_OFFSET));
    return join(hash, number_hash(d, object->size, NUMBER_IS_OFFSET));
}

/* A signature lists only the parameters that are used, so their indices say little. */
static uint64_t parameter_hash(const Func *f, uint32_t index) {
    const Slot *slot = f->signature && index < f->signature->param_count ? &f->signature->params[index] : NULL;
    return slot ? join(slot->reg, slot->reg == ON_STACK ? (uint64_t)slot->offset : 0) : index;
}

static uint64_t pure_hash(Digester *d, Ref r) {
    Node n = ir_node(d->f, r);
    uint64_t hash = join(n.op, (uint64_t)n.lane << 16 | n.bits), inputs[3] = {n.in[0], n.in[1], n.in[2]};
    switch (n.op) {
    case OP_ADDR: return join(hash, address_hash(d, ir_anchor(d->f, r), ir_offset(d->f, r)));
    case OP_TLS: return join(hash, address_hash(d, THREAD_PLACES + (uint64_t)ir_offset(d->f, r), 0));
    case OP_FRAME: return join(hash, frame_hash(d, r));
    case OP_PARAM: return join(hash, parameter_hash(d->f, n.in[0]));
    case OP_GUARD: return hash;
    default: break;
    }
    int64_t offset;
    Ref base = ir_base(d->f, r, &offset);
    if (base != r) return join(join(hash, d->hash_of[base]), number_hash(d, offset, NUMBER_IS_OFFSET));
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) inputs[i] = d->hash_of[n.in[i]];
    bool swaps = op_info[n.op].traits & COMMUTES && inputs[0] > inputs[1];
    return join(join(join(hash, inputs[swaps]), inputs[!swaps]), inputs[2]);
}

static uint64_t value_hash(Digester *d, Ref root) {
    const RefVec *found = walk_pure(&d->walk, root);
    VEC_EACH (r, found) d->hash_of[*r] = pure_hash(d, *r);
    return d->hash_of[root];
}

/* The first field of a struct has no addition, yet it may be given an offset. */
static uint64_t pointer_hash(Digester *d, Ref r) {
    int64_t offset;
    uint64_t base = value_hash(d, ir_base(d->f, r, &offset));
    return join(base, number_hash(d, offset, NUMBER_IS_OFFSET));
}

static uint64_t call_hash(Digester *d, Ref r) {
    const Intrinsic *intrinsic = ir_call_of(d->f, r)->intrinsic;
    const char *name = !intrinsic ? "" : intrinsic->name ? intrinsic->name : intrinsic->assembly;
    uint64_t hash = XXH3_64bits(name, strlen(name));
    uint32_t count;
    const Ref *operands = ir_operands(d->f, r, &count);
    for (uint32_t i = intrinsic != NULL; i < count; i++) {
        NumberRole role = i > 1 && names_source_file(d, operands[i - 1]) ? NUMBER_IS_LINE : NUMBER_IS_ARGUMENT;
        hash = join(hash, ir_is_const(d->f, operands[i]) ? number_hash(d, (int64_t)ir_value(d->f, operands[i]), role)
                                                         : pointer_hash(d, operands[i]));
    }
    return hash;
}

static uint64_t statement_hash(Digester *d, Ref r) {
    Node n = ir_node(d->f, r);
    uint64_t hash = join(n.op, n.bits), fixed;
    if (n.op == OP_CALL) return join(hash, call_hash(d, r));
    if (n.op == OP_LOAD && referent_fixed_load(d->program, d->f, r, &fixed)) {
        if (d->takes_notes) VEC_PUSH(d->arena, &d->digest.constants_read, ir_address(d->f, n.in[0]));
        return join(hash, fixed);
    }
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        hash =
            join(hash, !i && (n.op == OP_LOAD || n.op == OP_STORE) ? pointer_hash(d, n.in[0]) : value_hash(d, n.in[i]));
    return hash;
}

/* The operands that come round a loop are known only from the pass before, or once this one is `complete`. */
static uint64_t phi_hash(Digester *d, uint32_t b, Ref phi, bool complete) {
    const Block *block = &d->f->blocks.at[b];
    uint32_t count, position = d->loops.position[b];
    const Ref *operands = ir_operands(d->f, phi, &count);
    uint64_t hash = join(position, ir_bits(d->f, phi));
    for (uint32_t i = 0; i < MIN(count, block->preds.count); i++) {
        uint32_t from = d->loops.position[block->preds.at[i]];
        uint64_t operand = complete || from < position ? value_hash(d, operands[i])
                           : d->earlier                ? d->earlier[operands[i]]
                                                       : 0;
        hash += join(from, operand);
    }
    return hash;
}

/* Loads between two effects may come in any order. */
static uint64_t block_hash(Digester *d, uint32_t b) {
    const Block *block = &d->f->blocks.at[b];
    uint64_t hash = join(d->loops.position[b], block->exit), effects = 0;
    VEC_EACH (phi, &block->phis) d->hash_of[*phi] = phi_hash(d, b, *phi, false);
    VEC_EACH (line, &block->statements) {
        d->hash_of[line->node] = join(statement_hash(d, line->node), effects << 32 | d->loops.position[b]);
        if (ir_op(d->f, line->node) == OP_LOAD) continue;
        hash = join(hash, d->hash_of[line->node]);
        effects++;
    }
    VEC_EACH (value, &block->values) hash = join(hash, value_hash(d, *value));
    VEC_EACH (option, &block->cases) hash = join(join(hash, option->value), d->loops.position[option->target]);
    VEC_EACH (next, &block->succs) hash = join(hash, d->loops.position[*next]);
    return hash;
}

static uint64_t function_hash(Digester *d) {
    uint64_t hash = 0;
    d->hash_of = NULL;
    for (unsigned pass = 0; pass < PASSES; pass++) {
        d->earlier = d->hash_of;
        d->hash_of = NEW(d->arena, uint64_t, d->f->nodes.count);
        d->walk.round++;
        d->takes_notes = d->is_outline && !pass;
        hash = 0;
        for (uint32_t i = 0; i < d->loops.count; i++) hash = join(hash, block_hash(d, d->loops.order[i]));
        for (uint32_t i = 0; i < d->loops.count; i++)
            VEC_EACH (phi, &d->f->blocks.at[d->loops.order[i]].phis)
                hash += join(d->hash_of[*phi], phi_hash(d, d->loops.order[i], *phi, true));
    }
    return hash | 1;
}

Digest digest_make(Arena *keep, const Program *p, const Func *f) {
    Arena *a = f->arena;
    Digester d = {p, f, a, loops_find(a, walk_successors(a, f), f->blocks.count), walk_start(a, f)};
    d.object_number = NEW(a, uint32_t, f->frame.count);
    d.digest.exact = function_hash(&d);
    d.is_outline = true;
    d.digest.outline = function_hash(&d);
    KEEP_VEC(keep, &d.digest.referents);
    KEEP_VEC(keep, &d.digest.numbers);
    KEEP_VEC(keep, &d.digest.constants_read);
    return d.digest;
}

Digest digest_of_bytes(const Image *image, const Shape *shape) {
    uint64_t hash = 0;
    VEC_EACH (block, &shape->blocks) {
        size_t available = 0;
        const uint8_t *bytes = image_bytes(image, block->address, &available);
        if (bytes) hash = XXH3_64bits_withSeed(bytes, MIN(available, block->size), hash);
    }
    return (Digest){hash | 1, hash | 1};
}
