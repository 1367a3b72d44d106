#include "x86/abi.h"

#include "base/bits.h"
#include "x86/registers.h"

#define INTEGER(reg, bits)                                                                                             \
    { reg, SLOT_INTEGER, bits }
#define XMM(n)                                                                                                         \
    { R_XMM0 + (n), SLOT_VECTOR, 128 }
#define RESULTS(bits)                                                                                                  \
    {INTEGER(R_AX, bits),         INTEGER(R_DX, bits), XMM(0), XMM(1), {R_ST0, SLOT_FLOAT, 80},                        \
     {R_ST0 + 1, SLOT_FLOAT, 80}, INTEGER(R_CX, bits)},                                                                \
        RESULT_PRIVATE + 1
#define REG(r) ((RegSet)1 << (r))
#define REGS(first, count) ((REG(count) - 1) << (first))

/* Only on Windows do the last four places count: see borrowed.h. */
#define X86_REGISTERS(places)                                                                                          \
    4, {INTEGER(R_AX, 32), INTEGER(R_CX, 32), INTEGER(R_DX, 32), XMM(0),           XMM(1), XMM(2), XMM(3),             \
        INTEGER(R_BP, 32), INTEGER(R_BX, 32), INTEGER(R_SI, 32), INTEGER(R_DI, 32)},                                   \
        0, 0, places, RESULTS(32), REGS(R_AX, 3) | REGS(R_XMM0, 8) | REGS(R_ST0, 8), REG(R_BX) | REGS(R_BP, 3)

const Abi *abi_of(Platform platform, unsigned word) {
    static const Abi amd64 = {
        8,
        {INTEGER(R_DI, 64), INTEGER(R_SI, 64), INTEGER(R_DX, 64), INTEGER(R_CX, 64), INTEGER(R_8, 64), INTEGER(R_9, 64),
         XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7), INTEGER(R_AX, 64), INTEGER(R_10, 64)},
        6,
        8,
        16,
        RESULTS(64),
        REGS(R_AX, 3) | REGS(R_SI, 6) | REGS(R_XMM0, 16) | REGS(R_ST0, 8),
        REG(R_BX) | REG(R_BP) | REGS(R_12, 4),
    };
    static const Abi win64 = {
        8,
        {INTEGER(R_CX, 64), INTEGER(R_DX, 64), INTEGER(R_8, 64), INTEGER(R_9, 64), XMM(0), XMM(1), XMM(2), XMM(3),
         INTEGER(R_AX, 64), INTEGER(R_10, 64), INTEGER(R_11, 64), XMM(4), XMM(5)},
        4,
        4,
        13,
        RESULTS(64),
        REGS(R_AX, 3) | REGS(R_8, 4) | REGS(R_XMM0, 6) | REGS(R_ST0, 8),
        REG(R_BX) | REGS(R_BP, 3) | REGS(R_12, 4) | REGS(R_XMM0 + 6, 10),
        PLATFORM_WINDOWS,
        .home = 32,
        .by_position = true,
    };
    /* A closure's context, in rdx, counts as the first argument. Go keeps r14 and xmm15 fixed, and restores rbp. */
    static const Abi go = {
        8,
        {INTEGER(R_DX, 64),
         INTEGER(R_AX, 64),
         INTEGER(R_BX, 64),
         INTEGER(R_CX, 64),
         INTEGER(R_DI, 64),
         INTEGER(R_SI, 64),
         INTEGER(R_8, 64),
         INTEGER(R_9, 64),
         INTEGER(R_10, 64),
         INTEGER(R_11, 64),
         XMM(0),
         XMM(1),
         XMM(2),
         XMM(3),
         XMM(4),
         XMM(5),
         XMM(6),
         XMM(7),
         XMM(8),
         XMM(9),
         XMM(10),
         XMM(11),
         XMM(12),
         XMM(13),
         XMM(14)},
        10,
        15,
        25,
        {INTEGER(R_AX, 64),
         INTEGER(R_BX, 64),
         XMM(0),
         XMM(1),
         {R_ST0, SLOT_FLOAT, 80},
         {R_ST0 + 1, SLOT_FLOAT, 80},
         INTEGER(R_CX, 64),
         INTEGER(R_DI, 64),
         INTEGER(R_SI, 64),
         INTEGER(R_8, 64),
         INTEGER(R_9, 64),
         INTEGER(R_10, 64),
         INTEGER(R_11, 64)},
        RESULT_PLACES,
        REGS(R_AX, 4) | REGS(R_SI, 6) | REGS(R_XMM0, 15) | REGS(R_ST0, 8),
        REG(R_BP) | REG(R_12) | REG(R_13) | REG(R_15),
        PLATFORM_GO,
    };
    static const Abi ia32 = {X86_REGISTERS(7)}, win32 = {X86_REGISTERS(11), PLATFORM_WINDOWS, .callee_may_pop = true};
    if (platform == PLATFORM_WINDOWS) return word == 8 ? &win64 : &win32;
    return word == 4 ? &ia32 : platform == PLATFORM_GO ? &go : &amd64;
}

