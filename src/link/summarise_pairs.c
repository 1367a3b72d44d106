/* Two words of arguments that become the halves of one 64-bit value, or are shifted or multiplied into each other, are
 * one parameter. Either way they lie alike on the stack, so a wrong guess costs only casts. */
#include "link/summariser.h"

enum { DEEPEST_HALF = 4 };

/* The words of stack arguments that a half is computed from, as a set. */
static uint64_t words_in(const Summariser *s, Ref r, unsigned depth) {
    Node n = ir_node(s->f, r);
    if (n.op == OP_PARAM) return n.in[0] - s->abi->param_count < 64 ? bit_at(n.in[0] - s->abi->param_count) : 0;
    if (!depth || n.bits != 32 || !ir_is_pure(s->f, r)) return 0;
    uint64_t words = 0;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) words |= words_in(s, n.in[i], depth - 1);
    return words;
}

void summarise_pairs(Summariser *s) {
    const Func *f = s->f;
    uint64_t lower_words = 0;
    for (Ref r = 1; f->word == 4 && r < f->nodes.count; r++) {
        Node n = ir_node(f, r);
        for (unsigned side = 0; (n.op == OP_OR || n.op == OP_ADD) && side < 2; side++) {
            Op from_low = ir_op(f, n.in[!side]), from_high = ir_op(f, n.in[side]);
            if (n.op == OP_OR ? from_low == OP_SHR && from_high == OP_SHL : from_low == OP_UMULH)
                lower_words |= words_in(s, n.in[!side], 1) & words_in(s, n.in[side], 2) >> 1;
        }
        if (n.op != OP_CONCAT || n.bits != 64 || s->is_float[r]) continue;
        uint64_t high = words_in(s, n.in[0], DEEPEST_HALF), low = words_in(s, n.in[1], DEEPEST_HALF);
        lower_words |= low & high >> 1 & ~(high & low >> 1);
    }
    for (uint32_t word = 0; word < 64; word++)
        if (lower_words >> word & 1)
            VEC_PUSH(f->arena, &s->flow.wide_arguments,
                     (WideArgument){abi_stack_offset(s->abi, word), 64, SLOT_INTEGER});
}

/* The vector register, from 0, whose low half this is as it came in; or else MOST_REGISTER_PARAMS. */
static uint32_t vector_parameter(const Summariser *s, Ref r) {
    Node n = ir_node(s->f, r);
    uint32_t index = n.op == OP_TRUNC && n.bits == 64 && ir_op(s->f, n.in[0]) == OP_PARAM
                         ? ir_input(s->f, n.in[0], 0) - s->abi->integer_count
                         : MOST_REGISTER_PARAMS;
    return index < s->abi->vector_count ? index : MOST_REGISTER_PARAMS;
}

typedef struct {
    Ref base;
    int64_t offset;
} Place;

static void note_place(Summariser *s, Place *last, Ref value, Place place) {
    uint32_t index = vector_parameter(s, value);
    if (index == MOST_REGISTER_PARAMS) return;
    last[index] = place;
    for (uint32_t low = index - (index > 0); low <= index; low++)
        if (last[low].base && last[low].base == last[low + 1].base && last[low].offset + 8 == last[low + 1].offset)
            s->flow.adjoining_vectors |= 1U << low;
}

void summarise_adjoining(Summariser *s) {
    const Func *f = s->f;
    if (!(s->report->read_params >> s->abi->integer_count & bits_mask(s->abi->vector_count))) return;
    Place last[MOST_REGISTER_PARAMS + 1] = {0};
    VEC_EACH (access, &s->report->accesses)
        if (access->is_store && ir_op(f, access->value) != OP_NONE)
            note_place(s, last, access->value, (Place){UINT32_MAX, access->offset});
    for (Ref r = 1; r < f->nodes.count; r++) {
        Node n = ir_node(f, r);
        Place place;
        if (n.op == OP_STORE) {
            place.base = ir_base(f, n.in[0], &place.offset);
            note_place(s, last, n.in[1], place);
        } else if (n.op == OP_CONCAT && n.bits == 128) {
            note_place(s, last, n.in[1], (Place){r, 0});
            note_place(s, last, n.in[0], (Place){r, 8});
        }
    }
}
