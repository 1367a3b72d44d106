/* Calls of Windows and back from it: wide strings, callbacks, many arguments, long jumps, threads and constructors. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define APART __attribute__((noinline))

static int constructed, attached;
static __thread int per_thread = 7;
static jmp_buf escape;

__attribute__((constructor)) static void construct(void) { constructed = constructed * 10 + 1; }
__attribute__((constructor)) static void construct_again(void) { constructed = constructed * 10 + 2; }
__attribute__((destructor)) static void destruct(void) { printf("destructed %d\n", constructed); }

static void NTAPI on_attach(PVOID module, DWORD reason, PVOID reserved) { attached += reason == DLL_THREAD_ATTACH; }
__attribute__((section(".CRT$XLF"), used)) static PIMAGE_TLS_CALLBACK callback = on_attach;

static DWORD WINAPI worker(LPVOID start) { return per_thread += *(int *)start; }

static APART double mixed(int a, double b, long long c, float d, int e, double f, char g) {
    return a * b - c * d + e * f + g;
}
static APART float halve(float x, int times) { return times ? halve(x / 2, times - 1) + 1 : x; }
static double (*volatile mixer)(int, double, long long, float, int, double, char) = mixed;
static float (*volatile halver)(float, int) = halve;

static APART double total(const char *kinds, ...) {
    va_list list;
    double sum = 0;
    va_start(list, kinds);
    for (; *kinds; kinds++) sum += *kinds == 'd' ? va_arg(list, double) : va_arg(list, int);
    va_end(list);
    return sum;
}

static APART void say(int level, const char *format, ...) {
    va_list list;
    va_start(list, format);
    printf("%d: ", level);
    vprintf(format, list);
    va_end(list);
}

static APART void bump(int *number) { ++*number; }
static APART int bumped(int a, int b, int c, int d, int e) {
    bump(&b);
    bump(&e);
    return a + b * c - d * e;
}

static APART int large_frame(int count) {
    char fixed[20000];
    int *made = __builtin_alloca(count * sizeof(int));
    for (int i = 0; i < count; i++) made[i] = i * i;
    sprintf(fixed, "%d %d %d %d %d", made[1], made[2], made[3], made[count - 2], made[count - 1]);
    return puts(fixed) < 0 ? 0 : made[count - 1];
}

static APART void leave(int depth) {
    if (!depth) longjmp(escape, 42);
    leave(depth - 1);
    puts("not reached");
}

static int compare(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

int main(int argc, char **argv) {
    WCHAR wide[64];
    char narrow[64];
    SetEnvironmentVariableW(L"DECANT_NAME", L"Gr\u00fc\u00dfe \"A\\B\"");
    DWORD length = GetEnvironmentVariableW(L"DECANT_NAME", wide, 64), code = 0;
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, narrow, sizeof narrow, NULL, NULL);
    printf("%lu %s %d\n", length, narrow, lstrcmpiW(L"abc", L"ABD"));

    HANDLE thread = CreateThread(NULL, 0, worker, &argc, 0, NULL);
    WaitForSingleObject(thread, INFINITE);
    GetExitCodeThread(thread, &code);
    printf("%lu %d %d %d\n", code, per_thread, attached, constructed);

    SYSTEMTIME date = {2001, 2, 0, 3, 4, 5, 6};
    FILETIME time;
    SystemTimeToFileTime(&date, &time);
    printf("%I64u\n", (unsigned long long)time.dwHighDateTime << 32 | time.dwLowDateTime);

    printf("%g %g %g\n", mixed(argc, 2.5, 1LL << 40, 0.5f, 5, 6.25, 7), mixer(1, 2, 3, 4, argc, 6, 7), halver(100, 3));
    say(argc, "%g %d %s %g\n", total("didid", 1.5, 2, 3.25, 4, 5.0), bumped(1, 2, 3, 4, argc), "text", 0.125);
    int numbers[] = {5, argc, 9, -3};
    qsort(numbers, 4, sizeof *numbers, compare);
    printf("%d %d %d\n", numbers[0], numbers[3], large_frame(argc + 5000));
    int jumped = setjmp(escape);
    if (!jumped) leave(3);
    printf("%d\n", jumped);
    return 3;
}
