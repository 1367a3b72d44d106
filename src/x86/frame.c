#include "x86/frame.h"

#include "base/bits.h"
#include "x86/idioms.h"

enum {
    CALL_ALIGNMENT = 16,
    PROBE_REACH = 16,        /* steps from where the size is set to where the stack is lowered */
    LONGEST_ARGUMENTS = 128, /* steps that set up one call */
    CLEANUP_REACH = 6,
    HIDDEN_POINTER = 4,   /* what an i386 function pops when it returns a struct */
    MOST_POPPED = 1024,   /* by a stdcall function that we would believe in */
    GOT_ADD_DISTANCE = 32 /* from where the program counter is taken to the add that turns it into the GOT's address */
};

static StackPlace moved(StackPlace place, int64_t by) {
    return (StackPlace){place.origin, (int32_t)((uint32_t)place.offset + (uint32_t)by)};
}

static StackPlace place_in(const Frame *frame, Register reg) {
    return reg == R_SP ? frame->top : reg == R_BP ? frame->base : (StackPlace){0};
}

StackPlace frame_operand(const Frame *frame, const Insn *insn) {
    if (insn->index || insn->segment) return (StackPlace){0};
    Register base = insn_register(insn->base);
    return moved(base && base == frame->locals ? (StackPlace){ORIGIN_LOCALS} : place_in(frame, base),
                 insn->displacement);
}

bool frame_is_misaligned(const Frame *frame, unsigned word) {
    /* Much i386 code promises only four bytes. */
    return word == 8 && frame->top.origin == ORIGIN_ENTRY && ((uint32_t)frame->top.offset + word) % CALL_ALIGNMENT;
}

/* The stack address that the instruction leaves in its first operand. */
static StackPlace computed_place(const Frame *frame, const Insn *insn) {
    StackPlace old = place_in(frame, operand_register(insn, 0));
    bool by_constant = insn->operands[1].kind == OPERAND_IMMEDIATE;
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_MOV: return place_in(frame, operand_register(insn, 1));
    case ZYDIS_MNEMONIC_LEA: return frame_operand(frame, insn);
    case ZYDIS_MNEMONIC_ADD: return by_constant ? moved(old, insn->immediate) : (StackPlace){0};
    case ZYDIS_MNEMONIC_SUB: return by_constant ? moved(old, -insn->immediate) : (StackPlace){0};
    default: return (StackPlace){0};
    }
}

/* The constant in eax, if a call that probes the stack for that size is this step or just before it; otherwise 0. */
static int64_t probed_size(const Trail *trail, const Step *step) {
    bool is_probed = false;
    for (unsigned walked = 0; walked < PROBE_REACH; walked++, step = &trail->steps.at[step->from]) {
        is_probed |= step->helper == HELPER_PROBES || step->helper == HELPER_ALLOCATES;
        if (step->insn.writes & bit_at(R_AX))
            return is_probed && step->insn.mnemonic == ZYDIS_MNEMONIC_MOV ? step->insn.immediate : 0;
        if (step->from == NO_STEP) break;
    }
    return 0;
}

static StackPlace top_after(const Trail *trail, const Frame *frame, const Step *step, unsigned word) {
    const Insn *insn = &step->insn;
    if (step->helper == HELPER_BUILDS_FRAME) return (StackPlace){0};
    if (step->helper == HELPER_LEAVES_FRAME) return moved(frame->base, word);
    if (step->helper == HELPER_ALLOCATES || (insn->mnemonic == ZYDIS_MNEMONIC_SUB && operand_register(insn, 1) == R_AX))
        return probed_size(trail, step) ? moved(frame->top, -probed_size(trail, step)) : (StackPlace){0};
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return moved(frame->top, insn_pushes_pc(insn) ? -(int)word : step->pops);
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ: return moved(frame->top, -(insn->operand_bits / 8));
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
        return operand_register(insn, 0) == R_SP ? (StackPlace){0} : moved(frame->top, insn->operand_bits / 8);
    case ZYDIS_MNEMONIC_RET: return moved(frame->top, word); /* where it is a jump in disguise */
    case ZYDIS_MNEMONIC_LEAVE: return moved(frame->base, word);
    default: return computed_place(frame, insn);
    }
}

static uint8_t got_after(const Image *image, const Insn *insn, uint8_t before) {
    uint8_t kept = before & ~insn->writes;
    Register to = operand_register(insn, 0);
    if (to > R_DI) return kept;
    Register from = operand_register(insn, 1);
    bool copies = insn->mnemonic == ZYDIS_MNEMONIC_MOV && from <= R_DI && before & bit_at(from);
    bool makes = insn->mnemonic == ZYDIS_MNEMONIC_ADD && insn->operands[1].bits == 32 &&
                 insn->operands[1].kind == OPERAND_IMMEDIATE &&
                 (uint32_t)(insn->address + (uint64_t)insn->immediate - image->got) <= GOT_ADD_DISTANCE;
    return copies || makes ? kept | bit_at(to) : kept;
}

