/* evidence.h: names that the C library suggests for values. Each is a safe name for a local variable, or NULL. */
#pragma once
#include "facts/prototypes.h"

extern const char evidence_error_name[]; /* of a copy of errno */

const char *evidence_parameter_name(const Prototype *prototype, uint32_t index);
const char *evidence_result_name(const Prototype *prototype);
bool evidence_is_telling(const char *name); /* it says enough to be passed on to callers and fields */
