/* compiler_habits.h: tells GCC's code from Clang's in a file that no longer says which built it. */
#pragma once
#include "load/image.h"

const char *compiler_by_habits(const Image *image); /* "GCC", "Clang", or NULL if the code shows neither clearly */
