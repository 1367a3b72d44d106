#include "base/sorted.h"
#include "facts/data.h"
#include "types/solver.h"

enum { MOST_KNOWN_FIELDS = 256 };

typedef struct {
    Solver *s;
    Map known_index; /* hash of a pointer's type -> its variable */
    U32Vec unopened; /* such variables that do not have their fields yet */
    uint32_t text;   /* the variable of `char *` */
    U64Vec returns;  /* a flow, and the port of the result that it goes to */
    /* Of the function that is being added. */
    const TypeConstraints *own;
    U32Vec numbers; /* for each of its variables, ours; 0 until something live mentions it */
    uint32_t first_cell;
    U32Vec call_interfaces; /* index + 1, or 0 */
} Collector;

static uint32_t add_variable(Solver *s, TypeVariable variable, const CType *known) {
    VEC_PUSH(s->scratch, &s->variables, variable);
    VEC_PUSH(s->scratch, &s->known, known);
    return s->variables.count - 1;
}

static void add_flow(Solver *s, TypeTerm from, uint32_t to, uint32_t cell, FlowKind kind) {
    if (from.variable)
        VEC_PUSH(s->scratch, &s->flows, (Flow){from, to, cell, kind});
    else if (from.offset > 0 && from.offset < 4096)
        s->variables.at[to].seen |= SEEN_NUMBER;
}

static uint64_t hash_type(const CType *type) {
    uint64_t hash = 0;
    for (; type->kind == CTYPE_POINTER || type->kind == CTYPE_ARRAY; type = type->target)
        hash = hash_mix(hash + type->size + 1);
    if (type->kind == CTYPE_FUNCTION) return hash_mix(hash + (uintptr_t)type);
    return hash + (type->name ? hash_text(type->name) : 0);
}

/* All pointers to one known type share a variable. */
static uint32_t known_variable(Collector *c, const CType *type) {
    Solver *s = c->s;
    if (type->kind != CTYPE_POINTER)
        return add_variable(s, (TypeVariable){type->kind == CTYPE_FLOAT ? SEEN_FLOAT : SEEN_NUMBER}, type);
    if (type->target->kind == CTYPE_VOID) return add_variable(s, (TypeVariable){SEEN_POINTER | SEEN_UNTYPED}, NULL);
    uint64_t hash = hash_type(type);
    uint32_t variable = map_get(&c->known_index, hash);
    if (variable) return variable;
    if (type->target->is_const) {
        CType *plain = (CType *)COPY(s->arena, type->target, 1);
        plain->is_const = false;
        type = ctype_pointer(s->arena, plain, s->word);
    }
    unsigned seen = SEEN_POINTER | (type->target->kind == CTYPE_FUNCTION ? SEEN_CALLED : SEEN_FOLLOWED);
    variable = add_variable(s, (TypeVariable){(uint8_t)seen}, type);
    map_put(s->scratch, &c->known_index, hash, variable);
    VEC_PUSH(s->scratch, &c->unopened, variable);
    return variable;
}

/* Recursion follows what a type holds by value, whose depth is bounded when it is adopted. */
static void add_known_fields(Collector *c, uint32_t owner, const CType *type, Field at, unsigned *budget) {
    if (!*budget) return;
    --*budget;
    if (type->kind == CTYPE_STRUCT) {
        for (uint32_t i = 0; i < type->count; i++)
            add_known_fields(c, owner, type->members[i].type,
                             (Field){at.offset + (int32_t)type->members[i].offset, at.scale}, budget);
    } else if (type->kind == CTYPE_ARRAY) {
        add_known_fields(c, owner, type->target, (Field){at.offset, type->target->size}, budget);
    } else if (type->size && type->size <= 8) {
        Field field = {at.offset, at.scale, known_variable(c, type), c->s->cell_count++, 1, (uint8_t)type->size, true};
        VEC_PUSH(c->s->scratch, &c->s->fields, (OwnedField){owner, field});
    }
}

