#include "cache/answers.h"

#include "cache/lookups.h"
#include "facts/data.h"
#include "facts/records.h"

static void meet_structs(Arena *a, Answers *answers, Fingerprint print) {
    VEC_EACH (mention, &print.mentions) {
        if (mention->type && mention->is_made) map_put(a, &answers->made_tags, mention->hash, 1);
        uintptr_t members = mention->type ? (uintptr_t)mention->type->members : 0;
        if (!members || (mention->record = map_get(&answers->struct_index, members))) continue;
        VEC_PUSH(a, &answers->structs, (StructPrint){.type = mention->type});
        map_put(a, &answers->struct_index, members, mention->record = answers->structs.count);
    }
}

static void prepare_structs(Arena *a, Answers *answers, Text *bytes, uint32_t first) {
    for (uint32_t i = first; i < answers->structs.count; i++) {
        const CType *type = answers->structs.at[i].type;
        StructPrint record = {type, ctype_alignment(type, answers->image->word)};
        record.outline = hash_chain(record.outline, type->name ? type->count != 0 : type->count);
        VEC_RESERVE(a, &record.members, type->count);
        for (const CMember *member = type->members; member < type->members + type->count;) {
            Fingerprinter p = {a, bytes, &answers->around, .is_literal = true};
            uint32_t offset = type->is_union ? 0 : member->offset;
            for (uint32_t left = type->is_union ? type->count : ctype_alternatives(type, member); left; left--)
                fingerprint_object(&p, &layout_of_CMember, member++);
            VEC_PUSH(a, &record.members, (MembersPrint){offset, fingerprint_finish(&p)});
            meet_structs(a, answers, VEC_LAST(&record.members).print);
        }
        answers->structs.at[i] = record;
    }
}

static void prepare_functions(Arena *a, Answers *answers, Text *bytes, Described own) {
    const Facts *facts = answers->around.facts;
    answers->own = NEW(a, Fingerprint, facts->functions.count);
    answers->callees = NEW(a, Fingerprint, facts->functions.count);
    for (uint32_t i = 0; i < facts->functions.count; i++) {
        const FunctionFacts *function = &facts->functions.at[i];
        answers->callees[i] = fingerprint_of(&answers->around, bytes, &layout_of_FunctionFacts, function);
        meet_structs(a, answers, answers->callees[i]);
        if (!function->shape) continue;
        Fingerprinter p = {a, bytes, &answers->around, function->shape};
        fingerprint_object(&p, &layout_of_FunctionFacts, function);
        if (own.layout) fingerprint_object(&p, own.layout, (const char *)own.object + (size_t)i * own.layout->size);
        answers->own[i] = fingerprint_finish(&p);
        meet_structs(a, answers, answers->own[i]);
    }
}

static void join_print(Arena *a, Fingerprint *all, const Fingerprint *part) {
    all->hash = hash_chain(all->hash, part->hash);
    all->is_opaque |= part->is_opaque;
    VEC_EACH (address, &part->addresses) VEC_PUSH(a, &all->addresses, *address);
    VEC_EACH (mention, &part->mentions) VEC_PUSH(a, &all->mentions, *mention);
}

void answers_add_patterns(Arena *a, Answers *answers, const Patterns *patterns) {
    answers->patterns = patterns;
    if (!patterns) return;
    const Facts *facts = answers->around.facts;
    Text bytes = {.arena = a};
    uint32_t first_struct = answers->structs.count;
    Fingerprint *print = answers->pattern_prints = NEW(a, Fingerprint, patterns->all.count);
    VEC_EACH (pattern, &patterns->all) {
        uint32_t function = map_get(&facts->function_index, (*pattern)->body.address) - 1;
        Fingerprinter p = {a, &bytes, &answers->around, facts->functions.at[function].shape};
        fingerprint_object(&p, &layout_of_Pattern, *pattern);
        *print = fingerprint_finish(&p);
        join_print(a, print, &answers->callees[function]);
        meet_structs(a, answers, *print++);
    }
    prepare_structs(a, answers, &bytes, first_struct);
}

