/* The loader, on tests/load/sample.c as compilers build it, and on those files damaged. */
#include "load/image.h"
#include "support/random.h"
#include "support/scratch.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef enum { PIE, FIXED, SHARED, STATIC } Linking;

static const struct {
    const char *command;
    unsigned word;
    Linking linking;
} builds[] = {
    {"gcc -fPIE -pie", 8, PIE},
    {"gcc -m32 -fPIE -pie", 4, PIE},
    {"gcc -fPIE -pie -fcf-protection -Wl,-z,pack-relative-relocs,-z,now,-z,ibtplt", 8, PIE},
    {"gcc -m32 -fPIE -pie -Wl,-z,pack-relative-relocs,--hash-style=sysv", 4, PIE},
    {"clang -fno-pie -no-pie", 8, FIXED},
    {"gcc -m32 -fno-pie -no-pie -Wl,-z,noseparate-code", 4, FIXED},
    {"gcc -fPIC -shared -Wl,-z,noseparate-code,-soname,libsample.so.1,--default-symver", 8, SHARED},
    {"gcc -m32 -fPIC -shared -Wl,-soname,libsample.so.1,--default-symver", 4, SHARED},
    {"gcc -static", 8, STATIC},
};

static Image images[COUNT_OF(builds)];

#define EACH_BUILD(b, image)                                                                                           \
    for (size_t b = 0; b < COUNT_OF(builds); b++)                                                                      \
        for (const Image *image = &images[b]; image; image = NULL)

static int build_samples(void **state) {
    if (scratch_set_up(state)) return -1;
    Scratch *s = *state;
    for (size_t b = 0; b < COUNT_OF(builds); b++) {
        const char *command = arena_format(&s->arena, "%s -w -fexceptions tests/load/sample.c", builds[b].command);
        if (image_load(&s->arena, scratch_compile(s, "sample", command), &images[b]).code) return -1;
    }
    return 0;
}

static Symbol symbol_named(const Image *image, const char *name) {
    VEC_EACH (symbol, &image->symbols)
        if (!strcmp(symbol->name, name)) return *symbol;
    fail_msg("no symbol %s", name);
    return (Symbol){0};
}

static Import import_named(const Image *image, const char *name) {
    VEC_EACH (import, &image->imports)
        if (!strcmp(import->name, name)) return *import;
    fail_msg("no import %s", name);
    return (Import){0};
}

static uint64_t address_of(const Image *image, const char *name) { return symbol_named(image, name).address; }

static uint64_t read_at(const Image *image, uint64_t address, unsigned size) {
    uint64_t value = 0;
    assert_true(image_read(image, address, size, &value));
    return value;
}

static int role_at(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    return section ? (int)section->role : -1;
}

static bool has_reloc(const Image *image, RelocKind kind, uint64_t target, int64_t addend) {
    VEC_EACH (reloc, &image->relocs)
        if (reloc->kind == kind && reloc->target == target && reloc->addend == addend) return true;
    return false;
}

static bool has_entry(const Image *image, EntryKind kind, const char *name) {
    VEC_EACH (entry, &image->entries)
        if (entry->kind == kind && entry->address == address_of(image, name)) return true;
    return false;
}

static void headers_say_what_the_file_is(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        Linking linking = builds[b].linking;
        assert_int_equal(image->word, builds[b].word);
        assert_int_equal(image->kind, linking == SHARED ? IMAGE_LIBRARY : IMAGE_EXECUTABLE);
        assert_int_equal(image->fixed_address, linking == FIXED || linking == STATIC);
        assert_int_equal(image->interpreter != NULL, linking == PIE || linking == FIXED);
        assert_int_equal(image->got, address_of(image, "_GLOBAL_OFFSET_TABLE_"));
        assert_int_equal(image->needed.count > 0, linking != STATIC);
        if (linking == SHARED) assert_string_equal(image->soname, "libsample.so.1");
        if (linking != SHARED) assert_true(has_entry(image, ENTRY_START, "_start"));
        assert_true(has_entry(image, ENTRY_INIT, "_init"));
        assert_true(has_entry(image, ENTRY_CONSTRUCTOR, "before"));
        assert_true(has_entry(image, ENTRY_DESTRUCTOR, "after"));
    }
}

