/* values.c: sends each node to the part that knows how to write it. */
#include "cgen/generator.h"

CExpr *value_literal(Generator *g, const Value *value, unsigned bits, const CType *hint) {
    Maker *m = &g->make;
    bool follows_hint = hint && type_bits(hint) == bits;
    if (bits == 80 || (follows_hint && hint->kind == CTYPE_FLOAT && bits <= 64)) return float_literal(g, value, bits);
    if (follows_hint && hint->kind == CTYPE_VECTOR) return vector_literal(g, value, hint);
    if (bits == 128 && !value->u64[1] && hint && type_is_integer(hint)) return make_unsigned(m, value->u64[0]);
    if (bits > 64) return vector_literal(g, value, helper_vector(m, bits, type_integer(m, 64, true)));
    uint64_t number = value->u64[0];
    if (bits == 1) {
        CExpr *truth = make_unsigned(m, number);
        if (hint && hint->kind == CTYPE_BOOL) truth->text = number ? "true" : "false";
        if (truth->text) helper_need(m, NEED_HEADER, "stdbool.h");
        return truth;
    }
    int64_t negative = sign_extend(number, bits);
    bool is_unsigned = follows_hint && type_is_integer(hint) && !hint->is_signed;
    bool reads_as_negative = negative < 0 && (bits < 32 ? !is_unsigned : negative > -0x1000000);
    return reads_as_negative ? make_number(m, negative) : make_unsigned(m, number);
}

static CExpr *choice(Generator *g, Ref r, const CType *hint) {
    Maker *m = &g->make;
    Node n = ir_node(g->f, r);
    const CType *type = hint && type_bits(hint) == n.bits && !type_is_integer(hint) ? hint : g->values[r].type;
    CExpr *condition = integer_condition(g, n.in[0], false), *yes, *no;
    if (type_is_integer(type)) {
        yes = convert_to_integer(m, value_any(g, n.in[1], type), n.bits);
        no = convert_to_integer(m, value_any(g, n.in[2], type), n.bits);
        convert_balance(m, &yes, &no, n.bits);
        type = type_common(m, yes->type, no->type);
    } else if (type_is_pointer(type)) {
        yes = value_for(g, n.in[1], type);
        no = value_for(g, n.in[2], type);
        const CType *x = yes->type->target, *y = no->type->target;
        if (yes->kind == EXPR_INTEGER || no->kind == EXPR_INTEGER) {
            type = yes->kind == EXPR_INTEGER ? no->type : yes->type;
        } else if (type_same(x, y) && x->is_volatile == y->is_volatile) {
            type = x->is_const ? yes->type : no->type;
        } else {
            yes = make_cast(m, type, yes);
            no = make_cast(m, type, no);
        }
    } else {
        yes = value_typed(g, n.in[1], type);
        no = value_typed(g, n.in[2], type);
    }
    return make_choice(m, type, condition, yes, no);
}

static CExpr *load(Generator *g, Ref r, const CType *hint) {
    const CType *type = hint && type_bits(hint) == ir_bits(g->f, r) ? hint : g->values[r].type;
    type = type_qualified(&g->make, type, false, g->values[r].polls);
    return memory_place(g, ir_input(g->f, r, 0), type, false);
}

static CExpr *guard(Generator *g, Ref r) {
    Maker *m = &g->make;
    if (ir_input(g->f, r, 0) != GUARD_RETURN_ADDRESS) return value_literal(g, &(Value){0}, ir_bits(g->f, r), NULL);
    return make_call(m, "__builtin_return_address", type_pointer(m, ctype_void()), make_number(m, 0), NULL);
}

static CExpr *starting_at_zero(Generator *g, const CType *type, const char *name) {
    Maker *m = &g->make;
    CVariable *variable = locals_add(g, type, name);
    variable->in_memory = true; /* a macro assigns to it */
    CExpr *zero = convert_for(m, make_number(m, 0), g->word_bits, type);
    statements_add_to_prologue(g, make_assignment(m, make_variable(m, variable), zero));
    return make_variable(m, variable);
}

/* An array of variable length is dead before it is made again, so a loop must not take more stack for each. */
static CExpr *allocation(Generator *g, Ref r) {
    Maker *m = &g->make;
    const CType *type = type_pointer(m, ctype_void());
    CExpr *size = integer_exact(g, ir_input(g->f, r, 0), false);
    bool is_in_loop = g->loops.end[g->block] || g->loops.parent[g->block] != NO_VERTEX;
    if (!ir_input(g->f, r, 2) || !is_in_loop) return make_call(m, "__builtin_alloca", type, size, NULL);
    helper_need(m, NEED_DEFINITION,
                "#define ALLOCA_AGAIN(size, block, room) ({ unsigned long size_ = (size); \\\n"
                "    size_ < room ? block : (block = __builtin_alloca(room += size_ + 1)); })");
    CExpr *call = make_call(m, "ALLOCA_AGAIN", type, size, starting_at_zero(g, type, "block"));
    VEC_PUSH(g->arena, &call->arguments, starting_at_zero(g, type_integer(m, g->word_bits, false), "room"));
    return call;
}

