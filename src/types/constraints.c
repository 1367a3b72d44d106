/* Values that are copies of one another, or come from one field, get one variable. What is left are the fields, and
 * the links that may or may not join two types. */
#include "types/constraints.h"

#include "ir/fold.h"
#include "types/constants.h"
#include "types/evidence.h"
#include "x86/abi.h"

enum { FARTHEST = 1 << 20, DEEPEST_SUM = 6, MOST_ARGUMENT_SOURCES = 12, MOST_RESULT_SOURCES = 96 };

typedef struct {
    Ref parent;
    uint32_t variable;
    int32_t sign;
    uint8_t seen;
    bool is_real;     /* an instruction uses it: it does not merely lie in a register at a call or return */
    bool is_computed; /* with all of its bits, and not only stored again */
} NodeInfo;

/* The last two values that were tested and found to be zero. */
typedef struct {
    Ref values[2];
} Nulls;

typedef struct {
    const Func *f;
    const Facts *facts;
    const Abi *abi;
    const uint32_t *uses;
    NodeInfo *nodes;
    RefVec pending;
    TypeConstraints out;
    Map field_index;
    Map call_index;         /* callee -> its index in out.calls + 1 */
    Map passed;             /* hashes of the links of arguments and results so far */
    Nulls *nulls;           /* for each block */
    uint32_t block;         /* whose statements are being added */
    uint32_t *call_numbers; /* for each of f->calls, its index in out.calls + 1 */
} Gatherer;

int constraints_sign_of_operands(Op op) {
    switch (op) {
    case OP_SLT:
    case OP_SLE:
    case OP_SAR:
    case OP_SDIV:
    case OP_SREM:
    case OP_SEXT:
    case OP_ITOF: return 2;
    case OP_ULT:
    case OP_ULE:
    case OP_SHR:
    case OP_UDIV:
    case OP_UREM:
    case OP_ZEXT:
    case OP_EXTRACT: return -2;
    default: return 0;
    }
}

