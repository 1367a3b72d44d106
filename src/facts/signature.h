/* signature.h: where a function takes its arguments and leaves its results. */
#pragma once
#include "facts/prototypes.h"
#include "facts/shape.h"

typedef enum { SLOT_INTEGER, SLOT_FLOAT, SLOT_VECTOR } SlotKind;
enum { ON_STACK = 255, MOST_RESULTS = 13 };

/* The bytes that a callee may touch through a pointer, as offsets from it. Not `bounded` means that it may go on past
 * `high`, or keep the pointer; then `low` below 0 says that it is known to reach backward too. */
typedef struct {
    bool bounded;
    int32_t low, high;
} Reach;

typedef struct {
    uint8_t reg;    /* or ON_STACK */
    uint8_t kind;   /* a SlotKind: it decides the C type's class, and so where the C compiler will put the value */
    uint16_t bits;  /* 8, 16, 32 or 64; 80 for a float; 128 or 256 for a vector */
    int32_t offset; /* on the stack, from just above the return address */
    Reach reach;

    bool deliberate;          /* in a probe: the caller set it and has not read it since */
    uint8_t format_arguments; /* in a probe, for a string literal: one more than it could ask for as a format */
    uint8_t parts;     /* if not 0, so many slots from this one on are the words of a struct that is passed by value */
    bool is_widened;   /* to an int, from the fewer bits that the function reads */
    const CType *type; /* NULL where nothing better than `kind` and `bits` is known */
    const char *name;  /* that is declared for it, or that evidence suggests; or NULL */
} Slot;

/* Declaring the parameters in this order, and returning two or more results as a struct in this order, is right in C.
 * Wherever other code can see the function, that also gives the original registers and stack offsets. */
typedef struct Signature {
    const Slot *params;
    uint32_t param_count;
    /* If `variadic`, only the first `named_count` are declared. In a definition, the rest are registers that it saves
     * for va_arg; at a call, they are the further arguments. */
    uint32_t named_count;
    const Slot *results;
    uint32_t result_count;
    uint32_t rest_offset; /* in a variadic definition, the stack offset of the first unnamed argument */
    uint32_t rest_from;   /* where it starts to take addresses in the caller's arguments; at most `rest_offset` */
    uint16_t pops;        /* 4 where an i386 function returns a struct through its first argument */
    bool variadic, no_return, returns_twice;
    const Prototype *prototype; /* if it came from one */
    bool is_probe;              /* a guess from before the link, which lists whatever might be passed or returned */
    bool keeps_pushes; /* in a definition: what it pushes under an allocation stays in memory, for callees to find there
                        */
    Convention convention;
} Signature;
