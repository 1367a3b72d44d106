/* Tail duplication and jump threading copy a test into the blocks before it, and an interpreter's one switch to the
 * end of each of its cases. This makes the copies one block again, and leaves it to joins.c to move there what led up
 * to each. Every path through the new block stands for one that existed, so definitions still dominate their uses. */
#include "base/map.h"
#include "undo/editor.h"

enum { LARGEST_CONDITION = 12, RIVALS_CONSIDERED = 4 };

typedef struct {
    Editor *e;
    U32Vec copies;
    uint32_t merged; /* 0 while it is only being considered */
    Map phi_of;      /* hash of the operands -> the merged block's phi */
} Merger;

typedef struct {
    Map index;
    VEC(U32Vec) all;
} Groups;

static U32Vec *group_for(Arena *a, Groups *groups, uint64_t key) {
    if (!map_get(&groups->index, key)) {
        VEC_PUSH(a, &groups->all, (U32Vec){0});
        map_put(a, &groups->index, key, groups->all.count);
    }
    REQUIRE(groups->all.at);
    return &groups->all.at[map_get(&groups->index, key) - 1];
}

/* A copy may reach its target through an empty block of its own. */
static uint32_t arrival(const Editor *e, uint32_t target) {
    const Block *block = editor_block(e, target);
    bool is_bare =
        block->exit == EXIT_JUMP && block->preds.count == 1 && !block->statements.count && !block->phis.count;
    return is_bare ? block->succs.at[0] : target;
}

/* Whether each of its successors leads to a block of its own. */
static bool has_distinct_ways(const Editor *e, const Block *block) {
    if (block->succs.count == 2) return arrival(e, block->succs.at[0]) != arrival(e, block->succs.at[1]);
    Map seen = {0};
    VEC_EACH (next, &block->succs) {
        if (map_get(&seen, arrival(e, *next))) return false;
        map_put(e->arena, &seen, arrival(e, *next), 1);
    }
    return true;
}

static Ref merged_value(Merger *m, const Ref *operands) {
    Func *f = m->e->f;
    uint64_t hash = 0;
    bool all_same = true;
    for (uint32_t i = 0; i < m->copies.count; i++) {
        hash = hash_mix(hash * 31 + operands[i]);
        all_same &= operands[i] == operands[0];
    }
    if (all_same) return operands[0];
    Ref phi = map_get(&m->phi_of, hash);
    if (phi && !memcmp(ir_phi_operands(f, phi), operands, m->copies.count * sizeof(Ref))) return phi;
    phi = editor_add_phi(m->e, m->merged, ir_bits(f, operands[0]), operands);
    map_put(m->e->arena, &m->phi_of, hash, phi);
    return phi;
}

static void start_merging(Merger *m) {
    m->merged = ir_add_block(m->e->f);
    const Block *first = editor_block(m->e, m->copies.at[0]);
    *editor_block(m->e, m->merged) =
        (Block){.preds = m->copies, .exit = first->exit, .origin = first->exit_origin, first->exit_origin};
}

static uint32_t source_of(const Editor *e, uint32_t copy, uint32_t next) {
    return arrival(e, next) == next ? copy : next;
}

/* Replaces the edges from each copy to its successor `ways[i]`, which all arrive at one block, with a single edge. */
static void merge_edges(Merger *m, const uint32_t *ways) {
    Editor *e = m->e;
    uint32_t count = m->copies.count, target = arrival(e, ways[0]);
    uint32_t *sources = NEW(e->arena, uint32_t, 3 * (size_t)count), *edges = sources + count, *operands = edges + count;
    for (uint32_t i = 0; i < count; i++) {
        sources[i] = source_of(e, m->copies.at[i], ways[i]);
        edges[i] = ir_edge_from(editor_block(e, target), sources[i]);
    }
    VEC_EACH (phi, &editor_block(e, target)->phis) {
        for (uint32_t i = 0; i < count; i++) operands[i] = ir_phi_operands(e->f, *phi)[edges[i]];
        Ref value = merged_value(m, operands);
        ir_phi_operands(e->f, *phi)[edges[0]] = value;
    }
    editor_block(e, target)->preds.at[edges[0]] = m->merged;
    for (uint32_t i = 0; i < count; i++) {
        if (i) editor_remove_edge(e, sources[i], target);
        if (ways[i] != target) *editor_block(e, ways[i]) = (Block){0};
    }
    VEC_PUSH(e->arena, &editor_block(e, m->merged)->succs, target);
}

static void finish_merging(Merger *m, Ref value) {
    VEC_PUSH(m->e->arena, &editor_block(m->e, m->merged)->values, value);
    VEC_EACH (copy, &m->copies) {
        Block *block = editor_block(m->e, *copy);
        block->exit = EXIT_JUMP;
        block->values.count = block->cases.count = 0;
        block->succs.count = 1;
        block->succs.at[0] = m->merged;
    }
}

