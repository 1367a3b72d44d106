#include "verify/steering.h"

#include "verify/solve.h"

/* A goal that no change can be found for costs 1 each time, and one that is proposed costs more. */
enum { MOST_EFFORT = 24, PROPOSAL_EFFORT = 4, RESCUED_RUNS = 2000 };

typedef enum { GOAL_FALSE, GOAL_TRUE, GOAL_EQUAL, GOAL_JUST_ABOVE, GOAL_JUST_BELOW, COMPARISON_GOALS } ComparisonGoal;

static uint32_t goals_of_node(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (!(op_info[n.op].traits & COMPARES) || n.lane) return 0;
    if (op_info[n.op].traits & FLOATING) return n.op == OP_FLT || n.op == OP_FLE ? GOAL_JUST_ABOVE : GOAL_EQUAL;
    return ir_bits(f, n.in[0]) > 64 ? 0 : n.op == OP_EQ || n.op == OP_NE ? GOAL_EQUAL : COMPARISON_GOALS;
}

static uint32_t exits_of(const Block *block) { return block->exit == EXIT_BRANCH ? 2 : block->cases.count; }

Steering steering_open(Arena *a, const Func *f, Side side) {
    Steering s = {a, f, side, .of_node = NEW(a, uint32_t, f->nodes.count + 1),
                  .of_block = NEW(a, uint32_t, f->blocks.count)};
    for (Ref r = 1; r < f->nodes.count; r++) s.of_node[r + 1] = s.goal_count += goals_of_node(f, r);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        s.of_block[b] = s.goal_count;
        s.goal_count += 1 + exits_of(&f->blocks.at[b]) + (f->blocks.at[b].exit == EXIT_SWITCH);
    }
    s.goals = NEW(a, Goal, s.goal_count);
    return s;
}

void steering_start(Steering *s, const Inputs *inputs) {
    s->inputs = inputs;
    s->run++;
    s->meetings.count = s->proposals.count = 0;
}

static void meet(Steering *s, Goal *goal, uint32_t moment) {
    if (goal->is_met || goal->met_in == s->run) return;
    goal->met_in = s->run;
    VEC_PUSH(s->arena, &s->meetings, (Meeting){goal, moment});
}

static bool is_worth_trying(const Steering *s, const Goal *goal) {
    return !goal->is_met && !goal->is_proposed && goal->met_in != s->run && goal->tried_in != s->run &&
           goal->effort < MOST_EFFORT;
}

static Solver solver_for(const Steering *s, Goal *goal, const Value *values) {
    goal->tried_in = s->run;
    goal->effort++;
    return (Solver){s->f, values, s->inputs, s->side, random_from(s->run, (uint64_t)(goal - s->goals))};
}

static void propose(Steering *s, Goal *goal, const Solver *solver) {
    if (!solver->count) return;
    goal->is_proposed = true;
    goal->effort += PROPOSAL_EFFORT;
    CellVec changes = {arena_copy(s->arena, solver->changes, solver->count, sizeof(Cell)), solver->count,
                       solver->count};
    VEC_PUSH(s->arena, &s->proposals, (Proposal){goal, changes});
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
    uint64_t value = values[block->values.at[0]].u64[0];
    uint32_t i = FIRST_AT_LEAST(&block->cases, value, value);
    if (i < block->cases.count && block->cases.at[i].value == value) return;
    if (s->run < RESCUED_RUNS) goal->effort = 0;
    aim_at_value(s, goal, values, block->values.at[0], block->cases.at[hash_mix(s->run) % block->cases.count].value);
}

void steering_leaving(Steering *s, uint32_t index, const Value *values, uint32_t moment) {
    const Block *block = &s->f->blocks.at[index];
    Goal *goals = &s->goals[s->of_block[index]];
    /* A block that stops has no effect after its last call. */
    meet(s, goals, moment - (block->exit == EXIT_STOP && moment));
    if (block->exit == EXIT_SWITCH && block->cases.count)
        rescue_switch(s, block, &goals[1 + block->cases.count], values);
    /* A switch in a loop would otherwise cost all its cases each time round. */
    if (block->exit == EXIT_SWITCH && goals->tried_in == s->run) return;
    goals->tried_in = s->run;
    for (uint32_t i = 0; i < exits_of(block); i++) {
        Ref selector = block->values.at[0];
        uint64_t wanted = block->exit == EXIT_BRANCH ? i : block->cases.at[i].value;
        if (values[selector].u64[0] == wanted)
            meet(s, &goals[1 + i], moment);
        else
            aim_at_value(s, &goals[1 + i], values, selector, wanted);
    }
}

bool steering_finish(Steering *s, uint32_t compared) {
    bool is_new = false;
    VEC_EACH (meeting, &s->meetings) is_new |= meeting->goal->is_met = meeting->moment < compared;
    return is_new;
}

bool steering_lost_any(const Steering *s) { return s->meetings.count && !VEC_LAST(&s->meetings).goal->is_met; }

void steering_try_again(Steering *s) {
    for (uint32_t i = 0; i < s->goal_count; i++) s->goals[i].effort = 0;
}

uint32_t steering_blocks_reached(const Steering *s) {
    uint32_t reached = 0;
    for (uint32_t b = 0; b < s->f->blocks.count; b++) reached += s->goals[s->of_block[b]].is_met;
    return reached;
}
