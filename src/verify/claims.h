/* claims.h: how the two programs are lifted without trusting the link.
 *
 * A signature is a claim: that a function needs no other arguments, and its callers no other results. The original is
 * lifted with wider signatures, in which every other register holds junk that the C is not given, so a false claim
 * shows as a difference. The rebuilt program is not linked at all: each call passes and returns the machine's
 * registers. Memory: lives in `a`, and is immutable once open. */
#pragma once
#include "verify/places.h"
#include "x86/abi.h"

enum { UNCLAIMED_STACK_WORDS = 4 };

/* Where compiled C keeps an argument or a result. */
typedef struct {
    enum { SPOT_REGISTER, SPOT_STACK, SPOT_RESULT_MEMORY } kind;
    uint8_t reg;
    uint32_t offset; /* in bytes: within the register, from the first stack argument, or in the returned struct */
} Spot;

typedef struct {
    const Signature *signature;
    const Spot *params, *results;
    bool returns_in_memory;
    Spot result_pointer; /* if so, the hidden argument */
    uint32_t
        struct_bytes; /* that a library function returns through its first argument, for which C has its own place */
    uint32_t stack_bytes; /* of the named arguments */
    uint32_t exact_count; /* past this many arguments or results, the link could not see what is meant and kept all */
} Claim;

typedef struct {
    const Places *places;
    const Abi *abi;
    Facts facts[SIDES];
    Map claim_of; /* a widened signature's address -> index + 1 */
    VEC(Claim) claims;
    Signature machine_entry, machine_call; /* the second also passes the stack pointer, last */
} Claims;

Claims *claims_open(Arena *a, const Places *places);

/* The function of that index, straight from the SSA walk. Raises what lifting raises. */
Func *claims_lift(const Claims *c, Arena *a, Side side, uint32_t function);

const Claim *claims_of_function(const Claims *c, uint32_t function);
/* For a call in what claims_lift gave for the original. May be made in `a`. */
const Claim *claims_of_call(const Claims *c, Arena *a, const Signature *signature);

int32_t claims_stack_end(const Signature *signature, unsigned word); /* of its arguments */
unsigned claims_bytes(const Slot *slot);
bool claims_is_pair(const Claims *c, const Slot *slot); /* an integer that takes AX and DX */
