#include "support/cpu_model.h"

#include "ir/interpret.h"
#include "ir/verify.h"

enum { CF = ZYDIS_CPUFLAG_CF, PF = ZYDIS_CPUFLAG_PF, AF = ZYDIS_CPUFLAG_AF, ZF = ZYDIS_CPUFLAG_ZF };
enum { SF = ZYDIS_CPUFLAG_SF, OF = ZYDIS_CPUFLAG_OF, DF = ZYDIS_CPUFLAG_DF };
enum { MOST_STEPS = 100000, FELL_THROUGH = R_COUNT };

static Conditions pack(const bool holds[9]) {
    unsigned conditions = 0;
    for (unsigned i = 0; i < 9; i++) conditions |= (unsigned)holds[i] << i;
    return (Conditions)conditions;
}

static Conditions conditions_from(uint64_t flags, bool less) {
    return pack((bool[]){flags & OF, flags & CF, flags & ZF, flags & (CF | ZF), flags & SF, flags & PF, less,
                         less || flags & ZF, flags & AF});
}

Conditions cpu_conditions(uint64_t flags) { return conditions_from(flags, !(flags & SF) != !(flags & OF)); }
Conditions cpu_conditions_using(uint64_t flags) { return conditions_from(flags, flags & (SF | OF)); }

static bool is_condition(Register reg) { return reg >= R_IF_OVERFLOW && reg <= R_IF_ADJUST; }

/* NULL for the variables that have no bytes of their own. */
static void *place_of(CpuState *state, Register reg) {
    if (reg <= R_15) return &state->general[reg];
    if (reg < R_ST0) return &state->floats.xmm[reg - R_XMM0];
    if (reg < R_IF_OVERFLOW) return &state->floats.st[reg - R_ST0];
    if (reg >= R_YMM_HIGH0) return &state->ymm_high[reg - R_YMM_HIGH0];
    if (reg == R_X87_CONTROL) return &state->floats.control;
    return reg == R_X87_STATUS ? &state->floats.status : NULL;
}

typedef struct {
    Arena *arena;
    const Instance *instance;
    Conditions live;
    RegSet constants;
    Value inputs[R_COUNT];
    Func *f;
    bool lifted;
    Prediction *prediction;
} Model;

static void lift_block(void *context, Ssa *s, uint32_t block) {
    (void)block;
    Model *m = context;
    const Insn *insn = &m->instance->insn;
    const uint16_t *bits = lift_register_bits(m->f->word);
    for (Register reg = 0; reg < R_COUNT; reg++) {
        /* The lifter follows the x87 rounding direction only where it is a constant. */
        bool constant = reg == R_X87_CONTROL || (reg < 64 && m->constants >> reg & 1);
        ssa_set(s, reg,
                constant ? ir_wide_const(m->f, bits[reg], &m->inputs[reg]) : ir_leaf(m->f, OP_PARAM, bits[reg], reg));
    }
    Segment code = {TRIAL_CODE, insn->length, m->instance->bytes, insn->length, .access = MAY_READ | MAY_EXECUTE};
    Image image = {.word = m->f->word, .base = TRIAL_CODE, .segments = {&code, 1, 1}};
    FactReader facts = {.facts = NEW(m->arena, Facts, 1), .arena = m->arena};
    Lifter l = {
        .f = m->f, .ssa = s, .image = &image, .facts = &facts, .word = m->f->word, .insn = insn, .live = m->live};
    Ref results[R_COUNT + 1];
    ssa_at(s, 0);
    bool branches = insn->flow == FLOW_BRANCH;
    results[FELL_THROUGH] = branches ? ir_unary(m->f, OP_NOT, lift_branch_condition(&l)) : ir_const(m->f, 1, 1);
    m->lifted = branches || lift_integer(&l) || lift_vector(&l) || lift_x87(&l);
    for (Register reg = 0; reg < R_COUNT; reg++) results[reg] = ssa_get(s, reg);
    ssa_return(s, results, R_COUNT + 1);
}

static uint8_t *memory_at(void *context, uint64_t address, unsigned bytes) {
    uint64_t offset = address - TRIAL_MEMORY;
    return offset <= TRIAL_MEMORY_SIZE - bytes ? ((Prediction *)context)->state.memory + offset : NULL;
}

