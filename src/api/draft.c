/* Puts declared types straight into the facts of a linked program. What the link would infer from them is missing until
 * decant_settle, so the C is a draft. */
#include "api/handle.h"
#include "facts/data.h"
#include "link/names.h"
#include "types/adopt.h"
#include "types/placing.h"
#include "types/types.h"

Declared draft_declarations(Decant *d, const Notes *notes) {
    Program *p = &d->whole;
    Image image = d->image;
    Facts alone = {.platform = p->facts.platform};
    notes_apply(&p->arena, notes, &image, &alone.declared);
    Namer namer = namer_open(&p->arena, &p->image, &alone);
    adopt_declarations(&namer, &alone);
    return alone.declared;
}

static bool has_place(const Signature *signature, const Slot *slot) {
    return placing_find(&(Placing){signature}, slot);
}

/* With nothing inferred, and with the parameters and the result that only the declaration has. */
static Signature *widened(Arena *a, const Signature *old, const Placing *placing) {
    const Signature *declared = placing->signature;
    VEC(Slot) params = {0};
    for (uint32_t i = 0; i < old->param_count; i++) VEC_PUSH(a, &params, old->params[i]);
    for (uint32_t i = 0; placing->has_all_params && !old->variadic && i < declared->param_count; i++)
        if (!has_place(old, &declared->params[i])) VEC_PUSH(a, &params, declared->params[i]);
    VEC_EACH (slot, &params) {
        slot->type = NULL;
        slot->name = NULL;
        if (placing->has_all_params || slot->reg != ON_STACK) slot->parts = 0;
    }
    Signature *signature = arena_copy(a, old, 1, sizeof *old);
    signature->params = params.at;
    signature->named_count += params.count - old->param_count;
    signature->param_count = params.count;
    const Signature *giver = old->result_count || !placing->has_result ? old : declared;
    Slot *results = arena_copy(a, giver->results, signature->result_count = giver->result_count, sizeof(Slot));
    for (uint32_t i = 0; i < signature->result_count; i++) results[i].type = NULL;
    signature->results = results;
    return signature;
}

/* Its pattern has the parameters that it had, so until the link its inlined bodies stay as they are. */
static void drop_pattern(Decant *d, uint64_t address) {
    Arena *a = &d->whole.arena;
    for (uint32_t i = 0; d->patterns && i < d->patterns->all.count; i++) {
        if (d->patterns->all.at[i]->body.address != address) continue;
        const Pattern **others =
            arena_copy(&d->scratch, d->patterns->all.at, d->patterns->all.count, sizeof(Pattern *));
        others[i] = NULL;
        Patterns index = patterns_index(a, others, d->patterns->all.count);
        d->patterns = COPY(a, &index, 1);
    }
}

static bool draft_function(Decant *d, FunctionFacts *function, const Declaration *declaration) {
    Program *p = &d->whole;
    if (!function->shape || function->shape->role != ROLE_ORDINARY || !function->signature) return false;
    Placing placing = placing_of(&p->arena, abi_of(p->image.platform, p->image.word), declaration);
    Signature *signature = widened(&p->arena, function->signature, &placing);
    if (placing.signature) types_declare_signature(&p->arena, p->image.word, signature, &placing, false);
    function->signature = signature;
    drop_pattern(d, function->address);
    return true;
}

static bool draft_variable(const Program *p, uint64_t address, const Declaration *declaration) {
    DataPiece *piece = (DataPiece *)data_tile(p->facts.data, address);
    if (!piece || piece->place != address || piece->datum.kind != DATUM_VARIABLE) return false;
    if (!declaration || !declaration->is_adopted || declaration->type->size != piece->datum.size) return false;
    piece->datum.type = declaration->type;
    return true;
}

bool draft_type(Decant *d, const Declared *declared, uint64_t address) {
    Program *p = &d->whole;
    const Declaration *declaration = declared_find(declared, address);
    uint32_t index = map_get(&p->facts.function_index, address);
    return index ? draft_function(d, &p->facts.functions.at[index - 1], declaration)
                 : draft_variable(p, address, declaration);
}
