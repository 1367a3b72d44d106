/* assignments.c: leaving SSA form puts `v = 0` or `v = u` on every edge that needs it, where the source said it once,
 * earlier. This drops those that change nothing, and moves the others to their common dominator.
 * It works on the C blocks, before they are structured, for as many variables at a time as a word has bits. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"

enum { LONGEST_WALK = 40, MOST_BATCHES = 4, MOST_SWEEPS = 12 };

typedef struct {
    CStmt *statement;
    uint32_t block, join; /* which the block jumps to */
} Candidate;

/* Sets of the batch's variables. */
typedef struct {
    uint64_t read_first, assigned, written, live_after;
    uint32_t walk; /* the last that came by */
} BlockFacts;

typedef struct {
    Generator *g;
    CGraph *graph;
    uint64_t *bits; /* for each variable; 0 if it is not in the batch */
    BlockFacts *facts;
    U32Vec walked;
    uint32_t walk;
} Hoister;

static CBlock *block_of(const Hoister *h, uint32_t b) { return &h->graph->at[h->g->loops.position[b]]; }
static bool is_plain(const CVariable *v) { return v && !v->in_memory && !v->type->is_volatile; }
static uint64_t bit_of(const Hoister *h, const CExpr *e) { return e->variable ? h->bits[e->variable->index] : 0; }

static bool is_candidate(const CStmt *s) {
    if (s->kind != STMT_EXPRESSION || !is_plain(assigned_variable(s->value))) return false;
    const CExpr *value = s->value->b;
    return value->kind == EXPR_INTEGER || (value->kind == EXPR_VARIABLE && is_plain(value->variable));
}

static void note_expression(const Hoister *h, BlockFacts *facts, const CExpr *e) {
    for (; e; e = e->a) {
        if (e->kind == EXPR_VARIABLE) facts->read_first |= bit_of(h, e) & ~facts->assigned;
        if (e->kind == EXPR_ASSIGN || is_step(e->op)) facts->written |= bit_of(h, e->a);
        if (e->b) note_expression(h, facts, e->b);
        if (e->c) note_expression(h, facts, e->c);
        VEC_EACH (argument, &e->arguments) note_expression(h, facts, *argument);
    }
}

static BlockFacts facts_of(const Hoister *h, const CBlock *block) {
    BlockFacts facts = {0};
    VEC_EACH (s, &block->statements) {
        const CExpr *e = (*s)->value;
        note_expression(h, &facts, assigned_variable(e) ? e->b : e);
        if (assigned_variable(e)) facts.assigned |= bit_of(h, e->a);
    }
    note_expression(h, &facts, block->value);
    facts.written |= facts.assigned;
    return facts;
}

/* False if it takes too long. */
static bool find_lives(Hoister *h) {
    const Generator *g = h->g;
    for (uint32_t i = 0; i < g->loops.count; i++) h->facts[g->loops.order[i]] = facts_of(h, &h->graph->at[i]);
    for (unsigned sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool goes_again = false;
        for (uint32_t i = g->loops.count; i-- > 0;) {
            uint32_t b = g->loops.order[i];
            uint64_t live = h->facts[b].read_first | (h->facts[b].live_after & ~h->facts[b].assigned);
            VEC_EACH (pred, &g->f->blocks.at[b].preds) {
                goes_again |= is_back_edge(g, *pred, b) && live & ~h->facts[*pred].live_after;
                h->facts[*pred].live_after |= live;
            }
        }
        if (!goes_again) return true;
    }
    return false;
}

static bool disturbs(const CExpr *e, const CExpr *assignment) {
    return may_write(e, assignment->a->variable) || (assignment->b->variable && may_write(e, assignment->b->variable));
}

/* Whether the block's test shows, on its way to `to`, that the variable has the value. */
static bool is_shown(const Hoister *h, const CBlock *from, uint32_t to, const CExpr *assignment) {
    return from->leave == LEAVE_BRANCH &&
           test_shows(from->value, from->succs.at[0] == h->g->loops.position[to], assignment);
}

typedef enum { HELD, LOST, OPEN } Finding;

