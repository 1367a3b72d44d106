/* statics.h: the files' data, divided into the objects that a pointer is taken to stay within, and the addresses that
 * it holds once it is loaded. Memory: lives in `a`. */
#pragma once
#include "density/space.h"

typedef struct {
    Place place;
    Binding value;
} InitialPointer;

typedef struct {
    Place start, end;
    uint32_t first_pointer, pointer_count;
    bool is_constant;  /* only code that names a word of it can change that word */
    bool is_protected; /* constant once the loader is done, so the pointers that it starts with are changed only by name
                        */
    bool is_barren;    /* it never holds an address */
    bool is_got;
} StaticObject;

typedef struct {
    VEC(StaticObject) objects;    /* sorted and disjoint */
    VEC(InitialPointer) pointers; /* sorted; one word may have several */
    VEC(Binding) unwinding;       /* the personality routines and types that exception tables may refer to */
} Statics;

#define NO_OBJECT UINT32_MAX

Statics statics_find(Arena *a, const Space *space);
uint32_t statics_object(const Statics *statics, Place place); /* that holds it, or NO_OBJECT */
/* The one that holds the place or else ends there, if it is not barren; otherwise NO_OBJECT. */
uint32_t statics_pointed_to(const Statics *statics, Place place);
uint32_t statics_first_pointer(const Statics *statics, Place place); /* at it or after it */
