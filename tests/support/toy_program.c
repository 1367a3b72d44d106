/* A block is a seed: lifting it draws its instructions again. Registers and slots have levels, which stand for types:
 * level 0 holds numbers, level 1 points to an object of numbers, and level 2 points to a slot of level 1. */
#include "support/toy_program.h"

#include "support/behaviour.h"
#include "support/random_nodes.h"

enum { LEVELS = 3, PER_LEVEL = 3, STACK_POINTER = LEVELS * PER_LEVEL, REGISTER_COUNT };
enum { OBJECT_COUNT = LEVELS * PER_LEVEL, FRAME_BYTES = OBJECT_COUNT * TOY_OBJECT_BYTES };
enum { GLOBAL_OBJECT = 0x3000, BOUNDED_CALLEE = 0x2100 };

typedef enum {
    DO_COMPUTE,
    DO_ANY_OPERATIONS,
    DO_CONSTANT,
    DO_COPY,
    DO_TAKE_ADDRESS,
    DO_LOAD,
    DO_STORE,
    DO_PUSH_AND_POP,
    DO_CHOOSE,
    DO_DIVIDE,
    DO_STORE_GLOBAL,
    DO_CALL,
    DO_KEEP,
    ACTION_COUNT,
} Action;

typedef struct {
    Func *f;
    uint64_t seed;
    const U32Vec *successors;
    uint32_t block_count, most_instructions;
    int32_t slots[LEVELS][PER_LEVEL];
    /* Each program draws on its own subset, or every one would let everything escape. */
    U32Vec actions;
    bool overlaps, indexes;
    uint32_t targets; /* how many slots of a level have their address taken; with one, pointers merge to one value */
} Toy;

typedef struct {
    const Toy *toy;
    Func *f;
    Ssa *s;
    Random random;
} Lifting;

static uint32_t draw(Lifting *l, uint32_t limit) { return random_below(&l->random, limit); }
static unsigned word_bits(const Lifting *l) { return 8 * l->f->word; }
static Ref get(Lifting *l, unsigned level) { return ssa_get(l->s, level * PER_LEVEL + draw(l, PER_LEVEL)); }
static void set(Lifting *l, unsigned level, Ref value) { ssa_set(l->s, level * PER_LEVEL + draw(l, PER_LEVEL), value); }
static Ref small_constant(Lifting *l) { return ir_const(l->f, word_bits(l), (uint64_t)draw(l, 6) - 1); }
static Ref operand(Lifting *l) { return draw(l, 2) ? get(l, 0) : small_constant(l); }

static Ref slot_address(Lifting *l, unsigned level, unsigned index) {
    return ir_with(l->f, OP_ADD, ssa_get(l->s, STACK_POINTER), (uint64_t)l->toy->slots[level][index]);
}

static Ref condition(Lifting *l) {
    if (!draw(l, 12)) {
        Ref pointer = get(l, 1);
        return ir_binary(l->f, OP_EQ, pointer, get(l, 1));
    }
    Ref x = get(l, 0), y = operand(l);
    if (draw(l, 2)) x = ir_with(l->f, OP_AND, x, 1 + draw(l, 3));
    return ir_binary(l->f, OP_EQ + draw(l, OP_SLE - OP_EQ + 1), x, y);
}

/* A place that holds a value of that level. */
static Ref place(Lifting *l, unsigned level, unsigned *bits) {
    Ref address = level + 1 < LEVELS && !draw(l, 3) ? get(l, level + 1) : slot_address(l, level, draw(l, PER_LEVEL));
    *bits = word_bits(l);
    if (level) return address;
    if (l->toy->indexes && !draw(l, 6)) return ir_binary(l->f, OP_ADD, address, ir_with(l->f, OP_AND, get(l, 0), 7));
    if (!l->toy->overlaps) return ir_with(l->f, OP_ADD, address, (uint64_t)l->f->word * draw(l, 2));
    *bits = 8 << draw(l, 5);
    unsigned step = draw(l, 4) ? *bits / 8 : 1;
    return ir_with(l->f, OP_ADD, address, (uint64_t)step * draw(l, (TOY_OBJECT_BYTES - *bits / 8) / step + 1));
}

static void compute(Lifting *l) {
    static const Op ops[] = {OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_SHR, OP_SAR};
    unsigned bits = draw(l, 3) ? word_bits(l) : 8U << draw(l, 3);
    Ref whole = get(l, 0), x = ir_resize(l->f, bits, whole), y = ir_resize(l->f, bits, operand(l));
    Ref result = ir_binary(l->f, ops[draw(l, COUNT_OF(ops))], x, y);
    unsigned form = draw(l, 3);
    set(l, 0,
        form ? ir_convert(l->f, form == 1 ? OP_ZEXT : OP_SEXT, word_bits(l), result)
             : ir_insert(l->f, whole, result, 0));
}

