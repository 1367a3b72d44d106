/* callgraph and xrefs: what the link knows. */
#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const Option dot_option = {"dot", 0, NULL, "write a graph for Graphviz"};

static bool is_kind(const DecantValue *value, const char *kind) { return !strcmp(value->kind, kind); }

static bool is_transfer(const DecantReference *reference) {
    return !strcmp(reference->kind, "call") || !strcmp(reference->kind, "jump");
}

/* JSON. */

static json_t *value_json(const DecantValue *value) {
    return json_pack("{ss so so}", "kind", value->kind, is_kind(value, "number") ? "value" : "address",
                     json_address(value->value), is_kind(value, "string") ? "text" : "name", json_text(value->name));
}

static json_t *nodes_json(DecantNodes nodes) {
    json_t *list = json_array();
    for (size_t i = 0; i < nodes.count; i++)
        json_add(list, json_pack("{so so}", "address", json_address(nodes.nodes[i]->address), "name",
                                 json_text(nodes.nodes[i]->name)));
    return list;
}

static json_t *references_json(const DecantReference *const *references, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const DecantReference *r = references[i];
        json_add(list, json_pack("{so so ss so}", "from", json_address(r->from), "in", json_text(r->from_name), "kind",
                                 r->kind, "to", value_json(&r->to)));
    }
    return list;
}

static json_t *parameters_json(const DecantNode *node) {
    json_t *list = json_array();
    for (const DecantEntryValues *p = node->parameters; p < node->parameters + node->parameter_count; p++) {
        json_t *values = json_array();
        for (size_t i = 0; i < p->count; i++) json_add(values, value_json(&p->values[i]));
        json_add(list, json_pack("{so sb}", "values", values, "complete", p->is_complete));
    }
    return list;
}

static json_t *node_json(const DecantNode *node) {
    return json_pack("{so sI so so sb so ss sb sb sb sb so so sI so so}", "address", json_address(node->address),
                     "size", (json_int_t)node->size, "name", json_text(node->name), "module", json_text(node->module),
                     "import", !node->module, "prototype", json_text(node->prototype), "purity", node->purity,
                     "returns", node->returns, "reachable", node->is_reachable, "internal", node->is_internal,
                     "address_taken", node->is_address_taken, "callers", nodes_json(node->callers), "callees",
                     nodes_json(node->callees), "unknown_calls", (json_int_t)node->unknown_calls, "parameters",
                     parameters_json(node), "references", references_json(node->references, node->reference_count));
}

static json_t *xrefs_json(const DecantXrefs *x) {
    return json_pack("{so sI so so so}", "subject", value_json(&x->subject), "size", (json_int_t)x->size, "function",
                     x->function ? node_json(x->function) : json_null(), "incoming",
                     references_json(x->incoming, x->incoming_count), "outgoing",
                     references_json(x->outgoing, x->outgoing_count));
}

/* Text. */

static void print_value(FILE *out, const DecantValue *value) {
    const char *quote = is_kind(value, "string") ? "\"" : "";
    if (!value->name) {
        fprintf(out, is_kind(value, "number") && value->value < 4096 ? "%" PRIu64 : "0x%" PRIx64, value->value);
        return;
    }
    fputs(quote, out);
    print_escaped(out, value->name);
    fputs(quote, out);
}

static void print_nodes(FILE *out, const char *label, DecantNodes nodes) {
    for (size_t i = 0; i < nodes.count; i++) {
        fputs(i ? ", " : label, out);
        print_escaped(out, nodes.nodes[i]->name);
    }
    if (nodes.count) fputc('\n', out);
}

static void print_summary(FILE *out, const DecantNode *node) {
    fprintf(out, "0x%" PRIx64 "  ", node->address);
    print_escaped(out, node->prototype);
    fputs(node->module ? "\n    in         " : "\n    imported   ", out);
    print_escaped(out, node->module ? node->module : node->name);
    fprintf(out, "\n    summary    %s%s%s%s%s", node->purity, node->returns ? "" : ", does not return",
            node->is_internal ? ", internal" : "", node->is_address_taken ? ", address taken" : "",
            node->is_reachable ? "" : ", unreachable");
    if (node->unknown_calls) fprintf(out, ", indirect calls: %zu", node->unknown_calls);
    fputc('\n', out);
    for (size_t i = 0; node->module && i < node->parameter_count; i++) {
        const DecantEntryValues *p = &node->parameters[i];
        for (size_t k = 0; k < p->count; k++) {
            k ? fputs(", ", out) : fprintf(out, "    argument %zu ", i + 1);
            print_value(out, &p->values[k]);
        }
        if (p->count) fputs(p->is_complete ? "\n" : ", ...\n", out);
    }
    print_nodes(out, "    callers    ", node->callers);
    print_nodes(out, "    callees    ", node->callees);
}

