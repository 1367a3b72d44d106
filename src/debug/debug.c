/* Walks all entries for functions and for variables that have an address. */
#include "debug/reader.h"
#include "x86/registers.h"

#include <dwarf.h>

enum { DEEPEST_ENTRY = 64, DWARF_XMM0 = 17 };

static void walk(DebugReader *r, Dwarf_Die *parent, unsigned depth, void (*visit)(DebugReader *, Dwarf_Die *)) {
    Dwarf_Die child;
    EACH_CHILD(child, parent) {
        visit(r, &child);
        int tag = dwarf_tag(&child);
        bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        if (is_scope && depth < DEEPEST_ENTRY) walk(r, &child, depth + 1, visit);
    }
}

static void walk_units(DebugReader *r, void (*visit)(DebugReader *, Dwarf_Die *)) {
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(r->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if (root.addr) walk(r, &root, 0, visit);
}

static const char *linker_name(DebugReader *r, Dwarf_Die *die) {
    const char *name = debug_text(r, die, DW_AT_linkage_name);
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : debug_text(r, die, DW_AT_name);
}

/* What other modules call it says more than the name that the library used for it inside. */
static const char *own_name(DebugReader *r, Dwarf_Die *die, uint64_t address) {
    const Symbol *symbol = image_symbol(r->image, address);
    return symbol && symbol->exported ? NULL : linker_name(r, die);
}

uint8_t debug_register(const DebugReader *r, unsigned number) {
    unsigned word = r->image->word;
    static const uint8_t first_eight[] = {R_AX, R_DX, R_CX, R_BX, R_SI, R_DI, R_BP, R_SP};
    if (word == 8 && number >= DWARF_XMM0 && number < DWARF_XMM0 + 15) return (uint8_t)(R_XMM0 + number - DWARF_XMM0);
    if (number >= 2 * word) return PLACE_UNKNOWN;
    return word == 8 && number < 8 ? first_eight[number] : (uint8_t)number;
}

static uint8_t place_on_entry(const DebugReader *r, Dwarf_Die *parameter, uint64_t entry) {
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(parameter, DW_AT_location, &location)) return PLACE_NOWHERE;
    if (dwarf_getlocation_addr(&location, entry, &operations, &count, 1) != 1 || !count) return PLACE_UNKNOWN;
    unsigned atom = operations->atom;
    if (operations[count - 1].atom == DW_OP_stack_value || atom == DW_OP_implicit_pointer) return PLACE_NOWHERE;
    return count == 1 ? debug_register(r, atom - DW_OP_reg0) : PLACE_UNKNOWN;
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin) {
    Dwarf_Attribute found;
    if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &found), origin)) return true;
    *origin = *die;
    return false;
}

/* A copy of a function may list its parameters in another order than their origin does, and leave some out. */
static const uint8_t *parameter_places(DebugReader *r, Dwarf_Die *function, Dwarf_Die *origin, uint32_t count,
                                       uint64_t entry) {
    uint8_t *places = memset(NEW(r->arena, uint8_t, count + 1), PLACE_NOWHERE, count);
    Map index_of = {0};
    /* Otherwise a parameter with no place is only unused. */
    bool may_drop = function->addr != origin->addr || dwarf_hasattr(function, DW_AT_calling_convention);
    Dwarf_Die child, declared;
    EACH_CHILD(child, origin)
    if (dwarf_tag(&child) == DW_TAG_formal_parameter)
        map_put(&r->scratch, &index_of, (uintptr_t)child.addr, index_of.count + 1);
    EACH_CHILD(child, function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
        origin_of(&child, &declared);
        uint32_t index = map_get(&index_of, (uintptr_t)declared.addr);
        if (!index || index > count) continue;
        places[index - 1] = place_on_entry(r, &child, entry);
        if (places[index - 1] == PLACE_NOWHERE && !may_drop) places[index - 1] = PLACE_UNKNOWN;
    }
    return places;
}

