/* Discovery, on tests/shape/sample.c as compilers build it: with symbols, stripped, and without unwind tables. */
#include "base/bits.h"
#include "base/text.h"
#include "shape/discover.h"
#include "support/random.h"
#include "support/scratch.h"
#include "x86/abi.h"
#include "x86/trail.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static const char *const commands[] = {
    "gcc -O0",
    "gcc -O2",
    "gcc -O2 -fno-plt -fcf-protection",
    "gcc -O3 -fno-pie -no-pie -fcf-protection -Wl,-z,ibtplt",
    "gcc -Os",
    "gcc -O2 -ffunction-sections -fno-toplevel-reorder",
    "gcc -m32 -O0",
    "gcc -m32 -O0 -fno-pie -no-pie",
    "gcc -m32 -O2 -fstack-protector-strong",
    "gcc -m32 -O2 -fno-plt",
    "gcc -m32 -Os -fno-pie -no-pie",
    "clang -O0",
    "clang -O2",
    "clang -Os -fno-pie -no-pie",
    "clang -m32 -O0",
    "clang -m32 -O2",
    "clang -m32 -O2 -fno-pie -no-pie",
};

typedef enum { WITH_SYMBOLS, STRIPPED, NO_UNWIND, VIEWS } View;

typedef struct {
    const char *command;
    View view;
    Image truth, image;
    ShapeVec shapes;
} Sample;

static Sample samples[COUNT_OF(commands) * VIEWS];
static Pool pool;

#define EACH_SAMPLE(s) for (const Sample *s = samples; s < samples + COUNT_OF(samples); s++)
#define EXPECT(s, name, condition)                                                                                     \
    do {                                                                                                               \
        if (!(condition)) fail_msg("%s, view %d, %s: %s", (s)->command, (s)->view, name, #condition);                  \
    } while (0)

static int discover_samples(void **state) {
    if (scratch_set_up(state) || pool_open(&pool, 2).code) return -1;
    Scratch *scratch = *state;
    Arena *a = &scratch->arena;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        Image truth;
        const char *command = arena_format(a, "%s -w tests/shape/sample.c", commands[i]);
        if (image_load(a, scratch_compile(scratch, "sample", command), &truth).code) return -1;
        for (View view = 0; view < VIEWS; view++) {
            Sample *s = &samples[i * VIEWS + view];
            *s = (Sample){commands[i], view, truth, truth};
            if (view >= STRIPPED) s->image.symbols.count = 0;
            if (view >= NO_UNWIND) s->image.unwind.count = 0;
            s->shapes = shape_discover(a, &pool, &s->image, NULL);
        }
    }
    return 0;
}

static int release_samples(void **state) {
    pool_close(&pool);
    return scratch_tear_down(state);
}

static uint64_t address_of(const Sample *s, const char *name) {
    VEC_EACH (symbol, &s->truth.symbols)
        if (!strcmp(symbol->name, name)) return symbol->address;
    VEC_EACH (import, &s->truth.imports)
        if (!strcmp(import->name, name)) return import->address;
    return 0;
}

static const Shape *shape_at(const ShapeVec *shapes, uint64_t address) {
    VEC_EACH (shape, shapes)
        if (shape->address == address) return shape;
    return NULL;
}

static Shape shape_of(const Sample *s, const char *name) {
    const Shape *shape = shape_at(&s->shapes, address_of(s, name));
    EXPECT(s, name, shape);
    return shape ? *shape : (Shape){0};
}

static bool is_optimised(const Sample *s) { return !strstr(s->command, "-O0"); }

static unsigned count_ends(const Sample *s, const char *name, BlockEnd end) {
    Shape shape = shape_of(s, name);
    unsigned count = 0;
    VEC_EACH (block, &shape.blocks) count += block->end == end;
    return count;
}

static bool calls(const Sample *s, const char *caller, const char *callee) {
    Shape shape = shape_of(s, caller);
    VEC_EACH (address, &shape.callees)
        if (*address == address_of(s, callee)) return true;
    return false;
}

static bool covers(const Shape *shape, uint64_t address) {
    VEC_EACH (block, &shape->blocks)
        if (address - block->address < block->size) return true;
    return false;
}

static Insn decode(const Image *image, uint64_t address) {
    size_t available = 0;
    const uint8_t *bytes = image_bytes(image, address, &available);
    Insn insn;
    assert_true(insn_decode(image->word, bytes, available, address, &insn));
    return insn;
}

