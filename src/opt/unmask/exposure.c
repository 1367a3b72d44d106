#include "opt/unmask/exposure.h"

#include "facts/signature.h"
#include "ir/alias.h"

enum { MOST_CELLS = 256 };

/* A bit for each of 64 cells. */
typedef uint64_t CellSet;
#define ALL_CELLS UINT64_MAX

typedef struct {
    Access access;
    uint32_t stores;
} Cell;

typedef struct {
    Func *f;
    bool *is_derived;        /* for each node: it may be computed from an address in the frame */
    uint32_t *captured_from; /* for each block: from this statement on, other code or memory may hold such an address */
    const Cell *cells;
    unsigned cell_count;
} Exposure;

/* What a block or statement does: the cells that are live before it are `read`, and those after it that it does not
 * write. */
typedef struct {
    CellSet read, written;
} Transfer;

/* What the C library does with that argument of a call. Any other callee may keep it. */
static PointerUse library_use(const Func *f, Ref call, uint32_t index) {
    const Signature *signature = ir_call_of(f, call)->signature;
    const Prototype *prototype = signature ? signature->prototype : NULL;
    bool is_pointer =
        prototype && index < prototype->type->count && prototype->type->members[index].type->kind == CTYPE_POINTER;
    return is_pointer ? prototype->uses[index] : (PointerUse){.kept = true};
}

/* What is loaded, or given by a callee that may keep an address, does not count: the address is captured by then. */
static void find_derived(Exposure *e) {
    const Func *f = e->f;
    const uint32_t *uses = ir_count_uses(f, f->arena);
    RefVec *users = NEW(f->arena, RefVec, f->nodes.count), work = {0};
    for (Ref r = 1; r < f->nodes.count; r++) {
        if (!uses[r] || ir_op(f, r) == OP_LOAD) continue;
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = 0; i < count; i++)
            if (ir_op(f, r) != OP_CALL || (i && library_use(f, r, i - 1).only_returned))
                VEC_PUSH(f->arena, &users[operands[i]], r);
        if (ir_op(f, r) == OP_FRAME) VEC_PUSH(f->arena, &work, r);
    }
    while (work.count) {
        Ref r = VEC_POP(&work);
        if (e->is_derived[r] || ir_bits(f, r) == 1) continue;
        e->is_derived[r] = true;
        VEC_EACH (user, &users[r]) VEC_PUSH(f->arena, &work, *user);
    }
}

static bool captures(const Exposure *e, Ref statement) {
    const Func *f = e->f;
    Node n = ir_node(f, statement);
    if (n.op != OP_CALL) return n.op == OP_STORE && e->is_derived[n.in[1]];
    const Signature *signature = ir_call_of(f, statement)->signature;
    for (uint32_t i = 0; i < n.in[1]; i++) {
        if (!e->is_derived[f->pool.at[n.in[0] + i]]) continue;
        if (!i || !signature) return true;
        PointerUse use = library_use(f, statement, i - 1);
        if (!signature->params[i - 1].reach.bounded && use.kept && !use.only_returned) return true;
    }
    return false;
}

static void find_captured(Exposure *e) {
    const Func *f = e->f;
    U32Vec work = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const StatementVec *statements = &f->blocks.at[b].statements;
        uint32_t i = 0;
        while (i < statements->count && !captures(e, statements->at[i].node)) i++;
        e->captured_from[b] = i < statements->count ? i : UINT32_MAX;
        if (i < statements->count) VEC_PUSH(f->arena, &work, b);
    }
    while (work.count) {
        const Block *block = &f->blocks.at[VEC_POP(&work)];
        VEC_EACH (next, &block->succs) {
            if (e->captured_from[*next] == UINT32_MAX) VEC_PUSH(f->arena, &work, *next);
            e->captured_from[*next] = 0;
        }
    }
}

/* The cells that may lie in those bytes from an address. */
static CellSet cells_at(const Exposure *e, Ref address, int64_t low, int64_t high) {
    if (ir_op(e->f, address) != OP_FRAME) return e->is_derived[address] ? ALL_CELLS : 0;
    CellSet found = 0;
    for (unsigned i = 0; i < e->cell_count; i++) {
        int64_t distance = (int64_t)ir_offset(e->f, e->cells[i].access.address) - ir_offset(e->f, address);
        found |= (CellSet)(distance < high && low < distance + e->cells[i].access.bytes) << i;
    }
    return found;
}

static CellSet cell_stored(const Exposure *e, Ref store) {
    Access access = alias_access(e->f, store);
    for (unsigned i = 0; i < e->cell_count; i++)
        if (e->cells[i].access.address == access.address && e->cells[i].access.bytes == access.bytes) return bit_at(i);
    return 0;
}

/* Once an address is captured, even a load of a global may wait for another thread that reads the frame. */
static Transfer transfer_of(const Exposure *e, Ref statement, bool is_captured) {
    const Func *f = e->f;
    Node n = ir_node(f, statement);
    if (n.op == OP_STORE) return (Transfer){0, cell_stored(e, statement)};
    if (n.op != OP_LOAD && n.op != OP_CALL) return (Transfer){0};
    if (is_captured && (n.op == OP_CALL || ir_op(f, n.in[0]) != OP_FRAME)) return (Transfer){ALL_CELLS};
    if (n.op == OP_LOAD) return (Transfer){cells_at(e, n.in[0], 0, n.bits / 8)};
    const Signature *signature = ir_call_of(f, statement)->signature;
    Transfer transfer = {0};
    for (uint32_t i = 1; signature && i < n.in[1]; i++) {
        Reach reach = signature->params[i - 1].reach;
        transfer.read |= cells_at(e, f->pool.at[n.in[0] + i], reach.bounded ? reach.low : INT64_MIN,
                                  reach.bounded ? reach.high : INT64_MAX);
    }
    return transfer;
}

