#include "facts/hints.h"

#include "facts/data.h"

Hints hints_between(const Hints *hints, uint64_t address, uint64_t end) {
    if (!hints || !hints->all.count) return (Hints){0};
    uint32_t first = FIRST_AT_LEAST(&hints->all, address, address), past = FIRST_AT_LEAST(&hints->all, address, end);
    return (Hints){{hints->all.at + first, MAX(past, first) - first}};
}

const Hint *hints_find(const Hints *hints, HintKind kind, uint64_t address) {
    Hints here = hints_between(hints, address, address + 1);
    VEC_EACH (hint, &here.all)
        if (hint->kind == kind) return hint;
    return NULL;
}

static int compare_hints(const void *x, const void *y) {
    return COMPARE(*(const Hint *const *)x, *(const Hint *const *)y);
}

Hints hints_of_function(Arena *a, const Hints *hints, uint64_t address, const Shape *shape) {
    VEC(const Hint *) found = {0};
    Hints here = hints_between(hints, address, address + (shape ? MAX(shape->size, 1) : 1)), own = {0};
    VEC_EACH (hint, &here.all) VEC_PUSH(a, &found, hint);
    for (uint32_t i = 0; hints && shape && i < shape->blocks.count; i++) {
        const CodeBlock *block = &shape->blocks.at[i];
        if (block->address - address < shape->size) continue;
        here = hints_between(hints, block->address, block->address + block->size);
        VEC_EACH (hint, &here.all) VEC_PUSH(a, &found, hint);
    }
    VEC_SORT(&found, compare_hints);
    VEC_EACH (hint, &found) VEC_PUSH(a, &own.all, **hint);
    return own;
}
