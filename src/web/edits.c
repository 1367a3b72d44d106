/* Changes to the notes. A change is {"remove": [NOTE...], "add": [NOTE...]}. It is saved whole or not made, and what
 * undoes it is found by comparing the notes before and after. */
#include "workbench.h"

json_t *answer_notes(Request *r) {
    const DecantNote *notes;
    size_t count;
    DecantStatus status = decant_notes(r->decant, &notes, &count);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_add(rows, json_pack("{ss so so so}", "kind", notes[i].kind, "address", json_address(notes[i].address),
                                 "value", json_text(notes[i].value), "text", json_text(notes[i].text)));
    return json_pack("{so sb sb sb}", "notes", rows, "is_draft", decant_is_draft(r->decant), "can_undo",
                     json_array_size(r->workbench->undo) > 0, "can_redo", json_array_size(r->workbench->redo) > 0);
}

/* An object whose keys are the notes, in their order. */
static json_t *note_set(Decant *decant) {
    const DecantNote *notes;
    size_t count;
    if (decant_notes(decant, &notes, &count) != DECANT_OK) out_of_memory();
    json_t *set = json_object();
    for (size_t i = 0; i < count; i++)
        if (json_object_set_new_nocheck(set, notes[i].text, json_null())) out_of_memory();
    return set;
}

static json_t *difference(json_t *set, const json_t *without) {
    json_t *list = json_array();
    for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
        if (!json_object_get(without, json_object_iter_key(at)))
            json_add(list, json_string_nocheck(json_object_iter_key(at)));
    return list;
}

/* Adding comes first: a note that replaces its like needs no removal, which a type that is in use would not allow. */
static DecantStatus apply(Decant *decant, const json_t *change) {
    const json_t *removed = json_object_get(change, "remove"), *added = json_object_get(change, "add");
    DecantStatus status = DECANT_OK;
    for (size_t i = 0; status == DECANT_OK && i < json_array_size(added); i++)
        status = decant_note_add(decant, json_string_value(json_array_get(added, i)));
    json_t *present = note_set(decant);
    /* Backward, so that a type outlasts the notes that use it. */
    for (size_t i = json_array_size(removed); status == DECANT_OK && i-- > 0;) {
        const char *note = json_string_value(json_array_get(removed, i));
        if (json_object_get(present, note)) status = decant_note_remove(decant, note);
    }
    json_decref(present);
    return status;
}

/* Gives the change that undoes it. */
static json_t *commit(Request *r, const json_t *change) {
    json_t *before = note_set(r->decant);
    DecantStatus status = apply(r->decant, change);
    if (status != DECANT_OK) request_blame(r, status, r->decant);
    json_t *after = note_set(r->decant);
    json_t *inverse = json_pack("{so so}", "add", difference(before, after), "remove", difference(after, before));
    json_decref(before);
    json_decref(after);
    if (!r->status && (status = decant_notes_save(r->decant)) != DECANT_OK) request_blame(r, status, r->decant);
    if (!r->status) return inverse;
    apply(r->decant, inverse);
    json_decref(inverse);
    return NULL;
}

static bool is_list_of_texts(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i))) return false;
    return !list || json_is_array(list);
}

static size_t size_of(const json_t *change) {
    return json_array_size(json_object_get(change, "add")) + json_array_size(json_object_get(change, "remove"));
}

json_t *answer_edit(Request *r) {
    if (!json_is_object(r->body) || !is_list_of_texts(json_object_get(r->body, "add")) ||
        !is_list_of_texts(json_object_get(r->body, "remove")))
        return request_fail(r, STATUS_BAD_REQUEST, "an edit is {\"add\": [NOTE...], \"remove\": [NOTE...]}");
    json_t *inverse = commit(r, r->body);
    if (!inverse) return NULL;
    if (size_of(inverse)) {
        json_array_append(r->workbench->undo, inverse);
        json_array_clear(r->workbench->redo);
    }
    json_decref(inverse);
    return answer_notes(r);
}

static json_t *step(Request *r, json_t *from, json_t *to) {
    size_t count = json_array_size(from);
    if (!count) return request_fail(r, STATUS_UNPROCESSABLE, "there is nothing to take back");
    json_t *inverse = commit(r, json_array_get(from, count - 1));
    if (!inverse) return NULL;
    json_array_remove(from, count - 1);
    json_add(to, inverse);
    return answer_notes(r);
}

json_t *answer_undo(Request *r) { return step(r, r->workbench->undo, r->workbench->redo); }

json_t *answer_redo(Request *r) { return step(r, r->workbench->redo, r->workbench->undo); }

/* The spare handle learns of the edits from the file, which has each one by the time that it is answered. */
json_t *answer_settle(Request *r) {
    Desk *reading = &r->workbench->desks[DESK_READING], *spare = &r->workbench->desks[DESK_SPARE];
    DecantStatus status = decant_notes_save(spare->decant);
    if (status == DECANT_OK) status = decant_settle(spare->decant);
    if (status != DECANT_OK) return request_blame(r, status, spare->decant);
    pthread_mutex_lock(&reading->lock);
    status = decant_notes_save(spare->decant);
    if (status == DECANT_OK) {
        spare->decant = reading->decant;
        reading->decant = r->decant;
    }
    json_t *answer = status == DECANT_OK ? answer_notes(r) : request_blame(r, status, r->decant);
    pthread_mutex_unlock(&reading->lock);
    return answer;
}
