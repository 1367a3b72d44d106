/* atlas.h: what discovery knows of the program so far. Private to src/shape and the cache.
 * It changes only between parallel batches, so every trace in a batch sees the same atlas.
 * What the tracer asks of it goes into the image's journal, if that has one (base/journal.h). */
#pragma once
#include "base/journal.h"
#include "base/pool.h"
#include "x86/idioms.h"

/* Optimising compilers align functions so, except cold ones and with -Os. */
enum { FUNCTION_ALIGNMENT = 16 };

/* Why we think that a function starts somewhere. */
typedef enum {
    BY_NAME = 1, /* a symbol, an entry point, or the user */
    BY_CALL = 2,
    BY_POINTER = 4, /* an instruction takes the address */
    BY_UNWIND = 8,  /* this and the next two are weak: they are as true of the cold part of another function */
    BY_JUMP = 16,
    BY_GAP = 32,
    STRONG_EVIDENCE = BY_NAME | BY_CALL | BY_POINTER,
} Evidence;

/* What a caller must know to go on after a call. */
typedef struct {
    enum { RETURNS, NEVER_RETURNS, RETURNS_IF_ZERO } fate; /* the last is by its first argument */
    uint16_t pops;
    uint8_t traits; /* CallTraits */
    RegSet thunk;   /* the register, for CALL_GIVES_PC */
    RuntimeHelper helper;
} Behaviour;

typedef struct {
    uint64_t target; /* 0 if it is not known */
    uint32_t block;
    bool is_tail;
    bool is_last; /* the trace does not go on after it */
    Behaviour assumed;
    RegSet untouched; /* callee-saved registers that the callee could borrow from this function's caller */
} Call;

/* A range that an unwind record or a symbol gives to one function, or to one cold part. */
typedef struct {
    uint64_t address, end;
} Extent;

/* A block, and the first of the trace's calls that is in it or after it. */
typedef struct {
    uint32_t block, call;
} Leg;

/* One function as it looked under the atlas of the time. */
typedef struct Trace {
    Shape shape;
    VEC(Call) calls; /* in the order of their blocks */
    VEC(Pointer) pointers;
    VEC(Extent) tables; /* of its switches, where they lie among the code */
    U64Vec entered;     /* weak starts that it runs into as if they were its own code */
    U64Vec stopped_at;  /* starts that ended a path */
    U64Vec seams;       /* places inside it that look like the starts of other functions */
    VEC(Leg) way_out;   /* the blocks that matter on a shortest path to a return, the last first; or none */
    uint64_t end;       /* of the blocks that lie between its start and the next function */
    uint32_t overlaps;  /* what atlas_overlaps gave */
    uint64_t cost;      /* in steps */
    bool cut_short, failed;
    bool is_tentative; /* many are dropped or made again, so its blocks and edges are not yet in `keep` */
    bool has_return;   /* instruction, so that shape.pops is its own */
    bool implausible;  /* as a function that nothing refers to */
} Trace;

typedef struct {
    uint64_t address;
    unsigned evidence;
    bool queued;
    bool is_hidden; /* left out of the result */
    FunctionRole role;
    uint64_t forwards_to;
    bool forwards_in_file; /* a stub that behaves as the function at `forwards_to` does */
    Behaviour behaviour;
    Trace *trace; /* NULL until it is traced, and once it is demoted */
} Function;

typedef struct {
    Code code;
    uint64_t first_bit; /* in each set of marks */
    bool holds_stubs;
} Region;

/* A word of data that holds the address of code. */
typedef struct {
    uint64_t target, place;
} CodePointer;
typedef VEC(CodePointer) CodePointerVec;

/* One bit for each byte of code. */
typedef enum {
    MARK_START,
    MARK_INNER,     /* found to be inside a function, so weak evidence cannot start one */
    MARK_POINTED,   /* something may hold its address */
    MARK_MENTIONED, /* bytes that may be an instruction seem to refer to it */
    MARK_COVERED,   /* by a block; kept up only while gaps are filled */
    MARK_KINDS,
} Mark;

