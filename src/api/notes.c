/* Reading, changing and saving a handle's notes. Each change is tried in an arena of its own, which then replaces the
 * last one, so a long session holds only its latest state. */
#include "api/handle.h"
#include "base/file.h"
#include "cgen/print.h"
#include "engine/decompile.h"
#include "load/format.h"
#include "notes/c_parser.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    Decant *decant;
    NoteEdit edit;
    Notebook next;
    bool changed;
} Change;

static Notes parse_text(Change *c, const char *text) {
    return notes_parse(&c->next.arena, text, strlen(text), &c->decant->image);
}

static void read_file(void *context) {
    Change *c = context;
    const Decant *d = c->decant;
    Image file = {.file = (const uint8_t *)""};
    bool is_new = d->options.notes_may_be_new && access(d->notebook.path, F_OK) && errno == ENOENT;
    if (!is_new) load_bytes(&c->next.arena, d->notebook.path, &file);
    c->next.notes = notes_parse(&c->next.arena, (const char *)file.file, file.file_size, &d->image);
}

static void load(void *context) {
    Change *c = context;
    Err err = err_try(read_file, c);
    if (err.code) err_raise(err.code, arena_format(&c->next.arena, "%s: %s", c->decant->notebook.path, err.what));
    c->changed = true;
}

static DecantStatus run_change(Change *c, void (*work)(void *change)) {
    Decant *d = c->decant;
    DecantStatus status = handle_call(d, work, c);
    if (status != DECANT_OK) {
        arena_free(&c->next.arena);
        return status;
    }
    if (!c->changed) {
        d->notebook.unsaved.count = 0;
        arena_free(&c->next.arena);
        return status;
    }
    c->next.path = d->notebook.path;
    return handle_refresh(d, c->next);
}

DecantStatus notes_open(Decant *d) {
    d->notebook.path = strdup(d->options.notes);
    return d->notebook.path ? run_change(&(Change){d}, load) : DECANT_TOO_LARGE;
}

static LocalVec locals_of(Decant *d, uint64_t address) {
    Program *p = handle_whole(d, DEPTH_LINKED);
    uint32_t index = map_get(&p->facts.function_index, address);
    if (!index || index > p->shapes.count)
        err_raise(ERR_NOT_FOUND,
                  arena_format(&d->scratch, "no function starts at 0x%llx", (unsigned long long)address));
    return decompile_locals(p, &d->scratch, handle_patterns(d), index - 1);
}

static const char *identity_of(Decant *d, const Note *note) {
    LocalVec locals = locals_of(d, note->address);
    VEC_EACH (local, &locals)
        if (local->identity && (!strcmp(local->name, note->key) || !strcmp(local->identity, note->key)))
            return local->identity;
    err_raise(ERR_NOT_FOUND,
              arena_format(&d->scratch, "that function has no variable '%.200s' that a note can name", note->key));
}

static bool has_like(const Notes *notes, const Note *note) {
    VEC_EACH (other, &notes->all)
        if (notes_are_alike(other, note)) return true;
    return false;
}

static void apply_edit(Change *c, const Notes *notes, const Note *note, bool adds) {
    c->next.notes = parse_text(c, (adds ? notes_with : notes_without)(&c->next.arena, notes, note, &c->decant->image));
}

static void edit(void *context) {
    Change *c = context;
    Decant *d = c->decant;
    Arena *a = &c->next.arena;
    const Notes *notes = &d->notebook.notes;
    Note note = notes_parse_one(a, notes, c->edit.text, &d->image);
    if (note.kind == NOTE_LOCAL && (c->edit.adds || !has_like(notes, &note))) note.key = identity_of(d, &note);
    if (!c->edit.adds && !has_like(notes, &note)) err_raise(ERR_NOT_FOUND, "there is no such note");
    apply_edit(c, notes, &note, c->edit.adds);
    VEC_EACH (earlier, &d->notebook.unsaved)
        VEC_PUSH(a, &c->next.unsaved, (NoteEdit){arena_format(a, "%s", earlier->text), earlier->adds});
    VEC_PUSH(a, &c->next.unsaved, (NoteEdit){note_text(a, &note), c->edit.adds});
    c->changed = true;
}

DecantStatus decant_note_add(Decant *decant, const char *note) {
    return run_change(&(Change){decant, {note, true}}, edit);
}

DecantStatus decant_note_remove(Decant *decant, const char *note) {
    size_t length = strlen(note);
    /* A definition is known by its name, and needs its semicolon to be read. */
    char *text = malloc(length + 2);
    if (!text) return DECANT_TOO_LARGE;
    bool is_definition = !strchr(note, ';') && c_starts_definition(note);
    memcpy(mempcpy(text, note, length), is_definition ? ";" : "\0", 2);
    DecantStatus status = run_change(&(Change){decant, {text, false}}, edit);
    free(text);
    return status;
}

static void save(void *context) {
    Change *c = context;
    Decant *d = c->decant;
    if (!d->notebook.path) err_raise(ERR_IO, "no file was given for the notes");
    load(c);
    VEC_EACH (unsaved, &d->notebook.unsaved) {
        Notes notes = c->next.notes;
        Note note = notes_parse_one(&c->next.arena, &notes, unsaved->text, &d->image);
        apply_edit(c, &notes, &note, unsaved->adds);
    }
    const char *text = c->next.notes.text;
    char buffer[128];
    if (d->notebook.unsaved.count && !file_replace(d->notebook.path, text, strlen(text), true))
        err_raise(ERR_IO, arena_format(&d->scratch, "%s: cannot write it: %s", d->notebook.path,
                                       strerror_r(errno, buffer, sizeof buffer)));
    c->changed = strcmp(text, d->notebook.notes.text) != 0;
}

DecantStatus decant_notes_save(Decant *decant) { return run_change(&(Change){decant}, save); }

typedef struct {
    Decant *decant;
    uint64_t function;
    VEC(DecantNote) notes;
    VEC(DecantLocal) locals;
} Listing;

static void list_notes(void *context) {
    Listing *l = context;
    Arena *a = &l->decant->notebook.arena;
    VEC_EACH (note, &l->decant->notebook.notes.all)
        VEC_PUSH(a, &l->notes,
                 (DecantNote){note_words[note->kind], note->address, note->key, note->value, note_text(a, note),
                              note->line});
}

DecantStatus decant_notes(Decant *decant, const DecantNote **notes, size_t *count) {
    Listing l = {decant};
    DecantStatus status = handle_call(decant, list_notes, &l);
    *notes = l.notes.at;
    *count = l.notes.count;
    return status;
}

static void list_locals(void *context) {
    Listing *l = context;
    Arena *a = &l->decant->whole.arena;
    LocalVec locals = locals_of(l->decant, l->function);
    VEC_EACH (local, &locals) {
        Text type = {.arena = a};
        print_declaration(&type, local->type, "");
        while (type.count && VEC_LAST(&type) == ' ') type.count--;
        VEC_PUSH(a, &l->locals,
                 (DecantLocal){arena_format(a, "%s", local->name), text_string(&type),
                               local->identity ? arena_format(a, "%s", local->identity) : NULL});
    }
}

DecantStatus decant_locals(Decant *decant, uint64_t function, const DecantLocal **locals, size_t *count) {
    Listing l = {decant, function};
    DecantStatus status = handle_call(decant, list_locals, &l);
    *locals = l.locals.at;
    *count = l.locals.count;
    return status;
}
