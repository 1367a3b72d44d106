/* An inclusion-based points-to analysis (Andersen, 1994) over the addresses of code and static data, which takes in
 * each function once something reaches it. The heap, and the frames whose addresses are passed on, are one unseen
 * place: an address that gets there has escaped, and whatever is read from there may be any escaped address. */
#include "density/targets.h"

#include "density/statics.h"

enum { MOST_DATA_VALUES = 24, MOST_VALUES = 512, LONGEST_NAME = 256 };

enum {
    VALUE_UNSEEN,  /* any address that has escaped */
    VALUE_FOREIGN, /* one in a library that is out of view */
    VALUE_BARREN,  /* one that leads to no other */
    FIRST_VALUE,
};

typedef struct {
    Place place;
    uint32_t function, object;
    bool is_blurred; /* anywhere in the object */
    bool has_escaped;
} Value;

typedef enum {
    USE_COPY,
    USE_LOOKED_UP, /* a copy in which the escaped functions are only those that the interpreter looks up */
    USE_VDSO,      /* a copy in which they are only those of the vDSO */
    USE_BLUR,
    USE_LOAD,
    USE_STORE,
    USE_CALL,
} UseKind;

/* What follows from each value of a variable. */
typedef struct {
    UseKind kind;
    uint32_t other; /* a variable; for a call, the function that makes it */
    uint32_t next;
    int64_t offset; /* for a call, the departure */
} Use;

typedef struct {
    U32Vec values;
    uint32_t spread; /* how many of them its uses have seen */
    uint32_t first_use;
    uint16_t data_count;
    bool is_queued, is_unseen;
    bool is_protected; /* a word of data that only stores to its exact address can change */
} Variable;

typedef struct {
    U32Vec cells;
    uint32_t gathered, scattered; /* variables: what any word holds, and what may be put in any; 0 until needed */
    bool has_escaped;
} Contents;

typedef struct {
    uint32_t use, value;
} Delivery;

typedef struct {
    Arena *arena;
    const Space *space;
    Statics statics;
    FunctionUse *reach;
    uint32_t *first_variable; /* of each function that is reached */
    Contents *contents;       /* of each object */
    bool *looks_up_names;     /* for each module */
    VEC(Value) values;
    VEC(Variable) variables;
    VEC(Use) uses;
    Map value_at, cell_at;
    uint32_t looked_up; /* a variable: what the interpreter may find by name */
    /* Work that waits, so that nothing recurses. */
    U32Vec changed, unread;
    VEC(Delivery) deliveries;
} Solver;

static uint32_t new_variables(Solver *s, uint32_t count) {
    VEC_RESERVE(s->arena, &s->variables, count);
    memset(s->variables.at + s->variables.count, 0, count * sizeof(Variable));
    s->variables.count += count;
    return s->variables.count - count;
}

static uint32_t value_at(Solver *s, Place place, bool is_blurred) {
    uint32_t function = space_function(s->space, place);
    uint32_t object = function == NO_FUNCTION ? statics_pointed_to(&s->statics, place) : NO_OBJECT;
    if (function == NO_FUNCTION && object == NO_OBJECT) return VALUE_BARREN;
    is_blurred &= object != NO_OBJECT;
    if (is_blurred) place = s->statics.objects.at[object].start;
    uint64_t key = 2 * place + is_blurred;
    uint32_t value = map_get(&s->value_at, key);
    if (value) return value;
    VEC_PUSH(s->arena, &s->values, (Value){place, function, object, is_blurred});
    map_put(s->arena, &s->value_at, key, s->values.count - 1);
    return s->values.count - 1;
}

static void append_value(Solver *s, uint32_t variable, uint32_t value) {
    Variable *v = &s->variables.at[variable];
    VEC_PUSH(s->arena, &v->values, value);
    v->is_unseen |= value == VALUE_UNSEEN;
    if (!v->is_queued) VEC_PUSH(s->arena, &s->changed, variable);
    v->is_queued = true;
}

