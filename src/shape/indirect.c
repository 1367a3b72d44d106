/* indirect.c: where an indirect jump goes: through a table, to a label whose address is taken, or out. */
#include "base/bits.h"
#include "shape/lists.h"
#include "shape/tracer.h"

enum {
    SLICE_ATTEMPTS = 4,
    MOST_TABLE_EDGES = 1 << 22, /* in one function */
    SHORTEST_TABLE = 3,
    FUNCTION_ALIGNMENT = 16,
};

typedef enum {
    TARGET_INVALID,
    TARGET_FUNCTION,
    TARGET_END,     /* of the function, where the cases that cannot happen point */
    TARGET_OUTSIDE, /* code that may be a cold part */
    TARGET_INSIDE,
} TargetKind;

static TargetKind classify(const Tracer *t, const IndirectJump *jump, uint64_t target) {
    const Atlas *atlas = t->atlas;
    if (tracer_at_home(t, target) && (target != t->entry || jump->table.bias)) return TARGET_INSIDE;
    if (target == t->limit) return TARGET_END;
    if (!atlas_region(atlas, target) || atlas_region(atlas, target)->holds_stubs) return TARGET_INVALID;
    const Extent *extent = atlas_extent(atlas, target);
    if (extent && extent == atlas_extent(atlas, t->trail.steps.at[jump->step].insn.address) &&
        target != extent->address)
        return TARGET_INSIDE;
    if (atlas_function(atlas, target))
        return jump->table.bias && atlas_is_weak_start(atlas, target) ? TARGET_OUTSIDE : TARGET_FUNCTION;
    if (!extent || !atlas_function(atlas, extent->address)) return TARGET_OUTSIDE;
    return atlas_is_weak_start(atlas, extent->address) && jump->table.compared ? TARGET_OUTSIDE : TARGET_INVALID;
}

static uint64_t entry_place(const TableJump *table, uint32_t index) {
    return table->table + (uint64_t)index * table->entry_size;
}

static uint64_t read_target(const Image *image, const TableJump *table, uint32_t index) {
    uint64_t entry;
    if (!image_read(image, entry_place(table, index), table->entry_size, &entry)) return 0;
    if (table->is_signed) entry = (uint64_t)sign_extend(entry, 8 * table->entry_size);
    return (entry + table->bias) & bits_mask(8 * image->word);
}

static void charge(Tracer *t, uint64_t edges) {
    t->table_edges += edges;
    if (t->table_edges > MOST_TABLE_EDGES) err_raise(ERR_BUDGET, "too many jump table entries");
}

/* A table's index is often known to be in range without a check. Then it ends at the first entry that makes no sense,
 * or where another table starts. A pointer biased by an element or two may also seem to start one. */
static uint32_t unbounded_count(const Tracer *t, const TableJump *table, uint32_t plausible) {
    bool relative_to_itself = table->bias == table->table;
    for (uint32_t i = 1; i < plausible; i++)
        if (map_get(&t->atlas->mentioned, entry_place(table, i)))
            if (relative_to_itself || plausible - i >= SHORTEST_TABLE) return i;
    return plausible;
}

/* With no extent to say, functions that are not found yet look like cases. Cases are seldom all aligned. */
static bool is_table_of_functions(const Tracer *t, const IndirectJump *jump, const U64Vec *targets) {
    const Frame *frame = &t->trail.steps.at[jump->step].frame;
    if (t->enclosed || jump->table.bias || !frame_is_empty(frame)) return false;
    bool all_aligned = true;
    VEC_EACH (target, targets) {
        if (classify(t, jump, *target) == TARGET_FUNCTION) return true;
        all_aligned &= *target % FUNCTION_ALIGNMENT == 0;
    }
    return frame->was_built || all_aligned;
}

/* Empty unless the table leads to this function's own code. */
static U64Vec read_table(Tracer *t, const IndirectJump *jump) {
    const TableJump *table = &jump->table;
    U64Vec targets = {0};
    uint32_t plausible = 0, first_own = UINT32_MAX;
    while (!table->most || targets.count < table->most) {
        uint64_t target = read_target(t->atlas->image, table, targets.count);
        TargetKind kind = classify(t, jump, target);
        if (kind == TARGET_INVALID || (kind == TARGET_FUNCTION && !table->compared)) break;
        if (kind != TARGET_FUNCTION && plausible == targets.count) plausible++;
        if (kind == TARGET_INSIDE || (kind == TARGET_OUTSIDE && table->bias)) first_own = MIN(first_own, targets.count);
        VEC_PUSH(t->arena, &targets, target);
        charge(t, 1);
        /* Reading on through every later table would be quadratic. */
        if (!table->compared && targets.count > SHORTEST_TABLE &&
            map_get(&t->atlas->mentioned, entry_place(table, targets.count - SHORTEST_TABLE)))
            break;
    }
    if (!table->compared || targets.count < table->most) targets.count = unbounded_count(t, table, plausible);
    return first_own < targets.count && !is_table_of_functions(t, jump, &targets) ? targets : (U64Vec){0};
}