static bool same_cases(const Editor *e, const Block *x, const Block *y) {
    if (x->cases.count != y->cases.count || ir_bits(e->f, x->values.at[0]) != ir_bits(e->f, y->values.at[0]))
        return false;
    for (uint32_t i = 0; i < x->cases.count; i++)
        if (x->cases.at[i].value != y->cases.at[i].value ||
            arrival(e, x->cases.at[i].target) != arrival(e, y->cases.at[i].target))
            return false;
    return true;
}

static void merge_switches(Editor *e, U32Vec copies) {
    Merger m = {e, copies};
    start_merging(&m);
    Block *merged = editor_block(e, m.merged);
    VEC_EACH (entry, &editor_block(e, copies.at[0])->cases)
        VEC_PUSH(e->arena, &merged->cases, (Case){entry->value, arrival(e, entry->target)});
    uint32_t *each = NEW(e->arena, uint32_t, copies.count);
    Map is_done = {0};
    for (uint32_t i = 0; i < merged->cases.count; i++) {
        if (map_get(&is_done, merged->cases.at[i].target)) continue;
        map_put(e->arena, &is_done, merged->cases.at[i].target, 1);
        for (uint32_t k = 0; k < copies.count; k++) each[k] = editor_block(e, copies.at[k])->cases.at[i].target;
        merge_edges(&m, each);
    }
    for (uint32_t k = 0; k < copies.count; k++) each[k] = editor_block(e, copies.at[k])->values.at[0];
    finish_merging(&m, merged_value(&m, each));
}

static void merge_most_copied_switch(Editor *e) {
    Groups groups = {0};
    for (uint32_t b = 0; b < e->f->blocks.count; b++) {
        const Block *block = editor_block(e, b);
        if (block->exit != EXIT_SWITCH) continue;
        uint64_t hash = 0;
        VEC_EACH (entry, &block->cases) hash = hash_mix(hash + entry->value * 31 + arrival(e, entry->target));
        U32Vec *group = group_for(e->arena, &groups, hash);
        if (!group->count || same_cases(e, block, editor_block(e, group->at[0]))) VEC_PUSH(e->arena, group, b);
    }
    U32Vec largest = {0};
    VEC_EACH (group, &groups.all)
        if (group->count > MAX(largest.count, 1)) largest = *group;
    VEC_EACH (copy, &largest)
        if (!has_distinct_ways(e, editor_block(e, *copy))) return;
    if (largest.count) merge_switches(e, largest);
}

/* Two branches to the same two blocks. ways[k][i] is the successor of copy i that leads to target k. */
typedef struct {
    Merger merger;
    uint32_t ways[2][2];
    unsigned budget;
} Pair;

/* Whether a phi of a target already merges the two values. */
static bool meet_anyway(const Pair *p, Ref x, Ref y) {
    Editor *e = p->merger.e;
    for (unsigned k = 0; k < 2; k++) {
        const Block *target = editor_block(e, arrival(e, p->ways[k][0]));
        /* What was seen while the merge was considered must be seen again as it is made. */
        if (!target->phis.count || (!p->merger.merged && (e->steps_left -= target->preds.count / 8) < 0)) continue;
        uint32_t first = ir_edge_from(target, source_of(e, p->merger.copies.at[0], p->ways[k][0]));
        uint32_t second = ir_edge_from(target, source_of(e, p->merger.copies.at[1], p->ways[k][1]));
        VEC_EACH (phi, &target->phis)
            if (ir_phi_operands(e->f, *phi)[first] == x && ir_phi_operands(e->f, *phi)[second] == y) return true;
    }
    return false;
}

static bool is_fresh(const Editor *e, Ref load, uint32_t b) {
    return editor_is_fresh(e, load, b, editor_block(e, b)->statements.count);
}

/* Where one copy reads `p + 8` and the other knows p to be `q + 80`, it reads `q + 88`. */
static Ref unify_offsets(Pair *p, Ref x, Ref y) {
    Func *f = p->merger.e->f;
    int64_t offsets[2];
    if (ir_bits(f, x) != ir_bits(f, y) || ir_bits(f, x) > 64) return 0;
    ir_base(f, x, &offsets[0]);
    ir_base(f, y, &offsets[1]);
    for (unsigned i = 0; i < 2 && offsets[0] != offsets[1]; i++) {
        if (!offsets[i]) continue;
        Ref bases[] = {ir_with(f, OP_SUB, x, (uint64_t)offsets[i]), ir_with(f, OP_SUB, y, (uint64_t)offsets[i])};
        if (!meet_anyway(p, bases[0], bases[1])) continue;
        return p->merger.merged ? ir_with(f, OP_ADD, merged_value(&p->merger, bases), (uint64_t)offsets[i]) : x;
    }
    return 0;
}

