/* After "v0 Symbol Format" in the rustc book. A method is named after its type and its trait. Generic arguments are
 * passed over, but must be understood to find where they end. */
#include "link/demangle.h"

#include "base/text.h"

enum { DEEPEST = 64, STEPS_PER_BYTE = 4 };

typedef struct {
    const char *start, *at, *end;
    Text out;
    size_t steps_left; /* a reference back repeats a part, which could otherwise grow exponentially */
    unsigned depth;
    bool bad;
} Parser;

/* How much of a path goes into the name. */
typedef enum { SHOW_NONE, SHOW_LAST, SHOW_ALL } Show;

static bool accept_any(Parser *p, const char *letters) {
    bool is_there = !p->bad && *p->at && strchr(letters, *p->at);
    p->at += is_there;
    return is_there;
}

static bool spend(Parser *p, size_t steps) {
    p->bad |= steps > p->steps_left;
    p->steps_left -= p->bad ? 0 : steps;
    return !p->bad;
}

static bool list_goes_on(Parser *p) { return !accept_any(p, "E") && spend(p, 1); }

static uint64_t read_number(Parser *p) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (accept_any(p, "_")) return 0;
    uint64_t number = 0;
    while (spend(p, 1) && accept_any(p, digits)) number = 62 * number + (uint64_t)(strchr(digits, p->at[-1]) - digits);
    p->bad |= !accept_any(p, "_");
    return number + 1;
}

static void skip_tagged_number(Parser *p, const char *tag) {
    if (accept_any(p, tag)) read_number(p);
}

static void add_part(Parser *p, const char *text, size_t length) {
    if (length && spend(p, length)) text_format(&p->out, "%s%.*s", p->out.count ? "::" : "", (int)length, text);
}

/* Leaves its text behind p->at, and gives its length. */
static size_t skip_identifier(Parser *p) {
    accept_any(p, "u");
    size_t length = 0;
    if (!accept_any(p, "0"))
        while (length <= (size_t)(p->end - p->at) && accept_any(p, "0123456789"))
            length = 10 * length + (size_t)(p->at[-1] - '0');
    accept_any(p, "_");
    p->bad |= length > (size_t)(p->end - p->at);
    p->at += p->bad ? 0 : length;
    return p->bad ? 0 : length;
}

static void read_identifier(Parser *p, Show show) {
    skip_tagged_number(p, "s");
    size_t length = skip_identifier(p);
    if (show) add_part(p, p->at - length, length);
}

typedef void PartReader(Parser *p, Show show);

/* Reads a part with `read`, or the earlier one that it refers to. */
static void descend(Parser *p, PartReader *read, Show show) {
    p->bad |= p->depth == DEEPEST;
    if (!spend(p, 1)) return;
    p->depth++;
    if (accept_any(p, "B")) {
        uint64_t before = (uint64_t)(p->at - p->start) - 1, place = read_number(p);
        const char *after = p->at;
        p->bad |= place >= before;
        if (show && !p->bad) {
            p->at = p->start + place;
            descend(p, read, show);
            p->at = after;
        }
    } else {
        read(p, show);
    }
    p->depth--;
}

static PartReader read_path, read_type;

static void read_constant(Parser *p, Show show) {
    if (accept_any(p, "p")) return;
    descend(p, read_type, show);
    accept_any(p, "n");
    read_number(p);
}

static void skip_argument(Parser *p) {
    if (accept_any(p, "L"))
        read_number(p);
    else
        descend(p, accept_any(p, "K") ? read_constant : read_type, SHOW_NONE);
}

static void skip_signature(Parser *p) {
    skip_tagged_number(p, "G");
    accept_any(p, "U");
    if (accept_any(p, "K") && !accept_any(p, "C")) skip_identifier(p);
    while (list_goes_on(p)) descend(p, read_type, SHOW_NONE);
    descend(p, read_type, SHOW_NONE);
}

static void read_bounds(Parser *p, Show show) {
    skip_tagged_number(p, "G");
    for (; list_goes_on(p); show = SHOW_NONE) {
        descend(p, read_path, show);
        while (accept_any(p, "p")) {
            skip_identifier(p);
            skip_argument(p);
        }
    }
    skip_tagged_number(p, "L");
}

static void read_type(Parser *p, Show show) {
    static const char *const basic[] = {"i8",    "bool", "char", "f64", "str",  "f32",  "",    "u8",   "isize",
                                        "usize", "",     "i32",  "u32", "i128", "u128", "T",   "",     "",
                                        "i16",   "u16",  "unit", "",    "",     "i64",  "u64", "never"};
    const char *name = NULL;
    if (accept_any(p, "abcdefhijlmnopstuvxyz")) {
        name = basic[p->at[-1] - 'a'];
    } else if (accept_any(p, "RQPO")) {
        skip_tagged_number(p, "L");
        descend(p, read_type, show);
    } else if (accept_any(p, "AS")) {
        bool has_length = p->at[-1] == 'A';
        descend(p, read_type, SHOW_NONE);
        if (has_length) descend(p, read_constant, SHOW_NONE);
        name = has_length ? "array" : "slice";
    } else if (accept_any(p, "T")) {
        while (list_goes_on(p)) descend(p, read_type, SHOW_NONE);
        name = "tuple";
    } else if (accept_any(p, "F")) {
        skip_signature(p);
        name = "fn";
    } else if (accept_any(p, "D")) {
        read_bounds(p, show);
    } else {
        read_path(p, show);
    }
    if (show && name) add_part(p, name, strlen(name));
}

static void read_path(Parser *p, Show show) {
    Show outer = show == SHOW_ALL ? SHOW_ALL : SHOW_NONE;
    if (accept_any(p, "C")) {
        read_identifier(p, show);
    } else if (accept_any(p, "N")) {
        char space = *p->at;
        p->at += space != 0;
        descend(p, read_path, outer);
        if (show && space == 'C') add_part(p, "closure", strlen("closure"));
        read_identifier(p, show);
    } else if (accept_any(p, "I")) {
        descend(p, read_path, show);
        while (list_goes_on(p)) skip_argument(p);
    } else if (accept_any(p, "MXY")) {
        char kind = p->at[-1];
        if (kind != 'Y') skip_tagged_number(p, "s");
        if (kind != 'Y') descend(p, read_path, SHOW_NONE); /* where the `impl` stands */
        descend(p, read_type, outer);
        if (kind != 'M') descend(p, read_path, show ? SHOW_LAST : SHOW_NONE);
    } else {
        p->bad = true;
    }
}

const char *demangle_rust(Arena *a, const char *path) {
    size_t length = strlen(path);
    Parser p = {path, path, path + length, {a}, STEPS_PER_BYTE * length};
    descend(&p, read_path, SHOW_ALL);
    return p.bad || !p.out.count ? NULL : text_string(&p.out);
}
