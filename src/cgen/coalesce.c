/* coalesce.c: gives a phi and its operands one variable wherever their lives do not overlap.
 * Lives are sets of intervals, as in Wimmer and Franz, "Linear scan register allocation on SSA form" (CGO 2010).
 * Step s reads at time 2s and writes at time 2s + 1; an inlined expression reads at the step that holds it. */
#include "base/sort.h"
#include "base/sorted.h"
#include "cgen/generator.h"

/* Past this much work for each step, the values that remain keep variables of their own. */
enum { WORK_PER_STEP = 200, SMALL_LIFE = 16, SHORT_PART = 256, PART_RATIO = 8 };

typedef struct {
    uint32_t start, end;
} Interval;
typedef VEC(Interval) Life;

/* The life of a web is a stack of parts, each much shorter than the one below, so that adding to a long one is cheap.
 * Each value brings one part. */
typedef struct {
    Ref top, below;
    uint32_t intervals; /* in all the web's parts */
} Parts;

typedef struct {
    uint32_t block, step, next;
} Reading;

typedef struct {
    Generator *g;
    Arena *arena;
    bool *is_candidate;
    uint32_t *first_reading; /* for each node */
    VEC(Reading) readings;
    Life *lives;
    Parts *parts;
    Map rivals;           /* pairs of long webs that were found to meet */
    uint32_t *live_until; /* for each block, while one life is traced; 0 if it is not live there */
    uint64_t *touched;    /* likewise, a bit for the position of each where it is */
    U32Vec touched_words;
    U32Vec pending;
    int64_t work_left;
} Coalescer;

static void read_operands(Coalescer *c, Ref r);

static void read_value(Coalescer *c, Ref r) {
    Generator *g = c->g;
    if (g->values[r].form == FORM_INLINE) read_operands(c, r);
    if (g->values[r].form != FORM_NAMED) return;
    int64_t addend;
    r = schedule_holder(g, r, &addend);
    if (!c->is_candidate[r]) return;
    VEC_PUSH(c->arena, &c->readings, (Reading){g->block, g->step, c->first_reading[r]});
    c->first_reading[r] = c->readings.count;
}

static void read_operands(Coalescer *c, Ref r) {
    uint32_t count;
    const Ref *operands = ir_operands(c->g->f, r, &count);
    for (uint32_t i = 0; i < count; i++) read_value(c, operands[i]);
}

static void find_readings(Coalescer *c) {
    Generator *g = c->g;
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->block = g->loops.order[i];
        const Block *block = &g->f->blocks.at[b];
        for (g->step = g->ranges[b].first + 1; g->step < g->ranges[b].last; g->step++)
            read_operands(c, g->steps.at[g->step].node);
        VEC_EACH (value, &block->values) read_value(c, *value);
        for (uint32_t edge = 0; block->phis.count && edge < block->preds.count; edge++) {
            g->block = block->preds.at[edge];
            g->step = g->ranges[g->block].last;
            VEC_EACH (phi, &block->phis) read_value(c, g->f->pool.at[ir_input(g->f, *phi, 0) + edge]);
        }
    }
}

static void extend(Coalescer *c, uint32_t b, uint32_t until) {
    if (!c->live_until[b]) {
        uint32_t position = c->g->loops.position[b];
        if (!c->touched[position / 64]) VEC_PUSH(c->arena, &c->touched_words, position / 64);
        c->touched[position / 64] |= bit_at(position % 64);
        VEC_PUSH(c->arena, &c->pending, b);
    }
    c->live_until[b] = MAX(c->live_until[b], until);
}

static void append(Arena *a, Life *life, Interval interval) {
    if (life->count && VEC_LAST(life).end == interval.start)
        VEC_LAST(life).end = interval.end;
    else
        VEC_PUSH(a, life, interval);
}

static Life trace_life(Coalescer *c, Ref r) {
    const Generator *g = c->g;
    const ValueInfo *value = &g->values[r];
    uint32_t birth = 2 * value->step + 1;
    Life life = {0};
    if (c->work_left < 0) {
        append(c->arena, &life, (Interval){0, UINT32_MAX});
        return life;
    }
    c->touched_words.count = 0;
    extend(c, value->block, birth + 1);
    for (uint32_t i = c->first_reading[r]; i; i = c->readings.at[i - 1].next)
        extend(c, c->readings.at[i - 1].block, 2 * c->readings.at[i - 1].step + 1);
    while (c->pending.count) {
        uint32_t b = VEC_POP(&c->pending);
        if (b == value->block) continue;
        c->work_left -= g->f->blocks.at[b].preds.count;
        VEC_EACH (pred, &g->f->blocks.at[b].preds) extend(c, *pred, 2 * g->ranges[*pred].last + 2);
    }
    if (c->touched_words.count > 1)
        sort_by_key(c->arena, c->touched_words.at, c->touched_words.count, sizeof(uint32_t),
                    (SortKey){0, sizeof(uint32_t)});
    VEC_EACH (word, &c->touched_words)
        for (uint64_t *left = &c->touched[*word]; *left; *left &= *left - 1) {
            uint32_t b = g->loops.order[64 * *word + trailing_zeros(*left)];
            append(c->arena, &life, (Interval){b == value->block ? birth : 2 * g->ranges[b].first, c->live_until[b]});
            c->live_until[b] = 0;
        }
    return life;
}

static bool meets(const Life *life, Interval interval) {
    uint32_t i = COUNT_UP_TO(life, end, interval.start);
    return i < life->count && life->at[i].start < interval.end;
}