/* What stands in the merged block for x of the first copy and y of the second; 0 if nothing does without a phi of its
 * own. Until there is a merged block, it builds nothing. */
static Ref unify(Pair *p, Ref x, Ref y) {
    Merger *m = &p->merger;
    Func *f = m->e->f;
    Node n = ir_node(f, x), other = ir_node(f, y);
    if (x == y) return x;
    if (meet_anyway(p, x, y)) return m->merged ? merged_value(m, (Ref[]){x, y}) : x;
    Ref moved = unify_offsets(p, x, y);
    if (moved) return moved;
    unsigned inputs = op_info[n.op].inputs;
    if (n.op != other.op || n.bits != other.bits || n.lane != other.lane || !inputs || !p->budget) return 0;
    if (n.op == OP_RESULT || (inputs < 3 && n.in[2] != other.in[2])) return 0;
    p->budget--;
    if (n.op == OP_LOAD ? !is_fresh(m->e, x, m->copies.at[0]) || !is_fresh(m->e, y, m->copies.at[1])
                        : !ir_is_pure(f, x) || (op_info[n.op].traits & MAY_TRAP && n.in[1] != other.in[1]))
        return 0;
    if (op_info[n.op].traits & COMMUTES && (n.in[0] == other.in[1] || n.in[1] == other.in[0]))
        other = (Node){.in = {other.in[1], other.in[0]}};
    for (unsigned i = 0; i < inputs; i++)
        if (!(n.in[i] = unify(p, n.in[i], other.in[i]))) return 0;
    if (!m->merged) return x;
    return n.op == OP_LOAD ? editor_insert(m->e, m->merged, editor_block(m->e, m->merged)->statements.count, n)
                           : ir_fold(f, n);
}

/* Gives the merged block, or 0. */
static uint32_t merge_branches(Editor *e, uint32_t first, uint32_t second) {
    const Block *x = editor_block(e, first), *y = editor_block(e, second);
    if (x->exit != EXIT_BRANCH || !has_distinct_ways(e, x)) return 0;
    bool crossed = arrival(e, x->succs.at[0]) != arrival(e, y->succs.at[0]);
    Pair p = {{e, {(uint32_t[]){first, second}, 2, 2}},
              {{x->succs.at[0], y->succs.at[crossed]}, {x->succs.at[1], y->succs.at[!crossed]}},
              LARGEST_CONDITION};
    if (arrival(e, p.ways[0][0]) != arrival(e, p.ways[0][1]) || arrival(e, p.ways[1][0]) != arrival(e, p.ways[1][1]))
        return 0;
    Ref own = x->values.at[0], other = crossed ? ir_unary(e->f, OP_NOT, y->values.at[0]) : y->values.at[0];
    if (!unify(&p, own, other)) return 0;
    p.merger.copies.at = COPY(e->arena, p.merger.copies.at, 2);
    p.budget = LARGEST_CONDITION;
    start_merging(&p.merger);
    Ref condition = unify(&p, own, other);
    REQUIRE(condition);
    merge_edges(&p.merger, p.ways[0]);
    merge_edges(&p.merger, p.ways[1]);
    finish_merging(&p.merger, condition);
    return p.merger.merged;
}

/* A loop's guard and its test are left for structuring, which sees more ways in which they agree. */
static void merge_copied_branches(Editor *e, uint32_t count) {
    Groups groups = {0};
    for (uint32_t b = 0; b < count; b++) {
        const Block *block = editor_block(e, b);
        if (block->exit != EXIT_BRANCH) continue;
        uint32_t yes = arrival(e, block->succs.at[0]), no = arrival(e, block->succs.at[1]);
        if (editor_block(e, yes)->preds.count < 2 || editor_block(e, no)->preds.count < 2) continue;
        uint64_t key =
            hash_mix((uint64_t)MIN(yes, no) << 32 | MAX(yes, no)) + (e->loops.end[b] ? b : e->loops.parent[b]);
        U32Vec *rivals = group_for(e->arena, &groups, key);
        uint32_t merged = 0;
        for (uint32_t n = 1; n <= MIN(rivals->count, RIVALS_CONSIDERED) && !merged; n++) {
            uint32_t *rival = &rivals->at[rivals->count - n];
            if ((merged = merge_branches(e, *rival, b))) *rival = merged;
        }
        if (!merged) VEC_PUSH(e->arena, rivals, b);
    }
}

void undo_copied_tests(Editor *e) {
    uint32_t count = e->f->blocks.count;
    merge_most_copied_switch(e);
    merge_copied_branches(e, count);
}
