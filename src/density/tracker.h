/* tracker.h: follows addresses through one function's registers and frame, and records their flows. Private to body.c.
 */
#pragma once
#include "base/journal.h"
#include "density/body.h"
#include "x86/motions.h"

typedef enum {
    HELD_NOTHING,
    HELD_PRODUCT,  /* a number; but used as a pointer by itself, it may be any that has escaped */
    HELD_CONSTANT, /* the address `offset` */
    HELD_VARIABLE, /* variable + offset */
    HELD_FRAME,    /* the stack pointer on entry + offset */
} HeldKind;

typedef struct {
    HeldKind kind;
    uint32_t variable;
    int64_t offset;
    int64_t moved; /* how far a constant is from the address that it was made from, whose object it belongs to */
} Held;

typedef struct {
    Held in[TRACKED_REGISTERS];
} Registers;

typedef struct {
    int64_t offset;
    uint32_t variable;
    bool is_read, is_pushed;
    bool holds_got, holds_other; /* i386 code finds its data from the address of the GOT, which it may spill */
} StackSlot;

typedef struct {
    Arena *arena;
    const Image *image;
    const Passing *passing;
    Body body;
    Registers now;
    VEC(StackSlot) slots;
    Map slot_at;
    int64_t locals_escape_from, parameters_escape_from; /* frame offsets */
    uint32_t stack_moves;
    bool reads_return_address, replaces_return_address;
} Tracker;

static inline Held held_variable(uint32_t variable) {
    return (Held){variable ? HELD_VARIABLE : HELD_NOTHING, variable};
}

static inline bool held_equal(Held a, Held b) {
    return a.kind == b.kind && a.variable == b.variable && a.offset == b.offset;
}

Tracker tracker_start(Arena *a, const Image *image, uint64_t entry);
Held tracker_read(Tracker *t, Spot spot);
void tracker_apply(Tracker *t, const Motion *motion);
void tracker_put(Tracker *t, uint32_t variable, Held held);
uint32_t tracker_variable(Tracker *t, Held held); /* one that holds it */
Held tracker_either(Tracker *t, Held a, Held b);

/* Once all the code has been seen. `first` is the frame offset of a departure's first stack argument. */
void tracker_pass_stack(Tracker *t, Departure *departure, int64_t first);
void tracker_finish(Tracker *t);