static void sections_have_their_roles(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        assert_int_equal(role_at(image, address_of(image, "main")), SECTION_CODE);
        assert_int_equal(role_at(image, address_of(image, "constant")), SECTION_CONSTANT);
        assert_int_equal(role_at(image, address_of(image, "table")), SECTION_DATA);
        assert_int_equal(role_at(image, address_of(image, "zeroed")), SECTION_ZEROED);
        assert_int_equal(role_at(image, image->got), SECTION_GOT);
        /* A static program writes to that memory before it protects it. */
        assert_int_equal(image_is_constant(image, address_of(image, "fixed_pointer")), builds[b].linking != STATIC);
        assert_false(image_is_constant(image, address_of(image, "table")));
        assert_int_equal(read_at(image, address_of(image, "constant"), 4), 0x1234);
        assert_int_equal(read_at(image, address_of(image, "zeroed") + 392, 8), 0);
        const Segment *last = &VEC_LAST(&image->segments);
        assert_false(image_read(image, last->address + last->size - 1, 2, &(uint64_t){0}));
    }
}

static void pointers_are_relocated(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        uint64_t place = address_of(image, "into_hidden");
        uint64_t target = address_of(image, "hidden") + 12;
        assert_int_equal(read_at(image, place, image->word), target);
        assert_int_equal(read_at(image, place + 1, 1), target >> 8 & 0xff);
        assert_int_equal(read_at(image, place - 1, 3) >> 8, target & 0xffff);
        assert_int_equal(image_reloc(image, place) != NULL, !image->fixed_address);
        assert_null(image_reloc(image, place + 1));
        assert_int_equal(read_at(image, address_of(image, "into_table"), image->word), address_of(image, "table") + 8);
        assert_true(has_reloc(image, RELOC_IFUNC, address_of(image, "choose"), 0));
    }
}

static void imports_have_addresses_and_versions(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        if (builds[b].linking == STATIC) continue;
        Import import = import_named(image, "fputs");
        assert_string_equal(import.library, "libc.so.6");
        assert_string_equal(import.version, image->word == 8 ? "GLIBC_2.2.5" : "GLIBC_2.0");
        assert_int_equal(import.kind, SYMBOL_FUNCTION);
        assert_null(image_segment(image, import.address));
        assert_string_equal(image_import(image, import.address)->name, "fputs");
        assert_null(image_import(image, import.address + 1));
        assert_true(has_reloc(image, RELOC_ADDRESS, import.address, 0));
        assert_true(import_named(image, "__gmon_start__").weak);

        uint64_t pointer = read_at(image, address_of(image, "to_import"), image->word);
        if (image->fixed_address && !image_reloc(image, address_of(image, "to_import")))
            assert_int_equal(role_at(image, pointer), SECTION_STUBS);
        else
            assert_int_equal(pointer, import_named(image, "puts").address);
    }
}

static void a_copy_is_an_import_and_not_a_symbol(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        if (builds[b].linking != FIXED) continue;
        Import copy = import_named(image, "stderr");
        assert_int_equal(copy.size, image->word);
        assert_int_equal(role_at(image, copy.address), SECTION_ZEROED);
        assert_string_equal(image_import(image, copy.address + 3)->name, "stderr");
        assert_null(image_symbol(image, copy.address));
    }
}

static void symbols_come_once_with_the_best_name_first(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        Symbol plain = symbol_named(image, "plain");
        assert_string_equal(image_symbol(image, plain.address)->name, "plain");
        assert_null(image_symbol(image, plain.address + 1));
        assert_int_equal(plain.exported, builds[b].linking == SHARED);
        if (plain.exported) assert_string_equal(plain.version, "libsample.so.1");
        unsigned names = 0;
        VEC_EACH (symbol, &image->symbols) names += symbol->address == plain.address;
        assert_int_equal(names, 2);
    }
}

static void thread_data_is_counted_from_its_block(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        Symbol first = symbol_named(image, "first_local");
        Symbol second = symbol_named(image, "second_local");
        assert_int_equal(first.kind, SYMBOL_THREAD_DATA);
        assert_int_equal(read_at(image, image->thread_block.address + first.address, 4), 5);
        assert_in_range(second.address, image->thread_block.stored, image->thread_block.size - 4);
        if (builds[b].linking != SHARED) continue;
        assert_true(has_reloc(image, RELOC_TLS_MODULE, 0, 0));
        assert_true(has_reloc(image, RELOC_TLS_OFFSET, 0, (int64_t)second.address));
    }
}

static UnwindRange unwind_of(const Image *image, const char *name) {
    Symbol function = symbol_named(image, name);
    const UnwindRange *found = image_unwind(image, function.address + function.size - 1);
    UnwindRange range = found ? *found : (UnwindRange){0};
    assert_int_equal(range.address, function.address);
    assert_int_equal(range.size, function.size);
    return range;
}

