/* Reads the text form, a line at a time. Only a phi may name a value before its definition, so phis get their
 * operands last. Names are words after a percent sign; the printer happens to use numbers. */
#include "ir/text.h"

#include "base/map.h"
#include "ir/text_form.h"
#include "ir/verify.h"

#include <ctype.h>
#include <errno.h>

typedef struct {
    const char *at;
    uint32_t line;
} Place;

typedef struct {
    const char *start;
    size_t length;
} Word;

typedef struct {
    Ref phi;
    Place operands;
} OpenPhi;

typedef struct {
    Arena *arena;
    Func *f;
    Place place;
    size_t text_length;
    Map names; /* by hash; a collision would show as a name that is defined twice */
    Map edges;
    VEC(OpenPhi) phis;
    U32Vec labelled; /* the blocks, as they came */
    Map is_labelled;
    bool in_block;
} Parser;

static _Noreturn void fail(const char *what) { err_raise(ERR_MALFORMED, what); }

static char peek(Parser *p) {
    p->place.at += strspn(p->place.at, " \t\r");
    if (*p->place.at == ';') p->place.at += strcspn(p->place.at, "\n");
    return *p->place.at;
}

static bool take(Parser *p, char c) {
    if (peek(p) != c) return false;
    p->place.at++;
    return true;
}

static void expect(Parser *p, char c) {
    if (!take(p, c)) fail(arena_format(p->arena, "expected '%c'", c));
}

static bool at_line_end(Parser *p) { return peek(p) == '\n' || peek(p) == '@' || !peek(p); }

static Word next_word(Parser *p) {
    peek(p);
    Word word = {p->place.at};
    while (isalnum((unsigned char)word.start[word.length]) || word.start[word.length] == '_') word.length++;
    return word;
}

static bool take_word(Parser *p, const char *wanted) {
    Word word = next_word(p);
    if (word.length != strlen(wanted) || memcmp(word.start, wanted, word.length) != 0) return false;
    p->place.at += word.length;
    return true;
}

/* Gives `count` if the next word is none of them. */
static unsigned take_one_of(Parser *p, const char *const *words, unsigned count) {
    unsigned i = 0;
    while (i < count && !take_word(p, words[i])) i++;
    return i;
}

static Op take_op(Parser *p) {
    for (Op op = OP_CONST + 1; op < OP_COUNT; op++)
        if (take_word(p, op_info[op].name)) return op;
    return OP_NONE;
}

static uint64_t number(Parser *p) {
    bool negative = take(p, '-');
    if (!isdigit((unsigned char)peek(p))) fail("expected a number");
    char *end;
    errno = 0;
    uint64_t value = strtoull(p->place.at, &end, p->place.at[1] == 'x' ? 16 : 10);
    if (errno) fail("the number has more than 64 bits");
    p->place.at = end;
    return negative ? -value : value;
}

static uint32_t number_in(Parser *p, int64_t least, int64_t most) {
    int64_t value = (int64_t)number(p);
    if (value < least || value > most) fail("the number is out of range");
    return (uint32_t)value;
}

static uint32_t from_base(Parser *p) {
    uint64_t distance = number(p) - p->f->base;
    if (distance > UINT32_MAX) fail("the address is too far from the base");
    return (uint32_t)distance;
}

static const char *quoted(Parser *p) {
    expect(p, '"');
    Text text = {.arena = p->arena};
    for (const char *c = p->place.at;; c++) {
        if (!*c || *c == '\n') fail("the string does not end");
        if (*c == '"') {
            p->place.at = c + 1;
            return text_string(&text);
        }
        if (*c != '\\') {
            text_char(&text, *c);
            continue;
        }
        if (!isxdigit((unsigned char)c[1]) || !isxdigit((unsigned char)c[2])) fail("expected two hexadecimal digits");
        text_char(&text, (char)strtol((char[]){c[1], c[2], 0}, NULL, 16));
        c += 2;
    }
}

/* Reads the origin, if there is one, and checks that nothing follows. */
static Origin finish_line(Parser *p) {
    Origin origin = take(p, '@') ? from_base(p) : 0;
    if (peek(p) && peek(p) != '\n') fail("expected the end of the line");
    return origin;
}

static bool skip_to_next_line(Parser *p) {
    while (take(p, '\n')) p->place.line++;
    return peek(p);
}

static uint64_t name_key(Parser *p) {
    Word word = next_word(p);
    if (!word.length) fail("expected a name");
    p->place.at += word.length;
    uint64_t key = 0;
    for (size_t i = 0; i < word.length; i++) key = hash_mix(key + (unsigned char)word.start[i]);
    return key;
}

static uint32_t block_label(Parser *p) {
    if (!take(p, 'b')) fail("expected a block");
    uint32_t b = number_in(p, 0, (int64_t)MIN(p->text_length / strlen("b0:\nstop"), INT32_MAX));
    while (p->f->blocks.count <= b) ir_add_block(p->f);
    return b;
}

static unsigned width(Parser *p, unsigned usual) {
    if (take(p, ':')) return number_in(p, 1, 8 * sizeof(Value));
    if (!usual) fail("expected a width");
    return usual;
}

