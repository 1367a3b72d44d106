/* intrinsics.c: finding and evaluating the rows of the tables of intrinsics. */
#include "x86/intrinsics_rows.h"

const IntrinsicRow *intrinsics_find(const IntrinsicRow *rows, size_t count, ZydisMnemonic mnemonic) {
    for (size_t i = 0; i < count; i++)
        if (rows[i].legacy == mnemonic || rows[i].vex == mnemonic) return &rows[i];
    return NULL;
}

void intrinsics_evaluate(const Intrinsic *self, const Value *arguments, Value *results) {
    const VectorIntrinsic *v = (const VectorIntrinsic *)self;
    Value result = {0};
    for (unsigned i = 0, at = 0; at < self->results[0].bits; i++, at += v->lane)
        result.u64[at / 64] |= (v->lane_of(v, arguments, i) & bits_mask(v->lane)) << (at % 64);
    results[0] = result;
}
