#include "cache/answers.h"

#include "facts/data.h"

enum { LONGEST_TEXT = 1 << 16, WIDEST_CONSTANT = 10 };

static Fingerprint print_of(const Answers *answers, Text *bytes, const Layout *layout, const void *object) {
    Fingerprinter p = {bytes->arena, bytes, &answers->around};
    fingerprint_object(&p, layout, object);
    return fingerprint_finish(&p);
}

static void meet_structs(Arena *a, Answers *answers, const Fingerprint *print) {
    VEC_EACH (type, &print->structs) {
        if (map_get(&answers->struct_index, (uintptr_t)(*type)->members)) continue;
        VEC_PUSH(a, &answers->struct_types, *type);
        map_put(a, &answers->struct_index, (uintptr_t)(*type)->members, answers->struct_types.count);
    }
}

static void prepare_functions(Arena *a, Answers *answers, Text *bytes, Described own) {
    const Facts *facts = answers->around.facts;
    answers->own = NEW(a, Fingerprint, facts->functions.count);
    answers->callees = NEW(a, Fingerprint, facts->functions.count);
    for (uint32_t i = 0; i < facts->functions.count; i++) {
        const FunctionFacts *function = &facts->functions.at[i];
        answers->callees[i] = print_of(answers, bytes, &layout_of_FunctionFacts, function);
        meet_structs(a, answers, &answers->callees[i]);
        if (!function->shape) continue;
        Fingerprinter p = {a, bytes, &answers->around, function->shape};
        fingerprint_object(&p, &layout_of_FunctionFacts, function);
        if (own.layout) fingerprint_object(&p, own.layout, (const char *)own.object + (size_t)i * own.layout->size);
        answers->own[i] = fingerprint_finish(&p);
        meet_structs(a, answers, &answers->own[i]);
    }
}

static void prepare_patterns(Arena *a, Answers *answers, Text *bytes, const Patterns *patterns) {
    answers->patterns = patterns;
    answers->pattern_prints = NEW(a, Fingerprint, patterns->all.count);
    for (uint32_t i = 0; i < patterns->all.count; i++)
        answers->pattern_prints[i] = print_of(answers, bytes, &layout_of_Pattern, patterns->all.at[i]);
}

Answers answers_prepare(Arena *a, const Image *image, const Facts *facts, Self self, const Extras *extras) {
    const Segment *last = &VEC_LAST(&image->segments);
    uint64_t lowest = image->sections.count ? image->sections.at[0].address : image->base;
    uint64_t highest = MAX(last->address + last->size, image->imports.count ? VEC_LAST(&image->imports).address : 0);
    Answers answers = {{self, lowest, highest, facts, image->base}, image};
    Text bytes = {.arena = a};
    Fingerprinter p = {a, &bytes, &answers.around};
    fingerprint_number(&p, self.identity);
    fingerprint_object(&p, &layout_of_Image, image);
    fingerprint_object(&p, &layout_of_Facts, facts);
    fingerprint_object(&p, extras->options.layout, extras->options.object);
    Fingerprint setting = fingerprint_finish(&p);
    bool is_comparable = !setting.is_opaque && !setting.structs.count;
    answers.setting = is_comparable ? setting.hash | 1 : 0;
    VEC_EACH (address, &setting.addresses) answers.setting *= hash_mix(*address) | 1;
    VEC_EACH (name, &setting.names)
        for (uint32_t i = 0; i < name->length; i++) answers.setting *= hash_mix((uint64_t)name->at[i] << 32 | i) | 1;

    prepare_functions(a, &answers, &bytes, extras->own);
    if (extras->patterns) prepare_patterns(a, &answers, &bytes, extras->patterns);
    answers.pieces = facts->data ? NEW(a, Fingerprint, facts->data->pieces.count) : NULL;
    for (uint32_t i = 0; facts->data && i < facts->data->pieces.count; i++) {
        answers.pieces[i] = print_of(&answers, &bytes, &layout_of_Datum, &facts->data->pieces.at[i].datum);
        meet_structs(a, &answers, &answers.pieces[i]);
    }
    for (uint32_t i = 0; i < answers.struct_types.count; i++) {
        p = (Fingerprinter){a, &bytes, &answers.around};
        fingerprint_members(&p, answers.struct_types.at[i]);
        VEC_PUSH(a, &answers.structs, fingerprint_finish(&p));
        meet_structs(a, &answers, &VEC_LAST(&answers.structs));
    }
    return answers;
}

