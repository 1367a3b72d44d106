#include "support/reference_ssa.h"

#include "base/loops.h"
#include "base/map.h"
#include "ir/uses.h"

/* Variables are the registers, then the cells. */
typedef struct {
    Ref *in, *out;
    uint32_t index; /* in the function, from 1; 0 until the block is reached */
} Visit;

typedef struct {
    int64_t low, high;
} Range;

typedef VEC(ReferenceCell) CellVec;

static struct {
    ReferenceResult *result;
    Func *f;
    const SsaSource *source;
    uint32_t variable_count;
    bool *needs_phi; /* for each source block and variable */
    Visit *visits;
    Loops order;
    U32Vec sources;   /* for each block of the function */
    uint32_t current; /* a block of the function */
    Ref *values;
    Map variable_of; /* by a cell's key, from 1 */
    CellVec accessed;
    Map place_of;      /* in `accessed`, likewise */
    CellVec withdrawn; /* that were variables once, until a later round showed more; they stay in memory */
    Origin origin;
} ref;

void reference_stand_in(ReferenceResult *result) { ref.result = result; }

static Block *block(void) { return &ref.f->blocks.at[ref.current]; }

static unsigned variable_bits(uint32_t v) {
    uint32_t registers = ref.source->register_count;
    return v < registers ? ref.source->register_bits[v] : 8 * ref.result->cells.at[v - registers].size;
}

static Ref statement(Node n) {
    Ref r = ir_append(ref.f, n);
    VEC_PUSH(ref.f->arena, &block()->statements, (Statement){r, ref.origin});
    return r;
}

static uint64_t cell_key(int32_t offset, unsigned size) { return (uint64_t)(uint32_t)offset << 8 | size; }

static Ref *cell_at(Ref address, unsigned size) {
    uint32_t number =
        ir_op(ref.f, address) == OP_FRAME ? map_get(&ref.variable_of, cell_key(ir_offset(ref.f, address), size)) : 0;
    return number ? &ref.values[ref.source->register_count + number - 1] : NULL;
}

static void note_access(Ref address, unsigned size, bool is_store) {
    if (ir_op(ref.f, address) != OP_FRAME) return;
    uint64_t key = cell_key(ir_offset(ref.f, address), size);
    if (!map_get(&ref.place_of, key)) {
        VEC_PUSH(ref.f->arena, &ref.accessed, (ReferenceCell){ir_offset(ref.f, address), size});
        map_put(ref.f->arena, &ref.place_of, key, ref.accessed.count);
    }
    ReferenceCell *cell = &ref.accessed.at[map_get(&ref.place_of, key) - 1];
    *(is_store ? &cell->stored : &cell->loaded) = true;
}

/* The block's index in the function. The first edge to reach a block gives it its state, and the others its phis. */
static uint32_t edge_to(uint32_t target) {
    Visit *visit = &ref.visits[target];
    if (!visit->index) {
        visit->index = ir_add_block(ref.f) + 1;
        visit->in = COPY(ref.f->arena, ref.values, ref.variable_count);
        VEC_PUSH(ref.f->arena, &ref.sources, target);
    } else if (!visit->out) {
        bool *needs_phi = &ref.needs_phi[target * ref.variable_count];
        for (uint32_t v = 0; v < ref.variable_count; v++) needs_phi[v] |= visit->in[v] != ref.values[v];
    }
    VEC_EACH (known, &block()->succs)
        if (*known == visit->index - 1) return *known;
    ir_add_edge(ref.f, ref.current, visit->index - 1);
    return visit->index - 1;
}

static void leave(ExitKind exit, const Ref *values, uint32_t count) {
    block()->exit = exit;
    for (uint32_t i = 0; i < count; i++) VEC_PUSH(ref.f->arena, &block()->values, values[i]);
}

static void lift_block(uint32_t source_block) {
    Visit *visit = &ref.visits[source_block];
    for (uint32_t v = 0; v < ref.variable_count; v++) {
        if (!ref.needs_phi[source_block * ref.variable_count + v]) continue;
        visit->in[v] = ir_append(ref.f, (Node){OP_PHI, 0, variable_bits(v), {0, 0, ref.current}});
        VEC_PUSH(ref.f->arena, &block()->phis, visit->in[v]);
    }
    ref.values = visit->out = COPY(ref.f->arena, visit->in, ref.variable_count);
    ref.source->lift(ref.source->context, NULL, source_block);
}