uint64_t constraints_common_divisor(uint64_t x, uint64_t y) {
    while (y) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

static bool is_literal(const Func *f, Ref r) {
    return ir_is_const(f, r) || ir_op(f, r) == OP_UNDEF || ir_op(f, r) == OP_GUARD;
}
static bool is_merge(const Func *f, Ref r) { return ir_op(f, r) == OP_PHI || ir_op(f, r) == OP_SELECT; }
static bool is_word(const Func *f, Ref r) { return ir_bits(f, r) == 8 * f->word; }
static bool is_probe(const Call *call) { return call->signature && call->signature->is_probe; }

/* A register is wider than most of what it holds. */
static Ref unwrapped(const Func *f, Ref r) {
    for (;;) {
        Node n = ir_node(f, r);
        Op inner = n.op == OP_TRUNC ? ir_op(f, n.in[0]) : OP_NONE;
        if (n.op != OP_ZEXT && inner != OP_PARAM && inner != OP_RESULT && inner != OP_PHI) return r;
        r = n.in[0];
    }
}

static NodeInfo *class_of(const Gatherer *g, Ref r) {
    r = unwrapped(g->f, r);
    while (g->nodes[r].parent) {
        Ref parent = g->nodes[r].parent, above = g->nodes[parent].parent;
        r = g->nodes[r].parent = above ? above : parent;
    }
    return &g->nodes[r];
}

static void join(const Gatherer *g, Ref x, Ref y) {
    NodeInfo *kept = class_of(g, x), *other = class_of(g, y);
    if (kept == other) return;
    other->parent = (Ref)(kept - g->nodes);
    kept->seen |= other->seen;
    kept->sign += other->sign;
}

static Nulls nulls_on_edge(const Gatherer *g, uint32_t from, uint32_t to) {
    const Block *block = &g->f->blocks.at[from];
    Node test = block->exit == EXIT_BRANCH ? ir_node(g->f, block->values.at[0]) : (Node){0};
    bool is_equal = (test.op == OP_EQ || test.op == OP_NE) && (test.op == OP_EQ) == (block->succs.at[0] == to);
    if (!is_equal || !ir_is(g->f, test.in[1], 0)) return g->nulls[from];
    return (Nulls){{unwrapped(g->f, test.in[0]), g->nulls[from].values[0]}};
}

/* A register that is known to hold zero serves as a zero of any type. */
static bool is_null(const Gatherer *g, Nulls nulls, Ref r) {
    r = nulls.values[0] ? unwrapped(g->f, r) : r;
    return r == nulls.values[0] || r == nulls.values[1];
}

static bool is_null_operand(const Gatherer *g, Ref merge, uint32_t index) {
    if (ir_op(g->f, merge) != OP_PHI) return false;
    uint32_t b = ir_input(g->f, merge, 2);
    return is_null(g, nulls_on_edge(g, g->f->blocks.at[b].preds.at[index], b), ir_phi_operands(g->f, merge)[index]);
}

static void find_nulls(Gatherer *g) {
    g->nulls = NEW(g->f->arena, Nulls, g->f->blocks.count);
    for (uint32_t b = 1; b < g->f->blocks.count; b++)
        if (g->f->blocks.at[b].preds.count == 1) g->nulls[b] = nulls_on_edge(g, g->f->blocks.at[b].preds.at[0], b);
}

static void make_real(Gatherer *g, Ref r) {
    if (g->nodes[r].is_real) return;
    g->nodes[r].is_real = true;
    VEC_PUSH(g->f->arena, &g->pending, r);
}

bool constraints_only_moves_bits(Op op) {
    return op == OP_SELECT || (op >= OP_TRUNC && op <= OP_SPLAT) || op == OP_RESULT;
}

static void find_real_nodes(Gatherer *g) {
    const Func *f = g->f;
    for (Ref r = 1; r < f->nodes.count; r++) {
        Op op = ir_op(f, r);
        if (g->uses[r] && op_info[op].inputs && op != OP_ZEXT && !constraints_only_moves_bits(op)) make_real(g, r);
    }
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements) make_real(g, statement->node);
        if (block->exit != EXIT_RETURN && block->values.count) make_real(g, block->values.at[0]);
    }
    while (g->pending.count) {
        Ref r = VEC_POP(&g->pending);
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        if (ir_op(f, r) == OP_CALL && is_probe(ir_call_of(f, r))) count = 1;
        for (uint32_t i = 0; i < count; i++)
            if (operands[i]) make_real(g, operands[i]);
    }
}

static bool is_sum(Node n) { return !n.lane && (n.op == OP_ADD || n.op == OP_SUB); }

static void note_operation(const Gatherer *g, Ref r) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    unsigned traits = op_info[n.op].traits;
    bool only_moves = constraints_only_moves_bits(n.op);
    bool keeps_pointer = is_sum(n) || n.op == OP_AND || n.op == OP_UMIN || n.op == OP_UMAX;
    if (n.op == OP_ITOF || (traits & FLOATING && !(traits & COMPARES) && n.op != OP_FTOI))
        class_of(g, r)->seen |= SEEN_FLOAT;
    else if (n.op == OP_ZEXT ? is_word(f, r) : !only_moves && !(keeps_pointer && is_word(f, r)))
        class_of(g, r)->seen |= SEEN_NUMBER;
    int sign = n.op == OP_ZEXT && ir_bits(f, n.in[0]) >= 32 ? 0 : constraints_sign_of_operands(n.op);
    bool is_shift = n.op >= OP_SHL && n.op <= OP_ROL, is_mask = n.op >= OP_AND && n.op <= OP_XOR && n.bits < 32;
    for (unsigned i = 0; i + is_shift < op_info[n.op].inputs; i++) {
        if (is_literal(f, n.in[i])) continue;
        NodeInfo *input = class_of(g, n.in[i]);
        g->nodes[n.in[i]].is_computed |= !is_mask && (!only_moves || n.op == OP_SELECT) && g->nodes[r].is_real;
        /* Compilers treat signed numbers as unsigned where they can, and seldom the other way round. */
        if (g->nodes[r].is_real) input->sign += sign > 0 && n.op != OP_SAR ? 4 * sign : sign;
        if (traits & FLOATING)
            input->seen |= SEEN_FLOAT;
        else if (n.op == OP_MUL || n.op == OP_SHL || sign > 0 || traits & MAY_TRAP)
            input->seen |= SEEN_NUMBER;
        bool is_bound = traits & COMPARES && ir_is_const(f, n.in[!i]) && ir_signed(f, n.in[!i]) > 0;
        if (is_bound) input->seen |= SEEN_NUMBER;
    }
}

