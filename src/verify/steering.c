#include "verify/steering.h"

#include "facts/library.h"
#include "facts/signature.h"
#include "verify/solve.h"

/* A goal that no change can be found for costs 1 each time, and one that is proposed costs more. */
enum { MOST_EFFORT = 24, PROPOSAL_EFFORT = 4, RESCUED_RUNS = 2000 };
enum { STUBBORN_EFFORT = 2 * PROPOSAL_EFFORT, MOST_REPAIRS = 4, LONGEST_ROUTE = 256 };
enum { CHECKS_OF_EDGE = 24, CHECKS_OF_BOUNDARY = 6, ROUTINE_CHECKS = 128, ESCORTS_PER_GOAL = 12, ESCORTS_PER_RUN = 2 };

typedef enum { GOAL_FALSE, GOAL_TRUE, GOAL_EQUAL, GOAL_JUST_ABOVE, GOAL_JUST_BELOW, COMPARISON_GOALS } ComparisonGoal;

static uint32_t goals_of_node(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (!(op_info[n.op].traits & COMPARES) || n.lane) return 0;
    if (op_info[n.op].traits & FLOATING) return n.op == OP_FLT || n.op == OP_FLE ? GOAL_JUST_ABOVE : GOAL_EQUAL;
    return ir_bits(f, n.in[0]) > 64 ? 0 : n.op == OP_EQ || n.op == OP_NE ? GOAL_EQUAL : COMPARISON_GOALS;
}

static uint32_t exits_of(const Block *block) { return block->exit == EXIT_BRANCH ? 2 : block->cases.count; }

static bool has_event(const Func *f, const Block *block) {
    VEC_EACH (statement, &block->statements) {
        const Signature *signature =
            ir_op(f, statement->node) == OP_CALL ? ir_call_of(f, statement->node)->signature : NULL;
        if (signature && !(signature->prototype && library_reader(signature->prototype->name))) return true;
    }
    return block->exit == EXIT_RETURN;
}

static uint32_t *distances_to_event(Arena *a, const Func *f) {
    uint32_t *distance = NEW(a, uint32_t, f->blocks.count);
    U32Vec queue = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        distance[b] = has_event(f, &f->blocks.at[b]) ? 0 : UINT32_MAX;
        if (!distance[b]) VEC_PUSH(a, &queue, b);
    }
    for (uint32_t i = 0; i < queue.count; i++) {
        VEC_EACH (pred, &f->blocks.at[queue.at[i]].preds) {
            if (distance[*pred] != UINT32_MAX) continue;
            distance[*pred] = distance[queue.at[i]] + 1;
            VEC_PUSH(a, &queue, *pred);
        }
    }
    return distance;
}

Steering steering_open(Arena *a, const Func *f, Side side) {
    Steering s = {a,
                  f,
                  side,
                  .of_node = NEW(a, uint32_t, f->nodes.count + 1),
                  .of_block = NEW(a, uint32_t, f->blocks.count),
                  .to_event = distances_to_event(a, f),
                  .stores = solve_list_stores(a, f)};
    for (Ref r = 1; r < f->nodes.count; r++) s.of_node[r + 1] = s.goal_count += goals_of_node(f, r);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        s.of_block[b] = s.goal_count;
        s.goal_count += 1 + exits_of(&f->blocks.at[b]) + (f->blocks.at[b].exit == EXIT_SWITCH);
    }
    s.goals = NEW(a, Goal, s.goal_count);
    for (uint32_t i = 0; i < s.goal_count; i++) s.goals[i].enough = CHECKS_OF_EDGE;
    for (Ref r = 1; r < f->nodes.count; r++)
        for (uint32_t i = s.of_node[r] + GOAL_EQUAL; i < s.of_node[r + 1]; i++) s.goals[i].enough = CHECKS_OF_BOUNDARY;
    return s;
}

static uint64_t draw(Steering *s) { return s->random = random_from(s->random, 0); }

void steering_start(Steering *s, const Inputs *inputs, const Proposal *plan) {
    s->inputs = inputs;
    s->plan = plan && !plan->is_escort && plan->repairs < MOST_REPAIRS ? plan : NULL;
    s->run++;
    /* A repair may only have undone the change. Other inputs must get their turn at the goal. */
    if (plan && plan->repairs && draw(s) % 4) plan->goal->tried_in = s->run;
    s->escorted.goal = NULL;
    s->meetings.count = s->proposals.count = s->route.count = s->escort_count = s->idle_events = 0;
}

