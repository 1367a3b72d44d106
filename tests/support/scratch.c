#include "support/scratch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

int scratch_set_up(void **state) {
    Scratch *s = *state = calloc(1, sizeof *s);
    return s && mkdtemp(memcpy(s->folder, "/tmp/decant-XXXXXX", sizeof "/tmp/decant-XXXXXX")) ? 0 : -1;
}

int scratch_tear_down(void **state) {
    Scratch *s = *state;
    int status = system(arena_format(&s->arena, "rm -r %s", s->folder));
    arena_free(&s->arena);
    free(s);
    return status;
}

const char *scratch_write(Scratch *s, const char *name, const void *bytes, size_t size) {
    const char *path = arena_format(&s->arena, "%s/%s", s->folder, name);
    remove(path); /* truncating makes some file systems flush */
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_compile(Scratch *s, const char *name, const char *command) {
    const char *path = arena_format(&s->arena, "%s/%s", s->folder, name);
    assert_int_equal(system(arena_format(&s->arena, "%s -o %s", command, path)), 0);
    return path;
}
