#include "verify/inputs.h"

#include <math.h>

enum { HEAP_BLOCKS = 1 << 14, HEAP_BLOCK_BYTES = 1 << 14, EXTENDED_BYTES = 10 };

typedef enum { AS_POINTER, AS_ZERO, AS_SMALL, AS_NEGATIVE, AS_CHARACTER, AS_EDGE, AS_ANY, AS_FLOAT, SHAPES } ValueShape;

/* Each input favours some shapes over others, in sixteenths, as in Groce et al., "Swarm Testing" (ISSTA 2012). */
static const uint8_t mixtures[][SHAPES] = {
    {6, 2, 3, 1, 1, 1, 1, 1}, {11, 1, 2, 0, 1, 0, 1, 0}, {2, 1, 10, 1, 1, 1, 0, 0},
    {3, 6, 4, 1, 2, 0, 0, 0}, {2, 1, 1, 1, 1, 3, 7, 0},  {6, 3, 7, 0, 0, 0, 0, 0},
    {2, 1, 2, 1, 0, 1, 1, 8}, {1, 0, 1, 0, 0, 1, 13, 0}, {5, 1, 4, 0, 6, 0, 0, 0},
};

uint64_t inputs_pointer(const Places *places, uint64_t random) {
    return places->high + ZONE_HEAP + random % HEAP_BLOCKS * HEAP_BLOCK_BYTES;
}

static long double invent_real(uint64_t random) {
    static const long double edges[] = {0, -0.0L, 1, -1, 0.5L, INFINITY, -INFINITY, NAN, 1e10L, -1e19L, 1e-30L, 1e30L};
    int64_t number = sign_extend(random >> 8, 16);
    switch (random % 4) {
    case 0: return edges[(random >> 8) % COUNT_OF(edges)];
    case 1: return (long double)(number % 16);
    default: return (long double)number / 77;
    }
}

static Value invent_float(uint64_t random, unsigned size) {
    union {
        Value value;
        float f32;
        double f64;
        long double f80;
    } real = {0};
    if (size == sizeof(float))
        real.f32 = (float)invent_real(random);
    else if (size == sizeof(double))
        real.f64 = (double)invent_real(random);
    else
        real.f80 = invent_real(random);
    return real.value;
}

static uint64_t invent(const Places *places, const uint8_t *mixture, uint64_t random, unsigned size) {
    ValueShape shape = 0;
    for (unsigned left = random % 16; left >= mixture[shape]; shape++) left -= mixture[shape];
    random = hash_mix(random);
    switch (shape) {
    case AS_POINTER: return size == places->word ? inputs_pointer(places, random) : random % 16;
    case AS_ZERO: return 0;
    case AS_SMALL: return 1 + random % (random >> 63 ? 8 : 3);
    case AS_NEGATIVE: return -(1 + random % 2);
    case AS_CHARACTER: return ' ' + random % 95;
    case AS_EDGE:
        return (random & 1 ? 1 : -1) * (bit_at(8 * (unsigned)(1 + (random >> 8) % size) - 1)) - (random >> 1 & 1);
    case AS_FLOAT: return size == 4 || size == 8 ? invent_float(random, size).u64[0] : random;
    default: return random;
    }
}

uint64_t inputs_invent(const Places *places, uint64_t random, unsigned size) {
    return invent(places, mixtures[random % COUNT_OF(mixtures)], hash_mix(random), size) & bits_mask(8 * size);
}

static Word *word_in(Inputs *inputs, Space space, uint64_t address) {
    return words_at(&inputs->words, address ^ random_from(space.kind, space.call));
}

/* Puts the bytes where nothing is yet. */
static void settle(Inputs *inputs, Space space, uint64_t address, unsigned size, const Value *value) {
    EACH_CHUNK (chunk, inputs->places->word, address, size) {
        Word *word = word_in(inputs, space, chunk.address);
        word_put(word, chunk_read(&chunk, value->u8), chunk.mask & ~word->valid);
    }
}

Inputs inputs_open(Arena *a, const Places *places, const Input *input) {
    uint64_t style = hash_mix(input->seed + 1) >> 8;
    Inputs inputs = {places,
                     input->seed,
                     style % 3 == 0               ? 1
                     : input->first_changing_call ? input->first_changing_call
                                                  : UINT32_MAX,
                     style / 3 % 4 == 0,
                     {.arena = a},
                     .tail = input->tail};
    for (uint32_t i = input->chosen.count; i--;) {
        const Cell *cell = &input->chosen.at[i];
        settle(&inputs, cell->space, cell->address, cell->size, &(Value){.u64 = {cell->value}});
    }
    inputs.fingerprint = random_from(input->seed, 0);
    VEC_EACH (cell, &input->chosen) {
        inputs.fingerprint = random_from(inputs.fingerprint, cell->value);
        if (cell->space.kind == SPACE_TABLES) VEC_PUSH(a, &inputs.entries, (TableEntry){*cell});
    }
    return inputs;
}