static void open_known_types(Collector *c) {
    while (c->unopened.count) {
        uint32_t variable = VEC_POP(&c->unopened);
        const CType *target = c->s->known.at[variable]->target;
        unsigned budget = MOST_KNOWN_FIELDS;
        add_known_fields(c, variable, target, (Field){0}, &budget);
        if (target->kind != CTYPE_STRUCT) c->s->variables.at[variable].step = target->size;
    }
}

static void give_type(Collector *c, TypeTerm value, const CType *type) {
    Solver *s = c->s;
    if (type->kind == CTYPE_POINTER && type->target->kind != CTYPE_VOID) {
        add_flow(s, value, known_variable(c, type), 0, FLOW_COPY);
    } else if (type->kind == CTYPE_POINTER) {
        s->variables.at[value.variable].seen |= SEEN_POINTER | (value.offset || value.scale ? 0 : SEEN_UNTYPED);
    } else if (!value.offset && !value.scale && !s->known.at[value.variable]) {
        s->known.at[value.variable] = type;
        s->variables.at[value.variable].seen |= type->kind == CTYPE_FLOAT ? SEEN_FLOAT : SEEN_NUMBER;
    }
}

static uint32_t add_port(Collector *c, unsigned bits, const CType *type, const char *name) {
    Solver *s = c->s;
    Port port = {add_variable(s, (TypeVariable){bits < 8 * s->word && bits < 32 ? SEEN_NUMBER : 0, .name = name}, NULL),
                 s->cell_count++};
    if (type) give_type(c, (TypeTerm){port.variable}, type);
    VEC_PUSH(s->scratch, &s->ports, port);
    return s->ports.count - 1;
}

static void add_slot(Collector *c, const Slot *slot) {
    uint32_t port = add_port(c, slot->bits, slot->type, slot->name);
    if (slot->is_widened || (slot->bits != 8 * c->s->word && slot->reg != ON_STACK))
        c->s->variables.at[c->s->ports.at[port].variable].seen |= SEEN_NUMBER;
}

static uint32_t add_interface(Collector *c, const Signature *signature) {
    Solver *s = c->s;
    VEC_PUSH(s->scratch, &s->interfaces, (Interface){signature, s->ports.count});
    for (uint32_t i = 0; i < signature->named_count; i++) add_slot(c, &signature->params[i]);
    if (signature->result_count) add_slot(c, signature->results);
    return s->interfaces.count;
}

static Port *parameter_port(const Solver *s, uint32_t interface, const TypeLink *link) {
    if (!interface) return NULL;
    const Interface *callee = &s->interfaces.at[interface - 1];
    const Slot *params = callee->signature->params;
    uint32_t count = callee->signature->named_count;
    /* The registers come first, and then the stack in order. */
    uint32_t low = 0;
    while (low < count && params[low].reg != link->reg) low++;
    if (link->reg == ON_STACK) low += COUNT_LEADING(params + low, count - low, param, param->offset < link->stack);
    bool is_there = low < count && params[low].reg == link->reg && params[low].kind == SLOT_INTEGER &&
                    (link->reg != ON_STACK || params[low].offset == link->stack);
    return is_there ? &s->ports.at[callee->first_port + low] : NULL;
}

static Port *result_port(const Solver *s, uint32_t interface, const TypeLink *link) {
    const Interface *callee = interface ? &s->interfaces.at[interface - 1] : NULL;
    if (!callee || !callee->signature->result_count || callee->signature->results[0].reg != link->reg) return NULL;
    return &s->ports.at[callee->first_port + callee->signature->named_count];
}

static void link_global(Collector *c, const TypeLink *link, TypeTerm value) {
    Solver *s = c->s;
    const DataPiece *piece = data_piece(s->facts->data, link->address, 0);
    const CType *type = piece && piece->datum.kind == DATUM_VARIABLE ? piece->datum.type : NULL;
    if (type && type->kind == CTYPE_ARRAY) type = type->target;
    if (!type || type->size != link->size || type->kind == CTYPE_STRUCT) return;
    uint64_t index = (uint64_t)(piece - s->facts->data->pieces.at);
    uint32_t port = map_get(&s->global_ports, index);
    if (!port) {
        bool is_given = type->kind != CTYPE_INTEGER || piece->is_declared;
        port = add_port(c, 8 * link->size, is_given ? type : NULL, NULL) + 1;
        map_put(s->scratch, &s->global_ports, index, port);
    }
    add_flow(s, value, s->ports.at[port - 1].variable, s->ports.at[port - 1].cell, FLOW_COPY);
}

