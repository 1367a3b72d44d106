#include "facts/ctype.h"

#include "base/bits.h"

#include <string.h>

const CType *ctype_void(void) {
    static const CType type = {CTYPE_VOID, 0, "void"};
    return &type;
}

const CType *ctype_bool(void) {
    static const CType type = {CTYPE_BOOL, 1, "bool"};
    return &type;
}

const CType *ctype_integer(unsigned bits, bool is_signed, unsigned word) {
#define BOTH_SIGNS(size, name)                                                                                         \
    {                                                                                                                  \
        {CTYPE_INTEGER, size, "unsigned " name}, { CTYPE_INTEGER, size, name, true }                                   \
    }
    static const CType types[][2] = {BOTH_SIGNS(1, "char"), BOTH_SIGNS(2, "short"),     BOTH_SIGNS(4, "int"),
                                     BOTH_SIGNS(8, "long"), BOTH_SIGNS(16, "__int128"), BOTH_SIGNS(8, "long long")};
    REQUIRE(is_power_of_two(bits) && bits >= 8 && bits <= 128);
    return &types[bits == 64 && word == 4 ? 5 : trailing_zeros(bits / 8)][is_signed];
}

const CType *ctype_float(unsigned bits, unsigned word) {
    static const CType types[] = {{CTYPE_FLOAT, 4, "float", true},
                                  {CTYPE_FLOAT, 8, "double", true},
                                  {CTYPE_FLOAT, 12, "long double", true},
                                  {CTYPE_FLOAT, 16, "long double", true},
                                  {CTYPE_FLOAT, 16, "__float128", true}};
    REQUIRE(bits == 32 || bits == 64 || bits == 80 || bits == 128);
    return &types[bits == 128 ? 4 : bits == 80 ? 2 + (word == 8) : bits == 64];
}

const CType *ctype_pointer(Arena *a, const CType *target, unsigned word) {
    CType *type = NEW(a, CType, 1);
    *type = (CType){CTYPE_POINTER, word, .target = target};
    return type;
}

const CType *ctype_array(Arena *a, const CType *element, uint32_t count) {
    CType *type = NEW(a, CType, 1);
    *type = (CType){CTYPE_ARRAY, element->size * count, .target = element, .count = count};
    return type;
}

bool ctype_equal(const CType *x, const CType *y) {
    if (x == y) return true;
    if (x->kind != y->kind || x->size != y->size || x->is_const != y->is_const || x->is_volatile != y->is_volatile)
        return false;
    if (x->name || y->name) return x->name && y->name && strcmp(x->name, y->name) == 0;
    if (x->count != y->count || x->variadic != y->variadic || x->convention != y->convention || !x->target ||
        !ctype_equal(x->target, y->target))
        return false;
    for (uint32_t i = 0; x->kind == CTYPE_FUNCTION && i < x->count; i++)
        if (!ctype_equal(x->members[i].type, y->members[i].type)) return false;
    return true;
}
