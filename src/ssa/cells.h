/* cells.h: what each byte of the stack holds at one point of a function. Private to src/ssa.
 * Cells may overlap in any way, so the map is by byte. Copies share their memory until one is written, which makes
 * copying a block's state free, and comparing two states cost only as much as they differ. */
#pragma once
#include "base/map.h"
#include "ir/ir.h"

/* Byte number `byte & 31` of node `byte >> 5`, or 0 if nothing was stored. */
typedef uint32_t CellByte;
enum { CELL_BYTE_BITS = 5, LARGEST_CELL = 32 };

typedef struct CellRoot CellRoot;

typedef struct {
    CellRoot *root;
} Cells;

typedef struct {
    int32_t offset;
    uint32_t differing, starts; /* a bit for each byte: where states disagree, and where a value begins */
} CellPage;

/* What all the states of one function share. */
typedef struct {
    Arena *arena;
    uint32_t edition; /* memory of this edition belongs to the state being written */
    Map page_numbers;
    VEC(CellPage) pages;
    U32Vec compared; /* pages that cells_compare found to differ */
} CellSpace;

static inline Ref cell_node(CellByte byte) { return byte >> CELL_BYTE_BITS; }
static inline unsigned cell_index(CellByte byte) { return byte & (LARGEST_CELL - 1); }

/* Call this before writing to a copy, so that the original stays as it is. */
static inline void cells_new_edition(CellSpace *space) { space->edition++; }

void cells_read(const CellSpace *space, Cells cells, int32_t offset, unsigned size, CellByte *bytes);
void cells_write(CellSpace *space, Cells *cells, int32_t offset, unsigned size, Ref value); /* 0 erases */

/* Notes where two states disagree. After any number of these, cells_take_differences gives the disagreeing bytes, in
 * runs that have the size of a value and that no state divides. */
void cells_compare(CellSpace *space, Cells x, Cells y);
typedef void CellRun(void *context, int32_t offset, unsigned size);
typedef bool CellFilter(void *context, CellByte byte);
/* Bytes of `cells` for which `is_settled` holds are left out. */
void cells_take_differences(CellSpace *space, Cells cells, CellFilter *is_settled, CellRun *each, void *context);
