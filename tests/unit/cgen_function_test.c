/* Random functions, written as C and compiled, must do what the interpreter says that they do.
 * CGEN_SEED and CGEN_FUNCTIONS in the environment choose other and more functions. */
#include "cgen/function.h"
#include "ir/interpret.h"
#include "opt/opt.h"
#include "support/cpu_run.h"
#include "support/random.h"
#include "support/scratch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MEMORY = 0x10000, MEMORY_SIZE = 256, FRAME_SIZE = 64, RUNS = 4, MOST_BLOCKS = 9 };
enum { PARAM_MEMORY, PARAM_EFFECT, PARAM_X, PARAM_Y, PARAMS };
enum { SCALARS = 10, VECTOR = SCALARS, CURSOR, FUEL, VARIABLES };

static const unsigned widths[] = {1, 8, 16, 32, 64};

typedef struct {
    Random *random;
    Func *f;
    uint32_t block;
    Ref variables[VARIABLES];
    const Signature *effect;
} Builder;

static unsigned pick(Builder *b, size_t limit) { return random_below(b->random, (uint32_t)limit); }
static Ref parameter(Builder *b, unsigned index) {
    return ir_leaf(b->f, OP_PARAM, b->f->signature->params[index].bits, index);
}

static Ref add_statement(Builder *b, Node n) {
    Ref r = ir_append(b->f, n);
    VEC_PUSH(b->f->arena, &b->f->blocks.at[b->block].statements, (Statement){r, 0});
    return r;
}

static Ref random_value(Builder *b, unsigned bits, unsigned depth);

static Ref random_address(Builder *b, unsigned depth) {
    Func *f = b->f;
    unsigned bits = f->word * 8, step = 1U << pick(b, 4);
    Ref start = pick(b, 4) ? pick(b, 2) ? parameter(b, PARAM_MEMORY) : b->variables[CURSOR]
                           : ir_leaf(f, OP_FRAME, bits, (uint32_t)-FRAME_SIZE);
    if (!pick(b, 3))
        start =
            ir_binary(f, OP_ADD, start, ir_with(f, OP_MUL, ir_with(f, OP_AND, random_value(b, bits, depth), 3), step));
    return ir_with(f, OP_ADD, start, (uint64_t)pick(b, 4) * step);
}

static Ref random_call(Builder *b, unsigned depth) {
    Ref operands[] = {parameter(b, PARAM_EFFECT), random_value(b, 32, depth)};
    VEC_PUSH(b->f->arena, &b->f->calls, (Call){b->effect});
    return ir_result(b->f, 64, add_statement(b, ir_pooled(b->f, OP_CALL, 0, operands, 2, b->f->calls.count - 1)), 0);
}

/* Small numbers, so that no NaN or overflow arises. */
static Ref random_float(Builder *b, unsigned bits, unsigned depth) {
    Ref x = ir_convert(b->f, OP_ITOF, bits, ir_convert(b->f, OP_SEXT, 32, random_value(b, 8, depth)));
    Ref y = ir_convert(b->f, OP_ITOF, bits, ir_const(b->f, 32, 1 + pick(b, 99)));
    return ir_binary(b->f, OP_FADD + pick(b, 4), x, y);
}

static Ref random_vector(Builder *b, unsigned depth) {
    static const Op operations[] = {OP_ADD,  OP_SUB,  OP_MUL, OP_SHL, OP_SHR, OP_SAR,
                                    OP_SMIN, OP_UMAX, OP_EQ,  OP_SLT, OP_ULE};
    Func *f = b->f;
    unsigned lane = widths[1 + pick(b, 4)];
    if (!depth)
        return pick(b, 3) ? b->variables[VECTOR] : add_statement(b, (Node){OP_LOAD, 0, 128, {random_address(b, 0)}});
    Ref x = random_vector(b, depth - 1);
    switch (pick(b, 7)) {
    case 0: return ir_convert(f, OP_SPLAT, 128, random_value(b, lane, depth - 1));
    case 1: return ir_convert(f, OP_ZEXT, 128, random_value(b, lane, depth - 1));
    case 2: {
        Ref high = random_value(b, 64, depth - 1);
        return ir_concat(f, high, random_value(b, 64, depth - 1));
    }
    case 3: {
        Ref part = random_value(b, lane, depth - 1);
        return ir_insert(f, x, part, lane * pick(b, 128 / lane));
    }
    case 4: return ir_binary(f, OP_XOR, x, random_vector(b, depth - 1));
    default: {
        Op op = operations[pick(b, COUNT_OF(operations))];
        return ir_lanes(f, op, lane, x, random_vector(b, depth - 1));
    }
    }
}

