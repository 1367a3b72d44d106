/* The check must not share the link's mistakes: a signature that is made wrong here gives wrong C, and has to show. */
#include "support/scratch.h"
#include "verify/verify.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char source[] = "int kept;\n"
                             "__attribute__((noipa)) int inner(int x, int y) { return y ? x : kept; }\n"
                             "__attribute__((noipa)) void passes(int x, int y) { kept = inner(x + 1, y); }\n"
                             "int main(int argc, char **argv) { passes(argc, **argv); return kept; }\n";

typedef struct {
    Program program;
    const char *victim;
    void (*spoil)(Signature *signature);
    char differing[64];
} Experiment;

static void run(void *context) {
    Experiment *e = context;
    program_discover(&e->program, NULL);
    program_link(&e->program);
    VEC_EACH (function, &e->program.facts.functions) {
        if (strcmp(function->name, e->victim) != 0) continue;
        Signature *wrong = (Signature *)COPY(&e->program.arena, function->signature, 1);
        e->spoil(wrong);
        function->signature = wrong;
    }
    Verification found = verify_program(&e->program, &(VerifyRequest){.compiler = "cc"});
    VEC_EACH (finding, &found.functions)
        if (finding->verdict != DECANT_AGREES) strncat(e->differing, finding->name, 16);
}

static void expect(Scratch *s, const char *victim, void (*spoil)(Signature *), const char *differing) {
    const char *file = scratch_write(s, "sample.c", source, strlen(source));
    const char *path = scratch_compile(s, "sample", arena_format(&s->arena, "gcc -O2 %s", file));
    Experiment e = {.victim = victim, .spoil = spoil};
    Image image;
    assert_int_equal(image_load(&s->arena, path, &image).code, ERR_NONE);
    assert_int_equal(program_open(&e.program, &image, (ProgramOptions){.threads = 1}).code, ERR_NONE);
    assert_int_equal(err_try(run, &e).code, ERR_NONE);
    program_close(&e.program);
    assert_string_equal(e.differing, differing);
}

static void leave(Signature *signature) { (void)signature; }
static void drop_parameter(Signature *signature) { signature->named_count = --signature->param_count; }
static void drop_result(Signature *signature) { signature->result_count = 0; }

static void right_signatures_agree(void **state) { expect(*state, "inner", leave, ""); }
static void a_lost_parameter_shows(void **state) { expect(*state, "inner", drop_parameter, "inner"); }
static void so_does_one_that_is_only_passed_on(void **state) { expect(*state, "passes", drop_parameter, "passes"); }
static void a_lost_result_shows_in_the_caller(void **state) { expect(*state, "inner", drop_result, "passes"); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_signatures_agree),
        cmocka_unit_test(a_lost_parameter_shows),
        cmocka_unit_test(so_does_one_that_is_only_passed_on),
        cmocka_unit_test(a_lost_result_shows_in_the_caller),
    };
    return cmocka_run_group_tests(tests, scratch_set_up, scratch_tear_down);
}
