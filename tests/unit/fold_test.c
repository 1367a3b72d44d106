/* Random expressions are built twice, with and without folding, and must have the same values. */
#include "ir/eval.h"
#include "ir/interpret.h"
#include "ir/verify.h"
#include "support/ir_checks.h"
#include "support/random_nodes.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PARAM_COUNT = 4, NODE_COUNT = 24, INPUT_SETS = 6, BASE = 0x50000000 };

typedef struct {
    Func *plain, *folded;
    RefVec folded_as; /* for each node of `plain`; they are the results of `folded`, from node 1 on */
} Pair;

static void add_leaves(Random *r, Func *f, RefVec *pool) {
    if (!random_below(r, 4)) {
        for (unsigned i = 0; i < 2; i++) {
            int32_t offset = 4 * (int32_t)random_below(r, 16) - 32;
            VEC_PUSH(f->arena, pool, ir_leaf(f, random_below(r, 4) ? OP_FRAME : OP_TLS, 8 * f->word, (uint32_t)offset));
            VEC_PUSH(f->arena, pool, ir_addr(f, BASE + 64 * random_below(r, 2), offset));
        }
    }
    if (!random_below(r, 8)) VEC_PUSH(f->arena, pool, ir_undef(f, random_width(r)));
    unsigned usual = random_width(r);
    for (unsigned i = 0; i < PARAM_COUNT; i++)
        VEC_PUSH(f->arena, pool, ir_leaf(f, OP_PARAM, i % 2 ? usual : random_width(r), i));
}

static void return_values(Func *f, RefVec values) {
    if (!f->blocks.count) ir_add_block(f);
    f->blocks.at[0].exit = EXIT_RETURN;
    f->blocks.at[0].values = values;
}

static Pair random_pair(Arena *a, Random *r) {
    unsigned word = 4 << random_below(r, 2);
    Pair pair = {ir_new(a, word, BASE, BASE), ir_new(a, word, BASE, BASE)};
    RefVec pool = {0}, all = {0};
    add_leaves(r, pair.plain, &pool);
    for (unsigned i = 0; i < NODE_COUNT; i++)
        VEC_PUSH(a, &pool, ir_intern(pair.plain, random_node(r, pair.plain, &pool)));
    for (Ref ref = 1; ref < pair.plain->nodes.count; ref++) {
        Node n = ir_node(pair.plain, ref);
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = pair.folded_as.at[n.in[i] - 1];
        VEC_PUSH(a, &pair.folded_as, ir_fold(pair.folded, n));
        VEC_PUSH(a, &all, ref);
    }
    return_values(pair.plain, all);
    return_values(pair.folded, pair.folded_as);
    return pair;
}

static const char *account(Pair *pair, Ref ref, const char *what) {
    return_values(pair->plain, (RefVec){&ref, 1});
    return_values(pair->folded, (RefVec){&pair->folded_as.at[ref - 1], 1});
    return arena_format(pair->plain->arena, "%s\n%sfolds to\n%s", what, printed(pair->plain), printed(pair->folded));
}

static bool contradicts(KnownBits known, unsigned bits, const Value *value) {
    return (known.zeros & value->u64[0] & bits_mask(bits)) || (known.ones & ~value->u64[0]);
}

/* Dropping an exact conversion may leave a NaN signalling. The rules allow themselves that. */
static bool converts_nan(const Func *f, Node n, const Value *values) {
    if (n.op != OP_FCONV) return false;
    Value twice[] = {values[n.in[0] - 1], values[n.in[0] - 1]};
    return eval_node(f, (Node){OP_FUNORD, 0, 1, {n.in[0], n.in[0]}}, twice).u64[0];
}

static const char *compare_values(Pair *pair, const Value *expected, const Value *found) {
    for (Ref ref = 1; ref < pair->plain->nodes.count; ref++) {
        Node n = ir_node(pair->plain, ref);
        const Value *value = &expected[ref - 1];
        Ref folded = pair->folded_as.at[ref - 1];
        if (converts_nan(pair->plain, n, expected)) break;
        if (contradicts(pair->plain->known[ref], n.bits, value)) return account(pair, ref, "wrong known bits");
        if (ir_bits(pair->folded, folded) != n.bits) return account(pair, ref, "another width");
        if (memcmp(value->u8, found[ref - 1].u8, sizeof *value) != 0)
            return account(pair, ref,
                           arena_format(pair->plain->arena, "%#" PRIx64 " became %#" PRIx64 " (low words)",
                                        value->u64[0], found[ref - 1].u64[0]));
        if (contradicts(pair->folded->known[folded], n.bits, value)) return account(pair, ref, "wrong known bits");
    }
    return NULL;
}

static const char *first_malformed(Pair *pair) {
    for (Ref ref = 1; ref < pair->plain->nodes.count; ref++) {
        return_values(pair->folded, (RefVec){&pair->folded_as.at[ref - 1], 1});
        Err err = ir_verify(pair->folded->arena, pair->folded);
        if (err.code) return account(pair, ref, err.what);
    }
    return NULL;
}

static const char *folding_trial(Arena *a, Random *r) {
    Pair pair = random_pair(a, r);
    if (ir_verify(a, pair.folded).code) return first_malformed(&pair);
    Interpreter *plain = interpreter_new(a, pair.plain), *folded = interpreter_new(a, pair.folded);
    const Machine machine = {0};
    const char *fault = NULL;
    for (unsigned set = 0; set < INPUT_SETS && !fault; set++) {
        Value params[PARAM_COUNT];
        for (unsigned i = 0; i < PARAM_COUNT; i++) params[i] = random_value(r, random_below(r, 8) ? 256 : 80);
        if (set == 0) params[3] = params[1];
        fault = compare_values(&pair, interpreter_run(plain, &machine, params, PARAM_COUNT, UINT64_MAX).results,
                               interpreter_run(folded, &machine, params, PARAM_COUNT, UINT64_MAX).results);
    }
    return fault;
}

static const char *text_trial(Arena *a, Random *r) { return fault_in_text(random_pair(a, r).plain); }

static void folding_keeps_values_widths_and_known_bits(void **state) {
    (void)state;
    run_trials(folding_trial, 20000);
}

static void every_operation_prints_and_parses_back(void **state) {
    (void)state;
    run_trials(text_trial, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folding_keeps_values_widths_and_known_bits),
        cmocka_unit_test(every_operation_prints_and_parses_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
