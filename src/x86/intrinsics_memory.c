/* intrinsics_memory.c: the intrinsics that touch memory or the processor's state. */
#include "x86/intrinsics_rows.h"

/* clang-format off */
/* A pointer is given as 64 bits wide; the lifter narrows it for i386. */
#define POINTER(type) {64, type " *"}
#define EFFECT .reads_memory = true, .has_effects = true

#define LOAD_FORM(prefix, text, extension, type, T, w)                                                               \
    {{.name = prefix "maskload_" text, extension, SHAPED(T##w, POINTER(type), I##w), .reads_memory = true}}
#define STORE_FORM(prefix, text, extension, type, T, w)                                                              \
    {{.name = prefix "maskstore_" text, extension, TAKES(POINTER(type), I##w, T##w), EFFECT}}
#define MASKED(mnemonic, text, type, T)                                                                                \
    {ONLY(mnemonic), {LOAD_FORM("_mm_", text, WIDE_##T, type, T, 128),                                               \
                      LOAD_FORM("_mm256_", text, WIDE_##T, type, T, 256)}},                                          \
    {ONLY(mnemonic), {STORE_FORM("_mm_", text, WIDE_##T, type, T, 128),                                              \
                      STORE_FORM("_mm256_", text, WIDE_##T, type, T, 256)}}

#define GATHER_FORM(text, type, T, w, index)                                                                           \
    {{.name = (text), AVX2, SHAPED(T##w, T##w, POINTER(type), I##index, T##w, IMM), .reads_memory = true}}
#define GATHER(mnemonic, text, type, T, wide_data, wide_index)                                                         \
    {ONLY(mnemonic), {GATHER_FORM("_mm_mask_" text, type, T, 128, 128),                                                \
                      GATHER_FORM("_mm256_mask_" text, type, T, wide_data, wide_index)}}

static const IntrinsicRow rows[] = {
    {ONLY(LFENCE),  {{{.name = "_mm_lfence", SSE2, EFFECT}}}},
    {ONLY(SFENCE),  {{{.name = "_mm_sfence", SSE2, EFFECT}}}},
    {BOTH(LDMXCSR), {{{.name = "_mm_setcsr", SSE2, TAKES({32, "unsigned int"}), .has_effects = true}}}},
    {BOTH(STMXCSR), {{{.name = "_mm_getcsr", SSE2, GIVES({32, "unsigned int"}), .has_effects = true}}}},
    {BOTH(MASKMOVDQU), {{{.name = "_mm_maskmoveu_si128", SSE2, TAKES(I128, I128, POINTER("char")), EFFECT}}}},
    MASKED(VMASKMOVPS, "ps",    "float",     S),
    MASKED(VMASKMOVPD, "pd",    "double",    D),
    MASKED(VPMASKMOVD, "epi32", "int",       I),
    MASKED(VPMASKMOVQ, "epi64", "long long", I),
    GATHER(VGATHERDPS, "i32gather_ps",    "float",     S, 256, 256),
    GATHER(VGATHERDPD, "i32gather_pd",    "double",    D, 256, 128),
    GATHER(VGATHERQPS, "i64gather_ps",    "float",     S, 128, 256),
    GATHER(VGATHERQPD, "i64gather_pd",    "double",    D, 256, 256),
    GATHER(VPGATHERDD, "i32gather_epi32", "int",       I, 256, 256),
    GATHER(VPGATHERDQ, "i32gather_epi64", "long long", I, 256, 128),
    GATHER(VPGATHERQD, "i64gather_epi32", "int",       I, 128, 256),
    GATHER(VPGATHERQQ, "i64gather_epi64", "long long", I, 256, 256),
};
/* clang-format on */

const IntrinsicRow *intrinsics_memory(ZydisMnemonic mnemonic) {
    return intrinsics_find(rows, COUNT_OF(rows), mnemonic);
}
