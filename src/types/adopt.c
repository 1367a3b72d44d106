#include "types/adopt.h"

#include "facts/prototype_table.h"
#include "facts/records.h"
#include "types/placing.h"

/* What is done to a type follows all that it holds by value, so that is bounded in depth and in number. */
enum { DEEPEST = 24, HEAVIEST = 4096 };

typedef struct {
    const CType *type;
    uint32_t weight, depth;
} Adopted;

typedef struct {
    const CType *source;
    CType *type;
    uint32_t weight, depth;
    enum { RECORD_EMPTY, RECORD_FILLING, RECORD_FILLED } state;
} Record;

typedef struct {
    Arena *arena;
    Namer *namer;
    Declared *declared;
    unsigned word;
    VEC(const CType *) library;
    Map library_index; /* hash of a name -> index + 1 */
    VEC(Record) records;
    VEC(Adopted) others;
    Map record_index, other_index;
    VEC(const CType *) typedefs;
    Map typedef_index; /* hash of a wanted name -> the first type that was given it */
} Adopter;

/* C would assume that a bool in memory holds 0 or 1. */
static const CType stored_bool = {CTYPE_INTEGER, 1, "bool8_t"};

/* The table of Windows is large and packed, so there only the types count that the program's own prototypes lead to. */
static void index_library(Adopter *ad, const Facts *facts) {
    static const PrototypeTable none = {0};
    bool is_windows = facts->platform == PLATFORM_WINDOWS;
    const PrototypeTable *table = is_windows ? &none : ad->word == 4 ? &prototype_table32 : &prototype_table64;
    VEC(const CType *) pending = {0};
    VEC_EACH (function, &facts->functions) {
        bool is_entry = function->shape && function->shape->entry_name;
        const Declaration *entry = is_entry ? declared_find(&facts->declared, function->address) : NULL;
        if (is_windows && function->prototype) VEC_PUSH(ad->arena, &pending, function->prototype->type);
        if (entry && entry->type && entry->name == function->shape->entry_name)
            VEC_PUSH(ad->arena, &pending, entry->type);
    }
    for (unsigned bits = 8; bits <= 64; bits *= 2) VEC_PUSH(ad->arena, &pending, ctype_sized(bits, false, ad->word));
    VEC_PUSH(ad->arena, &pending, &stored_bool);
    static const char *const of_headers[] = {"max_align_t", "nullptr_t", "rsize_t"};
    for (size_t i = 0; i < COUNT_OF(of_headers); i++)
        map_put(ad->arena, &ad->declared->tags, hash_text(of_headers[i]), 1);
    for (uint32_t i = 0; i <= table->count; i++) {
        while (pending.count) {
            const CType *type = VEC_POP(&pending);
            if (type->name && map_get(&ad->library_index, hash_text(type->name))) continue;
            if (type->name) {
                VEC_PUSH(ad->arena, &ad->library, type);
                map_put(ad->arena, &ad->library_index, hash_text(type->name), ad->library.count);
                const char *tag = strrchr(type->name, ' ');
                map_put(ad->arena, &ad->declared->tags, hash_text(tag ? tag + 1 : type->name), 1);
                if (!tag) map_put(ad->arena, &ad->declared->type_names, hash_text(type->name), 1);
            }
            if (type->target) VEC_PUSH(ad->arena, &pending, type->target);
            for (uint32_t k = 0; type->members && k < type->count; k++)
                VEC_PUSH(ad->arena, &pending, type->members[k].type);
        }
        if (i < table->count) VEC_PUSH(ad->arena, &pending, table->rows[i].type);
    }
}

static CType *copy_of(const Adopter *ad, const CType *type) { return (CType *)COPY(ad->arena, type, 1); }

static const CType *with_const(const Adopter *ad, const CType *type, bool is_const) {
    if (type->is_const == is_const) return type;
    CType *copy = copy_of(ad, type);
    copy->is_const = is_const;
    return copy;
}

static const CType *library_type(const Adopter *ad, const CType *type) {
    const char *name = type->name && strcmp(type->name, "struct _IO_FILE") == 0 ? "FILE" : type->name;
    uint32_t index = name ? map_get(&ad->library_index, hash_text(name)) : 0;
    const CType *known = index ? ad->library.at[index - 1] : NULL;
    if (!known || known->kind != type->kind) return NULL;
    bool is_open = type->kind == CTYPE_STRUCT && (!type->size || !known->size);
    return is_open || (known->size == type->size && known->is_signed == type->is_signed) ? with_const(ad, known, false)
                                                                                         : NULL;
}

