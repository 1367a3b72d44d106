/* recipe.h: a function as one straight list of steps, with its widths, addresses and control flow taken out.
 * It is small enough to keep for every function, so that a caller can run it on its own arguments (observe.h).
 * A step's value is named by its index. Step 0 is a value of which nothing is known. */
#pragma once
#include "engine/program.h"
#include "match/sketch.h"

typedef enum {
    STEP_UNKNOWN,
    STEP_CONSTANT,  /* `number` */
    STEP_SYMBOL,    /* an address, for which `number` stands */
    STEP_FUNCTION,  /* the address of function `number`, used in the way that the label `y` stands for */
    STEP_PARAMETER, /* in place `number` */
    STEP_RING,      /* x op y, where `op` is addition, subtraction or multiplication */
    STEP_MIX,       /* any other operation `number` on x and y; `op` says whether they commute */
    STEP_MERGE,     /* x or y, by the path taken */
    STEP_LOAD,      /* from x + number; `op` bytes */
    STEP_STORE,     /* y to x + number; `op` bytes */
    STEP_EQUAL,     /* x - y == number */
    STEP_BELOW,     /* x - y < number */
    STEP_ARGUMENT,  /* x in place `number` of a call to y; `op` is 0 if x is only one of the values that it may be */
    STEP_CALL,      /* to x; `op` says whether that is computed */
    STEP_RETURN,    /* x is one of the values that it may return */
    STEP_NOTE,      /* `number` is a feature's hash */
} StepKind;

typedef struct {
    uint8_t kind, op;
    uint32_t x, y, number;
} Step;

enum { ARGUMENT_PLACES = 24 };

/* What a feature's hash stands for, where words can say it. */
typedef struct {
    uint32_t hash, length;
    const char *text; /* in the image */
} Subject;

typedef struct {
    VEC(Step) steps;
    VEC(Subject) subjects;
    U64Vec variables; /* the writable and constant data that it mentions */
} Recipe;

/* The result lives in `keep`; f's arena is used for scratch. Without `strings`, the contents of data are not read. */
Recipe recipe_make(Arena *keep, const Program *p, const Func *f, bool strings);

/* The feature for a string: the same for printf("text\n") and puts("text"). */
Subject recipe_string(const char *text, uint64_t length);
