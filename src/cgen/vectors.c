/* vectors.c: lane operations, and parts of wide values, with GNU C's vector types. An 80-bit number travels in the
 * low bits of a 128-bit vector while its bits are worked on. */
#include "cgen/generator.h"
#include "ir/eval.h"

static unsigned container(unsigned bits) { return bits == 80 ? 128 : bits; }

static bool is_vector_of(const CType *type, unsigned bits, unsigned lane) {
    return type && type->kind == CTYPE_VECTOR && type->size * 8 == bits && type->target->size * 8 == lane;
}

static const CType *integers(Generator *g, unsigned bits, unsigned lane, bool is_signed) {
    return helper_vector(&g->make, container(bits), type_integer(&g->make, lane, is_signed));
}

static const CType *floats(Generator *g, unsigned bits, unsigned lane) {
    return helper_vector(&g->make, bits, ctype_float(lane, g->f->word));
}

/* The type that r already has, if its lanes are that wide. */
static const CType *natural(Generator *g, Ref r, unsigned lane) {
    const CType *own = g->values[r].type;
    return is_vector_of(own, ir_bits(g->f, r), lane) ? own : integers(g, ir_bits(g->f, r), lane, true);
}

static CExpr *compound(Generator *g, const CType *type) {
    return make_node(&g->make, (CExpr){EXPR_COMPOUND, .type = type_plain(&g->make, type)});
}

CExpr *vector_literal(Generator *g, const Value *value, const CType *type) {
    Maker *m = &g->make;
    unsigned lane = type->target->size * 8, count = type->count;
    CExpr *e = compound(g, type);
    while (count > 1 && !value_extract(value, (count - 1) * lane, lane).u64[0]) count--;
    for (unsigned i = 0; i < count; i++) {
        Value part = value_extract(value, i * lane, lane);
        CExpr *number = type->target->kind == CTYPE_FLOAT ? float_literal(g, &part, lane)
                        : type->target->is_signed         ? make_number(m, sign_extend(part.u64[0], lane))
                                                          : make_unsigned(m, part.u64[0]);
        VEC_PUSH(g->arena, &e->arguments, number);
    }
    return e;
}

static CExpr *lane_shift(Generator *g, Node n) {
    Maker *m = &g->make;
    const CType *type = integers(g, n.bits, n.lane, n.op != OP_SHR);
    CExpr *a = value_typed(g, n.in[0], type), *count;
    Value counts;
    bool is_uniform = ir_constant(g->f, n.in[1], &counts);
    for (unsigned i = n.lane / 8; is_uniform && i < n.bits / 8U; i++)
        is_uniform = counts.u8[i] == counts.u8[i - n.lane / 8];
    if (is_uniform)
        count = make_number(m, counts.u8[0] % n.lane);
    else
        count = make_binary(m, C_AND, value_typed(g, n.in[1], type), make_number(m, n.lane - 1));
    return make_binary(m, n.op == OP_SHL ? C_SHL : C_SHR, a, count);
}

static COperator lane_operator(Op op) {
    static const COperator operators[OP_COUNT] = {
        [OP_ADD] = C_ADD,       [OP_SUB] = C_SUB,  [OP_MUL] = C_MUL,  [OP_UDIV] = C_DIV,   [OP_SDIV] = C_DIV,
        [OP_UREM] = C_REM,      [OP_SREM] = C_REM, [OP_AND] = C_AND,  [OP_OR] = C_OR,      [OP_XOR] = C_XOR,
        [OP_EQ] = C_EQ,         [OP_NE] = C_NE,    [OP_ULT] = C_LT,   [OP_ULE] = C_LE,     [OP_SLT] = C_LT,
        [OP_SLE] = C_LE,        [OP_FADD] = C_ADD, [OP_FSUB] = C_SUB, [OP_FMUL] = C_MUL,   [OP_FDIV] = C_DIV,
        [OP_FEQ] = C_EQ,        [OP_FLT] = C_LT,   [OP_FLE] = C_LE,   [OP_NEG] = C_NEGATE, [OP_FNEG] = C_NEGATE,
        [OP_NOT] = C_COMPLEMENT};
    return operators[op];
}

static bool reads_unsigned(Op op) {
    return op == OP_UMULH || op == OP_UDIV || op == OP_UREM || (op >= OP_ROL && op <= OP_BSWAP) || op == OP_UMIN ||
           op == OP_UMAX || op == OP_ULT || op == OP_ULE;
}

