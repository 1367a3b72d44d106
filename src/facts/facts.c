#include "facts/facts.h"

void facts_record(FactReader *reader, FactKind kind, uint64_t address) {
    uint64_t key = address << 2 | kind;
    if (map_get(&reader->seen, key)) return;
    map_put(reader->arena, &reader->seen, key, 1);
    VEC_PUSH(reader->arena, &reader->reads, (FactRead){kind, address});
}

const FunctionFacts *facts_function(FactReader *reader, uint64_t address) {
    uint32_t index = map_get(&reader->facts->function_index, address);
    const FunctionFacts *function = index ? &reader->facts->functions.at[index - 1] : NULL;
    facts_record(reader, READ_FUNCTION, function ? function->address : address);
    return function;
}
