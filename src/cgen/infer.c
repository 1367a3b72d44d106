/* infer.c: picks for each value the type that needs the fewest casts. No choice here can make the C wrong. */
#include "cgen/infer.h"

#include "facts/library.h"
#include "types/constraints.h"

enum { ROUNDS = 3, STRONG = 3 };

static bool is_number(const Inference *in, Ref r) {
    return evidence_of(in, r)->role == ROLE_NUMBER || ir_is_const(in->f, r);
}

static void suggest(const Inference *in, Ref r, Role role) {
    if (ir_bits(in->f, r) != in->g->word_bits || is_shared_literal(in->f, r)) return;
    Evidence *e = evidence_of(in, r);
    if (role >= ROLE_POINTER && !e->has_source) return;
    if (!e->role || role == ROLE_DEREFERENCED) e->role = (uint8_t)role;
}

static void note_type(const Inference *in, Ref r, const CType *type, bool defines) {
    if (!type || is_shared_literal(in->f, r) || (type_is_pointer(type) && ir_bits(in->f, r) != in->g->word_bits))
        return;
    Evidence *e = evidence_of(in, r);
    const CType **noted = defines ? &e->declared : &e->wanted;
    if (*noted && !(infer_pointee(type) && type_is_pointer(*noted) && !infer_pointee(*noted))) return;
    *noted = type;
    if (type_is_pointer(type)) suggest(in, r, ROLE_POINTER);
    if (type->kind == CTYPE_FLOAT || (type->kind == CTYPE_VECTOR && type->target->kind == CTYPE_FLOAT)) e->real += 2;
    if (type->kind == CTYPE_VECTOR && !e->lane) e->lane = (uint8_t)(type->target->size * 8);
    if (type_is_integer(type)) e->real--;
}

/* Users come first, so the sign that they ask of an inlined sum passes on to its terms. */
static void note_operation(const Inference *in, Ref r) {
    const Func *f = in->f;
    Node n = ir_node(f, r);
    Evidence *e = evidence_of(in, r);
    bool reads_floats = op_info[n.op].traits & FLOATING, compares = op_info[n.op].traits & COMPARES;
    bool gives_float = n.op == OP_ITOF || (reads_floats && !compares && n.op != OP_FTOI);
    bool may_be_address = is_sum(n.op) || compares || n.op == OP_SELECT || (n.op >= OP_AND && n.op <= OP_XOR) ||
                          (n.op >= OP_SMIN && n.op <= OP_UMAX) || n.op == OP_NEG || n.op == OP_NOT;
    if (n.op == OP_TRUNC && n.bits == 8 && e->holds_byte) evidence_of(in, n.in[0])->holds_byte = true;
    if ((n.op == OP_ZEXT || n.op == OP_SEXT) && ir_bits(f, n.in[0]) == 8) e->holds_byte = true;
    if (n.lane) e->lane = n.lane;
    if (n.op == OP_SPLAT && !e->lane) e->lane = (uint8_t)MIN(ir_bits(f, n.in[0]), 64);
    e->real += gives_float ? STRONG : constraints_only_moves_bits(n.op) || n.op == OP_ZEXT ? 0 : -1;
    if (!is_sum(n.op) && !constraints_only_moves_bits(n.op) && !(n.op >= OP_SMIN && n.op <= OP_UMAX))
        suggest(in, r, ROLE_NUMBER);
    if (n.op == OP_SEXT || n.op == OP_SAR || n.op == OP_SDIV || n.op == OP_SMIN || n.op == OP_SMAX) e->sign++;
    bool passes_sign = is_sum(n.op) || n.op == OP_MUL || n.op == OP_OR || n.op == OP_XOR || n.op == OP_SELECT;
    for (unsigned i = n.op == OP_SELECT; i < op_info[n.op].inputs; i++) {
        Evidence *input = evidence_of(in, n.in[i]);
        bool is_count = i == 1 && n.op >= OP_SHL && n.op <= OP_ROL;
        bool top_is_clear = n.bits <= 64 && f->known[n.in[i]].zeros >> (MIN(ir_bits(f, n.in[i]), 64) - 1) & 1;
        if (n.lane && !input->lane) input->lane = n.lane;
        if (!is_count && !top_is_clear)
            input->sign += passes_sign && input != e    ? COMPARE(e->sign, 0)
                           : n.op == OP_ITOF && n.in[2] ? -2
                                                        : constraints_sign_of_operands(n.op);
        if (n.op == OP_SELECT) input->real += COMPARE(e->real, 0);
        input->real += reads_floats ? 2 : constraints_only_moves_bits(n.op) || n.op == OP_ZEXT ? 0 : -1;
        if (n.op == OP_MUL || n.op == OP_SHL || constraints_sign_of_operands(n.op) > 0)
            suggest(in, n.in[i], ROLE_NUMBER);
        if (!may_be_address && op_info[n.op].traits & MAY_TRAP) suggest(in, n.in[i], ROLE_NUMBER);
    }
}

