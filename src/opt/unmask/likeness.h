/* likeness.h: finds the one operation that an identity stands for.
 * Samples suggest which operation it is, and on which of the values that the expression is made of. A proof decides.
 * Unlike a normal form, this leaves alone whatever is only part of an identity, so it keeps the outer ones whole. */
#pragma once
#include "opt/unmask/survey.h"

/* Both give r itself if they find nothing cheaper. */
Ref likeness_of_value(Survey *s, Ref r);
/* A comparison, where r takes the sign of an expression to make one. If thorough, it also tries unlikely ones. */
Ref likeness_of_sign(Survey *s, Ref r, bool is_thorough);
