/* first_lift.h: phase 1. Lifts each function for its summary, again and again while deobfuscation finds a truer graph.
 */
#pragma once
#include "engine/program.h"

typedef struct {
    Summary summary;
    Unmasking unmasking;
} FirstFindings;

void first_lift_all(Program *p);     /* fills in its summaries, failures and unmaskings */
void first_lift_publish(Program *p); /* the routes that deobfuscation found, to the facts */