static void note_merge(const Gatherer *g, Ref r) {
    uint32_t count;
    const Ref *operands = ir_operands(g->f, r, &count);
    for (uint32_t i = ir_op(g->f, r) == OP_SELECT; i < count; i++) {
        Ref source = operands[i];
        g->nodes[source].is_computed = true;
        if (ir_is_const(g->f, source) && ir_signed(g->f, source) > 0) class_of(g, r)->seen |= SEEN_NUMBER;
        if (is_literal(g->f, source) || is_null_operand(g, r, i)) continue;
        bool may_be_moved = is_sum(ir_node(g->f, source)) && is_word(g->f, source);
        if (!may_be_moved) join(g, r, source);
    }
}

static unsigned seen_in(const CType *type) {
    if (type->kind != CTYPE_POINTER) return type->kind == CTYPE_FLOAT ? SEEN_FLOAT : SEEN_NUMBER;
    return type->target->kind == CTYPE_VOID ? SEEN_POINTER | SEEN_UNTYPED : SEEN_POINTER;
}

static const Slot *result_slot(const Func *f, Ref result) {
    const Signature *signature = ir_call_of(f, ir_input(f, result, 0))->signature;
    return signature ? &signature->results[ir_input(f, result, 2)] : NULL;
}

static void note_call(const Gatherer *g, Ref r) {
    const Signature *signature = ir_call_of(g->f, r)->signature;
    uint32_t count;
    const Ref *operands = ir_operands(g->f, r, &count);
    if (!signature) return;
    if (ir_op(g->f, operands[0]) != OP_ADDR) class_of(g, operands[0])->seen |= SEEN_POINTER | SEEN_CALLED;
    for (uint32_t i = 0; i < count; i++) {
        const CType *type = i ? signature->params[i - 1].type : NULL;
        g->nodes[operands[i]].is_computed |= !i || type || signature->params[i - 1].deliberate;
        if (type && !is_literal(g->f, operands[i])) class_of(g, operands[i])->seen |= seen_in(type);
    }
}

static void note_node(const Gatherer *g, Ref r) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    int64_t offset;
    if (n.op == OP_LOAD || n.op == OP_STORE) {
        Ref base = ir_base(f, n.in[0], &offset);
        class_of(g, base)->seen |= SEEN_POINTER;
        if (n.op == OP_LOAD && n.bits < 8 * f->word) class_of(g, r)->seen |= n.bits < 32 ? SEEN_NUMBER : 0;
        g->nodes[base].is_computed = true;
    } else if (n.op == OP_ADDR || n.op == OP_FRAME || n.op == OP_TLS || n.op == OP_REST || n.op == OP_ALLOCA) {
        class_of(g, r)->seen |= SEEN_POINTER;
    } else if (n.op == OP_CALL) {
        note_call(g, r);
    } else if (n.op == OP_RESULT) {
        const Slot *slot = result_slot(f, r);
        if (slot && slot->type) class_of(g, r)->seen |= seen_in(slot->type);
    } else if (is_merge(f, r)) {
        if (g->nodes[r].is_real) note_merge(g, r);
    } else if (op_info[n.op].inputs) {
        note_operation(g, r);
    }
}