static Ref operand(Parser *p, unsigned constant_bits) {
    if (take(p, '%')) {
        Ref r = map_get(&p->names, name_key(p));
        if (!r) fail("the value is not defined");
        return r;
    }
    if (peek(p) == '-' || isdigit((unsigned char)peek(p))) {
        uint64_t value = number(p);
        unsigned bits = width(p, constant_bits);
        if (value > bits_mask(bits) && value != (uint64_t)sign_extend(value, bits)) fail("the constant does not fit");
        return ir_const(p->f, bits, value);
    }
    Node n = {take_op(p)};
    if (!is_leaf(n.op)) fail("expected a value");
    if (take(p, '(')) {
        n.in[0] = n.op == OP_ADDR ? from_base(p) : number_in(p, INT32_MIN, INT32_MAX);
        if (n.op == OP_ADDR && take(p, ',')) n.in[1] = number_in(p, INT32_MIN, INT32_MAX);
        expect(p, ')');
    }
    n.bits = width(p, is_pointer_leaf(n.op) ? 8 * p->f->word : 0);
    return ir_intern(p->f, n);
}

static void operand_list(Parser *p, unsigned constant_bits, RefVec *list) {
    if (at_line_end(p)) return;
    do VEC_PUSH(p->arena, list, operand(p, constant_bits));
    while (take(p, ','));
}

static Ref call(Parser *p, unsigned bits) {
    Call details = {.is_tail = take_word(p, "tail")};
    RefVec operands = {0};
    if (peek(p) == '"') {
        Intrinsic *intrinsic = NEW(p->arena, Intrinsic, 1);
        intrinsic->name = quoted(p);
        intrinsic->reads_memory = take_word(p, "reads_memory");
        intrinsic->has_effects = take_word(p, "has_effects");
        intrinsic->no_return = take_word(p, "no_return");
        details.intrinsic = intrinsic;
        VEC_PUSH(p->arena, &operands, 0);
    }
    operand_list(p, 0, &operands);
    VEC_PUSH(p->arena, &p->f->calls, details);
    return ir_append(p->f, ir_pooled(p->f, OP_CALL, bits, operands.at, operands.count, p->f->calls.count - 1));
}

static void check_node(const Func *f, Node n) {
    const char *fault = ir_node_fault(f, n);
    if (fault) fail(fault);
}

static Ref open_phi(Parser *p, unsigned bits) {
    uint32_t b = VEC_LAST(&p->labelled);
    Block *block = &p->f->blocks.at[b];
    if (!block->preds.count) fail("a block with phis must say where it comes from");
    if (block->statements.count) fail("a phi comes after a statement");
    Ref phi = ir_append(p->f, (Node){OP_PHI, 0, bits, {0, 0, b}});
    VEC_PUSH(p->arena, &block->phis, phi);
    VEC_PUSH(p->arena, &p->phis, (OpenPhi){phi, p->place});
    p->place.at += strcspn(p->place.at, "\n");
    return phi;
}

static void close_phi(Parser *p, OpenPhi open) {
    p->place = open.operands;
    Node n = ir_node(p->f, open.phi);
    RefVec operands = {0};
    operand_list(p, n.bits, &operands);
    finish_line(p);
    n = ir_pooled(p->f, OP_PHI, n.bits, operands.at, operands.count, n.in[2]);
    check_node(p->f, n);
    p->f->nodes.at[open.phi] = n;
}

static Ref operation(Parser *p, Node n) {
    if (take(p, '.')) n.lane = number_in(p, 1, 64);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        if (i) expect(p, ',');
        n.in[i] = operand(p, implied_bits(p->f, n, i));
    }
    if (takes_number(n.op)) {
        expect(p, ',');
        n.in[2] = number_in(p, 0, UINT8_MAX);
    }
    check_node(p->f, n);
    unsigned traits = op_info[n.op].traits;
    bool is_pure = traits & PURE && (!(traits & MAY_TRAP) || ir_safe_divisor(p->f, n.in[1]));
    return is_pure ? ir_intern(p->f, n) : ir_append(p->f, n);
}

static void definition(Parser *p) {
    bool is_named = take(p, '%');
    uint64_t name = is_named ? name_key(p) : 0;
    if (is_named && map_get(&p->names, name)) fail("the name is defined twice");
    unsigned bits = is_named && peek(p) == ':' ? width(p, 0) : 0;
    if (is_named) expect(p, '=');
    Op op = take_op(p);
    if (op == OP_NONE || is_leaf(op)) fail("expected an operation");
    Ref r = op == OP_PHI ? open_phi(p, bits) : op == OP_CALL ? call(p, bits) : operation(p, (Node){op, 0, bits});
    if (op == OP_CALL) check_node(p->f, ir_node(p->f, r));
    if (is_named) map_put(p->arena, &p->names, name, r);
    Statement statement = {r, finish_line(p)};
    if (op != OP_PHI && !ir_is_pure(p->f, r))
        VEC_PUSH(p->arena, &p->f->blocks.at[VEC_LAST(&p->labelled)].statements, statement);
}

