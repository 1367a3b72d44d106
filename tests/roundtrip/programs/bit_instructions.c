/* BMI, ADX and their kin, whose operands are easy to swap. Skipped on a processor that lacks them. */
#include <cpuid.h>
#include <stdio.h>

#define FORM(name, code)                                                                                               \
    __attribute__((noinline)) static unsigned long name(unsigned long x, unsigned long y) {                            \
        unsigned long result = 5;                                                                                      \
        __asm__(code : "+&r"(result) : "d"(x), "c"(y) : "cc");                                                         \
        return result;                                                                                                 \
    }

FORM(and_not, "andn %2, %1, %0")
FORM(field, "bextr %2, %1, %0")
FORM(low_bits, "bzhi %2, %1, %0")
FORM(lowest_bit, "blsi %1, %0; adc %2, %0")
FORM(without_lowest, "blsr %1, %0; adc %2, %0")
FORM(up_to_lowest, "blsmsk %1, %0; adc %2, %0")
FORM(deposit, "pdep %2, %1, %0")
FORM(extract, "pext %2, %1, %0")
FORM(shifted, "sarx %2, %1, %0; shlx %1, %0, %0; rorx $9, %0, %0")
FORM(upper_product, "mulx %2, %0, %0")
FORM(two_carries, "cmp %1, %2; adcx %1, %0; adox %2, %0; adcx %2, %0; adox %1, %0")
FORM(leading, "lzcnt %1, %0; adc %2, %0")
FORM(trailing, "tzcnt %1, %0; adc %2, %0")
FORM(population, "popcnt %1, %0; bswap %0")
FORM(highest_or_preset, "bsr %1, %0")
FORM(checksum, "crc32 %k1, %k0; crc32 %b2, %k0")

static unsigned long (*const forms[])(unsigned long, unsigned long) = {
    and_not, field,         low_bits,    lowest_bit, without_lowest, up_to_lowest, deposit,           extract,
    shifted, upper_product, two_carries, leading,    trailing,       population,   highest_or_preset, checksum,
};

static const unsigned long edges[] = {0, 1, 31, 32, 64, 0x804, 0x4010, -1UL / 2, -1UL / 7, -1UL / 11 * 9, -1UL};

int main(void) {
    enum { EDGES = sizeof edges / sizeof edges[0], NEEDED = bit_BMI | bit_BMI2 | bit_ADX };
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & NEEDED) != NEEDED) return 0;
    for (unsigned f = 0; f < sizeof forms / sizeof forms[0]; f++) {
        unsigned long digest = 0;
        for (unsigned i = 0; i < EDGES * EDGES; i++)
            digest = digest * 31 + forms[f](edges[i / EDGES], edges[i % EDGES]);
        printf("%u %lx\n", f, digest);
    }
    return 0;
}
