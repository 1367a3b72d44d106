/* memory.c: addresses as members, elements and pointer arithmetic. */
#include "cgen/generator.h"
#include "cgen/print.h"
#include "ir/fold.h"

enum { MOST_TERMS = 6, MOST_ARGUMENTS = 12 };

typedef struct {
    Ref node;
    int64_t scale;
} Term;

/* An address: `base`, plus each term times its scale, plus `offset`. */
typedef struct {
    Ref base;
    Term terms[MOST_TERMS];
    unsigned count;
    int64_t offset;
} Sum;

static int64_t wrapped(const Generator *g, uint64_t n) { return sign_extend(n, g->word_bits); }

/* `room` is how many terms the node may become. */
static void add_terms(Generator *g, Sum *sum, Ref r, int64_t scale, unsigned room, bool is_root) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    bool is_open = !n.lane && (is_root || g->values[r].form == FORM_INLINE);
    bool by_constant = op_info[n.op].inputs == 2 && ir_is_const(f, n.in[1]);
    if (n.op == OP_CONST) {
        sum->offset = wrapped(g, (uint64_t)sum->offset + (uint64_t)scale * ir_value(f, r));
    } else if (is_open && (n.op == OP_ADD || n.op == OP_SUB) &&
               (by_constant || (room > 1 && (scale == 1 || scale == -1)))) {
        unsigned before = sum->count;
        add_terms(g, sum, n.in[0], scale, room - !by_constant, false);
        add_terms(g, sum, n.in[1], n.op == OP_ADD ? scale : wrapped(g, -(uint64_t)scale), room - (sum->count - before),
                  false);
    } else if (is_open && (n.op == OP_NEG || (by_constant && (n.op == OP_SHL || n.op == OP_MUL)))) {
        add_terms(g, sum, n.in[0], wrapped(g, (uint64_t)scale * fold_factor(f, r)), room, false);
    } else {
        int64_t addend;
        r = schedule_holder(g, r, &addend);
        sum->offset = wrapped(g, (uint64_t)sum->offset + (uint64_t)scale * (uint64_t)addend);
        sum->terms[sum->count++] = (Term){r, scale};
    }
}

/* Fails unless just one term is a pointer: C takes an access to stay within the object of its pointer. */
static bool split_address(Generator *g, Ref r, bool is_root, Sum *sum) {
    *sum = (Sum){0};
    add_terms(g, sum, r, 1, MOST_TERMS, is_root);
    unsigned kept = 0;
    for (unsigned i = 0; i < sum->count; i++) {
        Term term = sum->terms[i];
        if (term.scale < -INT32_MAX || term.scale > INT32_MAX) return false;
        if (!type_is_pointer(g->values[term.node].type)) {
            sum->terms[kept++] = term;
            continue;
        }
        if (sum->base || term.scale != 1) return false;
        sum->base = term.node;
    }
    sum->count = kept;
    return sum->base && sum->offset >= -INT32_MAX && sum->offset <= INT32_MAX;
}

static bool terms_divide(const Sum *sum, int64_t size) {
    for (unsigned i = 0; size && i < sum->count; i++)
        if (sum->terms[i].scale % size) return false;
    return size != 0;
}

static bool divides(const Sum *sum, int64_t size) { return size && terms_divide(sum, size) && sum->offset % size == 0; }

/* The terms, and `constant`, in units of `size`. */
static CExpr *index_of(Generator *g, const Sum *sum, int64_t size, int64_t constant) {
    Maker *m = &g->make;
    CExpr *index = NULL;
    for (unsigned negative = 0; negative < 2; negative++)
        for (unsigned i = 0; i < sum->count; i++) {
            int64_t factor = sum->terms[i].scale / size;
            if ((factor < 0) != negative) continue;
            if (!index && negative && constant > 0) index = make_number(m, constant), constant = 0;
            CExpr *term = value_integer(g, sum->terms[i].node);
            if (llabs(factor) != 1)
                term = convert_arithmetic(m, C_MUL, term, make_number(m, llabs(factor)), g->word_bits);
            if (index)
                index = convert_arithmetic(m, negative ? C_SUB : C_ADD, index, term, g->word_bits);
            else
                index = negative ? make_unary(m, C_NEGATE, convert_widened(m, term, g->word_bits)) : term;
        }
    return index ? convert_offset(m, index, constant, g->word_bits) : make_number(m, constant);
}

