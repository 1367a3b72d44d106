/* A cmov that chooses the value or the address of a store. */
#include <stdio.h>

#define KEEP __attribute__((noinline))

KEEP static void raise_to(int *cell, int floor) {
    int value = *cell;
    __asm__("cmp %1, %0; cmovl %1, %0" : "+r"(value) : "r"(floor) : "cc");
    *cell = value;
}

KEEP static int store_in_one(int choice, int value) {
    int first = 1, second = 2, *chosen = &first;
    __asm__("test %1, %1; cmovne %2, %0" : "+r"(chosen) : "r"(choice), "r"(&second) : "cc");
    *chosen = value;
    return first * 100 + second;
}

KEEP static int load_if_odd(int x, const int *cell) {
    __asm__("test $1, %0; cmovne %1, %0" : "+r"(x) : "m"(*cell) : "cc");
    return x;
}

int main(void) {
    for (int i = -2; i < 3; i++) {
        int cell = 0;
        raise_to(&cell, i);
        printf("%d %d %d\n", cell, store_in_one(i, 7), load_if_odd(i, &cell));
    }
    return 0;
}
