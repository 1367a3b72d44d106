#include "density/space.h"

#include "cache/traces.h"
#include "density/bodies.h"
#include "shape/lists.h"

#include <inttypes.h>

Place space_place(const Space *space, uint32_t module, uint64_t address) {
    uint64_t offset = address - space->modules.at[module].image->base;
    return offset > UINT32_MAX ? 0 : (Place)(module + 1) << 32 | offset;
}

uint64_t space_address(const Space *space, Place place) {
    return space->modules.at[place_module(place)].image->base + (uint32_t)place;
}

uint32_t space_function(const Space *space, Place place) {
    if (!place) return NO_FUNCTION;
    const Module *module = &space->modules.at[place_module(place)];
    uint32_t index = map_get(&module->shape_at, space_address(space, place));
    return index ? module->first_function + index - 1 : NO_FUNCTION;
}

uint32_t space_landing_pad(const Space *space, uint32_t function, const Piece *call) {
    uint32_t module = space->functions.at[function].module;
    uint64_t pad = call->end == PIECE_CALL ? landing_pad_of(&space->modules.at[module].guarded, call->last) : 0;
    return pad ? space_function(space, space_place(space, module, pad)) : NO_FUNCTION;
}

Binding space_bind_name(const Space *space, const char *name, const char *version) {
    Definition found = libraries_bind(&space->libraries, name, version);
    if (!found.symbol) return (Binding){.is_unknown = space->libraries.missing.count};
    if (found.symbol->kind == SYMBOL_THREAD_DATA) return (Binding){0};
    return (Binding){space_place(space, found.file, found.symbol->address), found.symbol->kind == SYMBOL_IFUNC};
}

Binding space_bind(const Space *space, uint32_t module, uint64_t address) {
    const Import *import = image_import(space->modules.at[module].image, address);
    if (!import) return (Binding){space_place(space, module, address)};
    Binding binding = space_bind_name(space, import->name, import->version);
    if (binding.place)
        binding.place = space_place(space, place_module(binding.place),
                                    space_address(space, binding.place) + address - import->address);
    return binding;
}

Binding space_interposer(const Space *space, uint32_t module, uint64_t address) {
    enum { MOST_ALIASES = 64 };
    const Image *image = space->modules.at[module].image;
    const Symbol *best = module ? image_symbol(image, address) : NULL;
    if (!best) return (Binding){0};
    uint32_t index = (uint32_t)(best - image->symbols.at);
    uint32_t end = MIN(image->symbols.count, index + MOST_ALIASES);
    for (; index < end && image->symbols.at[index].address == address; index++) {
        const Symbol *alias = &image->symbols.at[index];
        Binding binding = alias->exported ? space_bind_name(space, alias->name, alias->version) : (Binding){0};
        if (binding.place && place_module(binding.place) < module) return binding;
    }
    return (Binding){0};
}

const char *space_function_name(Arena *a, const Space *space, uint32_t function) {
    const Shape *shape = space->functions.at[function].shape;
    const Image *image = space->modules.at[space->functions.at[function].module].image;
    const Symbol *symbol = image_symbol(image, shape->address);
    if (symbol) return arena_format(a, "%s", symbol->name);
    if (shape->role == ROLE_MAIN) return "main";
    if (shape->role == ROLE_STUB) {
        const Import *import = image_import(image, shape->forwards_to);
        symbol = image_symbol(image, shape->forwards_to);
        if (import || symbol) return arena_format(a, "%s@plt", import ? import->name : symbol->name);
    }
    return arena_format(a, "sub_%" PRIx64, shape->address);
}

static void index_shapes(Arena *a, Module *module, uint32_t first) {
    for (uint32_t i = first; i < module->shapes.count; i++)
        map_put(a, &module->shape_at, module->shapes.at[i].address, i + 1);
}

static void discover_from(Arena *a, Pool *pool, Module *module, U64Vec roots) {
    if (!roots.count) return;
    list_sort_unique(&roots);
    uint32_t first = module->shapes.count;
    ShapeVec found = shape_discover(a, pool, module->image, &roots);
    VEC_EACH (shape, &found)
        if (!map_get(&module->shape_at, shape->address)) VEC_PUSH(a, &module->shapes, *shape);
    index_shapes(a, module, first);
}