/* Adding one term at a time needs no casts, since each is converted alone. */
static CExpr *advanced(Generator *g, CExpr *pointer, const Sum *sum, int64_t size) {
    Maker *m = &g->make;
    for (unsigned i = 0; i < sum->count; i++) {
        Sum one = {.terms = {{sum->terms[i].node, llabs(sum->terms[i].scale)}}, .count = 1};
        pointer = make_binary(m, sum->terms[i].scale < 0 ? C_SUB : C_ADD, pointer, index_of(g, &one, size, 0));
    }
    if (!sum->offset) return pointer;
    return make_binary(m, sum->offset < 0 ? C_SUB : C_ADD, pointer, make_number(m, llabs(sum->offset) / size));
}

static bool serves_as(const CType *have, const CType *want, bool is_written) {
    if ((is_written && have->is_const) || (want->is_volatile && !have->is_volatile) || have->size != want->size)
        return false;
    if (have->kind == CTYPE_BOOL) return false;
    return type_is_scalar(want)         ? type_is_scalar(have)
           : want->kind == CTYPE_VECTOR ? have->kind == CTYPE_VECTOR
                                        : type_same(have, want);
}

/* Whether the known bits of its terms keep the sum below `size`. */
static bool stays_within(const Generator *g, const Sum *sum, int64_t size) {
    int64_t most = sum->offset;
    for (unsigned i = 0; i < sum->count; i++) {
        uint64_t largest = ~g->f->known[sum->terms[i].node].zeros;
        if (sum->terms[i].scale < 0 || largest > UINT16_MAX) return false;
        most += (int64_t)largest * sum->terms[i].scale;
    }
    return sum->offset >= 0 && most < size;
}

/* Goes one level into the member or element that holds `size` bytes at the sum's offset; NULL if there is none. */
static CExpr *part_of(Generator *g, CExpr *place, Sum *sum, uint32_t size, const CType *wanted) {
    Maker *m = &g->make;
    const CType *type = place->type;
    if (type->kind == CTYPE_STRUCT) {
        const CMember *member = ctype_member_at(g->facts->journal, type, sum->offset, size, wanted);
        if (!member && !sum->count) member = ctype_member_at(g->facts->journal, type, sum->offset, 1, NULL);
        if (!member) return NULL;
        sum->offset -= member->offset;
        return make_member(m, place, member);
    }
    int64_t step = type->kind == CTYPE_ARRAY ? type->target->size : 0;
    if (!step || sum->offset < 0 || sum->offset % step + size > step) return NULL;
    if (sum->count ? type->target->kind != CTYPE_STRUCT || !terms_divide(sum, step) : sum->offset >= type->size)
        return NULL;
    Sum whole = *sum;
    whole.offset -= sum->offset % step;
    *sum = (Sum){.offset = sum->offset % step};
    if (!whole.count) return make_index(m, place, make_number(m, whole.offset / step));
    /* The compiler takes an index to stay within its array, but not a pointer that is made from it. */
    if ((place->kind == EXPR_MEMBER || (place->kind == EXPR_TEXT && strchr(place->text, '.'))) &&
        !stays_within(g, &whole, type->size))
        return make_unary(m, C_DEREFERENCE, advanced(g, make_address(m, place), &whole, step));
    return make_index(m, place, index_of(g, &whole, step, whole.offset / step));
}

const Datum *memory_datum(Generator *g, Ref r) {
    const Func *f = g->f;
    if (ir_op(f, r) == OP_TLS) return facts_thread_datum(g->facts, ir_offset(f, r));
    return facts_datum(g->facts, ir_anchor(f, r), ir_offset(f, r));
}

