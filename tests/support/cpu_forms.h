/* cpu_forms.h: every form of instruction in the legacy and VEX opcode maps, found by decoding all of them, and random
 * instances of each. Instructions are of one form if only their registers, addresses and immediates differ. */
#pragma once
#include "base/vec.h"
#include "support/random.h"
#include "x86/insn.h"

typedef struct {
    uint64_t key;
    uint8_t prefixes; /* which legacy prefixes, or for VEX its pp and L fields */
    uint8_t map, opcode, modrm;
    bool vex, wide; /* wide: REX.W or VEX.W */
} Form;
typedef VEC(Form) FormVec;

/* An instruction, decoded at TRIAL_CODE both by the product and in full. */
typedef struct {
    unsigned word;
    uint8_t bytes[32];
    Insn insn;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Instance;

uint64_t cpu_random_integer(Random *r); /* often an edge of arithmetic, or a count near the width of an operand */
FormVec cpu_forms(Arena *a, unsigned word);
void cpu_instance(const Form *form, unsigned word, Random *r, Instance *instance);
/* Overwrites `bits` of the encoding, from byte `offset`, and decodes it again. */
void cpu_patch(Instance *instance, unsigned offset, unsigned bits, uint64_t value);
const char *cpu_text(Arena *a, const Instance *instance); /* its bytes and its assembly */