static uint32_t successor(Parser *p, uint32_t from, bool may_repeat) {
    uint32_t to = block_label(p);
    uint64_t edge = (uint64_t)from << 32 | to;
    if (!may_repeat || !map_get(&p->edges, edge)) VEC_PUSH(p->arena, &p->f->blocks.at[from].succs, to);
    map_put(p->arena, &p->edges, edge, 1);
    return to;
}

static void block_exit(Parser *p, ExitKind kind) {
    uint32_t b = VEC_LAST(&p->labelled);
    RefVec values = {0};
    if (kind == EXIT_RETURN) operand_list(p, 0, &values);
    if (kind == EXIT_BRANCH || kind == EXIT_SWITCH) VEC_PUSH(p->arena, &values, operand(p, 0));
    if (kind == EXIT_JUMP) successor(p, b, false);
    while (kind == EXIT_BRANCH && take(p, ',')) successor(p, b, false);
    while (kind == EXIT_SWITCH && take(p, ',')) {
        Case option = {number(p)};
        expect(p, ':');
        option.target = successor(p, b, true);
        VEC_PUSH(p->arena, &p->f->blocks.at[b].cases, option);
    }
    Block *block = &p->f->blocks.at[b];
    block->exit = kind;
    block->values = values;
    block->exit_origin = finish_line(p);
    p->in_block = false;
}

static void block_start(Parser *p) {
    uint32_t b = block_label(p);
    expect(p, ':');
    if (map_get(&p->is_labelled, b)) fail("the block is defined twice");
    map_put(p->arena, &p->is_labelled, b, 1);
    VEC_PUSH(p->arena, &p->labelled, b);
    for (bool more = take_word(p, "from"); more; more = take(p, ',')) {
        uint32_t pred = block_label(p);
        VEC_PUSH(p->arena, &p->f->blocks.at[b].preds, pred);
    }
    p->f->blocks.at[b].origin = finish_line(p);
    p->in_block = true;
}

static void frame_object(Parser *p) {
    FrameObject object = {(int32_t)number_in(p, INT32_MIN, INT32_MAX)};
    if (!take_word(p, "size")) fail("expected 'size'");
    object.size = number_in(p, 0, UINT32_MAX);
    VEC_PUSH(p->arena, &p->f->frame, object);
    finish_line(p);
}

static void warning(Parser *p) {
    Warning found = {take_one_of(p, warning_words, WARNING_KINDS)};
    if (found.kind == WARNING_KINDS) fail("expected a kind of warning");
    found.text = quoted(p);
    found.origin = finish_line(p);
    VEC_PUSH(p->arena, &p->f->warnings, found);
}

static void heading(Parser *p) {
    if (!skip_to_next_line(p) || !take_word(p, "function")) fail("expected 'function'");
    uint64_t address = number(p);
    unsigned word = take_word(p, "word") ? number_in(p, 4, 8) : 0;
    if (word != 4 && word != 8) fail("expected 'word 4' or 'word 8'");
    p->f = ir_new(p->arena, word, take_word(p, "base") ? number(p) : 0, address);
    if (take_word(p, "alignment")) p->f->frame_alignment = number_in(p, 16, INT32_MAX);
    p->f->returns_twice = take_word(p, "returns_twice");
    finish_line(p);
}

static void line(Parser *p) {
    if (p->in_block) {
        unsigned kind = take_one_of(p, exit_words, COUNT_OF(exit_words));
        if (kind < COUNT_OF(exit_words))
            block_exit(p, kind);
        else
            definition(p);
    } else if (take_word(p, "object")) {
        frame_object(p);
    } else if (take_word(p, "warning")) {
        warning(p);
    } else {
        block_start(p);
    }
}

/* A block that does not list its predecessors gets them in the order of the text. */
static void infer_predecessors(Parser *p) {
    Block *blocks = p->f->blocks.at;
    U32Vec *inferred = NEW(p->arena, U32Vec, p->f->blocks.count);
    VEC_EACH (from, &p->labelled)
        VEC_EACH (to, &blocks[*from].succs) VEC_PUSH(p->arena, &inferred[*to], *from);
    VEC_EACH (b, &p->labelled)
        if (!blocks[*b].preds.count) blocks[*b].preds = inferred[*b];
}

static void parse(void *context) {
    Parser *p = context;
    heading(p);
    while (skip_to_next_line(p)) line(p);
    if (p->in_block) fail("the last block has no exit");
    VEC_EACH (phi, &p->phis) close_phi(p, *phi);
    p->place.line = 0;
    if (p->labelled.count != p->f->blocks.count) fail("a block is not defined");
    infer_predecessors(p);
    Err err = ir_verify(p->arena, p->f);
    if (err.code) fail(err.what);
}

Err ir_parse(Arena *a, const char *text, Func **result) {
    Parser p = {a, .place = {text, 1}, .text_length = strlen(text)};
    Err err = err_try(parse, &p);
    if (err.code) err.at = p.place.line;
    *result = err.code ? NULL : p.f;
    return err;
}
