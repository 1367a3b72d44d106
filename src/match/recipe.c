#include "match/recipe.h"

#include "base/loops.h"
#include "ir/walk.h"
#include "match/lists.h"
#include "match/referent.h"
#include "x86/abi.h"

#include <ctype.h>
#include <xxhash.h>

enum {
    MOST_ALTERNATIVES = 8,
    MOST_RESULTS_SEEN = 64,
    MOST_CASES_TOGETHER = 8,
    MOST_TABLE_ENTRIES = 48,
    DATA_BYTES_READ = 32,
    STRING_BYTES_READ = 256,
    SHORTEST_TEXT = 3,
    BLOCK_MOVED_WHOLE = 128,
    LARGEST_BLOCK_MOVE = 8192,
    FIRST_VECTOR_PLACE = 16,
};
enum { SYMBOL_FRAME = 1, SYMBOL_THREAD, SYMBOL_VARIABLE };

typedef struct {
    const Program *program;
    const Func *f;
    Arena *arena;
    bool strings;
    Recipe recipe;
    PureWalk walk;
    uint32_t *step_of; /* for each node */
    Loops loops;
} Maker;

static uint32_t add(Maker *m, Step step) {
    VEC_PUSH(m->arena, &m->recipe.steps, step);
    return m->recipe.steps.count - 1;
}

static void note_constant(Maker *m, uint32_t value) {
    if (value > 1) add(m, (Step){STEP_NOTE, .number = feature_hash(FEATURE_CONSTANT, LEVEL_EXACT, value)});
}

/* Values have 32 bits, so that a change of width changes nothing. A wider constant may be two that were joined. */
static uint32_t constant(Maker *m, uint64_t value) {
    uint32_t high = (uint32_t)(value >> 32), low = (uint32_t)value;
    if (!high || high == UINT32_MAX) return add(m, (Step){STEP_CONSTANT, .number = low});
    note_constant(m, low);
    note_constant(m, high);
    return add(m, (Step){STEP_CONSTANT, .number = hash_pair(high, low)});
}

static uint32_t symbol(Maker *m, uint32_t name) { return add(m, (Step){STEP_SYMBOL, .number = hash_pair(0, name)}); }

static uint32_t note(Maker *m, Subject subject) {
    if (subject.text) VEC_PUSH(m->arena, &m->recipe.subjects, subject);
    add(m, (Step){STEP_NOTE, .number = subject.hash});
    return symbol(m, subject.hash);
}

Subject recipe_string(const char *text, uint64_t length) {
    length = MIN(length, STRING_BYTES_READ);
    length -= length && text[length - 1] == '\n';
    return (Subject){feature_hash(FEATURE_STRING, LEVEL_EXACT, (uint32_t)XXH3_64bits(text, length)), (uint32_t)length,
                     text};
}

/* Build options choose among __printf_chk and printf, __isoc99_sscanf and sscanf, open64 and open. */
static Subject import_subject(const char *name) {
    name += strspn(name, "_");
    if (!strncmp(name, "isoc", 4) && strchr(name, '_')) name = strchr(name, '_') + 1;
    size_t length = strnlen(name, STRING_BYTES_READ);
    if (length > 4 && !strncmp(name + length - 4, "_chk", 4)) length -= 4;
    if (length > 2 && !strncmp(name + length - 2, "64", 2)) length -= 2;
    return (Subject){feature_hash(FEATURE_IMPORT, LEVEL_EXACT, (uint32_t)XXH3_64bits(name, length)), (uint32_t)length,
                     name};
}

static uint32_t data_step(Maker *m, const Referent *datum) {
    const Program *p = m->program;
    VEC_PUSH(m->arena, &m->recipe.variables, datum->address);
    uint64_t contents = m->strings ? referent_contents(p, datum, DATA_BYTES_READ) : 0;
    DataPointerVec pointers = referent_pointers(p, datum);
    bool is_named = false;
    for (uint32_t i = 0; i < MIN(pointers.count, MOST_TABLE_ENTRIES); i++) {
        Referent entry = referent_at(p, pointers.at[i].anchor, (int32_t)pointers.at[i].offset);
        if (entry.kind == REFERS_TO_FUNCTION) add(m, (Step){STEP_FUNCTION, .y = i + 1, .number = entry.function});
        if (entry.kind != REFERS_TO_STRING || is_named || !m->strings) continue;
        contents = referent_contents(p, &entry, STRING_BYTES_READ);
        is_named = true;
    }
    if (!contents) return symbol(m, SYMBOL_VARIABLE);
    return note(m, (Subject){feature_hash(FEATURE_DATA, LEVEL_EXACT, (uint32_t)contents)});
}