/* Where an address starts from: an lvalue, or else a pointer. */
typedef struct {
    CExpr *place, *pointer;
    bool is_whole; /* the place is no member, so it may be indexed */
} Start;

/* The linker lets strings share their ends. A function that has only the end can spell it as a string of its own. */
static bool is_used_only_from(Generator *g, const Datum *string, uint64_t anchor) {
    enum { SEVERAL = UINT32_MAX };
    if (string->is_compared || string->type->target->size > 1 || anchor - string->address >= string->size) return false;
    for (Ref r = g->string_starts.count ? g->f->nodes.count : 1; r < g->f->nodes.count; r++) {
        if (!g->values[r].form || ir_op(g->f, r) != OP_ADDR) continue;
        const Datum *datum = memory_datum(g, r);
        uint32_t start = (uint32_t)(ir_anchor(g->f, r) - datum->address) + 1,
                 other = map_get(&g->string_starts, datum->address);
        map_put(g->arena, &g->string_starts, datum->address,
                !start || ir_offset(g->f, r) < 0 || (other && other != start) ? SEVERAL : start);
    }
    return map_get(&g->string_starts, string->address) == anchor - string->address + 1;
}

/* For each address, the calls that get it and no other address in its object. */
static uint32_t *count_lone_arguments(Generator *g) {
    const Func *f = g->f;
    uint32_t *counts = NEW(g->arena, uint32_t, f->nodes.count);
    for (Ref call = 1; call < f->nodes.count; call++) {
        uint32_t count = 0;
        const Ref *operands = g->values[call].form && ir_op(f, call) == OP_CALL ? ir_operands(f, call, &count) : NULL;
        for (uint32_t i = 1; i < count && count <= MOST_ARGUMENTS; i++) {
            bool is_alone = ir_op(f, operands[i]) == OP_ADDR;
            for (uint32_t k = 1; is_alone && k < count; k++)
                is_alone = k == i || ir_op(f, operands[k]) != OP_ADDR ||
                           memory_datum(g, operands[k]) != memory_datum(g, operands[i]);
            counts[operands[i]] += is_alone;
        }
    }
    return counts;
}

/* So can one that only hands the end to calls which get no other part of the string. */
static bool is_passed_alone(Generator *g, const Datum *string, Ref end) {
    const Func *f = g->f;
    uint64_t skipped = ir_anchor(f, end) - string->address;
    if (string->is_compared || string->type->target->size > 1 || skipped + 1 >= string->size || ir_offset(f, end))
        return false;
    if (!g->passed_alone) g->passed_alone = count_lone_arguments(g);
    return g->passed_alone[end] == g->values[end].uses;
}

