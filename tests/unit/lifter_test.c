/* The lifter against the real processor: every form of instruction, in both modes, on random and edge states.
 * LIFTER_TRIALS says how many trials each form gets, and LIFTER_SEED which; LIFTER_LIST=1 also names the mnemonics
 * that were never compared. An instruction runs natively only after its IR has run and kept to the trial's memory. */

#include "support/cpu_compare.h"
#include "support/cpu_run.h"
#include "support/cpu_states.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { BATCH = 2048, MNEMONICS = ZYDIS_MNEMONIC_MAX_VALUE + 1 };

/* The best that befell any trial of a form or of a mnemonic. */
typedef enum { UNSEEN, ABSENT, NOT_RUN, OPAQUE, COMPARED, STANDINGS } Standing;

typedef struct {
    uint32_t form;
    Instance instance;
    CpuState before;
    bool aligned;
    Conditions live;
    Prediction prediction;
} Pending;

typedef struct {
    Arena brief; /* emptied for each trial */
    unsigned word;
    Random random;
    Runner runner;
    Pending *pending;
    uint8_t *form_standings, standings[MNEMONICS];
    unsigned faults[MNEMONICS], fault_count, compared, undefined;
} Session;

static void reach(Session *s, const Pending *p, Standing standing) {
    s->form_standings[p->form] = MAX(s->form_standings[p->form], standing);
    s->standings[p->instance.insn.mnemonic] = MAX(s->standings[p->instance.insn.mnemonic], standing);
}

static void report(Session *s, const Pending *p, const char *fault) {
    s->fault_count++;
    if (s->faults[p->instance.insn.mnemonic]++) return;
    print_error("%s: %s, from %s\n", cpu_text(&s->brief, &p->instance), fault,
                cpu_describe_inputs(&s->brief, &p->instance, &p->before));
}

static bool has_zero_divisor(const Pending *p) {
    const Operand *divisor = &p->instance.insn.operands[0];
    uint64_t value = 0;
    if (divisor->kind == OPERAND_REGISTER) {
        bool high_byte = divisor->reg >= ZYDIS_REGISTER_AH && divisor->reg <= ZYDIS_REGISTER_BH;
        value = p->before.general[insn_register(divisor->reg)] >> (8 * high_byte);
    } else {
        memcpy(&value, p->before.memory + p->prediction.last_load, divisor->bits / 8U);
    }
    return !(value & bits_mask(divisor->bits));
}

static void judge(Session *s, const Pending *p, const Trial *trial) {
    /* This processor lacks the instruction, or the instruction refuses an unaligned operand. */
    bool refused = trial->signal == SIGILL || (trial->signal == SIGSEGV && !p->aligned);
    /* The IR traps on a zero divisor, but like C it says nothing of a quotient that does not fit. */
    bool overflowed = trial->signal == SIGFPE && p->prediction.end == MODEL_RAN && !has_zero_divisor(p);
    if (refused || overflowed || !cpu_is_defined(&p->instance, &p->before, &trial->state)) {
        s->undefined++;
        return;
    }
    s->compared++;
    reach(s, p, COMPARED);
    const char *fault = NULL;
    if (trial->signal != (p->prediction.end == MODEL_TRAPPED ? SIGFPE : 0))
        fault = trial->signal ? "only the processor traps" : "only the IR traps";
    else if (!trial->signal)
        fault = cpu_difference(&s->brief, &p->instance, &p->before, &trial->state, &p->prediction, p->live);
    if (fault) report(s, p, fault);
}

static void run_batch(Session *s) {
    cpu_runner_run(&s->runner, NULL);
    for (uint32_t i = 0; i < s->runner.count; i++) judge(s, &s->pending[i], &s->runner.trials[i]);
    s->runner.count = 0;
}

static Conditions random_conditions(Random *r) {
    switch (random_below(r, 3)) {
    case 0: return ALL_CONDITIONS;
    case 1: return (Conditions)bit_at(random_below(r, bit_length(ALL_CONDITIONS)));
    default: return random_next(r) & ALL_CONDITIONS;
    }
}