/* Whether it cannot be written with C's integers. */
static bool is_vector_operation(const Generator *g, Ref r) {
    Node n = ir_node(g->f, r);
    if (n.lane || n.op == OP_SPLAT) return true;
    unsigned widest = MAX(n.bits, ir_bits(g->f, n.in[0]));
    if (widest <= 64) return false;
    if (widest != 128 || g->word_bits < 64) return true;
    if (n.op == OP_TRUNC || n.op == OP_EXTRACT) return !type_is_integer(g->values[n.in[0]].type);
    bool moves_bits = n.op == OP_ZEXT || n.op == OP_INSERT || n.op == OP_CONCAT || (n.op >= OP_AND && n.op <= OP_NOT);
    return moves_bits && !type_is_integer(g->values[r].type);
}

CExpr *value_definition(Generator *g, Ref r, const CType *hint) {
    Maker *m = &g->make;
    Node n = ir_node(g->f, r);
    Value value = {0};
    if (n.op == OP_UNDEF || ((n.op == OP_CONST || n.bits > 64) && ir_constant(g->f, r, &value)))
        return value_literal(g, &value, n.bits, hint);
    switch (n.op) {
    case OP_GUARD: return guard(g, r);
    case OP_ADDR:
    case OP_FRAME:
    case OP_TLS: return memory_pointer(g, r, hint);
    case OP_LOAD: return load(g, r, hint);
    case OP_CALL: return call_expression(g, r);
    case OP_SELECT: return choice(g, r, hint);
    case OP_RESULT: {
        CExpr *all = value_any(g, n.in[0], NULL);
        return make_member(m, all, &all->type->members[n.in[2]]);
    }
    case OP_ALLOCA: return allocation(g, r);
    default: break;
    }
    if (!n.lane && ((op_info[n.op].traits & FLOATING) || n.op == OP_ITOF)) return float_operation(g, r);
    if (is_vector_operation(g, r)) return vector_operation(g, r, hint);
    if ((n.op == OP_ADD || n.op == OP_SUB) && type_is_pointer(g->values[r].type) && !g->values[r].may_wrap) {
        CExpr *pointer = memory_pointer(g, r, hint);
        if (pointer) return pointer;
    }
    CExpr *distance = n.op == OP_SAR || n.op == OP_MUL ? memory_distance(g, r) : NULL;
    return distance ? distance : integer_operation(g, r);
}

/* A call or a load that is written inside a later statement keeps its own origin. */
static CExpr *inline_definition(Generator *g, Ref r, const CType *hint) {
    Origin outer = g->make.origin;
    if (g->values[r].origin) g->make.origin = g->values[r].origin;
    CExpr *e = value_definition(g, r, hint);
    g->make.origin = outer;
    return e;
}

CExpr *value_any(Generator *g, Ref r, const CType *hint) {
    if (g->values[r].form != FORM_NAMED) return inline_definition(g, r, hint);
    Maker *m = &g->make;
    int64_t addend;
    CExpr *variable = make_variable(m, web_of(g, schedule_holder(g, r, &addend))->variable);
    if (!addend) return variable;
    int64_t size = type_is_pointer(variable->type) ? variable->type->target->size : 0;
    if (size && addend % size == 0 && addend != INT64_MIN)
        return make_binary(m, addend < 0 ? C_SUB : C_ADD, variable, make_number(m, llabs(addend) / size));
    unsigned bits = ir_bits(g->f, r);
    return convert_offset(m, convert_to_integer(m, variable, bits), addend, bits);
}

CExpr *value_integer(Generator *g, Ref r) {
    unsigned bits = ir_bits(g->f, r);
    const CType *own = g->values[r].type;
    if (bits == 80 || bits > 2 * g->word_bits)
        err_raise(ERR_UNSUPPORTED, "arithmetic on an integer that C has no type for");
    const CType *hint = type_is_integer(own) && own->size > 1 ? own : type_integer(&g->make, MAX(bits, 8), bits > 8);
    return convert_to_integer(&g->make, value_any(g, r, hint), bits);
}

CExpr *value_for(Generator *g, Ref r, const CType *type) {
    unsigned bits = ir_bits(g->f, r);
    return convert_for(&g->make, value_any(g, r, type), bits, type);
}

CExpr *value_typed(Generator *g, Ref r, const CType *type) {
    return convert_to(&g->make, value_any(g, r, type), ir_bits(g->f, r), type);
}
