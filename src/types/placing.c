#include "types/placing.h"

#include "facts/records.h"

enum { LARGEST_IN_REGISTERS = 16, LARGEST_SPREAD = 64 };

typedef VEC(CMember) MemberVec;

static bool is_scalar(const CType *type) { return type->kind >= CTYPE_BOOL && type->kind <= CTYPE_POINTER; }

/* Of the eight bytes at `from`. Recursion follows an adopted type, whose depth is bounded. */
static bool holds_only(const CType *type, int64_t from, CTypeKind kind) {
    if (from >= (int64_t)type->size || from + 8 <= 0) return true;
    if (type->kind == CTYPE_ARRAY) return holds_only(type->target, MAX(from, 0) % type->target->size, kind);
    for (uint32_t i = 0; type->kind == CTYPE_STRUCT && i < type->count; i++)
        if (!holds_only(type->members[i].type, from - type->members[i].offset, kind)) return false;
    return type->kind == CTYPE_STRUCT || (type->kind == kind && type->size <= 8);
}

/* A struct that is passed by value travels as its words would, if it is small or all arguments are on the stack. */
static bool spread(Arena *a, const Abi *abi, const CMember *param, MemberVec *scalars) {
    const CType *type = param->type;
    if (is_scalar(type)) VEC_PUSH(a, scalars, *param);
    if (is_scalar(type)) return true;
    if (type->size > (abi->by_position ? 0 : abi->word == 4 ? LARGEST_SPREAD : LARGEST_IN_REGISTERS)) return false;
    if (scalars->count + 2 > abi->integer_count && abi->word == 8) return false;
    for (uint32_t at = 0; at < type->size; at += abi->word) {
        const CType *part = ctype_part_at(NULL, type, at, 0, MIN(type->size - at, abi->word));
        bool is_float = abi->word == 8 && holds_only(type, at, CTYPE_FLOAT);
        if (!part || !is_scalar(part) || is_float != (part->kind == CTYPE_FLOAT))
            part = is_float ? ctype_float(64, 8) : ctype_sized(8 * abi->word, true, abi->word);
        const char *name = param->name ? arena_format(a, "%s_%x", param->name, at) : NULL;
        VEC_PUSH(a, scalars, (CMember){name, part});
    }
    return true;
}

static Placing by_convention(Arena *a, const Abi *abi, const CType *declared) {
    const CType *result = declared->target;
    Placing placing = {NULL, true, result->kind != CTYPE_STRUCT};
    MemberVec scalars = {0};
    if (result->kind == CTYPE_STRUCT && abi->platform == PLATFORM_WINDOWS) return (Placing){0};
    if (result->kind == CTYPE_STRUCT && (abi->word == 4 || result->size > LARGEST_IN_REGISTERS))
        VEC_PUSH(a, &scalars, (CMember){"result", ctype_pointer(a, result, abi->word)});
    for (uint32_t i = 0; placing.has_all_params && i < declared->count; i++)
        placing.has_all_params = spread(a, abi, &declared->members[i], &scalars);
    CType type = *declared;
    type.members = scalars.at;
    type.count = scalars.count;
    if (!placing.has_result) type.target = ctype_void();
    PointerUse *uses = NEW(a, PointerUse, scalars.count);
    for (uint32_t i = 0; i < scalars.count; i++) uses[i].kept = true;
    Prototype prototype = {"", COPY(a, &type, 1), uses};
    Signature *signature = abi_signature(a, abi, COPY(a, &prototype, 1), NULL, 0);
    for (uint32_t i = 0; i < scalars.count; i++) ((Slot *)signature->params)[i].name = scalars.at[i].name;
    placing.signature = signature;
    return placing;
}

/* A compiler may drop, split or move the parameters of a function that only it calls. */
static bool keeps_convention(const Signature *signature, const Declaration *declaration) {
    if (!declaration->places || signature->param_count != declaration->type->count) return true;
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (declaration->places[i] != PLACE_UNKNOWN && declaration->places[i] != signature->params[i].reg) return false;
    return true;
}

Placing placing_of(Arena *a, const Abi *abi, const Declaration *declaration) {
    if (!declaration || !declaration->is_adopted || declaration->type->kind != CTYPE_FUNCTION) return (Placing){0};
    Placing placing = by_convention(a, abi, declaration->type);
    if (!placing.signature || keeps_convention(placing.signature, declaration)) return placing;
    Signature *signature = (Signature *)placing.signature;
    Slot *params = (Slot *)signature->params;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        params[i].reg = declaration->places[i];
        if (params[i].reg < PLACE_NOWHERE) params[kept++] = params[i];
    }
    signature->param_count = signature->named_count = kept;
    return (Placing){signature};
}

const Slot *placing_find(const Placing *placing, const Slot *slot) {
    for (uint32_t i = 0; placing->signature && i < placing->signature->param_count; i++) {
        const Slot *declared = &placing->signature->params[i];
        if (declared->reg == slot->reg && (slot->reg != ON_STACK || declared->offset == slot->offset)) return declared;
    }
    return NULL;
}

void placing_declare_imports(Arena *a, Facts *facts, const Image *image) {
    VEC_EACH (function, &facts->functions) {
        if (function->shape || function->signature) continue;
        Placing placing =
            placing_of(a, abi_of(image->platform, image->word), declared_find(&facts->declared, function->address));
        if (!placing.has_all_params || !placing.has_result) continue;
        function->signature = placing.signature;
        function->prototype = placing.signature->prototype;
        ((Prototype *)function->prototype)->name = image_import(image, function->address)->name;
    }
}