static Ref random_resized(Builder *b, unsigned bits, unsigned depth) {
    unsigned from = widths[pick(b, COUNT_OF(widths))];
    Ref x = random_value(b, from, depth);
    if (from == bits) return x;
    if (from > bits) return ir_extract(b->f, bits, x, pick(b, 2) ? 0 : pick(b, from - bits + 1));
    if (from == 1 || pick(b, 4)) return ir_convert(b->f, pick(b, 2) ? OP_ZEXT : OP_SEXT, bits, x);
    Ref whole = random_value(b, bits, depth);
    return ir_insert(b->f, whole, x, from * pick(b, bits / from));
}

static Ref random_operation(Builder *b, unsigned bits, unsigned depth) {
    Func *f = b->f;
    Op op = pick(b, 3) ? OP_ADD + pick(b, OP_UMAX - OP_ADD + 1) : OP_ADD + pick(b, 2);
    if (bits == 1) op = pick(b, 3) ? OP_EQ + pick(b, 6) : OP_AND + pick(b, 4);
    if (op >= OP_EQ) bits = widths[1 + pick(b, 4)];
    Ref x = random_value(b, bits, depth);
    if (op_info[op].inputs == 1) return op == OP_BSWAP && bits == 8 ? x : ir_unary(f, op, x);
    Ref y = random_value(b, bits, depth);
    if (!(op_info[op].traits & MAY_TRAP) || ir_safe_divisor(f, y)) return ir_binary(f, op, x, y);
    y = ir_with(f, OP_OR, ir_with(f, OP_AND, y, ~UINT64_C(4)), 2); /* neither 0 nor -1 */
    return ir_safe_divisor(f, y) ? ir_binary(f, op, x, y) : add_statement(b, (Node){op, 0, bits, {x, y}});
}

static Ref random_value(Builder *b, unsigned bits, unsigned depth) {
    Func *f = b->f;
    if (!depth || !pick(b, 8)) {
        if (!pick(b, 4)) return ir_const(f, bits, pick(b, 2) ? random_edgy(b->random) : pick(b, 12));
        unsigned index = bits == 1 ? 0 : trailing_zeros(bits) - 2;
        return b->variables[2 * index + pick(b, 2)];
    }
    depth--;
    unsigned kind = pick(b, 32);
    if (kind < 7) return random_resized(b, bits, depth);
    if (kind < 11 && bits > 1) return add_statement(b, (Node){OP_LOAD, 0, bits, {random_address(b, depth)}});
    if (kind == 11) return ir_resize(f, bits, random_call(b, depth));
    if (kind == 12 && bits >= 32) return random_float(b, bits, depth);
    if (kind == 13 && bits >= 32) return ir_convert(f, OP_FTOI, bits, random_float(b, 64, depth));
    if (kind == 14) {
        Ref vector = random_vector(b, depth);
        return ir_extract(f, bits, vector, bits * pick(b, 128 / bits));
    }
    if (kind > 16) return random_operation(b, bits, depth);
    Ref condition = random_value(b, 1, depth), yes = random_value(b, bits, depth);
    return ir_select(f, condition, yes, random_value(b, bits, depth));
}

static void add_action(Builder *b) {
    Func *f = b->f;
    unsigned kind = pick(b, 12), index = pick(b, SCALARS), bits = widths[index / 2];
    Ref *variable = &b->variables[index], before = *variable;
    if (kind < 3) {
        Ref value = kind ? random_value(b, MAX(bits, 8), 3) : random_vector(b, 1);
        add_statement(b, (Node){OP_STORE, 0, 0, {random_address(b, 1), value}});
    } else if (kind == 3) {
        b->variables[VECTOR] = random_vector(b, 2);
    } else if (kind == 4) {
        *variable = b->variables[index ^ 1];
        b->variables[index ^ 1] = before;
    } else {
        *variable =
            kind < 7 && bits > 1 ? ir_with(f, OP_ADD, before, pick(b, 5) - UINT64_C(2)) : random_value(b, bits, 3);
    }
}

/* Each block leads to the next. An edge that goes back is taken only while there is fuel. */
static void add_exit(Builder *b) {
    Func *f = b->f;
    Block *block = &f->blocks.at[b->block];
    Ref value = 0;
    if (block->succs.count == 2) {
        value = random_value(b, 1, 2);
        if (block->succs.at[0] <= b->block) {
            b->variables[FUEL] = ir_with(f, OP_ADD, b->variables[FUEL], UINT64_MAX);
            value = ir_binary(f, OP_AND, value, ir_binary(f, OP_SLT, ir_const(f, 32, 0), b->variables[FUEL]));
        }
    } else if (block->succs.count == 3) {
        value = ir_with(f, OP_AND, random_value(b, 32, 2), 3);
        for (uint32_t i = 0; i < 4; i++) VEC_PUSH(f->arena, &block->cases, (Case){i, block->succs.at[i % 3]});
    } else if (!block->succs.count) {
        value = random_value(b, 64, 2);
        for (unsigned i = 0; i < SCALARS; i++)
            if (pick(b, 2))
                value = ir_binary(f, OP_XOR, ir_with(f, OP_MUL, value, 31), ir_resize(f, 64, b->variables[i]));
    }
    block->exit = (ExitKind[]){EXIT_RETURN, EXIT_JUMP, EXIT_BRANCH, EXIT_SWITCH}[block->succs.count];
    if (value) VEC_PUSH(f->arena, &block->values, value);
}

