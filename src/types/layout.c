/* Turns classes into C types. */
#include "base/bits.h"
#include "types/solver.h"

enum { DEEPEST_POINTER = 3, SHORT_TEXT = 8, DEEPEST_NESTING = 3, MOST_NESTED_LEAVES = 256 };

typedef struct {
    CType *type;
    uint32_t class;
    uint32_t weight;
    uint32_t leaves; /* once it has its members: how many there are, with those of what it holds */
    bool is_started;
} Record;

typedef VEC(CMember) MemberVec;

struct Layouts {
    const CType **pointers; /* for each class */
    bool *is_visiting;
    VEC(Record) records;
    Map record_index; /* its type -> index + 1 */
    unsigned nesting;
    uint32_t *first_call, *next_call; /* class -> interface + 1, and on from there */
};

static const CType *pointer_type(Solver *s, uint32_t index, unsigned depth);

static const CType *pointer_to(const Solver *s, const CType *target) {
    return ctype_pointer(s->arena, target, s->word);
}

static const CType *number_type(const Solver *s, const Class *c, unsigned size, bool is_signed_by_default) {
    if (c->known && c->known->kind == CTYPE_INTEGER && c->known->size == size &&
        (abs(c->sign) < 3 || c->known->is_signed == (c->sign > 0)))
        return c->known;
    return ctype_sized(8 * size, c->sign ? c->sign > 0 : is_signed_by_default, s->word);
}

/* A cell that was once taken for generic may have come to hold one type after all. */
static bool is_mixed(const Cell *cell) {
    return cell->is_generic && cell->refused + cell->strangers > cell->joined / 2;
}

static const CType *value_type(Solver *s, uint32_t variable, uint32_t cell, unsigned size, unsigned depth) {
    const Class *c = class_of(s, variable);
    if (size == s->word && is_pointer_class(c))
        return is_mixed(cell_of(s, cell)) ? pointer_to(s, ctype_void())
                                          : pointer_type(s, class_index(s, variable), depth);
    if (c->seen & SEEN_FLOAT && size >= 4) return ctype_float(8 * size, s->word);
    return c->seen || size != s->word ? number_type(s, c, size, size >= 4) : NULL;
}

const CType *layout_type(Solver *s, uint32_t variable, uint32_t cell, unsigned size) {
    return value_type(s, variable, cell, size, 0);
}

static const CType *field_type(Solver *s, const Field *field, unsigned depth) {
    const CType *type = value_type(s, field->content, field->cell, field->size, depth);
    return type ? type : ctype_sized(8 * field->size, true, s->word);
}

static bool is_scalar(const Field *field) { return field->size && field->size <= 8; }

static uint64_t merit(const Solver *s, const Field *field) {
    if (!is_scalar(field) || field->offset < 0 || field->offset % MIN(field->size, s->word)) return 0;
    bool is_pointer = field->size == s->word && is_pointer_class(class_of(s, field->content));
    return (uint64_t)field->weight * (field->is_firm ? 8 : 1) * (is_pointer ? 8 : 1);
}

/* Of fields that overlap, the best attested stays. */
static bool prevails(const Solver *s, const FieldVec *fields, uint32_t index) {
    const Field *field = &fields->at[index];
    uint64_t own = merit(s, field);
    for (uint32_t i = index; own && i-- > 0 && fields->at[i].offset + 8 > field->offset;)
        if (fields->at[i].offset + fields->at[i].size > field->offset && merit(s, &fields->at[i]) >= own) return false;
    for (uint32_t i = index + 1; own && i < fields->count && fields->at[i].offset < field->offset + field->size; i++)
        if (merit(s, &fields->at[i]) > own) return false;
    return own;
}

static FieldVec chosen_fields(const Solver *s, const Class *c) {
    FieldVec chosen = {0};
    int32_t end = 0;
    for (uint32_t i = 0; i < c->fields.count; i++) {
        const Field *field = &c->fields.at[i];
        bool marks_place = !is_scalar(field) && field->offset >= end;
        if (!marks_place && !prevails(s, &c->fields, i)) continue;
        VEC_PUSH(s->scratch, &chosen, *field);
        end = field->offset + (marks_place ? 0 : field->size);
    }
    return chosen;
}

/* The field that stands for all, if the class points to one scalar or a row of them. */
static const Field *only_element(const Class *c) {
    const Field *first = NULL;
    bool is_alone = true, is_uniform = true;
    VEC_EACH (field, &c->fields) {
        if (!is_scalar(field) || (first && !field->is_firm && field->offset == first->offset)) continue;
        if (first && !first->is_firm && field->offset == first->offset) first = NULL;
        is_alone &= !first && !field->offset;
        is_uniform &= !first || field->size == first->size;
        if (!first) first = field;
    }
    if (!first || (is_alone && (!c->period || c->period == first->size))) return first;
    bool is_row = c->period ? !is_alone && first->size <= 2 : first->size == 1 && first->offset < SHORT_TEXT;
    return is_uniform && is_row ? first : NULL;
}

