/* Needs no library, so it can be raw code or a small seed for the fuzzers. The first function is the entry. */
static int calls;

__attribute__((noinline)) static int weigh(int kind, int x);

__attribute__((section(".text.startup"))) int entry(int kind, int x) { return weigh(kind, x) + calls; }

static int weigh(int kind, int x) {
    calls++;
    switch (kind) {
    case 0: return x * 77;
    case 1: return x + 1234;
    case 2: return x ^ 99;
    case 3: return x / 10;
    case 4: return x << 3;
    case 5: return "weights"[x & 7];
    default: return -1;
    }
}
