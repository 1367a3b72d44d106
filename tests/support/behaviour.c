#include "support/behaviour.h"

#include "base/map.h"
#include "ir/interpret.h"
#include "support/ir_checks.h"

#include <inttypes.h>

enum {
    RUNS = 4,
    PARAM_COUNT = 32,
    MOST_STEPS = 3000,
    STACK_REACH = 1 << 22,
    ALLOCATIONS = 0x7e000000,
    WRITTEN = 0x100
};

typedef struct {
    const char *kind;
    uint64_t subject, detail;
} Event;

typedef struct {
    Arena *arena;
    const Func *f;
    const Comparison *comparison;
    uint64_t seed, junk; /* `junk` fills whatever is undefined */
    Map memory;
    uint64_t allocated;
    VEC(Event) events;
    bool strayed;
    RunEnd end;
} World;

static bool is_near(uint64_t address, uint64_t place) { return address - place + STACK_REACH < 2 * STACK_REACH; }
static bool is_stack(uint64_t address) { return is_near(address, PLAIN_FRAME) || is_near(address, ALLOCATIONS); }

static uint64_t digest(uint64_t hash, const Value *value) {
    for (unsigned i = 0; i < 4; i++) hash = hash_mix(hash + value->u64[i] + 1);
    return hash;
}

/* Mostly small numbers and zeros, which loops and tests tend to look for. */
static uint64_t plausible(uint64_t hash) { return hash % 4 == 0 ? 0 : hash % 4 == 1 ? hash : hash >> 8 & 7; }

static uint8_t byte_at(const World *w, uint64_t address) {
    uint32_t written = map_get(&w->memory, address);
    if (written || address - KEPT_POINTER < 8) return (uint8_t)written;
    return (uint8_t)(is_stack(address) ? w->junk : plausible(hash_mix(w->seed + address / 4)) >> address % 4 * 8);
}

static void check_bounds(World *w, uint64_t address, unsigned bytes) {
    if (!is_near(address, PLAIN_FRAME)) return;
    int64_t offset = (int64_t)address - PLAIN_FRAME;
    if (w->f->rest_from && offset >= w->f->rest_from) return;
    const FrameObject *object = ir_frame_object(w->f, (int32_t)offset);
    w->strayed |= !object || offset < object->offset || offset + bytes > (int64_t)object->offset + object->size;
}

static Value leaf(void *context, const Func *f, Ref r) {
    const World *w = context;
    if (ir_op(f, r) != OP_UNDEF) return interpreter_plain_leaf(f, r);
    return (Value){.u64 = {w->junk, w->junk, w->junk, w->junk}};
}

static bool load(void *context, uint64_t address, unsigned bytes, Value *value) {
    check_bounds(context, address, bytes);
    for (unsigned i = 0; i < bytes; i++) value->u8[i] = byte_at(context, address + i);
    return true;
}

static bool store(void *context, uint64_t address, unsigned bytes, const Value *value) {
    World *w = context;
    check_bounds(w, address, bytes);
    for (unsigned i = 0; i < bytes; i++) map_put(w->arena, &w->memory, address + i, WRITTEN | value->u8[i]);
    if (!is_stack(address)) VEC_PUSH(w->arena, &w->events, (Event){"store", address, digest(bytes, value)});
    return true;
}

static bool allocate(void *context, uint64_t size, uint64_t *address) {
    World *w = context;
    *address = ALLOCATIONS + w->allocated;
    w->allocated += (uint64_t)align_up((int64_t)(size % STACK_REACH), 16) + 256;
    return size < STACK_REACH && w->allocated < STACK_REACH;
}

static uint64_t reach_through(World *w, uint64_t hash, uint64_t pointer) {
    if (!is_near(pointer, PLAIN_FRAME)) return hash;
    Value contents = {0};
    load(w, pointer, w->comparison->callee_reach, &contents);
    hash = digest(hash, &contents);
    store(w, pointer, w->comparison->callee_reach, &(Value){.u64 = {hash, ~hash, hash, ~hash}});
    return hash;
}