static bool seems_pointer(const Gatherer *g, Ref r) { return class_of(g, r)->seen & SEEN_POINTER; }
static bool seems_number(const Gatherer *g, Ref r) {
    return ir_is_const(g->f, r) || (class_of(g, r)->seen & (SEEN_POINTER | SEEN_NUMBER)) == SEEN_NUMBER;
}

/* Which input of a sum is the pointer, if there is one; 2 if that cannot be said. */
static unsigned base_input(const Gatherer *g, Node n) {
    if (n.op == OP_SUB) return seems_number(g, n.in[1]) ? 0 : 2;
    if (seems_pointer(g, n.in[0]) != seems_pointer(g, n.in[1])) return seems_pointer(g, n.in[1]);
    return seems_number(g, n.in[1]) ? 0 : seems_number(g, n.in[0]) ? 1 : 2;
}

static void add_to_term(const Func *f, TypeTerm *term, Ref addend, bool is_subtracted) {
    int64_t constant;
    Ref varying = ir_base(f, addend, &constant);
    if (ir_is_const(f, addend)) {
        constant = ir_signed(f, addend);
    } else {
        uint64_t factor = (uint64_t)sign_extend(fold_factor(f, varying), ir_bits(f, varying));
        factor = MIN(factor, -factor);
        term->scale = (uint32_t)constraints_common_divisor(term->scale, factor < FARTHEST ? factor : 1);
    }
    if (constant <= -FARTHEST || constant >= FARTHEST)
        term->scale = 1;
    else
        term->offset += (int32_t)(is_subtracted ? -constant : constant);
}

/* Gives the node that r is made from by adding numbers, and what is added in *term. */
static Ref peel(const Gatherer *g, Ref r, TypeTerm *term) {
    *term = (TypeTerm){0};
    for (unsigned depth = 0; depth < DEEPEST_SUM && is_word(g->f, r) && is_sum(ir_node(g->f, r)); depth++) {
        Node n = ir_node(g->f, r);
        unsigned base = base_input(g, n);
        if (base == 2) break;
        add_to_term(g->f, term, n.in[!base], n.op == OP_SUB);
        r = n.in[base];
    }
    return r;
}

/* Operands come before their users, so a sum of numbers is known as one by the time that it is added to more. */
static void note_sum(const Gatherer *g, Ref r) {
    Node n = ir_node(g->f, r);
    if (seems_number(g, n.in[0]) && seems_number(g, n.in[1])) class_of(g, r)->seen |= SEEN_NUMBER;
    if (n.op == OP_SUB && seems_pointer(g, n.in[1])) class_of(g, r)->seen |= SEEN_NUMBER;
    unsigned base = base_input(g, n);
    if (base == 2 || !seems_pointer(g, n.in[base])) return;
    class_of(g, r)->seen |= SEEN_POINTER;
    if (!ir_is_const(g->f, n.in[!base])) class_of(g, n.in[!base])->seen |= SEEN_NUMBER;
}

static uint64_t field_key(uint64_t owner, TypeTerm address, unsigned size) {
    return hash_mix(owner << 32 | (uint32_t)address.offset) + ((uint64_t)address.scale << 8 | size);
}

static void join_loads_of_one_field(const Gatherer *g) {
    const Func *f = g->f;
    Map first = {0};
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op != OP_LOAD && n.op != OP_STORE) continue;
            TypeTerm address;
            NodeInfo *owner = class_of(g, peel(g, n.in[0], &address));
            owner->seen |= SEEN_POINTER | SEEN_FOLLOWED;
            if (n.op == OP_STORE) continue;
            uint64_t key = field_key((uint64_t)(owner - g->nodes), address, n.bits / 8);
            Ref other = map_get(&first, key);
            if (other)
                join(g, other, statement->node);
            else
                map_put(f->arena, &first, key, statement->node);
        }
}

