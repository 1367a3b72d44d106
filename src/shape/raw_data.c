#include "shape/raw_data.h"

void raw_data_divide(Arena *a, const ShapeVec *shapes, Image *image) {
    Section whole = image->sections.at[0];
    bool *is_code = NEW(a, bool, whole.size);
    VEC_EACH (shape, shapes)
        VEC_EACH (block, &shape->blocks)
            if (block->size) memset(is_code + (block->address - whole.address), true, block->size);
    image->sections = (__typeof__(image->sections)){0};
    for (uint64_t start = 0, end = 0; start < whole.size; start = end) {
        while (end < whole.size && is_code[end] == is_code[start]) end++;
        VEC_PUSH(a, &image->sections,
                 (Section){is_code[start] ? ".text" : ".data", whole.address + start, end - start, 16,
                           is_code[start] ? SECTION_CODE : SECTION_DATA});
    }
}
