/* Puts a call in the place of a body that matched, if nothing else needs what that body computed on the way. */
#include "ir/alias.h"
#include "undo/outline/starts.h"

enum { LARGEST_ARGUMENT = 24, STEPS_PER_NODE = 16 };

typedef struct {
    Match match;
    Editor *e;
    bool *is_taken; /* for each block: an earlier match has changed it */
    Starts starts;
    Map inside;    /* statements and phis of the body */
    Map released;  /* node -> how many of its uses go with the body */
    Map is_passed; /* block + 1 */
    Point exit;
    bool owns_exit; /* only the body leads to it */
    Ref result;     /* the node that the call's result stands for, or 0 */
} Outliner;

static Ref add_call(Outliner *o, Point at, bool only_reads) {
    Func *f = o->e->f;
    const Signature *signature = o->match.pattern->signature;
    Ref *operands = NEW(f->arena, Ref, signature->param_count + 1);
    operands[0] = ir_addr(f, o->match.pattern->address, 0);
    for (uint32_t i = 0; i < signature->param_count; i++)
        operands[i + 1] = o->match.arguments[i] ? o->match.arguments[i] : ir_const(f, signature->params[i].bits, 0);
    VEC_PUSH(f->arena, &f->calls, (Call){signature, .site = UINT32_MAX, .only_reads = only_reads});
    Ref call = editor_insert(o->e, at.block, at.index,
                             ir_pooled(f, OP_CALL, 0, operands, signature->param_count + 1, f->calls.count - 1));
    return signature->result_count ? ir_result(f, signature->results[0].bits, call, 0) : 0;
}

static bool is_passed(const Outliner *o, uint32_t b) { return map_get(&o->is_passed, b + 1); }

static bool is_independent(Outliner *o, Ref r, unsigned *budget) {
    Node n = ir_node(o->e->f, r);
    if (editor_home(o->e, r) < o->match.start.block) return true;
    if (!ir_is_pure(o->e->f, r)) return editor_home(o->e, r) == o->match.start.block && !map_get(&o->inside, r);
    if (!*budget) return false;
    --*budget;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!is_independent(o, n.in[i], budget)) return false;
    return true;
}

static bool exists_at_start(Outliner *o, Ref r) {
    unsigned budget = LARGEST_ARGUMENT;
    return is_independent(o, r, &budget);
}

/* One use of r goes; if it was the last, so do those that r makes. */
static void release(Outliner *o, Ref root) {
    RefVec work = {0};
    VEC_PUSH(o->e->arena, &work, root);
    while (work.count) {
        Ref r = VEC_POP(&work);
        uint32_t released = map_get(&o->released, r) + 1;
        if (editor_home(o->e, r) < o->match.start.block) continue;
        map_put(o->e->arena, &o->released, r, released);
        if (released != editor_uses(o->e, r) || !ir_is_pure(o->e->f, r) || r == o->result) continue;
        for (unsigned i = 0; i < op_info[ir_op(o->e->f, r)].inputs; i++)
            VEC_PUSH(o->e->arena, &work, ir_input(o->e->f, r, i));
    }
}

static void release_operands(Outliner *o, Ref r) {
    uint32_t count;
    const Ref *operands = ir_operands(o->e->f, r, &count);
    for (uint32_t i = 0; i < count; i++) release(o, operands[i]);
}

static void take_inside(Outliner *o, RefVec *defined, Ref r) {
    map_put(o->e->arena, &o->inside, r, 1);
    VEC_PUSH(o->e->arena, defined, r);
}

static void take_block(Outliner *o, RefVec *defined, uint32_t b, uint32_t end) {
    const Block *block = editor_block(o->e, b);
    bool is_first = b == o->match.start.block;
    if (!is_first)
        VEC_EACH (phi, &block->phis) take_inside(o, defined, *phi);
    for (uint32_t i = is_first ? o->match.start.index : 0; i < end; i++)
        take_inside(o, defined, block->statements.at[i].node);
}

