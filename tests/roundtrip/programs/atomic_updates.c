/* Locked instructions stay atomic, and give the old value and the flags. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum { ROUNDS = 20000 };

static uint32_t added, flipped, guarded;
static uint16_t subtracted;
static uint8_t lock;
static _Alignas(8) uint64_t wide;

static void *work(void *unused) {
    for (uint32_t i = 0; i < ROUNDS; i++) {
        __atomic_fetch_add(&added, i, __ATOMIC_SEQ_CST);
        __atomic_fetch_sub(&subtracted, 1, __ATOMIC_SEQ_CST);
        __atomic_fetch_xor(&flipped, i * i, __ATOMIC_SEQ_CST);
        for (uint64_t seen = 0, found; (found = __sync_val_compare_and_swap(&wide, seen, seen + 0x1ffffffff)) != seen;)
            seen = found;
        if (i % 64) continue;
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_SEQ_CST)) __builtin_ia32_pause();
        guarded++;
        __atomic_store_n(&lock, 0, __ATOMIC_SEQ_CST);
    }
    return unused;
}

__attribute__((noinline)) static int release(int *count) { return __atomic_sub_fetch(count, 1, __ATOMIC_SEQ_CST) == 0; }

__attribute__((noinline)) static int claim(uint32_t *bitmap, int index) {
    uint8_t was_set;
    __asm__ volatile("lock btsl %2, (%1); setc %0" : "=q"(was_set) : "r"(bitmap), "r"(index) : "cc", "memory");
    return was_set;
}

int main(void) {
    pthread_t other;
    if (pthread_create(&other, NULL, work, NULL)) return 1;
    work(NULL);
    pthread_join(other, NULL);
    __sync_synchronize();
    printf("%x %x %x %x %llx\n", added, subtracted, flipped, guarded, (unsigned long long)wide);
    static int count = 2;
    static uint32_t bitmap[4];
    for (int i = 0; i < 4; i++) printf("%d %d\n", release(&count), claim(bitmap + 2, i % 2 ? 37 : -33));
    printf("%x %x %x %x\n", bitmap[0], bitmap[1], bitmap[2], bitmap[3]);
    return 0;
}
