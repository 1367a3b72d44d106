/* Moves values between the machine's state and a signature's slots, at a function's entry, returns and calls. */
#include "x86/lift_function.h"

enum { X87_DEFAULT_CONTROL = 0x37f };

static bool is_x87(const Slot *slot) { return slot->reg >= R_ST0 && slot->reg < R_ST0 + 8; }
static Register upper_half(const Slot *slot) {
    return slot->kind == SLOT_INTEGER ? R_DX : R_YMM_HIGH0 + slot->reg - R_XMM0;
}

/* A 64-bit result on i386, or an AVX vector, takes two variables. */
static bool is_pair(const FunctionLifter *fl, const Slot *slot) {
    return slot->bits > lift_register_bits(fl->l.word)[slot->reg];
}

Ref lift_read_slot(FunctionLifter *fl, const Slot *slot, Ref arguments) {
    Func *f = fl->l.f;
    if (slot->reg == ON_STACK)
        return ssa_load(fl->l.ssa, slot->bits, ir_with(f, OP_ADD, arguments, (uint64_t)slot->offset));
    Ref value = ssa_get(fl->l.ssa, slot->reg);
    if (ir_op(f, value) == OP_UNDEF) return ir_undef(f, slot->bits);
    if (is_pair(fl, slot)) return ir_concat(f, ssa_get(fl->l.ssa, upper_half(slot)), value);
    return ir_convert(f, is_x87(slot) ? OP_FCONV : OP_TRUNC, slot->bits, value);
}

void lift_write_slot(FunctionLifter *fl, const Slot *slot, Ref value) {
    Func *f = fl->l.f;
    unsigned bits = lift_register_bits(fl->l.word)[slot->reg];
    if (is_pair(fl, slot)) ssa_set(fl->l.ssa, upper_half(slot), ir_extract(f, bits, value, bits));
    ssa_set(fl->l.ssa, slot->reg, is_x87(slot) ? ir_convert(f, OP_FCONV, bits, value) : ir_resize(f, bits, value));
}

Slot lift_probe_slot(const FunctionLifter *fl, Slot slot) {
    if (slot.kind == SLOT_VECTOR && fl->uses_ymm) slot.bits = 256;
    return slot;
}

static void receive_parameters(FunctionLifter *fl, const Signature *signature) {
    Func *f = fl->l.f;
    if (signature->variadic) {
        f->rest_from = (int32_t)signature->rest_from;
        f->rest_offset = (int32_t)signature->rest_offset;
        /* It says how many vector registers to save, and the C fetches them all. */
        if (fl->abi->vector_count) ssa_set(fl->l.ssa, R_AX, ir_const(f, 64, fl->abi->vector_count));
    }
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const Slot *slot = &signature->params[i];
        Ref param = ir_leaf(f, OP_PARAM, slot->bits, i);
        if (slot->reg != ON_STACK)
            lift_write_slot(fl, slot, param);
        else if (slot->offset < f->rest_from)
            ssa_store(fl->l.ssa, lift_frame(fl, slot->offset), param);
    }
}

/* C cannot name the register in which a trampoline hands a nested function its parent's frame. */
static void receive_static_chain(FunctionLifter *fl) {
    static const IntrinsicOperand chains[] = {{32, "long", .constraint = "c"}, {64, "long", .constraint = "r"}};
    static const Intrinsic reads[] = {
        {"static_chain", .assembly = "", .results = &chains[0], .result_count = 1, .has_effects = true},
        {"static_chain", .assembly = "mov %%r10, %0", .results = &chains[1], .result_count = 1, .has_effects = true},
    };
    Lifter *l = &fl->l;
    Ref read = ssa_intrinsic(l->ssa, &reads[l->word == 8], NULL);
    ssa_set(l->ssa, l->word == 8 ? R_10 : R_CX, ir_result(l->f, 8 * l->word, read, 0));
    ssa_warn(l->ssa, WARN_UNCERTAIN, "this function reads a register that callers in C do not set")->remedy =
        REMEDY_PRIVATE;
}

void lift_entry(FunctionLifter *fl) {
    Func *f = fl->l.f;
    Ssa *s = fl->l.ssa;
    unsigned bits = 8 * fl->l.word;
    Ref top = lift_frame(fl, -(int32_t)fl->l.word);
    ssa_set(s, R_SP, top);
    ssa_store(s, top, ir_leaf(f, OP_GUARD, bits, GUARD_RETURN_ADDRESS));
    for (RegSet left = fl->abi->callee_saved; left; left &= left - 1)
        ssa_set(s, trailing_zeros(left),
                ir_leaf(f, OP_GUARD, lift_register_bits(fl->l.word)[trailing_zeros(left)],
                        GUARD_SAVED + trailing_zeros(left)));
    ssa_set(s, R_DIRECTION, ir_const(f, 1, 0));
    ssa_set(s, R_X87_CONTROL, ir_const(f, 16, X87_DEFAULT_CONTROL));
    for (uint32_t i = 0; fl->probing && i < fl->abi->param_count; i++) {
        Slot slot = lift_probe_slot(fl, fl->abi->params[i]);
        if (lift_may_pass(fl, fl->shape, slot.reg)) lift_write_slot(fl, &slot, ir_leaf(f, OP_PARAM, slot.bits, i));
    }
    if (!fl->probing) receive_parameters(fl, f->signature);
    if (fl->abi->platform == PLATFORM_GO) lift_go_entry(fl);
    if (fl->function->unmet_convention) receive_static_chain(fl);
    ssa_mark_read(s, UINT64_MAX);
}

void lift_return(FunctionLifter *fl) {
    Func *f = fl->l.f;
    Ref values[MOST_RESULTS];
    uint32_t count = fl->probing ? fl->abi->result_count : f->signature->result_count;
    Unread unread = ssa_unread(fl->l.ssa);
    fl->unread_at_return.on_some_path |= unread.on_some_path;
    fl->unread_at_return.on_purpose |= unread.on_some_path & unread.on_purpose;
    for (uint32_t i = 0; i < count; i++) {
        Slot slot = fl->probing ? lift_probe_slot(fl, fl->abi->results[i]) : f->signature->results[i];
        bool untouched = fl->probing && !(fl->shape->clobbers >> slot.reg & 1) && !is_x87(&slot);
        values[i] = untouched ? ir_undef(f, slot.bits) : lift_read_slot(fl, &slot, 0);
        /* The frame is gone, so an address in it is only what the register happened to hold. */
        if (ir_op(f, values[i]) == OP_FRAME) values[i] = ir_undef(f, slot.bits);
    }
    if (ssa_get(fl->l.ssa, R_SP) != lift_frame(fl, -(int32_t)fl->l.word))
        ssa_warn(fl->l.ssa, WARN_UNCERTAIN, "the stack pointer may not be back at the return address here");
    ssa_return(fl->l.ssa, values, count);
}
