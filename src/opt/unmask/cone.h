/* cone.h: some bitwise operations, and the values at their edge, which are their inputs.
 * Each bit of a bitwise operation depends only on the same bit of its inputs. So its values where each input is all
 * zeros or all ones say everything about it. Nodes are read at the cone's width, as in sums.h. */
#pragma once
#include "opt/unmask/sums.h"

enum { MOST_INPUTS = 5, MOST_POINTS = 1 << MOST_INPUTS, MOST_MEMBERS = 40 };

/* At point p, input i has every bit set that it can have if bit i of p is set, and otherwise none that it need not. */
typedef struct {
    uint64_t at[MOST_POINTS];
} Table;

typedef struct {
    Ref node;
    bool is_inner;
    unsigned cost; /* operations above the edge */
    Table table;
} Member;

typedef struct {
    Func *f;
    unsigned bits, count;
    unsigned coincidences; /* values that are reached again, and constants or complements after the first */
    bool has_constant;
    unsigned input_count, points;
    const Member *inputs[MOST_INPUTS]; /* the members at the edge, but for copies and complements of others */
    Member members[MOST_MEMBERS];
} Cone;

void cone_start(Cone *r, Func *f, unsigned bits);
bool cone_is_bitwise(const Func *f, Ref node);
Member *cone_find(Cone *r, Ref node);
Member *cone_add(Cone *r, Ref node); /* at the edge, unless it is a member; NULL if the cone is full */
bool cone_open(Cone *r, Member *m);  /* moves the edge past a bitwise member; false if the cone is full */
void cone_open_freely(Cone *r);      /* past every member for which that makes the edge no longer */
bool cone_tabulate(Cone *r);         /* fills in the inputs and tables; false if there are too many inputs */

/* synthesis.c: a bitwise expression with that table and at most that many operations, or 0. */
Ref cone_synthesise(const Cone *r, const Table *table, unsigned most_cost);
