#include "match/observe.h"

#include "ir/eval.h"
#include "match/lists.h"

enum { DEEPEST_CALL = 5, STEPS_FOR_ANY = 1200, STEPS_FOR_EACH_OWN = 4, MOST_STEPS = 40000 };
enum { UNKNOWN = 0x5bd1e995, SOME_FUNCTION = 0x2c1b3c6d, SOME_RESULT = 0x297a2d39 };
static const float least_presence = 0.08f;
static const float sure_inlining = 0.7f; /* such callees are run even past the budget */

typedef struct {
    uint32_t at[LEVELS];
    uint32_t offset;   /* the constant term */
    uint32_t function; /* whose address it is, plus one */
    bool is_constant;
} Sample;

typedef struct {
    Arena *arena;
    const Callees *callees;
    Sketch *sketch;
    Map feature_index, link_index;
    uint32_t steps_run, budget;
    uint32_t path[DEEPEST_CALL + 1];
} Observer;

/* One function's run. */
typedef struct {
    Observer *observer;
    unsigned depth;
    uint8_t presence;
    const Sample *parameters;
    Sample *values, arguments[ARGUMENT_PLACES], result;
    uint32_t passed; /* a bit for each of `arguments` */
    bool has_result;
} Activation;

static const Sample unknown = {{UNKNOWN, UNKNOWN}};
static Sample constant(uint32_t number) { return (Sample){{number, number}, number, .is_constant = true}; }

static void see_hash(const Activation *run, uint32_t hash) {
    Observer *o = run->observer;
    Feature *feature = KEYED_ITEM(o->arena, &o->feature_index, &o->sketch->features, hash, (Feature){hash});
    feature->presence = MAX(feature->presence, run->presence);
}

static void see(const Activation *run, FeatureKind kind, Level level, uint32_t value) {
    see_hash(run, feature_hash(kind, level, value));
}

static Sample see_sample(const Activation *run, FeatureKind kind, Sample sample) {
    for (Level level = 0; level < LEVELS; level++) see(run, kind, level, sample.at[level]);
    return sample;
}

static void see_constant(const Activation *run, const Sample *sample) {
    if (sample->is_constant && sample->offset > 1) see(run, FEATURE_CONSTANT, LEVEL_EXACT, sample->offset);
}

/* Of several labels the least is kept, so that the order of the uses does not matter. */
static void see_use(const Activation *run, uint32_t function, uint32_t how) {
    Observer *o = run->observer;
    Link *link = KEYED_ITEM(o->arena, &o->link_index, &o->sketch->links, function, (Link){function, .relation = USES});
    uint16_t label = how ? (uint16_t)(hash_pair(0, how) | 1) : 0;
    if (run->presence > link->presence ||
        (run->presence == link->presence && label && (!link->label || label < link->label)))
        link->label = label;
    link->presence = MAX(link->presence, run->presence);
}

static Sample ring(const Activation *run, Op op, const Sample *x, const Sample *y) {
    Sample result = {.is_constant = x->is_constant && y->is_constant};
    for (Level level = 0; level < LEVELS; level++)
        result.at[level] = (uint32_t)eval_integer(op, 32, 32, x->at[level], y->at[level]);
    result.offset = (uint32_t)eval_integer(op, 32, 32, x->offset, y->offset);
    if (op == OP_MUL && !result.is_constant) see(run, FEATURE_ARITHMETIC, LEVEL_LOCAL, result.at[LEVEL_LOCAL]);
    return result;
}

static Sample mix(const Activation *run, const Step *step, const Sample *x, const Sample *y) {
    Sample result = {0};
    for (Level level = 0; level < LEVELS; level++) {
        uint32_t first = x->at[level], second = y->at[level];
        bool swaps = step->op && first > second;
        result.at[level] = hash_pair(step->number + (swaps ? second : first), swaps ? first : second);
    }
    see_constant(run, x);
    see_constant(run, y);
    return see_sample(run, FEATURE_ARITHMETIC, result);
}

/* The choice is associative and commutative, so it is the same however the branches were arranged. */
static Sample merge(const Sample *x, const Sample *y) {
    if (x->is_constant != y->is_constant) return x->is_constant ? *y : *x;
    Sample chosen = x->at[LEVEL_EXACT] > y->at[LEVEL_EXACT] ? *x : *y;
    chosen.is_constant = false;
    chosen.function = 0;
    return chosen;
}

static Sample location(const Sample *base, uint32_t offset) {
    return (Sample){{hash_pair(1, base->at[LEVEL_EXACT] + offset), hash_pair(2, base->offset + offset)}};
}

static Sample access(const Activation *run, FeatureKind kind, const Step *step, const Sample *base) {
    Sample place = location(base, step->number);
    see(run, kind, LEVEL_EXACT, place.at[LEVEL_EXACT]);
    see(run, kind, LEVEL_LOCAL, place.at[LEVEL_LOCAL] + step->op);
    return place;
}

static void see_handed(const Activation *run, FeatureKind kind, const Sample *to, uint32_t place, const Sample *value) {
    for (Level level = 0; level < LEVELS; level++)
        see(run, kind, level, hash_pair(to->at[level] + place, value->at[level]));
    see_constant(run, value);
    if (value->function) see_use(run, value->function - 1, to->at[LEVEL_LOCAL] + place);
}

