/* idioms.h: what idioms.c, strings.c and order.c do for prepare.c, and share. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

Ref idioms_call(Func *f, const Intrinsic *intrinsic, const Ref *operands); /* operands[0] is 0; the caller lists it */
void idioms_drop_removed(Block *block);                                    /* the statements that have no node */
void strings_restore(Func *f, FactReader *facts);
void order_stores(Func *f);

/* For the System V convention on x86-64. Afterwards an OP_REST whose number is 1 + n is the address of byte n of the
 * registers that va_start saves. */
void idioms_restore_variadic(Func *f);