static Start global_start(Generator *g, Ref r, Sum *sum, bool is_pointer) {
    Maker *m = &g->make;
    const Datum *datum = ir_op(g->f, r) == OP_ADDR && (is_pointer || sum->count)
                             ? facts_pointee(g->facts, ir_anchor(g->f, r), ir_offset(g->f, r))
                             : memory_datum(g, r);
    uint64_t address = ir_op(g->f, r) == OP_TLS ? (uint64_t)ir_offset(g->f, r) : ir_address(g->f, r);
    sum->offset = wrapped(g, (uint64_t)sum->offset + address - datum->address);
    if (datum->kind == DATUM_VARIABLE)
        return (Start){locals_global(g, datum->name, datum->type), .is_whole = !strchr(datum->name, '.')};
    if (datum->kind == DATUM_FUNCTION) {
        const FunctionFacts *function = facts_function(g->facts, datum->address);
        const CType *type = function && function->signature ? call_function_type(g, function->signature) : NULL;
        CExpr *name = locals_global(g, datum->name, type_pointer(m, type ? type : ctype_void()));
        return (Start){.pointer = type ? name : make_node(m, (CExpr){EXPR_CAST, .type = name->type, .a = name})};
    }
    const CType *text_type = type_pointer(m, type_integer(m, 8, true));
    /* A file with no thread-local data of its own may still reach another's, from the thread pointer. */
    if (datum->kind == DATUM_NUMBER && ir_op(g->f, r) == OP_TLS)
        return (Start){
            .pointer = make_cast(m, text_type,
                                 make_call(m, "__builtin_thread_pointer", type_pointer(m, ctype_void()), NULL, NULL))};
    if (datum->kind == DATUM_NUMBER)
        return (Start){.pointer = make_cast(m, text_type, make_unsigned(m, datum->address))};
    Text text = {.arena = g->arena};
    Datum tail = *datum;
    if (address > datum->address && (is_used_only_from(g, datum, ir_anchor(g->f, r)) || is_passed_alone(g, datum, r))) {
        uint64_t skipped = ir_anchor(g->f, r) - datum->address;
        tail.bytes += skipped;
        tail.size -= skipped;
        sum->offset -= (int64_t)skipped;
    }
    print_string_datum(&text, &tail);
    return (Start){.pointer =
                       make_text(m, text_string(&text),
                                 datum->type->target->size == 1 ? text_type : type_pointer(m, datum->type->target))};
}

static Start find_start(Generator *g, Sum *sum, bool is_pointer) {
    const Func *f = g->f;
    Op op = ir_op(f, sum->base);
    if (op == OP_ADDR || op == OP_TLS) return global_start(g, sum->base, sum, is_pointer);
    if (op == OP_FRAME) {
        if (!f->frame.count) err_raise(ERR_UNSUPPORTED, "it uses stack memory far outside any frame");
        const FrameLocal *local = &g->locals[ir_frame_object(f, ir_offset(f, sum->base)) - f->frame.at];
        sum->offset += (int64_t)ir_offset(f, sum->base) - local->offset;
        return (Start){make_variable(&g->make, local->variable), .is_whole = true};
    }
    const CType *type = g->values[sum->base].type;
    CExpr *pointer = value_any(g, sum->base, type);
    if (!type_is_pointer(pointer->type)) pointer = convert_to(&g->make, pointer, g->word_bits, type);
    const CType *target = pointer->type->target;
    if (target->kind != CTYPE_STRUCT || !target->count || !target->size) return (Start){.pointer = pointer};
    const CMember *holder = ctype_member_at(g->facts->journal, target, sum->offset, 1, NULL);
    bool is_in_array = holder && holder->type->kind == CTYPE_ARRAY;
    if (sum->count ? !terms_divide(sum, target->size) : is_in_array) {
        bool leads_on = is_in_array || (holder && holder->type->kind == CTYPE_STRUCT);
        return (Start){leads_on ? make_unary(&g->make, C_DEREFERENCE, pointer) : NULL, pointer};
    }
    int64_t size = target->size, whole = sum->offset / size - (sum->offset % size < 0);
    const CMember *member = ctype_member_at(g->facts->journal, target, sum->offset - whole * size, 1, NULL);
    bool is_neighbour = member && member->offset == sum->offset - whole * size && llabs(whole) <= (size <= 32 ? 8 : 2);
    if (whole && !sum->count && !is_neighbour) return (Start){.pointer = pointer};
    CExpr *place = sum->count || whole ? make_index(&g->make, pointer, index_of(g, sum, size, whole))
                                       : make_unary(&g->make, C_DEREFERENCE, pointer);
    *sum = (Sum){.offset = sum->offset - whole * size};
    return (Start){place};
}

/* GNU C steps a void pointer by bytes. */
static int64_t stride(const CExpr *pointer) {
    return pointer->type->target->kind == CTYPE_VOID ? 1 : pointer->type->target->size;
}

static CExpr *in_bytes(Generator *g, CExpr *pointer, const Sum *sum) {
    Maker *m = &g->make;
    if (!sum->count && !sum->offset) return pointer;
    if (divides(sum, stride(pointer))) return advanced(g, pointer, sum, stride(pointer));
    return advanced(g, make_cast(m, type_pointer(m, type_integer(m, 8, true)), pointer), sum, 1);
}

