/* windows_start.h: finds the program's own entry behind the start-up code of MSVC, MinGW and Wine, with no symbols. */
#pragma once
#include "load/image.h"

typedef struct {
    uint64_t address; /* 0 if no start-up code is recognised */
    uint64_t caller;  /* the start-up function that leads to it */
    const char *name; /* main, wmain, WinMain, wWinMain or DllMain */
} WindowsMain;

WindowsMain windows_find_main(const Image *image, uint64_t entry);
