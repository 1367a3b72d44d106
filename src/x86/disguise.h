/* disguise.h: transfers of control that are not what they seem: a return to an address that was just pushed, a jump
 * through a register that was just set, and a branch whose outcome the instruction before it has settled. The bytes
 * that these skip are often no code at all, so they must be seen before those bytes are followed.
 * An answer holds until another way into the steps before the transfer is found, so ask again as the trail grows. */
#pragma once
#include "x86/idioms.h"

/* Where the branch, return or indirect jump at `step` always goes, or 0. */
uint64_t disguise_destination(const Trail *trail, uint32_t step);

/* In 64-bit code, a call of the next instruction is as a rule of a function that lies there. If the instruction at
 * `after` shows otherwise, this makes insn_pushes_pc true of the call. */
void disguise_note_pushed_pc(Insn *call, Code after, unsigned word);

/* Whether the code at the target of a call at once takes the return address off the stack, and does not go back to it
 * as vfork does. `is_inner` says that the target is known to lie within the caller, which settles doubtful cases. */
bool disguise_drops_return_address(Code target, unsigned word, bool is_inner);
