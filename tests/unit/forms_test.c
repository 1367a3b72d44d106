#include "support/random.h"
#include "x86/forms.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { HEADS = 30000, TAILS = 4, ROOM = 32, CODE_BYTES = 1 << 22 };

static void assert_same(const Insn *x, const Insn *y) {
#define SAME(field) assert_int_equal(x->field, y->field)
    SAME(address);
    SAME(immediate);
    SAME(second_immediate);
    SAME(displacement);
    SAME(writes);
    SAME(base);
    SAME(index);
    SAME(scale);
    SAME(mnemonic);
    SAME(length);
    SAME(flow);
    SAME(flags_written);
    for (size_t i = 0; i < COUNT_OF(x->operands); i++) {
        SAME(operands[i].kind);
        SAME(operands[i].reg);
        SAME(operands[i].bits);
    }
#undef SAME
}

static void randomise_from(Random *r, uint8_t *bytes, size_t first) {
    for (size_t i = first; i < ROOM; i++) bytes[i] = (uint8_t)random_next(r);
}

static void compare_on_random_bytes(unsigned word) {
    static const uint8_t openers[] = {0x0f, 0x0f, 0x48, 0x41, 0x66, 0x67, 0xf3, 0xc4, 0xc5, 0x62, 0x64, 0x38, 0x3a};
    Arena a = {0};
    Random r = {word};
    Segment code = {.bytes = NEW(&a, uint8_t, CODE_BYTES), .stored = CODE_BYTES, .access = MAY_EXECUTE};
    Image image = {.word = word, .segments = {&code, 1}};
    image.forms = forms_new(&a, &image);
    uint32_t decoded = 0;
    for (unsigned head = 0; head < HEADS; head++) {
        uint8_t bytes[ROOM];
        randomise_from(&r, bytes, 0);
        for (uint32_t i = random_below(&r, 4); i--;) bytes[i] = openers[random_below(&r, sizeof openers)];
        for (unsigned tail = 0; tail < TAILS; tail++) {
            Insn direct, remembered;
            uint64_t address = random_edgy(&r) >> (64 - 8 * word);
            bool is_instruction = insn_decode(word, bytes, ROOM, address, &direct);
            assert_int_equal(forms_decode(&image, bytes, ROOM, address, &remembered), is_instruction);
            if (!is_instruction) break;
            assert_same(&direct, &remembered);
            decoded++;
            randomise_from(&r, bytes, direct.length - random_below(&r, MIN(direct.length, 5U)));
        }
    }
    assert_true(decoded > HEADS);
    arena_free(&a);
}

static void a_known_form_decodes_as_zydis_has_it(void **state) {
    (void)state;
    compare_on_random_bytes(4);
    compare_on_random_bytes(8);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_known_form_decodes_as_zydis_has_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
