#include "undo/outline/match.h"

#include "ir/alias.h"

enum { LARGEST_RESOLVED = 32, MOST_ENDS = 24, LONGEST_PATH = 40, NEARBY_LOADS = 12 };

void match_start(Match *m, const Func *pattern, Point start) {
    if (m->pattern != pattern) {
        m->pattern = pattern;
        m->bound = NEW(m->e->arena, Ref, pattern->nodes.count);
        m->effects_before = NEW(m->e->arena, uint32_t, pattern->nodes.count);
        m->arguments = NEW(m->e->arena, Ref, pattern->signature->param_count);
        m->pattern_loads = NEW(m->e->arena, Ref, pattern->nodes.count);
        m->trail.count = 0;
    }
    while (m->trail.count) m->bound[VEC_POP(&m->trail)] = 0;
    memset(m->arguments, 0, pattern->signature->param_count * sizeof(Ref));
    m->start = start;
    m->joins.count = m->effects.count = m->loads.count = m->ends.count = m->passed.count = 0;
}

static void bind(Match *m, Ref p, Ref value) {
    m->bound[p] = value;
    VEC_PUSH(m->e->arena, &m->trail, p);
}

/* `is_wrong` also frees the parameters, which otherwise hold for the other paths too. */
static void unbind(Match *m, uint32_t mark, bool is_wrong) {
    while (m->trail.count > mark) {
        Ref p = VEC_POP(&m->trail);
        m->bound[p] = 0;
        if (is_wrong && ir_op(m->pattern, p) == OP_PARAM) m->arguments[ir_input(m->pattern, p, 0)] = 0;
    }
}

static Ref on_path(Match *m, Ref r, unsigned *budget) {
    Func *f = m->e->f;
    Node n = ir_node(f, r);
    if (editor_home(m->e, r) <= m->start.block || !*budget) return r;
    --*budget;
    if (n.op == OP_PHI)
        VEC_EACH (join, &m->joins)
            if (join->block == n.in[2]) return on_path(m, ir_phi_operands(f, r)[join->index], budget);
    if (!ir_is_pure(f, r)) return r;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = on_path(m, n.in[i], budget);
    return ir_fold(f, n);
}

/* A value of the function, with the phis that the path has passed resolved. */
static Ref resolved(Match *m, Ref r) {
    unsigned budget = LARGEST_RESOLVED;
    return m->joins.count ? on_path(m, r, &budget) : r;
}

/* Whether the function's load gives what the pattern's would, if their addresses are equal. */
static bool is_timely(Match *m, Ref p, Ref load) {
    const Func *f = m->e->f;
    if (m->is_expression) return true;
    uint32_t own = m->effects_before[p], theirs = UINT32_MAX;
    VEC_EACH (each, &m->loads)
        if (each->node == load) theirs = each->effects;
    if (theirs == UINT32_MAX && !editor_is_fresh(m->e, load, m->start.block, m->start.index)) return false;
    if (theirs == UINT32_MAX) theirs = 0;
    for (uint32_t i = MIN(own, theirs); i < MAX(own, theirs); i++)
        if (alias_may_change(f, m->effects.at[i], alias_access(f, load))) return false;
    return true;
}

static Ref find_load(Match *m, Ref p, Ref address) {
    const Func *f = m->e->f;
    const StatementVec *earlier = &editor_block(m->e, m->start.block)->statements;
    for (uint32_t i = 0; i < m->loads.count + MIN(m->start.index, NEARBY_LOADS); i++) {
        Ref r = i < m->loads.count ? m->loads.at[i].node : earlier->at[m->start.index - 1 - (i - m->loads.count)].node;
        if (ir_op(f, r) != OP_LOAD || ir_bits(f, r) != ir_bits(m->pattern, p)) continue;
        if (resolved(m, ir_input(f, r, 0)) == address && is_timely(m, p, r)) return r;
    }
    return 0;
}

/* A value of the pattern, built in the function; 0 if a part of it is not known yet. */
static Ref translated(Match *m, Ref p) {
    Func *f = m->e->f;
    Node n = ir_node(m->pattern, p);
    if (n.op == OP_PARAM) return m->arguments[n.in[0]];
    if (n.op == OP_PHI) return translated(m, m->bound[p]);
    if (m->bound[p] || --m->e->steps_left < 0) return m->bound[p];
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (!(n.in[i] = translated(m, n.in[i]))) return 0;
    Ref value = n.op == OP_LOAD ? find_load(m, p, n.in[0]) : ir_fold(f, n);
    Ref same = editor_uses(m->e, value) ? 0 : library_returned_argument(f, value);
    if (same && ir_bits(f, same) == n.bits) value = resolved(m, same);
    if (value) bind(m, p, value);
    return value;
}