const Fingerprint *answers_struct(const Answers *answers, const CType *type) {
    uint32_t index = map_get(&answers->struct_index, (uintptr_t)type->members);
    REQUIRE(index);
    return &answers->structs.at[index - 1];
}

static bool find_anchor(const Answers *answers, const CodeField *field, uint64_t *anchor) {
    *anchor = field->target;
    FactReader reader = {answers->around.facts};
    return field->kind != FIELD_MAY_BE_ADDRESS || image_reloc(answers->image, field->site + field->offset) ||
           facts_is_address(&reader, field->site, field->target, NUMBER_MOVED, anchor);
}

bool answers_masks(const Answers *answers, const CodeField *field) {
    return find_anchor(answers, field, &(uint64_t){0});
}

Fingerprint answers_code(const Answers *answers, Text *bytes, const Shape *shape) {
    const Image *image = answers->image;
    Fingerprinter p = {bytes->arena, bytes, &answers->around, shape};
    VEC_PUSH(p.arena, &p.print.addresses, shape->address);
    if (image->word == 4) fingerprint_address(&p, image->got);
    fingerprint_number(&p, image->relocs.count && image->relocs.at[0].place < shape->address + shape->size);
    VEC_EACH (block, &shape->blocks) {
        size_t available;
        const uint8_t *code = block->size ? image_bytes(image, block->address, &available) : NULL;
        if (!code) continue;
        uint32_t start = bytes->count, size = (uint32_t)MIN(block->size, available);
        text_bytes(bytes, (const char *)code, size);
        for (uint32_t i = FIRST_AT_LEAST(&shape->fields, site, block->address); i < shape->fields.count; i++) {
            const CodeField *field = &shape->fields.at[i];
            uint64_t at = field->site + field->offset - block->address, anchor;
            if (at + field->size > size) break;
            if (!find_anchor(answers, field, &anchor)) continue;
            memset(bytes->at + start + at, 0, field->size);
            fingerprint_number(&p, (field->target - anchor) << 32 | at << 2 | field->kind);
            fingerprint_address(&p, field->target);
            if (anchor != field->target) fingerprint_address(&p, anchor);
        }
    }
    return fingerprint_finish(&p);
}

static Fingerprint number_print(bool exists, uint64_t number) {
    return (Fingerprint){exists ? hash_mix(number) + 1 : 0};
}

static Fingerprint bytes_print(const Answers *answers, Text *bytes, uint64_t address) {
    size_t available;
    const char *at = (const char *)image_bytes(answers->image, address, &available);
    size_t length = at ? strnlen(at, MIN(available, LONGEST_TEXT)) : 0;
    if (at) text_bytes(bytes, at, MIN(available, MAX(length + 1, WIDEST_CONSTANT)));
    return fingerprint_finish(&(Fingerprinter){bytes->arena, bytes});
}

typedef struct {
    FactReader reader;
    Question question;
    const Datum *datum;
} Asking;

static void ask_for_datum(void *context) {
    Asking *a = context;
    Question q = a->question;
    a->datum = q.kind == ASK_THREAD_DATUM ? facts_thread_datum(&a->reader, q.detail)
               : q.kind == ASK_POINTEE    ? facts_pointee(&a->reader, q.address, q.detail)
                                          : facts_datum(&a->reader, q.address, q.detail);
}

