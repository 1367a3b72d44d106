#include "facts/facts.h"

void facts_record(FactReader *reader, FactKind kind, uint64_t address) {
    uint64_t key = address << 2 | kind;
    if (map_get(&reader->seen, key)) return;
    map_put(reader->arena, &reader->seen, key, 1);
    VEC_PUSH(reader->arena, &reader->reads, (FactRead){kind, address});
}

const FunctionFacts *facts_function(FactReader *reader, uint64_t address) {
    journal_ask(reader->journal, ASK_FUNCTION, address, 0);
    uint32_t index = map_get(&reader->facts->function_index, address);
    const FunctionFacts *function = index ? &reader->facts->functions.at[index - 1] : NULL;
    facts_record(reader, READ_FUNCTION, function ? function->address : address);
    return function;
}

bool facts_is_type_name(FactReader *reader, const char *name) {
    uint64_t hash = hash_text(name);
    journal_ask(reader->journal, ASK_TYPE_NAME, hash, 0);
    return map_get(&reader->facts->declared.type_names, hash);
}

static int by_site(const void *site, const void *facts) {
    return COMPARE(*(const uint32_t *)site, ((const SiteFacts *)facts)->site);
}

const Signature *facts_site(const FunctionFacts *function, uint32_t site) {
    if (!function->sites.count) return NULL;
    const SiteFacts *found = bsearch(&site, function->sites.at, function->sites.count, sizeof *found, by_site);
    return found ? found->signature : NULL;
}
