/* frame.c: a local variable for each frame object: a scalar or an array where its accesses agree, and otherwise a
 * struct with the original layout. */
#include "cgen/generator.h"

enum { MOST_MEMBERS = 64, MOST_BUSY_MEMBERS = 512, JUMP_BUFFER_SIZE = 256 };

typedef struct {
    int64_t offset; /* in the frame */
    const CType *type;
    Ref user;
} Field;

typedef struct {
    VEC(Field) fields;
    const CType *element;     /* of what is reached through a computed address */
    uint32_t inner_alignment; /* the greatest that an address taken inside it has */
    bool is_taken;
    bool is_inspected; /* the code works on the bits of its address */
} Survey;

static uint32_t alignment_at(const Generator *g, int64_t offset) {
    return (uint32_t)MIN(bit_at(trailing_zeros((uint64_t)offset | g->f->frame_alignment)), g->f->frame_alignment);
}

static bool is_complete(const CType *type) { return type->size && type->kind != CTYPE_FUNCTION; }

static void note_use(Generator *g, Survey *surveys, Ref user, uint32_t index, Ref address) {
    const Func *f = g->f;
    int32_t offset = ir_offset(f, address);
    const FrameObject *object = ir_frame_object(f, offset);
    REQUIRE(object);
    Survey *survey = &surveys[object - f->frame.at];
    Op op = ir_op(f, user);
    const CType *type = NULL;
    if ((op == OP_LOAD || op == OP_STORE) && index == 0) {
        type = g->values[op == OP_LOAD ? user : ir_input(f, user, 1)].type;
    } else {
        survey->is_taken = true;
        survey->is_inspected |= (op >= OP_UDIV && op <= OP_SAR) || op == OP_TRUNC;
        const Intrinsic *intrinsic = op == OP_CALL ? ir_call_of(f, user)->intrinsic : NULL;
        survey->is_inspected |= intrinsic && intrinsic->assembly; /* fxsave and its kind need their alignment */
        survey->inner_alignment = MAX(survey->inner_alignment, alignment_at(g, offset));
        const CType *pointer = op == OP_CALL && index ? call_parameter_type(g, user, index - 1) : g->values[user].type;
        if (pointer && type_is_pointer(pointer) && is_complete(pointer->target)) {
            if (pointer->target->kind == CTYPE_STRUCT)
                type = pointer->target;
            else if (!survey->element || op != OP_CALL)
                survey->element = type_plain(&g->make, pointer->target);
        }
    }
    if (type && offset >= object->offset && offset < (int64_t)object->offset + object->size)
        VEC_PUSH(g->arena, &survey->fields, (Field){offset, type_plain(&g->make, type), user});
}

static int compare_fields(const void *left, const void *right) {
    const Field *x = left, *y = right;
    if (x->offset != y->offset) return COMPARE(x->offset, y->offset);
    bool x_is_vector = x->type->kind == CTYPE_VECTOR, y_is_vector = y->type->kind == CTYPE_VECTOR;
    if (x_is_vector != y_is_vector) return x_is_vector - y_is_vector;
    return x->type->size != y->type->size ? COMPARE(y->type->size, x->type->size) : COMPARE(y->user, x->user);
}

static bool is_small_scalar(const CType *type) {
    return type->kind >= CTYPE_INTEGER && type->kind <= CTYPE_POINTER && type->size <= 8;
}

/* A slot that is used again for a type of another size becomes a union. Of one size, any type says more than an
 * integer. */
static bool is_new_alternative(Field *kept, uint32_t count, const CType *type) {
    for (uint32_t i = count; i-- > 0 && kept[i].offset == kept[count - 1].offset;) {
        if (!is_small_scalar(kept[i].type) || !is_small_scalar(type)) return false;
        if (kept[i].type->size != type->size) continue;
        if (type_is_integer(kept[i].type)) kept[i].type = type_is_integer(type) ? kept[i].type : type;
        return false;
    }
    return count > 0;
}

/* Leaves the fields in order, aligned and apart, but for alternatives. */
static void choose_fields(const Generator *g, Survey *survey, int64_t start) {
    VEC_SORT(&survey->fields, compare_fields);
    uint32_t kept = 0;
    int64_t end = start;
    VEC_EACH (field, &survey->fields) {
        Field *last = kept ? &survey->fields.at[kept - 1] : NULL;
        if (last && last->type->kind == CTYPE_VECTOR && field->type->kind != CTYPE_VECTOR && field->offset < end)
            end = survey->fields.at[--kept].offset;
        if (last && last->offset == field->offset && is_new_alternative(survey->fields.at, kept, field->type)) {
            survey->fields.at[kept++] = *field;
            continue;
        }
        if (field->offset < end || (field->offset - start) % ctype_alignment(field->type, g->f->word)) continue;
        end = field->offset + field->type->size;
        survey->fields.at[kept++] = *field;
    }
    survey->fields.count = kept;
}

/* The type that all of the object is a row of, or NULL. */
static const CType *uniform_element(const Generator *g, const Survey *survey, int64_t start) {
    const CType *element = survey->element;
    VEC_EACH (field, &survey->fields) {
        if (field->type->kind == CTYPE_VECTOR && (survey->element || survey->fields.count > 1)) continue;
        if (!element ||
            (field == survey->fields.at && field->offset == start && survey->fields.count == 1 && element->size != 1))
            element = field->type;
        bool is_alike = type_is_scalar(element) ? type_is_scalar(field->type) : type_same(element, field->type);
        if (!is_alike || element->size != field->type->size || (field->offset - start) % element->size) return NULL;
    }
    return element ? element : type_integer(&g->make, 8, true);
}

