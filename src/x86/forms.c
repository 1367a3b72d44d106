#include "x86/forms.h"

#include "base/bits.h"
#include "x86/thunks.h"

#include <assert.h>
#include <stdatomic.h>

enum {
    LONGEST_HEAD = 7,
    READ_AHEAD = 24, /* each field is fetched as 8 bytes */
    FEWEST_FORMS = 1 << 10,
    MOST_FORMS = UINT16_MAX,
    CODE_BYTES_PER_FORM = 8, /* vector code comes near this; most has a tenth as many */
    SLOTS_PER_FORM = 2,
    LONGEST_SEARCH = 8,
    OPENINGS = 1 << 16,
    BYTES_PER_HINT = 2,
    MOST_HINTS = 1 << 24,
    MOST_EXPECTED = 4096,
    CACHE_LINE = 64,
};

/* All of an Insn but its address and its two numbers, which come first. */
enum { SHARED_FROM = offsetof(Insn, writes), SHARED_BYTES = offsetof(Insn, second_immediate) + 1 - SHARED_FROM };

typedef struct {
    _Alignas(CACHE_LINE) uint64_t key;
    uint8_t shared[SHARED_BYTES];
    InsnFields fields;
    int8_t implied; /* the immediate of a form that holds none, as in a shift by one */
} Form;
static_assert(sizeof(Form) == CACHE_LINE, "decoding takes one fetch from memory");

/* An index in `forms`, which is stored once the form is complete. Number 0 matches nothing. */
typedef atomic_ushort FormNumber;

struct InsnForms {
    Map thunks;
    Form *forms;
    FormNumber *slots; /* by the hash of the key */
    FormNumber *hints; /* by address, what was last decoded there: each lift repeats what discovery did */
    uint32_t room, slot_mask, hint_mask;
    atomic_uint count;
    atomic_uchar lengths[OPENINGS]; /* by the first two bytes: bit n says that some head is n bytes long */
};

static uint32_t mask_for(size_t count) { return (uint32_t)bits_mask(bit_length(count - 1)); }

InsnForms *forms_new(Arena *a, const Image *image) {
    size_t code = (size_t)FEWEST_FORMS * CODE_BYTES_PER_FORM;
    VEC_EACH (segment, &image->segments) code += segment->access & MAY_EXECUTE ? segment->stored : 0;
    InsnForms *table = NEW(a, InsnForms, 1);
    table->thunks = thunks_find(a, image);
    table->room = (uint32_t)MIN(code / CODE_BYTES_PER_FORM, MOST_FORMS);
    table->slot_mask = mask_for((size_t)SLOTS_PER_FORM * table->room);
    table->hint_mask = mask_for(MIN(code / BYTES_PER_HINT, MOST_HINTS));
    table->slots = NEW(a, FormNumber, table->slot_mask + 1);
    table->hints = NEW(a, FormNumber, table->hint_mask + 1);
    char *room = arena_reserve(a, table->room + 1, sizeof(Form));
    table->forms = (Form *)(room + -(uintptr_t)room % CACHE_LINE);
    table->forms[table->count++] = (Form){.fields.head = 1};
    return table;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t opening_of(uint64_t word) { return (uint32_t)word & (OPENINGS - 1); }
static uint64_t key_of(uint64_t word, unsigned length) { return word << (64 - 8 * length) | length; }

static unsigned number_in(FormNumber *place) { return atomic_load_explicit(place, memory_order_acquire); }
static FormNumber *hint_for(const InsnForms *table, uint64_t address) {
    return &table->hints[address / BYTES_PER_HINT & table->hint_mask];
}

/* The slot that holds the form, or the one where the search gave up; and what that held. */
static inline FormNumber *find(const InsnForms *table, uint64_t key, unsigned *held) {
    uint32_t first = (uint32_t)(hash_mix(key) >> 32);
    for (uint32_t i = 0;; i++) {
        FormNumber *slot = &table->slots[(first + i) & table->slot_mask];
        *held = number_in(slot);
        if (!*held || table->forms[*held].key == key || i == LONGEST_SEARCH) return slot;
    }
}

static void note_length(InsnForms *table, uint64_t word, unsigned head) {
    uint32_t opening = opening_of(word), last = opening;
    if (head == 1) opening %= 1 << 8, last = OPENINGS - 1; /* whatever byte follows */
    for (; opening <= last; opening += 1 << 8) atomic_fetch_or(&table->lengths[opening], (uint8_t)(1U << head));
}

/* A form that finds no room is decoded by Zydis each time. */
static void learn(InsnForms *table, uint64_t word, InsnFields fields, const Insn *insn) {
    if (!fields.head || fields.head > LONGEST_HEAD || table->count >= table->room) return;
    uint64_t key = key_of(word, fields.head);
    unsigned held;
    FormNumber *slot = find(table, key, &held);
    note_length(table, word, fields.head);
    uint32_t number = held ? table->room : table->count++;
    if (number >= table->room) return;
    Form *form = &table->forms[number];
    *form = (Form){key, .fields = fields, .implied = (int8_t)(fields.immediate_bits ? 0 : insn->immediate)};
    memcpy(form->shared, (const char *)insn + SHARED_FROM, SHARED_BYTES);
    atomic_compare_exchange_strong(slot, &(unsigned short){0}, (unsigned short)number);
}

/* No head is the start of another, so at most one length matches. */
static const Form *known_form(const InsnForms *table, uint64_t word, uint64_t address) {
    FormNumber *hint = hint_for(table, address);
    const Form *likely = &table->forms[number_in(hint)];
    if (likely->key == key_of(word, likely->fields.head)) return likely;
    unsigned lengths = atomic_load_explicit(&table->lengths[opening_of(word)], memory_order_relaxed), held;
    for (; lengths; lengths &= lengths - 1) {
        uint64_t key = key_of(word, trailing_zeros(lengths));
        find(table, key, &held);
        if (table->forms[held].key != key) continue;
        atomic_store_explicit(hint, (unsigned short)held, memory_order_release);
        return &table->forms[held];
    }
    return NULL;
}

void forms_expect(const Image *image, uint64_t address, uint32_t size) {
    for (uint32_t i = 0; image->forms && i < MIN(size, MOST_EXPECTED); i += BYTES_PER_HINT)
        __builtin_prefetch(&image->forms->forms[number_in(hint_for(image->forms, address + i))]);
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

static inline bool decode(const Image *image, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn) {
    InsnForms *table = image->forms;
    if (!table || available < READ_AHEAD) return insn_decode(image->word, bytes, available, address, insn);
    const Form *form = known_form(table, word_at(bytes), address);
    if (form) {
        fill(form, image->word, bytes, address, insn);
        return true;
    }
    InsnFields fields;
    if (!insn_decode_fields(image->word, bytes, available, address, insn, &fields)) return false;
    learn(table, word_at(bytes), fields, insn);
    return true;
}

bool forms_decode(const Image *image, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn) {
    if (!decode(image, bytes, available, address, insn)) return false;
    if (image->forms && image->forms->thunks.count) thunks_see_through(&image->forms->thunks, image->word, insn);
    return true;
}