/* Only compilers point into the GOT, and they keep no such pointer where other code could find it. */
static bool is_in_got(const Solver *s, uint32_t value) {
    uint32_t object = s->values.at[value].object;
    return object != NO_OBJECT && s->statics.objects.at[object].is_got;
}

static void escape(Solver *s, uint32_t value) {
    if (value < FIRST_VALUE || s->values.at[value].has_escaped || is_in_got(s, value)) return;
    s->values.at[value].has_escaped = true;
    VEC_PUSH(s->arena, &s->deliveries, (Delivery){0, value});
}

/* A second address in one object blurs it, which ends the stepping of loops; too many addresses escape. */
static void add_value(Solver *s, uint32_t variable, uint32_t value) {
    if (variable == VARIABLE_UNSEEN) escape(s, value);
    Variable *v = &s->variables.at[variable];
    if (variable <= VARIABLE_UNSEEN || (v->is_unseen && s->values.at[value].has_escaped)) return;
    uint32_t object = s->values.at[value].object;
    bool has_neighbour = false;
    VEC_EACH (held, &v->values) {
        const Value *other = &s->values.at[*held];
        bool shares_object = object != NO_OBJECT && other->object == object;
        if (*held == value || (shares_object && other->is_blurred)) return;
        has_neighbour |= shares_object;
    }
    if (has_neighbour && (!is_in_got(s, value) || v->data_count >= MOST_DATA_VALUES))
        value = value_at(s, s->values.at[value].place, true);
    bool is_full = v->values.count >= MOST_VALUES || (object != NO_OBJECT && v->data_count >= MOST_DATA_VALUES);
    if (is_full && value >= FIRST_VALUE && !is_in_got(s, value)) {
        escape(s, value);
        if (!v->is_unseen) append_value(s, variable, VALUE_UNSEEN);
        return;
    }
    v->data_count += object != NO_OBJECT;
    append_value(s, variable, value);
}

static void add_use(Solver *s, uint32_t variable, Use use) {
    if (variable == VARIABLE_NOTHING) return;
    Variable *v = &s->variables.at[variable];
    use.next = v->first_use;
    VEC_PUSH(s->arena, &s->uses, use);
    v->first_use = s->uses.count - 1;
    for (uint32_t i = 0; i < v->spread; i++)
        VEC_PUSH(s->arena, &s->deliveries, (Delivery){v->first_use, v->values.at[i]});
}

static void add_copy(Solver *s, uint32_t to, uint32_t from) {
    if (from == to || to == VARIABLE_NOTHING) return;
    if (from == VARIABLE_UNSEEN)
        add_value(s, to, VALUE_UNSEEN);
    else
        add_use(s, from, (Use){USE_COPY, to});
}

static uint32_t variable_of(const Solver *s, uint32_t function, uint32_t own) {
    return own <= VARIABLE_UNSEEN ? own : s->first_variable[function] + own;
}

static void reach(Solver *s, uint32_t function) {
    if (s->reach[function].is_reached) return;
    const Body *body = &s->space->functions.at[function].body;
    s->reach[function].is_reached = true;
    s->reach[function].sites = NEW(s->arena, Site, body->departures.count);
    s->first_variable[function] = new_variables(s, body->variable_count);
    VEC_PUSH(s->arena, &s->unread, function);
}

static void enter_from_unseen(Solver *s, uint32_t function) {
    reach(s, function);
    for (uint32_t own = FIRST_PARAMETER; own < FIRST_LOCAL; own++)
        add_value(s, variable_of(s, function, own), VALUE_UNSEEN);
    for (uint32_t own = FIRST_RESULT; own < FIRST_PARAMETER; own++)
        add_copy(s, VARIABLE_UNSEEN, variable_of(s, function, own));
}

