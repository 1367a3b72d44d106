/* The Microsoft x64 convention gives a callee four words above its return address, where it may store its register
 * arguments. Further arguments follow them, in an area that the caller's prologue reserves once for all its calls. */
#include "x86/lift_function.h"
#include "x86/trail.h"

enum { MOST_OUTGOING_WORDS = 128, BLOCK_LOOKAHEAD = 8 };

/* Which registers hold a frame address, and the constant that was last put in rax. */
typedef struct {
    RegSet known;
    int32_t offsets[R_XMM0];
    int32_t constant;
    bool is_reached, is_in_funclet;
} Pointers;

typedef struct {
    Arena *arena;
    VEC(int32_t) read; /* offsets that are loaded, or whose address is taken */
    bool has_handlers;
    int32_t bottom; /* the least stack pointer at a call */
} Survey;

static bool is_known(const Pointers *p, Register reg) { return reg < R_XMM0 && p->known >> reg & 1; }
static int32_t plus(int32_t offset, int64_t distance) { return (int32_t)((uint32_t)offset + (uint32_t)distance); }

static bool only_stores(const Insn *insn) {
    if (insn->operands[0].kind != OPERAND_MEMORY || insn->index) return false;
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_AND: return insn->operands[1].kind == OPERAND_IMMEDIATE && !insn->immediate;
    case ZYDIS_MNEMONIC_OR: return insn->operands[1].kind == OPERAND_IMMEDIATE && insn->immediate == -1;
    case ZYDIS_MNEMONIC_FSTP: return true;
    default: return insn->operand_count > 1 && !insn->flags_written && insn->mnemonic != ZYDIS_MNEMONIC_XCHG;
    }
}

/* Arguments are stored through the stack pointer. A -2 is what C++ leaves in a word for its run-time's use. */
static bool is_local_store(const Insn *insn, bool has_handlers) {
    if (insn->operands[0].kind != OPERAND_MEMORY || !has_handlers) return false;
    return insn_register(insn->base) == R_BP || (insn->operand_bits == 64 && insn->immediate == -2);
}

/* False if the instruction leaves no frame address in `to`. */
static bool computes_pointer(const Pointers *p, const Insn *insn, Register to, int32_t *offset) {
    Register from = insn->mnemonic == ZYDIS_MNEMONIC_LEA ? insn_register(insn->base) : operand_register(insn, 1);
    bool by_constant = insn->operands[1].kind == OPERAND_IMMEDIATE;
    if (insn->mnemonic == ZYDIS_MNEMONIC_LEA || insn->mnemonic == ZYDIS_MNEMONIC_MOV) {
        *offset = is_known(p, from) ? plus(p->offsets[from], insn->displacement) : 0;
        return is_known(p, from) && !insn->index;
    }
    if (to != R_SP || !is_known(p, R_SP) || !(by_constant || (from == R_AX && p->constant))) return false;
    int64_t amount = by_constant ? insn->immediate : p->constant;
    *offset = insn->mnemonic == ZYDIS_MNEMONIC_AND
                  ? (int32_t)(p->offsets[R_SP] & amount)
                  : plus(p->offsets[R_SP], insn->mnemonic == ZYDIS_MNEMONIC_SUB ? -amount : amount);
    return true;
}

static void survey_instruction(Survey *s, Pointers *p, const Insn *insn) {
    Register to = operand_register(insn, 0), from = operand_register(insn, 1), base = insn_register(insn->base);
    bool sets_frame = to == R_SP || (to == R_BP && insn->mnemonic == ZYDIS_MNEMONIC_LEA && !insn->index);
    if (is_known(p, base) && !sets_frame && (!only_stores(insn) || is_local_store(insn, s->has_handlers)))
        VEC_PUSH(s->arena, &s->read, plus(p->offsets[base], insn->displacement));
    if (from == R_BP && is_known(p, R_BP) && to != R_SP && insn->mnemonic != ZYDIS_MNEMONIC_XOR)
        VEC_PUSH(s->arena, &s->read, p->offsets[R_BP]);
    if (insn->flow == FLOW_CALL) {
        if (is_known(p, R_SP) && !p->is_in_funclet) s->bottom = MIN(s->bottom, p->offsets[R_SP]);
        p->known &= bit_at(R_SP) | bit_at(R_BP);
    } else if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH || insn->mnemonic == ZYDIS_MNEMONIC_POP) {
        p->offsets[R_SP] = plus(p->offsets[R_SP], insn->mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8);
        p->known &= ~insn->writes | bit_at(R_SP);
    } else {
        int32_t offset = 0;
        bool is_pointer = to < R_XMM0 && insn->writes >> to & 1 && computes_pointer(p, insn, to, &offset);
        p->known = (p->known & ~insn->writes) | (is_pointer ? bit_at(to) : 0);
        if (is_pointer) p->offsets[to] = offset;
        if (insn->writes >> R_AX & 1) p->constant = insn->mnemonic == ZYDIS_MNEMONIC_MOV ? (int32_t)insn->immediate : 0;
    }
}

