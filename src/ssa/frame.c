/* Decides which part of the frame is memory. We assume what C does: a pointer stays within the object that it came
 * from. An address that goes to a callee with a known reach makes an object of that size. Any other escape may be
 * the start of an object that runs to the top of the locals, or the middle of one that starts lower. */
#include "base/sorted.h"
#include "facts/signature.h"
#include "ir/uses.h"
#include "ssa/walk.h"

enum { FRAME_BOTTOM = -(1 << 30), FRAME_TOP = 1 << 30, RED_ZONE = 128, FARTHEST_ARGUMENT = 1 << 14 };

/* The first extent that ends above `offset`. */
static uint32_t first_above(const ExtentVec *extents, int32_t offset) { return COUNT_UP_TO(extents, high, offset); }

bool frame_is_memory(const Ssa *s, int32_t offset, unsigned size) {
    uint32_t i = first_above(&s->memory, offset);
    return i < s->memory.count && s->memory.at[i].low < offset + (int32_t)size;
}

/* Extents that overlap become one; those that only touch stay apart. */
static void add_memory(Ssa *s, int32_t low, int32_t high) {
    ExtentVec *memory = &s->memory;
    uint32_t first = first_above(memory, low), end = first;
    while (end < memory->count && memory->at[end].low < high) end++;
    if (end == first + 1 && memory->at[first].low <= low && high <= memory->at[first].high) return;
    if (end > first) {
        low = MIN(low, memory->at[first].low);
        high = MAX(high, memory->at[end - 1].high);
    }
    VEC_RESERVE(s->f->arena, memory, 1);
    memmove(&memory->at[first + 1], &memory->at[end], (memory->count - end) * sizeof(Extent));
    memory->count += first + 1 - end;
    memory->at[first] = (Extent){low, high};
    s->memory_grew = true;
}

void frame_give_up(Ssa *s) {
    add_memory(s, FRAME_BOTTOM, 0);
    if (s->report.arguments_escape >= 0) add_memory(s, 0, FRAME_TOP);
}

void ssa_fence(Ssa *s, int32_t offset, uint32_t size) {
    Extent object = {offset, offset + (int32_t)size};
    if (!s->fenced.count || object.high == VEC_LAST(&s->fenced).low) VEC_PUSH(s->f->arena, &s->fenced, object);
}

/* The start of one object is also the end of the next, which then joins it if it may be meant. */
static bool escapes_within_fence(Ssa *s, int32_t offset, ArgumentReach reach) {
    VEC_EACH (object, &s->fenced) {
        if (offset < object->low || offset >= object->high) continue;
        bool has_next = offset == object->low && object < &VEC_LAST(&s->fenced);
        bool joins = has_next && (reach.low < 0 || frame_is_memory(s, offset - 1, 1));
        add_memory(s, object[joins].low, object->high);
        return true;
    }
    return false;
}

static void note_escape(Ssa *s, int32_t offset, ArgumentReach reach) {
    if (escapes_within_fence(s, offset, reach)) return;
    /* No argument lies so far up: this is the base of a local array whose index is far below zero. */
    if (offset > FARTHEST_ARGUMENT) {
        offset = -1;
        reach = (ArgumentReach){.low = -1};
    }
    int32_t low = offset + MIN(reach.low, 0), high = offset + MAX(reach.high, 1);
    if (offset < 0) {
        if (!reach.bounded && reach.low < 0) s->falls_from = MIN(s->falls_from, offset);
        add_memory(s, reach.bounded ? low : offset, reach.bounded ? MIN(high, 0) : 0);
        return;
    }
    int32_t home = s->source->home;
    if (offset < home) {
        add_memory(s, reach.bounded || reach.low >= 0 ? MAX(low, 0) : 0, reach.bounded ? MIN(high, home) : home);
        return;
    }
    SsaReport *report = &s->report;
    bool first = report->arguments_escape < 0, bounded = reach.bounded && (first || report->arguments_reach);
    report->arguments_escape = first ? offset : MIN(report->arguments_escape, offset);
    report->arguments_reach = bounded ? MAX(report->arguments_reach, (uint32_t)high) : 0;
    add_memory(s, reach.bounded ? MAX(low, 0) : 0, reach.bounded ? high : FRAME_TOP);
}

