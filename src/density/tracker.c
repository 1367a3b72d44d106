#include "density/tracker.h"

#include "base/bits.h"

enum { MOST_STACK_ARGUMENTS = 64, WIDEST_ACCESS = 64, STACK_MOVE = 1 << 24, LARGEST_FRAME_BITS = 56 };

static const Held nothing = {HELD_NOTHING};
static const Held unseen = {HELD_VARIABLE, VARIABLE_UNSEEN};

static uint32_t new_variable(Tracker *t) { return t->body.variable_count++; }

static void add_flow(Tracker *t, AddressFlowKind kind, uint32_t to, uint32_t from, int64_t offset) {
    VEC_PUSH(t->arena, &t->body.flows, (AddressFlow){kind, to, from, offset});
}

static bool is_unseen(Held held) { return held.kind == HELD_VARIABLE && held.variable == VARIABLE_UNSEEN; }

Tracker tracker_start(Arena *a, const Image *image, uint64_t entry) {
    const Passing *passing = motions_passing(image->word);
    Tracker t = {a, image, passing, {.variable_count = FIRST_LOCAL}, .parameters_escape_from = INT64_MAX};
    for (unsigned reg = 0; reg < TRACKED_REGISTERS; reg++) t.now.in[reg] = unseen;
    for (unsigned i = 0; i < passing->argument_count; i++)
        t.now.in[passing->arguments[i]] = held_variable(FIRST_PARAMETER + i);
    t.now.in[passing->stack_pointer] = (Held){HELD_FRAME};
    /* On i386 any displacement may count from the GOT. */
    if (image->journal && passing->stub_got != NO_REGISTER && image->got) image->journal->is_pinned = true;
    const Section *section = image_section(image, entry);
    if (passing->stub_got != NO_REGISTER && section && section->role == SECTION_STUBS)
        t.now.in[passing->stub_got] = (Held){HELD_CONSTANT, .offset = (int64_t)image->got};
    return t;
}

/* An object in the frame reaches from its address up to the return address; one among the parameters, to their end. */
static void frame_escapes(Tracker *t, int64_t offset) {
    int64_t *from = offset < 0 ? &t->locals_escape_from : &t->parameters_escape_from;
    *from = MIN(*from, offset);
}

void tracker_put(Tracker *t, uint32_t variable, Held held) {
    if (held.kind == HELD_FRAME) frame_escapes(t, held.offset);
    if (held.kind == HELD_FRAME || held.kind == HELD_PRODUCT) held = unseen;
    if (held.kind == HELD_CONSTANT) {
        uint32_t origin = held.moved ? new_variable(t) : variable;
        add_flow(t, FLOW_OF_ADDRESS, origin, 0, held.offset - held.moved);
        if (held.moved) add_flow(t, FLOW_OF_COPY, variable, origin, held.moved);
    }
    if (held.kind == HELD_VARIABLE && (held.variable != variable || held.offset))
        add_flow(t, FLOW_OF_COPY, variable, held.variable, held.offset);
}

uint32_t tracker_variable(Tracker *t, Held held) {
    if (held.kind == HELD_NOTHING || (held.kind == HELD_VARIABLE && !held.offset)) return held.variable;
    uint32_t variable = held.kind == HELD_FRAME || held.kind == HELD_PRODUCT ? VARIABLE_UNSEEN : new_variable(t);
    tracker_put(t, variable, held);
    return variable;
}

Held tracker_either(Tracker *t, Held a, Held b) {
    if (b.kind == HELD_NOTHING || held_equal(a, b)) return a;
    if (a.kind == HELD_NOTHING) return b;
    uint32_t variable = new_variable(t);
    tracker_put(t, variable, a);
    tracker_put(t, variable, b);
    return held_variable(variable);
}

/* i386 code counts all its addresses from its own, or from that of the GOT. */
static bool is_anchor(const Tracker *t, uint64_t address) {
    const Section *section = image_section(t->image, address);
    return address == t->image->got || (section && section->role == SECTION_CODE);
}

static Held made_from(const Tracker *t, uint64_t anchor, Held held) {
    Journal *journal = t->image->journal;
    if (journal) VEC_PUSH(journal->arena, &journal->addresses, (MadeAddress){anchor, (uint64_t)held.offset});
    return held;
}