/* Drawn on parameters first, so that the choices do not depend on what the registers hold. */
static void any_operations(Lifting *l) {
    Arena *a = l->f->arena;
    Func *pattern = ir_new(a, l->f->word, 0, 0);
    RefVec pool = {0};
    for (unsigned i = 0; i < 2; i++) VEC_PUSH(a, &pool, ir_leaf(pattern, OP_PARAM, word_bits(l), i));
    for (unsigned left = 2 + draw(l, 6); left; left--) {
        Node n = random_node(&l->random, pattern, &pool);
        if (n.op != OP_FCONV) VEC_PUSH(a, &pool, ir_intern(pattern, n)); /* folding it may change a NaN */
    }
    Ref *made = NEW(a, Ref, pattern->nodes.count);
    for (Ref r = 1; r < pattern->nodes.count; r++) {
        Node n = ir_node(pattern, r);
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = made[n.in[i]];
        made[r] = n.op == OP_PARAM ? get(l, 0) : ir_fold(l->f, n);
    }
    set(l, 0, ir_resize(l->f, word_bits(l), made[VEC_LAST(&pool)]));
}

static void access_memory(Lifting *l, unsigned level, bool is_store) {
    unsigned bits;
    Ref address = place(l, level, &bits);
    if (is_store) {
        ssa_store(l->s, address, ir_resize(l->f, bits, get(l, level)));
        return;
    }
    Ref value = ssa_load(l->s, bits, address);
    if (bits > word_bits(l) && draw(l, 2)) value = ir_extract(l->f, word_bits(l), value, bits - word_bits(l));
    set(l, level, ir_resize(l->f, word_bits(l), value));
}

static void push_and_pop(Lifting *l, unsigned level) {
    Ref stack = ssa_get(l->s, STACK_POINTER), lower = ir_with(l->f, OP_SUB, stack, l->f->word);
    ssa_set(l->s, STACK_POINTER, lower);
    ssa_store(l->s, lower, get(l, level));
    compute(l);
    set(l, level, ssa_load(l->s, word_bits(l), lower));
    ssa_set(l->s, STACK_POINTER, stack);
}

static void call(Lifting *l, uint64_t callee) {
    Ref arguments[2];
    arguments[0] = draw(l, 2) ? get(l, 1) : ir_addr(l->f, GLOBAL_OBJECT, 0);
    arguments[1] = ir_resize(l->f, 128, get(l, 0)); /* too wide to be taken for a pointer by chance */
    Ref node = ssa_call(l->s, (Call){0}, ir_addr(l->f, callee, 0), arguments, COUNT_OF(arguments));
    set(l, 0, ir_result(l->f, word_bits(l), node, 0));
}

static void instruction(Lifting *l) {
    Func *f = l->f;
    unsigned level = draw(l, 2) ? 0 : draw(l, LEVELS);
    Ref first = get(l, level), second = get(l, level);
    switch (l->toy->actions.at[draw(l, l->toy->actions.count)]) {
    case DO_COMPUTE: compute(l); break;
    case DO_ANY_OPERATIONS: any_operations(l); break;
    case DO_CONSTANT: set(l, 0, small_constant(l)); break;
    case DO_COPY: set(l, level, first); break;
    case DO_TAKE_ADDRESS: set(l, level % 2 + 1, slot_address(l, level % 2, draw(l, l->toy->targets))); break;
    case DO_LOAD: access_memory(l, level, false); break;
    case DO_STORE: access_memory(l, level, true); break;
    case DO_PUSH_AND_POP: push_and_pop(l, level); break;
    case DO_CHOOSE: set(l, level, ir_select(f, condition(l), first, second)); break;
    case DO_DIVIDE:
        if (!level) set(l, 0, ssa_divide(l->s, OP_UDIV + draw(l, 4), first, ir_with(f, OP_OR, second, 2)));
        break;
    case DO_STORE_GLOBAL:
        if (level < 2) ssa_store(l->s, ir_addr(f, level ? KEPT_POINTER : GLOBAL_OBJECT, 0), first);
        break;
    case DO_CALL: call(l, BOUNDED_CALLEE); break;
    default: call(l, KEEPER);
    }
}

static void set_up(Lifting *l) {
    Func *f = l->f;
    ssa_set(l->s, STACK_POINTER, ir_leaf(f, OP_FRAME, word_bits(l), (uint32_t) - (FRAME_BYTES + 16)));
    for (unsigned level = 0; level < LEVELS; level++) {
        for (unsigned i = 0; i < PER_LEVEL; i++) {
            Ref value =
                level ? slot_address(l, level - 1, draw(l, l->toy->targets)) : ir_leaf(f, OP_PARAM, word_bits(l), i);
            if (level < MIN(l->toy->targets, 2) && !draw(l, 4))
                value = level ? ir_addr(f, GLOBAL_OBJECT, 0) : small_constant(l);
            ssa_set(l->s, level * PER_LEVEL + i, value);
            for (unsigned at = 0; at < (level ? f->word : TOY_OBJECT_BYTES); at += f->word)
                ssa_store(l->s, ir_with(f, OP_ADD, slot_address(l, level, i), at), value);
        }
    }
}

