/* The list of functions, and finding one by what a user calls it. */
#include "api/handle.h"

#include <errno.h>
#include <inttypes.h>

const char *function_name(const Program *p, uint32_t function) {
    const FunctionFacts *facts = &p->facts.functions.at[function];
    const Declaration *declared = declared_find(&p->facts.declared, facts->address);
    if (declared && declared->name) return declared->name;
    const Symbol *symbol = image_symbol(&p->image, facts->address);
    return symbol ? symbol->name : facts->name;
}

const FunctionVec *functions_list(Decant *d) {
    if (d->functions.count) return &d->functions;
    Program *p = handle_whole(d, DEPTH_DISCOVERED);
    FunctionVec functions = {0};
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        const Shape *shape = &p->shapes.at[i];
        if (shape->role != ROLE_STUB)
            VEC_PUSH(&p->arena, &functions, (DecantFunction){shape->address, shape->size, function_name(p, i)});
    }
    d->functions = functions;
    return &d->functions;
}

static void list_functions(void *request) { functions_list(request); }

DecantStatus decant_functions(Decant *decant, const DecantFunction **functions, size_t *count) {
    DecantStatus status = handle_call(decant, list_functions, decant);
    *functions = decant->functions.at;
    *count = decant->functions.count;
    return status;
}

bool parse_address(const char *text, const char *prefix, uint64_t *address) {
    size_t length = strlen(prefix);
    if (strncmp(text, prefix, length)) return false;
    const char *digits = text + length;
    errno = 0;
    *address = strtoull(digits, NULL, 16);
    return *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")] && !errno;
}

static bool is_code(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    return section && section->role == SECTION_CODE;
}

/* An address from a debugger or a crash report is seldom a function's first. Only then is all of the file searched. */
static uint64_t function_around(Decant *d, uint64_t address) {
    const UnwindRange *range = image_unwind(&d->whole.image, address);
    if (!range || (range->address == address && !range->mid_frame)) return address;
    uint64_t owner = address;
    VEC_EACH (shape, &handle_whole(d, DEPTH_DISCOVERED)->shapes) {
        if (shape->address == address) return address;
        VEC_EACH (block, &shape->blocks)
            if (address - block->address < block->size) owner = shape->address;
    }
    return owner;
}

static void select_address(Decant *d, uint64_t address, U64Vec *found) {
    const Image *image = &d->whole.image;
    if (!is_code(image, address)) {
        const Section *section = image_section(image, address);
        const char *why = !section                         ? "is outside the program"
                          : section->role == SECTION_STUBS ? "is a stub that calls an import"
                                                           : "is data";
        err_raise(ERR_NOT_FOUND,
                  arena_format(&d->scratch, "no function at 0x%" PRIx64 ": that address %s", address, why));
    }
    VEC_PUSH(&d->scratch, found, function_around(d, address));
}

static _Noreturn void refuse_name(Decant *d, const char *name) {
    const char *why = "`decant functions` lists those that it has";
    VEC_EACH (import, &d->whole.image.imports)
        if (!strcmp(import->name, name)) why = "it is imported from another file";
    err_raise(ERR_NOT_FOUND, arena_format(&d->scratch, "no function named '%.200s': %s", name, why));
}

/* The cheap ways come first. Static functions may share a name, which then selects them all. */
static void select_name(Decant *d, const char *name, U64Vec *found) {
    const Image *image = &d->whole.image;
    uint32_t before = found->count;
    VEC_EACH (note, &d->notebook.notes.all)
        if (note->name && note->kind != NOTE_LOCAL && !strcmp(note->name, name) && is_code(image, note->address))
            select_address(d, note->address, found);
    if (found->count > before) return;
    VEC_EACH (symbol, &image->symbols)
        if (symbol->kind != SYMBOL_THREAD_DATA && !strcmp(symbol->name, name) && is_code(image, symbol->address))
            select_address(d, symbol->address, found);
    if (found->count > before) return;
    uint64_t address = strcmp(name, "main") ? 0 : shape_find_main(image);
    if (address || parse_address(name, "sub_", &address)) {
        select_address(d, address, found);
        return;
    }
    VEC_EACH (function, &handle_whole(d, DEPTH_DISCOVERED)->facts.functions)
        if (function->shape && function->shape->role != ROLE_STUB && !strcmp(function->name, name))
            VEC_PUSH(&d->scratch, found, function->address);
    if (found->count == before) refuse_name(d, name);
}

static int compare_addresses(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

U64Vec selection_resolve(Decant *d, DecantSelection selection) {
    U64Vec found = {0};
    for (size_t i = 0; i < selection.count; i++) {
        uint64_t address;
        if (parse_address(selection.names[i], "0x", &address))
            select_address(d, address, &found);
        else
            select_name(d, selection.names[i], &found);
    }
    VEC_SORT(&found, compare_addresses);
    U64Vec distinct = {0};
    VEC_EACH (address, &found)
        if (!distinct.count || *address != VEC_LAST(&distinct)) VEC_PUSH(&d->scratch, &distinct, *address);
    return distinct;
}