static CExpr *element_of(Generator *g, CExpr *pointer, const Sum *sum) {
    bool is_errno = pointer->kind == EXPR_CALL && pointer->a->text && strcmp(pointer->a->text, "__errno_location") == 0;
    if (!sum->count && !sum->offset && is_errno && !pointer->arguments.count) return helper_errno(&g->make);
    if (!sum->count && !sum->offset) return make_unary(&g->make, C_DEREFERENCE, pointer);
    int64_t size = pointer->type->target->size;
    return make_index(&g->make, pointer, index_of(g, sum, size, sum->offset / size));
}

/* Compilers read only the bytes of a number that matter. All of it may be read where it surely exists, or where the
 * pointer is aligned for it, since the rest then lies in the same page. An inferred type shows neither. */
static bool is_within_number(const CExpr *place, const Sum *sum, const CType *part) {
    return (place->type->kind == CTYPE_INTEGER || type_is_pointer(place->type)) && !place->type->is_volatile &&
           part->kind == CTYPE_INTEGER && !part->is_volatile && !sum->count && sum->offset >= 0 &&
           sum->offset + part->size <= place->type->size && place->type->size <= 8;
}

CExpr *memory_place(Generator *g, Ref address, const CType *type, bool is_written) {
    Maker *m = &g->make;
    Sum sum;
    if (type->kind == CTYPE_BOOL) type = type_qualified(m, type_integer(m, 8, false), false, type->is_volatile);
    /* The compiler would take these to be aligned. */
    if (type_bits(type) == 128 && type->kind != CTYPE_VECTOR) type = helper_vector(m, 128, type_integer(m, 64, true));
    if (!split_address(g, address, false, &sum))
        return make_unary(m, C_DEREFERENCE, value_typed(g, address, type_pointer(m, type)));
    if (ir_op(g->f, sum.base) == OP_FRAME && g->f->returns_twice && type != &call_va_list)
        type = type_qualified(m, type, false, true);
    bool is_own_variable = is_object_address(ir_op(g->f, sum.base)) && !sum.count;
    int64_t offset = sum.offset;
    unsigned alignment = sum.count ? 0 : web_of(g, sum.base)->alignment;
    Start start = find_start(g, &sum, false);
    CExpr *pointer = start.pointer;
    if (start.place) {
        CExpr *place = start.place;
        for (CExpr *part = place; part; part = part_of(g, place, &sum, type->size, type)) {
            place = part;
            if (!sum.count && !sum.offset && serves_as(place->type, type, is_written)) return place;
        }
        if (!is_written && is_within_number(place, &sum, type) &&
            (is_own_variable ||
             (place->type->size <= alignment && !((offset - sum.offset) & (place->type->size - 1))))) {
            place = convert_to_integer(m, place, type_bits(place->type));
            return sum.offset ? make_binary(m, C_SHR, place, make_number(m, 8 * sum.offset)) : place;
        }
        bool is_bounded = place->type->kind == CTYPE_ARRAY && !(place == start.place && start.is_whole && sum.count) &&
                          !(sum.count && stays_within(g, &sum, place->type->size));
        pointer = make_address(m, place);
        if (is_bounded && serves_as(pointer->type->target, type, is_written) && divides(&sum, type->size))
            return make_unary(m, C_DEREFERENCE, advanced(g, pointer, &sum, type->size));
    }
    REQUIRE(pointer);
    if (serves_as(pointer->type->target, type, is_written) && divides(&sum, type->size))
        return element_of(g, pointer, &sum);
    if (divides(&sum, type->size) && (sum.count || !divides(&sum, stride(pointer))))
        return element_of(g, make_cast(m, type_pointer(m, type), pointer), &sum);
    return make_unary(m, C_DEREFERENCE, make_cast(m, type_pointer(m, type), in_bytes(g, pointer, &sum)));
}

