/* Structs, unions, enums and library types that pass between functions. test_types.py says how they must read. */
#include <assert.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

typedef struct node {
    int key;
    short rank;
    double weight;
    struct node *link;
} Node;

struct range {
    long low;
    int count;
    unsigned char open;
};

enum shade { DARK, DIM = 5, BRIGHT };

struct canvas {
    const char *title;
    struct range rows;
    enum shade shade;
    union {
        long whole;
        double real;
    } scale;
    int (*measure)(const struct range *);
    bool is_drawn;
};

static Node *all_nodes;

KEPT void *allocate(size_t size) {
    void *block = malloc(size);
    assert(block != NULL);
    return block;
}

KEPT Node *push(Node *list, int key) {
    Node *node = allocate(sizeof *node);
    node->key = key;
    node->rank = (short)(key * 3);
    node->weight = key / 4.0;
    node->link = list;
    return node;
}

KEPT double total_weight(const Node *list) {
    double total = 0;
    for (; list; list = list->link) total += list->weight * list->rank + list->key;
    return total;
}

KEPT bool is_empty(const struct range *range) { return range->low + range->count + range->open < 1; }
KEPT int span(const struct range *range) { return range->count - (int)(range->low / 2) + range->open; }

KEPT int paint(struct canvas *canvas, enum shade shade) {
    if (is_empty(&canvas->rows) || canvas->shade == BRIGHT) return -1;
    canvas->shade = shade;
    canvas->is_drawn = true;
    return canvas->measure(&canvas->rows) + puts(canvas->title) + canvas->rows.count;
}

KEPT int is_directory(const char *path, FILE *report) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fstat(descriptor, &status) || lseek(descriptor, 0, SEEK_SET)) fputs(path, report);
    close(descriptor);
    return S_ISDIR(status.st_mode);
}

KEPT long distance(const Node *from, const Node *to) { return from->key + to->key + (to - from); }

static struct canvas first = {"first", {4, 9, 1}, DIM, {7}, span};
static Node pair[2] = {{1, 2, 0.5, pair + 1}, {3, 4, 1.5}};

int main(int argc, char **argv) {
    for (int i = 0; i < argc + 4; i++) all_nodes = push(all_nodes, i);
    struct canvas *second = allocate(sizeof *second);
    *second = first;
    second->rows.count = argc;
    printf("%g %g %ld\n", total_weight(all_nodes), total_weight(pair), distance(pair, pair + argc));
    printf("%d\n", paint(&first, BRIGHT));
    printf("%d\n", paint(second, (enum shade)argc));
    printf("%d\n", paint(&first, DARK));
    return is_directory(argc > 1 ? argv[1] : "/", stdout) + is_directory(argc > 1 ? argv[0] : ".", stderr);
}
