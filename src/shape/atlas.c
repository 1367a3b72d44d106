#include "shape/atlas.h"

#include "base/bits.h"
#include "base/sorted.h"
#include "facts/hints.h"
#include "facts/windows_prototypes.h"
#include "x86/runtime.h"

enum { LARGEST_HELPER = 256 }; /* bytes */

const Region *atlas_region(const Atlas *atlas, uint64_t address) {
    journal_ask(atlas->image->journal, ASK_PLACE, address, 0);
    uint32_t after = COUNT_UP_TO(&atlas->regions, code.address, address);
    const Region *region = after ? &atlas->regions.at[after - 1] : NULL;
    return region && address - region->code.address < region->code.size ? region : NULL;
}

Code atlas_code(const Atlas *atlas, uint64_t address) {
    journal_ask(atlas->image->journal, ASK_INSTRUCTION, address, 0);
    const Region *region = atlas_region(atlas, address);
    return region ? code_from(region->code, address) : (Code){address};
}

/* The first extent that ends after the address, or NULL. */
static const Extent *extent_from(const Atlas *atlas, uint64_t address) {
    uint32_t i = COUNT_UP_TO(&atlas->extents, end, address);
    return i < atlas->extents.count ? &atlas->extents.at[i] : NULL;
}

const Extent *atlas_extent(const Atlas *atlas, uint64_t address) {
    journal_ask(atlas->image->journal, ASK_PLACE, address, 0);
    const Extent *extent = extent_from(atlas, address);
    return extent && extent->address <= address ? extent : NULL;
}

uint64_t atlas_limit(const Atlas *atlas, uint64_t address) {
    const Extent *extent = extent_from(atlas, address);
    if (extent && extent->address <= address) return extent->end;
    uint64_t end = address + atlas_code(atlas, address).size;
    if (extent) end = MIN(end, extent->address);
    return end > address ? atlas_find_mark(atlas, MARK_START, true, address + 1, end) : address;
}

bool atlas_marked(const Atlas *atlas, Mark mark, uint64_t address) {
    const Region *region = atlas_region(atlas, address);
    return region && region_marked(atlas, region, mark, address);
}

typedef struct {
    uint64_t first, end;
} BitRange;

static BitRange bits_of(const Atlas *atlas, uint64_t address, uint64_t end) {
    const Region *region = atlas_region(atlas, address);
    if (!region || end <= address) return (BitRange){0};
    uint64_t first = region->first_bit + (address - region->code.address);
    return (BitRange){first, first + MIN(end - address, code_from(region->code, address).size)};
}

void atlas_mark(Atlas *atlas, Mark mark, uint64_t address, uint64_t end) {
    BitRange range = bits_of(atlas, address, end);
    for (uint64_t bit = range.first; bit < range.end; bit = bit / 64 * 64 + 64)
        atlas->marks[mark][bit / 64] |= bits_mask((unsigned)MIN(range.end - bit, 64)) << bit % 64;
}

void atlas_clear_marks(Atlas *atlas, Mark mark) { memset(atlas->marks[mark], 0, (atlas->code_size + 7) / 8); }

uint64_t atlas_find_mark(const Atlas *atlas, Mark mark, bool set, uint64_t address, uint64_t end) {
    BitRange range = bits_of(atlas, address, end);
    for (uint64_t bit = range.first; bit < range.end; bit = bit / 64 * 64 + 64) {
        uint64_t word = (set ? atlas->marks[mark][bit / 64] : ~atlas->marks[mark][bit / 64]) >> bit % 64;
        if (!word) continue;
        bit += trailing_zeros(word);
        return bit < range.end ? address + (bit - range.first) : end;
    }
    return end;
}

bool atlas_is_mentioned(const Atlas *atlas, uint64_t address) {
    journal_ask(atlas->image->journal, ASK_PLACE, address, 0);
    return map_get(&atlas->mentioned, address);
}

Function *atlas_function(const Atlas *atlas, uint64_t address) {
    journal_ask(atlas->image->journal, ASK_PLACE, address, 0);
    uint32_t number = map_get(&atlas->index, address);
    return number && atlas->functions.at[number - 1].evidence ? &atlas->functions.at[number - 1] : NULL;
}

bool atlas_is_weak_start(const Atlas *atlas, uint64_t address) {
    const Function *function = atlas_function(atlas, address);
    return function && !(function->evidence & STRONG_EVIDENCE);
}

