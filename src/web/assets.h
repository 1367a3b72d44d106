/* assets.h: the files of src/web/page, which cmake/workbench.cmake builds into the program. */
#pragma once

typedef struct {
    const char *name, *text;
} Asset;

extern const Asset assets[]; /* ends in one with no name */

/* Declares `symbol` as the terminated contents of a file. */
#define EMBED(symbol, path)                                                                                            \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");                          \
    extern const char symbol[] __attribute__((visibility("hidden")))
