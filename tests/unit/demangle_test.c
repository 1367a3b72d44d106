#include "link/demangle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char *const names[][2] = {
    {"_Z5parsePKc", "parse"},
    {"_ZL6helperv", "helper"},
    {"_ZNK4shop4Cart5totalEv", "shop::Cart::total"},
    {"_ZN4shop4CartC2Ei", "shop::Cart::constructor"},
    {"_ZN4shop4CartD0Ev", "shop::Cart::deleting_destructor"},
    {"_ZN4shop4CartpLERKS0_", "shop::Cart::operator_add_assign"},
    {"_Znwm", "operator_new"},
    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
    {"_ZNSt5arrayIcLm16EE8_M_checkEv", "std::array::_M_check"},
    {"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv", "std::basic_string::size"},
    {"_ZZ4mainENKUlvE_clEv", "main::lambda::operator_call"},
    {"_ZTVN4shop4CartE", "shop::Cart::vtable"},
    {"_ZThn16_N4shop4Cart4dropEv", "shop::Cart::drop::thunk"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"_RNvMsa_NtCsgEmfK2I1SDS_4core3fmtNtB5_9Formatter3pad", "core::fmt::Formatter::pad"},
    {"_RNvXs_Cs1_4shopNtB4_4CartNtNtCs2_4core3fmt7Display3fmt", "shop::Cart::Display::fmt"},
    {"_RINvNtCs2_4core3ptr13drop_in_placeAhj4_ECs1_4shop", "core::ptr::drop_in_place"},
    {"_RNCNvCs1_4shop4main0B3_", "shop::main::closure"},
    {"_RNvMNtCs2_4core3stre4trim.llvm.17", "str::trim"},
    {"?total@Cart@shop@@QEBAHXZ", "shop::Cart::total"},
    {"??0Cart@@QEAA@XZ", "Cart::constructor"},
    {"?push_back@?$vector@PEAVCart@shop@@V?$allocator@PEAVCart@shop@@@std@@@std@@QEAAXAEBQEAVCart@shop@@@Z",
     "std::vector::push_back"},
    {"??$fill@P6AHH@Z$0BA@@shop@@YAXXZ", "shop::fill"},
    {"?Cart@0shop@@YAXXZ", "shop::Cart::Cart"},
    {"??R<lambda_1>@?1??main@@YAHXZ@QEBA@XZ", "main::lambda::operator_call"},
    {"?hidden@?A0x1234abcd@shop@@3HA", "shop::hidden"},
    {"??_R0?AUTimeout@net@@@8", "net::Timeout::typeinfo"},
};

static void gives_qualified_names(void **state) {
    (void)state;
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = demangle(&arena, names[i][0]);
        assert_string_equal(name ? name : names[i][0], names[i][1]);
    }
    arena_free(&arena);
}

static void leaves_other_symbols_alone(void **state) {
    (void)state;
    static const char *const others[] = {"",      "main", "_Z", "_Z99x", "_ZN3cut",  "_Z99999999999999999999999a",
                                         "?",     "?@@",  "_R", "_RB_",  "_RNvB_1a", "_RC99x",
                                         "_Reset"};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(others); i++) assert_null(demangle(&arena, others[i]));
    arena_free(&arena);
}

static void bounds_the_argument_registers(void **state) {
    (void)state;
    static const struct {
        const char *symbol;
        RegisterBounds most;
    } cases[] = {{"_Z5parsePKc", {2, 0}},
                 {"_ZNK4shop4Cart5totalEv", {2, 0}},
                 {"_ZN4shop4CartC1Eid", {2, 1, 1}},
                 {"_ZNSo9_M_insertIdEERSoT_", {2, 1, 1}},
                 {"_Z4zeroIdET_v", {0, 1, 0}},
                 {"_ZN4shop4CartC2Ei", {3, 0}},
                 {"_ZN4shop4Cart3addENS_4ItemE", {4, 2}},
                 {"_Z4eachIiEvPFvT_iiERKSt6vectorIS0_SaIS0_EE", {2, 0}},
                 {"_Z3logPKcz", {UINT8_MAX, UINT8_MAX}},
                 {"_Z4emitIJiiEEvDpT_", {UINT8_MAX, UINT8_MAX}},
                 {"_ZN4core3fmt5write17h0123456789abcdefE", {UINT8_MAX, UINT8_MAX}},
                 {"parse", {UINT8_MAX, UINT8_MAX}}};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RegisterBounds most = demangle_limits(&arena, cases[i].symbol);
        assert_memory_equal(&most, &cases[i].most, sizeof most);
    }
    arena_free(&arena);
}

static void stays_within_a_symbol_that_is_cut_short(void **state) {
    (void)state;
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t length = 0; length < strlen(names[i][0]); length++) {
            char *cut = test_calloc(length + 1, 1);
            const char *name = demangle(&arena, memcpy(cut, names[i][0], length));
            demangle_limits(&arena, cut);
            assert_true(!name || strlen(name) <= strlen(names[i][1]));
            test_free(cut);
        }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_qualified_names), cmocka_unit_test(leaves_other_symbols_alone),
        cmocka_unit_test(bounds_the_argument_registers), cmocka_unit_test(stays_within_a_symbol_that_is_cut_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
