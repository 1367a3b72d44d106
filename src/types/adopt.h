/* adopt.h: makes declared types safe to print: names that are identifiers and clash with nothing, members that are in
 * order, apart and inside their struct, bounded nesting, and the C library's own type wherever one is meant.
 * Gives:  a new type in each declaration that has not had one, and a signature to each import that is declared.
 * Needs:  facts->functions. It may be called again after more is declared. Fails: raises ERR_BUDGET. */
#pragma once
#include "link/names.h"

void adopt_declarations(Namer *namer, Facts *facts);