static void add_entry(Builder *b) {
    Func *f = b->f;
    for (unsigned i = 0; i < SCALARS; i++) b->variables[i] = ir_resize(f, widths[i / 2], parameter(b, PARAM_X + i % 2));
    b->variables[VECTOR] = ir_concat(f, parameter(b, PARAM_X), parameter(b, PARAM_Y));
    b->variables[CURSOR] = parameter(b, PARAM_MEMORY);
    b->variables[FUEL] = ir_const(f, 32, 4);
    VEC_PUSH(f->arena, &f->frame, (FrameObject){-FRAME_SIZE, FRAME_SIZE});
    for (int32_t at = -FRAME_SIZE; at < 0; at += 16)
        add_statement(b,
                      (Node){OP_STORE, 0, 0, {ir_leaf(f, OP_FRAME, f->word * 8, (uint32_t)at), b->variables[VECTOR]}});
}

static const Signature *signature_of(Arena *a, const Slot *params, uint32_t count) {
    static const Slot result = {.bits = 64};
    Signature *signature = NEW(a, Signature, 1);
    *signature = (Signature){COPY(a, params, count), count, count, &result, 1};
    return signature;
}

static Func *random_function(Arena *a, Random *random, unsigned word) {
    Func *f = ir_new(a, word, 0, 0x1000);
    const Slot params[PARAMS] = {{.bits = word * 8}, {.bits = word * 8}, {.bits = 64}, {.bits = 64}};
    f->signature = signature_of(a, params, PARAMS);
    Builder b = {random, f, .effect = signature_of(a, &(Slot){.bits = 32}, 1)};
    uint32_t count = 2 + pick(&b, MOST_BLOCKS - 1);
    while (f->blocks.count < count) ir_add_block(f);
    for (uint32_t from = 0; from + 1 < count; from++) {
        uint32_t to = 1 + pick(&b, count - 1);
        if (to != from + 1 && pick(&b, 5)) ir_add_edge(f, from, to);
        if (to > from + 2 && f->blocks.at[from].succs.count && !pick(&b, 3)) ir_add_edge(f, from, to - 1);
        ir_add_edge(f, from, from + 1);
    }
    Ref at_exit[MOST_BLOCKS][VARIABLES] = {0};
    for (b.block = 0; b.block < count; b.block++) {
        if (!b.block) add_entry(&b);
        for (unsigned i = 0; b.block && i < VARIABLES; i++) {
            Block *block = &f->blocks.at[b.block];
            b.variables[i] =
                ir_append(f, ir_pooled(f, OP_PHI, ir_bits(f, at_exit[0][i]), NULL, block->preds.count, b.block));
            VEC_PUSH(a, &block->phis, b.variables[i]);
        }
        for (unsigned actions = pick(&b, 5); actions; actions--) add_action(&b);
        if (pick(&b, 2)) b.variables[CURSOR] = ir_with(f, OP_ADD, b.variables[CURSOR], 1U << pick(&b, 3));
        add_exit(&b);
        memcpy(at_exit[b.block], b.variables, sizeof b.variables);
    }
    VEC_EACH (block, &f->blocks)
        for (uint32_t i = 0; i < block->phis.count; i++)
            for (uint32_t edge = 0; edge < block->preds.count; edge++)
                f->pool.at[ir_input(f, block->phis.at[i], 0) + edge] = at_exit[block->preds.at[edge]][i];
    return opt_function(f);
}

/* The interpreter's side of `driver`. */
typedef struct {
    uint8_t memory[MEMORY_SIZE], frame[FRAME_SIZE];
    uint64_t hash;
} World;

static const char driver[] =
    "int printf(const char *, ...);\n"
    "static unsigned char memory[256];\n"
    "static unsigned long long hash;\n"
    "static int failures;\n"
    "static long long effect(int x) { memory[x & 15] += 3; return hash = hash * 33 + x + memory[x >> 4 & 15]; }\n"
    "#define CHECK(f, x, y, expected) { \\\n"
    "    for (int i = 0; i < 256; i++) memory[i] = i * 37; \\\n"
    "    hash = 0; \\\n"
    "    check(#f, f((long)memory, (long)effect, x, y), expected); }\n"
    "static void check(const char *name, unsigned long long result, unsigned long long expected) {\n"
    "    for (int i = 0; i < 256; i++) hash = hash * 33 + memory[i];\n"
    "    if (hash + result != expected) failures++, printf(\"%s differs\\n\", name);\n"
    "}\n"
    "int main(void) {\n";

