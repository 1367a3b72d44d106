/* Declared names and layouts that the C file cannot take as they are. */
int printf(const char *, ...);

#define KEPT __attribute__((noinline))

typedef long FILE, p, v;
typedef short uint32_t;
enum { ENOENT = 9, O_RDONLY, NULL, count };

struct s1 {
    int errno, bool, true;
    unsigned low : 3, high : 9;
    long double wide;
    struct {
        char tag;
        long bytes_0;
    } __attribute__((packed));
    _Complex float turn;
    char rest[];
};

struct point {
    float x, y;
    long z;
};

struct stat {
    uint32_t size_t;
    FILE file;
    struct point (*rows)[2];
    struct stat *others;
};

static struct s1 odd = {1, 2, 3, 5, 300, 2.5L, {'t', 77}};
static struct stat mine[2] = {{3, 4, 0, mine}, {5, 6}};
static union {
    char narrow;
    long wide;
} mixed = {.wide = 0x123456};

KEPT long first(struct s1 *size_t, p v, int unused, __typeof__(count) printf) {
    return size_t->errno + size_t->bool + size_t->true + size_t->high + size_t->bytes_0 + (long)size_t->wide + v + printf;
}

KEPT struct point moved(struct point point, double by, long long far) {
    return (struct point){point.x + (float)by, point.y, point.z + (long)(far >> 33)};
}

KEPT v second(struct stat *stat, signed char small) { return stat->size_t * small + stat->others[1].file; }

int main(int argc, char **argv) {
    struct point point = moved((struct point){1, 2, argc}, argc * 0.5, (long long)argc << 40);
    mixed.wide += argc;
    printf("%ld %ld %g %ld %lx\n", first(&odd, argc, 0, argc + NULL), second(mine, (signed char)-argc), point.x, point.z,
           mixed.wide);
    return !argv;
}