/* The function's blocks hold every call of `note` in the symbol's range, and start only where instructions do. */
static void expect_complete(const Sample *s, const char *function, const char *symbol_name) {
    Shape shape = shape_of(s, function);
    const Symbol *symbol = image_symbol(&s->truth, address_of(s, symbol_name));
    uint64_t note = address_of(s, "note");
    for (uint64_t address = symbol->address; address < symbol->address + symbol->size;) {
        Insn insn = decode(&s->truth, address);
        if (insn.flow != FLOW_NEXT && (uint64_t)insn.immediate == note) EXPECT(s, function, covers(&shape, address));
        VEC_EACH (block, &shape.blocks)
            EXPECT(s, function, block->address <= address || block->address >= insn_end(&insn));
        address = insn_end(&insn);
    }
}

static bool is_function(const Symbol *symbol) {
    return symbol && symbol->kind == SYMBOL_FUNCTION && !strstr(symbol->name, ".cold");
}

static void finds_exactly_the_functions(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        VEC_EACH (symbol, &s->truth.symbols)
            if (is_function(symbol)) EXPECT(s, symbol->name, shape_at(&s->shapes, symbol->address));
        VEC_EACH (shape, &s->shapes) {
            char where[32];
            snprintf(where, sizeof where, "%#llx", (unsigned long long)shape->address);
            const Symbol *symbol = image_symbol(&s->truth, shape->address);
            EXPECT(s, where, shape->role == ROLE_STUB || is_function(symbol));
            if (symbol && symbol->size && s->view != NO_UNWIND && shape->role == ROLE_ORDINARY)
                EXPECT(s, where, shape->size == symbol->size);
            VEC_EACH (block, &shape->blocks) EXPECT(s, where, block->end != END_UNRESOLVED);
        }
    }
}

static void reads_jump_tables(void **state) {
    (void)state;
    static const struct {
        const char *name;
        unsigned fewest, most; /* entries, since the last case may become the default */
    } switches[] = {{"switch_compared", 7, 7},
                    {"switch_masked", 7, 8},
                    {"switch_remainder", 6, 7},
                    {"switch_unbounded", 9, 19},
                    {"switch_in_loop", 7, 7}};
    EACH_SAMPLE(s) {
        for (size_t i = 0; i < COUNT_OF(switches); i++) {
            const char *name = switches[i].name;
            Shape shape = shape_of(s, name);
            expect_complete(s, name, name);
            EXPECT(s, name, count_ends(s, name, END_SWITCH));
            VEC_EACH (block, &shape.blocks) {
                if (block->end != END_SWITCH) continue;
                EXPECT(s, name, block->edge_count >= switches[i].fewest && block->edge_count <= switches[i].most);
                EXPECT(s, name, block->table && covers(&shape, block->table_reader));
            }
        }
    }
}

static void follows_computed_gotos(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        expect_complete(s, "computed_goto", "computed_goto");
        expect_complete(s, "label_in_variable", "label_in_variable");
        expect_complete(s, "two_label_tables", "two_label_tables");
        Shape either = shape_of(s, "two_label_tables");
        VEC_EACH (block, &either.blocks) EXPECT(s, "two_label_tables", !block->table);
        Shape shape = shape_of(s, "computed_goto");
        VEC_EACH (block, &shape.blocks)
            if (block->end == END_SWITCH) EXPECT(s, "computed_goto", block->edge_count == 5);
    }
}

static void tells_tail_calls_from_jumps(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        EXPECT(s, "tail_caller", calls(s, "tail_caller", "tail_callee") && shape_of(s, "tail_caller").returns);
        EXPECT(s, "calls_through_table", !count_ends(s, "calls_through_table", END_SWITCH));
        if (!is_optimised(s) || s->image.word == 4) continue;
        EXPECT(s, "tail_caller", count_ends(s, "tail_caller", END_TAIL_CALL) == 1);
        EXPECT(s, "indirect_tail_caller", count_ends(s, "indirect_tail_caller", END_TAIL_CALL) == 1);
        EXPECT(s, "calls_through_table", count_ends(s, "calls_through_table", END_TAIL_CALL) == 1);
    }
}

