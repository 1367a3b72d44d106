#include "base/sort.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    uint32_t lesser, first_place;
    uint64_t greater;
} Item;

static int compare_items(const void *left, const void *right) {
    const Item *x = left, *y = right;
    if (x->greater != y->greater) return COMPARE(x->greater, y->greater);
    return x->lesser != y->lesser ? COMPARE(x->lesser, y->lesser) : COMPARE(x->first_place, y->first_place);
}

static void sorting_by_each_key_in_turn_agrees_with_comparing(void **state) {
    (void)state;
    Arena a = {0};
    Random r = {1};
    for (unsigned round = 0; round < 400; round++) {
        VEC(Item) items = {0};
        uint32_t count = (uint32_t)random_below(&r, 1U << random_below(&r, 12)), values = 1U << random_below(&r, 20);
        unsigned shift = (unsigned)random_below(&r, 64);
        for (uint32_t i = 0; i < count; i++)
            VEC_PUSH(&a, &items,
                     (Item){(uint32_t)random_below(&r, values), i, (uint64_t)random_below(&r, values) << shift});
        __typeof__(items) expected = items;
        VEC_MOVE(&a, &expected);
        VEC_SORT(&expected, compare_items);
        VEC_SORT_BY(&a, &items, lesser);
        VEC_SORT_BY(&a, &items, greater);
        if (count) assert_memory_equal(items.at, expected.at, count * sizeof(Item));
        arena_reset(&a);
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorting_by_each_key_in_turn_agrees_with_comparing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
