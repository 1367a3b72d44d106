#include "cgen/structure/untangle/machine.h"

#include "ir/fold.h"

enum { REMEMBERED_FOLDS = 256, LARGEST_RECALLED = 9, FARTHEST_STORE = 24, MOST_REORDERED = 8 };

/* What a symbol stands for. An operator's number follows OPERATION. */
typedef enum { VARIABLE = 1, TEXT, LOADED, STORED, CALLED, CONVERTED, PART, OPERATION } Meaning;

struct Folded {
    Op op;
    Ref x, y, result;
};

struct Event {
    uint32_t name;  /* equal for equal lists */
    uint32_t epoch; /* the name of the latest that is no store */
    Ref address;    /* 0 for a call, or for unknown changes */
    Ref value;
    uint32_t bytes;
    const Event *older;
};

struct Hazard {
    Ref what;
    uint32_t bytes, epoch;
    const Hazard *older;
};

Machine machine_start(Arena *a, unsigned word) {
    return (Machine){ir_new(a, word, 0, 0), NEW(a, Folded, REMEMBERED_FOLDS), .symbols = 2 * OPERATION + C_COMMA};
}

/* One number for each pair of numbers. */
static uint32_t pair(Machine *m, uint32_t x, uint32_t y) {
    uint64_t key = (uint64_t)x << 32 | y;
    uint32_t name = map_get(&m->pairs, key);
    if (!name) map_put(m->f->arena, &m->pairs, key, name = ++m->symbols);
    return name;
}

static uint32_t text_name(Machine *m, const char *text) {
    uint32_t name = dictionary_get(&m->texts, text);
    if (!name) dictionary_put(m->f->arena, &m->texts, text, name = ++m->symbols);
    return name;
}

static bool is_number(const CType *t) {
    return (t->kind == CTYPE_INTEGER || t->kind == CTYPE_BOOL || t->kind == CTYPE_POINTER) && t->size && t->size <= 8;
}

static bool decays(const CType *t) { return t->kind == CTYPE_ARRAY || t->kind == CTYPE_FUNCTION; }
static bool is_address(const CType *t) { return t->kind == CTYPE_POINTER || decays(t); }
static unsigned word_bits(const Machine *m) { return 8 * m->f->word; }

/* Any other value is only ever named, and 64 bits do for that. */
static unsigned bits_of(const Machine *m, const CType *t) {
    return decays(t) ? word_bits(m) : is_number(t) || (t->kind == CTYPE_FLOAT && t->size == 4) ? 8 * t->size : 64;
}

static uint32_t type_name(Machine *m, const CType *t) {
    if (is_number(t) || t->kind == CTYPE_FLOAT) return pair(m, 2 * t->kind + t->is_signed, t->size);
    uint32_t name = map_get(&m->types, (uintptr_t)t);
    if (!name) map_put(m->f->arena, &m->types, (uintptr_t)t, name = ++m->symbols);
    return name;
}

static Ref symbol(Machine *m, unsigned meaning, unsigned bits, uint32_t x, uint32_t y) {
    return ir_intern_known(m->f, (Node){OP_PARAM, 0, bits, {meaning, x, y}}, (KnownBits){~bits_mask(bits), 0});
}

/* Different objects do not overlap. */
static Ref object(Machine *m, const CVariable *v) { return ir_leaf(m->f, OP_GUARD, word_bits(m), v->index); }

/* The commonest operations, on a symbol and a constant, have nothing to fold. */
static Ref fold(Machine *m, Op op, Ref x, Ref y) {
    Func *f = m->f;
    bool is_plain = ir_is_const(f, y) && (ir_op(f, x) == OP_PARAM || ir_op(f, x) == OP_GUARD);
    if (is_plain && op == OP_ADD) return ir_value(f, y) ? ir_intern(f, (Node){op, 0, ir_bits(f, x), {x, y}}) : x;
    return is_plain && (op == OP_EQ || op == OP_NE) ? ir_intern(f, (Node){op, 0, 1, {x, y}}) : ir_binary(f, op, x, y);
}

