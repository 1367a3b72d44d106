/* .eh_frame and .gcc_except_table, and the handler tables of Windows. */
#include "load/handler_tables.h"
#include "load/landing_pads.h"
#include "target.h"

enum { FIRST_OFFSET = 0x1000 };

static void check_links(HandlerTable table) {
    VEC_EACH (handler, &table.handlers)
        if (handler->next > table.handlers.count) abort();
    VEC_EACH (span, &table.spans)
        if (span->handler > table.handlers.count) abort();
}

static void read_tables(void *context) {
    Input *input = context;
    Image image = image_of(input);
    unwind_read_table(&input->arena, &image, image.start, input->size);
    settle_unwind(&image);
    landing_pads_read(&input->arena, &image);
    image.unwind.count = 0;
    VEC_PUSH(&input->arena, &image.unwind, (UnwindRange){image.start, UINT32_MAX, image.start});
    landing_pads_read(&input->arena, &image);

    /* Offsets from the base then lie in the input, whose second half is code. */
    image.base = image.start - FIRST_OFFSET;
    uint64_t half = input->size / 2;
    image.sections.count = 0;
    VEC_PUSH(&input->arena, &image.sections, (Section){".text", image.start + half, half, 1, SECTION_CODE});
    check_links(image.word == 8 ? handler_table_of_range(&input->arena, &image, image.unwind.at)
                                : handler_table_at(&input->arena, &image, image.start));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(read_tables, bytes, size); }
