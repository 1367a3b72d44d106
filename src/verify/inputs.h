/* inputs.h: all that a function gets from outside: its arguments, the memory that it reads, and what its calls give.
 * Each part is made up when it is first read, to suit that read, and then stays the same for both programs. */
#pragma once
#include "verify/places.h"
#include "verify/words.h"

typedef enum { SPACE_ARGUMENTS, SPACE_RESULTS, SPACE_MEMORY, SPACE_ANSWERS, SPACE_TABLES } SpaceKind;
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

/* Once this many cells have been read, the rest are made up from another seed. */
typedef struct Tail {
    uint32_t from;
    uint64_t seed;
    const struct Tail *earlier;
} Tail;

typedef struct {
    uint64_t seed;
    uint64_t most_steps; /* that the original may take on it */
    CellVec chosen;      /* later ones win */
    const Tail *tail;
    uint32_t first_changing_call; /* if not 0, calls change memory from this one on, whatever the seed says */
} Input;

Input *inputs_derive(Arena *a, const Input *parent, uint32_t more); /* a copy, with room to choose `more` cells */
void inputs_reseed(Arena *a, Input *input, uint32_t from, uint64_t seed);

/* A cell of SPACE_TABLES: an entry of a constant table, which both programs see changed. A parser's tables let no input
 * reach most of its actions soon, and what the tables really hold is compared on its own. */
typedef struct {
    Cell cell;
    uint32_t read_at[SIDES]; /* 1 + the number of events before each first read it, or 0 */
} TableEntry;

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
    uint32_t first_changing_call; /* from this one on, each call changes all the memory that it could */
    bool data_is_initial;         /* variables start as the file has them */
    Words words;
    CellVec read; /* in order */
    const Tail *tail;
    VEC(TableEntry) entries;
    uint64_t fingerprint; /* changes with any chosen cell */
    Map questions;        /* put to the library's readers, numbered as they come */
} Inputs;

Inputs inputs_open(Arena *a, const Places *places, const Input *input);

/* The word that holds one chunk of a reading. `is_used` lists the reading in `read`, the first time. */
Word *inputs_word(Inputs *inputs, const Reading *reading, const Chunk *chunk, bool is_used);

/* Lays the changed table entries over what a load gave. */
void inputs_patch(Inputs *inputs, Side side, uint32_t moment, uint64_t address, unsigned bytes, Value *value);
/* Up to that event, the original read a changed entry that the C did not. The C may rightly know what it holds. */
bool inputs_patch_is_one_sided(const Inputs *inputs, uint32_t event);

uint64_t inputs_invent(const Places *places, uint64_t random, unsigned size); /* a likely value of at most 8 bytes */
uint64_t inputs_pointer(const Places *places, uint64_t random);

static inline uint64_t random_from(uint64_t x, uint64_t y) { return hash_mix(hash_mix(hash_mix(x + 1) ^ y) + x); }
