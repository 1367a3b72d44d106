/* discover.h: finds a program's functions and settles their shapes. The result is the same for any thread count.
 * Memory: lives in `a` and the pool's `keep` arenas. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "facts/shape.h"
#include "load/image.h"

typedef VEC(Shape) ShapeVec;

/* With `roots` NULL, every function, sorted by address; stubs and start-up code are included, and marked by their role.
 * Otherwise the functions that start at those addresses and what they call, with no more work than those need. */
ShapeVec shape_discover(Arena *a, Pool *pool, const Image *image, const U64Vec *roots);

/* Stands in for trace_function in a batch, and gives what that would. */
struct Atlas;
typedef struct {
    struct Trace *(*trace)(void *context, const struct Atlas *atlas, Worker *worker, uint64_t address); /* or NULL */
    void *context;
    bool finds_fields; /* otherwise the shapes have none */
} TraceSource;

ShapeVec shape_discover_through(Arena *a, Pool *pool, const Image *image, const U64Vec *roots, TraceSource source);

uint64_t shape_find_main(const Image *image); /* 0 if there is none */
