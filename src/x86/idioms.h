/* idioms.h: the fixed sequences that compilers and linkers emit, and the addresses that instructions hold. */
#pragma once
#include "x86/forms.h"
#include "x86/trail.h"

/* Some bytes of code, and where they are mapped. */
typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
} Code;

static inline Code code_from(Code code, uint64_t address) {
    size_t skipped = MIN(address - code.address, code.size);
    return (Code){address, code.bytes + skipped, code.size - skipped};
}

static inline Code code_at_address(const Image *image, uint64_t address) {
    Code code = {address};
    code.bytes = image_bytes(image, address, &code.size);
    return code;
}

static inline bool code_decode(Code code, unsigned word, Insn *insn) {
    return insn_decode(word, code.bytes, code.size, code.address, insn);
}

/* The same, and faster where much code is read. */
static inline bool code_decode_in(Code code, const Image *image, Insn *insn) {
    return forms_decode(image, code.bytes, code.size, code.address, insn);
}

bool insn_is_padding(const Insn *insn);

/* The first address from the start of `code` on that holds no padding. Between functions, traps and zeros pad too. */
uint64_t idiom_skip_padding(Code code, unsigned word, bool between_functions);

/* Whether the code starts as only a function does. */
bool idiom_is_prologue(Code code, unsigned word);

/* The register in which a thunk gives its return address, or the empty set if the code is no such thunk. */
RegSet idiom_pc_thunk(Code code, unsigned word);

typedef struct {
    uint64_t slot; /* that it jumps through; 0 if the code is no stub */
    uint32_t size; /* up to the end of the jump */
    bool lazy;     /* the code that binds it on first use follows, which only a PLT entry has */
} Stub;

Stub idiom_stub(const Image *image, Code code);

/* The slot that the code binds, if it is the thunk of a delayed import; otherwise 0. */
uint64_t idiom_delay_thunk(Code code, unsigned word);

/* Incremental linking puts a table of jumps before the code, and every call goes through it. Gives the target of the
 * entry at `address`, or 0 if there is none. */
uint64_t idiom_jump_table_entry(Code region, uint64_t address);

typedef struct {
    uint64_t address; /* 0 if there is none */
    bool certain;     /* it is an address, and not a number that looks like one */
} Pointer;

/* The addresses that a step may put into a register or memory: one from its immediate, one from its memory operand. */
void idiom_pointers(const Image *image, const Step *step, Pointer pointers[2]);

enum { MENTION_BYTES = 7 }; /* that show one */

/* Adds every address in the image that the code might take or index from, judging by bytes alone: far faster than
 * decoding, and it misses none that compilers emit, at the price of a few that are not there. */
void idiom_scan_mentions(Arena *a, const Image *image, Code code, U64Vec *found);
