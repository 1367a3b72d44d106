#include "opt/unmask/bdd.h"

enum { CACHE_SIZE = 512, FIRST_SLOTS = 512 };

static uint64_t hash_of(uint32_t x, uint32_t y, uint32_t z) { return hash_mix(hash_mix((uint64_t)x << 32 | y) + z); }

static Bdd *slot_of(const Bdds *b, BddNode n) {
    for (uint64_t i = hash_of(n.low, n.high, n.variable);; i++) {
        Bdd *slot = &b->unique[i & (b->slots - 1)];
        if (!*slot || memcmp(&b->nodes.at[*slot], &n, sizeof n) == 0) return slot;
    }
}

static void grow(Bdds *b) {
    while (b->nodes.count <= BDD_UNKNOWN) VEC_PUSH(b->arena, &b->nodes, (BddNode){0});
    b->slots = b->slots ? 4 * b->slots : FIRST_SLOTS;
    b->unique = NEW(b->arena, Bdd, b->slots);
    for (Bdd x = BDD_UNKNOWN + 1; x < b->nodes.count; x++) *slot_of(b, b->nodes.at[x]) = x;
}

static Bdd node_for(Bdds *b, BddNode n) {
    if (n.low == BDD_UNKNOWN || n.high == BDD_UNKNOWN) return BDD_UNKNOWN;
    if (n.low == n.high) return n.low;
    if (2 * b->nodes.count >= b->slots) grow(b);
    Bdd *slot = slot_of(b, n);
    if (!*slot) {
        *slot = b->nodes.count;
        VEC_PUSH(b->arena, &b->nodes, n);
    }
    return *slot;
}

void bdd_forget(Bdds *b) {
    b->nodes.count = BDD_UNKNOWN + 1;
    memset(b->unique, 0, b->slots * sizeof *b->unique);
    if (b->cache) memset(b->cache, 0, CACHE_SIZE * sizeof *b->cache);
}

Bdd bdd_variable(Bdds *b, uint32_t variable) { return node_for(b, (BddNode){variable, BDD_FALSE, BDD_TRUE}); }

static Bdd given(const Bdds *b, Bdd x, uint32_t variable, bool value) {
    BddNode n = b->nodes.at[x];
    return n.variable != variable ? x : value ? n.high : n.low;
}

Bdd bdd_choose(Bdds *b, Bdd condition, Bdd if_true, Bdd if_false) {
    if (condition == BDD_TRUE || if_true == if_false) return if_true;
    if (condition == BDD_FALSE) return if_false;
    if (if_true == BDD_TRUE && if_false == BDD_FALSE) return condition;
    if (condition == BDD_UNKNOWN || if_true == BDD_UNKNOWN || if_false == BDD_UNKNOWN || !b->steps) return BDD_UNKNOWN;
    if (!b->cache) b->cache = NEW(b->arena, BddResult, CACHE_SIZE);
    BddResult *cached = &b->cache[hash_of(condition, if_true, if_false) % CACHE_SIZE];
    if (cached->condition == condition && cached->if_true == if_true && cached->if_false == if_false)
        return cached->result;

    b->steps--;
    uint32_t top = MAX(b->nodes.at[if_true].variable, b->nodes.at[if_false].variable);
    top = MAX(top, b->nodes.at[condition].variable);
    Bdd sides[2];
    for (unsigned side = 0; side < 2; side++)
        sides[side] =
            bdd_choose(b, given(b, condition, top, side), given(b, if_true, top, side), given(b, if_false, top, side));
    Bdd result = node_for(b, (BddNode){top, sides[0], sides[1]});
    if (result != BDD_UNKNOWN) *cached = (BddResult){condition, if_true, if_false, result};
    return result;
}
