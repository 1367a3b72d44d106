/* infer.h: what infer.c, which types values, shares with pointees.c, which finds what pointers point to. */
#pragma once
#include "cgen/generator.h"

typedef enum { ROLE_UNKNOWN, ROLE_NUMBER, ROLE_POINTER, ROLE_DEREFERENCED } Role;

/* About one web. */
typedef struct {
    uint8_t role;
    bool has_source;       /* it is not made from constants alone */
    bool holds_byte;       /* it comes from one, or goes to a buffer as one, so it may be a character */
    bool meets_text;       /* it is compared with what may be one */
    uint8_t lane;          /* bits, for a vector */
    int32_t sign;          /* votes for signed over unsigned */
    int32_t real;          /* votes for floating over integer */
    uint32_t family;       /* of a pointer, or 0 */
    const CType *declared; /* of the parameter or call that defines it */
    const CType *wanted;   /* by a call or result that it goes to */
} Evidence;

typedef struct Pointees Pointees;

typedef struct {
    Generator *g;
    const Func *f;
    Evidence *evidence;
    RefVec live;
    Pointees *pointees;
} Inference;

static inline Evidence *evidence_of(const Inference *in, Ref r) { return &in->evidence[in->g->values[r].web]; }
static inline bool is_pointer(const Inference *in, Ref r) { return evidence_of(in, r)->role >= ROLE_POINTER; }
static inline bool is_shared_literal(const Func *f, Ref r) { return ir_is_const(f, r) || ir_op(f, r) == OP_UNDEF; }
static inline bool is_sum(Op op) { return op == OP_ADD || op == OP_SUB; }

/* The term of a sum that is, or is likely to be, its pointer; 0 if that cannot be said. */
Ref infer_pointer_term(const Inference *in, Ref r, bool may_guess);
const CType *infer_type(Inference *in, Ref r, unsigned depth); /* `depth` counts the pointers that led here */

static inline const CType *infer_pointee(const CType *type) {
    return type && type_is_pointer(type) && type->target->kind != CTYPE_VOID ? type->target : NULL;
}

/* The type of what has `size` bytes, or any size if that is 0, at an address; NULL if none is known so far. */
const CType *pointees_part(const Inference *in, Ref address, uint32_t size);
void pointees_survey(Inference *in); /* once roles are settled */
const CType *pointees_choose(Inference *in, Ref r, unsigned depth);
void pointees_define_structs(Inference *in); /* gives members to those that were chosen */
