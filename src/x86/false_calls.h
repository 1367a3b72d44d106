/* false_calls.h: calls that are jumps. Obfuscators call over junk, and shellcode over its text; the code at the target
 * takes the return address off the stack and never goes back to it. */
#pragma once
#include "x86/idioms.h"

/* Whether the direct call is such a one. It follows a bounded number of instructions, on all paths from the target. */
bool call_is_false(const Image *image, const Insn *call);

/* Makes insn_pushes_pc true of it. */
static inline void call_make_push(Insn *call) {
    call->immediate = (int64_t)insn_end(call);
    call->operand_bits = 32;
}
