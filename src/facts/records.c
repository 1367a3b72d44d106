/* Recursion follows what a type holds by value, whose depth is bounded wherever types are made. */
#include "facts/records.h"

#include "base/bits.h"
#include "base/sorted.h"
#include "base/text.h"

enum { MOST_ALTERNATIVES = 64 };

const CType *ctype_sized(unsigned bits, bool is_signed, unsigned word) {
    static const CType named[] = {{CTYPE_INTEGER, 1, "uint8_t"},
                                  {CTYPE_INTEGER, 2, "uint16_t"},
                                  {CTYPE_INTEGER, 4, "uint32_t"},
                                  {CTYPE_INTEGER, 8, "uint64_t"}};
    const CType *type = ctype_integer(bits, is_signed, word);
    return is_signed || bits > 64 ? type : &named[trailing_zeros(type->size)];
}

uint32_t ctype_alignment(const CType *type, unsigned word) {
    while (type->kind == CTYPE_ARRAY) type = type->target;
    if (type->kind == CTYPE_VECTOR) return 1;
    if (type->kind != CTYPE_STRUCT)
        return word == 4 && type->size != 16 ? MIN(MAX(type->size, 1), 4) : MAX(type->size, 1);
    uint32_t most = type->count ? 1 : word;
    for (uint32_t i = 0; i < type->count; i++) most = MAX(most, ctype_alignment(type->members[i].type, word));
    return most;
}

bool ctype_is_packed(const CType *type, unsigned word) {
    uint32_t most = ctype_alignment(type, word);
    bool is_packed = type->size % most != 0 || most > word;
    for (uint32_t i = 0; i < type->count; i++)
        is_packed |= type->members[i].offset % ctype_alignment(type->members[i].type, word) != 0;
    return is_packed;
}

static CMember numbered(Arena *a, const char *stem, const CType *type, uint32_t offset) {
    Text name = {.arena = a};
    text_add(&name, stem);
    text_hex(&name, offset);
    return (CMember){text_string(&name), type, offset};
}

static const char *alternative_stem(const CType *type) {
    static const char *const integers[] = {"byte_", "short_", "int_", "long_"};
    if (type->kind == CTYPE_FLOAT) return type->size == 4 ? "float_" : "double_";
    return type->kind == CTYPE_POINTER ? "ptr_" : integers[trailing_zeros(type->size) & 3];
}

void ctype_lay_out(Arena *a, CType *type, const CMember *fields, uint32_t count, unsigned word) {
    CMember *members = NEW(a, CMember, 2 * (size_t)count + 1);
    type->members = members;
    uint32_t most = 1;
    for (uint32_t i = 0, at = 0; i <= count; i++) {
        if (i && i < count && fields[i].offset < at) {
            members[type->count++] = numbered(a, alternative_stem(fields[i].type), fields[i].type, fields[i].offset);
            continue;
        }
        uint32_t next = i < count ? fields[i].offset : type->size;
        uint32_t alignment = i == count ? most : fields[i].type ? ctype_alignment(fields[i].type, word) : 1;
        bool is_padding = i && fields[i - 1].type && align_up(at, alignment) == next;
        if (next > at && !is_padding)
            members[type->count++] = numbered(a, "bytes_", ctype_array(a, ctype_sized(8, true, word), next - at), at);
        at = next;
        if (i == count || !fields[i].type) continue;
        const char *stem = fields[i].type->kind == CTYPE_ARRAY ? "items_" : "field_";
        members[type->count++] = fields[i].name ? fields[i] : numbered(a, stem, fields[i].type, at);
        at += fields[i].type->size;
        most = MAX(most, alignment);
    }
}

/* An array that has no size goes on past the end of its struct. */
static bool holds(const CMember *member, int64_t offset, uint32_t size) {
    bool is_open = member->type->kind == CTYPE_ARRAY && !member->type->size;
    return member->name && member->offset <= offset &&
           (is_open || offset + size <= (int64_t)member->offset + member->type->size);
}

static void journal_ask_members(Journal *journal, const CType *type, int64_t offset) {
    journal_ask(journal, ASK_MEMBERS, (uintptr_t)type->members, MAX(MIN(offset, INT32_MAX), 0));
}

