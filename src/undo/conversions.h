/* conversions.h: between unsigned 64-bit integers and floating point, for which the IR has no one operation. */
#pragma once
#include "ir/ir.h"

Ref conversions_unsigned_operand(const Func *f, Ref r); /* if r is such a conversion, either way; else 0 */
