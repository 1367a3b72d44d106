/* statements.c: each block's steps as C statements, with the copies that stand for phis. */
#include "cgen/print.h"
#include "cgen/remarks.h"

/* One of the assignments that an edge makes all at once. */
typedef struct {
    CVariable *target;
    CExpr *value;
    uint32_t readers; /* mentions of the target in the other copies that are still to be made */
    bool is_done;
} Copy;

typedef struct {
    Generator *g;
    CBlock *out;
    VEC(Copy) copies;
    U32Vec copy_of; /* variable -> the pending copy into it + 1 */
    U32Vec ready;
} Writer;

static void add_expression(Writer *w, CExpr *e) {
    Generator *g = w->g;
    VEC_PUSH(g->arena, &w->out->statements, make_statement(&g->make, STMT_EXPRESSION, e, g->steps.at[g->step].origin));
}

static void add_assignment(Writer *w, CVariable *target, CExpr *value) {
    if (target->type->size == 1 && target->type->is_signed) helper_spell_character(&w->g->make, value);
    add_expression(w, make_assignment(&w->g->make, make_variable(&w->g->make, target), value));
}

/* An update of a narrow cell reads it as unsigned, and is written as `x |= y` only if it stores it so too. */
static const CType *stored_type(Generator *g, Node store) {
    Node value = ir_node(g->f, store.in[1]);
    bool is_bitwise = value.op >= OP_AND && value.op <= OP_XOR;
    if (value.bits > 64 || (!is_bitwise && value.op != OP_ADD && value.op != OP_SUB))
        return g->values[store.in[1]].type;
    for (unsigned i = 0; i < 2; i++) {
        if (!is_inline(g, value.in[i], OP_LOAD) || ir_input(g->f, value.in[i], 0) != store.in[0]) continue;
        bool is_unsigned = value.bits == 8 || (value.bits == 16 && is_bitwise);
        return is_unsigned ? type_integer(&g->make, value.bits, false) : g->values[value.in[i]].type;
    }
    return g->values[store.in[1]].type;
}

/* `*(short *)s = 0x3d2b` is two characters. NULL unless the place is a cast of a pointer to them. */
static CExpr *stored_text(Generator *g, const CExpr *place, Ref value) {
    Maker *m = &g->make;
    unsigned size = ir_bits(g->f, value) / 8, length = 0;
    if (!ir_is_const(g->f, value) || (size != 2 && size != 4) || place->op != C_DEREFERENCE) return NULL;
    CExpr *to = place->a->kind == EXPR_CAST && !place->type->is_volatile ? place->a->a : NULL;
    if (!to || to->kind == EXPR_CAST || !type_is_pointer(to->type) ||
        !type_same(to->type->target, type_integer(m, 8, true)))
        return NULL;
    uint8_t bytes[4];
    uint64_t rest = ir_value(g->f, value);
    for (; ((uint8_t)rest >= ' ' && (uint8_t)rest <= '~') || (uint8_t)rest == '\n'; rest >>= 8)
        bytes[length++] = (uint8_t)rest;
    bool may_be_field =
        to->kind == EXPR_MEMBER || (to->kind == EXPR_BINARY && to->b->kind == EXPR_INTEGER && to->op == C_ADD);
    if (rest || length + 1 < size || (length < 2 && may_be_field)) return NULL;
    Text text = {g->arena};
    print_string_literal(&text, bytes, length);
    CExpr *call = make_call(m, length < size ? "__builtin_strcpy" : "__builtin_memcpy", to->type, to,
                            make_text(m, text_string(&text), to->type));
    if (length == size) VEC_PUSH(g->arena, &call->arguments, make_number(m, size));
    return call;
}

