#include "cgen/structure/layout.h"

enum { TEST_SIZE = 5 };

/* A way out of the current loop ends in a jump, unless it may yet meet the other ways to its target. */
static bool close_if_leaving(Layout *l, Region *r, const Region *other) {
    uint32_t loop = loop_of(l->loops, l->current);
    if (r->out == NO_VERTEX || r->out == other->out || loop_holds(l->loops, loop, r->out)) return false;
    uint32_t follow = l->progress[loop].follow;
    bool may_meet = r->out != follow && !block_at(l->flow, r->out)->choices[YIELDS];
    if (may_meet && copy_size(l, r->out, follow) == UINT32_MAX) return false;
    region_close(l, r, follow);
    return true;
}

/* Where two short ways meet later, both can be copied. */
static bool copy_to_meeting(Layout *l, Region *x, const Region *y) {
    if (!is_finished(l, x->out) || !is_finished(l, y->out)) return false;
    uint32_t meeting = l->regions[x->out].out;
    uint64_t size = (uint64_t)copy_size(l, x->out, meeting) + copy_size(l, y->out, meeting);
    return meeting != NO_VERTEX && size < GOTO_COST && region_copy_next(l, x, meeting);
}

/* The two ways fall to different blocks: moves one of them on. */
static void resolve_conflict(Layout *l, Region *x, Region *y) {
    bool x_is_nearer = distance_to(l, x->out) < distance_to(l, y->out);
    Region *near = x_is_nearer ? x : y, *far = x_is_nearer ? y : x;
    if (is_free_jump(l, far->out)) {
        region_cut(l, far);
        return;
    }
    if (is_free_jump(l, near->out)) {
        region_cut(l, near);
        return;
    }
    uint32_t near_copy = copy_size(l, near->out, far->out), far_copy = copy_size(l, far->out, near->out);
    if (MIN(near_copy, far_copy) == UINT32_MAX && copy_to_meeting(l, near, far)) return;
    bool yields = block_at(l->flow, near->out)->choices[YIELDS];
    Region *loser = yields || near_copy < far_copy ? near : far, *winner = loser == near ? far : near;
    if (MIN(near_copy, far_copy) > TEST_SIZE) {
        l->progress[near->out].wins++;
        region_note_conflict(l, near->out, far->out);
        l->progress[l->current].is_troubled |= l->sites[l->current].references == 1;
    }
    if (!region_copy_next(l, loser, winner->out)) region_cut(l, loser);
}

static void reconcile(Layout *l, Region *yes, Region *no) {
    for (;;) {
        region_settle(l, yes);
        region_settle(l, no);
        if (close_if_leaving(l, yes, no) || close_if_leaving(l, no, yes)) continue;
        if (yes->out == no->out || yes->out == NO_VERTEX || no->out == NO_VERTEX) return;
        resolve_conflict(l, yes, no);
    }
}

/* Many calls share one landing pad. To reach it without gotos, all that follows each call would have to be nested. */
static void set_aside(Layout *l, Region *thrown, Region *normal) {
    region_settle(l, thrown);
    region_settle(l, normal);
    if (thrown->out != NO_VERTEX && normal->size && (!thrown->size || thrown->out != normal->out))
        region_close(l, thrown, NO_VERTEX);
}

static Region lay_out_branch(Layout *l) {
    const FlowBlock *b = block_at(l->flow, l->current);
    Region yes = region_of_edge(l, b->succs.at[0]), no = region_of_edge(l, b->succs.at[1]);
    Region *thrown = !is_throw_test(b->value) ? NULL : b->value->kind == EXPR_CALL ? &yes : &no;
    if (thrown) set_aside(l, thrown, thrown == &yes ? &no : &yes);
    reconcile(l, &yes, &no);
    if (yes.out != NO_VERTEX && no.out != NO_VERTEX) {
        region_limit_depth(l, &yes);
        region_limit_depth(l, &no);
    }
    /* A way that does not complete goes under the `if`, and the other follows it. */
    bool has_else = yes.out != NO_VERTEX && no.out != NO_VERTEX;
    bool inverts = has_else ? !yes.size : yes.out != NO_VERTEX || (no.out == NO_VERTEX && no.size < yes.size);
    if (thrown && thrown->out == NO_VERTEX) inverts = thrown == &no;
    Region *first = inverts ? &no : &yes, *second = inverts ? &yes : &no;
    region_limit_depth(l, first);
    Region r = {.size = TEST_SIZE};
    CStmt statement = {STMT_IF, b->origin, .body = region_nest(l, &r, first)};
    if (has_else) statement.otherwise = region_nest(l, &r, second);
    if (l->builds) {
        statement.value = inverts ? negated(l->arena, b->value) : b->value;
        region_add(l, &r, statement);
    }
    if (has_else) {
        region_release(l, first->out);
        r.out = first->out;
    } else {
        region_append(l, &r, second);
    }
    return r;
}

