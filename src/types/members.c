/* A pointer that is moved by a constant and then passed on is the address of a member. The struct that holds the member
 * and the member's own type each learn the fields that the other is seen to have. */
#include "facts/data.h"
#include "types/solver.h"

enum { MOST_INSIDE = 16 };

typedef struct {
    uint64_t place; /* the owner's class, and the offset */
    uint32_t inner;
} Member;

typedef VEC(Member) MemberVec;

static int by_place(const void *left, const void *right) {
    const Member *x = left, *y = right;
    return x->place != y->place ? COMPARE(x->place, y->place) : COMPARE(x->inner, y->inner);
}

/* The flows from a member's address to something that follows it, in order and without repeats. */
static MemberVec list_members(const Solver *s) {
    MemberVec members = {0};
    VEC_EACH (flow, &s->pending) {
        if (flow->from.offset <= 0 || flow->from.scale) continue;
        uint32_t from = root_of(s, flow->from.variable), to = root_of(s, flow->to);
        if (!s->sketches[to].field_count || s->sketches[from].is_number) continue;
        const Class *owner = &s->classes[from], *inner = &s->classes[to];
        if (!owner->period && !inner->period && !inner->is_polymorphic && inner->fields.at->offset >= 0 &&
            !cell_of(s, flow->cell)->is_generic)
            VEC_PUSH(s->scratch, &members, (Member){pair_key(from, (uint32_t)flow->from.offset), to});
    }
    VEC_SORT(&members, by_place);
    uint32_t kept = 0;
    VEC_EACH (member, &members)
        if (!kept || by_place(member, &members.at[kept - 1])) members.at[kept++] = *member;
    members.count = kept;
    return members;
}

/* A member that seems to cover the next of its kind has been confused with a larger struct. */
static bool overruns(const Solver *s, const MemberVec *members, const Member *member) {
    uint64_t end = member->place + (uint32_t)fields_extent(&s->classes[member->inner]);
    const Member *last = members->at + MIN(members->count, member - members->at + MOST_INSIDE);
    for (const Member *next = member + 1; next < last && next->place < end; next++)
        if (next->inner == member->inner) return true;
    return false;
}

static void copy_fields(Solver *s, Class *to, const Class *from, int32_t low, int32_t high, int32_t shift) {
    for (uint32_t i = fields_first_from(&from->fields, low); i < from->fields.count; i++) {
        Field field = from->fields.at[i];
        if (field.offset + field.size > high) break;
        field.offset += shift;
        field.weight = 1;
        if (field.size) fields_add(s, to, field);
    }
}

void members_share_fields(Solver *s) {
    MemberVec members = list_members(s);
    VEC_EACH (member, &members) {
        Class *owner = &s->classes[member->place >> 32], *inner = &s->classes[member->inner];
        int32_t offset = (int32_t)member->place, size = fields_extent(inner);
        if (owner == inner || owner->known || overruns(s, &members, member) ||
            !fields_are_alike(fields_compare_within(s, owner, offset, inner)))
            continue;
        if (!inner->known) copy_fields(s, inner, owner, offset, offset + size, -offset);
        owner->seen |= SEEN_POINTER;
        copy_fields(s, owner, inner, 0, size, offset);
    }
}
