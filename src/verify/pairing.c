/* Symbols are paired by name. In an edited file some have new names, and those are paired by their place in the file,
 * which an unoptimised build keeps. */
#include "verify/pairing.h"

#include "cgen/make.h"
#include "link/names.h"

typedef enum { NAMED_FUNCTION, NAMED_OBJECT, NAMED_IMPORT } NamedKind;

typedef struct {
    NamedKind kind;
    uint32_t index;
} Named;

typedef struct {
    Arena *arena;
    Places *places;
    const Program *original, *rebuilt;
    Map by_name; /* index in `named` + 1 */
    VEC(Named) named;
    bool *has_twin; /* for each object of the original */
} Pairer;

static void add_name(Pairer *p, const char *name, NamedKind kind, uint32_t index) {
    uint64_t key = helper_hash(name, strlen(name));
    if (map_get(&p->by_name, key)) return;
    VEC_PUSH(p->arena, &p->named, (Named){kind, index});
    map_put(p->arena, &p->by_name, key, p->named.count);
}

static const Named *find_name(const Pairer *p, const char *name) {
    uint32_t index = map_get(&p->by_name, helper_hash(name, strlen(name)));
    return index ? &p->named.at[index - 1] : NULL;
}

/* The assembler sees the name in the C, or the linker's name where the two differ. */
static void list_names(Pairer *p) {
    const Facts *facts = &p->original->facts;
    const Image *image = &p->original->image;
    for (uint32_t i = 0; i < facts->functions.count; i++) {
        const FunctionFacts *function = &facts->functions.at[i];
        const Symbol *export = function->shape ? names_export(image, function->address, false) : NULL;
        add_name(p, function->name, NAMED_FUNCTION, i);
        if (export) add_name(p, export->name, NAMED_FUNCTION, i);
    }
    for (uint32_t i = 0; i < facts->data->objects.count; i++) {
        const DataObject *object = &facts->data->objects.at[i];
        const Symbol *export =
            object->is_symbol ? names_export(image, object->place & ~THREAD_PLACES, object->is_thread) : NULL;
        add_name(p, object->name, NAMED_OBJECT, i);
        if (export) add_name(p, export->name, NAMED_OBJECT, i);
    }
    for (uint32_t i = 0; i < image->imports.count; i++) add_name(p, image->imports.at[i].name, NAMED_IMPORT, i);
}

static void pair_addresses(const Pairer *p, uint64_t rebuilt, uint64_t original) {
    VEC_PUSH(p->arena, &p->places->addresses, original);
    map_put(p->arena, &p->places->originals, rebuilt, p->places->addresses.count);
}

static void pair_function(const Pairer *p, uint64_t rebuilt, uint32_t original) {
    pair_addresses(p, rebuilt, p->original->facts.functions.at[original].address);
    uint32_t index = map_get(&p->rebuilt->facts.function_index, rebuilt);
    if (index && index <= p->rebuilt->shapes.count) p->places->counterparts[original] = index;
}

static void pair_variable(const Pairer *p, const Symbol *symbol, uint32_t object) {
    uint64_t place = symbol->address + (symbol->kind == SYMBOL_THREAD_DATA ? THREAD_PLACES : 0);
    if (p->has_twin[object]) return;
    p->has_twin[object] = true;
    VEC_PUSH(p->arena, &p->places->twins, (Twin){0, place, symbol->size, &p->original->facts.data->objects.at[object]});
}

static bool is_variable(const Symbol *symbol) {
    return symbol->kind == SYMBOL_DATA || symbol->kind == SYMBOL_THREAD_DATA;
}

static void pair_by_name(const Pairer *p) {
    VEC_EACH (symbol, &p->rebuilt->image.symbols) {
        const Named *named = find_name(p, symbol->name);
        if (!named) continue;
        if (named->kind == NAMED_FUNCTION && symbol->kind == SYMBOL_FUNCTION)
            pair_function(p, symbol->address, named->index);
        else if (named->kind == NAMED_OBJECT && is_variable(symbol))
            pair_variable(p, symbol, named->index);
        else if (named->kind == NAMED_OBJECT && p->original->facts.data->objects.at[named->index].is_external)
            pair_addresses(p, symbol->address, p->original->facts.data->objects.at[named->index].place);
    }
    VEC_EACH (import, &p->rebuilt->image.imports) {
        const Named *named = find_name(p, import->name);
        if (!named) continue;
        pair_addresses(p, import->address,
                       named->kind == NAMED_FUNCTION ? p->original->facts.functions.at[named->index].address
                       : named->kind == NAMED_OBJECT ? p->original->facts.data->objects.at[named->index].place
                                                     : p->original->image.imports.at[named->index].address);
    }
}

void pairing_find(Arena *a, Places *places) {
    Pairer p = {a, places, places->programs[ORIGINAL], places->programs[REBUILT]};
    places->counterparts = NEW(a, uint32_t, p.original->facts.functions.count);
    p.has_twin = NEW(a, bool, p.original->facts.data->objects.count);
    list_names(&p);
    pair_by_name(&p);
}
