/* helpers.c: the typedefs, structs and small functions that the output carries where it uses them. */
#include "cgen/make.h"
#include "cgen/print.h"
#include "cgen/print_record.h"
#include "types/evidence.h"

uint64_t helper_hash(const char *text, size_t length) {
    uint64_t hash = length;
    for (size_t i = 0; i < length; i += 8) {
        uint64_t chunk = 0;
        memcpy(&chunk, text + i, MIN(length - i, 8));
        hash = hash_mix(hash ^ chunk);
    }
    return hash;
}

static bool is_new(Maker *m, const char *key) {
    uint64_t hash = helper_hash(key, strlen(key));
    if (map_get(&m->needed, hash)) return false;
    map_put(m->arena, &m->needed, hash, 1);
    return true;
}

void helper_need(Maker *m, NeedKind kind, const char *text) {
    if (is_new(m, text)) VEC_PUSH(m->arena, m->needs, (Need){kind, text});
}

void helper_need_integers(Maker *m) {
    helper_need(m, NEED_TYPE, "typedef unsigned char uint8_t;");
    helper_need(m, NEED_TYPE, "typedef unsigned short uint16_t;");
    helper_need(m, NEED_TYPE, "typedef unsigned int uint32_t;");
    helper_need(m, NEED_TYPE,
                m->word == 8 ? "typedef unsigned long uint64_t;" : "typedef unsigned long long uint64_t;");
}

static const char *spelling(const Maker *m, const CType *type) {
    Text text = {.arena = m->arena};
    print_declaration(&text, type_plain(m, type), "");
    return text_string(&text);
}

/* As in i32, f64 or u8x16. */
static const char *short_name(const Maker *m, const CType *type) {
    if (type->kind == CTYPE_VECTOR) return type->name;
    if (type_is_pointer(type)) return "ptr";
    const char *letter = type->kind == CTYPE_FLOAT ? "f" : type->is_signed ? "i" : "u";
    return arena_format(m->arena, "%s%u", letter, type_bits(type));
}

/* The type that a short name stands for, whatever typedef this one came by. */
static const CType *basic(const Maker *m, const CType *type) {
    if (type->kind == CTYPE_FLOAT) return ctype_float(type_bits(type), m->word);
    if (type_is_pointer(type)) return type_pointer(m, ctype_void());
    return type_is_integer(type) ? type_integer(m, type->size * 8, type->is_signed) : type;
}

static const CType *remembered(Maker *m, uint64_t key, const CType *type) {
    VEC_PUSH(m->arena, &m->made, type);
    map_put(m->arena, &m->made_index, key, m->made.count);
    return type;
}

const CType *helper_vector(Maker *m, unsigned bits, const CType *element) {
    uint64_t key = bits << 16 | element->size << 8 | element->kind << 1 | element->is_signed;
    uint32_t index = map_get(&m->made_index, key);
    if (index) return m->made.at[index - 1];
    if (bits > 128) helper_need(m, NEED_FEATURE, "avx");
    element = basic(m, element);
    uint32_t count = bits / 8 / element->size;
    CType *type = NEW(m->arena, CType, 1);
    *type = (CType){CTYPE_VECTOR, bits / 8, arena_format(m->arena, "%sx%u", short_name(m, element), count),
                    .target = element, .count = count};
    /* The standard intrinsics have lanes of long long. */
    const CType *lane = type_is_integer(element) ? ctype_integer(element->size * 8, element->is_signed, 4) : element;
    helper_need(m, NEED_TYPE,
                arena_format(m->arena, "typedef %s %s __attribute__((vector_size(%u), aligned(1)));", lane->name,
                             type->name, type->size));
    return remembered(m, key, type);
}

static void define_struct(Maker *m, const CType *type) {
    Text text = {.arena = m->arena};
    print_record(&text, type, type->name, false, m->word);
    helper_need(m, NEED_TYPE, text_string(&text));
}

