/* DWARF's types as CTypes. A struct gets its members later, so recursion follows only one declarator. */
#include "debug/reader.h"

#include <dwarf.h>

enum { DEEPEST_DECLARATOR = 48, LARGEST_TYPE = INT32_MAX, MOST_DIMENSIONS = 8 };

const char *debug_text(DebugReader *r, Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute found;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
    return text ? arena_string(r->arena, text, strnlen(text, 1024)) : NULL;
}

static uint64_t number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise) {
    Dwarf_Attribute found;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, attribute, &found), &value) == 0 ? value : otherwise;
}

static uint32_t byte_size(Dwarf_Die *die) {
    uint64_t size = number(die, DW_AT_byte_size, 0);
    return size <= LARGEST_TYPE ? (uint32_t)size : 0;
}

static bool referenced(Dwarf_Die *die, Dwarf_Die *target) {
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &found), target);
}

static bool is_record(Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
}

static uint64_t name_hash(Dwarf_Die *die) { return dwarf_diename(die) ? hash_text(dwarf_diename(die)) : 0; }

void debug_note_definition(DebugReader *r, Dwarf_Die *die) {
    if (!is_record(die) || !byte_size(die) || !dwarf_diename(die) || map_get(&r->definition_named, name_hash(die)))
        return;
    VEC_PUSH(&r->scratch, &r->definitions, *die);
    map_put(&r->scratch, &r->definition_named, name_hash(die), r->definitions.count);
}

static CType *new_type(DebugReader *r, CType type) { return COPY(r->arena, &type, 1); }

static const CType *bytes(DebugReader *r, uint32_t size) {
    return ctype_array(r->arena, ctype_integer(8, true, r->image->word), size);
}

static const CType *base_type(DebugReader *r, Dwarf_Die *die) {
    unsigned word = r->image->word, size = byte_size(die);
    uint64_t encoding = number(die, DW_AT_encoding, DW_ATE_unsigned);
    const char *name = dwarf_diename(die);
    if (encoding == DW_ATE_boolean && size == 1) return ctype_bool();
    if (encoding == DW_ATE_float && (size == 4 || size == 8)) return ctype_float(8 * size, word);
    if (encoding == DW_ATE_float && size == ctype_float(80, word)->size && name && strcmp(name, "long double") == 0)
        return ctype_float(80, word);
    bool is_integer = (encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char) || encoding == DW_ATE_UTF;
    if (!is_integer || (size != 1 && size != 2 && size != 4 && size != 8)) return bytes(r, size);
    return ctype_integer(8 * size, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char, word);
}

/* Each unit that uses a type describes it again. An unnamed one is told apart by its members' names. */
static uint64_t likeness(Dwarf_Die *die) {
    uint64_t hash = hash_mix(name_hash(die) + byte_size(die)) + (uint64_t)dwarf_tag(die);
    Dwarf_Die child;
    EACH_CHILD(child, die)
    if (dwarf_tag(&child) == DW_TAG_member || dwarf_tag(&child) == DW_TAG_enumerator)
        hash = hash_mix(hash + name_hash(&child)) + number(&child, DW_AT_data_member_location, 0);
    return hash;
}

static CType *enumeration(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    const CType *base = debug_type_of(r, die, depth + 1);
    CType *type = new_type(r, base->kind == CTYPE_INTEGER ? *base : *base_type(r, die));
    if (type->kind != CTYPE_INTEGER) return type;
    VEC(CMember) values = {0};
    Dwarf_Die child;
    EACH_CHILD(child, die) {
        uint64_t value = number(&child, DW_AT_const_value, UINT32_MAX);
        if (dwarf_diename(&child) && (int64_t)value == (int32_t)value)
            VEC_PUSH(r->arena, &values, (CMember){debug_text(r, &child, DW_AT_name), NULL, (uint32_t)value});
    }
    const char *tag = debug_text(r, die, DW_AT_name);
    type->name = tag ? arena_format(r->arena, "enum %s", tag) : NULL;
    type->members = values.at;
    type->count = values.count;
    return type;
}

static CType *record(DebugReader *r, Dwarf_Die *die) {
    bool is_union = dwarf_tag(die) == DW_TAG_union_type;
    const char *tag = debug_text(r, die, DW_AT_name);
    CType *type = new_type(r, (CType){CTYPE_STRUCT, byte_size(die), .is_union = is_union});
    if (tag) type->name = arena_format(r->arena, "%s %s", is_union ? "union" : "struct", tag);
    VEC_PUSH(&r->scratch, &r->unfilled, (OpenRecord){*die, type});
    return type;
}

static const CType *shared_type(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    uint32_t definition = is_record(die) && !byte_size(die) ? map_get(&r->definition_named, name_hash(die)) : 0;
    Dwarf_Die own = definition ? r->definitions.at[definition - 1] : *die;
    uint64_t key = likeness(&own);
    if (!map_get(&r->type_like, key)) {
        VEC_PUSH(&r->scratch, &r->types, is_record(&own) ? record(r, &own) : enumeration(r, &own, depth));
        map_put(&r->scratch, &r->type_like, key, r->types.count);
    }
    return r->types.at[map_get(&r->type_like, key) - 1];
}

