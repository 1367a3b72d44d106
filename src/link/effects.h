/* effects.h: purity, which travels up the call graph, and entry values, which travel down it.
 * Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

/* Apart from its own frame, a function touches no memory, only reads it, or may do anything. */
typedef enum { PURITY_CONST, PURITY_PURE, PURITY_NONE } Purity;

typedef struct {
    enum { PASSED_UNKNOWN, PASSED_NUMBER, PASSED_ADDRESS, PASSED_PARAMETER } kind;
    uint64_t value; /* for a parameter of the caller, its index */
} Passed;

typedef struct {
    Passed target;
    const Passed *arguments;
    uint32_t argument_count;
} EffectCall;

/* What one function does itself. A zeroed one is for a function of which nothing is known. */
typedef struct {
    bool is_known;
    Purity purity;
    VEC(EffectCall) calls;
} OwnEffects;

OwnEffects effects_summarise(Arena *keep, const Func *f); /* `f` has its final signatures */

enum { MOST_ENTRY_VALUES = 16 };

/* The numbers and addresses that the program's calls pass for one parameter. */
typedef struct {
    VEC(Passed) values; /* sorted */
    bool has_others;    /* too, or code that we do not see may call it */
} EntryValues;

typedef struct {
    Purity purity;
    EntryValues *parameters; /* one for each of its signature's */
    U32Vec callees, callers; /* sorted indices of functions, with those that a parameter's values lead to */
    uint32_t unknown_calls;  /* that may go elsewhere */
} Effects;

/* `own` and the result have an entry for each of facts->functions. Only the calls of live functions pass values. */
const Effects *effects_link(Arena *a, const Facts *facts, const OwnEffects *own, const bool *is_live);
