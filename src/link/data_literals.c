/* Which constant data may be written as string literals. A literal loses its neighbours, so it must be all that its
 * pointers reach. The main evidence is coverage: every string in a program is referred to, so bytes that nothing
 * refers to after a terminator show a table that merely starts like text. */
#include "base/utf16.h"
#include "link/data_layout.h"

enum {
    SURE_LENGTH = 4,     /* shorter text may well be a small number */
    ALIGNED_LENGTH = 30, /* gcc aligns longer strings, and so pads between them */
    MOST_PADDING = 64,
    REPEATABLE_LENGTH = 256,
    MOST_REPEATED_BYTES = 1 << 15,
    MOST_RELATIVE_ENTRIES = 1 << 16,
};

/* A string and the marks on it: the first is at its start, and the others share its tail. */
typedef struct {
    uint64_t place, length;
    const uint8_t *bytes;
    uint32_t first, past; /* marks */
    unsigned flags;       /* of them all */
    uint64_t padding;     /* zeros between its terminator and the next mark */
    bool is_covered;      /* nothing else lies between them */
    bool is_wide;         /* UTF-16; then `length` counts the first byte of its terminator too */
} Candidate;

bool is_zero(const uint8_t *bytes, uint64_t stored, uint64_t from, uint64_t to) {
    for (uint64_t i = from; i < MIN(to, stored); i++)
        if (bytes[i]) return false;
    return true;
}

static bool is_plain_text(uint8_t byte) {
    return (byte >= ' ' && byte < 0x7f) || (byte >= 7 && byte <= 13) || byte == 27;
}

uint64_t text_length(const uint8_t *bytes, uint64_t size) {
    uint64_t length = 0;
    while (length < size) {
        uint8_t byte = bytes[length];
        unsigned more = byte >= 0xc2 && byte <= 0xf4 ? 1 + (byte >= 0xe0) + (byte >= 0xf0) : 0; /* of UTF-8 */
        if (!more && !is_plain_text(byte)) break;
        for (unsigned i = 1; i <= more; i++)
            if (length + i >= size || bytes[length + i] >> 6 != 2) return length;
        length += 1 + more;
    }
    return length;
}

static uint64_t next_place(const Layout *l, const Area *area, uint32_t mark) {
    return mark < l->marks.count ? MIN(l->marks.at[mark].place, area->end) : area->end;
}

static bool is_only_text(unsigned flags) { return (flags & USE_POINTER) == USE_TEXT; }

/* The length of a wide string that nothing else points into, as a Candidate has it; or 0. */
static uint64_t wide_length(const Layout *l, const Area *area, uint32_t first, const uint8_t *bytes, uint64_t stored) {
    uint64_t place = l->marks.at[first].place, units = MIN(stored, next_place(l, area, first + 1) - place) / 2;
    uint64_t count = l->image->platform == PLATFORM_WINDOWS && place % 2 == 0 ? utf16_text_length(bytes, units) : 0;
    return count >= 2 && count < units && !utf16_unit(bytes, count) ? 2 * count + 1 : 0;
}

static bool read_candidate(const Layout *l, const Area *area, uint32_t first, Candidate *c) {
    const Mark *mark = &l->marks.at[first];
    if (!(mark->flags & USE_POINTER) || layout_region(l, mark->place)) return false;
    uint64_t stored = 0;
    const uint8_t *bytes = layout_bytes(l, area, mark->place, &stored);
    if (!stored) return false;
    uint64_t wide = wide_length(l, area, first, bytes, stored);
    uint64_t length = wide                        ? wide
                      : is_only_text(mark->flags) ? strnlen((const char *)bytes, stored)
                                                  : text_length(bytes, stored);
    c->length = length;
    if (length == stored || bytes[length]) return false;
    *c = (Candidate){mark->place, length, bytes, first, first, .is_wide = wide};
    for (; next_place(l, area, c->past) <= c->place + length; c->past++) c->flags |= l->marks.at[c->past].flags;
    uint64_t next = next_place(l, area, c->past) - c->place;
    c->padding = next - length - 1;
    c->is_covered = c->padding < MOST_PADDING && is_zero(bytes, stored, length, next);
    uint32_t pointer = FIRST_AT_LEAST(&l->data->pointers, place, c->place + 1 - l->image->word);
    while (pointer < l->data->pointers.count && l->data->pointers.at[pointer].kind == POINTER_DECLINED &&
           l->data->pointers.at[pointer].place < c->place + next)
        pointer++;
    uint64_t pointer_place = pointer < l->data->pointers.count ? l->data->pointers.at[pointer].place : UINT64_MAX;
    if (pointer_place < c->place + next) c->is_covered = false;
    return pointer_place > c->place + length;
}

