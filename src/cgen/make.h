/* make.h: builds C expressions with the types that C gives them, and the types and helpers that they need. */
#pragma once
#include "cgen/function.h"
#include "cgen/syntax.h"
#include "facts/records.h"

typedef struct {
    Arena *arena;
    unsigned word;
    NeedVec *needs;
    Map needed; /* hashes of the texts in `needs` */
    Map made_index;
    VEC(const CType *) made; /* the vector types and structs of helpers.c */
    Origin origin;           /* of the expressions that are being made */
} Maker;

static inline bool type_is_integer(const CType *t) { return t->kind == CTYPE_INTEGER || t->kind == CTYPE_BOOL; }
static inline bool type_is_pointer(const CType *t) { return t->kind == CTYPE_POINTER; }
static inline bool type_is_scalar(const CType *t) { return type_is_integer(t) || type_is_pointer(t); }
static inline bool type_is_mode(const CType *t) {
    return t->name && t->name[0] == 'm' && strcmp(t->name, "mode_t") == 0;
}
static inline bool type_is_extended(const CType *t) {
    return t->kind == CTYPE_FLOAT && t->size > 8 && strcmp(t->name, "__float128") != 0;
}
static inline unsigned type_bits(const CType *t) { return type_is_extended(t) ? 80 : t->size * 8; }

static inline const CType *type_pointer(const Maker *m, const CType *t) { return ctype_pointer(m->arena, t, m->word); }

/* make.c: each of these writes just what it says. */
const CType *type_integer(const Maker *m, unsigned bits, bool is_signed); /* unsigned ones as <stdint.h> names them */
const CType *type_qualified(const Maker *m, const CType *t, bool is_const, bool is_volatile);
const CType *type_plain(const Maker *m, const CType *t); /* without qualifiers */
bool type_same(const CType *x, const CType *y);          /* to C, but for their own qualifiers */
const CType *type_promoted(const Maker *m, const CType *t);
const CType *type_common(const Maker *m, const CType *x, const CType *y); /* by the usual arithmetic conversions */
CExpr *make_node(const Maker *m, CExpr e);
CExpr *make_variable(const Maker *m, CVariable *variable);
CExpr *make_text(const Maker *m, const char *text, const CType *type);
CExpr *make_number(const Maker *m, int64_t value);    /* an int if it fits */
CExpr *make_unsigned(const Maker *m, uint64_t value); /* the same */
CExpr *make_null(Maker *m);
CExpr *make_unary(const Maker *m, COperator op, CExpr *a);
CExpr *make_binary(const Maker *m, COperator op, CExpr *a, CExpr *b);
CExpr *make_cast(const Maker *m, const CType *type, CExpr *a); /* none if it has that type */
CExpr *make_choice(const Maker *m, const CType *type, CExpr *condition, CExpr *yes, CExpr *no); /* or its opposite */
CExpr *make_index(const Maker *m, CExpr *a, CExpr *index);
CExpr *make_member(const Maker *m, CExpr *a, const CMember *member);
CExpr *make_address(const Maker *m, CExpr *place); /* of an array: that of its first element */
CExpr *make_call(const Maker *m, const char *name, const CType *result, CExpr *first, CExpr *second);
CExpr *make_assignment(const Maker *m, CExpr *place, CExpr *value); /* as x += y or x++ where that is the same */
CStmt *make_statement(const Maker *m, CStmtKind kind, CExpr *value, uint32_t origin);

/* convert.c: these keep the congruence that generator.h describes, for a value of `bits` bits. */
bool convert_fits(const CExpr *e, unsigned bits, bool is_signed); /* its value is surely in that type's range */
CExpr *convert_widened(const Maker *m, CExpr *e, unsigned bits);  /* C computes with it in at least that width */
void convert_balance(const Maker *m, CExpr **a, CExpr **b, unsigned bits); /* so that a common type keeps both */
CExpr *convert_arithmetic(const Maker *m, COperator op, CExpr *a, CExpr *b, unsigned bits); /* + - * & | ^ */
CExpr *convert_offset(const Maker *m, CExpr *e, int64_t addend, unsigned bits);
CExpr *convert_to_integer(Maker *m, CExpr *e, unsigned bits);
CExpr *convert_for(Maker *m, CExpr *e, unsigned bits, const CType *type); /* fit to be assigned to that type */
CExpr *convert_to(Maker *m, CExpr *e, unsigned bits, const CType *type);  /* of just that type */

/* helpers.c: each records what the file needs. */
uint64_t helper_hash(const char *text, size_t length);
void helper_need(Maker *m, NeedKind kind, const char *text);
void helper_need_integers(Maker *m);                                       /* the names that type_integer uses */
const CType *helper_vector(Maker *m, unsigned bits, const CType *element); /* it may lie at any address */
/* A struct of these members, which must be in order; a `tag` of NULL is made from their types. */
const CType *helper_struct(Maker *m, const char *tag, const CMember *members, uint32_t count, uint32_t size);
/* ctype_lay_out, for a struct that has its name and whose fields are aligned. */
void helper_lay_out(Maker *m, CType *type, const CMember *fields, uint32_t count);
CExpr *helper_errno(Maker *m);
void helper_name_error(Maker *m, const CExpr *place,
                       CExpr *value); /* as ENOENT if the place is errno, or by its enum */
/* Spells a literal with the names of an enum, which may be NULL. Only an argument may be joined flags, as in A | B. */
void helper_name_constant(Maker *m, const CType *set, CExpr *value, bool may_join);
void helper_spell_character(const Maker *m, CExpr *e); /* if it is a printable constant, or a choice of them */
void helper_spell_octal(const Maker *m, CExpr *e);     /* if it is a constant that may be a file's mode */
CExpr *helper_bit_cast(Maker *m, CExpr *e, const CType *type);
/* An operation that C has no operator for. `a` and `b` (which may be NULL) are fit to be assigned to `type`. */
CExpr *helper_operation(Maker *m, Op op, const CType *type, CExpr *a, CExpr *b);
CExpr *helper_with_lane(Maker *m, CExpr *vector, unsigned index, CExpr *value);
CExpr *helper_splat(Maker *m, const CType *type, CExpr *value);
CExpr *helper_concat(Maker *m, CExpr *high, CExpr *low); /* of two vectors of one type */
CExpr *helper_half(Maker *m, CExpr *vector, bool is_upper);
CExpr *helper_twice(Maker *m, CExpr *half);
CExpr *helper_straddle(Maker *m, CExpr *vector, unsigned position); /* 64 bits from two lanes of that width */
CExpr *helper_bytes_from(Maker *m, CExpr *vector, unsigned offset); /* moved down to the start, with zeros after them */
CExpr *helper_with_bytes(Maker *m, CExpr *vector, unsigned offset, CExpr *part, unsigned size);
CExpr *helper_equal(Maker *m, CExpr *x, CExpr *y, unsigned bits);     /* whether two vectors start with the same bits */
CExpr *helper_store_extended(Maker *m, CExpr *pointer, CExpr *value); /* writes just 10 bytes */
CExpr *helper_store_result(Maker *m, CExpr *pointer, CExpr *value);   /* of a struct; gives the pointer */
