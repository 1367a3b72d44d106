/* trail.h: the instructions of one function as a graph, while its shape is being found. src/shape grows it;
 * frame.h and slice.h answer questions about it. */
#pragma once
#include "load/image.h"
#include "x86/insn.h"

#define NO_STEP UINT32_MAX

/* A stack address: an offset from the stack pointer on entry, or from its value after some step lost track of it; or
 * from the register through which clang finds the locals of a frame that it has aligned. */
enum { ORIGIN_NONE, ORIGIN_ENTRY, ORIGIN_LOCALS, ORIGIN_FIRST_STEP };
typedef struct {
    uint32_t origin;
    int32_t offset;
} StackPlace;

typedef struct {
    StackPlace top, base; /* the stack pointer, and the frame pointer if it holds a stack address */
    uint8_t got;          /* i386: the registers that hold the address of the GOT */
    uint8_t locals;       /* the register for ORIGIN_LOCALS, or 0 */
    bool was_built;       /* the stack has grown on the way here */
} Frame;

typedef enum {
    CALL_EXTERNAL = 1,     /* indirect or imported, so the stack is aligned for it */
    CALL_POPS_UNKNOWN = 2, /* only the balance of the stack can tell */
    CALL_MUST_RETURN = 4,  /* a prototype says that it comes back */
    CALL_GIVES_PC = 8,     /* of a thunk, whose register is in insn.writes */
    CALL_BEFORE_SEAM = 16, /* another function might start after it */
} CallTraits;

/* An instruction, or a way out of the function, which has length 0. */
typedef struct {
    Insn insn;
    Frame frame;      /* before it, on the path that reached it first */
    uint32_t from;    /* the step before it on that path; always a lower index */
    uint32_t arrival; /* the other ways in: an index + 1 into Trail.arrivals, or 0 */
    uint32_t next;    /* the step that it falls into */
    uint32_t target;  /* the step that it jumps to directly */
    uint32_t mark;    /* for searches; see Trail.last_mark */
    uint16_t pops;    /* for a call */
    uint8_t traits;   /* for a call: CallTraits */
    uint8_t end;      /* a BlockEnd; END_JUMP where it only falls through */
    uint8_t helper;   /* for a call: a RuntimeHelper */
} Step;

typedef struct {
    uint32_t from, arrival; /* as in Step */
} Arrival;

typedef struct {
    Arena *arena;
    const Image *image;
    VEC(Step) steps; /* the entry first */
    VEC(Arrival) arrivals;
    Map definitions; /* what slices remember */
    uint32_t last_mark;
    uint64_t searched; /* steps that slices have visited, which is limited in proportion to the function's size */
} Trail;

static inline uint64_t insn_end(const Insn *insn) { return insn->address + insn->length; }
static inline bool insn_is_direct(const Insn *insn) { return insn->operands[0].kind == OPERAND_IMMEDIATE; }

/* A call of the next instruction only pushes the program counter. */
static inline bool insn_pushes_pc(const Insn *insn) {
    return insn->flow == FLOW_CALL && insn_is_direct(insn) && (uint64_t)insn->immediate == insn_end(insn) &&
           insn->operand_bits == 32;
}

/* The address of a memory operand that no register takes part in, or 0. */
static inline uint64_t insn_fixed_operand(const Insn *insn, unsigned word) {
    bool is_fixed = (!insn->base || insn->base == ZYDIS_REGISTER_RIP) && !insn->index && !insn->segment;
    return !is_fixed ? 0 : word == 8 ? (uint64_t)insn->displacement : (uint32_t)insn->displacement;
}

/* The variable of a register operand, or R_COUNT for any other operand. */
static inline Register operand_register(const Insn *insn, unsigned index) {
    return insn->operands[index].kind == OPERAND_REGISTER ? insn_register(insn->operands[index].reg) : R_COUNT;
}
