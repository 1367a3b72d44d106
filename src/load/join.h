/* join.h: an executable and its shared libraries as one image, bound as the dynamic loader would bind them.
 * Private to src/load. The first file keeps its addresses, and each other one moves to a round address above.
 * Fails: raises its errors. */
#pragma once
#include "load/libraries.h"
#include "load/modules.h"

Image join_linked(Arena *a, const Libraries *libraries, ModuleOptions options);