/* The same expressions come up in proof after proof. */
static Ref binary(Machine *m, Op op, Ref x, Ref y) {
    Folded *folded = &m->folded[(x * 31 + y * 7 + op) % REMEMBERED_FOLDS];
    if (folded->x != x || folded->y != y || folded->op != op) *folded = (Folded){op, x, y, fold(m, op, x, y)};
    return folded->result;
}

static Ref fail(Machine *m, unsigned bits) {
    m->failed = true;
    return ir_const(m->f, bits, 0);
}

static uint32_t epoch_of(const State *s) { return s->memory ? s->memory->epoch : 0; }

static void risk(Machine *m, State *s, Ref what, uint32_t bytes, uint32_t epoch) {
    s->hazards = COPY(m->f->arena, (&(Hazard){what, bytes, epoch, s->hazards}), 1);
}

static bool are_apart(const Func *f, Ref x, uint32_t x_bytes, Ref y, uint32_t y_bytes) {
    int64_t x_offset, y_offset;
    x = ir_base(f, x, &x_offset);
    y = ir_base(f, y, &y_offset);
    if (x != y) return ir_op(f, x) == OP_GUARD && ir_op(f, y) == OP_GUARD;
    int64_t distance = sign_extend((uint64_t)y_offset - (uint64_t)x_offset, ir_bits(f, x));
    return distance >= x_bytes || distance <= -(int64_t)y_bytes;
}

static Ref contents(Machine *m, const State *s, Ref address, const CType *type) {
    const Event *e = s->memory;
    for (unsigned n = 0; e && e->address && n < FARTHEST_STORE; e = e->older, n++) {
        if (e->address == address && e->bytes == type->size && ir_bits(m->f, e->value) == bits_of(m, type))
            return e->value;
        if (!are_apart(m->f, e->address, e->bytes, address, type->size)) break;
    }
    Ref value = symbol(m, LOADED, bits_of(m, type), pair(m, address, type->size), e ? e->name : 0);
    return assumptions_pin(m->f, s->assumptions, value);
}

static void add_event(Machine *m, State *s, Event e) {
    e.epoch = e.address ? epoch_of(s) : e.name;
    e.older = s->memory;
    s->memory = COPY(m->f->arena, &e, 1);
}

static uint32_t memory_name(const State *s) { return s->memory ? s->memory->name : 0; }

static void store(Machine *m, State *s, Ref address, const CType *type, Ref value) {
    if (contents(m, s, address, type) == value) return;
    uint32_t name = pair(m, pair(m, STORED, memory_name(s)), pair(m, pair(m, address, type->size), value));
    add_event(m, s, (Event){name, .address = address, value, type->size});
}

static void bind(Machine *m, State *s, Binding b) {
    b.older = s->bindings;
    s->bindings = COPY(m->f->arena, &b, 1);
}

Ref machine_variable(Machine *m, const State *s, const CVariable *v) {
    const Binding *b = s->bindings;
    while (b && b->variable != v && !(b->forgotten & bit_at(v->index))) b = b->older;
    Ref value = b && b->variable ? b->value : symbol(m, VARIABLE, bits_of(m, v->type), v->index, b ? b->value : 0);
    return assumptions_pin(m->f, s->assumptions, value);
}

static Ref truth_of(Machine *m, Ref value, const CType *type) {
    Node n = ir_node(m->f, value);
    if (n.op == OP_ZEXT && ir_bits(m->f, n.in[0]) == 1) return n.in[0];
    if (is_number(type) || decays(type)) return binary(m, OP_NE, value, ir_const(m->f, n.bits, 0));
    return symbol(m, CONVERTED, 1, value, type_name(m, type));
}