void frame_note_argument(Ssa *s, Ref call, uint32_t index, Ref address, bool result_used) {
    const SsaSource *source = s->source;
    ArgumentReach reach = source->reach ? source->reach(source->context, call, index) : (ArgumentReach){0};
    reach.bounded &= !(reach.returned && result_used);
    s->lowest_argument = MIN(s->lowest_argument, ir_offset(s->f, address));
    note_escape(s, ir_offset(s->f, address), reach);
}

/* The offset from which all locals are memory, or 0. */
static int32_t open_from(const Ssa *s) {
    uint32_t i = first_above(&s->memory, -1);
    return i < s->memory.count && s->memory.at[i].low < 0 ? s->memory.at[i].low : 0;
}

static void note_use(Ssa *s, const PointerUseSite *use, const uint32_t *use_counts) {
    int32_t offset = ir_offset(s->f, use->base);
    switch (use->kind) {
    case USE_LOAD:
    case USE_STORE:
        if (offset >= 0 || offset + (int32_t)use->size <= 0) add_memory(s, offset, offset + (int32_t)use->size);
        break;
    case USE_ARGUMENT: frame_note_argument(s, use->user, use->index, use->base, use_counts[use->user]); break;
    case USE_COMPARED: break;
    default: note_escape(s, offset < 0 ? offset + use->behind : offset, (ArgumentReach){.low = use->backward ? -1 : 0});
    }
}

/* An address that is only compared is an end of the open object, wherever it lies, or else an object's identity. */
static void note_comparison(Ssa *s, int32_t offset) {
    if (!open_from(s))
        note_escape(s, offset, (ArgumentReach){.bounded = true});
    else if (offset < 0 && !frame_is_memory(s, offset, 1))
        add_memory(s, offset, 0);
}

static int by_offset_down(const void *x, const void *y) {
    const FrameAccess *first = x, *second = y;
    return COMPARE(second->offset + second->size, first->offset + first->size);
}

/* A pointer that walks down is taken not to pass the start of another object: an aligned address well below its own,
 * which goes to a call, and under which lie slots of several sizes, as no array has. */
static bool may_walk_to_bottom(Ssa *s) {
    enum { LEAST_DISTANCE = 32 };
    int32_t start = s->lowest_argument;
    if (!s->falls_from) return false;
    if (start > s->falls_from - LEAST_DISTANCE || start % 8) return true;
    unsigned sizes = 0;
    VEC_EACH (access, &s->report.accesses)
        if (access->offset < start && access->is_store && !access->is_push && access->size <= 8) sizes |= access->size;
    if (!(sizes & (sizes - 1))) return true;
    add_memory(s, start, 0);
    return false;
}

/* Below the lowest escaped address, a slot that is both written and read is a variable. One that is only written, or
 * only read, must have its other accesses through a pointer, so the open object includes it. If a pointer walks down,
 * it includes them all, as far as the pushed arguments. Gives the offset under which the frame is known to belong to
 * something else. */
static int32_t extend_downward(Ssa *s, bool walks_down) {
    int32_t from = open_from(s);
    VEC(FrameAccess) below = {0};
    VEC_EACH (access, &s->report.accesses)
        if (access->offset < from) VEC_PUSH(s->arena, &below, *access);
    VEC_SORT(&below, by_offset_down);
    for (uint32_t i = 0; i < below.count;) {
        int32_t low = below.at[i].offset, high = low + below.at[i].size;
        bool stored = false, loaded = false, moved = false;
        for (; i < below.count && below.at[i].offset + below.at[i].size > low; i++) {
            const FrameAccess *access = &below.at[i];
            low = MIN(low, access->offset);
            stored |= access->is_store;
            moved |= access->is_store && (!access->is_push || ssa_is_bookkeeping(s, access->value));
            loaded |= !access->is_store && ir_op(s->f, access->value) != OP_UNDEF;
        }
        if (high <= from && stored && (!moved || (loaded && !walks_down))) return high;
        add_memory(s, from = low, 0);
    }
    if (walks_down) add_memory(s, FRAME_BOTTOM, 0);
    return FRAME_BOTTOM;
}

