/* demand.h: how many low bits of each value matter. Zero means that the value is dead. */
#pragma once
#include "ir/ir.h"

/* How many bits of operand number `index` are needed to get `wanted` bits of the node. */
unsigned demand_on_operand(const Func *f, Ref node, uint32_t index, unsigned wanted);

/* The least width of a value that holds `bits`. */
static inline unsigned demand_width(unsigned bits) { return (unsigned)bit_at(bit_length((bits - (bits > 0)) | 7)); }

enum { DEMAND_ALL = 256 };

typedef struct {
    const Func *f;
    uint16_t *bits; /* for each node */
    Ref swept;      /* from here up, a node whose demand rises goes on the list */
    RefVec work;
} Demand;

Demand demand_start(const Func *f);
void demand_add(Demand *d, Ref r, unsigned bits);
void demand_spread(Demand *d); /* once: from what was added to all that it depends on */