static void unwind_ranges_match_the_symbols(void **state) {
    (void)state;
    EACH_BUILD(b, image) {
        assert_false(unwind_of(image, "main").mid_frame);
        assert_true(unwind_of(image, "inside_frame").mid_frame);
        assert_int_equal(unwind_of(image, "plain").lsda, 0);
        assert_string_equal(image_section(image, unwind_of(image, "guarded").lsda)->name, ".gcc_except_table");
    }
}

static Err load_bytes(Scratch *s, Arena *a, const void *bytes, size_t size, Image *image) {
    return image_load(a, scratch_write(s, "altered", bytes, size), image);
}

static uint8_t *without_section_headers(Scratch *s, const Image *image) {
    uint8_t *bytes = arena_copy(&s->arena, image->file, image->file_size, 1);
    bool wide = image->word == 8;
    memset(bytes + (wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)), 0, image->word);
    memset(bytes + (wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), 0, 4);
    return bytes;
}

static void section_headers_are_not_needed(void **state) {
    Scratch *s = *state;
    EACH_BUILD(b, image) {
        if (builds[b].linking == STATIC) continue;
        Image bare;
        assert_false(load_bytes(s, &s->arena, without_section_headers(s, image), image->file_size, &bare).code);
        assert_true(bare.stripped);
        assert_int_equal(bare.imports.count, image->imports.count);
        assert_int_equal(bare.relocs.count, image->relocs.count);
        assert_int_equal(bare.unwind.count, image->unwind.count);
        assert_int_equal(bare.entries.count, image->entries.count);
        VEC_EACH (symbol, &image->symbols)
            if (symbol->size && symbol->kind != SYMBOL_THREAD_DATA && role_at(image, symbol->address) != SECTION_OTHER)
                assert_int_equal(role_at(&bare, symbol->address), role_at(image, symbol->address));
        VEC_EACH (section, &image->sections)
            if (section->role == SECTION_STUBS) {
                assert_int_equal(role_at(&bare, section->address), SECTION_STUBS);
                assert_int_equal(role_at(&bare, section->address + section->size - 1), SECTION_STUBS);
            }
        VEC_EACH (reloc, &image->relocs)
            if (role_at(image, reloc->place) == SECTION_GOT && image_import(image, reloc->target))
                assert_int_equal(role_at(&bare, reloc->place), SECTION_GOT);
    }
}

static void assert_refused(Err err, const char *words) {
    assert_int_not_equal(err.code, ERR_NONE);
    if (!strstr(err.what, words)) fail_msg("\"%s\" does not say \"%s\"", err.what, words);
}

static void other_files_are_called_what_they_are(void **state) {
    static const struct {
        char bytes[0x180];
        size_t size;
        const char *words;
    } files[] = {
        {"", 0, "empty"},
        {"#!/bin/sh\n", 10, "script"},
        {"Dear reader,\n", 13, "text file"},
        {"\xcf\xfa\xed\xfe", 64, "Mach-O"},
        {"\xca\xfe\xba\xbe\0\0\0\2", 64, "Mach-O"},
        {"!<arch>\n", 64, "static library"},
        {{'M', 'Z', [0x3c] = 0x40, [0x40] = 'P', 'E'}, 0x180, "Windows file for machine type"},
        {{0x7f, 'E', 'L', 'F', 2, 1, 1, [16] = ET_EXEC, [18] = (char)EM_AARCH64, [20] = 1}, 64, "AArch64"},
        {{0x7f, 'E', 'L', 'F', 1, 2, 1, [17] = ET_EXEC, [19] = EM_MIPS, [23] = 1}, 64, "MIPS"},
        {{0x7f, 'E', 'L', 'F', 1, 1, 1, [16] = ET_EXEC, [18] = EM_X86_64, [20] = 1}, 64, "x32"},
        {{0x7f, 'E', 'L', 'F', 2, 1, 1, [16] = ET_REL, [18] = EM_X86_64, [20] = 1}, 64, "no sections"},
        {{0x7f, 'E', 'L', 'F', 2, 1, 1, [16] = ET_CORE, [18] = EM_X86_64, [20] = 1}, 64, "core dump"},
        {ELFMAG, 64, "damaged"},
        {"\1\2\3", 64, "not in any known"},
    };
    Scratch *s = *state;
    Image image;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_refused(load_bytes(s, &s->arena, files[i].bytes, files[i].size, &image), files[i].words);
    assert_refused(image_load(&s->arena, s->folder, &image), "directory");
    assert_refused(image_load(&s->arena, "/dev/null", &image), "not a regular file");
    assert_refused(image_load(&s->arena, "no/such/file", &image), "No such file");
}

