/* Pointers at the very end of .data, where copies of the C library's variables start, and wide constant text. */
#include <stdio.h>
#include <string.h>
#include <wchar.h>

static volatile int zero;
int values[8] = {1, 2, 3, 4, 5, 6, 7, 8};

__attribute__((noinline)) static int total(const int *from, const int *to) {
    int sum = 0;
    while (from < to) sum += *from++;
    return sum;
}

int main(void) {
    char copy[16];
    static const char short_text[16] = "ab";
    values[zero]++;
    for (int *p = values; p != values + 8; p++) fprintf(stdout, "%d\n", *p);
    fprintf(stderr, "%d\n", total(values, values + 8));
    memcpy(copy, short_text, sizeof copy - zero);
    printf("%d %d %zu\n", copy[9], copy[15], wcslen(L"A" + zero) + wcslen(L"wide" + zero));
    return 0;
}
