/* Gives values the names of the source's variables that hold them: where a variable comes to be in a register, where
 * its slot is stored to or passed on, and where ways meet. */
#include "base/sorted.h"
#include "ssa/walk.h"

enum { MOST_LOOKS = 1 << 22 };

static int32_t within_function(const Ssa *s, Origin origin) { return (int32_t)(s->f->base + origin - s->f->address); }

static bool is_in_slot(const Ssa *s, const Whereabouts *each, const Ref *registers, int32_t offset) {
    if (!each->in_frame) return false;
    if (each->reg == FROM_ARGUMENTS) return each->offset == offset;
    Ref base = registers[each->reg];
    return ir_op(s->f, base) == OP_FRAME && (int64_t)ir_offset(s->f, base) + each->offset == offset;
}

/* The variable that is in the register or slot `where`; or NULL. */
static const Whereabouts *holder(Ssa *s, Origin origin, const Ref *registers, bool in_frame, int32_t where) {
    int32_t at = within_function(s, origin);
    VEC_EACH (each, &s->source->whereabouts) {
        if (each->start > at || ++s->looks > MOST_LOOKS) break;
        if (at < each->end &&
            (in_frame ? is_in_slot(s, each, registers, where) : !each->in_frame && each->reg == where))
            return each;
    }
    return NULL;
}

/* A constant or an address is one node for all the variables that ever hold it. */
static void label_value(Ssa *s, LabelVec *labels, Ref value, const Whereabouts *variable) {
    if (!value || !variable) return;
    if (variable->bits && variable->bits < ir_bits(s->f, value)) value = ir_resize(s->f, variable->bits, value);
    value = ir_without_resizing(s->f, value);
    if (ir_op(s->f, value) > OP_GUARD) VEC_PUSH(s->f->arena, labels, (Label){value, variable->name});
}

void ssa_label_from(Ssa *s, Origin origin) {
    const WhereaboutsVec *all = &s->source->whereabouts;
    int32_t at = within_function(s, origin);
    for (uint32_t i = FIRST_AT_LEAST(all, start, at);
         i < all->count && all->at[i].start == at && ++s->looks <= MOST_LOOKS; i++)
        if (!all->at[i].in_frame) label_value(s, &s->block->labels, s->state.registers[all->at[i].reg], all->at + i);
}

void labels_note_slot(Ssa *s, int32_t offset, Ref value) {
    const Whereabouts *variable = holder(s, s->origin, s->state.registers, true, offset);
    if (value)
        label_value(s, &s->block->labels, value, variable);
    else if (variable)
        VEC_PUSH(s->f->arena, &s->block->labels, (Label){0, variable->name, offset});
}

void labels_note_phi(Ssa *s, const SourceBlock *block, const Phi *phi) {
    label_value(s, &s->f->labels, phi->node, holder(s, block->start, block->out.registers, phi->size, phi->where));
}