static Adopted bytes(const Adopter *ad, uint32_t size) {
    return (Adopted){ctype_array(ad->arena, ctype_integer(8, true, ad->word), size), 1};
}

static const char *without_keyword(const char *name) {
    static const char *const keywords[] = {"struct ", "union ", "enum "};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strncmp(name, keywords[i], strlen(keywords[i])) == 0) return name + strlen(keywords[i]);
    return name;
}

/* The inferred structs are s1, s2 and so on, and the file's other tags have these forms. */
static bool is_our_tag(const char *tag) {
    const char *last = strrchr(tag, '_');
    if (tag[0] == 's' && tag[1] && !tag[1 + strspn(tag + 1, "0123456789")]) return true;
    return last && (!strcmp(last, "_layout") || !strncmp(last, "_local", 6) || (last[1] >= '0' && last[1] <= '9'));
}

/* Types, as tags and as typedefs, all differ from one another. A typedef must also differ from what has an address. */
static const char *claim_type_name(Adopter *ad, const char *wanted, bool is_typedef) {
    const char *stem = names_identifier(ad->arena, wanted), *name = stem;
    Map *tags = &ad->declared->tags;
    uint32_t suffix = map_get(tags, hash_text(stem));
    while (map_get(tags, hash_text(name)) || is_our_tag(name) || (is_typedef && !namer_is_free(ad->namer, name)))
        name = arena_format(ad->arena, "%s_v%u", stem, ++suffix);
    map_put(ad->arena, tags, hash_text(stem), MAX(suffix, 1));
    map_put(ad->arena, tags, hash_text(name), MAX(suffix, 1));
    if (is_typedef) map_put(ad->arena, &ad->declared->type_names, hash_text(name), 1);
    return name;
}

static uint32_t record_for(Adopter *ad, const CType *source) {
    uint64_t key = hash_mix((uintptr_t)source->members + source->size) + (source->name ? hash_text(source->name) : 0);
    if (map_get(&ad->record_index, key)) return map_get(&ad->record_index, key) - 1;
    const char *wanted = source->name ? without_keyword(source->name) : "unnamed";
    bool is_typedef = wanted == source->name;
    const char *name = claim_type_name(ad, wanted, is_typedef);
    if (!is_typedef) name = arena_format(ad->arena, "%s %s", source->is_union ? "union" : "struct", name);
    CType type = {CTYPE_STRUCT, source->size, name, .is_union = source->is_union};
    VEC_PUSH(ad->arena, &ad->records, (Record){source, copy_of(ad, &type)});
    map_put(ad->arena, &ad->record_index, key, ad->records.count);
    return ad->records.count - 1;
}

static Adopted adopt(Adopter *ad, const CType *source, unsigned depth);

static const CType *for_memory(Adopter *ad, const CType *type, bool may_be_const) {
    return type->kind == CTYPE_BOOL ? &stored_bool : may_be_const ? type : with_const(ad, type, false);
}

static void fill_record(Adopter *ad, uint32_t index, unsigned depth);

/* As a member, an element or a variable. */
static Adopted adopt_whole(Adopter *ad, const CType *source, unsigned depth) {
    Adopted adopted = adopt(ad, source, depth);
    if (source->kind == CTYPE_STRUCT && !library_type(ad, source)) {
        uint32_t index = record_for(ad, source);
        if (depth < DEEPEST) fill_record(ad, index, depth);
        Record record = ad->records.at[index];
        adopted = record.state == RECORD_FILLED ? (Adopted){record.type, record.weight, record.depth}
                                                : bytes(ad, source->size);
    }
    adopted.type = for_memory(ad, adopted.type, false);
    bool is_sound = adopted.type->size == source->size && adopted.weight <= HEAVIEST && adopted.depth < DEEPEST;
    return is_sound ? adopted : bytes(ad, source->size);
}

