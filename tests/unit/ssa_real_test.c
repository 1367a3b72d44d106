/* The checks of ssa_test.c, on the functions of real programs. DECANT_BINARY names another file to check. */
#include "engine/program.h"
#include "support/behaviour.h"
#include "support/ir_checks.h"
#include "support/reference_ssa.h"
#include "support/scratch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_BLOCKS = 300 }; /* keeps the test short */

static Program program;
static uint32_t next_function;
static Comparison comparison;
static struct {
    uint32_t compared, lost; /* functions; `lost` counts those where the reference resolved a cell that we did not */
    uint32_t reference_loads, immediate_loads;
} tally;

static uint32_t frame_loads(const Func *f) {
    const uint32_t *uses = ir_count_uses(f, f->arena);
    uint32_t count = 0;
    for (Ref r = 1; r < f->nodes.count; r++)
        count += uses[r] && ir_op(f, r) == OP_LOAD && ir_op(f, ir_input(f, r, 0)) == OP_FRAME;
    return count;
}

static Func *lifted(Arena *a, uint32_t function, DecantStage stage, ReferenceResult *by_reference) {
    FactReader reader = {&program.facts, a};
    reference_stand_in(by_reference);
    return program_lift(&program, a, &reader, function, stage);
}

static const char *against_reference(Arena *a, Random *r, uint32_t function, const Func *immediate) {
    ReferenceResult reference;
    const Func *plain = lifted(a, function, DECANT_STAGE_SSA, &reference);
    const char *fault = fault_in(plain);
    if (fault) return fault;
    tally.compared++;
    tally.lost += reference_did_better(&reference, immediate);
    tally.reference_loads += frame_loads(plain);
    tally.immediate_loads += frame_loads(immediate);
    return behaviour_differs(&comparison, r, plain, immediate);
}

static const char *function_trial(Arena *a, Random *r) {
    uint32_t function = next_function++ % program.shapes.count;
    const Shape *shape = &program.shapes.at[function];
    if (shape->role == ROLE_STUB || shape->role == ROLE_PC_THUNK) return NULL;
    const Func *immediate = lifted(a, function, DECANT_STAGE_SSA, NULL),
               *optimised = lifted(a, function, DECANT_STAGE_OPTIMISED, NULL);
    const char *fault = fault_in(immediate);
    if (!fault) fault = fault_in(optimised);
    if (!fault) fault = fault_in_text(optimised);
    if (!fault) fault = behaviour_differs(&comparison, r, immediate, optimised);
    if (!fault && shape->blocks.count <= MOST_BLOCKS) fault = against_reference(a, r, function, immediate);
    return fault;
}

static void analyse(void *context) {
    (void)context;
    program_discover(&program, NULL);
    program_link(&program);
}

static void check_file(const char *path) {
    program = (Program){0};
    comparison = (Comparison){.callee_reach = 1};
    next_function = 0;
    memset(&tally, 0, sizeof tally);
    reference_stand_in(NULL);
    Arena file = {0};
    Image image;
    assert_int_equal(image_load(&file, path, &image).code, ERR_NONE);
    assert_int_equal(program_open(&program, &image, (ProgramOptions){.threads = 1, .keeps_obfuscation = true}).code,
                     ERR_NONE);
    assert_int_equal(err_try(analyse, NULL).code, ERR_NONE);
    run_trials(function_trial, program.shapes.count);
    print_message("%u functions, %u with a cell lost; %u frame loads left, against the reference's %u\n",
                  tally.compared, tally.lost, tally.immediate_loads, tally.reference_loads);
    assert_true(tally.compared > 20 && comparison.conclusive > 2 * tally.compared);
    /* Knowing more, ssa_build sometimes sees an index count down, and then keeps the slots under the array too. */
    assert_true(tally.lost <= 2 + tally.compared / 50);
    program_close(&program);
    arena_free(&file);
}

static void a_system_program(void **state) {
    (void)state;
    const char *chosen = getenv("DECANT_BINARY");
    check_file(chosen ? chosen : "/bin/ls");
}

static void check_compiled(Scratch *scratch, const char *compiler) {
    const char *sources = "src/base/loops.c src/base/dominators.c src/base/text.c src/base/map.c src/ir/parse.c";
    const char *command = arena_format(&scratch->arena, "%s -D_GNU_SOURCE -Isrc -shared -fPIC %s", compiler, sources);
    check_file(scratch_compile(scratch, "sample.so", command));
}

static void unoptimised_code(void **state) { check_compiled(*state, "gcc -O0"); }
static void unoptimised_i386_code(void **state) { check_compiled(*state, "clang -m32 -O0"); }
static void optimised_i386_code(void **state) { check_compiled(*state, "gcc -m32 -O2"); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_system_program),
        cmocka_unit_test(unoptimised_code),
        cmocka_unit_test(unoptimised_i386_code),
        cmocka_unit_test(optimised_i386_code),
    };
    return cmocka_run_group_tests(tests, scratch_set_up, scratch_tear_down);
}
