/* comparisons.c: compilers expand memcmp and strcmp with a short literal into tests of words or bytes. This finds them
 * in the chains of && and || of the structured body. */
#include "base/text.h"
#include "cgen/generator.h"
#include "cgen/print.h"
#include "cgen/structure/rewrite.h"

enum { LONGEST_CHAIN = 24, LONGEST_TEXT = 64, FARTHEST_OFFSET = 1 << 20 };

/* A test of `size` bytes at `pointer + index + offset` against a constant. */
typedef struct {
    CExpr *pointer, *index;
    int64_t offset;
    unsigned size;
    uint64_t bytes;
    bool is_member;
} Piece;

static int64_t stride_of(const CExpr *pointer) {
    return pointer->type->target->kind == CTYPE_VOID ? 1 : pointer->type->target->size;
}

static bool is_address(const CExpr *e) { return type_is_pointer(e->type) || e->type->kind == CTYPE_ARRAY; }

/* Moves a constant that is added to *e into the piece's offset. */
static void take_offset(Piece *piece, CExpr **e, int64_t stride) {
    CExpr *sum = *e;
    if (sum->kind != EXPR_BINARY || sum->op != C_ADD || sum->b->kind != EXPR_INTEGER) return;
    if (sum->b->value > FARTHEST_OFFSET || sum->type->size < piece->pointer->type->size) return;
    piece->offset += (int64_t)sum->b->value * stride;
    *e = sum->a;
}

/* The words of an inlined comparison may have been taken for fields. */
static bool read_member(CExpr *place, Piece *piece) {
    const CType *record = type_is_pointer(place->a->type) ? place->a->type->target : NULL;
    for (uint32_t i = 0; record && i < record->count; i++) {
        if (record->members[i].name != place->text) continue;
        *piece = (Piece){place->a, .offset = record->members[i].offset, place->type->size, .is_member = true};
        return true;
    }
    return false;
}

static bool read_place(CExpr *place, Piece *piece) {
    if (!is_integer(place->type) || place->type->is_volatile || place->type->size > 8) return false;
    if (place->kind == EXPR_MEMBER) return place->type->size > 1 && read_member(place, piece);
    bool is_element = place->kind == EXPR_INDEX;
    if ((!is_element && place->op != C_DEREFERENCE) || !is_address(place->a)) return false;
    *piece = (Piece){place->a, .size = place->type->size};
    if (is_element && place->b->kind == EXPR_INTEGER) {
        if (place->b->value > FARTHEST_OFFSET) return false;
        piece->offset = (int64_t)place->b->value * piece->size;
    } else if (is_element) {
        if (piece->size != 1) return false;
        piece->index = place->b;
        take_offset(piece, &piece->index, 1);
    }
    for (CExpr *last = NULL; last != piece->pointer;) {
        last = piece->pointer;
        if (last->kind == EXPR_CAST && is_address(last->a) && !last->a->type->target->is_volatile)
            piece->pointer = last->a;
        else if (last->a && type_is_pointer(last->type) && is_address(last->a))
            take_offset(piece, &piece->pointer, stride_of(last));
    }
    return true;
}

/* Reads a term that goes on with a chain of && if the bytes are equal, or with one of ||. */
static bool read_piece(CExpr *term, COperator chain, Piece *piece) {
    bool is_zero_test = chain == C_LOGICAL_AND ? term->op == C_NOT : !is_comparison(term->op);
    if (!is_zero_test && (term->op != (chain == C_LOGICAL_AND ? C_EQ : C_NE) || term->b->kind != EXPR_INTEGER))
        return false;
    uint64_t bytes = is_zero_test ? 0 : term->b->value;
    if ((bytes && !is_text_byte((uint8_t)bytes)) ||
        !read_place(is_zero_test && chain == C_LOGICAL_OR ? term : term->a, piece))
        return false;
    piece->bytes = bytes;
    return bytes <= bits_mask(8 * piece->size - 1) && !(effects_of(term) & WRITES);
}

