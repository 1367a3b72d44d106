/* As in ThinLTO, calls are followed while the callee is small, with a limit that shrinks with the depth. */
#include "engine/imports.h"

#include "undo/inline.h"

enum { FIRST_LIMIT = 160, SMALLEST_LIMIT = 40 }; /* in bytes of code */

typedef struct {
    const Program *program;
    FactReader *reader;
    const char *module; /* that the calls end up in */
    uint32_t limit;
} Importer;

static bool is_small(const FunctionFacts *function, uint32_t limit) {
    uint64_t size = 0;
    VEC_EACH (block, &function->shape->blocks) size += block->size;
    return size <= limit && function->shape->role == ROLE_ORDINARY && !function->sites.count &&
           !function->is_resolver && !function->is_hidden;
}

static Func *import(void *context, const FunctionFacts *callee);

static Func *lift(Importer importer, uint32_t function) {
    Func *f = program_lift(importer.program, importer.reader->arena, importer.reader, function, DECANT_STAGE_OPTIMISED);
    return importer.limit < SMALLEST_LIMIT ? f : inline_calls(f, importer.reader, import, &importer);
}

static Func *import(void *context, const FunctionFacts *callee) {
    Importer importer = *(const Importer *)context;
    const Program *p = importer.program;
    uint32_t index = (uint32_t)(callee - p->facts.functions.at);
    journal_ask(importer.reader->journal, ASK_BODY, callee->address, 0);
    const Symbol *export = image_symbol(program_image(p, importer.reader), callee->address);
    bool is_foreign = image_module_name(&p->image, callee->address) != importer.module;
    if (!is_foreign || !is_small(callee, importer.limit) || p->failures[index].code || (export && export->weak))
        return NULL;
    importer.limit /= 2;
    return lift(importer, index);
}

Func *imports_lift(const Program *p, FactReader *reader, uint32_t function) {
    journal_ask(reader->journal, ASK_BODY, p->shapes.at[function].address, 0); /* which says what module it is in */
    return lift((Importer){p, reader, image_module_name(&p->image, p->shapes.at[function].address), FIRST_LIMIT},
                function);
}

static bool names(const char *text, const char *name) {
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[strlen(name)])) return true;
    return false;
}

void imports_drop_unused(const Program *p, Arena *a, FunctionText *texts) {
    bool *is_kept = NEW(a, bool, p->shapes.count);
    U32Vec pending = {0};
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        const FunctionFacts *function = &p->facts.functions.at[i];
        if (!texts[i].text && !p->failures[i].code) continue;
        is_kept[i] = function->shape->address_taken || function->shape->role != ROLE_ORDINARY || !texts[i].text;
        if (is_kept[i]) VEC_PUSH(a, &pending, i);
    }
    while (pending.count) {
        const FunctionText *text = &texts[VEC_POP(&pending)];
        VEC_EACH (read, &text->reads) {
            uint32_t callee = read->kind == READ_FUNCTION ? map_get(&p->facts.function_index, read->address) : 0;
            if (!callee-- || callee >= p->shapes.count || is_kept[callee] ||
                !names(text->text, p->facts.functions.at[callee].name))
                continue;
            is_kept[callee] = true;
            VEC_PUSH(a, &pending, callee);
        }
    }
    for (uint32_t i = 0; i < p->shapes.count; i++)
        if (!is_kept[i]) texts[i] = (FunctionText){0};
}