/* Whether the place starts with an object of that type. */
static bool starts_with(const Generator *g, const CType *type, const CType *wanted) {
    while (!type_same(type, wanted)) {
        const CMember *first =
            type->kind == CTYPE_STRUCT ? ctype_member_at(g->facts->journal, type, 0, 1, wanted) : NULL;
        if (type->kind != CTYPE_ARRAY && !first) return false;
        type = first ? first->type : type->target;
    }
    return true;
}

CExpr *memory_pointer(Generator *g, Ref r, const CType *hint) {
    Maker *m = &g->make;
    Sum sum = {r};
    if (!is_object_address(ir_op(g->f, r)) && !split_address(g, r, true, &sum)) return NULL;
    const CType *wanted = hint && type_is_pointer(hint) ? hint->target : ctype_void();
    Start start = find_start(g, &sum, true);
    for (CExpr *part = start.place; part;) {
        start.place = part;
        bool goes_on = sum.offset || (sum.count && part->type->kind == CTYPE_STRUCT) ||
                       (!type_same(part->type, wanted) && starts_with(g, part->type, wanted));
        bool is_row = part->type->kind == CTYPE_ARRAY && part->type->target->kind != CTYPE_STRUCT;
        part = goes_on && !is_row ? part_of(g, part, &sum, 1, wanted) : NULL;
    }
    CExpr *pointer = start.place ? make_address(m, start.place) : start.pointer;
    REQUIRE(pointer);
    if (!divides(&sum, stride(pointer)) && divides(&sum, wanted->size) && (sum.count || sum.offset))
        pointer = make_cast(m, hint, pointer);
    return in_bytes(g, pointer, &sum);
}

CExpr *memory_field(Generator *g, Ref address, uint32_t offset, uint32_t room) {
    Sum sum;
    if (!split_address(g, address, false, &sum) || sum.count) return NULL;
    if (g->values[sum.base].form != FORM_NAMED && !is_object_address(ir_op(g->f, sum.base))) return NULL;
    sum.offset += offset;
    CExpr *place = find_start(g, &sum, false).place;
    for (CExpr *part = place; part; part = part_of(g, place, &sum, MIN(room, g->f->word), NULL)) place = part;
    if (!place || place->kind != EXPR_MEMBER || sum.offset || place->type->is_const) return NULL;
    bool is_plain = place->type->kind >= CTYPE_INTEGER && place->type->kind <= CTYPE_POINTER;
    return is_plain && place->type->size <= MIN(room, 8) ? place : NULL;
}

/* Compilers divide exactly: by a shift, and then by the inverse of what is left. */
CExpr *memory_distance(Generator *g, Ref r) {
    const Func *f = g->f;
    bool is_scaled =
        ir_op(f, r) == OP_MUL && ir_is_const(f, ir_input(f, r, 1)) && is_inline(g, ir_input(f, r, 0), OP_SAR);
    Node shift = ir_node(f, is_scaled ? ir_input(f, r, 0) : r);
    if (shift.op != OP_SAR || shift.lane || !ir_is_const(f, shift.in[1]) || !is_inline(g, shift.in[0], OP_SUB))
        return NULL;
    Ref end = ir_input(f, shift.in[0], 0), start = ir_input(f, shift.in[0], 1);
    const CType *type = g->values[end].type;
    if (!type_is_pointer(type) || !type_same(type, g->values[start].type) || type->target->size < 2) return NULL;
    unsigned zeros = trailing_zeros(type->target->size);
    uint64_t product = (type->target->size >> zeros) * (is_scaled ? ir_value(f, ir_input(f, r, 1)) : 1);
    if (!ir_is(f, shift.in[1], zeros) || (product & bits_mask(shift.bits)) != 1) return NULL;
    CExpr *last = value_typed(g, end, type);
    return make_binary(&g->make, C_SUB, last, value_typed(g, start, type));
}
