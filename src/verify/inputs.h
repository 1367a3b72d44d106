/* inputs.h: all that a function gets from outside: its arguments, the memory that it reads, and what its calls give.
 * Each part is made up when it is first read, to suit that read, and then stays the same for both programs. */
#pragma once
#include "verify/places.h"
#include "verify/words.h"

typedef enum { SPACE_ARGUMENTS, SPACE_RESULTS, SPACE_MEMORY, SPACE_ANSWERS } SpaceKind;
enum { SLOT_SPACING = sizeof(Value) }; /* argument or result i has the address i * SLOT_SPACING in its space */

typedef struct {
    SpaceKind kind;
    uint32_t call; /* that gave it, counted from 1; 0 for what was there on entry. For answers, see models.h. */
} Space;

/* At most 8 bytes of input. */
typedef struct {
    Space space;
    uint64_t address, value;
    unsigned size;
} Cell;
typedef VEC(Cell) CellVec;

typedef struct {
    uint64_t seed;
    uint64_t most_steps; /* that the original may take on it */
    CellVec chosen;      /* later ones win */
} Input;

/* One read, and what would suit it. */
typedef struct {
    Space space;
    uint64_t address;
    unsigned size;
    bool is_float;
    uint64_t likely; /* if not 0, the value is this pointer or else null */
} Reading;

/* An Input as far as it has been read. */
typedef struct {
    const Places *places;
    uint64_t seed;
    bool calls_keep_memory; /* otherwise each call changes all the memory that it could */
    bool data_is_initial;   /* variables start as the file has them */
    Words words;
    CellVec read; /* in order */
} Inputs;

Inputs inputs_open(Arena *a, const Places *places, const Input *input);

/* The word that holds one chunk of a reading. `is_used` lists the reading in `read`, the first time. */
Word *inputs_word(Inputs *inputs, const Reading *reading, const Chunk *chunk, bool is_used);

uint64_t inputs_invent(const Places *places, uint64_t random, unsigned size); /* a likely value of at most 8 bytes */
uint64_t inputs_pointer(const Places *places, uint64_t random);

static inline uint64_t random_from(uint64_t x, uint64_t y) { return hash_mix(hash_mix(hash_mix(x + 1) ^ y) + x); }
