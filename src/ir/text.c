#include "ir/text.h"

#include "ir/text_form.h"
#include "ir/walk.h"

#include <inttypes.h>

const char *const exit_words[] = {"stop", "jump", "branch", "switch", "return"};
const char *const warning_words[] = {"unknown_instruction", "unresolved_jump", "uncertain", "comment"};

enum { LARGEST_DECIMAL = 4096, ORIGIN_COLUMN = 60 };

typedef struct {
    Text *out;
    const Func *f;
    PureWalk walk;
    StatementVec *lines; /* for each block: its phis, statements and the pure nodes first used there */
    RefVec *sent;        /* for each block: what it gives to the phis of its successors */
    uint32_t *names, name_count;
    uint32_t line_start;
} Printer;

static void add_line(Printer *p, uint32_t block, Statement line) {
    if (ir_op(p->f, line.node) != OP_STORE) p->names[line.node] = ++p->name_count;
    VEC_PUSH(p->out->arena, &p->lines[block], line);
}

static void add_needed(Printer *p, uint32_t block, const Ref *roots, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const RefVec *found = walk_pure(&p->walk, roots[i]);
        VEC_EACH (r, found)
            if (!is_leaf(ir_op(p->f, *r))) add_line(p, block, (Statement){*r});
    }
}

static void collect_phi_operands(Printer *p, const Block *block) {
    VEC_EACH (phi, &block->phis) {
        uint32_t count;
        const Ref *operands = ir_operands(p->f, *phi, &count);
        for (uint32_t i = 0; i < MIN(count, block->preds.count); i++)
            VEC_PUSH(p->out->arena, &p->sent[block->preds.at[i]], operands[i]);
    }
}

static void lay_out(Printer *p, uint32_t b) {
    const Block *block = &p->f->blocks.at[b];
    VEC_EACH (phi, &block->phis) add_line(p, b, (Statement){*phi});
    VEC_EACH (statement, &block->statements) {
        uint32_t count;
        const Ref *operands = ir_operands(p->f, statement->node, &count);
        add_needed(p, b, operands, count);
        add_line(p, b, *statement);
    }
    add_needed(p, b, p->sent[b].at, p->sent[b].count);
    add_needed(p, b, block->values.at, block->values.count);
}

static void print_constant(Text *out, uint64_t value, unsigned bits) {
    int64_t number = sign_extend(value, bits);
    if (bits > 1 && bits <= 64 && number < 0 && number >= -LARGEST_DECIMAL)
        text_format(out, "%" PRId64, number);
    else
        text_format(out, value <= LARGEST_DECIMAL ? "%" PRIu64 : "%#" PRIx64, value);
}

static void print_quoted(Text *out, const char *string) {
    text_add(out, " \"");
    for (const char *c = string ? string : ""; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            text_format(out, "\\%02x", (unsigned char)*c);
        else
            text_char(out, *c);
    }
    text_char(out, '"');
}

static void print_operand(Printer *p, Ref r, unsigned usual_bits) {
    Node n = ir_node(p->f, r);
    if (!is_leaf(n.op)) {
        text_format(p->out, "%%%u", p->names[r]);
        return;
    }
    if (n.op == OP_CONST) {
        print_constant(p->out, ir_value(p->f, r), n.bits);
    } else if (n.op == OP_ADDR) {
        text_format(p->out, "addr(%#" PRIx64, ir_anchor(p->f, r));
        text_format(p->out, ir_offset(p->f, r) ? ", %d)" : ")", ir_offset(p->f, r));
    } else {
        text_add(p->out, op_info[n.op].name);
        if (n.in[0] || (n.op != OP_UNDEF && n.op != OP_REST)) text_format(p->out, "(%d)", (int32_t)n.in[0]);
    }
    if (n.op != OP_CONST) usual_bits = is_pointer_leaf(n.op) ? 8 * p->f->word : 0;
    if (n.bits != usual_bits) text_format(p->out, ":%u", n.bits);
}

static void end_line(Printer *p, Origin origin) {
    if (origin) {
        int room = ORIGIN_COLUMN - (int)(p->out->count - p->line_start);
        text_format(p->out, "%*s@%#" PRIx64, MAX(room, 1), "", p->f->base + origin);
    }
    text_char(p->out, '\n');
    p->line_start = p->out->count;
}

