#include "cgen/structure/flow.h"

#include "base/bits.h"
#include "base/map.h"
#include "cgen/structure/implication.h"

enum { SEARCH_STEPS_PER_BLOCK = 32, LONGEST_JOINED_TAIL = 16, LONGEST_SKIP = 8, DEEPEST_LIKENESS = 4 };

static void import_cases(Arena *a, FlowBlock *b, const CBlock *from) {
    Map edges = {0};
    for (uint32_t i = 0; i < b->succs.count; i++) map_put(a, &edges, b->succs.at[i], i + 1);
    VEC_EACH (c, &from->cases) {
        uint32_t edge = map_get(&edges, c->target);
        REQUIRE(edge);
        VEC_PUSH(a, &b->cases, (CaseRange){c->value, c->value, edge - 1});
    }
}

static void join_next(Flow *f, FlowBlock *b) {
    FlowBlock *next = successor(f, b, 0);
    VEC_EACH (s, &next->statements) VEC_PUSH(f->arena, &b->statements, *s);
    next->statements = b->statements;
    next->preds = b->preds;
    next->troubled = b->troubled;
    *b = *next;
    *next = (FlowBlock){0};
}

/* Front to back, so that each statement moves once. */
static void join_chains(Flow *f) {
    for (uint32_t i = 0; i < f->loops.count; i++) {
        FlowBlock *b = block_at(f, f->loops.order[i]);
        while (b->leave == LEAVE_JUMP && successor(f, b, 0)->preds == 1) join_next(f, b);
    }
}

Flow flow_from_graph(Arena *a, const CGraph *graph) {
    Flow f = {a, .search_budget = SEARCH_STEPS_PER_BLOCK * ((int64_t)graph->count + 64)};
    VEC_RESERVE(a, &f.blocks, graph->count + graph->count / 2 + 4); /* blocks never move */
    VEC_EACH (from, graph) {
        FlowBlock b = {from->statements, from->leave,           from->value,
                       from->succs,      .fallback = NO_VERTEX, from->leave_origin};
        if (b.leave == LEAVE_SWITCH) import_cases(a, &b, from);
        if (b.leave == LEAVE_BRANCH) b.value = without_idle_casts(b.value);
        if (b.leave == LEAVE_BRANCH && b.succs.count == 1) VEC_PUSH(a, &b.succs, b.succs.at[0]);
        if (b.leave == LEAVE_SWITCH && !b.cases.count) b = (FlowBlock){from->statements, LEAVE_STOP};
        f.blocks.at[f.blocks.count++] = b;
    }
    f.successors = NEW(a, U32Vec, f.blocks.cap);
    f.visited = NEW(a, uint32_t, f.blocks.cap);
    f.queue = arena_reserve(a, f.blocks.cap, sizeof *f.queue);
    flow_reorder(&f);
    join_chains(&f);
    return f;
}

void flow_reorder(Flow *f) {
    for (uint32_t i = 0; i < f->blocks.count; i++) {
        f->successors[i] = block_at(f, i)->succs;
        block_at(f, i)->preds = i == 0;
    }
    f->loops = loops_find(f->arena, f->successors, f->blocks.count);
    for (uint32_t i = 0; i < f->loops.count; i++)
        VEC_EACH (next, &f->successors[f->loops.order[i]]) block_at(f, *next)->preds++;
}

void flow_release(Flow *f, uint32_t target) {
    U32Vec gone = {0};
    for (;;) {
        FlowBlock *b = block_at(f, target);
        if (!--b->preds) {
            VEC_EACH (next, &b->succs) VEC_PUSH(f->arena, &gone, *next);
            *b = (FlowBlock){0};
        }
        if (!gone.count) return;
        target = VEC_POP(&gone);
    }
}

void flow_redirect(Flow *f, FlowBlock *b, uint32_t edge, uint32_t target) {
    uint32_t old = b->succs.at[edge];
    b->succs.at[edge] = target;
    block_at(f, target)->preds++;
    flow_release(f, old);
}

void flow_jump(Flow *f, FlowBlock *b, uint32_t target) {
    U32Vec old = b->succs;
    b->leave = LEAVE_JUMP;
    b->value = NULL;
    b->succs = (U32Vec){0};
    b->cases = (CaseRanges){0};
    VEC_PUSH(f->arena, &b->succs, target);
    block_at(f, target)->preds++;
    VEC_EACH (next, &old) flow_release(f, *next);
}

uint32_t flow_add_branch(Flow *f, CExpr *test, uint32_t yes, uint32_t no, uint32_t origin) {
    uint32_t succs[] = {yes, no};
    block_at(f, yes)->preds++;
    block_at(f, no)->preds++;
    *block_at(f, f->blocks.count) =
        (FlowBlock){{0}, LEAVE_BRANCH, test, {COPY(f->arena, succs, 2), 2, 2}, .origin = origin};
    return f->blocks.count++;
}

