/* A program to match against other builds of itself. Each macro makes one edit to it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef LIMIT
#define LIMIT 4000
#endif
#ifndef BELOW
#define BELOW <
#endif
#ifndef RATE
#define RATE 1.75
#endif
#ifndef THIRD_FEE
#define THIRD_FEE 30
#endif
#ifndef COUNTED
#define COUNTED deposits
#endif
#ifndef CHOSEN
#define CHOSEN low
#endif
#ifndef FIELD
#define FIELD opened
#endif
#ifndef GREETING
#define GREETING "ledger of %s\n"
#endif
#define APART __attribute__((noinline))

struct account {
    struct account *next;
#ifdef NEW_FIELD
    long branch;
#endif
    long balance;
    char name[24];
    long opened, closed;
};

static struct account *accounts;
long deposits, withdrawals;
static const int fees[] = {11, 25, THIRD_FEE, 48, 97, 120, 133, 260};
int overdraft_days[] = {3, 7, THIRD_FEE};

#ifdef PADDING
const char padding_text[] = "text that moves all the rest";
long padding_data[9] = {1};
APART long padding(long x) { return x * padding_data[x & 7] + padding_text[x & 15]; }
#endif

APART void complain_at(const char *file, int line) { fprintf(stderr, "%s:%d: bad amount\n", file, line); }

static unsigned hash_name(const char *name) {
    unsigned hash = 5381;
    while (*name) hash = hash * 33 ^ (unsigned char)*name++;
    return hash % 1021;
}

APART struct account *find_account(const char *name) {
    for (struct account *a = accounts; a; a = a->next)
        if (!strcmp(a->name, name)) return a;
    return NULL;
}

APART struct account *open_account(const char *name) {
    struct account *a = calloc(1, 256);
    if (!a) abort();
#ifdef CHECK
    if (strlen(name) > 23) return NULL;
#endif
    strcpy(a->name, name);
    a->opened = hash_name(name);
    a->next = accounts;
    return accounts = a;
}

APART int deposit(struct account *a, long amount) {
    if (amount > LIMIT) return -7;
    a->balance += amount;
    deposits++;
    return 0;
}

#ifdef NEW_LINES
#line 500
#endif
APART int withdraw(struct account *a, long amount) {
    if (a->balance BELOW amount) {
        complain_at("ledger.c", __LINE__);
        return overdraft_days[amount & 1];
    }
    a->balance -= amount;
    withdrawals++;
    return 0;
}

APART long fee_for(unsigned kind) { return kind < 8 ? fees[kind] * 3 : 999; }
APART double interest(const struct account *a) { return (double)a->balance * RATE; }
APART long activity(void) { return COUNTED * 5; }
APART long pick(long low, long high) { return CHOSEN * 9; }
APART long age(const struct account *a) { return 2030 - a->FIELD; }

APART const char *describe(const struct account *a, int detail) {
    switch (detail) {
    case 0: return a->name;
    case 1: return a->balance ? "in use" : "empty";
    case 2: return getenv("LEDGER_BANK");
    case 3: return strchr(a->name, ' ');
    case 4: return strrchr(a->name, '-');
    case 5: return strstr(a->name, "ltd");
    default: return "unknown";
    }
}

APART void print_ledger(const char *owner) {
    printf(GREETING, owner);
    for (struct account *a = accounts; a; a = a->next)
        printf("%-24s %8ld %.2f %s\n", a->name, a->balance, interest(a), describe(a, (int)age(a) & 1));
    printf("%ld deposits, %ld withdrawals, %ld\n", deposits, withdrawals, activity());
}

int main(int count, char **words) {
    for (int i = 1; i + 1 < count; i += 2) {
        struct account *a = find_account(words[i]);
        if (!a) a = open_account(words[i]);
        long amount = strtol(words[i + 1], NULL, 10);
        if (amount >= 0 ? deposit(a, amount) : withdraw(a, fee_for(i) + pick(i, count) - amount)) puts("refused");
    }
    print_ledger("the shop");
    return 0;
}