static bool unify(Match *m, Ref p, Ref value);

static bool unify_inputs(Match *m, Node pattern, Node n) {
    for (unsigned swapped = 0; swapped <= (op_info[n.op].traits & COMMUTES ? 1U : 0); swapped++) {
        uint32_t mark = m->trail.count;
        unsigned i = 0;
        while (i < op_info[n.op].inputs && unify(m, pattern.in[i], n.in[i ^ swapped])) i++;
        if (i == op_info[n.op].inputs) return true;
        unbind(m, mark, true);
    }
    return false;
}

/* Binds what is unknown in p so that it has that value. */
static bool unify(Match *m, Ref p, Ref value) {
    Func *f = m->e->f;
    Node pattern = ir_node(m->pattern, p), n = ir_node(f, value);
    if (pattern.bits != n.bits || --m->e->steps_left < 0) return false;
    if (pattern.op == OP_PHI) return unify(m, m->bound[p], value);
    if (pattern.op == OP_PARAM && !m->arguments[pattern.in[0]]) bind(m, p, m->arguments[pattern.in[0]] = value);
    if (translated(m, p) == value) return true;
    if (pattern.op == OP_LOAD) {
        if (n.op != OP_LOAD || !unify(m, pattern.in[0], resolved(m, n.in[0])) || !is_timely(m, p, value)) return false;
        bind(m, p, value);
        return true;
    }
    if (!op_info[pattern.op].inputs || pattern.op == OP_RESULT) return false;
    if (pattern.op == OP_ADD && !pattern.lane && pattern.bits <= 64 && ir_is_const(m->pattern, pattern.in[1]))
        return unify(m, pattern.in[0], ir_with(f, OP_SUB, value, ir_value(m->pattern, pattern.in[1])));
    if (pattern.op == OP_ZEXT || pattern.op == OP_SEXT) {
        Ref narrow = ir_resize(f, ir_bits(m->pattern, pattern.in[0]), value);
        return ir_convert(f, pattern.op, n.bits, narrow) == value && unify(m, pattern.in[0], narrow);
    }
    bool is_alike =
        pattern.op == n.op && pattern.lane == n.lane && (op_info[n.op].inputs == 3 || pattern.in[2] == n.in[2]);
    return is_alike && unify_inputs(m, pattern, n);
}

static bool unify_effect(Match *m, Ref p, Ref r) {
    const Func *f = m->e->f;
    uint32_t count, other_count;
    const Ref *operands = ir_operands(m->pattern, p, &count);
    ir_operands(f, r, &other_count);
    if (ir_op(m->pattern, p) != ir_op(f, r) || count != other_count) return false;
    if (ir_op(f, r) == OP_CALL && ir_call_of(f, r)->intrinsic) return false;
    for (uint32_t i = 0; i < count; i++)
        if (!unify(m, operands[i], resolved(m, ir_operands(f, r, &other_count)[i]))) return false;
    bind(m, p, r);
    VEC_PUSH(m->e->arena, &m->effects, r);
    return true;
}

static bool enter(Match *m, Point *at, uint32_t next) {
    const Block *block = editor_block(m->e, next);
    if (next <= at->block || next >= m->e->loops.count || m->e->loops.end[next] || m->joins.count == LONGEST_PATH)
        return false;
    m->e->steps_left -= block->preds.count / 8;
    VEC_PUSH(m->e->arena, &m->passed, at->block);
    VEC_PUSH(m->e->arena, &m->joins, (Point){next, ir_edge_from(block, at->block)});
    *at = (Point){next, 0};
    return true;
}

/* Goes on to the function's next effect, which it gives; or to the end of a block that does not just jump. */
static Ref next_effect(Match *m, Point *at) {
    for (;;) {
        const Block *block = editor_block(m->e, at->block);
        while (at->index < block->statements.count) {
            Ref r = block->statements.at[at->index++].node;
            if (!r) continue;
            if (ir_op(m->e->f, r) != OP_LOAD) return r;
            VEC_PUSH(m->e->arena, &m->loads, (TimedLoad){r, m->effects.count});
        }
        if (block->exit != EXIT_JUMP || !enter(m, at, block->succs.at[0])) return 0;
    }
}

/* The call must not load what the function did not. */
static bool makes_every_load(Match *m, const RefVec *loads) {
    VEC_EACH (load, loads)
        if (!translated(m, *load)) return false;
    return true;
}

