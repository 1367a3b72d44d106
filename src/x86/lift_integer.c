/* Moves, the stack and integer arithmetic. */
#include "x86/lift_scalar.h"

static unsigned width(const Lifter *l) { return l->insn->operands[0].bits; }
static Ref get_sized(Lifter *l, Register reg, unsigned bits) { return lift_get(l, lift_sized(reg, bits)); }
static void set_sized(Lifter *l, Register reg, Ref value) { lift_set(l, lift_sized(reg, ir_bits(l->f, value)), value); }

/* As in `xor eax, eax`, whose result does not depend on the register. */
static bool has_same_registers(const Insn *insn) {
    const Operand *operands = insn->operands;
    return operands[0].kind == OPERAND_REGISTER && operands[1].kind == OPERAND_REGISTER &&
           operands[0].reg == operands[1].reg;
}

typedef struct {
    Ref before, after;
} Change;

/* Replaces the first operand by op(operand, y), atomically under a lock prefix. */
static Change modify(Lifter *l, Op op, Ref y) {
    bool is_locked = l->insn->prefixes & HAS_LOCK;
    Ref x = is_locked ? lift_atomic(l, op, lift_address(l), y) : lift_read(l, 0);
    Ref result = op == OP_ADD ? lift_add(l, x, y) : ir_binary(l->f, op, x, y);
    if (!is_locked) lift_write(l, 0, result);
    return (Change){x, result};
}

/* Adding or or-ing zero to the stack probes it, or with a lock prefix is a fence. */
static bool touches_stack(Lifter *l) {
    const Insn *insn = l->insn;
    if (insn->immediate || insn->operands[1].kind != OPERAND_IMMEDIATE || !lift_is_memory(l, 0)) return false;
    if (l->live || insn->base != lift_sized(R_SP, 8 * l->word)) return false;
    if (insn->prefixes & HAS_LOCK) lift_fence(l);
    return true;
}

/* The flags after making room on the stack depend on where the stack is, so no program tests them. A later pushf
 * does save them, and would make the frame's address seem to escape. */
static bool moved_stack(Lifter *l, Ref result) {
    if (!l->live || ir_op(l->f, result) != OP_FRAME || insn_register(l->insn->operands[0].reg) != R_SP) return false;
    lift_update_flags(l, &(Flags){STATUS_FLAGS});
    return true;
}

static void clear(Lifter *l) {
    Ref zero = ir_const(l->f, width(l), 0);
    lift_write(l, 0, zero);
    lift_set_logic_flags(l, zero);
}

static void logic(Lifter *l, Op op) {
    if (op == OP_XOR && has_same_registers(l->insn)) {
        clear(l);
    } else if (op != OP_OR || !touches_stack(l)) {
        Ref result = modify(l, op, lift_read(l, 1)).after;
        if (!moved_stack(l, result)) lift_set_logic_flags(l, result);
    }
}

static void set_sum_flags(Lifter *l, Op op, Ref x, Ref y, Ref result) {
    if (!l->live) return;
    Flags flags = lift_sum_flags(l, op, x, y, result);
    lift_update_flags(l, &flags);
}

static void sum(Lifter *l, Op op) {
    if (op == OP_SUB && has_same_registers(l->insn)) {
        clear(l);
    } else if (!touches_stack(l)) {
        Ref y = lift_read(l, 1);
        Change change = modify(l, op, y);
        if (!moved_stack(l, change.after)) set_sum_flags(l, op, change.before, y, change.after);
    }
}

static void step(Lifter *l, Op op) {
    Ref one = ir_const(l->f, width(l), 1);
    Change change = modify(l, op, one);
    if (!l->live) return;
    Flags flags = lift_sum_flags(l, op, change.before, one, change.after);
    flags.written &= ~(unsigned)CF;
    flags.below_equal = 0;
    lift_update_flags(l, &flags);
}

/* On i386 a carry out of the lower halves makes this the upper half of one 64-bit operation. Gives that, or 0. */
static Ref upper_half_of_sum(Lifter *l, Op op, Ref x, Ref y, Ref carry) {
    Func *f = l->f;
    Node test = ir_node(f, carry);
    if (l->word != 4 || width(l) != 32 || test.op != OP_ULT || ir_bits(f, test.in[0]) != 32) return 0;
    Ref low_x = test.in[0], low_y = test.in[1];
    if (op == OP_ADD) {
        if (ir_op(f, test.in[0]) != OP_ADD) return 0;
        low_x = test.in[1];
        low_y = ir_binary(f, OP_SUB, test.in[0], low_x);
        if (ir_op(f, low_y) == OP_SUB) return 0;
    } else if (ir_is_const(f, y)) {
        return 0; /* more often `x -= a < b` */
    }
    Ref wide_x = ir_concat(f, x, low_x);
    return ir_extract(f, 32, ir_binary(f, op, wide_x, ir_concat(f, y, low_y)), 32);
}

