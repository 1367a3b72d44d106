/* weights.h: a sum of shifted and masked pieces of one 64-bit pair, as what each of the pair's bits adds to it. */
#pragma once
#include "ir/ir.h"

typedef struct {
    Ref halves[2];           /* of 32 bits; in no particular order, and 0 if there are fewer */
    uint64_t of_bits[2][32]; /* modulo 2^64 */
} Weights;

/* False unless r is exactly such a sum, with no constant, modulo 2 to its width; below 64 bits it must never wrap. */
bool weights_of(Func *f, Ref r, Weights *weights);
