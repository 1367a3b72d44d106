/* Notes files, with the C declarations in them. */
#include "notes/notes.h"
#include "target.h"

static void parse(void *context) {
    static const uint8_t code[4096];
    Input *input = context;
    Arena *a = &input->arena;
    Image image = {"program", code, sizeof code};
    raw_read(a, &image, 8, 0x10000);
    Notes notes = notes_parse(a, (const char *)input->bytes, input->size, &image);
    VEC_EACH (note, &notes.all) note_text(a, note);
    notes_apply(a, &notes, &image, &(Declared){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(parse, bytes, size); }
