/* solver.h: the state of joining all functions' constraints. Private to src/types.
 *
 * Variables are joined into classes, after Steensgaard (POPL 1996), but only where their fields agree. A cell is a
 * place that values pass through: a parameter, a result, a field or a global. One whose values turn out to disagree is
 * generic, like `void *`, and the work is done again without joining anything through it on weak evidence. */
#pragma once
#include "facts/records.h"
#include "types/constraints.h"
#include "types/types.h"

typedef struct {
    int32_t offset;
    uint32_t scale; /* of the index, if it lies in an array inside the struct */
    uint32_t content, cell;
    uint32_t weight;
    uint8_t size; /* 0 if only its address is taken; `content` is then that pointer */
    bool is_firm, is_stored;
} Field;

typedef VEC(Field) FieldVec;

typedef struct {
    uint32_t parent; /* 0 for a root, which alone has the rest */
    uint8_t seen;
    bool is_polymorphic; /* one function uses it as several structs, after looking at what they start with */
    int32_t sign;
    uint32_t period;    /* it points into an array with elements of this size, and the fields lie within one; or 0 */
    FieldVec fields;    /* by offset, size and scale */
    const CType *known; /* from a prototype or a declaration; if it is a pointer, the fields are those of its target */
} Class;

/* What most visits to a class ask, packed so that the answers for all classes stay in the processor's cache. */
typedef union {
    struct {
        uint32_t changed : 8; /* in or after which sweep the rest last did */
        uint32_t field_count : 11, period_hash : 8;
        uint32_t is_root : 1, has_shape : 1, is_bare : 1, is_number : 1, is_known : 1;
    };
    uint32_t bits;
} Sketch;

typedef struct {
    uint32_t parent;
    uint32_t joined;            /* flows so far */
    uint32_t model;             /* the most detailed class that waits to be joined through it */
    uint32_t strangers;         /* waiting flows that are of another class */
    uint32_t agreeing, refused; /* waiting flows that are of that class, and that cannot be */
    bool is_generic, was_generic;
    uint8_t uses;        /* SEEN_NUMBER, SEEN_FLOAT and SEEN_FOLLOWED, as what it holds is used */
    bool is_followed_on; /* a loop goes from each object to the one in this field */
} Cell;

typedef enum {
    FLOW_ARGUMENT, /* to a parameter, which many different objects may reach */
    FLOW_RESULT,   /* from a result, which may be many different objects */
    FLOW_COPY,
    FLOW_FIELD, /* between what two views of one field hold */
    FLOW_SAME,  /* the two are one, whatever else is seen */
} FlowKind;

typedef struct {
    TypeTerm from;
    uint32_t to;
    uint32_t cell; /* or 0 */
    uint8_t kind;  /* a FlowKind */
    /* While it is pending, it is tried again only if something that it depends on has changed. */
    uint8_t tried;      /* in which sweep */
    uint8_t needs_less; /* than this much agreement to be asked for, or else such a change */
} Flow;

typedef VEC(Flow) FlowVec;

static inline bool is_moved(const Flow *flow) { return flow->from.offset || flow->from.scale; }

typedef struct {
    uint32_t sum, x, y;
} Sum;

typedef struct {
    uint32_t owner;
    Field field;
} OwnedField;

/* A parameter, a result or a global. */
typedef struct {
    uint32_t variable, cell;
    bool is_reached, may_exceed_truth; /* something other than 0 or 1 may get there */
    bool is_used;                      /* a result, by some caller */
} Port;

typedef struct {
    const Signature *signature;
    uint32_t first_port; /* the parameters, then the first result */
    uint32_t target;     /* for an indirect call, the variable that is called */
} Interface;

typedef struct Solver {
    Arena *arena, *scratch;
    Facts *facts;
    unsigned word;
    Pool *pool;

    /* What collect.c finds. */
    VEC(TypeVariable) variables;
    VEC(const CType *) known; /* for each variable */
    VEC(OwnedField) fields;
    FlowVec flows;
    VEC(Sum) sums;
    VEC(Port) ports;
    VEC(Interface) interfaces; /* of each function, and then of each indirect call */
    Map global_ports;          /* index of a piece of data -> port + 1 */
    U64Vec addressed;          /* the index of a piece of data, and a variable that is its address */
    uint32_t cell_count;

    /* What unify.c finds. */
    Class *classes;
    Sketch *sketches; /* for each class */
    Cell *cells;
    uint8_t *cell_changes; /* as Sketch.changed, for its parent and is_generic */
    uint8_t sweeps;        /* so far */
    FlowVec pending;

    /* Set in the copy that a parallel task has, which changes nothing that it shares: the comparisons that it adds. */
    Map *own_comparisons;
    Map *
        comparisons; /* none is ever dropped, or an edit anywhere would change which are made again, and so the types */

    const char **cell_names;
    struct Layouts *layouts; /* layout.c */
} Solver;

