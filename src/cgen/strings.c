/* strings.c: turns inlined memset, memcpy and strcpy back into calls. They were runs of stores, or repeated
 * string instructions, which the lifter has made helpers of. */
#include "base/text.h"
#include "cgen/idioms.h"
#include "cgen/print.h"
#include "ir/alias.h"
#include "ir/linear.h"

enum {
    LONGEST_RUN = 512,
    MOST_STORES = 96,
    VECTOR = 16,
    SHORTEST_TEXT = 5,
    MANY_STORES = 6,
    ALIGNING_DISTANCE = 8,
    FARTHEST_PART = 16
};

typedef enum { RUN_TEXT, RUN_FILL, RUN_COPY } RunKind;

/* Stores near one another. Offsets count from the first one's address, `to`, and its load's, `from`. */
typedef struct {
    Ref to, from;
    uint32_t last; /* statement */
    uint32_t stores, loads;
    int64_t low, high, written;
    int64_t widest;
    bool overlaps;
    bool is_unordered; /* it is not one chunk after another, each loaded and then stored */
    bool is_ragged;    /* a chunk before the last is no vector */
    bool loads_late;   /* a load follows a store */
} Run;

typedef struct {
    Func *f;
    FactReader *facts;
    const uint32_t *uses; /* of the first `original` nodes; NULL until they are needed */
    uint32_t original;
    Block *block;
    uint8_t bytes[2 * LONGEST_RUN]; /* the constants that the run stores, from offset -LONGEST_RUN */
} Finder;

static const IntrinsicOperand *operands_of(const Func *f, bool fills) {
    static const IntrinsicOperand all[2][2][3] = {
        {{{32, "void *"}, {32, "const void *"}, {32, "size_t"}}, {{32, "void *"}, {32, "int"}, {32, "size_t"}}},
        {{{64, "void *"}, {64, "const void *"}, {64, "size_t"}}, {{64, "void *"}, {32, "int"}, {64, "size_t"}}}};
    return all[f->word == 8][fills];
}

static Ref library_call(Func *f, Intrinsic function, Ref to, Ref source, Ref size) {
    if (!function.params) function.params = operands_of(f, strstr(function.name, "memset"));
    function.param_count = size ? 3 : 2;
    function.has_effects = true;
    return idioms_call(f, COPY(f->arena, &function, 1), (Ref[]){0, to, source, size});
}

static bool distance_between(Func *f, Ref address, Ref start, int64_t *distance) {
    if (ir_op(f, start) == OP_FRAME && ir_op(f, address) == OP_FRAME &&
        ir_frame_object(f, ir_offset(f, start)) != ir_frame_object(f, ir_offset(f, address)))
        return false;
    Linear difference = linear_difference(f, address, start);
    bool are_named = ir_op(f, start) == OP_ADDR && ir_op(f, address) == OP_ADDR;
    *distance = are_named ? (int64_t)(ir_address(f, address) - ir_address(f, start)) : difference.constant;
    return (are_named || linear_is_constant(&difference)) && *distance > -LONGEST_RUN &&
           *distance <= LONGEST_RUN - 2 * VECTOR;
}

static bool is_text(uint8_t c) { return !c || is_text_byte(c); }

static bool stores_constant(Finder *s, const Run *run, RunKind kind, Ref value, int64_t at) {
    Value bytes;
    unsigned size = ir_bits(s->f, value) / 8;
    if (!ir_constant(s->f, value, &bytes)) return false;
    for (unsigned i = 0; i < size; i++)
        if (kind == RUN_TEXT ? !is_text(bytes.u8[i])
                             : bytes.u8[i] != (run->stores ? s->bytes[LONGEST_RUN] : bytes.u8[0]))
            return false;
    memcpy(s->bytes + LONGEST_RUN + at, bytes.u8, size);
    return true;
}

static bool is_own_load(Finder *s, Ref r) {
    if (ir_op(s->f, r) != OP_LOAD) return false;
    if (!s->uses) s->uses = ir_count_uses(s->f, s->f->arena), s->original = s->f->nodes.count;
    return r < s->original && s->uses[r] == 1;
}

static bool is_loaded_since(const Finder *s, Ref load, uint32_t first, uint32_t end) {
    while (end > first && s->block->statements.at[end - 1].node != load) end--;
    return end > first;
}