/* Whether text is a literal or part of a table depends on its neighbours, which another build does not share. */
static Referent as_text(const Image *image, Referent referent) {
    size_t available = 0, length = 0;
    const uint8_t *bytes =
        referent.kind == REFERS_TO_CONSTANT ? image_bytes(image, referent.address, &available) : NULL;
    while (bytes && length < MIN(available, STRING_BYTES_READ) && (isprint(bytes[length]) || isspace(bytes[length])))
        length++;
    if (length < SHORTEST_TEXT || (length < STRING_BYTES_READ && (length == available || bytes[length])))
        return referent;
    return (Referent){REFERS_TO_STRING, referent.address, length, (const char *)bytes};
}

static uint32_t address_step(Maker *m, Ref r) {
    Referent referent = as_text(&m->program->image, referent_at(m->program, ir_anchor(m->f, r), ir_offset(m->f, r)));
    switch (referent.kind) {
    case REFERS_TO_FUNCTION: return add(m, (Step){STEP_FUNCTION, .number = referent.function});
    case REFERS_TO_IMPORT: return note(m, import_subject(referent.text));
    case REFERS_TO_STRING:
        return m->strings ? note(m, recipe_string(referent.text, referent.size)) : symbol(m, SYMBOL_VARIABLE);
    default: return data_step(m, &referent);
    }
}

/* The nth integer argument has place n on both architectures, whichever others the function ignores. */
static uint32_t place_of(const Maker *m, const Signature *signature, uint32_t index) {
    if (!signature || index >= signature->param_count) return MIN(index, ARGUMENT_PLACES - 1);
    const Abi *abi = abi_of(m->program->image.platform, m->f->word);
    const Slot *slot = &signature->params[index];
    if (slot->reg == ON_STACK)
        return MIN(abi->integer_count + ((uint32_t)slot->offset - abi->home) / abi->word, FIRST_VECTOR_PLACE - 1);
    uint32_t place = abi_find(abi->params, abi->param_count, slot->reg);
    if (place < abi->integer_count) return place;
    return MIN(FIRST_VECTOR_PLACE + place - abi->integer_count, ARGUMENT_PLACES - 1);
}

static uint32_t mix(Maker *m, Op op, uint32_t x, uint32_t y) {
    const char *name = op_info[op].name; /* and not its number, which a new operation would shift */
    bool commutes = op_info[op].traits & COMMUTES || op == OP_FADD || op == OP_FMUL;
    return add(m, (Step){STEP_MIX, commutes, x, y, (uint32_t)XXH3_64bits(name, strlen(name))});
}

static uint32_t signed_operand(Maker *m, Ref r) {
    bool is_narrow = ir_is_const(m->f, r) && ir_bits(m->f, r) < 32;
    return is_narrow ? constant(m, (uint64_t)ir_signed(m->f, r)) : m->step_of[r];
}

static Ref unconverted(const Func *f, Ref r) {
    while (ir_op(f, r) == OP_ZEXT || ir_op(f, r) == OP_SEXT || ir_op(f, r) == OP_TRUNC) r = ir_input(f, r, 0);
    return r;
}

/* An optimiser tests a flag in the one byte that holds it. */
static uint32_t masked(Maker *m, Node n) {
    uint64_t mask = ir_value(m->f, n.in[1]);
    unsigned byte = trailing_zeros(mask) / 8 % 8;
    Step source = m->recipe.steps.at[m->step_of[n.in[0]]];
    if (source.kind != STEP_LOAD || !byte || byte >= source.op || mask >> 8 * byte > UINT8_MAX)
        return mix(m, OP_AND, m->step_of[n.in[0]], m->step_of[n.in[1]]);
    uint32_t part = add(m, (Step){STEP_LOAD, 1, source.x, .number = source.number + byte});
    return mix(m, OP_AND, part, constant(m, mask >> 8 * byte));
}

static uint32_t ordering(Maker *m, Node n) {
    uint32_t x = m->step_of[n.in[0]], y = m->step_of[n.in[1]];
    bool is_unsigned = n.op == OP_ULT || n.op == OP_ULE;
    /* x - low <= high - low, unsigned, is two comparisons. */
    for (unsigned side = 0; is_unsigned && side < 2; side++) {
        int64_t offset;
        ir_base(m->f, unconverted(m->f, n.in[side]), &offset);
        if (offset && ir_is_const(m->f, n.in[!side])) add(m, (Step){STEP_BELOW, 0, side ? y : x, constant(m, 0)});
    }
    return add(m, (Step){STEP_BELOW, 0, x, y, n.op == OP_ULE || n.op == OP_SLE});
}

