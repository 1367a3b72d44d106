/* joined_stores.c: one wide store as the assignments to neighbouring fields that the compiler made it from. */
#include "cgen/generator.h"

enum { MOST_FIELDS = 4 };

/* Writing it takes no time of its own, so the first assignment cannot change it. */
static bool is_steady(const Generator *g, Ref r) {
    return g->values[r].form == FORM_NAMED || ir_is_const(g->f, r) || is_object_address(ir_op(g->f, r));
}

static CExpr *constant_part(Generator *g, const Value *whole, uint32_t offset, const CType *type) {
    Value part = {0};
    memcpy(part.u8, whole->u8 + offset, type->size);
    if (type->kind == CTYPE_FLOAT) return float_literal(g, &part, type_bits(type));
    int64_t number = sign_extend(part.u64[0], type_bits(type));
    CExpr *e = type->is_signed ? make_number(&g->make, number) : make_unsigned(&g->make, part.u64[0]);
    return convert_for(&g->make, e, type_bits(type), type);
}

CExprVec joined_stores_split(Generator *g, Ref store) {
    const Func *f = g->f;
    Ref address = ir_input(f, store, 0), value = ir_input(f, store, 1);
    uint32_t size = ir_bits(f, value) / 8, count = 0;
    Value constant = {0};
    bool is_pair =
        is_inline(g, value, OP_CONCAT) && is_steady(g, ir_input(f, value, 0)) && is_steady(g, ir_input(f, value, 1));
    CExprVec assignments = {0};
    if (size < 2 || !is_power_of_two(size) || (!is_pair && !ir_constant(f, value, &constant))) return assignments;
    CExpr *places[MOST_FIELDS];
    for (uint32_t at = 0; at < size; at += places[count++]->type->size) {
        if (count == MOST_FIELDS) return assignments;
        places[count] = memory_field(g, address, at, is_pair ? size / 2 : size - at);
        if (!places[count] || places[count]->type->size == size || (is_pair && places[count]->type->size != size / 2))
            return assignments;
    }
    for (uint32_t i = 0, at = 0; i < count; at += places[i++]->type->size) {
        const CType *type = places[i]->type;
        CExpr *part = is_pair ? value_for(g, ir_input(f, value, !i), type) : constant_part(g, &constant, at, type);
        VEC_PUSH(g->arena, &assignments, make_assignment(&g->make, places[i], part));
    }
    return assignments;
}