static void write_store(Writer *w, Ref r) {
    Generator *g = w->g;
    Node n = ir_node(g->f, r);
    Maker *m = &g->make;
    Ref stored = n.in[1];
    const CType *type = stored_type(g, n);
    if (g->values[r].keeps_padding) {
        CExpr *pointer = value_for(g, n.in[0], type_pointer(m, ctype_void()));
        add_expression(w, helper_store_extended(m, pointer, value_for(g, stored, type)));
        return;
    }
    CExprVec parts = joined_stores_split(g, r);
    VEC_EACH (part, &parts) add_expression(w, *part);
    if (parts.count) return;
    CExpr *place = memory_place(g, n.in[0], type, true);
    CExpr *text = stored_text(g, place, stored);
    if (text) {
        add_expression(w, text);
        return;
    }
    CExpr *value = value_for(g, stored, place->type);
    helper_name_error(m, place, value);
    if (place->type->size == 1 && (place->kind == EXPR_INDEX || place->kind == EXPR_UNARY))
        helper_spell_character(m, value);
    add_expression(w, make_assignment(m, place, value));
}

static void write_assembly(Writer *w, Ref call, CVariable *variable) {
    Generator *g = w->g;
    CStmt *statement = call_assembly(g, call);
    g->has_assembly = true;
    VEC_PUSH(g->arena, &w->out->statements, statement);
    CExpr *result = statement->assembly->outputs.count == 1 ? statement->assembly->outputs.at[0].value : NULL;
    if (!variable || !result || result->variable == variable) return;
    CExpr *value = make_variable(&g->make, result->variable);
    add_assignment(w, variable, convert_for(&g->make, value, ir_bits(g->f, call), variable->type));
}

static void write_step(Writer *w, Ref r) {
    Generator *g = w->g;
    Node n = ir_node(g->f, r);
    CVariable *variable = g->values[r].uses ? web_of(g, r)->variable : NULL;
    const Intrinsic *intrinsic = n.op == OP_CALL ? ir_call_of(g->f, r)->intrinsic : NULL;
    if (n.op == OP_STORE)
        write_store(w, r);
    else if (intrinsic && intrinsic->assembly)
        write_assembly(w, r, variable);
    else if (variable)
        add_assignment(w, variable,
                       convert_for(&g->make, value_definition(g, r, variable->type), n.bits, variable->type));
    else if (n.op == OP_CALL)
        add_expression(w, call_expression(g, r));
    else /* it may trap, so it must be computed */
        add_assignment(w, locals_add(g, type_qualified(&g->make, g->values[r].type, false, true), "unused"),
                       convert_for(&g->make, value_definition(g, r, NULL), n.bits, g->values[r].type));
}

static void count_readers(Writer *w, const CExpr *e, const Copy *reader, int change) {
    if (!e) return;
    uint32_t index = e->kind == EXPR_VARIABLE ? w->copy_of.at[e->variable->index] : 0;
    if (index && &w->copies.at[index - 1] != reader) {
        w->copies.at[index - 1].readers += (uint32_t)change;
        if (!w->copies.at[index - 1].readers) VEC_PUSH(w->g->arena, &w->ready, index - 1);
    }
    count_readers(w, e->a, reader, change);
    count_readers(w, e->b, reader, change);
    count_readers(w, e->c, reader, change);
    VEC_EACH (argument, &e->arguments) count_readers(w, *argument, reader, change);
}

static void cover_variables(Writer *w) {
    while (w->copy_of.count < w->g->body.variables.count) VEC_PUSH(w->g->arena, &w->copy_of, 0);
}

/* Orders the copies so that none overwrites what another still reads, and breaks each cycle with a temporary. */
static void sequence_copies(Writer *w) {
    Generator *g = w->g;
    if (!w->copies.count) return;
    cover_variables(w);
    REQUIRE(w->copy_of.at);
    w->ready.count = 0;
    for (uint32_t i = 0; i < w->copies.count; i++) w->copy_of.at[w->copies.at[i].target->index] = i + 1;
    VEC_EACH (copy, &w->copies) count_readers(w, copy->value, copy, 1);
    for (uint32_t i = 0; i < w->copies.count; i++)
        if (!w->copies.at[i].readers) VEC_PUSH(g->arena, &w->ready, i);
    for (uint32_t done = 0, stuck = 0; done < w->copies.count;) {
        Copy *copy = &w->copies.at[done < w->ready.count ? w->ready.at[done++] : stuck++];
        if (copy->is_done) continue;
        count_readers(w, copy->value, copy, -1);
        if (copy->readers) {
            CVariable *temporary = locals_add(g, copy->target->type, "tmp");
            cover_variables(w);
            add_assignment(w, temporary, copy->value);
            copy->value = make_variable(&g->make, temporary);
        } else {
            add_assignment(w, copy->target, copy->value);
            w->copy_of.at[copy->target->index] = 0;
            copy->is_done = true;
        }
    }
}

