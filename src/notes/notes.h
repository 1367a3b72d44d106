/* notes.h: the user's own knowledge of a program, as the text that docs/notes.md describes.
 * Memory: all of it lives in `a`. Fails: raises its errors; a fault in the text starts with "line N: ". */
#pragma once
#include "facts/declared.h"
#include "facts/hints.h"
#include "load/image.h"

/* clang-format off */
#define NOTE_KINDS(X)                                                                                                  \
    X(NAME, "name") X(COMMENT, "comment") X(PROTOTYPE, "prototype") X(VARIABLE, "variable")                            \
    X(LOCAL, "local") X(FUNCTION, "function") X(NO_RETURN, "noreturn") X(CONVENTION, "convention")                     \
    X(JUMP, "jump") X(DATA, "data") X(POINTER, "pointer") X(NUMBER, "number")                                          \
    X(ACCEPT, "accept") X(DEFINITION, "definition")
/* clang-format on */

#define AS_ENUM(name, word) NOTE_##name,
typedef enum { NOTE_KINDS(AS_ENUM) NOTE_KIND_COUNT } NoteKind;
#undef AS_ENUM

extern const char *const note_words[NOTE_KIND_COUNT];

typedef struct {
    NoteKind kind;
    uint32_t line, start, end; /* in Notes.text, without the line's end */
    const char *place;         /* as it is written; NULL for a definition */
    uint64_t address;
    const char *key;   /* a local's identity, the name of a defined type, or "" */
    const char *value; /* the rest, as it is written */
    /* What the value says. */
    const char *name;
    const CType *type;
    bool no_return, is_private;
    Convention convention;
    U64Vec numbers;
} Note;

typedef struct {
    const char *text;                   /* with plain line ends, and no byte-order mark */
    VEC(Note) all;                      /* in the order of the text */
    uint32_t version_line, binary_line; /* or 0 */
} Notes;

/* parse.c. Refuses notes that belong to another program. */
Notes notes_parse(Arena *a, const char *bytes, size_t length, const Image *image);
/* One note, which may use the names that `notes` give. Only its kind, place, key and value are read. */
Note notes_parse_one(Arena *a, const Notes *notes, const char *text, const Image *image);
const char *notes_identity(Arena *a, const Image *image); /* as the `binary` line gives it */

/* edit.c: these give a new text, with the first lines that every saved file has. */
const char *notes_with(Arena *a, const Notes *notes, const Note *note, const Image *image); /* instead of its like */
const char *notes_without(Arena *a, const Notes *notes, const Note *note, const Image *image);
const char *note_text(Arena *a, const Note *note);
bool notes_are_alike(const Note *x, const Note *y);   /* they say something of the same thing */
const char *note_subject(Arena *a, const Note *note); /* the same text for notes that are alike */

/* apply.c: `image` is a copy of the one that they were parsed with, and gets lists of its own. */
void notes_apply(Arena *a, const Notes *notes, Image *image, Declared *declared);
