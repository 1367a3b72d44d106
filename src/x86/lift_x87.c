/* The x87 stack, as variables that shift when it is pushed or popped.
 *
 * The control word stays in the processor, but for one case. To round in another direction, compilers change the word,
 * convert, and restore it. Then R_X87_CONTROL holds the direction in between, and nothing is left of the change. */
#include "x86/lift_scalar.h"

#include <math.h>

enum { STACK_DEPTH = 8, DEFAULT_CONTROL = 0x37f, ROUNDING_POSITION = 10, LONGEST_ROUNDING_IDIOM = 16 };
enum { STATUS_C0 = 8, STATUS_C2 = 10, STATUS_C3 = 14, EXTENDED_BYTES = 10 };
typedef enum { ROUND_AS_SET, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO } Rounding;

static Ref get(Lifter *l, unsigned depth) { return ssa_get(l->ssa, R_ST0 + depth); }
static void set(Lifter *l, unsigned depth, Ref value) { ssa_set(l->ssa, R_ST0 + depth, value); }

static void push(Lifter *l, Ref value) {
    for (unsigned depth = STACK_DEPTH - 1; depth > 0; depth--) set(l, depth, get(l, depth - 1));
    set(l, 0, value);
}

static void pop(Lifter *l, unsigned count) {
    for (unsigned depth = 0; count && depth < STACK_DEPTH; depth++)
        set(l, depth, depth + count < STACK_DEPTH ? get(l, depth + count) : 0);
}

/* Whether ST0 is listed among the operands varies, so they are found by their kind. */
static unsigned memory_bits(const Lifter *l) {
    for (unsigned i = 0; i < l->insn->operand_count; i++)
        if (lift_is_memory(l, i)) return l->insn->operands[i].bits;
    return 0;
}

static unsigned other_depth(const Lifter *l) {
    unsigned depth = 0;
    for (unsigned i = 0; i < l->insn->operand_count; i++)
        depth = MAX(depth, (unsigned)(l->insn->operands[i].reg - ZYDIS_REGISTER_ST0));
    return depth;
}

static Ref converted(Func *f, unsigned bits, Ref x) {
    return ir_bits(f, x) == bits ? x : ir_convert(f, OP_FCONV, bits, x);
}
static Ref load(Lifter *l) { return lift_load(l, memory_bits(l), lift_address(l)); }
static Ref integer_source(Lifter *l) { return ir_convert(l->f, OP_ITOF, 80, load(l)); }
static Ref float_source(Lifter *l) { return memory_bits(l) ? converted(l->f, 80, load(l)) : get(l, other_depth(l)); }

static Ref constant(Lifter *l, uint16_t exponent, uint64_t mantissa) {
    return ir_wide_const(l->f, 80, &(Value){.u64 = {mantissa, exponent}});
}

static void store(Lifter *l, unsigned pops) {
    if (memory_bits(l))
        lift_store(l, lift_address(l), converted(l->f, memory_bits(l), get(l, 0)));
    else
        set(l, other_depth(l), get(l, 0));
    pop(l, pops);
}

static void exchange(Lifter *l) {
    Ref top = get(l, 0);
    set(l, 0, get(l, other_depth(l)));
    set(l, other_depth(l), top);
}

typedef enum { REVERSED = 1, POPS = 2, INTEGER = 4 } Form;

static void arithmetic(Lifter *l, Op op, unsigned form) {
    const Operand *operands = l->insn->operands;
    unsigned target = memory_bits(l) ? 0 : (unsigned)(operands[0].reg - ZYDIS_REGISTER_ST0);
    Ref x = get(l, target), y = form & INTEGER ? integer_source(l) : target ? get(l, 0) : float_source(l);
    set(l, target, form & REVERSED ? ir_binary(l->f, op, y, x) : ir_binary(l->f, op, x, y));
    pop(l, (form & POPS) != 0);
}

/* Comparisons. */

static void compare_to_flags(Lifter *l, unsigned pops) {
    Ref x = get(l, 0);
    lift_set_float_flags(l, x, float_source(l));
    pop(l, pops);
}

