#include "undo/undo.h"

#include "undo/editor.h"

static void finish_round(Editor *e) {
    if (e->changed) *e = editor_start(editor_finish(e));
}

Func *undo_function(Func *f) {
    if (f->blocks.count == 1 || f->returns_twice) return f;
    Editor e = editor_start(f);
    undo_unrolling(&e);
    finish_round(&e);
    undo_copied_tests(&e);
    finish_round(&e);
    undo_counters(&e);
    undo_joins(&e);
    return editor_finish(&e);
}
