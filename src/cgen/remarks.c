/* A variable's identity must outlast changes to the analysis, so it comes from the machine code: a parameter's
 * position, a place in the frame, or the first instruction that gives it a value. */
#include "cgen/remarks.h"

#include "base/dictionary.h"
#include "link/names.h"

#include <inttypes.h>

void remarks_add_comments(Generator *g) {
    Func *f = g->f;
    const Hints *hints = &g->function->hints;
    uint32_t kept = 0;
    VEC_EACH (warning, &f->warnings)
        if (!hints_find(hints, HINT_ACCEPT, f->base + warning->origin)) f->warnings.at[kept++] = *warning;
    f->warnings.count = kept;
    VEC_EACH (hint, &hints->all) {
        if (hint->kind != HINT_COMMENT || hint->address == f->address) continue;
        for (const char *line = hint->text, *end; *line; line = end + (*end != 0)) {
            end = strchrnul(line, '\n');
            VEC_PUSH(g->arena, &f->warnings,
                     (Warning){WARN_COMMENT, (Origin)(hint->address - f->base),
                               arena_string(g->arena, line, (size_t)(end - line))});
        }
    }
}

const char *remarks_text(const Generator *g, const Warning *warning) {
    static const struct {
        const char *kind, *value;
    } notes[] = {[REMEDY_ACCEPT] = {"accept", ""},
                 [REMEDY_JUMP] = {"jump", " TARGET..."},
                 [REMEDY_NO_RETURN] = {"noreturn", ""},
                 [REMEDY_PRIVATE] = {"convention", " private"}};
    if (warning->kind == WARN_COMMENT) return warning->text;
    uint64_t address = g->f->base + warning->origin;
    return arena_format(g->arena, "warning at 0x%" PRIx64 ": %s; note: %s 0x%" PRIx64 "%s", address, warning->text,
                        notes[warning->remedy].kind, warning->remedy == REMEDY_PRIVATE ? g->f->address : address,
                        notes[warning->remedy].value);
}

typedef struct {
    Ref web;
    Origin origin;
    uint32_t order;
} Birth;

static int compare_births(const void *left, const void *right) {
    const Birth *x = left, *y = right;
    return x->origin != y->origin ? COMPARE(x->origin, y->origin) : COMPARE(x->order, y->order);
}

/* For each node that stands for a web, its identity or NULL. */
static const char **identify_webs(const Generator *g) {
    const Func *f = g->f;
    VEC(Birth) births = {0};
    VEC_EACH (step, &g->steps)
        if (step->node && ir_bits(f, step->node) && g->values[step->node].uses)
            VEC_PUSH(g->arena, &births, (Birth){g->values[step->node].web, step->origin, births.count});
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis)
            if (g->values[*phi].uses)
                VEC_PUSH(g->arena, &births, (Birth){g->values[*phi].web, block->origin, births.count});
    VEC_SORT(&births, compare_births);
    const char **identities = NEW(g->arena, const char *, f->nodes.count);
    Map counts = {0};
    VEC_EACH (birth, &births) {
        if (identities[birth->web]) continue;
        uint32_t number = map_get(&counts, birth->origin) + 1;
        map_put(g->arena, &counts, birth->origin, number);
        int64_t offset = (int64_t)(f->base + birth->origin - f->address);
        const char *place = arena_format(g->arena, "@%c0x%" PRIx64, offset < 0 ? '-' : '+', (uint64_t)llabs(offset));
        identities[birth->web] = number == 1 ? place : arena_format(g->arena, "%s.%u", place, number);
    }
    return identities;
}

static const Hint *hint_for(const Generator *g, const char *identity) {
    VEC_EACH (hint, &g->function->hints.all)
        if (identity && hint->kind == HINT_LOCAL && hint->address == g->f->address && !strcmp(hint->local, identity))
            return hint;
    return NULL;
}

static bool is_word_like(const CType *type) { return type->kind == CTYPE_INTEGER || type->kind == CTYPE_POINTER; }