static Ref converted(Machine *m, Ref value, const CType *from, const CType *to) {
    unsigned bits = bits_of(m, to), old = ir_bits(m->f, value);
    if (to->kind == CTYPE_BOOL && from->kind != CTYPE_BOOL) return ir_resize(m->f, bits, truth_of(m, value, from));
    if ((is_number(from) || decays(from)) && is_number(to) && (bits <= old || !is_address(from)))
        return bits == old                     ? value
               : bits > old && from->is_signed ? ir_convert(m->f, OP_SEXT, bits, value)
                                               : ir_resize(m->f, bits, value);
    if (type_name(m, from) == type_name(m, to)) return value;
    return symbol(m, CONVERTED, bits, value, pair(m, type_name(m, from), type_name(m, to)));
}

static Ref scaled(Machine *m, Ref index, const CType *type, const CType *pointer) {
    uint32_t size = !pointer->target ? 0 : pointer->target->kind == CTYPE_VOID ? 1 : pointer->target->size;
    if (!size || !is_number(type)) return fail(m, word_bits(m));
    return ir_with(m->f, OP_MUL, converted(m, index, type, ctype_integer(word_bits(m), true, m->f->word)), size);
}

static Ref member_offset(Machine *m, const CType *record, const char *name) {
    for (uint32_t i = 0; i < record->count; i++)
        if (record->members[i].name == name) return ir_const(m->f, word_bits(m), record->members[i].offset);
    return symbol(m, PART, word_bits(m), type_name(m, record), text_name(m, name));
}

static bool is_literal(const CExpr *e) { return e->kind == EXPR_TEXT && !effects_of(e); }

/* What an access is a part of: a pointer's target, a variable, or another value. */
static const CExpr *whole_of(const CExpr *e) {
    while ((e->kind == EXPR_MEMBER || e->kind == EXPR_INDEX) && e->a->type && e->a->type->kind != CTYPE_POINTER)
        e = e->a;
    return e;
}

static bool is_in_memory(const CExpr *e) {
    e = whole_of(e);
    if (e->kind == EXPR_VARIABLE) return e->variable->in_memory;
    if (e->kind == EXPR_TEXT) return !is_literal(e) || (e->type && decays(e->type));
    return e->kind == EXPR_MEMBER || e->kind == EXPR_INDEX || is_operator(e, C_DEREFERENCE);
}

static Ref address_of(Machine *m, State *s, const CExpr *e) {
    if (e->kind == EXPR_VARIABLE) return object(m, e->variable);
    if (e->kind == EXPR_TEXT) return symbol(m, TEXT, word_bits(m), text_name(m, e->text), 0);
    const CType *outer = e->a->type;
    if (!outer || (outer->kind == CTYPE_POINTER ? outer->size != m->f->word : e->kind == EXPR_UNARY && !decays(outer)))
        return fail(m, word_bits(m));
    Ref base = is_address(outer) ? machine_value(m, s, e->a) : address_of(m, s, e->a);
    if (e->kind == EXPR_UNARY || m->failed) return base;
    if (e->kind == EXPR_MEMBER)
        return binary(m, OP_ADD, base, member_offset(m, is_address(outer) ? outer->target : outer, e->text));
    Ref index = machine_value(m, s, e->b);
    return m->failed ? base : binary(m, OP_ADD, base, scaled(m, index, e->b->type, outer));
}

static Ref accessed_address(Machine *m, State *s, const CExpr *e) {
    Ref address = address_of(m, s, e);
    const CExpr *whole = e;
    while (whole->kind == EXPR_MEMBER && whole->a->type && !is_address(whole->a->type)) whole = whole->a;
    if (whole->a) risk(m, s, address, e->type->size, epoch_of(s));
    return address;
}

static Ref compared(Machine *m, COperator op, Ref x, Ref y, bool is_signed) {
    if (op == C_EQ || op == C_NE) return binary(m, op == C_EQ ? OP_EQ : OP_NE, x, y);
    Op order = op == C_LT || op == C_GT ? (is_signed ? OP_SLT : OP_ULT) : is_signed ? OP_SLE : OP_ULE;
    return op <= C_LE ? binary(m, order, x, y) : binary(m, order, y, x);
}

typedef struct {
    Ref value;
    const CType *type;
} Operand;