/* Whether padding this long is what the alignment of the next thing would leave. */
static bool is_alignment(const Candidate *c) {
    return c->padding < bit_at(MIN(trailing_zeros(c->place + c->length + 1 + c->padding), 6));
}

static bool stays_inside(const Layout *l, const Candidate *c) {
    for (uint32_t i = c->first; i < c->past; i++) {
        const Mark *mark = &l->marks.at[i];
        uint64_t room = c->place + c->length + 1 - mark->place;
        if (!(mark->flags & (USE_POINTER | USE_ANCHOR))) continue;
        if (mark->extent > room || mark->anchored > room || mark->element > 1) return false;
        if (mark->flags & (USE_BIASED | USE_BACKWARD)) return false;
        if (i > c->first && mark->flags & USE_INDEXED) return false; /* a base that is biased back from a table */
    }
    if (is_only_text(c->flags)) return true;
    if (!c->is_covered) return l->is_partial && c->length >= SURE_LENGTH && !(c->flags & USE_INDEXED);
    if (!c->padding) return true;
    if (c->is_wide) return !(c->flags & USE_INDEXED) && is_alignment(c);
    bool may_read_padding = c->flags & USE_INDEXED || c->length < SURE_LENGTH ||
                            (c->flags & USE_BYTES && c->length < ALIGNED_LENGTH && c->bytes[c->length - 1] != '\n');
    return !may_read_padding && is_alignment(c);
}

/* Rust and Go put thousands of strings end to end with no terminator. As literals, each would repeat all the rest. */
static bool is_worth_repeating(const Layout *l, const Candidate *c) {
    uint64_t uses = 0;
    for (uint32_t i = c->first; i < c->past; i++) uses += l->marks.at[i].use_count;
    return c->length <= REPEATABLE_LENGTH || uses < 2 || (uses - 1) * c->length <= MOST_REPEATED_BYTES;
}

static bool has_user(const Layout *l, const Mark *mark, uint32_t user) {
    for (uint32_t i = 0; i < mark->use_count; i++)
        if (l->uses.at[mark->first_use + i].user == user) return true;
    return false;
}

/* Whether some function compares a pointer to the mark without ever passing it as a string, as it would a bound. It
 * must also use `other`, unless that is NULL. */
static bool may_be_bound(const Layout *l, const Mark *mark, const Mark *other) {
    const Use *uses = &l->uses.at[mark->first_use];
    for (uint32_t i = 0; i < mark->use_count;) {
        unsigned flags = 0;
        for (uint32_t user = uses[i].user; i < mark->use_count && uses[i].user == user; i++) flags |= uses[i].flags;
        if (flags & USE_COMPARED && !(flags & USE_TEXT) && (!other || has_user(l, other, uses[i - 1].user)))
            return true;
    }
    return false;
}

/* Whether the start of the string is also the end of the object before it. */
static bool ends_previous(const Layout *l, const Mark *previous, const Mark *mark, bool previous_is_literal) {
    if (!previous || !(previous->flags & USE_OPEN) || !layout_share_user(l, previous, mark)) return false;
    if (previous_is_literal) return may_be_bound(l, mark, NULL) && previous->flags & (USE_ESCAPES | USE_INDEXED);
    uint64_t stored = 0;
    const uint8_t *bytes = layout_bytes(l, layout_area(l, previous->place), previous->place, &stored);
    bool previous_is_text = text_length(bytes, MIN(stored, SURE_LENGTH)) == SURE_LENGTH;
    return mark->flags & (previous_is_text ? USE_COMPARED : USE_COMPARED | USE_ESCAPES | USE_HELD);
}