static void declare_import(DebugReader *r, Dwarf_Die *die) {
    const char *name = dwarf_hasattr(die, DW_AT_declaration) ? linker_name(r, die) : NULL;
    uint32_t index = name ? map_get(&r->imports, hash_text(name)) : 0;
    bool is_function = dwarf_tag(die) == DW_TAG_subprogram;
    if (!index || (is_function && !dwarf_hasattr(die, DW_AT_prototyped))) return;
    const CType *type = is_function ? debug_function_type(r, die, 0) : debug_type_of(r, die, 0);
    declared_add(r->arena, &r->facts->declared, (Declaration){r->image->imports.at[index - 1].address, NULL, type});
}

/* How C++ passes a small class depends on its constructors, and DWARF seldom says. */
static bool passes_class(const DebugReader *r, const CType *function) {
    enum { LARGEST_IN_REGISTERS = 16 };
    for (uint32_t i = 0; i <= function->count; i++) {
        const CType *type = i < function->count ? function->members[i].type : function->target;
        if (type->kind == CTYPE_STRUCT && (r->image->word == 4 || type->size <= LARGEST_IN_REGISTERS)) return true;
    }
    return false;
}

/* Other languages pass their parameters in ways of their own. */
static bool is_called_as_in_c(const DebugReader *r, Dwarf_Die *die, const CType *type) {
    enum { CXX_17 = 0x2a, CXX_20 = 0x2b, C_17 = 0x2c };
    Dwarf_Die unit;
    switch (dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL))) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case C_17:
    case DW_LANG_ObjC: return true;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case CXX_17:
    case CXX_20: return !passes_class(r, type);
    default: return false;
    }
}

/* With -g1, and from an assembler, a function has only a name, and would pass for `void f(void)`. */
static bool tells_type(Dwarf_Die *origin, const CType *type) {
    return type->count || dwarf_hasattr_integrate(origin, DW_AT_prototyped) ||
           dwarf_hasattr_integrate(origin, DW_AT_type);
}

static void declare_function(DebugReader *r, Dwarf_Die *die) {
    Dwarf_Addr entry, base, end;
    if (dwarf_entrypc(die, &entry) != 0 && dwarf_ranges(die, 0, &base, &entry, &end) <= 0) return;
    const Section *section = image_section(r->image, entry);
    if (!section || section->role != SECTION_CODE) return;
    Dwarf_Die origin;
    origin_of(die, &origin);
    const CType *type = debug_function_type(r, &origin, 0);
    Declaration declaration = {entry, own_name(r, die, entry)};
    if (is_called_as_in_c(r, die, type) && tells_type(&origin, type)) {
        declaration.type = type;
        declaration.places = parameter_places(r, die, &origin, type->count, entry);
    }
    declared_add(r->arena, &r->facts->declared, declaration);
    uint32_t index = map_get(&r->facts->function_index, entry);
    FunctionFacts *function = index ? &r->facts->functions.at[index - 1] : NULL;
    if (function && function->address == entry) function->whereabouts = debug_whereabouts(r, die, entry);
}

static bool address_of(Dwarf_Die *variable, uint64_t *address) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operation;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &operation, &count) || count != 1)
        return false;
    *address = operation->number;
    if (operation->atom != DW_OP_addrx) return operation->atom == DW_OP_addr;
    return dwarf_getlocation_attr(&location, operation, &indexed) == 0 && dwarf_formaddr(&indexed, address) == 0;
}

static void declare(DebugReader *r, Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    uint64_t address;
    if (tag != DW_TAG_subprogram && tag != DW_TAG_variable) return;
    declare_import(r, die);
    if (tag == DW_TAG_subprogram) declare_function(r, die);
    if (tag == DW_TAG_variable && address_of(die, &address) && address && image_section(r->image, address))
        declared_add(r->arena, &r->facts->declared,
                     (Declaration){address, own_name(r, die, address), debug_type_of(r, die, 0)});
}

static void read_all(void *context) {
    DebugReader *r = context;
    for (uint32_t i = 0; i < r->image->imports.count; i++)
        map_put(&r->scratch, &r->imports, hash_text(r->image->imports.at[i].name), i + 1);
    walk_units(r, debug_note_definition);
    walk_units(r, declare);
    debug_finish_types(r);
}

void debug_declare(Arena *a, const Image *image, Facts *facts) {
    DebugReader r = {a, .image = image, .facts = facts};
    if (image->format == FORMAT_ELF && image->kind != IMAGE_OBJECT && !image->modules.count)
        debug_with_file(&r, read_all);
}
