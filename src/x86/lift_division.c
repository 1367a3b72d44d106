/* On i386, gcc and clang divide 64-bit integers by calling __divdi3 and its kin, which are linked in statically. Such a
 * call is lifted as the division. Compiled code has no telling shape, so a routine is known only by its reserved name,
 * or by being byte for byte that of a release that we know. */
#include "x86/lift_function.h"

#include <xxhash.h>

enum { RELEASES = 4, LONGEST_ROUTINE = 600 };

typedef struct {
    const char *name;
    Op op;
    bool stores_remainder; /* through a third argument, unless that is null */
    /* The size and XXH3 hash of its code in Debian 12's libgcc 12, libgcc 11, MinGW libgcc 12 and compiler-rt 14. */
    uint16_t sizes[RELEASES];
    uint64_t hashes[RELEASES];
} Routine;

/* clang-format off */
static const Routine routines[] = {
    {"__udivdi3",    OP_UDIV, false, {282, 274, 282, 159},
     {0xfbda03deb7184f76, 0x78ac1075474ccfe5, 0x4e886480d4cb5d65, 0x33f42dcd9fa85c44}},
    {"__divdi3",     OP_SDIV, false, {313, 313, 313, 253},
     {0x68ddb704da302233, 0xd0df17e5e51f7b03, 0x19ff2967969e7019, 0x844a79248d767254}},
    {"__umoddi3",    OP_UREM, false, {319, 273, 319, 179},
     {0x582d547af99de837, 0xd9763b6807a9a71e, 0x00aee6944b47067e, 0x69250b8caea8142c}},
    {"__moddi3",     OP_SREM, false, {365, 381, 365, 267},
     {0xa94f6f98ecc0e491, 0xe8a3daab2713a0cf, 0x697e3359cd4fe4de, 0xb1712517086f9ffc}},
    {"__udivmoddi4", OP_UDIV, true,  {450, 487, 450, 586},
     {0x946a0b72c29e6224, 0x2c2760ed2636ab83, 0x7ef3cbc5605a62fe, 0x5ef5e380aeea87ad}},
    {"__divmoddi4",  OP_SDIV, true,  {512, 510, 512},
     {0x4b23a46628d93013, 0x40d18c5ba04b018c, 0x1911fea2148d791a}},
};
/* clang-format on */

/* It reads word by word, so that the cache knows just which bytes mattered. */
static bool has_code(const Image *image, const Shape *shape, uint64_t hash) {
    uint8_t code[LONGEST_ROUTINE];
    for (uint32_t done = 0; done < shape->size; done += 4) {
        uint64_t word = 0;
        unsigned size = MIN(shape->size - done, 4);
        if (!image_read(image, shape->address + done, size, &word)) return false;
        memcpy(code + done, &word, size);
    }
    return XXH3_64bits(code, shape->size) == hash;
}

/* `shape` is NULL for an import. */
static const Routine *routine_at(const Image *image, uint64_t address, const Shape *shape) {
    const Import *import = shape ? NULL : image_import(image, address);
    const Symbol *symbol = shape ? image_symbol(image, address) : NULL;
    const char *name = import ? import->name : symbol ? symbol->name : "";
    name += image->platform == PLATFORM_WINDOWS && !strncmp(name, "___", 3);
    for (const Routine *routine = routines; routine < routines + COUNT_OF(routines); routine++) {
        if (name[0] == '_' && !strcmp(name, routine->name)) return routine;
        for (unsigned i = 0; shape && shape->size && i < RELEASES; i++)
            if (shape->size == routine->sizes[i] && has_code(image, shape, routine->hashes[i])) return routine;
    }
    return NULL;
}

bool lift_division_call(FunctionLifter *fl, const FunctionFacts *callee, bool is_tail) {
    Lifter *l = &fl->l;
    Func *f = l->f;
    const Routine *routine = callee ? routine_at(l->image, callee->address, callee->shape) : NULL;
    /* Within one of them, the C compiler would make the division a call of that very routine. */
    if (!routine || routine_at(l->image, fl->shape->address, fl->shape)) return false;
    Ref arguments = ir_with(f, OP_ADD, ssa_get(l->ssa, R_SP), is_tail ? l->word : 0);
    Ref place = routine->stores_remainder ? ssa_load(l->ssa, 32, ir_with(f, OP_ADD, arguments, 16)) : 0;
    if (place && ir_op(f, place) != OP_FRAME && !ir_is(f, place, 0)) return false;
    Ref x = ssa_load(l->ssa, 64, arguments), y = ssa_load(l->ssa, 64, ir_with(f, OP_ADD, arguments, 8));
    Ref result = ssa_divide(l->ssa, routine->op, x, y);
    if (ir_op(f, place) == OP_FRAME)
        ssa_store(l->ssa, place, ssa_divide(l->ssa, routine->op == OP_UDIV ? OP_UREM : OP_SREM, x, y));
    ssa_set(l->ssa, R_AX, ir_resize(f, 32, result));
    ssa_set(l->ssa, R_DX, ir_extract(f, 32, result, 32));
    ssa_set(l->ssa, R_CX, 0);
    for (Register reg = R_ST0; reg < R_ST0 + 8; reg++) ssa_set(l->ssa, reg, 0);
    return true;
}