/* Neighbouring terms that test one range of bytes. */
typedef struct {
    Piece first;
    unsigned count, widest;
    int64_t low, high;
    uint8_t text[2 * LONGEST_TEXT]; /* from the first piece's offset less LONGEST_TEXT */
} Range;

static uint8_t *byte_at(Range *range, int64_t offset) {
    return &range->text[LONGEST_TEXT + offset - range->first.offset];
}
/* Bytes are tested in order up to a terminator. Words may overlap or come in any order, and do not get wider. */
static bool extend(Range *range, const Piece *piece) {
    int64_t end = piece->offset + piece->size;
    if (range->count) {
        if (!same_expression(piece->pointer, range->first.pointer) ||
            !same_expression(piece->index, range->first.index))
            return false;
        if (piece->size > range->widest || piece->offset > range->high || end < range->low) return false;
        if (range->widest == 1 && (piece->offset != range->high || !*byte_at(range, range->high - 1))) return false;
        if (MAX(end, range->high) - MIN(piece->offset, range->low) > LONGEST_TEXT) return false;
    } else {
        range->first = *piece;
        range->widest = piece->size;
        range->low = range->high = piece->offset;
    }
    for (int64_t at = piece->offset; at < end; at++) {
        uint8_t c = (uint8_t)(piece->bytes >> 8 * (at - piece->offset));
        if ((c && !is_text_byte(c)) || (at >= range->low && at < range->high && *byte_at(range, at) != c)) return false;
        *byte_at(range, at) = c;
    }
    range->low = MIN(range->low, piece->offset);
    range->high = MAX(range->high, end);
    range->count++;
    return true;
}

static CExpr *start_of(const Maker *m, const Range *range) {
    CExpr *pointer = copy_expression(m->arena, range->first.pointer);
    if (pointer->type->kind == CTYPE_ARRAY) pointer = make_address(m, pointer);
    if (stride_of(pointer) != 1 && (range->low || range->first.index))
        pointer = make_cast(m, type_pointer(m, type_integer(m, 8, true)), pointer);
    if (range->first.index) pointer = make_binary(m, C_ADD, pointer, range->first.index);
    return range->low ? make_binary(m, C_ADD, pointer, make_number(m, range->low)) : pointer;
}

static CExpr *compared(const Maker *m, const char *name, CExpr *start, const uint8_t *text, size_t length,
                       size_t size) {
    Text literal = {m->arena};
    print_string_literal(&literal, text, length);
    CExpr *call =
        make_call(m, name, type_integer(m, 32, true), start, make_text(m, text_string(&literal), start->type));
    if (size) VEC_PUSH(m->arena, &call->arguments, make_number(m, (int64_t)size));
    return call;
}

/* The call that is nonzero if the bytes differ; NULL if they do not look like text. */
static CExpr *call_for(const Maker *m, Range *range) {
    const uint8_t *text = byte_at(range, range->low);
    size_t size = (size_t)(range->high - range->low), length = strnlen((const char *)text, size), repeats = 0;
    while (repeats < length && text[repeats] == text[0]) repeats++;
    const CType *element = range->first.pointer->type->target;
    bool is_of_bytes = element->size == 1 && element->kind == CTYPE_INTEGER;
    if (!length || length + 1 < size) return NULL;
    if (range->first.is_member && size <= 4) return NULL;
    if (range->widest > 1) {
        bool is_evident = is_of_bytes ? length > 1 : length >= 4 && repeats < length && element->kind != CTYPE_FUNCTION;
        return is_evident ? compared(m, "__builtin_memcmp", start_of(m, range), text, length, size) : NULL;
    }
    if (length == size || !is_of_bytes) return NULL;
    CExpr *start = start_of(m, range);
    if (!element->is_signed) start = make_cast(m, type_pointer(m, type_integer(m, 8, true)), start);
    return compared(m, "__builtin_strcmp", start, text, length, 0);
}

static void restore_in(const Maker *m, CExpr *e);

/* False if they are too many. */
static bool list_terms(CExpr *e, COperator chain, CExpr **terms, unsigned *count) {
    if (is_operator(e, chain)) return list_terms(e->a, chain, terms, count) && list_terms(e->b, chain, terms, count);
    if (*count < LONGEST_CHAIN) terms[*count] = e;
    return ++*count <= LONGEST_CHAIN;
}

