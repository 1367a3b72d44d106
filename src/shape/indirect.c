/* indirect.c: where an indirect jump goes: through a table, to a label whose address is taken, or out. */
#include "base/bits.h"
#include "facts/hints.h"
#include "shape/lists.h"
#include "shape/tracer.h"

enum {
    SLICE_ATTEMPTS = 4,
    MOST_TABLE_EDGES = 1 << 22, /* in one function */
    SHORTEST_TABLE = 4,
    PROLOGUE_SEARCH = 2048,   /* bytes */
    LABEL_TABLE_STRIDE = 256, /* the most bytes between two labels in one table of structs or cold labels */
    FARTHEST_LABEL = 1 << 18, /* bytes from the entry, where the function's end is not known */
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
    if (tracer_at_home(t, jump->table.table) && target - jump->table.table < sizeof(uint32_t)) return TARGET_INVALID;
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
    bool may_be_cold = atlas_is_weak_start(atlas, extent->address) && (jump->table.compared || target < t->entry);
    return may_be_cold ? TARGET_OUTSIDE : TARGET_INVALID;
}

static uint64_t entry_place(const TableJump *table, uint32_t index) {
    return table->table + (uint64_t)index * table->entry_size;
}

static uint64_t read_target(const Image *image, const TableJump *table, uint32_t index) {
    bool is_relative = table->bias == table->table && table->is_signed && table->entry_size == sizeof(int32_t);
    if (!table->second_table && (is_relative || (!table->bias && table->entry_size == image->word)))
        journal_ask(image->journal, is_relative ? ASK_RELATIVE_ENTRY : ASK_ENTRY, table->table, index);
    uint64_t entry;
    if (!image_read(image, entry_place(table, index), table->entry_size, &entry)) return 0;
    uint32_t size = table->second_table ? table->second_entry_size : table->entry_size;
    if (table->second_table && !image_read(image, table->second_table + entry * size, size, &entry)) return 0;
    if (table->is_signed) entry = (uint64_t)sign_extend(entry, 8 * size);
    return (entry + table->bias) & bits_mask(8 * image->word);
}

/* Gives whether that much work may be done. */
static bool charge(Tracer *t, uint64_t edges) {
    t->table_edges += edges;
    if (!tracer_may_work(t)) return false;
    if (t->table_edges > MOST_TABLE_EDGES) err_raise(ERR_BUDGET, "too many jump table entries");
    return true;
}

static bool prologue_between(const Tracer *t, uint64_t address, uint64_t end) {
    address = MAX(address, t->entry) + 1;
    for (end = MIN(end, address + PROLOGUE_SEARCH); address <= end; address++)
        if (idiom_is_prologue(code_from(t->region->code, address), t->atlas->image->word)) return true;
    return false;
}

/* Whether entry `index`, which is `target`, is in truth the first of another table. To cut a table short is a fault,
 * while to read too far mostly adds edges that are never taken, so this asks for good evidence. */
static bool starts_another_table(const Tracer *t, const TableJump *table, uint32_t index, uint64_t target,
                                 uint64_t highest) {
    TableJump other = *table;
    other.table = entry_place(table, index);
    if (!index || !atlas_is_mentioned(t->atlas, other.table)) return false;
    if (tracer_at_home(t, table->bias)) return true; /* differences of labels: any small number would make sense */
    bool relative_to_itself = table->bias == table->table;
    if (relative_to_itself) other.bias = other.table;
    for (uint32_t i = 0; i < SHORTEST_TABLE; i++)
        if (!atlas_region(t->atlas, read_target(t->atlas->image, &other, i))) return false;
    if (relative_to_itself || !tracer_at_home(t, target)) return true;
    /* Where the function's end is not known, a later function's cases or a table of functions may follow. But on i386
     * an offset in a large frame looks like a mention of the tables of labels that lie just below the GOT. */
    bool is_doubtful = t->atlas->image->word == 4 && image_reloc(t->atlas->image, other.table);
    if (!t->enclosed && target > highest &&
        (!is_doubtful || target % FUNCTION_ALIGNMENT == 0 || prologue_between(t, highest, target)))
        return true;
    /* Tables of labels may overlap, but those of switches do not. */
    VEC_EACH (jump, &t->jumps)
        if (jump->is_table && jump->table.table == other.table && (jump->table.compared || table->bias)) return true;
    return false;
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
    return frame->was_built || all_aligned || targets->count == 1;
}

/* Empty unless the table leads to this function's own code. A comparison gives the number of entries. But an index
 * is often known to be in range without one, and then the table ends at the first entry that makes no sense. */