static void note_call(const Inference *in, Ref r) {
    uint32_t count;
    const Ref *operands = ir_operands(in->f, r, &count);
    if (ir_bits(in->f, r)) note_type(in, r, call_result_type(in->g, r), true);
    if (ir_bits(in->f, r) == 32 && library_gives_character(ir_call_of(in->f, r)->signature))
        evidence_of(in, r)->holds_byte = true;
    if (operands[0] && ir_op(in->f, operands[0]) != OP_ADDR) {
        const CType *function = call_function_type(in->g, ir_call_of(in->f, r)->signature);
        note_type(in, operands[0], type_pointer(&in->g->make, function), false);
    }
    for (uint32_t i = 1; i < count; i++) {
        const CType *type = call_parameter_type(in->g, r, i - 1);
        note_type(in, operands[i], type, false);
        if (type && type->kind == CTYPE_INTEGER && ir_call_of(in->f, r)->signature &&
            ir_call_of(in->f, r)->signature->prototype)
            suggest(in, operands[i], ROLE_NUMBER);
    }
}

static bool is_fixed_field(const Func *f, Ref address) {
    int64_t offset;
    return is_object_address(ir_op(f, ir_base(f, address, &offset))) || offset > 1;
}

static void note_node(const Inference *in, Ref r) {
    Generator *g = in->g;
    Node n = ir_node(in->f, r);
    switch (n.op) {
    case OP_ADDR:
        if (memory_datum(g, r)->kind != DATUM_NUMBER) evidence_of(in, r)->role = ROLE_POINTER;
        break;
    case OP_FRAME:
    case OP_TLS:
    case OP_REST:
    case OP_ALLOCA: evidence_of(in, r)->role = ROLE_POINTER; break;
    case OP_PARAM: note_type(in, r, call_slot_type(&g->make, &in->f->signature->params[n.in[0]]), true); break;
    case OP_CALL: note_call(in, r); break;
    case OP_RESULT: note_type(in, r, call_result_type(g, n.in[0])->members[n.in[2]].type, true); break;
    case OP_STORE:
        if (ir_bits(in->f, n.in[1]) == 8 && !is_fixed_field(in->f, n.in[0]))
            evidence_of(in, n.in[1])->holds_byte = true;
        break;
    case OP_LOAD:
    case OP_PHI:
    case OP_CONST:
    case OP_UNDEF:
    case OP_GUARD: break;
    default: note_operation(in, r);
    }
}

Ref infer_pointer_term(const Inference *in, Ref r, bool may_guess) {
    Node n = ir_node(in->f, r);
    if (n.lane || !is_sum(n.op)) return 0;
    Ref x = n.in[0], y = n.in[1];
    if (n.op == OP_SUB) return is_pointer(in, y) || is_number(in, x) || !(may_guess || is_number(in, y)) ? 0 : x;
    if (is_pointer(in, x) != is_pointer(in, y)) return is_pointer(in, x) ? x : y;
    if (is_number(in, x) != is_number(in, y)) return is_number(in, x) ? y : x;
    return 0;
}

