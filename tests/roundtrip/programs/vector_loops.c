/* Plain loops that compilers vectorise: arithmetic, widening, narrowing, selection, reductions and strides. */
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline)) static
enum { N = 203 };

static uint8_t bytes[3][N];
static int16_t shorts[3][N];
static int32_t ints[3][N];
static int64_t longs[3][N];
static float floats[3][N];
static double doubles[3][N];
static volatile int length = N - 2;

static void show(const char *name, const void *data, size_t size) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619U;
    printf("%s %08x\n", name, hash);
}

#define MAP(name, To, From, expression)                                                                                \
    KERNEL void name(To *restrict out, const From *a, const From *b, int n) {                                          \
        for (int i = 0; i < n; i++) out[i] = (To)(expression);                                                         \
    }
#define REDUCE(name, Sum, From, step)                                                                                  \
    KERNEL void name(Sum *out, const From *a, const From *b, int n) {                                                  \
        Sum s = 0;                                                                                                     \
        for (int i = 0; i < n; i++) s = (Sum)(step);                                                                   \
        *out = s;                                                                                                      \
    }

MAP(average, uint8_t, uint8_t, (a[i] + b[i] + 1) >> 1)
MAP(saturate, uint8_t, uint8_t, a[i] + b[i] > 255 ? 255 : a[i] + b[i])
MAP(upper_case, uint8_t, uint8_t, a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i])
MAP(reverse, uint8_t, uint8_t, a[n - 1 - i] ^ b[i])
MAP(byte_product, uint8_t, uint8_t, a[i] * b[i] + (a[i] >> 3))
MAP(widen, int32_t, uint8_t, a[i] * 3 - (int8_t)b[i])
MAP(high_product, int16_t, int16_t, (a[i] * b[i]) >> 16)
MAP(narrow, uint8_t, int32_t, a[i] >> 5)
MAP(clamp, int16_t, int32_t, a[i] < -999 ? -999 : a[i] > 999 ? 999 : a[i])
MAP(divide, int32_t, int32_t, a[i] / 7 + (uint32_t)b[i] % 10)
MAP(magnitude, int32_t, int32_t, a[i] < 0 ? -a[i] : a[i])
MAP(shift_each, int32_t, int32_t, (uint32_t)a[i] << (b[i] & 31))
MAP(shift_all, int32_t, int32_t, a[i] >> (n & 7))
MAP(swap_bytes, int32_t, int32_t, __builtin_bswap32((uint32_t)a[i]))
MAP(look_up, int32_t, int32_t, a[b[i] & 127])
MAP(count_up, int32_t, int32_t, i * i + n)
MAP(pairs, int32_t, int16_t, i < n / 2 ? a[2 * i] - a[2 * i + 1] : 0)
MAP(long_product, int64_t, int32_t, (int64_t)a[i] * b[i])
MAP(long_greater, int64_t, int64_t, a[i] > b[i] ? a[i] >> 3 : (uint64_t)b[i] * 5)
MAP(to_float, float, int32_t, (float)a[i] + (float)(uint32_t)b[i])
MAP(to_int, int32_t, float, a[i] * 16)
MAP(to_double, double, float, (double)a[i] / (b[i] + 0.5))
MAP(from_double, float, double, a[i] - b[i])
MAP(from_unsigned, double, int64_t, (double)(uint64_t)a[i])
MAP(multiply_add, double, double, a[i] * b[i] + 0.1)
MAP(least, float, float, a[i] < b[i] ? a[i] : b[i])
MAP(choose, double, double, a[i] >= b[i] ? -a[i] : __builtin_fabs(b[i]))
MAP(copy_sign, float, float, __builtin_copysignf(a[i], b[i]))
REDUCE(distance, int32_t, uint8_t, s + __builtin_abs(a[i] - b[i]))
REDUCE(dot, int32_t, int16_t, (uint32_t)s + (uint32_t)(a[i] * b[i]))
REDUCE(greatest, int32_t, int32_t, a[i] > s ? a[i] : s)
REDUCE(greatest_byte, uint8_t, uint8_t, a[i] > s ? a[i] : s)
REDUCE(count_equal, int64_t, uint8_t, s + ((a[i] & 3) == (b[i] & 3)))
REDUCE(long_sum, int64_t, int32_t, s + a[i])

KERNEL void keep_positive(int32_t *restrict out, const int32_t *a, const int32_t *b, int n) {
    for (int i = 0; i < n; i++)
        if (a[i] > 0) out[i] = b[i];
}

#define RUN(name, to, from) name(to[2], from[0], from[1], length), show(#name, to[2], sizeof to[2])

int main(void) {
    uint64_t state = 1;
    for (int i = 0; i < 2 * N; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bytes[i / N][i % N] = (uint8_t)(state >> 56);
        shorts[i / N][i % N] = (int16_t)(state >> 48);
        ints[i / N][i % N] = (int32_t)(state >> 32) >> (i & 15) | 1;
        longs[i / N][i % N] = (int64_t)state;
        floats[i / N][i % N] = (float)(int16_t)(state >> 40) / 64;
        doubles[i / N][i % N] = (int32_t)(state >> 30) / 1000.0;
    }
    RUN(average, bytes, bytes);
    RUN(saturate, bytes, bytes);
    RUN(upper_case, bytes, bytes);
    RUN(reverse, bytes, bytes);
    RUN(byte_product, bytes, bytes);
    RUN(widen, ints, bytes);
    RUN(high_product, shorts, shorts);
    RUN(narrow, bytes, ints);
    RUN(clamp, shorts, ints);
    RUN(divide, ints, ints);
    RUN(magnitude, ints, ints);
    RUN(shift_each, ints, ints);
    RUN(shift_all, ints, ints);
    RUN(swap_bytes, ints, ints);
    RUN(look_up, ints, ints);
    RUN(count_up, ints, ints);
    RUN(pairs, ints, shorts);
    RUN(long_product, longs, ints);
    RUN(long_greater, longs, longs);
    RUN(to_float, floats, ints);
    RUN(to_int, ints, floats);
    RUN(to_double, doubles, floats);
    RUN(from_double, floats, doubles);
    RUN(from_unsigned, doubles, longs);
    RUN(multiply_add, doubles, doubles);
    RUN(least, floats, floats);
    RUN(choose, doubles, doubles);
    RUN(copy_sign, floats, floats);
    RUN(distance, ints, bytes);
    RUN(dot, ints, shorts);
    RUN(greatest, ints, ints);
    RUN(greatest_byte, bytes, bytes);
    RUN(count_equal, longs, bytes);
    RUN(long_sum, longs, ints);
    RUN(keep_positive, ints, ints);
    return 0;
}