static void sum_with_carry(Lifter *l, Op op) {
    Func *f = l->f;
    Ref carry = ssa_get(l->ssa, R_IF_BELOW), wide_carry = ir_convert(f, OP_ZEXT, width(l), carry);
    bool is_locked = l->insn->prefixes & HAS_LOCK, is_mask = op == OP_SUB && has_same_registers(l->insn);
    Ref y = is_mask ? ir_const(f, width(l), 0) : lift_read(l, 1);
    Ref x = is_mask     ? y
            : is_locked ? lift_atomic(l, op, lift_address(l), ir_binary(f, OP_ADD, y, wide_carry))
                        : lift_read(l, 0);
    Ref result = lift_needs(l, CF) && op == OP_ADD ? 0 : upper_half_of_sum(l, op, x, y, carry);
    if (!result) result = ir_binary(f, op, ir_binary(f, op, x, y), wide_carry);
    if (!is_locked) lift_write(l, 0, result);
    Flags flags = lift_carried_flags(l, op, x, y, carry, result);
    lift_update_flags(l, &flags);
}

/* adcx and adox carry through one flag, and leave the others. */
static void add_through(Lifter *l, Register variable, unsigned flag) {
    Func *f = l->f;
    Ref x = lift_read(l, 0), partial = ir_binary(f, OP_ADD, x, lift_read(l, 1));
    Ref result = ir_binary(f, OP_ADD, partial, ir_convert(f, OP_ZEXT, width(l), ssa_get(l->ssa, variable)));
    lift_write(l, 0, result);
    if (!lift_needs(l, flag)) return;
    Ref first = ir_binary(f, OP_ULT, partial, x);
    Ref carry = ir_binary(f, OP_OR, first, ir_binary(f, OP_ULT, result, partial));
    lift_update_flags(l, &(Flags){flag, .carry = carry, .overflow = carry});
}

static void compare(Lifter *l) {
    if (!l->live) return;
    Ref x = lift_read(l, 0);
    set_sum_flags(l, OP_SUB, x, lift_read(l, 1), 0);
}

static void test(Lifter *l) {
    if (!l->live) return;
    Ref x = lift_read(l, 0);
    lift_set_logic_flags(l, has_same_registers(l->insn) ? x : ir_binary(l->f, OP_AND, x, lift_read(l, 1)));
}

static void negate(Lifter *l) {
    if (l->insn->prefixes & HAS_LOCK) {
        lift_as_assembly(l);
        return;
    }
    Ref x = lift_read(l, 0), result = ir_unary(l->f, OP_NEG, x);
    lift_write(l, 0, result);
    set_sum_flags(l, OP_SUB, ir_const(l->f, width(l), 0), x, 0);
}

/* Multiplication and division. */

static Ref sign_fill(Func *f, Ref x) { return ir_with(f, OP_SAR, x, ir_bits(f, x) - 1); }

static void set_product_flags(Lifter *l, bool is_signed, Ref x, Ref y) {
    if (!l->live) return;
    Func *f = l->f;
    Ref low = ir_binary(f, OP_MUL, x, y), high = ir_binary(f, is_signed ? OP_SMULH : OP_UMULH, x, y);
    Flags flags = lift_result_flags(l, low);
    flags.carry = flags.overflow =
        is_signed ? ir_binary(f, OP_NE, high, sign_fill(f, low)) : ir_with(f, OP_NE, high, 0);
    lift_update_flags(l, &flags);
}

static void multiply_wide(Lifter *l, bool is_signed) {
    Func *f = l->f;
    Ref x = get_sized(l, R_AX, width(l)), y = lift_read(l, 0);
    if (width(l) == 8) {
        Ref wide_x = lift_extend(f, is_signed, 16, x);
        set_sized(l, R_AX, ir_binary(f, OP_MUL, wide_x, lift_extend(f, is_signed, 16, y)));
    } else {
        set_sized(l, R_AX, ir_binary(f, OP_MUL, x, y));
        set_sized(l, R_DX, ir_binary(f, is_signed ? OP_SMULH : OP_UMULH, x, y));
    }
    set_product_flags(l, is_signed, x, y);
}

static void multiply_signed(Lifter *l) {
    unsigned count = l->insn->operand_count;
    if (count == 1) {
        multiply_wide(l, true);
        return;
    }
    Ref x = lift_read(l, count - 2), y = lift_read(l, count - 1);
    lift_write(l, 0, ir_binary(l->f, OP_MUL, x, y));
    set_product_flags(l, true, x, y);
}