/* The longest run from statement `first` on that leaves no gap and no load unused. */
static Run find_run(Finder *s, RunKind kind, uint32_t first) {
    Func *f = s->f;
    Run run = {0}, whole = {0};
    uint64_t is_written[2 * LONGEST_RUN / 64] = {0};
    for (run.last = first; run.last < s->block->statements.count && run.stores + run.loads < MOST_STORES; run.last++) {
        Ref statement = s->block->statements.at[run.last].node;
        Node n = ir_node(f, statement);
        if (kind == RUN_COPY && is_own_load(s, statement)) {
            run.loads++;
            run.loads_late |= run.stores;
            continue;
        }
        if (n.op != OP_STORE || ir_bits(f, n.in[1]) == 80) break;
        if (kind == RUN_COPY && !is_loaded_since(s, n.in[1], first, run.last)) break;
        if (!run.stores) run.to = n.in[0], run.from = kind == RUN_COPY ? ir_input(f, n.in[1], 0) : 0;
        int64_t at, source, size = ir_bits(f, n.in[1]) / 8;
        if (!distance_between(f, n.in[0], run.to, &at)) break;
        if (kind == RUN_COPY ? !distance_between(f, ir_input(f, n.in[1], 0), run.from, &source) || source != at
                             : !stores_constant(s, &run, kind, n.in[1], at))
            break;
        for (uint64_t k = (uint64_t)(LONGEST_RUN + at); k < (uint64_t)(LONGEST_RUN + at + size); k++) {
            run.overlaps |= is_written[k / 64] & bit_at(k % 64);
            run.written += !(is_written[k / 64] & bit_at(k % 64));
            is_written[k / 64] |= bit_at(k % 64);
        }
        run.stores++;
        run.is_unordered |= at != run.high || run.loads != run.stores;
        run.is_ragged |= run.high % VECTOR != 0;
        run.widest = MAX(run.widest, size);
        run.low = MIN(run.low, at);
        run.high = MAX(run.high, at + size);
        if (run.written == run.high - run.low && (kind != RUN_COPY || run.loads == run.stores))
            whole = run;
        else if (kind == RUN_TEXT && whole.stores && at < whole.high && at + size > whole.low)
            return (Run){0};
    }
    return whole;
}

static Ref size_of(Func *f, int64_t size) { return ir_const(f, 8 * f->word, (uint64_t)size); }

static Ref text_call(Finder *s, const Run *run) {
    Func *f = s->f;
    const uint8_t *bytes = s->bytes + LONGEST_RUN + run->low;
    size_t size = (size_t)run->written, length = strnlen((const char *)bytes, size), repeats = 1;
    for (size_t i = length; i < size; i++)
        if (bytes[i]) return 0;
    while (repeats < length && bytes[repeats] == bytes[0]) repeats++;
    if (length + (size == length + 1) < SHORTEST_TEXT || repeats == length) return 0;
    Text text = {.arena = f->arena};
    print_string_literal(&text, bytes, length);
    IntrinsicOperand *params = (IntrinsicOperand *)COPY(f->arena, operands_of(f, false), 3);
    params[1].literal = text_string(&text);
    const char *name = size == length       ? "__builtin_memcpy"
                       : size == length + 1 ? "__builtin_strcpy"
                                            : "__builtin_strncpy";
    return library_call(f, (Intrinsic){name, .params = params}, ir_with(f, OP_ADD, run->to, (uint64_t)run->low),
                        size_of(f, 0), size == length + 1 ? 0 : size_of(f, run->written));
}

/* A few words that are cleared are more likely fields. */
static Ref fill_call(Finder *s, const Run *run) {
    Func *f = s->f;
    uint8_t byte = s->bytes[LONGEST_RUN];
    bool is_long = run->written >= (byte && byte != UINT8_MAX ? VECTOR : 3 * VECTOR);
    if (!is_long && run->stores < MANY_STORES && !(run->overlaps && run->written > VECTOR)) return 0;
    return library_call(f, (Intrinsic){"__builtin_memset"}, ir_with(f, OP_ADD, run->to, (uint64_t)run->low),
                        ir_const(f, 32, byte), size_of(f, run->written));
}

/* One vector that is copied between such places is a struct, and not a step of a loop. */
static bool is_fixed(const Func *f, Ref address) {
    int64_t offset;
    Op op = ir_op(f, ir_base(f, address, &offset));
    return op != OP_PHI && op != OP_ADD;
}

/* Only a compiler that knows the two ranges to be apart takes the chunks of one copy out of order. In order, they are
 * also how decompressors repeat what they have just written, so the helper keeps that order. */