const CType *helper_struct(Maker *m, const char *tag, const CMember *members, uint32_t count, uint32_t size) {
    uint64_t key = hash_mix((tag ? hash_text(tag) : 0) + size);
    for (uint32_t i = 0; i < count; i++) key = hash_mix(key + (uintptr_t)members[i].type);
    uint32_t known = map_get(&m->made_index, key);
    if (known) return m->made.at[known - 1];
    helper_need_integers(m);
    CMember *kept = (CMember *)COPY(m->arena, members, count);
    Text name = {.arena = m->arena};
    text_format(&name, "struct %s", tag ? tag : count == 2 ? "pair" : "results");
    for (uint32_t i = 0; !tag && i < count; i++) {
        kept[i].type = basic(m, kept[i].type);
        text_format(&name, "_%s", short_name(m, kept[i].type));
    }
    CType *type = NEW(m->arena, CType, 1);
    *type = (CType){CTYPE_STRUCT, size, text_string(&name), .members = kept, .count = count};
    define_struct(m, type);
    return remembered(m, key, type);
}

void helper_lay_out(Maker *m, CType *type, const CMember *fields, uint32_t count) {
    ctype_lay_out(m->arena, type, fields, count, m->word);
    define_struct(m, type);
}

/* In `parameters` and `body`, $R is the result's type, $T the operand's, $B its bits and $L its lanes. */
static void define(Maker *m, const char *name, const CType *result, const CType *operand, const char *parameters,
                   const char *body) {
    if (!is_new(m, name)) return;
    Text text = {.arena = m->arena};
    bool is_wide =
        (result->kind == CTYPE_VECTOR && result->size > 16) || (operand->kind == CTYPE_VECTOR && operand->size > 16);
    if (is_wide) text_add(&text, "__attribute__((target(\"avx\"))) ");
    for (const char *c = arena_format(m->arena, "static inline $R %s(%s) { %s }", name, parameters, body); *c; c++) {
        if (*c != '$')
            text_char(&text, *c);
        else if (*++c == 'R' || *c == 'T')
            text_add(&text, spelling(m, basic(m, *c == 'R' ? result : operand)));
        else
            text_decimal(&text, *c == 'B' ? type_bits(operand) : operand->count);
    }
    helper_need(m, NEED_DEFINITION, text_string(&text));
}

static const char *name_for(const Maker *m, const char *stem, const CType *type) {
    return arena_format(m->arena, "%s_%s", stem, short_name(m, type));
}

CExpr *helper_bit_cast(Maker *m, CExpr *e, const CType *type) {
    const char *name = arena_format(m->arena, "%s_as_%s", short_name(m, e->type), short_name(m, type));
    define(m, name, type, e->type, "$T x", "return (union { $T from; $R to; }){x}.to;");
    return make_call(m, name, type, e, NULL);
}

typedef struct {
    Op op;
    unsigned bits; /* 0 for any other width */
    const char *stem, *body;
} Recipe;

