#include "shape/gaps.h"

#include "shape/tracer.h"

enum { SPARE_WORK = 4096, LEAST_WORK = 128, LONGEST_HEADER = 64, HEADER_ALIGNMENT = 8 };

typedef struct {
    uint64_t address, end;
    uint64_t limit;   /* what atlas_limit gives anywhere in it */
    bool starts_dead; /* it starts after a call that does not return, among functions that are aligned */
    TraceVec found;
    uint64_t steps;
} Gap;

typedef struct {
    const Atlas *atlas;
    VEC(Gap) gaps;
    Map dead_ends; /* the addresses at which such a gap would start */
} Probe;

static void mark_covered(Atlas *atlas) {
    atlas_clear_marks(atlas, MARK_COVERED);
    VEC_EACH (extent, &atlas->extents) atlas_mark(atlas, MARK_COVERED, extent->address, extent->end);
    VEC_EACH (function, &atlas->functions) {
        if (!function->trace) continue;
        atlas_mark(atlas, MARK_COVERED, function->address,
                   function->trace->failed ? function->trace->end : function->address + 1);
        const Extent *extent = atlas_extent(atlas, function->address);
        VEC_EACH (table, &function->trace->tables) atlas_mark(atlas, MARK_COVERED, table->address, table->end);
        VEC_EACH (block, &function->trace->shape.blocks)
            if (!extent || block->address < extent->address || block->address + block->size > extent->end)
                atlas_mark(atlas, MARK_COVERED, block->address, block->address + block->size);
    }
}

/* The compiler may not have known that a call does not return, and left code after it. */
static void note_dead_ends(Probe *probe, Arena *scratch) {
    const Atlas *atlas = probe->atlas;
    VEC_EACH (function, &atlas->functions) {
        if (!function->trace || function->address % FUNCTION_ALIGNMENT || atlas_extent(atlas, function->address) ||
            atlas_limit(atlas, function->address) % FUNCTION_ALIGNMENT)
            continue;
        VEC_EACH (block, &function->trace->shape.blocks)
            if (block->end == END_STOP && block->address >= function->address)
                map_put(scratch, &probe->dead_ends, block->address + block->size, 1);
    }
}

/* Dead code and cold parts go back into the function that they belong to. */
static bool jumps_into_other_code(const Atlas *atlas, const Trace *trace) {
    VEC_EACH (call, &trace->calls)
        if (call->is_tail && atlas_marked(atlas, MARK_COVERED, call->target) && !atlas_function(atlas, call->target))
            return true;
    return false;
}

/* As an instruction it would be arithmetic on a register that no convention passes, if anything. */
static bool starts_with_small_number(Code code) {
    uint32_t number = UINT32_MAX;
    if (code.size >= sizeof number) memcpy(&number, code.bytes, sizeof number);
    return code.address % sizeof number == 0 && number < 64;
}

/* GHC, for one, puts a header of data before each piece of code. Gives where the code starts, or 0. */
static uint64_t after_header(const Atlas *atlas, Code header) {
    uint64_t end = header.address + MIN(header.size, LONGEST_HEADER);
    for (uint64_t address = (header.address | (HEADER_ALIGNMENT - 1)) + 1; address <= end; address += HEADER_ALIGNMENT)
        if (atlas_marked(atlas, MARK_POINTED, address) || atlas_marked(atlas, MARK_MENTIONED, address)) return address;
    return 0;
}

static uint64_t after_function(const Trace *trace) {
    uint64_t end = trace->end;
    VEC_EACH (table, &trace->tables)
        if (table->address - end < FUNCTION_ALIGNMENT) end = table->end;
    return end;
}

/* Whether the first block ends in anything but bytes that are no instruction. */
static bool ends_as_code(const Trace *trace) {
    const CodeBlock *block = trace->shape.blocks.at;
    if (block->end == END_JUMP && block->edge_count) block += trace->shape.edges.at[block->first_edge];
    return block->size || block->end != END_UNRESOLVED;
}

/* What a false start runs into may be a true one, but to look again and again would be quadratic. */
static uint64_t after_false_start(const Atlas *atlas, Code code, const Trace *trace, bool may_look_again) {
    const CodeBlock *first = trace->shape.blocks.at;
    uint64_t start = ends_as_code(trace) ? 0 : after_header(atlas, code);
    return start ? start : may_look_again ? code.address + first->size : trace->end;
}

/* Most compilers put no data between functions but jump tables, so each starts where the padding after the last one
 * ends. */
static void probe_gap(void *context, Worker *worker, uint32_t index) {
    Probe *probe = context;
    const Atlas *atlas = probe->atlas;
    Gap *gap = &probe->gaps.at[index];
    Code code = atlas_code(atlas, gap->address);
    code.size = gap->end - gap->address;
    uint64_t budget = WORK_PER_BYTE * code.size + SPARE_WORK;
    for (;;) {
        code = code_from(code, idiom_skip_padding(code, atlas->image->word, true));
        if (!code.size || gap->steps > 2 * budget) return;
        if (image_reloc(atlas->image, code.address)) { /* no instruction starts with an address */
            code = code_from(code, code.address + sizeof(uint32_t));
            continue;
        }
        uint64_t start = starts_with_small_number(code) ? after_header(atlas, code) : 0;
        if (start) {
            code = code_from(code, start);
            continue;
        }
        arena_reset(&worker->scratch);
        Trace *trace = trace_probe(atlas, worker, (Extent){code.address, gap->limit},
                                   LEAST_WORK + budget - MIN(gap->steps, budget));
        gap->steps += trace->cost;
        bool is_dead = gap->starts_dead && !gap->found.count && code.address % FUNCTION_ALIGNMENT &&
                       !idiom_is_prologue(code, atlas->image->word);
        is_dead |= aligns_functions(atlas) && gap->end - gap->address == 1; /* a byte that assembly jumps over */
        bool rejected = is_dead || trace->implausible || atlas_marked(atlas, MARK_INNER, code.address) ||
                        jumps_into_other_code(atlas, trace);
        if (!rejected) VEC_PUSH(&worker->keep, &gap->found, trace);
        uint64_t end =
            rejected ? after_false_start(atlas, code, trace, gap->steps < budget / 2) : after_function(trace);
        code = code_from(code, MAX(end, code.address + 1));
    }
}

TraceVec gaps_probe(Atlas *atlas, Arena *scratch) {
    if (atlas_is_over_budget(atlas)) return (TraceVec){0};
    mark_covered(atlas);
    Probe probe = {atlas};
    note_dead_ends(&probe, scratch);
    VEC_EACH (region, &atlas->regions) {
        uint64_t address = region->code.address, end = address + region->code.size, limit = 0;
        while (!region->holds_stubs && (address = atlas_find_mark(atlas, MARK_COVERED, false, address, end)) < end) {
            if (address >= limit) limit = atlas_limit(atlas, address);
            Gap gap = {address, atlas_find_mark(atlas, MARK_COVERED, true, address, end), limit,
                       map_get(&probe.dead_ends, address)};
            VEC_PUSH(scratch, &probe.gaps, gap);
            address = gap.end;
        }
    }
    pool_run(atlas->pool, probe.gaps.count, probe_gap, &probe, NULL);
    TraceVec found = {0};
    VEC_EACH (gap, &probe.gaps) {
        atlas->steps_traced += gap->steps;
        VEC_EACH (trace, &gap->found) VEC_PUSH(scratch, &found, *trace);
    }
    return found;
}