static void add_binding(Solver *s, uint32_t variable, Binding binding) {
    uint32_t resolver = binding.is_resolver ? space_function(s->space, binding.place) : NO_FUNCTION;
    if (binding.is_unknown) add_value(s, variable, VALUE_FOREIGN);
    if (resolver != NO_FUNCTION) {
        reach(s, resolver);
        s->reach[resolver].is_resolver = true;
        /* The C library's resolvers name what they give, except where they look for it in the vDSO. */
        bool is_c_library = s->space->modules.at[place_module(binding.place)].cleanup_pusher;
        add_use(s, variable_of(s, resolver, FIRST_RESULT), (Use){is_c_library ? USE_VDSO : USE_COPY, variable});
    } else if (binding.place) {
        add_value(s, variable, value_at(s, binding.place, false));
    }
}

/* The variable for the word at `place`. */
static uint32_t cell_at(Solver *s, Place place) {
    uint32_t cell = map_get(&s->cell_at, place);
    uint32_t object = cell ? NO_OBJECT : statics_object(&s->statics, place);
    if (object == NO_OBJECT) return cell;
    cell = new_variables(s, 1);
    map_put(s->arena, &s->cell_at, place, cell);
    Contents *contents = &s->contents[object];
    VEC_PUSH(s->arena, &contents->cells, cell);
    add_copy(s, contents->gathered, cell);
    for (uint32_t i = statics_first_pointer(&s->statics, place);
         i < s->statics.pointers.count && s->statics.pointers.at[i].place == place; i++) {
        add_binding(s, cell, s->statics.pointers.at[i].value);
        s->variables.at[cell].is_protected = s->statics.objects.at[object].is_protected;
    }
    if (!s->variables.at[cell].is_protected) add_copy(s, cell, contents->scattered);
    return cell;
}

/* The interpreter's constants keep functions that it looked up, such as malloc, and no others that have escaped. */
static uint32_t readable_cell(Solver *s, Place place) {
    uint32_t cell = cell_at(s, place);
    uint32_t module = place_module(place);
    if (!cell || !module || !s->space->modules.at[module].is_loader) return cell;
    if (!s->statics.objects.at[statics_object(&s->statics, place)].is_protected) return cell;
    uint32_t view = new_variables(s, 1);
    add_use(s, cell, (Use){USE_LOOKED_UP, view});
    return view;
}

static uint32_t scattered_in(Solver *s, uint32_t object) {
    Contents *contents = &s->contents[object];
    if (contents->scattered || s->statics.objects.at[object].is_constant) return contents->scattered;
    contents->scattered = new_variables(s, 1);
    VEC_EACH (cell, &contents->cells)
        if (!s->variables.at[*cell].is_protected) add_copy(s, *cell, contents->scattered);
    return contents->scattered;
}

static uint32_t gathered_from(Solver *s, uint32_t object) {
    Contents *contents = &s->contents[object];
    if (contents->gathered) return contents->gathered;
    const StaticObject *extent = &s->statics.objects.at[object];
    for (uint32_t i = 0; i < extent->pointer_count; i++)
        cell_at(s, s->statics.pointers.at[extent->first_pointer + i].place);
    contents->gathered = new_variables(s, 1);
    VEC_EACH (cell, &contents->cells) add_copy(s, contents->gathered, *cell);
    add_copy(s, contents->gathered, scattered_in(s, object));
    return contents->gathered;
}

static void follow_escape(Solver *s, Value value) {
    if (value.function != NO_FUNCTION) {
        /* The loader puts a binder's address in the GOT, and only stubs use it. */
        if (s->space->functions.at[value.function].body.binds_lazily)
            reach(s, value.function);
        else
            s->reach[value.function].has_escaped = true;
        enter_from_unseen(s, value.function);
    } else if (!s->contents[value.object].has_escaped) {
        s->contents[value.object].has_escaped = true;
        add_copy(s, VARIABLE_UNSEEN, gathered_from(s, value.object));
        add_value(s, scattered_in(s, value.object), VALUE_UNSEEN);
    }
}

