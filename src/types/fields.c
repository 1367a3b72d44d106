/* The fields of a class, and whether two classes could be one type. */
#include "base/bits.h"
#include "base/sorted.h"
#include "types/solver.h"

enum {
    MOST_FIELDS = 1024,
    LOOK_BACK = 4,      /* fields, for one that overlaps */
    NEAR_ELEMENTS = 16, /* an array is seldom indexed by a larger constant, but a struct's fields go on */
    MOST_FOLDED = 6,
    CODE_OR_DATA = SEEN_CALLED | SEEN_FOLLOWED,
    SHORT_WAY = 8, /* bytes: text is read near its start, and a lone byte further on is a struct's */
    TOLERANCE = 8, /* agreements that outweigh a conflict, which unions and casts cause within one type */
};

uint32_t fields_first_from(const FieldVec *fields, int32_t offset) { return FIRST_AT_LEAST(fields, offset, offset); }

const Field *fields_at(const Class *c, int32_t offset, unsigned size) {
    for (uint32_t i = fields_first_from(&c->fields, offset); i < c->fields.count && c->fields.at[i].offset == offset;
         i++)
        if (c->fields.at[i].size == size) return &c->fields.at[i];
    return NULL;
}

static bool is_known(const Class *c) { return c->known && c->known->kind == CTYPE_POINTER; }

static Field folded(Field field, uint32_t period) {
    if (!period) return field;
    field.offset = (int32_t)((field.offset % (int64_t)period + period) % period);
    if (field.scale % period == 0) field.scale = 0;
    return field;
}

static bool fits_period(Field field, uint32_t period) {
    return !period || (uint32_t)field.offset + field.size <= period;
}

static void join_contents(Solver *s, Field *kept, const Field *other) {
    Cell *cell = cell_of(s, kept->cell), *joined = cell_of(s, other->cell);
    if (cell != joined) {
        joined->parent = (uint32_t)(cell - s->cells);
        s->cell_changes[joined - s->cells] = s->sweeps;
        if (joined->is_generic > cell->is_generic) s->cell_changes[joined->parent] = s->sweeps;
        cell->joined += joined->joined;

        cell->is_generic |= joined->is_generic;
        cell->was_generic |= joined->was_generic;
    }
    if (!kept->content || !other->content || class_of(s, kept->content) == class_of(s, other->content)) return;
    VEC_PUSH(s->scratch, &s->pending, (Flow){{other->content}, kept->content, kept->cell, FLOW_FIELD});
}

void fields_add(Solver *s, Class *owner, Field field) {
    field = folded(field, owner->period);
    if (!fits_period(field, owner->period) || (field.scale && field.size > field.scale)) return;
    FieldVec *fields = &owner->fields;
    uint32_t at = fields_first_from(fields, field.offset);
    while (at < fields->count && fields->at[at].offset == field.offset && fields->at[at].size < field.size) at++;
    if (at < fields->count && fields->at[at].offset == field.offset && fields->at[at].size == field.size) {
        Field *same = &fields->at[at];
        same->weight += field.weight;
        same->is_firm |= field.is_firm;
        same->is_stored |= field.is_stored;
        if (!same->scale) same->scale = field.scale;
        if (field.size) join_contents(s, same, &field);
        if (!field.size && class_of(s, field.content)->fields.count > class_of(s, same->content)->fields.count)
            same->content = field.content;
    } else if (fields->count < MOST_FIELDS) {
        VEC_RESERVE(s->scratch, fields, 1);
        memmove(&fields->at[at + 1], &fields->at[at], (fields->count++ - at) * sizeof field);
        fields->at[at] = field;
        class_restate(s, owner);
    }
}

bool fields_are_alike(Likeness likeness) {
    uint32_t doubts = likeness.doubts - (likeness.doubts && likeness.agreements > 1);
    return (likeness.conflicts + doubts) * TOLERANCE <= likeness.agreements;
}

static void compare_contents(const Solver *s, const Field *x, const Field *y, bool goes_deeper, Likeness *likeness) {
    const Class *a = class_of(s, x->content), *b = class_of(s, y->content);
    bool clashes = (a->seen & SEEN_FOLLOWED && is_number_class(b)) || (b->seen & SEEN_FOLLOWED && is_number_class(a)) ||
                   (a->seen && b->seen && (a->seen ^ b->seen) & SEEN_FLOAT && !(a->seen & b->seen));
    clashes |= a->seen & CODE_OR_DATA && b->seen & CODE_OR_DATA && !(a->seen & b->seen & CODE_OR_DATA);
    if (!clashes && goes_deeper && a != b && a->fields.count && b->fields.count) {
        Likeness deeper = fields_compare(s, a, b, false);
        clashes = !fields_are_alike(deeper);
        likeness->agreements += deeper.agreements > 1 && !deeper.conflicts;
    }
    likeness->agreements += 1 + (a == b && a->fields.count > 1);

    likeness->doubts += clashes && !cell_of(s, x->cell)->is_generic && !cell_of(s, y->cell)->is_generic;
}

static bool holds_pointer(const Solver *s, const Field *field) {
    return field->content && is_pointer_class(class_of(s, field->content));
}

