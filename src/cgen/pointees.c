/* pointees.c: what pointers point to. Pointers that are copied, compared or stepped from one another form a
 * family (after Steensgaard, POPL 1996). A field joins none, since it may be a union. A family points to what a
 * prototype says; or else to a struct of the fields that are used through it; or else to the commonest kind of thing
 * that is read or written. */
#include "cgen/infer.h"
#include "ir/fold.h"
#include "types/constraints.h"

enum { DEEPEST_POINTER = 3, LARGEST_STRUCT = 1 << 20, SHORT_TEXT = 8, NEAR_ELEMENTS = 4 };

typedef struct {
    Ref base;
    Ref value; /* that is read or written; 0 if only the address is used */
    uint32_t family;
    int64_t offset;
    uint64_t stride; /* what its variable part is a multiple of, or 0 */
    bool is_store;
} Access;

typedef struct {
    uint32_t parent;
    uint32_t first, count; /* its accesses, once they are sorted */
    Ref common;            /* a value of the kind that is accessed most, by Boyer and Moore's vote */
    int32_t votes;
    uint64_t step; /* what all of its own movement is a multiple of, or 0 */
    bool is_written, is_mixed, has_pointers, has_mixed_pointees, is_visiting;
    const CType *given, *expected; /* pointees: of what defines it, and of where it goes */
    CType *record;                 /* the struct that is made for it */
} Family;

struct Pointees {
    VEC(Family) families;
    VEC(Access) accesses;
    U32Vec used_records;
};

static uint32_t family_index(const Inference *in, Ref r) {
    Evidence *e = evidence_of(in, r);
    Pointees *p = in->pointees;
    if (!e->family) {
        e->family = p->families.count;
        VEC_PUSH(in->g->arena, &p->families, (Family){e->family});
    }
    Family *all = p->families.at;
    while (all[e->family].parent != e->family) e->family = all[e->family].parent = all[all[e->family].parent].parent;
    return e->family;
}

static Family *family_of(const Inference *in, Ref r) {
    uint32_t index = family_index(in, r);
    return &in->pointees->families.at[index];
}

static bool has_family(const Inference *in, Ref r) { return is_pointer(in, r) && !is_object_address(ir_op(in->f, r)); }

static void join(const Inference *in, Ref x, Ref y) {
    if (!has_family(in, x) || !has_family(in, y)) return;
    uint32_t other = family_index(in, y);
    family_of(in, x)->parent = other;
}

/* Moves an access from a sum to the pointer in it. Gives false if it is not a sum. */
static bool peel(const Inference *in, Access *access) {
    const Func *f = in->f;
    Node n = ir_node(f, access->base);
    Ref term = infer_pointer_term(in, access->base, true), other = n.in[term == n.in[0]];
    if (!term) return false;
    uint64_t factor = (uint64_t)sign_extend(fold_factor(f, other), n.bits);
    if (ir_is_const(f, other))
        access->offset = (int64_t)((uint64_t)access->offset + ir_signed(f, other));
    else
        access->stride = constraints_common_divisor(access->stride, MIN(factor, -factor));
    access->base = term;
    return true;
}

static const CType *part_of_row(const Inference *in, const CType *element, const Access *access, uint32_t size) {
    if (!element || !element->size) return NULL;
    int64_t within = access->offset % element->size;
    bool is_indexed = access->stride && access->stride % element->size == 0;
    const CType *inside =
        is_indexed ? NULL : ctype_part_at(in->g->facts->journal, element, access->offset, access->stride, size);
    bool is_near = element->kind != CTYPE_STRUCT || llabs(access->offset) <= NEAR_ELEMENTS * element->size;
    if (inside || (access->stride ? !is_indexed : !is_near)) return inside;
    return ctype_part_at(in->g->facts->journal, element, within < 0 ? within + element->size : within, 0, size);
}

const CType *pointees_part(const Inference *in, Ref address, uint32_t size) {
    Access access = {address};
    bool is_moved = !size && peel(in, &access);
    while (in->g->values[access.base].form == FORM_INLINE && peel(in, &access)) continue;
    if (!size && !is_moved) return NULL;
    if (ir_op(in->f, access.base) == OP_ADDR) {
        const Datum *datum = memory_datum(in->g, access.base);
        access.offset += (int64_t)(ir_address(in->f, access.base) - datum->address);
        return datum->kind == DATUM_VARIABLE
                   ? ctype_part_at(in->g->facts->journal, datum->type, access.offset, access.stride, size)
                   : NULL;
    }
    const Evidence *e = evidence_of(in, access.base);
    const CType *part = part_of_row(in, infer_pointee(e->declared), &access, size);
    return part ? part : part_of_row(in, infer_pointee(e->wanted), &access, size);
}

