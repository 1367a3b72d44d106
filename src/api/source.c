/* The C file in its parts, each definition with what ties it to the program. */
#include "api/code.h"
#include "cgen/print.h"
#include "facts/data.h"

typedef struct {
    uint32_t function, start; /* in the file's text */
    const FunctionText *text; /* NULL for the file's ending */
} Part;

typedef struct {
    Decant *decant;
    DecantSelection selection;
    const char *source_name;
    DecantSourceReader reader;
    const Program *program;
    Text file;
    VEC(Part) parts;
} Request;

typedef VEC(DecantWarning) WarningVec;

static void add_text(void *request, const char *bytes, size_t length) {
    text_bytes(&((Request *)request)->file, bytes, length);
}

static void start_part(void *request, uint32_t function, const FunctionText *text) {
    Request *r = request;
    VEC_PUSH(r->file.arena, &r->parts, (Part){function, r->file.count, text});
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++) count++;
    return count;
}

/* The file's writer puts its own doubts above the definition, a comment on each line. Gives what follows them. */
static const char *read_heading(Arena *a, const char *c, uint64_t address, WarningVec *warnings) {
    static const char mark[] = "/* uncertain: ";
    for (const char *end; !strncmp(c, "/*", 2) && (end = strstr(c, "*/\n")); c = end + strlen("*/\n")) {
        if (strncmp(c, mark, strlen(mark))) continue;
        const char *text = c + strlen(mark);
        VEC_PUSH(a, warnings, (DecantWarning){address, "uncertain", arena_string(a, text, (size_t)(end - 1 - text))});
    }
    return c;
}

static DecantValue mention_of(Arena *a, const Facts *facts, const FactRead *read) {
    uint32_t index = map_get(&facts->function_index, read->address);
    const DataPiece *piece = read->kind == READ_DATUM ? data_piece(facts->data, read->address, 0) : NULL;
    if (index && !piece)
        return (DecantValue){facts->functions.at[index - 1].address, "function", facts->functions.at[index - 1].name};
    if (!piece) return (DecantValue){0};
    const Datum *datum = &piece->datum;
    if (datum->kind != DATUM_STRING) return (DecantValue){datum->address, "data", datum->name};
    Text literal = {.arena = a};
    print_string_literal(&literal, datum->bytes, datum->size - 1);
    return (DecantValue){datum->address, "string", text_string(&literal)};
}

static void add_mentions(Arena *a, const Facts *facts, const FunctionText *text, DecantDefinition *definition) {
    VEC(DecantValue) mentions = {0};
    Map seen = {0};
    VEC_EACH (read, &text->reads) {
        DecantValue mention = read->kind == READ_THREAD_DATUM ? (DecantValue){0} : mention_of(a, facts, read);
        if (!mention.name || map_get(&seen, mention.value)) continue;
        map_put(a, &seen, mention.value, 1);
        VEC_PUSH(a, &mentions, mention);
    }
    definition->uses = mentions.at;
    definition->use_count = mentions.count;
}

static DecantDefinition define(const Request *r, const Part *part) {
    static const char *const kinds[WARNING_KINDS] = {[WARN_UNKNOWN_INSTRUCTION] = "unknown-instruction",
                                                     [WARN_UNRESOLVED_JUMP] = "unresolved-jump",
                                                     [WARN_UNCERTAIN] = "uncertain"};
    Arena *a = r->file.arena;
    const Image *image = &r->program->image;
    const FunctionFacts *function = &r->program->facts.functions.at[part->function];
    const FunctionText *text = part->text;
    uint32_t start = part->start + 1; /* after the blank line */
    const char *c = arena_string(a, r->file.at + start, part[1].start - start);

    WarningVec warnings = {0};
    const char *prototype = read_heading(a, c, function->address, &warnings);
    VEC_EACH (w, &text->map.warnings)
        if (w->kind != WARN_COMMENT)
            VEC_PUSH(a, &warnings, (DecantWarning){image->base + w->origin, kinds[w->kind], w->text});
    DecantVariable *variables = NEW(a, DecantVariable, text->map.variables.count), *variable = variables;
    VEC_EACH (v, &text->map.variables)
        *variable++ = (DecantVariable){v->name, unit_spelling(a, image, v->type), v->is_parameter};
    size_t first_line = text->text ? count_lines(c) - count_lines(text->text) : 0;
    DecantLine *lines = NEW(a, DecantLine, text->map.lines.count), *line = lines;
    VEC_EACH (entry, &text->map.lines) *line++ = (DecantLine){first_line + entry->line, image->base + entry->origin};

    const char *brace = strstr(prototype, " {");
    DecantDefinition definition = {function->address,
                                   function->name,
                                   arena_string(a, prototype, brace ? (size_t)(brace - prototype) : 0),
                                   c,
                                   text->failure,
                                   variables,
                                   warnings.at,
                                   lines,
                                   .variable_count = text->map.variables.count,
                                   warnings.count,
                                   text->map.lines.count};
    add_mentions(a, &r->program->facts, text, &definition);
    return definition;
}

static void decompile_in_parts(void *request) {
    Request *r = request;
    Arena *a = r->file.arena;
    U64Vec selected;
    Program *p = selection_analyse(r->decant, r->selection, &selected);
    r->program = p;
    DecantCounts counts =
        selection_decompile(r->decant, p, &selected, r->source_name, (UnitOutput){add_text, r, start_part});
    uint32_t count = r->parts.count - 1;
    DecantDefinition *definitions = NEW(a, DecantDefinition, count);
    for (uint32_t i = 0; i < count; i++) definitions[i] = define(r, &r->parts.at[i]);
    const char *file = text_string(&r->file);
    DecantSource source = {arena_string(a, file, r->parts.at[0].start), definitions, count,
                           file + r->parts.at[count].start, counts};
    r->reader.read(r->reader.context, &source);
}

DecantStatus decant_source(Decant *decant, DecantSelection selection, const char *source_name,
                           DecantSourceReader reader) {
    Request r = {decant, selection, source_name, reader, .file = {&decant->scratch}};
    return handle_call(decant, decompile_in_parts, &r);
}