/* The file defines only the types that the link has met. */
static bool needs_no_definition(const CType *type) {
    while (type->kind == CTYPE_POINTER && !type->name) type = type->target;
    const char *name = type->name ? type->name : "struct";
    return type->kind <= CTYPE_FLOAT && !type->count &&
           names_is_keyword(strrchr(name, ' ') ? strrchr(name, ' ') + 1 : name) &&
           (!strstr(name, "_t") || strstr(name, "int"));
}

void remarks_type_locals(Generator *g) {
    if (!hints_find(&g->function->hints, HINT_LOCAL, g->f->address)) return;
    const char **identities = identify_webs(g);
    for (Ref r = 1; r < g->f->nodes.count; r++) {
        ValueInfo *value = &g->values[r];
        const Hint *hint = value->form && value->type ? hint_for(g, identities[value->web]) : NULL;
        if (!hint || !hint->type || hint->type->size != value->type->size) continue;
        if (is_word_like(hint->type) && is_word_like(value->type) && needs_no_definition(hint->type))
            value->type = type_qualified(&g->make, hint->type, false, false);
    }
}

LocalVec remarks_list_locals(Generator *g) {
    const Func *f = g->f;
    LocalVec locals = {0};
    VEC_EACH (variable, &g->body.variables) {
        uint32_t index = (*variable)->index;
        const char *identity =
            (*variable)->is_parameter && !(*variable)->whole ? arena_format(g->arena, "@arg%u", index + 1) : NULL;
        VEC_PUSH(g->arena, &locals, (Local){identity, (*variable)->name, (*variable)->type});
    }
    for (uint32_t i = 0; locals.count && i < f->frame.count; i++) {
        const CVariable *variable = g->locals[i].variable;
        int32_t offset = f->frame.at[i].offset;
        if (variable && !locals.at[variable->index].identity)
            locals.at[variable->index].identity =
                arena_format(g->arena, "@frame%c0x%x", offset < 0 ? '-' : '+', (unsigned)abs(offset));
    }
    const char **identities = identify_webs(g);
    for (Ref r = 1; locals.count && r < f->nodes.count; r++) {
        const CVariable *variable = g->values[r].variable;
        if (variable && !locals.at[variable->index].identity) locals.at[variable->index].identity = identities[r];
    }
    return locals;
}

static uint64_t hash_of(const char *name) { return helper_hash(name, strlen(name)); }

static const char *unused_name(Generator *g, const char *wanted) {
    const char *name = wanted;
    for (unsigned number = 2;
         map_get(&g->mentioned, hash_of(name)) || names_is_keyword(name) || data_has_macro(g->facts->facts->data, name);
         number++)
        name = arena_format(g->arena, "%s_%u", wanted, number);
    map_put(g->arena, &g->mentioned, hash_of(name), 1);
    return name;
}

void remarks_name_locals(Generator *g) {
    if (!hints_find(&g->function->hints, HINT_LOCAL, g->f->address)) return;
    LocalVec locals = remarks_list_locals(g);
    Dictionary holders = {0}; /* of the names that no note gave */
    for (uint32_t i = 0; i < locals.count; i++) dictionary_put(g->arena, &holders, locals.at[i].name, i + 1);
    for (uint32_t i = 0; i < locals.count; i++) {
        const Hint *hint = hint_for(g, locals.at[i].identity);
        if (!hint) hint = hint_for(g, locals.at[i].name);
        if (!hint || !hint->text || g->body.variables.at[i]->whole) continue;
        uint32_t holder = dictionary_get(&holders, hint->text);
        const char *spare = holder == i + 1 ? NULL : unused_name(g, hint->text);
        if (holder && spare && g->body.variables.at[holder - 1]->name == locals.at[holder - 1].name)
            g->body.variables.at[holder - 1]->name = spare;
        g->body.variables.at[i]->name = holder ? hint->text : spare;
        dictionary_put(g->arena, &holders, hint->text, 0);
    }
}
