/* exposure.h: removes the stores to frame memory that nothing can read.
 * An obfuscator's own slots, such as a dispatcher's state, may lie above an array of unknown extent. They may then be a
 * part of it, so a store stays wherever a pointer into the frame may be used before the next one. */
#pragma once
#include "ir/ir.h"

bool exposure_drop_stores(Func *f); /* false if there were none to remove */