static void meet(Steering *s, Goal *goal, uint32_t moment) {
    if (goal->met_in == s->run) return;
    goal->met_in = s->run;
    VEC_PUSH(s->arena, &s->meetings, (Meeting){goal, moment, s->inputs->read.count});
    if (goal->checks < goal->enough / 4 && goal->escorts < ESCORTS_PER_GOAL) s->escorted = VEC_LAST(&s->meetings);
}

/* Each is tried once in a run. If the first chance has long been of no use, it may be a later one. */
static bool is_worth_trying(Steering *s, const Goal *goal) {
    return !goal->checks && !goal->is_proposed && goal->met_in != s->run && goal->tried_in != s->run &&
           goal->effort < MOST_EFFORT && (goal->effort < STUBBORN_EFFORT || draw(s) % 3 == 0);
}

static Solver new_solver(Steering *s, const Value *values) {
    return (Solver){s->f, s->stores, values, s->inputs, s->side, draw(s)};
}

static Solver solver_for(Steering *s, Goal *goal, const Value *values) {
    Solver solver = new_solver(s, values);
    solver.may_change_tables = goal->effort >= STUBBORN_EFFORT / 2 && draw(s) % 4;
    goal->tried_in = s->run;
    goal->effort++;
    return solver;
}

static void add_proposal(Steering *s, Proposal proposal, const Solver *solver) {
    proposal.changes =
        (CellVec){arena_copy(s->arena, solver->changes, solver->count, sizeof(Cell)), solver->count, solver->count};
    VEC_PUSH(s->arena, &s->proposals, proposal);
}

/* Its route is filled in when the run is over. */
static void propose(Steering *s, Goal *goal, const Solver *solver) {
    if (!solver->count) return;
    goal->is_proposed = true;
    goal->effort += PROPOSAL_EFFORT;
    add_proposal(s, (Proposal){goal, .route.count = s->route.count, .moment = s->moment}, solver);
}

static void aim_at_value(Steering *s, Goal *goal, const Value *values, Ref r, uint64_t wanted) {
    if (!is_worth_trying(s, goal)) return;
    Solver solver = solver_for(s, goal, values);
    if (solve_value(&solver, r, wanted)) propose(s, goal, &solver);
}

void steering_computed(Steering *s, Ref r, const Value *values, uint32_t moment) {
    static const int distances[COMPARISON_GOALS] = {[GOAL_JUST_ABOVE] = 1, [GOAL_JUST_BELOW] = -1};
    uint32_t count = s->of_node[r + 1] - s->of_node[r];
    if (!count) return;
    s->moment = moment;
    Goal *goals = &s->goals[s->of_node[r]];
    Node n = ir_node(s->f, r);
    uint64_t outcome = values[r].u64[0];
    meet(s, &goals[outcome], moment);
    aim_at_value(s, &goals[!outcome], values, r, !outcome);
    int64_t distance = sign_extend(values[n.in[0]].u64[0] - values[n.in[1]].u64[0], ir_bits(s->f, n.in[0]));
    for (ComparisonGoal goal = GOAL_EQUAL; goal < MIN(count, COMPARISON_GOALS); goal++) {
        if (distance == distances[goal]) meet(s, &goals[goal], moment);
        if (!is_worth_trying(s, &goals[goal])) continue;
        Solver solver = solver_for(s, &goals[goal], values);
        if (solve_distance(&solver, n.in[0], n.in[1], distances[goal])) propose(s, &goals[goal], &solver);
    }
}

/* A computed goto to no label ends the run, and what it did is lost. This goal is to go on, and is never met. */
static void rescue_switch(Steering *s, const Block *block, Goal *goal, const Value *values) {

    if (s->run < RESCUED_RUNS) goal->effort = 0;
    aim_at_value(s, goal, values, block->values.at[0], block->cases.at[hash_mix(s->run) % block->cases.count].value);
}

/* A change that serves one branch often upsets an earlier one, which is then put right in turn, as in Chen et al.,
 * "Matryoshka" (CCS 2019). */
static void keep_to_route(Steering *s, Ref selector, const Value *values) {
    const Proposal *plan = s->plan;
    if (!plan || s->route.count >= plan->route.count) return;
    uint64_t wanted = plan->route.at[s->route.count];
    if (values[selector].u64[0] == wanted) return;
    s->plan = NULL;
    Solver solver = new_solver(s, values);
    if (!solve_value(&solver, selector, wanted) || !solver.count) return;
    Proposal repair = {plan->goal, .route = plan->route, .moment = plan->moment, .repairs = plan->repairs + 1};
    /* If the two branches want other values at one address, a call between them can see to that. */
    Cell wish = plan->changes.at[0];
    if (wish.space.kind == SPACE_MEMORY && wish.address == solver.changes[0].address && plan->moment > s->moment &&
        solver.count < MOST_CHANGES) {
        wish.space.call = plan->moment;
        solver.changes[solver.count++] = wish;
        repair.needs_changing_call = true;
    }
    add_proposal(s, repair, &solver);
}