static uint32_t new_variable(Gatherer *g, TypeVariable variable) {
    VEC_PUSH(g->f->arena, &g->out.variables, variable);
    return g->out.variables.count - 1;
}

static uint32_t variable_of(Gatherer *g, Ref r) {
    NodeInfo *info = class_of(g, r);
    if (!info->variable)
        info->variable =
            new_variable(g, (TypeVariable){info->seen, (int16_t)MAX(MIN(info->sign, INT16_MAX), INT16_MIN)});
    return info->variable;
}

static TypeTerm term_of(Gatherer *g, Ref r) {
    TypeTerm term = {0};
    if (ir_is_const(g->f, r)) term.offset = (int32_t)MIN(ir_value(g->f, r), FARTHEST);
    if (is_literal(g->f, r)) return term;
    Ref base = seems_number(g, r) ? r : peel(g, r, &term);
    term.variable = variable_of(g, base);
    return term;
}

static void add_link(Gatherer *g, TypeLink link) { VEC_PUSH(g->f->arena, &g->out.links, link); }

static bool is_truth(const Func *f, Ref r) { return (f->known[r].zeros & 0xfe) == 0xfe; }

/* What a call leaves in any but the first result register is seldom a result, and has no type even then. */
static bool is_stray(const Gatherer *g, Ref r) {
    if (ir_op(g->f, r) != OP_RESULT || g->nodes[r].is_real) return false;
    const Call *call = ir_call_of(g->f, ir_input(g->f, r, 0));
    return is_probe(call) && result_slot(g->f, r)->reg != g->abi->results[RESULT_INTEGER].reg;
}

/* To pass the same again says nothing new. */
static void add_passing(Gatherer *g, TypeLink link) {
    uint64_t place = (uint64_t)link.other << 32 | (uint32_t)link.stack << 10 | link.reg << 2 |
                     (link.kind == LINK_ARGUMENT) << 1 | link.is_truth;
    uint64_t key = hash_mix(hash_mix(place) + field_key(link.value.variable, link.value, 0));
    uint32_t before = g->passed.count;
    map_put(g->f->arena, &g->passed, key, 1);
    if (g->passed.count > before) add_link(g, link);
}

/* A phi that no instruction uses may join anything, so each of its sources gets a link of its own. */
static void link_sources(Gatherer *g, TypeLink link, Ref value, unsigned budget) {
    const Func *f = g->f;
    g->pending.count = 0;
    VEC_PUSH(f->arena, &g->pending, value);
    for (uint32_t next = 0; next < g->pending.count; next++) {
        Ref r = g->pending.at[next];
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        if (is_merge(f, r) && !g->nodes[r].is_real && g->pending.count + count <= budget) {
            for (uint32_t i = ir_op(f, r) == OP_SELECT; i < count; i++) {
                uint32_t at = 0;
                while (at < g->pending.count && g->pending.at[at] != operands[i]) at++;
                if (at == g->pending.count && !is_null_operand(g, r, i)) VEC_PUSH(f->arena, &g->pending, operands[i]);
            }
        } else if (link.kind == LINK_ARGUMENT && link.reg != ON_STACK && is_stray(g, r)) {
            g->out.calls.at[link.other].strays |= 1U << link.reg;
        } else if (ir_op(f, r) != OP_UNDEF) {
            link.value = is_null(g, g->nulls[g->block], r) ? (TypeTerm){0} : term_of(g, r);
            link.is_truth = is_truth(f, r);
            add_passing(g, link);
        }
    }
}

