/* slice.h: what a register holds at one step of a trail, found by walking back through its definitions.
 * The work on one trail is bounded in proportion to its size; past that, nothing more is found. */
#pragma once
#include "x86/trail.h"

/* A jump to `bias` + the entry at `table` + index * `entry_size`. */
typedef struct {
    uint64_t table, bias;
    uint32_t entry_size;
    uint32_t reader; /* the step that loads the entry */
    uint32_t most;   /* how many entries the index can reach, or 0 if nothing shows it */
    bool compared;   /* `most` comes from a comparison, so it is likely the table's size too */
    bool is_signed;
    bool table_may_vary; /* its address is in a register that other paths may set otherwise */
    bool merged;         /* on other paths the target comes from somewhere else */
    /* MSVC's sparse switches have two tables. Then the fields above describe the one of bytes, each of which picks an
     * entry of this one. */
    uint64_t second_table;
    uint32_t second_entry_size;
} TableJump;

/* Whether the indirect jump at `jump` goes through a table. A path that runs on after a call that never returns can
 * show a wrong table; attempts from 1 up follow other paths. */
bool slice_table_jump(Trail *trail, uint32_t jump, unsigned attempt, TableJump *found);

/* The fixed address that an indirect call or jump reads its target from, or 0. */
uint64_t slice_target_slot(Trail *trail, uint32_t step);

/* Whether the first argument of the call is a constant other than zero on every path known so far. */
bool slice_first_argument_is_set(Trail *trail, uint32_t call);