static U64Vec read_entries(Tracer *t, const IndirectJump *jump) {
    const TableJump *table = &jump->table;
    U64Vec targets = {0};
    uint64_t highest = 0;
    uint32_t sure = 0;
    bool has_own = false;
    while (!table->most || targets.count < table->most) {
        if (!charge(t, 1)) return (U64Vec){0};
        uint64_t target = read_target(t->atlas->image, table, targets.count);
        TargetKind kind = classify(t, jump, target);
        if (kind == TARGET_INVALID) break;
        if (!table->compared && starts_another_table(t, table, targets.count, target, highest)) break;
        /* What seems a function is a cold part, perhaps an empty one, if the function's own cases go on after it. */
        if (kind != TARGET_FUNCTION || table->compared) sure = targets.count + 1;
        has_own |= kind == TARGET_INSIDE || (kind == TARGET_OUTSIDE && table->bias);
        if (tracer_at_home(t, target)) highest = MAX(highest, target);
        VEC_PUSH(t->arena, &targets, target);
    }
    targets.count = sure;
    bool complete = !table->compared || targets.count == table->most;
    return has_own && complete && !is_table_of_functions(t, jump, &targets) ? targets : (U64Vec){0};
}

static U64Vec read_table(Tracer *t, IndirectJump jump) {
    U64Vec targets = read_entries(t, &jump);
    if (targets.count || !jump.table.compared) return targets;
    jump.table.compared = false; /* the comparison was the program's own, and allows more than can happen */
    return read_entries(t, &jump);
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
        if (jump->is_table && jump->table.compared && same_table(&trial.table, &jump->table)) return jump->addresses;
        U64Vec targets = read_table(t, trial);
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
    if (tracer_at_home(t, address)) return t->enclosed || address - t->entry < FARTHEST_LABEL;
    const Extent *extent = atlas_extent(t->atlas, address);
    return extent && !atlas_function(t->atlas, extent->address);
}

static bool refers_near(const U64Vec *referred, uint32_t *cursor, uint64_t place, uint64_t last_accepted) {
    while (*cursor < referred->count && referred->at[*cursor] <= place) ++*cursor;
    uint64_t anchor = MAX(last_accepted, *cursor ? referred->at[*cursor - 1] : 0);
    return anchor && place - anchor <= LABEL_TABLE_STRIDE;
}

static int compare_places(const void *a, const void *b) {
    return COMPARE(((const CodePointer *)a)->place, ((const CodePointer *)b)->place);
}

/* Finds the labels whose addresses the function's instructions or the file's data hold. At a fixed address any number
 * may look like one, and with no extent so may any later function; then the data must be a table that it refers to. */
static void find_labels(Tracer *t) {
    const Atlas *atlas = t->atlas;
    const Image *image = atlas->image;
    if (t->labels_are_current) return;
    t->labels_are_current = true;
    journal_ask(image->journal, ASK_LABELS, 0, 0);
    U64Vec referred = {0};
    t->labels.count = 0;
    uint64_t end = t->enclosed ? t->limit : MIN(t->limit, t->entry + FARTHEST_LABEL);
    uint32_t first = atlas_first_pointer(atlas, t->entry + 1), cursor = 0;
    CodePointerVec held = {.count = atlas_first_pointer(atlas, MAX(end, t->entry + 1)) - first};
    if (!charge(t, held.count)) return;
    VEC_EACH (step, &t->trail.steps) {
        Pointer pointers[2];
        idiom_pointers(image, step, pointers);
        for (unsigned i = 0; i < COUNT_OF(pointers); i++) {
            if (pointers[i].address <= image->base) continue;
            VEC_PUSH(t->arena, &referred, pointers[i].address);
            if (!step->insn.flags_written && may_be_label(t, pointers[i].address))
                VEC_PUSH(t->arena, &t->labels, (CodePointer){pointers[i].address});
        }
        if (step->insn.displacement > (int64_t)image->base) VEC_PUSH(t->arena, &referred, step->insn.displacement);
        if (step->insn.displacement && image->word == 4 && step->insn.index)
            VEC_PUSH(t->arena, &referred, image->got + (uint64_t)step->insn.displacement);
    }
    list_sort_unique(&referred);

    if (held.count) held.at = COPY(t->arena, atlas->code_pointers.at + first, held.count);
    VEC_SORT(&held, compare_places);
    uint64_t last_accepted = 0, highest = t->entry;
    bool in_foreign_table = false;
    VEC_EACH (pointer, &held) {
        bool is_near = refers_near(&referred, &cursor, pointer->place, last_accepted);
        if (!is_near && (image->fixed_address || !t->enclosed)) continue;
        bool is_referred = cursor && referred.count && referred.at[cursor - 1] == pointer->place;
        if (!t->enclosed && !is_referred && pointer->target > highest && atlas_is_mentioned(atlas, pointer->place))
            in_foreign_table = true;
        in_foreign_table &= !is_referred;
        if (in_foreign_table) continue;
        last_accepted = pointer->place;
        highest = MAX(highest, pointer->target);
        if (may_be_label(t, pointer->target)) VEC_PUSH(t->arena, &t->labels, *pointer);
    }
}

