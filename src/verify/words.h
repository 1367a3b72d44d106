/* words.h: sparse memory, as the aligned words that have been touched. Start one as (Words){.arena = a}. */
#pragma once
#include "base/bits.h"
#include "base/map.h"
#include "base/vec.h"

/* Masks cover whole bytes. */
typedef struct {
    uint64_t address, bits;
    uint64_t valid;
    uint64_t dirty;  /* stored since the last call */
    uint64_t before; /* what those bytes held then */
    uint32_t epoch;
    bool is_local_pointer; /* of the input: the original took it for the address of one of its locals */
} Word;

typedef struct {
    Arena *arena;
    Map index;
    VEC(Word *) all; /* in the order in which they were first touched */
} Words;

/* Zeroed when new. It never moves. */
static inline Word *words_at(Words *words, uint64_t address) {
    uint32_t index = map_get(&words->index, address);
    if (index) return words->all.at[index - 1];
    Word *word = NEW(words->arena, Word, 1);
    word->address = address;
    VEC_PUSH(words->arena, &words->all, word);
    map_put(words->arena, &words->index, address, words->all.count);
    return word;
}

static inline uint64_t blend(uint64_t old, uint64_t new, uint64_t mask) { return (old & ~mask) | (new &mask); }

static inline void word_put(Word *word, uint64_t bits, uint64_t mask) {
    word->bits = blend(word->bits, bits, mask);
    word->valid |= mask;
}

/* The part of an access that lies in one word. */
typedef struct {
    uint64_t address, mask;
    unsigned skipped, done, size; /* bytes of the word before it; of the access before it; and its own */
} Chunk;

static inline Chunk chunk_at(unsigned word, uint64_t address, unsigned size, unsigned done) {
    unsigned skipped = (address + done) % 8 & (word - 1), part = MIN(size - done, word - skipped);
    uint64_t aligned = (address + done - skipped) & bits_mask(8 * word);
    return (Chunk){aligned, bits_mask(8 * part) << 8 * skipped, skipped, done, part};
}

#define EACH_CHUNK(chunk, word, address, bytes)                                                                        \
    for (Chunk chunk = chunk_at(word, address, bytes, 0); (chunk).size;                                                \
         (chunk) = chunk_at(word, address, bytes, (chunk).done + (chunk).size))

/* Between the bytes of the access and their place in the word. */
static inline uint64_t chunk_read(const Chunk *chunk, const uint8_t *bytes) {
    uint64_t bits = 0;
    for (unsigned i = chunk->size; i--;) bits = bits << 8 | bytes[chunk->done + i];
    return bits << 8 * chunk->skipped;
}

static inline void chunk_write(const Chunk *chunk, uint8_t *bytes, uint64_t bits) {
    for (unsigned i = 0; i < chunk->size; i++) bytes[chunk->done + i] = (uint8_t)(bits >> 8 * (chunk->skipped + i));
}