/* A test and its opposite are one feature: d == 0 with -d == 0, and d < 0 with ~d < 0. */
static Sample compare(const Activation *run, const Step *step, const Sample *x, const Sample *y) {
    Sample result = {0};
    for (Level level = 0; level < LEVELS; level++) {
        uint32_t difference = x->at[level] - y->at[level] - step->number;
        uint32_t opposite = step->kind == STEP_EQUAL ? 0 - difference : ~difference;
        result.at[level] = hash_pair(step->kind == STEP_EQUAL, MIN(difference, opposite));
    }
    if (step->kind == STEP_EQUAL) {
        Sample value = constant(y->offset - x->offset + step->number);
        if (y->is_constant) see_constant(run, &value);
    }
    return see_sample(run, FEATURE_COMPARISON, result);
}

static void run_recipe(Activation *run, uint32_t function);

static bool is_worth_running(const Activation *run, uint32_t callee, float presence) {
    const Observer *o = run->observer;
    uint32_t steps = o->callees->recipes[callee].steps.count;
    for (unsigned depth = 0; depth <= run->depth; depth++)
        if (o->path[depth] == callee) return false;
    return steps && run->depth < DEEPEST_CALL && presence >= least_presence &&
           o->steps_run + steps <= (presence >= sure_inlining ? MAX(MOST_STEPS, o->budget) : o->budget);
}

static Sample call(Activation *run, const Step *step, const Sample *target) {
    uint32_t how = 1;
    for (uint32_t place = 0; place < ARGUMENT_PLACES; place++) {
        if (run->passed >> place & 1)
            how += hash_pair(place, run->arguments[place].at[LEVEL_EXACT]);
        else
            run->arguments[place] = unknown;
    }
    run->passed = 0;
    Sample result = {{hash_pair(SOME_RESULT, target->at[LEVEL_EXACT]), UNKNOWN}};
    if (step->op && !target->function) see_sample(run, FEATURE_CALL, *target);
    if (!target->function) return result;

    uint32_t callee = target->function - 1;
    see_use(run, callee, how);
    float presence =
        (float)run->presence / OWN *
        MAX(run->observer->callees->inlined[callee], run->observer->callees->absorbs[run->observer->path[run->depth]]);
    if (!is_worth_running(run, callee, presence)) return result;
    Activation inner = {run->observer, run->depth + 1, (uint8_t)(presence * OWN), run->arguments};
    run_recipe(&inner, callee);
    return inner.has_result && !inner.result.is_constant ? inner.result : result;
}

static void give_back(Activation *run, const Sample *value) {
    if (!run->depth) see_sample(run, FEATURE_RESULT, *value);
    see_constant(run, value);
    bool both_constant = run->result.is_constant && value->is_constant;
    if (!both_constant) run->result = run->has_result ? merge(&run->result, value) : *value;
    run->has_result = true;
}

static Sample parameter(const Activation *run, uint32_t place) {
    if (run->parameters) return run->parameters[place];
    see(run, FEATURE_INTERFACE, LEVEL_EXACT, place);
    return (Sample){{hash_pair(3, place), UNKNOWN}};
}

static Sample take_step(Activation *run, const Step *step) {
    if (step->kind == STEP_FUNCTION) {
        see_use(run, step->number, step->y);
        return (Sample){{SOME_FUNCTION, SOME_FUNCTION}, .function = step->number + 1};
    }
    const Sample *x = &run->values[step->x], *y = &run->values[step->y];
    switch ((StepKind)step->kind) {
    case STEP_CONSTANT: return constant(step->number);
    case STEP_SYMBOL: return (Sample){{step->number, step->number}};
    case STEP_PARAMETER: return parameter(run, step->number);
    case STEP_RING: return ring(run, step->op, x, y);
    case STEP_MIX: return mix(run, step, x, y);
    case STEP_MERGE:
        see_constant(run, x);
        see_constant(run, y);
        return merge(x, y);
    case STEP_LOAD: return access(run, FEATURE_LOAD, step, x);
    case STEP_STORE: {
        Sample place = access(run, FEATURE_STORE, step, x);
        see_handed(run, FEATURE_STORED, &place, 0, y);
        break;
    }
    case STEP_EQUAL:
    case STEP_BELOW: return compare(run, step, x, y);
    case STEP_ARGUMENT:
        see_handed(run, FEATURE_ARGUMENT, y, step->number, x);
        if (step->op) run->arguments[step->number] = *x;
        run->passed |= 1u << step->number;
        break;
    case STEP_CALL: return call(run, step, x);
    case STEP_RETURN: give_back(run, x); break;
    case STEP_NOTE: see_hash(run, step->number); break;
    default: break;
    }
    return unknown;
}

static void run_recipe(Activation *run, uint32_t function) {
    Observer *o = run->observer;
    const Recipe *recipe = &o->callees->recipes[function];
    o->path[run->depth] = function;
    o->steps_run += recipe->steps.count;
    run->values = arena_reserve(o->arena, recipe->steps.count, sizeof(Sample));
    for (uint32_t i = 0; i < recipe->steps.count; i++) run->values[i] = take_step(run, &recipe->steps.at[i]);
}

void observe(Arena *a, const Callees *callees, uint32_t function, Sketch *sketch) {
    uint32_t steps = callees->recipes[function].steps.count;
    if (!steps) return;
    Observer o = {a, callees, sketch, .budget = STEPS_FOR_ANY + STEPS_FOR_EACH_OWN * steps};
    Activation run = {&o, .presence = OWN};
    run_recipe(&run, function);

    /* These find a function that has no rare feature, if it was built the same way. */
    uint32_t own = 0, all = 0;
    VEC_EACH (feature, &sketch->features) *(feature->presence == OWN ? &own : &all) += hash_pair(0, feature->hash);
    see(&run, FEATURE_WHOLE, LEVEL_LOCAL, own);
    see(&run, FEATURE_WHOLE, LEVEL_EXACT, own + all + steps);
}
