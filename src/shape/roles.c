#include "shape/roles.h"

#include "shape/discover.h"
#include "x86/start_up.h"
#include "x86/windows_start.h"

/* Generous sizes in bytes, of one piece of glue and of all that crtbegin.o holds. */
enum { LARGEST_GLUE = 160, LARGEST_CRTBEGIN = 512 };

static uint64_t entry_point(const Image *image) {
    VEC_EACH (entry, &image->entries)
        if (entry->kind == ENTRY_START) return entry->address;
    return 0;
}

uint64_t shape_find_main(const Image *image) {
    uint64_t entry = entry_point(image);
    if (image->format == FORMAT_PE) return entry ? windows_find_main(image, entry).address : 0;
    if (!entry && !image->from_objects) return 0;
    VEC_EACH (symbol, &image->symbols)
        if (symbol->kind == SYMBOL_FUNCTION && !strcmp(symbol->name, "main")) return symbol->address;
    return entry ? start_up_arguments(image, entry).main : 0;
}

static void set_role(Atlas *atlas, uint64_t address, FunctionRole role) {
    Function *function = atlas_function(atlas, address);
    if (function && function->role == ROLE_ORDINARY) function->role = role;
}

/* Empty if the function is too large to be glue. */
static Code glue_code(const Atlas *atlas, const Function *function) {
    Code code = atlas_code(atlas, function->address);
    uint64_t size = function->trace ? function->trace->end - function->address : 0;
    code.size = size <= LARGEST_GLUE ? MIN(code.size, size) : 0;
    return code;
}

static void mark_by_name(Atlas *atlas) {
    static const char *const names[] = {
        "__do_global_ctors_aux",   "__do_global_dtors_aux", "__libc_csu_fini", "__libc_csu_init",
        "_dl_relocate_static_pie", "deregister_tm_clones",  "frame_dummy",     "register_tm_clones",
    };
    VEC_EACH (symbol, &atlas->image->symbols)
        for (size_t i = 0; i < COUNT_OF(names) && symbol->kind == SYMBOL_FUNCTION; i++)
            if (!strcmp(symbol->name, names[i])) set_role(atlas, symbol->address, ROLE_START_UP);
}

/* The i386 entry point keeps a thunk within its own bounds; it is no function of its own. */
static void drop_inner_thunk(Atlas *atlas, const Function *start) {
    const Trace *trace = start->trace;
    VEC_EACH (call, &trace->calls) {
        Function *thunk = atlas_function(atlas, call->target);
        if (thunk && thunk->role == ROLE_PC_THUNK && !(thunk->evidence & (BY_NAME | BY_UNWIND)) &&
            thunk->address - trace->end <= 1)
            thunk->is_hidden = true;
    }
}

/* crt1.o holds the entry point and, for a program at a fixed address, an empty _dl_relocate_static_pie after it. */
static void mark_crt1(Atlas *atlas, uint64_t entry) {
    StartArguments arguments = start_up_arguments(atlas->image, entry);
    const Function *start = atlas_function(atlas, entry);
    if (!arguments.main || !start || !start->trace) return;
    set_role(atlas, entry, ROLE_START_UP);
    set_role(atlas, arguments.init, ROLE_START_UP);
    set_role(atlas, arguments.fini, ROLE_START_UP);
    drop_inner_thunk(atlas, start);
    const Function *next = start;
    do {
        next = atlas_function(atlas, atlas_find_mark(atlas, MARK_START, true, next->address + 1, entry + LARGEST_GLUE));
    } while (next && next->is_hidden);
    if (!next || !next->trace || !atlas->image->fixed_address) return;
    Code code = glue_code(atlas, next);
    bool is_unused = !(next->evidence & STRONG_EVIDENCE) && !atlas_marked(atlas, MARK_POINTED, next->address);
    if (is_unused && code.size && !next->trace->calls.count && start_up_only_calls(code, atlas->image->word))
        set_role(atlas, next->address, ROLE_START_UP);
}

