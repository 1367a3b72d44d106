/* To push and jump is always what a call does, so the only question is whether the code goes back to the address that
 * was pushed. A function's return does, and so do vfork and MSVC's helpers, which pop it first. */
#include "x86/false_calls.h"

#include "base/bits.h"
#include "base/journal.h"
#include "base/text.h"
#include "x86/disguise.h"
#include "x86/frame.h"

enum { STEPS_TO_DROP = 256, MOST_STEPS = 1024, MOST_PATHS = 64, SHORTEST_TEXT = 2 };

/* Where the return address is, on one path. */
typedef struct {
    uint64_t address; /* of the next instruction */
    Frame frame;
    StackPlace slot;
    RegSet holders;
    Insn saved_by;   /* a store of it outside the stack, if this has a length */
    bool is_dropped; /* from where the call put it */
    bool is_pushed;  /* into `slot`, and not just spilled there */
    bool owns_base;  /* the frame pointer is no longer the caller's */
} Path;

typedef struct {
    const Image *image;
    Path paths[MOST_PATHS];
    uint64_t starts[MOST_PATHS];
    unsigned count, steps;
    bool drops, goes_back;
} Search;

static void add_path(Search *s, const Path *path, uint64_t address) {
    for (unsigned i = 0; i < s->count; i++)
        if (s->starts[i] == address) return;
    if (s->count == MOST_PATHS) return;
    s->paths[s->count] = *path;
    s->paths[s->count].address = s->starts[s->count] = address;
    s->count++;
}

static bool is_on_top(const Path *p) { return same_place(p->frame.top, p->slot); }

static bool same_memory(const Insn *x, const Insn *y) {
    return x->base == y->base && x->index == y->index && x->segment == y->segment && x->displacement == y->displacement;
}

static bool holds(const Path *p, const Insn *insn, unsigned operand) {
    Register reg = operand_register(insn, operand);
    if (reg != R_COUNT) return p->holders >> reg & 1;
    if (insn->operands[operand].kind != OPERAND_MEMORY) return false;
    StackPlace place = frame_operand(&p->frame, insn);
    return place.origin ? same_place(place, p->slot) : p->saved_by.length && same_memory(insn, &p->saved_by);
}

static void assign(Path *p, const Insn *insn, unsigned operand, bool is_return_address) {
    Register reg = operand_register(insn, operand);
    if (reg != R_COUNT && is_return_address) p->holders |= bit_at(reg);
    if (insn->operands[operand].kind != OPERAND_MEMORY) return;
    StackPlace place = frame_operand(&p->frame, insn);
    if (!place.origin && is_return_address) p->saved_by = *insn;
    if (!place.origin || !p->is_dropped || !(is_return_address || same_place(place, p->slot))) return;
    p->slot = is_return_address ? place : (StackPlace){0};
    p->is_pushed = insn->mnemonic == ZYDIS_MNEMONIC_XCHG;
}

/* Taking down the caller's frame takes the return address with it. */
static bool leaves_callers_frame(const Path *p, const Insn *insn) {
    bool reads_base =
        insn->mnemonic == ZYDIS_MNEMONIC_LEA ? insn_register(insn->base) == R_BP : operand_register(insn, 1) == R_BP;
    bool is_copy = insn->mnemonic == ZYDIS_MNEMONIC_LEA || insn->mnemonic == ZYDIS_MNEMONIC_MOV;
    return !p->owns_base &&
           (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE || (is_copy && reads_base && operand_register(insn, 0) == R_SP));
}

/* It then leads somewhere else. But a locked addition of zero is a fence. */
static bool moves_return_address(const Path *p, const Insn *insn) {
    bool adds = (insn->mnemonic == ZYDIS_MNEMONIC_ADD || insn->mnemonic == ZYDIS_MNEMONIC_SUB) && insn->immediate;
    return (adds || insn->mnemonic == ZYDIS_MNEMONIC_INC) && insn->operands[0].kind == OPERAND_MEMORY &&
           holds(p, insn, 0);
}

