#include "ir/verify.h"

#include "base/dominators.h"
#include "base/map.h"
#include "ir/walk.h"

/* A place in the function: step 1 is a block's phis, its statements follow, and step 0 means "nowhere". */
typedef struct {
    uint32_t block, step;
} Point;

enum { PHI_STEP = 1 };
#define EXIT_STEP UINT32_MAX

typedef struct {
    Arena *arena;
    const Func *f;
    Dominators dominators;
    PureWalk walk;
    Point *ready; /* for each node, the point after which it has a value */
    uint32_t block;
} Verifier;

static void require(const Verifier *v, bool condition, const char *what) {
    if (!condition) err_raise(ERR_INTERNAL, arena_format(v->arena, "b%u: %s", v->block, what));
}

static void require_of(const Verifier *v, Ref r, bool condition, const char *what) {
    if (condition) return;
    Op op = ir_op(v->f, r);
    require(v, false,
            arena_format(v->arena, "%s:%u: %s", op_info[op < OP_COUNT ? op : 0].name, ir_bits(v->f, r), what));
}

static uint64_t edge_key(uint32_t from, uint32_t to) { return (uint64_t)from << 32 | to; }

static void check_cases(const Verifier *v, const Block *block, const Map *edges) {
    Map targets = {0};
    unsigned bits = ir_bits(v->f, block->values.at[0]);
    VEC_EACH (option, &block->cases) {
        require(v, option == block->cases.at || option[-1].value < option->value, "the cases are not sorted");
        require(v, bits <= 64 && option->value <= bits_mask(bits), "a case is wider than the value");
        require(v, map_get(edges, edge_key(v->block, option->target)), "a case leads to no successor");
        map_put(v->arena, &targets, option->target, 1);
    }
    require(v, targets.count == block->succs.count, "a successor has no case");
}

static void check_exit(const Verifier *v, const Block *block, const Map *edges) {
    VEC_EACH (value, &block->values)
        require(v, *value < v->f->nodes.count && ir_bits(v->f, *value), "the exit lacks a value");
    bool tests = block->exit == EXIT_BRANCH || block->exit == EXIT_SWITCH;
    require(v, block->exit == EXIT_RETURN || block->values.count == tests, "the exit has the wrong number of values");
    if (block->exit == EXIT_SWITCH) {
        check_cases(v, block, edges);
        return;
    }
    uint32_t successors = block->exit == EXIT_BRANCH ? 2 : block->exit == EXIT_JUMP;
    require(v, block->succs.count == successors, "the exit has the wrong number of successors");
    require(v, !tests || ir_bits(v->f, block->values.at[0]) == 1, "the condition is not a bit");
}

static void check_edges(Verifier *v) {
    const Func *f = v->f;
    enum { LEAVES = 1, ARRIVES };
    Map edges = {0};
    for (v->block = 0; v->block < f->blocks.count; v->block++) {
        VEC_EACH (to, &f->blocks.at[v->block].succs) {
            require(v, *to && *to < f->blocks.count, "a successor is the entry, or does not exist");
            require(v, !map_get(&edges, edge_key(v->block, *to)), "a successor is listed twice");
            map_put(v->arena, &edges, edge_key(v->block, *to), LEAVES);
        }
        check_exit(v, &f->blocks.at[v->block], &edges);
    }
    for (v->block = 0; v->block < f->blocks.count; v->block++) {
        VEC_EACH (from, &f->blocks.at[v->block].preds) {
            require(v, map_get(&edges, edge_key(*from, v->block)) == LEAVES, "a predecessor has no edge of its own");
            map_put(v->arena, &edges, edge_key(*from, v->block), ARRIVES);
        }
    }
    for (v->block = 0; v->block < f->blocks.count; v->block++)
        VEC_EACH (to, &f->blocks.at[v->block].succs)
            require(v, map_get(&edges, edge_key(v->block, *to)) == ARRIVES, "a successor does not list this block");
}

static void check_node(const Verifier *v, Ref r) {
    const char *fault = ir_node_fault(v->f, ir_node(v->f, r));
    require_of(v, r, !fault, fault);
}