static const char *member_name(Adopter *ad, Map *taken, const CMember *member, uint32_t position) {
    const char *name = member->name ? names_identifier(ad->arena, member->name) : "u";
    bool is_filler = !strncmp(name, "bytes_", 6) || !strncmp(name, "padding_", 8) || data_is_made_name(name);
    if (is_filler) name = arena_format(ad->arena, "m_%s", name);
    while (map_get(taken, hash_text(name))) name = arena_format(ad->arena, "%s_%u", name, position);
    map_put(ad->arena, taken, hash_text(name), 1);
    return name;
}

static void fill_record(Adopter *ad, uint32_t index, unsigned depth) {
    Record record = ad->records.at[index];
    if (record.state != RECORD_EMPTY) return;
    ad->records.at[index].state = RECORD_FILLING;
    const CType *source = record.source;
    CMember *members = NEW(ad->arena, CMember, source->count);
    Map taken = {0};
    uint32_t count = 0;
    uint64_t end = 0;
    for (uint32_t i = 0; source->size && i < source->count; i++) {
        const CMember *member = &source->members[i];
        uint64_t own_end = (uint64_t)member->offset + member->type->size;
        bool is_open =
            member->type->kind == CTYPE_ARRAY && member->offset == source->size && count && i + 1 == source->count;
        if ((source->is_union ? member->offset : member->offset < end) || own_end > source->size) continue;
        if (!member->type->size && !is_open) continue;
        Adopted adopted = adopt_whole(ad, member->type, depth + 1);
        members[count++] = (CMember){member_name(ad, &taken, member, i), adopted.type, member->offset};
        end = own_end;
        record.weight = MIN(record.weight + adopted.weight, HEAVIEST + 1);
        record.depth = MAX(record.depth, adopted.depth + 1);
    }
    if (source->is_union && count) {
        record.type->members = members;
        record.type->count = count;
    } else {
        ctype_lay_out(ad->arena, record.type, members, count, ad->word);
    }
    record.state = RECORD_FILLED;
    record.weight += !record.weight;
    ad->records.at[index] = record;
}

static Adopted adopt_function(Adopter *ad, const CType *source, unsigned depth) {
    Adopted result = adopt(ad, source->target, depth + 1), all = {NULL, result.weight + 1, result.depth + 1};
    CMember *params = NEW(ad->arena, CMember, source->count);
    bool is_sound = result.type->kind != CTYPE_ARRAY && result.type->kind != CTYPE_FUNCTION;
    for (uint32_t i = 0; i < source->count; i++) {
        Adopted param = adopt(ad, source->members[i].type, depth + 1);
        params[i].type = with_const(ad, param.type, false);
        is_sound &= param.type->size && param.type->kind != CTYPE_ARRAY;
        all.weight = MIN(all.weight + param.weight, HEAVIEST + 1);
        all.depth = MAX(all.depth, param.depth + 1);
    }
    CType type = {CTYPE_FUNCTION,    .variadic = source->variadic, .target = with_const(ad, result.type, false),
                  .members = params, .count = source->count,       .convention = source->convention};
    all.type = copy_of(ad, &type);
    return is_sound && all.weight <= HEAVIEST && all.depth < DEEPEST ? all : (Adopted){ctype_void(), 1};
}

static const CType *adopt_integer(Adopter *ad, const CType *source) {
    const CType *plain = ctype_integer(8 * source->size, source->is_signed, ad->word);
    if (!source->count) return plain;
    CType *type = copy_of(ad, plain);
    CMember *values = (CMember *)COPY(ad->arena, source->members, source->count);
    for (uint32_t i = 0; i < source->count; i++) values[i].name = claim_type_name(ad, values[i].name, true);
    type->members = values;
    type->count = source->count;
    return type;
}

static bool is_typedef(const Adopter *ad, const CType *type) {
    if (!type->name || (type->kind != CTYPE_INTEGER && type->kind != CTYPE_POINTER)) return false;
    return type->kind == CTYPE_POINTER || type->count ||
           (!strchr(type->name, ' ') && strcmp(type->name, ctype_integer(8 * type->size, true, ad->word)->name) != 0);
}

/* Every unit repeats its typedefs, and those that agree share a name. */
static const CType *named(Adopter *ad, const CType *type, const char *wanted) {

    uint64_t key = hash_text(wanted);
    uint32_t index = map_get(&ad->typedef_index, key);
    if (index && !type->count && ctype_equal(ad->typedefs.at[index - 1], type)) return ad->typedefs.at[index];
    CType *copy = copy_of(ad, type);
    copy->name = claim_type_name(ad, wanted, true);
    VEC_PUSH(ad->arena, &ad->typedefs, type);
    map_put(ad->arena, &ad->typedef_index, key, ad->typedefs.count);
    VEC_PUSH(ad->arena, &ad->typedefs, copy);
    return copy;
}