Input *inputs_derive(Arena *a, const Input *parent, uint32_t more) {
    Input *input = NEW(a, Input, 1);
    *input = (Input){parent->seed, parent->most_steps, .tail = parent->tail,
                     .first_changing_call = parent->first_changing_call};
    input->chosen.cap = parent->chosen.count + more;
    input->chosen.at = arena_reserve(a, input->chosen.cap, sizeof(Cell));
    VEC_EACH (cell, &parent->chosen) VEC_PUSH(a, &input->chosen, *cell);
    return input;
}

static const Tail *tail_at(const Tail *tail, uint32_t cells_read) {
    while (tail && tail->from > cells_read) tail = tail->earlier;
    return tail;
}

void inputs_reseed(Arena *a, Input *input, uint32_t from, uint64_t seed) {
    Tail tail = {from, seed, tail_at(input->tail, from)};
    input->tail = COPY(a, &tail, 1);
}

void inputs_patch(Inputs *inputs, Side side, uint32_t moment, uint64_t address, unsigned bytes, Value *value) {
    VEC_EACH (entry, &inputs->entries) {
        for (unsigned i = 0; i < entry->cell.size; i++) {
            uint64_t at = entry->cell.address + i - address;
            if (at >= bytes) continue;
            value->u8[at] = (uint8_t)(entry->cell.value >> 8 * i);
            if (entry->read_at[side]) continue;
            entry->read_at[side] = moment + 1;
            if (side == ORIGINAL) VEC_PUSH(inputs->words.arena, &inputs->read, entry->cell);
        }
    }
}

bool inputs_patch_is_one_sided(const Inputs *inputs, uint32_t event) {
    VEC_EACH (entry, &inputs->entries)
        if (entry->read_at[ORIGINAL] - 1 <= event && !entry->read_at[REBUILT]) return true;
    return false;
}

static Value invent_reading(const Inputs *inputs, const Reading *reading) {
    const Tail *tail = tail_at(inputs->tail, inputs->read.count);
    uint64_t seed = tail ? tail->seed : inputs->seed;
    const uint8_t *mixture = mixtures[seed % COUNT_OF(mixtures)];
    /* Some inputs have runs of equal items, which code that matches or packs data looks for. */
    bool repeats = reading->space.kind == SPACE_MEMORY && reading->size < inputs->places->word && seed % 5 == 0;
    uint64_t random = random_from(random_from(seed, reading->address >> (repeats ? 3 + seed / 5 % 4 : 0)),
                                  (uint64_t)reading->space.call << 2 | reading->space.kind);
    if (reading->size == EXTENDED_BYTES || (reading->is_float && reading->size <= 8))
        return invent_float(random, reading->size);
    if (reading->likely && reading->size == inputs->places->word) return value_of(random % 8 ? reading->likely : 0);
    Value value = {0};
    unsigned lane = reading->size <= 8 ? reading->size : random & 1 ? 4 : 8;
    for (unsigned at = 0; at < reading->size; at += lane) {
        uint64_t part = invent(inputs->places, mixture, random_from(random, at), lane);
        memcpy(value.u8 + at, &part, MIN(lane, reading->size - at));
    }
    return value;
}

static void note_read(Inputs *inputs, const Reading *reading) {
    Value value = {0};
    EACH_CHUNK (chunk, inputs->places->word, reading->address, reading->size) {
        Word *word = word_in(inputs, reading->space, chunk.address);
        chunk_write(&chunk, value.u8, word->bits);
        word->dirty |= chunk.mask;
    }
    for (unsigned at = 0; at < reading->size; at += 8)
        VEC_PUSH(inputs->words.arena, &inputs->read,
                 (Cell){reading->space, reading->address + at, value.u64[at / 8], MIN(reading->size - at, 8)});
}

Word *inputs_word(Inputs *inputs, const Reading *reading, const Chunk *chunk, bool is_used) {
    Word *word = word_in(inputs, reading->space, chunk->address);
    bool is_new = is_used && chunk->mask & ~word->dirty;
    if (is_new || chunk->mask & ~word->valid) {
        Value value = invent_reading(inputs, reading);
        settle(inputs, reading->space, reading->address, reading->size, &value);
    }
    if (is_new) note_read(inputs, reading);
    return word;
}