/* Square roots are assembly because the C function would set errno, and need the maths library. */
static const Recipe recipes[] = {
    {OP_UMULH, 64, "mul_high",
     "$T x0 = x & 0xffffffff, y0 = y & 0xffffffff, middle = (x >> 32) * y0 + (x0 * y0 >> 32); "
     "return (x >> 32) * (y >> 32) + (middle >> 32) + ((x0 * (y >> 32) + (middle & 0xffffffff)) >> 32);"},
    {OP_SMULH, 64, "mul_high", "return mul_high_u64(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0);"},
    {OP_UMULH, 0, "mul_high", "return (unsigned long long)x * y >> $B;"},
    {OP_SMULH, 0, "mul_high", "return (long long)x * y >> $B;"},
    {OP_ROL, 0, "rotate_left", "return x << (y & ($B - 1)) | x >> (-y & ($B - 1));"},
    {OP_SHR, 0, "rotate_right", "return x >> (y & ($B - 1)) | x << (-y & ($B - 1));"}, /* no shift needs a helper */
    {OP_POPCOUNT, 0, "count_ones", "return __builtin_popcountll(x);"},
    {OP_CLZ, 0, "leading_zeros", "return x ? __builtin_clzll(x) + $B - 64 : $B;"},
    {OP_CTZ, 0, "trailing_zeros", "return x ? __builtin_ctzll(x) : $B;"},
    {OP_BSWAP, 0, "swap_bytes", "return __builtin_bswap64(x) >> (64 - $B);"},
    {OP_ABS, 0, "abs", "return x < 0 ? -x : x;"},
    {OP_SMIN, 0, "min", "return x < y ? x : y;"},
    {OP_UMIN, 0, "min", "return x < y ? x : y;"},
    {OP_SMAX, 0, "max", "return x > y ? x : y;"},
    {OP_UMAX, 0, "max", "return x > y ? x : y;"},
    {OP_FABS, 32, "abs", "return __builtin_fabsf(x);"},
    {OP_FABS, 64, "abs", "return __builtin_fabs(x);"},
    {OP_FSQRT, 32, "sqrt", "__asm__(\"sqrtss %0, %0\" : \"+x\"(x)); return x;"},
    {OP_FSQRT, 64, "sqrt", "__asm__(\"sqrtsd %0, %0\" : \"+x\"(x)); return x;"},
    {OP_FSQRT, 80, "sqrt", "__asm__(\"fsqrt\" : \"+t\"(x)); return x;"},
    {OP_FUNORD, 0, "unordered", "return -__builtin_isunordered(x, y);"},
    {OP_FTOI, 32, "truncate", "return x >= -0x1p31 && x < 0x1p31 ? ($R)x : -0x7fffffff - 1;"},
    {OP_FTOI, 64, "truncate", "return x >= -0x1p63 && x < 0x1p63 ? ($R)x : -0x7fffffffffffffff - 1;"},
};

static const Recipe *find_recipe(Op op, unsigned bits) {
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        if (recipes[i].op == op && (!recipes[i].bits || recipes[i].bits == bits)) return &recipes[i];
    err_raise(ERR_UNSUPPORTED, "an operation that has no form in C at this width");
}

/* Gives the name of the function that does it, and its result's type. */
static const char *define_operation(Maker *m, Op op, const CType *type, const CType **result) {
    bool is_vector = type->kind == CTYPE_VECTOR, is_binary = op_info[op].inputs == 2;
    const Recipe *recipe = find_recipe(op, type_bits(is_vector ? type->target : type));
    const char *name = name_for(m, recipe->stem, type), *body = recipe->body;
    if (is_vector) {
        const char *each = define_operation(m, op, type->target, result);
        *result = helper_vector(m, type->size * 8, *result);
        body = arena_format(m->arena, "$R r; for (int i = 0; i < $L; i++) r[i] = %s(x[i]%s); return r;", each,
                            is_binary ? ", y[i]" : "");
    } else {
        if (op == OP_SMULH && type->size == 8) define_operation(m, OP_UMULH, type_integer(m, 64, false), result);
        *result = op == OP_FTOI || op == OP_FUNORD ? type_integer(m, type->size * 8, true) : type;
    }
    define(m, name, *result, type, is_binary ? "$T x, $T y" : "$T x", body);
    return name;
}

CExpr *helper_operation(Maker *m, Op op, const CType *type, CExpr *a, CExpr *b) {
    const CType *result;
    const char *name = define_operation(m, op, type, &result);
    CExpr *call = make_call(m, name, result, a, b);
    call->is_pure = true;
    return call;
}

CExpr *helper_with_lane(Maker *m, CExpr *vector, unsigned index, CExpr *value) {
    const CType *type = vector->type;
    const char *name = name_for(m, "with_lane", type);
    define(m, name, type, type->target, "$R x, int lane, $T value", "x[lane] = value; return x;");
    CExpr *call = make_call(m, name, type, vector, make_number(m, index));
    VEC_PUSH(m->arena, &call->arguments, value);
    return call;
}

CExpr *helper_splat(Maker *m, const CType *type, CExpr *value) {
    const char *name = name_for(m, "splat", type);
    const char *body = arena_format(m->arena, "$R r; for (int i = 0; i < %u; i++) r[i] = x; return r;", type->count);
    define(m, name, type, type->target, "$T x", body);
    return make_call(m, name, type, value, NULL);
}