static void write_copies(Writer *w, const Block *to, uint32_t edge) {
    Generator *g = w->g;
    w->copies.count = 0;
    VEC_EACH (phi, &to->phis) {
        Ref operand = g->f->pool.at[ir_input(g->f, *phi, 0) + edge];
        if (ir_op(g->f, operand) == OP_UNDEF) continue;
        CVariable *target = web_of(g, *phi)->variable;
        CExpr *value = value_for(g, operand, target->type);
        if (value->kind != EXPR_VARIABLE || value->variable != target)
            VEC_PUSH(g->arena, &w->copies, (Copy){target, value});
    }
    sequence_copies(w);
}

static CExpr *returned_value(Generator *g, const Block *block) {
    const CType *type = g->body.type->target;
    if (block->values.count < 2) return block->values.count ? value_for(g, block->values.at[0], type) : NULL;
    CExpr *all = make_node(&g->make, (CExpr){EXPR_COMPOUND, .type = type});
    for (uint32_t i = 0; i < block->values.count; i++)
        VEC_PUSH(g->arena, &all->arguments, value_for(g, block->values.at[i], type->members[i].type));
    return all;
}

/* The cases take over an offset that was subtracted to index a table. Only their values get here, so extensions and
 * truncations do not matter as long as the cases stay distinct. */
static void write_switch(Writer *w, const Block *block) {
    Generator *g = w->g;
    Ref r = block->values.at[0];
    uint64_t addend = 0, highest = block->cases.count ? VEC_LAST(&block->cases).value : 0;
    while (is_inline(g, r, OP_ZEXT) && highest <= bits_mask(ir_bits(g->f, ir_input(g->f, r, 0))))
        r = ir_input(g->f, r, 0);
    if (is_inline(g, r, OP_ADD) && ir_is_const(g->f, ir_input(g->f, r, 1))) {
        addend = ir_value(g->f, ir_input(g->f, r, 1));
        r = ir_input(g->f, r, 0);
    }
    unsigned bits = ir_bits(g->f, r);
    CExpr *value = value_integer(g, r);
    bool is_signed = bits > 1 && !convert_fits(value, bits, false);
    if (is_signed && !convert_fits(value, bits, true))
        value = make_cast(&g->make, type_integer(&g->make, bits, true), value);
    w->out->value = value;
    VEC_EACH (entry, &block->cases) {
        uint64_t number = (entry->value - addend) & bits_mask(bits);
        if (is_signed) number = (uint64_t)sign_extend(number, bits);
        VEC_PUSH(g->arena, &w->out->cases, (CCase){number, g->loops.position[entry->target]});
    }
    if (type_promoted(&g->make, value->type)->size * 8 < bits)
        w->out->value = make_cast(&g->make, type_integer(&g->make, bits, is_signed), value);
}

