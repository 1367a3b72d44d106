/* intrinsic.h: an operation that the IR does not spell out, and that C writes as a call or as inline assembly.
 * The front end describes it; the IR holds it as an OP_CALL, whose results are OP_RESULT nodes. */
#pragma once
#include "ir/value.h"

#include <stdbool.h>

typedef struct {
    uint16_t bits;
    /* Its C type, one of: bool; an integer type; float, double or long double; "void *" or another pointer;
     * __m128, __m128d, __m128i or their __m256 forms. */
    const char *type;
    bool immediate;         /* the argument is an OP_CONST and must be written as a literal */
    const char *constraint; /* for inline assembly, without the "=" */
    const char *literal;    /* if not NULL, a string literal that is written instead of the argument */
} IntrinsicOperand;

typedef struct Intrinsic Intrinsic;

/* One that is made for a single instruction lives in the function's arena. */
struct Intrinsic {
    const char *name;       /* the C function: a builtin, a standard intrinsic, or one that `definition` defines */
    const char *definition; /* a static inline function for the output to carry, or NULL */
    const char *header;     /* that declares it, such as "immintrin.h", or NULL */
    const char *feature;    /* what the compiler must enable, as in -mavx2, or NULL for the baseline */
    /* If not NULL, it is written as __asm__ with this template, in which results are numbered before parameters.
     * Only then may it have more than one result. */
    const char *assembly;
    const char *clobbers; /* for inline assembly: the list as C writes it, or NULL */
    const IntrinsicOperand *params, *results;
    uint8_t param_count, result_count;
    bool reads_memory, has_effects; /* with neither, it is a function of its arguments */
    bool no_return;
    bool is_generic;   /* it takes its meaning from the types of its arguments, and is a function of them */
    uint8_t item_size; /* if not 0, each pointer reaches only as many items as the last argument says */
    /* For one that is a function of its arguments; NULL if its meaning is not modelled. */
    void (*evaluate)(const Intrinsic *self, const Value *arguments, Value *results);
};
