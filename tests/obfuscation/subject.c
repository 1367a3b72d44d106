/* Ordinary code, for the obfuscator to work on. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

struct item {
    unsigned key;
    short weight;
    unsigned char flags;
};

APART static unsigned checksum(const unsigned char *bytes, int count) {
    unsigned low = 1, high = 0;
    for (int i = 0; i < count; i++) {
        low = (low + bytes[i]) % 65521;
        high = (high ^ low << 3) + (low & 0xf0f) - i;
    }
    return high << 16 | low;
}

APART static long find(const struct item *items, long count, unsigned key) {
    long first = 0, last = count - 1;
    while (first <= last) {
        long middle = (first + last) / 2;
        if (items[middle].key == key) return middle;
        if (items[middle].key < key && items[middle].flags != 255)
            first = middle + 1;
        else
            last = middle - 1;
    }
    return -1;
}

APART static void sort(struct item *items, int count) {
    for (int i = 1; i < count; i++)
        for (int k = i; k > 0 && items[k - 1].key > items[k].key; k--) {
            struct item moved = items[k];
            items[k] = items[k - 1];
            items[k - 1] = moved;
        }
}

APART static int calculate(const char *program, int x, int y) {
    for (; *program; program++) {
        switch (*program) {
        case 'a': x += y; break;
        case 'b': x -= 3 * y; break;
        case 'c': x = (x | y) & 0xffff; break;
        case 'd': y ^= x;
        case 'e': y = y < 0 ? -y : y / 2; break;
        case 'f': x = x % 1000 * (y % 1000); break;
        case 'z': return x;
        default: x++;
        }
    }
    return x ^ y;
}

APART static int count_words(const char *text) {
    char word[16];
    int count = 0, length = 0;
    do {
        if (*text && *text != ' ') {
            if (length < 15) word[length++] = *text;
        } else if (length) {
            word[length] = 0;
            count += strcmp(word, "the") != 0;
            length = 0;
        }
    } while (*text++);
    return count;
}

int main(int argc, char **argv) {
    static struct item items[24];
    unsigned seed = argc;
    for (int i = 0; i < 24; i++) {
        seed = seed * 1103515245 + 12345;
        items[i].key = seed >> 20;
        items[i].weight = seed;
        items[i].flags = i;
    }
    sort(items, 24);
    for (int i = 0; i < 24; i += 5)
        printf("%ld %ld %d\n", find(items, 24, items[i].key), find(items, 24, items[i].key + 1),
               calculate("abcdxefdbz" + i / 3, items[i].weight, i - 9));
    printf("%x %d\n", checksum((const unsigned char *)"mixed boolean arithmetic", 24), count_words("see the  plain code"));
    return 0;
}
