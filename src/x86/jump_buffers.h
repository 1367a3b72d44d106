/* jump_buffers.h: where a function saves its stack pointer for a jump from another function. */
#pragma once
#include "x86/trail.h"

/* Those of `reads`, steps whose source is the stack pointer, that fill such a buffer. It lives in the trail's arena. */
U32Vec jump_buffer_saves(const Trail *trail, const U32Vec *reads);