static void join_call(Solver *s, uint32_t caller, uint32_t index, uint32_t value) {
    const Departure *departure = &s->space->functions.at[caller].body.departures.at[index];
    Site *site = &s->reach[caller].sites[index];
    uint32_t callee = s->values.at[value].function;
    site->goes_to_escaped |= value == VALUE_UNSEEN;
    site->is_computed |= value == VALUE_BARREN;
    if (callee == NO_FUNCTION && value > VALUE_FOREIGN) return;
    if (callee != NO_FUNCTION) {
        reach(s, callee);
        VEC_PUSH(s->arena, &site->functions, callee);
    }
    for (uint32_t i = 0; i < ARGUMENT_COUNT; i++)
        add_copy(s, callee == NO_FUNCTION ? VARIABLE_UNSEEN : variable_of(s, callee, FIRST_PARAMETER + i),
                 variable_of(s, caller, departure->arguments[i]));
    for (uint32_t i = 0; i < RESULT_COUNT; i++)
        add_copy(s, variable_of(s, caller, departure->results + i),
                 callee == NO_FUNCTION ? VARIABLE_UNSEEN : variable_of(s, callee, FIRST_RESULT + i));
}

static Place moved(const Solver *s, Place place, int64_t offset) {
    return space_bind(s->space, place_module(place), space_address(s->space, place) + (uint64_t)offset).place;
}

/* An address that leaves its object may be on its way back, as in a loop that counts down from the end. */
static void add_displaced(Solver *s, const Use *use, uint32_t index) {
    Value value = s->values.at[index];
    bool blurs = use->kind == USE_BLUR;
    if (value.object == NO_OBJECT || value.is_blurred || (!use->offset && !blurs)) {
        add_value(s, use->other, index);
        return;
    }
    Place place = moved(s, value.place, use->offset);
    bool is_got = is_in_got(s, index);
    bool stays = statics_pointed_to(&s->statics, place) == value.object;
    if (is_got || stays) add_value(s, use->other, value_at(s, place, blurs));
    if (is_got || stays) return;
    add_value(s, use->other, value_at(s, value.place, true));
    add_value(s, use->other, value_at(s, place, true));
}

static void add_access(Solver *s, const Use *use, uint32_t index) {
    Value value = s->values.at[index];
    uint32_t memory = index <= VALUE_FOREIGN ? VARIABLE_UNSEEN : VARIABLE_NOTHING;
    if (value.object != NO_OBJECT && !value.is_blurred)
        memory = (use->kind == USE_LOAD ? readable_cell : cell_at)(s, moved(s, value.place, use->offset));
    else if (value.object != NO_OBJECT)
        memory = use->kind == USE_LOAD ? gathered_from(s, value.object) : scattered_in(s, value.object);
    if (use->kind == USE_LOAD)
        add_copy(s, use->other, memory);
    else
        add_copy(s, memory, use->other);
}

static void apply(Solver *s, Use use, uint32_t value) {
    if (use.kind == USE_CALL)
        join_call(s, use.other, (uint32_t)use.offset, value);
    else if (use.kind == USE_LOAD || use.kind == USE_STORE)
        add_access(s, &use, value);
    else if (use.kind == USE_LOOKED_UP && value == VALUE_UNSEEN)
        add_copy(s, use.other, s->looked_up);
    else if (use.kind == USE_VDSO && value == VALUE_UNSEEN)
        add_value(s, use.other, VALUE_FOREIGN);
    else
        add_displaced(s, &use, value);
}

static void spread(Solver *s, uint32_t variable) {
    while (s->variables.at[variable].spread < s->variables.at[variable].values.count) {
        Variable *v = &s->variables.at[variable];
        uint32_t value = v->values.at[v->spread++];
        for (uint32_t use = v->first_use; use; use = s->uses.at[use].next) apply(s, s->uses.at[use], value);
    }
    s->variables.at[variable].is_queued = false;
}