static bool end_path(Match *m, const Block *last, Point at, const RefVec *loads) {
    Editor *e = m->e;
    const Block *block = editor_block(e, at.block);
    while (!makes_every_load(m, loads)) {
        if (at.index < block->statements.count && !block->statements.at[at.index].node) return false;
        Ref r = at.index < block->statements.count ? block->statements.at[at.index++].node : 0;
        if (r ? ir_op(e->f, r) != OP_LOAD : block->exit != EXIT_JUMP || !enter(m, &at, block->succs.at[0]))
            return false;
        if (r) VEC_PUSH(e->arena, &m->loads, (TimedLoad){r, m->effects.count});
        block = editor_block(e, at.block);
    }
    bool has_branched = m->ends.count || m->pattern->blocks.count > 1;
    while (has_branched && at.index == block->statements.count && block->exit == EXIT_JUMP &&
           enter(m, &at, block->succs.at[0]))
        block = editor_block(e, at.block);
    End end = {at, last->values.count ? translated(m, last->values.at[0]) : 0, NEW(e->arena, Ref, block->phis.count)};
    for (uint32_t i = 0; i < block->phis.count; i++) end.phis[i] = resolved(m, block->phis.at[i]);
    end.is_return = at.index == block->statements.count && block->exit == EXIT_RETURN && block->values.count <= 1;
    if (end.is_return && block->values.count) end.returned = resolved(m, block->values.at[0]);
    VEC_PUSH(e->arena, &m->ends, end);
    return m->ends.count <= MOST_ENDS;
}

static bool walk(Match *m, uint32_t b, Point at, RefVec loads);

static bool take_edge(Match *m, uint32_t from, uint32_t to, Point at, RefVec loads) {
    const Block *next = &m->pattern->blocks.at[to];
    VEC_EACH (phi, &next->phis) bind(m, *phi, ir_phi_operands(m->pattern, *phi)[ir_edge_from(next, from)]);
    return walk(m, to, at, loads);
}

static bool take_branch(Match *m, uint32_t b, Point at, RefVec loads) {
    Func *f = m->e->f;
    const Block *own = &m->pattern->blocks.at[b];
    Ref known = translated(m, own->values.at[0]);
    if (ir_is_const(f, known)) return take_edge(m, b, own->succs.at[!ir_value(f, known)], at, loads);
    if (next_effect(m, &at) || editor_block(m->e, at.block)->exit != EXIT_BRANCH) return false;
    const Block *block = editor_block(m->e, at.block);
    Ref condition = resolved(m, block->values.at[0]);
    uint32_t mark = m->trail.count;
    bool is_negated = !unify(m, own->values.at[0], condition);
    if (is_negated) unbind(m, mark, true);
    if (is_negated && !unify(m, own->values.at[0], ir_unary(f, OP_NOT, condition))) return false;
    uint32_t joins = m->joins.count, effects = m->effects.count, loaded = m->loads.count;
    mark = m->trail.count;
    for (unsigned way = 0; way < 2; way++) {
        Point next = at;
        if (!enter(m, &next, block->succs.at[way ^ is_negated]) || !take_edge(m, b, own->succs.at[way], next, loads))
            return false;
        unbind(m, mark, false);
        m->joins.count = joins;
        m->effects.count = effects;
        m->loads.count = loaded;
    }
    return true;
}

/* `loads` are the pattern's so far; each path adds to its own count of them. */
static bool walk(Match *m, uint32_t b, Point at, RefVec loads) {
    const Block *own = &m->pattern->blocks.at[b];
    VEC_EACH (statement, &own->statements) {
        Ref p = statement->node;
        if (ir_op(m->pattern, p) == OP_LOAD) {
            m->effects_before[p] = m->effects.count;
            loads.at[loads.count++] = p;
            continue;
        }
        Ref effect = next_effect(m, &at);
        if (!effect || !unify_effect(m, p, effect)) return false;
    }
    switch (own->exit) {
    case EXIT_JUMP: return take_edge(m, b, own->succs.at[0], at, loads);
    case EXIT_BRANCH: return take_branch(m, b, at, loads);
    case EXIT_RETURN: return end_path(m, own, at, &loads);
    default:
        if (next_effect(m, &at) || editor_block(m->e, at.block)->exit != EXIT_STOP) return false;
        VEC_PUSH(m->e->arena, &m->passed, at.block);
        return makes_every_load(m, &loads);
    }
}

bool match_paths(Match *m) {
    m->is_expression = false;
    return walk(m, 0, m->start, (RefVec){m->pattern_loads}) && m->ends.count;
}

bool match_expression(Match *m, Ref root, Ref node) {
    m->is_expression = true;
    return unify(m, root, node);
}
