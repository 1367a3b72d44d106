/* The program, its functions, and one function's C and instructions. Long lists have arrays for rows, to be short. */
#include "../cli/source_json.h"
#include "workbench.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_INSTRUCTION = 15, MOST_DECLARATION_BYTES = 256 << 10 };

json_t *answer_program(Request *r) {
    const Workbench *w = r->workbench;
    return json_pack("{so so so so}", "file", json_text(w->path), "other", json_text(w->other_path), "library",
                     json_text(w->library_path), "notes", json_text(w->notes_path));
}

json_t *answer_progress(Request *r) {
    json_t *list = json_array();
    for (size_t i = 0; i < LENGTH(r->workbench->desks); i++) {
        const Progress *progress = &r->workbench->desks[i].progress;
        const char *phase = progress->phase;
        if (phase)
            json_add(list, json_pack("{ss sI sI}", "phase", phase, "done", (json_int_t)progress->done, "total",
                                     (json_int_t)progress->total));
    }
    return list;
}

json_t *answer_functions(Request *r) {
    const DecantFunction *functions;
    size_t count;
    DecantStatus status = decant_functions(r->decant, &functions, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_add(rows, json_pack("[o I o]", json_address(functions[i].address), (json_int_t)functions[i].size,
                                 json_text(functions[i].name)));
    return rows;
}

json_t *answer_name(Request *r) {
    const DecantFunction *functions;
    size_t count;
    DecantStatus status = decant_functions(r->decant, &functions, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    uint64_t address = strtoull(r->subject, NULL, 16);
    for (size_t i = 0; i < count; i++)
        if (functions[i].address == address) return json_text(functions[i].name);
    return request_fail(r, STATUS_NOT_FOUND, "no function starts there");
}

typedef struct {
    json_t *json;
    uint64_t address;
} Function;

/* The preamble holds all the data that the function can reach, which may be megabytes of tables. */
static json_t *declarations_json(const char *preamble) {
    size_t length = strnlen(preamble, MOST_DECLARATION_BYTES);
    const char *last = preamble[length] ? memrchr(preamble, '\n', length) : NULL;
    if (!last) return json_text(preamble);
    return json_sprintf("%.*s\n/* The rest is not shown. */\n", (int)(last - preamble), preamble);
}

static void read_source(void *context, const DecantSource *source) {
    Function *function = context;
    function->address = source->definitions[0].address;
    function->json = definition_json(&source->definitions[0]);
    json_object_set_new(function->json, "declarations", declarations_json(source->preamble));
}

static json_t *instruction_json(const DecantInstruction *instruction) {
    char bytes[2 * LONGEST_INSTRUCTION + 1] = "";
    for (size_t i = 0; i < instruction->length; i++) snprintf(bytes + 2 * i, 3, "%02x", instruction->bytes[i]);
    return json_pack("[o s s o o]", json_address(instruction->address), bytes, instruction->text,
                     json_text(instruction->comment),
                     instruction->subject ? json_address(instruction->subject) : json_null());
}

static void read_blocks(void *function, const DecantBlock *blocks, size_t count) {
    json_t *list = json_array();
    for (const DecantBlock *block = blocks; block < blocks + count; block++) {
        json_t *instructions = json_array();
        json_t *successors = json_array();
        for (size_t i = 0; i < block->instruction_count; i++)
            json_add(instructions, instruction_json(&block->instructions[i]));
        for (size_t i = 0; i < block->successor_count; i++) json_add(successors, json_address(block->successors[i]));
        json_add(list, json_pack("{so ss so so}", "address", json_address(block->address), "end", block->end,
                                 "successors", successors, "instructions", instructions));
    }
    json_object_set_new(function, "blocks", list);
}

static json_t *function_in(Request *r, Decant *decant) {
    Function function = {0};
    DecantStatus status =
        decant_source(decant, (DecantSelection){&r->subject, 1}, NULL, (DecantSourceReader){read_source, &function});
    if (status == DECANT_OK)
        status = decant_blocks(decant, function.address, (DecantBlockReader){read_blocks, function.json});
    if (status == DECANT_OK) return function.json;
    json_decref(function.json);
    return request_blame(r, status, decant);
}

json_t *answer_function(Request *r) { return function_in(r, r->decant); }

json_t *answer_other_function(Request *r) {
    Decant *other = r->workbench->other;
    return other ? function_in(r, other) : request_fail(r, STATUS_NOT_FOUND, "there is no other file");
}