/* An interpreter may choose among several tables of labels. Then only the label itself says where a jump goes. */
static bool may_use_other_table(Tracer *t, const TableJump *table, uint32_t count) {
    if (!table->table_may_vary || table->bias) return false;
    find_labels(t);
    if (!charge(t, t->labels.count)) return true;
    VEC_EACH (label, &t->labels) {
        if (!label->place || label->place == table->table) continue;
        if (label->place < table->table || label->place >= entry_place(table, count)) return true;
        /* The other may follow directly, and have been read as more of this one. */
        if (atlas_is_mentioned(t->atlas, label->place)) return true;
    }
    return false;
}

static void add_labels(Tracer *t, bool with_switch_cases, U64Vec *targets) {
    if (t->mode == TRACE_PROBE && t->implausible) return;
    find_labels(t);
    if (!charge(t, (uint64_t)t->labels.count * (with_switch_cases ? 1 : 1 + t->jumps.count / 16))) return;
    VEC_EACH (label, &t->labels)
        if (with_switch_cases || !is_switch_entry(t, label->place)) VEC_PUSH(t->arena, targets, label->target);
    list_sort_unique(targets);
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

/* The table that the jump reads, as far as its entries are among the targets, if that covers them all. */
static U64Vec noted_table(Tracer *t, IndirectJump *jump, const U64Vec *noted) {
    for (unsigned attempt = 0; attempt < SLICE_ATTEMPTS; attempt++) {
        if (!slice_table_jump(&t->trail, jump->step, attempt, &jump->table) || jump->table.merged) continue;
        Map is_noted = {0};
        VEC_EACH (target, noted) map_put(t->arena, &is_noted, *target, 1);
        U64Vec entries = {0};
        uint32_t missing = noted->count;
        while (!jump->table.compared || entries.count < jump->table.most) {
            uint64_t target = read_target(t->atlas->image, &jump->table, entries.count);
            if (!map_get(&is_noted, target) || !charge(t, 1)) break;
            missing -= map_get(&is_noted, target) == 1;
            map_put(t->arena, &is_noted, target, 2);
            VEC_PUSH(t->arena, &entries, target);
        }
        /* A table of addresses may be changed while the program runs, and then only its labels are certain. */
        if (!missing && (jump->table.bias || image_is_constant(t->atlas->image, jump->table.table))) return entries;
    }
    return (U64Vec){0};
}

static void follow_note(Tracer *t, IndirectJump *jump, const Hint *hint) {
    if (!hint->numbers.count) t->trail.steps.at[jump->step].end = END_TAIL_CALL;
    if (!hint->numbers.count || jump->addresses.count) return;
    U64Vec noted = {COPY(t->arena, hint->numbers.at, hint->numbers.count), hint->numbers.count};
    list_sort_unique(&noted);
    U64Vec entries = noted_table(t, jump, &noted);
    jump->is_table = entries.count;
    set_targets(t, jump, entries.count ? entries : noted);
}

void tracer_resolve(Tracer *t, IndirectJump *jump, bool settled) {
    const Hint *hint = hints_find(t->atlas->image->hints, HINT_JUMP, t->trail.steps.at[jump->step].insn.address);
    if (hint) {
        follow_note(t, jump, hint);
        return;
    }
    if (jump->is_landing || !tracer_may_work(t)) return;
    const Image *image = t->atlas->image;
    Frame frame = t->trail.steps.at[jump->step].frame;
    jump->callee = atlas_slot_target(t->atlas, slice_target_slot(&t->trail, jump->step));
    U64Vec targets = jump->callee ? (U64Vec){0} : find_table(t, jump);
    /* Raw code has no constants, but nobody rewrites a switch's table. */
    bool is_fixed = image->format == FORMAT_RAW || image_is_constant(image, jump->table.table);
    if (targets.count && !jump->table.merged && is_fixed &&
        !(settled && may_use_other_table(t, &jump->table, targets.count))) {
        jump->is_table = true;
        set_targets(t, jump, targets);
        return;
    }
    if (!settled || !tracer_may_work(t)) return;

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
