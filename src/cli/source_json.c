#include "source_json.h"

static json_t *lines_json(const DecantDefinition *d) {
    json_t *lines = json_array();
    json_t *addresses = NULL;
    for (size_t i = 0; i < d->line_count; i++) {
        if (!i || d->lines[i].line != d->lines[i - 1].line) {
            addresses = json_array();
            json_add(lines, json_pack("{sI so}", "line", (json_int_t)d->lines[i].line, "addresses", addresses));
        }
        json_add(addresses, json_address(d->lines[i].address));
    }
    return lines;
}

json_t *definition_json(const DecantDefinition *d) {
    json_t *variables = json_array();
    json_t *warnings = json_array();
    json_t *uses = json_array();
    for (size_t i = 0; i < d->variable_count; i++)
        json_add(variables, json_pack("{so so sb}", "name", json_text(d->variables[i].name), "type",
                                      json_text(d->variables[i].type), "parameter", d->variables[i].is_parameter));
    for (size_t i = 0; i < d->warning_count; i++)
        json_add(warnings, json_pack("{so ss so}", "address", json_address(d->warnings[i].address), "kind",
                                     d->warnings[i].kind, "text", json_text(d->warnings[i].text)));
    for (size_t i = 0; i < d->use_count; i++)
        json_add(uses, json_pack("{so ss so}", "address", json_address(d->uses[i].value), "kind", d->uses[i].kind,
                                 "name", json_text(d->uses[i].name)));
    return json_pack("{so so so so so so so so so}", "address", json_address(d->address), "name", json_text(d->name),
                     "prototype", json_text(d->prototype), "c", json_text(d->c), "failure", json_text(d->failure),
                     "variables", variables, "warnings", warnings, "lines", lines_json(d), "uses", uses);
}

json_t *source_json(const DecantSource *source) {
    json_t *functions = json_array();
    for (size_t i = 0; i < source->definition_count; i++) json_add(functions, definition_json(&source->definitions[i]));
    return json_pack("{so so so}", "preamble", json_text(source->preamble), "functions", functions, "ending",
                     json_text(source->ending));
}