/* Code that looks symbols up may do so with any name that it mentions. */
static void look_up_name(Solver *s, uint32_t module, uint64_t address) {
    size_t available;
    const char *name = (const char *)image_bytes(s->space->modules.at[module].image, address, &available);
    if (!name || !memchr(name, 0, MIN(available, LONGEST_NAME))) return;
    bool is_interpreter = s->space->modules.at[module].is_loader;
    add_binding(s, is_interpreter ? s->looked_up : VARIABLE_UNSEEN, space_bind_name(s->space, name, NULL));
}

static void add_named_access(Solver *s, uint32_t module, const AddressFlow *flow, uint32_t to, uint32_t from) {
    Binding word = space_bind(s->space, module, (uint64_t)flow->offset);
    uint32_t cell = word.is_unknown              ? VARIABLE_UNSEEN
                    : flow->kind == FLOW_OF_LOAD ? readable_cell(s, word.place)
                                                 : cell_at(s, word.place);
    if (flow->kind == FLOW_OF_LOAD)
        add_copy(s, to, cell);
    else
        add_copy(s, cell, from);
}

static void add_flow(Solver *s, uint32_t function, const AddressFlow *flow) {
    uint32_t module = s->space->functions.at[function].module;
    uint32_t to = variable_of(s, function, flow->to);
    uint32_t from = variable_of(s, function, flow->from);
    switch (flow->kind) {
    case FLOW_OF_ADDRESS:
        add_binding(s, to, space_bind(s->space, module, (uint64_t)flow->offset));
        if (s->looks_up_names[module]) look_up_name(s, module, (uint64_t)flow->offset);
        break;
    case FLOW_OF_COPY:
    case FLOW_OF_BLUR:
        if (from == VARIABLE_UNSEEN)
            add_value(s, to, VALUE_UNSEEN);
        else
            add_use(s, from, (Use){flow->kind == FLOW_OF_COPY ? USE_COPY : USE_BLUR, to, .offset = flow->offset});
        break;
    case FLOW_OF_LOAD:
    case FLOW_OF_STORE:
        if (!from || !to)
            add_named_access(s, module, flow, to, from);
        else if (flow->kind == FLOW_OF_LOAD)
            add_use(s, from, (Use){USE_LOAD, to, .offset = flow->offset});
        else
            add_use(s, to, (Use){USE_STORE, from, .offset = flow->offset});
        break;
    }
}

static void read_function(Solver *s, uint32_t function) {
    const Routine *routine = &s->space->functions.at[function];
    VEC_EACH (flow, &routine->body.flows) add_flow(s, function, flow);
    for (uint32_t i = 0; i < routine->body.departures.count; i++) {
        const Departure *departure = &routine->body.departures.at[i];
        Binding callee = departure->callee ? space_bind(s->space, routine->module, departure->callee) : (Binding){0};
        uint32_t target = variable_of(s, function, departure->target);
        if (callee.is_resolver) add_binding(s, target = new_variables(s, 1), callee);
        if (callee.is_unknown || target == VARIABLE_UNSEEN)
            join_call(s, function, i, callee.is_unknown ? VALUE_FOREIGN : VALUE_UNSEEN);
        else if (target)
            add_use(s, target, (Use){USE_CALL, function, .offset = i});
        else if (callee.place)
            join_call(s, function, i, value_at(s, callee.place, false));
    }
    VEC_EACH (address, &routine->body.cleanups) {
        uint32_t cleanup = space_function(s->space, space_place(s->space, routine->module, *address));
        if (cleanup == NO_FUNCTION) continue;
        enter_from_unseen(s, cleanup);
        s->reach[cleanup].is_cleanup = true;
    }
    VEC_EACH (piece, &routine->body.pieces) {
        uint32_t pad = space_landing_pad(s->space, function, piece);
        if (pad == NO_FUNCTION) continue;
        enter_from_unseen(s, pad);
        for (uint32_t own = FIRST_RESULT; own < FIRST_PARAMETER; own++)
            add_value(s, variable_of(s, function, own), VALUE_UNSEEN);
    }
}

