#include "cache/lookups.h"

enum { LONGEST_TEXT = 1 << 16, WIDEST_CONSTANT = 10 };

static Fingerprint number_print(bool exists, uint64_t number) {
    return (Fingerprint){exists ? hash_mix(number) + 1 : 0};
}

static Fingerprint bytes_print(const Image *image, Text *bytes, uint64_t address) {
    size_t available;
    const char *at = (const char *)image_bytes(image, address, &available);
    size_t length = at ? strnlen(at, MIN(available, LONGEST_TEXT)) : 0;
    if (at) text_bytes(bytes, at, MIN(available, MAX(length + 1, WIDEST_CONSTANT)));
    return fingerprint_finish(&(Fingerprinter){bytes->arena, bytes});
}

Fingerprint lookups_ask(const Environs *around, const Image *image, Text *bytes, Question question) {
    uint64_t address = question.address, number = 0;
    switch (question.kind) {
    case ASK_SEGMENT: return fingerprint_of(around, bytes, &layout_of_Segment, image_segment(image, address));
    case ASK_SECTION: return fingerprint_of(around, bytes, &layout_of_Section, image_section(image, address));
    case ASK_IMPORT: return fingerprint_of(around, bytes, &layout_of_Import, image_import(image, address));
    case ASK_SYMBOL: return fingerprint_of(around, bytes, &layout_of_Symbol, image_symbol(image, address));
    case ASK_RELOC: return fingerprint_of(around, bytes, &layout_of_Reloc, image_reloc(image, address));
    case ASK_UNWIND: return fingerprint_of(around, bytes, &layout_of_UnwindRange, image_unwind(image, address));
    case ASK_BYTES: return bytes_print(image, bytes, address);
    case ASK_FORMAT: {
        const char *format = image_format(image, address);
        return number_print(format, format ? hash_text(format) : 0);
    }
    case ASK_CONSTANCY: return number_print(image_is_constant(image, address), 0);
    case ASK_NUMBER: {
        bool is_mapped = image_read(image, address, (unsigned)question.detail, &number);
        return number_print(is_mapped, number);
    }
    default: return (Fingerprint){.is_opaque = true};
    }
}