/* crtbegin.o holds, in this order, deregister_tm_clones, register_tm_clones, __do_global_dtors_aux, which is a
 * destructor that calls the first, and frame_dummy, which is a constructor that goes on to the second. */
static void mark_crtbegin(Atlas *atlas, const Function *destructor) {
    Code code = glue_code(atlas, destructor);
    if (!code.size || !start_up_runs_once(code, atlas->image->word)) return;
    uint64_t first = 0;
    VEC_EACH (call, &destructor->trace->calls) {
        const Function *callee = atlas_function(atlas, call->target);
        if (callee && callee->role != ROLE_PC_THUNK && callee->role != ROLE_STUB &&
            destructor->address - callee->address < LARGEST_CRTBEGIN)
            first = callee->address;
    }
    uint64_t last = atlas_find_mark(atlas, MARK_START, true, code.address + 1, code.address + LARGEST_CRTBEGIN);
    const Function *constructor = atlas_function(atlas, last);
    if (!first || !constructor || !constructor->trace || !atlas_marked(atlas, MARK_POINTED, last)) return;
    bool registers_clones = false;
    VEC_EACH (call, &constructor->trace->calls) registers_clones |= call->target > first && call->target < code.address;
    for (uint64_t address = first; registers_clones && address <= last; address++)
        set_role(atlas, address, ROLE_START_UP);
}

static bool is_in_section(const Image *image, uint64_t address, const char *name) {
    const Section *section = image_section(image, address);
    return section && section->name && !strcmp(section->name, name);
}

/* The linker can be told to use any function for these two. Those from crti.o make no direct call but of a stub. */
static bool is_default_init_or_fini(const Atlas *atlas, const Function *function) {
    const Image *image = atlas->image;
    if (is_in_section(image, function->address, ".init") || is_in_section(image, function->address, ".fini"))
        return true;
    return !is_in_section(image, function->address, ".text") && !atlas_extent(atlas, function->address) &&
           glue_code(atlas, function).size;
}

/* i386 code that is position-independent reaches __stack_chk_fail through a local function that finds the GOT. */
static void mark_stack_check_glue(Atlas *atlas, Function *function) {
    if (!function->trace || function->role != ROLE_ORDINARY || function->behaviour.fate != NEVER_RETURNS) return;
    const Trace *trace = function->trace;
    if (trace->shape.blocks.count != 1 || !trace->calls.count || trace->calls.count > 2) return;
    uint64_t callee = atlas_through_stub(atlas, VEC_LAST(&trace->calls).target);
    const Import *import = image_import(atlas->image, callee);
    Code code = glue_code(atlas, function);
    if (!import || strcmp(import->name, "__stack_chk_fail") != 0 || !code.size ||
        (trace->calls.count == 2 && !(trace->calls.at[0].assumed.traits & CALL_GIVES_PC)) ||
        !start_up_only_calls(code, atlas->image->word))
        return;
    function->role = ROLE_STUB;
    function->forwards_to = callee;
}

void roles_assign(Atlas *atlas) {
    if (atlas->image->format == FORMAT_PE) {
        roles_assign_windows(atlas, entry_point(atlas->image));
        return;
    }
    if (atlas->image->format == FORMAT_RAW) return;
    set_role(atlas, shape_find_main(atlas->image), ROLE_MAIN);
    mark_by_name(atlas);
    VEC_EACH (entry, &atlas->image->entries) {
        const Function *function = atlas_function(atlas, entry->address);
        if (!function) continue;
        if (entry->kind == ENTRY_START) mark_crt1(atlas, entry->address);
        if (entry->kind == ENTRY_DESTRUCTOR) mark_crtbegin(atlas, function);
        if ((entry->kind == ENTRY_INIT || entry->kind == ENTRY_FINI) && is_default_init_or_fini(atlas, function))
            set_role(atlas, entry->address, ROLE_START_UP);
    }
    VEC_EACH (function, &atlas->functions) mark_stack_check_glue(atlas, function);
}
