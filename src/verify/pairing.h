/* pairing.h: which symbol of the rebuilt program stands for which function, variable or import of the original. */
#pragma once
#include "verify/places.h"

/* Fills `counterparts`, `originals`, `addresses`, and `twins` but for their common addresses, in any order. */
void pairing_find(Arena *a, Places *places, const char *const *sources);
