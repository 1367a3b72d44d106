/* mentions.h: the numbers in an instruction that may be addresses. */
#pragma once
#include "load/image.h"
#include "x86/insn.h"

typedef struct {
    uint64_t address;
    bool is_certain; /* the instruction alone shows that it is an address */
    bool is_memory;  /* of the memory operand, and not an immediate */
    uint8_t operand;
} Mention;

enum { MOST_MENTIONS = 4 };

/* Gives how many it found. */
unsigned mentions_find(const Image *image, const Insn *insn, bool has_frame_pointer, Mention found[MOST_MENTIONS]);
bool mentions_sets_frame_pointer(const Insn *insn);
