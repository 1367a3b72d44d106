/* generator.h: the state that the stages of function.c share, and what each stage gives the next.
 * All of it lives in the function's arena. Recursion follows only inlined expressions, whose depth is bounded. */
#pragma once
#include "base/dominators.h"
#include "cgen/make.h"
#include "cgen/structure.h"

typedef enum {
    FORM_DEAD,
    FORM_INLINE, /* written out wherever it is used */
    FORM_NAMED,  /* held in a variable, or a statement of its own */
} Form;

/* What is decided about one node. */
typedef struct {
    uint8_t form;
    bool polls;    /* a load that a loop repeats while it waits for something else to change memory */
    bool may_wrap; /* a sum of a pointer, or a conversion, whose overflow the code looks for */
    bool is_text;  /* it seems to be a character */
    bool shares_variable;
    bool keeps_padding; /* an 80-bit store, after whose 10 bytes something else lies */
    uint8_t alignment;  /* of a web of pointers, as the aligned words that are reached through it show */
    uint32_t uses;      /* how many times it is mentioned */
    uint32_t block;     /* where a named value is defined */
    uint32_t step;
    Ref web;     /* the node that stands for all that share its variable */
    Ref stepped; /* for a phi: a named sum of it and a constant, which stands in for it once that is computed */
    const CType *type;
    const char *name; /* that evidence suggests for a web */
    CVariable *variable;
    Origin origin; /* of an inlined call or load */
} ValueInfo;

/* A block's steps run from `first`, where its phis are defined, to `last`, its exit. These two have no node. */
typedef struct {
    uint32_t first, last;
} StepRange;

typedef struct {
    CVariable *variable;
    int32_t offset; /* of the variable, which may start before its object */
} FrameLocal;

typedef struct {
    Maker make;
    Arena *arena;
    Func *f;
    FactReader *facts;
    const FunctionFacts *function;
    unsigned word_bits;
    Loops loops;
    Dominators dominators;
    ValueInfo *values; /* for each node */
    StatementVec steps;
    StepRange *ranges;  /* for each block */
    FrameLocal *locals; /* for each frame object */
    CBody body;
    CStmtVec prologue;      /* may grow until the last block is written */
    Map mentioned;          /* hashes of the file's names that the text uses */
    Map string_starts;      /* a datum -> the one offset in it that the function starts from + 1; made on demand */
    uint32_t *passed_alone; /* see memory.c; made on demand */
    const FunctionFacts *classes; /* the import that leads to the table of character classes, once it is called */
    Map function_type_index;
    VEC(const CType *) function_types;
    bool has_assembly;    /* whose operands the passes over the C do not follow */
    bool is_concurrent;   /* it has atomic operations or fences */
    uint32_t block, step; /* the place that is being worked on */
} Generator;

static inline bool is_inline(const Generator *g, Ref r, Op op) {
    return ir_op(g->f, r) == op && g->values[r].form == FORM_INLINE && !ir_node(g->f, r).lane;
}

static inline ValueInfo *web_of(const Generator *g, Ref r) { return &g->values[g->values[r].web]; }
static inline bool is_object_address(Op op) { return op == OP_ADDR || op == OP_FRAME || op == OP_TLS; }

static inline bool is_back_edge(const Generator *g, uint32_t from, uint32_t to) {
    return g->loops.position[to] <= g->loops.position[from];
}

/* prepare.c. Afterwards each predecessor of a block with phis has no other successor, a call with one result is that
 * result, and `loops` and `dominators` are set. Some blocks may be empty and unreachable. An OP_ITOF or OP_FTOI is
 * unsigned if its in[2] is set. */
void prepare_function(Generator *g);

/* idioms.c, for prepare.c. The argument of idiom_va_start is the address of the list. */
void idioms_restore(Func *f);
extern const Intrinsic idiom_va_start;

/* schedule.c: gives each node its form, and lists the steps. */
void schedule_function(Generator *g);
/* The node whose variable gives the value of named node r at the current place, once *addend is added. */
Ref schedule_holder(const Generator *g, Ref r, int64_t *addend);

/* coalesce.c: joins named values into webs that can share a variable. */
void coalesce_values(Generator *g);

/* infer.c: gives each live node a type of its width, the same throughout a web. */
void infer_types(Generator *g);

/* frame.c: declares a local for each frame object. */
void frame_declare(Generator *g);

/* locals.c. A variable's name is only a wish, or NULL, until locals_name makes all of them distinct. */
CVariable *locals_add(Generator *g, const CType *type, const char *wish);
CExpr *locals_global(Generator *g, const char *name, const CType *type); /* a name that no local may hide */
void locals_suggest_names(Generator *g);
void locals_name(Generator *g);

/* statements.c: the blocks, numbered by their position in `loops`. Each web must have its variable. */
CGraph statements_write(Generator *g);
void statements_add_to_prologue(Generator *g, CExpr *e);