static uint32_t operation_step(Maker *m, Node n) {
    const Func *f = m->f;
    uint32_t x = m->step_of[n.in[0]], y = op_info[n.op].inputs > 1 ? m->step_of[n.in[1]] : 0;
    bool by_constant = op_info[n.op].inputs > 1 && ir_is_const(f, n.in[1]);
    switch (n.op) {
    case OP_ZEXT:
    case OP_SEXT:
    case OP_TRUNC:
    case OP_FCONV:
    case OP_SPLAT:
    case OP_RESULT: return x;
    case OP_CONCAT: return y;
    case OP_INSERT: return n.in[2] ? x : y;
    case OP_EXTRACT: return mix(m, OP_SHR, x, constant(m, n.in[2]));
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return add(m, (Step){STEP_RING, n.op, x, signed_operand(m, n.in[1])});
    case OP_NEG: return add(m, (Step){STEP_RING, OP_SUB, constant(m, 0), x});
    case OP_NOT: return n.bits == 1 ? x : add(m, (Step){STEP_RING, OP_SUB, constant(m, UINT64_MAX), x});
    case OP_SHL:
        if (!by_constant || ir_value(f, n.in[1]) >= 32) break;
        return add(m, (Step){STEP_RING, OP_MUL, x, constant(m, bit_at((unsigned)ir_value(f, n.in[1])))});
    case OP_SAR: return mix(m, OP_SHR, x, y);
    case OP_SDIV: return mix(m, OP_UDIV, x, y);
    case OP_SREM: return mix(m, OP_UREM, x, y);
    case OP_AND:
        if (by_constant) return masked(m, n);
        /* fall through */
    case OP_OR:
        if (n.bits == 1) return add(m, (Step){STEP_MERGE, 0, x, y});
        break;
    case OP_EQ:
    case OP_NE:
    case OP_FEQ: return add(m, (Step){STEP_EQUAL, 0, x, y});
    case OP_ULT:
    case OP_ULE:
    case OP_SLT:
    case OP_SLE:
    case OP_FLT:
    case OP_FLE: return ordering(m, n);
    case OP_SMIN:
    case OP_SMAX:
    case OP_UMIN:
    case OP_UMAX: add(m, (Step){STEP_BELOW, 0, x, y}); return add(m, (Step){STEP_MERGE, 0, x, y});
    case OP_SELECT: return add(m, (Step){STEP_MERGE, 0, y, m->step_of[n.in[2]]});
    case OP_FUNORD: return 0;
    default: break;
    }
    return mix(m, n.op, x, y);
}

static uint32_t pure_step(Maker *m, Ref r) {
    Node n = ir_node(m->f, r);
    switch (n.op) {
    case OP_CONST: return constant(m, ir_value(m->f, r));
    case OP_ADDR: return address_step(m, r);
    case OP_FRAME:
    case OP_REST: return symbol(m, SYMBOL_FRAME);
    case OP_TLS:
        VEC_PUSH(m->arena, &m->recipe.variables, THREAD_PLACES + (uint64_t)ir_offset(m->f, r));
        return symbol(m, SYMBOL_THREAD);
    case OP_PARAM: return add(m, (Step){STEP_PARAMETER, .number = place_of(m, m->f->signature, n.in[0])});
    default: return op_info[n.op].inputs ? operation_step(m, n) : 0;
    }
}

static uint32_t value_of_node(Maker *m, Ref root) {
    const RefVec *found = walk_pure(&m->walk, root);
    VEC_EACH (r, found) m->step_of[*r] = pure_step(m, *r);
    return m->step_of[root];
}

/* Adds `step` once for each value that `root` may be, as its x or y. One compiler merges what another repeats. */
static void for_alternatives(Maker *m, Ref root, Step step, uint32_t most) {
    Ref seen[MOST_RESULTS_SEEN] = {root};
    uint32_t count = 1;
    value_of_node(m, root);
    for (uint32_t i = 0; i < count; i++) {
        Ref r = unconverted(m->f, seen[i]);
        Op op = ir_op(m->f, r);
        if (op != OP_PHI && op != OP_SELECT) {
            *(step.kind == STEP_STORE ? &step.y : &step.x) = m->step_of[r];
            if (m->step_of[r]) add(m, step);
            continue;
        }
        uint32_t operand_count;
        const Ref *operands = ir_operands(m->f, r, &operand_count);
        for (uint32_t k = op == OP_SELECT; k < operand_count && count < most; k++) {
            uint32_t at = 0;
            while (at < count && seen[at] != operands[k]) at++;
            if (at == count) seen[count++] = operands[k];
        }
    }
}

