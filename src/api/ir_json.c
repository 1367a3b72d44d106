/* The IR as JSON, for other tools. docs/ir.md describes the form. */
#include "api/matching.h"
#include "base/text.h"
#include "ir/text_form.h"
#include "ir/walk.h"
#include "match/referent.h"

#include <inttypes.h>

typedef struct {
    Text out;
    const Program *program;
    uint32_t function;
    DecantStage stage;
    const Func *f;
    uint32_t *id_of; /* for each node, its place in `nodes` plus one */
    StatementVec nodes;
    PureWalk walk;
} Writer;

/* Each byte stands for the character with that number. */
static void write_text(Text *out, const char *key, const char *text, size_t length) {
    text_format(out, ", \"%s\": \"", key);
    for (const unsigned char *c = (const unsigned char *)text; length--; c++)
        text_format(out, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    text_char(out, '"');
}

static void write_list(Writer *w, const char *key, const uint32_t *items, uint32_t count, bool are_nodes) {
    text_format(&w->out, ", \"%s\": [", key);
    for (uint32_t i = 0; i < count; i++)
        text_format(&w->out, i ? ", %u" : "%u", are_nodes ? w->id_of[items[i]] - 1 : items[i]);
    text_char(&w->out, ']');
}

static const Ref *inputs_of(const Func *f, Ref r, uint32_t *count) {
    const Ref *operands = ir_operands(f, r, count);
    bool lacks_target = ir_op(f, r) == OP_CALL && ir_call_of(f, r)->intrinsic;
    *count -= lacks_target;
    return operands + lacks_target;
}

static void number(Writer *w, Statement node) {
    VEC_PUSH(w->out.arena, &w->nodes, node);
    w->id_of[node.node] = w->nodes.count;
}

static void number_needed(Writer *w, const Ref *roots, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const RefVec *found = walk_pure(&w->walk, roots[i]);
        VEC_EACH (r, found) number(w, (Statement){*r});
    }
}

static void number_inputs(Writer *w, Ref r) {
    uint32_t count;
    const Ref *inputs = inputs_of(w->f, r, &count);
    number_needed(w, inputs, count);
}

static void number_nodes(Writer *w) {
    const uint32_t *order = walk_blocks(w->out.arena, w->f);
    for (uint32_t i = 0; i < w->f->blocks.count; i++) {
        const Block *block = &w->f->blocks.at[order[i]];
        VEC_EACH (phi, &block->phis) number(w, (Statement){*phi});
        VEC_EACH (statement, &block->statements) {
            number_inputs(w, statement->node);
            number(w, *statement);
        }
        number_needed(w, block->values.at, block->values.count);
    }
    VEC_EACH (block, &w->f->blocks)
        VEC_EACH (phi, &block->phis) number_inputs(w, *phi);
}

static void write_referent(Writer *w, Ref r) {
    Referent referent = referent_at(w->program, ir_anchor(w->f, r), ir_offset(w->f, r));
    text_format(&w->out, ", \"address\": \"0x%" PRIx64 "\"", ir_address(w->f, r));
    if (referent.text)
        write_text(&w->out, referent.kind == REFERS_TO_IMPORT ? "import" : "string", referent.text, referent.size);
    if (referent.kind == REFERS_TO_FUNCTION)
        text_format(&w->out, ", \"function\": \"0x%" PRIx64 "\"", referent.address);
}

