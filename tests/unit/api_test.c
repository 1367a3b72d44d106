/* What decant.h promises beyond what the command line shows: one handle serves any calls in any order. */
#include "base/text.h"
#include "decant.h"
#include "support/scratch.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char *greeter;

static int build_greeter(void **state) {
    if (scratch_set_up(state)) return -1;
    greeter = scratch_compile(*state, "greeter", "gcc -O2 tests/cli/greeter.c");
    return 0;
}

static void append(void *text, const char *bytes, size_t length) { text_bytes(text, bytes, length); }

/* All of the program if `name` is NULL. Gives "" on failure. */
static const char *decompiled(Decant *decant, Arena *a, const char *name) {
    Text text = {.arena = a};
    DecantCounts counts;
    DecantSelection selection = {&name, name != NULL};
    return decant_decompile(decant, selection, NULL, (DecantWriter){append, &text}, &counts) ? "" : text_string(&text);
}

static void results_do_not_depend_on_earlier_calls(void **state) {
    Arena *a = &((Scratch *)*state)->arena;
    Decant *decant;
    assert_int_equal(decant_open(greeter, NULL, &decant), DECANT_OK);
    const char *part = decompiled(decant, a, "greet");
    assert_non_null(strstr(part, "\"hello, %s: %d\\n\""));
    const DecantFunction *functions;
    size_t count;
    assert_int_equal(decant_functions(decant, &functions, &count), DECANT_OK);
    const char *first_name = arena_format(a, "%s", functions[0].name);
    const char *whole = decompiled(decant, a, NULL);
    assert_true(strlen(whole) > strlen(part));

    assert_string_equal(decompiled(decant, a, "absent"), "");
    assert_non_null(strstr(decant_error(decant), "absent"));
    assert_string_equal(decompiled(decant, a, "greet"), part);
    assert_string_equal(decompiled(decant, a, NULL), whole);
    assert_string_equal(functions[0].name, first_name);
    decant_close(decant);
}

typedef struct {
    pthread_t thread;
    Arena arena;
    const char *text;
} Job;

static void *run_job(void *context) {
    Job *job = context;
    Decant *decant;
    decant_open(greeter, NULL, &decant);
    job->text = decompiled(decant, &job->arena, NULL);
    decant_close(decant);
    return NULL;
}

static void handles_may_be_used_at_once(void **state) {
    (void)state;
    Job jobs[4] = {0};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) assert_false(pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]));
    for (size_t i = 0; i < COUNT_OF(jobs); i++) assert_false(pthread_join(jobs[i].thread, NULL));
    assert_non_null(strstr(jobs[0].text, "main("));
    for (size_t i = 1; i < COUNT_OF(jobs); i++) assert_string_equal(jobs[i].text, jobs[0].text);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) arena_free(&jobs[i].arena);
}

static void a_handle_that_did_not_open_repeats_why(void **state) {
    (void)state;
    Decant *decant;
    DecantInfo info;
    assert_int_equal(decant_open("tests/cli/greeter.c", NULL, &decant), DECANT_UNSUPPORTED);
    assert_int_equal(decant_info(decant, &info), DECANT_UNSUPPORTED);
    assert_non_null(strstr(decant_error(decant), "text file"));
    decant_close(decant);
    decant_close(NULL);
}

static void only_harmless_characters_are_printable(void **state) {
    (void)state;
    const char *const harmless[] = {" ", "~", "\xc3\xa9", "\xe6\x97\xa5", "\xf0\x9f\x8d\xb7"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        size_t length = strlen(harmless[i]);
        assert_int_equal(decant_printable(harmless[i], length), length);
        assert_int_equal(decant_printable(harmless[i], length - 1), 0);
    }
    const char *const harmful[] = {
        "\n",       "\033",         "\x7f",                             /* controls */
        "\xc2\x9b", "\xe2\x80\x8f", "\xef\xbb\xbf",                     /* CSI, a direction mark, a byte-order mark */
        "\xc0\xaf", "\xe0\x83\xa9", "\xed\xa0\x80",                     /* too long for their values, and a surrogate */
        "\x9b",     "\xff",         "\xc3(",        "\xf4\x90\x80\x80", /* not UTF-8 */
    };
    for (size_t i = 0; i < COUNT_OF(harmful); i++)
        assert_int_equal(decant_printable(harmful[i], strlen(harmful[i])), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_earlier_calls),
        cmocka_unit_test(handles_may_be_used_at_once),
        cmocka_unit_test(a_handle_that_did_not_open_repeats_why),
        cmocka_unit_test(only_harmless_characters_are_printable),
    };
    return cmocka_run_group_tests(tests, build_greeter, scratch_tear_down);
}
