#include "base/sort.h"

enum { FEW_ITEMS = 40, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    uint32_t index;
} Ticket;

static uint64_t key_at(const char *item, SortKey key) {
    return key.size == 8 ? *(const uint64_t *)(item + key.offset) : *(const uint32_t *)(item + key.offset);
}

static void insert_each(Ticket *tickets, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        Ticket ticket = tickets[i];
        uint32_t k = i;
        for (; k && tickets[k - 1].key > ticket.key; k--) tickets[k] = tickets[k - 1];
        tickets[k] = ticket;
    }
}

/* A radix sort, on only those digits that `vary`. */
static Ticket *distribute(Arena *a, Ticket *tickets, uint32_t count, uint64_t vary) {
    Ticket *spare = arena_reserve(a, count, sizeof *spare);
    while (vary) {
        unsigned shift = (unsigned)__builtin_ctzll(vary);
        vary &= ~((uint64_t)(DIGITS - 1) << shift);
        uint32_t starts[DIGITS + 1] = {0};
        for (uint32_t i = 0; i < count; i++) starts[(tickets[i].key >> shift) % DIGITS + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++) spare[starts[(tickets[i].key >> shift) % DIGITS]++] = tickets[i];
        Ticket *sorted = spare;
        spare = tickets;
        tickets = sorted;
    }
    return tickets;
}

void sort_by_key(Arena *scratch, void *items, uint32_t count, size_t size, SortKey key) {
    char *bytes = items;
    uint32_t in_order = 1;
    while (in_order < count && key_at(bytes + (in_order - 1) * size, key) <= key_at(bytes + in_order * size, key))
        in_order++;
    if (in_order >= count) return;
    Ticket *tickets = arena_reserve(scratch, count, sizeof *tickets);
    uint64_t vary = 0;
    for (uint32_t i = 0; i < count; i++) {
        tickets[i] = (Ticket){key_at(bytes + i * size, key), i};
        vary |= tickets[i].key ^ tickets[0].key;
    }
    if (count <= FEW_ITEMS)
        insert_each(tickets, count);
    else
        tickets = distribute(scratch, tickets, count, vary);
    const char *old = arena_copy(scratch, items, count, size);
    for (uint32_t i = 0; i < count; i++) memcpy(bytes + i * size, old + tickets[i].index * size, size);
}
