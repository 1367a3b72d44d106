/* constraints.h: what one function shows about types, simplified to what other functions can be concerned with.
 * Needs:  the function as lifted with probes, not optimised, and its ir_count_uses.
 * Memory: the result lives in `own`, and the types that it mentions in `keep`. It refers to nothing of the function.
 *         Safe to call from many threads. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

typedef enum {
    SEEN_NUMBER = 1,
    SEEN_FLOAT = 2,
    SEEN_POINTER = 4,
    SEEN_FOLLOWED = 8, /* something is read or written through it */
    SEEN_CALLED = 16,
    SEEN_UNTYPED = 32, /* the C library gives or takes it as a pointer to void */
} Seen;

/* Stands for values that surely have one type. Variable 0 is none. */
typedef struct {
    uint8_t seen;
    int16_t sign;     /* votes for signed over unsigned */
    uint32_t step;    /* what all of its own movement is a multiple of, or 0 */
    const char *name; /* that a prototype has for it */
} TypeVariable;

/* A variable, plus `offset`, plus some multiple of `scale`. */
typedef struct {
    uint32_t variable;
    int32_t offset;
    uint32_t scale;
} TypeTerm;

typedef struct {
    TypeTerm address;
    uint32_t content; /* 0 where `size` is that of a vector */
    uint8_t size;
    bool is_firm;   /* compilers also join neighbouring stores and copies, and narrow the tests of flags */
    bool is_stored; /* firmly */
} FieldUse;

typedef enum {
    LINK_PARAMETER, /* `value` is our parameter at `reg` or `stack` */
    LINK_RETURNED,  /* we leave it in `reg` */
    LINK_ARGUMENT,  /* call number `other` takes it at `reg` or `stack` */
    LINK_RESULT,    /* call number `other` leaves it in `reg` */
    LINK_CALLED,    /* it is the target of call number `other` */
    LINK_STORED,    /* into field number `other` */
    LINK_MERGED,    /* with variable `other`, by a phi or a comparison */
    LINK_SUMMED,    /* it is the sum of variables `other` and `addend`, either of which may be a pointer */
    LINK_GLOBAL,    /* it is what the `size` bytes at `address` hold, or each element of an array there */
    LINK_ADDRESS,   /* its variable is `address` + its offset */
    LINK_TYPED,     /* a prototype gives it `type` */
} LinkKind;

typedef struct {
    uint8_t kind; /* a LinkKind */
    uint8_t reg, size;
    bool is_truth : 1; /* its low byte is surely 0 or 1 */
    bool is_used : 1;  /* a result that is not just left in its register */
    TypeTerm value;    /* has no variable if it is a constant, which is then `offset` if that fits */
    union {
        struct {
            uint32_t other;
            union {
                int32_t stack;
                uint32_t addend;
            };
        };
        uint64_t address;
        const CType *type;
    };
} TypeLink;

typedef struct {
    uint32_t site;
    uint32_t callee; /* index in Facts.functions + 1, or 0 if the call is indirect */
    uint32_t strays; /* a bit for each integer register that holds something which no link describes */
} TypeCall;

typedef struct TypeConstraints {
    VEC(TypeVariable) variables;
    VEC(FieldUse) fields;
    VEC(TypeLink) links;
    VEC(TypeCall) calls; /* those that were lifted with a probe; all the direct calls of one function are one */
} TypeConstraints;

const TypeConstraints *constraints_gather(Arena *keep, Arena *own, const Func *f, const uint32_t *uses,
                                          const Facts *facts);

/* What an operation says of its operands: above 0 that they are signed, below 0 that they are not. */
int constraints_sign_of_operands(Op op);
bool constraints_only_moves_bits(Op op); /* so that it says nothing of their type */
uint64_t constraints_common_divisor(uint64_t x, uint64_t y);
