/* states.h: finds the variables that steer a flattened function.
 * A state is tested in a loop, and only ever set to a constant, a choice of constants, or something computed from its
 * last value. Its phis make up a web, with at most one in a block. Needs: blocks in the order of base/loops.h. */
#pragma once
#include "opt/unmask/choices.h"
#include "ssa/route.h"

typedef struct {
    Ref phi;
    StatePlace place; /* only that many low bits are followed */
} State;

typedef struct {
    VEC(State) states;
    uint32_t web; /* counts from 1, the outermost first */
} BlockStates;

Ref states_operand(Func *f, const State *state, uint32_t edge);

enum { MOST_CELLS = 8 };

typedef struct {
    BlockStates *at; /* for each block; NULL if there are no webs */
    uint32_t web_count;
    bool is_random;                  /* the values are such as no programmer would pick */
    bool is_scattered;               /* the web is from states_find_flags */
    bool indexes_labels;             /* it is from states_find_indices */
    bool has_unknown;                /* some states take values that are not known */
    bool has_stubborn;               /* something looks like a dispatcher, and has no web */
    StatePlace cells[MOST_CELLS];    /* the memory that states pass through */
    StatePlace pointers[MOST_CELLS]; /* memory that holds the address of one of those */
    unsigned cell_count, pointer_count;

} States;

typedef struct {
    bool is_masked;       /* the function is known to be obfuscated */
    bool is_nested;       /* a dispatcher was removed from it before */
    bool assumes_private; /* that no pointer reaches the cells in the frame, which the caller must then check */
    bool allows_unknown;  /* a state may also take values that are not known, if most of them are */
    unsigned skipped;     /* how many of the first webs to leave out */
} StateSearch;

/* Sets c->aliases for the states that are kept in memory. */
States states_find(Chooser *c, const Waymarks *marks, StateSearch search);

/* An optimiser may test the next state where it is set, and leave a flag for each of the dispatcher's comparisons.
 * Or it may keep the state in pieces. This finds one such web, which has many phis in a block. */
States states_find_flags(Chooser *c, const Waymarks *marks);

/* A computed goto may take its label from a table in the frame, which is no constant. This finds one web for the
 * indices. Once they are known, the table is a few variables like any others. */
States states_find_indices(Chooser *c, const Waymarks *marks);

/* The phis and loads that r is computed from, as far as a short search shows. */
enum { MOST_SOURCES = 4 };
typedef struct {
    Ref at[MOST_SOURCES];
    unsigned count;
} Sources;
Sources states_sources(const Chooser *c, Ref r);