static Ref status_bit(Func *f, Ref bit, unsigned position) {
    return ir_with(f, OP_SHL, ir_convert(f, OP_ZEXT, 16, bit), position);
}

static void compare_to_status(Lifter *l, Ref y, unsigned pops) {
    Func *f = l->f;
    Flags flags = lift_float_flags(l, get(l, 0), y, CONDITION(R_IF_BELOW) | CONDITION(R_IF_EQUAL));
    Ref status = status_bit(f, flags.carry, STATUS_C0);
    status = ir_binary(f, OP_OR, status, status_bit(f, flags.parity, STATUS_C2));
    ssa_set(l->ssa, R_X87_STATUS, ir_binary(f, OP_OR, status, status_bit(f, flags.zero, STATUS_C3)));
    pop(l, pops);
}

/* Rounding. */

#define EXTENDED(place)                                                                                                \
    { 80, "long double", .constraint = (place) }
#define OPERANDS(...) ((const IntrinsicOperand[]){__VA_ARGS__})
#define TAKES(...) .params = OPERANDS(__VA_ARGS__), .param_count = COUNT_OF(OPERANDS(__VA_ARGS__))
#define GIVES(...) .results = OPERANDS(__VA_ARGS__), .result_count = COUNT_OF(OPERANDS(__VA_ARGS__))
#define ROUNDER(function, result, follows_control)                                                                     \
    {                                                                                                                  \
        .name = function, .reads_memory = follows_control, .evaluate = evaluate_rounding, TAKES(EXTENDED(NULL)),       \
        GIVES(EXTENDED(NULL)),                                                                                         \
        .definition = "static inline long double " function "(long double x) {\n"                                      \
                      "    long double near;\n"                                                                        \
                      "    __asm__ volatile(\"frndint\" : \"=t\"(near) : \"0\"(x));\n"                                 \
                      "    return " result ";\n"                                                                       \
                      "}\n",                                                                                           \
    }

static void evaluate_rounding(const Intrinsic *self, const Value *arguments, Value *results);

/* They need no library, unlike floorl and its kind. */
static const Intrinsic rounders[] = {
    [ROUND_AS_SET] = ROUNDER("round_to_integer", "near", true),
    [ROUND_DOWN] = ROUNDER("round_down", "__builtin_copysignl(near > x ? near - 1 : near, x)", false),
    [ROUND_UP] = ROUNDER("round_up", "__builtin_copysignl(near < x ? near + 1 : near, x)", false),
    [ROUND_TO_ZERO] =
        ROUNDER("round_toward_zero",
                "__builtin_copysignl(__builtin_fabsl(near) - (__builtin_fabsl(near) > __builtin_fabsl(x)), x)", false),
};

static void evaluate_rounding(const Intrinsic *self, const Value *arguments, Value *results) {
    static long double (*const functions[])(long double) = {nearbyintl, floorl, ceill, truncl};
    long double x = 0;
    memcpy(&x, arguments, EXTENDED_BYTES);
    x = functions[self - rounders](x);
    results[0] = value_of(0);
    memcpy(results, &x, EXTENDED_BYTES);
}

/* The direction that a control word certainly asks for. */
static Rounding rounding_of(const Func *f, Ref control) {
    KnownBits known = f->known[control];
    bool is_known = ((known.zeros | known.ones) >> ROUNDING_POSITION & 3) == 3;
    return is_known ? (Rounding)(known.ones >> ROUNDING_POSITION & 3) : ROUND_AS_SET;
}

static Rounding passing_rounding(Lifter *l) { return rounding_of(l->f, ssa_get(l->ssa, R_X87_CONTROL)); }

static Ref rounded(Lifter *l, Rounding rounding) {
    Ref x = get(l, 0);
    return ir_op(l->f, x) == OP_ITOF ? x : lift_call_intrinsic(l, &rounders[rounding], &x);
}

