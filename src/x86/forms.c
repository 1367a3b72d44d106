#include "x86/forms.h"

#include "base/bits.h"
#include "base/map.h"

#include <stdatomic.h>

enum {
    LONGEST_HEAD = 7,
    READ_AHEAD = 24, /* each field is fetched as 8 bytes */
    FEWEST_FORMS = 1 << 10,
    MOST_FORMS = 1 << 16,
    FILE_BYTES_PER_FORM = 32,
    OPENINGS = 1 << 16,
};

typedef struct {
    uint64_t key;
    InsnFields fields;
    Insn insn;
} Form;

struct InsnForms {
    Form *forms;
    uint32_t cap;
    atomic_uint count;
    atomic_uint *slots;             /* twice `cap` of them: 1 + a form's index, stored once the form is whole */
    atomic_uchar lengths[OPENINGS]; /* by the first two bytes: bit n says that some head is n bytes long */
};

InsnForms *forms_new(Arena *a, const Image *image) {
    InsnForms *table = NEW(a, InsnForms, 1);
    size_t likely = MIN(MAX(image->file_size / FILE_BYTES_PER_FORM, FEWEST_FORMS), MOST_FORMS);
    table->cap = (uint32_t)bit_at(bit_length(likely - 1));
    table->forms = arena_reserve(a, table->cap, sizeof(Form));
    table->slots = NEW(a, atomic_uint, 2 * table->cap);
    return table;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t opening_of(uint64_t word) { return (uint32_t)word & (OPENINGS - 1); }
static uint64_t key_of(uint64_t word, unsigned length) { return word << (64 - 8 * length) | length; }

/* The slot that holds the form, or the empty one where it would go. */
static atomic_uint *find(const InsnForms *table, uint64_t key, uint32_t *held) {
    for (uint32_t i = (uint32_t)(hash_mix(key) >> 32);; i++) {
        atomic_uint *slot = &table->slots[i & (2 * table->cap - 1)];
        *held = atomic_load_explicit(slot, memory_order_acquire);
        if (!*held || table->forms[*held - 1].key == key) return slot;
    }
}

/* If two threads learn at once, one form may be lost, and is learnt again later. */
static void learn(InsnForms *table, uint64_t word, InsnFields fields, const Insn *insn) {
    if (!fields.head || fields.head > LONGEST_HEAD || atomic_load(&table->count) >= table->cap) return;
    uint64_t key = key_of(word, fields.head);
    uint32_t held;
    atomic_uint *slot = find(table, key, &held);
    atomic_fetch_or(&table->lengths[opening_of(word)], (uint8_t)(1U << fields.head));
    uint32_t index = held ? table->cap : atomic_fetch_add(&table->count, 1);
    if (index >= table->cap) return;
    table->forms[index] = (Form){key, fields, *insn};
    atomic_compare_exchange_strong(slot, &held, index + 1);
}

/* No head is the start of another, so at most one length matches. */
static const Form *known_form(const InsnForms *table, uint64_t word) {
    unsigned lengths = atomic_load_explicit(&table->lengths[opening_of(word)], memory_order_relaxed);
    for (; lengths; lengths &= lengths - 1) {
        uint32_t held;
        find(table, key_of(word, trailing_zeros(lengths)), &held);
        if (held) return &table->forms[held - 1];
    }
    return NULL;
}

static void fill(const Form *form, unsigned word, const uint8_t *bytes, uint64_t address, Insn *insn) {
    InsnFields fields = form->fields;
    uint64_t end = address + form->insn.length;
    uint64_t displacement = (uint64_t)sign_extend(word_at(bytes + fields.head), fields.displacement_bits);
    uint64_t immediate = word_at(bytes + fields.head + fields.displacement_bits / 8) & bits_mask(fields.immediate_bits);
    if (fields.is_signed) immediate = (uint64_t)sign_extend(immediate, fields.immediate_bits);
    if (fields.is_relative) immediate = (end + immediate) & bits_mask(8 * word);
    if (form->insn.base == ZYDIS_REGISTER_RIP) displacement = (end + displacement) & bits_mask(form->insn.address_bits);
    *insn = form->insn;
    insn->address = address;
    insn->displacement = fields.displacement_bits ? (int64_t)displacement : form->insn.displacement;
    insn->immediate = fields.immediate_bits ? (int64_t)immediate : form->insn.immediate;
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
