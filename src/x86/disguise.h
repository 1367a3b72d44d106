/* disguise.h: transfers of control that are not what they seem: a return to an address that was just pushed, a jump
 * through a register that was just set, and a branch whose outcome the instruction before it has settled. The bytes
 * that these skip are often no code at all, so they must be seen before those bytes are followed.
 * An answer holds until another way into the steps before the transfer is found, so ask again as the trail grows. */
#pragma once
#include "x86/idioms.h"

/* Where the branch, return or indirect jump at `step` always goes, or 0. */
uint64_t disguise_destination(const Trail *trail, uint32_t step);

/* The same for a branch that is reached only from `before`. */
uint64_t disguise_branch_destination(const Insn *before, const Insn *branch);