static bool load(void *context, uint64_t address, unsigned bytes, Value *value) {
    const uint8_t *at = memory_at(context, address, bytes);
    if (at) ((Prediction *)context)->last_load = (unsigned)(address - TRIAL_MEMORY);
    return at && memcpy(value, at, bytes);
}

static bool store(void *context, uint64_t address, unsigned bytes, const Value *value) {
    uint8_t *at = memory_at(context, address, bytes);
    return at && memcpy(at, value, bytes);
}

/* What the lifter leaves undefined must not pass for a register that happens to be zero. */
static Value leaf(void *context, const Func *f, Ref r) {
    (void)context;
    Value noise;
    memset(&noise, 0xa5, sizeof noise);
    return ir_op(f, r) == OP_UNDEF ? noise : interpreter_plain_leaf(f, r);
}

static void keep_results(const Value *results, const uint16_t *bits, Prediction *p) {
    for (Register reg = 0; reg < R_COUNT; reg++) {
        void *place = place_of(&p->state, reg);
        if (place) memcpy(place, &results[reg], bits[reg] / 8U);
        if (is_condition(reg)) p->conditions |= results[reg].u8[0] << (reg - R_IF_OVERFLOW);
    }
    p->state.flags = results[R_DIRECTION].u8[0] ? DF : 0;
    p->state.fell_through = results[FELL_THROUGH].u8[0];
}

static void lift_and_run(void *context) {
    static const ModelEnd ends[] = {
        [RUN_RETURNED] = MODEL_RAN,           [RUN_STOPPED] = MODEL_OPAQUE,      [RUN_TRAPPED] = MODEL_TRAPPED,
        [RUN_MEMORY_REFUSED] = MODEL_STRAYED, [RUN_CALL_REFUSED] = MODEL_OPAQUE, [RUN_OUT_OF_STEPS] = MODEL_BROKEN,
    };
    Model *m = context;
    Prediction *p = m->prediction;
    const uint16_t *bits = lift_register_bits(m->instance->word);
    m->f = ir_new(m->arena, m->instance->word, TRIAL_CODE, TRIAL_CODE);
    SsaSource source = {.context = m,
                        .block_count = 1,
                        .successors = &(U32Vec){0},
                        .register_count = R_COUNT,
                        .register_bits = bits,
                        .stack_pointer = R_SP,
                        .lift = lift_block};
    ssa_build(m->f, &source, false);
    if (!m->lifted) return;
    Err flaw = ir_verify(m->arena, m->f);
    if (flaw.code) err_raise(flaw.code, flaw.what);
    Machine machine = {.context = p, .leaf = leaf, .load = load, .store = store};
    Run run = interpreter_run(interpreter_new(m->arena, m->f), &machine, m->inputs, R_COUNT, MOST_STEPS);
    p->end = ends[run.end];
    if (p->end == MODEL_RAN) keep_results(run.results, bits, p);
}

void cpu_predict(Arena *a, const Instance *instance, const CpuState *before, Conditions live, RegSet constants,
                 Prediction *prediction) {
    *prediction = (Prediction){.end = MODEL_ABSENT, .error = "out of steps", .state = *before};
    if (instance->insn.flow != FLOW_NEXT && instance->insn.flow != FLOW_BRANCH) return;
    Model m = {.arena = a, .instance = instance, .live = live, .constants = constants, .prediction = prediction};
    unsigned conditions = cpu_conditions(before->flags) ^ ~(unsigned)lift_conditions_before(&instance->insn, live);
    for (Register reg = 0; reg < R_COUNT; reg++) {
        const void *place = place_of(&prediction->state, reg);
        if (place) memcpy(&m.inputs[reg], place, lift_register_bits(instance->word)[reg] / 8U);
        if (is_condition(reg)) m.inputs[reg] = value_of(conditions >> (reg - R_IF_OVERFLOW) & 1);
    }
    m.inputs[R_DIRECTION] = value_of((before->flags & DF) != 0);
    Err err = err_try(lift_and_run, &m);
    if (err.code) *prediction = (Prediction){.end = MODEL_BROKEN, .error = err.what};
}