Answers answers_prepare(Arena *a, const Image *image, const Facts *facts, Self self, const Extras *extras) {
    Answers answers = {environs_of(image, facts, self), image};
    Text bytes = {.arena = a};
    Fingerprinter p = {a, &bytes, &answers.around};
    fingerprint_object(&p, &layout_of_Image, image);
    fingerprint_object(&p, &layout_of_Facts, facts);
    fingerprint_object(&p, extras->options.layout, extras->options.object);
    answers.setting = fingerprint_exactly(&p);

    prepare_functions(a, &answers, &bytes, extras->own);
    answers.pieces = facts->data ? NEW(a, Fingerprint, facts->data->pieces.count) : NULL;
    for (uint32_t i = 0; facts->data && i < facts->data->pieces.count; i++) {
        answers.pieces[i] = fingerprint_of(&answers.around, &bytes, &layout_of_Datum, &facts->data->pieces.at[i].datum);
        meet_structs(a, &answers, answers.pieces[i]);
    }
    prepare_structs(a, &answers, &bytes, 0);
    return answers;
}

uint64_t answers_referent(const Answers *answers, uint64_t address) {
    const Facts *facts = answers->around.facts;
    uint32_t number = map_get(&facts->function_index, address);
    if (number) return answers->callees[number - 1].hash;
    const DataPiece *piece = facts->data ? data_piece(facts->data, address, 0) : NULL;
    return piece ? answers->pieces[piece - facts->data->pieces.at].hash : 0;
}

static bool find_anchor(const Answers *answers, const CodeField *field, uint64_t *anchor) {
    *anchor = field->target;
    if (field->kind == FIELD_MAY_BE_ADDRESS && !answers->around.facts->addresses)
        return environs_hold(&answers->around, field->target);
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
    Shape without_fields = *shape;
    without_fields.fields.count = 0;
    fingerprint_object(&p, &layout_of_Shape, &without_fields);
    if (image->word == 4) fingerprint_address(&p, image_got(image, shape->address));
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
    Fingerprint print = index < data->pieces.count
                            ? answers->pieces[index]
                            : fingerprint_of(&answers->around, bytes, &layout_of_Datum, asking.datum);
    /* A label is written as its address. What was read is part of the result, and shows how the datum was found. */
    bool is_number = asking.datum->kind == DATUM_NUMBER;
    print.hash = hash_mix(print.hash + hash_mix(asking.datum->address - (is_number ? 0 : question.address)));
    VEC_EACH (read, &asking.reader.reads) print.hash = hash_mix(print.hash + read->address - question.address);
    return print;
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
    U32Vec found = patterns_within(answers->patterns, a, features);
    VEC_EACH (index, &found) join_print(a, &print, &answers->pattern_prints[*index]);
    return print;
}

Fingerprint answers_ask(void *context, Text *bytes, Question question) {
    Asker *asker = context;
    const Answers *answers = asker->answers;
    uint64_t address = question.address, number;
    switch (question.kind) {
    case ASK_OWN_CODE: asker->features = (U64Vec){0}; return *asker->code;
    case ASK_OWN_FACTS: return answers->own[asker->function];
    case ASK_TYPE_NAME: return (Fingerprint){map_get(&answers->around.facts->declared.type_names, address) != 0};
    case ASK_FUNCTION:
        number = map_get(&answers->around.facts->function_index, address);
        return number ? answers->callees[number - 1] : (Fingerprint){0};
    case ASK_DATUM:
    case ASK_POINTEE:
    case ASK_THREAD_DATUM: return datum_print(answers, bytes, question);
    case ASK_BODY: return body_print(answers, bytes, address);
    case ASK_FEATURE:
    case ASK_ADDRESS_FEATURE: VEC_PUSH(bytes->arena, &asker->features, address); return (Fingerprint){0};
    case ASK_PATTERNS: return patterns_print(answers, bytes->arena, &asker->features);
    default: return lookups_ask(&answers->around, answers->image, bytes, question);
    }
}
