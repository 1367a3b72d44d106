/* Every file format: ELF, PE, objects and archives, and the names in them. */
#include "link/demangle.h"
#include "load/landing_pads.h"
#include "target.h"

static void load(void *context) {
    Input *input = context;
    Image image;
    const char *text = arena_string(&input->arena, (const char *)input->bytes, input->size);
    demangle(&input->arena, text);
    demangle_limits(&input->arena, text);
    if (image_load(&input->arena, input->path, &image).code) return;
    landing_pads_read(&input->arena, &image);
    VEC_EACH (symbol, &image.symbols) demangle(&input->arena, symbol->name);
    VEC_EACH (section, &image.sections)
        if (!image_segment(&image, section->address + section->size - 1)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(load, bytes, size); }
