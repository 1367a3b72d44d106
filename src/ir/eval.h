/* eval.h: the one meaning of each pure operation, for constant folding, the interpreter and the tests. */
#pragma once
#include "ir/ir.h"

/* An integer operation on scalars of at most 64 bits. `input_bits` is the width of x; the result is cut to `bits`.
 * Dividing by zero gives all ones, and the remainder is x. */
uint64_t eval_integer(Op op, unsigned bits, unsigned input_bits, uint64_t x, uint64_t y);

/* Any node with inputs, other than a result, a phi, a load, a store, an allocation or a call. `f` gives the widths of
 * its inputs, and inputs[i] is the value of n.in[i]. */
Value eval_node(const Func *f, Node n, const Value *inputs);

Value value_extract(const Value *value, unsigned position, unsigned bits);
void value_insert(Value *value, unsigned position, unsigned bits, const Value *part);

/* Floats of 32, 64 or 80 bits. */
long double value_to_real(const Value *value, unsigned bits);
Value value_from_real(long double number, unsigned bits);