/* Fills the block's phis. Gives false if it turns out to need more. */
static bool close_block(uint32_t b) {
    Func *f = ref.f;
    const U32Vec *preds = &f->blocks.at[b].preds;
    const Ref *in = ref.visits[ref.sources.at[b]].in;
    bool closed = true, *needs_phi = &ref.needs_phi[ref.sources.at[b] * ref.variable_count];
    for (uint32_t v = 0; v < ref.variable_count; v++) {
        bool has_phi = needs_phi[v];
        if (has_phi) f->nodes.at[in[v]] = ir_pooled(f, OP_PHI, variable_bits(v), NULL, preds->count, b);
        for (uint32_t i = 0; i < preds->count; i++) {
            Ref arriving = ref.visits[ref.sources.at[preds->at[i]]].out[v];
            if (has_phi) f->pool.at[ir_input(f, in[v], 0) + i] = arriving;
            needs_phi[v] |= arriving != in[v];
        }
        closed &= needs_phi[v] == has_phi;
    }
    return closed;
}

/* A loop that is entered from the side may take a second pass. */
static void lift_reached_blocks(void) {
    for (uint32_t lifted = 0; lifted < ref.sources.count;)
        for (uint32_t at = 0; at < ref.order.count; at++) {
            const Visit *visit = &ref.visits[ref.order.order[at]];
            if (!visit->index || visit->out) continue;
            ref.current = visit->index - 1;
            lift_block(ref.order.order[at]);
            lifted++;
        }
}

/* Lifts in reverse post-order, and again until the loops ask for no more phis. */
static void construct(void) {
    Func *f = ref.f;
    ref.variable_count = ref.source->register_count + ref.result->cells.count;
    ref.variable_of = (Map){0};
    VEC_EACH (cell, &ref.result->cells)
        map_put(f->arena, &ref.variable_of, cell_key(cell->offset, cell->size), ref.variable_of.count + 1);
    ref.needs_phi = NEW(f->arena, bool, (size_t)ref.source->block_count *ref.variable_count);
    for (bool closed = false; !closed;) {
        f->blocks.count = ref.sources.count = ref.accessed.count = 0;
        ref.place_of = (Map){0};
        ref.visits = NEW(f->arena, Visit, ref.source->block_count);
        ref.visits[0] = (Visit){NEW(f->arena, Ref, ref.variable_count), .index = ir_add_block(f) + 1};
        for (uint32_t v = 0; v < ref.variable_count; v++) ref.visits[0].in[v] = ir_undef(f, variable_bits(v));
        VEC_PUSH(f->arena, &ref.sources, 0);
        lift_reached_blocks();
        closed = true;
        for (uint32_t b = 0; b < ref.sources.count; b++) closed &= close_block(b);
    }
}

/* What may be touched through a frame address that is used other than to load or store. */
static Range exposed_by(const PointerUseSite *use) {
    int64_t offset = ir_offset(ref.f, use->base);
    ArgumentReach reach = {.low = -use->backward};
    if (use->kind == USE_ARGUMENT && ref.source->reach)
        reach = ref.source->reach(ref.source->context, use->user, use->index);
    if (reach.bounded) return (Range){offset + MIN(reach.low, 0), offset + MAX(reach.high, 1)};
    if (offset >= 0) return (Range){0, INT32_MAX};
    return (Range){reach.low < 0 ? INT32_MIN : offset, 0};
}

static bool overlaps(const ReferenceCell *cell, Range range) {
    return cell->offset < range.high && range.low < (int64_t)cell->offset + cell->size;
}

static bool lists(const ReferenceCell *cells, uint32_t count, const ReferenceCell *cell) {
    for (uint32_t i = 0; i < count; i++)
        if (cells[i].offset == cell->offset && cells[i].size == cell->size) return true;
    return false;
}

