/* ir.h: one function in SSA form.
 * Pure nodes float: they belong to no block, and equal ones are the same node. Loads, stores, calls, allocations and
 * divisions that may trap are statements, listed in order in their block. Block 0 is the entry and has no predecessor.
 * Memory: all of it lives in f->arena. Adding a node may move the arrays: hold a Ref, never a Node pointer.
 * Fails:  raises ERR_BUDGET (base/err.h). */
#pragma once
#include "base/bits.h"
#include "base/vec.h"
#include "ir/intrinsic.h"
#include "ir/ops.h"

#include <assert.h>

typedef uint32_t Ref; /* 0 means "none" */
typedef U32Vec RefVec;

typedef struct {
    uint8_t op;
    uint8_t lane; /* bits in a lane, or 0 for a scalar */
    uint16_t bits;
    Ref in[3];
} Node;
static_assert(sizeof(Node) == 16, "four nodes per cache line");

/* The bits, among the low 64, that are the same on every run. Those above a node's width count as zeros. */
typedef struct {
    uint64_t zeros, ones;
} KnownBits;

/* A source address, from the image's base. It belongs to a use, since hash-consing merges values. */
typedef uint32_t Origin;

typedef struct {
    Ref node;
    Origin origin;
} Statement;
typedef VEC(Statement) StatementVec;

typedef enum {
    EXIT_STOP,   /* control never gets here, as after a call that does not return */
    EXIT_JUMP,   /* to succs[0] */
    EXIT_BRANCH, /* to succs[0] if the bit values[0] is 1, else to succs[1] */
    EXIT_SWITCH, /* on values[0]; no other value than those in `cases` gets here */
    EXIT_RETURN, /* values are the results, in the order of the signature */
} ExitKind;

typedef struct {
    uint64_t value;
    uint32_t target; /* a block */
} Case;

static inline int ir_case_order(const void *x, const void *y) {
    return COMPARE(((const Case *)x)->value, ((const Case *)y)->value);
}

static inline const Case *ir_find_case(const Case *sorted, uint32_t count, uint64_t value) {
    return bsearch(&(Case){value}, sorted, count, sizeof *sorted, ir_case_order);
}

typedef struct {
    RefVec phis;
    StatementVec statements;
    U32Vec preds, succs; /* neither lists a block twice */
    ExitKind exit;
    RefVec values;
    VEC(Case) cases; /* sorted by value */
    Origin origin, exit_origin;
} Block;

typedef struct Signature Signature; /* facts/signature.h; the IR carries it and does not look inside */

typedef struct {
    const Signature *signature; /* of this call: one parameter for each argument; NULL for an intrinsic */
    const Intrinsic *intrinsic;
    bool is_tail;
    uint32_t site;   /* the front end's number for the call, the same in every phase */
    bool only_reads; /* the callee is known to store and call nothing */
} Call;

/* Stack memory whose address matters. Every OP_FRAME belongs to one: see ir_frame_object. */
typedef struct {
    int32_t offset;
    uint32_t size;
} FrameObject;

typedef enum {
    WARN_UNKNOWN_INSTRUCTION, /* kept as inline assembly */
    WARN_UNRESOLVED_JUMP,
    WARN_UNCERTAIN, /* anything else that the engine could not establish */
    WARN_COMMENT,   /* no warning: one line of the user's own */
    WARNING_KINDS,
} WarningKind;

/* The kind of note that would settle a warning. */
typedef enum { REMEDY_ACCEPT, REMEDY_JUMP, REMEDY_NO_RETURN, REMEDY_PRIVATE } Remedy;

typedef struct {
    WarningKind kind;
    Origin origin;
    const char *text; /* ours, never the file's */
    Remedy remedy;
} Warning;

/* The name of a variable of the source that holds a value, or with no value, that lies at an offset in the frame. */
typedef struct {
    Ref value;
    const char *name;
    int32_t offset;
} Label;

typedef VEC(Label) LabelVec;