static bool gives_result(Outliner *o, const End *end, Ref value) {
    Func *f = o->e->f;
    if (!end->result || ir_bits(f, value) > ir_bits(f, end->result)) return false;
    return value == ir_resize(f, ir_bits(f, value), end->result);
}

/* What phi number `index` of the exit is on every path (with UINT32_MAX, what is returned): a value from before, or
 * else the result. Gives false if it is neither. */
static bool find_outcome(Outliner *o, uint32_t index, Ref *earlier) {
    bool is_result = true;
    *earlier = 0;
    VEC_EACH (end, &o->match.ends) {
        Ref value = index == UINT32_MAX ? end->returned : end->phis[index];
        is_result &= gives_result(o, end, value);
        *earlier = end == o->match.ends.at || value == *earlier ? value : 0;
    }
    if (*earlier && !exists_at_start(o, *earlier)) *earlier = 0;
    return *earlier || is_result;
}

/* With one result for all paths, it may be a node that the code after the body uses. */
static Ref common_result(Outliner *o) {
    Func *f = o->e->f;
    Ref result = o->match.ends.at[0].result;
    VEC_EACH (end, &o->match.ends)
        if (!result || end->result != result) return 0;
    while ((ir_op(f, result) == OP_ZEXT || ir_op(f, result) == OP_SEXT) && ir_bits(f, ir_input(f, result, 0)) > 1)
        result = ir_input(f, result, 0);
    return editor_uses(o->e, result) && !editor_is_replaced(o->e, result) && !exists_at_start(o, result) ? result : 0;
}

static bool find_exit(Outliner *o) {
    const Match *m = &o->match;
    bool meet = true, return_alike = true;
    o->exit = m->ends.at[0].at;
    VEC_EACH (end, &m->ends) {
        meet &= end->at.block == o->exit.block && end->at.index == o->exit.index;
        return_alike &= end->is_return;
        if (o->is_taken[end->at.block] && end->at.block != m->start.block) return false;
    }
    if (!meet) o->exit.block = NO_VERTEX;
    if (!meet) return return_alike;
    o->owns_exit = true;
    VEC_EACH (pred, &editor_block(o->e, o->exit.block)->preds) o->owns_exit &= is_passed(o, *pred);
    VEC_EACH (b, &m->passed)
        VEC_EACH (pred, &editor_block(o->e, *b)->preds) o->owns_exit &= *b == m->start.block || is_passed(o, *pred);
    o->owns_exit |= o->exit.block == m->start.block;
    return !is_passed(o, o->exit.block) && (o->owns_exit || !o->exit.index);
}

/* Whether all that the body defines is used only within it, but for its result. */
static bool is_self_contained(Outliner *o, const U32Vec *blocks) {
    Editor *e = o->e;
    const Match *m = &o->match;
    RefVec defined = {0};
    VEC_EACH (b, blocks) take_block(o, &defined, *b, editor_block(e, *b)->statements.count);
    if (o->exit.block == NO_VERTEX)
        VEC_EACH (end, &m->ends) take_block(o, &defined, end->at.block, end->at.index);
    uint32_t own = defined.count;
    if (o->exit.block != NO_VERTEX) take_block(o, &defined, o->exit.block, o->exit.index);
    for (uint32_t i = 0; i < m->pattern->signature->param_count; i++)
        if (m->arguments[i] && !exists_at_start(o, m->arguments[i])) return false;
    if (o->exit.block == NO_VERTEX) return true;

    o->result = o->owns_exit ? common_result(o) : 0;
    if (o->result && ir_is_pure(e->f, o->result)) release_operands(o, o->result);
    VEC_EACH (b, blocks)
        VEC_EACH (value, &editor_block(e, *b)->values) release(o, *value);
    const Block *exit = editor_block(e, o->exit.block);
    for (uint32_t i = 0; i < defined.count; i++) {
        bool is_outcome = i >= own && ir_op(e->f, defined.at[i]) == OP_PHI;
        if (!is_outcome) release_operands(o, defined.at[i]);
        for (uint32_t edge = 0; is_outcome && edge < exit->preds.count; edge++)
            if (is_passed(o, exit->preds.at[edge])) release(o, ir_phi_operands(e->f, defined.at[i])[edge]);
    }
    for (uint32_t i = 0; i < defined.count; i++) {
        Ref r = defined.at[i], earlier;
        bool is_used = r >= e->original || (map_get(&o->released, r) < editor_uses(e, r) && r != o->result);
        bool is_outcome = i >= own && ir_op(e->f, r) == OP_PHI;
        if (is_outcome ? (is_used || !o->owns_exit) && !find_outcome(o, i - own, &earlier) : is_used) return false;
    }
    return true;
}

