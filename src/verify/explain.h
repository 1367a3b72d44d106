/* explain.h: a difference in words. The text lives in `a`. */
#pragma once
#include "verify/trial.h"
#include "verify/verify.h"

/* Each marks the finding as differing. */
void explain_difference(Arena *a, const Subject *subject, const Trial *trial, Finding *finding);
void explain_contents(Arena *a, const Places *places, const Seen *original, uint64_t actual, Finding *finding);
