/* formats.h: the arguments that a printf or scanf format asks for. */
#pragma once
#include "base/platform.h"
#include "base/vec.h"
#include "facts/prototypes.h"

typedef VEC(const CType *) CTypeVec;

/* Appends their types. False if the format has anything that we do not understand, such as numbered arguments. */
bool format_arguments(Arena *a, FormatKind kind, const char *format, Platform platform, unsigned word, CTypeVec *types);

/* The most words of arguments that a format like printf's can ask for, whatever its letters mean. */
uint32_t format_most_words(const char *format, unsigned word);
