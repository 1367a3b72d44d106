/* intrinsics_text.c: the intrinsics of the SSE4.2 string comparisons. */
#include "x86/intrinsics_rows.h"

#include <stdlib.h>

/* The immediate. Bits 2 and 3 hold the kind of comparison. */
enum { WORDS = 1, SIGNED = 2, NEGATED = 0x10, ONLY_VALID = 0x20, LAST_OR_LANES = 0x40 };
enum { EQUAL_ANY, RANGES, EQUAL_EACH, EQUAL_ORDERED };

typedef struct {
    int64_t at[16];
    unsigned length;
} Characters;

typedef struct {
    Characters needle, haystack;
    unsigned control, capacity;
    unsigned matches; /* a bit for each place in the haystack */
} Comparison;

static Characters read_characters(const Comparison *c, const Value *vector, const Value *length) {
    Characters text = {0};
    unsigned bits = 128 / c->capacity;
    for (unsigned i = 0; i < c->capacity; i++)
        text.at[i] = c->control & SIGNED ? signed_lane_at(vector, bits, i) : (int64_t)lane_at(vector, bits, i);
    if (length) text.length = (unsigned)MIN(llabs(signed_lane_at(length, 32, 0)), (long long)c->capacity);
    while (!length && text.length < c->capacity && text.at[text.length]) text.length++;
    return text;
}

static bool matches_at(const Comparison *c, unsigned place) {
    const Characters *needle = &c->needle, *haystack = &c->haystack;
    bool valid = place < haystack->length, found = false;
    int64_t character = haystack->at[place];
    switch (c->control >> 2 & 3) {
    case EQUAL_ANY:
        for (unsigned i = 0; i < needle->length; i++) found |= needle->at[i] == character;
        return valid && found;
    case RANGES:
        for (unsigned i = 1; i < needle->length; i += 2)
            found |= needle->at[i - 1] <= character && character <= needle->at[i];
        return valid && found;
    case EQUAL_EACH: return place < needle->length ? valid && needle->at[place] == character : !valid;
    default:
        for (unsigned i = 0; i < needle->length && place + i < c->capacity; i++)
            if (place + i >= haystack->length || needle->at[i] != haystack->at[place + i]) return false;
        return true;
    }
}

static Comparison compare(const VectorIntrinsic *v, const Value *in) {
    Comparison c = {.control = immediate_of(v, in)};
    bool counted = v->intrinsic.param_count == 5;
    c.capacity = c.control & WORDS ? 8 : 16;
    c.needle = read_characters(&c, in, counted ? in + 1 : NULL);
    c.haystack = read_characters(&c, in + 1 + counted, counted ? in + 3 : NULL);
    for (unsigned place = 0; place < c.capacity; place++) c.matches |= (unsigned)matches_at(&c, place) << place;
    if (c.control & NEGATED) c.matches ^= (unsigned)bits_mask(c.control & ONLY_VALID ? c.haystack.length : c.capacity);
    return c;
}

static uint64_t outcome(const VectorIntrinsic *v, const Value *in, unsigned i) {
    (void)i;
    Comparison c = compare(v, in);
    switch (v->variant) {
    case TEXT_CARRY: return c.matches != 0;
    case TEXT_ZERO: return c.haystack.length < c.capacity;
    case TEXT_SIGN: return c.needle.length < c.capacity;
    case TEXT_OVERFLOW: return c.matches & 1;
    default:
        if (!c.matches) return c.capacity;
        return c.control & LAST_OR_LANES ? bit_length(c.matches) - 1 : trailing_zeros(c.matches);
    }
}

static uint64_t match_mask(const VectorIntrinsic *v, const Value *in, unsigned i) {
    Comparison c = compare(v, in);
    if (!(c.control & LAST_OR_LANES)) return i ? 0 : c.matches;
    uint64_t mask = 0;
    for (unsigned k = 0; k < 8; k++)
        if (c.matches >> ((8 * i + k) * c.capacity / 16) & 1) mask |= UINT64_C(0xff) << (8 * k);
    return mask;
}

/* clang-format off */
#define TERMINATED I128, I128, IMM
#define COUNTED    I128, INT, I128, INT, IMM
#define TEXT(mnemonic, text, meaning, ...) {BOTH(mnemonic), {FORM(text, SSE4_2, meaning, __VA_ARGS__)}}
#define FLAGS(mnemonic, stem, ...)                                                                                     \
    TEXT(mnemonic, stem "c", (outcome, 32, TEXT_CARRY, 0x7f),    INT, __VA_ARGS__),                                    \
    TEXT(mnemonic, stem "z", (outcome, 32, TEXT_ZERO, 0x7f),     INT, __VA_ARGS__),                                    \
    TEXT(mnemonic, stem "s", (outcome, 32, TEXT_SIGN, 0x7f),     INT, __VA_ARGS__),                                    \
    TEXT(mnemonic, stem "o", (outcome, 32, TEXT_OVERFLOW, 0x7f), INT, __VA_ARGS__)

static const IntrinsicRow rows[] = {
    TEXT(PCMPISTRI,  "_mm_cmpistri", (outcome, 32, TEXT_RESULT, 0x7f), INT, TERMINATED),
    FLAGS(PCMPISTRI, "_mm_cmpistr",  TERMINATED),
    TEXT(PCMPISTRM,  "_mm_cmpistrm", (match_mask, 64, TEXT_RESULT, 0x7f), I128, TERMINATED),
    FLAGS(PCMPISTRM, "_mm_cmpistr",  TERMINATED),
    TEXT(PCMPESTRI,  "_mm_cmpestri", (outcome, 32, TEXT_RESULT, 0x7f), INT, COUNTED),
    FLAGS(PCMPESTRI, "_mm_cmpestr",  COUNTED),
    TEXT(PCMPESTRM,  "_mm_cmpestrm", (match_mask, 64, TEXT_RESULT, 0x7f), I128, COUNTED),
    FLAGS(PCMPESTRM, "_mm_cmpestr",  COUNTED),
};
/* clang-format on */

const IntrinsicRow *intrinsics_text(ZydisMnemonic mnemonic) { return intrinsics_find(rows, COUNT_OF(rows), mnemonic); }
