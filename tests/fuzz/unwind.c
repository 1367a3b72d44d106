/* .eh_frame and .gcc_except_table. */
#include "load/landing_pads.h"
#include "target.h"

static void read_tables(void *context) {
    Input *input = context;
    Image image = image_of(input);
    unwind_read_table(&input->arena, &image, image.start, input->size);
    settle_unwind(&image);
    landing_pads_read(&input->arena, &image);
    image.unwind.count = 0;
    VEC_PUSH(&input->arena, &image.unwind, (UnwindRange){image.start, UINT32_MAX, image.start});
    landing_pads_read(&input->arena, &image);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(read_tables, bytes, size); }