static const CMember *struct_member_at(const CType *type, int64_t offset, uint32_t size) {
    uint32_t low = COUNT_LEADING(type->members, type->count, member, member->offset <= offset);
    low -= low > 0;
    while (low && type->members[low - 1].offset == type->members[low].offset) low--;
    return type->count && holds(&type->members[low], offset, size) ? &type->members[low] : NULL;
}

uint32_t ctype_alternatives(const CType *type, const CMember *first) {
    uint32_t count = 1;
    while (!type->is_union && first + count < type->members + type->count && first[count].offset == first->offset)
        count++;
    return count;
}

typedef struct {
    Journal *journal;
    unsigned budget;
} Search;

/* How well the best scalar at that place serves; *best is the member that leads to it. */
static unsigned suitability(const CType *type, int64_t offset, uint32_t size, const CType *wanted, const CMember **best,
                            Search *search) {
    const CMember *inner;
    if (type->kind == CTYPE_ARRAY && type->target->size)
        return suitability(type->target, offset % type->target->size, size, wanted, &inner, search);
    if (wanted && !offset && ctype_equal(type, wanted)) return 4;
    if (type->kind != CTYPE_STRUCT)
        return offset || type->size != size ? 1 : wanted && wanted->kind == type->kind ? 3 : 2;
    journal_ask_members(search->journal, type, offset);
    const CMember *first = type->is_union ? type->members : struct_member_at(type, offset, size);
    uint32_t count = type->is_union ? type->count : first ? ctype_alternatives(type, first) : 0;
    unsigned most = 0;
    for (const CMember *member = first; count-- && search->budget; member++) {
        search->budget--;
        if (!holds(member, offset, size)) continue;
        unsigned own = suitability(member->type, offset - member->offset, size, wanted, &inner, search);
        if (own > most) most = own, *best = member;
    }
    return most;
}

const CMember *ctype_member_at(Journal *journal, const CType *type, int64_t offset, uint32_t size,
                               const CType *wanted) {
    journal_ask_members(journal, type, offset);
    const CMember *best = type->is_union ? NULL : struct_member_at(type, offset, size);
    if (!type->is_union && (!best || ctype_alternatives(type, best) == 1)) return best;
    Search search = {journal, MOST_ALTERNATIVES};
    CType unnamed = *type;
    unnamed.size++; /* so that it does not count as what is wanted */
    suitability(&unnamed, offset, size, wanted, &best, &search);
    return best;
}

static const CType *part_at(const CType *type, int64_t offset, uint64_t stride, uint32_t size, Search *search);

static const CType *only_part(const CMember *members, uint32_t count, int64_t offset, uint64_t stride, uint32_t size,
                              Search *search) {
    const CType *only = NULL;
    for (const CMember *member = members; member < members + count && search->budget; member++) {
        search->budget--;
        if (!holds(member, offset, size)) continue;
        const CType *part = part_at(member->type, offset - member->offset, stride, size, search);
        if (only && part && !ctype_equal(only, part)) return NULL;
        if (part) only = part;
    }
    return only;
}

static const CType *part_at(const CType *type, int64_t offset, uint64_t stride, uint32_t size, Search *search) {
    while (type->kind == CTYPE_ARRAY || (type->kind == CTYPE_STRUCT && (offset || stride || size))) {
        if (type->kind == CTYPE_ARRAY) {
            type = type->target;
            if (!type->size) return NULL;
            offset %= type->size;
            if (stride % type->size == 0) stride = 0;
            continue;
        }
        journal_ask_members(search->journal, type, offset);
        const CMember *first = type->is_union ? type->members : struct_member_at(type, offset, MAX(size, 1));
        if (!first) return NULL;
        uint32_t count = type->is_union ? type->count : ctype_alternatives(type, first);
        if (count > 1) return only_part(first, count, offset, stride, size, search);
        offset -= first->offset;
        type = first->type;
    }
    return !offset && !stride && (!size || type->size == size) ? type : NULL;
}

const CType *ctype_part_at(Journal *journal, const CType *type, int64_t offset, uint64_t stride, uint32_t size) {
    Search search = {journal, MOST_ALTERNATIVES};
    return offset < 0 ? NULL : part_at(type, offset, stride, size, &search);
}