static Finding look_back(const CBlock *block, uint32_t end, const CStmt *s) {
    while (end--) {
        if (same_statement(block->statements.at[end], s)) return HELD;
        if (disturbs(block->statements.at[end]->value, s->value)) return LOST;
    }
    return OPEN;
}

static uint32_t index_of(const CBlock *block, const CStmt *s) {
    uint32_t i = block->statements.count - 1;
    while (block->statements.at[i] != s) i--;
    return i;
}

/* Whether the statement changes nothing, if it also stands at the end of `top`, which may be NO_VERTEX. */
static bool is_needless(Hoister *h, const Candidate *c, uint32_t top) {
    const CExpr *assignment = c->statement->value;
    uint64_t bits = bit_of(h, assignment->a) | bit_of(h, assignment->b);
    h->walk++;
    h->walked.count = 0;
    Finding own = look_back(block_of(h, c->block), index_of(block_of(h, c->block), c->statement), c->statement);
    if (own != OPEN) return own == HELD;
    U32Vec open = {(uint32_t[LONGEST_WALK + 1]){c->block}, 1};
    while (open.count) {
        uint32_t b = VEC_POP(&open);
        if (!b) return false;
        VEC_EACH (pred, &h->g->f->blocks.at[b].preds) {
            const CBlock *block = block_of(h, *pred);
            bool may_write_them = h->facts[*pred].written & bits;
            if (h->walked.count == LONGEST_WALK || (may_write_them && disturbs(block->value, assignment))) return false;
            VEC_PUSH(h->g->arena, &h->walked, *pred);
            if (*pred == top || h->facts[*pred].walk == h->walk || is_shown(h, block, b, assignment)) continue;
            h->facts[*pred].walk = h->walk;
            Finding found = may_write_them ? look_back(block, block->statements.count, c->statement) : OPEN;
            if (found == LOST) return false;
            if (found == OPEN) open.at[open.count++] = *pred;
        }
    }
    return true;
}

/* Right after is_needless: the variable now lives along all that was walked. */
static void drop(Hoister *h, Candidate *c) {
    CStmtVec *list = &block_of(h, c->block)->statements;
    uint32_t at = index_of(block_of(h, c->block), c->statement);
    memmove(list->at + at, list->at + at + 1, (--list->count - at) * sizeof(CStmt *));
    VEC_EACH (b, &h->walked) h->facts[*b].live_after |= bit_of(h, c->statement->value->a);
    c->statement = NULL;
}

/* Where each way into a block is one assignment, they are to become a ?: or an && instead. */
static bool is_choice(const Hoister *h, uint32_t join) {
    const Block *block = &h->g->f->blocks.at[join];

    VEC_EACH (pred, &block->preds) {
        const CStmtVec *list = &block_of(h, *pred)->statements;
        if (list->count != 1 || !assigned_variable(list->at[0]->value)) return false;
    }
    return true;
}

/* The last place before all of them, outside the loops that the first leaves. */
static uint32_t place_before(const Hoister *h, const Candidate *first, const Candidate *end) {
    const Generator *g = h->g;
    uint32_t top = g->dominators.parent[first->block];
    for (const Candidate *c = first; c < end; c++)
        if (c->statement) top = dominators_common(&g->dominators, top, g->dominators.parent[c->block]);
    for (;;) {
        uint32_t header = g->loops.end[top] ? top : g->loops.parent[top];
        if (header == NO_VERTEX || g->loops.position[first->join] < g->loops.end[header]) return top;
        top = g->dominators.parent[header];
    }
}

/* They are the same statement. False unless it saves one. */
static bool hoist(Hoister *h, Candidate *first, Candidate *end) {
    while (first < end && !first->statement) first++;
    if (first == end) return true;
    CStmt *statement = copy_statement(h->g->arena, first->statement); /* the first may have to stay */
    const CExpr *place = statement->value->a;
    uint32_t top = place_before(h, first, end), gain = 0;
    CBlock *block = block_of(h, top);
    if (h->facts[top].live_after & bit_of(h, place) || count_mentions(block->value, place->variable)) return false;
    for (const Candidate *c = first; c < end; c++) gain += c->statement && is_needless(h, c, top);
    if (gain < 2) return false;
    for (Candidate *c = first; c < end; c++)
        if (c->statement && is_needless(h, c, top)) drop(h, c);
    statement->value->origin = statement->value->a->origin = statement->value->b->origin = 0;
    statement->origin = block->leave_origin;
    VEC_PUSH(h->g->arena, &block->statements, statement);
    h->facts[top].written |= bit_of(h, place);
    return true;
}