typedef struct Atlas {
    Arena *arena;
    Pool *pool;
    const Image *image;
    bool whole;        /* every function is wanted */
    bool finds_fields; /* of shapes, which only a cache needs */
    VEC(Region) regions;
    VEC(Extent) extents;          /* sorted and disjoint */
    CodePointerVec code_pointers; /* by target */
    Map mentioned;                /* constant data that an instruction seems to refer to */
    uint64_t code_size;
    uint64_t *marks[MARK_KINDS];
    VEC(Function) functions; /* in the order found; a demoted one stays, with no evidence */
    Map index;               /* address -> index + 1 */
    U32Vec queue;            /* to be traced */
    uint64_t steps_traced;
    Behaviour *import_behaviours; /* for each of the image's */
} Atlas;

/* No real program costs nearly this much. Past it, every trace is kept short. */
static inline bool atlas_is_over_budget(const Atlas *atlas) {
    return atlas->steps_traced > 8 * atlas->code_size + (1 << 23);
}

/* On 64-bit Windows all but leaves have unwind records, so what is left to guess is small and is mostly aligned. */
static inline bool aligns_functions(const Atlas *atlas) {
    return atlas->image->format == FORMAT_PE && atlas->image->word == 8 && atlas->image->unwind.count;
}

/* survey.c: reads what the file says of its code, and adds the functions that it names. */
void atlas_survey(Atlas *atlas);
/* The file's pointers to addresses from `address` on are code_pointers.at[result] and up. */
uint32_t atlas_first_pointer(const Atlas *atlas, uint64_t address);

void atlas_describe_imports(Atlas *atlas);

const Region *atlas_region(const Atlas *atlas, uint64_t address); /* NULL outside code */
Code atlas_code(const Atlas *atlas, uint64_t address);            /* to the end of the region; empty outside code */
const Extent *atlas_extent(const Atlas *atlas, uint64_t address); /* NULL if none holds it */
/* Where code that runs from `address` must end: with its extent, or else at the next start, extent or region. */
uint64_t atlas_limit(const Atlas *atlas, uint64_t address);

static inline bool region_marked(const Atlas *atlas, const Region *region, Mark mark, uint64_t address) {
    uint64_t bit = region->first_bit + (address - region->code.address);
    return atlas->marks[mark][bit / 64] >> bit % 64 & 1;
}

/* A range is cut off at the end of the region that it starts in. */
bool atlas_marked(const Atlas *atlas, Mark mark, uint64_t address);
void atlas_mark(Atlas *atlas, Mark mark, uint64_t address, uint64_t end);
void atlas_clear_marks(Atlas *atlas, Mark mark);
uint64_t atlas_find_mark(const Atlas *atlas, Mark mark, bool set, uint64_t address, uint64_t end); /* `end` if none */

bool atlas_is_mentioned(const Atlas *atlas, uint64_t address);

Function *atlas_function(const Atlas *atlas, uint64_t address); /* NULL unless one starts there; moves on additions */
bool atlas_is_weak_start(const Atlas *atlas, uint64_t address);
/* NULL if the address is no code, or the evidence is not enough. */
Function *atlas_add(Atlas *atlas, uint64_t address, Evidence evidence);
void atlas_want(Atlas *atlas, Function *function); /* queues it the first time; accepts NULL */
void atlas_queue(Atlas *atlas, Function *function);
void atlas_demote(Atlas *atlas, uint64_t address); /* to MARK_INNER, unless the evidence for it is strong */

uint64_t atlas_through_stub(const Atlas *atlas, uint64_t address);
/* The function whose code a call of `target` runs; NULL if that is not known, or is in another file. */
const Function *atlas_callee(const Atlas *atlas, uint64_t target);
/* What a call through the word at `slot` reaches, if the program cannot change it; otherwise 0. */
uint64_t atlas_slot_target(const Atlas *atlas, uint64_t slot);
Behaviour atlas_behaviour(const Atlas *atlas, uint64_t target); /* of 0 too, which stands for any function */
/* How many other functions start inside the trace, not counting those that it means to absorb. */
uint32_t atlas_overlaps(const Atlas *atlas, const Trace *trace);