static void link_address(Collector *c, const TypeLink *link, TypeTerm value) {
    int64_t offset = value.offset;
    value.offset = 0;
    const DataPiece *piece = data_pointee(c->s->facts->data, link->address, offset);
    if (piece && piece->datum.kind == DATUM_STRING && piece->datum.type->target->size == 1)
        add_flow(c->s, value, c->text, 0, FLOW_COPY);
    if (!piece && map_get(&c->s->facts->function_index, link->address))
        c->s->variables.at[value.variable].seen |= SEEN_CALLED;
    if (!piece || link->address + (uint64_t)offset != piece->datum.address) return;
    if (!piece->is_declared) {
        if (piece->datum.kind == DATUM_VARIABLE)
            VEC_PUSH(c->s->scratch, &c->s->addressed,
                     pair_key((uint64_t)(piece - c->s->facts->data->pieces.at), value.variable));
        return;
    }
    const CType *type = piece->datum.type;
    give_type(c, value, ctype_pointer(c->s->arena, type->kind == CTYPE_ARRAY ? type->target : type, c->s->word));
}

static uint32_t number_of(Collector *c, uint32_t own) {
    if (own && !c->numbers.at[own]) c->numbers.at[own] = add_variable(c->s, c->own->variables.at[own], NULL);
    return c->numbers.at[own];
}

/* Where a value comes from is listed after all that it is used for, and matters only if it is used. */
static bool is_live(const Collector *c, const TypeLink *link, uint32_t interface) {
    if (link->kind == LINK_ARGUMENT) return parameter_port(c->s, interface, link);
    if (link->kind == LINK_RETURNED) return result_port(c->s, interface, link);
    bool is_origin = link->kind == LINK_ADDRESS || (link->kind == LINK_RESULT && !link->is_used);
    return !is_origin || c->numbers.at[link->value.variable];
}

static void add_link(Collector *c, uint32_t function, const TypeLink *link) {
    Solver *s = c->s;
    TypeTerm value = link->value;

    bool is_ours = link->kind == LINK_PARAMETER || link->kind == LINK_RETURNED;
    uint32_t interface = is_ours ? function + 1 : link->kind <= LINK_CALLED ? c->call_interfaces.at[link->other] : 0;
    if (!is_live(c, link, interface)) return;
    value.variable = number_of(c, value.variable);
    Port *port = NULL;
    switch (link->kind) {
    case LINK_PARAMETER:
        port = parameter_port(s, interface, link);
        if (port) add_flow(s, value, port->variable, 0, FLOW_SAME);
        break;
    case LINK_ARGUMENT:
    case LINK_RETURNED:
        port = is_ours ? result_port(s, interface, link) : parameter_port(s, interface, link);
        if (!port) break;
        port->is_reached = true;
        port->may_exceed_truth |= !link->is_truth;
        if (is_ours && value.variable)
            VEC_PUSH(s->scratch, &c->returns, pair_key(s->flows.count, (uint64_t)(port - s->ports.at)));
        add_flow(s, value, port->variable, port->cell, FLOW_ARGUMENT);
        break;
    case LINK_RESULT:
        port = result_port(s, interface, link);
        if (!port) break;
        port->is_used |= link->is_used;
        add_flow(s, (TypeTerm){port->variable}, value.variable, port->cell, FLOW_RESULT);
        break;
    case LINK_CALLED:
        if (interface && !value.offset && !value.scale) s->interfaces.at[interface - 1].target = value.variable;
        break;
    case LINK_STORED:
        add_flow(s, value, number_of(c, c->own->fields.at[link->other].content), c->first_cell + link->other,
                 FLOW_COPY);
        break;
    case LINK_MERGED: add_flow(s, value, number_of(c, link->other), 0, FLOW_COPY); break;
    case LINK_SUMMED:
        VEC_PUSH(s->scratch, &s->sums, (Sum){value.variable, number_of(c, link->other), number_of(c, link->addend)});
        break;
    case LINK_GLOBAL: link_global(c, link, value); break;
    case LINK_ADDRESS: link_address(c, link, value); break;
    default: give_type(c, value, link->type);
    }
}

