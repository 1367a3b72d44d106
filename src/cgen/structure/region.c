#include "cgen/structure/layout.h"

enum { COPY_ALLOWANCE = 280, LONGEST_COPIED_CHAIN = 3, DEEPEST_NESTING = 60, JUMP_SIZE = 3, SIDE_ENTRY_COST = 32 };

static void append_links(Region *r, Link *first, Link *last) {
    if (!first) return;
    *(r->last ? &r->last->next : &r->first) = first;
    r->last = last;
}

void region_link(Layout *l, Region *r, CStmt *statement) {
    Link *link = NEW(l->arena, Link, 1);
    link->statement = statement;
    append_links(r, link, link);
}

void region_add(Layout *l, Region *r, CStmt statement) { region_link(l, r, new_statement(l->arena, statement)); }

static void append_cuts(Layout *l, Region *r, uint32_t first, uint32_t last, uint32_t count) {
    if (!count) return;
    *(r->cuts ? &l->cuts.at[r->last_cut].next : &r->first_cut) = first;
    r->last_cut = last;
    r->cuts += count;
}

static void include(Layout *l, Region *r, const Region *part, uint32_t extra_depth) {
    r->size += part->size;
    r->depth = MAX(r->depth, part->depth + extra_depth);
    r->is_unique |= part->is_unique;
    append_cuts(l, r, part->first_cut, part->last_cut, part->cuts);
}

void region_append(Layout *l, Region *r, const Region *tail) {
    append_links(r, tail->first, tail->last);
    include(l, r, tail, 0);
    r->out = tail->out;
}

CStmtVec region_nest(Layout *l, Region *outer, const Region *inner) {
    include(l, outer, inner, 1);
    CStmtVec list = {0};
    for (const Link *link = inner->first; link; link = link->next) VEC_PUSH(l->arena, &list, link->statement);
    return list;
}

void region_hold(Layout *l, uint32_t target) {
    if (is_finished(l, target)) l->progress[target].references++;
}

void region_release(Layout *l, uint32_t target) {
    if (is_finished(l, target)) l->progress[target].references--;
}

void region_settle(Layout *l, Region *r) {
    while (is_finished(l, r->out) && l->progress[r->out].references == 1) region_append(l, r, &l->regions[r->out]);
}

static void add_cut(Layout *l, Region *r, uint32_t target, CStmt *statement) {
    VEC_PUSH(l->arena, &l->cuts, (Cut){target, 0, l->current, true, false, statement});
    append_cuts(l, r, l->cuts.count - 1, l->cuts.count - 1, 1);
}

static void add_jump(Layout *l, Region *r, uint32_t target) {
    if (l->builds) region_add(l, r, (CStmt){STMT_GOTO, block_at(l->flow, l->current)->origin, target});
    add_cut(l, r, target, l->builds ? r->last->statement : NULL);
    l->progress[target].is_jumped_to = true;
    r->size += JUMP_SIZE;
    r->out = NO_VERTEX;
}

void region_cut(Layout *l, Region *r) {
    if (r->out == NO_VERTEX) return;
    region_release(l, r->out);
    add_jump(l, r, r->out);
}

Region region_of_edge(Layout *l, uint32_t target) {
    Region r = {.out = target};
    if (enters_sideways(l->loops, l->current, target)) add_jump(l, &r, target);
    return r;
}

bool is_free_jump(const Layout *l, uint32_t target) {
    uint32_t loop = loop_of(l->loops, l->current), in_switch = l->sites[l->current].in_switch;
    if (loop != NO_VERTEX && target == l->progress[loop].repeat) return true;
    if (block_at(l->flow, l->current)->leave == LEAVE_SWITCH) in_switch = l->current;
    if (in_switch != NO_VERTEX && loop_of(l->loops, in_switch) == loop)
        return target == l->sites[in_switch].after_switch;
    return loop != NO_VERTEX && target == l->progress[loop].follow;
}

static bool can_copy(const Layout *l, uint32_t v) {
    if (!is_finished(l, v) || l->regions[v].is_unique || l->regions[v].size > LARGEST_COPY) return false;
    for (uint32_t n = 0, at = l->regions[v].first_cut; n < l->regions[v].cuts; n++, at = l->cuts.at[at].next)
        if (!is_free_jump(l, l->cuts.at[at].target)) return false;
    return true;
}

/* Many jumps to one place are what a programmer writes as `goto fail`. */
static bool is_small_enough(const Layout *l, uint32_t start, uint32_t size) {
    return size <= 2 * JUMP_SIZE ||
           (size <= LARGEST_COPY && (uint64_t)size * l->sites[start].references <= COPY_ALLOWANCE);
}