static void leave(Lifting *l, const U32Vec *next) {
    if (next->count == 0) {
        Ref results[2];
        for (unsigned i = 0; i < COUNT_OF(results); i++) results[i] = get(l, 0);
        ssa_return(l->s, results, COUNT_OF(results));
    } else if (next->count == 1) {
        ssa_jump(l->s, next->at[0]);
    } else if (next->count == 2) {
        ssa_branch(l->s, condition(l), next->at[0], next->at[1]);
    } else {
        Case cases[4];
        for (unsigned i = 0; i < COUNT_OF(cases); i++) cases[i] = (Case){i, next->at[i % next->count]};
        ssa_switch(l->s, ir_with(l->f, OP_AND, get(l, 0), 3), cases, COUNT_OF(cases));
    }
}

static void lift(void *context, Ssa *s, uint32_t block) {
    const Toy *toy = context;
    Lifting l = {toy, toy->f, s, {toy->seed + ((uint64_t)block << 20)}};
    ssa_at(s, block << 8);
    if (!block) set_up(&l);
    for (uint32_t i = 1, count = block ? draw(&l, toy->most_instructions + 1) : 0; i <= count; i++) {
        ssa_at(s, block << 8 | i);
        instruction(&l);
    }
    leave(&l, &toy->successors[block]);
}

static ArgumentReach reach(void *context, Ref call, uint32_t index) {
    const Func *f = ((const Toy *)context)->f;
    uint32_t count;
    (void)index;
    return (ArgumentReach){ir_address(f, ir_operands(f, call, &count)[0]) != KEEPER, 0, TOY_OBJECT_BYTES};
}

/* Edges go anywhere, so loops nest and have several entries by chance. */
static U32Vec *random_graph(Arena *a, Random *r, uint32_t count) {
    U32Vec *successors = NEW(a, U32Vec, count);
    VEC_PUSH(a, &successors[0], 1);
    for (uint32_t b = 1; b + 1 < count; b++) {
        static const uint8_t degrees[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 4};
        for (unsigned left = degrees[random_below(r, COUNT_OF(degrees))]; left; left--)
            VEC_PUSH(a, &successors[b], left == 1 && random_below(r, 4) ? b + 1 : 1 + random_below(r, count - 1));
    }
    return successors;
}

/* With each pointer below what it points to, a plain construction peels off one level in each round. */
static void place_slots(Toy *toy, Random *r) {
    bool shuffled = random_below(r, 2);
    int32_t offsets[OBJECT_COUNT] = {0};
    for (uint32_t i = 0; i < OBJECT_COUNT; i++) {
        uint32_t other = shuffled ? random_below(r, i + 1) : i;
        offsets[i] = offsets[other];
        offsets[other] = (int32_t)(OBJECT_COUNT - 1 - i) * TOY_OBJECT_BYTES;
    }
    memcpy(toy->slots, offsets, sizeof offsets);
}

SsaSource toy_program(Func *f, uint64_t seed) {
    Arena *a = f->arena;
    Random r = {seed};
    Toy *toy = NEW(a, Toy, 1);
    *toy = (Toy){f, random_next(&r)};
    toy->block_count = 3 + random_below(&r, 2U << random_below(&r, 5));
    toy->most_instructions = 2 + random_below(&r, 8);
    toy->targets = random_below(&r, 2) ? 1 : 2 + random_below(&r, PER_LEVEL - 1);
    toy->overlaps = random_below(&r, 2);
    toy->indexes = !random_below(&r, 4);
    toy->successors = random_graph(a, &r, toy->block_count);
    place_slots(toy, &r);
    for (Action action = 0; action < ACTION_COUNT; action++) {
        unsigned weight = action == DO_LOAD || action == DO_STORE || action == DO_COMPUTE ? 3 : random_below(&r, 2);
        while (weight--) VEC_PUSH(a, &toy->actions, action);
    }
    uint16_t *register_bits = NEW(a, uint16_t, REGISTER_COUNT);
    for (unsigned i = 0; i < REGISTER_COUNT; i++) register_bits[i] = 8 * f->word;
    uint64_t *writes = NEW(a, uint64_t, toy->block_count);
    for (uint32_t b = 0; b < toy->block_count; b++) writes[b] = bit_at(random_below(&r, 2 * PER_LEVEL));
    return (SsaSource){toy,  toy->block_count, toy->successors, writes, REGISTER_COUNT, register_bits, STACK_POINTER,
                       lift, .reach = reach};
}
