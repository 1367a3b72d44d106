/* insn.h: a decoded instruction, small enough to keep a function's worth in cache. */
#pragma once
#include "facts/shape.h"
#include "x86/registers.h"

#include <Zydis/Zydis.h>

typedef enum { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_IMMEDIATE } OperandKind;

typedef struct {
    uint8_t kind; /* an OperandKind; the address of a lea is OPERAND_MEMORY */
    uint16_t bits;
    uint16_t reg; /* a ZydisRegister */
} Operand;

typedef enum {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_RETURN,
    FLOW_STOP, /* hlt, ud2, int3 */
} Flow;

typedef enum { HAS_LOCK = 1, HAS_REP = 2, HAS_REPNE = 4, HAS_VEX = 8, HAS_EVEX = 16 } InsnPrefix;

typedef struct {
    uint64_t address;
    /* The first immediate, extended as the instruction extends it; for a relative call or jump, the target. */
    int64_t immediate;
    /* The one explicit memory operand: segment:[base + index * scale + displacement]. With base ZYDIS_REGISTER_RIP
     * the displacement is the whole address. The segment is ZYDIS_REGISTER_FS or _GS, or else _NONE. */
    int64_t displacement;
    RegSet writes;                      /* general, SSE and x87 registers, hidden operands included */
    uint16_t base, index, segment;      /* ZydisRegister */
    uint16_t mnemonic;                  /* a ZydisMnemonic */
    uint16_t flags_read, flags_written; /* ZYDIS_CPUFLAG_ bits; undefined ones count as written */
    Operand operands[4];                /* the visible ones, in Intel order */
    uint8_t scale, length, operand_count;
    uint8_t flow;     /* a Flow */
    uint8_t prefixes; /* InsnPrefix bits */
    uint8_t operand_bits, address_bits;
    uint8_t second_immediate; /* of enter, extrq and insertq; forms.c takes it for the last field */
} Insn;

/* Decodes for a machine with `word` bytes in a pointer. False if the bytes are no instruction. Thread-safe. */
bool insn_decode(unsigned word, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn);

/* Where the numbers of an instruction lie: after its head comes the displacement, and then the immediate. */
typedef struct {
    uint8_t displacement_bits, immediate_bits;
    uint8_t head : 4;                    /* bytes; 0 if those numbers decide more than `displacement` and `immediate` */
    bool is_signed : 1, is_relative : 1; /* of the immediate */
} InsnFields;

bool insn_decode_fields(unsigned word, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn,
                        InsnFields *fields);

/* The variable that holds a general, SSE, AVX or x87 register, or R_COUNT for any other. */
Register insn_register(ZydisRegister reg);
