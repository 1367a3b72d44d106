/* start_up.h: recognises the C library's and the compiler's start-up code in a file that has no symbols. */
#pragma once
#include "x86/idioms.h"

/* What the entry point hands to __libc_start_main; 0 for each that it does not. */
typedef struct {
    uint64_t main, init, fini;
} StartArguments;

StartArguments start_up_arguments(const Image *image, uint64_t entry);

/* Whether the function tests a byte and sets it, as __do_global_dtors_aux does so as to run once. */
bool start_up_runs_once(Code function, unsigned word);

/* Whether the function does nothing but build a frame, find the GOT and call. */
bool start_up_only_calls(Code function, unsigned word);