static Held displaced(const Tracker *t, Held held, uint64_t distance) {
    if (held.kind == HELD_NOTHING || held.kind == HELD_PRODUCT || is_unseen(held)) return held;
    uint64_t sum = (uint64_t)held.offset + distance;
    unsigned bits = 8 * t->image->word;
    /* The cache takes such a number for an address, and would not see it change. */
    if (t->image->journal && t->image->fixed_address && MIN(distance, -distance) >= t->image->base)
        t->image->journal->is_pinned = true;
    if (held.kind == HELD_CONSTANT && distance && (held.moved || !is_anchor(t, (uint64_t)held.offset)))
        held.moved = sign_extend((uint64_t)held.moved + distance, 32);
    held.offset = held.kind == HELD_CONSTANT ? (int64_t)(sum & bits_mask(bits))
                                             : sign_extend(sum, held.kind == HELD_FRAME ? LARGEST_FRAME_BITS : bits);
    return held.kind == HELD_CONSTANT ? made_from(t, (uint64_t)(held.offset - held.moved), held) : held;
}

static Held blurred(Tracker *t, Held held) {
    if (held.kind == HELD_NOTHING || held.kind == HELD_PRODUCT) return held;
    if (held.kind != HELD_VARIABLE) held = held_variable(tracker_variable(t, held));
    if (is_unseen(held)) return held;
    uint32_t variable = new_variable(t);
    add_flow(t, FLOW_OF_BLUR, variable, held.variable, held.offset);
    return held_variable(variable);
}

static Held constant(const Tracker *t, int64_t number, bool is_address) {
    uint64_t address = (uint64_t)number & bits_mask(8 * t->image->word);
    is_address |= t->image->fixed_address && (image_segment(t->image, address) || image_segment(t->image, address - 1));
    return is_address ? made_from(t, address, (Held){HELD_CONSTANT, .offset = (int64_t)address}) : nothing;
}

/* At a fixed address, a constant may be a number that only looks like an address. */
static bool is_surely_pointer(const Tracker *t, Held held) {
    return held.kind == HELD_FRAME || (held.kind == HELD_CONSTANT && !t->image->fixed_address);
}

/* a + b + offset, where it is not known which of the two is the pointer. */
static Held sum(Tracker *t, Held a, Held b, int64_t offset) {
    if (is_surely_pointer(t, a) || b.kind == HELD_PRODUCT) b = nothing;
    if (is_surely_pointer(t, b) || (a.kind == HELD_PRODUCT && b.kind != HELD_NOTHING)) a = nothing;
    a = blurred(t, displaced(t, a, (uint64_t)offset));
    return tracker_either(t, a, blurred(t, displaced(t, b, (uint64_t)offset)));
}

/* No field lies this far before a pointer, so the base is the GOT, wherever that was kept. */
static bool counts_from_got(const Tracker *t, Spot spot, Held base) {
    enum { FARTHEST_FIELD = -4096 };
    return t->passing->stub_got != NO_REGISTER && base.kind == HELD_VARIABLE && spot.offset < FARTHEST_FIELD &&
           image_segment(t->image, t->image->got + (uint64_t)spot.offset);
}

static Held address_of(Tracker *t, Spot spot) {
    Held table = constant(t, spot.offset, spot.is_address);
    Held base = spot.base == NO_REGISTER ? nothing : t->now.in[spot.base];
    Held index = spot.index == NO_REGISTER ? nothing : t->now.in[spot.index];
    if (counts_from_got(t, spot, base))
        base = tracker_either(t, base, (Held){HELD_CONSTANT, .offset = (int64_t)t->image->got});
    bool is_indexed = spot.is_scaled || spot.index != NO_REGISTER;
    if (table.kind == HELD_NOTHING || base.kind == HELD_FRAME)
        return is_indexed ? sum(t, base, index, spot.offset) : displaced(t, base, (uint64_t)spot.offset);
    if (!is_indexed && spot.base == NO_REGISTER) return table;
    /* The compiler may fold the -1 of a[i - 1] into the address, which then lies just before the table. */
    Held next = made_from(t, (uint64_t)table.offset,
                          (Held){HELD_CONSTANT, .offset = table.offset + 2 * (int64_t)t->image->word});
    return sum(t, tracker_either(t, table, next), sum(t, base, index, 0), 0);
}