static const CType *layout_struct(Generator *g, const Survey *survey, int64_t start, int64_t end, uint32_t number) {
    CMember *fields = NEW(g->arena, CMember, survey->fields.count);
    for (uint32_t i = 0; i < survey->fields.count; i++) {
        const Field *field = &survey->fields.at[i];
        REQUIRE(field->type);
        fields[i] = (CMember){NULL, field->type, (uint32_t)(field->offset - start)};
        end = MAX(end, field->offset + field->type->size);
    }
    CType *type = NEW(g->arena, CType, 1);
    const char *name = arena_format(g->arena, "struct %s_local%u", g->function->name, number + 1);
    *type = (CType){CTYPE_STRUCT, (uint32_t)(end - start), name};
    helper_lay_out(&g->make, type, fields, survey->fields.count);
    return type;
}

static FrameLocal declare_object(Generator *g, Survey *survey, uint32_t number) {
    const FrameObject *object = &g->f->frame.at[number];
    int64_t start = object->offset, end = start + MAX(object->size, 1);
    uint32_t alignment = MIN(alignment_at(g, start), g->f->word);
    /* Windows saves vector registers in a jmp_buf or a CONTEXT with aligned stores. */
    survey->is_inspected |= g->facts->facts->platform == PLATFORM_WINDOWS && g->f->word == 8 && survey->is_taken &&
                            object->size >= JUMP_BUFFER_SIZE;
    if (survey->is_inspected || (survey->inner_alignment > 16 && object->size > 16)) {
        alignment = g->f->frame_alignment;
        start = align_down(start, alignment);
    }
    uint32_t accesses = survey->fields.count;
    choose_fields(g, survey, start);
    const CType *type = uniform_element(g, survey, start);
    /* A table is filled in once, where variables are used again and again. */
    if (!type && survey->fields.count > (accesses >= 2 * survey->fields.count ? MOST_BUSY_MEMBERS : MOST_MEMBERS))
        type = survey->fields.at[0].type;
    if (!type || (type->kind == CTYPE_STRUCT && end - start > type->size && (end - start) % type->size))
        type = layout_struct(g, survey, start, end, number);
    type = type_qualified(&g->make, type, false, g->f->returns_twice);
    if (end - start > type->size)
        type = ctype_array(g->arena, type, (uint32_t)((end - start + type->size - 1) / type->size));
    bool is_text = type->kind == CTYPE_ARRAY && type->target->size == 1;
    CVariable *variable = locals_add(g, type, is_text ? "buf" : type == &call_va_list ? "args" : "local");
    variable->in_memory = true;
    /* The x86-64 ABI aligns every array of 16 bytes or more. */
    uint32_t natural =
        type->kind == CTYPE_ARRAY && type->size >= 16 && g->f->word == 8 ? 16 : ctype_alignment(type, g->f->word);
    bool is_aggregate = type->kind == CTYPE_ARRAY || type->kind == CTYPE_STRUCT || type->kind == CTYPE_VECTOR;
    if (alignment > natural && (survey->is_inspected || (survey->is_taken && is_aggregate && type->size >= 8)))
        variable->alignment = alignment;
    return (FrameLocal){variable, (int32_t)start};
}

/* C may write the padding of a long double, where compilers keep other things. */
static void find_used_padding(Generator *g) {
    const Func *f = g->f;
    Map is_used = {0};
    for (Ref r = 1; r < f->nodes.count; r++)
        if (g->values[r].form && ir_op(f, r) == OP_FRAME) map_put(g->arena, &is_used, ir_input(f, r, 0), 1);
    VEC_EACH (step, &g->steps) {
        Node n = ir_node(f, step->node);
        if (n.op != OP_STORE || ir_bits(f, n.in[1]) != 80 || ir_op(f, n.in[0]) != OP_FRAME) continue;
        for (uint32_t at = 10; at < ctype_float(80, f->word)->size; at++)
            g->values[step->node].keeps_padding |= map_get(&is_used, ir_input(f, n.in[0], 0) + at) != 0;
    }
}

/* An object in which several of the source's variables lie side by side takes the name of none. */
static void name_objects(Generator *g) {
    const Func *f = g->f;
    bool *is_shared = NEW(g->arena, bool, f->frame.count);
    for (unsigned is_naming = 0; is_naming < 2; is_naming++)
        VEC_EACH (label, &f->labels) {
            if (label->value) continue;
            size_t i = (size_t)(ir_frame_object(f, label->offset) - f->frame.at);
            int64_t within = (int64_t)label->offset - g->locals[i].offset;
            is_shared[i] |= within > 0 && within < g->locals[i].variable->type->size;
            if (is_naming && !within && !is_shared[i]) g->locals[i].variable->name = label->name;
        }
}

void frame_declare(Generator *g) {
    const Func *f = g->f;
    if (!f->frame.count) return;
    Survey *surveys = NEW(g->arena, Survey, f->frame.count);
    for (Ref r = 1; r < f->nodes.count; r++) {
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = 0; g->values[r].form && i < count; i++)
            if (ir_op(f, operands[i]) == OP_FRAME) note_use(g, surveys, r, i, operands[i]);
    }
    find_used_padding(g);
    g->locals = NEW(g->arena, FrameLocal, f->frame.count);
    for (uint32_t i = 0; i < f->frame.count; i++) g->locals[i] = declare_object(g, &surveys[i], i);
    if (f->labels.count) name_objects(g);
}
