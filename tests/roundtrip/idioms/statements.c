/* The order of statements, the shapes of loops, and the variables that only the compiler needed. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 clang,-O2,-m32
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "idioms.h"

struct node {
    struct node *next;
    char *text;
    int count, mark;
    long size;
};

// fill_node has: ->\w+ = strdup\(
KEPT void fill_node(struct node *n, const char *text) {
    char *copy = strdup(text);
    n->size = 77;
    n->count = 3;
    n->text = copy;
}

// show_all,show_spaced lacks: while \(1\)|\[-1\]|\+ 1;
KEPT void show_all(char **words) {
    for (char **w = words; *w; w++) printf("%s,", *w);
}

KEPT void show_spaced(const char *s) {
    for (int i = 0; s[i]; i++)
        if (s[i] == ' ')
            printf("%s%s", s, s);
        else
            putchar(s[i]);
}

// indent has: for \(; \w+ > 0; \w+--\)|\w+ < \w+; \w+\+\+
KEPT void indent(int depth) {
    for (; depth > 0; depth--) printf("%s ", "in");
}

// release has: if \(!--\w+->\w+\)|if \(--\w+->\w+\)
KEPT void release(struct node *n) {
    if (--n->count == 0) puts(n->text);
    puts("released");
}

static int style;

// set_style lacks: = strcasecmp
KEPT void set_style(const char *name) {
    if (!strcasecmp(name, "none") || !strcasecmp(name, "off"))
        style = 0;
    else
        style = *name;
    puts("set");
}

// any_of lacks: \w \| \w
KEPT void any_of(int a, int b) {
    if (a || b) puts("some");
    puts("tested");
}

// last_match lacks: \(int\)|\blong\b
KEPT int last_match(const int *a, int n, int wanted) {
    int found = -1;
    for (int i = 0; i < n; i += 1 + (a[i] & 1))
        if (a[i] == wanted) found = i;
    return found < 0 ? 0 : a[found];
}

static int limit, table[16];

// find_free has: < [\w.]*limit\b
KEPT int find_free(void) {
    int i = 0;
    while (i < limit && table[i]) i++;
    return i;
}

static int left = 3, right = 4;

// pick lacks: &left|&right
KEPT int pick(int which) { return which > 2 ? left : right; }

KEPT void complain(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

// report lacks: \(uint64_t\)
KEPT void report(int code, char c) { complain("%d at %c\n", code + 1, c), puts("told"); }

// skip_line has: '\\n'
KEPT int skip_line(FILE *in) {
    int c, count = 0;
    while ((c = getc(in)) != EOF && c != '\n') count++;
    return count;
}

// put_sign has: cpy\(\w+, "\+="
KEPT size_t put_sign(char *to) {
    to[0] = '+', to[1] = '=';
    return strlen(to);
}

// modes has: 0640
// modes has: 0755
// modes has: & 0777
KEPT int modes(const char *path) {
    struct stat status;
    if (stat("/", &status)) return 0;
    return open(path, O_CREAT | O_WRONLY, 0640) + mkdir(path, 0755) + ((status.st_mode & 0777) == 1);
}

// create has: 0600
// create has: 0666
KEPT int create(const char *path, int is_private) { return open(path, O_CREAT | O_RDWR, is_private ? 0600 : 0666) + 1; }

int main(void) {
    static char *words[] = {"a b", "none", "off", "", NULL};
    static char lines[] = "one\ntwo three\n", sign[8];
    struct node n = {0};
    FILE *in = fmemopen(lines, sizeof lines - 1, "r");
    for (volatile int i = 0; i < 40; i++) {
        fill_node(&n, words[i % 4]);
        show_all(words + i % 5);
        show_spaced(n.text);
        indent(i % 5 - 2);
        n.count = i % 3;
        release(&n);
        set_style(n.text);
        any_of(i & 1, i & 4);
        table[i % 16] = (int)(next_random() % 4), limit = i % 18 - 1, left++, right += 2;
        report(-i, (char)('a' + i % 20));
        printf("%d %d %d %d\n", style, last_match(table, 16, i % 4), find_free(), pick(i % 5));
        printf("%d %zu %d\n", skip_line(in), put_sign(sign), modes("/nonexistent/file"));
        printf("%d\n", create("/nonexistent/file", i & 1));
        free(n.text);
    }
    return 0;
}