static void execute(const Search *s, Path *p, const Insn *insn) {
    bool first = holds(p, insn, 0), second = holds(p, insn, 1), popped = is_on_top(p);
    bool drops = leaves_callers_frame(p, insn) || moves_return_address(p, insn);
    p->holders &= ~(insn->writes | (insn->flow == FLOW_CALL ? bit_at(R_AX) : 0));
    p->owns_base |= insn->writes >> R_BP & 1;
    if (insn->mnemonic == ZYDIS_MNEMONIC_XCHG) assign(p, insn, 1, first);
    if (insn->mnemonic == ZYDIS_MNEMONIC_XCHG || insn->mnemonic == ZYDIS_MNEMONIC_MOV) assign(p, insn, 0, second);

    Step step = {*insn, .from = NO_STEP};
    p->frame = frame_after(&(Trail){.image = s->image, .steps = {&step, 1}}, 0, p->frame);
    if (drops || (p->frame.top.origin == p->slot.origin && p->frame.top.offset > p->slot.offset)) {
        p->is_dropped = true;
        p->slot = (StackPlace){0};
    }
    if (insn->mnemonic == ZYDIS_MNEMONIC_POP) assign(p, insn, 0, popped);
    if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH && first && p->is_dropped) {
        p->slot = p->frame.top;
        p->is_pushed = true;
    }
}

/* Gives where the path goes on, or 0. */
static uint64_t transfer(Search *s, Path *p, const Insn *before, Insn *insn) {
    uint64_t target = insn_is_direct(insn) ? (uint64_t)insn->immediate : 0;
    switch (insn->flow) {
    case FLOW_NEXT: return insn_end(insn);
    case FLOW_RETURN: s->goes_back |= is_on_top(p); return 0;
    case FLOW_JUMP:
        s->goes_back |= holds(p, insn, 0) || (p->is_pushed && is_on_top(p));
        if (target) add_path(s, p, target);
        return 0;
    case FLOW_BRANCH: {
        uint64_t settled = disguise_branch_destination(before, insn);
        add_path(s, p, settled ? settled : target);
        return settled ? 0 : insn_end(insn);
    }
    case FLOW_CALL:
        if (p->is_dropped && is_on_top(p)) p->slot = (StackPlace){0}; /* it was an argument */
        if (p->is_dropped) return insn_end(insn);
        /* Whether it comes back, and with what stack pointer, is not known; but it may be a false one too. */
        if (!target || !is_on_top(p)) return 0;
        call_make_push(insn);
        return target;
    default: return 0;
    }
}

static void follow(Search *s, Path p) {
    Insn before = {0}, insn;
    while (p.address && !s->goes_back && s->steps++ < (s->drops ? MOST_STEPS : STEPS_TO_DROP)) {
        journal_ask(s->image->journal, ASK_INSTRUCTION, p.address, 0);
        Code code = code_at_address(s->image, p.address);
        if (!code.size || !code_decode_in(code, s->image, &insn)) return;
        p.address = transfer(s, &p, &before, &insn);
        execute(s, &p, &insn);
        s->drops |= p.is_dropped;
        if (p.is_dropped ? !p.holders && !p.slot.origin && !p.saved_by.length : p.frame.top.origin != ORIGIN_ENTRY)
            return;
        before = insn;
    }
}

/* Its address may stay on the stack as an argument. No compiled function ends in a call and a string. */
static bool calls_over_text(const Image *image, const Insn *call) {
    Code after = code_at_address(image, insn_end(call));
    uint64_t size = (uint64_t)call->immediate - after.address, length = 0;
    if (size > after.size) return false;
    while (length < size && is_plain_byte(after.bytes[length])) length++;
    return length >= SHORTEST_TEXT && length + 1 == size && !after.bytes[length];
}

bool call_is_false(const Image *image, const Insn *call) {
    Search s;
    s.image = image;
    s.count = s.steps = 0;
    s.drops = s.goes_back = false;
    add_path(&s, &(Path){.frame = frame_on_entry(), .slot = frame_on_entry().top}, (uint64_t)call->immediate);
    for (unsigned i = 0; i < s.count; i++) follow(&s, s.paths[i]);
    return !s.goes_back && (s.drops || calls_over_text(image, call));
}