static Operand truth_value(Machine *m, Ref bit) {
    Ref value = ir_is_const(m->f, bit) ? ir_const(m->f, 32, ir_value(m->f, bit))
                                       : ir_intern(m->f, (Node){OP_ZEXT, 0, 32, {bit}});
    return (Operand){value, ctype_integer(32, true, m->f->word)};
}

static Operand on_addresses(Machine *m, COperator op, Operand x, Operand y) {
    const CType *word = ctype_integer(word_bits(m), false, m->f->word);
    if (is_comparison(op))
        return truth_value(
            m, compared(m, op, converted(m, x.value, x.type, word), converted(m, y.value, y.type, word), false));
    Operand pointer = is_address(x.type) ? x : y, index = is_address(x.type) ? y : x;
    if ((op != C_ADD && op != C_SUB) || ir_bits(m->f, pointer.value) != word_bits(m))
        return (Operand){fail(m, word_bits(m)), word};
    Ref offset = scaled(m, index.value, index.type, pointer.type);
    return (Operand){binary(m, op == C_ADD ? OP_ADD : OP_SUB, pointer.value, offset), word};
}

/* `type` is that of the result where it is only named. */
static Operand operate(Machine *m, State *s, COperator op, Operand x, Operand y, const CType *type) {
    static const Op ops[] = {[C_MUL] = OP_MUL, [C_ADD] = OP_ADD, [C_SUB] = OP_SUB, [C_SHL] = OP_SHL,
                             [C_SHR] = OP_SHR, [C_AND] = OP_AND, [C_XOR] = OP_XOR, [C_OR] = OP_OR};
    bool are_numbers = (is_number(x.type) || decays(x.type)) && (is_number(y.type) || decays(y.type));
    bool divides = op == C_DIV || op == C_REM, is_shift = op == C_SHL || op == C_SHR;
    if (!are_numbers || divides || (op == C_SUB && is_address(y.type))) {
        if (is_address(y.type) && y.type->target) y.type = y.type->target;
        uint32_t left = pair(m, x.value, type_name(m, x.type)), right = pair(m, y.value, type_name(m, y.type));
        if (is_comparison(op) && type->kind != CTYPE_VECTOR) {
            Ref bit = symbol(m, OPERATION + (op == C_NE ? C_EQ : op), 1, left, right);
            return truth_value(m, op == C_NE ? ir_unary(m->f, OP_NOT, bit) : bit);
        }
        Ref value = symbol(m, OPERATION + op, bits_of(m, type), left, right);
        if (divides && !ir_safe_divisor(m->f, y.value)) risk(m, s, value, 0, 0);
        return (Operand){value, type};
    }
    if (is_address(x.type) || is_address(y.type)) return on_addresses(m, op, x, y);
    type = common_type(x.type, is_shift ? x.type : y.type);
    Ref left = converted(m, x.value, x.type, type), right = converted(m, y.value, y.type, type);
    if (is_comparison(op)) return truth_value(m, compared(m, op, left, right, type->is_signed));
    return (Operand){binary(m, op == C_SHR && type->is_signed ? OP_SAR : ops[op], left, right), type};
}

static Operand operand(Machine *m, State *s, const CExpr *e) {
    Ref value = machine_value(m, s, e);
    return m->failed ? truth_value(m, ir_const(m->f, 1, 0)) : (Operand){value, e->type};
}

