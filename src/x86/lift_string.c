/* String instructions. Repeated ones become calls of small C functions that the output carries. They are loops, not
 * memcpy and its kind, since the instructions go element by element and code relies on that when ranges overlap. */
#include "x86/lift_scalar.h"

typedef enum { STRING_STORE, STRING_COPY, STRING_LOAD, STRING_COMPARE, STRING_SCAN, STRING_KINDS } StringKind;

/* clang-format off */
#define FILL(name, type)                                                                                               \
    "static inline void " name "(void *to, " type " value, size_t count) {\n"                                          \
    "    for (size_t i = 0; i < count; i++) ((" type " *)to)[i] = value;\n"                                            \
    "}\n"
#define COPY_UP(name, type)                                                                                            \
    "static inline void " name "(void *to, const void *from, size_t count) {\n"                                        \
    "    for (size_t i = 0; i < count; i++) ((" type " *)to)[i] = ((const " type " *)from)[i];\n"                      \
    "}\n"
#define ORDER(name, type)                                                                                              \
    "static inline int " name "(const void *left, const void *right, size_t count) {\n"                                \
    "    const " type " *x = left, *y = right;\n"                                                                      \
    "    for (size_t i = 0; i < count; i++)\n"                                                                         \
    "        if (x[i] != y[i]) return x[i] < y[i] ? -1 : 1;\n"                                                         \
    "    return 0;\n"                                                                                                  \
    "}\n"
#define MATCH(name, type)                                                                                              \
    "static inline size_t " name "(const void *left, const void *right, size_t count) {\n"                             \
    "    size_t i = 0;\n"                                                                                              \
    "    while (i < count && ((const " type " *)left)[i] == ((const " type " *)right)[i]) i++;\n"                      \
    "    return i;\n"                                                                                                  \
    "}\n"
#define FIND(name, type)                                                                                               \
    "static inline size_t " name "(const void *items, " type " value, size_t count) {\n"                               \
    "    size_t i = 0;\n"                                                                                              \
    "    while (i < count && ((const " type " *)items)[i] != value) i++;\n"                                            \
    "    return i;\n"                                                                                                  \
    "}\n"
/* clang-format on */

#define TYPE_8 "unsigned char"
#define TYPE_16 "unsigned short"
#define TYPE_32 "unsigned int"
#define TYPE_64 "unsigned long long"
#define POINTER(word, bits)                                                                                            \
    { word, "void *" }