Frame frame_after(const Trail *trail, uint32_t index, Frame before) {
    const Step *step = &trail->steps.at[index];
    const Insn *insn = &step->insn;
    const Image *image = trail->image;
    Frame after = before;
    if (insn->writes & bit_at(R_SP)) {
        after.top = top_after(trail, &before, step, image->word);
        if (!after.top.origin) after.top = (StackPlace){ORIGIN_FIRST_STEP + index, 0};
        after.was_built |= !frame_is_empty(&after);
    }
    if (insn->writes & bit_at(R_BP)) after.base = computed_place(&before, insn);
    Register locals = image->word == 4 ? R_SI : R_BX;
    if (insn->writes & bit_at(locals))
        after.locals = insn->mnemonic == ZYDIS_MNEMONIC_MOV && operand_register(insn, 1) == R_SP &&
                               before.base.origin && before.top.origin != before.base.origin
                           ? locals
                           : 0;
    if (step->helper == HELPER_BUILDS_FRAME) after.base = (StackPlace){ORIGIN_ENTRY, -(int32_t)image->word};
    if (image->word == 4 && image->got) after.got = got_after(image, insn, before.got);
    return after;
}

/* The balance is a system of equations "origin x = origin y + constant", solved by union-find with offsets. Each call
 * in doubt starts an origin of its own, and what it pops is the distance between the origins on its two sides. */
typedef struct {
    Trail *trail;
    Frame *frames;     /* before each step */
    StackPlace *links; /* origin -> what it equals; ORIGIN_NONE for a root */
    int8_t *phases;    /* root -> 1 + its address modulo CALL_ALIGNMENT, or 0 */
    U32Vec open;       /* the calls in doubt */
    bool enclosed, guessed;
    Balance result;
} Solver;

static StackPlace resolve(Solver *s, StackPlace place) {
    while (s->links[place.origin].origin) {
        StackPlace *link = &s->links[place.origin];
        if (s->links[link->origin].origin) *link = moved(s->links[link->origin], link->offset);
        place = moved(*link, place.offset);
    }
    return place;
}

static void equate(Solver *s, StackPlace x, StackPlace y) {
    x = resolve(s, x);
    y = resolve(s, y);
    if (x.origin > y.origin) s->links[x.origin] = moved(y, -(int64_t)x.offset);
    if (x.origin < y.origin) s->links[y.origin] = moved(x, -(int64_t)y.offset);
}

/* Whether what follows the call may belong to other code: a function, or a block that is also jumped to. */
static bool may_not_return(const Trail *trail, const Step *call) {
    if (call->traits & (CALL_MUST_RETURN | CALL_GIVES_PC)) return false;
    if (call->traits & CALL_BEFORE_SEAM) return true;
    const Step *next = &trail->steps.at[call->next];
    while (!next->arrival && next->next != NO_STEP && insn_is_padding(&next->insn)) next = &trail->steps.at[next->next];
    return next->arrival;
}

static bool is_open(const Trail *trail, const Step *step) {
    return step->insn.flow == FLOW_CALL && step->next != NO_STEP && !insn_pushes_pc(&step->insn) && !step->helper &&
           (step->traits & CALL_POPS_UNKNOWN || may_not_return(trail, step));
}

static StackPlace top_after_call(uint32_t index) { return (StackPlace){ORIGIN_FIRST_STEP + index, 0}; }

static Frame solver_frame_after(const Solver *s, uint32_t index) {
    Frame after = frame_after(s->trail, index, s->frames[index]);
    if (is_open(s->trail, &s->trail->steps.at[index])) after.top = top_after_call(index);
    return after;
}

/* With alloca, paths may meet with different stack pointers. It needs a frame pointer, and reads the stack pointer. */
static bool may_use_alloca(const Trail *trail) {
    VEC_EACH (step, &trail->steps) {
        const Insn *insn = &step->insn;
        bool reads = operand_register(insn, 1) == R_SP ||
                     (insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn_register(insn->base) == R_SP);
        if (reads && step->frame.base.origin) return true;
    }
    return false;
}