static void a_truncated_file_loads_if_it_has_some_code(void **state) {
    Scratch *s = *state;
    for (const Image *image = images; image < images + 2; image++) {
        size_t needed = VEC_LAST(&image->segments).file_offset + VEC_LAST(&image->segments).stored;
        for (size_t size = SELFMAG; size < image->file_size; size += 1 + size / 32) {
            Arena arena = {0};
            Image cut;
            Err err = load_bytes(s, &arena, image->file, size, &cut);
            if (size <= image_segment(image, image->start)->file_offset) {
                assert_refused(err, "truncated");
            } else {
                assert_int_equal(err.code, ERR_NONE);
                assert_int_equal(cut.warnings.count, size < needed);
                if (size >= needed) assert_int_equal(cut.imports.count, image->imports.count);
            }
            arena_free(&arena);
        }
    }
}

static void assert_keeps_promises(const Image *image) {
    VEC_EACH (segment, &image->segments) {
        assert_ptr_equal(image_segment(image, segment->address + segment->size - 1), segment);
        if (segment->stored) assert_true(segment->bytes + segment->stored <= image->file + image->file_size);
    }
    VEC_EACH (section, &image->sections) {
        assert_ptr_equal(image_section(image, section->address), section);
        assert_ptr_equal(image_section(image, section->address + section->size - 1), section);
        assert_non_null(image_segment(image, section->address + section->size - 1));
        assert_true(strlen(section->name) < image->file_size);
    }
    VEC_EACH (import, &image->imports) {
        assert_ptr_equal(image_import(image, import->address), import);
        assert_true(import->address - image->base <= UINT32_MAX);
        assert_in_range(strlen(import->name), 1, image->file_size);
    }
    VEC_EACH (symbol, &image->symbols) assert_in_range(strlen(symbol->name), 1, image->file_size);
    VEC_EACH (reloc, &image->relocs) {
        assert_ptr_equal(image_reloc(image, reloc->place), reloc);
        assert_true(!reloc->target || reloc->target - image->base <= UINT32_MAX);
        read_at(image, reloc->place, 4);
    }
    VEC_EACH (range, &image->unwind) assert_ptr_equal(image_unwind(image, range->address + range->size - 1), range);
}

/* Most of a small file is padding, so the damage is aimed at bytes that are in use. */
static void damage(Random *random, uint8_t *bytes, size_t size) {
    size_t at = random_below(random, (uint32_t)size - 8);
    while (at < size - 8 && !bytes[at]) at++;
    uint64_t value = random_below(random, 8) ? random_edgy(random) : size;
    memcpy(bytes + at, &value, (size_t)1 << random_below(random, 4));
}

static void a_damaged_file_is_refused_or_keeps_the_promises(void **state) {
    enum { ROUNDS = 400, WOUNDS = 8 };
    Scratch *s = *state;
    Random random = {1};
    unsigned loaded = 0;
    EACH_BUILD(b, image) {
        if (builds[b].linking == STATIC) continue;
        const uint8_t *originals[] = {image->file, without_section_headers(s, image)};
        for (int round = 0; round < ROUNDS; round++) {
            Arena arena = {.budget = 16 << 20};
            uint8_t *bytes = arena_copy(&arena, originals[round % 2], image->file_size, 1);
            for (int i = 0; i < WOUNDS; i++) damage(&random, bytes, i % 2 ? image->file_size : 0x800);
            Image damaged;
            Err err = load_bytes(s, &arena, bytes, image->file_size, &damaged);
            assert_true(err.code == ERR_NONE || err.code == ERR_MALFORMED || err.code == ERR_UNSUPPORTED);
            if (!err.code) assert_keeps_promises(&damaged);
            loaded += !err.code;
            arena_free(&arena);
        }
    }
    assert_true(loaded > 4 * ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_say_what_the_file_is),
        cmocka_unit_test(sections_have_their_roles),
        cmocka_unit_test(pointers_are_relocated),
        cmocka_unit_test(imports_have_addresses_and_versions),
        cmocka_unit_test(a_copy_is_an_import_and_not_a_symbol),
        cmocka_unit_test(symbols_come_once_with_the_best_name_first),
        cmocka_unit_test(thread_data_is_counted_from_its_block),
        cmocka_unit_test(unwind_ranges_match_the_symbols),
        cmocka_unit_test(section_headers_are_not_needed),
        cmocka_unit_test(other_files_are_called_what_they_are),
        cmocka_unit_test(a_truncated_file_loads_if_it_has_some_code),
        cmocka_unit_test(a_damaged_file_is_refused_or_keeps_the_promises),
    };
    return cmocka_run_group_tests(tests, build_samples, scratch_tear_down);
}