static void place(Verifier *v, Ref r, uint32_t step) {
    require(v, r && r < v->f->nodes.count, "a listed node does not exist");
    check_node(v, r);
    require_of(v, r, !v->ready[r].step, "it is listed twice");
    /* A division stays a statement until it is rebuilt, even once its divisor is known. */
    require_of(v, r, !ir_is_pure(v->f, r) || op_info[ir_op(v->f, r)].traits & MAY_TRAP, "a pure node is listed");
    require_of(v, r, (ir_op(v->f, r) == OP_PHI) == (step == PHI_STEP), "it is in the wrong list");
    require_of(v, r, step != PHI_STEP || ir_input(v->f, r, 2) == v->block, "it names another block");
    v->ready[r] = (Point){v->block, step};
}

static bool precedes(const Verifier *v, Point x, Point y) {
    return x.block == y.block ? x.step < y.step : dominates(&v->dominators, x.block, y.block);
}

static Point ready_at(const Verifier *v, Ref r) {
    require_of(v, r, v->ready[r].step, "it is used but is in no block, or depends on itself");
    return v->ready[r];
}

/* A pure node is ready when the last of its operands is; they must all lie on one path of the dominator tree. */
static void settle(Verifier *v, Ref r) {
    check_node(v, r);
    Point latest = {0, PHI_STEP};
    for (unsigned i = 0; i < op_info[ir_op(v->f, r)].inputs; i++) {
        Point operand = ready_at(v, ir_input(v->f, r, i));
        if (precedes(v, latest, operand))
            latest = operand;
        else
            require_of(v, r, dominates(&v->dominators, operand.block, latest.block), "no place has all its operands");
    }
    v->ready[r] = latest;
}

static void check_use(Verifier *v, Ref r, Point use) {
    const RefVec *found = walk_pure(&v->walk, r);
    VEC_EACH (pure, found) settle(v, *pure);
    require_of(v, r, precedes(v, ready_at(v, r), use), "its definition does not dominate a use");
}

static void check_uses(Verifier *v, const Block *block) {
    uint32_t count, step = PHI_STEP;
    VEC_EACH (phi, &block->phis) {
        const Ref *operands = ir_operands(v->f, *phi, &count);
        for (uint32_t i = 0; i < count; i++) check_use(v, operands[i], (Point){block->preds.at[i], EXIT_STEP});
    }
    VEC_EACH (statement, &block->statements) {
        const Ref *operands = ir_operands(v->f, statement->node, &count);
        step++;
        for (uint32_t i = 0; i < count; i++)
            if (operands[i]) check_use(v, operands[i], (Point){v->block, step});
    }
    VEC_EACH (value, &block->values) check_use(v, *value, (Point){v->block, EXIT_STEP});
}

/* Done first, so that walks cannot leave the array of nodes. */
static void check_references(const Func *f) {
    VEC_EACH (n, &f->nodes) {
        if (n->op >= OP_COUNT) err_raise(ERR_INTERNAL, "a node has no known operation");
        for (unsigned i = 0; i < op_info[n->op].inputs; i++)
            if (n->in[i] >= f->nodes.count) err_raise(ERR_INTERNAL, "an operand does not exist");
    }
}

static void check_frame(const Func *f) {
    for (uint32_t i = 1; i < f->frame.count; i++)
        if ((int64_t)f->frame.at[i - 1].offset + f->frame.at[i - 1].size > f->frame.at[i].offset)
            err_raise(ERR_INTERNAL, "frame objects overlap or are not sorted");
}

static void verify(void *context) {
    Verifier *v = context;
    const Func *f = v->f;
    require(v, f->blocks.count, "there is no entry");
    check_references(f);
    check_frame(f);
    check_edges(v);
    U32Vec *successors = walk_successors(v->arena, f);
    Loops loops = loops_find(v->arena, successors, f->blocks.count);
    v->dominators = dominators_find(v->arena, successors, f->blocks.count, &loops);
    for (v->block = 0; v->block < f->blocks.count; v->block++) {
        const Block *block = &f->blocks.at[v->block];
        require(v, loops.position[v->block] != NO_VERTEX, "the entry does not reach it");
        VEC_EACH (phi, &block->phis) place(v, *phi, PHI_STEP);
        for (uint32_t i = 0; i < block->statements.count; i++) place(v, block->statements.at[i].node, PHI_STEP + 1 + i);
    }
    for (v->block = 0; v->block < f->blocks.count; v->block++) check_uses(v, &f->blocks.at[v->block]);
}

Err ir_verify(Arena *a, const Func *f) {
    Verifier v = {a, f, .walk = walk_start(a, f), .ready = NEW(a, Point, f->nodes.count)};
    Err err = err_try(verify, &v);
    if (err.code == ERR_BUDGET) err_raise(err.code, err.what);
    return err;
}