static void store_integer(Lifter *l, Rounding rounding, unsigned pops) {
    Ref x = rounding == ROUND_TO_ZERO ? get(l, 0) : rounded(l, rounding);
    lift_store(l, lift_address(l), ir_convert(l->f, OP_FTOI, memory_bits(l), x));
    pop(l, pops);
}

static const Intrinsic control_read = {
    .name = "fnstcw", .assembly = "fnstcw %0", .reads_memory = true, GIVES({16, "uint16_t", .constraint = "m"})};
static const Intrinsic control_write = {
    .name = "set_x87_control",
    .definition = "static inline void set_x87_control(unsigned short word) {\n"
                  "    __asm__ volatile(\"fldcw %0\" : : \"m\"(word) : \"memory\");\n"
                  "}\n",
    .has_effects = true,
    TAKES(UNSIGNED_OPERAND(16)),
};
static const Intrinsic status_read = {
    .name = "fnstsw", .assembly = "fnstsw %0", .reads_memory = true, GIVES({16, "uint16_t", .constraint = "a"})};

/* Whether the control word is loaded again before anything but a rounding to an integer can depend on it. */
static bool is_soon_replaced(const Lifter *l) {
    Insn next = *l->insn;
    for (unsigned i = 0; i < LONGEST_ROUNDING_IDIOM; i++) {
        uint64_t address = next.address + next.length;
        size_t available = 0;
        const uint8_t *bytes = image_bytes(l->image, address, &available);
        if (!bytes || !insn_decode(l->word, bytes, available, address, &next) || next.flow != FLOW_NEXT) return false;
        switch (next.mnemonic) {
        case ZYDIS_MNEMONIC_FLDCW: return true;
        case ZYDIS_MNEMONIC_FIST:
        case ZYDIS_MNEMONIC_FISTP:
        case ZYDIS_MNEMONIC_FRNDINT:
        case ZYDIS_MNEMONIC_FLD:
        case ZYDIS_MNEMONIC_FXCH: break;
        default:
            if (ZydisMnemonicGetString(next.mnemonic)[0] == 'f') return false;
        }
    }
    return false;
}

static bool is_saved_control(const Func *f, Ref control) {
    return ir_op(f, control) == OP_RESULT && ir_call_of(f, ir_input(f, control, 0))->intrinsic == &control_read;
}

static void load_control(Lifter *l) {
    Ref control = load(l);
    Rounding rounding = rounding_of(l->f, control);
    if (rounding && !is_soon_replaced(l)) rounding = ROUND_AS_SET;
    bool only_restores = passing_rounding(l) && is_saved_control(l->f, control);
    if (!rounding && !only_restores) ssa_intrinsic(l->ssa, &control_write, &control);
    ssa_set(l->ssa, R_X87_CONTROL, ir_const(l->f, 16, DEFAULT_CONTROL | rounding << ROUNDING_POSITION));
}

/* With no comparison before it, the code is after the exception flags. */
static void store_status(Lifter *l) {
    Ref status = ssa_get(l->ssa, R_X87_STATUS);
    if (ir_op(l->f, status) == OP_UNDEF) status = lift_call_intrinsic(l, &status_read, NULL);
    if (memory_bits(l))
        lift_store(l, lift_address(l), status);
    else
        lift_set(l, ZYDIS_REGISTER_AX, status);
}

/* What C has no operator for. Each takes its arguments from the top of the stack, and its results are the new top. */

typedef struct {
    uint16_t mnemonic;
    int8_t growth; /* of the stack */
    Intrinsic intrinsic;
} Routine;

#define STATUS                                                                                                         \
    { 16, "uint16_t", .constraint = "a" }
#define ONE_INPUT TAKES(EXTENDED("0"))
#define TWO_INPUTS TAKES(EXTENDED("0"), EXTENDED("u"))
#define NAMED(text) .name = (text), .assembly = (text)
#define WITH_STATUS(text) .name = (text), .assembly = text "; fnstsw %%ax"
/* For an angle out of range these set C2 and push nothing, but the compiler must find the stack as it was told. */
#define SPLITS_ANGLE(text)                                                                                             \
    .name = (text), .assembly = text "; fnstsw %%ax; test $4, %%ah; jz 1f; fld %%st(0); 1:", .clobbers = "\"cc\""
