/* The text form, and the verifier and interpreter on functions that are written in it. */
#include "ir/interpret.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "support/ir_checks.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define HEAD "function 0 word 8\n"

static Arena arena;

static const char everything[] = "function 0x401000 word 4 base 0x400000 alignment 32 returns_twice\n"
                                 "object -40 size 16\n"
                                 "warning uncertain \"a \\22quoted\\22\\0a remark\"                @0x401002\n"
                                 "b0:                                                         @0x401000\n"
                                 "    %1:128 = add.32 param(0):128, undef:128\n"
                                 "    %2:32 = extract %1, 64\n"
                                 "    store frame(-40), %2                                    @0x401004\n"
                                 "    %3 = call \"rdtsc\" has_effects\n"
                                 "    %4:32 = result %3, 1\n"
                                 "    switch %4, 0: b2, 7: b1, 0xffffffff: b2\n"
                                 "b2: from b0\n"
                                 "    %5:32 = udiv guard(0):32, %2\n"
                                 "    jump b1\n"
                                 "b1: from b2, b0\n"
                                 "    %6:32 = phi %5, -1\n"
                                 "    %7 = call tail addr(0x402000, -4), %6, tls(8), rest, 0x12345:64\n"
                                 "    stop\n";

static void printing_is_stable(void **state) {
    (void)state;
    const Func *f = parsed(&arena, everything);
    assert_null(fault_in_text(f));
    const char *text = printed(f);
    assert_memory_equal(text, everything, strstr(everything, "b2: from") - everything);
    assert_string_equal(f->warnings.at[0].text, "a \"quoted\"\n remark");
}

