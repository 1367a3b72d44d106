/* digest.h: hashes that say whether a function changed. Unlike features they cover every operation, constant and
 * branch of the re-optimised code, and leave out only registers, the layout of the frame, and where things lie. */
#pragma once
#include "match/referent.h"

typedef struct {
    uint64_t exact;   /* 0 if the function could not be lifted */
    uint64_t outline; /* also leaves out field offsets, and numbers passed along with the name of a source file */
    /* What it refers to, in an order that is the same in any two functions with the same outline. */
    VEC(Referent) referents;
} Digest;

/* The result lives in `keep`; f's arena is used for scratch. */
Digest digest_make(Arena *keep, const Program *p, const Func *f);