#define CONSUMES_BOTH TWO_INPUTS, GIVES(EXTENDED("t")), .clobbers = "\"st(1)\""

static const Routine routines[] = {
    {ZYDIS_MNEMONIC_FSIN, 0, {WITH_STATUS("fsin"), ONE_INPUT, GIVES(EXTENDED("t"), STATUS)}},
    {ZYDIS_MNEMONIC_FCOS, 0, {WITH_STATUS("fcos"), ONE_INPUT, GIVES(EXTENDED("t"), STATUS)}},
    {ZYDIS_MNEMONIC_FSINCOS, 1, {SPLITS_ANGLE("fsincos"), ONE_INPUT, GIVES(EXTENDED("t"), EXTENDED("u"), STATUS)}},
    {ZYDIS_MNEMONIC_FPTAN, 1, {SPLITS_ANGLE("fptan"), ONE_INPUT, GIVES(EXTENDED("t"), EXTENDED("u"), STATUS)}},
    {ZYDIS_MNEMONIC_FXTRACT, 1, {NAMED("fxtract"), ONE_INPUT, GIVES(EXTENDED("t"), EXTENDED("u"))}},
    {ZYDIS_MNEMONIC_F2XM1, 0, {NAMED("f2xm1"), ONE_INPUT, GIVES(EXTENDED("t"))}},
    {ZYDIS_MNEMONIC_FSCALE, 0, {NAMED("fscale"), TWO_INPUTS, GIVES(EXTENDED("t"))}},
    {ZYDIS_MNEMONIC_FPREM, 0, {WITH_STATUS("fprem"), TWO_INPUTS, GIVES(EXTENDED("t"), STATUS)}},
    {ZYDIS_MNEMONIC_FPREM1, 0, {WITH_STATUS("fprem1"), TWO_INPUTS, GIVES(EXTENDED("t"), STATUS)}},
    {ZYDIS_MNEMONIC_FPATAN, -1, {NAMED("fpatan"), CONSUMES_BOTH}},
    {ZYDIS_MNEMONIC_FYL2X, -1, {NAMED("fyl2x"), CONSUMES_BOTH}},
    {ZYDIS_MNEMONIC_FYL2XP1, -1, {NAMED("fyl2xp1"), CONSUMES_BOTH}},
    {ZYDIS_MNEMONIC_FXAM, 0, {WITH_STATUS("fxam"), TAKES(EXTENDED("t")), GIVES(STATUS)}},
};

static void undo_push_if_out_of_range(Lifter *l, const Ref *before) {
    Ref refused = lift_bit(l->f, ssa_get(l->ssa, R_X87_STATUS), STATUS_C2);
    for (unsigned depth = 1; depth < STACK_DEPTH; depth++)
        if (ir_op(l->f, before[depth]) != OP_UNDEF)
            set(l, depth, ir_select(l->f, refused, before[depth], get(l, depth)));
}

static void run(Lifter *l, const Routine *routine) {
    const Intrinsic *intrinsic = &routine->intrinsic;
    Ref before[STACK_DEPTH];
    for (unsigned depth = 0; depth < STACK_DEPTH; depth++) before[depth] = get(l, depth);
    Ref call = ssa_intrinsic(l->ssa, intrinsic, before);
    if (routine->growth > 0) push(l, 0);
    if (routine->growth < 0) pop(l, 1);
    for (unsigned i = 0; i < intrinsic->result_count; i++) {
        unsigned bits = intrinsic->results[i].bits;
        ssa_set(l->ssa, bits == 80 ? R_ST0 + i : R_X87_STATUS, ir_result(l->f, bits, call, i));
    }
    if (routine->mnemonic == ZYDIS_MNEMONIC_FSINCOS || routine->mnemonic == ZYDIS_MNEMONIC_FPTAN)
        undo_push_if_out_of_range(l, before);
}