static void knows_what_does_not_return(void **state) {
    (void)state;
    static const char *const never[] = {"dies", "dies_in_turn", "dies_by_recursion", "fatal_error", "always_gives_up"};
    static const char *const returning[] = {"mild_error", "either_error", "gives_up", "uses_alloca", "main"};
    EACH_SAMPLE(s) {
        for (size_t i = 0; i < COUNT_OF(never); i++) EXPECT(s, never[i], !shape_of(s, never[i]).returns);
        for (size_t i = 0; i < COUNT_OF(returning); i++) {
            EXPECT(s, returning[i], shape_of(s, returning[i]).returns);
            expect_complete(s, returning[i], returning[i]);
        }
        EXPECT(s, "gives_up", count_ends(s, "gives_up", END_STOP) == 1 || !is_optimised(s));
        EXPECT(s, "uses_alloca", !count_ends(s, "uses_alloca", END_STOP) || strstr(s->command, "protector"));
    }
}

static void joins_cold_parts(void **state) {
    (void)state;
    unsigned seen = 0;
    EACH_SAMPLE(s) {
        EXPECT(s, "has_cold_part", calls(s, "has_cold_part", "complain") && calls(s, "has_cold_part", "abort"));
        if (!address_of(s, "has_cold_part.cold")) continue;
        expect_complete(s, "has_cold_part", "has_cold_part.cold");
        seen++;
    }
    assert_true(seen);
}

static void solves_what_calls_pop(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        bool is_i386 = s->image.word == 4;
        EXPECT(s, "returns_struct", shape_of(s, "returns_struct").pops == (is_i386 ? 4 : 0));
        Shape shape = shape_of(s, "calls_for_struct");
        unsigned popped[3] = {0}, count = 0;
        for (uint64_t address = shape.address; address < shape.address + shape.size && count < COUNT_OF(popped);) {
            Insn insn = decode(&s->image, address);
            if (insn.flow == FLOW_CALL && !insn_is_direct(&insn)) popped[count++] = map_get(&shape.site_pops, address);
            address = insn_end(&insn);
        }
        EXPECT(s, "calls_for_struct", !popped[0] && popped[1] == (is_i386 ? 4 : 0) && !popped[2]);
    }
}

static void gathers_clobbers(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        EXPECT(s, "calls_import",
               shape_of(s, "calls_import").clobbers == abi_of(s->image.platform, s->image.word)->caller_saved);
        EXPECT(s, "leaf", shape_of(s, "leaf").clobbers == bit_at(R_AX));
        RegSet caller = shape_of(s, "calls_leaf").clobbers;
        EXPECT(s, "calls_leaf", caller & bit_at(R_AX) && !(caller & bit_at(R_XMM0)));
    }
}

static void sees_which_addresses_are_taken(void **state) {
    (void)state;
    EACH_SAMPLE(s) {
        EXPECT(s, "pointers", shape_of(s, "passed_as_pointer").address_taken);
        EXPECT(s, "pointers", shape_of(s, "in_table_2").address_taken && shape_of(s, "main").address_taken);
        EXPECT(s, "pointers", !shape_of(s, "tail_callee").address_taken);
    }
}

static void assigns_roles(void **state) {
    (void)state;
    static const char *const glue[] = {"_start",
                                       "_init",
                                       "_fini",
                                       "frame_dummy",
                                       "register_tm_clones",
                                       "deregister_tm_clones",
                                       "__do_global_dtors_aux",
                                       "_dl_relocate_static_pie"};
    EACH_SAMPLE(s) {
        EXPECT(s, "main", shape_find_main(&s->image) == address_of(s, "main") && shape_of(s, "main").role == ROLE_MAIN);
        unsigned expected = 0, found = 0;
        for (size_t i = 0; i < COUNT_OF(glue); i++) {
            if (!address_of(s, glue[i])) continue;
            EXPECT(s, glue[i], shape_of(s, glue[i]).role == ROLE_START_UP);
            expected++;
        }
        VEC_EACH (shape, &s->shapes) found += shape->role == ROLE_START_UP;
        EXPECT(s, "glue", found == expected);
        EXPECT(s, "stubs", calls(s, "dies", "exit"));
        if (address_of(s, "__x86.get_pc_thunk.bx")) {
            Shape thunk = shape_of(s, "__x86.get_pc_thunk.bx");
            EXPECT(s, "thunk", thunk.role == ROLE_PC_THUNK && thunk.clobbers == bit_at(R_BX));
        }
        if (strstr(s->command, "protector"))
            EXPECT(s, "protector",
                   shape_of(s, "__stack_chk_fail_local").forwards_to == address_of(s, "__stack_chk_fail"));
    }
}

