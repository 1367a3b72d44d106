/* first_lift.h: lifts a function for its summary, again and again while deobfuscation finds a truer graph for it.
 * Fills in p->unmaskings[index]. The function lives in the worker's scratch arena. */
#pragma once
#include "engine/program.h"

Func *first_lift(const Program *p, Worker *worker, uint32_t index, SsaReport *report);
void first_lift_publish(Program *p); /* to the facts, once no task is reading them */
