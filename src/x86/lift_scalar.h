/* lift_scalar.h: what the files that lift integer and x87 instructions share among themselves. */
#pragma once
#include "x86/lifter.h"

enum {
    CF = ZYDIS_CPUFLAG_CF,
    PF = ZYDIS_CPUFLAG_PF,
    AF = ZYDIS_CPUFLAG_AF,
    ZF = ZYDIS_CPUFLAG_ZF,
    SF = ZYDIS_CPUFLAG_SF,
    OF = ZYDIS_CPUFLAG_OF,
    DF = ZYDIS_CPUFLAG_DF,
    STATUS_FLAGS = CF | PF | AF | ZF | SF | OF,
};

#define CONDITION(variable) ((Conditions)(1U << ((variable)-R_IF_OVERFLOW)))

/* What an instruction does to the flags. A flag that is written and left 0 is clear. A compound condition that is
 * left 0 is made from its flags. */
typedef struct {
    unsigned written;
    Ref carry, parity, adjust, zero, sign, overflow;
    Ref below_equal, less, less_equal;
    Ref unless; /* a bit: when it is 1, nothing changes; or 0 */
} Flags;

/* lift_flags.c */
bool lift_needs(const Lifter *l, unsigned flags); /* a live condition depends on one of them */
void lift_update_flags(Lifter *l, const Flags *flags);
Flags lift_result_flags(Lifter *l, Ref result); /* zero, sign and parity, with the rest clear */
void lift_set_logic_flags(Lifter *l, Ref result);
/* After x + y or x - y, where `op` is OP_ADD or OP_SUB. `result` is 0 for a comparison, which keeps none. */
Flags lift_sum_flags(Lifter *l, Op op, Ref x, Ref y, Ref result);
Flags lift_carried_flags(Lifter *l, Op op, Ref x, Ref y, Ref carry, Ref result); /* the same after adc or sbb */
Flags lift_float_flags(Lifter *l, Ref x, Ref y, Conditions wanted);
Ref lift_pack_flags(Lifter *l, unsigned flags, unsigned bits); /* where EFLAGS has them */
void lift_unpack_flags(Lifter *l, unsigned flags, Ref packed);
Ref lift_direction(Lifter *l);
Ref lift_condition(Lifter *l); /* that a jcc, setcc, cmovcc or fcmovcc tests; 0 for other instructions */
Ref lift_bit(Func *f, Ref x, unsigned position);

/* lift_state.c */
ZydisRegister lift_sized(Register reg, unsigned bits); /* the low part of a general register */
Ref lift_effective_address(Lifter *l, unsigned bits);  /* as lea gives it, with no segment */
Ref lift_add(Lifter *l, Ref x, Ref y);                 /* knows how position-independent code forms addresses */
bool lift_has_foreign_segment(const Lifter *l);        /* not the one that holds the thread pointer */
Ref lift_call_intrinsic(Lifter *l, const Intrinsic *intrinsic, const Ref *arguments); /* its one result, or 0 */
const char *lift_unsigned_type(unsigned bits);

/* lift_atomic.c */
/* Replaces the value at `address` by op(value, operand) in one step, and gives the old one. OP_NONE exchanges. */
Ref lift_atomic(Lifter *l, Op op, Ref address, Ref operand);
void lift_fence(Lifter *l);

/* lift_unknown.c: inline assembly with the instruction's true inputs and outputs, for what C cannot say. */
void lift_as_assembly(Lifter *l);

/* The parts of lift_integer, with its contract. */
bool lift_bits(Lifter *l);
bool lift_exchange(Lifter *l);
bool lift_string(Lifter *l);
bool lift_system(Lifter *l);

static inline Ref lift_is_zero(Func *f, Ref x) { return ir_with(f, OP_EQ, x, 0); }
static inline Ref lift_is_negative(Func *f, Ref x) { return ir_with(f, OP_SLT, x, 0); }
static inline unsigned lift_size_index(unsigned bits) { return trailing_zeros(bits) - 3; }
static inline bool lift_is_memory(const Lifter *l, unsigned index) {
    return l->insn->operands[index].kind == OPERAND_MEMORY;
}
static inline Ref lift_extend(Func *f, bool is_signed, unsigned bits, Ref x) {
    return ir_bits(f, x) == bits ? x : ir_convert(f, is_signed ? OP_SEXT : OP_ZEXT, bits, x);
}

#define UNSIGNED_OPERAND(bits)                                                                                         \
    { bits, "uint" #bits "_t" }
