/* rewrite.h: replaces each expression of a function by the simplest that is proved equal to it.
 * Needs: blocks in the order of base/loops.h. */
#pragma once
#include "ir/ir.h"
#include "load/image.h"

typedef struct {
    uint32_t predicates;    /* comparisons that were proved constant */
    bool has_substitutions; /* some expression lost more than a compiler leaves behind */
} Rewrites;

typedef enum {
    REWRITE_TO_ANALYSE, /* loads from the frame give way to the values that they read */
    REWRITE_TO_READ,    /* loads stay, as they would in the plain function */
} RewriteMode;

/* Whether f has an opaque predicate, or an expression that loses more than a compiler leaves behind. This is cheap, and
 * tries only what looks promising. */
bool rewrite_is_worthwhile(Func *f, const Image *image);

/* Gives a copy of f with the replacements made, or f itself if there are none; f only gains unused nodes. Nodes and
 * blocks keep their numbers, and nothing is removed: branches may be left constant, and statements dead. */
Func *rewrite_expressions(Func *f, const Image *image, RewriteMode mode, Rewrites *found);
