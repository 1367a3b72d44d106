/* functions, strings and imports: one line, or one JSON object, for each. */
#include "cli.h"

#include <inttypes.h>

static json_t *function_json(const void *item) {
    const DecantFunction *f = item;
    return json_pack("{so sI so}", "address", json_address(f->address), "size", (json_int_t)f->size, "name",
                     json_text(f->name));
}

static json_t *users_json(DecantUsers users) {
    json_t *list = json_array();
    for (size_t i = 0; i < users.count; i++) json_add(list, function_json(users.functions[i]));
    return list;
}

static void print_users(FILE *out, DecantUsers users) {
    for (size_t i = 0; i < users.count; i++) {
        fputs(i ? ", " : "  <- ", out);
        print_escaped(out, users.functions[i]->name);
    }
    fputc('\n', out);
}

static void print_function(FILE *out, const void *item) {
    const DecantFunction *f = item;
    fprintf(out, "0x%-8" PRIx64 " %7" PRIu64 "  ", f->address, f->size);
    print_escaped(out, f->name);
    fputc('\n', out);
}

static void print_string(FILE *out, const void *item) {
    const DecantString *s = item;
    fprintf(out, "0x%-8" PRIx64 " %s\"", s->address, s->wide ? "L" : "");
    print_escaped(out, s->text);
    fputc('"', out);
    print_users(out, s->users);
}

static void print_import(FILE *out, const void *item) {
    const DecantImport *import = item;
    fprintf(out, "%-12s", import->kind);
    print_escaped(out, import->name);
    if (import->version) {
        fputc('@', out);
        print_escaped(out, import->version);
    }
    if (import->library) {
        fputs(" in ", out);
        print_escaped(out, import->library);
    }
    if (import->weak) fputs(" (weak)", out);
    print_users(out, import->users);
}

static json_t *string_json(const void *item) {
    const DecantString *s = item;
    return json_pack("{so so sb so}", "address", json_address(s->address), "text", json_text(s->text), "wide", s->wide,
                     "functions", users_json(s->users));
}

static json_t *import_json(const void *item) {
    const DecantImport *import = item;
    return json_pack("{so so so ss sb so}", "name", json_text(import->name), "version", json_text(import->version),
                     "library", json_text(import->library), "kind", import->kind, "weak", import->weak, "functions",
                     users_json(import->users));
}

typedef struct {
    const char *key;
    size_t item_size;
    void (*print)(FILE *out, const void *item);
    json_t *(*to_json)(const void *item);
} ListForm;

static void print_list(const Call *call, FILE *out, ListForm form, const void *items, size_t count) {
    const char *bytes = items;
    if (!given(call, &json_option)) {
        for (size_t i = 0; i < count; i++) form.print(out, bytes + i * form.item_size);
        return;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) json_add(list, form.to_json(bytes + i * form.item_size));
    json_print_and_free(out, json_pack("{so}", form.key, list));
}

static DecantStatus functions(Decant *decant, const Call *call, FILE *out) {
    const DecantFunction *items;
    size_t count;
    DecantStatus status = decant_functions(decant, &items, &count);
    if (status == DECANT_OK)
        print_list(call, out, (ListForm){"functions", sizeof *items, print_function, function_json}, items, count);
    return status;
}

static DecantStatus strings(Decant *decant, const Call *call, FILE *out) {
    const DecantString *items;
    size_t count;
    DecantStatus status = decant_strings(decant, &items, &count);
    if (status == DECANT_OK)
        print_list(call, out, (ListForm){"strings", sizeof *items, print_string, string_json}, items, count);
    return status;
}

static DecantStatus imports(Decant *decant, const Call *call, FILE *out) {
    const DecantImport *items;
    size_t count;
    DecantStatus status = decant_imports(decant, &items, &count);
    if (status == DECANT_OK)
        print_list(call, out, (ListForm){"imports", sizeof *items, print_import, import_json}, items, count);
    return status;
}

const Command functions_command = {
    .name = "functions",
    .summary = "List the functions, with their addresses and sizes",
    .operands = "FILE...",
    .options = OPTIONS(&json_option, PROGRAM_OPTIONS),
    .examples = "  decant functions /usr/bin/yes\n"
                "  decant functions /usr/bin/yes --json\n",
    .run = functions,
};

const Command strings_command = {
    .name = "strings",
    .summary = "List the strings, and the functions that use each",
    .operands = "FILE...",
    .options = OPTIONS(&json_option, PROGRAM_OPTIONS),
    .examples = "  decant strings /usr/bin/yes\n",
    .run = strings,
};

const Command imports_command = {
    .name = "imports",
    .summary = "List the imports, and the functions that use each",
    .operands = "FILE...",
    .options = OPTIONS(&json_option, PROGRAM_OPTIONS),
    .examples = "  decant imports /usr/bin/yes\n",
    .run = imports,
};