uint32_t copy_size(const Layout *l, uint32_t start, uint32_t goal) {
    uint32_t size = 0, v = start;
    for (int n = 0; n < LONGEST_COPIED_CHAIN && can_copy(l, v); n++) {
        size += l->regions[v].size;
        if (!is_small_enough(l, start, size)) break;
        v = l->regions[v].out;
        if (v == NO_VERTEX || v == goal || is_free_jump(l, v)) return size;
    }
    return UINT32_MAX;
}

static void copy_statements(Layout *l, Region *r, const Region *original) {
    for (const Link *link = original->first; link; link = link == original->last ? NULL : link->next)
        if (link->statement->kind != STMT_LABEL) region_link(l, r, copy_statement(l->arena, link->statement));
}

static void charge(Layout *l, uint32_t source, uint32_t cost) {
    l->cost += cost;
    l->progress[source].cost += cost;
}

bool region_copy_next(Layout *l, Region *r, uint32_t goal) {
    if (copy_size(l, r->out, goal) == UINT32_MAX) return false;
    Region original = l->regions[r->out];
    if (l->builds) region_add(l, r, (CStmt){STMT_LABEL, .label = r->out, .text = "copy"});
    copy_statements(l, r, &original);
    for (uint32_t at = original.first_cut; original.cuts; original.cuts--, at = l->cuts.at[at].next)
        add_cut(l, r, l->cuts.at[at].target, NULL), l->cuts.at[l->cuts.count - 1].is_copy = true;
    include(l, r, &original, 0);
    charge(l, l->current, original.size);
    l->progress[r->out].is_troubled |= original.size > 2 * JUMP_SIZE || original.out != NO_VERTEX;
    region_release(l, r->out);
    r->out = original.out;
    region_hold(l, r->out);
    return true;
}

void region_note_conflict(Layout *l, uint32_t x, uint32_t y) {
    if (x == NO_VERTEX || y == NO_VERTEX || x == y) return;
    bool x_is_nearer = distance_to(l, x) < distance_to(l, y);
    VEC_PUSH(l->arena, &l->conflicts, x_is_nearer ? (Conflict){x, y} : (Conflict){y, x});
}

void region_close(Layout *l, Region *r, uint32_t goal) {
    region_settle(l, r);
    while (r->out != NO_VERTEX && r->out != goal && !is_free_jump(l, r->out) && region_copy_next(l, r, goal)) continue;
    if (r->out != NO_VERTEX && !is_free_jump(l, r->out)) region_note_conflict(l, r->out, goal);
    region_cut(l, r);
}

/* A jump that was to be a `break` may end up in another loop or switch. If the function soon returns from its target,
 * a copy still does; it becomes the goto's body. */
static bool replace_by_copy(Layout *l, const Cut *cut) {
    uint32_t size = 0, v = cut->target;
    for (int n = 0; v != NO_VERTEX; n++, v = l->regions[v].out) {
        if (n == LONGEST_COPIED_CHAIN || !is_finished(l, v) || l->regions[v].is_unique || l->regions[v].cuts)
            return false;
        size += l->regions[v].size;
    }
    if (cut->is_copy || !is_small_enough(l, cut->target, size)) return false;
    charge(l, cut->source, size);
    Region copy = {0};
    for (v = cut->target; l->builds && v != NO_VERTEX; v = l->regions[v].out) copy_statements(l, &copy, &l->regions[v]);
    if (l->builds) cut->statement->body = region_nest(l, &(Region){0}, &copy);
    return true;
}

void region_claim_jumps(Layout *l, Region *r, uint32_t follow, uint32_t repeat, bool is_loop) {
    uint32_t at = r->first_cut, count = r->cuts;
    r->cuts = 0;
    for (; count; count--) {
        uint32_t index = at;
        Cut *cut = &l->cuts.at[index];
        at = cut->next;
        if (cut->target == repeat || (cut->target == follow && cut->may_break)) continue;
        cut->may_break = false;
        if (!is_loop) {
            append_cuts(l, r, index, index, 1);
        } else if (!replace_by_copy(l, cut)) {
            charge(l, cut->source, GOTO_COST + SIDE_ENTRY_COST * enters_sideways(l->loops, cut->source, cut->target));
            l->progress[cut->target].gotos++;
            l->gotos++;
            l->progress[cut->target].is_troubled = true;
        }
    }
}

void region_limit_depth(Layout *l, Region *r) {
    if (r->depth < DEEPEST_NESTING) return;
    region_settle(l, r);
    region_cut(l, r);
    Region jump = {.out = NO_VERTEX, .size = JUMP_SIZE, .is_unique = true};
    if (l->builds) {
        region_add(l, &l->spilled, (CStmt){STMT_LABEL, .label = l->labels});
        region_add(l, &jump, (CStmt){STMT_GOTO, .label = l->labels++});
    }
    region_append(l, &l->spilled, r);
    *r = jump;
}
