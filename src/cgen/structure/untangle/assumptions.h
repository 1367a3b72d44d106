/* assumptions.h: what conditions that are known to hold say of another. The answers are sound, and often "unknown". */
#pragma once
#include "ir/ir.h"

typedef struct Assumption Assumption;

/* A list that shares its older part with others. NULL is the empty one. */
struct Assumption {
    Ref condition; /* one bit, which is 1 */
    const Assumption *older;
};

typedef enum { IS_FALSE, IS_TRUE, IS_UNKNOWN } Truth;

const Assumption *assumptions_add(Func *f, const Assumption *older, Ref condition, bool truth);
Truth assumptions_decide(Func *f, const Assumption *known, Ref condition);
Ref assumptions_pin(const Func *f, const Assumption *known, Ref value); /* the constant that it equals, or itself */