static bool same_shape(const Shape *x, const Shape *y) {
    if (x->blocks.count != y->blocks.count || x->edges.count != y->edges.count) return false;
    for (uint32_t i = 0; i < x->blocks.count; i++) {
        const CodeBlock *p = &x->blocks.at[i], *q = &y->blocks.at[i];
        if (p->address != q->address || p->size != q->size || p->end != q->end) return false;
    }
    return x->address == y->address && x->clobbers == y->clobbers && x->returns == y->returns;
}

static void does_only_what_roots_need(void **state) {
    Scratch *scratch = *state;
    EACH_SAMPLE(s) {
        if (s->view == NO_UNWIND) continue;
        U64Vec roots = {0};
        VEC_PUSH(&scratch->arena, &roots, address_of(s, "main"));
        ShapeVec some = shape_discover(&scratch->arena, &pool, &s->image, &roots);
        EXPECT(s, "roots", shape_at(&some, address_of(s, "tail_callee")) && !shape_at(&some, address_of(s, "dies")));
        VEC_EACH (shape, &some) {
            const Shape *whole = shape_at(&s->shapes, shape->address);
            EXPECT(s, "roots", whole && same_shape(shape, whole) && shape->address_taken >= whole->address_taken);
        }
    }
}

static void is_the_same_on_one_thread(void **state) {
    Scratch *scratch = *state;
    Pool one = {pool.workers, 1};
    EACH_SAMPLE(s) {
        ShapeVec again = shape_discover(&scratch->arena, &one, &s->image, NULL);
        EXPECT(s, "threads", again.count == s->shapes.count);
        for (uint32_t i = 0; i < again.count; i++) EXPECT(s, "threads", same_shape(&again.at[i], &s->shapes.at[i]));
    }
}

/* What the lifter relies on. */
static void expect_well_formed(const Sample *s, const Shape *shape) {
    EXPECT(s, "damage", shape->blocks.count && shape->blocks.at[0].address == shape->address);
    VEC_EACH (block, &shape->blocks) {
        unsigned edges = block->end == END_SWITCH   ? block->edge_count
                         : block->end == END_BRANCH ? 2
                                                    : block->end == END_JUMP;
        EXPECT(s, "damage", block->edge_count == edges && block->first_edge + edges <= shape->edges.count);
        uint64_t address = block->address;
        while (address < block->address + block->size) address += decode(&s->image, address).length;
        EXPECT(s, "damage", address == block->address + block->size);
    }
    VEC_EACH (edge, &shape->edges) EXPECT(s, "damage", *edge < shape->blocks.count);
}

static void stays_well_formed_on_damaged_code(void **state) {
    Scratch *scratch = *state;
    Arena *a = &scratch->arena;
    Random random = {1};
    EACH_SAMPLE(s) {
        for (unsigned damage = 4; damage <= 4096; damage *= 4) {
            Sample damaged = *s;
            damaged.image.segments.at = COPY(a, s->image.segments.at, s->image.segments.count);
            VEC_EACH (segment, &damaged.image.segments) {
                uint8_t *bytes = arena_copy(a, segment->bytes, segment->stored, 1);
                for (unsigned i = 0; i < damage && segment->stored; i++)
                    bytes[random_next(&random) % segment->stored] = (uint8_t)random_next(&random);
                segment->bytes = bytes;
            }
            ShapeVec shapes = shape_discover(a, &pool, &damaged.image, NULL);
            VEC_EACH (shape, &shapes) expect_well_formed(&damaged, shape);
        }
    }
}