static void print_data_used(FILE *out, const DecantNode *node) {
    const DecantValue *last = NULL;
    for (size_t i = 0; i < node->reference_count; i++) {
        const DecantReference *r = node->references[i];
        if (is_transfer(r) || (last && last->value == r->to.value)) continue;
        fputs(last ? ", " : "    refers to  ", out);
        print_value(out, last = &r->to);
    }
    if (last) fputc('\n', out);
}

static void print_xrefs(FILE *out, const DecantXrefs *x) {
    if (x->function) {
        print_summary(out, x->function);
    } else {
        fprintf(out, "0x%" PRIx64 "  %s ", x->subject.value, x->subject.kind);
        print_value(out, &x->subject);
        fputc('\n', out);
    }
    for (size_t i = 0; i < x->incoming_count + x->outgoing_count; i++) {
        bool is_incoming = i < x->incoming_count;
        const DecantReference *r = is_incoming ? x->incoming[i] : x->outgoing[i - x->incoming_count];
        fprintf(out, "    %s 0x%-8" PRIx64 " %-8s", is_incoming ? "<-" : "->", r->from, r->kind);
        print_value(out, is_incoming ? &(DecantValue){r->from, "data", r->from_name} : &r->to);
        fputc('\n', out);
    }
}

/* Graphviz. A label takes character entities, which leaves nothing that could end it. */

static void print_label(FILE *out, const char *text) {
    fputs("label=\"", out);
    for (size_t left = strlen(text), step; left; text += step, left -= step) {
        step = decant_printable(text, left);
        if (step && !strchr("\"\\&<>", *text)) {
            fwrite(text, 1, step, out);
            continue;
        }
        fprintf(out, "&#%d;", step && *text != '\\' ? *text : '?');
        step = 1;
    }
    fputc('"', out);
}

static void print_dot(FILE *out, const DecantNode *nodes, size_t count) {
    fputs("digraph calls {\n    node [shape=box];\n", out);
    for (const DecantNode *node = nodes; node < nodes + count; node++) {
        fprintf(out, "    f%" PRIx64 " [", node->address);
        print_label(out, node->name);
        fprintf(out, "%s%s];\n", node->module ? "" : ", shape=ellipse", node->is_reachable ? "" : ", style=dashed");
        for (size_t i = 0; i < node->callees.count; i++)
            fprintf(out, "    f%" PRIx64 " -> f%" PRIx64 ";\n", node->address, node->callees.nodes[i]->address);
    }
    fputs("}\n", out);
}

static DecantStatus callgraph(Decant *decant, const Call *call, FILE *out) {
    const DecantNode *nodes;
    size_t count;
    DecantStatus status = decant_callgraph(decant, &nodes, &count);
    if (status != DECANT_OK) return status;
    if (given(call, &json_option)) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++) json_add(list, node_json(&nodes[i]));
        json_print_and_free(out, json_pack("{so}", "functions", list));
    } else if (given(call, &dot_option)) {
        print_dot(out, nodes, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            print_summary(out, &nodes[i]);
            print_data_used(out, &nodes[i]);
        }
    }
    return DECANT_OK;
}

static int start_callgraph(const Call *call, FILE *out) {
    if (given(call, &json_option) && given(call, &dot_option))
        wrong_call(call->command, "give --json or --dot, not both");
    return input_run(call, call->operand_count, callgraph, out);
}

static DecantStatus xrefs(Decant *decant, const Call *call, FILE *out) {
    const DecantXrefs *found;
    size_t count;
    DecantStatus status = decant_xrefs(decant, call->operands[call->operand_count - 1], &found, &count);
    if (status != DECANT_OK) return status;
    if (given(call, &json_option)) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++) json_add(list, xrefs_json(&found[i]));
        json_print_and_free(out, json_pack("{so}", "xrefs", list));
    } else {
        for (size_t i = 0; i < count; i++) print_xrefs(out, &found[i]);
    }
    return DECANT_OK;
}

static int start_xrefs(const Call *call, FILE *out) { return input_run(call, call->operand_count - 1, xrefs, out); }

const Command callgraph_command = {
    .name = "callgraph",
    .summary = "Show each function's summary, callers, callees and data",
    .operands = "FILE...",
    .options = OPTIONS(&json_option, &dot_option, PROGRAM_OPTIONS),
    .examples = "  decant callgraph /usr/bin/yes\n"
                "  decant callgraph /usr/bin/yes --dot -o yes.dot\n",
    .start = start_callgraph,
};

const Command xrefs_command = {
    .name = "xrefs",
    .summary = "Show what refers to a function, a variable or a string, and what it refers to",
    .operands = "FILE... NAME|ADDRESS|STRING",
    .options = OPTIONS(&json_option, PROGRAM_OPTIONS),
    .examples = "  decant xrefs /usr/bin/yes main\n"
                "  decant xrefs /usr/bin/yes standard --json\n",
    .start = start_xrefs,
};