static Ref outcome(Outliner *o, uint32_t index, unsigned bits, Ref result) {
    Ref earlier;
    if (!find_outcome(o, index, &earlier)) return ir_undef(o->e->f, bits);
    return earlier ? earlier : ir_resize(o->e->f, bits, result);
}

static void leave_for(Outliner *o, uint32_t b, ExitKind exit) {
    Block *block = editor_block(o->e, b);
    VEC_EACH (next, &block->succs) editor_remove_edge(o->e, b, *next);
    block->exit = exit;
    block->succs.count = block->values.count = 0;
}

static void jump_to_exit(Outliner *o, Ref result) {
    Func *f = o->e->f;
    Block *exit = editor_block(o->e, o->exit.block);
    leave_for(o, o->match.start.block, EXIT_JUMP);
    for (uint32_t i = 0; i < exit->phis.count; i++) {
        Ref phi = exit->phis.at[i], value = outcome(o, i, ir_bits(f, phi), result);
        Node grown = ir_pooled(f, OP_PHI, ir_bits(f, phi), NULL, exit->preds.count + 1, o->exit.block);
        memcpy(f->pool.at + grown.in[0], ir_phi_operands(f, phi), exit->preds.count * sizeof(Ref));
        f->pool.at[grown.in[0] + exit->preds.count] = value;
        f->nodes.at[phi] = grown;
    }
    ir_add_edge(f, o->match.start.block, o->exit.block);
}

/* Removed statements keep their places, with no node, until the function is copied. */
static void put_call(Outliner *o) {
    Editor *e = o->e;
    Point start = o->match.start;
    Block *first = editor_block(e, start.block);
    if (o->exit.block != start.block) first->statements.count = start.index;
    for (uint32_t i = o->exit.block == start.block ? start.index : 0; o->exit.block != NO_VERTEX && i < o->exit.index;
         i++)
        editor_block(e, o->exit.block)->statements.at[i].node = 0;
    Ref result = add_call(o, start, false), returned = o->match.ends.at[0].returned;
    if (o->result) editor_replace(e, o->result, ir_resize(e->f, ir_bits(e->f, o->result), result));
    if (o->exit.block == NO_VERTEX) {
        leave_for(o, start.block, EXIT_RETURN);
        if (returned) VEC_PUSH(e->arena, &first->values, outcome(o, UINT32_MAX, ir_bits(e->f, returned), result));
    } else if (o->exit.block != start.block) {
        jump_to_exit(o, result);
    }
}

static bool replace_body(Outliner *o) {
    const Match *m = &o->match;
    U32Vec blocks = {0};
    o->inside = o->released = o->is_passed = (Map){0};
    o->result = 0;
    VEC_EACH (b, &m->passed) {
        if (o->is_taken[*b]) return false;
        if (!is_passed(o, *b)) VEC_PUSH(o->e->arena, &blocks, *b);
        map_put(o->e->arena, &o->is_passed, *b + 1, 1);
    }
    Ref earlier;
    if (!find_exit(o) || !is_self_contained(o, &blocks)) return false;
    if (o->exit.block == NO_VERTEX && m->ends.at[0].returned && !find_outcome(o, UINT32_MAX, &earlier)) return false;
    put_call(o);
    VEC_EACH (b, &blocks) o->is_taken[*b] = true;
    return true;
}