/* increments.c: writes `*p = x; p++;` as `*p++ = x;`, and `p++; if (p[-1])` as `if (*p++)`. */
void increments_merge(const Maker *m, CBlock *block);

/* temporaries.c: writes `v = x; p->f = v; g(v);` as `p->f = x; g(p->f);`, and finds `a[p->n++]`. */
void temporaries_remove(Generator *g, CGraph *graph);

/* assignments.c: writes `if (c) { ... } else v = 0;` as `v = 0; if (c) { ... }`. */
void assignments_hoist(Generator *g, CGraph *graph);

/* substitution.c: writes `v = x; use(v);` as `use(x);`, in the structured body. */
void substitution_apply(Generator *g);

void flags_prefer_positive(Generator *g); /* flags.c */

/* comparisons.c: writes tests of bytes against text as calls of memcmp and strcmp. */
void comparisons_restore(const Maker *m, const CStmtVec *list);
CExpr *comparisons_of_vector(Generator *g, Ref mask, Ref full); /* the call that is 0 if they are equal; or NULL */

/* values.c: a node as an expression, at the current place.
 * An expression of integer type may be wider or narrower than its node: its mathematical value is congruent to the
 * node's modulo 2 to the node's width. So truncations cost no text, and nor do extensions of a value of the right
 * sign. One bit is always 0 or 1. An expression of any other type has exactly the node's bits. */
CExpr *value_any(Generator *g, Ref r, const CType *hint);        /* of any type; a literal or a load follows the hint */
CExpr *value_definition(Generator *g, Ref r, const CType *hint); /* the same, computed even if it is named */
CExpr *value_literal(Generator *g, const Value *value, unsigned bits, const CType *hint);
CExpr *value_integer(Generator *g, Ref r);
CExpr *value_for(Generator *g, Ref r, const CType *type);   /* fit to be assigned to that type */
CExpr *value_typed(Generator *g, Ref r, const CType *type); /* of just that type */

/* integers.c */
CExpr *integer_operation(Generator *g, Ref r);
CExpr *integer_exact(Generator *g, Ref r, bool is_signed); /* its mathematical value is the node's, read so */
CExpr *integer_comparison(Generator *g, Ref r, bool negated);
CExpr *integer_condition(Generator *g, Ref r, bool negated); /* only its truth counts */

/* signs.c: whether the tests that lead to the current place show that an int is not negative. */
bool signs_is_natural(const Generator *g, Ref r);

/* floats.c and vectors.c */
CExpr *float_operation(Generator *g, Ref r);
const char *float_text(Arena *a, const Value *value, unsigned bits); /* of a finite number */
CExpr *float_literal(Generator *g, const Value *value, unsigned bits);
CExpr *vector_operation(Generator *g, Ref r, const CType *hint); /* has lanes, or moves parts of a wide value */
CExpr *vector_literal(Generator *g, const Value *value, const CType *type);

/* memory.c */
const Datum *memory_datum(Generator *g, Ref r); /* of an OP_ADDR or OP_TLS */
/* The lvalue at an address. Its type is `type`, or an integer or pointer of that size if `type` is one. */
CExpr *memory_place(Generator *g, Ref address, const CType *type, bool is_written);
CExpr *memory_pointer(Generator *g, Ref r, const CType *hint); /* NULL for a sum that is not pointer arithmetic */

CExpr *memory_distance(Generator *g, Ref r); /* as the difference of two pointers, or NULL */
/* The scalar member of at most `room` bytes that starts at `offset` from an address which is free to repeat; or NULL.
 */
CExpr *memory_field(Generator *g, Ref address, uint32_t offset, uint32_t room);

/* joined_stores.c: none unless members cover just what the store does. */
CExprVec joined_stores_split(Generator *g, Ref store);

/* macros.c. The first two give their argument unless it is what a macro expands to, and the last NULL. */
CExpr *macros_for_call(Generator *g, const FunctionFacts *callee, CExpr *call);
CExpr *macros_for_class(Generator *g, CExpr *e);
CExpr *macros_for_file_type(Generator *g, COperator op, const CExpr *a, const CExpr *b); /* of a == b or a != b */
void macros_spell_mode(Maker *m, const CExpr *mode, CExpr *number); /* in octal, if it is a file's mode */

/* calls.c */
extern const CType call_va_list; /* opaque; its size is that on x86-64 */
const CType *call_slot_type(Maker *m, const Slot *slot);
const CType *call_function_type(Generator *g, const Signature *signature);
const CType *call_parameter_type(Generator *g, Ref call, uint32_t index); /* NULL where nothing is known */
const CType *call_result_type(Generator *g, Ref call);
const FunctionFacts *call_callee(Generator *g, Ref call); /* NULL unless it is direct */
bool call_is_declared_final(Generator *g, Ref call);      /* the C compiler knows that it does not return */
void call_warn_of_pops(Generator *g);
CExpr *call_expression(Generator *g, Ref call);
CExpr *call_va_start(Generator *g, CExpr *list);
CStmt *call_assembly(Generator *g, Ref call);