/* Each jump reads a table whose address was loaded once, at the start. The last knows its index. */
static void resolves_thousands_of_jumps(void **state) {
    enum { JUMPS = 10000 };
    Scratch *scratch = *state;
    Arena *a = &scratch->arena;
    Text text = {.arena = a};
    text_format(&text,
                ".globl main\nmain: push %%rbx; lea table(%%rip), %%rcx\n.rept %d\n"
                "test %%esi, %%esi; je 1f; and $3, %%edi; movslq (%%rcx,%%rdi,4), %%rax; add %%rcx, %%rax; jmp *%%rax\n"
                "1:\n.endr\nmovslq table+4(%%rip), %%rax; add %%rcx, %%rax; jmp *%%rax\nend: pop %%rbx; ret\n"
                ".section .rodata\ntable: .rept 4; .long end - table; .endr\n",
                JUMPS - 1);
    const char *source = scratch_write(scratch, "jumps.s", text.at, text.count);
    Image image;
    const char *path = scratch_compile(scratch, "jumps", arena_format(a, "gcc -s -Wa,--noexecstack %s", source));
    assert_int_equal(image_load(a, path, &image).code, ERR_NONE);
    ShapeVec shapes = shape_discover(a, &pool, &image, NULL);
    unsigned resolved = 0;
    VEC_EACH (shape, &shapes)
        VEC_EACH (block, &shape->blocks) resolved += shape->role == ROLE_MAIN && block->end == END_SWITCH;
    assert_int_equal(resolved, JUMPS);
}

static void tells_false_calls_from_true_ones(void **state) {
    static const struct {
        const char *skipped, *target;
        bool is_false;
    } cases[] = {
        {"ret", "pop %ecx; int $0x80; test %eax, %eax; js 2f; nop; 2: push %ecx; ret", false},
        {"ret", "pop %ecx; mov %ecx, %edx; xor %ecx, %ecx; jmp *%edx", false},
        {"ret", "pop %ecx; pop %edi; mov %ebp, %esp; pop %ebp; push %ecx; ret", false},
        {"ret", "pop (%ebx); call *%esi; jmp *(%ebx)", false},
        {"ret", "pop %eax; pop %ecx; xchg %eax, (%esp); jmp *%eax", false},
        {"ret", "int $0x80; test %eax, %eax; jz 2f; ret; 2: pop %eax; call *%eax; hlt", false},
        {"ret", "lock addl $0, (%esp); jmp *%eax", false},
        {"ret", "sub $12, %esp; call *%eax; add $28, %esp; ret", false},
        {".byte 0xe8", "mov (%esp), %eax; add $4, %esp; ret", true},
        {".byte 0xe8", "inc %eax; leave; ret", true},
        {".byte 0xe8", "pop (%ebx); ret", true},
        {".asciz \"text\"", "call *%esi; add $4, %esp; ret", true},
    };
    Scratch *scratch = *state;
    Arena *a = &scratch->arena;
    Text text = {.arena = a};
    text_format(&text, ".globl main\nmain: ret\n");
    for (unsigned i = 0; i < COUNT_OF(cases); i++)
        text_format(&text, ".type f%u, @function\nf%u: call 1f; %s; 1: %s\n", i, i, cases[i].skipped, cases[i].target);
    const char *source = scratch_write(scratch, "calls.s", text.at, text.count);
    const char *path = scratch_compile(scratch, "calls", arena_format(a, "gcc -m32 -Wa,--noexecstack %s", source));
    Sample s = {0};
    assert_int_equal(image_load(a, path, &s.truth).code, ERR_NONE);
    s.shapes = shape_discover(a, &pool, &s.truth, NULL);
    for (unsigned i = 0; i < COUNT_OF(cases); i++)
        if (!shape_of(&s, arena_format(a, "f%u", i)).callees.count != cases[i].is_false)
            fail_msg("%s", cases[i].target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_exactly_the_functions),
        cmocka_unit_test(reads_jump_tables),
        cmocka_unit_test(resolves_thousands_of_jumps),
        cmocka_unit_test(follows_computed_gotos),
        cmocka_unit_test(tells_tail_calls_from_jumps),
        cmocka_unit_test(knows_what_does_not_return),
        cmocka_unit_test(tells_false_calls_from_true_ones),
        cmocka_unit_test(joins_cold_parts),
        cmocka_unit_test(solves_what_calls_pop),
        cmocka_unit_test(gathers_clobbers),
        cmocka_unit_test(sees_which_addresses_are_taken),
        cmocka_unit_test(assigns_roles),
        cmocka_unit_test(does_only_what_roots_need),
        cmocka_unit_test(is_the_same_on_one_thread),
        cmocka_unit_test(stays_well_formed_on_damaged_code),
    };
    return cmocka_run_group_tests(tests, discover_samples, release_samples);
}
