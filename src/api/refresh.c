/* Brings a linked program up to date with changed notes, redoing no more than they can affect. Comments and the notes
 * on locals are read only when a function is written. A new name changes nothing else if it clashes with nothing.
 * Types need the link again, but not the summaries. The rest may change what is code, and so starts afresh. */
#include "api/handle.h"
#include "facts/data.h"
#include "link/names.h"

typedef enum { REDO_TEXT, REDO_LINK, REDO_ALL } Redo;

typedef struct {
    Decant *decant;
    Notebook *next;
    Redo redo;
} Refresh;

typedef VEC(const Note *) NoteList;

static NoteList notes_only_in(Arena *a, const Notes *notes, const Notes *other) {
    Map texts = {0};
    NoteList list = {0};
    VEC_EACH (note, &other->all) map_put(a, &texts, hash_text(note_text(a, note)) ^ hash_mix(note->address), 1);
    VEC_EACH (note, &notes->all)
        if (!map_get(&texts, hash_text(note_text(a, note)) ^ hash_mix(note->address))) VEC_PUSH(a, &list, note);
    return list;
}

static Redo redo_for(const Program *p, const Note *note) {
    const Section *section = image_section(&p->image, note->address);
    switch (note->kind) {
    case NOTE_COMMENT:
    case NOTE_ACCEPT:
    case NOTE_LOCAL:
    case NOTE_NAME: return REDO_TEXT;
    case NOTE_DEFINITION: return REDO_LINK;
    /* Phase 1 knows the prototypes of imports alone, and the extents of data only where numbers may be addresses. */
    case NOTE_PROTOTYPE:
        return note->no_return || note->convention || !section || section->role != SECTION_CODE ? REDO_ALL : REDO_LINK;
    case NOTE_VARIABLE: return p->image.fixed_address ? REDO_ALL : REDO_LINK;
    default: return REDO_ALL;
    }
}

static bool declares_import(const Program *p, const Notes *notes) {
    VEC_EACH (note, &notes->all)
        if (note->type && image_import(&p->image, note->address)) return true;
    return false;
}

/* Whether `name` is the wanted one, or got its number by clashing with the old one. */
static bool is_involved(const char *name, const char *old, const char *wanted) {
    size_t length = strlen(old);
    return name && (!strcmp(name, wanted) || (!strncmp(name, old, length) && name[length] == '_' &&
                                              !name[length + 1 + strspn(name + length + 1, "0123456789")]));
}

static bool can_swap(Decant *d, const char *old, const char *wanted) {
    const Program *p = &d->whole;
    Facts alone = {.declared = p->facts.declared};
    Namer namer = namer_open(&d->scratch, &p->image, &alone);
    bool is_plain = !strcmp(namer_claim(&namer, wanted, NAME_LOCAL), wanted);
    VEC_EACH (function, &p->facts.functions) is_plain &= !is_involved(function->name, old, wanted);
    VEC_EACH (object, &p->facts.data->objects) is_plain &= !is_involved(object->name, old, wanted);
    VEC_EACH (piece, &p->facts.data->pieces) is_plain &= !is_involved(piece->field, old, wanted);
    return is_plain;
}

/* Where the C's name for an address is kept, if nothing but a declaration decides it; otherwise NULL. */
static const char **name_slot(Program *p, uint64_t address, DataPiece **piece) {
    uint32_t index = map_get(&p->facts.function_index, address);
    FunctionFacts *function = index ? &p->facts.functions.at[index - 1] : NULL;
    *piece = function ? NULL : (DataPiece *)data_tile(p->facts.data, address);
    if (function) {
        bool is_own = function->address == address && function->shape && function->shape->role == ROLE_ORDINARY;
        return is_own ? &function->name : NULL;
    }
    if (!*piece || (*piece)->place != address || (*piece)->object == NO_OBJECT) return NULL;
    const DataObject *object = &p->facts.data->objects.at[(*piece)->object];
    if (object->is_external || (object->is_struct && object->is_symbol)) return NULL;
    return object->is_struct ? &(*piece)->field : &(*piece)->datum.name;
}

