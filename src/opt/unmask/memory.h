/* memory.h: what a load reads, where an earlier load or store shows it. Another thread or a signal may write to
 * memory, so that is trusted only up to the next call or the next store that may touch the same bytes. */
#pragma once
#include "base/map.h"
#include "ir/ir.h"

enum { MOST_REMEMBERED = 24 };

/* The latest accesses on one path. A zeroed one knows nothing. */
typedef struct {
    unsigned count;
    struct {
        Ref address, value;
    } at[MOST_REMEMBERED];
} Remembered;

Ref memory_load(const Func *f, Remembered *known, Ref address, Ref load); /* the load, or an equal earlier value */
void memory_store(const Func *f, Remembered *known, Ref address, Ref value);

/* Puts the cell that `load` reads in SSA form: maps each of its loads to the value that it reads, where that is known.
 * The phis are new nodes, which no block lists. `is_private` assumes that no pointer reaches the cell. */
void memory_follow_cell(Func *f, Ref load, bool is_private, Map *aliases);

/* Finds a cell of the frame that is only ever given `address` directly, and maps its loads to that. Gives one of those
 * loads, or 0. It assumes that no pointer reaches that cell. */
Ref memory_follow_pointer(const Func *f, Ref address, Map *aliases);

Ref memory_address(const Func *f, const Map *aliases, Ref access); /* of a load or store, by way of such a pointer */