/* Discovery leaves out an interpreter's start, its binders where they pass for cold parts, and the thunk that an i386
 * program's start keeps for itself. */
static void discover_start(Arena *a, Pool *pool, Module *module) {
    enum { LONGEST_LEAD_IN = 64 };
    const Image *image = module->image;
    U64Vec roots = {0};
    Code code = code_at(image, image->start);
    code.size = MIN(code.size, LONGEST_LEAD_IN);
    if (module->is_loader && code.size && !map_get(&module->shape_at, image->start)) VEC_PUSH(a, &roots, image->start);
    VEC_EACH (range, &image->unwind)
        if (module->is_loader && image->kind == IMAGE_LIBRARY && !map_get(&module->shape_at, range->address))
            VEC_PUSH(a, &roots, range->address);
    for (Insn insn; code.size && code_decode(code, image->word, &insn); code = code_from(code, insn_end(&insn))) {
        uint64_t callee = insn.flow == FLOW_CALL && insn_is_direct(&insn) ? (uint64_t)insn.immediate : 0;
        if (callee && !map_get(&module->shape_at, callee) && idiom_pc_thunk(code_at(image, callee), image->word))
            VEC_PUSH(a, &roots, callee);
    }
    discover_from(a, pool, module, roots);
}

static void discover_pads(Arena *a, Pool *pool, Module *module) {
    U64Vec pads = {0};
    module->guarded = landing_pads_read(a, module->image);
    VEC_EACH (range, &module->guarded) VEC_PUSH(a, &pads, range->pad);
    discover_from(a, pool, module, pads);
}

/* The C library has exception tables, but loads the unwinder only to cancel a thread. */
static bool may_unwind(const Libraries *libraries) {
    static const char *const throwers[] = {"_Unwind_RaiseException", "_Unwind_Resume", "__cxa_throw"};
    const Image *program = libraries->files.at[0].image;
    for (size_t i = 0; i < COUNT_OF(throwers); i++) {
        if (libraries_bind(libraries, throwers[i], NULL).symbol) return true;
        VEC_EACH (import, &program->imports)
            if (!strcmp(import->name, throwers[i])) return true;
    }
    VEC_EACH (range, &program->unwind)
        if (range->lsda) return true;
    return false;
}

/* A library names no interpreter, but the C library needs one, which gives debuggers its list of files. */
static bool is_loader(const Libraries *libraries, uint32_t index) {
    const MappedFile *file = &libraries->files.at[index];
    if (!index) return !file->image->interpreter && !file->image->needed.count;
    return file->is_interpreter || libraries_bind(libraries, "_r_debug", NULL).file == index;
}

static void add_module(Arena *a, Pool *pool, const Cache *cache, Space *space, uint32_t index) {
    const MappedFile *file = &space->libraries.files.at[index];
    const Image *image = file->image;
    Module module = {image, traces_discover(a, pool, cache, image, NULL), .first_function = space->functions.count};
    module.is_loader = is_loader(&space->libraries, index);
    module.is_open = space->libraries.missing.count || (file->needed_by == index && image->kind == IMAGE_LIBRARY);
    VEC_EACH (symbol, &image->symbols)
        if (!strcmp(symbol->name, "_pthread_cleanup_push")) module.cleanup_pusher = symbol->address;
    index_shapes(a, &module, 0);
    if (module.is_loader || !index) discover_start(a, pool, &module);
    module.first_pad = module.shapes.count;
    if (space->unwinds) discover_pads(a, pool, &module);
    VEC_EACH (shape, &module.shapes) VEC_PUSH(a, &space->functions, (Routine){index, shape});
    if (module.shapes.count) bodies_read(a, pool, cache, &module, space->functions.at + module.first_function);
    VEC_PUSH(a, &space->modules, module);
}

Space space_read(Arena *a, Pool *pool, const Cache *cache, Libraries libraries) {
    Space space = {libraries, .unwinds = may_unwind(&libraries)};
    for (uint32_t i = 0; i < libraries.files.count; i++) add_module(a, pool, cache, &space, i);
    return space;
}