static bool starts_with(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

/* Those of the C++ and other runtimes, which the C library's table does not hold. */
static bool is_runtime_no_return(const char *name) {
    static const char *const names[] = {
        "__cxa_bad_cast",        "__cxa_bad_typeid",   "__cxa_call_terminate",
        "__cxa_call_unexpected", "__cxa_pure_virtual", "__cxa_rethrow",
        "__cxa_throw",           "_Unwind_Resume",     "__cxa_throw_bad_array_new_length",
        "_ZSt9terminatev",       "__libc_start_main",  "_ZSt21__glibcxx_assert_failPKciS0_S0_",
        "__stack_chk_fail",      "__chk_fail",         "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) return true;
    return starts_with(name, "?_X") || starts_with(name, "?terminate@") ||
           (starts_with(name, "_ZSt") && starts_with(name + 4 + strspn(name + 4, "0123456789"), "__throw_"));
}

static Behaviour unknown_behaviour(const Image *image) {
    return (Behaviour){.traits = CALL_EXTERNAL | (image->word == 4 ? CALL_POPS_UNKNOWN : 0)};
}

static Behaviour helper_behaviour(RuntimeHelper helper) {
    return (Behaviour){RETURNS, runtime_helper_pops(helper), CALL_MUST_RETURN, .helper = helper};
}

static Behaviour import_behaviour(const Image *image, const Import *import, const Prototype *prototype) {
    RuntimeHelper helper = runtime_helper_at(image, import->address);
    if (helper) return helper_behaviour(helper);
    if (!strcmp(import->name, "error") || !strcmp(import->name, "error_at_line"))
        return (Behaviour){RETURNS_IF_ZERO, .traits = CALL_EXTERNAL};
    if ((prototype && prototype->no_return) || is_runtime_no_return(import->name))
        return (Behaviour){NEVER_RETURNS, .traits = CALL_EXTERNAL};
    if (!prototype) return unknown_behaviour(image);
    return (Behaviour){RETURNS, prototype->pops, CALL_EXTERNAL | CALL_MUST_RETURN};
}

void atlas_describe_imports(Atlas *atlas) {
    const Image *image = atlas->image;
    PlatformLibrary library = {atlas->arena, image->platform, image->word};
    Behaviour *next = atlas->import_behaviours = NEW(atlas->arena, Behaviour, image->imports.count);
    VEC_EACH (import, &image->imports)
        *next++ = import_behaviour(image, import, platform_prototype(&library, import->name));
}

static Behaviour outside_behaviour(const Atlas *atlas, uint64_t target) {
    const Import *import = image_import(atlas->image, target);
    return import ? atlas->import_behaviours[import - atlas->image->imports.at] : unknown_behaviour(atlas->image);
}

static uint64_t relocated_target(const Reloc *reloc) {
    if (!reloc) return 0;
    return reloc->kind == RELOC_ADDRESS ? reloc->target + (uint64_t)reloc->addend : 0;
}

uint64_t atlas_slot_target(const Atlas *atlas, uint64_t slot) {
    const Section *section = slot ? image_section(atlas->image, slot) : NULL;
    if (!section || section->role != SECTION_GOT) return 0;
    const Reloc *reloc = image_reloc(atlas->image, slot);
    uint64_t stored = 0;
    return reloc ? relocated_target(reloc) : image_read(atlas->image, slot, atlas->image->word, &stored) ? stored : 0;
}

static bool is_exported(const Image *image, uint64_t address) {
    const Symbol *symbol = image_symbol(image, address);
    return symbol && symbol->exported;
}

static bool is_import_stub(const Atlas *atlas, const Function *function, Stub stub) {
    return atlas_slot_target(atlas, stub.slot) && !is_exported(atlas->image, function->address) &&
           !atlas_extent(atlas, function->address);
}

static bool recognise_windows(const Atlas *atlas, const Region *region, Function *function) {
    uint64_t target = idiom_jump_table_entry(region->code, function->address);
    if (target && atlas_region(atlas, target) && !is_exported(atlas->image, function->address) &&
        !atlas->image->from_objects) {
        function->role = ROLE_STUB;
        function->forwards_to = target;
        function->forwards_in_file = true;
        return true;
    }

    uint64_t import =
        atlas_slot_target(atlas, idiom_delay_thunk(code_from(region->code, function->address), atlas->image->word));
    if (image_import(atlas->image, import) && atlas->image->format == FORMAT_PE) {
        function->role = ROLE_STUB;
        function->forwards_to = import;
        function->behaviour = outside_behaviour(atlas, import);
        return true;
    }
    const Extent *extent = atlas_extent(atlas, function->address);
    RuntimeHelper helper = extent && extent->end - extent->address > LARGEST_HELPER
                               ? HELPER_NONE
                               : runtime_helper_at(atlas->image, function->address);
    if (helper) function->behaviour = helper_behaviour(helper);
    return helper;
}

static void recognise(const Atlas *atlas, Function *function) {
    const Image *image = atlas->image;
    const Region *region = atlas_region(atlas, function->address);
    Code code = code_from(region->code, function->address);
    RegSet thunk = idiom_pc_thunk(code, image->word);
    if (thunk) {
        function->role = ROLE_PC_THUNK;
        function->behaviour = (Behaviour){.traits = CALL_GIVES_PC, .thunk = thunk};
        return;
    }
    /* Elsewhere, a lone jump through the GOT is a function that ends in a tail call. */
    bool is_windows = image->format == FORMAT_PE; /* whose stubs lie among its functions */
    if (image->platform == PLATFORM_WINDOWS && recognise_windows(atlas, region, function)) return;
    if (!region->holds_stubs && !is_windows && function->evidence & (BY_NAME | BY_UNWIND)) return;
    Stub stub = idiom_stub(image, code);
    const Reloc *reloc =
        stub.slot && (region->holds_stubs || (is_windows ? is_import_stub(atlas, function, stub) : stub.lazy))
            ? image_reloc(image, stub.slot)
            : NULL;
    if (!reloc || (reloc->kind != RELOC_ADDRESS && reloc->kind != RELOC_IFUNC)) return;
    function->role = ROLE_STUB;
    function->forwards_to = reloc->kind == RELOC_IFUNC ? reloc->target : relocated_target(reloc);
    function->behaviour = outside_behaviour(atlas, relocated_target(reloc));
    function->forwards_in_file = reloc->kind == RELOC_ADDRESS && atlas_region(atlas, function->forwards_to);
}

Function *atlas_add(Atlas *atlas, uint64_t address, Evidence evidence) {
    const Region *region = atlas_region(atlas, address);
    if (!region || (!(evidence & STRONG_EVIDENCE) && region_marked(atlas, region, MARK_INNER, address))) return NULL;
    uint32_t number = map_get(&atlas->index, address);
    if (!number) {
        Function fresh = {address, evidence};
        recognise(atlas, &fresh);
        VEC_PUSH(atlas->arena, &atlas->functions, fresh);
        map_put(atlas->arena, &atlas->index, address, number = atlas->functions.count);
    }
    Function *function = &atlas->functions.at[number - 1];
    function->evidence |= evidence;
    atlas_mark(atlas, MARK_START, address, address + 1);
    if (atlas->whole) atlas_want(atlas, function);
    return function;
}

void atlas_queue(Atlas *atlas, Function *function) {
    if (!function->queued) VEC_PUSH(atlas->arena, &atlas->queue, (uint32_t)(function - atlas->functions.at));
    function->queued = true;
}

void atlas_want(Atlas *atlas, Function *function) {
    if (function && !function->trace) atlas_queue(atlas, function);
}

void atlas_demote(Atlas *atlas, uint64_t address) {
    Function *function = atlas_function(atlas, address);
    if (function && function->evidence & STRONG_EVIDENCE) return;
    atlas_mark(atlas, MARK_INNER, address, address + 1);
    if (!function) return;
    function->evidence = 0;
    function->trace = NULL;
    uint64_t bit = bits_of(atlas, address, address + 1).first;
    atlas->marks[MARK_START][bit / 64] &= ~bit_at(bit % 64);
}

uint64_t atlas_through_stub(const Atlas *atlas, uint64_t address) {
    const Function *function = atlas_function(atlas, address);
    return function && function->role == ROLE_STUB ? function->forwards_to : address;
}

const Function *atlas_callee(const Atlas *atlas, uint64_t target) {
    const Function *function = target ? atlas_function(atlas, target) : NULL;
    if (function && function->forwards_in_file) function = atlas_function(atlas, function->forwards_to);
    return function && function->role != ROLE_STUB ? function : NULL;
}

static Behaviour found_behaviour(const Atlas *atlas, uint64_t target) {
    if (!target) return unknown_behaviour(atlas->image); /* raw code may have a function there */
    const Function *function = atlas_function(atlas, target);
    if (function && !function->forwards_in_file) return function->behaviour;
    if (function) {
        function = atlas_callee(atlas, target);
        return function ? function->behaviour : (Behaviour){RETURNS};
    }
    Code code = atlas_code(atlas, target);
    if (!code.size) return outside_behaviour(atlas, target);
    Function unseen = {target};
    recognise(atlas, &unseen);
    return unseen.behaviour;
}

Behaviour atlas_behaviour(const Atlas *atlas, uint64_t target) {
    journal_ask(atlas->image->journal, ASK_BEHAVIOUR, target, 0);
    Behaviour behaviour = found_behaviour(atlas, target);
    const Hints *hints = atlas->image->hints;
    if (hints && (hints_find(hints, HINT_NO_RETURN, target) ||
                  hints_find(hints, HINT_NO_RETURN, atlas_through_stub(atlas, target))))
        behaviour.fate = NEVER_RETURNS;
    return behaviour;
}

static uint32_t count_starts(const Atlas *atlas, uint64_t address, uint64_t end) {
    uint32_t count = 0;
    for (; (address = atlas_find_mark(atlas, MARK_START, true, address, end)) < end; address++) count++;
    return count;
}

uint32_t atlas_overlaps(const Atlas *atlas, const Trace *trace) {
    uint64_t start = trace->shape.address;
    uint32_t count = count_starts(atlas, start + 1, trace->end);
    VEC_EACH (block, &trace->shape.blocks)
        if (block->address < start || block->address >= trace->end)
            count += count_starts(atlas, block->address, block->address + block->size);
    VEC_EACH (address, &trace->entered) count -= atlas_is_weak_start(atlas, *address);
    return count;
}