static void add_literals(Layout *l, const Candidate *c) {
    uint32_t whole = 0;
    for (uint32_t i = c->first; i < c->past; i++) {
        Mark *mark = &l->marks.at[i];
        if (!(mark->flags & (USE_POINTER | USE_ANCHOR))) continue;
        mark->is_literal = true;
        /* Two pointers into one string may be compared, so they need the same literal. */
        bool may_be_tail = whole && !is_only_text(mark->flags);
        const Mark *first = &l->marks.at[c->first];
        bool is_text = mark->flags & USE_TEXT;
        bool is_compared = may_be_tail && (may_be_bound(l, mark, is_text ? first : NULL) ||
                                           may_be_bound(l, first, is_text ? mark : NULL));
        bool may_meet = is_compared || (may_be_tail && !is_text && layout_share_user(l, first, mark));
        if (is_compared) l->literals.at[whole - 1].datum.is_compared = true;
        if (!may_meet) {
            uint64_t skipped = mark->place - c->place, size = c->length + 1 - skipped;
            const CType *type = ctype_array(l->arena, ctype_integer(c->is_wide ? 16 : 8, !c->is_wide, l->image->word),
                                            (uint32_t)size >> c->is_wide);
            Datum datum = {DATUM_STRING, mark->place, size, .type = type, .bytes = c->bytes + skipped};
            VEC_PUSH(l->scratch, &l->literals, (DataPiece){datum, mark->place, .object = NO_OBJECT});
            if (!whole) whole = l->literals.count;
        }
        VEC_PUSH(l->scratch, &l->literal_anchors,
                 (LiteralAnchor){mark->place, may_meet ? whole - 1 : l->literals.count - 1});
    }
}

typedef VEC(Candidate) Chain;

/* clang walks a string with an index that rises to zero, from a base at its end, which may start another string. */
static bool counts_up_to(const Area *area, const Candidate *c, Mark *mark, const Chain *chain) {
    if (!(mark->flags & USE_INDEXED) || !c->bytes || c->place < area->place + 2 || !(c->bytes[-1] | c->bytes[-2]))
        return false;
    bool follows_literal = chain->count && VEC_LAST(chain).place + VEC_LAST(chain).length + 1 == c->place;
    if (follows_literal && !(mark->flags & USE_TEXT)) return false;
    mark->flags |= USE_BACKWARD;
    return true;
}

/* Strings that follow one another vouch for one another. A chain of text also ends the table before it. */
static void settle_chain(Layout *l, Chain *chain, bool follows_table) {
    bool is_text = false;
    VEC_EACH (c, chain) is_text |= c->length >= SURE_LENGTH || c->flags & USE_TEXT;
    VEC_EACH (c, chain) {
        if (!is_text) break;
        add_literals(l, c);
        /* A row of char names[][8], or a name in a table of structs, can be passed as a string too. */
        bool is_row = is_only_text(c->flags) && (!c->is_covered || (c->padding && c->length < ALIGNED_LENGTH));
        /* So can the end of a string that is not all text, which the linker shares. */
        follows_table = follows_table && (is_row || (c == chain->at && c->bytes[-1]));
        uint64_t end = c->place + c->length + 1 + (c->is_covered ? c->padding : 0);
        if (!follows_table) VEC_PUSH(l->scratch, &l->texts, (Extent){c->place, end});
    }
    chain->count = 0;
}

