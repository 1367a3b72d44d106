/* A library in the style of MSVC that needs no C library, so that its C can be rebuilt and run on Linux too. */
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#define __stdcall
#define __fastcall
#define __thiscall
#endif
#define APART static __attribute__((noinline))

APART int __stdcall popping(int a, int b, int c) { return a * b - c; }
APART int __fastcall fast(int a, int b, int c) { return a - b * c; }
APART int __thiscall method(int *self, int a) { return *self += a; }
APART double mixed(int a, double b, long long c, float d, int e, double f) { return a * b + c + d * e - f; }
static int(__stdcall *volatile to_popping)(int, int, int) = popping;
static int(__fastcall *volatile to_fast)(int, int, int) = fast;
static int(__thiscall *volatile to_method)(int *, int) = method;
static double (*volatile to_mixed)(int, double, long long, float, int, double) = mixed;

APART int total(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    int sum = 0;
    while (count--) sum += count % 2 ? __builtin_va_arg(list, int) : (int)__builtin_va_arg(list, double);
    __builtin_va_end(list);
    return sum;
}

APART void fill(volatile char *bytes, int count) {
    for (int i = 0; i < count; i++) bytes[i] = (char)(i * 7);
}

APART int large_frame(int n) {
    char bytes[9000];
    char *more = __builtin_alloca(n + 16);
    fill(bytes, sizeof bytes);
    fill(more, n + 16);
    return bytes[n * 100] + more[n + 3];
}

APART int choose(int n, int x) {
    switch (n) {
    case 0: return x + 11;
    case 1: return x * 5;
    case 2: return x - 90;
    case 3: return x << 3;
    case 5: return x ^ 77;
    default: return -x;
    }
}

APART int wide_sum(const volatile __CHAR16_TYPE__ *text) { return *text ? *text + 3 * wide_sum(text + 1) : 0; }
static int (*volatile to_wide_sum)(const volatile __CHAR16_TYPE__ *) = wide_sum;

EXPORT int counter = 5;

EXPORT long long checksum(int n) {
    long long big = 0x123456789abcLL * (n + 1);
    unsigned long long huge = (unsigned long long)big << 9;
    long long sum = to_popping(n, 3, 4) + to_fast(n, 5, 6) + to_method(&counter, n) + choose(n, 1000) + large_frame(n);
    sum += (int)to_mixed(n, 2.5, 7, 0.5f, 8, 1.25) + total(4, n, 2.0, 30, 4.5) + to_wide_sum(u"Gr\u00fc\u00dfe");
    return sum + big / (n - 77) + big % (n + 1000) + (long long)(huge / (n + 3u) + huge % (n + 12345u));
}
