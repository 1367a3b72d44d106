/* notes: checks, lists and changes a file of notes. */
#include "cli.h"

#include <inttypes.h>
#include <string.h>

static void allow_new_file(DecantOptions *options, const char *value) { options->notes_may_be_new = value; }

static const Option add_option = {"add", 0, "NOTE", "add this note, in place of its like; may be repeated",
                                  .configure = allow_new_file};
static const Option remove_option = {"remove", 0, "NOTE", "remove this note, whose value may be left out"};
static const Option locals_option = {"locals", 0, "FUNCTION", "list a function's variables, with their identities"};

static DecantStatus list_locals(Decant *decant, const char *function, FILE *out) {
    const DecantXrefs *found;
    const DecantLocal *locals;
    size_t count;
    DecantStatus status = decant_xrefs(decant, function, &found, &count);
    if (status == DECANT_OK) status = decant_locals(decant, found->subject.value, &locals, &count);
    for (size_t i = 0; status == DECANT_OK && i < count; i++)
        if (locals[i].identity) fprintf(out, "%-16s %-16s %s\n", locals[i].identity, locals[i].name, locals[i].type);
    return status;
}

static DecantStatus list_notes(Decant *decant, const Call *call, FILE *out) {
    const DecantNote *notes;
    size_t count;
    DecantStatus status = decant_notes(decant, &notes, &count);
    if (status != DECANT_OK) return status;
    if (!given(call, &json_option)) {
        for (size_t i = 0; i < count; i++) {
            fprintf(out, "%5zu  ", notes[i].line);
            print_escaped(out, notes[i].text);
            fputc('\n', out);
        }
        return DECANT_OK;
    }
    json_t *list = json_array();
    for (const DecantNote *note = notes; note < notes + count; note++)
        json_add(list, json_pack("{sI ss so so so}", "line", (json_int_t)note->line, "kind", note->kind, "address",
                                 note->address ? json_address(note->address) : json_null(), "key", json_text(note->key),
                                 "value", json_text(note->value)));
    json_print_and_free(out, json_pack("{so}", "notes", list));
    return DECANT_OK;
}

static DecantStatus notes(Decant *decant, const Call *call, FILE *out) {
    DecantStatus status = DECANT_OK;
    for (const Setting *s = call->settings; status == DECANT_OK && s < call->settings + call->setting_count; s++) {
        if (s->option == &add_option) status = decant_note_add(decant, s->value);
        if (s->option == &remove_option) status = decant_note_remove(decant, s->value);
    }
    bool changes = given(call, &add_option) || given(call, &remove_option);
    if (status == DECANT_OK && changes) status = decant_notes_save(decant);
    if (status == DECANT_OK && given(call, &locals_option))
        return list_locals(decant, value_of(call, &locals_option), out);
    return status == DECANT_OK && !changes ? list_notes(decant, call, out) : status;
}

static int start(const Call *call, FILE *out) {
    bool only_locals = given(call, &locals_option) && !given(call, &add_option) && !given(call, &remove_option);
    if (!given(call, &notes_option) && !only_locals) wrong_call(call->command, "--notes FILE is required");
    return input_run(call, call->operand_count, notes, out);
}

const Command notes_command = {
    .name = "notes",
    .summary = "Check, list or change your notes on a program",
    .operands = "FILE...",
    .options = OPTIONS(&add_option, &remove_option, &locals_option, &json_option, PROGRAM_OPTIONS),
    .examples = "  decant notes /usr/bin/yes --notes yes.notes --add 'comment main prints for ever'\n"
                "  decant notes /usr/bin/yes --locals main\n",
    .start = start,
};