/* What the unwinder and the funclets that it enters use of the frame is no argument either. */
static void survey_unwinding(Survey *s, Pointers *p, FrameAnchor anchor, const Unwinding *step) {
    bool knows_frame = is_known(p, anchor.reg) && !anchor.is_saved_there;
    int32_t frame = knows_frame ? plus(p->offsets[anchor.reg], anchor.offset) : 0;
    if (knows_frame && (step->kind == UNWIND_DESTROYS || step->kind == UNWIND_DESTROYS_POINTEE))
        VEC_PUSH(s->arena, &s->read, plus(frame, step->offset));
    if (step->kind == UNWIND_ENTERS) {
        p->known = (p->known & ~bit_at(R_DX)) | (knows_frame ? bit_at(R_DX) : 0);
        p->offsets[R_DX] = frame;
    }
    p->is_in_funclet = step->kind == UNWIND_ENTERS;
}

/* A function never reads its outgoing arguments or takes their address, so they end where the first local is. */
void lift_survey_outgoing(FunctionLifter *fl) {
    const Shape *shape = fl->shape;
    Survey s = {fl->l.f->arena, .has_handlers = shape->unwindings.count};
    Pointers *entering = NEW(s.arena, Pointers, fl->shape->blocks.count);
    entering[0] = (Pointers){bit_at(R_SP), {[R_SP] = -8}, .is_reached = true};
    U32Vec pending = {0};
    VEC_PUSH(s.arena, &pending, 0);
    while (pending.count) {
        uint32_t b = VEC_POP(&pending);
        Pointers p = entering[b];
        uint32_t unwinding = shape->blocks.at[b].unwinding;
        if (unwinding) survey_unwinding(&s, &p, shape->funclet_frame, &shape->unwindings.at[unwinding - 1]);
        for (uint32_t i = fl->ranges[b].first; i < fl->ranges[b].end; i++) survey_instruction(&s, &p, &fl->insns.at[i]);
        for (uint32_t i = 0; i < fl->shape->blocks.at[b].edge_count; i++) {
            uint32_t next = lift_edge(fl, &fl->shape->blocks.at[b], i) - 1;
            if (entering[next].is_reached) continue;
            entering[next] = p;
            VEC_PUSH(s.arena, &pending, next);
        }
    }
    fl->outgoing_start = s.has_handlers ? s.bottom : INT32_MIN;
    fl->outgoing_end = -8;
    VEC_EACH (offset, &s.read)
        if (*offset >= (int64_t)s.bottom + fl->abi->home) fl->outgoing_end = MIN(fl->outgoing_end, *offset);
}

static Ref outgoing_word(FunctionLifter *fl, Ref arguments, uint32_t index) {
    return ir_with(fl->l.f, OP_ADD, arguments, fl->abi->home + 8 * (uint64_t)index);
}

uint32_t lift_outgoing_words(FunctionLifter *fl, Ref arguments) {
    const Func *f = fl->l.f;
    if (ir_op(f, arguments) == OP_FRAME && ir_offset(f, arguments) < fl->outgoing_start) return 0;
    int64_t offset;
    ir_base(f, arguments, &offset);
    /* Under an allocation, all that lies below the block is for arguments. */
    int64_t room = ir_op(f, arguments) == OP_FRAME ? (int64_t)fl->outgoing_end - ir_offset(f, arguments) : -offset;
    uint32_t words = 0;
    for (uint32_t i = 0; i < MOST_OUTGOING_WORDS && fl->abi->home + 8 * (int64_t)i < room && i <= words + 1; i++) {
        Op op = ir_op(f, ssa_peek(fl->l.ssa, outgoing_word(fl, arguments, i), 1));
        if (ir_op(f, ssa_peek(fl->l.ssa, outgoing_word(fl, arguments, i), 8)) == OP_GUARD) break;
        if (op != OP_NONE && op != OP_UNDEF) words = i + 1;
    }
    return words;
}

void lift_forget_outgoing(FunctionLifter *fl, Ref arguments) {
    uint32_t words = lift_outgoing_words(fl, arguments);
    if (words) ssa_forget(fl->l.ssa, outgoing_word(fl, arguments, 0), 8 * words);
}

int64_t lift_room_under_allocation(const FunctionLifter *fl) {
    uint32_t end = fl->abi->home ? MIN(fl->at + BLOCK_LOOKAHEAD, fl->ranges[fl->block].end) : 0;
    for (uint32_t i = fl->at + 1; i < end && !(fl->insns.at[i].writes >> R_SP & 1); i++)
        if (lift_copies_stack_pointer(&fl->insns.at[i])) return MAX(fl->insns.at[i].displacement, 0);
    return 0;
}

bool lift_skips_variadic_spill(FunctionLifter *fl) {
    const Signature *signature = fl->l.f->signature;
    const Insn *insn = fl->l.insn;
    if (!signature || !signature->variadic || insn->mnemonic != ZYDIS_MNEMONIC_MOV ||
        insn->operands[0].kind != OPERAND_MEMORY)
        return false;
    uint32_t position = abi_find(fl->abi->params, fl->abi->integer_count, operand_register(insn, 1));
    if (position < signature->named_count || position >= fl->abi->integer_count) return false;
    return lift_address(&fl->l) == lift_frame(fl, (int32_t)(8 * position)) &&
           lift_read(&fl->l, 1) == ir_leaf(fl->l.f, OP_PARAM, 64, position);
}