/* What the function touches or names of one extent, which may have no bounds of its own. */
static Extent used_part(const Ssa *s, Extent extent, const PointerUseVec *uses) {
    Extent used = {FRAME_TOP, FRAME_BOTTOM};
    VEC_EACH (use, uses) {
        int32_t offset = ir_offset(s->f, use->base);
        if (offset >= extent.low && offset < extent.high)
            used = (Extent){MIN(used.low, offset), MAX(used.high, offset + (int32_t)use->size)};
    }
    return used;
}

/* The open object takes in the unused stack on both sides, up to the saved registers and down to the next variable. */
static Extent open_object(const Ssa *s, Extent extent, int32_t floor, const PointerUseVec *uses) {
    Extent used = used_part(s, extent, uses);
    if (used.low > used.high) return used;
    int32_t high = 0, lowest = MIN(used.low, s->lowest_stack);
    VEC_EACH (access, &s->report.accesses) {
        lowest = MIN(lowest, access->offset);
        if (access->is_store && ir_op(s->f, access->value) == OP_GUARD && access->offset >= used.high &&
            access->offset > used.low)
            high = MIN(high, access->offset);
    }
    /* A function that calls nothing may keep its locals under the stack pointer. */
    if (lowest < s->lowest_stack || !s->f->calls.count)
        lowest = MIN(lowest, s->lowest_stack - RED_ZONE * (s->f->word == 8));
    return (Extent){MIN(used.low, MAX(floor, extent.low == FRAME_BOTTOM ? lowest : MIN(lowest, extent.low))), high};
}

/* A struct that starts between two words could have no member for the words within it. */
static int32_t aligned_start(const Func *f, Extent object, int32_t least, const PointerUseVec *uses) {
    int32_t aligned = (int32_t)align_down(object.low, f->word);
    VEC_EACH (use, uses) {
        if (aligned == object.low || aligned < least) break;
        int32_t offset = use->size == f->word ? ir_offset(f, use->base) : FRAME_TOP;
        if (offset >= object.low && offset < object.high && offset % (int32_t)f->word == 0) return aligned;
    }
    return object.low;
}

static void set_objects(Ssa *s, int32_t floor, const PointerUseVec *uses) {
    Func *f = s->f;
    f->frame.count = 0;
    VEC_EACH (extent, &s->memory) {
        Extent object = *extent;
        if (object.high == 0) {
            if (extent > s->memory.at) floor = MAX(floor, extent[-1].high);
            object = open_object(s, object, floor, uses);
            object.low = aligned_start(f, object, extent > s->memory.at ? extent[-1].high : FRAME_BOTTOM, uses);
        } else if (object.high == FRAME_TOP) {
            object.high = MAX(used_part(s, object, uses).high, (int32_t)f->word);
        }
        if (object.low < object.high)
            VEC_PUSH(f->arena, &f->frame, (FrameObject){object.low, (uint32_t)(object.high - object.low)});
    }
}

static bool calls_setjmp(const Func *f) {
    VEC_EACH (call, &f->calls)
        if (call->signature && call->signature->returns_twice) return true;
    return false;
}

/* After a longjmp, the code finds in each slot whatever was stored there last. */
static void keep_slots_in_memory(Ssa *s) {
    VEC_EACH (access, &s->report.accesses)
        if (access->is_store && access->offset < 0 && !access->is_push && !ssa_is_bookkeeping(s, access->value))
            add_memory(s, access->offset, access->offset + access->size);
}

void frame_analyse(Ssa *s) {
    Func *f = s->f;
    const uint32_t *use_counts = s->mentions_frame ? ir_count_uses(f, s->arena) : NULL;
    PointerUseVec uses = use_counts ? ir_frame_uses(f, use_counts, s->arena) : (PointerUseVec){0};
    bool is_one_object = f->returns_twice && !calls_setjmp(f); /* what resumes it knows the frame's layout */
    if (is_one_object) add_memory(s, -1, 0);
    VEC_EACH (use, &uses) note_use(s, use, use_counts);
    VEC_EACH (use, &uses)
        if (use->kind == USE_COMPARED) note_comparison(s, ir_offset(f, use->base));
    int32_t floor = open_from(s) ? extend_downward(s, is_one_object || may_walk_to_bottom(s)) : FRAME_BOTTOM;
    if (f->returns_twice) keep_slots_in_memory(s);
    set_objects(s, floor, &uses);
}
