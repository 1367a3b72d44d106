/* scratch.h: a temporary folder for the files that a test makes. */
#pragma once
#include "base/arena.h"

typedef struct {
    Arena arena;
    char folder[32];
} Scratch;

/* A cmocka group's set-up and tear-down; *state is the Scratch. */
int scratch_set_up(void **state);
int scratch_tear_down(void **state);

/* Each gives the path of the file `name` that it made in the folder, and fails the test if it cannot. */
const char *scratch_write(Scratch *s, const char *name, const void *bytes, size_t size);
const char *scratch_compile(Scratch *s, const char *name, const char *command); /* adds -o to the command */