static void gather_equations(Solver *s, bool paths_agree) {
    const Trail *trail = s->trail;
    for (uint32_t i = 0; i < trail->steps.count; i++) {
        const Step *step = &trail->steps.at[i];
        s->frames[i] = i ? solver_frame_after(s, step->from) : frame_on_entry();
        if (is_open(trail, step)) VEC_PUSH(trail->arena, &s->open, i);
    }
    for (uint32_t i = 0; i < trail->steps.count; i++) {
        const Step *step = &trail->steps.at[i];
        if (step->end == END_RETURN) equate(s, s->frames[i].top, frame_on_entry().top);
        if (!paths_agree || !step->insn.length) continue;
        for (uint32_t other = step->arrival; other; other = trail->arrivals.at[other - 1].arrival)
            equate(s, s->frames[i].top, solver_frame_after(s, trail->arrivals.at[other - 1].from).top);
    }
}

static bool note_phase(Solver *s, StackPlace aligned) {
    aligned = resolve(s, aligned);
    int8_t phase = (int8_t)(1 + (-(uint32_t)aligned.offset) % CALL_ALIGNMENT);
    if (!s->phases[aligned.origin]) s->phases[aligned.origin] = phase;
    return s->phases[aligned.origin] == phase;
}

/* What a call pops if the stack is aligned at it and at the calls after it. */
static unsigned pops_by_alignment(Solver *s, uint32_t call) {
    StackPlace after = resolve(s, top_after_call(call));
    return s->phases[after.origin] ? (s->phases[after.origin] - 1 + (uint32_t)after.offset) % CALL_ALIGNMENT : 0;
}

/* Whether a push saves a register that the function has not yet written, or builds the frame. */
static bool saves_register(const Trail *trail, const Step *push) {
    Register reg = operand_register(&push->insn, 0);
    if (reg != R_BX && (reg < R_BP || reg > R_DI)) return false;
    const Step *step = push;
    for (unsigned walked = 0; step->from != NO_STEP && walked < LONGEST_ARGUMENTS; walked++) {
        step = &trail->steps.at[step->from];
        if (step->insn.writes & bit_at(reg) && !insn_is_padding(&step->insn)) return false;
    }
    return step->from == NO_STEP;
}

/* The bytes that were pushed before a call, and that no call in between has taken. */
static int64_t bytes_pushed(const Trail *trail, const Step *step) {
    int64_t pushed = 0, most = 0;
    for (unsigned walked = 0; step->from != NO_STEP && walked < LONGEST_ARGUMENTS; walked++) {
        step = &trail->steps.at[step->from];
        const Insn *insn = &step->insn;
        if (!(insn->writes & bit_at(R_SP))) continue;
        if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH && !saves_register(trail, step))
            pushed += 4;
        else if (insn->flow == FLOW_CALL && (step->helper == HELPER_CHECKS || step->pops || !pushed))
            pushed -= step->pops;
        else
            break;
        most = MAX(most, pushed);
    }
    return most;
}

/* On Windows a callee pops its arguments, unless the caller is seen to. GCC stores them, and makes their room again. */
static unsigned pops_by_habit(const Trail *trail, uint32_t call) {
    int64_t pushed = bytes_pushed(trail, &trail->steps.at[call]);
    const Step *step = &trail->steps.at[call];
    for (unsigned walked = 0; step->next != NO_STEP && walked < CLEANUP_REACH; walked++) {
        step = &trail->steps.at[step->next];
        const Insn *insn = &step->insn;
        Register reg = operand_register(insn, 0);
        if (insn->flow != FLOW_NEXT) break;
        if (!(insn->writes & bit_at(R_SP))) continue;
        if (!pushed)
            return insn->mnemonic == ZYDIS_MNEMONIC_SUB && insn->immediate <= UINT8_MAX
                       ? (unsigned)insn->immediate & 0xfc
                       : 0;
        if (insn->mnemonic == ZYDIS_MNEMONIC_ADD ||
            (insn->mnemonic == ZYDIS_MNEMONIC_POP && (reg == R_CX || reg == R_DX)))
            return 0;
        break;
    }
    return pushed <= UINT8_MAX ? (unsigned)pushed : 0;
}

