/* handler_tables.h: what Windows runs when an exception passes through one function: the scope tables of structured
 * exception handling, and the tables of Microsoft's C++. A stripped file does not name the routine that reads a table,
 * so each kind is known by its contents.
 * Memory: lives in `a`. A table that makes no sense gives no handlers. */
#pragma once
#include "load/image.h"

typedef enum {
    HANDLER_PASSES,           /* does nothing */
    HANDLER_DESTROYS,         /* calls `routine` with the object at `offset` in the frame */
    HANDLER_DESTROYS_POINTEE, /* or with the pointer that is there */
    HANDLER_CLEANS_UP,        /* runs `routine`, a funclet: code that works in this function's frame */
    HANDLER_FINISHES,         /* the same for a __finally block */
    HANDLER_FILTERS,          /* resumes at resumes[0] if the funclet says so, or if there is none */
    HANDLER_CATCHES,          /* runs the funclet if the exception has that `type`, or if that is 0 */
} HandlerKind;

typedef struct {
    uint64_t row; /* where the table describes it */
    HandlerKind kind;
    uint32_t next; /* what runs if the exception goes on: an index + 1, or 0 if it leaves the function */
    uint64_t routine, type;
    int32_t offset;
    uint64_t resumes[2]; /* where the function may go on afterwards; 0 where only the funclet's code says */
} Handler;

/* From `start` on, until the next, an exception goes first to this handler: an index + 1, or 0. */
typedef struct {
    uint64_t start;
    uint32_t handler;
} HandlerSpan;

typedef struct {
    VEC(Handler) handlers;
    VEC(HandlerSpan) spans; /* x86-64: by address */
    uint32_t state_count;   /* x86: the function keeps a state in its frame, which is the index of the first handler */
    uint32_t parent_frame;  /* x86-64: not 0 for a catch funclet, whose own frame holds its parent's at this offset */
    uint32_t work;          /* rows that were read */
} HandlerTable;

HandlerTable handler_table_of_range(Arena *a, const Image *image, const UnwindRange *range); /* x86-64 */
HandlerTable handler_table_at(Arena *a, const Image *image, uint64_t address);               /* x86 */

uint32_t handler_table_find(const HandlerTable *table, uint64_t address); /* as in HandlerSpan */
