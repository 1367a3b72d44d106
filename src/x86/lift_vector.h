/* lift_vector.h: what the files that lift SSE and AVX share. Private to them. */
#pragma once
#include "x86/intrinsics.h"
#include "x86/lifter.h"

/* Rows of a switch on the mnemonic, in a function that tells whether it lifted the instruction. */
/* clang-format off */
#define ON(mnemonic, action) case ZYDIS_MNEMONIC_##mnemonic: (action); return true
#define ON_BOTH(mnemonic, action) case ZYDIS_MNEMONIC_V##mnemonic: ON(mnemonic, action)
/* clang-format on */

static inline unsigned vector_immediate(const Lifter *l) { return (uint8_t)l->insn->immediate; }
static inline bool vector_in_memory(const Lifter *l, unsigned index) {
    return l->insn->operands[index].kind == OPERAND_MEMORY;
}
bool vector_has_immediate(const Lifter *l);
unsigned vector_operand_bits(const Lifter *l, unsigned index); /* of the memory, or of the whole register */
unsigned vector_bits(const Lifter *l);                         /* 256 if any operand is that wide, else 128 */

/* The last source and the one before it, which is also the destination unless there is a VEX prefix.
 * Both are cut, or extended with zeros, to `bits`. */
unsigned vector_last_index(const Lifter *l);
Ref vector_last(Lifter *l, unsigned bits);
Ref vector_first(Lifter *l, unsigned bits);

void vector_write(Lifter *l, Ref value);                   /* to the destination, cut or extended with zeros */
void vector_merge(Lifter *l, Ref part, unsigned position); /* the first source, with `part` put in, goes there */
Ref vector_join(Lifter *l, Ref *pieces, unsigned count);   /* the lowest first; overwrites them */

/* Gives the result, if there is one. `arguments` lacks the immediate, which is the instruction's. */
Ref vector_call(Lifter *l, const VectorIntrinsic *v, const Ref *arguments);
const VectorIntrinsic *vector_form(const Lifter *l, const IntrinsicRow *row); /* for this instruction's width */
unsigned vector_sources(Lifter *l, const VectorIntrinsic *v, Ref *sources);   /* reads its arguments; gives how many */
/* Lifts the instruction as a call on its sources. False if `row` is NULL or has no form of that width. */
bool vector_as_intrinsic(Lifter *l, const IntrinsicRow *row);

bool lift_vector_move(Lifter *l);
bool lift_vector_shuffle(Lifter *l);
bool lift_vector_integer(Lifter *l);
bool lift_vector_float(Lifter *l);
bool lift_vector_to_integer(Lifter *l); /* the part of it that may have no vector operand */
