/* The IR's text form. What parses and verifies must print. */
#include "ir/text.h"
#include "ir/verify.h"
#include "target.h"

static void parse(void *context) {
    Input *input = context;
    Arena *a = &input->arena;
    Func *f;
    if (ir_parse(a, arena_string(a, (const char *)input->bytes, input->size), &f).code || ir_verify(a, f).code) return;
    ir_print(&(Text){a}, f);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(parse, bytes, size); }