static void faults_are_named_with_their_line(void **state) {
    (void)state;
    static const struct {
        const char *text, *what;
        unsigned line;
    } cases[] = {
        {"", "expected 'function'", 1},
        {"function 0 word 6", "expected 'word 4' or 'word 8'", 1},
        {HEAD, "there is no entry", 0},
        {HEAD "b0:\n\n; a comment\n return %x", "the value is not defined", 5},
        {HEAD "b0:\n %x:8 = frob 1:8", "expected an operation", 3},
        {HEAD "b0:\n %x:8 = neg 1:8\n %x:8 = neg 2:8", "defined twice", 4},
        {HEAD "b0:\n return 256:8", "does not fit", 3},
        {HEAD "b0:\n return 1", "expected a width", 3},
        {HEAD "b0:\n return 99999999999999999999:64", "more than 64 bits", 3},
        {HEAD "b0:\n jump b4000000000", "out of range", 3},
        {HEAD "b0:\n jump b1", "a block is not defined", 0},
        {HEAD "b0:\n store frame(0), 1:8", "no exit", 3},
        {HEAD "b0:\n %x:32 = add 1:32, 1:16", "widths", 3},
        {HEAD "b0:\n %x:32 = extract param(0):64, 40", "widths", 3},
        {HEAD "b0:\n %x:16 = fadd 1:16, 1", "widths", 3},
        {HEAD "b0:\n %x:24 = zext 1:8", "no value has that width", 3},
        {HEAD "b0:\n %x:128 = and.8 undef:128, 0", "lanes", 3},
        {HEAD "b0:\n %x:8 = load 1:32", "widths", 3},
        {HEAD "b0:\n %x:8 = result 1:64, 0", "only a call", 3},
        {HEAD "b0:\n jump b1\nb1: from b0\n %x:8 = phi 1, 2\n stop", "one operand for each", 5},
        {HEAD "b0:\n jump b0", "the entry", 0},
        {HEAD "b0:\n stop\nb1:\n stop", "does not reach", 0},
        {HEAD "b0:\n jump b1\nb1: from b1\n stop", "predecessor", 0},
        {HEAD "b0:\n jump b1\nb1: from b0\n jump b1", "does not list", 0},
        {HEAD "b0:\n branch 1:1, b1, b1\nb1:\n stop", "twice", 0},
        {HEAD "b0:\n branch 1:8, b1, b2\nb1:\n stop\nb2:\n stop", "not a bit", 0},
        {HEAD "b0:\n switch 1:8, 2: b1, 1: b1\nb1:\n stop", "not sorted", 0},
        {HEAD "object 0 size 8\nobject 4 size 8\nb0:\n stop", "overlap", 0},
        {HEAD "b0:\n branch param(0):1, b1, b2\nb1:\n %x:8 = load 0:64\n jump b2\nb2:\n %y:8 = neg %x\n return %y",
         "does not dominate", 0},
        {HEAD "b0:\n branch param(0):1, b1, b2\nb1:\n %x:8 = load 0:64\n stop\n"
              "b2:\n %y:8 = load 0:64\n %z:8 = add %x, %y\n return %z",
         "no place has all its operands", 0},
        {HEAD "b0:\n jump b1\nb1: from b0, b1\n %x:8 = phi %y, %y\n %y:8 = load 0:64\n jump b1", "does not dominate",
         0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Func *f;
        Err err = ir_parse(&arena, cases[i].text, &f);
        if (err.code != ERR_MALFORMED || !strstr(err.what, cases[i].what) || err.at != cases[i].line)
            fail_msg("line %u: %s\n%s", (unsigned)err.at, err.code ? err.what : "accepted", cases[i].text);
    }
}

static void a_use_before_its_statement_is_found(void **state) {
    (void)state;
    Func *f = parsed(&arena, HEAD "b0:\n %x:64 = load 0:64\n %y:64 = neg %x\n store %y, 0:8\n stop");
    Statement *statements = f->blocks.at[0].statements.at, load = statements[0];
    statements[0] = statements[1];
    statements[1] = load;
    assert_non_null(strstr(ir_verify(&arena, f).what, "does not dominate"));
    f->blocks.at[0].statements.count = 1;
    assert_non_null(strstr(ir_verify(&arena, f).what, "is in no block"));
}

/* Whatever the parser accepts must also print and run. */
static const char *damage_trial(Arena *a, Random *r) {
    char *text = arena_string(a, everything, sizeof everything - 1);
    for (unsigned left = 1 + random_below(r, 2); left; left--) {
        char replacement = everything[random_below(r, sizeof everything)];
        text[random_below(r, sizeof everything - 1)] = replacement;
    }
    Func *f;
    Err err = ir_parse(a, text, &f);
    if (err.code) return err.code == ERR_MALFORMED ? NULL : err.what;
    interpreter_run(interpreter_new(a, f), &(Machine){0}, NULL, 0, 100);
    return fault_in_text(f);
}

static void damaged_text_is_refused_or_sound(void **state) {
    (void)state;
    run_trials(damage_trial, 20000);
}

static Run run(const char *text, uint64_t first, uint64_t second, uint64_t most_steps) {
    Value params[] = {value_of(first), value_of(second)};
    return interpreter_run(interpreter_new(&arena, parsed(&arena, text)), &(Machine){0}, params, 2, most_steps);
}

static void phis_change_together_and_pure_nodes_follow(void **state) {
    (void)state;
    static const char fibonacci[] = HEAD "b0:\n jump b2\n"
                                         "b2: from b0, b1\n"
                                         " %a:64 = phi 0, %b\n %b:64 = phi 1, %sum\n %n:8 = phi param(0):8, %less\n"
                                         " %sum:64 = add %a, %b\n %done:1 = eq %n, 0\n branch %done, b3, b1\n"
                                         "b1:\n %less:8 = sub %n, 1\n jump b2\n"
                                         "b3:\n return %a, %sum\n";
    Run tenth = run(fibonacci, 0x100 + 10, 0, 1000);
    assert_int_equal(tenth.end, RUN_RETURNED);
    assert_true(tenth.results[0].u64[0] == 55 && tenth.results[1].u64[0] == 144 && tenth.reached[1]);
    assert_false(run(fibonacci, 0, 0, 1000).reached[1]);
    assert_int_equal(run(fibonacci, 200, 0, 1000).end, RUN_OUT_OF_STEPS);
}

static void a_run_says_why_it_ended(void **state) {
    (void)state;
    static const char choice[] = HEAD "b0:\n %q:32 = sdiv param(0):32, param(1):32\n switch %q, 1: b1, 2: b2\n"
                                      "b1:\n %x:8 = load 0:64\n return\nb2:\n call addr(0x10)\n return\n";
    assert_int_equal(run(choice, 1, 0, 100).end, RUN_TRAPPED);
    assert_int_equal(run(choice, 0x80000000, 0xffffffff, 100).end, RUN_TRAPPED);
    assert_int_equal(run(choice, 5, 5, 100).end, RUN_MEMORY_REFUSED);
    assert_int_equal(run(choice, 10, 5, 100).end, RUN_CALL_REFUSED);
    assert_int_equal(run(choice, 15, 5, 100).end, RUN_STOPPED);
}

static void a_deep_expression_needs_no_deep_stack(void **state) {
    (void)state;
    enum { DEPTH = 200000 };
    Text text = {.arena = &arena};
    text_add(&text, HEAD "b0:\n %0:64 = add param(0):64, 1\n");
    for (unsigned i = 1; i < DEPTH; i++) text_format(&text, "%%%u:64 = add %%%u, 1\n", i, i - 1);
    text_format(&text, "return %%%u\n", DEPTH - 1);
    const char *again = printed(parsed(&arena, text_string(&text)));
    assert_int_equal(run(again, 5, 0, 1).results[0].u64[0], DEPTH + 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_is_stable),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(a_use_before_its_statement_is_found),
        cmocka_unit_test(damaged_text_is_refused_or_sound),
        cmocka_unit_test(phis_change_together_and_pure_nodes_follow),
        cmocka_unit_test(a_run_says_why_it_ended),
        cmocka_unit_test(a_deep_expression_needs_no_deep_stack),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