/* Takes on the types of the fields that are read and written, as far as those of the pointers are known so far. */
static void follow_types(const Inference *in, Ref r, bool is_late) {
    const Func *f = in->f;
    Node n = ir_node(f, r);
    const Evidence *e = evidence_of(in, r);
    if (n.op == OP_LOAD || n.op == OP_STORE) {
        Ref value = n.op == OP_LOAD ? r : n.in[1];
        const CType *type = pointees_part(in, n.in[0], ir_bits(f, value) / 8);
        if (type && type_bits(type) == ir_bits(f, value) && type->kind != CTYPE_BOOL)
            note_type(in, value, type, n.op == OP_LOAD);
    } else if (is_sum(n.op) && is_pointer(in, r) && !e->declared) {
        const CType *type = pointees_part(in, r, 0);
        if (type) note_type(in, r, type_pointer(&in->g->make, type), true);
    } else if (n.op == OP_PHI || n.op == OP_SELECT) {
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = n.op == OP_SELECT; i < count; i++) {
            if (is_shared_literal(f, operands[i])) continue;
            const CType *given = evidence_of(in, operands[i])->declared;
            if (given && given->kind != CTYPE_BOOL) note_type(in, r, given, true);
            note_type(in, operands[i], e->wanted, false);
        }
    }
    if (is_late && e->declared && type_is_integer(e->declared)) suggest(in, r, ROLE_NUMBER);
}

/* C lets the compiler delete an access through a pointer that it can see was made from constants. */
static void find_sources(const Inference *in) {
    RefVec open = {arena_reserve(in->g->arena, in->live.count, sizeof(Ref))}, waiting = in->live;
    for (unsigned round = 0; round < ROUNDS; round++, waiting = open) {
        open.count = 0;
        VEC_EACH (each, &waiting) {
            Ref r = *each;
            const Node *n = &in->f->nodes.at[r];
            Evidence *e = evidence_of(in, r);
            bool is_source = (n->op >= OP_ADDR && n->op <= OP_GUARD) | (n->op == OP_LOAD) | (n->op >= OP_ALLOCA);
            Ref x = ir_input_or_none(n, n->op == OP_SELECT ? 2 : 0), y = ir_input_or_none(n, 1);
            const Evidence *first = evidence_of(in, x), *second = evidence_of(in, y);
            e->has_source |= is_source | first->has_source | second->has_source;
            for (uint32_t i = 0; n->op == OP_PHI && !e->has_source && i < n->in[1]; i++)
                e->has_source = evidence_of(in, ir_phi_operands(in->f, r)[i])->has_source;
            open.at[open.count] = r;
            open.count += !e->has_source & (n->op > OP_UNDEF);
        }
    }
    VEC_EACH (r, &open)
        if (!evidence_of(in, *r)->has_source) suggest(in, *r, ROLE_NUMBER);
}

/* The live nodes with those operations. Most passes concern only a few. */
static RefVec live_among(const Inference *in, const bool *is_wanted) {
    RefVec found = {arena_reserve(in->g->arena, in->live.count, sizeof(Ref))};
    VEC_EACH (r, &in->live) {
        found.at[found.count] = *r;
        found.count += is_wanted[ir_op(in->f, *r)];
    }
    return found;
}

static void spread_backward(const Inference *in, Ref r, bool may_guess) {
    Node n = ir_node(in->f, r);
    if (n.op == OP_LOAD || n.op == OP_STORE) suggest(in, n.in[0], ROLE_DEREFERENCED);
    if ((op_info[n.op].traits & COMPARES) && (is_pointer(in, n.in[0]) || is_pointer(in, n.in[1])) && may_guess) {
        suggest(in, n.in[0], ROLE_POINTER);
        suggest(in, n.in[1], ROLE_POINTER);
    }
    if (!is_pointer(in, r)) return;
    Role role = evidence_of(in, r)->role;
    Ref term = infer_pointer_term(in, r, may_guess);
    if (term) {
        suggest(in, term, ROLE_POINTER);
        suggest(in, n.in[term == n.in[0]], ROLE_NUMBER);
    }
    uint32_t count;
    const Ref *operands = ir_operands(in->f, r, &count);
    for (uint32_t i = n.op == OP_SELECT; (n.op == OP_SELECT || n.op == OP_PHI) && i < count; i++)
        suggest(in, operands[i], ir_is_pure(in->f, operands[i]) ? ROLE_POINTER : role);
}

