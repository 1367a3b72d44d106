/* abi.h: the calling conventions of System V, Windows and Go, and the private ones of static functions. */
#pragma once
#include "base/platform.h"
#include "facts/signature.h"

enum { MOST_REGISTER_PARAMS = 25 };

/* The registers that might carry results, in the order of Abi.results. */
typedef enum {
    RESULT_INTEGER,
    RESULT_SECOND_INTEGER,
    RESULT_FLOAT,
    RESULT_SECOND_FLOAT,
    RESULT_STACKED_FLOAT, /* on the x87 stack, which the caller must pop */
    RESULT_SECOND_STACKED_FLOAT,
    RESULT_PRIVATE,                     /* the first of those that C's conventions lack */
    RESULT_PLACES = RESULT_PRIVATE + 7, /* Go has nine integer results */
} ResultPlace;

typedef struct {
    unsigned word;
    /* The platform's integer argument registers, its vector ones, then those that only private conventions use. */
    Slot params[MOST_REGISTER_PARAMS];
    uint32_t integer_count, vector_count, param_count;
    Slot results[RESULT_PLACES];
    uint32_t result_count;
    RegSet caller_saved, callee_saved;
    Platform platform;
    uint32_t home;    /* bytes between the return address and the stack arguments, which the callee may use */
    bool by_position; /* an argument takes the integer or the vector register of its position, and wastes the other */
    bool callee_may_pop; /* there are the conventions of facts/ctype.h */
} Abi;

const Abi *abi_of(Platform platform, unsigned word);

static inline int32_t abi_stack_offset(const Abi *abi, uint32_t word) {
    return (int32_t)(abi->home + word * abi->word);
}

/* The place of a register among `slots`, or `count` if it is not there. */
uint32_t abi_find(const Slot *slots, uint32_t count, unsigned reg);

/* Where a call of this prototype puts its arguments, with `extra` as the types of the unnamed ones. Lives in `a`. */
Signature *abi_signature(Arena *a, const Abi *abi, const Prototype *prototype, const CType *const *extra,
                         uint32_t extra_count);