static void write_node(Writer *w, Statement node) {
    Text *out = &w->out;
    Node n = ir_node(w->f, node.node);
    uint32_t count;
    const Ref *inputs = inputs_of(w->f, node.node, &count);
    text_format(out, "{\"op\": \"%s\", \"bits\": %u", op_info[n.op].name, n.bits);
    if (n.lane) text_format(out, ", \"lane\": %u", n.lane);
    write_list(w, "inputs", inputs, count, true);
    if (n.op == OP_CONST)
        text_format(out, ", \"value\": \"0x%" PRIx64 "\"", ir_value(w->f, node.node));
    else if (n.op == OP_ADDR)
        write_referent(w, node.node);
    else if (is_leaf(n.op) || takes_number(n.op))
        text_format(out, ", \"number\": %d", (int32_t)n.in[is_leaf(n.op) ? 0 : 2]);
    const Intrinsic *intrinsic = n.op == OP_CALL ? ir_call_of(w->f, node.node)->intrinsic : NULL;
    const char *name = !intrinsic ? NULL : intrinsic->name ? intrinsic->name : intrinsic->assembly;
    if (name) write_text(out, "intrinsic", name, strlen(name));
    if (node.origin) text_format(out, ", \"origin\": \"0x%" PRIx64 "\"", w->f->base + node.origin);
    text_char(out, '}');
}

static void write_block(Writer *w, const Block *block) {
    RefVec statements = {0};
    VEC_EACH (statement, &block->statements) VEC_PUSH(w->out.arena, &statements, statement->node);
    text_format(&w->out, "{\"exit\": \"%s\"", exit_words[block->exit]);
    write_list(w, "predecessors", block->preds.at, block->preds.count, false);
    write_list(w, "successors", block->succs.at, block->succs.count, false);
    write_list(w, "phis", block->phis.at, block->phis.count, true);
    write_list(w, "statements", statements.at, statements.count, true);
    write_list(w, "values", block->values.at, block->values.count, true);
    VEC_EACH (option, &block->cases)
        text_format(&w->out, "%s{\"value\": \"0x%" PRIx64 "\", \"block\": %u}",
                    option == block->cases.at ? ", \"cases\": [" : ", ", option->value, option->target);
    text_add(&w->out, block->cases.count ? "]}" : "}");
}

static void write_code(void *writer) {
    Writer *w = writer;
    Arena *a = w->out.arena;
    FactReader facts = {&w->program->facts, a};
    w->f = program_lift(w->program, a, &facts, w->function, w->stage);
    w->id_of = NEW(a, uint32_t, w->f->nodes.count);
    w->walk = walk_start(a, w->f);
    number_nodes(w);
    text_add(&w->out, ",\n \"nodes\": [");
    VEC_EACH (node, &w->nodes) {
        text_add(&w->out, node == w->nodes.at ? "\n  " : ",\n  ");
        write_node(w, *node);
    }
    text_add(&w->out, "],\n \"blocks\": [");
    VEC_EACH (block, &w->f->blocks) {
        text_add(&w->out, block == w->f->blocks.at ? "\n  " : ",\n  ");
        write_block(w, block);
    }
    text_char(&w->out, ']');
}

typedef struct {
    Decant *decant;
    DecantSelection selection;
    DecantStage stage;
    DecantWriter writer;
} Request;

static void put(const Request *r, const char *text) { r->writer.write(r->writer.context, text, strlen(text)); }

static void write_functions(void *request) {
    const Request *r = request;
    U32Vec selected = selection_indices(r->decant, r->selection);
    const Program *p = handle_whole(r->decant, DEPTH_LINKED);
    Arena *arena = &p->pool.workers[0].scratch;
    put(r, "{\"functions\": [");
    VEC_EACH (function, &selected) {
        arena_reset(arena);
        Writer w = {{arena}, p, *function, r->stage};
        Err err = err_try(write_code, &w);
        DecantFunction listed = function_listed(p, *function);
        Text heading = {&r->decant->scratch};
        text_format(&heading, "%s\n{\"address\": \"0x%" PRIx64 "\"", function == selected.at ? "" : ",",
                    listed.address);
        write_text(&heading, "name", listed.name, strlen(listed.name));
        if (err.code) write_text(&heading, "failure", err.what, strlen(err.what));
        put(r, text_string(&heading));
        if (!err.code) r->writer.write(r->writer.context, w.out.at, w.out.count);
        put(r, "}");
    }
    put(r, "]}\n");
}

DecantStatus decant_ir_json(Decant *decant, DecantSelection selection, DecantStage stage, DecantWriter writer) {
    Request r = {decant, selection, stage, writer};
    return handle_call(decant, write_functions, &r);
}