static bool same_table(const TableJump *x, const TableJump *y) {
    return x->table == y->table && x->bias == y->bias && x->most == y->most && x->merged == y->merged &&
           x->reader == y->reader;
}

static U64Vec find_table(Tracer *t, IndirectJump *jump) {
    IndirectJump trial = {jump->step};
    for (unsigned attempt = 0; attempt < SLICE_ATTEMPTS; attempt++) {
        TableJump last = trial.table;
        if (!slice_table_jump(&t->trail, jump->step, attempt, &trial.table) || same_table(&trial.table, &last))
            continue;
        if (jump->is_table && same_table(&trial.table, &jump->table)) return jump->addresses;
        U64Vec targets = read_table(t, &trial);
        if (!targets.count) continue;
        jump->table = trial.table;
        return targets;
    }
    return jump->is_table ? jump->addresses : (U64Vec){0};
}

static bool is_switch_entry(const Tracer *t, uint64_t place) {
    VEC_EACH (jump, &t->jumps)
        if (jump->is_table && place >= jump->table.table && place < entry_place(&jump->table, jump->addresses.count))
            return true;
    return false;
}

static bool may_be_label(const Tracer *t, uint64_t address) {
    if (address == t->entry || atlas_function(t->atlas, address)) return false;
    const Extent *extent = tracer_at_home(t, address) ? NULL : atlas_extent(t->atlas, address);
    return tracer_at_home(t, address) || (extent && !atlas_function(t->atlas, extent->address));
}

/* Every label whose address the function's instructions or the file's data hold. */
static void add_labels(Tracer *t, bool with_switch_cases, U64Vec *labels) {
    const Atlas *atlas = t->atlas;
    if (t->labels_read_to < t->trail.steps.count) {
        for (; t->labels_read_to < t->trail.steps.count; t->labels_read_to++) {
            Pointer pointers[2];
            idiom_pointers(atlas->image, &t->trail.steps.at[t->labels_read_to], pointers);
            for (unsigned i = 0; i < COUNT_OF(pointers); i++)
                if (may_be_label(t, pointers[i].address)) VEC_PUSH(t->arena, &t->labels, pointers[i].address);
        }
        list_sort_unique(&t->labels);
    }
    VEC_EACH (label, &t->labels) VEC_PUSH(t->arena, labels, *label);
    for (uint32_t i = atlas_first_pointer(atlas, t->entry + 1); i < atlas->code_pointers.count; i++) {
        CodePointer pointer = atlas->code_pointers.at[i];
        if (pointer.target >= t->limit) break;
        charge(t, with_switch_cases ? 1 : 1 + t->jumps.count / 16);
        if (may_be_label(t, pointer.target) && (with_switch_cases || !is_switch_entry(t, pointer.place)))
            VEC_PUSH(t->arena, labels, pointer.target);
    }
    charge(t, labels->count);
    list_sort_unique(labels);
}

static void set_targets(Tracer *t, IndirectJump *jump, U64Vec addresses) {
    if (addresses.count == jump->addresses.count &&
        !memcmp(addresses.at, jump->addresses.at, addresses.count * sizeof addresses.at[0]))
        return;
    t->trail.steps.at[jump->step].end = END_SWITCH;
    jump->addresses = addresses;
    jump->targets = (U32Vec){0};
    VEC_EACH (address, &addresses) VEC_PUSH(t->arena, &jump->targets, tracer_reach(t, jump->step, *address, BY_TABLE));
}

void tracer_resolve(Tracer *t, IndirectJump *jump, bool settled) {
    const Image *image = t->atlas->image;
    Frame frame = t->trail.steps.at[jump->step].frame;
    jump->callee = atlas_slot_target(t->atlas, slice_target_slot(&t->trail, jump->step));
    U64Vec targets = jump->callee ? (U64Vec){0} : find_table(t, jump);
    if (targets.count && !jump->table.merged && image_is_constant(image, jump->table.table)) {
        jump->is_table = true;
        set_targets(t, jump, targets);
        return;
    }
    if (!settled) return;

    /* Without a frame, a jump is a tail call unless the function never had one and has labels. */
    bool may_leave = frame_is_empty(&frame) && !targets.count;
    bool has_labels = !jump->callee && (!may_leave || (!frame.was_built && t->enclosed));
    jump->is_table = false;
    if (has_labels) add_labels(t, !may_leave || !image->fixed_address, &targets);
    if (targets.count)
        set_targets(t, jump, targets);
    else if (may_leave || jump->callee)
        t->trail.steps.at[jump->step].end = END_TAIL_CALL;
}
