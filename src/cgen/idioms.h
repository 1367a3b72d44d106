/* idioms.h: what idioms.c shares with strings.c. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

Ref idioms_call(Func *f, const Intrinsic *intrinsic, const Ref *operands); /* operands[0] is 0; the caller lists it */
void idioms_drop_removed(Block *block);                                    /* the statements that have no node */
void strings_restore(Func *f, FactReader *facts);