static FieldUse *field_of(Gatherer *g, TypeTerm address, unsigned size, Ref loaded) {
    uint64_t key = field_key(address.variable, address, size);
    uint32_t index = map_get(&g->field_index, key);
    if (!index) {
        uint32_t content = size > 8 ? 0 : loaded ? variable_of(g, loaded) : new_variable(g, (TypeVariable){0});
        VEC_PUSH(g->f->arena, &g->out.fields, (FieldUse){address, content, (uint8_t)size});
        map_put(g->f->arena, &g->field_index, key, index = g->out.fields.count);
    }
    REQUIRE(g->out.fields.at);
    return &g->out.fields.at[index - 1];
}

static bool is_firm(const Gatherer *g, Ref value, bool is_store) {
    Ref source = unwrapped(g->f, value);
    Op op = ir_op(g->f, source);
    if (!is_store || op == OP_LOAD) return g->nodes[source].is_computed;
    if (op == OP_CONST) return ir_bits(g->f, value) == 8;
    bool is_mask = op >= OP_AND && op <= OP_XOR;
    return !is_mask && op != OP_CONCAT && op != OP_INSERT && op != OP_TRUNC;
}

static void add_access(Gatherer *g, Ref r, Ref value, int32_t offset) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    unsigned size = ir_bits(f, value) / 8;
    TypeTerm address;
    Ref base = peel(g, n.in[0], &address);
    address.offset += offset;
    bool is_zero = n.op == OP_STORE && is_null(g, g->nulls[g->block], value);
    if (ir_op(f, base) == OP_ADDR && size <= 8 && (!address.scale || address.scale == size)) {
        uint64_t place = ir_address(f, base) + (uint64_t)(int64_t)address.offset;
        add_link(g, (TypeLink){LINK_GLOBAL, .size = (uint8_t)size, .value = is_zero ? (TypeTerm){0} : term_of(g, value),
                               .address = place});
        return;
    }
    if (is_literal(f, base) || ir_op(f, base) == OP_TLS) return;
    address.variable = variable_of(g, base);
    FieldUse *field = field_of(g, address, size, n.op == OP_LOAD ? r : 0);
    bool is_sure = size <= 8 && is_firm(g, value, n.op == OP_STORE);
    field->is_firm |= is_sure;
    field->is_stored |= is_sure && n.op == OP_STORE;
    if (n.op == OP_STORE && size <= 8 && !is_literal(f, value) && !is_zero)
        add_link(g, (TypeLink){LINK_STORED, .value = term_of(g, value), .other = (uint32_t)(field - g->out.fields.at)});
}

static void add_store(Gatherer *g, Ref r) {
    Ref value = ir_input(g->f, r, 1);
    Node n = ir_node(g->f, value);
    bool is_pair = n.op == OP_CONCAT && n.bits == 128;
    add_access(g, r, is_pair ? n.in[1] : value, 0);
    if (is_pair) add_access(g, r, n.in[0], 8);
}

static void add_typed(Gatherer *g, Ref value, const CType *type, const char *name) {
    TypeTerm term = term_of(g, value);
    if (!term.variable) return;
    add_link(g, (TypeLink){LINK_TYPED, .value = term, .type = type});
    TypeVariable *variable = &g->out.variables.at[term.variable];
    if (!term.offset && !term.scale && !variable->name && evidence_is_telling(name)) variable->name = name;
}

/* Where the convention has registers enough, a private one is used only on purpose. */
static bool is_unlikely_argument(const Gatherer *g, const Slot *slot) {
    uint32_t count = g->abi->integer_count;
    return count && !slot->deliberate && slot->reg != ON_STACK && abi_find(g->abi->params, count, slot->reg) == count;
}

