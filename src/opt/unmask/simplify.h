/* simplify.h: the simplest value that is proved equal to one expression, whose operands were simplified before. */
#pragma once
#include "opt/unmask/choices.h"
#include "opt/unmask/prover.h"
#include "opt/unmask/rewrite.h"
#include "opt/unmask/survey.h"

/* Each is one walk over the function. */
typedef enum {
    PASS_PROBE,        /* anything that shows it to be obfuscated */
    PASS_IDENTITIES,   /* only whole identities, so that those around them stay whole too */
    PASS_NORMAL_FORMS, /* whatever is left */
    PASS_PHIS,         /* predicates whose parts are in phis */
} Pass;

typedef struct {
    Func *f;
    Pass pass;
    Rewrites *found;
    Survey survey;
    Prover prover;
    Chooser chooser;
} Simplifier;

Ref simplify(Simplifier *s, Ref r);