static int compare_values(const Candidate *x, const Candidate *y) {
    const CExpr *a = x->statement->value, *b = y->statement->value;
    if (a->a->variable != b->a->variable) return COMPARE(a->a->variable->index, b->a->variable->index);
    if (a->b->kind != b->b->kind) return COMPARE(b->b->kind, a->b->kind);
    return a->b->variable ? COMPARE(a->b->variable->index, b->b->variable->index) : COMPARE(a->b->value, b->b->value);
}

static int compare_candidates(const void *left, const void *right) {
    const Candidate *x = left, *y = right;
    int order = compare_values(x, y);
    return order ? order : x->join != y->join ? COMPARE(x->join, y->join) : COMPARE(x->block, y->block);
}

static void hoist_equals(Hoister *h, Candidate *first, Candidate *end) {
    for (Candidate *c = first; c < end; c++)
        if (is_needless(h, c, NO_VERTEX)) drop(h, c);
    if (hoist(h, first, end) || first->join == end[-1].join) return;
    for (Candidate *next = first; first < end; first = next) {
        while (next < end && next->join == first->join) next++;
        hoist(h, first, next);
    }
}

static bool add_to_batch(Hoister *h, const CExpr *e, uint64_t *next_bit) {
    if (!e->variable || bit_of(h, e)) return true;
    h->bits[e->variable->index] = *next_bit;
    *next_bit <<= 1;
    return bit_of(h, e);
}

/* Gives the first candidate that it did not get to. */
static Candidate *run_batch(Hoister *h, Candidate *first, Candidate *end) {
    h->bits = NEW(h->g->arena, uint64_t, h->g->body.variables.count);
    uint64_t next_bit = 1;
    Candidate *last = first;
    while (last < end && add_to_batch(h, last->statement->value->a, &next_bit) &&
           add_to_batch(h, last->statement->value->b, &next_bit))
        last++;
    if (!find_lives(h)) return end;
    for (Candidate *next = first; first < last; first = next) {
        while (next < last && !compare_values(first, next)) next++;
        hoist_equals(h, first, next);
    }
    return last;
}

/* What starts a loop is left for its `for`. */
static bool is_only_entry(const Generator *g, uint32_t header) {
    const U32Vec *preds = &g->f->blocks.at[header].preds;
    uint32_t entries = 0;
    for (uint32_t i = 0; g->loops.end[header] && i < preds->count && entries < 2; i++)
        entries += !is_back_edge(g, preds->at[i], header);
    return entries == 1;
}

void assignments_hoist(Generator *g, CGraph *graph) {
    if (g->has_assembly || g->f->returns_twice) return;
    Hoister h = {g, graph};
    VEC(Candidate) all = {0};
    for (uint32_t i = 1; i < graph->count; i++) {
        const CBlock *block = &graph->at[i];
        uint32_t join = block->leave == LEAVE_JUMP ? g->loops.order[block->succs.at[0]] : 0;
        if (!g->f->blocks.at[join].phis.count || (!block->closes_loop && is_only_entry(g, join)) || is_choice(&h, join))
            continue;
        for (uint32_t k = block->statements.count; k-- > 0 && block->statements.count - k <= LONGEST_WALK;)
            if (is_candidate(block->statements.at[k]))
                VEC_PUSH(g->arena, &all, (Candidate){block->statements.at[k], g->loops.order[i], join});
    }
    if (!all.count) return;
    VEC_SORT(&all, compare_candidates);
    h.facts = NEW(g->arena, BlockFacts, g->f->blocks.count);
    Candidate *next = all.at, *end = all.at + all.count;
    for (unsigned batch = 0; batch < MOST_BATCHES && next < end; batch++) next = run_batch(&h, next, end);
}
