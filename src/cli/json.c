#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>

json_t *json_address(uint64_t address) { return json_sprintf("0x%" PRIx64, address); }

json_t *json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value) return value;
    char *escaped = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&escaped, &length);
    if (!out) out_of_memory();
    print_escaped(out, text);
    if (fclose(out)) out_of_memory();
    value = json_string(escaped);
    free(escaped);
    return value;
}

void json_add(json_t *array, json_t *item) {
    if (json_array_append_new(array, item)) out_of_memory();
}

/* As ASCII, so that the JSON too is safe on a terminal. */
void json_print_and_free(FILE *out, json_t *value) {
    if (json_dumpf(value, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(4))) out_of_memory();
    fputc('\n', out);
    json_decref(value);
}
