/* ops.h: every operation of the IR, once. ir/eval.c gives each its one meaning.
 *
 * Values are bit strings of 1, 8, 16, 32, 64, 80, 128 or 256 bits, with no type; operations say how they read them.
 * Unless a row says otherwise, inputs and result have the same width. A node with a lane width applies its operation
 * to each lane of a vector; a comparison then gives lanes of all ones or all zeros, and shifts take a count a lane. */
#pragma once
#include <stdint.h>

typedef enum {
    PURE = 1, /* depends only on its inputs: shared by hash-consing, and belongs to no block */
    COMMUTES = 2,
    COMPARES = 4,  /* gives one bit */
    FLOATING = 8,  /* reads its inputs as IEEE numbers of 32, 64 or 80 bits */
    MAY_TRAP = 16, /* pure only with a constant divisor other than 0 and -1; otherwise a statement */
    POOLED = 32,   /* its operands are in the pool: in[0] is where, in[1] how many */
} OpTrait;

/* clang-format off */
#define OPS(X) /* name, text, inputs, traits */                                                                        \
    X(NONE,     "none",     0, 0)                                                                                      \
    X(CONST,    "const",    0, PURE) /* in[0] and in[1] are 64 bits, extended with zeros if it is wider */            \
    X(UNDEF,    "undef",    0, PURE) /* any value will do */                                                           \
    X(ADDR,     "addr",     0, PURE) /* in[0]: an anchor inside the object, from the image's base; in[1]: offset */    \
    X(FRAME,    "frame",    0, PURE) /* in[0]: offset from the first stack argument, which is aligned to 16 */         \
    X(TLS,      "tls",      0, PURE) /* in[0]: offset in this thread's copy of the file's thread-local block */        \
    X(PARAM,    "param",    0, PURE) /* in[0]: index among the signature's parameters */                               \
    X(REST,     "rest",     0, PURE) /* address of the first unnamed stack argument of a variadic function */          \
    X(GUARD,    "guard",    0, PURE) /* in[0]: a Guard; a value that the code only saves and checks */                 \
    X(ADD,      "add",      2, PURE | COMMUTES)                                                                        \
    X(SUB,      "sub",      2, PURE)                                                                                   \
    X(MUL,      "mul",      2, PURE | COMMUTES)                                                                        \
    X(UMULH,    "umulh",    2, PURE | COMMUTES) /* the upper half of the product */                                    \
    X(SMULH,    "smulh",    2, PURE | COMMUTES)                                                                        \
    X(UDIV,     "udiv",     2, PURE | MAY_TRAP) /* these four also take 128 bits */                                    \
    X(SDIV,     "sdiv",     2, PURE | MAY_TRAP)                                                                        \
    X(UREM,     "urem",     2, PURE | MAY_TRAP)                                                                        \
    X(SREM,     "srem",     2, PURE | MAY_TRAP)                                                                        \
    X(AND,      "and",      2, PURE | COMMUTES) /* these four take any width, and no lanes */                          \
    X(OR,       "or",       2, PURE | COMMUTES)                                                                        \
    X(XOR,      "xor",      2, PURE | COMMUTES)                                                                        \
    X(NOT,      "not",      1, PURE)                                                                                   \
    X(NEG,      "neg",      1, PURE)                                                                                   \
    X(SHL,      "shl",      2, PURE) /* counts are taken modulo the width */                                           \
    X(SHR,      "shr",      2, PURE)                                                                                   \
    X(SAR,      "sar",      2, PURE)                                                                                   \
    X(ROL,      "rol",      2, PURE)                                                                                   \
    X(POPCOUNT, "popcount", 1, PURE)                                                                                   \
    X(CLZ,      "clz",      1, PURE) /* of zero, these two give the width */                                           \
    X(CTZ,      "ctz",      1, PURE)                                                                                   \
    X(BSWAP,    "bswap",    1, PURE)                                                                                   \
    X(ABS,      "abs",      1, PURE)                                                                                   \
    X(SMIN,     "smin",     2, PURE | COMMUTES)                                                                        \
    X(SMAX,     "smax",     2, PURE | COMMUTES)                                                                        \
    X(UMIN,     "umin",     2, PURE | COMMUTES)                                                                        \
    X(UMAX,     "umax",     2, PURE | COMMUTES)                                                                        \
    X(EQ,       "eq",       2, PURE | COMPARES | COMMUTES)                                                             \
    X(NE,       "ne",       2, PURE | COMPARES | COMMUTES)                                                             \
    X(ULT,      "ult",      2, PURE | COMPARES)                                                                        \
    X(ULE,      "ule",      2, PURE | COMPARES)                                                                        \
    X(SLT,      "slt",      2, PURE | COMPARES)                                                                        \
    X(SLE,      "sle",      2, PURE | COMPARES)                                                                        \
    X(SELECT,   "select",   3, PURE) /* a bit, the value if it is 1, the value if it is 0 */                           \
    X(ZEXT,     "zext",     1, PURE)                                                                                   \
    X(SEXT,     "sext",     1, PURE)                                                                                   \
    X(TRUNC,    "trunc",    1, PURE)                                                                                   \
    X(EXTRACT,  "extract",  1, PURE) /* the bits from position in[2] up, which is above 0 */                           \
    X(INSERT,   "insert",   2, PURE) /* the first input, with the narrower second one put at position in[2] */         \
    X(CONCAT,   "concat",   2, PURE) /* the upper half, the lower half */                                              \
    X(SPLAT,    "splat",    1, PURE) /* a vector with the input in every lane; it has no lane width of its own */      \
    X(FADD,     "fadd",     2, PURE | FLOATING) /* order decides which NaN comes out, so these do not commute */       \
    X(FSUB,     "fsub",     2, PURE | FLOATING)                                                                        \
    X(FMUL,     "fmul",     2, PURE | FLOATING)                                                                        \
    X(FDIV,     "fdiv",     2, PURE | FLOATING)                                                                        \
    X(FNEG,     "fneg",     1, PURE | FLOATING)                                                                        \
    X(FABS,     "fabs",     1, PURE | FLOATING)                                                                        \
    X(FSQRT,    "fsqrt",    1, PURE | FLOATING)                                                                        \
    X(FEQ,      "feq",      2, PURE | FLOATING | COMPARES | COMMUTES) /* these three are false for a NaN */            \
    X(FLT,      "flt",      2, PURE | FLOATING | COMPARES)                                                             \
    X(FLE,      "fle",      2, PURE | FLOATING | COMPARES)                                                             \
    X(FUNORD,   "funord",   2, PURE | FLOATING | COMPARES | COMMUTES)                                                  \
    X(FCONV,    "fconv",    1, PURE | FLOATING) /* to another width, rounding to nearest */                            \
    X(FTOI,     "ftoi",     1, PURE | FLOATING) /* toward zero; the least integer if it does not fit */                \
    X(ITOF,     "itof",     1, PURE)            /* from a signed integer */                                            \
    X(RESULT,   "result",   1, PURE)   /* result number in[2] of a call */                                             \
    X(PHI,      "phi",      0, POOLED) /* one operand for each predecessor, in order; in[2] is its block */            \
    X(LOAD,     "load",     1, 0)      /* address */                                                                   \
    X(STORE,    "store",    2, 0)      /* address, value; it has no width */                                           \
    X(ALLOCA,   "alloca",   1, 0)      /* size; aligned to 16. If in[2] is 1, it is dead before it is made again */      \
    X(CALL,     "call",     0, POOLED) /* the target (0 for an intrinsic), then the arguments; in[2] indexes calls */
/* clang-format on */

#define AS_ENUM(name, text, inputs, traits) OP_##name,
typedef enum { OPS(AS_ENUM) OP_COUNT } Op;
#undef AS_ENUM

/* GUARD_SAVED + r is what callee-saved register r held on entry. */
typedef enum { GUARD_CANARY, GUARD_RETURN_ADDRESS, GUARD_THREAD_BLOCKS, GUARD_SAVED } Guard;

typedef struct {
    const char *name;
    uint8_t inputs, traits;
} OpInfo;

extern const OpInfo op_info[OP_COUNT];