static bool is_variable(const ReferenceCell *cell, const PointerUseVec *uses) {
    if (lists(ref.withdrawn.at, ref.withdrawn.count, cell)) return false;
    VEC_EACH (other, &ref.accessed)
        if (other != cell && overlaps(cell, (Range){other->offset, (int64_t)other->offset + other->size})) return false;
    VEC_EACH (use, uses) {
        bool escapes = ir_op(ref.f, use->base) == OP_FRAME && use->kind != USE_LOAD && use->kind != USE_STORE;
        if (escapes && overlaps(cell, exposed_by(use))) return false;
    }
    return !ref.f->returns_twice;
}

/* Gives whether the set of cells changed. */
static bool choose_cells(void) {
    Arena *a = ref.f->arena;
    PointerUseVec uses = ir_pointer_uses(ref.f, ir_count_uses(ref.f, a), a);
    __typeof__(ref.result->cells) chosen = {0}, earlier = ref.result->cells;
    VEC_EACH (cell, &ref.accessed)
        if (is_variable(cell, &uses)) VEC_PUSH(a, &chosen, *cell);
    ref.result->cells = chosen;
    uint32_t withdrawn_before = ref.withdrawn.count;
    VEC_EACH (cell, &earlier)
        if (!lists(chosen.at, chosen.count, cell)) VEC_PUSH(a, &ref.withdrawn, *cell);
    return chosen.count != earlier.count || ref.withdrawn.count != withdrawn_before;
}

bool reference_did_better(const ReferenceResult *reference, const Func *f) {
    PointerUseVec uses = ir_pointer_uses(f, ir_count_uses(f, f->arena), f->arena);
    VEC_EACH (use, &uses) {
        if (ir_op(f, use->base) != OP_FRAME || use->kind != USE_LOAD) continue;
        Range touched = {ir_offset(f, use->base), (int64_t)ir_offset(f, use->base) + use->size};
        /* ssa_build takes a slot that is only written or only read for a part of the object beside it. */
        VEC_EACH (cell, &reference->cells)
            if (cell->loaded && cell->stored && overlaps(cell, touched)) return true;
    }
    return false;
}

/* Defines the wrapper of ssa_NAME, and starts the definition of what stands in for it. */
#define STAND_IN(Result, name, arguments, ...)                                                                         \
    Result real_##name(__VA_ARGS__) __asm__("__real_ssa_" #name);                                                      \
    Result wrap_##name(__VA_ARGS__) __asm__("__wrap_ssa_" #name);                                                      \
    static Result plain_##name(__VA_ARGS__);                                                                           \
    Result wrap_##name(__VA_ARGS__) { return (ref.result ? plain_##name : real_##name)arguments; }                     \
    static Result plain_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

STAND_IN(SsaReport, build, (f, source, keep), Func *f, const SsaSource *source, UNUSED bool keep) {
    ref = (__typeof__(ref)){ref.result, f, source};
    ref.order = loops_find(f->arena, source->successors, source->block_count);
    *ref.result = (ReferenceResult){0};
    do {
        ref.result->rounds++;
        construct();
    } while (choose_cells());
    return (SsaReport){.arguments_escape = -1};
}

STAND_IN(void, at, (s, origin), UNUSED Ssa *s, Origin origin) { ref.origin = origin; }
STAND_IN(Ref, get, (s, reg), UNUSED Ssa *s, uint32_t reg) { return ref.values[reg]; }

STAND_IN(void, set, (s, reg, value), UNUSED Ssa *s, uint32_t reg, Ref value) {
    ref.values[reg] = value ? value : ir_undef(ref.f, variable_bits(reg));
}

STAND_IN(void, clear, (s, registers), Ssa *s, uint64_t registers) {
    for (; registers; registers &= registers - 1) plain_set(s, trailing_zeros(registers), 0);
}

STAND_IN(Ref, load, (s, bits, address), UNUSED Ssa *s, unsigned bits, Ref address) {
    note_access(address, bits / 8, false);
    const Ref *cell = cell_at(address, bits / 8);
    return cell ? *cell : statement((Node){OP_LOAD, 0, bits, {address}});
}

STAND_IN(void, store, (s, address, value), UNUSED Ssa *s, Ref address, Ref value) {
    note_access(address, ir_bits(ref.f, value) / 8, true);
    Ref *cell = cell_at(address, ir_bits(ref.f, value) / 8);
    if (cell)
        *cell = value;
    else
        statement((Node){OP_STORE, 0, 0, {address, value}});
}

