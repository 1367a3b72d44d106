#include "match/source_diff.h"

#include "cgen/function.h"
#include "match/lists.h"

#include <ctype.h>
#include <xxhash.h>

enum { CONTEXT_LINES = 3, MOST_EDITS = 4000 };

typedef struct {
    const char *at;
    uint32_t length;
} Span;

typedef struct {
    Span text;
    VEC(Span) names; /* those that the decompiler chose freely, and functions' */
    uint64_t hash, nameless_hash;
} Line;

typedef VEC(Line) LineVec;

static uint64_t span_hash(Span span) { return XXH3_64bits(span.at, span.length); }
static bool is_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

static bool is_called(Span word) { return word.at[word.length] == '('; }

/* A member's name gives its offset, which matters, unless it is one of `variables`: those that share a struct. */
static bool is_free_name(Span line, Span word, const Map *variables) {
    static const char fixed[] = " NULL bool break case char const continue default do double else false float for goto"
                                " if int long return short signed struct switch true unsigned void volatile while ";
    const char *end = word.at + word.length;
    bool is_member = word.at > line.at && (word.at[-1] == '.' || word.at[-1] == '>');
    bool is_type = word.length > 2 && !memcmp(end - 2, "_t", 2);
    const char *listed = fixed;
    while ((listed = memmem(listed + 1, strlen(listed + 1), word.at, word.length)))
        if (listed[-1] == ' ' && listed[word.length] == ' ') return false;
    return !isdigit((unsigned char)*word.at) && (!is_member || map_get(variables, span_hash(word))) && !is_type;
}

static Line read_line(Arena *a, Span text, const Map *variables) {
    Line line = {text, .hash = span_hash(text)};
    const char *end = text.at + text.length;
    for (const char *c = text.at; c < end;) {
        Span token = {c++};
        if (*token.at == '"' || *token.at == '\'') {
            while (c < end && *c != *token.at) c += *c == '\\' && c + 1 < end ? 2 : 1;
            c += c < end;
        }
        while (is_word(*token.at) && c < end && is_word(*c)) c++;
        token.length = (uint32_t)(c - token.at);
        bool is_name = is_word(*token.at) && is_free_name(text, token, variables);
        if (is_name) VEC_PUSH(a, &line.names, token);
        if (*token.at != ' ') line.nameless_hash = hash_mix(line.nameless_hash + (is_name ? 1 : span_hash(token)));
    }
    return line;
}

static LineVec read_lines(Arena *a, const char *text, const Map *variables) {
    LineVec lines = {NEW(a, Line, 1), 0, 1};
    while (*text) {
        Span line = {text, (uint32_t)strcspn(text, "\n")};
        VEC_PUSH(a, &lines, read_line(a, line, variables));
        text += line.length + (text[line.length] == '\n');
    }
    return lines;
}

static bool same_line(const Line *x, const Line *y, bool nameless) {
    return nameless ? x->nameless_hash == y->nameless_hash : x->hash == y->hash;
}

static bool comes_down(const int *previous, int k, int edits) {
    return k == -edits || (k != edits && previous[k - 1] < previous[k + 1]);
}

/* For each line of x, its partner in y plus one, or 0 (Myers, "An O(ND) difference algorithm", 1986). Versions that
 * are more than MOST_EDITS apart share only the lines up to there. */
static uint32_t *common_lines(Arena *a, const LineVec *x, const LineVec *y, bool nameless) {
    int n = (int)x->count, m = (int)y->count, edits = 0, last = 0;
    int **reach = NEW(a, int *, MOST_EDITS + 1); /* by edits, then diagonal: how far along x */
    for (bool done = false; !done && edits <= MOST_EDITS; edits++) {
        reach[edits] = NEW(a, int, 2 * edits + 1) + edits;
        for (int k = -edits; !done && k <= edits; k += 2) {
            const int *previous = edits ? reach[edits - 1] : NULL;
            int i = !previous ? 0 : comes_down(previous, k, edits) ? previous[k + 1] : previous[k - 1] + 1;
            while (i < n && i - k < m && same_line(&x->at[i], &y->at[i - k], nameless)) i++;
            reach[edits][k] = i;
            done = i >= n && i - k >= m;
            last = done ? k : 0;
        }
    }
    uint32_t *partner = NEW(a, uint32_t, x->count);
    for (int k = last; edits--;) {
        bool down = edits && comes_down(reach[edits - 1], k, edits);
        int from = !edits ? 0 : down ? reach[edits - 1][k + 1] : reach[edits - 1][k - 1] + 1;
        for (int i = from; i < reach[edits][k]; i++) partner[i] = (uint32_t)(i - k + 1);
        k += down ? 1 : -1;
    }
    return partner;
}

