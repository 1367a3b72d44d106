#include "types/types.h"

#include "facts/data.h"
#include "types/placing.h"
#include "types/solver.h"

enum { NAMING_SWEEPS = 3 };

/* A slot may widen, since the code does not read what it gains. It narrows only on the compiler's own word, where the
 * code hands on a whole register with an int in it. */
static void declare_slot(Slot *slot, const Slot *declared, bool is_compilers) {
    slot->name = declared->name;
    if (is_compilers && slot->kind == SLOT_INTEGER && declared->kind == SLOT_INTEGER && declared->bits == 32)
        slot->bits = 32;
    if (slot->kind != declared->kind ||
        (slot->kind == SLOT_INTEGER ? slot->bits > declared->bits : slot->bits != declared->bits))
        return;
    slot->bits = declared->bits;
    slot->type = declared->type;
}

void types_declare_signature(Arena *a, unsigned word, Signature *signature, const Placing *placing, bool is_compilers) {
    Slot *params = (Slot *)signature->params, *ordered = NEW(a, Slot, placing->signature->param_count);
    uint32_t kept = 0, found = 0;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        Slot *slot = &params[kept++];
        *slot = params[i];
        const Slot *declared = i < signature->named_count ? placing_find(placing, slot) : NULL;
        if (!declared) continue;
        bool is_split = declared->bits == 64 && word == 4 && slot->bits < 64 && slot->reg == ON_STACK;
        if (is_split && (signature->variadic || i + 1 == signature->param_count || params[i + 1].bits > 32 ||
                         params[i + 1].reg != ON_STACK))
            continue;
        if (is_split) *slot = *declared, i++;
        if (slot->reg != ON_STACK && declared->bits > 8 * word && declared->kind == SLOT_INTEGER) continue;
        declare_slot(slot, declared, is_compilers && word == 8 && placing->has_all_params);
        ordered[declared - placing->signature->params] = *slot;
        found++;
    }
    signature->named_count -= signature->param_count - kept;
    signature->param_count = kept;
    if (found == kept && found == placing->signature->param_count && placing->has_all_params)
        signature->params = ordered;
    const Slot *result = placing->signature->results;
    if (signature->result_count == 1 && placing->signature->result_count && result->reg == signature->results->reg &&
        (result->bits <= 8 * word || result->bits == signature->results->bits))
        declare_slot((Slot *)signature->results, result, false);
}

/* clang takes a narrow parameter to arrive extended, which a caller that passes an int does not do. */
static void widen_parameters(const Signature *signature) {
    Slot *params = (Slot *)signature->params;
    for (Slot *slot = params; slot < params + signature->named_count; slot++) {
        slot->is_widened = !slot->type && slot->bits < 32;
        if (slot->is_widened) slot->bits = 32;
    }
}

bool types_may_move_slots(const Facts *facts) {
    VEC_EACH (declaration, &facts->declared.all)
        if (declaration->type && declaration->type->kind == CTYPE_FUNCTION) return true;
    return false;
}

void types_settle_slots(Arena *a, unsigned word, Facts *facts) {
    VEC_EACH (function, &facts->functions) {
        if (!function->shape) continue;
        const Declaration *declaration = declared_find(&facts->declared, function->address);
        Placing placing = placing_of(a, abi_of(facts->platform, word), declaration);
        if (placing.signature && function->shape->role != ROLE_MAIN)
            types_declare_signature(a, word, (Signature *)function->signature, &placing, declaration->places != NULL);
        if (function->visible && !function->signature->prototype) widen_parameters(function->signature);
    }
}

/* A name passes from a parameter to its arguments, from a result to where it goes, and into fields. */
static void spread_names(Solver *s) {
    TypeVariable *variables = s->variables.at;
    s->cell_names = NEW(s->scratch, const char *, s->cell_count);
    for (unsigned round = 0; round < NAMING_SWEEPS; round++)
        VEC_EACH (flow, &s->flows) {
            TypeVariable *from = &variables[flow->from.variable], *to = &variables[flow->to];
            if (!from->name == !to->name || is_moved(flow)) continue;
            if (cell_of(s, flow->cell)->is_generic || (flow->kind == FLOW_COPY && !flow->cell)) continue;
            if (!to->name && flow->kind != FLOW_ARGUMENT) to->name = from->name;
            if (!from->name && flow->kind != FLOW_RESULT) from->name = to->name;
        }
    VEC_EACH (owned, &s->fields) {
        Cell *cell = cell_of(s, owned->field.cell);
        if (!s->cell_names[cell - s->cells]) s->cell_names[cell - s->cells] = variables[owned->field.content].name;
        unsigned seen = variables[owned->field.content].seen;
        cell->uses |= seen & (seen & SEEN_POINTER ? SEEN_FOLLOWED : seen & SEEN_FLOAT ? SEEN_FLOAT : SEEN_NUMBER);
        cell->is_followed_on |= owned->field.content == owned->owner;
    }
}

/* C would turn any other value into 1, so every value that gets there must be in view. */
static bool is_truth(const Port *port, const Slot *slot, bool sees_all) {
    return slot->bits == 8 && sees_all && port->is_reached && !port->may_exceed_truth;
}

