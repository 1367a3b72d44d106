/* The search for a program's libraries, on files that the test links. */
#include "load/libraries.h"
#include "support/scratch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static const char *link_file(Scratch *s, const char *name, const char *source, const char *flags) {
    const char *path = scratch_write(s, "source.c", source, strlen(source));
    return scratch_compile(s, name, arena_format(&s->arena, "gcc -w -fPIC %s -L%s/near %s", path, s->folder, flags));
}

static int build_files(void **state) {
    if (scratch_set_up(state)) return -1;
    Scratch *s = *state;
    static const char *const folders[] = {"near", "far", "narrow", "root", "root/lib"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdir(arena_format(&s->arena, "%s/%s", s->folder, folders[i]), 0700)) return -1;
    const char *library = "int answer(void) { return 42; }";
    link_file(s, "near/libanswer.so", library, "-shared");
    link_file(s, "far/libanswer.so", library, "-shared");
    link_file(s, "root/real.so", library, "-shared");
    if (symlink("/real.so", arena_format(&s->arena, "%s/root/lib/libanswer.so", s->folder))) return -1;
    link_file(s, "narrow/libanswer.so", library, "-shared -m32");
    const char *program = "int main(void) { return answer(); }";
    link_file(s, "runpath", program, "-lanswer -Wl,--enable-new-dtags,-rpath,'$ORIGIN/narrow:${ORIGIN}/near'");
    link_file(s, "rpath", program, "-lanswer -Wl,--disable-new-dtags,-rpath,'$ORIGIN/near'");
    return 0;
}

static const char *in_folder(Scratch *s, const char *name) { return arena_format(&s->arena, "%s/%s", s->folder, name); }

static const Image *load(Scratch *s, const char *name) {
    Image *image = NEW(&s->arena, Image, 1);
    assert_int_equal(image_load(&s->arena, in_folder(s, name), image).code, ERR_NONE);
    return image;
}

static Libraries find(Scratch *s, const char *program, LibrarySearch search) {
    const Image *image = load(s, program);
    return libraries_find(&s->arena, &image, 1, search);
}

static void assert_defined_in(const Libraries *libraries, const char *name, const char *part_of_path) {
    Definition definition = libraries_bind(libraries, name, NULL);
    assert_non_null(definition.symbol);
    assert_non_null(strstr(libraries->files.at[definition.file].image->path, part_of_path));
}

static void follows_origin_and_passes_over_other_architectures(void **state) {
    Libraries libraries = find(*state, "runpath", (LibrarySearch){0});
    assert_int_equal(libraries.missing.count, 0);
    assert_int_equal(libraries.files.count, 4);
    assert_true(libraries.files.at[3].is_interpreter);
    assert_defined_in(&libraries, "answer", "/near/");
    assert_defined_in(&libraries, "puts", "/libc.so.6");
    assert_null(libraries_bind(&libraries, "question", NULL).symbol);
}

static void the_library_path_comes_between_rpath_and_runpath(void **state) {
    LibrarySearch search = {.library_path = in_folder(*state, "far")};
    Libraries libraries = find(*state, "runpath", search);
    assert_defined_in(&libraries, "answer", "/far/");
    libraries = find(*state, "rpath", search);
    assert_defined_in(&libraries, "answer", "/near/");
}

static void a_sysroot_hides_this_machine(void **state) {
    Libraries libraries = find(*state, "runpath", (LibrarySearch){in_folder(*state, "root"), "/lib"});
    assert_defined_in(&libraries, "answer", "/root/lib/");
    assert_int_equal(libraries.missing.count, 2);
    assert_string_equal(libraries.missing.at[0], "libc.so.6");
}

static void a_given_file_stands_for_its_name(void **state) {
    Scratch *s = *state;
    const Image *given[] = {load(s, "rpath"), load(s, "far/libanswer.so")};
    Libraries libraries = libraries_find(&s->arena, given, 2, (LibrarySearch){.given_only = true});
    assert_int_equal(libraries.files.count, 2);
    assert_defined_in(&libraries, "answer", "/far/");
}

static void versions_choose_among_definitions(void **state) {
    Libraries libraries = find(*state, "rpath", (LibrarySearch){0});
    const Symbol *old = libraries_bind(&libraries, "memcpy", "GLIBC_2.2.5").symbol;
    const Symbol *current = libraries_bind(&libraries, "memcpy", "GLIBC_2.14").symbol;
    assert_true(old && current && old->address != current->address);
    assert_ptr_equal(libraries_bind(&libraries, "memcpy", NULL).symbol, current);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_origin_and_passes_over_other_architectures),
        cmocka_unit_test(the_library_path_comes_between_rpath_and_runpath),
        cmocka_unit_test(a_sysroot_hides_this_machine),
        cmocka_unit_test(a_given_file_stands_for_its_name),
        cmocka_unit_test(versions_choose_among_definitions),
    };
    return cmocka_run_group_tests(tests, build_files, scratch_tear_down);
}
