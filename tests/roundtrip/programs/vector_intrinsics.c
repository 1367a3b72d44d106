/* Code written with intrinsics: vectors as arguments and results, on the stack, and the control register. */
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NEEDS(features) __attribute__((noinline, target(features))) static

static void show(const char *name, const void *data, size_t size) {
    printf("%s ", name);
    for (size_t i = 0; i < size; i++) printf("%02x", ((const uint8_t *)data)[i]);
    printf("\n");
}

NEEDS("sse2") __m128i rotate_lanes(__m128i x, __m128i y) {
    x = _mm_add_epi32(x, y);
    return _mm_shuffle_epi32(_mm_or_si128(_mm_slli_epi32(x, 7), _mm_srli_epi32(x, 25)), 0x39);
}

NEEDS("sse2") int find_byte(const char *text, char wanted) {
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)text), _mm_set1_epi8(wanted));
    return __builtin_ctz((unsigned)_mm_movemask_epi8(equal) | 0x10000);
}

NEEDS("sse2") int round_upward(volatile double x) {
    unsigned saved = _mm_getcsr();
    _mm_setcsr((saved & ~_MM_ROUND_MASK) | _MM_ROUND_UP);
    volatile int rounded = _mm_cvtsd_si32(_mm_set_sd(x));
    _mm_setcsr(saved);
    return rounded;
}

NEEDS("sse2") void stream(void *to, const void *from) {
    __m128i x = _mm_loadu_si128(from);
    _mm_lfence();
    _mm_stream_si128(to, rotate_lanes(x, x));
    _mm_maskmoveu_si128(x, _mm_slli_epi16(x, 7), to);
    _mm_sfence();
}

NEEDS("sse4.2") int first_vowel(const char *text) {
    __m128i vowels = _mm_setr_epi8('a', 'e', 'i', 'o', 'u', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    __m128i chunk = _mm_loadu_si128((const __m128i *)text);
    return _mm_cmpistrc(vowels, chunk, 0) ? _mm_cmpistri(vowels, chunk, 0) : -1;
}

NEEDS("aes,pclmul,sse4.1") void scramble(void *block, const void *secret) {
    __m128i keys[4], x = _mm_loadu_si128(block);
    keys[0] = _mm_loadu_si128(secret);
    for (int i = 1; i < 4; i++) keys[i] = _mm_xor_si128(keys[i - 1], _mm_aeskeygenassist_si128(keys[i - 1], 1));
    for (int i = 0; i < 9; i++) x = _mm_aesenc_si128(x, keys[_mm_extract_epi8(x, 5) & 3]);
    _mm_storeu_si128(block, _mm_clmulepi64_si128(_mm_aesenclast_si128(x, keys[3]), keys[1], 0x10));
}

NEEDS("avx2,fma") __m256 polynomial(__m256 x, __m256 c) { return _mm256_fmadd_ps(_mm256_fnmadd_ps(x, c, c), x, c); }

NEEDS("avx2,fma,f16c") void gather_halves(void *out, const float *table, const void *indices) {
    __m256i index = _mm256_and_si256(_mm256_loadu_si256(indices), _mm256_set1_epi32(7));
    __m256 x = _mm256_i32gather_ps(table, index, 4);
    x = polynomial(x, _mm256_maskload_ps(table, _mm256_slli_epi32(index, 31)));
    _mm_storeu_si128(out, _mm256_cvtps_ph(x, 0));
}

int main(int argc, char **argv) {
    static const float table[8] = {0.5F, -1.25F, 3, 0.1F, 7, -0.3F, 2.5F, 11};
    _Alignas(16) char text[40] = "rhythm & blues by the dozen, or two", block[16];
    text[1] = (char)(text[1] + argc - 1 + !argv);
    printf("%d %d %d\n", find_byte(text, '&'), find_byte(text, '!'), round_upward(argc + 0.25));
    stream(block, text);
    show("stream", block, sizeof block);
    if (!__builtin_cpu_supports("avx2")) return 0;
    printf("%d\n", first_vowel(text));
    scramble(block, text + 3);
    show("scramble", block, sizeof block);
    gather_halves(block, table, text);
    show("gather", block, sizeof block);
    return 0;
}
