/* implication.h: what one condition says of another. The answers are sound, and often "unknown". */
#pragma once
#include "cgen/structure/rewrite.h"

typedef enum { UNRELATED, IMPLIED, EQUIVALENT } Relation;

/* How `claim` follows from `known`, when both are evaluated in the same state and neither changes it. */
Relation relation_between(const CExpr *known, const CExpr *claim);

CExpr *without_idle_casts(CExpr *condition); /* those that cannot change its truth */

/* Rewrites a condition that is to be evaluated after `s` into one with the same truth before it. */
bool move_condition_before(Arena *a, const CStmt *s, CExpr **condition);