uint32_t abi_find(const Slot *slots, uint32_t count, unsigned reg) {
    uint32_t i = 0;
    while (i < count && slots[i].reg != reg) i++;
    return i;
}

static Slot slot_for(const CType *type) {
    bool is_extended =
        type->kind == CTYPE_FLOAT && type->size > 8 && ctype_equal(type, ctype_float(80, type->size == 16 ? 8 : 4));
    SlotKind kind = type->kind != CTYPE_FLOAT        ? SLOT_INTEGER
                    : type->size > 8 && !is_extended ? SLOT_VECTOR
                                                     : SLOT_FLOAT;
    return (Slot){ON_STACK, kind, is_extended ? 80 : 8 * type->size, .type = type};
}

typedef struct {
    uint32_t integers, vectors;
    int32_t stack;
    Convention convention;
} Taken;

static Slot place_param(const Abi *abi, Taken *taken, const CType *type) {
    Slot slot = slot_for(type);
    uint32_t in_x86_registers = taken->convention == CONVENTION_FASTCALL ? 2 : taken->convention == CONVENTION_THISCALL;
    if (abi->by_position) taken->integers = taken->vectors = MAX(taken->integers, taken->vectors);
    if (slot.kind == SLOT_INTEGER && slot.bits <= 32 && taken->integers < in_x86_registers) {
        slot.reg = R_CX + taken->integers++;
    } else if (slot.kind == SLOT_INTEGER && taken->integers < abi->integer_count) {
        slot.reg = abi->params[taken->integers++].reg;
    } else if (slot.kind != SLOT_INTEGER && slot.bits != 80 && taken->vectors < abi->vector_count) {
        slot.reg = abi->params[abi->integer_count + taken->vectors++].reg;
    } else {
        slot.offset = (int32_t)align_up(taken->stack, type->size == 16 ? 16 : abi->word);
        taken->stack = slot.offset + (int32_t)type->size;
    }
    return slot;
}

static Slot place_result(const Abi *abi, uint32_t *taken, const CType *type) {
    Slot slot = slot_for(type);
    ResultPlace first = slot.kind == SLOT_INTEGER           ? RESULT_INTEGER
                        : slot.bits == 80 || abi->word == 4 ? RESULT_STACKED_FLOAT
                                                            : RESULT_FLOAT;
    slot.reg = abi->results[first + taken[first]++].reg;
    return slot;
}

static Reach reach_of(const CType *type, PointerUse use) {
    if (type->kind != CTYPE_POINTER) return (Reach){0};
    return (Reach){use.bytes && !use.kept, 0, (int32_t)use.bytes};
}

Signature *abi_signature(Arena *a, const Abi *abi, const Prototype *prototype, const CType *const *extra,
                         uint32_t extra_count) {
    if (abi->platform == PLATFORM_GO) abi = abi_of(PLATFORM_SYSTEM_V, abi->word); /* a prototype is C's */
    const CType *type = prototype->type, *result = type->target;
    Slot *params = NEW(a, Slot, type->count + extra_count), *results = NEW(a, Slot, 2);
    Taken taken = {.stack = (int32_t)abi->home, .convention = type->convention};
    for (uint32_t i = 0; i < type->count; i++) {
        params[i] = place_param(abi, &taken, type->members[i].type);
        params[i].reach = reach_of(type->members[i].type, prototype->uses[i]);
    }
    for (uint32_t i = 0; i < extra_count; i++) {
        params[type->count + i] = place_param(abi, &taken, extra[i]);
        /* What scanf stores through a pointer to a number is that number. */
        const CType *target = extra[i]->kind == CTYPE_POINTER ? extra[i]->target : ctype_void();
        if (prototype->format == FORMAT_SCANF && target->size > 1 && target->kind != CTYPE_ARRAY)
            params[type->count + i].reach = (Reach){true, 0, (int32_t)target->size};
    }
    uint32_t result_count = result->kind == CTYPE_STRUCT ? 2 : result->kind != CTYPE_VOID, places[RESULT_PLACES] = {0};
    for (uint32_t i = 0; i < result_count; i++)
        results[i] = place_result(abi, places, result->kind == CTYPE_STRUCT ? result->members[i].type : result);

    Signature *signature = NEW(a, Signature, 1);
    *signature = (Signature){params,
                             type->count + extra_count,
                             type->count,
                             results,
                             result_count,
                             .pops = type->convention ? 0 : prototype->pops,
                             .convention = type->convention,
                             .variadic = type->variadic,
                             .no_return = prototype->no_return,
                             .returns_twice = prototype->returns_twice,
                             .prototype = prototype};
    return signature;
}
