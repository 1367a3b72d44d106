/* Exchanges, and the atomic forms of instructions, as the builtins that both gcc and clang have. */
#include "x86/lift_scalar.h"

enum { SEQUENTIALLY_CONSISTENT = 5 }; /* __ATOMIC_SEQ_CST */

#define ATOMIC(function, word, extension, bits, type, count, ...)                                                      \
    {                                                                                                                  \
        .name = (function), .feature = (extension), .reads_memory = true, .has_effects = true,                         \
        .params = (const IntrinsicOperand[]){{word, type " *"}, {bits, type}, __VA_ARGS__}, .param_count = (count),    \
        .results = (const IntrinsicOperand[]){{bits, type}}, .result_count = 1,                                        \
    }
#define FETCH(function, word, bits) ATOMIC(function, word, NULL, bits, "uint" #bits "_t", 2, {0})
#define ORDERED(function, word, bits) ATOMIC(function, word, NULL, bits, "uint" #bits "_t", 3, {32, "int", true})
#define COMPARING(function, word, bits) ATOMIC(function, word, NULL, bits, "uint" #bits "_t", 3, UNSIGNED_OPERAND(bits))
#define EACH_SIZE(FORM, function, word)                                                                                \
    { FORM(function, word, 8), FORM(function, word, 16), FORM(function, word, 32), FORM(function, word, 64) }
#define EACH_MACHINE(FORM, function)                                                                                   \
    { EACH_SIZE(FORM, function, 32), EACH_SIZE(FORM, function, 64) }

typedef Intrinsic Family[2][4]; /* by the size of a pointer, then of the operand */

static const Family additions = EACH_MACHINE(FETCH, "__sync_fetch_and_add");
static const Family subtractions = EACH_MACHINE(FETCH, "__sync_fetch_and_sub");
static const Family conjunctions = EACH_MACHINE(FETCH, "__sync_fetch_and_and");
static const Family disjunctions = EACH_MACHINE(FETCH, "__sync_fetch_and_or");
static const Family flips = EACH_MACHINE(FETCH, "__sync_fetch_and_xor");
static const Family exchanges = EACH_MACHINE(ORDERED, "__atomic_exchange_n");
static const Family comparisons = EACH_MACHINE(COMPARING, "__sync_val_compare_and_swap");
static const Intrinsic widest_comparison =
    ATOMIC("__sync_val_compare_and_swap", 64, "cx16", 128, "unsigned __int128", 3, {128, "unsigned __int128"});

static const Intrinsic *member(const Lifter *l, const Family family, Ref operand) {
    return &family[l->word == 8][lift_size_index(ir_bits(l->f, operand))];
}

static const Intrinsic *atomic_form(const Lifter *l, Op op, Ref operand) {
    switch (op) {
    case OP_ADD: return member(l, additions, operand);
    case OP_SUB: return member(l, subtractions, operand);
    case OP_AND: return member(l, conjunctions, operand);
    case OP_OR: return member(l, disjunctions, operand);
    case OP_XOR: return member(l, flips, operand);
    default: return member(l, exchanges, operand);
    }
}

Ref lift_atomic(Lifter *l, Op op, Ref address, Ref operand) {
    Ref arguments[] = {address, operand, ir_const(l->f, 32, SEQUENTIALLY_CONSISTENT)};
    return lift_call_intrinsic(l, atomic_form(l, op, operand), arguments);
}

void lift_fence(Lifter *l) {
    static const Intrinsic fence = {.name = "__sync_synchronize", .reads_memory = true, .has_effects = true};
    ssa_intrinsic(l->ssa, &fence, NULL);
}

/* Swapping an address into a variable on the stack is no barrier, but a way to push it for `ret`. */
static bool swaps_in_address(Lifter *l, Ref address, unsigned reg) {
    Ref value = lift_read(l, reg);
    if (ir_op(l->f, address) != OP_FRAME || ir_op(l->f, value) != OP_ADDR) return false;
    Ref old = lift_read(l, !reg);
    if (ir_op(l->f, old) == OP_LOAD && ir_input(l->f, old, 0) == address) return false;
    lift_write(l, !reg, value);
    lift_write(l, reg, old);
    return true;
}

/* With memory, xchg is atomic whether or not it has the prefix. */
static bool exchange(Lifter *l) {
    if (lift_is_memory(l, 0) || lift_is_memory(l, 1)) {
        if (lift_has_foreign_segment(l)) return false;
        unsigned reg = lift_is_memory(l, 0);
        Ref address = lift_address(l);
        if (!swaps_in_address(l, address, reg)) lift_write(l, reg, lift_atomic(l, OP_NONE, address, lift_read(l, reg)));
    } else {
        Ref x = lift_read(l, 0), y = lift_read(l, 1);
        lift_write(l, 0, y);
        lift_write(l, 1, x);
    }
    return true;
}

