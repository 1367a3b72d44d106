#include "facts/declared.h"

void declared_add(Arena *a, Declared *declared, Declaration declaration) {
    uint32_t index = map_get(&declared->index, declaration.address);
    if (!index) {
        VEC_PUSH(a, &declared->all, declaration);
        map_put(a, &declared->index, declaration.address, declared->all.count);
        return;
    }
    Declaration *earlier = &declared->all.at[index - 1];
    if (!earlier->name) earlier->name = declaration.name;
    if (earlier->type) return;
    earlier->type = declaration.type;
    earlier->places = declaration.places;
}

const Declaration *declared_find(const Declared *declared, uint64_t address) {
    uint32_t index = map_get(&declared->index, address);
    return index ? &declared->all.at[index - 1] : NULL;
}