/* The extensions of which every form must be lifted, but for those with MMX operands or unusual addresses. */
static bool is_promised(const Instance *in) {
    static const ZydisISAExt promised[] = {
        ZYDIS_ISA_EXT_SSE, ZYDIS_ISA_EXT_SSE2,   ZYDIS_ISA_EXT_SSE3,       ZYDIS_ISA_EXT_SSSE3, ZYDIS_ISA_EXT_SSE4,
        ZYDIS_ISA_EXT_AVX, ZYDIS_ISA_EXT_AVX2,   ZYDIS_ISA_EXT_AVX2GATHER, ZYDIS_ISA_EXT_FMA,   ZYDIS_ISA_EXT_F16C,
        ZYDIS_ISA_EXT_AES, ZYDIS_ISA_EXT_AVXAES, ZYDIS_ISA_EXT_PCLMULQDQ,  ZYDIS_ISA_EXT_BMI1,  ZYDIS_ISA_EXT_BMI2,
    };
    const char *name = ZydisMnemonicGetString(in->insn.mnemonic);
    if (strstr(name, "cvtpi") || strncmp(name, "fx", 2) == 0 || in->insn.address_bits != 8 * in->word) return false;
    for (unsigned i = 0; i < in->insn.operand_count; i++)
        if (ZydisRegisterGetClass(in->insn.operands[i].reg) == ZYDIS_REGCLASS_MMX) return false;
    for (unsigned i = 0; i < COUNT_OF(promised); i++)
        if (in->decoded.meta.isa_ext == promised[i]) return true;
    return false;
}

static void try_form(Session *s, const Form *form, uint32_t index) {
    Pending *p = &s->pending[s->runner.count];
    arena_reset(&s->brief);
    p->form = index;
    cpu_instance(form, s->word, &s->random, &p->instance);
    p->aligned = cpu_random_state(&s->random, &p->instance, &p->before);
    p->live = random_conditions(&s->random);
    RegSet constants = random_below(&s->random, 3) ? 0 : random_next(&s->random);
    cpu_predict(&s->brief, &p->instance, &p->before, p->live, constants, &p->prediction);
    ModelEnd end = p->prediction.end;
    reach(s, p, end == MODEL_ABSENT ? ABSENT : end == MODEL_OPAQUE ? OPAQUE : NOT_RUN);
    if (end == MODEL_ABSENT && is_promised(&p->instance)) report(s, p, "it is not lifted");
    if (end == MODEL_BROKEN) report(s, p, p->prediction.error);
    if (end == MODEL_STRAYED && cpu_keeps_to_memory(&p->instance, &p->before)) report(s, p, "the IR goes elsewhere");
    if (end == MODEL_RAN || end == MODEL_TRAPPED) cpu_runner_add(&s->runner, &p->instance, &p->before);
    if (s->runner.count == BATCH) run_batch(s);
}

static void list(Session *s, Standing standing, const char *title) {
    printf("%s:", title);
    for (unsigned mnemonic = 0; mnemonic < MNEMONICS; mnemonic++)
        if (s->standings[mnemonic] == standing) printf(" %s", ZydisMnemonicGetString(mnemonic));
    printf("\n");
}

static void summarise(Session *s, uint32_t form_count) {
    unsigned forms[STANDINGS] = {0};
    for (uint32_t i = 0; i < form_count; i++) forms[s->form_standings[i]]++;
    printf("%u-bit forms: %u compared, %u not run, %u lifted to C text, %u not lifted here. "
           "Trials: %u compared, %u refused or undefined, %u wrong.\n",
           8 * s->word, forms[COMPARED], forms[NOT_RUN], forms[OPAQUE], forms[ABSENT], s->compared, s->undefined,
           s->fault_count);
    if (!cpu_setting("LIFTER_LIST", 0)) return;
    list(s, NOT_RUN, "Lifted, but never run");
    list(s, OPAQUE, "Lifted to C text");
    list(s, ABSENT, "Control flow, or kept as assembly");
}

static void check_mode(Scratch *scratch, unsigned word) {
    Session *s = NEW(&scratch->arena, Session, 1);
    FormVec forms = cpu_forms(&scratch->arena, word);
    s->word = word;
    s->random.state = cpu_setting("LIFTER_SEED", 1);
    s->runner = cpu_runner_open(scratch, word, BATCH);
    s->pending = NEW(&scratch->arena, Pending, BATCH);
    s->form_standings = NEW(&scratch->arena, uint8_t, forms.count);
    unsigned trials = cpu_setting("LIFTER_TRIALS", 8);
    for (uint32_t i = 0; i < forms.count; i++)
        for (unsigned trial = 0; trial < trials; trial++) try_form(s, &forms.at[i], i);
    run_batch(s);
    summarise(s, forms.count);
    cpu_runner_close(&s->runner);
    arena_free(&s->brief);
    assert_int_equal(s->fault_count, 0);
    assert_true(s->compared > forms.count * trials / 4);
}

static void agrees_in_64_bit_mode(void **state) { check_mode(*state, 8); }
static void agrees_in_32_bit_mode(void **state) { check_mode(*state, 4); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_in_64_bit_mode),
                                       cmocka_unit_test(agrees_in_32_bit_mode)};
    return cmocka_run_group_tests(tests, scratch_set_up, scratch_tear_down);
}
