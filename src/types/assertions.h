/* assertions.h: declares the name of each function that has none, where its own assertion messages give one.
 * Needs: the summaries' data uses. Gives whether it declared any. Memory: the names live in `a`. */
#pragma once
#include "link/summary.h"
#include "load/image.h"

bool assertions_name_functions(Arena *a, const Image *image, Facts *facts, const Summary *summaries);
