/* After Johnson et al., "ThinLTO: Scalable and Incremental LTO" (CGO 2017): the serial step sees only summaries. */
#include "link/link.h"

#include "link/linker.h"

enum { MOST_TAIL_ROUNDS = 64, SPARE_WORDS = 1 << 20, WORDS_PER_FUNCTION = 8, FUNCTIONS_IN_TASK = 256 };

typedef struct {
    const Linker *linker;
    LinkStep *step;
} Steps;

static void take_steps(void *context, Worker *worker, uint32_t task) {
    const Steps *steps = context;
    Linker own = *steps->linker;
    own.arena = &worker->keep;
    own.scratch = &worker->scratch;
    for (uint32_t i = task * FUNCTIONS_IN_TASK; i < MIN((task + 1) * FUNCTIONS_IN_TASK, own.functions.count); i++) {
        arena_reset(own.scratch);
        if (own.functions.at[i].flow) steps->step(&own, &own.functions.at[i]);
    }
}

void link_each(const Linker *l, LinkStep *step) {
    pool_run(l->pool, l->functions.count / FUNCTIONS_IN_TASK + 1, take_steps, &(Steps){l, step}, NULL);
}

/* A variadic function keeps the platform's convention. On x86-64 the first private register is part of that. */
static bool reads_private_register(const Linker *l, const Linked *function) {
    const Abi *abi = l->abi;
    for (uint32_t place = abi->integer_count + abi->vector_count + (abi->vector_count > 0); place < abi->param_count;
         place++)
        if (abi->params[place].kind == SLOT_INTEGER && function->flow->vertices.at[FIRST_PARAM + place].demand)
            return true;
    return false;
}

/* For a function that takes the address of its stack arguments. */
static void decide_if_variadic(const Linker *l, Linked *function, bool visible) {
    /* Taking the address of an argument looks like va_start, unless every call passes the same number, or no
     * argument comes before it. */
    bool same_count = !visible && !function->is_tail_called &&
                      (function->fewest_words == function->supplied_words ||
                       (!l->abi->integer_count && !function->flow->open_arguments)) &&
                      function->flow->named_integers == l->abi->integer_count &&
                      function->supplied_words * l->abi->word >= (uint32_t)function->flow->open_arguments;
    /* Even so it is va_start if it names the arguments before that address and none after. */
    same_count &= !function->flow->open_arguments ||
                  function->flow->stack_words * l->abi->word > (uint32_t)function->flow->open_arguments;
    function->is_variadic = !same_count && !reads_private_register(l, function);
    /* A register that is pushed as padding may hide a true va_start, so any call's words may be read. */
    if (!same_count && !function->is_variadic)
        function->fewest_words = MAX(function->fewest_words, function->supplied_words);
    if (!function->is_variadic) function->stack_words = function->supplied_words;
}

static void find_visible(Linker *l, bool whole_program) {
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (site, &function->flow->sites) {
            Linked *callee = link_callee(l, site);
            if (!callee) continue;
            callee->is_called |= callee != function;
            callee->supplied_words = MAX(callee->supplied_words, site->word_count);
            callee->is_tail_called |= site->is_tail;
            callee->given |= site->deliberate;
            if (!site->is_tail) callee->fewest_words = MIN(callee->fewest_words, site->word_count);
        }
    }
    VEC_EACH (function, &l->functions) {
        const Shape *shape = function->facts->shape;
        bool visible = !whole_program || !function->flow || !function->is_called || shape->address_taken ||
                       shape->role == ROLE_MAIN;
        if (function->flow && function->flow->open_arguments >= 0) decide_if_variadic(l, function, visible);
        if (function->flow && hints_find(&function->facts->hints, HINT_PRIVATE, shape->address)) visible = false;
        function->facts->visible = visible || function->is_variadic;
        /* Every call passes all the fixed arguments, and some pass whatever else lay on the stack. */
        if (!function->is_variadic) function->supplied_words = MIN(function->supplied_words, function->fewest_words);
    }
}

/* A tail call hands its stack arguments on untouched, so the caller takes whatever the callee does. */
static void count_stack_words(Linker *l) {
    uint32_t most_indirect = 0;
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        function->stack_words = MAX(function->stack_words, function->flow->stack_words);
        VEC_EACH (site, &function->flow->sites)
            if (!site->callee && !l->abi->integer_count) most_indirect = MAX(most_indirect, site->word_count);
    }
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_TAIL_ROUNDS; round++) {
        changed = false;
        VEC_EACH (function, &l->functions) {
            if (!function->flow) continue;
            VEC_EACH (site, &function->flow->sites) {
                if (!site->is_tail) continue;
                Linked *callee = link_callee(l, site);
                uint32_t supplied =
                    function->is_called ? function->supplied_words : MAX(most_indirect, l->abi->integer_count ? 0 : 8);
                uint32_t words = link_is_closed(l, site) ? callee->stack_words : MAX(site->word_count, supplied);
                bool inherits = callee && callee->fewest_words == UINT32_MAX;
                changed |= words > function->stack_words || (inherits && supplied > callee->supplied_words);
                function->stack_words = MAX(function->stack_words, words);
                if (inherits) callee->supplied_words = MAX(callee->supplied_words, supplied);
            }
        }
    }
}

static uint32_t words_in_view(const Linked *function) {
    return MAX(function->flow->stack_words, function->supplied_words);
}

/* In code that only ever jumps, as GHC's does, what one function reads of the stack would spread to all the others.
 * Past a budget that no compiled C comes near, words are handed on only where a caller is seen to pass them. */
static void limit_stack_words(Linker *l) {
    uint64_t handed_on = 0;
    VEC_EACH (function, &l->functions)
        if (function->flow) handed_on += function->stack_words - MIN(function->stack_words, words_in_view(function));
    if (handed_on <= SPARE_WORDS + (uint64_t)WORDS_PER_FUNCTION * l->functions.count) return;
    VEC_EACH (function, &l->functions)
        if (function->flow) function->stack_words = MIN(function->stack_words, words_in_view(function));
}

void link_signatures(Arena *a, Arena *scratch, Pool *pool, unsigned word, Facts *facts, Summary *summaries,
                     bool whole_program) {
    Linker l = {a, scratch, abi_of(facts->platform, word), pool, summaries, .is_partial = !whole_program};
    VEC_RESERVE(scratch, &l.functions, facts->functions.count);
    for (uint32_t i = 0; i < facts->functions.count; i++) {
        FunctionFacts *function = &facts->functions.at[i];
        VEC_PUSH(scratch, &l.functions,
                 (Linked){function, function->shape ? summaries[i].flow : NULL, .integer_limit = UINT32_MAX,
                          .fewest_words = UINT32_MAX,
                          .declared = placing_of(scratch, l.abi, declared_find(&facts->declared, function->address))});
    }
    find_visible(&l, whole_program);
    count_stack_words(&l);
    limit_stack_words(&l);
    limits_start(&l);
    graph_join(&l);
    conventions_settle(&l);
    aggregates_find_pairs(&l);
    graph_drop_edges(&l);
    signatures_make(&l);
    reach_settle(&l);
}
