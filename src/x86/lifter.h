/* lifter.h: the state of lifting one function, and what the files of the lifter share. Private to src/x86. */
#pragma once
#include "facts/facts.h"
#include "load/image.h"
#include "ssa/ssa.h"
#include "x86/insn.h"

/* A set of R_IF_ variables: bit i stands for R_IF_OVERFLOW + i. */
typedef uint16_t Conditions;
enum { CONDITION_COUNT = R_IF_ADJUST - R_IF_OVERFLOW + 1, ALL_CONDITIONS = (1 << CONDITION_COUNT) - 1 };

typedef struct {
    Func *f;
    Ssa *ssa;
    const Image *image;
    FactReader *facts;
    unsigned word;
    const Insn *insn;          /* the one being lifted */
    Conditions live;           /* those that something may read after it */
    bool has_zmm;              /* the function has the variables up to R_COUNT_WITH_ZMM */
    bool keeps_got_offsets;    /* see lift_settle_got */
    Map field_accesses;        /* the instructions that add such an offset to the GOT */
    bool assigns_stack;        /* the function moves another register into the stack pointer */
    const Insn *canary_reader; /* the last in this block to read the stack protector's value, or NULL */
} Lifter;

/* lift_state.c: registers, memory and operands. */
const uint16_t *lift_register_bits(unsigned word); /* for each Register */
Ref lift_get(Lifter *l, ZydisRegister reg);        /* a general, SSE, AVX or x87 register, at its own width */
/* Follows the architecture: 32 bits clear the upper half, 8 and 16 keep the rest, and writing an XMM register clears
 * the upper half of its YMM register if the instruction has a VEX prefix. */
void lift_set(Lifter *l, ZydisRegister reg, Ref value);
Ref lift_address(Lifter *l);                          /* of the memory operand, as wide as a word */
Ref lift_load(Lifter *l, unsigned bits, Ref address); /* knows constant memory, the GOT and the stack protector */
void lift_store(Lifter *l, Ref address, Ref value);
/* Operand number `index`, at its own width, which for a register is the whole register's. An immediate comes at the
 * instruction's operand size, and as an OP_ADDR if it is an address. */
Ref lift_read(Lifter *l, unsigned index);
void lift_write(Lifter *l, unsigned index, Ref value);
void lift_settle_got(Lifter *l); /* once, when the function is lifted */
void lift_push(Lifter *l, Ref value);
Ref lift_pop(Lifter *l, unsigned bits);

/* lift_stack.c: the same address, but within the last allocation if the code reaches that from the stack above it. */
Ref lift_into_allocation(Lifter *l, Ref address);

/* lift_flags.c */
/* Which conditions matter before an instruction, given those that matter after it. */
Conditions lift_conditions_before(const Insn *insn, Conditions after);
Ref lift_branch_condition(Lifter *l); /* of a FLOW_BRANCH; `loop` also counts down */
/* Defines the live conditions from the six flags; one that is 0 is clear. */
void lift_set_flags(Lifter *l, Ref carry, Ref parity, Ref adjust, Ref zero, Ref sign, Ref overflow);
void lift_set_float_flags(Lifter *l, Ref x, Ref y); /* as ucomisd and fucomi do */

/* Each lifts l->insn, whose flow is FLOW_NEXT, if it is of its family. If not, it does nothing and gives false. */
bool lift_integer(Lifter *l); /* also flags, string instructions, atomics and system instructions */
bool lift_x87(Lifter *l);
bool lift_vector(Lifter *l);
/* Any other: inline assembly with its true inputs and outputs, and a warning. */
void lift_unknown(Lifter *l);
bool lift_names_zmm(const Insn *insn); /* it needs Lifter.has_zmm */
