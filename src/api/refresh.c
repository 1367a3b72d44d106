/* Brings a linked program up to date with changed notes, redoing no more than they can affect. Comments and the notes
 * on locals are read only when a function is written. A new name changes nothing else if it clashes with nothing.
 * Types need the link again, but not the summaries. The rest may change what is code, and so starts afresh. */
#include "api/handle.h"
#include "engine/linked.h"
#include "facts/data.h"
#include "link/names.h"

#include <inttypes.h>

typedef struct {
    Decant *decant;
    const Notes *before;
    Notebook *next;
    Redo redo;
    bool is_drafted; /* so that the rest can wait */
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

static NoteList notes_changed(const Refresh *r) {
    Arena *a = &r->decant->scratch;
    NoteList added = notes_only_in(a, &r->next->notes, r->before),
             changed = notes_only_in(a, r->before, &r->next->notes);
    VEC_EACH (note, &added) VEC_PUSH(a, &changed, *note);
    return changed;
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
    bool is_plain =
        !strcmp(namer_claim(&namer, wanted, NAME_LOCAL), wanted) && !map_get(&p->facts.declared.tags, hash_text(old));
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
    if (!slot || (strcmp(*slot, naming.in_c) != 0 && !can_swap(d, *slot, naming.in_c))) return false;
    *slot = naming.in_c;
    DataObject *object = piece ? &p->facts.data->objects.at[piece->object] : NULL;
    if (object && object->is_struct) data_name_member(&p->arena, p->facts.data, object, piece, naming.in_c);
    if (object && !object->is_struct) object->name = naming.in_c;
    Declared *declared = &p->facts.declared;
    declared_add(&p->arena, declared, (Declaration){naming.address});
    declared->all.at[map_get(&declared->index, naming.address) - 1].name = naming.declared;
    uint32_t listed = FIRST_AT_LEAST(&d->functions, address, naming.address);
    if (listed < d->functions.count && d->functions.at[listed].address == naming.address)
        d->functions.at[listed].name = function_name(p, map_get(&p->facts.function_index, naming.address) - 1);
    return true;
}

static bool is_declaration(const Note *note) { return note->kind == NOTE_PROTOTYPE || note->kind == NOTE_VARIABLE; }

/* A declaration has a name too, which gives way. */
static const Note *name_note(const Notes *notes, uint64_t address) {
    const Note *declaration = NULL;
    VEC_EACH (note, &notes->all) {
        if (note->address != address) continue;
        if (note->kind == NOTE_NAME) return note;
        if (is_declaration(note) && note->name) declaration = note;
    }
    return declaration;
}

/* False if it takes a link to see what the names become. */
static bool rename_at(const Refresh *r, uint64_t address) {
    Decant *d = r->decant;
    Program *p = &d->whole;
    const Note *note = name_note(&r->next->notes, address);
    const Note *before = name_note(r->before, address);
    if (note && before && !strcmp(note->name, before->name)) return true;
    if (!note) {
        VEC_EACH (displaced, &d->displaced)
            if (displaced->address == address) return set_name(d, *displaced);
        return !before ||
               (before->kind != NOTE_NAME && !strcmp(before->name, arena_format(&d->scratch, "sub_%" PRIx64, address)));
    }
    DataPiece *piece;
    const char **slot = name_slot(p, address, &piece);
    const Declaration *declared = declared_find(&p->facts.declared, address);
    if (slot && !before) VEC_PUSH(&p->arena, &d->displaced, (Naming){address, declared ? declared->name : NULL, *slot});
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

static bool can_draft(const Decant *d, const NoteList *changed) {
    VEC_EACH (each, changed) {
        const Note *note = *each;
        bool is_type = note->kind == NOTE_DEFINITION || (is_declaration(note) && !note->no_return && !note->convention);
        if (!is_type && redo_for(&d->whole, note) != REDO_TEXT) return false;
    }
    return d->options.drafts_types && d->depth == DEPTH_LINKED;
}

/* A struct may be part of any declaration, and where it cannot be drafted the old one may stay for now. */
static bool draft_all(const Refresh *r, const NoteList *changed) {
    Declared declared = draft_declarations(r->decant, &r->next->notes);
    bool has_definition = false;
    VEC_EACH (note, changed) {
        has_definition |= (*note)->kind == NOTE_DEFINITION;
        if (is_declaration(*note) && !draft_type(r->decant, &declared, (*note)->address)) return false;
    }
    VEC_EACH (note, &r->next->notes.all)
        if (has_definition && is_declaration(note)) draft_type(r->decant, &declared, note->address);
    return true;
}

static bool rename_all(const Refresh *r, const NoteList *changed) {
    Map renamed = {0};
    VEC_EACH (note, changed) {
        if (((*note)->kind != NOTE_NAME && !is_declaration(*note)) || map_get(&renamed, (*note)->address)) continue;
        map_put(&r->decant->scratch, &renamed, (*note)->address, 1);
        if (!rename_at(r, (*note)->address)) return false;
    }
    return true;
}

static void refresh_text(void *context) {
    Refresh *r = context;
    Decant *d = r->decant;
    NoteList changed = notes_changed(r);
    VEC_EACH (note, &changed) {
        Redo redo = redo_for(&d->whole, *note);
        if ((*note)->kind == NOTE_DEFINITION && declares_import(&d->whole, &r->next->notes)) redo = REDO_ALL;
        r->redo = MAX(r->redo, redo);
    }
    if (r->redo == REDO_TEXT && !rename_all(r, &changed))
        r->redo = REDO_LINK;
    else if (r->redo != REDO_TEXT)
        r->is_drafted = can_draft(d, &changed) && draft_all(r, &changed) && rename_all(r, &changed);
    if (r->redo == REDO_TEXT || r->is_drafted) renew_hints(r);
}

static DecantStatus redo(Decant *d, Redo how, Notebook next) {
    return MAX(how, d->owed) == REDO_ALL || !d->whole.may_relink ? handle_restart(d, next) : handle_relink(d, next);
}

DecantStatus handle_refresh(Decant *d, Notebook next) {
    Refresh r = {d, &d->notebook.notes, &next};
    /* Hiding a library and dividing raw code both change the image, which a new link would not do again. */
    bool is_plain = d->depth >= DEPTH_UNTYPED && !d->broken.code && !d->options.hides_library && !d->options.raw_bits;
    if (!is_plain || handle_call(d, refresh_text, &r) != DECANT_OK) return handle_restart(d, next);
    if (r.redo != REDO_TEXT && !r.is_drafted) return redo(d, r.redo, next);
    d->owed = MAX(d->owed, r.redo);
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

/* A name for data may change where the link cuts it, and a cached run must give what a full one does. */
static bool keeps_link(const Program *p, const LinkedProgram *linked, const NoteList *changed) {
    VEC_EACH (note, changed) {
        bool names_data = (*note)->kind == NOTE_NAME && !map_get(&linked->facts.function_index, (*note)->address);
        if (names_data || redo_for(p, *note) != REDO_TEXT) return false;
    }
    return true;
}

bool handle_resume(Decant *d) {
    Program *p = &d->whole;
    const LinkedProgram *linked = linked_recall(p, &d->scratch);
    if (!linked) return false;
    Notes before = notes_parse(&d->scratch, linked->notes, strlen(linked->notes), &d->image);
    Refresh r = {d, &before, &d->notebook};
    NoteList changed = notes_changed(&r);
    if (!keeps_link(p, linked, &changed)) return false;
    Facts opened = p->facts;
    linked_resume(p, linked);
    bool is_resumed = rename_all(&r, &changed);
    if (is_resumed) {
        renew_hints(&r);
    } else {
        p->facts = opened;
        d->displaced.count = 0;
    }
    tally_lap(&d->tally, "cache");
    return is_resumed;
}

bool decant_is_draft(const Decant *decant) { return decant->owed != REDO_TEXT; }

static void analyse(void *decant) {
    handle_patterns(decant);
    functions_list(decant);
}

DecantStatus decant_settle(Decant *decant) {
    if (decant_is_draft(decant)) {
        Notebook same = decant->notebook;
        decant->notebook = (Notebook){0};
        DecantStatus status = redo(decant, decant->owed, same);
        if (status != DECANT_OK) return status;
    }
    return handle_call(decant, analyse, decant);
}