/* An assignment, or a step up or down. Gives a value of its target's type. */
static Ref update(Machine *m, State *s, const CExpr *e) {
    const CType *type = e->a->type;
    bool is_stored = is_in_memory(e->a), steps = e->kind == EXPR_UNARY;
    if (!type || type->is_volatile || decays(type) || (!is_stored && e->a->kind != EXPR_VARIABLE) ||
        (!steps && e->op && !is_number(type) && type->kind != CTYPE_VECTOR))
        return fail(m, 32);
    Operand value = steps ? truth_value(m, ir_const(m->f, 1, 1)) : operand(m, s, e->b);
    Ref address = is_stored ? accessed_address(m, s, e->a) : 0, old = 0;
    if (m->failed) return value.value;
    if (e->op) {
        COperator op = !steps ? e->op : e->op == C_POST_INCREMENT || e->op == C_PRE_INCREMENT ? C_ADD : C_SUB;
        old = is_stored ? contents(m, s, address, type) : machine_variable(m, s, e->a->variable);
        value = operate(m, s, op, (Operand){old, type}, value, type);
    }
    Ref result = converted(m, value.value, value.type, type);
    if (is_stored)
        store(m, s, address, type, result);
    else
        bind(m, s, (Binding){e->a->variable, result});
    return e->op == C_POST_INCREMENT || e->op == C_POST_DECREMENT ? old : result;
}

static Ref call(Machine *m, State *s, const CExpr *e) {
    uint32_t name = e->a->kind == EXPR_TEXT && (!e->a->type || decays(e->a->type))
                        ? pair(m, TEXT, text_name(m, e->a->text))
                        : pair(m, VARIABLE, machine_value(m, s, e->a));
    VEC_EACH (argument, &e->arguments) {
        Operand passed = operand(m, s, *argument);
        name = pair(m, pair(m, name, passed.value),
                    is_number(passed.type) || decays(passed.type) ? 0 : type_name(m, passed.type));
    }
    if (!e->is_pure) {
        name = pair(m, pair(m, CALLED, memory_name(s)), name);
        add_event(m, s, (Event){name});
    }
    Ref result = symbol(m, CALLED, bits_of(m, e->type), name, is_number(e->type) ? 0 : type_name(m, e->type));
    return assumptions_pin(m->f, s->assumptions, result);
}

static Ref condition_of(Machine *m, State *s, const CExpr *e) {
    Operand tested = operand(m, s, e);
    return truth_of(m, tested.value, tested.type);
}

static bool is_harmless(const CExpr *e) { return !(effects_of(e) & (WRITES | MAY_FAULT)); }

static Operand choose(Machine *m, State *s, const CExpr *e) {
    if (is_logical(e->a) || !is_harmless(e->b) || !is_harmless(e->c))
        return operand(m, s, machine_test(m, s, e->a) ? e->b : e->c);
    Ref condition = condition_of(m, s, e->a);
    Truth truth = assumptions_decide(m->f, s->assumptions, condition);
    if (truth != IS_UNKNOWN) return operand(m, s, truth ? e->b : e->c);
    Operand yes = operand(m, s, e->b), no = operand(m, s, e->c);
    if (decays(e->type) || e->type->kind == CTYPE_VOID) return (Operand){fail(m, bits_of(m, e->type)), e->type};
    Ref first = converted(m, yes.value, yes.type, e->type), second = converted(m, no.value, no.type, e->type);
    return (Operand){ir_select(m->f, condition, first, second), e->type};
}

static Operand unary(Machine *m, State *s, const CExpr *e) {
    if (is_step(e->op)) return (Operand){update(m, s, e), e->a->type};
    if (e->op == C_ADDRESS_OF)
        return (Operand){is_in_memory(e->a) ? address_of(m, s, e->a) : fail(m, word_bits(m)), e->type};
    if (e->op == C_NOT) return truth_value(m, ir_unary(m->f, OP_NOT, condition_of(m, s, e->a)));
    Operand x = operand(m, s, e->a);
    if (!is_number(x.type))
        return (Operand){symbol(m, OPERATION + e->op, bits_of(m, e->type), x.value, type_name(m, x.type)), e->type};
    const CType *type = common_type(x.type, x.type);
    return (Operand){ir_unary(m->f, e->op == C_NEGATE ? OP_NEG : OP_NOT, converted(m, x.value, x.type, type)), type};
}

