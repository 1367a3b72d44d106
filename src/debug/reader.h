/* reader.h: the state of reading one file's DWARF. Private to src/debug. */
#pragma once
#include "debug/debug.h"

#include <elfutils/libdw.h>

typedef struct {
    Dwarf_Die die;
    CType *type;
} OpenRecord;

typedef struct {
    Arena *arena, scratch;
    const Image *image;
    Facts *facts;
    Dwarf *dwarf;
    Map imports;              /* hash of a name -> index in image->imports + 1 */
    VEC(const CType *) types; /* these two give an index in it + 1 */
    Map type_at, type_like;   /* by entry; by a hash of its name and layout, which many units repeat */
    VEC(Dwarf_Die) definitions;
    Map definition_named; /* hash of a struct's tag -> index + 1 */
    VEC(OpenRecord) unfilled;
} DebugReader;

#define EACH_CHILD(child, parent)                                                                                      \
    for (int status_ = dwarf_child(parent, &(child)); status_ == 0; status_ = dwarf_siblingof(&(child), &(child)))

/* debug.c */
uint8_t debug_register(const DebugReader *r, unsigned number); /* ours for DWARF's; or PLACE_UNKNOWN */

/* variables.c */
WhereaboutsVec debug_whereabouts(DebugReader *r, Dwarf_Die *function, uint64_t entry);

/* file.c: calls `read` with the DWARF if there is any. */
void debug_with_file(DebugReader *r, void (*read)(void *reader));

/* entry_types.c */
const char *debug_text(DebugReader *r, Dwarf_Die *die, unsigned attribute); /* a copy, or NULL */
void debug_note_definition(DebugReader *r, Dwarf_Die *die);                 /* for all, before any type is read */
const CType *debug_type_of(DebugReader *r, Dwarf_Die *die, unsigned depth); /* void if it has none */
const CType *debug_function_type(DebugReader *r, Dwarf_Die *die, unsigned depth);
void debug_finish_types(DebugReader *r); /* gives the structs their members */