#define ELEMENT(word, bits) UNSIGNED_OPERAND(bits)
#define HELPER(TEXT, function, word, bits, SECOND, result_bits, result_type)                                           \
    {                                                                                                                  \
        .name = function, .definition = TEXT(function, TYPE_##bits), .header = "stddef.h",                             \
        .params = (const IntrinsicOperand[]){POINTER(word, bits), SECOND(word, bits), {word, "size_t"}},               \
        .param_count = 3, .results = (const IntrinsicOperand[]){{result_bits, result_type}},                           \
        .result_count = (result_bits) != 0, .reads_memory = true, .has_effects = (result_bits) == 0,                   \
        .item_size = (bits) / 8,                                                                                       \
    }
#define HELPERS(word, bits, elements)                                                                                  \
    {                                                                                                                  \
        HELPER(FILL, "fill_" elements, word, bits, ELEMENT, 0, NULL),                                                  \
            HELPER(COPY_UP, "copy_" elements, word, bits, POINTER, 0, NULL),                                           \
            HELPER(ORDER, "compare_" elements, word, bits, POINTER, 32, "int"),                                        \
            HELPER(MATCH, "count_equal_" elements, word, bits, POINTER, word, "size_t"),                               \
            HELPER(FIND, "find_in_" elements, word, bits, ELEMENT, word, "size_t"),                                    \
    }

typedef struct {
    Intrinsic fill, copy, order, match, find;
} Helpers;

static const Helpers helpers[2][4] = {
    {HELPERS(32, 8, "bytes"), HELPERS(32, 16, "u16"), HELPERS(32, 32, "u32"), HELPERS(32, 64, "u64")},
    {HELPERS(64, 8, "bytes"), HELPERS(64, 16, "u16"), HELPERS(64, 32, "u32"), HELPERS(64, 64, "u64")},
};

typedef struct {
    StringKind kind;
    unsigned bits;
} StringOp;

static void advance(Lifter *l, StringKind kind, Ref distance) {
    if (kind != STRING_STORE && kind != STRING_SCAN)
        ssa_set(l->ssa, R_SI, ir_binary(l->f, OP_ADD, ssa_get(l->ssa, R_SI), distance));
    if (kind != STRING_LOAD) ssa_set(l->ssa, R_DI, ir_binary(l->f, OP_ADD, ssa_get(l->ssa, R_DI), distance));
}

static void once(Lifter *l, StringOp op) {
    Func *f = l->f;
    ZydisRegister accumulator = lift_sized(R_AX, op.bits);
    bool from_register = op.kind == STRING_STORE || op.kind == STRING_SCAN;
    Ref value = from_register ? lift_get(l, accumulator) : lift_load(l, op.bits, ssa_get(l->ssa, R_SI));
    if (op.kind == STRING_LOAD) {
        lift_set(l, accumulator, value);
    } else if (op.kind == STRING_STORE || op.kind == STRING_COPY) {
        lift_store(l, ssa_get(l->ssa, R_DI), value);
    } else {
        Flags flags = lift_sum_flags(l, OP_SUB, value, lift_load(l, op.bits, ssa_get(l->ssa, R_DI)), 0);
        lift_update_flags(l, &flags);
    }
    Ref size = ir_const(f, 8 * l->word, op.bits / 8), backward = ir_unary(f, OP_NEG, size);
    advance(l, op.kind, ir_select(f, lift_direction(l), backward, size));
}

/* The element that ends a search is consumed too. */
static Ref steps_until(Lifter *l, Ref index, Ref count) {
    Ref next = ir_with(l->f, OP_ADD, index, 1);
    return ir_is(l->f, count, bits_mask(8 * l->word))
               ? next
               : ir_select(l->f, ir_binary(l->f, OP_EQ, index, count), count, next);
}

static Ref compare_while_equal(Lifter *l, const Helpers *helper, Ref count) {
    Func *f = l->f;
    Ref arguments[] = {ssa_get(l->ssa, R_SI), 0, count};
    arguments[1] = ssa_get(l->ssa, R_DI);
    if (l->live) {
        Ref order = lift_call_intrinsic(l, &helper->order, arguments);
        Flags flags = {STATUS_FLAGS, .unless = lift_is_zero(f, count)};
        flags.carry = lift_is_negative(f, order);
        flags.zero = lift_is_zero(f, order);
        flags.below_equal = ir_with(f, OP_SLE, order, 0);
        lift_update_flags(l, &flags);
    }
    return steps_until(l, lift_call_intrinsic(l, &helper->match, arguments), count);
}

static Ref scan_until_equal(Lifter *l, const Helpers *helper, Ref value, Ref count) {
    Ref index = lift_call_intrinsic(l, &helper->find, (Ref[]){ssa_get(l->ssa, R_DI), value, count});
    Ref found = ir_binary(l->f, OP_NE, index, count);
    lift_update_flags(l, &(Flags){STATUS_FLAGS, .zero = found, .unless = lift_is_zero(l->f, count)});
    return steps_until(l, index, count);
}

/* The forms that compilers use; the rest are too rare to deserve a function. */
static bool has_helper(Lifter *l, StringKind kind) {
    const Conditions unsigned_order = CONDITION(R_IF_BELOW) | CONDITION(R_IF_EQUAL) | CONDITION(R_IF_BELOW_EQUAL);
    if (!ir_is(l->f, lift_direction(l), 0)) return false;
    if (kind == STRING_COMPARE) return l->insn->prefixes & HAS_REP && !(l->live & ~unsigned_order);
    if (kind == STRING_SCAN) return l->insn->prefixes & HAS_REPNE && !(l->live & ~CONDITION(R_IF_EQUAL));
    return kind != STRING_LOAD;
}

static void repeat(Lifter *l, StringOp op) {
    const Helpers *helper = &helpers[l->word == 8][lift_size_index(op.bits)];
    Ref count = ssa_get(l->ssa, R_CX), steps = count;
    if (op.kind == STRING_COMPARE) {
        steps = compare_while_equal(l, helper, count);
    } else {
        Ref source = op.kind == STRING_COPY ? ssa_get(l->ssa, R_SI) : lift_get(l, lift_sized(R_AX, op.bits));
        if (op.kind == STRING_SCAN)
            steps = scan_until_equal(l, helper, source, count);
        else
            ssa_intrinsic(l->ssa, op.kind == STRING_COPY ? &helper->copy : &helper->fill,
                          (Ref[]){ssa_get(l->ssa, R_DI), source, count});
    }
    advance(l, op.kind, ir_with(l->f, OP_MUL, steps, op.bits / 8));
    ssa_set(l->ssa, R_CX, ir_binary(l->f, OP_SUB, count, steps));
}

#define SIZED(stem)                                                                                                    \
    { ZYDIS_MNEMONIC_##stem##B, ZYDIS_MNEMONIC_##stem##W, ZYDIS_MNEMONIC_##stem##D, ZYDIS_MNEMONIC_##stem##Q }

static StringOp classify(const Insn *insn) {
    static const uint16_t mnemonics[STRING_KINDS][4] = {SIZED(STOS), SIZED(MOVS), SIZED(LODS), SIZED(CMPS),
                                                        SIZED(SCAS)};
    for (StringKind kind = 0; kind < STRING_KINDS; kind++)
        for (unsigned size = 0; size < 4; size++)
            if (mnemonics[kind][size] == insn->mnemonic) return (StringOp){kind, 8U << size};
    return (StringOp){0};
}

bool lift_string(Lifter *l) {
    const Insn *insn = l->insn;
    StringOp op = insn->flags_read & DF ? classify(insn) : (StringOp){0};
    if (!op.bits || insn->segment || insn->address_bits != 8 * l->word) return false;
    if (!(insn->prefixes & (HAS_REP | HAS_REPNE)))
        once(l, op);
    else if (has_helper(l, op.kind))
        repeat(l, op);
    else
        lift_as_assembly(l);
    return true;
}