/* What a loop does is lost if it never ends. */
static void escort(Steering *s, const Block *block, const Value *values, uint32_t moment) {
    Goal *goal = s->escorted.goal;
    if (!goal || s->escorted.moment != moment || s->escort_count == ESCORTS_PER_RUN || block->succs.count < 2) return;
    bool holds = values[block->values.at[0]].u64[0];
    if (s->to_event[block->succs.at[holds]] >= s->to_event[block->succs.at[!holds]] || draw(s) % 2) return;
    Solver solver = new_solver(s, values);
    s->escort_count++;
    if (solve_value(&solver, block->values.at[0], !holds) && solver.count)
        add_proposal(s, (Proposal){goal, .is_escort = true}, &solver);
}

static void aim_at_exits(Steering *s, const Block *block, Goal *goals, const Value *values) {
    /* A switch in a loop would otherwise cost all its cases each time round. */
    if (block->exit == EXIT_SWITCH && (goals->tried_in == s->run || (s->run % 2 && draw(s) % 3))) return;
    goals->tried_in = s->run;
    for (uint32_t i = 0; i < exits_of(block); i++)
        aim_at_value(s, &goals[1 + i], values, block->values.at[0],
                     block->exit == EXIT_BRANCH ? i : block->cases.at[i].value);
}

void steering_leaving(Steering *s, uint32_t index, const Value *values, uint32_t moment) {
    const Block *block = &s->f->blocks.at[index];
    Goal *goals = &s->goals[s->of_block[index]];
    s->moment = moment;
    /* A block that stops has no effect after its last call. */
    meet(s, goals, moment - (block->exit == EXIT_STOP && moment));
    s->idle_events = moment - VEC_LAST(&s->meetings).moment;
    if (!exits_of(block)) return;
    uint64_t value = values[block->values.at[0]].u64[0];
    if (block->exit == EXIT_BRANCH) {
        meet(s, &goals[1 + value], moment);
        escort(s, block, values, moment);
    } else {
        const Case *taken = ir_find_case(block->cases.at, block->cases.count, value);
        if (taken)
            meet(s, &goals[1 + (taken - block->cases.at)], moment);
        else
            rescue_switch(s, block, &goals[1 + block->cases.count], values);
    }
    aim_at_exits(s, block, goals, values);
    keep_to_route(s, block->values.at[0], values);
    if (s->route.count < LONGEST_ROUTE)
        VEC_PUSH(s->arena, &s->route, value);
    else
        s->plan = NULL;
}

bool steering_is_routine(const Steering *s) {
    VEC_EACH (meeting, &s->meetings)
        if (meeting->goal->checks < ROUTINE_CHECKS) return false;
    return true;
}

static void finish_proposals(Steering *s) {
    const uint64_t *route = NULL;
    uint32_t kept = 0;
    bool is_lost = s->escorted.goal && s->escorted.moment >= s->compared;
    VEC_EACH (proposal, &s->proposals) {
        if (proposal->is_escort && (!is_lost || proposal->goal->escorts++ >= ESCORTS_PER_GOAL)) continue;
        if (!proposal->route.at && proposal->route.count)
            proposal->route.at = route = route ? route : COPY(s->arena, s->route.at, s->route.count);
        s->proposals.at[kept++] = *proposal;
    }
    s->proposals.count = kept;
}

bool steering_finish(Steering *s, uint32_t compared) {
    bool is_new = false;
    s->compared = compared;
    VEC_EACH (meeting, &s->meetings) is_new |= meeting->moment < compared && !meeting->goal->checks++;
    finish_proposals(s);
    return is_new;
}

bool steering_lost_any(const Steering *s) {
    VEC_EACH (meeting, &s->meetings)
        if (!meeting->goal->checks) return true;
    return false;
}

void steering_try_again(Steering *s) {
    for (uint32_t i = 0; i < s->goal_count; i++) s->goals[i].effort = 0;
}

uint32_t steering_blocks_reached(const Steering *s) {
    uint32_t reached = 0;
    for (uint32_t b = 0; b < s->f->blocks.count; b++) reached += s->goals[s->of_block[b]].checks > 0;
    return reached;
}