CExpr *helper_concat(Maker *m, CExpr *high, CExpr *low) {
    const CType *type = helper_vector(m, low->type->size * 16, low->type->target);
    const char *name = name_for(m, "join", type);
    define(m, name, type, low->type, "$T low, $T high", "return (union { $T half[2]; $R all; }){{low, high}}.all;");
    return make_call(m, name, type, low, high);
}

CExpr *helper_half(Maker *m, CExpr *vector, bool is_upper) {
    const CType *type = helper_vector(m, vector->type->size * 4, vector->type->target);
    const char *name = name_for(m, "half", vector->type);
    define(m, name, type, vector->type, "$T x, int which", "return (union { $T all; $R half[2]; }){x}.half[which];");
    return make_call(m, name, type, vector, make_number(m, is_upper));
}

CExpr *helper_twice(Maker *m, CExpr *half) {
    const CType *type = helper_vector(m, half->type->size * 16, half->type->target);
    const char *name = name_for(m, "twice", half->type);
    define(m, name, type, half->type, "$T x", "return (union { $T half[2]; $R all; }){{x, x}}.all;");
    return make_call(m, name, type, half, NULL);
}

CExpr *helper_straddle(Maker *m, CExpr *vector, unsigned position) {
    const char *name = name_for(m, "bits_from", vector->type);
    const CType *type = vector->type->target;
    define(m, name, type, vector->type, "$T x, int at",
           "return x[at / 64] >> at % 64 | x[at / 64 + 1] << (64 - at % 64);");
    return make_call(m, name, type, vector, make_number(m, position));
}

CExpr *helper_bytes_from(Maker *m, CExpr *vector, unsigned offset) {
    const CType *type = type_plain(m, vector->type);
    const char *name = name_for(m, "bytes_from", type);
    define(m, name, type, type, "$T x, int at",
           "$T rest = {0}; __builtin_memcpy(&rest, (char *)&x + at, sizeof x - at); return rest;");
    return make_call(m, name, type, vector, make_number(m, offset));
}

CExpr *helper_with_bytes(Maker *m, CExpr *vector, unsigned offset, CExpr *part, unsigned size) {
    const CType *type = type_plain(m, vector->type), *part_type = type_plain(m, part->type);
    const char *name = name_for(m, name_for(m, "with_bytes", type), part_type);
    define(m, name, type, part_type, "$R x, $T part, int at, int size",
           "__builtin_memcpy((char *)&x + at, &part, size); return x;");
    CExpr *call = make_call(m, name, type, vector, part);
    VEC_PUSH(m->arena, &call->arguments, make_number(m, offset));
    VEC_PUSH(m->arena, &call->arguments, make_number(m, size));
    return call;
}

CExpr *helper_equal(Maker *m, CExpr *x, CExpr *y, unsigned bits) {
    const char *name = arena_format(m->arena, "equal_%u_bits", bits);
    const char *body = arena_format(m->arena, "return !__builtin_memcmp(&x, &y, %u);", bits / 8);
    define(m, name, type_integer(m, 32, true), x->type, "$T x, $T y", body);
    return make_call(m, name, ctype_bool(), x, y);
}

CExpr *helper_store_result(Maker *m, CExpr *pointer, CExpr *value) {
    const char *name = arena_format(m->arena, "store_%u_bytes", value->type->size);
    const CType *result = type_pointer(m, ctype_void());
    define(m, name, result, value->type, "void *to, $T value", "*($T *)to = value; return to;");
    return make_call(m, name, result, pointer, value);
}

CExpr *helper_store_extended(Maker *m, CExpr *pointer, CExpr *value) {
    define(m, "store_f80", ctype_void(), ctype_float(80, m->word), "void *to, $T x", "__builtin_memcpy(to, &x, 10);");
    return make_call(m, "store_f80", ctype_void(), pointer, value);
}

static const char errno_text[] = "errno";

