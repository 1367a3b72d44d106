#include "link/liveness.h"

#include "link/names.h"

typedef struct {
    Arena *arena;
    const Facts *facts;
    bool *functions, *objects;
    U32Vec pending_functions, pending_objects;
    bool lost_track; /* of what some function refers to */
} Search;

static void reach_function(Search *s, uint32_t number) {
    if (!number || s->functions[number - 1]) return;
    s->functions[number - 1] = true;
    VEC_PUSH(s->arena, &s->pending_functions, number - 1);
}

static void reach_piece(Search *s, const DataPiece *piece) {
    if (!piece || piece->object == NO_OBJECT || s->objects[piece->object]) return;
    s->objects[piece->object] = true;
    VEC_PUSH(s->arena, &s->pending_objects, piece->object);
}

static void reach(Search *s, uint64_t anchor, int64_t offset) {
    const DataFacts *data = s->facts->data;
    uint64_t address = anchor + (uint64_t)offset;
    reach_function(s, map_get(&s->facts->function_index, anchor));
    reach_function(s, map_get(&s->facts->function_index, address));
    reach_piece(s, data_pointee(data, anchor, offset));
    reach_piece(s, data_piece(data, address, 0));
}

static void follow_function(Search *s, const FunctionFacts *function, const Summary *summary) {
    const Shape *shape = function->shape;
    VEC_EACH (callee, &shape->callees) reach(s, *callee, 0);
    VEC_EACH (use, &summary->data_uses) reach(s, use->anchor ? use->anchor : THREAD_PLACES, use->offset);
    VEC_EACH (callee, &summary->callees) reach_function(s, map_get(&s->facts->function_index, *callee));
    if (summary->is_made || s->lost_track || shape->role == ROLE_STUB || shape->role == ROLE_PC_THUNK) return;
    s->lost_track = true;
    VEC_EACH (other, &s->facts->functions)
        if (other->shape && other->shape->address_taken) reach(s, other->address, 0);
}

static void follow_object(Search *s, const DataObject *object) {
    const DataPointerVec *pointers = &s->facts->data->pointers;
    for (uint32_t i = FIRST_AT_LEAST(pointers, place, object->place);
         i < pointers->count && pointers->at[i].place < object->place + object->size; i++)
        if (pointers->at[i].kind != POINTER_DECLINED) reach(s, pointers->at[i].anchor, pointers->at[i].offset);
}

const bool *liveness_find(Arena *a, const Image *image, const Facts *facts, const Summary *summaries) {
    Search s = {a, facts, NEW(a, bool, facts->functions.count), NEW(a, bool, facts->data->objects.count)};
    VEC_EACH (entry, &image->entries) reach(&s, entry->address, 0);
    VEC_EACH (function, &facts->functions)
        if (function->shape && function->shape->role == ROLE_MAIN) reach(&s, function->address, 0);
    VEC_EACH (symbol, &image->symbols)
        if (names_is_export(symbol))
            reach(&s, symbol->address + (symbol->kind == SYMBOL_THREAD_DATA ? THREAD_PLACES : 0), 0);
    while (s.pending_functions.count || s.pending_objects.count) {
        if (s.pending_objects.count) {
            follow_object(&s, &facts->data->objects.at[VEC_POP(&s.pending_objects)]);
            continue;
        }
        uint32_t index = VEC_POP(&s.pending_functions);
        if (facts->functions.at[index].shape) follow_function(&s, &facts->functions.at[index], &summaries[index]);
    }
    return s.functions;
}
