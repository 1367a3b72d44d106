/* windows_prototypes.h: the functions of Win32, its C run-time and its kernel, from MinGW's headers.
 * A prototype is unpacked when it is asked for, with every type that it leads to. Memory: all lives in the arena. */
#pragma once
#include "base/map.h"
#include "base/platform.h"
#include "base/vec.h"
#include "facts/prototypes.h"

/* Start one as {arena, platform, word}. One thread at a time may use it. */
typedef struct {
    Arena *arena;
    Platform platform;
    unsigned word;
    Map unpacked; /* a type's place in the table -> its index in `types` + 1 */
    VEC(const CType *) types;
} PlatformLibrary;

/* The prototype of a function of that platform's libraries, or NULL. */
const Prototype *platform_prototype(PlatformLibrary *library, const char *name);