static Ref copy_call(Finder *s, const Run *run) {
    static const Intrinsic forward = {
        "memcpy_forward",
        "static inline void memcpy_forward(void *to, const void *from, size_t size) {\n"
        "    for (size_t i = 0; i < size; i += 16)\n"
        "        __builtin_memmove((char *)to + i, (const char *)from + i, size - i < 16 ? size - i : 16);\n"
        "}"};
    Func *f = s->f;
    if (run->stores < (run->widest < VECTOR ? MANY_STORES : is_fixed(f, run->to) && is_fixed(f, run->from) ? 1 : 2))
        return 0;
    Ref to = ir_with(f, OP_ADD, run->to, (uint64_t)run->low), from = ir_with(f, OP_ADD, run->from, (uint64_t)run->low);
    int64_t distance;
    bool are_apart =
        !alias_may_overlap(f, (Access){to, (uint32_t)run->written}, (Access){from, (uint32_t)run->written});
    bool is_reordered =
        run->is_unordered && (run->widest >= VECTOR || run->overlaps) && !distance_between(f, to, from, &distance);
    bool is_in_chunks = !run->is_unordered && !run->is_ragged && run->widest == VECTOR;
    Intrinsic function = are_apart || (is_reordered && run->loads_late) ? (Intrinsic){"__builtin_memcpy"}
                         : !run->loads_late                             ? (Intrinsic){"__builtin_memmove"}
                                                                        : forward;
    return function.definition && !is_in_chunks ? 0 : library_call(f, function, to, from, size_of(f, run->written));
}

/* Whether the byte lies in the variable that `start` names, which may be a struct of several. */
static bool is_in_variable(const Finder *s, Ref start, int64_t offset) {
    const Datum *datum = facts_pointee(s->facts, ir_anchor(s->f, start), ir_offset(s->f, start) + offset);
    return datum->kind <= DATUM_STRING && ir_address(s->f, start) + (uint64_t)offset - datum->address < datum->size;
}

/* The C file may keep neighbouring variables apart. */
static bool is_one_variable(const Finder *s, Ref start, const Run *run) {
    if (ir_op(s->f, start) != OP_ADDR) return ir_op(s->f, start) != OP_TLS;
    return is_in_variable(s, start, run->low) && is_in_variable(s, start, run->high - 1);
}

static void restore_run(Finder *s, uint32_t first) {
    static Ref (*const makers[])(Finder *, const Run *) = {text_call, fill_call, copy_call};
    Statement *all = s->block->statements.at;
    Node n = ir_node(s->f, all[first].node);
    Value value;
    bool is_constant = n.op == OP_STORE && ir_constant(s->f, n.in[1], &value);
    if (n.op == OP_LOAD) {
        uint32_t next = first + 1;
        while (next < s->block->statements.count && next - first < ALIGNING_DISTANCE &&
               ir_op(s->f, all[next].node) == OP_LOAD)
            next++;
        if (next == s->block->statements.count || ir_op(s->f, all[next].node) != OP_STORE ||
            ir_op(s->f, ir_input(s->f, all[next].node, 1)) != OP_LOAD)
            return;
    } else if (!is_constant) {
        return;
    }
    for (RunKind kind = is_constant ? RUN_TEXT : RUN_COPY; kind <= (is_constant ? RUN_FILL : RUN_COPY); kind++) {
        Run run = find_run(s, kind, first);
        bool is_whole =
            run.stores > (kind == RUN_FILL) && is_one_variable(s, run.to, &run) && is_one_variable(s, run.from, &run);
        Ref call = is_whole ? makers[kind](s, &run) : 0;
        if (!call) continue;
        for (uint32_t i = first; i < run.last; i++) all[i].node = 0;
        all[run.last].node = call;
        return;
    }
}

static const Intrinsic *repeated(const Func *f, Ref r, const char *stem) {
    const Intrinsic *intrinsic = ir_op(f, r) == OP_CALL ? ir_call_of(f, r)->intrinsic : NULL;
    return intrinsic && intrinsic->item_size && !strncmp(intrinsic->name, stem, strlen(stem)) ? intrinsic : NULL;
}

