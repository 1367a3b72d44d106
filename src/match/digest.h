/* digest.h: hashes that say whether a function changed. Unlike features they cover every operation, constant and
 * branch of the re-optimised code, and leave out only registers, the layout of the frame, and where things lie. */
#pragma once
#include "match/referent.h"

/* The numbers that an edit elsewhere in the source can shift. */
typedef enum {
    NUMBER_IS_OFFSET,   /* is added to something, or is a place or a size in the frame */
    NUMBER_IS_ARGUMENT, /* may be a line number or a struct's size */
    NUMBER_IS_LINE,     /* is passed after the name of a source file */
} NumberRole;

typedef struct {
    int64_t value;
    NumberRole role;
} Number;

typedef struct {
    uint64_t exact;   /* 0 for a stub */
    uint64_t outline; /* also leaves out `numbers` */
    /* These two are in an order that is the same in any two functions with the same outline. */
    VEC(Referent) referents;
    VEC(Number) numbers;
    U64Vec constants_read; /* the addresses of the numbers that it loads from constant data */
} Digest;

static inline bool same_outline(const Digest *x, const Digest *y) {
    return x->exact && x->outline == y->outline && x->referents.count == y->referents.count &&
           x->numbers.count == y->numbers.count;
}

/* The result lives in `keep`; f's arena is used for scratch. */
Digest digest_make(Arena *keep, const Program *p, const Func *f);
/* For a function that has no IR. This one changes if what the function refers to moves. */
Digest digest_of_bytes(const Image *image, const Shape *shape);