#define DECIMAL_LOAD(word)                                                                                             \
    {                                                                                                                  \
        .name = "fbld", .assembly = "fbld (%1)", .clobbers = "\"memory\"", .reads_memory = true,                       \
        TAKES({word, "void *", .constraint = "r"}), GIVES(EXTENDED("t"))                                               \
    }
#define DECIMAL_STORE(word)                                                                                            \
    {                                                                                                                  \
        .name = "fbstp", .assembly = "fbstp (%0)", .clobbers = "\"st\", \"memory\"", .has_effects = true,              \
        TAKES({word, "void *", .constraint = "r"}, EXTENDED("t"))                                                      \
    }

static const Intrinsic decimal_loads[] = {DECIMAL_LOAD(32), DECIMAL_LOAD(64)};
static const Intrinsic decimal_stores[] = {DECIMAL_STORE(32), DECIMAL_STORE(64)};

static void store_decimal(Lifter *l) {
    Ref address = lift_address(l);
    ssa_intrinsic(l->ssa, &decimal_stores[l->word == 8], (Ref[]){address, get(l, 0)});
    pop(l, 1);
}

static void rotate_stack(Lifter *l, unsigned steps) {
    Ref values[STACK_DEPTH];
    for (unsigned depth = 0; depth < STACK_DEPTH; depth++) values[depth] = get(l, depth);
    for (unsigned depth = 0; depth < STACK_DEPTH; depth++) set(l, depth, values[(depth + steps) % STACK_DEPTH]);
}

static bool lift_rest(Lifter *l) {
    for (const Routine *routine = routines; routine < routines + COUNT_OF(routines); routine++) {
        if (routine->mnemonic != l->insn->mnemonic) continue;
        run(l, routine);
        return true;
    }
    Ref condition = lift_condition(l);
    if (!condition) return false;
    Ref source = float_source(l);
    set(l, 0, ir_select(l->f, condition, source, get(l, 0)));
    return true;
}

#define ARITHMETIC(stem, op, form)                                                                                     \
    case ZYDIS_MNEMONIC_F##stem: arithmetic(l, op, form); break;                                                       \
    case ZYDIS_MNEMONIC_F##stem##P: arithmetic(l, op, (form) | POPS); break;                                           \
    case ZYDIS_MNEMONIC_FI##stem: arithmetic(l, op, (form) | INTEGER); break

static bool lift_calculation(Lifter *l) {
    switch (l->insn->mnemonic) {
        ARITHMETIC(ADD, OP_FADD, 0);
        ARITHMETIC(SUB, OP_FSUB, 0);
        ARITHMETIC(SUBR, OP_FSUB, REVERSED);
        ARITHMETIC(MUL, OP_FMUL, 0);
        ARITHMETIC(DIV, OP_FDIV, 0);
        ARITHMETIC(DIVR, OP_FDIV, REVERSED);
    case ZYDIS_MNEMONIC_FCHS: set(l, 0, ir_unary(l->f, OP_FNEG, get(l, 0))); break;
    case ZYDIS_MNEMONIC_FABS: set(l, 0, ir_unary(l->f, OP_FABS, get(l, 0))); break;
    case ZYDIS_MNEMONIC_FSQRT: set(l, 0, ir_unary(l->f, OP_FSQRT, get(l, 0))); break;
    case ZYDIS_MNEMONIC_FRNDINT: set(l, 0, rounded(l, passing_rounding(l))); break;
    case ZYDIS_MNEMONIC_FCOMI:
    case ZYDIS_MNEMONIC_FUCOMI: compare_to_flags(l, 0); break;
    case ZYDIS_MNEMONIC_FCOMIP:
    case ZYDIS_MNEMONIC_FUCOMIP: compare_to_flags(l, 1); break;
    case ZYDIS_MNEMONIC_FCOM:
    case ZYDIS_MNEMONIC_FUCOM: compare_to_status(l, float_source(l), 0); break;
    case ZYDIS_MNEMONIC_FCOMP:
    case ZYDIS_MNEMONIC_FUCOMP: compare_to_status(l, float_source(l), 1); break;
    case ZYDIS_MNEMONIC_FCOMPP:
    case ZYDIS_MNEMONIC_FUCOMPP: compare_to_status(l, get(l, 1), 2); break;
    case ZYDIS_MNEMONIC_FICOM: compare_to_status(l, integer_source(l), 0); break;
    case ZYDIS_MNEMONIC_FICOMP: compare_to_status(l, integer_source(l), 1); break;
    case ZYDIS_MNEMONIC_FTST: compare_to_status(l, constant(l, 0, 0), 0); break;
    default: return lift_rest(l);
    }
    return true;
}