STAND_IN(Ref, peek, (s, address, size), UNUSED Ssa *s, Ref address, unsigned size) {
    const Ref *cell = cell_at(address, size);
    if (cell) return ir_op(ref.f, *cell) == OP_UNDEF ? 0 : *cell;
    for (uint32_t i = block()->statements.count; i--;) {
        Node n = ir_node(ref.f, block()->statements.at[i].node);
        if (n.op == OP_STORE && n.in[0] == address) return ir_resize(ref.f, 8 * size, n.in[1]);
    }
    return 0;
}

STAND_IN(Ref, divide, (s, op, x, y), UNUSED Ssa *s, Op op, Ref x, Ref y) {
    return ir_safe_divisor(ref.f, y) ? ir_binary(ref.f, op, x, y) : statement((Node){op, 0, ir_bits(ref.f, x), {x, y}});
}

STAND_IN(Ref, alloca, (s, size, released), UNUSED Ssa *s, Ref size, bool released) {
    return statement((Node){OP_ALLOCA, 0, 8 * ref.f->word, {size, 0, released}});
}

STAND_IN(Ref, call, (s, call, target, arguments, count), UNUSED Ssa *s, Call call, Ref target, const Ref *arguments,
         uint32_t count) {
    Ref *operands = NEW(ref.f->arena, Ref, count + 1);
    for (uint32_t i = 0; i <= count; i++) operands[i] = i ? arguments[i - 1] : target;
    VEC_PUSH(ref.f->arena, &ref.f->calls, call);
    return statement(ir_pooled(ref.f, OP_CALL, 0, operands, count + 1, ref.f->calls.count - 1));
}

STAND_IN(Ref, intrinsic, (s, intrinsic, arguments), Ssa *s, const Intrinsic *intrinsic, const Ref *arguments) {
    return plain_call(s, (Call){.intrinsic = intrinsic}, 0, arguments, intrinsic->param_count);
}

STAND_IN(void, jump, (s, target), UNUSED Ssa *s, uint32_t target) {
    edge_to(target);
    leave(EXIT_JUMP, NULL, 0);
}

STAND_IN(void, branch, (s, condition, if_true, if_false), Ssa *s, Ref condition, uint32_t if_true, uint32_t if_false) {
    plain_jump(s, ir_is(ref.f, condition, 0) ? if_false : if_true);
    if (ir_is_const(ref.f, condition) || if_true == if_false) return;
    edge_to(if_false);
    leave(EXIT_BRANCH, &condition, 1);
}

STAND_IN(void, switch, (s, value, cases, count), UNUSED Ssa *s, Ref value, const Case *cases, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!ir_is_const(ref.f, value) || ir_is(ref.f, value, cases[i].value))
            VEC_PUSH(ref.f->arena, &block()->cases, (Case){cases[i].value, edge_to(cases[i].target)});
    leave(EXIT_SWITCH, &value, 1);
}

STAND_IN(void, return, (s, values, count), UNUSED Ssa *s, const Ref *values, uint32_t count) {
    leave(EXIT_RETURN, values, count);
}

/* These are hints and remarks, which a plain construction can do without. */
STAND_IN(Warning *, warn, (s, kind, text), UNUSED Ssa *s, UNUSED WarningKind kind, UNUSED const char *text) {
    return NEW(ref.f->arena, Warning, 1);
}
STAND_IN(void, label_from, (s, origin), UNUSED Ssa *s, UNUSED Origin origin) {}
STAND_IN(uint32_t, copy, (s), UNUSED const Ssa *s) { return 0; }
STAND_IN(void, fence, (s, offset, size), UNUSED Ssa *s, UNUSED int32_t offset, UNUSED uint32_t size) {}
STAND_IN(void, forget, (s, address, size), UNUSED Ssa *s, UNUSED Ref address, UNUSED uint32_t size) {}
STAND_IN(void, mark_read, (s, registers), UNUSED Ssa *s, UNUSED uint64_t registers) {}
STAND_IN(void, mark_doubtful, (s, registers), UNUSED Ssa *s, UNUSED uint64_t registers) {}
STAND_IN(void, mark_incidental, (s, registers), UNUSED Ssa *s, UNUSED uint64_t registers) {}
STAND_IN(Unread, unread, (s), UNUSED const Ssa *s) { return (Unread){0}; }
