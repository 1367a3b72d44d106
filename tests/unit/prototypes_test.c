#include "facts/prototype_table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include <cmocka.h>

static const Prototype *find(const char *name, unsigned word) {
    const Prototype *p = prototype_find(name, word);
    if (!p) fail_msg("%s is not in the table for %u-byte words", name, word);
    return p;
}

static const CType *parameter(const char *name, unsigned word, unsigned index) {
    return find(name, word)->type->members[index].type;
}

static PointerUse use(const char *name, unsigned index) { return find(name, 8)->uses[index]; }

static void every_row_keeps_the_contract(void **state) {
    (void)state;
    for (unsigned word = 4; word <= 8; word += 4) {
        const PrototypeTable *table = word == 4 ? &prototype_table32 : &prototype_table64;
        assert_true(table->count > 2000);
        for (const Prototype *p = table->rows; p < table->rows + table->count; p++) {
            assert_ptr_equal(prototype_find(p->name, word), p);
            if (p->type->target->kind == CTYPE_STRUCT) assert_true(word == 8 && p->type->target->count == 2);
            for (uint32_t i = 0; i < p->type->count; i++) {
                const CMember *member = &p->type->members[i];
                assert_in_range(member->type->kind, CTYPE_BOOL, CTYPE_POINTER);
                assert_true(!member->name || member->name[0] != '_');
                unsigned length = p->uses[i].length_in;
                if (length) assert_int_equal(p->type->members[length - 1].type->kind, CTYPE_INTEGER);
            }
        }
    }
    assert_null(prototype_find("no_such_function", 8));
}

static void hidden_and_renamed_symbols_are_there(void **state) {
    (void)state;
    static const char *const names[] = {"__errno_location", "__ctype_b_loc", "__isoc99_sscanf", "__isoc23_strtol",
                                        "__memcpy_chk",     "fopen64",       "__open_2",        "__xpg_strerror_r",
                                        "__cxa_atexit",     "sscanf",        "__fpclassify",    "__tls_get_addr"};
    for (size_t i = 0; i < COUNT_OF(names); i++) assert_true(find(names[i], 4) != find(names[i], 8));
}

static void types_keep_their_names_and_layouts(void **state) {
    (void)state;
    assert_string_equal(find("strlen", 4)->type->target->name, "size_t");
    assert_int_equal(find("strlen", 4)->type->target->size, 4);
    assert_string_equal(find("fork", 8)->type->target->name, "pid_t");
    assert_string_equal(parameter("fclose", 8, 0)->target->name, "FILE");
    assert_string_equal(parameter("closedir", 8, 0)->target->name, "DIR");
    assert_string_equal(parameter("bind", 8, 1)->target->name, "struct sockaddr");
    assert_true(parameter("puts", 8, 0)->target->is_const);
    assert_int_equal(parameter("vprintf", 4, 1)->target->kind, CTYPE_VOID);
    assert_int_equal(parameter("vprintf", 8, 1)->target->kind, CTYPE_VOID);
    const CType *status = parameter("fstat", 8, 1)->target;
    assert_string_equal(status->name, "struct stat");
    assert_int_equal(status->size, sizeof(struct stat));
    assert_string_equal(status->members[3].name, "st_mode");
    assert_int_equal(status->members[3].offset, offsetof(struct stat, st_mode));
}

static void aggregates_travel_as_scalars(void **state) {
    (void)state;
    assert_int_equal(find("div", 8)->type->target->kind, CTYPE_INTEGER);
    assert_string_equal(find("ldiv", 8)->type->target->name, "ldiv_t");
    assert_int_equal(find("div", 4)->pops, 4);
    assert_int_equal(find("div", 4)->type->count, 3);
    assert_int_equal(find("mallinfo", 8)->type->count, 1);
    assert_int_equal(find("mallinfo", 8)->pops, 0);
    assert_int_equal(find("cabs", 8)->type->count, 2);
    assert_int_equal(parameter("cabsf", 8, 0)->size, 8);
    assert_int_equal(find("__divti3", 8)->type->count, 4);
    assert_null(prototype_find("cpowl", 8));
}

static void control_and_formats_are_marked(void **state) {
    (void)state;
    static const char *const ending[] = {"exit", "abort", "__assert_fail", "__longjmp_chk", "__cxa_throw", "errx"};
    for (size_t i = 0; i < COUNT_OF(ending); i++) assert_true(find(ending[i], 8)->no_return);
    assert_false(find("error", 8)->no_return);
    assert_true(find("_setjmp", 4)->returns_twice && find("vfork", 8)->returns_twice);
    assert_int_equal(find("__fprintf_chk", 8)->format, FORMAT_PRINTF);
    assert_int_equal(find("__fprintf_chk", 8)->format_index, 2);
    assert_int_equal(find("__isoc99_sscanf", 8)->format, FORMAT_SCANF);
    static const char *const others[] = {"wprintf", "swscanf", "strfmon", "execl", "vprintf"};
    for (size_t i = 0; i < COUNT_OF(others); i++) assert_int_equal(find(others[i], 8)->format, FORMAT_NONE);
}

static void pointer_uses_claim_only_what_holds(void **state) {
    (void)state;
    assert_int_equal(use("pipe", 0).bytes, 8);
    assert_int_equal(use("utimensat", 2).bytes, 32);
    assert_int_equal(use("strtol", 1).bytes, 8);
    assert_int_equal(use("read", 1).length_in, 3);
    assert_true(use("strlen", 0).forward_only && !use("strlen", 0).kept);
    assert_true(use("memcpy", 0).only_returned && !use("memcpy", 1).kept);
    assert_true(use("strtol", 0).kept && !use("strtol", 0).only_returned);
    static const struct {
        const char *name;
        unsigned index;
    } arrays[] = {{"poll", 0},       {"writev", 1}, {"getgroups", 1}, {"getgrouplist", 2}, {"mbstowcs", 0},
                  {"epoll_wait", 1}, {"select", 1}, {"strncat", 0},   {"fread", 0},        {"execv", 1}},
      held[] = {{"setvbuf", 1}, {"putenv", 0},  {"strtok", 0},         {"sigaltstack", 0}, {"getpwnam_r", 2},
                {"qsort", 0},   {"openlog", 0}, {"pthread_create", 3}, {"fmemopen", 0},    {"localtime_r", 1}};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        PointerUse found = use(arrays[i].name, arrays[i].index);
        assert_true(found.bytes == 0 && found.length_in == 0);
    }
    for (size_t i = 0; i < COUNT_OF(held); i++) assert_true(use(held[i].name, held[i].index).kept);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_keeps_the_contract),       cmocka_unit_test(hidden_and_renamed_symbols_are_there),
        cmocka_unit_test(types_keep_their_names_and_layouts), cmocka_unit_test(aggregates_travel_as_scalars),
        cmocka_unit_test(control_and_formats_are_marked),     cmocka_unit_test(pointer_uses_claim_only_what_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
