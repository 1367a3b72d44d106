/* recognised.h: how a program takes in the functions that a library has recognised. Both steps are part of discovery.
 * Fails: raises ERR_BUDGET. */
#pragma once
#include "engine/program.h"

/* Makes an import of each that the platform's C library has, and a stub of its code. Needs only the shapes. */
void recognised_import(Program *p);
/* Declares their names and types, after all other sources have, and marks those to hide. Needs facts.functions. */
void recognised_declare(Program *p);
