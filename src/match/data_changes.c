#include "match/data_changes.h"

static bool is_data(const Referent *r) { return r->kind == REFERS_TO_CONSTANT || r->kind == REFERS_TO_VARIABLE; }
static const Program *program_of(const DataPairs *data, unsigned side) { return data->diff->side[side]->program; }

static uint64_t places_key(const Referent *x, const Referent *y) { return hash_mix(x->address) ^ y->address; }

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void find_bounds(DataPairs *data, unsigned side) {
    Arena *a = data->arena;
    const Profile *profile = data->diff->side[side];
    U64Vec bounds = {0};
    for (uint32_t i = 0; i < profile->count; i++) {
        VEC_EACH (used, &profile->digests[i].referents) VEC_PUSH(a, &bounds, used->address);
        VEC_EACH (address, &profile->digests[i].constants_read) VEC_PUSH(a, &bounds, *address);
        VEC_EACH (block, &profile->program->shapes.at[i].blocks) {
            if (!block->table) continue;
            VEC_PUSH(a, &bounds, block->table);
            map_put(a, &data->jump_tables[side], block->table, 1);
        }
    }
    VEC_EACH (pointer, &profile->program->facts.data->pointers)
        if (pointer->kind == POINTER_ADDRESS) VEC_PUSH(a, &bounds, pointer->anchor + (uint64_t)pointer->offset);
    VEC_SORT(&bounds, by_value);
    data->bounds[side] = bounds;
}

/* Where a datum's end is in doubt, the link gives it its neighbours too, and another build has other neighbours.
 * A jump table is part of its function's digest, though its address may linger in a register that is passed on. */
static Referent trimmed(const DataPairs *data, unsigned side, Referent datum) {
    const U64Vec *bounds = &data->bounds[side];
    uint32_t next = COUNT_LEADING(bounds->at, bounds->count, bound, *bound <= datum.address);
    if (next < bounds->count) datum.size = MIN(datum.size, bounds->at[next] - datum.address);
    if (map_get(&data->jump_tables[side], datum.address)) datum.size = 0;
    return datum;
}

static uint64_t contents(const DataPairs *data, unsigned side, Referent r) {
    return referent_contents(program_of(data, side), &r, UINT64_MAX);
}

static void vote(DataPairs *data, Referent x, Referent y) {
    Arena *a = data->arena;
    uint32_t votes = map_get(&data->votes, places_key(&x, &y)) + 1;
    map_put(a, &data->votes, places_key(&x, &y), votes);
    map_put(a, &data->most[0], x.address, MAX(votes, map_get(&data->most[0], x.address)));
    map_put(a, &data->most[1], y.address, MAX(votes, map_get(&data->most[1], y.address)));
    if (votes == 1) VEC_PUSH(a, &data->paired, (DataPair){{trimmed(data, 0, x), trimmed(data, 1, y)}});
}

static bool is_best_pairing(const DataPairs *data, const Referent *x, const Referent *y) {
    uint32_t votes = map_get(&data->votes, places_key(x, y));
    return votes == map_get(&data->most[0], x->address) && votes == map_get(&data->most[1], y->address);
}

/* Partners, or the same code calling partners: which of two such twins a call goes to makes no difference. */
static bool same_function(const Diff *diff, uint32_t x, uint32_t y) {
    if (diff->partner[0][x] == y + 1) return true;
    const Digest *left = &diff->side[0]->digests[x], *right = &diff->side[1]->digests[y];
    if (left->exact != right->exact || left->referents.count != right->referents.count) return false;
    for (uint32_t i = 0; i < left->referents.count; i++) {
        const Referent *ours = &left->referents.at[i];
        if (ours->kind == REFERS_TO_FUNCTION && diff->partner[0][ours->function] != right->referents.at[i].function + 1)
            return false;
    }
    return true;
}