static bool set_name(Decant *d, Naming naming) {
    Program *p = &d->whole;
    DataPiece *piece;
    const char **slot = name_slot(p, naming.address, &piece);
    if (!slot || !can_swap(d, *slot, naming.in_c)) return false;
    *slot = naming.in_c;
    DataObject *object = piece ? &p->facts.data->objects.at[piece->object] : NULL;
    if (object && object->is_struct) data_name_member(&p->arena, object, piece, naming.in_c);
    if (object && !object->is_struct) object->name = naming.in_c;
    Declared *declared = &p->facts.declared;
    declared_add(&p->arena, declared, (Declaration){naming.address});
    declared->all.at[map_get(&declared->index, naming.address) - 1].name = naming.declared;
    uint32_t listed = FIRST_AT_LEAST(&d->functions, address, naming.address);
    if (listed < d->functions.count && d->functions.at[listed].address == naming.address)
        d->functions.at[listed].name = function_name(p, map_get(&p->facts.function_index, naming.address) - 1);
    return true;
}

static const Note *name_note(const Notes *notes, uint64_t address) {
    VEC_EACH (note, &notes->all)
        if (note->kind == NOTE_NAME && note->address == address) return note;
    return NULL;
}

/* False if it takes a link to see what the names become. */
static bool rename_at(const Refresh *r, uint64_t address) {
    Decant *d = r->decant;
    Program *p = &d->whole;
    const Note *note = name_note(&r->next->notes, address);
    if (!note) {
        VEC_EACH (displaced, &d->displaced)
            if (displaced->address == address) return set_name(d, *displaced);
        return false;
    }
    DataPiece *piece;
    const char **slot = name_slot(p, address, &piece);
    const Declaration *declared = declared_find(&p->facts.declared, address);
    if (slot && !name_note(&d->notebook.notes, address))
        VEC_PUSH(&p->arena, &d->displaced, (Naming){address, declared ? declared->name : NULL, *slot});
    const char *name = arena_format(&p->arena, "%s", note->name);
    return set_name(d, (Naming){address, name, name});
}

static void renew_hints(const Refresh *r) {
    Program *p = &r->decant->whole;
    Arena *a = &r->next->arena;
    Image image = r->decant->image;
    notes_apply(a, &r->next->notes, &image, &(Declared){0});
    p->image.hints = image.hints;
    VEC_EACH (function, &p->facts.functions)
        function->hints = hints_of_function(a, image.hints, function->address, function->shape);
}

static void refresh_text(void *context) {
    Refresh *r = context;
    Decant *d = r->decant;
    NoteList added = notes_only_in(&d->scratch, &r->next->notes, &d->notebook.notes),
             changed = notes_only_in(&d->scratch, &d->notebook.notes, &r->next->notes);
    VEC_EACH (note, &added) VEC_PUSH(&d->scratch, &changed, *note);
    VEC_EACH (note, &changed) {
        Redo redo = redo_for(&d->whole, *note);
        if ((*note)->kind == NOTE_DEFINITION && declares_import(&d->whole, &r->next->notes)) redo = REDO_ALL;
        r->redo = MAX(r->redo, redo);
    }
    Map renamed = {0};
    VEC_EACH (note, &changed) {
        if (r->redo != REDO_TEXT || (*note)->kind != NOTE_NAME || map_get(&renamed, (*note)->address)) continue;
        map_put(&d->scratch, &renamed, (*note)->address, 1);
        if (!rename_at(r, (*note)->address)) r->redo = REDO_LINK;
    }
    if (r->redo == REDO_TEXT) renew_hints(r);
}

DecantStatus handle_refresh(Decant *d, Notebook next) {
    Refresh r = {d, &next};
    /* Hiding a library and dividing raw code both change the image, which a new link would not do again. */
    bool is_plain = d->depth >= DEPTH_UNTYPED && !d->broken.code && !d->options.hides_library && !d->options.raw_bits;
    if (!is_plain || handle_call(d, refresh_text, &r) != DECANT_OK || r.redo == REDO_ALL ||
        (r.redo == REDO_LINK && !d->whole.may_relink))
        return handle_restart(d, next);
    if (r.redo == REDO_LINK) return handle_relink(d, next);
    if (d->linked_notes.chunks)
        arena_free(&d->notebook.arena);
    else
        d->linked_notes = d->notebook.arena;
    d->notebook = next;
    /* What the other analyses keep has names in it. */
    d->graph = NULL;
    d->profile = NULL;
    d->diff[0] = d->diff[1] = NULL;
    return DECANT_OK;
}
