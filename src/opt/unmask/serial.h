/* serial.h: proves two expressions equal by running them one bit at a time, from the lowest.
 * Sums, bitwise operations and small multiples remember only their carries from one bit to the next. So they make a
 * finite automaton, and all its runs can be followed, however deeply arithmetic and bitwise operations are nested. */
#pragma once
#include "ir/ir.h"

typedef enum {
    SERIAL_AGREE,
    SERIAL_DIFFER,  /* for some values of what was not looked into */
    SERIAL_UNKNOWN, /* there are products or large factors, or too many inputs, operations or combinations of carries */
} Agreement;

/* Whether `tangled` and `simple`, which have one width, always agree in the bits of `positions`.
 * `operands` are the two values that `simple` is made of, or 0; they are looked into only as far as need be. */
Agreement serial_agree(Func *f, Ref tangled, Ref simple, const Ref operands[2], uint64_t positions);
