/* encoded.h: numbers in the DW_EH_PE encodings of unwind and exception tables. */
#pragma once
#include "load/reader.h"

#include <dwarf.h>

/* What the number is relative to is left to the caller. */
static inline uint64_t reader_encoded(Reader *r, unsigned encoding, unsigned word) {
    bool is_signed = encoding & DW_EH_PE_signed;
    unsigned size = word;
    switch (encoding & 7) {
    case DW_EH_PE_absptr: break;
    case DW_EH_PE_uleb128: return reader_leb128(r, is_signed);
    case DW_EH_PE_udata2: size = 2; break;
    case DW_EH_PE_udata4: size = 4; break;
    case DW_EH_PE_udata8: size = 8; break;
    default: r->bad = true; break;
    }
    uint64_t value = reader_number(r, size);
    return is_signed ? (uint64_t)sign_extend(value, 8 * size) : value;
}