static void spread_forward(const Inference *in, Ref r) {
    const Func *f = in->f;
    Node n = ir_node(f, r);
    if (is_sum(n.op)) {
        bool x = is_pointer(in, n.in[0]), y = is_pointer(in, n.in[1]);
        if (n.op == OP_ADD ? x != y : x && is_number(in, n.in[1])) suggest(in, r, ROLE_POINTER);
        if ((n.op == OP_SUB && y) || (is_number(in, n.in[0]) && is_number(in, n.in[1]))) suggest(in, r, ROLE_NUMBER);
    }
    if (n.op != OP_PHI && n.op != OP_SELECT) return;
    uint32_t count;
    const Ref *operands = ir_operands(f, r, &count);
    for (uint32_t i = n.op == OP_SELECT; i < count; i++) {
        Evidence *input = evidence_of(in, operands[i]);
        if (ir_is_const(f, operands[i]) && ir_signed(f, operands[i]) > 0) suggest(in, r, ROLE_NUMBER);
        if (input->role) suggest(in, r, MIN(input->role, ROLE_POINTER));
        if (is_shared_literal(f, operands[i])) continue;
        evidence_of(in, r)->holds_byte |= input->holds_byte;
        if (!evidence_of(in, r)->real) evidence_of(in, r)->real = input->real;
        if (!input->real) input->real = evidence_of(in, r)->real;
        if (!evidence_of(in, r)->lane) evidence_of(in, r)->lane = input->lane;
    }
}

static const CType *choose_integer(const Inference *in, Ref r) {
    const Evidence *e = evidence_of(in, r);
    const CType *known = e->declared && type_is_integer(e->declared) ? e->declared : e->wanted;
    unsigned bits = ir_bits(in->f, r);
    if (known && known->kind == CTYPE_INTEGER && type_bits(known) == bits &&
        (abs(e->sign) < STRONG || known->is_signed == (e->sign > 0)))
        return type_plain(&in->g->make, known);
    return type_integer(&in->g->make, bits, e->sign >= 0);
}

const CType *infer_type(Inference *in, Ref r, unsigned depth) {
    Generator *g = in->g;
    Maker *m = &g->make;
    const Evidence *e = evidence_of(in, r);
    unsigned bits = ir_bits(in->f, r);
    if (web_of(g, r)->type) return web_of(g, r)->type;
    if (bits == 1) return ctype_bool();
    if (e->declared && e->declared->kind == CTYPE_BOOL && bits == 8 && !web_of(g, r)->shares_variable)
        return ctype_bool();
    if (bits == 80) return ctype_float(bits, m->word);
    if (bits > 64) {
        const CType *known = e->declared ? e->declared : e->wanted;
        if (known && known->kind == CTYPE_FLOAT) return known;
        if (bits == 128 && m->word == 8 && !e->lane && !known && e->real < 0 && e->sign)
            return type_integer(m, bits, e->sign > 0);
        unsigned lane = e->lane ? e->lane : 64;
        return helper_vector(m, bits,
                             e->real > 0 && lane >= 32 ? ctype_float(lane, m->word) : type_integer(m, lane, true));
    }
    if (is_pointer(in, r)) return type_pointer(m, pointees_choose(in, r, depth));
    bool is_also_integer = e->declared && type_is_integer(e->declared) && e->sign && !web_of(g, r)->shares_variable;
    return e->real > 0 && bits >= 32 && !is_also_integer ? ctype_float(bits, m->word) : choose_integer(in, r);
}

