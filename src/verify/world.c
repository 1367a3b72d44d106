#include "verify/world.h"

#include "facts/library.h"
#include "ir/eval.h"

enum { NULL_PAGE = 0x1000, LARGEST_ALLOCATION = 1 << 16, ALLOCATION_GAP = 1 << 14 };

World world_open(Arena *a, const Claims *claims, Side side, Inputs *inputs, const Claim *claim) {
    const Places *places = claims->places;
    uint64_t middle = places_stack(places, side) + FRAME_AT, arguments = places->high + ZONE_ARGUMENTS;
    /* The rebuilt function's arguments are in memory, right above its frame. It pads its blocks, and may make more. */
    bool is_rebuilt = side == REBUILT;
    return (World){a,
                   claims,
                   places,
                   side,
                   inputs,
                   .stack_end = arguments + claim->stack_bytes,
                   .frame = is_rebuilt ? arguments : middle,
                   .rest = arguments,
                   .next_allocation = (is_rebuilt ? middle - FRAME_AT : middle) + ALLOCATIONS_AT,
                   .allocation_room = is_rebuilt ? FRAME_AT : FRAME_AT / 4,
                   .memory = {.arena = a}};
}

bool world_is_stack(const World *w, uint64_t address) {
    return address >= places_stack(w->places, ORIGINAL) && address < w->stack_end;
}

uint64_t world_junk(uint64_t pattern, uint64_t where) {
    return pattern == 0 || pattern == UINT64_MAX ? pattern : random_from(pattern, where);
}

static uint64_t input_bits(World *w, const Reading *reading, const Chunk *chunk, bool is_used) {
    Word *word = inputs_word(w->inputs, reading, chunk, is_used);
    bool may_point = word->valid == bits_mask(8 * w->places->word) && places_in_stack(w->places, ORIGINAL, word->bits);
    if (!may_point) return word->bits;
    w->was_handed_local = true;
    return w->localise(w, word);
}

uint64_t world_input(World *w, const Reading *reading, const Chunk *chunk) {
    return input_bits(w, reading, chunk, true);
}

Value world_slot(World *w, Space space, uint32_t index, const Slot *slot, uint64_t likely) {
    Reading reading = {space, (uint64_t)index * SLOT_SPACING, claims_bytes(slot), slot->kind == SLOT_FLOAT, likely};
    Value value = {0};
    EACH_CHUNK (chunk, w->places->word, reading.address, reading.size)
        chunk_write(&chunk, value.u8, world_input(w, &reading, &chunk));
    if (slot->type && slot->type->kind == CTYPE_BOOL) value.u64[0] &= 1;
    return value;
}

/* Memory outside the stack. A word's `valid` bytes are those that this run has seen since the last call changed it. */

static Word *outer_word(World *w, const Chunk *chunk) {
    Word *word = words_at(&w->memory, chunk->address);
    if (word->epoch != w->epoch) word->valid = 0;
    word->epoch = w->epoch;
    w->course = hash_mix(w->course + chunk->address);
    w->touched_null |= ((chunk->address + NULL_PAGE) & bits_mask(8 * w->places->word)) < (uint64_t)2 * NULL_PAGE;
    return word;
}

static void fill(World *w, Word *word, const Reading *reading, const Chunk *chunk, bool is_used) {
    if (!(chunk->mask & ~word->valid)) return;
    Initial own = places_initial(w->places, w->side, chunk->address);
    word_put(word, own.bits, own.constant & ~word->valid);
    /* A variable that starts differently is listed itself, and changes no function. */
    if (w->inputs->data_is_initial && !w->epoch && own.known & ~word->valid)
        word_put(word, places_initial(w->places, ORIGINAL, chunk->address).bits, own.known & ~word->valid);
    uint64_t missing = chunk->mask & ~word->valid;
    if (missing) word_put(word, input_bits(w, reading, chunk, is_used), missing);
}

bool world_load(World *w, uint64_t address, unsigned bytes, Value *value) {
    Reading reading = {{SPACE_MEMORY, w->epoch}, address, bytes};
    EACH_CHUNK (chunk, w->places->word, address, bytes) {
        bool is_stack = world_is_stack(w, chunk.address);
        Word *word = is_stack ? w->stack_word(w, &reading, &chunk, false) : outer_word(w, &chunk);
        if (!word) return false;
        if (!is_stack) fill(w, word, &reading, &chunk, true);
        chunk_write(&chunk, value->u8, word->bits);
    }
    if (w->inputs->entries.count) inputs_patch(w->inputs, w->side, w->moment, address, bytes, value);
    return true;
}

static Word *word_to_store(World *w, const Reading *reading, const Chunk *chunk) {
    Word *word = outer_word(w, chunk);
    uint64_t fresh = chunk->mask & ~word->dirty;
    if (fresh && places_initial(w->places, ORIGINAL, chunk->address).constant & fresh) return NULL;
    /* A store that the original does not make is harmless if it changes nothing. */
    if (w->side == REBUILT) fill(w, word, reading, chunk, false);
    if (!word->dirty) VEC_PUSH(w->arena, &w->stored, word);
    word->before = blend(word->before, word->bits, fresh);
    word->dirty |= fresh;
    return word;
}

bool world_store(World *w, uint64_t address, unsigned bytes, const Value *value) {
    Reading reading = {{SPACE_MEMORY, w->epoch}, address, bytes};
    EACH_CHUNK (chunk, w->places->word, address, bytes) {
        Word *word = world_is_stack(w, chunk.address) ? w->stack_word(w, &reading, &chunk, true)
                                                      : word_to_store(w, &reading, &chunk);
        if (!word) return false;
        word_put(word, chunk_read(&chunk, value->u8), chunk.mask);
    }
    return true;
}