static Transfer transfer_of_block(const Exposure *e, uint32_t b) {
    const StatementVec *statements = &e->f->blocks.at[b].statements;
    Transfer whole = {0};
    for (uint32_t i = 0; i < statements->count; i++) {
        Transfer own = transfer_of(e, statements->at[i].node, i >= e->captured_from[b]);
        whole.read |= own.read & ~whole.written;
        whole.written |= own.written;
    }
    return whole;
}

static const CellSet *live_after_blocks(const Exposure *e) {
    const Func *f = e->f;
    Transfer *transfers = NEW(f->arena, Transfer, f->blocks.count);
    CellSet *live = NEW(f->arena, CellSet, f->blocks.count);
    U32Vec work = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        transfers[b] = transfer_of_block(e, b);
        VEC_PUSH(f->arena, &work, b);
    }
    while (work.count) {
        uint32_t b = VEC_POP(&work);
        CellSet before = transfers[b].read | (live[b] & ~transfers[b].written);
        VEC_EACH (pred, &f->blocks.at[b].preds) {
            if (before & ~live[*pred]) VEC_PUSH(f->arena, &work, *pred);
            live[*pred] |= before;
        }
    }
    return live;
}

static void mark_dead_stores(const Exposure *e, bool *is_dead) {
    const CellSet *live_after = live_after_blocks(e);
    for (uint32_t b = 0; b < e->f->blocks.count; b++) {
        const StatementVec *statements = &e->f->blocks.at[b].statements;
        CellSet live = live_after[b];
        for (uint32_t i = statements->count; i--;) {
            Transfer own = transfer_of(e, statements->at[i].node, i >= e->captured_from[b]);
            is_dead[statements->at[i].node] |= own.written && !(own.written & live);
            live = own.read | (live & ~own.written);
        }
    }
}

static int by_stores(const void *first, const void *second) {
    const Cell *x = first, *y = second;
    if (x->stores != y->stores) return COMPARE(y->stores, x->stores);
    return x->access.address != y->access.address ? COMPARE(x->access.address, y->access.address)
                                                  : COMPARE(x->access.bytes, y->access.bytes);
}

typedef VEC(Cell) CellVec;

/* The locals that are stored to directly, the most often first. */
static CellVec find_cells(const Func *f) {
    CellVec cells = {0};
    Map index_of = {0};
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            if (ir_op(f, statement->node) != OP_STORE) continue;
            Access access = alias_access(f, statement->node);
            if (ir_op(f, access.address) != OP_FRAME || ir_offset(f, access.address) + (int64_t)access.bytes > 0)
                continue;
            uint64_t key = (uint64_t)access.bytes << 32 | access.address;
            if (!map_get(&index_of, key)) {
                VEC_PUSH(f->arena, &cells, (Cell){access});
                map_put(f->arena, &index_of, key, cells.count);
            }
            cells.at[map_get(&index_of, key) - 1].stores++;
        }
    VEC_SORT(&cells, by_stores);
    return cells;
}

bool exposure_drop_stores(Func *f) {
    CellVec cells = f->returns_twice ? (CellVec){0} : find_cells(f);
    if (!cells.count) return false;
    Exposure e = {f, NEW(f->arena, bool, f->nodes.count), NEW(f->arena, uint32_t, f->blocks.count)};
    find_derived(&e);
    find_captured(&e);
    bool *is_dead = NEW(f->arena, bool, f->nodes.count), dropped = false;
    for (uint32_t first = 0; first < MIN(cells.count, MOST_CELLS); first += e.cell_count) {
        e.cells = cells.at + first;
        e.cell_count = MIN(cells.count - first, 64);
        mark_dead_stores(&e, is_dead);
    }
    VEC_EACH (block, &f->blocks) {
        uint32_t kept = 0;
        VEC_EACH (statement, &block->statements)
            if (!is_dead[statement->node]) block->statements.at[kept++] = *statement;
        dropped |= kept < block->statements.count;
        block->statements.count = kept;
    }
    return dropped;
}

static bool may_write_by_pointer(const Exposure *e, Ref statement) {
    const Func *f = e->f;
    Op op = ir_op(f, statement);
    uint32_t count;
    const Ref *operands = ir_operands(f, statement, &count);
    for (uint32_t i = 0; (op == OP_STORE || op == OP_CALL) && i < count; i++)
        if (e->is_derived[operands[i]] && (i || op == OP_CALL || ir_op(f, operands[i]) != OP_FRAME)) return true;
    return false;
}

/* A word with several values, or with parts, is given one that is no constant: the store itself. */
static void note_words(Func *f, Ref store, Map *words) {
    Ref stored = ir_input(f, store, 1);
    int64_t start = ir_offset(f, ir_input(f, store, 0)), end = start + ir_bits(f, stored) / 8;
    for (int64_t at = align_down(start, f->word); at < end; at += f->word) {
        bool is_whole = at >= start && at + f->word <= end && ir_bits(f, stored) != 80;
        Ref value = is_whole ? ir_extract(f, 8 * f->word, stored, 8 * (unsigned)(at - start)) : store;
        Ref earlier = map_get(words, (uint32_t)at);
        map_put(f->arena, words, (uint32_t)at, earlier && earlier != value ? store : value);
    }
}

Map exposure_fixed_words(Func *f) {
    Exposure e = {f, NEW(f->arena, bool, f->nodes.count)};
    find_derived(&e);
    Map words = {0};
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Ref r = statement->node;
            if (may_write_by_pointer(&e, r)) return (Map){0};
            if (ir_op(f, r) == OP_STORE && ir_op(f, ir_input(f, r, 0)) == OP_FRAME) note_words(f, r, &words);
        }
    return words;
}
