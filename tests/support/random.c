#include "support/random.h"

uint64_t random_next(Random *r) {
    uint64_t x = r->state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

uint32_t random_below(Random *r, uint32_t limit) { return (uint32_t)(random_next(r) % limit); }

uint64_t random_edgy(Random *r) {
    uint64_t nearby = (uint64_t)random_below(r, 3) - 1;
    switch (random_below(r, 6)) {
    case 0: return nearby;
    case 1: return random_below(r, 70);
    case 2: return (UINT64_C(1) << random_below(r, 64)) + nearby;
    case 3: return (UINT64_C(1) << ((8U << random_below(r, 4)) - 1)) + nearby;
    default: return random_next(r);
    }
}