static void add_access(const Inference *in, Ref address, Ref value, bool is_store) {
    Access access = {address, value, .is_store = is_store};
    while (in->g->values[access.base].form == FORM_INLINE && peel(in, &access)) continue;
    if (!is_pointer(in, access.base)) return;
    VEC_PUSH(in->g->arena, &in->pointees->accesses, access);
    ValueInfo *web = web_of(in->g, access.base);
    unsigned size = value ? ir_bits(in->f, value) / 8 : 0;
    if (size >= 2 && size <= in->f->word && !access.stride && access.offset % size == 0)
        web->alignment = (uint8_t)MAX(web->alignment, size);
}

static void survey_node(const Inference *in, Ref r) {
    Node n = ir_node(in->f, r);
    uint32_t count;
    const Ref *operands = ir_operands(in->f, r, &count);
    if (n.op == OP_LOAD || n.op == OP_STORE) add_access(in, n.in[0], n.op == OP_LOAD ? r : n.in[1], n.op == OP_STORE);
    if ((op_info[n.op].traits & COMPARES) || n.op == OP_SUB) join(in, n.in[0], n.in[1]);
    for (uint32_t i = 0; (n.op == OP_PHI || n.op == OP_SELECT) && i < count; i++) join(in, r, operands[i]);
    Access moved = {r};
    if (is_pointer(in, r) && peel(in, &moved) && moved.stride && in->g->values[r].form == FORM_NAMED)
        join(in, r, moved.base);
    for (uint32_t i = n.op == OP_STORE; !is_sum(n.op) && n.op != OP_LOAD && i < count; i++)
        if (is_pointer(in, operands[i]) && ir_op(in->f, operands[i]) == OP_ADD) add_access(in, operands[i], 0, false);
}

static unsigned kind_of(const Inference *in, Ref value) {
    return ir_bits(in->f, value) * 4 + (evidence_of(in, value)->real > 0) * 2 + is_pointer(in, value);
}

static void vote(const Inference *in, Family *family, Ref value) {
    const Func *f = in->f;
    bool has_same_size = family->common && ir_bits(f, value) == ir_bits(f, family->common);
    family->has_pointers |= is_pointer(in, value);
    if (has_same_size && is_shared_literal(f, value)) return;
    if (!family->common || (has_same_size && is_shared_literal(f, family->common))) family->common = value;
    bool agrees = kind_of(in, value) == kind_of(in, family->common);
    family->is_mixed |= !agrees;
    if (!family->votes) family->common = value;
    family->votes += agrees || !family->votes ? 1 : -1;
    uint32_t x = evidence_of(in, value)->family, y = evidence_of(in, family->common)->family;
    if (agrees && x && y) family->has_mixed_pointees |= family_index(in, value) != family_index(in, family->common);
}

static void note_pointer(const Inference *in, Ref r) {
    Access moved = {r};
    bool stays_within = peel(in, &moved) && family_index(in, moved.base) == family_index(in, r);
    Family *family = family_of(in, r);
    uint64_t distance = MIN((uint64_t)moved.offset, -(uint64_t)moved.offset);
    if (stays_within) family->step = constraints_common_divisor(family->step, moved.stride + distance);
    const CType *given = infer_pointee(evidence_of(in, r)->declared),
                *expected = infer_pointee(evidence_of(in, r)->wanted);
    if (given && (!family->given || given->is_const)) family->given = given;
    if (expected && (!family->expected || !expected->is_const)) family->expected = expected;
    uint32_t count;
    const Ref *operands = ir_operands(in->f, r, &count);
    for (uint32_t i = 0; !family->expected && ir_op(in->f, r) != OP_CALL && ir_op(in->f, r) != OP_LOAD && i < count;
         i++)
        if (ir_op(in->f, operands[i]) == OP_ADDR && memory_datum(in->g, operands[i])->kind == DATUM_STRING)
            family->expected = type_integer(&in->g->make, 8 * memory_datum(in->g, operands[i])->type->target->size,
                                            memory_datum(in->g, operands[i])->type->target->is_signed);
}

