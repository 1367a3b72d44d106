/* listing.h: a function's instructions as text, in Intel syntax, block by block. */
#pragma once
#include "base/text.h"
#include "facts/shape.h"
#include "load/image.h"

/* Appends what is at the address, if anything is known. Not `certain` means that the instruction alone does not show
 * that the number is an address: it is an immediate, or is counted from what may be the GOT. */
typedef void Describe(void *context, Text *out, uint64_t address, bool certain);

/* The text of the instruction that starts `bytes`, in `a`, or NULL if there is none. */
const char *listing_instruction(Arena *a, unsigned word, const uint8_t *bytes, size_t available, uint64_t address);

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    unsigned length;
    const char *text, *comment;
    uint64_t subject; /* the first address that the comment describes, or 0 */
} ListedInstruction;

typedef struct {
    const CodeBlock *block;
    VEC(ListedInstruction) instructions;
} ListedBlock;

typedef VEC(ListedBlock) ListedBlockVec;

/* By address from the entry, with parts placed before it last. The empty blocks of tail calls are left out. */
ListedBlockVec listing_blocks(Arena *a, const Image *image, const Shape *shape, Describe *describe, void *context);
void listing_print(Text *out, const Image *image, const Shape *shape, Describe *describe, void *context);