static Adopted adopt_derived(Adopter *ad, const CType *source, unsigned depth) {
    if (source->kind == CTYPE_FUNCTION) return adopt_function(ad, source, depth);
    if (source->kind == CTYPE_INTEGER) return (Adopted){adopt_integer(ad, source), 1};
    if (source->kind == CTYPE_FLOAT)
        return (Adopted){ctype_float(source->size > 8 ? 80 : 8 * source->size, ad->word), 1};
    if (source->kind == CTYPE_ARRAY && source->target->size) {
        Adopted element = adopt_whole(ad, source->target, depth + 1);
        return (Adopted){ctype_array(ad->arena, element.type, source->count), element.weight, element.depth + 1};
    }
    if (source->kind != CTYPE_POINTER) return bytes(ad, source->size);
    /* A pointer to an array is used as one to its elements, and may be part of the struct that they are. */
    const CType *pointee = source->target;
    for (unsigned i = 0; i < DEEPEST && pointee->kind == CTYPE_ARRAY; i++) pointee = pointee->target;
    Adopted target = adopt(ad, pointee, depth + 1);
    if (target.depth >= DEEPEST || target.type->kind == CTYPE_ARRAY) target = (Adopted){ctype_void(), 1};
    return (Adopted){ctype_pointer(ad->arena, for_memory(ad, target.type, true), ad->word), target.weight,
                     target.depth + 1};
}

/* A struct gets its members only where it is held by value, or at the end. */
static Adopted adopt(Adopter *ad, const CType *source, unsigned depth) {
    if (source->kind == CTYPE_VOID || source->kind == CTYPE_BOOL)
        return (Adopted){source->kind == CTYPE_BOOL ? ctype_bool() : with_const(ad, ctype_void(), source->is_const), 1};
    const CType *known = library_type(ad, source);
    if (known) return (Adopted){with_const(ad, known, source->is_const), 1};
    if (source->kind == CTYPE_STRUCT) {
        uint32_t index = record_for(ad, source);
        return (Adopted){ad->records.at[index].type, 1};
    }
    uint32_t index = map_get(&ad->other_index, (uintptr_t)source);
    if (index) return ad->others.at[index - 1];
    if (depth > 2 * DEEPEST) return bytes(ad, source->size);
    Adopted adopted = adopt_derived(ad, source, depth);
    if (is_typedef(ad, source)) adopted.type = named(ad, adopted.type, without_keyword(source->name));
    adopted.type = with_const(ad, adopted.type, source->is_const && source->kind == CTYPE_INTEGER);
    VEC_PUSH(ad->arena, &ad->others, adopted);
    map_put(ad->arena, &ad->other_index, (uintptr_t)source, ad->others.count);
    return adopted;
}

/* Only here do parameters keep their names. */
static const CType *adopt_prototype(Adopter *ad, const CType *source) {
    const CType *type = adopt_function(ad, source, 0).type;
    if (type->kind != CTYPE_FUNCTION) return NULL;
    for (uint32_t i = 0; i < type->count; i++)
        if (source->members[i].name)
            ((CMember *)type->members)[i].name = names_identifier(ad->arena, source->members[i].name);
    return type;
}

void adopt_declarations(Namer *namer, Facts *facts) {
    Adopter ad = {namer->arena, namer, &facts->declared, namer->image->word};
    VEC_EACH (declaration, &facts->declared.all) {
        if (!declaration->type || declaration->is_adopted) continue;
        if (!ad.library.count) index_library(&ad, facts);
        declaration->type = declaration->type->kind == CTYPE_FUNCTION ? adopt_prototype(&ad, declaration->type)
                            : declaration->type->size                 ? adopt_whole(&ad, declaration->type, 0).type
                                                                      : NULL;
        declaration->is_adopted = declaration->type != NULL;
    }
    for (uint32_t i = 0; i < ad.records.count; i++) fill_record(&ad, i, 0);
    placing_declare_imports(ad.arena, facts, namer->image);
}