static int compare_accesses(const void *left, const void *right) {
    const Access *x = left, *y = right;
    if (x->family != y->family) return COMPARE(x->family, y->family);
    return x->offset != y->offset ? COMPARE(x->offset, y->offset) : COMPARE(y->value, x->value);
}

/* Whether most of what is read and written through the family is a part of that type. */
static bool suits(const Inference *in, const CType *pointee, const Family *family) {
    if (!pointee || !family->common) return pointee;
    if (pointee->size == 1 && pointee->kind != CTYPE_STRUCT && !family->has_pointers) return true;
    if (pointee->kind == CTYPE_STRUCT && family->step > 2 * (uint64_t)in->f->word && family->step < pointee->size)
        return false;
    int balance = 0;
    for (uint32_t i = 0; i < family->count; i++) {
        const Access *access = &in->pointees->accesses.at[family->first + i];
        uint32_t size = access->value ? ir_bits(in->f, access->value) / 8 : 0;
        if (!size || (size > 8 && size != pointee->size)) continue;
        bool is_in_union =
            pointee->kind == CTYPE_STRUCT && access->offset >= 0 && access->offset < pointee->size && !access->stride;
        balance += part_of_row(in, pointee, access, size) ? 2 : is_in_union ? 0 : -2;
    }
    return balance >= 0 && pointee->size;
}

static uint32_t field_size(const Inference *in, const Access *access) {
    uint32_t size = access->value ? ir_bits(in->f, access->value) / 8 : 1;
    bool is_in_range = access->offset >= 0 && access->offset < LARGEST_STRUCT;
    return is_in_range && (size <= 8 || size == 16) && access->offset % MIN(size, in->f->word) == 0 ? size : 0;
}

/* The size of the struct that suits a family, or 0 if a plain type does better. */
static uint32_t record_size(const Inference *in, const Family *family) {
    if (!family->common || family->given || family->expected) return 0;
    uint64_t stride = family->step, end = 0, alignment = 1;
    uint32_t fields = 0, indexed = 0;
    for (uint32_t i = 0; i < family->count; i++) {
        const Access *access = &in->pointees->accesses.at[family->first + i];
        uint32_t size = field_size(in, access);
        stride = constraints_common_divisor(stride, access->stride);
        indexed += access->stride != 0;
        if (!size) continue;
        fields += access->value && access->offset;
        end = MAX(end, (uint64_t)access->offset + size);
        alignment = MAX(alignment, MIN(size, in->f->word));
    }
    if (!fields) return 0;
    uint32_t common_size = ir_bits(in->f, family->common) / 8;
    if (stride >= end && stride <= LARGEST_STRUCT && stride % alignment == 0) return (uint32_t)stride;
    if (family->step || (!family->is_mixed && (indexed || (common_size == 1 && end <= SHORT_TEXT)))) return 0;
    return (uint32_t)align_up((int64_t)end, (int64_t)alignment);
}

/* A pointer that is never followed is taken to be like the one that it is a constant distance from. */
static void adopt_neighbour(const Inference *in, Ref r) {
    Access moved = {r};
    if (!peel(in, &moved) || !has_family(in, moved.base)) return;
    uint32_t x = family_index(in, r), y = family_index(in, moved.base);
    Family *all = in->pointees->families.at;
    bool is_bare = !all[x].common && !all[x].given && !all[x].expected;
    uint32_t bare = is_bare ? x : y, other = x ^ y ^ bare;
    if (x == y || all[bare].common || all[bare].given || all[bare].expected) return;
    if (all[other].record && (!moved.stride || moved.stride % all[other].record->size)) return;
    all[bare].parent = other;
    all[other].step |= !all[other].common;
}