static void add_call(Gatherer *g, Ref r) {
    const Func *f = g->f;
    const Call *call = ir_call_of(f, r);
    uint32_t count, number = g->out.calls.count;
    const Ref *operands = ir_operands(f, r, &count);
    if (is_probe(call)) {
        bool is_direct = ir_op(f, operands[0]) == OP_ADDR;
        uint32_t callee = is_direct ? map_get(&g->facts->function_index, ir_address(f, operands[0])) : 0;
        uint32_t earlier = callee ? map_get(&g->call_index, callee) : 0;
        if (earlier)
            number = earlier - 1;
        else
            VEC_PUSH(f->arena, &g->out.calls, (TypeCall){call->site, callee});
        if (callee && !earlier) map_put(f->arena, &g->call_index, callee, number + 1);
        g->call_numbers[ir_input(f, r, 2)] = number + 1;
        if (!is_direct) add_link(g, (TypeLink){LINK_CALLED, .value = term_of(g, operands[0]), .other = number});
    }
    for (uint32_t i = 1; call->signature && i < count; i++) {
        const Slot *slot = &call->signature->params[i - 1];
        if (slot->type) {
            const Prototype *prototype = call->signature->prototype;
            const CType *set = g->facts->platform == PLATFORM_WINDOWS ? NULL : constants_of_parameter(prototype, i - 1);
            add_typed(g, operands[i], set ? set : slot->type, evidence_parameter_name(prototype, i - 1));
        } else if (is_probe(call) && slot->kind == SLOT_INTEGER) {
            TypeLink link = {LINK_ARGUMENT, slot->reg, .stack = slot->offset, .other = number};
            if (is_unlikely_argument(g, slot))
                g->out.calls.at[number].strays |= 1U << slot->reg;
            else
                link_sources(g, link, operands[i], MOST_ARGUMENT_SOURCES);
        }
    }
}

static void add_moves(Gatherer *g, Ref merge) {
    uint32_t count;
    const Ref *operands = ir_operands(g->f, merge, &count);
    for (uint32_t i = ir_op(g->f, merge) == OP_SELECT; i < count; i++) {
        if (!is_sum(ir_node(g->f, operands[i]))) continue;
        TypeTerm term = term_of(g, operands[i]);
        uint32_t target = variable_of(g, merge), *step = &g->out.variables.at[target].step;
        if (term.variable == target)
            *step = (uint32_t)constraints_common_divisor(constraints_common_divisor(*step, term.scale),
                                                         (uint32_t)abs(term.offset));
        else
            add_link(g, (TypeLink){LINK_MERGED, .value = term, .other = target});
    }
}

static void add_comparison(Gatherer *g, Node n) {
    if (is_literal(g->f, n.in[0]) || is_literal(g->f, n.in[1]) || seems_number(g, n.in[0]) != seems_number(g, n.in[1]))
        return;
    TypeTerm x = term_of(g, n.in[0]), y = term_of(g, n.in[1]);
    bool is_moved = y.offset || y.scale;
    if (x.variable == y.variable || (is_moved && (x.offset || x.scale))) return;
    add_link(g, (TypeLink){LINK_MERGED, .value = is_moved ? y : x, .other = is_moved ? x.variable : y.variable});
}

static void add_relations(Gatherer *g, Ref r) {
    Node n = ir_node(g->f, r);
    if (is_merge(g->f, r) && is_word(g->f, r) && g->nodes[r].is_real) add_moves(g, r);
    if (n.op >= OP_EQ && n.op <= OP_ULE && g->nodes[r].is_real && is_word(g->f, n.in[0])) add_comparison(g, n);
    if (n.op != OP_ADD || n.lane || !is_word(g->f, r) || base_input(g, n) != 2) return;
    TypeTerm sum = {variable_of(g, r)}, x = term_of(g, n.in[0]), y = term_of(g, n.in[1]);
    if (x.variable && y.variable)
        add_link(g, (TypeLink){LINK_SUMMED, .value = sum, .other = x.variable, .addend = y.variable});
}