static void exchange_and_add(Lifter *l) {
    bool is_locked = l->insn->prefixes & HAS_LOCK;
    Ref y = lift_read(l, 1), x = is_locked ? lift_atomic(l, OP_ADD, lift_address(l), y) : lift_read(l, 0);
    Ref sum = ir_binary(l->f, OP_ADD, x, y);
    /* The source may be part of the address, or be the destination itself. */
    if (lift_is_memory(l, 0) && !is_locked) lift_write(l, 0, sum);
    lift_write(l, 1, x);
    if (!lift_is_memory(l, 0)) lift_write(l, 0, sum);
    Flags flags = lift_sum_flags(l, OP_ADD, x, y, sum);
    lift_update_flags(l, &flags);
}

/* Gives what the memory operand held. */
static Ref compare_and_swap(Lifter *l, Ref expected, Ref desired) {
    unsigned bits = ir_bits(l->f, expected);
    Ref address = lift_address(l);
    if (l->insn->prefixes & HAS_LOCK || bits == 128) {
        const Intrinsic *swap = bits == 128 ? &widest_comparison : member(l, comparisons, expected);
        return lift_call_intrinsic(l, swap, (Ref[]){address, expected, desired});
    }
    Ref found = lift_load(l, bits, address);
    lift_store(l, address, ir_select(l->f, ir_binary(l->f, OP_EQ, found, expected), desired, found));
    return found;
}

/* A register that is not written keeps its upper half. */
static void set_unless(Lifter *l, Ref skipped, ZydisRegister reg, Ref value) {
    Register variable = insn_register(reg);
    Ref before = ssa_get(l->ssa, variable);
    lift_set(l, reg, value);
    ssa_set(l->ssa, variable, ir_select(l->f, skipped, before, ssa_get(l->ssa, variable)));
}

/* The accumulator ends up with what was found either way; only its upper half can tell. */
static void load_accumulator(Lifter *l, Ref equal, Register reg, Ref found) {
    unsigned bits = ir_bits(l->f, found);
    Ref whole = ssa_get(l->ssa, reg);
    if (bits == 32 && l->f->known[whole].zeros >> 32 != UINT32_MAX)
        set_unless(l, equal, lift_sized(reg, bits), found);
    else
        lift_set(l, lift_sized(reg, bits), found);
}

static void compare_and_exchange(Lifter *l) {
    Func *f = l->f;
    const Operand *target = &l->insn->operands[0];
    Ref expected = lift_get(l, lift_sized(R_AX, target->bits)), desired = lift_read(l, 1);
    Ref found = lift_is_memory(l, 0) ? compare_and_swap(l, expected, desired) : lift_read(l, 0);
    Ref equal = ir_binary(f, OP_EQ, expected, found);
    load_accumulator(l, equal, R_AX, found);
    if (!lift_is_memory(l, 0)) set_unless(l, ir_unary(f, OP_NOT, equal), target->reg, desired);
    Flags flags = lift_sum_flags(l, OP_SUB, expected, found, 0);
    lift_update_flags(l, &flags);
}

static Ref register_pair(Lifter *l, Register high, Register low, unsigned bits) {
    Ref upper = lift_get(l, lift_sized(high, bits));
    return ir_concat(l->f, upper, lift_get(l, lift_sized(low, bits)));
}

static void compare_and_exchange_pair(Lifter *l, unsigned bits) {
    Func *f = l->f;
    Ref expected = register_pair(l, R_DX, R_AX, bits);
    Ref found = compare_and_swap(l, expected, register_pair(l, R_CX, R_BX, bits));
    Ref low = ir_resize(f, bits, found), high = ir_extract(f, bits, found, bits);
    Ref low_equal = ir_binary(f, OP_EQ, low, lift_get(l, lift_sized(R_AX, bits)));
    Ref equal = bits == 32 ? ir_binary(f, OP_EQ, found, expected)
                           : ir_binary(f, OP_AND, low_equal, ir_binary(f, OP_EQ, high, ssa_get(l->ssa, R_DX)));
    load_accumulator(l, equal, R_AX, low);
    load_accumulator(l, equal, R_DX, high);
    lift_update_flags(l, &(Flags){ZF, .zero = equal});
}

bool lift_exchange(Lifter *l) {
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_XCHG: return exchange(l);
    case ZYDIS_MNEMONIC_XADD: exchange_and_add(l); break;
    case ZYDIS_MNEMONIC_CMPXCHG: compare_and_exchange(l); break;
    case ZYDIS_MNEMONIC_CMPXCHG8B: compare_and_exchange_pair(l, 32); break;
    case ZYDIS_MNEMONIC_CMPXCHG16B: compare_and_exchange_pair(l, 64); break;
    default: return false;
    }
    return true;
}