static CExpr *lane_operation(Generator *g, Node n) {
    Maker *m = &g->make;
    if (n.op >= OP_SHL && n.op <= OP_SAR) return lane_shift(g, n);
    const CType *type = op_info[n.op].traits & FLOATING ? floats(g, n.bits, n.lane)
                                                        : integers(g, n.bits, n.lane, !reads_unsigned(n.op));
    CExpr *a = value_typed(g, n.in[0], type), *b = op_info[n.op].inputs == 2 ? value_typed(g, n.in[1], type) : NULL;
    if (n.op == OP_ITOF) {
        const CType *result = floats(g, n.bits, n.lane);
        return make_call(m, "__builtin_convertvector", result, a, make_node(m, (CExpr){EXPR_TYPE, .type = result}));
    }
    COperator op = lane_operator(n.op);
    if (!op) return helper_operation(m, n.op, type, a, b);
    CExpr *e = b ? make_binary(m, op, a, b) : make_unary(m, op, a);
    if (!is_comparison(op)) return e;
    /* The compilers differ on the type of a mask. */
    return make_node(m, (CExpr){EXPR_CAST, .type = integers(g, n.bits, n.lane, true), .a = e});
}

static CExpr *lane_of(Generator *g, CExpr *vector, unsigned index) {
    return make_index(&g->make, vector, make_number(&g->make, index));
}

static CExpr *extraction(Generator *g, Node n, const CType *hint) {
    Maker *m = &g->make;
    unsigned position = n.op == OP_EXTRACT ? n.in[2] : 0, whole = ir_bits(g->f, n.in[0]);
    if (n.bits == 80 && position % 8 == 0) {
        CExpr *vector = value_typed(g, n.in[0], natural(g, n.in[0], 64));
        return helper_bit_cast(m, position ? helper_bytes_from(m, vector, position / 8) : vector,
                               ctype_float(80, m->word));
    }
    if (n.bits == 128 && position % 128 == 0) {
        const CType *own = g->values[n.in[0]].type;
        return helper_half(m, value_typed(g, n.in[0], own), position != 0);
    }
    if (n.bits == 128 && position % 8 == 0)
        return helper_half(m, helper_bytes_from(m, value_typed(g, n.in[0], natural(g, n.in[0], 64)), position / 8),
                           false);
    if (n.bits > 64) err_raise(ERR_UNSUPPORTED, "a wide part of a vector that starts inside a byte");
    if (n.bits >= 8 && position % n.bits == 0) {
        bool is_float = hint && hint->kind == CTYPE_FLOAT && type_bits(hint) == n.bits;
        const CType *type = is_float ? floats(g, container(whole), n.bits) : integers(g, whole, n.bits, true);
        return lane_of(g, value_typed(g, n.in[0], type), position / n.bits);
    }
    CExpr *vector = value_typed(g, n.in[0], integers(g, whole, 64, false));
    if (position % 64 + n.bits > 64) return helper_straddle(m, vector, position);
    CExpr *e = make_binary(m, C_SHR, lane_of(g, vector, position / 64), make_number(m, position % 64));
    return n.bits == 1 ? make_binary(m, C_AND, e, make_number(m, 1)) : e;
}

static const CType *holding(Generator *g, Ref part, unsigned bits, const CType *hint) {
    unsigned lane = ir_bits(g->f, part);
    bool is_float = g->values[part].type->kind == CTYPE_FLOAT;
    if (is_vector_of(hint, bits, lane) && (ir_is_const(g->f, part) || is_inline(g, part, OP_LOAD))) return hint;
    return is_float ? floats(g, container(bits), lane) : integers(g, bits, lane, true);
}

static void add_lane(Generator *g, CExpr *vector, Ref part) {
    VEC_PUSH(g->arena, &vector->arguments, value_for(g, part, vector->type->target));
}

static bool is_pair(const Generator *g, Ref r) {
    return is_inline(g, r, OP_CONCAT) && ir_bits(g->f, r) == 2 * ir_bits(g->f, ir_input(g->f, r, 0));
}