void pointees_survey(Inference *in) {
    Pointees *p = in->pointees = NEW(in->g->arena, Pointees, 1);
    VEC_PUSH(in->g->arena, &p->families, (Family){0});
    VEC_EACH (r, &in->live) survey_node(in, *r);
    VEC_EACH (r, &in->live)
        if (is_pointer(in, *r)) note_pointer(in, *r);
    VEC_EACH (access, &p->accesses) access->family = family_index(in, access->base);
    VEC_SORT(&p->accesses, compare_accesses);
    for (uint32_t i = p->accesses.count; i-- > 0;) {
        const Access *access = &p->accesses.at[i];
        Family *family = &p->families.at[access->family];
        family->first = i;
        family->count++;
        family->is_written |= access->is_store;
        if (access->value) vote(in, family, access->value);
    }
    VEC_EACH (family, &p->families) {
        if (!suits(in, family->given, family)) family->given = NULL;
        if (!suits(in, family->expected, family)) family->expected = NULL;
        uint32_t size = record_size(in, family);
        if (!size || is_object_address(ir_op(in->f, p->accesses.at[family->first].base))) continue;
        family->record = NEW(in->g->arena, CType, 1);
        *family->record = (CType){CTYPE_STRUCT, size};
    }
    VEC_EACH (r, &in->live)
        if (has_family(in, *r)) adopt_neighbour(in, *r);
}

const CType *pointees_choose(Inference *in, Ref r, unsigned depth) {
    Generator *g = in->g;
    const Maker *m = &g->make;
    Pointees *p = in->pointees;
    uint32_t index = family_index(in, r);
    Family *family = &p->families.at[index];
    if (family->record) {
        if (!family->record->name) {
            VEC_PUSH(g->arena, &p->used_records, index);
            family->record->name = arena_format(g->arena, "struct %s_%u", g->function->name, p->used_records.count);
        }
        return family->record;
    }
    bool may_be_const = !family->is_written && !(family->expected && !family->expected->is_const);
    const CType *own = infer_pointee(evidence_of(in, r)->declared);
    const CType *given = own && (own->size == 1 || !family->common) && family->given ? own : family->given;
    if (given) return may_be_const ? given : type_plain(m, given);
    if (family->expected) return type_plain(m, family->expected);
    if (!family->common) return family->step ? type_integer(m, 8, true) : ctype_void();
    if (depth >= DEEPEST_POINTER || family->is_visiting) return ctype_void();
    if (family->has_mixed_pointees && is_pointer(in, family->common)) return type_pointer(m, ctype_void());
    family->is_visiting = true;
    const CType *pointee = infer_type(in, family->common, depth + 1);
    family->is_visiting = false;
    bool needs_alignment = pointee->size == 16 && type_is_integer(pointee);
    return needs_alignment ? helper_vector(&g->make, 128, type_integer(m, 64, true)) : pointee;
}

/* Of the values that pass through one field, the one whose type says most. */
static unsigned merit(const Inference *in, Ref value) {
    if (!value || ir_bits(in->f, value) > 64) return value != 0;
    if (is_shared_literal(in->f, value)) return 2;
    return 3 + (ir_op(in->f, value) == OP_LOAD) + 2 * (is_pointer(in, value) || evidence_of(in, value)->real > 0);
}

/* A vector is often only neighbouring fields that are moved together; they come first. */
static bool is_free_vector(const Inference *in, const Access *access, const Access *later, uint32_t later_count) {
    return in->g->values[access->value].type->kind == CTYPE_VECTOR &&
           (!later_count || later->offset >= access->offset + 16);
}

static void define_struct(Inference *in, Family family) {
    const Access *accesses = in->pointees->accesses.at + family.first;
    CMember *fields = NEW(in->g->arena, CMember, family.count);
    uint32_t count = 0;
    int64_t end = 0;
    for (uint32_t i = 0; i < family.count;) {
        const Access *best = NULL;
        for (int64_t offset = accesses[i].offset; i < family.count && accesses[i].offset == offset; i++) {
            const Access *access = &accesses[i];
            if (!field_size(in, access) || access->stride % family.record->size) continue;
            if (!best || merit(in, access->value) > merit(in, best->value)) best = access;
        }
        if (!best || best->offset < end ||
            (field_size(in, best) == 16 && !is_free_vector(in, best, accesses + i, family.count - i)))
            continue;
        fields[count++] = (CMember){NULL, best->value ? in->g->values[best->value].type : NULL, (uint32_t)best->offset};
        end = best->offset + field_size(in, best);
    }
    helper_lay_out(&in->g->make, family.record, fields, count);
}

void pointees_define_structs(Inference *in) {
    VEC_EACH (index, &in->pointees->used_records) define_struct(in, in->pointees->families.at[*index]);
}
