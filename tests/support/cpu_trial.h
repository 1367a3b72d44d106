/* cpu_trial.h: one instruction and the machine's state around it. The layout is the same for i386 and x86-64, since
 * the test shares arrays of these with tests/processor/runner.c, which is built for both. */
#pragma once
#include <stdint.h>

/* Where the runner puts the instruction, and the only memory that the instruction may touch. */
enum { TRIAL_CODE = 0x60000000, TRIAL_MEMORY = 0x60100000, TRIAL_MEMORY_SIZE = 512 };
/* Where the functions of a library find their CpuState. */
enum { TRIAL_STATE = TRIAL_MEMORY + 2048 };
/* A branch is taken by skipping this many bytes. */
enum { TRIAL_BRANCH_DISTANCE = 8 };

typedef struct {
    uint64_t low, high;
} Bits128;

/* As fxsave lays it out. */
typedef struct {
    uint16_t control, status;
    uint8_t occupied; /* a bit for each physical x87 register */
    uint8_t last_instruction[19];
    uint32_t mxcsr, mxcsr_mask;
    Bits128 st[8], xmm[16], unused[6];
} FloatState;

typedef struct {
    FloatState floats;
    Bits128 ymm_high[16];
    uint64_t general[16];
    uint64_t flags, fell_through;
    uint8_t memory[TRIAL_MEMORY_SIZE];
} CpuState;

typedef struct {
    CpuState state; /* before, and then after */
    uint8_t code[16];
    uint32_t length;
    uint32_t signal;   /* that ended it, or 0 */
    uint64_t function; /* when a library is run: the N of the form_N that stands for the instruction */
} Trial;
_Static_assert(sizeof(FloatState) == 512 && sizeof(Trial) == 1456, "one layout for both architectures");
