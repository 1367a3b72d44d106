/* registers.h: the machine's state as SSA variables. The first 64 can be members of a RegSet. */
#pragma once

typedef enum {
    /* As wide as a word, in the order of their encoding. */
    R_AX,
    R_CX,
    R_DX,
    R_BX,
    R_SP,
    R_BP,
    R_SI,
    R_DI,
    R_8,
    R_9,
    R_10,
    R_11,
    R_12,
    R_13,
    R_14,
    R_15,
    R_XMM0,              /* 128 bits each */
    R_ST0 = R_XMM0 + 16, /* 80 bits each; pushing and popping moves the values, so there is no top-of-stack pointer */
    /* One bit each. The variables are conditions, not flags, in the order of the even condition codes. An instruction
     * defines those that something reads later, so `cmp; jle` is one signed comparison from the start. */
    R_IF_OVERFLOW = R_ST0 + 8,
    R_IF_BELOW,
    R_IF_EQUAL,
    R_IF_BELOW_EQUAL,
    R_IF_SIGN,
    R_IF_PARITY,
    R_IF_LESS,
    R_IF_LESS_EQUAL,
    R_IF_ADJUST,
    R_DIRECTION,   /* one bit */
    R_X87_CONTROL, /* 16 bits */
    R_X87_STATUS,  /* 16 bits */
    R_TABLE_ENTRY, /* a word: the address of the jump table entry that was last read */
    R_ALLOCATION,  /* a word: the stack block that was last allocated */
    R_UNALLOCATED, /* a word: how the code computed its address from the older stack pointer */
    R_YMM_HIGH0,   /* 128 bits each: the upper halves */
    R_COUNT = R_YMM_HIGH0 + 16,
    R_ZMM_HIGH0, /* 256 bits each; they exist only in a function that names a ZMM register, to spare the others */
    R_COUNT_WITH_ZMM = R_ZMM_HIGH0 + 16,
} Register;
