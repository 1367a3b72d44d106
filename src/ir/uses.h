/* uses.h: how live code uses the values that may be pointers: addresses, frame addresses and parameters. */
#pragma once
#include "ir/ir.h"

typedef enum {
    USE_LOAD,
    USE_STORE, /* as the address */
    USE_ARGUMENT,
    USE_CALLED,
    USE_COMPARED,
    USE_INDEXED, /* a variable is added to it */
    USE_OTHER,
} UseKind;

typedef struct {
    UseKind kind;
    Ref base;       /* an OP_ADDR, OP_FRAME, OP_TLS or OP_PARAM */
    int64_t offset; /* added to a parameter; the other three hold their own */
    Ref user;       /* 0 for the exit of a block */
    uint32_t index; /* of the argument, for USE_ARGUMENT; otherwise of the operand */
    uint32_t size;  /* of the access, for USE_LOAD and USE_STORE */
    bool backward;  /* an indexed or other use that may well move the pointer toward lower addresses */
    int32_t behind; /* of a phi: the least offset of a load or store through it, if that is below 0 */
} PointerUseSite;

typedef VEC(PointerUseSite) PointerUseVec;

/* `uses` is from ir_count_uses. The result lives in `a`, and its order repeats. */
PointerUseVec ir_pointer_uses(const Func *f, const uint32_t *uses, Arena *a);
PointerUseVec ir_frame_uses(const Func *f, const uint32_t *uses, Arena *a); /* only those of an OP_FRAME */