typedef struct {
    Span ours, theirs;
    uint32_t votes, order;
} Renaming;

static int by_votes(const void *left, const void *right) {
    const Renaming *x = left, *y = right;
    return x->votes != y->votes ? COMPARE(y->votes, x->votes) : COMPARE(x->order, y->order);
}

typedef VEC(Renaming) RenamingVec;

/* The heading outvotes all else, or swapping two parameters would pass for renaming them. */
static RenamingVec propose_renamings(Arena *a, const LineVec *before, const LineVec *after) {
    const uint32_t *partner = common_lines(a, before, after, true);
    RenamingVec renamings = {0};
    Map renaming_of = {0};
    for (uint32_t i = 0; i < before->count; i++) {
        const Line *x = &before->at[i], *y = partner[i] ? &after->at[partner[i] - 1] : NULL;
        for (uint32_t k = 0; y && k < MIN(x->names.count, y->names.count); k++) {
            uint64_t key = hash_mix(span_hash(x->names.at[k])) + span_hash(y->names.at[k]);
            if (is_called(x->names.at[k]) || is_called(y->names.at[k])) continue;
            Renaming fresh = {x->names.at[k], y->names.at[k], 0, renamings.count};
            KEYED_ITEM(a, &renaming_of, &renamings, key, fresh)->votes += i ? 1 : before->count;
        }
    }
    VEC_SORT(&renamings, by_votes);
    return renamings;
}

/* Earlier renamings come first. */
static const char *renamed(Arena *a, const LineVec *after, RenamingVec renamings) {
    Map chosen = {0}, taken = {0};
    for (uint32_t i = 0; i < renamings.count; i++) {
        uint64_t ours = span_hash(renamings.at[i].ours), theirs = span_hash(renamings.at[i].theirs);
        if (map_get(&taken, ours) || map_get(&chosen, theirs)) continue;
        map_put(a, &taken, ours, 1);
        map_put(a, &chosen, theirs, i + 1);
    }
    Text text = {a};
    VEC_EACH (line, after) {
        const char *done = line->text.at;
        VEC_EACH (name, &line->names) {
            uint32_t at = map_get(&chosen, span_hash(*name));
            Span written = at ? renamings.at[at - 1].ours : *name;
            text_format(&text, "%.*s%.*s", (int)(name->at - done), done, (int)written.length, written.at);
            if (!at && map_get(&taken, span_hash(*name))) text_add(&text, "_new");
            done = name->at + name->length;
        }
        text_format(&text, "%.*s\n", (int)(line->text.at + line->text.length - done), done);
    }
    return text_string(&text);
}

typedef struct {
    char mark;
    Span text;
    uint32_t before, after; /* how many lines of each version come before it */
} Edit;

static void write_hunk(Text *out, const Edit *first, const Edit *end) {
    uint32_t removed = end->before - first->before, added = end->after - first->after;
    text_format(out, "@@ -%u,%u +%u,%u @@\n", first->before + (removed > 0), removed, first->after + (added > 0),
                added);
    for (const Edit *edit = first; edit < end; edit++)
        text_format(out, "%c%.*s\n", edit->mark, (int)edit->text.length, edit->text.at);
}

static const char *hunks_between(Arena *a, LineVec x, LineVec y) {
    Text out = {a};
    const uint32_t *partner = common_lines(a, &x, &y, false);
    VEC(Edit) edits = {0};
    for (uint32_t i = 0, k = 0; i < x.count || k < y.count;) {
        bool takes_ours = i < x.count && (!partner[i] || partner[i] == k + 1), takes_theirs = !takes_ours || partner[i];
        char mark = (char)(!takes_ours ? '+' : takes_theirs ? ' ' : '-');
        VEC_PUSH(a, &edits, (Edit){mark, takes_ours ? x.at[i].text : y.at[k].text, i, k});
        i += takes_ours;
        k += takes_theirs;
    }
    uint32_t count = edits.count;
    VEC_PUSH(a, &edits, (Edit){.before = x.count, .after = y.count});
    for (uint32_t first = 0; first < count; first++) {
        if (edits.at[first].mark == ' ') continue;
        uint32_t last = first;
        for (uint32_t i = first; i < count && i <= last + 2 * CONTEXT_LINES + 1; i++)
            if (edits.at[i].mark != ' ') last = i;
        write_hunk(&out, &edits.at[first - MIN(first, CONTEXT_LINES)], &edits.at[MIN(last + 1 + CONTEXT_LINES, count)]);
        first = last;
    }
    return text_string(&out);
}

