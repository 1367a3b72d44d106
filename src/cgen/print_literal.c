#include "base/bits.h"
#include "base/utf16.h"
#include "cgen/print_internal.h"

#include <ctype.h>

/* Small numbers, round decimal ones and common buffer sizes read best in decimal; patterns of bits in hex. */
static bool prefers_hex(uint64_t magnitude, unsigned place) {
    if (magnitude < 10) return false;
    if (place & LITERAL_MASK) return true;
    if (magnitude < 1000 || magnitude % 100 == 0 || magnitude % 1000 == 999) return false;
    if (magnitude <= 8192) return false;
    return magnitude > 99999 || magnitude % 256 == 0 || magnitude % 256 == 255;
}

static void print_number(Text *out, uint64_t value, bool hex) {
    if (hex) text_add(out, "0x");
    (hex ? text_hex : text_decimal)(out, value);
}

static bool needs_cast(const CType *type) {
    return (type->kind != CTYPE_INTEGER && type->kind != CTYPE_BOOL) || type->size > 8;
}

static uint64_t extended(const CExpr *e) {
    unsigned bits = 8 * e->type->size;
    return e->type->is_signed ? (uint64_t)sign_extend(e->value, bits) : e->value & bits_mask(bits);
}

bool integer_has_prefix(const CExpr *e) {
    if (e->text) return e->text[0] == '-' || e->text[0] == '(' || e->text[0] == '~';
    return needs_cast(e->type) || sign_extend(e->value, 8 * e->type->size) < 0;
}

static void print_suffix(Text *out, const CType *type) {
    if (!type->is_signed) text_char(out, 'U');
    if (type->size < 8) return;
    /* A typedef does not say how wide `long` is, and `long long` has 64 bits everywhere. */
    bool is_long = type->name && strstr(type->name, "long") && !strstr(type->name, "long long");
    text_add(out, is_long ? "L" : "LL");
}

static void print_cast_to(Text *out, const CType *type) {
    text_char(out, '(');
    print_declaration(out, type, "");
    text_char(out, ')');
}

static void print_signed(Text *out, const CType *type, int64_t value, unsigned place) {
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (type->size >= 4 && magnitude == bit_at(8 * type->size - 1)) {
        print_cast_to(out, type);
        print_number(out, magnitude, true);
        return;
    }
    bool complemented = value < -1 && place & LITERAL_MASK;
    if (complemented) magnitude--;
    if (value < 0) text_char(out, complemented ? '~' : '-');
    bool hex = prefers_hex(magnitude, place);
    print_number(out, magnitude, hex);
    if (type->size < 8) return;
    bool reads_as_unsigned = hex && magnitude > INT32_MAX && magnitude <= UINT32_MAX;
    bool reads_as_wide = magnitude > INT32_MAX && !reads_as_unsigned;
    bool converts_well = place & LITERAL_CONVERTED && !(reads_as_unsigned && value < 0);
    if (!reads_as_wide && !converts_well) print_suffix(out, type);
}

static void print_unsigned(Text *out, const CType *type, uint64_t value, unsigned place) {
    int64_t as_signed = sign_extend(value, 8 * type->size);
    bool is_mask = place & LITERAL_MASK;
    if (as_signed < 0 && as_signed >= -0x10000 && (type->size == 8 || !is_mask)) {
        text_char(out, is_mask ? '~' : '-');
        uint64_t operand = is_mask ? ~(uint64_t)as_signed : -(uint64_t)as_signed;
        print_number(out, operand, prefers_hex(operand, place));
        if (!(place & LITERAL_CONVERTED) || place & LITERAL_MAGNITUDE) print_suffix(out, type);
        return;
    }
    /* In hex, a number with its top bit set is unsigned by itself. */
    print_number(out, value, as_signed < 0 || prefers_hex(value, place));
    if (as_signed >= 0 && !(place & LITERAL_CONVERTED)) print_suffix(out, type);
}

void print_integer(Text *out, const CExpr *e, unsigned place) {
    const CType *type = e->type;
    if (e->text) {
        text_add(out, e->text);
    } else if (needs_cast(type)) {
        bool is_implicit = place & LITERAL_CONVERTED && (type->kind != CTYPE_POINTER || !e->value);
        if (!is_implicit) print_cast_to(out, type);
        if (type->is_signed)
            print_signed(out, ctype_integer(64, true, 4), (int64_t)e->value, place | LITERAL_CONVERTED);
        else
            print_number(out, e->value, e->value > INT32_MAX || prefers_hex(e->value, place));
    } else if (type->is_signed || type->size < 4) {
        print_signed(out, type, (int64_t)extended(e), place);
    } else {
        print_unsigned(out, type, extended(e), place);
    }
}

static void print_escaped_byte(Text *out, uint8_t byte, uint8_t next) {
    text_char(out, '\\');
    bool octal_runs_on = next >= '0' && next <= '7';
    if (byte < 8 && !octal_runs_on) {
        text_char(out, (char)('0' + byte));
    } else if (!isxdigit(next)) {
        text_add(out, byte < 16 ? "x0" : "x");
        text_hex(out, byte);
    } else { /* a hex escape would swallow the next character, while an octal one ends after three digits */
        for (int shift = 6; shift >= 0; shift -= 3) text_char(out, (char)('0' + (byte >> shift & 7)));
    }
}

static void print_character(Text *out, uint8_t byte, uint8_t previous, uint8_t next) {
    if (byte >= '\a' && byte <= '\r') {
        text_char(out, '\\');
        text_char(out, "abtnvfr"[byte - '\a']);
    } else if (byte < ' ' || byte > '~') {
        print_escaped_byte(out, byte, next);
    } else {
        bool may_be_trigraph = byte == '?' && previous == '?';
        if (byte == '"' || byte == '\\' || may_be_trigraph) text_char(out, '\\');
        text_char(out, (char)byte);
    }
}

void print_string_literal(Text *out, const uint8_t *bytes, size_t length) {
    text_char(out, '"');
    for (size_t i = 0; i < length; i++)
        print_character(out, bytes[i], i ? bytes[i - 1] : 0, i + 1 < length ? bytes[i + 1] : 0);
    text_char(out, '"');
}

/* A wide one holds only what utf16_text_length passes, so each unit beyond ASCII has a universal character name. */
void print_string_datum(Text *out, const Datum *datum) {
    if (datum->type->target->size == 1) {
        print_string_literal(out, datum->bytes, datum->size - 1);
        return;
    }
    text_add(out, "L\"");
    for (size_t i = 0; i < datum->size / 2 - 1; i++) {
        unsigned unit = utf16_unit(datum->bytes, i);
        if (unit > '~')
            text_format(out, "\\u%04x", unit);
        else
            print_character(out, (uint8_t)unit, i ? datum->bytes[2 * i - 2] : 0, 0);
    }
    text_char(out, '"');
}
