/* motions.h: what an instruction may do with addresses, in terms that name no instruction. Far coarser than lifting:
 * it says only where an address may go, and takes addresses to move in whole words. */
#pragma once
#include "x86/insn.h"

/* The general and vector registers keep their numbers (registers.h); a vector register holds all its lanes at once. */
enum { SPARE_REGISTER = R_ST0, TRACKED_REGISTERS, NO_REGISTER = 255, MOST_MOTIONS = 10, ARGUMENT_REGISTERS = 7 };

typedef enum {
    SPOT_NOTHING,  /* holds no address */
    SPOT_UNSEEN,   /* state that is not tracked: thread-local memory, the kernel, the rarer registers */
    SPOT_REGISTER, /* `base` */
    SPOT_CONSTANT, /* `offset` */
    SPOT_MEMORY,   /* `size` bytes at base + index + offset */
    SPOT_ADDRESS,  /* that sum itself */
} SpotKind;

typedef struct {
    uint8_t kind; /* a SpotKind */
    uint8_t base, index;
    bool is_scaled;  /* a number that is not known is added too */
    bool is_address; /* `offset` is an address in the file for certain */
    uint16_t size;
    int64_t offset;
} Spot;

typedef enum {
    MOTION_COPY,
    MOTION_SAVE,     /* a copy that pushes */
    MOTION_RESTORE,  /* a copy that pops */
    MOTION_CHOOSE,   /* `to` keeps its value or takes that of `from` */
    MOTION_ADD,      /* to += from */
    MOTION_SUBTRACT, /* to -= from */
    MOTION_MIX,      /* `to` gets something made from both, as by masking or mangling */
    MOTION_SCALE,    /* `to` gets a product, which is no address if it is added to one */
} MotionKind;

typedef struct {
    MotionKind kind;
    Spot to, from;
} Motion;

typedef struct {
    Motion at[MOST_MOTIONS];
    unsigned count;
    RegSet cleared; /* afterwards, these hold no address */
} Motions;

void motions_of(const Insn *insn, unsigned word, Motions *motions); /* of any but a call, jump or return */
Spot motions_target(const Insn *insn, unsigned word);               /* of a call or jump */

/* How addresses cross calls, under the platform's convention and the private ones of static functions. */
typedef struct {
    uint8_t arguments[ARGUMENT_REGISTERS], argument_count, public_argument_count;
    uint8_t results[2], stack_pointer;
    uint8_t stub_got;      /* holds the GOT on entry to a PLT stub, or NO_REGISTER */
    bool pushes_arguments; /* a stack argument is pushed, or put where the caller never reads */
} Passing;

const Passing *motions_passing(unsigned word);

bool insn_branches_indirectly(const Insn *insn); /* a return, or an indirect call or jump */
