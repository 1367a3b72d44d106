/* roles.h: tells the program's own functions from main and from what the toolchain added. Private to src/shape. */
#pragma once
#include "shape/atlas.h"

void roles_assign(Atlas *atlas);
void roles_assign_windows(Atlas *atlas, uint64_t entry); /* which that calls for a PE file; `entry` may be 0 */