static inline bool is_pointer_class(const Class *c) { return c->seen & SEEN_POINTER; }
static inline bool is_number_class(const Class *c) { return c->seen && !is_pointer_class(c); }
static inline bool is_bare(const Class *c) { return !c->fields.count && !c->known && !(c->seen & SEEN_CALLED); }

static inline uint32_t class_index(const Solver *s, uint32_t variable) {
    while (s->classes[variable].parent) {
        uint32_t parent = s->classes[variable].parent, above = s->classes[parent].parent;
        if (above && !s->own_comparisons) s->classes[variable].parent = above;
        variable = above ? above : parent;
    }
    return variable;
}

/* Call it after any change to a class. */
static inline void class_restate(const Solver *s, const Class *c) {
    Sketch *old = &s->sketches[c - s->classes];
    Sketch now = {{old->changed, c->fields.count, c->period % 251, !c->parent, is_pointer_class(c) && !is_bare(c),
                   is_bare(c), is_number_class(c), c->known != NULL}};
    if (now.bits == old->bits) return;
    now.changed = s->sweeps;
    *old = now;
}

static inline Class *class_of(const Solver *s, uint32_t variable) { return &s->classes[class_index(s, variable)]; }

static inline Cell *cell_of(const Solver *s, uint32_t cell) {
    while (s->cells[cell].parent) {
        uint32_t parent = s->cells[cell].parent, above = s->cells[parent].parent;
        if (above && !s->own_comparisons) s->cells[cell].parent = above;
        cell = above ? above : parent;
    }
    return &s->cells[cell];
}

static inline uint32_t root_of(const Solver *s, uint32_t variable) {
    return s->sketches[variable].is_root ? variable : class_index(s, variable);
}

enum { FEWEST_FIELDS = 3 };  /* that make a struct recognisable */
enum { FETCHED_AHEAD = 16 }; /* flows for each step of indirection; without this, a pass mostly waits for memory */

/* gcc would drop a call of it, as having no effect. */
__attribute__((always_inline)) static inline void fetch_ends(const Solver *s, const FlowVec *flows, uint32_t index) {
    const Flow *flow = &flows->at[MIN(index, flows->count - 1)];
    __builtin_prefetch(&s->sketches[flow->from.variable]);
    __builtin_prefetch(&s->sketches[flow->to]);
    __builtin_prefetch(&s->cells[flow->cell]);
}

/* Where the search for a comparison starts. */
static inline const MapEntry *comparison_slot(const Map *known, uint64_t key) {
    return &known->entries[hash_mix(key) & (known->cap - 1)];
}

/* collect.c: renumbers all functions' constraints into one set, leaving out what the signatures show to be dead. */
void solver_collect(Solver *s, const Summary *summaries);

/* fields.c */
typedef struct {
    uint32_t agreements, conflicts;
    uint32_t doubts;    /* fields that agree in size, but not in what they hold: perhaps members of a union */
    uint32_t unmatched; /* fields of the smaller class that the other lacks */
} Likeness;
bool fields_are_alike(Likeness likeness);

Likeness fields_compare(const Solver *s, const Class *x, const Class *y, bool goes_deeper);
Likeness fields_compare_within(const Solver *s, const Class *owner, int32_t offset, const Class *member);
const Field *fields_at(const Class *c, int32_t offset, unsigned size); /* or NULL */
int32_t fields_extent(const Class *c);                                 /* where its last field ends */
void fields_expect(const Solver *s, const Class *x, const Class *y);   /* to be compared soon */
void fields_add(Solver *s, Class *owner, Field field);    /* joining it with an equal one adds a flow to `pending` */
bool fields_repeat(Solver *s, Class *c, uint32_t period); /* makes it an array, unless its fields speak against that */
uint32_t fields_first_from(const FieldVec *fields, int32_t offset); /* an index */
bool fields_contradict(const Solver *s, const Class *c);            /* one another, in several places */
void fields_move(Solver *s, Class *to, Class *from);

/* bases.c: it may add up to MOST_BASES variables. */
enum { MOST_BASES = 1024 };
void bases_split(Solver *s);

/* members.c */
void members_share_fields(Solver *s);

/* generic.c */
void generic_find_cells(Solver *s); /* from the flows that are pending */

/* unify.c */
void solver_unify(Solver *s);
void solver_join(Solver *s, Class *kept, Class *other); /* of two roots, either of which may remain one */

/* resemble.c */
void resemble_join(Solver *s, void (*settle)(Solver *s)); /* which follows up each round of joins */

/* layout.c. The type of a value of `size` bytes; NULL if nothing is known of it. */
void layout_start(Solver *s);
const CType *layout_type(Solver *s, uint32_t variable, uint32_t cell, unsigned size);
void layout_finish(Solver *s); /* gives members and names to the structs that those types mention */