static bool has_same_slots(const Signature *x, const Signature *y) {
    if (x->param_count != y->param_count || x->variadic || y->variadic) return false;
    for (uint32_t i = 0; i < x->param_count; i++)
        if (x->params[i].kind != y->params[i].kind || x->params[i].bits != y->params[i].bits) return false;
    return true;
}

static const CType *port_type(Solver *s, uint32_t port, const Slot *slot, unsigned depth) {
    if (slot->kind != SLOT_INTEGER) return ctype_float(slot->bits, s->word);
    const CType *type = value_type(s, s->ports.at[port].variable, 0, slot->bits / 8, depth + 1);
    return type ? type : ctype_sized(slot->bits, true, s->word);
}

/* Where the calls through a pointer differ in their arguments, it is left without a prototype. */
static const CType *function_type(Solver *s, uint32_t index, unsigned depth) {
    const struct Layouts *l = s->layouts;
    const Interface *first = NULL, *widest = NULL;
    bool is_uniform = true;
    for (uint32_t i = l->first_call[index]; i; i = l->next_call[i - 1]) {
        const Interface *call = &s->interfaces.at[i - 1];
        const Signature *signature = call->signature;
        if (!first) first = call;
        is_uniform &= has_same_slots(first->signature, signature);
        if (signature->result_count == 1 && signature->results->kind != SLOT_VECTOR &&
            (!widest || signature->results->bits > widest->signature->results->bits))
            widest = call;
    }
    if (!first || (first->signature->convention && !is_uniform)) return ctype_void();
    for (uint32_t i = 0; i < first->signature->param_count; i++)
        is_uniform &= first->signature->params[i].kind != SLOT_VECTOR && !first->signature->params[i].parts;
    uint32_t count = is_uniform ? first->signature->param_count : 0;
    CMember *params = NEW(s->arena, CMember, count);
    for (uint32_t i = 0; i < count; i++) {
        params[i].type = port_type(s, first->first_port + i, &first->signature->params[i], depth);
        for (uint32_t k = l->first_call[index]; k && count; k = l->next_call[k - 1]) {
            const CType *other =
                port_type(s, s->interfaces.at[k - 1].first_port + i, &first->signature->params[i], depth);
            if (other->kind != params[i].type->kind) count = 0;
            if (other->kind == CTYPE_POINTER && !ctype_equal(other, params[i].type))
                params[i].type = pointer_to(s, ctype_void());
        }
    }
    const CType *result =
        widest ? port_type(s, widest->first_port + widest->signature->named_count, widest->signature->results, depth)
               : ctype_void();
    CType type = {CTYPE_FUNCTION, .variadic = !is_uniform || count != first->signature->param_count, .target = result,
                  .members = params, .count = count};
    if (!type.variadic) type.convention = (uint8_t)first->signature->convention;
    return COPY(s->arena, &type, 1);
}

/* It has a name for now only so that it differs from others. */
static CType *new_record(Solver *s, uint32_t class, uint32_t weight) {
    struct Layouts *l = s->layouts;
    CType *type = NEW(s->arena, CType, 1);
    *type = (CType){CTYPE_STRUCT, .name = arena_format(s->scratch, "%u", l->records.count)};
    VEC_PUSH(s->scratch, &l->records, (Record){type, class, weight});
    map_put(s->scratch, &l->record_index, (uintptr_t)type, l->records.count);
    return type;
}

static const CType *target_type(Solver *s, uint32_t index, unsigned depth) {
    const Class *c = &s->classes[index];
    if (c->seen & SEEN_CALLED && !c->fields.count) return function_type(s, index, depth);
    const Field *element = only_element(c);
    if (element && element->size == 1) return number_type(s, class_of(s, element->content), 1, true);
    if (element && class_index(s, element->content) != index) return field_type(s, element, depth + 1);
    uint32_t weight = 0;
    VEC_EACH (field, &c->fields) weight += merit(s, field) ? field->weight : 0;
    if (weight) return new_record(s, index, weight);
    return c->period == 1 ? ctype_sized(8, true, s->word) : ctype_void();
}

static const CType *pointer_type(Solver *s, uint32_t index, unsigned depth) {
    struct Layouts *l = s->layouts;
    const Class *c = &s->classes[index];
    if (c->known && c->known->kind == CTYPE_POINTER) return c->known;
    if (l->pointers[index]) return l->pointers[index];
    if (l->is_visiting[index] || depth > DEEPEST_POINTER) return pointer_to(s, ctype_void());
    l->is_visiting[index] = true;
    const CType *target = target_type(s, index, depth);
    l->is_visiting[index] = false;
    return l->pointers[index] = pointer_to(s, target);
}