static Operand evaluated(Machine *m, State *s, const CExpr *e) {
    const CType *type = e->type;
    unsigned bits = bits_of(m, type);
    if (is_in_memory(e))
        return (Operand){decays(type) ? address_of(m, s, e) : contents(m, s, accessed_address(m, s, e), type), type};
    if (decays(type) && e->kind != EXPR_CHOICE) return (Operand){fail(m, bits), type};
    switch (e->kind) {
    case EXPR_VARIABLE: return (Operand){machine_variable(m, s, e->variable), e->variable->type};
    case EXPR_INTEGER: return (Operand){is_number(type) ? ir_const(m->f, bits, e->value) : fail(m, bits), type};
    case EXPR_TEXT: return (Operand){symbol(m, TEXT, bits, text_name(m, e->text), 0), type};
    case EXPR_UNARY: return unary(m, s, e);
    case EXPR_ASSIGN: return (Operand){update(m, s, e), e->a->type};
    case EXPR_CHOICE: return choose(m, s, e);
    case EXPR_CAST: return operand(m, s, e->a);
    case EXPR_CALL: return (Operand){call(m, s, e), type};
    case EXPR_MEMBER: {
        Operand whole = operand(m, s, e->a);
        return (Operand){symbol(m, PART, bits, pair(m, whole.value, type_name(m, whole.type)), text_name(m, e->text)),
                         type};
    }
    case EXPR_BINARY: {
        if (is_logical(e)) return truth_value(m, ir_const(m->f, 1, machine_test(m, s, e)));
        Operand x = operand(m, s, e->a), y = operand(m, s, e->b);
        return e->op == C_COMMA ? y : operate(m, s, e->op, x, y, type);
    }
    default: return (Operand){fail(m, bits), type};
    }
}

Ref machine_value(Machine *m, State *s, const CExpr *e) {
    if (!e->type) return fail(m, 32);
    if (m->failed || e->type->is_volatile || --m->steps_left < 0) return fail(m, bits_of(m, e->type));
    Operand result = evaluated(m, s, e);
    if (m->failed) return fail(m, bits_of(m, e->type));
    return result.type == e->type ? result.value : converted(m, result.value, result.type, e->type);
}

uint32_t machine_result(Machine *m, State *s, const CExpr *e) {
    Operand result = operand(m, s, e);
    return pair(m, result.value, type_name(m, result.type));
}

bool machine_decide(Machine *m, const State *s, Ref condition) {
    Truth truth = m->failed ? IS_FALSE : assumptions_decide(m->f, s->assumptions, condition);
    if (truth == IS_UNKNOWN) m->undecided = condition;
    m->failed |= truth == IS_UNKNOWN;
    return truth == IS_TRUE;
}

bool machine_test(Machine *m, State *s, const CExpr *e) {
    if (is_operator(e, C_NOT)) return !machine_test(m, s, e->a);
    if (is_operator(e, C_LOGICAL_AND)) return machine_test(m, s, e->a) && machine_test(m, s, e->b);
    if (is_operator(e, C_LOGICAL_OR)) return machine_test(m, s, e->a) || machine_test(m, s, e->b);
    return machine_decide(m, s, condition_of(m, s, e));
}

Ref machine_in_range(Machine *m, Ref value, uint64_t low, uint64_t high) {
    if (low == high) return ir_with(m->f, OP_EQ, value, low);
    return ir_with(m->f, OP_ULE, ir_with(m->f, OP_SUB, value, low), high - low);
}

void changes_add(Changes *changes, const CExpr *e) {
    for (; e; e = e->a) {
        bool is_update = e->kind == EXPR_ASSIGN || is_step(e->op);
        if (is_update && whole_of(e->a)->kind == EXPR_VARIABLE)
            changes->variables |= bit_at(whole_of(e->a)->variable->index);
        bool is_call = e->kind == EXPR_CALL && !e->is_pure;
        changes->calls |= is_call;
        changes->memory |= is_call || (is_update && is_in_memory(e->a)) || (e->type && e->type->is_volatile);
        changes_add(changes, e->b);
        changes_add(changes, e->c);
        VEC_EACH (argument, &e->arguments) changes_add(changes, *argument);
    }
}