static bool is_empty(const FlowBlock *b) { return b->leave == LEAVE_JUMP && !b->statements.count; }

bool flow_tidy(Flow *f, uint32_t index) {
    FlowBlock *b = block_at(f, index);
    for (uint32_t i = 0; i < b->succs.count; i++) {
        uint32_t target = b->succs.at[i];
        for (int n = 0; n < LONGEST_SKIP && is_empty(block_at(f, target)); n++)
            target = block_at(f, target)->succs.at[0];
        if (target != b->succs.at[i]) flow_redirect(f, b, i, target);
    }
    uint64_t truth = 0;
    if (b->leave == LEAVE_BRANCH && same_block(f, b->succs.at[0], b->succs.at[1])) {
        if (effects_of(b->value) & WRITES)
            VEC_PUSH(f->arena, &b->statements,
                     new_statement(f->arena, (CStmt){STMT_EXPRESSION, b->origin, .value = b->value}));
        flow_jump(f, b, b->succs.at[0]);
        return true;
    }
    if (b->leave == LEAVE_BRANCH && evaluate(b->value, NULL, 0, &truth)) {
        flow_jump(f, b, b->succs.at[!truth]);
        return true;
    }
    if (b->leave != LEAVE_JUMP) return false;
    FlowBlock *next = successor(f, b, 0);
    if (next == b || next->preds != 1 || next->statements.count > LONGEST_JOINED_TAIL) return false;
    join_next(f, b);
    return true;
}

static bool same_contents(const FlowBlock *x, const FlowBlock *y) {
    return x->leave == y->leave && x->leave != LEAVE_SWITCH && x->statements.count == y->statements.count &&
           common_tail_length(&x->statements, &y->statements) == x->statements.count &&
           same_expression(x->value, y->value);
}

static bool same_way(const Flow *f, uint32_t x, uint32_t y, unsigned depth) {
    if (x == y) return true;
    const FlowBlock *p = block_at(f, x), *q = block_at(f, y);
    if (!depth || !same_contents(p, q)) return false;
    for (uint32_t i = 0; i < p->succs.count; i++)
        if (!same_way(f, p->succs.at[i], q->succs.at[i], depth - 1)) return false;
    return true;
}

bool same_block(const Flow *f, uint32_t x, uint32_t y) { return same_way(f, x, y, DEEPEST_LIKENESS); }

typedef enum { PASSES, READS, ASSIGNS } Use;

static uint64_t mentions_in(const CExpr *e) {
    uint64_t bits = 0;
    for (; e; e = e->a) {
        if (e->kind == EXPR_VARIABLE) bits |= bit_at(e->variable->index % 63);
        if (e->b) bits |= mentions_in(e->b) | mentions_in(e->c);
        VEC_EACH (argument, &e->arguments) bits |= mentions_in(*argument);
    }
    return bits;
}

/* The top bit is never a variable's, so a block that has been looked at is not 0. */
static bool is_absent(Flow *f, const FlowBlock *b, const CVariable *v) {
    uint64_t *absent = &f->absent[b - f->blocks.at];
    if (!*absent) {
        *absent = ~mentions_in(b->value);
        VEC_EACH (s, &b->statements) *absent &= (*s)->kind == STMT_ASSEMBLY ? bit_at(63) : ~mentions_in((*s)->value);
    }
    return *absent & bit_at(v->index % 63);
}

static Use first_use(Flow *f, const FlowBlock *b, const CVariable *v) {
    f->search_budget -= 1 + b->statements.count / 4;
    if (f->absent && is_absent(f, b, v)) return PASSES;
    VEC_EACH (s, &b->statements) {
        if ((*s)->kind == STMT_ASSEMBLY) return READS;
        uint32_t mentions = count_mentions((*s)->value, v);
        if (mentions) return mentions == 1 && assigned_variable((*s)->value) == v ? ASSIGNS : READS;
    }
    return count_mentions(b->value, v) ? READS : PASSES;
}

bool flow_is_dead(Flow *f, uint32_t start, const CVariable *v) {
    if (v->in_memory || v->type->is_volatile) return false;
    U32Vec work = {f->queue};
    work.at[work.count++] = start;
    f->visited[start] = ++f->visit;
    for (uint32_t i = 0; i < work.count; i++) {
        const FlowBlock *b = block_at(f, work.at[i]);
        Use use = f->search_budget > 0 ? first_use(f, b, v) : READS;
        if (use == READS) return false;
        if (use == ASSIGNS) continue;
        f->search_budget -= b->succs.count / 4;
        VEC_EACH (next, &b->succs) {
            if (f->visited[*next] != f->visit) work.at[work.count++] = *next;
            f->visited[*next] = f->visit;
        }
    }
    return true;
}
