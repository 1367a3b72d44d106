/* runtime.h: the routines that compilers for Windows call where others emit instructions. Each has a convention of its
 * own, so a call of one is lifted as what it does. */
#pragma once
#include "x86/idioms.h"

/* Which of them is at an address: by its name if it is imported, and otherwise by its code. */
RuntimeHelper runtime_helper_at(const Image *image, uint64_t address);
/* The same for a call through the word at `slot`, which is how control-flow guard is reached. */
RuntimeHelper runtime_helper_through(const Image *image, uint64_t slot);

/* Where an epilogue that first checks its caller's cookies goes on to; `address` for any other code. */
uint64_t runtime_past_cookie_checks(const Image *image, uint64_t address);

uint16_t runtime_helper_pops(RuntimeHelper helper);

enum { LONGEST_FRAME_HELPER = 40 }; /* instructions */
