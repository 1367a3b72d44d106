/* Holds ssa_build against the reference, and opt_function against its input, on random programs. */
#include "opt/opt.h"
#include "support/behaviour.h"
#include "support/ir_checks.h"
#include "support/reference_ssa.h"
#include "support/toy_program.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TRIALS = 1500 };

static Comparison comparison = {TOY_OBJECT_BYTES, .stays_in_bounds = true};
static uint32_t cells_resolved, needed_repeating;
static uint32_t compared, lost; /* programs; `lost` counts those where only the reference resolved some cell */

static bool is_hinted(uint64_t seed) { return seed >> 8 & 1; }

static Func *build(Arena *a, uint64_t seed, ReferenceResult *by_reference) {
    Func *f = ir_new(a, seed % 2 ? 4 : 8, 0, 0);
    SsaSource source = toy_program(f, seed);
    if (!is_hinted(seed)) source.writes = NULL;
    reference_stand_in(by_reference);
    ssa_build(f, &source, seed % 3 == 0);
    return f;
}

static const char *construction_trial(Arena *a, Random *r) {
    uint64_t seed = random_next(r);
    ReferenceResult reference;
    const Func *plain = build(a, seed, &reference), *immediate = build(a, seed, NULL);
    cells_resolved += reference.cells.count;
    needed_repeating += reference.rounds > 2;
    const char *fault = fault_in(plain);
    if (!fault) fault = fault_in(immediate);
    if (!fault) fault = behaviour_differs(&comparison, r, plain, immediate);
    /* With the hint, ssa_build gives up optimism about numbers to save time. */
    if (fault || is_hinted(seed)) return fault;
    compared++;
    lost += reference_did_better(&reference, immediate);
    return NULL;
}

static const char *optimisation_trial(Arena *a, Random *r) {
    uint64_t seed = random_next(r);
    const Func *before = build(a, seed, NULL), *after = opt_function(build(a, seed, NULL));
    const char *fault = fault_in(after);
    if (!fault) fault = behaviour_differs(&comparison, r, before, after);
    return fault ? fault : fault_in_text(after);
}

static void immediate_ssa_behaves_as_the_reference(void **state) {
    (void)state;
    run_trials(construction_trial, TRIALS);
    assert_true(comparison.conclusive >= 4 * TRIALS);
    print_message("%u of %u programs with a cell lost\n", lost, compared);
    /* What ssa_build takes for memory in an early round, on partial evidence, stays memory. */
    assert_in_range(lost, 0, compared / 250);
    /* The programs must leave something to resolve, and often only by way of another cell. */
    assert_in_range(cells_resolved, 4 * TRIALS, UINT32_MAX);
    assert_in_range(needed_repeating, TRIALS / 3, UINT32_MAX);
}

static void optimising_keeps_behaviour(void **state) {
    (void)state;
    run_trials(optimisation_trial, TRIALS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(immediate_ssa_behaves_as_the_reference),
        cmocka_unit_test(optimising_keeps_behaviour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
