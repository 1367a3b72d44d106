/* machine.h: runs C on symbolic values, which are nodes of a scratch function. Equal nodes are equal values; equal
 * values may be different nodes, which only loses a proof. Memory is the list of the stores and calls so far. */
#pragma once
#include "base/dictionary.h"
#include "cgen/structure/rewrite.h"
#include "cgen/structure/untangle/assumptions.h"

/* What some code may change. */
typedef struct {
    uint64_t variables; /* a bit for each index, modulo 64 */
    bool memory, calls;
} Changes;

typedef struct Binding Binding;
typedef struct Event Event;
typedef struct Folded Folded;
typedef struct Hazard Hazard;

struct Binding {
    const CVariable *variable; /* NULL where the `forgotten` variables got unknown values */
    Ref value;
    uint64_t forgotten;
    const Binding *older;
};

/* The lists share their older parts, so a state is copied by assignment. A zeroed one knows nothing. */
typedef struct {
    const Binding *bindings;
    const Event *memory;
    const Assumption *assumptions;
    const Hazard *hazards; /* the accesses and divisions that it has survived */
} State;

typedef struct {
    Func *f;
    Folded *folded;
    Map pairs, types;
    Dictionary texts;
    uint32_t symbols;
    bool failed;   /* it met what it cannot model, or `undecided`; the state is then worthless */
    Ref undecided; /* a condition on which the way forward depends */
    int64_t steps_left;
} Machine;

Machine machine_start(Arena *a, unsigned word); /* with no steps left */
Ref machine_value(Machine *m, State *s, const CExpr *e);
uint32_t machine_result(Machine *m, State *s, const CExpr *e);        /* names a value together with its type */
Ref machine_variable(Machine *m, const State *s, const CVariable *v); /* one that is not in memory */
bool machine_test(Machine *m, State *s, const CExpr *e);
bool machine_decide(Machine *m, const State *s, Ref condition);
Ref machine_in_range(Machine *m, Ref value, uint64_t low, uint64_t high);

/* These never fail: what cannot be modelled is forgotten. */
void machine_forget(Machine *m, State *s, Changes changes);
void machine_pass(Machine *m, State *s, const CExpr *e);
void machine_assume(Machine *m, State *s, const CExpr *e, bool truth);

void changes_add(Changes *changes, const CExpr *e);
bool machine_same_memory(const Machine *m, const State *x, const State *y);
/* Whether `known` survived whatever might have faulted on the way from `start` to `s`. */
bool machine_is_safe(const State *start, const State *s, const State *known);
