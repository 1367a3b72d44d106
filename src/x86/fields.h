/* fields.h: the bytes of an instruction that change when code or data moves. */
#pragma once
#include "x86/trail.h"

/* Gives how many there are. */
unsigned fields_find(const Image *image, const Step *step, CodeField fields[2]);
