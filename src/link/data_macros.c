/* Which exported variables may be known by a macro, though they share a struct with their neighbours. The macro would
 * also replace a member or a tag of that name, so its name must be none that the file has or can make. */
#include "link/data_layout.h"

static void add_word(Layout *l, const char *name) {
    const char *space = name ? strrchr(name, ' ') : NULL;
    if (name) map_put(l->scratch, &l->words_of_types, hash_text(space ? space + 1 : name), 1);
}

static void find_words_of_types(Layout *l) {
    VEC(const CType *) open = {0};
    Map seen = {0};
    VEC_EACH (function, &l->facts->functions)
        if (function->prototype) VEC_PUSH(l->scratch, &open, function->prototype->type);
    VEC_EACH (declaration, &l->facts->declared.all) VEC_PUSH(l->scratch, &open, declaration->type);
    VEC_EACH (piece, &l->data->pieces) VEC_PUSH(l->scratch, &open, piece->datum.type);
    add_word(l, "overflow_arg_area");
    add_word(l, "reg_save_area");
    add_word(l, "returns_twice");
    while (open.count) {
        const CType *type = VEC_POP(&open);
        if (!type || map_get(&seen, (uintptr_t)type)) continue;
        map_put(l->scratch, &seen, (uintptr_t)type, 1);
        add_word(l, type->name);
        VEC_PUSH(l->scratch, &open, type->target);
        for (uint32_t i = 0; type->members && i < type->count; i++) {
            add_word(l, type->members[i].name);
            VEC_PUSH(l->scratch, &open, type->members[i].type);
        }
    }
}

/* Those that the file makes are one word, or end in a number, in a type or in an underscore. */
static bool could_be_made(const char *name) {
    const char *last = strrchr(name, '_');
    return !last || !last[1 + strspn(last + 1, "0123456789abcdef")] || strpbrk(last, "0123456789") ||
           strcmp(last, "_ptr") == 0 || strcmp(name, "error_code") == 0;
}

void layout_name_exports(Layout *l) {
    for (uint32_t i = 0; i < l->data->tiled; i++) {
        DataPiece *piece = &l->data->pieces.at[i];
        const Symbol *export = piece->field ? names_export(l->image, piece->place, false) : NULL;
        if (!export || strcmp(export->name, piece->field) != 0 || could_be_made(piece->field)) continue;
        if (!l->words_of_types.count) find_words_of_types(l);
        if (map_get(&l->words_of_types, hash_text(piece->field))) continue;
        map_put(l->arena, &l->data->export_macros, hash_text(piece->field), 1);
        piece->datum.name = piece->field;
    }
}