/* Only part of a number may be wanted, but not of a pointer. */
static bool clashes(const Solver *s, const Field *x, const Field *y) {
    if (x->offset >= y->offset + y->size || y->offset >= x->offset + x->size || x->size > 8 || y->size > 8)
        return false;
    const Field *wide = x->size > y->size ? x : y, *narrow = wide == x ? y : x;
    if (holds_pointer(s, wide)) return true;
    return wide->is_firm && narrow->is_firm && !(wide->offset == narrow->offset && narrow->size >= 4);
}

bool fields_contradict(const Solver *s, const Class *c) {
    enum { SEVERAL = 3 };
    uint32_t count = 0;
    for (uint32_t i = SEVERAL < c->fields.count ? 1 : SEVERAL; i < c->fields.count; i++) {
        const Field *x = &c->fields.at[i - 1], *y = &c->fields.at[i];
        bool is_truncation = x->offset == y->offset && x->size >= 4;
        count += x->size && y->size && x->is_firm && y->is_firm && !is_truncation && clashes(s, x, y);
    }
    return count >= SEVERAL && count * TOLERANCE > c->fields.count;
}

static void compare_field(const Solver *s, const Class *c, Field field, bool goes_deeper, Likeness *likeness) {
    if (!field.size || field.size > 8) return;
    field = folded(field, c->period);
    bool conflicts = !fits_period(field, c->period) && (field.is_firm || holds_pointer(s, &field));
    if (is_known(c) && !c->period && c->known->target->size)
        conflicts = (uint32_t)field.offset >= c->known->target->size && !field.scale;
    uint32_t at = fields_first_from(&c->fields, field.offset);
    for (at -= MIN(at, LOOK_BACK); at < c->fields.count && c->fields.at[at].offset < field.offset + field.size; at++) {
        const Field *other = &c->fields.at[at];
        if (other->offset == field.offset && other->size == field.size) {
            compare_contents(s, &field, other, goes_deeper, likeness);
            return;
        }
        conflicts |= other->size && clashes(s, &field, other);
    }
    likeness->conflicts += conflicts;
    likeness->unmatched++;
}

Likeness fields_compare_within(const Solver *s, const Class *owner, int32_t offset, const Class *member) {
    Likeness likeness = {0};
    VEC_EACH (each, &member->fields) {
        Field field = *each;
        field.offset += offset;
        compare_field(s, owner, field, true, &likeness);
    }
    return likeness;
}

int32_t fields_extent(const Class *c) {
    return c->fields.count ? VEC_LAST(&c->fields).offset + VEC_LAST(&c->fields).size : 0;
}

/* How many of its fields are unlikely in an array with elements of that size. */
static uint32_t count_strays(const Solver *s, const Class *c, uint32_t period) {
    uint32_t strays = 0, beyond = 0;
    bool has_first = period > 2 || !c->fields.count;
    VEC_EACH (field, &c->fields) {
        has_first |= field->size <= period ? abs(field->offset) < SHORT_WAY || field->scale : c->fields.count == 1;
        if (!field->size || field->size > 8 || field->size < 4) continue;
        beyond += (uint32_t)abs(field->offset) >= 2 * period && holds_pointer(s, field);
        strays += (uint32_t)abs(field->offset) / period > NEAR_ELEMENTS;
    }
    return strays + !has_first + (beyond > MOST_FOLDED ? beyond : 0);
}

static Likeness compare_folded(const Solver *s, const Class *c, uint32_t period) {
    Likeness likeness = {0, count_strays(s, c, period)};
    Field kept[NEAR_ELEMENTS];
    Class element = {.period = period, .fields = {kept}};
    VEC_EACH (field, &c->fields) {
        uint32_t before = likeness.agreements + likeness.conflicts;
        compare_field(s, &element, *field, true, &likeness);
        Field inside = folded(*field, period);
        if (likeness.agreements + likeness.conflicts > before || element.fields.count == COUNT_OF(kept)) continue;
        if (!inside.size || !fits_period(inside, period)) continue;
        uint32_t at = fields_first_from(&element.fields, inside.offset);
        memmove(&kept[at + 1], &kept[at], (element.fields.count++ - at) * sizeof inside);
        kept[at] = inside;
    }
    return likeness;
}

/* How many of its fields would be at odds with one another, if it were an array with elements of that size. */
static uint32_t count_misfits(const Solver *s, const Class *c, uint32_t period) {
    Field kept[NEAR_ELEMENTS];
    uint32_t count = 0, misfits = 0;
    VEC_EACH (field, &c->fields) {
        if (!field->size || field->size > 8 || !field->is_firm) continue;
        Field inside = folded(*field, period);
        bool is_new = true;
        for (const Field *other = kept; other < kept + count && is_new; other++) {
            if (other->offset >= inside.offset + inside.size || inside.offset >= other->offset + other->size) continue;
            is_new = false;
            const Class *a = class_of(s, inside.content), *b = class_of(s, other->content);
            misfits += other->size != inside.size ||
                       (a->seen && b->seen && is_pointer_class(a) != is_pointer_class(b)) || (a == c) != (b == c);
        }
        if (is_new && count < COUNT_OF(kept)) kept[count++] = inside;
    }
    return misfits;
}