static void multiply_without_flags(Lifter *l) {
    Ref x = get_sized(l, R_DX, width(l)), y = lift_read(l, 2);
    lift_write(l, 1, ir_binary(l->f, OP_MUL, x, y));
    lift_write(l, 0, ir_binary(l->f, OP_UMULH, x, y));
}

static bool only_extends(Func *f, bool is_signed, Ref high, Ref low) {
    if (is_signed && high == sign_fill(f, low)) return true;
    return ir_is(f, high, 0) && (!is_signed || f->known[low].zeros & bit_at(ir_bits(f, low) - 1));
}

static void divide(Lifter *l, bool is_signed) {
    Func *f = l->f;
    unsigned bits = width(l);
    ZydisRegister upper = bits == 8 ? ZYDIS_REGISTER_AH : lift_sized(R_DX, bits);
    Ref dividend = get_sized(l, R_AX, bits), high = lift_get(l, upper), divisor = lift_read(l, 0);
    if (!only_extends(f, is_signed, high, dividend)) {
        dividend = bits == 8 ? lift_get(l, ZYDIS_REGISTER_AX) : ir_concat(f, high, dividend);
        divisor = lift_extend(f, is_signed, 2 * bits, divisor);
    }
    /* The compiler would take a division by a plain zero for code that never runs. */
    static const Intrinsic fault = {"divide_by_zero", .assembly = "xor %%eax, %%eax; div %%al",
                                    .clobbers = "\"eax\", \"cc\", \"memory\"", .has_effects = true};
    if (ir_is(f, divisor, 0)) ssa_intrinsic(l->ssa, &fault, NULL);
    Ref quotient = ssa_divide(l->ssa, is_signed ? OP_SDIV : OP_UDIV, dividend, divisor);
    Ref remainder = ssa_divide(l->ssa, is_signed ? OP_SREM : OP_UREM, dividend, divisor);
    set_sized(l, R_AX, ir_resize(f, bits, quotient));
    lift_set(l, upper, ir_resize(f, bits, remainder));
    lift_update_flags(l, &(Flags){STATUS_FLAGS});
}

/* Moves and the stack. */

static void move_extending(Lifter *l, bool is_signed) {
    Ref value = lift_read(l, 1);
    if (ir_bits(l->f, value) > width(l)) value = ir_resize(l->f, width(l), value);
    lift_write(l, 0, lift_extend(l->f, is_signed, width(l), value));
}

static void extend_accumulator(Lifter *l, unsigned bits) {
    set_sized(l, R_AX, ir_convert(l->f, OP_SEXT, bits, get_sized(l, R_AX, bits / 2)));
}

static void fill_with_sign(Lifter *l, unsigned bits) { set_sized(l, R_DX, sign_fill(l->f, get_sized(l, R_AX, bits))); }

static bool enter(Lifter *l) {
    if (l->insn->second_immediate & 31 || l->insn->operand_bits != 8 * l->word) return false;
    lift_push(l, ssa_get(l->ssa, R_BP));
    Ref frame = ssa_get(l->ssa, R_SP);
    ssa_set(l->ssa, R_BP, frame);
    ssa_set(l->ssa, R_SP, ir_with(l->f, OP_SUB, frame, (uint16_t)l->insn->immediate));
    return true;
}

static void leave(Lifter *l) {
    ssa_set(l->ssa, R_SP, ssa_get(l->ssa, R_BP));
    set_sized(l, R_BP, lift_pop(l, l->insn->operand_bits));
}

static void push_all(Lifter *l, unsigned bits) {
    Ref top = get_sized(l, R_SP, bits);
    for (Register reg = R_AX; reg <= R_DI; reg++) lift_push(l, reg == R_SP ? top : get_sized(l, reg, bits));
}

static void pop_all(Lifter *l, unsigned bits) {
    for (unsigned i = 0; i <= R_DI; i++) {
        Ref value = lift_pop(l, bits);
        if (R_DI - i != R_SP) set_sized(l, R_DI - i, value);
    }
}

static void translate(Lifter *l) {
    Func *f = l->f;
    unsigned bits = l->insn->address_bits;
    Ref index = ir_resize(f, bits, lift_get(l, ZYDIS_REGISTER_AL));
    Ref address = ir_resize(f, 8 * l->word, ir_binary(f, OP_ADD, get_sized(l, R_BX, bits), index));
    set_sized(l, R_AX, lift_load(l, 8, address));
}

