/* exposure.h: what pointers into a frame can do to it.
 * An obfuscator's own slots, such as a dispatcher's state, may lie above an array of unknown extent. They may then be a
 * part of it, so a store stays wherever a pointer into the frame may be used before the next one. */
#pragma once
#include "base/map.h"
#include "ir/ir.h"

bool exposure_drop_stores(Func *f); /* those that nothing can read; false if there were none */

/* For the offset of each word of the frame that is only ever given one value, that value. Empty if the frame may be
 * written through a pointer. Offsets are keys as 32 bits. */
Map exposure_fixed_words(Func *f);