/* The bytes of a constant, or of a load from constant data. */
static bool known_bytes(const Maker *m, Ref r, Value *value) {
    const Func *f = m->f;
    if (ir_op(f, r) != OP_LOAD) return ir_constant(f, r, value);
    uint64_t fixed;
    size_t available = 0;
    if (!referent_fixed_load(m->program, f, r, &fixed)) return false;
    const uint8_t *bytes = image_bytes(&m->program->image, ir_address(f, ir_input(f, r, 0)), &available);
    if (!bytes || available < ir_bits(f, r) / 8) return false;
    memcpy(value, bytes, ir_bits(f, r) / 8);
    return true;
}

/* Compilers join the stores of neighbouring constants, so all of them are taken four bytes at a time. */
static void store_words(Maker *m, uint32_t place, uint32_t offset, const Value *value, unsigned bytes) {
    for (unsigned i = 0; i < bytes / 4; i++)
        add(m, (Step){STEP_STORE, 4, place, constant(m, value->u32[i]), offset + 4 * i});
}

/* A vector move is taken for moves of two words, which is what the source most often had. */
static void store(Maker *m, Node n) {
    const Func *f = m->f;
    unsigned bits = ir_bits(f, n.in[1]);
    uint32_t place = value_of_node(m, n.in[0]);
    Value fixed = {0};
    if (bits > 32 && known_bytes(m, n.in[1], &fixed)) {
        store_words(m, place, 0, &fixed, bits / 8);
        return;
    }
    uint32_t low = value_of_node(m, n.in[1]);
    for_alternatives(m, n.in[1], (Step){STEP_STORE, (uint8_t)MIN(bits / 8, 8), place}, MOST_ALTERNATIVES);
    if (bits < 128) return;
    Node value = ir_node(f, n.in[1]);
    Step source = m->recipe.steps.at[low];
    uint32_t high = value.op == OP_CONCAT   ? m->step_of[value.in[0]]
                    : value.op == OP_INSERT ? m->step_of[value.in[1]]

                    : value.op == OP_LOAD && source.kind == STEP_LOAD ? low - 1
                                                                      : low;
    add(m, (Step){STEP_STORE, 8, place, high, 8});
}

static uint32_t load(Maker *m, Ref r) {
    uint64_t fixed;
    if (referent_fixed_load(m->program, m->f, r, &fixed)) return constant(m, fixed);
    uint32_t place = value_of_node(m, ir_input(m->f, r, 0));
    unsigned bits = ir_bits(m->f, r);
    if (bits >= 128) add(m, (Step){STEP_LOAD, 8, place, .number = 8});
    return add(m, (Step){STEP_LOAD, (uint8_t)MIN(bits / 8, 8), place});
}

static bool calls(const Maker *m, Ref target, const char *name) {
    if (!target || ir_op(m->f, target) != OP_ADDR) return false;
    Referent callee = referent_at(m->program, ir_anchor(m->f, target), ir_offset(m->f, target));
    return callee.kind == REFERS_TO_IMPORT && import_subject(callee.text).hash == import_subject(name).hash;
}

/* An optimiser turns a memset or memcpy of a fixed size into moves, at least of the first and the last word. */
static bool block_move(Maker *m, const Ref *operands, uint32_t count) {
    const Func *f = m->f;
    if (count < 4 || !ir_is_const(f, operands[3]) || ir_value(f, operands[3]) - 8 > LARGEST_BLOCK_MOVE) return false;
    bool fills = ir_is(f, operands[2], 0) && calls(m, operands[0], "memset");
    if (!fills && !calls(m, operands[0], "memcpy")) return false;
    uint32_t size = (uint32_t)ir_value(f, operands[3]);
    uint32_t to = value_of_node(m, operands[1]), from = value_of_node(m, operands[2]);
    for (uint32_t at = 0; at<size; at = size> BLOCK_MOVED_WHOLE && !at ? size - 8 : at + 8) {
        if (fills)
            store_words(m, to, at, &(Value){0}, MIN(size - at, 8));
        else
            add(m, (Step){STEP_STORE, 8, to, add(m, (Step){STEP_LOAD, 8, from, .number = at}), at});
    }
    if (size > BLOCK_MOVED_WHOLE) note_constant(m, size);
    return true;
}

