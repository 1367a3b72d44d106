/* space.h: a program and its libraries as one address space, with the body of every function.
 * Memory: lives in `a` and the pool's `keep` arenas. Fails: raises ERR_BUDGET. */
#pragma once
#include "cache/cache.h"
#include "density/body.h"

#include "load/libraries.h"
#include "shape/discover.h"

/* An address in one of the files. 0 is none. */
typedef uint64_t Place;

#define NO_FUNCTION UINT32_MAX

typedef struct {
    const Image *image;
    ShapeVec shapes; /* the functions, then the landing pads, which are read as functions */
    Map shape_at;    /* address -> index plus one */
    uint32_t first_function, first_pad;
    GuardedRanges guarded;
    uint64_t cleanup_pusher; /* see BodySource */
    bool is_loader;          /* it applies the relocations: the interpreter, or a static program */
    bool is_open;            /* code that is out of view may use all that it exports */
} Module;

typedef struct {
    uint32_t module;
    const Shape *shape;
    Body body;
    uint8_t fate; /* a Fate (cache/memo.h) */
} Routine;

typedef struct {
    Libraries libraries;
    VEC(Module) modules; /* as libraries.files */
    VEC(Routine) functions;
    bool unwinds;
} Space;

Space space_read(Arena *a, Pool *pool, const Cache *cache, Libraries libraries); /* `cache` may be NULL */

static inline uint32_t place_module(Place place) { return (uint32_t)(place >> 32) - 1; }
Place space_place(const Space *space, uint32_t module, uint64_t address); /* 0 if it is far outside the file */
uint64_t space_address(const Space *space, Place place);
uint32_t space_function(const Space *space, Place place); /* that starts there, or NO_FUNCTION */

uint32_t space_landing_pad(const Space *space, uint32_t function, const Piece *call); /* or NO_FUNCTION */

/* What an address comes to once the loader has bound the imports. */
typedef struct {
    Place place;      /* 0 if nothing defines it */
    bool is_resolver; /* it is what the function at `place` returns */
    bool is_unknown;  /* a library that is out of view may define it */
} Binding;

Binding space_bind(const Space *space, uint32_t module, uint64_t address);
Binding space_bind_name(const Space *space, const char *name, const char *version);
/* The definition in an earlier file that takes the place of the one that `module` exports at `address`. */
Binding space_interposer(const Space *space, uint32_t module, uint64_t address);

const char *space_function_name(Arena *a, const Space *space, uint32_t function);