static void add_roots(Solver *s, uint32_t index) {
    const Module *module = &s->space->modules.at[index];
    const Image *image = module->image;
    VEC_EACH (entry, &image->entries)
        if (entry->kind != ENTRY_START || (!index && !module->is_loader))
            escape(s, value_at(s, space_place(s->space, index, entry->address), false));
    uint32_t start =
        module->is_loader ? space_function(s->space, space_place(s->space, index, image->start)) : NO_FUNCTION;
    if (start != NO_FUNCTION) enter_from_unseen(s, start);
    VEC_EACH (symbol, &image->symbols)
        if (module->is_open && symbol->exported && symbol->kind != SYMBOL_THREAD_DATA)
            add_binding(s, VARIABLE_UNSEEN,
                        (Binding){space_place(s->space, index, symbol->address), symbol->kind == SYMBOL_IFUNC});
    s->looks_up_names[index] = module->is_loader && index;
    VEC_EACH (import, &image->imports)
        s->looks_up_names[index] |= !strcmp(import->name, "dlsym") || !strcmp(import->name, "dlvsym");
    Place block = space_place(s->space, index, image->thread_block.address);
    for (uint32_t i = statics_first_pointer(&s->statics, block);
         i < s->statics.pointers.count && s->statics.pointers.at[i].place - block < image->thread_block.stored; i++)
        add_binding(s, VARIABLE_UNSEEN, s->statics.pointers.at[i].value);
}

static void solve(Solver *s) {
    for (uint32_t done = 0;;) {
        if (s->deliveries.count) {
            Delivery delivery = VEC_POP(&s->deliveries);
            if (delivery.use)
                apply(s, s->uses.at[delivery.use], delivery.value);
            else
                follow_escape(s, s->values.at[delivery.value]);
        } else if (s->unread.count) {
            read_function(s, VEC_POP(&s->unread));
        } else if (done < s->changed.count) {
            spread(s, s->changed.at[done++]);
        } else {
            return;
        }
    }
}

/* Room that is never touched costs nothing, while each doubling leaves a copy behind. */
static void reserve(Solver *s) {
    size_t variables = s->statics.pointers.count;
    size_t uses = 0;
    VEC_EACH (function, &s->space->functions) {
        variables += function->body.variable_count + function->body.departures.count;
        uses += function->body.flows.count + (size_t)ARGUMENT_COUNT * function->body.departures.count;
    }
    VEC_RESERVE(s->arena, &s->variables, 2 * variables);
    VEC_RESERVE(s->arena, &s->changed, 2 * variables);
    VEC_RESERVE(s->arena, &s->uses, uses);
}

FunctionUse *targets_find(Arena *a, const Space *space) {
    Solver s = {a, space, statics_find(a, space), NEW(a, FunctionUse, space->functions.count),
                NEW(a, uint32_t, space->functions.count)};
    s.contents = NEW(a, Contents, s.statics.objects.count);
    s.looks_up_names = NEW(a, bool, space->modules.count);
    reserve(&s);
    new_variables(&s, VARIABLE_UNSEEN + 1);
    s.looked_up = new_variables(&s, 1);
    VEC_PUSH(a, &s.uses, (Use){0});
    for (uint32_t value = 0; value < FIRST_VALUE; value++)
        VEC_PUSH(a, &s.values, (Value){0, NO_FUNCTION, NO_OBJECT, .has_escaped = value == VALUE_UNSEEN});
    for (uint32_t module = 0; module < space->modules.count; module++) add_roots(&s, module);
    add_value(&s, s.looked_up, VALUE_FOREIGN);
    add_copy(&s, VARIABLE_UNSEEN, s.looked_up);
    VEC_EACH (pointer, &s.statics.pointers)
        if (pointer->value.is_resolver) add_binding(&s, VARIABLE_NOTHING, pointer->value);
    VEC_EACH (binding, &s.statics.unwinding) add_binding(&s, VARIABLE_UNSEEN, *binding);
    solve(&s);
    return s.reach;
}
