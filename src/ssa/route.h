/* route.h: another graph to lift a function's blocks along, which an analysis has shown to allow the same runs.
 * It may leave out edges and blocks, lift a block several times, and say what a variable holds on the way.
 * A route lies over the front end's own graph or over an earlier route, and step 0 is its entry. */
#pragma once
#include "ssa/ssa.h"

typedef enum { PLACE_NONE, PLACE_REGISTER, PLACE_CELL, PLACE_FRAME_MEMORY, PLACE_GLOBAL } PlaceKind;

typedef struct {
    PlaceKind kind;
    unsigned bits;
    int32_t where;   /* a register or an offset */
    uint64_t anchor; /* of a global */
} StatePlace;

typedef enum {
    ROUTE_BLOCK, /* lifts block `source`; each way's value is a successor of it, and no other is ever taken */
    ROUTE_FORK,  /* switches on the low bits of `place`, which is the value of one of the ways */
    ROUTE_PIN,   /* `place`, if there is one, holds the value of the one way */
} RouteKind;

typedef struct {
    RouteKind kind;
    uint32_t source; /* in the graph beneath; for a fork or a pin, the block that it comes before */
    uint32_t copy;   /* how many earlier steps lift the same block of the front end */
    Origin origin;
    StatePlace place;
    VEC(Case) ways; /* sorted by value; the targets are steps */
} RouteStep;

struct Route {
    const Route *beneath; /* or NULL */
    VEC(RouteStep) steps;
};

/* Numbers the copies, and moves it. Once the calls are linked, a step keeps the number of the one that it copies. */
const Route *route_finish(Arena *keep, Arena *scratch, const Route *route, bool is_linked);

/* The front end's block that a step lifts, or NO_VERTEX. With no route, that is the index itself. */
uint32_t route_block_under(const Route *route, uint32_t index);

/* What the walk knew of the blocks of a function that it has just built, as making a route needs it. */
typedef struct Waymarks Waymarks;

Waymarks *waymarks_start(const Func *f, const SsaReport *report);
uint32_t waymarks_source(const Waymarks *w, uint32_t block);
bool waymarks_place(const Waymarks *w, Ref phi, StatePlace *place); /* false if a route cannot name it */
uint32_t waymarks_count_stores(const Waymarks *w, uint32_t block, const StatePlace *cell); /* to any of its bytes */
/* Whether nothing that the block does matters once it has gone on to `next`. */
bool waymarks_is_idle(Waymarks *w, uint32_t block, uint32_t next);