static Likeness compare_classes(const Solver *s, const Class *x, const Class *y, bool goes_deeper) {
    if ((is_known(x) && is_known(y)) || x->is_polymorphic != y->is_polymorphic) return (Likeness){0, 1};
    if (x->fields.count == 1 && y->fields.count == 1 && x->fields.at->size != y->fields.at->size &&
        x->fields.at->is_firm && y->fields.at->is_firm && x->fields.at->offset == y->fields.at->offset)
        return (Likeness){0, 1};
    if ((x->seen & SEEN_CALLED && y->fields.count) || (y->seen & SEEN_CALLED && x->fields.count))
        return (Likeness){0, 1};
    /* The fields of y are held against those of x, which is the one with the shorter period, the known, or the larger.
     */
    bool swaps = x->period != y->period       ? x->period - 1 > y->period - 1
                 : is_known(x) != is_known(y) ? is_known(y)
                                              : x->fields.count < y->fields.count;
    if (swaps) {
        const Class *first = y;
        y = x;
        x = first;
    }
    Likeness likeness = {0};
    if (x->period && y->period != x->period) {
        if (y->period % x->period || (is_known(y) && y->known->target->size != x->period)) return (Likeness){0, 1};
        likeness.conflicts = count_strays(s, y, x->period);
        if (x->period >= 4 && !is_known(y)) likeness.conflicts += count_misfits(s, y, x->period);
        if (likeness.conflicts * TOLERANCE > 3 * x->fields.count) return likeness;
    }
    VEC_EACH (field, &y->fields) {
        compare_field(s, x, *field, goes_deeper, &likeness);
        if (likeness.conflicts * TOLERANCE > 2 * y->fields.count) break; /* no agreement could make up for them */
    }
    /* What folds many fields into one agrees no more than once for each of its own. */
    likeness.agreements = MIN(likeness.agreements, 3 * x->fields.count);
    return likeness;
}

/* A Likeness as a map's value. Counts that do not fit are far past any threshold. */
typedef union {
    struct {
        uint32_t agreements : 9, conflicts : 7, doubts : 7, unmatched : 8, is_known : 1;
    };
    uint32_t value;
} Remembered;

/* A class counts as unchanged until it has grown by a good part. */
static inline uint64_t state_of(const Solver *s, const Class *c) {
    Sketch sketch = s->sketches[c - s->classes];
    uint32_t count = sketch.field_count, shift = bit_length(count | 8) - 4;
    return hash_mix((uint64_t)(c - s->classes) << 32 | (count >> shift << shift) << 8 | sketch.period_hash);
}

static inline uint64_t key_of(const Solver *s, const Class *x, const Class *y, bool goes_deeper) {
    return state_of(s, x) + state_of(s, y) + goes_deeper;
}

void fields_expect(const Solver *s, const Class *x, const Class *y) {
    __builtin_prefetch(comparison_slot(s->comparisons, key_of(s, x, y, true)));
}

Likeness fields_compare(const Solver *s, const Class *x, const Class *y, bool goes_deeper) {
    uint64_t key = key_of(s, x, y, goes_deeper);
    Remembered known = {.value = map_get(s->comparisons, key)};
    if (!known.is_known && s->own_comparisons) known.value = map_get(s->own_comparisons, key);
    if (!known.is_known) {
        Likeness found = compare_classes(s, x, y, goes_deeper);
        known = (Remembered){{MIN(found.agreements, 511), MIN(found.conflicts, 127), MIN(found.doubts, 127),
                              MIN(found.unmatched, 255), true}};
        map_put(s->scratch, s->own_comparisons ? s->own_comparisons : s->comparisons, key, known.value);
    }
    return (Likeness){known.agreements, known.conflicts, known.doubts, known.unmatched};
}

static void fold_all(Solver *s, Class *c, uint32_t period) {
    uint32_t count = c->fields.count;
    c->fields.count = 0;
    c->period = period;
    class_restate(s, c);
    /* Those that are put back never take more room than those that have been taken out. */
    for (uint32_t i = 0; i < count; i++) fields_add(s, c, c->fields.at[i]);
}

bool fields_repeat(Solver *s, Class *c, uint32_t period) {
    if (c->period) period = (uint32_t)constraints_common_divisor(c->period, period);
    if (period == c->period) return true;
    if (is_known(c) && c->known->target->size != period) return false;
    if (count_strays(s, c, period) * 2 > c->fields.count) return false;
    Likeness likeness = compare_folded(s, c, period);
    if ((likeness.conflicts + likeness.doubts) * 4 > likeness.agreements) return false;
    fold_all(s, c, period);
    return true;
}

void fields_move(Solver *s, Class *to, Class *from) {
    /* With no fields, nothing has yet held its period against those of the other. */
    if (from->period && !from->fields.count)
        fields_repeat(s, to, from->period);
    else if (from->period && from->period - 1 < to->period - 1)
        fold_all(s, to, from->period);
    VEC_EACH (field, &from->fields) fields_add(s, to, *field);
    from->fields.count = 0;
}
