/* Before the link, nothing says what a call takes. Its probe lists every place that holds something, with what the
 * code around the call suggests, and the link keeps those that matter. */
#include "x86/lift_function.h"

enum { MOST_PEEKED_WORDS = 64, MOST_ARGUMENT_BYTES = 1 << 14, RESULT_LOOKAHEAD = 12 };

typedef VEC(Slot) SlotVec;

static bool is_stack_pointer(const Operand *operand) {
    return operand->kind == OPERAND_REGISTER && insn_register(operand->reg) == R_SP;
}

/* What the instructions since the previous call did to the top of the stack. */
typedef struct {
    bool pushed, lowered, stored, stored_extended, copied;
} Preparation;

static Preparation preparation(const FunctionLifter *fl) {
    Preparation seen = {0};
    for (uint32_t i = fl->at; i-- > fl->ranges[fl->block].first;) {
        const Insn *insn = &fl->insns.at[i];
        if (insn->flow == FLOW_CALL) break;
        seen.pushed |= insn->mnemonic == ZYDIS_MNEMONIC_PUSH && i >= fl->prologue_end;
        seen.lowered |= lift_bytes_raised(insn) < 0 && i >= fl->prologue_end;
        seen.stored |=
            insn->operands[0].kind == OPERAND_MEMORY && insn_register(insn->base) == R_SP && !insn->displacement;
        seen.stored_extended |= seen.stored && insn->mnemonic == ZYDIS_MNEMONIC_FSTP;
        seen.copied |= insn->mnemonic == ZYDIS_MNEMONIC_MOV && is_stack_pointer(&insn->operands[1]) &&
                       insn_register(insn->operands[0].reg) != R_BP;
    }
    return seen;
}

/* How many bytes the code takes off the stack soon after the call. */
static uint32_t bytes_released(const FunctionLifter *fl) {
    for (uint32_t i = fl->at + 1; i < MIN(fl->at + RESULT_LOOKAHEAD, fl->ranges[fl->block].end); i++) {
        const Insn *insn = &fl->insns.at[i];
        if (insn->flow != FLOW_NEXT) break;
        if (!(insn->writes >> R_SP & 1)) continue;
        int64_t bytes = lift_bytes_raised(insn);
        return bytes > 0 && bytes <= MOST_ARGUMENT_BYTES ? (uint32_t)bytes : 0;
    }
    return 0;
}

static uint32_t stack_words(FunctionLifter *fl, Ref arguments, bool is_tail, bool registers_full, bool sees_callee) {
    Func *f = fl->l.f;
    unsigned word = fl->l.word;
    Preparation seen = is_tail ? (Preparation){0} : preparation(fl);
    bool likely = is_tail || registers_full || seen.pushed || seen.lowered || seen.copied || seen.stored_extended ||
                  (seen.stored && !fl->reads_stack_top);
    if (!likely) return 0;
    /* A struct that is copied into place leaves no direct stores, and one with padding leaves gaps. */
    uint32_t released = is_tail ? 0 : bytes_released(fl) / word, words = 0;
    /* A caller that can see its callee does not store the arguments that it ignores. */
    uint32_t longest_gap = is_tail ? 8 : sees_callee && !seen.pushed ? 2 : word == 8;
    for (uint32_t i = 0; i < MAX(released, MOST_PEEKED_WORDS); i++) {
        Ref value = ssa_peek(fl->l.ssa, ir_with(f, OP_ADD, arguments, (uint64_t)i * word), word);
        if (ir_op(f, value) == OP_GUARD) return words;
        if (value && ir_op(f, value) != OP_UNDEF) words = i + 1;
        if (i >= released && i >= words + longest_gap) break;
    }
    return seen.copied && released ? MAX(words, released) : words;
}

static void add_register_params(FunctionLifter *fl, SlotVec *params, Signature *probe, bool is_private) {
    const Abi *abi = fl->abi;
    Func *f = fl->l.f;
    uint64_t unread = ssa_unread(fl->l.ssa).on_every_path;
    uint32_t vectors = abi->vector_count;
    if (vectors && unread >> R_AX & 1) {
        Ref count = ir_resize(f, 8, ssa_get(fl->l.ssa, R_AX));
        probe->variadic = ir_is_const(f, count) && ir_value(f, count) <= vectors;
        if (probe->variadic) vectors = (uint32_t)ir_value(f, count);
    }
    for (uint32_t i = 0; i < (is_private ? abi->param_count : abi->integer_count + vectors); i++) {
        Slot slot = lift_probe_slot(fl, abi->params[i]);
        Ref value = ssa_get(fl->l.ssa, slot.reg);
        if (ir_op(f, value) == OP_UNDEF || lift_is_bookkeeping(fl, value)) continue;
        bool counted = probe->variadic && slot.kind == SLOT_VECTOR && i < abi->integer_count + vectors;
        slot.deliberate = counted || unread >> slot.reg & 1;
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

const Signature *lift_probe(FunctionLifter *fl, const FunctionFacts *callee, Ref arguments, bool is_tail) {
    const Abi *abi = fl->abi;
    Arena *a = fl->l.f->arena;
    const Shape *shape = callee ? callee->shape : NULL;
    Signature *probe = NEW(a, Signature, 1);
    SlotVec params = {0}, results = {0};
    VEC_RESERVE(a, &params, 8);
    VEC_RESERVE(a, &results, RESULT_PLACES);
    bool registers_full = !abi->integer_count || is_set_for_call(fl, abi->integer_count - 1) ||
                          is_set_for_call(fl, abi->integer_count + abi->vector_count - 1);
    add_register_params(fl, &params, probe, shape && fl->probing);
    uint32_t words = stack_words(fl, arguments, is_tail, registers_full, shape);
    for (uint32_t i = 0; i < words; i++)
        VEC_PUSH(a, &params, (Slot){ON_STACK, SLOT_INTEGER, 8 * abi->word, (int32_t)(i * abi->word)});

    /* After the link, this is a call that the first phase found unreachable; the commonest result has to do. */
    for (uint32_t i = 0; i < (fl->probing ? RESULT_PLACES : 1); i++) {
        Slot slot = lift_probe_slot(fl, abi->results[i]);
        slot.deliberate = i == RESULT_STACKED_FLOAT && !shape && !is_tail && discards_x87_result(fl);
        bool possible = shape ? shape->clobbers >> slot.reg & 1 : i != RESULT_PRIVATE;
        if (possible) VEC_PUSH(a, &results, slot);
    }
    const Signature *declared = callee && callee->prototype ? callee->signature : NULL;
    *probe =
        (Signature){params.at,
                    params.count,
                    params.count,
                    declared ? declared->results : results.at,
                    declared ? declared->result_count : results.count,
                    .variadic = probe->variadic,
                    .pops = (uint16_t)(is_tail ? fl->shape->pops : map_get(&fl->shape->site_pops, fl->l.insn->address)),
                    .is_probe = true};
    return probe;
}
