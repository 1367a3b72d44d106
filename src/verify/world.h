/* world.h: what surrounds one run of either program. Memory outside the stack is the input's until it is stored to;
 * each side looks after its own stack. */
#pragma once
#include "ir/interpret.h"
#include "verify/claims.h"
#include "verify/steering.h"

typedef struct World World;

struct World {
    Arena *arena;
    const Claims *claims;
    const Places *places;
    Side side;
    Inputs *inputs;
    Steering *steering; /* or NULL */
    /* The word for a part of an access to the stack, or NULL to end the run. One that is loaded has been filled. */
    Word *(*stack_word)(World *world, const Reading *access, const Chunk *chunk, bool is_store);
    /* A word of the input whose value lies in the original's stack, as this run must see it. */
    uint64_t (*localise)(const World *world, Word *word);
    uint64_t stack_end;       /* of the named arguments */
    uint64_t frame, rest;     /* what FRAME(0) is, and the address of the first stack argument */
    uint64_t next_allocation; /* where the next one may go */
    uint64_t allocation_room;
    uint64_t junk;   /* see world_junk */
    uint32_t moment; /* how many events there have been */
    uint32_t epoch;  /* the last call that changed all memory */
    Words memory;
    VEC(Word *) stored;  /* outside the stack, since the last event */
    uint64_t work;       /* words that calls have touched, which take time and no steps */
    uint64_t unmodelled; /* a sum over the operations so far whose meaning we do not know */
    uint64_t course; /* a hash of the blocks that it has left, and the addresses outside the stack that it has used */
    bool touched_null;
    bool was_handed_local; /* the input has given it an address in the stack */
};

enum { FRAME_AT = STACK_BYTES / 2, ALLOCATIONS_AT = 1 << 16 }; /* the second counts from the first */

World world_open(Arena *a, const Claims *claims, Side side, Inputs *inputs, const Claim *claim);
Machine world_machine(World *w); /* with no `allocate` and no `call` */

bool world_is_stack(const World *w, uint64_t address);
bool world_load(World *w, uint64_t address, unsigned bytes, Value *value);
bool world_store(World *w, uint64_t address, unsigned bytes, const Value *value);
uint64_t world_allocate(World *w, uint64_t size); /* 0 if it is too much */

/* What an undefined place holds: all zeros or all ones if that is the pattern, and otherwise noise. */
uint64_t world_junk(uint64_t pattern, uint64_t where);

/* An argument or result of the input. */
Value world_slot(World *w, Space space, uint32_t index, const Slot *slot, uint64_t likely);
uint64_t world_input(World *w, const Reading *reading, const Chunk *chunk); /* a word of it, localised */

/* Stores what the last call returns through its first argument, if anything. */
bool world_return_struct(World *w, const Claim *claim, uint64_t address);

/* Forgets what was stored since the last event, and lets a call change memory if its callee can. `claim` may be NULL.
 */
void world_pass_event(World *w, const Claim *claim);