/* A cmov reads its source, and clears the upper half of a 32-bit destination, whatever the condition. */
static bool conditional(Lifter *l) {
    Ref condition = lift_condition(l);
    if (!condition) return false;
    if (l->insn->operand_count == 1) {
        lift_write(l, 0, ir_convert(l->f, OP_ZEXT, 8, condition));
    } else {
        Ref source = lift_read(l, 1);
        lift_write(l, 0, ir_select(l->f, condition, source, lift_read(l, 0)));
    }
    return true;
}

static bool has_only_general_registers(const Insn *insn) {
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].kind == OPERAND_REGISTER && insn->operands[i].reg > ZYDIS_REGISTER_R15) return false;
    return true;
}

bool lift_integer(Lifter *l) {
    const Insn *insn = l->insn;
    if (!has_only_general_registers(insn)) return false;
    if (insn->prefixes & HAS_LOCK && lift_has_foreign_segment(l)) return false;
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVNTI: lift_write(l, 0, lift_read(l, 1)); break;
    case ZYDIS_MNEMONIC_MOVZX: move_extending(l, false); break;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD: move_extending(l, true); break;
    case ZYDIS_MNEMONIC_LEA: lift_write(l, 0, lift_effective_address(l, width(l))); break;
    case ZYDIS_MNEMONIC_PUSH: lift_push(l, lift_read(l, 0)); break;
    case ZYDIS_MNEMONIC_POP: lift_write(l, 0, lift_pop(l, width(l))); break;
    case ZYDIS_MNEMONIC_PUSHA:
    case ZYDIS_MNEMONIC_PUSHAD: push_all(l, insn->operand_bits); break;
    case ZYDIS_MNEMONIC_POPA:
    case ZYDIS_MNEMONIC_POPAD: pop_all(l, insn->operand_bits); break;
    case ZYDIS_MNEMONIC_ENTER: return enter(l);
    case ZYDIS_MNEMONIC_LEAVE: leave(l); break;
    case ZYDIS_MNEMONIC_ADD: sum(l, OP_ADD); break;
    case ZYDIS_MNEMONIC_SUB: sum(l, OP_SUB); break;
    case ZYDIS_MNEMONIC_INC: step(l, OP_ADD); break;
    case ZYDIS_MNEMONIC_DEC: step(l, OP_SUB); break;
    case ZYDIS_MNEMONIC_ADC: sum_with_carry(l, OP_ADD); break;
    case ZYDIS_MNEMONIC_SBB: sum_with_carry(l, OP_SUB); break;
    case ZYDIS_MNEMONIC_ADCX: add_through(l, R_IF_BELOW, CF); break;
    case ZYDIS_MNEMONIC_ADOX: add_through(l, R_IF_OVERFLOW, OF); break;
    case ZYDIS_MNEMONIC_AND: logic(l, OP_AND); break;
    case ZYDIS_MNEMONIC_OR: logic(l, OP_OR); break;
    case ZYDIS_MNEMONIC_XOR: logic(l, OP_XOR); break;
    case ZYDIS_MNEMONIC_NOT: modify(l, OP_XOR, ir_const(l->f, width(l), UINT64_MAX)); break;
    case ZYDIS_MNEMONIC_NEG: negate(l); break;
    case ZYDIS_MNEMONIC_CMP: compare(l); break;
    case ZYDIS_MNEMONIC_TEST: test(l); break;
    case ZYDIS_MNEMONIC_MUL: multiply_wide(l, false); break;
    case ZYDIS_MNEMONIC_IMUL: multiply_signed(l); break;
    case ZYDIS_MNEMONIC_MULX: multiply_without_flags(l); break;
    case ZYDIS_MNEMONIC_DIV: divide(l, false); break;
    case ZYDIS_MNEMONIC_IDIV: divide(l, true); break;
    case ZYDIS_MNEMONIC_CBW: extend_accumulator(l, 16); break;
    case ZYDIS_MNEMONIC_CWDE: extend_accumulator(l, 32); break;
    case ZYDIS_MNEMONIC_CDQE: extend_accumulator(l, 64); break;
    case ZYDIS_MNEMONIC_CWD: fill_with_sign(l, 16); break;
    case ZYDIS_MNEMONIC_CDQ: fill_with_sign(l, 32); break;
    case ZYDIS_MNEMONIC_CQO: fill_with_sign(l, 64); break;
    case ZYDIS_MNEMONIC_XLAT:
        if (insn->segment) return false;
        translate(l);
        break;
    default: return conditional(l) || lift_bits(l) || lift_system(l) || lift_exchange(l) || lift_string(l);
    }
    return true;
}
