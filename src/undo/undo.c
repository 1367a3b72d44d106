#include "undo/undo.h"

#include "undo/editor.h"

static void finish_round(Editor *e) {
    if (e->changed) *e = editor_start(editor_finish(e), e->facts);
}

/* A quotient shows only once the remainder does that it is made from. */
static void undo_wide_idioms(Editor *e) {
    enum { MOST_ROUNDS = 5 };
    for (unsigned round = 0; round < MOST_ROUNDS && (!round || e->changed); round++) {
        finish_round(e);
        undo_wide(e);
        undo_conversions(e);
    }
}

Func *undo_function(Func *f, FactReader *facts, const Patterns *patterns) {
    if (f->returns_twice) return f;
    Editor e = editor_start(f, facts);
    undo_inlining(&e, patterns, true);
    finish_round(&e);
    undo_inlining(&e, patterns, false);
    finish_round(&e);
    undo_library(&e);
    undo_conversions(&e);
    if (undo_pairs(&e)) undo_wide_idioms(&e);
    finish_round(&e);
    bool has_vectors = undo_unrolling(&e);
    finish_round(&e);
    if (has_vectors) { /* a loop's start may be there twice, once widened */
        undo_joins(&e);
        bool has_changed = e.changed;
        e = editor_start(editor_finish(&e), facts);
        if (has_changed) undo_unrolling(&e);
        finish_round(&e);
    }
    undo_copied_tests(&e);
    finish_round(&e);
    undo_copied_latches(&e);
    finish_round(&e);
    undo_look_ahead(&e);
    finish_round(&e);
    undo_overflow_checks(&e);
    undo_counters(&e);
    undo_joins(&e);
    undo_widths(&e);
    undo_known_values(&e);
    undo_known_results(&e);
    return editor_finish(&e);
}