bool world_return_struct(World *w, const Claim *claim, uint64_t address) {
    Slot slot = {.bits = 32};
    for (uint32_t i = 0; i < claim->struct_bytes / 4; i++) {
        Value value = world_slot(w, (Space){SPACE_RESULTS, w->moment}, MOST_RESULTS + i, &slot, 0);
        if (!world_store(w, address + (uint64_t)4 * i, 4, &value)) return false;
    }
    return true;
}

void world_pass_event(World *w, const Claim *claim) {
    VEC_EACH (word, &w->stored) (*word)->dirty = 0;
    w->stored.count = 0;
    w->moment++;
    if (claim && claim->signature->prototype && library_keeps_memory(claim->signature->prototype->name)) return;
    if (w->moment >= w->inputs->first_changing_call) w->epoch = w->moment;
}

uint64_t world_allocate(World *w, uint64_t size) {
    if (size > (w->side == REBUILT ? w->allocation_room : LARGEST_ALLOCATION)) return 0;
    uint64_t block = w->next_allocation + ALLOCATION_GAP,
             taken = (uint64_t)align_up((int64_t)size, ALLOCATION_GAP) + ALLOCATION_GAP;
    if (taken > w->allocation_room) return 0;
    w->allocation_room -= taken;
    w->next_allocation += taken;
    return block;
}

/* The interpreter's view. */

static Value leaf(void *context, const Func *f, Ref r) {
    const World *w = context;
    switch (ir_op(f, r)) {
    case OP_ADDR: return value_of(places_common(w->places, w->side, ir_anchor(f, r), ir_offset(f, r)));
    case OP_TLS: return value_of(places_common(w->places, w->side, THREAD_PLACES + (uint64_t)ir_offset(f, r), 0));
    case OP_FRAME: return value_of(w->frame + (uint64_t)ir_offset(f, r));
    case OP_REST: return value_of(w->rest + (uint64_t)f->rest_offset);
    case OP_GUARD: return interpreter_plain_leaf(f, r);
    default:
        return (Value){
            .u64 = {world_junk(w->junk, 0), world_junk(w->junk, 1), world_junk(w->junk, 2), world_junk(w->junk, 3)}};
    }
}

static bool load(void *context, uint64_t address, unsigned bytes, Value *value) {
    return world_load(context, address, bytes, value);
}

static bool store(void *context, uint64_t address, unsigned bytes, const Value *value) {
    return world_store(context, address, bytes, value);
}

/* C does not say which NaN comes out of arithmetic, so that is junk too. */
static void blur_nans(const World *w, unsigned width, unsigned bits, Value *value) {
    for (unsigned at = 0; bits && at < width; at += bits) {
        Value lane = value_extract(value, at, bits);
        if (!__builtin_isnan(value_to_real(&lane, bits))) continue;
        unsigned payload = bits == 32 ? 22 : bits == 64 ? 51 : 62;
        lane.u64[0] = blend(lane.u64[0], world_junk(w->junk, 0), bits_mask(payload)) | bit_at(payload);
        lane.u8[bits / 8 - 1] = (uint8_t)blend(lane.u8[bits / 8 - 1], world_junk(w->junk, 1), 0x80);
        value_insert(value, at, bits, &lane);
    }
}

/* The width of the floats that the node works out, or 0. */
static unsigned float_bits(const Func *f, Node n) {
    if ((n.op >= OP_FADD && n.op <= OP_FSQRT) || n.op == OP_FCONV) return n.lane ? n.lane : n.bits;
    const Intrinsic *intrinsic = n.op == OP_RESULT ? ir_call_of(f, n.in[0])->intrinsic : NULL;
    if (!intrinsic) return 0;
    const char *type = intrinsic->results[n.in[2]].type;
    if (strstr(type, "float") || strstr(type, "double")) return n.bits;
    char last = type[strlen(type) - 1];
    return !strstr(type, "__m") || last == 'i' ? 0 : last == 'd' ? 64 : 32;
}

/* Then a conversion is undefined in C, and compilers' ways of converting to unsigned give different results. They take
 * 2^63 off a large number first. */
static bool exceeds_every_integer(const Func *f, Node n, const Value *values) {
    if (n.op != OP_FTOI || n.lane || n.bits != 64) return false;
    long double limit = ir_op(f, n.in[0]) == OP_FSUB ? 0x1p63L : 0x1p64L;
    return !(value_to_real(&values[n.in[0]], ir_bits(f, n.in[0])) < limit);
}

static void computed(void *context, const Func *f, Ref r, Value *values) {
    World *w = context;
    Node n = ir_node(f, r);
    if (w->steering) steering_computed(w->steering, r, values, w->moment);
    if (w->side == ORIGINAL && w->junk) blur_nans(w, n.bits, float_bits(f, n), &values[r]);
    if (w->side == ORIGINAL && w->junk && exceeds_every_integer(f, n, values))
        values[r] = value_of(world_junk(w->junk, r));
}

static void leaving(void *context, uint32_t block, const Value *values) {
    World *w = context;
    w->course = hash_mix(w->course + block);
    if (w->steering) steering_leaving(w->steering, block, values, w->moment);
}

Machine world_machine(World *w) { return (Machine){w, leaf, load, store, .computed = computed, .leaving = leaving}; }