CExpr *helper_errno(Maker *m) {
    helper_need(m, NEED_DEFINITION, "int *__errno_location(void);\n#define errno (*__errno_location())");
    return make_text(m, errno_text, type_integer(m, 32, true));
}

static const char *constant_name(Maker *m, const CMember *constant) {
    helper_need(m, NEED_DEFINITION, arena_format(m->arena, "enum { %s = %d };", constant->name, (int)constant->offset));
    return constant->name;
}

static const CMember *next_flag(const CType *set, const CMember *from, uint32_t bits) {
    while (from < set->members + set->count && !(from->offset && (from->offset & bits) == from->offset)) from++;
    return from < set->members + set->count ? from : NULL;
}

static const char *joined_flags(Maker *m, const CType *set, uint32_t bits) {
    Text text = {.arena = m->arena};
    for (const CMember *flag = set->members; (flag = next_flag(set, flag, bits)); bits &= ~flag->offset)
        text_format(&text, "%s%s", text.count ? " | " : "", constant_name(m, flag));
    if (bits && text.count) text_format(&text, " | 0x%x", bits);
    return text.count ? text_string(&text) : NULL;
}

void helper_spell_character(const Maker *m, CExpr *e) {
    if (e->kind == EXPR_CHOICE) {
        helper_spell_character(m, e->b);
        helper_spell_character(m, e->c);
    }
    if (e->kind != EXPR_INTEGER || e->type->size != 4 || !e->type->is_signed) return;
    if (e->value == '\n' || e->value == '\t' || e->value == '\r')
        e->text = e->value == '\n' ? "'\\n'" : e->value == '\t' ? "'\\t'" : "'\\r'";
    if (e->value < ' ' || e->value > '~') return;
    char c = (char)e->value;
    e->text = c == '\\' || c == '\'' ? arena_format(m->arena, "'\\%c'", c)
                                     : arena_string(m->arena, (char[]){'\'', c, '\''}, 3);
}

void helper_spell_octal(const Maker *m, CExpr *e) {
    if (e->kind == EXPR_CHOICE) {
        helper_spell_octal(m, e->b);
        helper_spell_octal(m, e->c);
    }
    if (e->kind != EXPR_INTEGER || e->type->size != 4 || !e->type->is_signed) return;
    if (e->value >= 8 && e->value <= UINT16_MAX) e->text = arena_format(m->arena, "0%o", (unsigned)e->value);
    if (~e->value >= 8 && ~e->value <= UINT16_MAX) e->text = arena_format(m->arena, "~0%o", (unsigned)~e->value);
}

void helper_name_constant(Maker *m, const CType *set, CExpr *value, bool may_join) {
    if (set && type_is_mode(set)) helper_spell_octal(m, value);
    if (set && set->is_character) helper_spell_character(m, value);
    if (!set || set->kind != CTYPE_INTEGER || !set->count) return;
    if (value->kind == EXPR_CHOICE) {
        helper_name_constant(m, set, value->b, may_join);
        helper_name_constant(m, set, value->c, may_join);
    }
    if (value->kind != EXPR_INTEGER || value->type->size != 4 || !value->type->is_signed) return;
    for (uint32_t i = 0; i < set->count && !value->text; i++)
        if (set->members[i].offset == (uint32_t)value->value) value->text = constant_name(m, &set->members[i]);
    if (!value->text && set->is_flags && may_join && (int32_t)value->value > 0)
        value->text = joined_flags(m, set, (uint32_t)value->value);
}

void helper_name_error(Maker *m, const CExpr *place, CExpr *value) {
    helper_name_constant(m, place->type, value, false);
    bool is_error = place->text == errno_text || (place->variable && place->variable->name == evidence_error_name);
    if (!is_error || value->kind != EXPR_INTEGER || !value->value || value->value > INT16_MAX) return;
    value->text = strerrorname_np((int)value->value);
    if (value->text)
        helper_need(m, NEED_DEFINITION, arena_format(m->arena, "#define %s %d", value->text, (int)value->value));
}