static StackSlot *find_slot(const Tracker *t, int64_t offset) {
    uint32_t index = map_get(&t->slot_at, (uint64_t)offset);
    return index ? &t->slots.at[index - 1] : NULL;
}

static uint32_t parameter_at(const Tracker *t, int64_t offset) {
    int64_t index = t->passing->argument_count + offset / t->image->word - 1;
    return FIRST_PARAMETER + (uint32_t)MIN(index, ARGUMENT_COUNT - 1);
}

static uint32_t slot_variable(Tracker *t, int64_t offset, bool reads, bool pushes) {
    offset = align_down(offset, t->image->word);
    if (offset > 0) return parameter_at(t, offset);
    if (offset == 0) {
        t->reads_return_address |= reads && held_equal(t->now.in[t->passing->stack_pointer], (Held){HELD_FRAME});
        return VARIABLE_UNSEEN;
    }
    if (!map_get(&t->slot_at, (uint64_t)offset)) {
        VEC_PUSH(t->arena, &t->slots, (StackSlot){offset, new_variable(t)});
        map_put(t->arena, &t->slot_at, (uint64_t)offset, t->slots.count);
    }
    StackSlot *slot = &t->slots.at[map_get(&t->slot_at, (uint64_t)offset) - 1];
    slot->is_read |= reads;
    slot->is_pushed |= pushes;
    return slot->variable;
}

static bool is_followed(Held pointer) {
    return pointer.kind != HELD_NOTHING && pointer.kind != HELD_PRODUCT && !is_unseen(pointer);
}

static Held slot_load(Tracker *t, int64_t offset, bool pops) {
    Held held = held_variable(slot_variable(t, offset, !pops, false));
    const StackSlot *slot = find_slot(t, offset);
    if (!slot || !slot->holds_got) return held;
    Held got = {HELD_CONSTANT, .offset = (int64_t)t->image->got};
    return slot->holds_other ? tracker_either(t, held, got) : got;
}

static void slot_store(Tracker *t, int64_t offset, Held held, bool pushes) {
    tracker_put(t, slot_variable(t, offset, false, pushes), held);
    t->replaces_return_address |= !offset && !pushes && held.kind != HELD_NOTHING;
    StackSlot *slot = find_slot(t, offset);
    bool is_got = held.kind == HELD_CONSTANT && (uint64_t)held.offset == t->image->got;
    if (slot) *(is_got ? &slot->holds_got : &slot->holds_other) = true;
}

static Held load(Tracker *t, Spot spot, bool pops) {
    Held pointer = address_of(t, spot);
    if (!is_followed(pointer)) return unseen;
    Held result = pointer.kind == HELD_FRAME ? nothing : held_variable(new_variable(t));
    for (unsigned at = 0; at < MIN(spot.size, WIDEST_ACCESS); at += t->image->word) {
        int64_t offset = displaced(t, pointer, at).offset;
        if (pointer.kind == HELD_FRAME)
            result = tracker_either(t, result, slot_load(t, offset, pops));
        else
            add_flow(t, FLOW_OF_LOAD, result.variable, pointer.variable, offset);
    }
    return result;
}

static void store(Tracker *t, Spot spot, Held held, bool pushes) {
    Held pointer = address_of(t, spot);
    if (!is_followed(pointer)) {
        tracker_put(t, VARIABLE_UNSEEN, held);
        return;
    }
    uint32_t variable = pointer.kind == HELD_FRAME ? 0 : tracker_variable(t, held);
    for (unsigned at = 0; at < MIN(spot.size, WIDEST_ACCESS); at += t->image->word) {
        int64_t offset = displaced(t, pointer, at).offset;
        if (pointer.kind == HELD_FRAME)
            slot_store(t, offset, held, pushes);
        else if (variable)
            add_flow(t, FLOW_OF_STORE, pointer.variable, variable, offset);
    }
}

