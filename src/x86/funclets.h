/* funclets.h: the code around exceptions on Windows. A funclet is a piece of a function that the unwinder calls, with
 * that function's frame in rdx, or on x86 in ebp. */
#pragma once
#include "x86/idioms.h"

/* Whether all that the funclet does is to pass an object to a destructor. If so, `step` says which. */
bool funclet_only_destroys(const Image *image, uint64_t funclet, Unwinding *step);

/* The address that a catch funclet returns if it runs this instruction, or 0. Its parent goes on there. */
uint64_t funclet_resumption(const Image *image, const Insn *insn);

/* What gives the frame of an x86-64 function to its funclets. */
FrameAnchor funclet_frame(const UnwindRange *range, uint32_t parent_frame);

/* An x86 function links a record into its thread's list of handlers. The record ends with a state. */
typedef struct {
    uint64_t table; /* may be no table at all; 0 if the step registers nothing */
    FrameAnchor frame;
    StackPlace state; /* if the trail knows the place; otherwise it is found through the frame's register */
} Registration;

/* What step `index` puts in such a record, if it does. */
Registration funclet_registration(const Trail *trail, uint32_t index);
/* The state after a step; negative where no handler applies, or it is not known. */
int32_t funclet_state_after(const Trail *trail, const Registration *registration, uint32_t index, int32_t before);
/* Skips the instructions by which an x86 function finds its own frame again, when it resumes at `address`. */
uint64_t funclet_past_reentry(const Image *image, FrameAnchor frame, uint64_t address);
