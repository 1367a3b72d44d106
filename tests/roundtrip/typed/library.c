/* Entry points as a library has them: they hand arguments on to callbacks, give no result, take structs by value, and
 * share a struct that nothing passes between them. main reaches each through a pointer, so that no call shows it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY __attribute__((noinline))

struct queue {
    int count;
    short limit;
    char mode;
    long sum;
};
struct stream {
    long spare[20];
    void *(*allocate)(void *, long);
    long (*relay)(long, long, long, long);
    void *opaque;
    struct queue queue;
    int width;
    short depth;
    char flag;
};
struct relay { /* its fields lie where a stream has `allocate` and `opaque` */
    long spare[20];
    long (*call)(long, long, long, long);
    long unused, first;
};
struct box {
    double left, top, right, bottom;
};
struct point {
    double x, y;
};

static long (*volatile combine)(long, long, long);
static volatile long total;

ENTRY void *allocate_once(struct stream *s, long size) { return s->allocate(s->opaque, size); }
ENTRY void *allocate_twice(struct stream *s, long size) {
    free(s->allocate(s->opaque, size));
    return s->allocate(s->opaque, size + 1);
}
ENTRY long relay_all(struct stream *s, long b, long c, long d) { return s->relay(s->width, b, c, d); }
ENTRY long relay_constants(struct stream *s) { return s->relay(1, 2, 3, 4); }
static long (*volatile relay_far)(struct stream *) = relay_constants;
ENTRY long combine_constants(long a) { return combine(combine(a, 2, 3), 4, 5); }
ENTRY long combine_untouched(long a, long b, long c) { return combine(a, b, c); }
ENTRY long replace_second(struct stream *s, long b, long c, long d) { return s->relay(s->width, 5, c, d) + 1; }
ENTRY long relay_opaque(struct relay *r, long b, long c, long d) { return r->call(r->first, b, c, d) + 1; }

static ENTRY void push(struct queue *q, int value) {
    if (q->count < q->limit && q->mode) q->count++, q->sum += value;
}
ENTRY void open_stream(struct stream *s, int width) {
    s->width += width;
    s->depth += 3;
    s->flag ^= 1;
    total = s->opaque != NULL;
    push(&s->queue, s->width);
}
ENTRY int stream_width(struct stream *s) { return s->width * 3; }
ENTRY int stream_depth(struct stream *s) { return s->depth * 5; }

ENTRY void release(void *p) {
    if (p) free(p), total = total + 1;
}
ENTRY void print_name(const char *name) {
    char copy[16];
    strncpy(copy, name, 15);
    copy[15] = 0;
    fputs(copy, stdout);
}
ENTRY double guarded_number(long x) {
    char text[32];
    snprintf(text, sizeof text, "%ld", x);
    return text[0] * 0.5;
}
static double (*volatile measure)(long) = guarded_number;
ENTRY double measure_twice(long x) { return measure(x) * 2; }
ENTRY _Bool is_small(long x) { return guarded_number(x) < 25; }
ENTRY int share(int whole, int parts) { return whole / parts; }
ENTRY ldiv_t guarded_pair(long x) {
    char text[32];
    snprintf(text, sizeof text, "%ld", x);
    return (ldiv_t){x, text[0]};
}

static ENTRY void report(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vprintf(format, rest);
    va_end(rest);
}
ENTRY void complain(int code) {
    report("plain\n");
    report("%d %d %d\n", code, 3, 4);
    report("%s %d %d\n", "three", code, 5);
    report("%d\n", code);
    report("%lld %g\n", (long long)code << 33, code * 0.5);
}

static ENTRY void tell(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    for (const char *at = format; (at = strchr(at, '%')); at++)
        for (int values = at[1] == 'V' ? 2 : 1; values; values--) printf("%d\n", va_arg(rest, int));
    va_end(rest);
}
ENTRY void tell_plainly(int code) {
    tell("%d %d", code, 3);
    tell("%d", code + 1);
    tell("%d %d %d", 4, code, 5);
}
ENTRY void tell_two(int unused, int first, int second) { tell("%V", first, second); }

static void (*volatile notify)(long);
static ENTRY void add_to(long amount, long *sums) { total = sums[amount & 1] + amount; }
ENTRY void notify_and_add(long amount) {
    long sums[4] = {amount, amount + 1, amount + 2, amount + 3};
    notify(1);
    add_to(amount, sums);
    total = 0;
}

ENTRY double area(int scale, struct box b) { return scale * (b.right - b.left) * (b.bottom - b.top); }
ENTRY struct point twice(const struct point *p) { return (struct point){p->x * 2, p->y * total}; }
ENTRY struct point shifted(const struct point *p) { return (struct point){p->x + 2, p->y - total}; }
ENTRY void place(struct point *to, struct point p) { *to = p; }
ENTRY double place_again(struct point *to, struct point p) { return place(to, p), to->x; }

static void *allocate(void *opaque, long size) { return calloc((size_t)size, *(size_t *)opaque); }
static long add_three(long a, long b, long c) { return a * 100 + b * 10 + c; }
static long add_four(long a, long b, long c, long d) { return a * 1000 + add_three(b, c, d); }

#define CALL(function) (*(__typeof__(function) *volatile[]){function})

int main(void) {
    static size_t unit = 4;
    static struct stream s = {.allocate = allocate, .relay = add_four, .opaque = &unit, .queue = {0, 5, 1}};
    struct point p = {1, 2};
    combine = add_three;
    CALL(release)(CALL(allocate_once)(&s, 3));
    CALL(release)(CALL(allocate_twice)(&s, 3));
    CALL(open_stream)(&s, 7);
    CALL(print_name)("name\n");
    for (int code = 0; code < 4; code++) CALL(complain)(code);
    CALL(tell_plainly)((int)relay_far(&s));
    CALL(tell_two)(0, 61, (int)CALL(measure_twice)(7));
    printf("%ld %ld\n", CALL(relay_all)(&s, 1, 2, 3), CALL(combine_constants)(1));
    printf("%ld %ld\n", CALL(combine_untouched)(4, 5, 6), CALL(replace_second)(&s, 1, 2, 3));
    printf("%ld\n", CALL(relay_opaque)(&(struct relay){.call = add_four, .first = 9}, 8, 7, 6));
    printf("%d %d %d\n", CALL(stream_width)(&s), CALL(stream_depth)(&s), CALL(share)(17, 5));
    printf("%g\n", CALL(area)(2, (struct box){1, 2, 4, 8}));
#ifdef __x86_64__
    p = CALL(shifted)(&p);
    printf("%g\n", CALL(place_again)(&p, CALL(twice)(&p)));
#endif
    return (int)p.y == 1;
}
