#include "cgen/print.h"
#include "support/c_graph.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static int open_arena(void **state) {
    *state = calloc(1, sizeof(Arena));
    return !*state;
}

static int close_arena(void **state) {
    arena_free(*state);
    free(*state);
    return 0;
}

static void check_declaration(Arena *a, const CType *type, const char *name, const char *expected) {
    Text out = {a};
    print_declaration(&out, type, name);
    assert_string_equal(text_string(&out), expected);
}

static void declarators_nest(void **state) {
    Arena *a = *state;
    const CType *integer = ctype_integer(32, true, 8), *pointer = ctype_pointer(a, integer, 8);
    CMember parameter = {NULL, pointer};
    CType function = {CTYPE_FUNCTION, .variadic = true, .target = pointer, .members = &parameter, .count = 1};
    CType constant = *pointer;
    constant.is_const = true;
    check_declaration(a, integer, "", "int");
    check_declaration(a, pointer, "", "int *");
    check_declaration(a, &constant, "p", "int *const p");
    check_declaration(a, ctype_array(a, pointer, 3), "v", "int *v[3]");
    check_declaration(a, ctype_pointer(a, ctype_array(a, integer, 3), 8), "", "int (*)[3]");
    check_declaration(a, ctype_array(a, ctype_pointer(a, &function, 8), 2), "t", "int *(*t[2])(int *, ...)");
}

static void expressions_keep_only_helpful_parentheses(void **state) {
    static const char *const cases[][2] = {{"(a * b) + c", "a * b + c"},
                                           {"a - (b - c)", "a - (b - c)"},
                                           {"(a - b) - c", "a - b - c"},
                                           {"a & b | c", "(a & b) | c"},
                                           {"a << b + 1", "a << (b + 1)"},
                                           {"a && b || c", "(a && b) || c"},
                                           {"a & 255 == b", "a & (255 == b)"},
                                           {"!a == b", "(!a) == b"},
                                           {"(long)(a + b)", "(long)(a + b)"},
                                           {"a = (b = c)", "a = b = c"},
                                           {"l + 1L", "l + 1"},
                                           {"a + 1L", "a + 1L"},
                                           {"1L << a", "1L << a"},
                                           {"u < 10U", "u < 10"},
                                           {"a < 10U", "a < 10U"},
                                           {"u == -1U", "u == -1"},
                                           {"u > -4096U", "u > -4096U"},
                                           {"l & -16L", "l & ~0xf"},
                                           {"a & 255", "a & 0xff"},
                                           {"a * 1000000", "a * 1000000"},
                                           {"a + 0xffffffffL", "a + 0xffffffffL"},
                                           {"l + -0xffffffffL", "l + -0xffffffffL"},
                                           {"a == 0x80000000", "a == (int)0x80000000"},
                                           {"f(1L, 2U)", "f(1L, 2U)"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CExample example = c_parse_graph(*state, arena_format(*state, "return %s", cases[i][0]));
        Text out = {*state};
        print_expression(&out, example.graph.at[0].value);
        assert_string_equal(text_string(&out), cases[i][1]);
    }
}

static void strings_hold_exactly_their_bytes(void **state) {
    static const uint8_t bytes[] = {'?', '?', '/', '"', '\\', '\n', 0x1b, '[', 0xff, 'a', 0, '1', 0, 'z'};
    Text out = {*state};
    print_string_literal(&out, bytes, sizeof bytes);
    assert_string_equal(text_string(&out), "\"?\\?/\\\"\\\\\\n\\x1b[\\377a\\0001\\0z\"");
}

static void check_body(Arena *a, const char *graph, const char *expected) {
    CExample example = c_parse_graph(a, graph);
    VEC_EACH (v, &example.body.variables) (*v)->is_parameter = false;
    example.body.statements = structure_graph(a, &example.graph, 8);
    Text out = {a};
    print_body(&out, &example.body);
    assert_non_null(strstr(text_string(&out), expected));
}

static void declarations_merge_only_where_the_value_survives(void **state) {
    check_body(*state, "a = f(); g(a, b, c); return", "{\n    int b, c;\n\n    int a = f();");
    check_body(*state, "if (f()) 1 2\na = f(); g(a); goto 2\ng(); return", "        int a = f();");
    check_body(*state, "if (f()) 1 2\na = f(); g(a); goto 2\ng(a); return", "{\n    int a;\n");
    check_body(*state, "if (f()) 1 2\nm = f(); g(m); goto 2\ng(); return", "{\n    int m;\n");
    check_body(*state, "i = 0; goto 1\nif (i < 9) 2 3\ng(i); i++; goto 1\nreturn", "for (int i = 0; i < 9; i++)");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarators_nest),
                                       cmocka_unit_test(expressions_keep_only_helpful_parentheses),
                                       cmocka_unit_test(strings_hold_exactly_their_bytes),
                                       cmocka_unit_test(declarations_merge_only_where_the_value_survives)};
    return cmocka_run_group_tests(tests, open_arena, close_arena);
}