typedef struct {
    Arena *arena;
    unsigned word;    /* bytes in a pointer */
    uint64_t base;    /* what origins and anchors count from */
    uint64_t address; /* of the function */
    const Signature *signature;
    VEC(Node) nodes;
    KnownBits *known; /* for each node */
    RefVec pool;
    VEC(Block) blocks;
    VEC(Call) calls;
    VEC(FrameObject) frame;   /* sorted and disjoint */
    uint32_t frame_alignment; /* the code may rely on each frame address modulo this; at least 16 */
    bool returns_twice;       /* it calls setjmp or the like, so its frame must stay in memory */
    /* In a variadic function, frame addresses from `rest_from` up are made as OP_REST, which lies at `rest_offset`. */
    int32_t rest_from, rest_offset;
    VEC(Warning) warnings;
    LabelVec labels;         /* the later, the better attested */
    const char *obfuscation; /* lines of C comments on what was removed from it or is suspected; or NULL */
    struct {
        Ref *slots;
        uint32_t count, cap;
    } interned;
    unsigned fold_depth, fold_steps;
} Func;

Func *ir_new(Arena *a, unsigned word, uint64_t base, uint64_t address);
void ir_expect(Func *f, uint32_t nodes);       /* makes room for about so many more, which saves growing */
Func *ir_copy(Arena *a, const Func *original); /* of all its lists, but not of what their items point to */
void ir_move_blocks(Arena *a, Func *f);        /* with all that they list */
void ir_discard(Func *f);                      /* once a copy or a rebuild has taken its place: see arena_discard */
/* After work with a borrowed arena in place of its own, moves its nodes back to the one that it had `before`. */
void ir_move_back(Func *f, const Func *before);

/* Reading. */
static inline Node ir_node(const Func *f, Ref r) { return f->nodes.at[r]; }
static inline Op ir_op(const Func *f, Ref r) { return (Op)f->nodes.at[r].op; }
static inline unsigned ir_bits(const Func *f, Ref r) { return f->nodes.at[r].bits; }
static inline Ref ir_input(const Func *f, Ref r, unsigned i) { return f->nodes.at[r].in[i]; }
static inline bool ir_is_const(const Func *f, Ref r) { return ir_op(f, r) == OP_CONST; }
static inline uint64_t ir_value(const Func *f, Ref r) { return ir_input(f, r, 0) | (uint64_t)ir_input(f, r, 1) << 32; }
static inline int64_t ir_signed(const Func *f, Ref r) { return sign_extend(ir_value(f, r), ir_bits(f, r)); }
static inline bool ir_is(const Func *f, Ref r, uint64_t value) { return ir_is_const(f, r) && ir_value(f, r) == value; }
static inline uint64_t ir_anchor(const Func *f, Ref addr) { return f->base + ir_input(f, addr, 0); }
static inline const Call *ir_call_of(const Func *f, Ref call) { return &f->calls.at[ir_input(f, call, 2)]; }
/* Of an OP_ADDR, OP_FRAME or OP_TLS. */
static inline int32_t ir_offset(const Func *f, Ref r) { return (int32_t)ir_input(f, r, ir_op(f, r) == OP_ADDR); }
static inline uint64_t ir_address(const Func *f, Ref addr) { return ir_anchor(f, addr) + (uint64_t)ir_offset(f, addr); }

/* Splits a value into a node and a constant that is added to it. */
static inline Ref ir_base(const Func *f, Ref r, int64_t *offset) {
    Node n = ir_node(f, r);
    bool is_sum = n.op == OP_ADD && !n.lane && ir_is_const(f, n.in[1]);
    *offset = is_sum ? ir_signed(f, n.in[1]) : 0;
    return is_sum ? n.in[0] : r;
}

/* Every node that r uses, pooled or not. An intrinsic's missing target shows as 0. Valid until a node is added. */
static inline const Ref *ir_operands(const Func *f, Ref r, uint32_t *count) {
    const Node *n = &f->nodes.at[r];
    bool pooled = op_info[n->op].traits & POOLED;
    *count = pooled ? n->in[1] : op_info[n->op].inputs;
    return pooled ? f->pool.at + n->in[0] : n->in;
}

static inline Ref *ir_phi_operands(const Func *f, Ref phi) { return f->pool.at + ir_input(f, phi, 0); }

