/* fire.c: builds random matches of rule patterns until each rule has fired, and prints the rules that do.
 * test_firing.py links it with a matcher that reports to rule_fired. Each line of input is a rule's name and its
 * pattern at one choice of widths, in prefix order, as triples of kind, name and width. */
#include "ir/ir.h"
#include "support/random.h"

#include <stdio.h>

enum { ATTEMPTS = 3000, MOST_VARIABLES = 128 };

typedef struct {
    Func *f;
    Random *random;
    const char *text;
    Ref variables[MOST_VARIABLES]; /* by first letter */
    uint64_t last_constant;
} Builder;

static char wanted[64];
static bool has_fired;

bool rule_fired(const char *name);
bool rule_fired(const char *name) {
    has_fired |= strcmp(name, wanted) == 0;
    return true;
}

/* Conditions relate a constant to the width or to another constant. */
static uint64_t next_constant(Builder *b, unsigned bits) {
    uint64_t last = b->last_constant;
    uint64_t choices[] = {random_edgy(b->random),
                          random_below(b->random, bits),
                          bits - 8 * random_below(b->random, 5),
                          last + 1,
                          last - 1,
                          ~last,
                          bits - last,
                          ~random_edgy(b->random)};
    return b->last_constant = choices[random_below(b->random, COUNT_OF(choices))];
}

static Ref variable(Builder *b, char letter, unsigned bits) {
    Ref r = ir_leaf(b->f, OP_PARAM, bits, (uint32_t)letter);
    if (bits > 64 || random_below(b->random, 2)) return r;
    /* An opaque value of which some bits are known. */
    r = ir_append(b->f, (Node){OP_PHI, 0, bits});
    uint64_t known = next_constant(b, bits) & bits_mask(bits);
    *(random_below(b->random, 2) ? &b->f->known[r].zeros : &b->f->known[r].ones) |= known;
    return r;
}

static Ref build(Builder *b) {
    char kind[16], name[32], width[8];
    int length = 0;
    REQUIRE(sscanf(b->text, "%15s %31s %7s%n", kind, name, width, &length) == 3);
    b->text += length;
    unsigned bits = (unsigned)strtoul(width, NULL, 10);
    if (strcmp(kind, "literal") == 0) return ir_const(b->f, bits, strtoull(name, NULL, 10));
    if (strcmp(kind, "operation") != 0) {
        Ref *bound = &b->variables[name[0] & (MOST_VARIABLES - 1)];
        if (!*bound)
            *bound = kind[0] == 'c' ? ir_const(b->f, bits, next_constant(b, bits)) : variable(b, name[0], bits);
        return *bound;
    }
    Node n = {OP_NONE, 0, bits};
    while (strcmp(op_info[n.op].name, name) != 0) n.op++;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = build(b);
    return ir_fold(b->f, n);
}

int main(void) {
    Arena arena = {0};
    Random random = {1};
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        char name[sizeof wanted];
        int length = 0;
        if (sscanf(line, "%63s%n", name, &length) != 1) continue;
        if (strcmp(name, wanted) != 0) has_fired = false;
        memcpy(wanted, name, sizeof wanted);
        for (unsigned i = 0; i < ATTEMPTS && !has_fired; i++) {
            arena_reset(&arena);
            build(&(Builder){ir_new(&arena, 8, 0, 0), &random, line + length});
        }
        if (has_fired) puts(wanted);
    }
    arena_free(&arena);
    return 0;
}