static bool can_be_continued(const Layout *l, uint32_t header, uint32_t latch) {
    if (latch == NO_VERTEX || l->loops->end[latch] || l->loops->parent[latch] != header) return false;
    const FlowBlock *b = block_at(l->flow, latch);
    if (b->preds < 2) return false;
    if (b->leave == LEAVE_JUMP) return is_loop_step(b->statements.at, b->statements.count);
    uint32_t follow = l->progress[header].follow;
    return b->leave == LEAVE_BRANCH && !b->statements.count && (b->succs.at[0] == follow || b->succs.at[1] == follow);
}

/* Opens the loops that end with the current block, outermost first. */
static void enter_loops(Layout *l) {
    uint32_t end = l->loops->position[l->current] + 1;
    for (uint32_t h = loop_of(l->loops, l->current); h != NO_VERTEX && l->loops->end[h] == end; h = l->loops->parent[h])
        VEC_PUSH(l->arena, &l->entered, h);
    while (l->entered.count) {
        uint32_t header = VEC_POP(&l->entered), latch = l->sites[header].latch;
        Progress *loop = &l->progress[header];
        loop->follow = choose_follow(l, header);
        region_hold(l, loop->follow);
        loop->repeat = can_be_continued(l, header, latch) ? latch : header;
        if (loop->repeat != header) l->progress[latch].references++;
    }
}

static Region lay_out_loop(Layout *l, Region body) {
    uint32_t header = l->current;
    Progress *loop = &l->progress[header];
    if (loop->repeat != header) {
        if (body.out == loop->repeat)
            region_release(l, body.out);
        else
            region_close(l, &body, loop->repeat);
        region_append(l, &body, &l->regions[loop->repeat]);
    }
    region_limit_depth(l, &body);
    if (body.out != header) region_close(l, &body, header);
    uint64_t cost = l->cost;
    region_claim_jumps(l, &body, loop->follow, loop->repeat, true);
    loop->has_gotos = l->cost > cost;
    Region r = {.out = loop->follow, .size = TEST_SIZE, .is_unique = true};
    CStmt statement = {STMT_WHILE, block_at(l->flow, header)->origin, header, .body = region_nest(l, &r, &body)};
    if (l->builds) region_add(l, &r, statement);
    return r;
}

static Region lay_out_block(Layout *l) {
    const FlowBlock *b = block_at(l->flow, l->current);
    Region r = {.out = NO_VERTEX, .size = l->sites[l->current].size}, rest = {.out = NO_VERTEX};
    if (l->builds)
        VEC_EACH (s, &b->statements) region_link(l, &r, *s);
    switch (b->leave) {
    case LEAVE_STOP: break;
    case LEAVE_JUMP: rest = region_of_edge(l, b->succs.at[0]); break;
    case LEAVE_BRANCH: rest = lay_out_branch(l); break;
    case LEAVE_SWITCH: rest = lay_out_switch(l); break;
    case LEAVE_RETURN:
        if (l->builds) region_add(l, &r, (CStmt){STMT_RETURN, b->origin, .value = b->value});
        break;
    }
    region_append(l, &r, &rest);
    region_settle(l, &r);
    return r;
}

void layout_pass(Layout *l) {
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i];
        l->progress[v] = (Progress){l->sites[v].references};
    }
    l->cuts.count = l->conflicts.count = 0;
    l->cost = l->gotos = 0;
    l->spilled = (Region){0};
    for (uint32_t i = l->loops->count; i-- > 0;) {
        uint32_t v = l->current = l->loops->order[i];
        enter_loops(l);
        Region r = lay_out_block(l);
        if (l->loops->end[v]) r = lay_out_loop(l, r);
        region_settle(l, &r);
        l->regions[v] = (Region){0};
        if (l->builds && l->sites[v].is_labelled) region_add(l, &l->regions[v], (CStmt){STMT_LABEL, .label = v});
        region_append(l, &l->regions[v], &r);
    }
    REQUIRE(l->regions[0].out == NO_VERTEX);
    region_append(l, &l->regions[0], &l->spilled);
    region_claim_jumps(l, &l->regions[0], NO_VERTEX, NO_VERTEX, true);
}

CStmtVec layout_build(Layout *l) {
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i];
        l->sites[v].is_labelled = l->progress[v].is_jumped_to;
    }
    l->builds = true;
    layout_pass(l);
    Region whole = {0};
    return region_nest(l, &whole, &l->regions[0]);
}
