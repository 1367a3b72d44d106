#include "link/data_layout.h"

static void bind_anchor(Layout *l, uint64_t anchor, uint32_t piece) {
    map_put(l->arena, &l->data->piece_of_anchor, anchor, piece + 1);
}

static void add_external(Layout *l, uint64_t address, const char *name, const CType *type, bool is_thread) {
    DataFacts *data = l->data;
    bind_anchor(l, address, data->pieces.count);
    VEC_PUSH(l->scratch, &data->objects,
             (DataObject){address, type->size, name, .first_piece = data->pieces.count, .piece_count = 1,
                          .is_thread = is_thread, .is_external = true});
    VEC_PUSH(
        l->scratch, &data->pieces,
        (DataPiece){{DATUM_VARIABLE, address, type->size, name, type}, address, .object = data->objects.count - 1});
}

static const CType *import_type(Layout *l, const Import *import, const Mark *mark) {
    unsigned word = l->image->word;
    const Prototype *takes_stream = prototype_find("fflush", word);
    if (takes_stream &&
        (!strcmp(import->name, "stdin") || !strcmp(import->name, "stdout") || !strcmp(import->name, "stderr")))
        return takes_stream->type->members[0].type;
    const Declaration *declaration = declared_find(&l->facts->declared, import->address);
    if (declaration && declaration->is_adopted && declaration->type->size) return declaration->type;
    uint64_t size = import->size ? import->size : mark && mark->flags == USE_ACCESS ? mark->extent : 0;
    if (mark && mark->access == size && !(mark->flags & USE_INDEXED) && is_power_of_two(size) && size <= 8)
        return mark->is_float && size >= 4 ? ctype_float(8 * size, word) : ctype_integer(8 * size, true, word);
    return ctype_array(l->arena, ctype_integer(8, true, word), 0);
}

static void add_imports(Layout *l) {
    VEC_EACH (import, &l->image->imports) {
        uint32_t i = FIRST_AT_LEAST(&l->import_marks, place, import->address);
        const Mark *mark =
            i < l->import_marks.count && l->import_marks.at[i].place == import->address ? &l->import_marks.at[i] : NULL;
        uint32_t function = map_get(&l->facts->function_index, import->address);
        bool is_data = import->kind == SYMBOL_DATA || import->kind == SYMBOL_THREAD_DATA || import->size ||
                       (import->kind == SYMBOL_UNKNOWN && mark && mark->flags & (USE_ACCESS | USE_INDEXED));
        if ((function && !is_data) || map_get(&l->data->piece_of_anchor, import->address)) continue;
        const char *name =
            function ? l->facts->functions.at[function - 1].name : namer_claim(&l->namer, import->name, NAME_IMPORTED);
        add_external(l, import->address, name, import_type(l, import, mark), import->kind == SYMBOL_THREAD_DATA);
    }
    VEC_EACH (inner, &l->import_anchors)
        bind_anchor(l, inner->place, map_get(&l->data->piece_of_anchor, inner->end) - 1);
}

static void add_dso_handle(Layout *l) {
    VEC_EACH (region, &l->regions) {
        if (region->kind != REGION_DSO_HANDLE || l->image->kind != IMAGE_LIBRARY) continue;
        /* The base of an indexed access to what follows may lie on it. */
        if (!(l->marks.at[FIRST_AT_LEAST(&l->marks, place, region->place)].flags & USE_INDEXED))
            add_external(l, region->place, "__dso_handle", ctype_pointer(l->arena, ctype_void(), l->image->word),
                         false);
    }
}

static void add_loose_pieces(Layout *l) {
    DataFacts *data = l->data;
    VEC_EACH (stray, &l->strays)
        bind_anchor(l, stray->place, (uint32_t)(data_tile(data, stray->end) - data->pieces.at));
    VEC_EACH (anchor, &l->literal_anchors) bind_anchor(l, anchor->place, data->pieces.count + anchor->literal);
    VEC_EACH (literal, &l->literals) VEC_PUSH(l->scratch, &data->pieces, *literal);
    VEC_EACH (label, &l->labels) {
        if (map_get(&data->piece_of_anchor, *label)) continue;
        bind_anchor(l, *label, data->pieces.count);
        VEC_PUSH(l->scratch, &data->pieces, (DataPiece){{DATUM_NUMBER, *label}, *label, .object = NO_OBJECT});
    }
}

static bool lacks_functions(const Image *image, const Facts *facts) {
    VEC_EACH (entry, &image->entries)
        if (!map_get(&facts->function_index, entry->address)) return true;
    return false;
}

const DataFacts *data_lay_out(Arena *a, Arena *scratch, const Image *image, const Facts *facts,
                              const Summary *summaries) {
    Layout l = {
        a, scratch, image, facts, NEW(a, DataFacts, 1), namer_open(a, image, facts), lacks_functions(image, facts)};
    map_put(a, &l.data->gots, image->got, 1);
    VEC_EACH (module, &image->modules)
        if (module->got) map_put(a, &l.data->gots, module->got, 1);
    layout_find_areas(&l, summaries);
    layout_find_marks(&l, summaries);
    layout_find_literals(&l);
    layout_find_extents(&l);
    layout_make_objects(&l);
    map_reserve(a, &l.data->piece_of_anchor, l.literal_anchors.count + image->imports.count);
    VEC_RESERVE(scratch, &l.data->pieces, l.literals.count + image->imports.count);
    add_imports(&l);
    add_loose_pieces(&l);
    add_dso_handle(&l);
    layout_name_exports(&l);
    VEC_MOVE(a, &l.data->objects);
    VEC_MOVE(a, &l.data->pieces);
    return l.data;
}