static void type_slot(Solver *s, Slot *slot, const Port *port, bool sees_all) {
    if (!slot->name) slot->name = s->variables.at[port->variable].name;
    if (slot->type || slot->kind != SLOT_INTEGER) return;
    /* What the function follows has a type of its own, whatever else passes through the cell. */
    uint32_t cell = class_of(s, port->variable)->fields.count > 1 ? 0 : port->cell;
    slot->type = is_truth(port, slot, sees_all) ? ctype_bool() : layout_type(s, port->variable, cell, slot->bits / 8);
    if (slot->type && slot->type->kind == CTYPE_FLOAT) slot->type = NULL;
}

static void type_signature(Solver *s, const Interface *interface, const FunctionFacts *function) {
    const Signature *signature = interface->signature;
    if (signature->prototype) return;
    const Port *ports = &s->ports.at[interface->first_port];
    bool is_defined = function && function->shape;
    for (uint32_t i = 0; i < signature->named_count; i++) {
        Slot *slot = (Slot *)&signature->params[i];
        if (slot->is_widened) slot->type = ctype_integer(32, true, s->word);
        type_slot(s, slot, &ports[i], is_defined && !function->visible && slot->reg != ON_STACK);
    }
    if (signature->result_count == 1)
        type_slot(s, (Slot *)signature->results, &ports[signature->named_count], is_defined);
}

/* A float stays as the data has it, since not every pattern of bits can be written as one. */
static void type_globals(Solver *s) {
    const DataFacts *data = s->facts->data;
    for (uint32_t i = 0; i < data->pieces.count; i++) {
        uint32_t index = map_get(&s->global_ports, i);
        if (!index) continue;
        Datum *datum = &data->pieces.at[i].datum;
        const Port *port = &s->ports.at[index - 1];
        const CType *old = datum->type->kind == CTYPE_ARRAY ? datum->type->target : datum->type;
        bool is_open = old->kind == CTYPE_INTEGER ? old->size > 1 || old == datum->type
                                                  : old->kind == CTYPE_POINTER && old->target->kind == CTYPE_VOID;
        const CType *type =
            is_open && !data->pieces.at[i].is_declared ? layout_type(s, port->variable, port->cell, old->size) : NULL;
        if (!type || type->kind == CTYPE_FLOAT || (old->kind == CTYPE_POINTER && type->kind != CTYPE_POINTER)) continue;
        datum->type = old == datum->type ? type : ctype_array(s->arena, type, datum->type->count);
    }
}

/* Whether the struct can be given what the piece starts with: zeros, or rows of words. */
static bool can_initialise(const Solver *s, const DataPiece *piece, const CType *record) {
    const DataObject *object = &s->facts->data->objects.at[piece->object];
    const CType *row = piece->datum.type->kind == CTYPE_ARRAY ? piece->datum.type->target : piece->datum.type;
    if (object->is_external || piece->place % ctype_alignment(record, s->word)) return false;
    uint32_t pointer = FIRST_AT_LEAST(&s->facts->data->pointers, place, piece->place);
    bool has_pointer = pointer < s->facts->data->pointers.count &&
                       s->facts->data->pointers.at[pointer].place < piece->place + piece->datum.size;
    if (piece->place - object->place >= object->stored && !has_pointer) return true;
    if (row->kind != CTYPE_STRUCT || row->size != record->size || row->count != record->count) return false;
    for (uint32_t i = 0; i < record->count; i++) {
        const CType *member = record->members[i].type;
        if (record->members[i].offset != i * s->word || member->size != s->word ||
            (member->kind != CTYPE_INTEGER && member->kind != CTYPE_POINTER))
            return false;
    }
    return true;
}

/* What is passed as a pointer to a struct is one, or an array of them. `pointers` has the type of each address. */
static void type_addressed_globals(const Solver *s, const CType *const *pointers) {
    for (uint32_t i = 0; i < s->addressed.count; i++) {
        DataPiece *piece = &s->facts->data->pieces.at[s->addressed.at[i] >> 32];
        const CType *record = pointers[i] && pointers[i]->kind == CTYPE_POINTER ? pointers[i]->target : NULL;
        if (!record || record->kind != CTYPE_STRUCT || !record->size || piece->datum.size % record->size) continue;
        uint32_t count = (uint32_t)(piece->datum.size / record->size);
        if (piece->is_declared || piece->object == NO_OBJECT || !can_initialise(s, piece, record)) continue;
        piece->datum.type = count > 1 ? ctype_array(s->arena, record, count) : record;
        piece->is_declared = true;
    }
}

Solver *types_collect(Arena *a, Arena *scratch, unsigned word, Facts *facts, const Summary *summaries) {
    Solver *s = NEW(scratch, Solver, 1);
    *s = (Solver){a, scratch, facts, word};

    solver_collect(s, summaries);
    return s;
}

void types_solve(Solver *s, Pool *pool) {
    s->pool = pool;
    solver_unify(s);
    pool_end_phase(pool);
    spread_names(s);
    layout_start(s);
}

void types_publish(Solver *s) {
    for (uint32_t i = 0; i < s->interfaces.count; i++)
        type_signature(s, &s->interfaces.at[i], i < s->facts->functions.count ? &s->facts->functions.at[i] : NULL);
    type_globals(s);
    const CType **pointers = NEW(s->scratch, const CType *, s->addressed.count);
    for (uint32_t i = 0; i < s->addressed.count; i++) {
        uint32_t variable = (uint32_t)s->addressed.at[i];
        if (class_of(s, variable)->fields.count > 1) pointers[i] = layout_type(s, variable, 0, s->word);
    }
    layout_finish(s);
    type_addressed_globals(s, pointers);
}
