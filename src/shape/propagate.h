/* propagate.h: what holds of a function because of what it calls. Private to src/shape. Linear in the traces' size. */
#pragma once
#include "shape/atlas.h"

void propagate_find_way_out(Arena *a, Trace *trace); /* of one that is otherwise finished */

/* Sets each traced function's behaviour: whether it returns, and what it pops. `scratch` holds the working memory. */
void propagate_behaviour(Atlas *atlas, Arena *scratch);

/* Adds to each trace's shape.clobbers those of everything that it calls, and keeps only the caller-saved ones. */
void propagate_clobbers(Atlas *atlas, Arena *scratch);

/* Adds to each shape's borrowed registers those that it hands on untouched to a callee that borrows them. */
void propagate_borrowing(Atlas *atlas, Arena *scratch);
