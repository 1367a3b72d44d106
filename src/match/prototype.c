/* After the word size, each type is its kind, flags, size and name; then its target; then, for a function, the number
 * of parameters and the name and type of each. */
#include "match/prototype.h"

#include "load/reader.h"

enum { IS_SIGNED = 1, IS_CONST = 2, IS_VARIADIC = 4, CONVENTION_SHIFT = 3, CONVENTION_MASK = 3, DEEPEST = 6 };

static void pack_name(Arena *a, PackedType *out, const char *name) {
    size_t length = name ? strnlen(name, UINT8_MAX) : 0;
    VEC_PUSH(a, out, (uint8_t)length);
    for (size_t i = 0; i < length; i++) VEC_PUSH(a, out, (uint8_t)name[i]);
}

static bool is_aggregate(const CType *type) {
    return type->kind == CTYPE_STRUCT || type->kind == CTYPE_ARRAY || type->kind == CTYPE_VECTOR;
}

static bool can_be_packed(const CType *type) {
    if (type->kind != CTYPE_FUNCTION) return type->kind == CTYPE_STRUCT || !is_aggregate(type);
    for (uint32_t i = 0; i < type->count; i++)
        if (is_aggregate(type->members[i].type)) return false;
    return type->count <= UINT8_MAX && !is_aggregate(type->target);
}

static void pack(Arena *a, PackedType *out, const CType *type, unsigned depth) {
    if (depth == DEEPEST || !can_be_packed(type)) type = ctype_void();
    bool is_function = type->kind == CTYPE_FUNCTION, is_enum = type->kind == CTYPE_INTEGER && type->count;
    VEC_PUSH(a, out, (uint8_t)type->kind);
    VEC_PUSH(a, out,
             (uint8_t)(type->is_signed * IS_SIGNED | type->is_const * IS_CONST | type->variadic * IS_VARIADIC |
                       type->convention << CONVENTION_SHIFT));
    VEC_PUSH(a, out, (uint8_t)type->size);
    pack_name(a, out, is_enum ? NULL : type->name);
    if (is_function || type->kind == CTYPE_POINTER) pack(a, out, type->target, depth + 1);
    if (is_function) VEC_PUSH(a, out, (uint8_t)type->count);
    for (uint32_t i = 0; is_function && i < type->count; i++) {
        pack_name(a, out, type->members[i].name);
        pack(a, out, type->members[i].type, depth + 1);
    }
}

PackedType prototype_pack(Arena *a, const CType *function, unsigned word) {
    PackedType out = {0};
    if (function->kind != CTYPE_FUNCTION || !can_be_packed(function)) return out;
    VEC_PUSH(a, &out, (uint8_t)word);
    pack(a, &out, function, 0);
    return out;
}

typedef struct {
    Arena *arena;
    Reader in;
    unsigned word;
} Unpacker;

static const char *unpack_name(Unpacker *u) {
    size_t length = reader_number(&u->in, 1), start = u->in.position;
    return reader_skip(&u->in, length) && length ? arena_string(u->arena, (const char *)u->in.bytes + start, length)
                                                 : NULL;
}

static const CType *unpack(Unpacker *u, unsigned depth);

static const CType *unpack_scalar(Unpacker *u, unsigned depth, bool may_be_void) {
    const CType *type = unpack(u, depth);
    u->in.bad |=
        type->kind == CTYPE_STRUCT || type->kind == CTYPE_FUNCTION || (type->kind == CTYPE_VOID && !may_be_void);
    return type;
}

static CType unpack_function(Unpacker *u, unsigned flags, unsigned depth) {
    CType type = {CTYPE_FUNCTION, .variadic = flags & IS_VARIADIC,
                  .convention = flags >> CONVENTION_SHIFT & CONVENTION_MASK};
    type.target = unpack_scalar(u, depth + 1, true);
    type.count = (uint32_t)reader_number(&u->in, 1);
    CMember *params = NEW(u->arena, CMember, type.count);
    for (uint32_t i = 0; i < type.count; i++) {
        params[i].name = unpack_name(u);
        params[i].type = unpack_scalar(u, depth + 1, false);
    }
    type.members = params;
    return type;
}

static const CType *unpack(Unpacker *u, unsigned depth) {
    unsigned kind = reader_number(&u->in, 1), flags = reader_number(&u->in, 1), size = reader_number(&u->in, 1);
    const char *name = unpack_name(u);
    bool is_usual_size = size && size <= 8 && !(size & (size - 1));
    CType type = *ctype_void();
    if ((u->in.bad |= depth > DEEPEST)) return ctype_void();
    if (kind == CTYPE_BOOL)
        type = *ctype_bool();
    else if (kind == CTYPE_INTEGER && is_usual_size)
        type = *ctype_integer(8 * size, flags & IS_SIGNED, u->word);
    else if (kind == CTYPE_FLOAT && size >= 4)
        type = *ctype_float(size == 4 ? 32 : size == 8 ? 64 : 80, u->word);
    else if (kind == CTYPE_POINTER)
        type = *ctype_pointer(u->arena, unpack(u, depth + 1), u->word);
    else if (kind == CTYPE_STRUCT)
        type = (CType){CTYPE_STRUCT};
    else if (kind == CTYPE_FUNCTION)
        type = unpack_function(u, flags, depth);
    if (name && type.kind != CTYPE_VOID) type.name = name;
    type.is_const = flags & IS_CONST;
    return COPY(u->arena, &type, 1);
}

const CType *prototype_unpack(Arena *a, PackedType packed, unsigned word) {
    Unpacker u = {a, {packed.at, packed.count}, word};
    if (reader_number(&u.in, 1) != word) return NULL;
    const CType *type = unpack(&u, 0);
    return !u.in.bad && type->kind == CTYPE_FUNCTION ? type : NULL;
}