static const char *field_name(const Solver *s, const Field *field, const CType *type, const CType *owner,
                              const MemberVec *earlier) {
    const char *name = s->cell_names[cell_of(s, field->cell) - s->cells];
    if (type->kind == CTYPE_POINTER && type->target == owner && cell_of(s, field->cell)->is_followed_on) name = "next";
    for (uint32_t i = 0; name && i < earlier->count; i++)
        if (earlier->at[i].name && strcmp(earlier->at[i].name, name) == 0)
            return arena_format(s->arena, "%s_%x", name, field->offset);
    return name;
}

static void fill_class_record(Solver *s, uint32_t index);

/* NULL unless it has its members by now, and is small enough to be held by another. */
static const CType *finished_record(Solver *s, const CType *type, uint32_t *leaves) {
    struct Layouts *l = s->layouts;
    uint32_t index = map_get(&l->record_index, (uintptr_t)type);
    if (index && l->nesting < DEEPEST_NESTING) fill_class_record(s, index - 1);
    uint32_t own = index ? l->records.at[index - 1].leaves : type->count;
    if (!own || *leaves + own > MOST_NESTED_LEAVES) return NULL;
    *leaves += own;
    return type;
}

/* What lies at the first of the fields, of which only the address is taken, if it explains the others that it covers.
 * Gives how many those are in *covered. */
static const CType *marked_type(Solver *s, const Field *fields, uint32_t count, uint32_t room, uint32_t *leaves,
                                uint32_t *covered) {
    const CType *pointer = fields->size || fields->scale ? NULL : value_type(s, fields->content, 0, s->word, 1);
    const CType *target = pointer && pointer->kind == CTYPE_POINTER ? pointer->target : NULL;
    if (target && target->kind == CTYPE_STRUCT) target = finished_record(s, target, leaves);
    if (!target || target->size < 2 || target->size > room || fields->offset % ctype_alignment(target, s->word))
        return NULL;
    uint32_t inside = 1, unexplained = 0;
    for (; inside < count && (uint32_t)(fields[inside].offset - fields->offset) < target->size; inside++) {
        const Field *field = &fields[inside];
        if (is_scalar(field) && target->kind != CTYPE_STRUCT) return NULL;
        unexplained +=
            is_scalar(field) && !ctype_part_at(NULL, target, field->offset - fields->offset, field->scale, field->size);
    }
    if (unexplained * 4 >= inside) return NULL;
    *covered = inside;
    return target;
}

/* The other members of a union: what else the field is used as, and the narrower fields that are stored at
 * its place. One that is only read is a truncation. */
static void add_alternatives(Solver *s, const Class *owner, const Field *field, MemberVec *members) {
    CMember first = VEC_LAST(members);
    unsigned uses = cell_of(s, field->cell)->uses;
    const CType *others[] = {uses & SEEN_NUMBER ? ctype_sized(8 * field->size, true, s->word) : NULL,
                             uses & SEEN_FLOAT && field->size >= 4 ? ctype_float(8 * field->size, s->word) : NULL,
                             uses & SEEN_FOLLOWED && field->size == s->word ? pointer_to(s, ctype_void()) : NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] && others[i]->kind != first.type->kind)
            VEC_PUSH(s->scratch, members, (CMember){NULL, others[i], first.offset});
    for (uint32_t i = fields_first_from(&owner->fields, field->offset); owner->fields.at[i].size < field->size; i++) {
        const Field *narrow = &owner->fields.at[i];
        if (narrow->size && narrow->is_stored)
            VEC_PUSH(s->scratch, members, (CMember){NULL, field_type(s, narrow, 0), first.offset});
    }
}

/* Gives its leaves. `owner` is NULL for the element of an array. */
static uint32_t fill_record(Solver *s, CType *record, const Class *owner, Field *fields, uint32_t count, uint32_t size);

/* Whether a field is the same as one of an array's first element, in the element after the `reached` so far. Pointers
 * after the second are likelier to be the struct's own. */
static bool continues_array(const Solver *s, const Field *element, uint32_t count, const Field *field,
                            uint32_t reached) {
    uint32_t distance = (uint32_t)(field->offset - element->offset), index = distance / element->scale;
    if (index > reached + !field->is_firm || (field->scale && field->scale != element->scale)) return false;
    if (!is_scalar(field)) return index <= reached && count == 1 && element->size == element->scale && field->size;
    if (index > 1 && is_pointer_class(class_of(s, field->content))) return false;
    for (uint32_t i = 0; i < count; i++)
        if ((uint32_t)(element[i].offset - element->offset) == distance % element->scale &&
            element[i].size == field->size)
            return true;
    return false;
}

