/* Start-up code on Windows is some dozens of functions, or hundreds, so it is not known by their shapes: it is whatever
 * only the entry point and the run-time's own helpers lead to, once the program's own entry is found. */
#include "shape/roles.h"
#include "x86/windows_start.h"

enum { START_FILE_SIZE = 2048, CALLBACK_DISTANCE = 256 };
enum { UNSEEN, FROM_START_UP, FROM_PROGRAM };

typedef struct {
    Atlas *atlas;
    uint8_t *reached; /* for each function */
    U32Vec pending;
} Walk;

static void reach(Walk *w, uint64_t address, uint8_t from) {
    const Function *function = atlas_function(w->atlas, address);
    uint32_t index = function ? (uint32_t)(function - w->atlas->functions.at) : 0;
    if (!function || w->reached[index] >= from) return;
    w->reached[index] = from;
    VEC_PUSH(w->atlas->arena, &w->pending, index);
}

static void spread(Walk *w) {
    while (w->pending.count) {
        uint32_t index = VEC_POP(&w->pending);
        const Function *function = &w->atlas->functions.at[index];
        uint8_t from = w->reached[index];
        if (function->forwards_in_file) reach(w, function->forwards_to, from);
        if (!function->trace) continue;
        VEC_EACH (call, &function->trace->calls)
            if (!call->assumed.helper) reach(w, call->target, from);
        VEC_EACH (pointer, &function->trace->pointers) reach(w, pointer->address, from);
    }
}

static bool calls(const Function *function, uint64_t target) {
    for (uint32_t i = 0; function && function->trace && i < function->trace->calls.count; i++)
        if (function->trace->calls.at[i].target == target) return true;
    return false;
}

/* MinGW registers two callbacks of its own, which lie side by side and call the same function. */
static bool is_mingw_callback(const Atlas *atlas, const EntryPoint *entry) {
    const Function *function = atlas_function(atlas, entry->address);
    if (!atlas->image->windows.has_mingw_runtime || !function || !function->trace || function->trace->calls.count > 3)
        return false;
    VEC_EACH (other, &atlas->image->entries) {
        if (other->kind != ENTRY_TLS_CALLBACK || other->address == entry->address ||
            other->address - entry->address + CALLBACK_DISTANCE > 2 * (uint64_t)CALLBACK_DISTANCE ||
            labs(other - entry) != 1)
            continue;
        VEC_EACH (call, &function->trace->calls)
            if (call->target > entry->address && atlas_callee(atlas, call->target) &&
                calls(atlas_function(atlas, other->address), call->target))
                return true;
    }
    return false;
}

static void name_entry(Atlas *atlas, uint64_t address, const char *name) {
    Function *function = atlas_function(atlas, address);
    if (function && function->trace) function->trace->shape.entry_name = name;
}

static void sort_entries(Walk *w, bool has_main) {
    const Image *image = w->atlas->image;
    const char *start = image->kind == IMAGE_DRIVER    ? "DriverEntry"
                        : image->kind == IMAGE_LIBRARY ? "DllEntryPoint"
                                                       : "entry_point";
    VEC_EACH (entry, &image->entries) {
        bool is_start_up = entry->kind == ENTRY_TLS_CALLBACK
                               ? is_mingw_callback(w->atlas, entry)
                               : entry->kind == ENTRY_INIT || (entry->kind == ENTRY_START && has_main);
        reach(w, entry->address, is_start_up ? FROM_START_UP : FROM_PROGRAM);
        if (!is_start_up && entry->kind == ENTRY_START)
            name_entry(w->atlas, atlas_through_stub(w->atlas, entry->address), start);
        if (!is_start_up && entry->kind == ENTRY_TLS_CALLBACK) name_entry(w->atlas, entry->address, "tls_callback");
    }
}

/* The tables in .CRT hold the start-up file's initialisers, and the entry points again. */
static void sort_pointers(Walk *w, uint64_t entry, bool has_main) {
    VEC_EACH (pointer, &w->atlas->code_pointers) {
        const Section *section = image_section(w->atlas->image, pointer->place);
        if (!section || section->role == SECTION_CODE || section->role == SECTION_OTHER) continue;
        bool is_in_start_file = has_main && pointer->target - entry + START_FILE_SIZE <= START_FILE_SIZE;
        if (strcmp(section->name, ".CRT") != 0)
            reach(w, pointer->target, FROM_PROGRAM);
        else if (is_in_start_file)
            reach(w, pointer->target, FROM_START_UP);
    }
}

void roles_assign_windows(Atlas *atlas, uint64_t entry) {
    WindowsMain found = entry ? windows_find_main(atlas->image, entry) : (WindowsMain){0};
    uint64_t own = atlas_through_stub(atlas, found.address);
    Function *main = atlas_function(atlas, own);
    if (main && found.name && main->role == ROLE_ORDINARY && !strcmp(found.name, "main"))
        main->role = ROLE_MAIN;
    else if (main)
        name_entry(atlas, own, found.name);
    atlas_mark(atlas, MARK_POINTED, own, own + 1);

    Walk w = {atlas, NEW(atlas->arena, uint8_t, atlas->functions.count)};
    reach(&w, own, FROM_PROGRAM);
    sort_entries(&w, main);
    sort_pointers(&w, entry, main);
    VEC_EACH (symbol, &atlas->image->symbols)
        if (symbol->exported) reach(&w, symbol->address, FROM_PROGRAM);
    VEC_EACH (function, &atlas->functions)
        if (function->behaviour.helper || (main && calls(function, found.caller)))
            reach(&w, function->address, FROM_START_UP);
    spread(&w);
    for (uint32_t i = 0; i < atlas->functions.count; i++)
        if (w.reached[i] == UNSEEN) reach(&w, atlas->functions.at[i].address, FROM_PROGRAM);
    spread(&w);
    for (uint32_t i = 0; i < atlas->functions.count; i++)
        if (w.reached[i] == FROM_START_UP && atlas->functions.at[i].role == ROLE_ORDINARY)
            atlas->functions.at[i].role = ROLE_START_UP;
}