static void write_exit(Writer *w, const Block *block, uint32_t edge) {
    static const CLeave leaves[] = {[EXIT_STOP] = LEAVE_STOP,
                                    [EXIT_JUMP] = LEAVE_JUMP,
                                    [EXIT_BRANCH] = LEAVE_BRANCH,
                                    [EXIT_SWITCH] = LEAVE_SWITCH,
                                    [EXIT_RETURN] = LEAVE_RETURN};
    Generator *g = w->g;
    w->out->leave = leaves[block->exit];
    VEC_EACH (succ, &block->succs) VEC_PUSH(g->arena, &w->out->succs, g->loops.position[*succ]);
    Ref last = block->statements.count ? VEC_LAST(&block->statements).node : 0;
    switch (block->exit) {
    case EXIT_JUMP: write_copies(w, &g->f->blocks.at[block->succs.at[0]], edge); break;
    case EXIT_BRANCH: w->out->value = integer_condition(g, block->values.at[0], false); break;
    case EXIT_SWITCH: write_switch(w, block); break;
    case EXIT_RETURN: w->out->value = returned_value(g, block); break;
    case EXIT_STOP:
        if (ir_op(g->f, last) != OP_CALL || !call_is_declared_final(g, last))
            add_expression(w, make_call(&g->make, "__builtin_unreachable", ctype_void(), NULL, NULL));
        VEC_LAST(&w->out->statements)->is_final = true;
    }
}

/* For each step, the first warning that belongs before it + 1; `next` chains the others. */
static uint32_t *place_warnings(Generator *g, uint32_t *next) {
    uint32_t *first = NEW(g->arena, uint32_t, g->steps.count);
    Map step_at = {0};
    for (uint32_t step = g->steps.count; g->f->warnings.count && step-- > 0;)
        map_put(g->arena, &step_at, g->steps.at[step].origin, step + 1);
    for (uint32_t i = g->f->warnings.count; i-- > 0;) {
        enum { SEARCHED_BYTES = 64 };
        uint32_t step = 0;
        for (uint32_t ahead = 0; !step && ahead < SEARCHED_BYTES; ahead++)
            step = map_get(&step_at, g->f->warnings.at[i].origin + ahead);
        step -= step != 0;
        next[i] = first[step];
        first[step] = i + 1;
    }
    return first;
}

static void write_warning(Writer *w, const Warning *warning) {
    Generator *g = w->g;
    CStmt *comment = make_statement(&g->make, STMT_COMMENT, NULL, warning->origin);
    comment->text = remarks_text(g, warning);
    VEC_PUSH(g->arena, &w->out->statements, comment);
}

void statements_add_to_prologue(Generator *g, CExpr *e) {
    VEC_PUSH(g->arena, &g->prologue, make_statement(&g->make, STMT_EXPRESSION, e, g->f->blocks.at[0].origin));
}

CGraph statements_write(Generator *g) {
    const Func *f = g->f;
    CGraph graph = {NEW(g->arena, CBlock, g->loops.count), g->loops.count, g->loops.count};

    uint32_t *edge_of = NEW(g->arena, uint32_t, f->blocks.count),
             *next_warning = NEW(g->arena, uint32_t, f->warnings.count);
    VEC_EACH (block, &f->blocks)
        for (uint32_t i = 0; i < block->preds.count; i++) edge_of[block->preds.at[i]] = i;
    const uint32_t *first_warning = place_warnings(g, next_warning);
    Writer w = {g};
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->block = g->loops.order[i];
        const Block *block = &f->blocks.at[b];
        w.out = &graph.at[i];
        w.out->origin = block->origin;
        w.out->leave_origin = block->exit_origin;
        for (uint32_t step = g->ranges[b].first; step <= g->ranges[b].last; step++) {
            g->step = step;
            g->make.origin = g->steps.at[step].origin;
            for (uint32_t k = first_warning[step]; k; k = next_warning[k - 1])
                write_warning(&w, &f->warnings.at[k - 1]);
            if (g->steps.at[step].node) write_step(&w, g->steps.at[step].node);
        }
        write_exit(&w, block, edge_of[b]);
        w.out->closes_loop = block->exit == EXIT_JUMP && is_back_edge(g, b, block->succs.at[0]);
        increments_merge(&g->make, w.out);
    }
    VEC_EACH (statement, &graph.at[0].statements) VEC_PUSH(g->arena, &g->prologue, *statement);
    graph.at[0].statements = g->prologue;
    g->make.origin = 0;
    temporaries_remove(g, &graph);
    assignments_hoist(g, &graph);
    return graph;
}
