/* The SSA walk has already removed the stores to cells that became variables. This removes those to frame memory
 * that are overwritten, or left behind by a return, before anything can read them. Stores elsewhere stay: another
 * thread, a signal handler or a device may be watching. */
#include "opt/plan.h"

enum { MOST_TRACKED = 16 };

typedef struct {
    int32_t low[MOST_TRACKED], high[MOST_TRACKED];
    uint32_t count;
} Overwritten;

static bool is_overwritten(const Overwritten *later, int32_t low, int32_t high) {
    for (uint32_t i = 0; i < later->count; i++)
        if (later->low[i] <= low && high <= later->high[i]) return true;
    return false;
}

static void clean_block(const Func *f, Block *block) {
    Overwritten later = {{INT32_MIN}, {0}, block->exit == EXIT_RETURN};
    uint32_t kept = block->statements.count;
    for (uint32_t i = block->statements.count; i--;) {
        Node n = ir_node(f, block->statements.at[i].node);
        if (n.op != OP_STORE) {
            later.count = 0;
        } else if (ir_op(f, n.in[0]) == OP_FRAME) {
            int32_t low = ir_offset(f, n.in[0]), high = low + (int32_t)ir_bits(f, n.in[1]) / 8;
            if (is_overwritten(&later, low, high)) continue;
            if (later.count < MOST_TRACKED) {
                later.low[later.count] = low;
                later.high[later.count++] = high;
            }
        }
        block->statements.at[--kept] = block->statements.at[i];
    }
    if (!kept) return;
    block->statements.at += kept;
    block->statements.cap = block->statements.count -= kept;
}

void plan_stores(Func *f) {
    if (!f->frame.count) return;
    VEC_EACH (block, &f->blocks) clean_block(f, block);
}