static Span span_of(const char *text) { return (Span){text, (uint32_t)strlen(text)}; }

static const FunctionFacts *facts_of(const Diff *diff, unsigned side, uint32_t function) {
    return &diff->side[side]->program->facts.functions.at[function];
}

/* A function of the second program keeps its name unless it has a partner. Then it takes the partner's. */
static void rename_function(Arena *a, RenamingVec *renamings, const Diff *diff, uint32_t function) {
    uint32_t partner = diff->partner[1][function];
    const char *name = facts_of(diff, 1, function)->name;
    const char *wanted = partner                                  ? facts_of(diff, 0, partner - 1)->name
                         : diff->side[1]->sketches[function].name ? name
                                                                  : arena_format(a, "%s_new", name);
    VEC_PUSH(a, renamings, (Renaming){span_of(wanted), span_of(name)});
}

static const char *variable_name(const Diff *diff, unsigned side, uint64_t address) {
    const DataPiece *piece = data_piece(diff->side[side]->program->facts.data, address, 0);
    return !piece ? NULL : piece->field ? piece->field : piece->datum.name;
}

static void rename_referents(Arena *a, RenamingVec *renamings, const Diff *diff, uint32_t function) {
    rename_function(a, renamings, diff, function);
    VEC_EACH (used, &diff->side[1]->digests[function].referents) {
        if (used->kind == REFERS_TO_FUNCTION) rename_function(a, renamings, diff, used->function);
        uint32_t pair = map_get(&diff->data_pair_of, used->address);
        const char *ours = pair ? variable_name(diff, 0, diff->data_pairs.at[pair - 1].datum[0].address) : NULL;
        const char *theirs = variable_name(diff, 1, used->address);
        if (ours && theirs) VEC_PUSH(a, renamings, (Renaming){span_of(ours), span_of(theirs)});
    }
}

static void add_variables(Arena *a, Map *variables, const Diff *diff, unsigned side, uint32_t function) {
    VEC_EACH (used, &diff->side[side]->digests[function].referents) {
        const char *name = variable_name(diff, side, used->address);
        if (name) map_put(a, variables, span_hash(span_of(name)), 1);
    }
}

static const char *definition(Arena *a, const Program *p, uint32_t function) {
    FactReader reader = {&p->facts, a};
    NeedVec needs = {0};
    Text text = {a};
    Func *f = program_lift(p, a, &reader, function, DECANT_STAGE_OPTIMISED);
    cgen_function(&text, f, &reader, &p->facts.functions.at[function], &needs);
    text_char(&text, '\n');
    return text_string(&text);
}

SourceDiff source_diff(Arena *keep, Arena *scratch, const Diff *diff, const uint32_t function[2]) {
    const char *text[2] = {"", ""};
    Map variables = {0};
    for (unsigned side = 0; side < 2; side++) {
        if (!function[side]) continue;
        text[side] = definition(scratch, diff->side[side]->program, function[side] - 1);
        add_variables(scratch, &variables, diff, side, function[side] - 1);
    }
    LineVec before = read_lines(scratch, text[0], &variables), after = read_lines(scratch, text[1], &variables);
    RenamingVec renamings = {0}, proposed = propose_renamings(scratch, &before, &after);
    if (function[1]) rename_referents(scratch, &renamings, diff, function[1] - 1);
    VEC_EACH (renaming, &proposed) VEC_PUSH(scratch, &renamings, *renaming);
    text[1] = renamed(scratch, &after, renamings);
    const char *hunks = hunks_between(scratch, before, read_lines(scratch, text[1], &variables));
    return (SourceDiff){{arena_format(keep, "%s", text[0]), arena_format(keep, "%s", text[1])},
                        arena_format(keep, "%s", hunks)};
}