static bool is_text_constant(const Func *f, Ref r) {
    return ir_is_const(f, r) && ((ir_value(f, r) >= ' ' && ir_value(f, r) < 127) || ir_value(f, r) == '\n');
}

/* C lets the compiler assume that pointer arithmetic neither wraps nor gives null. */
static void note_comparison(const Inference *in, Ref r) {
    const Func *f = in->f;
    Node n = ir_node(f, r);
    for (unsigned i = 0; i < 2; i++) {
        Ref side = n.in[i], other = n.in[!i];
        Node sum = ir_node(f, side);
        if (is_sum(sum.op) && (ir_is_const(f, other) || (n.op >= OP_ULT && (sum.in[0] == other || sum.in[1] == other))))
            in->g->values[side].may_wrap = true;
        if (n.op > OP_NE) continue;
        Evidence *e = evidence_of(in, side);
        e->meets_text |= is_text_constant(f, other);
        e->holds_byte |= ir_bits(f, side) == 8 || (ir_bits(f, side) == 32 && ir_is(f, other, UINT32_MAX)); /* EOF */
        web_of(in->g, side)->is_text |= e->meets_text && e->holds_byte;
    }
}

#define COMPARISONS [OP_EQ... OP_SLE] = true
#define CARRIERS [OP_ADD] = true, [OP_SUB] = true, [OP_PHI] = true, [OP_SELECT] = true
#define ACCESSES [OP_LOAD] = true, [OP_STORE] = true

static void spread_evidence(const Inference *in) {
    static const bool shows_pointers[OP_COUNT] = {CARRIERS, ACCESSES},
                      suggests_pointers[OP_COUNT] = {CARRIERS, COMPARISONS};
    static const bool takes_types[OP_COUNT] = {CARRIERS,
                                               ACCESSES, [OP_PARAM] = true, [OP_CALL] = true, [OP_RESULT] = true};
    RefVec backward = live_among(in, shows_pointers), forward = live_among(in, takes_types);
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (round == 1) backward = live_among(in, suggests_pointers);
        for (uint32_t i = backward.count; i-- > 0;) spread_backward(in, backward.at[i], round > 0);
        VEC_EACH (r, &forward) {
            spread_forward(in, *r);
            follow_types(in, *r, round > 0);
        }
    }
}

void infer_types(Generator *g) {
    const Func *f = g->f;
    Inference in = {g, f, NEW(g->arena, Evidence, f->nodes.count)};
    VEC_RESERVE(g->arena, &in.live, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++) {
        in.live.at[in.live.count] = r;
        in.live.count += g->values[r].form != FORM_DEAD;
    }
    find_sources(&in);
    VEC_EACH (block, &f->blocks)
        for (uint32_t i = 0; block->exit == EXIT_RETURN && i < block->values.count; i++)
            note_type(&in, block->values.at[i], call_slot_type(&g->make, &f->signature->results[i]), false);
    for (uint32_t i = in.live.count; i-- > 0;) note_node(&in, in.live.at[i]);
    spread_evidence(&in);
    pointees_survey(&in);
    RefVec tests = live_among(&in, (const bool[OP_COUNT]){COMPARISONS, [OP_FEQ... OP_FUNORD] = true, [OP_SAR] = true});
    VEC_EACH (r, &tests) {
        if (op_info[ir_op(f, *r)].traits & COMPARES) note_comparison(&in, *r);
        if (ir_op(f, *r) == OP_SAR && ir_op(f, ir_input(f, *r, 0)) == OP_FTOI)
            g->values[ir_input(f, *r, 0)].may_wrap = true;
    }
    VEC_EACH (r, &in.live) {
        const CType *type = ir_bits(f, *r) ? infer_type(&in, *r, 0) : NULL;
        if (!type && ir_op(f, *r) == OP_CALL && g->values[*r].uses) type = call_result_type(g, *r);
        g->values[*r].type = web_of(g, *r)->type = type;
    }
    pointees_define_structs(&in);
}
