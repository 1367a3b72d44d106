/* choices.h: the values that an expression can have, where it is made of constants and of a few choices: conditions,
 * an index into a constant table, or phis of such values. Every combination is evaluated, so the answer is a proof. */
#pragma once
#include "base/map.h"
#include "facts/shape.h"
#include "ir/ir.h"
#include "load/image.h"

typedef struct {
    Ref node;
    uint64_t value;
} Binding;

typedef struct {
    Ref node;
    uint32_t round;
    uint64_t value;
} Settled;

/* Start one as (Chooser){f, image}, or with the function's shape to count its labels as numbers. */
typedef struct {
    Func *f;
    const Image *image;
    const Shape *shape;
    VEC(Binding) bindings; /* what is given; the caller may change it between calls */
    Map aliases;           /* load -> the value that it reads; the same */

    Map block_of; /* for each load; found on first use */
    Map domain_of;
    Map labels, frame_words; /* these take the place of `shape` on first use */
    VEC(U64Vec) domains;
    Ref wanted; /* the choice that the last evaluation stopped at */
    U64Vec options;
    unsigned steps, phi_depth;
    /* What has been settled since the bindings last changed, which starts a new round. */
    Settled settled[64];
    uint32_t round;
} Chooser;

/* Whether r has at most two values, whatever its operands are. */
bool choice_is_binary(const Func *f, Ref r);

/* Whether a computed goto leads there. The C has such an address as a number. */
bool choice_is_label(Chooser *c, uint64_t address);
bool choice_has_labels(Chooser *c);
Ref choice_frame_index(const Func *f, Ref statement); /* by which it loads a word from the frame; or 0 */

/* The phi that r is, or is the low part of; or 0. The rest of a register often holds garbage. */
static inline Ref choice_phi_under(const Func *f, Ref r) {
    if (ir_op(f, r) == OP_TRUNC) r = ir_input(f, r, 0);
    return ir_op(f, r) == OP_PHI ? r : 0;
}

/* Compilers write `x == 6 ? 6 : y` as `x == 6 ? x : y`, and do the same on edges. These give the constant again. */
Ref choice_arm(const Func *f, Node select, bool condition);
Ref choice_phi_operand(Func *f, Ref phi, uint32_t index);

/* Binds the conditions of the few branches that alone lead to that edge. */
void choices_assume_guards(Chooser *c, uint32_t from, uint32_t to);

bool choices_value(Chooser *c, Ref r, uint64_t *value); /* whether the bindings alone settle it */

/* The values that the roots can have together, in rows of `count`, which may repeat; false if many or unknown. */
bool choices_rows(Chooser *c, const Ref *roots, uint32_t count, U64Vec *rows);

/* r as a tree of selections among constants, or 0. */
Ref choices_as_tree(Chooser *c, Ref r);

/* If r is an entry of a constant table, gives the index, which counts from 0, and r's value for each. Otherwise 0. */
Ref choices_as_table(Chooser *c, Ref r, U64Vec *entries);
