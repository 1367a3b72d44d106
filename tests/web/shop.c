/* A small program to read in the workbench. With UPDATED, one function changes and one is added. */
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))

int sales;

KEPT int price_of(const char *item) {
    int price = atoi(item);
#ifdef UPDATED
    if (price > 5000) return puts("nothing costs that much");
#endif
    while (price > 100) price -= printf("a discount on %s brings it from %d\n", item, price);
    sales += price;
    return price;
}

KEPT void MARKED(void) { printf("</script><img src=x onerror=alert(2)> sold %d\n", sales); }

#ifdef UPDATED
KEPT void thank(void) { fputs("thank you, and come again\n", stderr); }
#endif

int main(int count, char **arguments) {
    int total = 0;
    for (int i = 1; i < count; i++) total += price_of(arguments[i]);
    MARKED();
#ifdef UPDATED
    thank();
#endif
    return printf("that comes to %d\n", total) < 0;
}