/* Finds the store before statement `end` that does for one word what the whole operation does. */
static Statement *word_store(Finder *s, uint32_t end, Ref to, Ref source, bool fills) {
    Func *f = s->f;
    for (uint32_t i = end; i-- > 0 && end - i <= ALIGNING_DISTANCE;) {
        Node n = ir_node(f, s->block->statements.at[i].node);
        int64_t distance;
        if (n.op != OP_STORE && n.op != OP_LOAD) break;
        if (n.op == OP_LOAD) continue;
        bool is_alike = fills ? n.in[1] == source
                              : ir_op(f, n.in[1]) == OP_LOAD &&
                                    distance_between(f, ir_input(f, n.in[1], 0), source, &distance) && !distance;
        if (is_alike && ir_bits(f, n.in[1]) == 8 * f->word && distance_between(f, n.in[0], to, &distance) && !distance)
            return &s->block->statements.at[i];
    }
    return NULL;
}

/* The size of a range, given the count of whole words after its `skipped` first bytes; 0 if it is not fixed. */
static int64_t size_with_words(Func *f, Ref words, Ref skipped) {
    if (ir_is_const(f, words)) return ir_value(f, words) < INT16_MAX ? (ir_signed(f, words) + 1) * f->word : 0;
    Node count = ir_node(f, ir_op(f, words) == OP_ZEXT ? ir_input(f, words, 0) : words);
    if (count.op != OP_SHR || !ir_is(f, count.in[1], trailing_zeros(f->word))) return 0;
    int64_t addend;
    Ref bytes = ir_base(f, count.in[0], &addend);
    Linear size = linear_of(f, ir_op(f, bytes) == OP_TRUNC ? ir_input(f, bytes, 0) : bytes);
    if (size.bits != 8 * f->word) return 0;
    linear_add_node(f, &size, skipped, 1);
    linear_add(&size, &(Linear){.constant = addend}, 1);
    return linear_is_constant(&size) && size.constant <= INT32_MAX / 2 ? size.constant : 0;
}

/* gcc does the first and last word by themselves, and the rest from the next aligned address. Gives the size. */
static Ref unalign(Finder *s, uint32_t at, Ref *operands, bool fills) {
    Func *f = s->f;
    Node aligned = ir_node(f, operands[0]);
    if (aligned.op != OP_AND || !ir_is_const(f, aligned.in[1]) || ir_signed(f, aligned.in[1]) != -(int64_t)f->word)
        return 0;
    Ref to = ir_with(f, OP_SUB, aligned.in[0], f->word), skipped = ir_binary(f, OP_SUB, operands[0], to),
        source = operands[1];
    int64_t size = size_with_words(f, operands[2], skipped);
    if (size < 2 * (int64_t)f->word) return 0;
    if (!fills) {
        Linear from = linear_difference(f, source, skipped);
        if (from.is_lost) return 0;
        source = linear_build(f, &from);
    }
    uint64_t last = (uint64_t)size - f->word;
    Statement *head = word_store(s, at, to, source, fills);
    Statement *tail =
        word_store(s, at, ir_with(f, OP_ADD, to, last), fills ? source : ir_with(f, OP_ADD, source, last), fills);
    if (!head || !tail) return 0;
    for (Statement *each = MIN(head, tail); each < s->block->statements.at + at; each++) {
        bool is_theirs = each->node == ir_input(f, head->node, 1) || each->node == ir_input(f, tail->node, 1);
        if (each != head && each != tail && !is_theirs) return 0;
    }
    head->node = tail->node = 0;
    operands[0] = to;
    operands[1] = source;
    return size_of(f, size);
}

/* Programmers use `rep movsb` for the way that it overlaps. A fixed number of words is a compiler's memcpy. */
static void restore_repeated(Finder *s, uint32_t at) {
    Func *f = s->f;
    Statement *statement = &s->block->statements.at[at];
    const Intrinsic *fill = repeated(f, statement->node, "fill_"),
                    *intrinsic = fill ? fill : repeated(f, statement->node, "copy_");
    if (!intrinsic) return;
    Ref operands[3];
    memcpy(operands, f->pool.at + ir_input(f, statement->node, 0) + 1, sizeof operands);
    Ref byte = fill ? ir_resize(f, 8, operands[1]) : 0;
    if (fill && byte != operands[1] &&
        !(ir_is_const(f, byte) &&
          operands[1] == ir_const(f, ir_bits(f, operands[1]), ir_value(f, byte) * (UINT64_MAX / UINT8_MAX))))
        return;
    Ref size = intrinsic->item_size == f->word ? unalign(s, at, operands, fill) : 0;
    if (!size) size = ir_with(f, OP_MUL, operands[2], intrinsic->item_size);
    int64_t distance;
    uint32_t reach = ir_is_const(f, size) ? (uint32_t)MIN(ir_value(f, size), INT32_MAX) : INT32_MAX;
    bool is_fixed = ir_is_const(f, size) && intrinsic->item_size >= 4 &&
                    (fill || !distance_between(f, operands[0], operands[1], &distance));
    if (fill)
        statement->node = library_call(f, (Intrinsic){"__builtin_memset"}, operands[0], ir_resize(f, 32, byte), size);
    else if (is_fixed || operands[0] != f->pool.at[ir_input(f, statement->node, 0) + 1] ||
             !alias_may_overlap(f, (Access){operands[0], reach}, (Access){operands[1], reach}))
        statement->node = library_call(f, (Intrinsic){"__builtin_memcpy"}, operands[0], operands[1], size);
}

