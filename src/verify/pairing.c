/* Symbols are paired by name. In an edited file some have new names, and those are paired by their place in the file.
 */
#include "verify/pairing.h"

#include "cgen/make.h"
#include "link/names.h"

#include <ctype.h>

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

/* New names. */

/* For the hash of each identifier, the last line that declares it at the left margin. */
static Map declaring_lines(Arena *a, const char *text) {
    Map lines = {0};
    for (uint32_t line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');
        int depth = 0;
        for (const char *at = text; at < end && *at != '=' && (isalpha((uint8_t)*text) || *text == '_');) {
            size_t length = 0;
            while (isalnum((uint8_t)at[length]) || at[length] == '_') length++;
            bool is_declared = !depth || (depth == 1 && at - text > 1 && at[-1] == '*' && at[-2] == '(');
            if (length && is_declared) map_put(a, &lines, helper_hash(at, length), line);
            depth += (*at == '(') - (*at == ')');
            at += MAX(length, 1);
        }
        text = *end ? end + 1 : end;
    }
    return lines;
}

static uint32_t line_of(const Map *lines, const char *name) { return map_get(lines, helper_hash(name, strlen(name))); }

typedef struct {
    uint32_t line;
    uint32_t index;       /* of the original's function or object */
    const Symbol *symbol; /* if it is the rebuilt program's, and has a name that Decant's C does not */
    bool is_gone;         /* it is the original's, and the edited C does not have its name */
} Definition;
typedef VEC(Definition) DefinitionVec;

static int by_line(const void *left, const void *right) {
    const Definition *x = left, *y = right;
    return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(x->index, y->index);
}

static void list_definitions(const Pairer *p, NamedKind kind, const Map *lines, DefinitionVec *lists) {
    const Facts *facts = &p->original->facts;
    for (uint32_t i = 0; i < (kind == NAMED_FUNCTION ? p->original->shapes.count : facts->data->objects.count); i++) {
        if (kind == NAMED_OBJECT && facts->data->objects.at[i].is_external) continue;
        const char *name = kind == NAMED_FUNCTION ? facts->functions.at[i].name : facts->data->objects.at[i].name;
        uint32_t before = line_of(&lines[ORIGINAL], name), after = line_of(&lines[REBUILT], name);
        if (before) VEC_PUSH(p->arena, &lists[ORIGINAL], (Definition){before, i, .is_gone = !after});
        if (before && after) VEC_PUSH(p->arena, &lists[REBUILT], (Definition){after, i});
    }
    const Image *image = &p->rebuilt->image;
    for (uint32_t i = 0; i < image->symbols.count; i++) {
        const Symbol *symbol = &image->symbols.at[i];
        uint32_t line = line_of(&lines[REBUILT], symbol->name);
        if (line && !line_of(&lines[ORIGINAL], symbol->name) && is_variable(symbol) == (kind == NAMED_OBJECT))
            VEC_PUSH(p->arena, &lists[REBUILT], (Definition){line, i, symbol});
    }
    for (Side side = 0; side < SIDES; side++) VEC_SORT(&lists[side], by_line);
}

static uint32_t unpaired_from(const DefinitionVec *list, uint32_t start) {
    uint32_t end = start;
    while (end < list->count && (list->at[end].symbol || list->at[end].is_gone)) end++;
    return end - start;
}

/* After each name that both files have, as many new ones must follow in one as have gone from the other. */
static void pair_by_position(const Pairer *p, NamedKind kind, const Map *lines) {
    DefinitionVec lists[SIDES] = {0};
    list_definitions(p, kind, lines, lists);
    Map following = {0};
    for (uint32_t i = 0; i < lists[ORIGINAL].count; i++)
        map_put(p->arena, &following, lists[ORIGINAL].at[i].index, i + 1);
    for (uint32_t start = 0, count; start < lists[REBUILT].count; start += count + 1) {
        count = unpaired_from(&lists[REBUILT], start);
        uint32_t old = start ? map_get(&following, lists[REBUILT].at[start - 1].index) : 0;
        if (count != unpaired_from(&lists[ORIGINAL], old)) continue;
        for (uint32_t i = 0; i < count; i++) {
            const Symbol *symbol = lists[REBUILT].at[start + i].symbol;
            if (kind == NAMED_FUNCTION)
                pair_function(p, symbol->address, lists[ORIGINAL].at[old + i].index);
            else
                pair_variable(p, symbol, lists[ORIGINAL].at[old + i].index);
        }
    }
}

void pairing_find(Arena *a, Places *places, const char *const *sources) {
    Pairer p = {a, places, places->programs[ORIGINAL], places->programs[REBUILT]};
    places->counterparts = NEW(a, uint32_t, p.original->facts.functions.count);
    p.has_twin = NEW(a, bool, p.original->facts.data->objects.count);
    list_names(&p);
    pair_by_name(&p);
    if (!sources) return;
    Map lines[SIDES] = {declaring_lines(a, sources[ORIGINAL]), declaring_lines(a, sources[REBUILT])};
    pair_by_position(&p, NAMED_FUNCTION, lines);
    pair_by_position(&p, NAMED_OBJECT, lines);
}
