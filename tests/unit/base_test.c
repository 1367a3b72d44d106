#include "base/map.h"
#include "base/pool.h"
#include "base/text.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void an_arena_gives_separate_zeroed_aligned_memory(void **state) {
    (void)state;
    enum { COUNT = 200 };
    Arena a = {0};
    Random r = {1};
    for (unsigned round = 0; round < 3; round++) {
        uint8_t *pieces[COUNT];
        size_t sizes[COUNT];
        for (unsigned i = 0; i < COUNT; i++) {
            sizes[i] = 1 + random_below(&r, 1U << random_below(&r, 19));
            pieces[i] = arena_alloc(&a, sizes[i], 1);
            assert_int_equal((uintptr_t)pieces[i] % 16, 0);
            assert_true(pieces[i][0] == 0 && memcmp(pieces[i], pieces[i] + 1, sizes[i] - 1) == 0);
            memset(pieces[i], (int)i + 1, sizes[i]);
        }
        for (unsigned i = 0; i < COUNT; i++) assert_true(pieces[i][0] == i + 1 && pieces[i][sizes[i] - 1] == i + 1);
        arena_reset(&a);
        assert_int_equal(a.used, 0);
    }
    arena_free(&a);
}

static void a_loan_is_taken_back_and_leaves_the_rest(void **state) {
    (void)state;
    Arena a = {.budget = 8 << 20};
    ArenaLoan outer = arena_borrow(&a);
    char *held = arena_string(outer.arena, "held", 4), *own = NULL;
    for (size_t round = 0; round < 400; round++) {
        ArenaLoan inner = arena_borrow(&a);
        size_t size = 1 + round * round * 17;
        memset(arena_reserve(inner.arena, size, 1), 1, size);
        own = arena_string(&a, "own", 3);
        arena_repay(&inner);
    }
    assert_string_equal(held, "held");
    arena_repay(&outer);
    assert_int_equal(outer.arena->used, 0);
    assert_string_equal(own, "own");
    arena_free(&a);
}

static void giving_memory_back_spares_its_neighbours(void **state) {
    (void)state;
    enum { LARGE = 9 << 20 };
    Arena a = {0};
    for (unsigned round = 0; round < 3; round++) {
        ArenaLoan loan = arena_borrow(&a);
        char *lent = memset(arena_reserve(loan.arena, LARGE, 1), 1, LARGE);
        assert_true(arena_holds(&a, lent));
        arena_repay(&loan);
        char *bytes = memset(arena_reserve(&a, LARGE, 1), 2, LARGE);
        memset(arena_reserve(loan.arena, LARGE, 1), 3, LARGE);
        arena_repay(&loan);
        DISCARD(bytes + 16, LARGE - 32);
        assert_int_equal(bytes[15], 2);
        assert_int_equal(bytes[LARGE - 16], 2);
    }
    assert_false(arena_holds(&a, &a));
    arena_free(&a);
}

static void allocate_for_ever(void *arena) {
    for (;;) arena_alloc(arena, 1000, 1);
}

static void allocate_with_overflow(void *arena) { arena_alloc(arena, SIZE_MAX / 8 + 2, 8); }

static void catch_then_raise(void *arena) {
    assert_int_equal(err_try(allocate_with_overflow, arena).code, ERR_BUDGET);
    err_raise(ERR_IO, "outer");
}

static void errors_unwind_to_the_innermost_try(void **state) {
    (void)state;
    Arena a = {.budget = 1 << 20};
    assert_string_equal(err_try(catch_then_raise, &a).what, "outer");
    assert_int_equal(err_try(allocate_for_ever, &a).code, ERR_BUDGET);
    assert_in_range(a.used, a.budget / 2, 2 * a.budget);
    arena_free(&a);
}

static void a_map_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 5000 };
    for (unsigned shift = 0; shift <= 48; shift += 16) {
        Arena a = {0};
        Random r = {shift};
        Map map = {0};
        uint32_t *expected = NEW(&a, uint32_t, KEYS), distinct = 0;
        for (uint32_t step = 1; step < 3 * KEYS; step++) {
            uint64_t key = random_below(&r, KEYS);
            assert_int_equal(map_get(&map, key << shift), expected[key]);
            distinct += !expected[key];
            map_put(&a, &map, key << shift, expected[key] = step);
        }
        assert_int_equal(map.count, distinct);
        arena_free(&a);
    }
}

static void a_list_may_be_pushed_its_own_items(void **state) {
    (void)state;
    Arena a = {0};
    U32Vec list = {0};
    VEC_EACH (item, &list) fail();
    VEC_PUSH(&a, &list, 0);
    while (list.count < 1000) VEC_PUSH(&a, &list, VEC_LAST(&list) + 1);
    VEC_EACH (item, &list) assert_int_equal(*item, item - list.at);
    assert_int_equal(VEC_POP(&list), 999);
    arena_free(&a);
}

static void text_holds_numbers_and_long_formats(void **state) {
    (void)state;
    Arena a = {0};
    Text text = {.arena = &a};
    assert_string_equal(text_string(&text), "");
    text_decimal(&text, 0);
    text_char(&text, ' ');
    text_decimal(&text, UINT64_MAX);
    text_add(&text, " ");
    text_hex(&text, 0xabc0);
    assert_string_equal(text_string(&text), "0 18446744073709551615 abc0");
    for (int width = 1; width < 600; width++) {
        text.count = 0;
        text_format(&text, "%*d", width, 7);
        assert_true(text.count == (uint32_t)width && text_string(&text)[width - 1] == '7');
    }
    arena_free(&a);
}

enum { TASKS = 500 };

static void square_or_fail(void *results, Worker *worker, uint32_t index) {
    REQUIRE(worker->scratch.used == 0);
    arena_alloc(&worker->scratch, 100, 1);
    if (index % 100 == 42) err_raise(ERR_MALFORMED, arena_format(&worker->keep, "task %u", index));
    ((uint32_t *)results)[index] += index * index;
}

static void run_without_error_slots(void *pool) { pool_run(pool, TASKS, square_or_fail, (uint32_t[TASKS]){0}, NULL); }

static void a_pool_gives_one_outcome_for_any_thread_count(void **state) {
    (void)state;
    for (unsigned threads = 1; threads <= 4; threads++) {
        Pool pool;
        uint32_t results[TASKS] = {0};
        Err errors[TASKS] = {0};
        assert_int_equal(pool_open(&pool, threads).code, ERR_NONE);
        pool_run(&pool, TASKS, square_or_fail, results, errors);
        for (uint32_t i = 0; i < TASKS; i++) {
            assert_int_equal(errors[i].code, i % 100 == 42 ? ERR_MALFORMED : ERR_NONE);
            assert_int_equal(results[i], errors[i].code ? 0 : i * i);
        }
        assert_string_equal(err_try(run_without_error_slots, &pool).what, "task 42");
        pool_close(&pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_gives_separate_zeroed_aligned_memory),
        cmocka_unit_test(a_loan_is_taken_back_and_leaves_the_rest),
        cmocka_unit_test(giving_memory_back_spares_its_neighbours),
        cmocka_unit_test(errors_unwind_to_the_innermost_try),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_list_may_be_pushed_its_own_items),
        cmocka_unit_test(text_holds_numbers_and_long_formats),
        cmocka_unit_test(a_pool_gives_one_outcome_for_any_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