bool same_references(const DataPairs *data, const Digest *x, const Digest *y) {
    for (uint32_t i = 0; i < x->referents.count; i++) {
        const Referent *left = &x->referents.at[i], *right = &y->referents.at[i];
        if (left->kind == REFERS_TO_FUNCTION && !same_function(data->diff, left->function, right->function))
            return false;
        if (!is_data(left) || is_best_pairing(data, left, right)) continue;
        if (left->kind == REFERS_TO_VARIABLE ||
            contents(data, 0, trimmed(data, 0, *left)) != contents(data, 1, trimmed(data, 1, *right)))
            return false;
    }
    return true;
}

/* Compares two tables of pointers, and pairs the data that they lead to. */
static bool same_pointers(DataPairs *data, const DataPair *pair) {
    const Program *first = program_of(data, 0), *second = program_of(data, 1);
    DataPointerVec xs = referent_pointers(first, &pair->datum[0]), ys = referent_pointers(second, &pair->datum[1]);
    bool same = xs.count == ys.count;
    for (uint32_t i = 0; xs.count == ys.count && i < xs.count; i++) {
        Referent x = referent_at(first, xs.at[i].anchor, (int32_t)xs.at[i].offset);
        Referent y = referent_at(second, ys.at[i].anchor, (int32_t)ys.at[i].offset);
        if (x.kind == REFERS_TO_FUNCTION || y.kind == REFERS_TO_FUNCTION)
            same &= x.kind == y.kind && same_function(data->diff, x.function, y.function);
        else if (x.text && y.text)
            same &= contents(data, 0, x) == contents(data, 1, y);
        else if (is_data(&x) && is_data(&y) && !map_get(&data->most[0], x.address) &&
                 !map_get(&data->most[1], y.address))
            vote(data, x, y);
    }
    return same;
}

/* A hash of the strings that a table of 32-bit distances from its own start leads to, or 0 if it is no such table. */
static uint64_t relative_strings(const DataPairs *data, unsigned side, const Referent *table) {
    const Program *p = program_of(data, side);
    uint64_t hash = 0, distance;
    for (uint64_t at = 0; at + 4 <= table->size && image_read(&p->image, table->address + at, 4, &distance); at += 4) {
        if (!distance) continue;
        Referent entry = referent_at(p, table->address + (uint64_t)sign_extend(distance, 32), 0);
        if (entry.kind != REFERS_TO_STRING) return 0;
        hash = hash_mix(hash + at) + contents(data, side, entry);
    }
    return hash;
}

static bool same_bytes(const DataPairs *data, const Referent datum[2]) {
    if (contents(data, 0, datum[0]) == contents(data, 1, datum[1])) return true;
    uint64_t strings = relative_strings(data, 0, &datum[0]);
    return strings && strings == relative_strings(data, 1, &datum[1]);
}

static int by_address(const void *left, const void *right) {
    const Referent *x = ((const DataPair *)left)->datum, *y = ((const DataPair *)right)->datum;
    return x[0].address != y[0].address ? COMPARE(x[0].address, y[0].address) : COMPARE(x[1].address, y[1].address);
}

DataPairs data_compare(Arena *a, Diff *diff) {
    DataPairs data = {a, diff};
    find_bounds(&data, 0);
    find_bounds(&data, 1);
    VEC_EACH (pair, &diff->pairs) {
        const Digest *x = &diff->side[0]->digests[pair->function[0]], *y = &diff->side[1]->digests[pair->function[1]];
        for (uint32_t i = 0; same_outline(x, y) && i < x->referents.count; i++)
            if (is_data(&x->referents.at[i]) && is_data(&y->referents.at[i]))
                vote(&data, x->referents.at[i], y->referents.at[i]);
    }
    for (uint32_t i = 0; i < data.paired.count; i++) {
        DataPair pair = data.paired.at[i];
        if (!is_best_pairing(&data, &pair.datum[0], &pair.datum[1])) continue;
        VEC_PUSH(a, &diff->data_pairs, pair);
        map_put(a, &diff->data_pair_of, pair.datum[1].address, diff->data_pairs.count);
        if (!same_pointers(&data, &pair) || !same_bytes(&data, pair.datum)) VEC_PUSH(a, &diff->data, pair);
    }
    VEC_SORT(&diff->data, by_address);
    return data;
}
