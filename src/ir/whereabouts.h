/* whereabouts.h: where the source's local variables are, as debug information tells. They only ever give names. */
#pragma once
#include "base/vec.h"

enum { FROM_ARGUMENTS = 255 };

typedef struct {
    int32_t start, end; /* of the code for which it holds, from the function's address */
    const char *name;   /* a C identifier */
    bool in_frame;      /* it lies at `offset` from the register's value, or from the first stack argument */
    uint8_t reg;
    uint16_t bits; /* of a scalar, and otherwise 0 */
    int32_t offset;
} Whereabouts;

typedef VEC(Whereabouts) WhereaboutsVec; /* sorted by start */