static void print_call_kind(Text *out, const Call *call) {
    if (call->is_tail) text_add(out, " tail");
    const Intrinsic *intrinsic = call->intrinsic;
    if (!intrinsic) return;
    print_quoted(out, intrinsic->name ? intrinsic->name : intrinsic->assembly);
    if (intrinsic->reads_memory) text_add(out, " reads_memory");
    if (intrinsic->has_effects) text_add(out, " has_effects");
    if (intrinsic->no_return) text_add(out, " no_return");
}

static void print_line(Printer *p, Statement line) {
    Node n = ir_node(p->f, line.node);
    text_add(p->out, "    ");
    if (n.op != OP_STORE) text_format(p->out, n.bits ? "%%%u:%u = " : "%%%u = ", p->names[line.node], n.bits);
    text_format(p->out, n.lane ? "%s.%u" : "%s", op_info[n.op].name, n.lane);
    if (n.op == OP_CALL) print_call_kind(p->out, ir_call_of(p->f, line.node));
    uint32_t count;
    const Ref *operands = ir_operands(p->f, line.node, &count);
    uint32_t first = n.op == OP_CALL && ir_call_of(p->f, line.node)->intrinsic;
    for (uint32_t i = first; i < count; i++) {
        text_add(p->out, i == first ? " " : ", ");
        print_operand(p, operands[i], implied_bits(p->f, n, i));
    }
    if (takes_number(n.op)) text_format(p->out, ", %u", n.in[2]);
    end_line(p, line.origin);
}

static void print_exit(Printer *p, const Block *block) {
    text_format(p->out, "    %s", exit_words[block->exit]);
    const char *separator = " ";
    VEC_EACH (value, &block->values) {
        text_add(p->out, separator);
        print_operand(p, *value, 0);
        separator = ", ";
    }
    if (block->exit == EXIT_SWITCH) {
        VEC_EACH (option, &block->cases) {
            text_add(p->out, separator);
            print_constant(p->out, option->value, 64);
            text_format(p->out, ": b%u", option->target);
        }
    } else {
        for (uint32_t i = 0; i < block->succs.count; i++)
            text_format(p->out, "%sb%u", i ? ", " : separator, block->succs.at[i]);
    }
    end_line(p, block->exit_origin);
}

static void print_heading(Printer *p) {
    const Func *f = p->f;
    text_format(p->out, "function %#" PRIx64 " word %u", f->address, f->word);
    if (f->base) text_format(p->out, " base %#" PRIx64, f->base);
    if (f->frame_alignment != 16) text_format(p->out, " alignment %u", f->frame_alignment);
    if (f->returns_twice) text_add(p->out, " returns_twice");
    end_line(p, 0);
    VEC_EACH (object, &f->frame) {
        text_format(p->out, "object %d size %u", object->offset, object->size);
        end_line(p, 0);
    }
    VEC_EACH (warning, &f->warnings) {
        text_format(p->out, "warning %s", warning_words[warning->kind]);
        print_quoted(p->out, warning->text);
        end_line(p, warning->origin);
    }
}

void ir_print(Text *out, const Func *f) {
    Arena *a = out->arena;
    uint32_t count = f->blocks.count, *order = walk_blocks(a, f);
    Printer p = {
        out, f, walk_start(a, f), NEW(a, StatementVec, count), NEW(a, RefVec, count), NEW(a, uint32_t, f->nodes.count)};
    for (uint32_t i = 0; i < count; i++) collect_phi_operands(&p, &f->blocks.at[order[i]]);
    for (uint32_t i = 0; i < count; i++) lay_out(&p, order[i]);
    print_heading(&p);
    for (uint32_t i = 0; i < count; i++) {
        const Block *block = &f->blocks.at[order[i]];
        text_format(out, "b%u:", order[i]);
        for (uint32_t k = 0; k < block->preds.count; k++)
            text_format(out, k ? ", b%u" : " from b%u", block->preds.at[k]);
        end_line(&p, block->origin);
        VEC_EACH (line, &p.lines[order[i]]) print_line(&p, *line);
        print_exit(&p, block);
    }
}
