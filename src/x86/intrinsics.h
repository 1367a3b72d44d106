/* intrinsics.h: the standard Intel intrinsics for the vector instructions that plain IR does not spell out.
 * All of it is constant data. Meanings assume the default MXCSR: rounding to nearest, with denormals kept. */
#pragma once
#include "ir/intrinsic.h"

#include <Zydis/Zydis.h>

typedef struct VectorIntrinsic VectorIntrinsic;

struct VectorIntrinsic {
    Intrinsic intrinsic; /* first, so that `evaluate` can find the rest */
    /* Lane number i of the result, for one whose meaning is modelled. */
    uint64_t (*lane_of)(const VectorIntrinsic *self, const Value *in, unsigned i);
    uint8_t lane;           /* bits in a lane of the result */
    uint8_t variant;        /* tells apart those that share `lane_of` */
    uint8_t immediate_mask; /* the bits that count; compilers reject the others */
};

/* An instruction that needs several intrinsics has adjacent rows, in the order of the enumerations below. */
typedef struct {
    uint16_t legacy, vex;      /* ZydisMnemonic */
    VectorIntrinsic widths[2]; /* for XMM and YMM operands; the second has no name if there is no such form */
} IntrinsicRow;

enum { TEST_ZERO, TEST_CARRY };                                        /* ptest, vtestps, vtestpd */
enum { TEXT_RESULT, TEXT_CARRY, TEXT_ZERO, TEXT_SIGN, TEXT_OVERFLOW }; /* pcmpistri and its kin */
enum { MASKED_LOAD, MASKED_STORE };                                    /* vmaskmovps and its kin */
enum { BY_IMMEDIATE, BY_VECTOR };                                      /* vpermilps, vpermilpd */
enum { ROUND_AS_TOLD, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO };           /* roundss, roundsd */
enum { TO_32_BITS, TO_64_BITS };                                       /* cvtss2si, cvtsd2si */

/* Each gives the first row for a mnemonic of its family, or NULL. */
const IntrinsicRow *intrinsics_shuffle(ZydisMnemonic mnemonic); /* they only move or clear bytes */
const IntrinsicRow *intrinsics_integer(ZydisMnemonic mnemonic);
const IntrinsicRow *intrinsics_float(ZydisMnemonic mnemonic); /* fused multiplications go by their 132 form */
const IntrinsicRow *intrinsics_crypto(ZydisMnemonic mnemonic);
const IntrinsicRow *intrinsics_text(ZydisMnemonic mnemonic);
const IntrinsicRow *intrinsics_memory(ZydisMnemonic mnemonic); /* also fences and the MXCSR */
