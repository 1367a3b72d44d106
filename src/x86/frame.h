/* frame.h: follows the stack pointer through a function, and learns from its balance what calls do. */
#pragma once
#include "x86/trail.h"

static inline Frame frame_on_entry(void) { return (Frame){.top = {ORIGIN_ENTRY, 0}}; }
static inline bool same_place(StackPlace x, StackPlace y) { return x.origin == y.origin && x.offset == y.offset; }

/* Whether the return address is on top of the stack, as a tail call needs. */
static inline bool frame_is_empty(const Frame *frame) { return same_place(frame->top, frame_on_entry().top); }

/* Whether the stack is known to be out of the alignment that the platform promises at a call. */
bool frame_is_misaligned(const Frame *frame, unsigned word);

/* The frame after step `index`, given the one before it. */
Frame frame_after(const Trail *trail, uint32_t index, Frame before);

/* The stack address of the instruction's memory operand; its origin is ORIGIN_NONE if that is not one. */
StackPlace frame_operand(const Frame *frame, const Insn *insn);

typedef struct {
    U32Vec dead_ends; /* calls after which the stack fits only if they do not return */
    bool changed_pops;
} Balance;

/* Solves for the `pops` of calls that are CALL_POPS_UNKNOWN, and stores them in the trail, whose frames are then stale.
 * `enclosed` says that the function's end is known, so that no path can have run on into another function. */
Balance frame_balance(Trail *trail, bool enclosed);

/* False if the code uses the stack as only the middle of a function would: it reaches above the return address,
 * leaves a frame that it did not build, or calls out with none. */
bool frame_suits_function(const Trail *trail);