static bool call(void *context, const Func *f, Ref r, const Value *operands, Value *results, uint32_t result_count) {
    World *w = context;
    uint64_t hash = w->seed;
    uint32_t count;
    const Ref *sources = ir_operands(f, r, &count);
    for (uint32_t i = 0; i < count; i++) hash = digest(hash, &operands[i]);
    if (ir_has_effect(f, r)) {
        Value kept = {0};
        if (operands[0].u64[0] == KEEPER) store(w, KEPT_POINTER, f->word, &operands[1]);
        load(w, KEPT_POINTER, f->word, &kept);
        hash = reach_through(w, hash + w->events.count, kept.u64[0]);
        for (uint32_t i = 1; i < count; i++)
            if (ir_bits(f, sources[i]) == 8 * f->word) hash = reach_through(w, hash, operands[i].u64[0]);
        VEC_PUSH(w->arena, &w->events, (Event){"call", operands[0].u64[0], hash});
    }
    for (uint32_t i = 0; i < result_count; i++) results[i] = value_of(plausible(hash_mix(hash + i)));
    return true;
}

static World run(World w, const Func *f, Interpreter *interpreter, const Value *params) {
    w.f = f;
    Machine machine = {&w, leaf, load, store, allocate, call};
    Run outcome = interpreter_run(interpreter, &machine, params, PARAM_COUNT, MOST_STEPS);
    for (uint32_t i = 0; i < outcome.result_count; i++)
        VEC_PUSH(w.arena, &w.events, (Event){"result", i, digest(0, &outcome.results[i])});
    if (outcome.end == RUN_RETURNED) VEC_PUSH(w.arena, &w.events, (Event){"return"});
    w.end = outcome.end;
    return w;
}

/* Once the first run traps or comes where control never gets, the second may do anything. */
static const char *difference(const World *first, const World *second) {
    for (uint32_t i = 0; i < first->events.count; i++) {
        if (i == second->events.count && second->end == RUN_OUT_OF_STEPS) return NULL;
        Event x = first->events.at[i], y = i < second->events.count ? second->events.at[i] : (Event){"nothing"};
        if (strcmp(x.kind, y.kind) != 0 || x.subject != y.subject || x.detail != y.detail)
            return arena_format(first->arena, "event %u was %s %#" PRIx64 " and is now %s %#" PRIx64 "%s", i, x.kind,
                                x.subject, y.kind, y.subject, x.detail == y.detail ? "" : " with other values");
    }
    return NULL;
}

/* What is dead may point anywhere. */
static const Func *without_dead_statements(const Func *f) {
    Func *copy = arena_copy(f->arena, f, 1, sizeof *f);
    const uint32_t *uses = ir_count_uses(f, f->arena);
    copy->blocks.at = COPY(f->arena, f->blocks.at, f->blocks.count);
    VEC_EACH (block, &copy->blocks) {
        StatementVec live = {0};
        VEC_EACH (statement, &block->statements)
            if (uses[statement->node] || ir_has_effect(f, statement->node)) VEC_PUSH(f->arena, &live, *statement);
        block->statements = live;
    }
    return copy;
}

const char *behaviour_differs(Comparison *c, Random *r, const Func *before, const Func *after) {
    Arena *a = after->arena;
    Interpreter *first = interpreter_new(a, without_dead_statements(before));
    Interpreter *second = interpreter_new(a, without_dead_statements(after));
    for (unsigned i = 0; i < RUNS; i++) {
        Value params[PARAM_COUNT];
        for (unsigned k = 0; k < PARAM_COUNT; k++)
            params[k] =
                value_of(random_below(r, 2) ? 0x10000000 + 0x1000 * random_below(r, 8) : plausible(random_next(r)));
        World fresh = {a, .comparison = c, .seed = random_next(r)}, littered = fresh;
        littered.junk = 0x5b5b5b5b5b5b5b5b;
        World expected = run(fresh, before, first, params), found = run(fresh, after, second, params);
        littered = run(littered, before, first, params);
        if (difference(&expected, &littered) || (found.strayed && !c->stays_in_bounds)) continue;
        c->conclusive++;
        const char *what = found.strayed ? "an access lies outside every frame object" : difference(&expected, &found);
        if (what) return arena_format(a, "%s\n%sbecame\n%s", what, printed(before), printed(after));
    }
    return NULL;
}
