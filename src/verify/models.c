#include "verify/models.h"

#include "cgen/make.h"

#include "ir/eval.h"

enum { LARGEST_BLOCK = 1 << 14, LONGEST_MADE_UP_TEXT = 24, USUAL_FIND = 8, FURTHEST_FIND = 256 };

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }
static ModelEnd done_if(bool is_done) { return is_done ? MODEL_DONE : MODEL_REFUSED; }

uint64_t models_identity(const Intrinsic *intrinsic) {
    return (uint32_t)helper_hash(intrinsic->name, strlen(intrinsic->name));
}

/* The C library. */

/* C leaves it undefined, so the original's run ends there. */
static bool is_bad_copy(const World *w, uint64_t to, uint64_t from, uint64_t size) {
    uint64_t all = bits_mask(8 * w->places->word);
    return w->side == ORIGINAL && MIN((to - from) & all, (from - to) & all) < size;
}

static bool copy_block(World *w, uint64_t to, uint64_t from, unsigned size) {
    uint8_t *bytes = NEW(w->arena, uint8_t, size);
    Value value;
    EACH_CHUNK (chunk, w->places->word, from, size) {
        if (!world_load(w, from + chunk.done, chunk.size, &value)) return false;
        memcpy(bytes + chunk.done, value.u8, chunk.size);
    }
    EACH_CHUNK (chunk, w->places->word, to, size) {
        memcpy(value.u8, bytes + chunk.done, chunk.size);
        if (!world_store(w, to + chunk.done, chunk.size, &value)) return false;
    }
    return true;
}

static bool set_block(World *w, uint64_t to, uint8_t byte, unsigned size) {
    Value value;
    memset(&value, byte, sizeof value);
    EACH_CHUNK (chunk, w->places->word, to, size)
        if (!world_store(w, to + chunk.done, chunk.size, &value)) return false;
    return true;
}

static bool digest(World *w, uint64_t address, uint64_t length, bool is_string, uint64_t *hash) {
    uint64_t most = MIN(length, places_text(w->places, address) ? LARGEST_BLOCK : LONGEST_MADE_UP_TEXT);
    if (!is_string && length == UINT64_MAX) most = sizeof(uint32_t);
    for (uint64_t i = 0; i < most; i++, w->work++) {
        Value byte = {0};
        if (!world_load(w, address + i, 1, &byte)) return false;
        *hash = random_from(*hash, byte.u8[0]);
        if (is_string && !byte.u8[0]) break;
    }
    /* Where a literal or a local lies differs between the programs. */
    if (!places_text(w->places, address) && !world_is_stack(w, address)) *hash = random_from(*hash, address);
    return true;
}

static ModelEnd answer(World *w, const LibraryReader *reader, const uint64_t *arguments, uint64_t *result) {
    const char *kinds = reader->arguments, *counter = strchr(kinds, 'n');
    uint64_t length = counter ? arguments[counter - kinds] : UINT64_MAX, question = length;
    for (unsigned i = 0; kinds[i] && kinds[i] != 'n'; i++) {
        if (kinds[i] == 'i')
            question = random_from(question, (uint8_t)arguments[i]);
        else if (!digest(w, arguments[i], length, kinds[i] == 's', &question))
            return MODEL_REFUSED;
    }
    /* Being numbered, an answer stays when the search changes the text. */
    Map *questions = &w->inputs->questions;
    if (!map_get(questions, question)) map_put(w->arena, questions, question, questions->count + 1);
    Slot slot = {.bits = reader->result == GIVES_INT ? 32 : (uint16_t)(8 * w->places->word)};
    Space space = {SPACE_ANSWERS, (uint32_t)(reader - library_readers)};
    *result = world_slot(w, space, map_get(questions, question), &slot, 0).u64[0];
    if (reader->result == GIVES_PLACE && *result > FURTHEST_FIND) *result = hash_mix(*result) % (USUAL_FIND + 1);
    if (reader->result == GIVES_PLACE && *result) *result = (*result - 1 + arguments[0]) & bits_mask(slot.bits);
    return MODEL_DONE;
}

ModelEnd models_library(World *w, uint64_t target, const uint64_t *arguments, uint64_t *result) {
    const char *name = places_import(w->places, target);
    if (!name) return MODEL_NONE;
    const LibraryReader *reader = library_reader(name);
    if (reader && reader->result != GIVES_CONSTANT) return answer(w, reader, arguments, result);
    if (reader) {
        *result = inputs_pointer(w->places, hash_text(name));
        return MODEL_DONE;
    }
    bool copies = !strcmp(name, "memcpy") || !strcmp(name, "memmove");
    if ((!copies && strcmp(name, "memset") != 0) || arguments[2] > LARGEST_BLOCK) return MODEL_NONE;
    unsigned size = (unsigned)arguments[2];
    if (!strcmp(name, "memcpy") && is_bad_copy(w, arguments[0], arguments[1], size)) return MODEL_REFUSED;
    *result = arguments[0];
    w->work += size / w->places->word;
    return done_if(copies ? copy_block(w, arguments[0], arguments[1], size)
                          : set_block(w, arguments[0], (uint8_t)arguments[1], size));
}

