/* body.h: all that the density analysis keeps of one function: its runs of instructions, and how addresses flow through
 * it. Registers are followed along control flow; each stack slot is one variable throughout.
 * Memory: the result lives in the worker's `keep` arena. Safe to call from many threads. */
#pragma once
#include "base/pool.h"
#include "facts/facts.h"
#include "load/landing_pads.h"
#include "x86/idioms.h"

enum { ARGUMENT_COUNT = 16, RESULT_COUNT = 2 }; /* registers, stack words, and last all further stack words as one */

/* A variable holds a set of addresses. These are the same in every function. */
enum {
    VARIABLE_NOTHING,
    VARIABLE_UNSEEN, /* gives any address that has escaped; what is put in it escapes */
    FIRST_RESULT,
    FIRST_PARAMETER = FIRST_RESULT + RESULT_COUNT,
    FIRST_LOCAL = FIRST_PARAMETER + ARGUMENT_COUNT,
};

typedef enum {
    FLOW_OF_ADDRESS, /* to = offset */
    FLOW_OF_COPY,    /* to = from + offset */
    FLOW_OF_BLUR,    /* to = anywhere in the object that from + offset points into */
    FLOW_OF_LOAD,    /* to = *(from + offset) */
    FLOW_OF_STORE,   /* *(to + offset) = from */
} AddressFlowKind;

/* In a load or store, a pointer that is VARIABLE_NOTHING means that `offset` is the whole address. */
typedef struct {
    AddressFlowKind kind;
    uint32_t to, from;
    int64_t offset;
} AddressFlow;

static inline bool address_flow_is_absolute(const AddressFlow *flow) {
    return flow->kind == FLOW_OF_ADDRESS || (flow->kind == FLOW_OF_LOAD && flow->from == VARIABLE_NOTHING) ||
           (flow->kind == FLOW_OF_STORE && flow->to == VARIABLE_NOTHING);
}

/* A call, or a jump that leaves the function. */
typedef struct {
    uint64_t callee; /* if it is direct */
    uint32_t target; /* otherwise, the variable that says where it goes */
    uint32_t arguments[ARGUMENT_COUNT];
    uint32_t results; /* the first of RESULT_COUNT variables */
} Departure;

typedef enum {
    PIECE_LOCAL, /* leads only to its edges */
    PIECE_CALL,  /* its one edge, if any, is the continuation */
    PIECE_TAIL_CALL,
    PIECE_RETURN,
    PIECE_UNRESOLVED, /* a jump that discovery could not follow, or bytes that do not decode */
} PieceEnd;

/* A block, or its part up to a call. */
typedef struct {
    uint64_t address, last; /* of its first and last instructions */
    uint32_t length;
    uint32_t first_edge, edge_count;
    uint32_t departure; /* plus one; 0 if it has none */
    uint8_t end;        /* a PieceEnd */
    bool is_indirect;
    bool is_diverted;     /* it returns to an address that the function wrote over its own, as a retpoline does */
    bool has_other_stack; /* at its end, the stack is not the one that the function was called on */
} Piece;

typedef struct {
    VEC(Piece) pieces; /* the entry first */
    U32Vec edges;
    VEC(Departure) departures;
    VEC(AddressFlow) flows;
    U64Vec cleanups; /* the routines that it hands to BodySource.cleanup_pusher */
    uint32_t variable_count;
    bool uses_thread_data;
    bool saves_context; /* it keeps its return address and its caller's stack pointer, as setjmp does */
    bool binds_lazily;  /* it is the loader's entry for a stub whose import is not yet bound */
} Body;

/* What reading one function needs besides the image and the shapes. */
typedef struct {
    GuardedRanges guarded;   /* at least those that overlap its code */
    uint64_t cleanup_pusher; /* _pthread_cleanup_push, if this file defines it; otherwise 0 */
    bool is_interpreter;
    bool is_pad; /* the shape starts inside a frame that is already built */
} BodySource;

static inline Code code_at(const Image *image, uint64_t address) {
    Code code = {address};
    code.bytes = image_bytes(image, address, &code.size);
    return code;
}

Body body_read(Worker *worker, const Image *image, FactReader *callees, const BodySource *source, const Shape *shape);
