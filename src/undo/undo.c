#include "undo/undo.h"

#include "undo/editor.h"

static void finish_round(Editor *e) {
    if (e->changed) *e = editor_start(editor_finish(e), e->facts);
}

Func *undo_function(Func *f, FactReader *facts) {
    if (f->returns_twice) return f;
    Editor e = editor_start(f, facts);
    undo_string_scans(&e);
    undo_pairs(&e);
    finish_round(&e);
    undo_unrolling(&e);
    finish_round(&e);
    undo_copied_tests(&e);
    finish_round(&e);
    undo_counters(&e);
    undo_joins(&e);
    return editor_finish(&e);
}