bool lift_x87(Lifter *l) {
    if (l->insn->mnemonic < ZYDIS_MNEMONIC_F2XM1 || l->insn->mnemonic > ZYDIS_MNEMONIC_FYL2XP1) return false;
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_FLD: push(l, float_source(l)); break;
    case ZYDIS_MNEMONIC_FILD: push(l, integer_source(l)); break;
    case ZYDIS_MNEMONIC_FLDZ: push(l, constant(l, 0, 0)); break;
    case ZYDIS_MNEMONIC_FLD1: push(l, constant(l, 0x3fff, 0x8000000000000000)); break;
    case ZYDIS_MNEMONIC_FLDPI: push(l, constant(l, 0x4000, 0xc90fdaa22168c235)); break;
    case ZYDIS_MNEMONIC_FLDL2E: push(l, constant(l, 0x3fff, 0xb8aa3b295c17f0bc)); break;
    case ZYDIS_MNEMONIC_FLDL2T: push(l, constant(l, 0x4000, 0xd49a784bcd1b8afe)); break;
    case ZYDIS_MNEMONIC_FLDLG2: push(l, constant(l, 0x3ffd, 0x9a209a84fbcff799)); break;
    case ZYDIS_MNEMONIC_FLDLN2: push(l, constant(l, 0x3ffe, 0xb17217f7d1cf79ac)); break;
    case ZYDIS_MNEMONIC_FBLD:
        push(l, lift_call_intrinsic(l, &decimal_loads[l->word == 8], (Ref[]){lift_address(l)}));
        break;
    case ZYDIS_MNEMONIC_FBSTP: store_decimal(l); break;
    case ZYDIS_MNEMONIC_FST: store(l, 0); break;
    case ZYDIS_MNEMONIC_FSTP:
    case ZYDIS_MNEMONIC_FSTPNCE: store(l, 1); break;
    case ZYDIS_MNEMONIC_FIST: store_integer(l, passing_rounding(l), 0); break;
    case ZYDIS_MNEMONIC_FISTP: store_integer(l, passing_rounding(l), 1); break;
    case ZYDIS_MNEMONIC_FISTTP: store_integer(l, ROUND_TO_ZERO, 1); break;
    case ZYDIS_MNEMONIC_FXCH: exchange(l); break;
    case ZYDIS_MNEMONIC_FFREE: set(l, other_depth(l), 0); break;
    case ZYDIS_MNEMONIC_FFREEP:
        set(l, other_depth(l), 0);
        pop(l, 1);
        break;
    case ZYDIS_MNEMONIC_FINCSTP: rotate_stack(l, 1); break;
    case ZYDIS_MNEMONIC_FDECSTP: rotate_stack(l, STACK_DEPTH - 1); break;
    case ZYDIS_MNEMONIC_FLDCW: load_control(l); break;
    case ZYDIS_MNEMONIC_FNSTCW: lift_store(l, lift_address(l), lift_call_intrinsic(l, &control_read, NULL)); break;
    case ZYDIS_MNEMONIC_FNSTSW: store_status(l); break;
    case ZYDIS_MNEMONIC_FNOP:
    case ZYDIS_MNEMONIC_FWAIT: break;
    case ZYDIS_MNEMONIC_FNCLEX:
    case ZYDIS_MNEMONIC_FNINIT:
    case ZYDIS_MNEMONIC_FNSTENV:
    case ZYDIS_MNEMONIC_FLDENV: lift_as_assembly(l); break;
    default: return lift_calculation(l);
    }
    return true;
}