/* Where a value comes from, if something has turned out to be concerned with it. */
static void add_origin(Gatherer *g, Ref r) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    if (n.op != OP_PARAM && n.op != OP_ADDR && n.op != OP_RESULT) return;
    if (n.op == OP_PARAM && n.bits > 64) return;
    if (!class_of(g, r)->variable && !g->nodes[r].is_real) return;
    if (n.op == OP_PARAM) {
        bool in_register = n.in[0] < g->abi->param_count;
        add_link(g, (TypeLink){LINK_PARAMETER, in_register ? g->abi->params[n.in[0]].reg : ON_STACK,
                               .stack = in_register ? 0 : abi_stack_offset(g->abi, n.in[0] - g->abi->param_count),
                               .value = {variable_of(g, r)}});
    } else if (n.op == OP_ADDR && class_of(g, r)->variable) {
        add_link(g,
                 (TypeLink){LINK_ADDRESS, .value = {variable_of(g, r), ir_offset(f, r)}, .address = ir_anchor(f, r)});
    }
    const Slot *slot = n.op == OP_RESULT ? result_slot(f, r) : NULL;
    uint32_t call = slot ? g->call_numbers[ir_input(f, n.in[0], 2)] : 0;
    if (slot && slot->type)
        add_typed(g, r, slot->type, evidence_result_name(ir_call_of(f, n.in[0])->signature->prototype));
    else if (call && slot->kind == SLOT_INTEGER)
        add_link(g, (TypeLink){LINK_RESULT, slot->reg, .is_used = g->nodes[r].is_real || g->nodes[r].is_computed,
                               .value = {variable_of(g, r)}, .other = call - 1});
}

static void add_statements(Gatherer *g) {
    const Func *f = g->f;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            if (ir_op(f, statement->node) == OP_LOAD) add_access(g, statement->node, statement->node, 0);
    VEC_EACH (block, &f->blocks) {
        g->block = (uint32_t)(block - f->blocks.at);
        VEC_EACH (statement, &block->statements) {
            if (ir_op(f, statement->node) == OP_STORE) add_store(g, statement->node);
            if (ir_op(f, statement->node) == OP_CALL) add_call(g, statement->node);
        }
        if (block->exit == EXIT_RETURN)
            link_sources(g, (TypeLink){LINK_RETURNED, g->abi->results[RESULT_INTEGER].reg},
                         block->values.at[RESULT_INTEGER], MOST_RESULT_SOURCES);
    }
}

const TypeConstraints *constraints_gather(Arena *keep, Arena *own, const Func *f, const uint32_t *uses,
                                          const Facts *facts) {
    Arena *a = f->arena;
    Gatherer g = {f,
                  facts,
                  abi_of(facts->platform, f->word),
                  uses,
                  NEW(a, NodeInfo, f->nodes.count),
                  .call_numbers = NEW(a, uint32_t, f->calls.count)};
    find_real_nodes(&g);
    find_nulls(&g);
    RefVec live = {0};
    VEC_RESERVE(a, &live, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++)
        if ((g.uses[r] || g.nodes[r].is_real) && !is_literal(f, r)) live.at[live.count++] = r;
    VEC_EACH (r, &live) note_node(&g, *r);
    VEC_EACH (r, &live)
        if (is_word(f, *r) && is_sum(ir_node(f, *r))) note_sum(&g, *r);
    join_loads_of_one_field(&g);

    new_variable(&g, (TypeVariable){0});
    add_statements(&g);
    VEC_EACH (r, &live) add_relations(&g, *r);
    VEC_EACH (r, &live) add_origin(&g, *r);
    /* The pointer types that a format asks for were made in the function's arena. */
    VEC_EACH (link, &g.out.links)
        if (link->kind == LINK_TYPED && link->type->kind == CTYPE_POINTER) link->type = COPY(keep, link->type, 1);
    VEC_MOVE(own, &g.out.variables);
    VEC_MOVE(own, &g.out.fields);
    VEC_MOVE(own, &g.out.links);
    VEC_MOVE(own, &g.out.calls);
    return COPY(own, &g.out, 1);
}