/* String instructions, as x86/lift_string.c defines them. */

typedef enum { STRING_FILL, STRING_COPY, STRING_COMPARE, STRING_COUNT_EQUAL, STRING_FIND, STRING_KINDS } StringKind;

static ModelEnd repeat(World *w, const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    static const char *const stems[STRING_KINDS] = {"fill_", "copy_", "compare_", "count_equal_", "find_in_"};
    StringKind kind = 0;
    while (kind < STRING_KINDS && !starts_with(intrinsic->name, stems[kind])) kind++;
    if (kind == STRING_KINDS) return MODEL_NONE;
    unsigned size = intrinsic->item_size;
    uint64_t count = arguments[2].u64[0], i = 0;
    Value first = {0}, second = arguments[1];
    /* Whole words are how a compiler assigns a struct. */
    if (kind == STRING_COPY && size == w->places->word &&
        is_bad_copy(w, arguments[0].u64[0], second.u64[0], count * size))
        return MODEL_REFUSED;
    for (; i < count; i++, w->work++) {
        uint64_t address = arguments[0].u64[0] + i * size;
        if (i * size == LARGEST_BLOCK) return MODEL_REFUSED;
        if (kind != STRING_FILL && kind != STRING_FIND) {
            second = value_of(0);
            if (!world_load(w, arguments[1].u64[0] + i * size, size, &second)) return MODEL_REFUSED;
        }
        if (!(kind <= STRING_COPY ? world_store(w, address, size, &second) : world_load(w, address, size, &first)))
            return MODEL_REFUSED;
        if (kind > STRING_COPY && (first.u64[0] == second.u64[0]) == (kind == STRING_FIND)) break;
    }
    if (kind == STRING_COMPARE) results[0] = value_of(i == count ? 0 : (uint32_t)COMPARE(first.u64[0], second.u64[0]));
    if (kind > STRING_COMPARE) results[0] = value_of(i);
    return MODEL_DONE;
}

/* Atomic operations, with no other thread about. */

static ModelEnd update(World *w, const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    static const struct {
        const char *name;
        Op op;
    } updates[] = {{"__sync_fetch_and_add", OP_ADD},      {"__sync_fetch_and_sub", OP_SUB},
                   {"__sync_fetch_and_and", OP_AND},      {"__sync_fetch_and_or", OP_OR},
                   {"__sync_fetch_and_xor", OP_XOR},      {"__atomic_exchange_n", OP_NONE},
                   {"__sync_val_compare_and_swap", OP_EQ}};
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        if (strcmp(intrinsic->name, updates[i].name) != 0) continue;
        Op op = updates[i].op;
        unsigned bits = intrinsic->results[0].bits;
        if (!world_load(w, arguments[0].u64[0], bits / 8, results)) return MODEL_REFUSED;
        Value next = op == OP_NONE ? arguments[1]
                     : op != OP_EQ ? value_of(eval_integer(op, bits, bits, results->u64[0], arguments[1].u64[0]))
                     : memcmp(results->u8, arguments[1].u8, bits / 8) == 0 ? arguments[2]
                                                                           : *results;
        return done_if(world_store(w, arguments[0].u64[0], bits / 8, &next));
    }
    return MODEL_NONE;
}

/* One with no effects gives some function of its arguments, the same in both programs. */
static void scramble(const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    uint64_t hash = models_identity(intrinsic);
    for (unsigned i = 0; i < intrinsic->param_count; i++)
        for (unsigned k = 0; k < COUNT_OF(arguments[i].u64); k++) hash = random_from(hash, arguments[i].u64[k]);
    for (unsigned i = 0; i < intrinsic->result_count; i++) {
        for (unsigned k = 0; k < COUNT_OF(results[i].u64); k++) results[i].u64[k] = hash = random_from(hash, 0);
        if (intrinsic->results[i].bits == 80) results[i] = value_from_real((long double)(int32_t)hash / 0x1p24L, 80);
        /* The x87 status word beside a number says that it was in range. */
        if (intrinsic->results[i].bits == 16 && intrinsic->results[0].bits == 80) results[i] = value_of(0);
    }
}

ModelEnd models_intrinsic(World *w, const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    if (!strcmp(intrinsic->name, "__builtin_prefetch") || !strcmp(intrinsic->name, "__sync_synchronize"))
        return MODEL_DONE;
    ModelEnd end =
        intrinsic->item_size ? repeat(w, intrinsic, arguments, results) : update(w, intrinsic, arguments, results);
    if (end != MODEL_NONE || intrinsic->no_return) return end;
    w->unmodelled += models_identity(intrinsic);
    if (intrinsic->has_effects) return MODEL_NONE;
    scramble(intrinsic, arguments, results);
    return MODEL_DONE;
}