void machine_forget(Machine *m, State *s, Changes changes) {
    if (changes.variables) bind(m, s, (Binding){NULL, ++m->symbols, changes.variables});
    if (changes.memory) add_event(m, s, (Event){++m->symbols});
}

/* After a failure, goes back to the state before and forgets what the expression may change. */
static void recover(Machine *m, State *s, const State *before, const CExpr *e) {
    if (!m->failed) return;
    Changes changes = {0};
    changes_add(&changes, e);
    *s = *before;
    machine_forget(m, s, changes);
    m->failed = false;
    m->undecided = 0;
}

void machine_pass(Machine *m, State *s, const CExpr *e) {
    State before = *s;
    /* What a call or a long expression gives is seldom known to a later test, so it is not worth the time. */
    const CExpr *source = e->kind == EXPR_ASSIGN ? e->b : e;
    while (source->kind == EXPR_CAST) source = source->a;
    m->failed = source->kind == EXPR_CALL || (expression_size(source) > LARGEST_RECALLED && updated_variable(e));
    if (!m->failed) machine_value(m, s, e);
    recover(m, s, &before, e);
}

void machine_assume(Machine *m, State *s, const CExpr *e, bool truth) {
    if (is_operator(e, C_NOT)) {
        machine_assume(m, s, e->a, !truth);
    } else if (is_operator(e, truth ? C_LOGICAL_AND : C_LOGICAL_OR)) {
        machine_assume(m, s, e->a, truth);
        machine_assume(m, s, e->b, truth);
    } else {
        State before = *s;
        Ref condition = condition_of(m, s, e);
        if (!m->failed) s->assumptions = assumptions_add(m->f, s->assumptions, condition, truth);
        recover(m, s, &before, e);
    }
}

/* Takes off the stores since the latest call, and leaves out those that a later one covers. False if two overlap in
 * another way. */
static bool latest_stores(const Func *f, const Event **memory, const Event *other, const Event **stores,
                          unsigned *count) {
    for (unsigned n = 0; *memory && (*memory)->address; *memory = (*memory)->older, n++) {
        const Event *e = *memory, *shared = other;
        for (unsigned k = 0; shared && shared->name != e->name && k < MOST_REORDERED; k++) shared = shared->older;
        if (shared && shared->name == e->name) break;
        if (n == MOST_REORDERED) return false;
        bool is_covered = false;
        for (unsigned i = 0; i < *count; i++)
            is_covered |= stores[i]->address == e->address && stores[i]->bytes == e->bytes;
        for (unsigned i = 0; i < *count && !is_covered; i++)
            if (!are_apart(f, e->address, e->bytes, stores[i]->address, stores[i]->bytes)) return false;
        if (!is_covered) stores[(*count)++] = e;
    }
    return true;
}

bool machine_same_memory(const Machine *m, const State *x, const State *y) {
    if (memory_name(x) == memory_name(y)) return true;
    const Event *first[MOST_REORDERED], *second[MOST_REORDERED];
    State below_x = *x, below_y = *y;
    unsigned count = 0, other_count = 0, matched = 0;
    if (epoch_of(x) != epoch_of(y) || !latest_stores(m->f, &below_x.memory, y->memory, first, &count) ||
        !latest_stores(m->f, &below_y.memory, x->memory, second, &other_count))
        return false;
    for (unsigned i = 0; i < count; i++)
        for (unsigned k = 0; k < other_count; k++)
            matched += first[i]->address == second[k]->address && first[i]->bytes == second[k]->bytes &&
                       first[i]->value == second[k]->value;
    return matched == count && count == other_count && memory_name(&below_x) == memory_name(&below_y);
}

bool machine_is_safe(const State *start, const State *s, const State *known) {
    for (const Hazard *h = s->hazards; h != start->hazards; h = h->older) {
        const Hazard *same = known->hazards;
        while (same && (same->what != h->what || same->bytes < h->bytes || same->epoch != h->epoch)) same = same->older;
        if (!same) return false;
    }
    return true;
}
