/* A struct whose first member has functions of its own. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define EACH(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)

struct tally {
    int sum;
    short count;
    char last;
};
#define FIELDS(n) int number_##n; short small_##n;
struct session {
    struct tally tally;
    EACH(FIELDS)
};

#define DEFINE(n) \
    static APART void add_##n(struct tally *t, int x) { t->sum += x * n, t->count += n, t->last ^= (char)x; }
EACH(DEFINE)

#define VISIT(n) add_##n(&s->tally, s->number_##n += s->small_##n++ + s->tally.sum % 7 + s->tally.count + s->tally.last);
static APART int visit(struct session *s) {
    EACH(VISIT)
    return s->tally.sum;
}

int main(void) {
    struct session *s = calloc(1, sizeof *s);
    visit(s);
    printf("%d\n", visit(s));
    free(s);
    return 0;
}
