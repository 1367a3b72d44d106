/* Before the link, nothing says what a call takes. Its probe lists every place that holds something, with what the
 * code around the call suggests, and the link keeps those that matter. */
#include "x86/lift_function.h"

enum { MOST_PEEKED_WORDS = 64, MOST_ARGUMENT_BYTES = 1 << 14, LONGEST_PADDING = 3, RESULT_LOOKAHEAD = 8 };

typedef VEC(Slot) SlotVec;

/* Whether the instructions since the previous call put something at the very top of the frame that is no local. */
static bool fills_stack_top(const FunctionLifter *fl) {
    for (uint32_t i = fl->at; i-- > fl->ranges[fl->block].first && fl->insns.at[i].flow != FLOW_CALL;) {
        const Insn *insn = &fl->insns.at[i];
        bool stores =
            insn->operands[0].kind == OPERAND_MEMORY && insn_register(insn->base) == R_SP && !insn->displacement;
        if (stores && (!fl->reads_stack_top || insn->mnemonic == ZYDIS_MNEMONIC_FSTP)) return true;
        /* Unoptimised clang stores arguments through a copy of the stack pointer. */
        if (!lift_copies_stack_pointer(insn) || insn->mnemonic != ZYDIS_MNEMONIC_MOV) continue;
        for (const Insn *later = insn + 1; later < fl->insns.at + fl->at; later++) {
            if (later->operands[0].kind == OPERAND_MEMORY && later->base == insn->operands[0].reg) return true;
            if (later->writes & insn->writes) break;
        }
    }
    return false;
}

/* How many words the stack pointer stands below the frame, which ends at `bottom`. */
static uint32_t words_lowered(const FunctionLifter *fl, Ref stack, int64_t bottom) {
    const Func *f = fl->l.f;
    int64_t offset;
    ir_base(f, stack, &offset);
    if (ir_op(f, stack) == OP_FRAME) offset = ir_offset(f, stack) - bottom;
    return offset < 0 ? (uint32_t)MIN(-offset, MOST_ARGUMENT_BYTES) / f->word : 0;
}

/* A struct that is copied into place leaves no direct stores. */
static bool was_copied(const FunctionLifter *fl, Ref address) {
    if (!fl->copied.size) return false;
    Ref distance = ir_binary(fl->l.f, OP_SUB, address, fl->copied.start);
    return ir_is_const(fl->l.f, distance) && ir_value(fl->l.f, distance) < fl->copied.size;
}

/* Whether the word at the bottom of the frame may go on the arguments that were pushed under it, and is not a local.
 * gcc makes room for the first call's arguments together with the frame, so there any word may. */
static bool passes_frame_bottom(const FunctionLifter *fl, uint32_t lowered) {
    int64_t distance = (int64_t)lowered * fl->l.word;
    bool pushes = false;
    if (!fl->probing || !fl->has_called || fills_stack_top(fl)) return true;
    for (uint32_t i = fl->at; i-- > fl->ranges[fl->block].first && fl->insns.at[i].flow != FLOW_CALL;) {
        const Insn *insn = &fl->insns.at[i];
        pushes |= insn->mnemonic == ZYDIS_MNEMONIC_PUSH;
        if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
            distance -= fl->l.word;
        else if (insn->writes >> R_SP & 1)
            distance += lift_bytes_raised(insn);
        else if (insn->operands[0].kind == OPERAND_MEMORY && insn_register(insn->base) == R_SP &&
                 insn->displacement <= distance && distance < insn->displacement + insn->operands[0].bits / 8)
            return true;
    }
    return !pushes; /* code that stores its arguments keeps room for them in the frame */
}

