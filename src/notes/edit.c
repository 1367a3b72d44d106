/* Changes one note, and leaves every other byte of the text alone, so that version control shows just the change. */
#include "base/text.h"
#include "notes/notes.h"

const char *note_text(Arena *a, const Note *note) {
    if (note->kind == NOTE_DEFINITION) return note->value;
    return arena_format(a, "%s %s%s%s%s%s", note_words[note->kind], note->place, note->key[0] ? " " : "", note->key,
                        note->value[0] ? " " : "", note->value);
}

static NoteKind subject_of(const Note *note) { return note->kind == NOTE_NUMBER ? NOTE_POINTER : note->kind; }

bool notes_are_alike(const Note *x, const Note *y) {
    return subject_of(x) == subject_of(y) && x->address == y->address && !strcmp(x->key, y->key);
}

const char *note_subject(Arena *a, const Note *note) {
    return arena_format(a, "%d %llx %s", subject_of(note), (unsigned long long)note->address, note->key);
}

static uint32_t line_start(const char *text, uint32_t offset) {
    while (offset && text[offset - 1] != '\n') offset--;
    return offset;
}

/* Notes go in the order of their addresses, so two people's additions seldom meet. Definitions come first. */
static uint32_t place_for(const Notes *notes, const Note *note) {
    const Note *next = NULL;
    VEC_EACH (other, &notes->all) {
        if (notes_are_alike(other, note)) return other->start;
        if (other->address <= note->address) next = NULL;
        if (other->address > note->address && !next) next = other;
    }
    return next ? line_start(notes->text, next->start) : (uint32_t)strlen(notes->text);
}

static void end_line(Text *out) {
    if (out->count && VEC_LAST(out) != '\n') text_char(out, '\n');
}

static const char *edited(Arena *a, const Notes *notes, const Note *note, bool adds, const Image *image) {
    Text out = {.arena = a};
    const char *text = notes->text;
    if (!notes->version_line) text_add(&out, "decant-notes 1\n");
    if (!notes->binary_line)
        text_format(&out, "binary %s\n%s", notes_identity(a, image), notes->version_line ? "" : "\n");
    uint32_t place = adds ? place_for(notes, note) : (uint32_t)strlen(text), done = 0;
    VEC_EACH (other, &notes->all) {
        if (!notes_are_alike(other, note)) continue;
        text_bytes(&out, text + done, other->start - done);
        done = other->end + (text[other->end] == '\n');
        if (adds) text_format(&out, "%s\n", note_text(a, note));
        adds = false;
    }
    if (adds) {
        text_bytes(&out, text, done = place);
        end_line(&out);
        text_format(&out, "%s\n", note_text(a, note));
    }
    text_add(&out, text + done);
    end_line(&out);
    return text_string(&out);
}

const char *notes_with(Arena *a, const Notes *notes, const Note *note, const Image *image) {
    return edited(a, notes, note, true, image);
}

const char *notes_without(Arena *a, const Notes *notes, const Note *note, const Image *image) {
    return edited(a, notes, note, false, image);
}