/* Merges from the back, so that intervals before the first new one stay where they are. */
static void absorb(Coalescer *c, Life *large, const Life *small) {
    VEC_RESERVE(c->arena, large, small->count);
    uint32_t i = large->count, k = small->count;
    while (k) {
        uint32_t to = i + k - 1;
        large->at[to] = i && large->at[i - 1].start > small->at[k - 1].start ? large->at[--i] : small->at[--k];
    }
    large->count += small->count;
}

static void add_part(Coalescer *c, Ref web, Ref part) {
    Ref top = c->parts[web].top;
    c->parts[web].intervals += c->lives[part].count;
    while (top && c->lives[top].count <= MAX(SHORT_PART, PART_RATIO * (uint64_t)c->lives[part].count)) {
        absorb(c, &c->lives[top], &c->lives[part]);
        part = top;
        top = c->parts[top].below;
    }
    c->parts[part].below = top;
    c->parts[web].top = part;
}

static bool webs_meet(Coalescer *c, Ref large, Ref small) {
    for (Ref part = c->parts[small].top; part; part = c->parts[part].below)
        for (Ref other = c->parts[large].top; other; other = c->parts[other].below)
            VEC_EACH (interval, &c->lives[part]) {
                c->work_left--;
                if (meets(&c->lives[other], *interval)) return true;
            }
    return false;
}

static Ref find_web(ValueInfo *values, Ref r) {
    while (values[r].web != r) r = values[r].web = values[values[r].web].web;
    return r;
}

static void join(Coalescer *c, Ref x, Ref y) {
    ValueInfo *values = c->g->values;
    x = find_web(values, x);
    y = find_web(values, y);
    if (x == y || !c->is_candidate[x] || !c->is_candidate[y]) return;
    Ref large = c->parts[x].intervals >= c->parts[y].intervals ? x : y, small = x ^ y ^ large;
    if (c->work_left < 0 && c->parts[large].intervals > SMALL_LIFE) return;
    uint64_t pair = (uint64_t)MIN(x, y) << 32 | MAX(x, y);
    if (map_get(&c->rivals, pair)) return;

    if (webs_meet(c, large, small)) {
        if (c->parts[small].intervals > SMALL_LIFE) map_put(c->arena, &c->rivals, pair, 1);
        return;
    }
    for (Ref part = c->parts[small].top, below; part; part = below) {
        below = c->parts[part].below;
        add_part(c, large, part);
    }
    values[small].web = large;
    values[x].shares_variable = values[y].shares_variable = true;
}

static void join_along_edges(Coalescer *c, uint32_t b, bool backward) {
    Generator *g = c->g;
    const Block *block = &g->f->blocks.at[b];
    for (uint32_t edge = 0; block->phis.count && edge < block->preds.count; edge++) {
        g->block = block->preds.at[edge];
        g->step = g->ranges[g->block].last;
        if (is_back_edge(g, g->block, b) != backward) continue;
        VEC_EACH (phi, &block->phis) {
            int64_t addend;
            join(c, *phi, schedule_holder(g, g->f->pool.at[ir_input(g->f, *phi, 0) + edge], &addend));
        }
    }
}

/* After a longjmp, what was live across the setjmp must still be there, whatever has run since. */
static void exclude_kept_values(Coalescer *c) {
    const Generator *g = c->g;
    Life calls = {0};
    for (uint32_t step = 0; step < g->steps.count; step++) {
        Ref r = g->steps.at[step].node;
        const Signature *signature = ir_op(g->f, r) == OP_CALL ? ir_call_of(g->f, r)->signature : NULL;
        if (signature && signature->returns_twice) append(c->arena, &calls, (Interval){2 * step, 2 * step + 1});
    }
    for (Ref r = 1; r < g->f->nodes.count; r++)
        VEC_EACH (interval, &c->lives[r])
            if (meets(&calls, (Interval){interval->start, interval->end - 1})) c->is_candidate[r] = false;
}

static void join_webs(Generator *g, Arena *a) {
    const Func *f = g->f;
    uint32_t count = f->nodes.count;
    for (Ref r = 0; r < count; r++) g->values[r].web = r;
    Coalescer c = {g, a, NEW(a, bool, count), .work_left = (int64_t)g->steps.count * WORK_PER_STEP + 1000000};
    bool has_phis = false;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis) {
            has_phis = c.is_candidate[*phi] = true;
            for (uint32_t i = 0; i < block->preds.count; i++) {
                Ref operand = f->pool.at[ir_input(f, *phi, 0) + i];
                c.is_candidate[operand] = g->values[operand].form == FORM_NAMED;
            }
        }
    if (!has_phis) return;
    c.first_reading = NEW(a, uint32_t, count);
    c.lives = NEW(a, Life, count);
    c.parts = arena_reserve(a, count, sizeof(Parts));
    c.live_until = NEW(a, uint32_t, f->blocks.count);
    c.touched = NEW(a, uint64_t, f->blocks.count / 64 + 1);
    find_readings(&c);
    for (Ref r = 1; r < count; r++) {
        if (!c.is_candidate[r]) continue;
        c.lives[r] = trace_life(&c, r);
        c.parts[r] = (Parts){r, 0, c.lives[r].count};
    }
    if (f->returns_twice) exclude_kept_values(&c);
    /* A copy matters most where it would close a loop. */
    for (uint32_t i = g->loops.count; i-- > 0;) join_along_edges(&c, g->loops.order[i], true);
    for (uint32_t i = 0; i < g->loops.count; i++) join_along_edges(&c, g->loops.order[i], false);
    for (Ref r = 1; r < count; r++) g->values[r].web = find_web(g->values, r);
}

void coalesce_values(Generator *g) {
    ArenaLoan loan = arena_borrow(g->arena);
    join_webs(g, loan.arena);
    arena_repay(&loan);
}
