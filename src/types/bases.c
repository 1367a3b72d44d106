/* A struct's first member has the struct's own address, so the two end up as one class. The member shows in a run of
 * neighbouring functions, mostly a source file, that with all their callees keep to the start of a much larger struct.
 * Their parameters get a class of their own. */
#include "types/solver.h"

enum {
    FEWEST_OUTER_FIELDS = 12,
    SWEEPS = 6,
    LONGEST_GAP = 4, /* functions that do not take the struct */
    FEWEST_FOLLOWERS = 4,
    LEAST_EVIDENCE = 100, /* followers, over the share of the fields that they keep to */
};

typedef struct {
    uint32_t last_function, last_listed; /* the second is an index + 1, or 0 between runs */
    uint32_t followers;                  /* parameters through which something is reached */
    int32_t reach;
    int32_t base_size; /* over the runs that have proved to be a base's */
    uint32_t base;     /* its variable, once it has one */
} Run;

typedef struct {
    uint32_t port, previous;
    bool is_base;
} Listed;

typedef struct {
    Solver *s;
    Map run_index; /* class -> index + 1 */
    VEC(Run) runs;
    VEC(Listed) listed;
} Finder;

static bool is_large(const Solver *s, uint32_t root) {
    Sketch sketch = s->sketches[root];
    return sketch.field_count >= FEWEST_OUTER_FIELDS && !sketch.is_known && !sketch.period_hash;
}

/* For each variable of a large class: how far its function, and all that it is passed to, go through it. */
static const int32_t *find_reaches(const Solver *s) {
    int32_t *reach = NEW(s->scratch, int32_t, s->variables.count);
    VEC_EACH (owned, &s->fields)
        reach[owned->owner] = MAX(reach[owned->owner], owned->field.offset + owned->field.size);
    FlowVec inside = {0};
    VEC_EACH (flow, &s->flows) {
        if (flow->kind == FLOW_RESULT || (flow->kind == FLOW_COPY && flow->cell)) continue;
        uint32_t from = flow->from.variable, root = root_of(s, from);
        if (!is_large(s, root)) continue;
        if (is_moved(flow))
            reach[from] = MAX(reach[from], flow->from.offset + MAX(1, fields_extent(class_of(s, flow->to))));
        else if (root == root_of(s, flow->to))
            VEC_PUSH(s->scratch, &inside, *flow);
    }
    for (unsigned sweep = 0; sweep < SWEEPS; sweep++)
        for (uint32_t i = 0; i < inside.count; i++) {
            const Flow *flow = &inside.at[sweep % 2 ? inside.count - 1 - i : i];
            reach[flow->from.variable] = MAX(reach[flow->from.variable], reach[flow->to]);
            if (flow->kind == FLOW_SAME) reach[flow->to] = reach[flow->from.variable];
        }
    return reach;
}

static void end_run(const Finder *f, Run *run, const Class *c) {
    uint32_t kept_to = fields_first_from(&c->fields, run->reach);
    bool is_base = run->followers >= FEWEST_FOLLOWERS && kept_to >= FEWEST_FIELDS &&
                   run->followers * c->fields.count >= kept_to * LEAST_EVIDENCE;
    for (uint32_t at = run->last_listed; is_base && at; at = f->listed.at[at - 1].previous)
        f->listed.at[at - 1].is_base = true;
    *run = (Run){.base_size = MAX(run->base_size, is_base ? run->reach : 0)};
}

static Run *run_of(Finder *f, uint32_t root) {
    uint32_t index = map_get(&f->run_index, root);
    if (!index) {
        VEC_PUSH(f->s->scratch, &f->runs, (Run){0});
        map_put(f->s->scratch, &f->run_index, root, index = f->runs.count);
    }
    REQUIRE(f->runs.at);
    return &f->runs.at[index - 1];
}

static void visit_parameter(Finder *f, uint32_t function, uint32_t port, int32_t reach) {
    uint32_t root = root_of(f->s, f->s->ports.at[port].variable);
    if (!is_large(f->s, root)) return;
    Run *run = run_of(f, root);
    const Class *c = &f->s->classes[root];
    bool is_short = 2 * fields_first_from(&c->fields, reach) <= c->fields.count;
    if (run->last_listed && (!is_short || function - run->last_function > LONGEST_GAP)) end_run(f, run, c);
    if (!is_short) return;
    VEC_PUSH(f->s->scratch, &f->listed, (Listed){port, run->last_listed});
    *run = (Run){function, f->listed.count, run->followers + (reach > 0), MAX(run->reach, reach), run->base_size};
}

static uint32_t new_base(Solver *s, Class *outer, int32_t size) {
    uint32_t base = s->variables.count;
    VEC_PUSH(s->scratch, &s->variables, (TypeVariable){0});
    s->classes[base].seen = outer->seen;
    VEC_EACH (field, &outer->fields)
        if (field->offset + MAX(field->size, 1) <= size) VEC_PUSH(s->scratch, &s->classes[base].fields, *field);
    class_restate(s, &s->classes[base]);
    fields_add(s, outer, (Field){.content = base, .weight = 1});
    return base;
}

void bases_split(Solver *s) {
    const int32_t *reach = find_reaches(s);
    Finder f = {s};
    for (uint32_t function = 0; function < s->facts->functions.count && s->facts->functions.at[function].shape;
         function++) {
        const Interface *interface = &s->interfaces.at[function];
        for (uint32_t i = 0, port = interface->first_port; i < interface->signature->named_count; i++, port++)
            visit_parameter(&f, function, port, reach[s->ports.at[port].variable]);
    }
    VEC_EACH (listed, &f.listed) {
        uint32_t root = root_of(s, s->ports.at[listed->port].variable);
        end_run(&f, run_of(&f, root), &s->classes[root]);
    }
    uint32_t end = s->variables.count + MOST_BASES;
    VEC_EACH (listed, &f.listed) {
        if (!listed->is_base) continue;
        Port *port = &s->ports.at[listed->port];
        uint32_t root = root_of(s, port->variable);
        Run *run = run_of(&f, root);
        if (!run->base && s->variables.count < end) run->base = new_base(s, &s->classes[root], run->base_size);
        if (run->base) port->variable = run->base;
    }
}
