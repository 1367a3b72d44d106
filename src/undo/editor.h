/* editor.h: what the passes of src/undo share. They add to a function in place and record replacements. A replaced
 * node keeps its meaning until editor_finish copies the function, so one pass need not look at what another did.
 * A pass that changes edges makes the loops and dominators stale, and must be the last before that. */
#pragma once
#include "base/dominators.h"
#include "facts/facts.h"
#include "types/macros.h"
#include "undo/outline.h"

typedef struct {
    Func *f;
    Arena *arena;
    FactReader *facts;
    Loops loops;
    Dominators dominators;
    const uint32_t *uses; /* of the first `original` nodes, before any edit */
    uint32_t original;
    U32Vec homes;       /* node -> the last block that defines a part of it */
    Ref *replacements;  /* for the original nodes */
    int64_t steps_left; /* for searches that could otherwise take quadratic time */
    bool changed;
    bool has_patterns; /* `patterns` lists those that the function may hold */
    U32Vec patterns;
} Editor;

Editor editor_start(Func *f, FactReader *facts);
Func *editor_finish(Editor *e); /* the function itself if nothing changed */

void editor_replace(Editor *e, Ref old, Ref value); /* `value` must not depend on `old`, but through a phi */
static inline bool editor_is_replaced(const Editor *e, Ref r) { return r < e->original && e->replacements[r]; }
static inline Ref editor_current(const Editor *e, Ref r) { return editor_is_replaced(e, r) ? e->replacements[r] : r; }
static inline uint32_t editor_uses(const Editor *e, Ref r) { return r < e->original ? e->uses[r] : 0; }

uint32_t editor_home(Editor *e, Ref r);
bool editor_is_known_before(Editor *e, Ref r, uint32_t block); /* it has its value whenever the block is entered */

bool editor_is_fresh(const Editor *e, Ref load, uint32_t block, uint32_t index); /* it would give the same there */

Ref editor_add_phi(Editor *e, uint32_t block, unsigned bits, const Ref *operands); /* operands may be NULL for now */
Ref editor_insert(Editor *e, uint32_t block, uint32_t index, Node statement);
/* What r, as it is on entering the block, is at the end of predecessor number `edge`; 0 if r is too large. */
Ref editor_along_edge(Editor *e, Ref r, uint32_t block, uint32_t edge);
void editor_remove_edge(Editor *e, uint32_t from, uint32_t to); /* from `to`'s predecessors and phis */

static inline Block *editor_block(const Editor *e, uint32_t b) { return &e->f->blocks.at[b]; }

static inline bool editor_in_loop(const Editor *e, uint32_t header, uint32_t b) {
    return e->loops.position[b] >= e->loops.position[header] && e->loops.position[b] < e->loops.end[header];
}

/* A guard as `low < high`, signed or not; OP_NONE if it says something else. */
typedef struct {
    Op order;
    Ref low, high;
} Bound;

Bound editor_bound(const Editor *e, Ref guard);
Ref editor_guard(Editor *e, uint32_t block); /* the condition under which its dominator goes to it, or 0 */

/* The conditions that hold on entering a block, nearest first, as far as `most` of them. Gives how many. */
uint32_t editor_guards(Editor *e, uint32_t block, Ref *guards, uint32_t most);

/* The passes. */
void undo_copied_tests(Editor *e);   /* changes edges */
void undo_copied_latches(Editor *e); /* changes edges */
bool undo_unrolling(Editor *e);      /* changes edges; tells whether a vector loop is left */
bool undo_pairs(Editor *e);          /* tells whether there are any, on i386 */
void undo_wide(Editor *e);
void undo_overflow_checks(Editor *e);
void undo_library(Editor *e);
void undo_stream_access(Editor *e, uint32_t slow, const LibraryMacro *macro); /* the block starts with its call */
void undo_conversions(Editor *e);
Ref library_returned_argument(const Func *f, Ref result);                 /* as memcpy gives its first; or 0 */
void undo_inlining(Editor *e, const Patterns *patterns, bool has_events); /* with events, it changes edges */
void undo_known_results(Editor *e);
void undo_known_values(Editor *e);
void undo_look_ahead(Editor *e);
void undo_widths(Editor *e);
void undo_joins(Editor *e);
void undo_counters(Editor *e);
