#include "x86/forms.h"

#include "base/bits.h"
#include "base/map.h"
#include "load/modules.h"

#include <assert.h>
#include <stdatomic.h>

enum {
    LONGEST_HEAD = 7,
    READ_AHEAD = 24, /* each field is fetched as 8 bytes */
    FEWEST_SLOTS = 1 << 9,
    MOST_SLOTS = 1 << 16,
    FILE_BYTES_PER_SLOT = 64,
    LONGEST_SEARCH = 8,
    OPENINGS = 1 << 16,
    CACHE_LINE = 64,
    BEING_WRITTEN = 8, /* no form has this key */
};

/* All of an Insn but its address and its two numbers, which come first. */
enum { SHARED_FROM = offsetof(Insn, writes), SHARED_BYTES = offsetof(Insn, second_immediate) + 1 - SHARED_FROM };

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t key; /* stored once the rest is there; 0 in an empty slot */
    uint8_t shared[SHARED_BYTES];
    InsnFields fields;
    int8_t implied; /* the immediate of a form that holds none, as in a shift by one */
} Form;
static_assert(sizeof(Form) == CACHE_LINE, "decoding takes one fetch from memory");

struct InsnForms {
    Form *slots;
    uint32_t cap;
    atomic_uchar lengths[OPENINGS]; /* by the first two bytes: bit n says that some head is n bytes long */
};

InsnForms *forms_new(Arena *a, const Image *image) {
    InsnForms *table = NEW(a, InsnForms, 1);
    size_t likely = MIN(MAX(modules_size(image) / FILE_BYTES_PER_SLOT, FEWEST_SLOTS), MOST_SLOTS);
    table->cap = (uint32_t)bit_at(bit_length(likely - 1));
    char *room = arena_alloc(a, table->cap + 1, sizeof(Form));
    table->slots = (Form *)(room + -(uintptr_t)room % CACHE_LINE);
    return table;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t opening_of(uint64_t word) { return (uint32_t)word & (OPENINGS - 1); }
static uint64_t key_of(uint64_t word, unsigned length) { return word << (64 - 8 * length) | length; }

/* The slot that holds the form, or the one where the search gave up; and what that held. */
static inline Form *find(const InsnForms *table, uint64_t key, uint64_t *held) {
    uint32_t first = (uint32_t)(hash_mix(key) >> 32);
    for (uint32_t i = 0;; i++) {
        Form *slot = &table->slots[(first + i) & (table->cap - 1)];
        *held = atomic_load_explicit(&slot->key, memory_order_acquire);
        if (*held == key || !*held || i == LONGEST_SEARCH) return slot;
    }
}

/* A form that finds no room is decoded by Zydis each time. */
static void learn(InsnForms *table, uint64_t word, InsnFields fields, const Insn *insn) {
    if (!fields.head || fields.head > LONGEST_HEAD) return;
    uint64_t key = key_of(word, fields.head), held;
    Form *slot = find(table, key, &held);
    REQUIRE(slot);
    atomic_fetch_or(&table->lengths[opening_of(word)], (uint8_t)(1U << fields.head));
    if (held || !atomic_compare_exchange_strong(&slot->key, &held, BEING_WRITTEN)) return;
    memcpy(slot->shared, (const char *)insn + SHARED_FROM, SHARED_BYTES);
    slot->fields = fields;
    slot->implied = (int8_t)(fields.immediate_bits ? 0 : insn->immediate);
    atomic_store_explicit(&slot->key, key, memory_order_release);
}

/* No head is the start of another, so at most one length matches. */
static const Form *known_form(const InsnForms *table, uint64_t word) {
    unsigned lengths = atomic_load_explicit(&table->lengths[opening_of(word)], memory_order_relaxed);
    for (; lengths; lengths &= lengths - 1) {
        uint64_t key = key_of(word, trailing_zeros(lengths)), held;
        const Form *form = find(table, key, &held);
        if (held == key) return form;
    }
    return NULL;
}

/* Masks stand in for choices here, since the processor cannot guess the form. */
static uint64_t mask_if(bool condition) { return -(uint64_t)condition; }

static uint64_t field_at(const uint8_t *bytes, unsigned bits, bool is_signed) {
    uint64_t raised = word_at(bytes) << (-bits & 63) & mask_if(bits);
    return raised >> (-bits & 63) | ((uint64_t)((int64_t)raised >> (-bits & 63)) & mask_if(is_signed));
}

static void fill(const Form *form, unsigned word, const uint8_t *bytes, uint64_t address, Insn *insn) {
    const InsnFields *fields = &form->fields;
    memcpy((char *)insn + SHARED_FROM, form->shared, SHARED_BYTES);
    uint64_t end = address + insn->length, is_rip = mask_if(insn->base == ZYDIS_REGISTER_RIP);
    uint64_t displacement = field_at(bytes + fields->head, fields->displacement_bits, true) + (end & is_rip);
    uint64_t immediate =
        field_at(bytes + fields->head + fields->displacement_bits / 8, fields->immediate_bits, fields->is_signed);
    uint64_t is_relative = mask_if(fields->is_relative);
    insn->address = address;
    insn->displacement = (int64_t)(displacement & (bits_mask(insn->address_bits) | ~is_rip));
    insn->immediate =
        (int64_t)((immediate + (end & is_relative)) & (bits_mask(8 * word) | ~is_relative)) | form->implied;
}

bool forms_decode(const Image *image, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn) {
    InsnForms *table = image->forms;
    if (!table || available < READ_AHEAD) return insn_decode(image->word, bytes, available, address, insn);
    const Form *form = known_form(table, word_at(bytes));
    if (form) {
        fill(form, image->word, bytes, address, insn);
        return true;
    }
    InsnFields fields;
    if (!insn_decode_fields(image->word, bytes, available, address, insn, &fields)) return false;
    learn(table, word_at(bytes), fields, insn);
    return true;
}
