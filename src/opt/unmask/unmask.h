/* unmask.h: sees through obfuscation, with no change in behaviour. docs/obfuscation.md describes the analyses.
 * A function is examined when it is first lifted. If some of its edges are false, it is lifted again without them, so
 * that its frame, its summary and its calls come out as the plain function's would. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/shape.h"
#include "load/image.h"
#include "opt/unmask/privacy.h"

typedef enum { SUSPECT_FLATTENING = 1, SUSPECT_VIRTUALISER = 2, SUSPECT_PACKER = 4 } Suspicion;

/* What was found in one function. A zeroed one says that it is plain. */
typedef struct {
    const Route *route; /* to lift it along, or NULL */
    bool is_masked;     /* its expressions are worth simplifying */
    bool has_substitutions;
    uint8_t rounds, suspicions;
    uint32_t dispatchers, predicates;
    VEC(Privacy) assumed_private; /* cells of the frame that the route takes no pointer to reach */

    uint32_t doubtful_bytes; /* of frame memory, if a state may be hiding there; else 0 */
    bool went_part_way;
    bool is_wary; /* such an assumption has failed, so none is made */
} Unmasking;

/* `f` was lifted along u->route. True if it must be lifted again, along the new one, which lives in `keep`.
 * Otherwise the parameters that only junk reads have become zeros in f. */
bool unmask_examine(Arena *keep, Func *f, const SsaReport *report, const Image *image, const Shape *shape,
                    Unmasking *u);

/* The same after the link, which may have shown that callees leave a state alone. `u` is the caller's own copy, and a
 * new route lives in f's arena. */
bool unmask_examine_linked(Func *f, const SsaReport *report, const Image *image, const Shape *shape, Unmasking *u);

/* opt_function, for a function that was lifted along u->route. Sets its `obfuscation`. */
Func *unmask_optimise(Func *f, const Image *image, const Shape *shape, const Unmasking *u);