static void restore_chain(const Maker *m, CExpr *e, COperator chain) {
    CExpr *terms[LONGEST_CHAIN];
    unsigned count = 0, kept = 0;
    bool changed = false;
    if (!list_terms(e, chain, terms, &count)) return;
    for (unsigned i = 0; i < count;) {
        Range range;
        Piece piece;
        range.count = 0;
        while (i + range.count < count && read_piece(terms[i + range.count], chain, &piece) && extend(&range, &piece))
            continue;
        CExpr *call = range.count ? call_for(m, &range) : NULL;
        if (!call && terms[i] != e && !is_comparison(terms[i]->op)) restore_in(m, terms[i]);
        terms[kept++] = !call ? terms[i] : chain == C_LOGICAL_AND ? make_unary(m, C_NOT, call) : call;
        i += call ? range.count : 1;
        changed |= call != NULL;
    }
    if (!changed) return;
    CExpr *all = terms[0];
    for (unsigned i = 1; i < kept; i++) all = make_binary(m, chain, all, terms[i]);
    *e = all->kind == EXPR_CALL ? *make_binary(m, C_NE, all, make_number(m, 0)) : *all;
}

static void restore_in(const Maker *m, CExpr *e) {
    if (is_logical(e))
        restore_chain(m, e, e->op);
    else if ((e->op == C_EQ || e->op == C_NE) && e->b->kind == EXPR_INTEGER && e->b->value > UINT8_MAX)
        restore_chain(m, e, e->op == C_EQ ? C_LOGICAL_AND : C_LOGICAL_OR);
    else if (e->kind == EXPR_CHOICE || e->kind == EXPR_CAST)
        restore_in(m, e->a);
    else if (e->kind == EXPR_ASSIGN)
        restore_in(m, e->b);
}

/* A condition needs no `!= 0`. */
static CExpr *as_condition(CExpr *e) {
    bool is_idle = e->op == C_NE && e->a->kind == EXPR_CALL && e->b->kind == EXPR_INTEGER && !e->b->value;
    return is_idle ? e->a : e;
}

void comparisons_restore(const Maker *m, const CStmtVec *list) {
    VEC_EACH (item, list) {
        CStmt *s = *item;
        if (s->value) restore_in(m, s->value);
        if (s->value && s->kind >= STMT_IF && s->kind <= STMT_FOR) s->value = as_condition(s->value);
        if (s->body.count) comparisons_restore(m, &s->body);
        if (s->otherwise.count) comparisons_restore(m, &s->otherwise);
    }
}

/* With SSE2, 16 bytes are equal if the mask of the equal ones is full. */
CExpr *comparisons_of_vector(Generator *g, Ref mask, Ref full) {
    const Func *f = g->f;
    mask = ir_without_resizing(f, mask);
    const Intrinsic *intrinsic =
        ir_is(f, full, UINT16_MAX) && is_inline(g, mask, OP_CALL) ? ir_call_of(f, mask)->intrinsic : NULL;
    if (!intrinsic || !intrinsic->name || strcmp(intrinsic->name, "_mm_movemask_epi8") != 0) return NULL;
    Ref lanes = f->pool.at[ir_input(f, mask, 0) + 1];
    Node n = ir_node(f, lanes);
    if (n.op != OP_EQ || n.lane != 8 || g->values[lanes].form != FORM_INLINE) return NULL;
    Ref load = n.in[ir_op(f, n.in[1]) == OP_LOAD];
    Value text;
    if (!is_inline(g, load, OP_LOAD) || g->values[load].polls || !ir_constant(f, n.in[load == n.in[0]], &text))
        return NULL;
    CExpr *start = value_for(g, ir_input(f, load, 0), type_pointer(&g->make, ctype_void()));
    return compared(&g->make, "__builtin_memcmp", start, text.u8, n.bits / 8U - !text.u8[n.bits / 8 - 1], n.bits / 8U);
}