static Fingerprint datum_print(const Answers *answers, Text *bytes, Question question) {
    const DataFacts *data = answers->around.facts->data;
    Asking asking = {{answers->around.facts, bytes->arena}, question};
    if (err_try(ask_for_datum, &asking).code || !asking.datum) return (Fingerprint){0};
    size_t index = ((uintptr_t)asking.datum - (uintptr_t)data->pieces.at) / sizeof(DataPiece);
    Fingerprint print =
        index < data->pieces.count ? answers->pieces[index] : print_of(answers, bytes, &layout_of_Datum, asking.datum);
    /* A label is written as its address. What was read is part of the result, and shows how the datum was found. */
    bool is_number = asking.datum->kind == DATUM_NUMBER;
    print.hash = hash_mix(print.hash + hash_mix(asking.datum->address - (is_number ? 0 : question.address)));
    VEC_EACH (read, &asking.reader.reads) print.hash = hash_mix(print.hash + read->address - question.address);
    return print;
}

static void join_print(Arena *a, Fingerprint *all, const Fingerprint *part) {
    all->hash = hash_mix(hash_mix(all->hash) + part->hash);
    all->is_opaque |= part->is_opaque;
    VEC_EACH (address, &part->addresses) VEC_PUSH(a, &all->addresses, *address);
    VEC_EACH (name, &part->names) VEC_PUSH(a, &all->names, *name);
    VEC_EACH (type, &part->structs) VEC_PUSH(a, &all->structs, *type);
}

static Fingerprint body_print(const Answers *answers, Text *bytes, uint64_t address) {
    const Facts *facts = answers->around.facts;
    uint32_t number = map_get(&facts->function_index, address);
    if (!number || !facts->functions.at[number - 1].shape) return (Fingerprint){0};
    Fingerprint print = answers_code(answers, bytes, facts->functions.at[number - 1].shape);
    join_print(bytes->arena, &print, &answers->own[number - 1]);
    const Section *section = image_section(answers->image, address);
    print.hash += section ? section->module : 0;
    return print;
}

static Fingerprint patterns_print(const Answers *answers, Arena *a, const U64Vec *features) {
    Fingerprint print = {0};
    U32Vec found = answers->patterns ? patterns_within(answers->patterns, a, features) : (U32Vec){0};
    VEC_EACH (index, &found) {
        uint32_t number =
            map_get(&answers->around.facts->function_index, answers->patterns->all.at[*index]->body.address);
        join_print(a, &print, &answers->pattern_prints[*index]);
        join_print(a, &print, &answers->callees[number - 1]);
    }
    return print;
}

Fingerprint answers_ask(const Answers *answers, Text *bytes, Question question, U64Vec *features) {
    const Image *image = answers->image;
    uint64_t address = question.address, number = 0;
    switch (question.kind) {
    case ASK_SEGMENT: return print_of(answers, bytes, &layout_of_Segment, image_segment(image, address));
    case ASK_SECTION: return print_of(answers, bytes, &layout_of_Section, image_section(image, address));
    case ASK_IMPORT: return print_of(answers, bytes, &layout_of_Import, image_import(image, address));
    case ASK_SYMBOL: return print_of(answers, bytes, &layout_of_Symbol, image_symbol(image, address));
    case ASK_RELOC: return print_of(answers, bytes, &layout_of_Reloc, image_reloc(image, address));
    case ASK_UNWIND: return print_of(answers, bytes, &layout_of_UnwindRange, image_unwind(image, address));
    case ASK_BYTES: return bytes_print(answers, bytes, address);
    case ASK_CONSTANCY: return number_print(image_is_constant(image, address), 0);
    case ASK_NUMBER: {
        bool is_mapped = image_read(image, address, (unsigned)question.detail, &number);
        return number_print(is_mapped, number);
    }
    case ASK_FUNCTION:
        number = map_get(&answers->around.facts->function_index, address);
        return number ? answers->callees[number - 1] : (Fingerprint){0};
    case ASK_DATUM:
    case ASK_POINTEE:
    case ASK_THREAD_DATUM: return datum_print(answers, bytes, question);
    case ASK_BODY: return body_print(answers, bytes, address);
    case ASK_FEATURE:
    case ASK_ADDRESS_FEATURE: VEC_PUSH(bytes->arena, features, address); return (Fingerprint){0};
    case ASK_PATTERNS: return patterns_print(answers, bytes->arena, features);
    case ASK_STRUCT: break;
    }
    return (Fingerprint){.is_opaque = true};
}
