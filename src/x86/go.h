/* go.h: the routines of Go's runtime that the compiler calls outside its convention. They are known by name. */
#pragma once
#include "facts/shape.h"
#include "load/image.h"

bool go_grows_stack(const Image *image, uint64_t function);
bool go_keeps_context(const Image *image, uint64_t function); /* of one that does: it is for closures */
/* Whether the function is a write barrier, which restores the registers that it uses. If so, sets what it changes. */
bool go_is_write_barrier(const Image *image, uint64_t function, RegSet *clobbers);