static void find_in_area(Layout *l, const Area *area) {
    Chain chain = {0};
    const Mark *previous = NULL; /* the last pointer */
    bool follows_table = false;
    uint64_t unterminated = 0; /* text before here is known to lack a terminator, and is not read again */
    for (uint32_t i = FIRST_AT_LEAST(&l->marks, place, area->place); next_place(l, area, i) < area->end;) {
        Mark *mark = &l->marks.at[i];
        Candidate c = {.past = i + 1};
        bool may_be_string = mark->place >= unterminated || (is_only_text(mark->flags) && unterminated < area->end);
        bool is_string =
            may_be_string && read_candidate(l, area, i, &c) && stays_inside(l, &c) && is_worth_repeating(l, &c);
        if (may_be_string && !c.bytes) unterminated = MAX(unterminated, mark->place + c.length);
        if (is_string && (ends_previous(l, previous, mark, chain.count) || counts_up_to(area, &c, mark, &chain))) {
            is_string = false;
            if (chain.count && VEC_LAST(&chain).is_covered) chain.count--;
        }
        if (is_string) {
            VEC_PUSH(l->scratch, &chain, c);
        } else if (mark->flags & (USE_POINTER | USE_EDGE)) {
            settle_chain(l, &chain, follows_table);
            follows_table = mark->flags & USE_WANDERS && !layout_region(l, mark->place);
            for (uint32_t k = i + 1; k < c.past; k++)
                if (l->marks.at[k].flags & USE_INDEXED) l->marks.at[k].flags |= USE_BIASED;
        }
        if (mark->flags & (USE_POINTER | USE_EDGE)) previous = mark;
        i = c.past;
    }
    settle_chain(l, &chain, follows_table);
}

/* clang turns a constant table of pointers into offsets from the table's start. They stay right if the table and all
 * that it leads to are one object, which is also harmless for a table of numbers that only looks like one. */
static void join_relative_table(Layout *l, const Area *area, uint32_t index) {
    uint64_t table = l->marks.at[index].place, stored = 0, area_stored = 0, low = table, high = table;
    const uint8_t *entries = layout_bytes(l, area, table, &stored),
                  *all = layout_bytes(l, area, area->place, &area_stored);
    uint64_t size = MIN(MIN(next_place(l, area, index + 1) - table, stored), 4 * MOST_RELATIVE_ENTRIES), count = 0;
    for (; 4 * count + 4 <= size; count++) {
        int32_t offset = 0;
        memcpy(&offset, entries + 4 * count, sizeof offset);
        uint64_t target = table + (uint64_t)(int64_t)offset, at = target - area->place;
        if (at >= area_stored || target - table < 4 * count + 4) break;
        uint64_t length = text_length(all + at, MIN(area_stored - at, 4096));
        bool is_string = at + length < area_stored && !all[at + length] && (length || (at && all[at - 1]));
        if (!is_string && !(target % 4 == 0 && offset < 0)) break;
        low = MIN(low, target);
        high = MAX(high, target + length + 1);
    }
    bool whole_table = count >= 2 && (count >= 4 || is_zero(entries, stored, 4 * count, size) ||
                                      4 * count >= high - table || text_length(entries + 4 * count, size - 4 * count));
    if (whole_table) VEC_PUSH(l->scratch, &l->relative_tables, (Extent){low, MAX(high, table + 4 * count)});
}

void layout_find_literals(Layout *l) {
    VEC_EACH (area, &l->areas) {
        if (!area->is_constant || area->is_got) continue;
        find_in_area(l, area);
        for (uint32_t i = FIRST_AT_LEAST(&l->marks, place, area->place); next_place(l, area, i) < area->end; i++) {
            const Mark *mark = &l->marks.at[i];
            const Region *region = layout_region(l, mark->place);
            if (mark->element == 4 && !mark->is_float && mark->place % 4 == 0 && !l->image->fixed_address &&
                !(region && region->kind == REGION_JUMP_TABLE))
                join_relative_table(l, area, i);
        }
    }
    VEC_EACH (text, &l->texts) VEC_PUSH(l->scratch, &l->regions, (Region){text->place, text->end, REGION_TEXT});
    layout_sort_regions(l);
}