static uint32_t call(Maker *m, Ref r) {
    const Call *site = ir_call_of(m->f, r);
    uint32_t count;
    const Ref *operands = ir_operands(m->f, r, &count);
    if (block_move(m, operands, count)) return m->step_of[operands[1]];
    const Intrinsic *intrinsic = site->intrinsic;
    const char *name = !intrinsic ? NULL : intrinsic->name ? intrinsic->name : intrinsic->assembly;
    uint32_t target = name ? note(m, (Subject){import_subject(name).hash}) : value_of_node(m, operands[0]);
    for (uint32_t i = 1; i < count; i++) {
        Step argument = {STEP_ARGUMENT, 1, value_of_node(m, operands[i]), target, place_of(m, site->signature, i - 1)};
        add(m, argument);
        argument.op = 0;
        if (m->recipe.steps.at[argument.x].kind == STEP_MERGE)
            for_alternatives(m, operands[i], argument, MOST_ALTERNATIVES);
    }
    return add(m, (Step){STEP_CALL, !name && ir_op(m->f, operands[0]) != OP_ADDR, target});
}

static void statement(Maker *m, Ref r) {
    Node n = ir_node(m->f, r);
    switch (n.op) {
    case OP_LOAD: m->step_of[r] = load(m, r); break;
    case OP_STORE: store(m, n); break;
    case OP_CALL: m->step_of[r] = call(m, r); break;
    default:
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) value_of_node(m, n.in[i]);
        m->step_of[r] = n.op == OP_ALLOCA ? symbol(m, SYMBOL_FRAME) : operation_step(m, n);
    }
}

/* A loop's variables keep the values of its first turn, which rotation and strength reduction do not alter. */
static void phis(Maker *m, uint32_t b, bool from_behind) {
    const Block *block = &m->f->blocks.at[b];
    VEC_EACH (phi, &block->phis) {
        uint32_t count, merged = 0;
        const Ref *operands = ir_operands(m->f, *phi, &count);
        for (uint32_t i = 0; i < MIN(count, block->preds.count); i++) {
            if ((m->loops.position[block->preds.at[i]] >= m->loops.position[b]) != from_behind) continue;
            uint32_t value = value_of_node(m, operands[i]);
            if (value && value != merged && !from_behind)
                merged = merged ? add(m, (Step){STEP_MERGE, 0, merged, value}) : value;
        }
        if (!from_behind) m->step_of[*phi] = merged;
    }
}

/* A table's holes lead to the default, which is no test that the source made. */
static void cases(Maker *m, const Block *block) {
    uint32_t value = value_of_node(m, block->values.at[0]), zero = constant(m, 0);
    Map ways_to = {0};
    VEC_EACH (option, &block->cases) map_put(m->arena, &ways_to, option->target, map_get(&ways_to, option->target) + 1);
    VEC_EACH (option, &block->cases)
        if (map_get(&ways_to, option->target) <= MOST_CASES_TOGETHER)
            add(m, (Step){STEP_EQUAL, 0, value, zero, (uint32_t)option->value});
}

static void block_exit(Maker *m, const Block *block) {
    VEC_EACH (value, &block->values) value_of_node(m, *value);
    if (block->exit == EXIT_SWITCH) cases(m, block);
    if (block->exit == EXIT_RETURN && block->values.count)
        for_alternatives(m, block->values.at[0], (Step){STEP_RETURN}, MOST_RESULTS_SEEN);
}

Recipe recipe_make(Arena *keep, const Program *p, const Func *f, bool strings) {
    Arena *a = f->arena;
    Maker m = {p, f, a, strings, .walk = walk_start(a, f), .step_of = NEW(a, uint32_t, f->nodes.count)};
    m.loops = loops_find(a, walk_successors(a, f), f->blocks.count);
    VEC_RESERVE(a, &m.recipe.steps, f->nodes.count);
    add(&m, (Step){STEP_UNKNOWN});
    for (uint32_t i = 0; i < m.loops.count; i++) {
        const Block *block = &f->blocks.at[m.loops.order[i]];
        phis(&m, m.loops.order[i], false);
        VEC_EACH (line, &block->statements) statement(&m, line->node);
        block_exit(&m, block);
    }
    for (uint32_t i = 0; i < m.loops.count; i++) phis(&m, m.loops.order[i], true);
    KEEP_VEC(keep, &m.recipe.steps);
    KEEP_VEC(keep, &m.recipe.subjects);
    KEEP_VEC(keep, &m.recipe.variables);
    return m.recipe;
}
