/* flow.h: the part of a summary that says where values come from and go to. Private to src/link.
 *
 * A vertex stands for a value whose fate depends on other functions: it is passed to a call that only the link
 * understands, or left in a register that a caller may read. An edge leads from a value to one that it is made from.
 * The link joins the graphs of all functions, and finds the arguments and results by following the edges. */
#pragma once
#include "link/summary.h"
#include "x86/abi.h"

/* A width: 0 for none, then 8, 16, 32, 64, 128 and 256 bits. */
typedef uint8_t Level;
enum { LEVELS = 7 };

static inline Level level_of(unsigned bits) { return bits ? (Level)bit_length((bits - 1) >> 3) + 1 : 0; }
static inline unsigned level_bits(Level level) { return level ? 4U << level : 0; }

/* These travel with a value through copies, from where it is made to where it is used. */
typedef enum {
    FLOW_GARBAGE = 1,    /* on some path, nothing was put there */
    FLOW_LEFTOVER = 2,   /* on some path, what is there was probably not meant for a callee */
    FLOW_MEANT = 4,      /* on some path, it was left in a result's register for no other use */
    FLOW_SCALAR = 8,     /* on some path, it is a floating-point number */
    FLOW_UNTOUCHED = 16, /* on some path, it is what the second integer or the first vector result held on entry */
    FLOW_UNTOUCHED_LATER =
        64,              /* the same for the registers that follow those, to tell a copy from what was left alone */
    FLOW_OWN = 32,       /* on some path, this function computed it; of a result, as FLOW_MEANT but by this function */
    FLOW_NEGATIVE = 128, /* on some path, it is a small negative int with zeros above it */
} FlowFlag;

/* Code does read registers that hold nothing: a callee reads an argument that only some calls pass, or a vector is
 * saved whole for the number at its low end. Such demand must not spread over the program, giving every function on
 * the way a parameter and a result. So demand has a kind, and unlikely parameters and results ignore the weak kinds. */
typedef enum {
    FIRM = 1,    /* something computes with it */
    FOUND = 2,   /* for an argument that the caller was not seen to set */
    RELAYED = 4, /* through a result that was ruled out */
    EVERY_CONVICTION = FIRM | FOUND | RELAYED,
} Conviction;

typedef struct {
    Level demand;                /* how much of it is needed */
    Level natural;               /* how much of its register the code filled; above an integer of 32 bits are zeros */
    uint8_t flags, refused;      /* FlowFlags that it has, and that it does not take from its sources */
    bool ruled_out;              /* a result that the function shows no sign of giving on every path */
    uint8_t conviction, ignored; /* the Convictions of the demand on it, and those that do not count */
    bool is_queued;              /* by the link */
} Vertex;

typedef struct {
    uint32_t user, source;
    uint32_t transfer; /* four bits for each Level of the user: the Level that it needs of the source */
} Edge;
enum {
    EDGE_COPY = 1U << 28,
    EDGE_FOUND = 1U << 29, /* to an argument that the caller was not seen to set */
    EDGE_SAME_WIDTH = 0x6543210,
    EDGE_IDENTITY = EDGE_SAME_WIDTH | EDGE_COPY,
};

typedef struct {
    uint32_t vertex;
    uint8_t place; /* in Abi.params */
    bool deliberate;
    uint8_t format_arguments; /* as in Slot */
    uint8_t origin;           /* one more than the place of the parameter that it is a copy of, or 0 */
    bool is_repeated;         /* an earlier call of the same callee passes just this */
} SiteArgument;

/* How many integer and how many vector registers, in that order, an open call passes. The link fills it in. */
typedef struct {
    uint8_t least[2], most[2]; /* what the caller sets on purpose may go past `most` */
    uint16_t most_words;       /* on the stack */
} Limits;

/* Where an indirect call finds its target. Calls that share `address` and `path` go through one variable, or one field
 * of one object. The address stays out of the hash, so that the cache can move it. */
typedef struct {
    uint64_t address; /* of the variable from which the loads start, or else of the function */
    uint32_t path;    /* a hash of their offsets */
    uint32_t field;   /* one more than the last offset, unless that is in a variable */
} TargetHolder;

/* A call that was lifted with a probe. */
typedef struct {
    uint32_t site;
    uint32_t callee; /* index in Facts.functions + 1, or 0 if the call is indirect */
    SiteArgument *arguments;
    uint32_t *words; /* the vertex of each word on the stack, or 0 */
    uint32_t argument_count, word_count;
    uint32_t results[RESULT_PLACES];   /* 0 where it is not used */
    uint8_t format_word, format_words; /* where on the stack its first format is, from 1, and how many it can ask for */
    uint16_t pops;
    uint16_t repeated_results; /* a bit for each that an earlier call of the same callee has too */
    bool is_tail, variadic;
    bool is_wild; /* it goes to a fixed address where no function is, so its caller is likely data */

    Limits limits;
    uint32_t deliberate; /* a bit for the place of each such argument */
    TargetHolder holder; /* of an indirect call */
} Site;

/* When a use of an address happens. */
typedef struct {
    uint32_t vertex; /* only if this is needed; 0 for always */
    uint32_t site;   /* or only if this call, counting from 1, takes the argument below */
    int32_t offset;  /* as in Slot */
    uint8_t reg;
} Condition;

/* A use of a parameter as a pointer: it reaches that far, or, under a condition on a site, as far as the callee. */
typedef struct {
    uint32_t param; /* a vertex */
    Condition when;
    int32_t offset;
    Reach reach;
} ReachUse;

typedef struct {
    int32_t offset;
    uint16_t bits;
    uint8_t kind; /* a SlotKind */
} WideArgument;

/* Vertex 0 is none. Then come the results, the register parameters, the words of stack parameters, and the rest. */
enum { FIRST_RESULT = 1, FIRST_PARAM = FIRST_RESULT + RESULT_PLACES };

struct FlowSummary {
    VEC(Vertex) vertices;
    VEC(Edge) edges;
    VEC(Site) sites;
    VEC(ReachUse) reach_uses;
    VEC(Condition) data_conditions;   /* one for each of Summary.data_uses */
    VEC(WideArgument) wide_arguments; /* parameters that span several words */
    uint32_t stack_words;
    int32_t open_arguments;    /* the offset from which it may reach any number of stack arguments, or -1 */
    bool stack_escapes;        /* it takes the address of a stack argument */
    uint8_t adjoining_vectors; /* a bit for each vector parameter that it stores or packs just under the next */
    uint8_t named_integers;    /* if it does, how many integer registers it does not save for va_arg */
};
