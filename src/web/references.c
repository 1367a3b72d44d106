/* What refers to what: strings, imports, cross-references and the calls around a function. */
#include "workbench.h"

/* A second ring of calls is sent only from a neighbour that has few, since no more could be drawn. */
enum { MOST_FURTHER_CALLS = 8 };

json_t *answer_strings(Request *r) {
    const DecantString *strings;
    size_t count;
    DecantStatus status = decant_strings(r->decant, &strings, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_add(rows, json_pack("[o o I]", json_address(strings[i].address), json_text(strings[i].text),
                                 (json_int_t)strings[i].users.count));
    return rows;
}

json_t *answer_imports(Request *r) {
    const DecantImport *imports;
    size_t count;
    DecantStatus status = decant_imports(r->decant, &imports, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_add(rows, json_pack("[o o I]", json_text(imports[i].name), json_text(imports[i].library),
                                 (json_int_t)imports[i].users.count));
    return rows;
}

static json_t *subject_json(const DecantXrefs *x) {
    json_t *incoming = json_array();
    for (size_t i = 0; i < x->incoming_count; i++) {
        const DecantReference *reference = x->incoming[i];
        json_add(incoming, json_pack("{so so so ss}", "from", json_address(reference->from), "function",
                                     reference->function ? json_address(reference->function->address) : json_null(),
                                     "name", json_text(reference->from_name), "kind", reference->kind));
    }
    return json_pack("{so ss so ss? so}", "address", json_address(x->subject.value), "kind", x->subject.kind, "name",
                     json_text(x->subject.name), "prototype", x->function ? x->function->prototype : NULL, "incoming",
                     incoming);
}

json_t *answer_references(Request *r) {
    const DecantXrefs *found;
    size_t count;
    DecantStatus status = decant_xrefs(r->decant, r->subject, &found, &count);
    return status == DECANT_OK ? subject_json(found) : request_blame(r, status, r->decant);
}

static json_t *neighbours_json(const DecantNode *node, bool upward, bool is_first_ring) {
    DecantNodes neighbours = upward ? node->callers : node->callees;
    json_t *list = json_array();
    for (size_t i = 0; i < neighbours.count && (is_first_ring || neighbours.count <= MOST_FURTHER_CALLS); i++) {
        const DecantNode *next = neighbours.nodes[i];
        json_add(list, json_pack("{so so so*}", "address", json_address(next->address), "name", json_text(next->name),
                                 "further", is_first_ring ? neighbours_json(next, upward, false) : NULL));
    }
    return list;
}

json_t *answer_calls(Request *r) {
    const DecantXrefs *found;
    size_t count;
    DecantStatus status = decant_xrefs(r->decant, r->subject, &found, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    const DecantNode *node = found->function;
    if (!node) return request_fail(r, STATUS_NOT_FOUND, "that is not a function");
    return json_pack("{so so}", "callers", neighbours_json(node, true, true), "callees",
                     neighbours_json(node, false, true));
}