static void outline_bodies(Outliner *o, const Func *pattern) {
    Editor *e = o->e;
    Start opening = start_of(pattern, (Point){0});
    StartVec *starts = starts_for(&o->starts, pattern, opening);
    e->steps_left -= starts->count / 16;
    VEC_EACH (start, starts) {
        if (e->steps_left <= 0) break;
        if (o->is_taken[start->at.block] || !start_suits(e, start, pattern, opening)) continue;
        match_start(&o->match, pattern, start->at);
        if (match_paths(&o->match)) replace_body(o);
    }
}

/* Marks the statements that r needs, or gives false if it is too large. */
static bool mark_needed(Outliner *o, Ref r, unsigned *budget) {
    Editor *e = o->e;
    if (editor_is_replaced(e, r)) r = e->replacements[r];
    Node n = ir_node(e->f, r);
    if (editor_home(e, r) != o->match.start.block) return true;
    if (!ir_is_pure(e->f, r)) map_put(e->arena, &o->inside, r, 1);
    for (unsigned i = 0; ir_is_pure(e->f, r) && i < op_info[n.op].inputs; i++)
        if (!*budget || (--*budget, !mark_needed(o, n.in[i], budget))) return false;
    return true;
}

/* The place after the arguments and loads of a matched expression, if the loads would give the same there. */
static Point first_point(Outliner *o) {
    const Match *m = &o->match;
    const Block *block = editor_block(o->e, m->start.block);
    const Point none = {NO_VERTEX};
    Point at = {m->start.block, block->statements.count};
    unsigned budget = 4 * LARGEST_ARGUMENT;
    o->inside = (Map){0};
    VEC_EACH (p, &m->trail)
        if (ir_op(m->pattern, *p) == OP_PARAM || ir_op(m->pattern, *p) == OP_LOAD)
            if (!mark_needed(o, m->bound[*p], &budget)) return none;
    o->e->steps_left -= at.index / 16;
    while (at.index && !map_get(&o->inside, block->statements.at[at.index - 1].node)) at.index--;
    VEC_EACH (p, &m->trail)
        if (ir_op(m->pattern, *p) == OP_LOAD && !editor_is_fresh(o->e, m->bound[*p], at.block, at.index)) return none;
    return at;
}

static void outline_expressions(Outliner *o, const Func *pattern) {
    Editor *e = o->e;
    Ref root = pattern->blocks.at[0].values.at[0];
    while (ir_op(pattern, root) == OP_ZEXT && ir_bits(pattern, ir_input(pattern, root, 0)) > 1)
        root = ir_input(pattern, root, 0);
    e->steps_left -= e->original / 32;
    for (Ref r = 1; r < e->original && e->steps_left > 0; r++) {
        if (ir_op(e->f, r) != ir_op(pattern, root) || !e->uses[r] || editor_is_replaced(e, r) || !ir_is_pure(e->f, r))
            continue;
        match_start(&o->match, pattern, (Point){editor_home(e, r)});
        Point at = match_expression(&o->match, root, r) ? first_point(o) : (Point){NO_VERTEX};
        if (at.block != NO_VERTEX) editor_replace(e, r, ir_resize(e->f, ir_bits(e->f, r), add_call(o, at, true)));
    }
}

void undo_inlining(Editor *e, const Patterns *patterns, bool has_events) {
    if (!e->has_patterns)
        e->patterns = patterns_find(patterns, e->f, e->uses, e->original, e->facts ? e->facts->journal : NULL);
    e->has_patterns = true;
    if (!e->patterns.count) return;
    Outliner o = {{e}, e, NEW(e->arena, bool, e->loops.count)};
    if (has_events) o.starts = starts_find(e);
    int64_t steps_left = e->steps_left;
    e->steps_left = STEPS_PER_NODE * ((int64_t)e->original + 1024);
    VEC_EACH (index, &e->patterns) {
        const Pattern *pattern = patterns->all.at[*index];
        if (pattern->has_events == has_events) (has_events ? outline_bodies : outline_expressions)(&o, &pattern->body);
    }
    e->steps_left = steps_left;
}
