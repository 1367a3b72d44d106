/* Carries notes to the next build: the same text with new addresses, and with what cannot move kept as a remark. */
#include "api/matching.h"
#include "base/dictionary.h"
#include "engine/decompile.h"
#include "match/diff.h"
#include "notes/counterparts.h"

#include <inttypes.h>

typedef struct {
    Decant *old, *new;
    Counterparts *counterparts;
    Dictionary said;
    Text text;
    VEC(DecantStrandedNote) stranded;
    size_t moved;
    const char *why_not; /* of the note at hand */
} Porting;

static const char *hexadecimal(Porting *p, uint64_t address) {
    return arena_format(&p->old->scratch, "0x%" PRIx64, address);
}

static bool has_local(Porting *p, uint64_t function, const char *identity) {
    const Program *new = &p->new->whole;
    uint32_t index = map_get(&new->facts.function_index, function);
    LocalVec locals = index && index <= new->shapes.count
                          ? decompile_locals(new, &p->old->scratch, handle_patterns(p->new), index - 1)
                          : (LocalVec){0};
    VEC_EACH (local, &locals)
        if (!strcmp(local->name, identity) || (local->identity && !strcmp(local->identity, identity))) return true;
    return false;
}

static bool move_local(Porting *p, const Note *old, Note *new) {
    if (old->key[0] == '@' && (old->key[1] == '+' || old->key[1] == '-')) {
        char *ordinal;
        uint64_t site = old->address + (uint64_t)strtoll(old->key + 1, &ordinal, 16);
        int64_t offset = (int64_t)(counterpart_of(p->counterparts, site, &p->why_not) - new->address);
        if (offset == -(int64_t) new->address) return false;
        new->key = arena_format(&p->old->scratch, "@%c0x%llx%s", offset < 0 ? '-' : '+', llabs(offset), ordinal);
    }
    p->why_not = "the function no longer has that variable";
    return has_local(p, new->address, new->key);
}

static bool move_targets(Porting *p, const Note *old, Note *new) {
    Text targets = {.arena = &p->old->scratch};
    VEC_EACH (target, &old->numbers) {
        uint64_t address = counterpart_of(p->counterparts, *target, &p->why_not);
        if (!address) return false;
        text_format(&targets, "%s%s", targets.count ? " " : "", hexadecimal(p, address));
    }
    new->value = text_string(&targets);
    return true;
}

static bool move(Porting *p, const Note *old, Note *new) {
    *new = *old;
    new->address = counterpart_of(p->counterparts, old->address, &p->why_not);
    if (!new->address) return false;
    const Image *image = &p->new->image;
    const Import *import = image_import(image, new->address);
    const Symbol *symbol = image_symbol(image, new->address);
    bool keeps_name = (import && !strcmp(import->name, old->place)) || (symbol && !strcmp(symbol->name, old->place));
    if (!keeps_name) new->place = hexadecimal(p, new->address);
    if (old->kind == NOTE_LOCAL && !move_local(p, old, new)) return false;
    if (old->kind == NOTE_JUMP && !move_targets(p, old, new)) return false;
    if (old->kind == NOTE_POINTER && old->numbers.count) new->key = "";
    const Section *section = image_section(image, new->address);
    p->why_not = "the data there is smaller";
    if ((old->kind == NOTE_DATA || old->kind == NOTE_VARIABLE) && section &&
        old->numbers.at[0] > section->address + section->size - new->address)
        return false;
    const char *subject = note_subject(&p->old->scratch, new);
    p->why_not = "another note has moved to the same place";
    if (old->kind != NOTE_COMMENT && dictionary_get(&p->said, subject)) return false;
    dictionary_put(&p->old->scratch, &p->said, subject, 1);
    return true;
}

static void copy_between(Porting *p, uint32_t start, uint32_t end) {
    const char *text = p->old->notebook.notes.text;
    for (uint32_t next; start < end; start = next) {
        next = MIN(end, (uint32_t)(strchrnul(text + start, '\n') - text) + 1);
        const char *word = text + start + strspn(text + start, " \t");
        bool is_heading = word < text + next && (!strncmp(word, "binary", 6) || !strncmp(word, "decant-notes", 12));
        if (!is_heading) text_bytes(&p->text, text + start, next - start);
    }
}

static void port_note(Porting *p, const Note *old) {
    Arena *a = &p->old->whole.arena;
    const char *text = p->old->notebook.notes.text;
    Note new;
    if (old->kind == NOTE_DEFINITION) {
        text_add(&p->text, old->value);
    } else if (move(p, old, &new)) {
        const char *remark = old->kind == NOTE_COMMENT ? NULL : memchr(text + old->start, '#', old->end - old->start);
        text_add(&p->text, note_text(a, &new));
        if (remark) text_format(&p->text, "  %.*s", (int)(text + old->end - remark), remark);
        p->moved++;
    } else {
        text_format(&p->text, "# not moved, as %s: %.*s", p->why_not, (int)(old->end - old->start), text + old->start);
        VEC_PUSH(a, &p->stranded, (DecantStrandedNote){old->line, note_text(a, old), p->why_not});
    }
}

static void port(void *context) {
    Porting *p = context;
    handle_whole(p->old, DEPTH_LINKED);
    handle_whole(p->new, DEPTH_LINKED);
    const Diff *diff = p->old->diff[0];
    const Notes *notes = &p->old->notebook.notes;
    uint32_t *partners = NEW(&p->old->scratch, uint32_t, p->old->whole.shapes.count);
    VEC_EACH (pair, &diff->pairs)
        if (pair->confidence >= CONFIDENT) partners[pair->function[0]] = pair->function[1] + 1;
    p->counterparts = counterparts_open(&p->old->scratch, &p->old->whole, &p->new->whole, partners);
    p->text = (Text){.arena = &p->old->whole.arena};
    text_format(&p->text, "decant-notes 1\nbinary %s\n", notes_identity(&p->old->scratch, &p->new->image));
    uint32_t done = 0;
    VEC_EACH (note, &notes->all) {
        copy_between(p, done, note->start);
        port_note(p, note);
        done = note->end;
    }
    copy_between(p, done, (uint32_t)strlen(notes->text));
    if (VEC_LAST(&p->text) != '\n') text_char(&p->text, '\n');
    text_string(&p->text);
}

DecantStatus decant_port_notes(Decant *a, Decant *b, DecantPortedNotes *ported) {
    Porting p = {a, b};
    DecantStatus status = decant_diff(a, b, &(DecantDiff){0});
    if (status == DECANT_OK) status = handle_call(a, port, &p);
    *ported = (DecantPortedNotes){p.text.at, p.moved, p.stranded.at, p.stranded.count};
    return status;
}