static uint8_t *bytes_at(World *world, uint64_t address, unsigned size) {
    if (address - MEMORY <= MEMORY_SIZE - size) return world->memory + (address - MEMORY);
    assert_in_range(address, PLAIN_FRAME - FRAME_SIZE, PLAIN_FRAME - size);
    return world->frame + (address - (PLAIN_FRAME - FRAME_SIZE));
}

static bool load(void *world, uint64_t address, unsigned size, Value *value) {
    return memcpy(value, bytes_at(world, address, size), size);
}

static bool store(void *world, uint64_t address, unsigned size, const Value *value) {
    return memcpy(bytes_at(world, address, size), value, size);
}

static bool call(void *context, const Func *f, Ref r, const Value *operands, Value *results, uint32_t count) {
    (void)f, (void)r;
    World *world = context;
    uint32_t x = operands[1].u32[0];
    world->memory[x & 15] += 3;
    world->hash = world->hash * 33 + (uint64_t)(int32_t)x + world->memory[x >> 4 & 15];
    if (count) results[0] = value_of(world->hash);
    return true;
}

static void add_checks(Text *checks, Random *random, const Func *f, const char *name) {
    Interpreter *interpreter = interpreter_new(f->arena, f);
    for (unsigned i = 0; i < RUNS; i++) {
        World world = {0};
        for (unsigned k = 0; k < MEMORY_SIZE; k++) world.memory[k] = (uint8_t)(k * 37);
        unsigned long long x = random_edgy(random), y = i % 2 ? random_next(random) : random_edgy(random);
        const Value params[PARAMS] = {value_of(MEMORY), value_of(1), value_of(x), value_of(y)};
        Run run =
            interpreter_run(interpreter, &(Machine){&world, NULL, load, store, NULL, call}, params, PARAMS, 1000000);
        assert_int_equal(run.end, RUN_RETURNED);
        for (unsigned k = 0; k < MEMORY_SIZE; k++) world.hash = world.hash * 33 + world.memory[k];
        unsigned long long expected = world.hash + run.results[0].u64[0];
        text_format(checks, "    CHECK(%s, %#llx, %#llx, %#llx)\n", name, x, y, expected);
    }
}

static void write_needs(Text *file, const NeedVec *needs, NeedKind kind) {
    VEC_EACH (need, needs)
        if (need->kind == kind && !strstr(text_string(file), need->text))
            text_format(file, kind == NEED_HEADER ? "#include <%s>\n" : "%s\n", need->text);
}

static void check_random_functions(Scratch *scratch, unsigned word) {
    Arena *a = &scratch->arena;
    Text file = {.arena = a}, bodies = {.arena = a}, checks = {.arena = a};
    NeedVec needs = {0};
    Random random = {cpu_setting("CGEN_SEED", 1) * word};
    for (unsigned i = 0; i < cpu_setting("CGEN_FUNCTIONS", 60); i++) {
        Func *f = random_function(a, &random, word);
        FunctionFacts function = {.name = arena_format(a, "function%u", i), .signature = f->signature};
        add_checks(&checks, &random, f, function.name);
        text_add(&bodies, "__attribute__((noinline)) ");
        cgen_function(&bodies, f, &(FactReader){NEW(a, Facts, 1), a}, &function, &needs);
        text_add(&bodies, "\n\n");
    }
    for (NeedKind kind = NEED_HEADER; kind <= NEED_DEFINITION; kind++) write_needs(&file, &needs, kind);
    text_format(&file, "%s%s%s    return failures != 0;\n}\n", text_string(&bodies), driver, text_string(&checks));
    const char *source = scratch_write(scratch, "functions.c", file.at, file.count);
    static const char *const compilers[] = {"gcc -O0", "gcc -O2", "clang -O2"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *command = arena_format(a, "%s -m%u -msse2 -mfpmath=sse -fno-strict-aliasing -fwrapv -w %s",
                                           compilers[i], word * 8, source);
        if (system(scratch_compile(scratch, "functions", command))) /* NOLINT(cert-env33-c): our own program */
            fail_msg("the functions differ when built by: %s", command);
    }
}

static void functions_agree_on_x86_64(void **state) { check_random_functions(*state, 8); }
static void functions_agree_on_i386(void **state) { check_random_functions(*state, 4); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(functions_agree_on_x86_64),
                                       cmocka_unit_test(functions_agree_on_i386)};
    return cmocka_run_group_tests(tests, scratch_set_up, scratch_tear_down);
}