static CExpr *assembled(Generator *g, Node n, const CType *hint) {
    Maker *m = &g->make;
    Ref low = n.op == OP_CONCAT ? n.in[1] : n.in[0], high = n.op == OP_CONCAT ? n.in[0] : 0;
    unsigned bits = ir_bits(g->f, low);
    if (bits == 80) {
        CExpr *vector = value_typed(g, low, integers(g, 128, 16, true));
        for (unsigned i = 5; i < 8; i++) vector = helper_with_lane(m, vector, i, make_number(m, 0));
        return vector;
    }
    if (bits == 128) {
        const CType *half = g->values[low].type->kind == CTYPE_VECTOR ? g->values[low].type : natural(g, low, 64);
        CExpr *lower = value_typed(g, low, half);
        return helper_concat(m, high ? value_typed(g, high, half) : vector_literal(g, &(Value){0}, half), lower);
    }
    if (high && n.bits == 128 && is_pair(g, low) && is_pair(g, high)) {
        CExpr *vector = compound(g, holding(g, ir_input(g->f, low, 1), n.bits, hint));
        for (unsigned i = 0; i < 4; i++) add_lane(g, vector, ir_input(g->f, i < 2 ? low : high, !(i & 1)));
        return vector;
    }
    CExpr *vector = compound(g, bits == 1 ? integers(g, n.bits, 64, true) : holding(g, low, n.bits, hint));
    add_lane(g, vector, low);
    if (high && ir_bits(g->f, high) == bits)
        add_lane(g, vector, high);
    else if (high)
        VEC_PUSH(g->arena, &vector->arguments, integer_exact(g, high, false));
    return vector;
}

static CExpr *insertion(Generator *g, Node n, const CType *hint) {
    Maker *m = &g->make;
    unsigned bits = ir_bits(g->f, n.in[1]), position = n.in[2];
    if (bits < 8 || position % 8) err_raise(ERR_UNSUPPORTED, "a part of a vector that starts inside a byte");
    if (bits == 80 || position % bits) {
        CExpr *vector = value_typed(g, n.in[0], natural(g, n.in[0], 64));
        CExpr *part =
            value_typed(g, n.in[1], bits > 64 ? natural(g, n.in[1], 64) : ctype_integer(bits, false, m->word));
        return helper_with_bytes(m, vector, position / 8, part, bits / 8);
    }
    if (bits == 128) {
        const CType *half = natural(g, n.in[1], 64);
        CExpr *kept = helper_half(m, value_typed(g, n.in[0], helper_vector(m, n.bits, half->target)), !position);
        CExpr *part = value_typed(g, n.in[1], half);
        return position ? helper_concat(m, part, kept) : helper_concat(m, kept, part);
    }
    const CType *type = holding(g, n.in[1], n.bits, hint);
    if (!position && ir_op(g->f, n.in[0]) == OP_UNDEF) {
        CExpr *vector = compound(g, type);
        add_lane(g, vector, n.in[1]);
        return vector;
    }
    CExpr *vector = value_typed(g, n.in[0], type);
    return helper_with_lane(m, vector, position / bits, value_for(g, n.in[1], type->target));
}

static CExpr *splat(Generator *g, Node n, const CType *hint) {
    Maker *m = &g->make;
    if (ir_bits(g->f, n.in[0]) == 128) return helper_twice(m, value_typed(g, n.in[0], natural(g, n.in[0], 64)));
    const CType *type = holding(g, n.in[0], n.bits, hint);
    return helper_splat(m, type, value_for(g, n.in[0], type->target));
}

static CExpr *whole_operation(Generator *g, Ref r, const CType *hint) {
    Node n = ir_node(g->f, r);
    switch (n.op) {
    case OP_TRUNC:
    case OP_EXTRACT: return extraction(g, n, hint);
    case OP_ZEXT:
    case OP_CONCAT: return assembled(g, n, hint);
    case OP_INSERT: return insertion(g, n, hint);
    case OP_SPLAT: return splat(g, n, hint);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT: {
        const CType *own = g->values[n.in[0]].type;
        n.lane = own->kind == CTYPE_VECTOR ? (uint8_t)(own->target->size * 8) : 64;
        return lane_operation(g, n);
    }
    case OP_EQ:
    case OP_NE: {
        const CType *type = integers(g, ir_bits(g->f, n.in[0]), 64, true);
        CExpr *a = value_typed(g, n.in[0], type);
        CExpr *equal = helper_equal(&g->make, a, value_typed(g, n.in[1], type), ir_bits(g->f, n.in[0]));
        return n.op == OP_EQ ? equal : make_unary(&g->make, C_NOT, equal);
    }
    default: err_raise(ERR_UNSUPPORTED, "arithmetic on an integer that C has no type for");
    }
}

CExpr *vector_operation(Generator *g, Ref r, const CType *hint) {
    Node n = ir_node(g->f, r);
    CExpr *e = n.lane ? lane_operation(g, n) : whole_operation(g, r, hint);
    return n.bits == 80 ? convert_to(&g->make, e, n.bits, ctype_float(80, g->f->word)) : e;
}