static bool can_swap(const Func *f, Ref x, Ref y) {
    Op first = ir_op(f, x), second = ir_op(f, y);
    if ((first != OP_LOAD && first != OP_STORE) || (second != OP_LOAD && second != OP_STORE)) return false;
    return (first == OP_LOAD && second == OP_LOAD) || !alias_may_overlap(f, alias_access(f, x), alias_access(f, y));
}

/* Moves statement `from` down to just before statement `to`, unless something between them is in the way. */
static bool sink(Finder *s, uint32_t from, uint32_t to) {
    Statement *all = s->block->statements.at, moved = all[from];
    for (uint32_t i = from + 1; i < to; i++)
        if (!can_swap(s->f, moved.node, all[i].node)) return false;
    memmove(all + from, all + from + 1, (to - from - 1) * sizeof moved);
    all[to - 1] = moved;
    return true;
}

/* Whether statement `at` stores what the one before it loads. */
static bool is_copy(Finder *s, uint32_t at) {
    Node n = ir_node(s->f, s->block->statements.at[at].node);
    return at && n.op == OP_STORE && n.in[1] == s->block->statements.at[at - 1].node && is_own_load(s, n.in[1]);
}

static bool are_parts_of_one_copy(Finder *s, uint32_t earlier, uint32_t later) {
    Func *f = s->f;
    Node x = ir_node(f, s->block->statements.at[earlier].node), y = ir_node(f, s->block->statements.at[later].node);
    int64_t to, from;
    return distance_between(f, x.in[0], y.in[0], &to) &&
           distance_between(f, ir_input(f, x.in[1], 0), ir_input(f, y.in[1], 0), &from) && to == from;
}

/* Schedulers spread the moves of one copy among other statements. This brings them together where that is safe. */
static void gather_copies(Finder *s) {
    const StatementVec *list = &s->block->statements;
    for (uint32_t at = 1; at < list->count; at++) {
        Node n = ir_node(s->f, list->at[at].node);
        if (n.op != OP_STORE || !is_own_load(s, n.in[1])) continue;
        uint32_t load = at - 1;
        while (load && at - load < FARTHEST_PART && list->at[load].node != n.in[1]) load--;
        if (list->at[load].node != n.in[1] || !sink(s, load, at)) continue;
        for (uint32_t other = at - 1, front = at - 1; other-- > 1 && front - other < FARTHEST_PART;) {
            if (!is_copy(s, other) || !are_parts_of_one_copy(s, other, at)) continue;
            if (!sink(s, other, front) || !sink(s, other - 1, front - 1)) break;
            front -= 2;
            other--;
        }
    }
}

static bool has_vector_store(const Func *f, const Block *block) {
    VEC_EACH (statement, &block->statements)
        if (ir_op(f, statement->node) == OP_STORE && ir_bits(f, ir_input(f, statement->node, 1)) >= 8 * VECTOR)
            return true;
    return false;
}

void strings_restore(Func *f, FactReader *facts) {
    Finder s;
    s.f = f, s.facts = facts, s.uses = NULL;
    VEC_EACH (block, &f->blocks) {
        s.block = block;
        for (uint32_t i = 0; i < block->statements.count; i++) restore_repeated(&s, i);
        idioms_drop_removed(block);
        if (block->statements.count <= MOST_STORES * 4 && has_vector_store(f, block)) gather_copies(&s);
        for (uint32_t i = 0; i < block->statements.count; i++) restore_run(&s, i);
        idioms_drop_removed(block);
    }
}