/* The place of `pred` among the block's predecessors, and so among its phis' operands; their count if it is none. */
static inline uint32_t ir_edge_from(const Block *block, uint32_t pred) {
    uint32_t edge = 0;
    while (edge < block->preds.count && block->preds.at[edge] != pred) edge++;
    return edge;
}

bool ir_safe_divisor(const Func *f, Ref divisor); /* dividing by it is pure */

/* Neither a statement nor a phi. */
static inline bool ir_is_pure(const Func *f, Ref r) {
    Op op = ir_op(f, r);
    if (__builtin_expect(op >= OP_UDIV && op <= OP_SREM, 0)) return ir_safe_divisor(f, ir_input(f, r, 1));
    return op > OP_NONE && op < OP_PHI;
}

/* It must stay even if nothing uses it. A division that nothing uses goes, as it does in C. */
static inline bool ir_has_effect(const Func *f, Ref statement) {
    if (ir_op(f, statement) != OP_CALL) return ir_op(f, statement) == OP_STORE;
    const Intrinsic *intrinsic = ir_call_of(f, statement)->intrinsic;
    return !intrinsic || intrinsic->has_effects || intrinsic->no_return;
}

/* Input number i, or 0 if the node has no such input or keeps it in the pool. It does not branch. */
static inline Ref ir_input_or_none(const Node *n, unsigned i) { return n->in[i] & -(Ref)(i < op_info[n->op].inputs); }
bool ir_constant(const Func *f, Ref r, Value *value); /* also sees constants of more than 64 bits */
static inline Ref ir_without_resizing(const Func *f, Ref r) {
    while (ir_op(f, r) == OP_ZEXT || ir_op(f, r) == OP_SEXT || ir_op(f, r) == OP_TRUNC) r = ir_input(f, r, 0);
    return r;
}

const FrameObject *ir_frame_object(const Func *f, int32_t offset); /* that holds it, or else the nearest */
/* For each node, how many uses it has in live code. A live statement with no user counts 0, as dead nodes do. */
uint32_t *ir_count_uses(const Func *f, Arena *a);

/* Making pure nodes. Each folds as it builds, so the result may be any node with the right value and width. */
Ref ir_const(Func *f, unsigned bits, uint64_t value); /* cut to the width */
Ref ir_wide_const(Func *f, unsigned bits, const Value *value);
Ref ir_leaf(Func *f, Op op, unsigned bits, uint32_t number); /* UNDEF, FRAME, TLS, PARAM, REST, GUARD */
Ref ir_addr(Func *f, uint64_t anchor, int32_t offset);
Ref ir_unary(Func *f, Op op, Ref x);
Ref ir_binary(Func *f, Op op, Ref x, Ref y);               /* a division needs a safe divisor */
Ref ir_with(Func *f, Op op, Ref x, uint64_t constant);     /* ir_binary with a constant as wide as x */
Ref ir_lanes(Func *f, Op op, unsigned lane, Ref x, Ref y); /* y is 0 for one input; the width does not change */
Ref ir_convert(Func *f, Op op, unsigned bits, Ref x);      /* ZEXT, SEXT, TRUNC, SPLAT, FCONV, FTOI, ITOF */
Ref ir_resize(Func *f, unsigned bits, Ref x);              /* truncates, or extends with zeros */
Ref ir_extract(Func *f, unsigned bits, Ref x, unsigned position);
Ref ir_insert(Func *f, Ref x, Ref part, unsigned position);
Ref ir_concat(Func *f, Ref high, Ref low);
Ref ir_select(Func *f, Ref condition, Ref if_true, Ref if_false);
Ref ir_result(Func *f, unsigned bits, Ref call, uint32_t index);
Ref ir_fold(Func *f, Node n); /* what all of the above call */
static inline Ref ir_undef(Func *f, unsigned bits) { return ir_leaf(f, OP_UNDEF, bits, 0); }

/* Making the rest, with no folding. */
Ref ir_intern(Func *f, Node n); /* a pure node, shared with an equal one */
Ref ir_append(Func *f, Node n); /* a statement or phi; the caller lists it in a block */
Node ir_pooled(Func *f, Op op, unsigned bits, const Ref *operands, uint32_t count, uint32_t third);
uint32_t ir_add_block(Func *f);
void ir_add_edge(Func *f, uint32_t from, uint32_t to);