static void pass_strays(const Solver *s, uint32_t interface, uint32_t registers) {
    const Interface *callee = interface ? &s->interfaces.at[interface - 1] : NULL;
    for (uint32_t i = 0; callee && i < callee->signature->named_count; i++) {
        unsigned reg = callee->signature->params[i].reg;
        if (reg < 32 && registers >> reg & 1) s->ports.at[callee->first_port + i].may_exceed_truth = true;
    }
}

static void add_function(Collector *c, uint32_t function) {
    Solver *s = c->s;
    const TypeConstraints *own = c->own;
    VEC_RESERVE(s->scratch, &c->numbers, own->variables.count);
    REQUIRE(c->numbers.at);
    memset(c->numbers.at, 0, own->variables.count * sizeof(uint32_t));
    c->first_cell = s->cell_count;
    VEC_EACH (use, &own->fields) {
        Field field = {use->address.offset, use->address.scale,   number_of(c, use->content),
                       s->cell_count++,     use->is_firm ? 4 : 1, use->size,
                       use->is_firm,        use->is_stored};
        VEC_PUSH(s->scratch, &s->fields, (OwnedField){number_of(c, use->address.variable), field});
    }
    VEC_RESERVE(s->scratch, &c->call_interfaces, own->calls.count);
    for (uint32_t i = 0; i < own->calls.count; i++) {
        TypeCall call = own->calls.at[i];
        const Signature *site = call.callee ? NULL : facts_site(&s->facts->functions.at[function], call.site);
        c->call_interfaces.at[i] = site ? add_interface(c, site) : call.callee;
        pass_strays(s, c->call_interfaces.at[i], call.strays);
    }
    VEC_EACH (link, &own->links) add_link(c, function, link);
}

/* A list that grows leaves its old copies behind, while room that is never used costs nothing. */
static void reserve(Solver *s, const Summary *summaries) {
    size_t variables = 0, fields = 0, links = 0;
    for (uint32_t i = 0; i < s->facts->functions.count && s->facts->functions.at[i].shape; i++) {
        const TypeConstraints *own = summaries[i].types;
        if (!own) continue;
        variables += own->variables.count;
        fields += own->fields.count;
        links += own->links.count;
    }
    VEC_RESERVE(s->scratch, &s->variables, 2 * variables);
    VEC_RESERVE(s->scratch, &s->known, 2 * variables);
    VEC_RESERVE(s->scratch, &s->fields, 2 * fields);
    VEC_RESERVE(s->scratch, &s->flows, links);
}

void solver_collect(Solver *s, const Summary *summaries) {
    Collector c = {s};
    reserve(s, summaries);
    add_variable(s, (TypeVariable){0}, NULL);
    s->cell_count = 1;
    c.text = known_variable(&c, ctype_pointer(s->arena, ctype_integer(8, true, s->word), s->word));
    VEC_EACH (function, &s->facts->functions) add_interface(&c, function->signature);
    for (uint32_t i = 0; i < s->facts->functions.count && s->facts->functions.at[i].shape; i++) {
        c.own = summaries[i].types;
        if (c.own) add_function(&c, i);
    }
    open_known_types(&c);
    /* Where no caller uses it, the result may be whatever each path left behind, and these need not agree. */
    VEC_EACH (each, &c.returns) {
        Flow *flow = &s->flows.at[*each >> 32];
        if (s->ports.at[(uint32_t)*each].is_used) *flow = (Flow){flow->from, flow->to, 0, FLOW_COPY};
    }
}