static uint32_t stack_words(FunctionLifter *fl, Ref arguments, bool is_tail, bool registers_full, bool sees_callee) {
    Func *f = fl->l.f;
    unsigned word = fl->l.word;
    uint32_t lowered = is_tail ? 0 : words_lowered(fl, arguments, fl->frame_bottom), words = 0;
    uint32_t pushed =
        is_tail || word == 8 ? lowered : words_lowered(fl, arguments, fl->frame_bottom + fl->freed_bottom);
    if (!is_tail && !registers_full && !lowered && !fills_stack_top(fl) && !was_copied(fl, arguments)) return 0;
    /* Padding leaves gaps, and so does a caller that can see which arguments its callee ignores. */
    uint32_t longest_gap = is_tail ? 8 : lowered ? 0 : sees_callee || fl->copied.size ? 2 : word == 8;
    for (uint32_t i = 0, direct = 0; i < MOST_ARGUMENT_BYTES / word; i++) {
        Ref address = ir_with(f, OP_ADD, arguments, (uint64_t)i * word), value = ssa_peek(fl->l.ssa, address, word);
        bool copied = was_copied(fl, address);
        if (ir_op(f, value) == OP_GUARD || (!copied && i >= lowered && direct++ == MOST_PEEKED_WORDS)) break;
        if (copied || (value && ir_op(f, value) != OP_UNDEF)) words = i + 1;
        if (i >= words + (i < lowered ? LONGEST_PADDING : longest_gap)) break;
        if (i + 1 == pushed && words && (word == 8 || !(copied || passes_frame_bottom(fl, pushed)))) break;
    }
    return words;
}

static void add_register_params(FunctionLifter *fl, SlotVec *params, Signature *probe, const Shape *callee) {
    const Abi *abi = fl->abi;
    bool is_private = (callee || abi->callee_may_pop) && fl->probing;
    Func *f = fl->l.f;
    uint64_t unread = ssa_unread(fl->l.ssa).on_every_path;
    uint32_t vectors = abi->vector_count;
    if (vectors && abi->platform == PLATFORM_SYSTEM_V && unread >> R_AX & 1) {
        Ref count = ir_resize(f, 8, ssa_get(fl->l.ssa, R_AX));
        probe->variadic = ir_is_const(f, count) && ir_value(f, count) <= vectors;
        if (probe->variadic) vectors = (uint32_t)ir_value(f, count);
    }
    for (uint32_t i = 0; i < (is_private ? abi->param_count : abi->integer_count + vectors); i++) {
        Slot slot = lift_probe_slot(fl, abi->params[i]);
        if (!lift_may_pass(fl, callee, slot.reg)) continue;
        Ref value = ssa_get(fl->l.ssa, slot.reg);
        if (ir_op(f, value) == OP_UNDEF || lift_is_bookkeeping(fl, value)) continue;
        bool counted = probe->variadic && slot.kind == SLOT_VECTOR && i < abi->integer_count + vectors;
        slot.deliberate = counted || unread >> slot.reg & 1;
        /* On some path it may still point at the arguments, which would then seem to escape. */
        if (fl->keeps_argument_pointer && !slot.deliberate && slot.reg == (f->word == 8 ? R_10 : R_CX)) continue;
        VEC_PUSH(f->arena, params, slot);
    }
}

/* A result on the x87 stack has to be popped even if it is not wanted. */
static bool discards_x87_result(const FunctionLifter *fl) {
    for (uint32_t i = fl->at + 1; i < MIN(fl->at + RESULT_LOOKAHEAD, fl->ranges[fl->block].end); i++) {
        const Insn *insn = &fl->insns.at[i];
        if (insn->flow != FLOW_NEXT) break;
        if (insn->mnemonic == ZYDIS_MNEMONIC_FSTP) return insn->operands[0].reg == ZYDIS_REGISTER_ST0;
        if (insn->writes >> R_ST0 & 1) break;
    }
    return false;
}

static bool is_set_for_call(const FunctionLifter *fl, uint32_t place) {
    return ssa_unread(fl->l.ssa).on_every_path >> fl->abi->params[place].reg & 1;
}

static Slot *param_in(const SlotVec *params, Register reg) {
    uint32_t index = abi_find(params->at, params->count, reg);
    return index < params->count ? &params->at[index] : NULL;
}

/* Microsoft x64 passes an unnamed double in both registers of its position. C does that by itself for a callee that
 * is declared variadic, and any other such callee reads the integer register. */
static void choose_among_twins(FunctionLifter *fl, const SlotVec *params, bool is_declared) {
    const Abi *abi = fl->abi;
    for (uint32_t position = 0; position < abi->integer_count; position++) {
        Slot *integer = param_in(params, abi->params[position].reg), *vector = param_in(params, R_XMM0 + position);
        if (!integer || !vector ||
            ssa_get(fl->l.ssa, integer->reg) != ir_resize(fl->l.f, 64, ssa_get(fl->l.ssa, vector->reg)))
            continue;
        vector->deliberate = is_declared;
        integer->deliberate = !is_declared;
    }
}

