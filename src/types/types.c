#include "facts/data.h"
#include "types/solver.h"

enum { NAMING_SWEEPS = 3 };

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
    slot->type =
        is_truth(port, slot, sees_all) ? ctype_bool() : layout_type(s, port->variable, port->cell, slot->bits / 8);
    if (slot->type && slot->type->kind == CTYPE_FLOAT) slot->type = NULL;
}

static void type_signature(Solver *s, const Interface *interface, const FunctionFacts *function) {
    const Signature *signature = interface->signature;
    if (signature->prototype) return;
    const Port *ports = &s->ports.at[interface->first_port];
    bool is_defined = function && function->shape;
    for (uint32_t i = 0; i < signature->named_count; i++) {
        Slot *slot = (Slot *)&signature->params[i];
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

void types_link(Arena *a, Arena *scratch, unsigned word, Facts *facts, const Summary *summaries) {
    Solver s = {a, scratch, facts, word};
    solver_collect(&s, summaries);
    solver_unify(&s);
    spread_names(&s);
    layout_start(&s);
    for (uint32_t i = 0; i < s.interfaces.count; i++)
        type_signature(&s, &s.interfaces.at[i], i < facts->functions.count ? &facts->functions.at[i] : NULL);
    type_globals(&s);
    layout_finish(&s);
}