Held tracker_read(Tracker *t, Spot spot) {
    switch (spot.kind) {
    case SPOT_UNSEEN: return unseen;
    case SPOT_REGISTER: return t->now.in[spot.base];
    case SPOT_CONSTANT: return constant(t, spot.offset, spot.is_address);
    case SPOT_MEMORY: return load(t, spot, false);
    case SPOT_ADDRESS: return address_of(t, spot);
    default: return nothing;
    }
}

static Held outcome(Tracker *t, const Motion *m) {
    if (m->kind == MOTION_RESTORE) return load(t, m->from, true);
    Held from = tracker_read(t, m->from);
    if (m->kind == MOTION_COPY || m->kind == MOTION_SAVE) return from;
    if (m->kind == MOTION_SCALE) return (Held){HELD_PRODUCT};
    Held to = tracker_read(t, m->to);
    if (m->kind == MOTION_CHOOSE) return tracker_either(t, to, from);
    uint64_t distance = (uint64_t)m->from.offset;
    if (m->from.kind == SPOT_CONSTANT && m->kind == MOTION_SUBTRACT) return displaced(t, to, -distance);
    if (m->from.kind == SPOT_CONSTANT && from.kind == HELD_NOTHING) return displaced(t, to, distance);
    /* After alloca or realignment, the stack pointer starts an area of its own, far below the rest of the frame. */
    if (to.kind == HELD_FRAME && m->to.kind == SPOT_REGISTER && m->to.base == t->passing->stack_pointer)
        return (Held){HELD_FRAME, .offset = -(int64_t)++t->stack_moves * STACK_MOVE};
    if (m->kind == MOTION_ADD) return sum(t, to, from, 0);
    return blurred(t, m->kind == MOTION_SUBTRACT ? to : tracker_either(t, to, from));
}

void tracker_apply(Tracker *t, const Motion *motion) {
    Held held = outcome(t, motion);
    if (motion->to.kind == SPOT_REGISTER)
        t->now.in[motion->to.base] = held;
    else if (motion->to.kind == SPOT_MEMORY)
        store(t, motion->to, held, motion->kind == MOTION_SAVE);
    else
        tracker_put(t, VARIABLE_UNSEEN, held);
}

void tracker_pass_stack(Tracker *t, Departure *departure, int64_t first) {
    enum { WIDEST_HOLE = 4 };
    unsigned word = t->image->word;
    Held rest = nothing;
    for (unsigned i = 0, hole = 0; i < MOST_STACK_ARGUMENTS && hole < WIDEST_HOLE; i++) {
        int64_t offset = first + (int64_t)i * word;
        if (first <= 0 && offset >= 0) break;
        const StackSlot *slot = find_slot(t, offset);
        if (slot && t->passing->pushes_arguments && slot->is_read && !slot->is_pushed) break;
        uint32_t variable = first > 0 ? parameter_at(t, offset) : slot ? slot->variable : VARIABLE_NOTHING;
        if (!variable && offset >= t->locals_escape_from) variable = VARIABLE_UNSEEN;
        hole = first > 0 || slot ? 0 : hole + 1;
        unsigned position = t->passing->argument_count + i;
        if (position < ARGUMENT_COUNT - 1)
            departure->arguments[position] = variable;
        else
            rest = tracker_either(t, rest, held_variable(variable));
    }
    departure->arguments[ARGUMENT_COUNT - 1] = tracker_variable(t, rest);
}

static void variable_escapes(Tracker *t, uint32_t variable) {
    tracker_put(t, VARIABLE_UNSEEN, held_variable(variable));
    tracker_put(t, variable, unseen);
}

void tracker_finish(Tracker *t) {
    VEC_EACH (slot, &t->slots)
        if (slot->offset + t->image->word > t->locals_escape_from) variable_escapes(t, slot->variable);
    if (t->parameters_escape_from == INT64_MAX) return;
    t->body.saves_context = t->reads_return_address && t->parameters_escape_from <= t->image->word;
    uint32_t first = parameter_at(t, MAX(t->parameters_escape_from, t->image->word));
    for (uint32_t variable = first; variable < FIRST_LOCAL; variable++) variable_escapes(t, variable);
}