/* A frame pointer hides a wrong stack pointer from the return, so there the alignment is the only evidence. */
static uint8_t *guess_pops(Solver *s) {
    const Trail *trail = s->trail;
    uint8_t *guesses = NEW(trail->arena, uint8_t, s->open.count);
    if (trail->image->platform == PLATFORM_WINDOWS) {
        for (uint32_t i = 0; i < s->open.count; i++)
            if (trail->steps.at[s->open.at[i]].traits & CALL_POPS_UNKNOWN)
                guesses[i] = (uint8_t)pops_by_habit(trail, s->open.at[i]);
        return guesses;
    }
    bool aligned = note_phase(s, moved(frame_on_entry().top, trail->image->word));
    for (uint32_t i = 0; aligned && i < trail->steps.count; i++)
        if (trail->steps.at[i].traits & CALL_EXTERNAL && trail->steps.at[i].next != NO_STEP)
            aligned = note_phase(s, s->frames[i].top);
    for (uint32_t i = 0; aligned && i < s->open.count; i++) {
        const Step *call = &trail->steps.at[s->open.at[i]];
        if (!(call->traits & CALL_POPS_UNKNOWN)) continue;
        guesses[i] = (uint8_t)pops_by_alignment(s, s->open.at[i]);
        aligned = guesses[i] == 0 || guesses[i] == HIDDEN_POINTER || may_not_return(trail, call);
        if (guesses[i] != HIDDEN_POINTER) guesses[i] = 0;
    }
    return aligned ? guesses : memset(guesses, 0, s->open.count);
}

static void set_pops(Solver *s, Step *call, int64_t pops) {
    s->result.changed_pops |= call->pops != pops;
    call->pops = (uint16_t)pops;
}

/* Explains the distance between the stack pointers on the two sides of a call. False if it is not yet known. */
static bool settle(Solver *s, uint32_t index) {
    StackPlace before = resolve(s, s->frames[index].top), after = resolve(s, top_after_call(index));
    if (before.origin != after.origin) return false;
    Step *call = &s->trail->steps.at[index];
    int64_t distance = (int64_t)after.offset - before.offset;
    bool unknown = call->traits & CALL_POPS_UNKNOWN;
    bool is_usual = distance == 0 || distance == HIDDEN_POINTER;
    bool is_windows = s->trail->image->platform == PLATFORM_WINDOWS;
    bool is_stdcall = (s->enclosed || is_windows) && distance > 0 && distance <= MOST_POPPED && distance % 4 == 0;
    bool doubtful = may_not_return(s->trail, call);
    bool may_be_bad_guess = s->guessed && (is_windows || llabs(distance - call->pops) == HIDDEN_POINTER);
    if (unknown && (is_usual || (is_stdcall && (!doubtful || is_windows))))
        set_pops(s, call, distance);
    else if (doubtful && distance != call->pops && !may_be_bad_guess)
        VEC_PUSH(s->trail->arena, &s->result.dead_ends, index);
    return true;
}

Balance frame_balance(Trail *trail, bool enclosed) {
    Arena *a = trail->arena;
    uint32_t origins = ORIGIN_FIRST_STEP + trail->steps.count;
    Solver s = {trail, NEW(a, Frame, trail->steps.count), NEW(a, StackPlace, origins), NEW(a, int8_t, origins),
                .enclosed = enclosed};
    gather_equations(&s, !may_use_alloca(trail));
    const uint8_t *guesses = guess_pops(&s);
    bool *settled = NEW(a, bool, s.open.count);
    for (uint32_t i = 0; i < s.open.count; i++) settled[i] = settle(&s, s.open.at[i]);

    /* The likeliest assumptions go first, so that whatever does not add up is laid to the least likely. */
    enum { SHOWN_BY_ALIGNMENT, SURE_TO_RETURN, DOUBTFUL };
    for (int rank = SHOWN_BY_ALIGNMENT; rank <= DOUBTFUL; rank++) {
        for (uint32_t i = 0; i < s.open.count; i++) {
            uint32_t index = s.open.at[i];
            Step *call = &trail->steps.at[index];
            if (settled[i]) continue;
            if (rank != (guesses[i] ? SHOWN_BY_ALIGNMENT : may_not_return(trail, call) ? DOUBTFUL : SURE_TO_RETURN))
                continue;
            if (settle(&s, index)) continue;
            if (call->traits & CALL_POPS_UNKNOWN) {
                set_pops(&s, call, guesses[i]);
                s.guessed = true;
            }
            equate(&s, top_after_call(index), moved(s.frames[index].top, call->pops));
        }
    }
    return s.result;
}

bool frame_suits_function(const Trail *trail) {
    VEC_EACH (step, &trail->steps) {
        const Frame *frame = &step->frame;
        if (step->insn.mnemonic == ZYDIS_MNEMONIC_LEAVE && !frame->base.origin) return false;
        if (frame->top.origin != ORIGIN_ENTRY) continue;
        if (frame->top.offset > 0) return false;
        bool calls_out = step->insn.flow == FLOW_CALL && (step->traits & CALL_EXTERNAL || step->end == END_STOP);
        if (calls_out && !frame->was_built && (trail->image->platform != PLATFORM_WINDOWS || trail->image->word == 8))
            return false;
    }
    return true;
}