/* A struct or enum is known by the first typedef of it. */
static const CType *type_definition(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    const CType *target = debug_type_of(r, die, depth + 1);
    const char *name = debug_text(r, die, DW_AT_name);
    bool has_identity = target->kind == CTYPE_STRUCT || (target->kind == CTYPE_INTEGER && target->count);
    if (!name || name[0] == '_' || target->kind == CTYPE_VOID) return target;
    if (has_identity && target->name && !strchr(target->name, ' ')) return target;
    CType *named = has_identity ? (CType *)target : new_type(r, *target);
    named->name = name;
    return named;
}

static const CType *array(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    const CType *type = debug_type_of(r, die, depth + 1);
    uint64_t counts[MOST_DIMENSIONS];
    unsigned dimensions = 0;
    Dwarf_Die child;
    EACH_CHILD(child, die)
    if (dimensions < MOST_DIMENSIONS)
        counts[dimensions++] = number(&child, DW_AT_count, number(&child, DW_AT_upper_bound, UINT64_MAX) + 1);
    while (dimensions--) {
        bool fits = type->size && counts[dimensions] <= LARGEST_TYPE / type->size;
        type = ctype_array(r->arena, type, fits ? (uint32_t)counts[dimensions] : 0);
    }
    return type;
}

const CType *debug_function_type(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    CType type = {CTYPE_FUNCTION, .target = debug_type_of(r, die, depth + 1)};
    VEC(CMember) params = {0};
    Dwarf_Die child;
    EACH_CHILD(child, die) {
        type.variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            VEC_PUSH(r->arena, &params,
                     (CMember){debug_text(r, &child, DW_AT_name), debug_type_of(r, &child, depth + 1)});
    }
    type.members = params.at;
    type.count = params.count;
    return new_type(r, type);
}

static const CType *read_type(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type: return base_type(r, die);
    case DW_TAG_typedef: return type_definition(r, die, depth);
    case DW_TAG_array_type: return array(r, die, depth);
    case DW_TAG_subroutine_type: return debug_function_type(r, die, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type: return shared_type(r, die, depth);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return ctype_pointer(r->arena, debug_type_of(r, die, depth + 1), r->image->word);
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type: return debug_type_of(r, die, depth + 1);
    case DW_TAG_const_type: {
        const CType *plain = debug_type_of(r, die, depth + 1);
        if (plain->kind == CTYPE_STRUCT || plain->count) return plain;
        CType *constant = new_type(r, *plain);
        constant->is_const = true;
        return constant;
    }
    default: return bytes(r, byte_size(die));
    }
}

const CType *debug_type_of(DebugReader *r, Dwarf_Die *die, unsigned depth) {
    Dwarf_Die target;
    if (depth > DEEPEST_DECLARATOR || !referenced(die, &target)) return ctype_void();
    uint64_t key = (uintptr_t)target.addr;
    if (!map_get(&r->type_at, key)) {
        /* A type that is made of itself is void. */
        VEC_PUSH(&r->scratch, &r->types, ctype_void());
        uint32_t index = r->types.count;
        map_put(&r->scratch, &r->type_at, key, index);
        const CType *type = read_type(r, &target, depth);
        r->types.at[index - 1] = type;
    }
    return r->types.at[map_get(&r->type_at, key) - 1];
}

/* The bytes that bit-fields share are named after the first of them. */
static CMember member(DebugReader *r, Dwarf_Die *die) {
    const char *name = dwarf_tag(die) == DW_TAG_inheritance ? "base" : debug_text(r, die, DW_AT_name);
    uint64_t offset = number(die, DW_AT_data_member_location, 0), bits = number(die, DW_AT_bit_size, 0);
    const CType *type = debug_type_of(r, die, 0);
    if (!bits) return (CMember){name, type, (uint32_t)MIN(offset, LARGEST_TYPE)};
    uint64_t first = dwarf_hasattr(die, DW_AT_bit_offset)
                         ? 8 * (offset + byte_size(die)) - number(die, DW_AT_bit_offset, 0) - bits
                         : number(die, DW_AT_data_bit_offset, 0);
    unsigned size = bits <= 8 ? 8 : bits <= 16 ? 16 : 32;
    return (CMember){name ? arena_format(r->arena, "%s_bits", name) : NULL, ctype_integer(size, false, r->image->word),
                     (uint32_t)MIN(first / 8, LARGEST_TYPE)};
}

void debug_finish_types(DebugReader *r) {
    while (r->unfilled.count) {
        OpenRecord open = VEC_POP(&r->unfilled);
        VEC(CMember) members = {0};
        Dwarf_Die child;
        EACH_CHILD(child, &open.die) {
            bool holds_data = dwarf_tag(&child) == DW_TAG_member || dwarf_tag(&child) == DW_TAG_inheritance;
            /* An empty base class has a size, yet takes no room. */
            holds_data &= dwarf_tag(&child) == DW_TAG_member || debug_type_of(r, &child, 0)->size > 1;
            if (holds_data && !dwarf_hasattr(&child, DW_AT_declaration))
                VEC_PUSH(r->arena, &members, member(r, &child));
        }
        open.type->members = members.at;
        open.type->count = members.count;
    }
}