/* Takes the fields of its first element. */
static const CType *element_type(Solver *s, Field *fields, uint32_t count) {
    if (count == 1 && fields->size == fields->scale) return field_type(s, fields, 0);
    uint32_t size = fields->scale;
    for (uint32_t i = count; i-- > 0;) {
        fields[i].offset -= fields->offset;
        fields[i].scale = 0;
    }
    CType *element = new_record(s, 0, 0);
    fill_record(s, element, NULL, fields, count, size);
    return element;
}

static uint32_t fill_record(Solver *s, CType *record, const Class *owner, Field *fields, uint32_t count,
                            uint32_t size) {
    MemberVec members = {0};
    uint32_t end = 0, alignment = 1, leaves = 0;
    for (uint32_t i = 0, next; i < count; i = next) {
        Field field = fields[i];
        uint32_t offset = (uint32_t)field.offset, scale = field.scale, covered = 1;
        if (!is_scalar(&field)) {
            const CType *held =
                marked_type(s, fields + i, count - i, size ? size - offset : UINT32_MAX, &leaves, &covered);
            next = i + covered;
            if (!held && next < count && fields[next].offset == field.offset) continue;
            VEC_PUSH(s->scratch, &members, (CMember){NULL, held, offset});
            end = MAX(end, offset + (held ? held->size : MAX(field.size, 1)));
            if (held) alignment = MAX(alignment, ctype_alignment(held, s->word));
            continue;
        }
        for (next = i + 1; next < count && (uint32_t)fields[next].offset + fields[next].size <= offset + scale &&
                           (uint32_t)fields[next].offset < offset + scale;)
            next++;
        uint32_t in_first = next - i, reached = 1;
        for (; scale && next < count && continues_array(s, &fields[i], in_first, &fields[next], reached); next++)
            reached = ((uint32_t)fields[next].offset - offset) / scale + 1;
        uint32_t limit = next < count ? (uint32_t)fields[next].offset : size ? size : UINT32_MAX;
        if (2 * scale > limit - offset) scale = 0, next = i + 1;
        const CType *type = scale ? element_type(s, fields + i, in_first) : field_type(s, &field, 0);
        if (scale) type = ctype_array(s->arena, type, limit == UINT32_MAX ? reached : (limit - offset) / scale);
        const char *name = !scale ? field_name(s, &field, type, record, &members) : NULL;
        VEC_PUSH(s->scratch, &members, (CMember){name, type, offset});
        if (owner && !scale) add_alternatives(s, owner, &field, &members);
        end = MAX(end, offset + type->size);
        alignment = MAX(alignment, ctype_alignment(type, s->word));
    }
    record->size = size ? size : (uint32_t)align_up(end, alignment);
    ctype_lay_out(s->arena, record, members.at, members.count, s->word);
    return leaves + count;
}

static void fill_class_record(Solver *s, uint32_t index) {
    struct Layouts *l = s->layouts;
    Record record = l->records.at[index];
    if (!record.class || record.is_started) return;
    l->records.at[index].is_started = true;
    const Class *c = &s->classes[record.class];

    FieldVec fields = chosen_fields(s, c);
    l->nesting++;
    uint32_t leaves = fill_record(s, record.type, c, fields.at, fields.count, c->period);
    l->nesting--;
    l->records.at[index].leaves = leaves;
}

void layout_start(Solver *s) {
    struct Layouts *l = s->layouts = NEW(s->scratch, struct Layouts, 1);
    l->pointers = NEW(s->scratch, const CType *, s->variables.count);
    l->is_visiting = NEW(s->scratch, bool, s->variables.count);
    l->first_call = NEW(s->scratch, uint32_t, s->variables.count);
    l->next_call = NEW(s->scratch, uint32_t, s->interfaces.count);
    for (uint32_t i = s->interfaces.count; i-- > 0;) {
        if (!s->interfaces.at[i].target) continue;
        uint32_t *first = &l->first_call[class_index(s, s->interfaces.at[i].target)];
        l->next_call[i] = *first;
        *first = i + 1;
    }
}

static int by_weight(const void *left, const void *right) {
    const Record *x = left, *y = right;
    if (x->weight != y->weight) return COMPARE(y->weight, x->weight);
    return x->class != y->class ? COMPARE(x->class, y->class) : strcmp(x->type->name, y->type->name);
}

void layout_finish(Solver *s) {
    struct Layouts *l = s->layouts;
    for (uint32_t i = 0; i < l->records.count; i++) fill_class_record(s, i);
    VEC_SORT(&l->records, by_weight);
    for (uint32_t i = 0; i < l->records.count; i++)
        l->records.at[i].type->name = arena_format(s->arena, "struct s%u", i + 1);
}
