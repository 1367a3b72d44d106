/* shape.h: what is settled about a function before it is lifted: its blocks, and how a call to it behaves. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

/* A set of the registers that calling conventions speak of, numbered by the instruction set (x86/registers.h). */
typedef uint64_t RegSet;

typedef enum {
    END_JUMP,   /* one edge: a direct jump, or falling into the next block */
    END_BRANCH, /* two edges: taken, then not taken */
    END_SWITCH, /* an indirect jump inside the function; one edge for each entry of its table */
    END_RETURN,
    END_TAIL_CALL,  /* an indirect jump out of the function, or an empty block whose address is the callee's */
    END_STOP,       /* a trap, or a call that does not come back */
    END_UNRESOLVED, /* an indirect jump whose targets are not known, or bytes that do not decode (not in `size`) */
} BlockEnd;

typedef enum {
    UNWIND_DESTROYS,         /* calls `callee` with `addend` past the object at `offset` in the frame */
    UNWIND_DESTROYS_POINTEE, /* or past where the pointer at that place points */
    UNWIND_RUNS,             /* calls `callee` with the frame, to clean up or as a catch block */
    UNWIND_FINISHES,         /* the same for a __finally block */
    UNWIND_FILTERS,          /* the same for the filter of an __except block; the first edge is taken if it accepts */
    UNWIND_ACCEPTS,          /* enters an __except block */
    UNWIND_MATCHES,          /* takes the first edge if the exception has the type that is described at `target` */
    UNWIND_CHOOSES,          /* takes it if the catch block that just ran was left by exit number `offset` */
    UNWIND_ENTERS,  /* calls a funclet whose blocks are among the function's own, with `offset` and the frame */
    UNWIND_CALLS,   /* stands for the jump to `callee` that ends such a funclet */
    UNWIND_RETURNS, /* is where it returns to */
    UNWIND_LEAVES,  /* the exception goes on to the caller */
} UnwindingKind;

/* One thing that the unwinder of Windows does for a function. */
typedef struct {
    UnwindingKind kind;
    int32_t offset, addend;
    uint64_t callee, target;
} Unwinding;

/* How a function's code finds the address that the unwinder knows its frame by. */
typedef struct {
    int32_t offset;
    uint8_t reg;         /* that the offset counts from; one past the last register for the first stack argument */
    bool is_saved_there; /* the word at that place holds the address */
} FrameAnchor;

/* Calls do not end a block unless they do not return, or have a landing pad. */
typedef struct {
    uint64_t address;
    uint32_t size;
    BlockEnd end;
    uint32_t first_edge, edge_count; /* in Shape.edges */
    /* For END_SWITCH, the instruction at `table_reader` reads the entry that picks the edge: edge i belongs to the
     * entry at table + i * entry_size. If `table` is 0 the jump is a computed goto, and the edges are every label
     * whose address the function takes. If the block ends in no jump, it has just saved the stack pointer for a jump
     * from another function: the first edge falls through, and the rest are where that jump may land. */
    uint64_t table, table_reader;

    uint32_t unwinding; /* an index + 1 into Shape.unwindings, for an empty block that lies at a row of a table; or 0 */
    uint8_t entry_size;
    bool is_guarded; /* its first edge is taken if the call that ends it throws, or the __try block after it faults */
    bool is_pad;     /* such an edge leads here */
} CodeBlock;

typedef enum { FIELD_RELATIVE, FIELD_FROM_GOT, FIELD_MAY_BE_ADDRESS } CodeFieldKind;

/* Bytes of an instruction that say where something outside the function is. */
typedef struct {
    uint64_t site, target;
    uint8_t offset, size;
    uint8_t kind; /* a CodeFieldKind */
} CodeField;

typedef enum {
    ROLE_ORDINARY,
    ROLE_MAIN,
    ROLE_STUB,     /* only jumps to `forwards_to`, as a PLT entry does */
    ROLE_PC_THUNK, /* gives its return address in the one register of `clobbers` */
    ROLE_START_UP, /* code that the compiler adds again: _start, frame_dummy and their kind */
} FunctionRole;

/* What a routine of a Windows compiler's run-time does for its caller. */
typedef enum {
    HELPER_NONE,
    HELPER_CHECKS,     /* a cookie or a call's target, or nothing else that C would say; it keeps every register */
    HELPER_PROBES,     /* touches as much of the stack as eax says */
    HELPER_DISPATCHES, /* calls rax */
    /* The rest are only on x86. */
    HELPER_ALLOCATES, /* eax bytes of stack */
    HELPER_BUILDS_FRAME,
    HELPER_LEAVES_FRAME,
    HELPER_TRUNCATES,   /* st0 to edx:eax */
    HELPER_SHIFTS_LEFT, /* edx:eax by cl */
    HELPER_SHIFTS_RIGHT,
    HELPER_SHIFTS_SIGNED,
    HELPER_MULTIPLIES, /* from here on, two 64-bit numbers on the stack give edx:eax */
    HELPER_QUOTIENT,
    HELPER_SIGNED_QUOTIENT,
    HELPER_REMAINDER,
    HELPER_SIGNED_REMAINDER,
    HELPER_DIVISION, /* with the remainder in ebx:ecx */
    HELPER_SIGNED_DIVISION,
} RuntimeHelper;

typedef struct {
    uint64_t address;
    uint32_t size;         /* of the part that starts at `address`, as a symbol would give it */
    VEC(CodeBlock) blocks; /* the entry first; .cold parts included */
    U32Vec edges;          /* indices of blocks */
    U64Vec callees;        /* of direct calls and tail calls, seen through stubs; sorted, without repeats */
    FunctionRole role;
    uint64_t forwards_to; /* for ROLE_STUB: an import, a function, or the resolver of an ifunc */
    bool returns;
    bool address_taken; /* by code or data, or exported, or called by the loader */
    uint16_t pops;      /* bytes of arguments that it takes off the stack */
    RegSet clobbers;    /* the caller-saved registers that it or its callees may change */
    Map site_pops;      /* address of an indirect or imported call -> bytes that it pops, where not 0 */
    RegSet borrowed;    /* callee-saved registers that it may take arguments in: see x86/borrowed.h */
    VEC(Unwinding) unwindings;
    FrameAnchor funclet_frame; /* for those */
    RuntimeHelper helper;
    const char *entry_name; /* WinMain, DllMain and their kind, which Windows or start-up code calls; or NULL */
    VEC(CodeField) fields;  /* by site */
} Shape;