static Ref loaded_from(const Func *f, Ref value) {
    int64_t offset;
    return ir_op(f, value) == OP_LOAD ? ir_base(f, ir_input(f, value, 0), &offset) : 0;
}

/* A virtual call reads ecx to find its target, so it does not look set for the call. COM pushes the object instead. */
static void find_this(FunctionLifter *fl, const SlotVec *params, Ref target, Ref arguments, bool pops_all) {
    const Func *f = fl->l.f;
    Slot *slot = param_in(params, R_CX);
    if (!slot || !pops_all) return;
    int64_t offset;
    Ref object = ssa_get(fl->l.ssa, R_CX);
    slot->deliberate |= loaded_from(f, loaded_from(f, target)) == ir_base(f, object, &offset) &&
                        ssa_peek(fl->l.ssa, arguments, fl->l.word) != object;
}

static uint32_t home_stack_words(FunctionLifter *fl, const SlotVec *params, Ref arguments, bool is_tail,
                                 bool sees_callee) {
    uint32_t last = fl->abi->integer_count - 1;
    if (is_tail) return stack_words(fl, ir_with(fl->l.f, OP_ADD, arguments, fl->abi->home), true, true, sees_callee);
    bool registers_full = param_in(params, fl->abi->params[last].reg) || param_in(params, R_XMM0 + last);
    return registers_full || sees_callee ? lift_outgoing_words(fl, arguments) : 0;
}

const Signature *lift_probe(FunctionLifter *fl, const FunctionFacts *callee, Ref target, Ref arguments, bool is_tail) {
    const Abi *abi = fl->abi;
    Arena *a = fl->l.f->arena;
    const Shape *shape = callee ? callee->shape : NULL;
    Signature *probe = NEW(a, Signature, 1);
    Slot param_room[2 * MOST_REGISTER_PARAMS], result_room[RESULT_PLACES];
    SlotVec params = {param_room, 0, COUNT_OF(param_room)}, results = {result_room, 0, RESULT_PLACES};
    bool registers_full = !abi->integer_count || is_set_for_call(fl, abi->integer_count - 1) ||
                          is_set_for_call(fl, abi->integer_count + abi->vector_count - 1);
    add_register_params(fl, &params, probe, shape);
    uint32_t pops = is_tail ? fl->shape->pops : map_get(&fl->shape->site_pops, fl->l.insn->address);
    uint32_t words = abi->home ? home_stack_words(fl, &params, arguments, is_tail, shape)
                               : stack_words(fl, arguments, is_tail, registers_full, shape);
    if (abi->by_position) choose_among_twins(fl, &params, shape || (callee && callee->prototype));
    if (abi->callee_may_pop && !is_tail && (pops || (shape && shape->pops)))
        words = (shape ? shape->pops : pops) / abi->word;
    if (abi->callee_may_pop && !shape) find_this(fl, &params, target, arguments, pops || !words);
    for (uint32_t i = 0; i < words; i++)
        VEC_PUSH(a, &params, (Slot){ON_STACK, SLOT_INTEGER, 8 * abi->word, abi_stack_offset(abi, i)});

    /* After the link, this is a call that the first phase found unreachable; the commonest result has to do. */
    for (uint32_t i = 0; i < (fl->probing ? abi->result_count : 1); i++) {
        Slot slot = lift_probe_slot(fl, abi->results[i]);
        slot.deliberate = i == RESULT_STACKED_FLOAT && !shape && !is_tail && discards_x87_result(fl);
        bool possible = shape ? shape->clobbers >> slot.reg & 1 : i != RESULT_PRIVATE || abi->platform == PLATFORM_GO;
        if (possible) VEC_PUSH(a, &results, slot);
    }
    const Signature *declared = callee && callee->prototype ? callee->signature : NULL;
    *probe = (Signature){COPY(a, params.at, params.count),
                         params.count,
                         params.count,
                         declared ? declared->results : COPY(a, results.at, results.count),
                         declared ? declared->result_count : results.count,
                         .variadic = probe->variadic,
                         .pops = (uint16_t)pops,
                         .is_probe = true};
    return probe;
}
