/* Copies a result, and all that it leads to, into one block, with a list of the places that depend on where things are.
 */
#include "cache/recorder.h"

enum { DEEPEST = 32 };

/* The same field of each item of a list makes one run. */
static bool extends_run(Fix *run, Fix next) {
    uint32_t distance = next.position - run->position;
    if (run->kind != next.kind || run->which != next.which) return false;
    if (run->count == 1 && distance <= UINT16_MAX) run->step = (uint16_t)distance;
    if (distance != (uint32_t)run->count * run->step) return false;
    run->count++;
    return true;
}

static void add_fix(Recorder *r, FixKind kind, uint32_t position, uint16_t which) {
    Fix fix = {position, 1, kind, which};
    if (!r->fixes.count || !extends_run(&VEC_LAST(&r->fixes), fix)) VEC_PUSH(r->arena, &r->fixes, fix);
}

static void set_word(Recorder *r, uint32_t position, uint64_t value) {
    memcpy(r->frozen.at + position, &value, sizeof value);
}

/* What lies outside the program is a mere number. */
static uint16_t cluster_of(Recorder *r, uint64_t address) {
    uint16_t cluster = recorder_cluster(r, address);
    r->is_pinned |= cluster == NO_NUMBER && environs_hold(r->around, address);
    return cluster;
}

static void fix_address(Recorder *r, FixKind kind, uint32_t position, uint64_t address) {
    uint16_t cluster = cluster_of(r, address);
    if (cluster != NO_NUMBER || kind == FIX_FUNCTION) add_fix(r, kind, position, cluster);
}

static uint32_t append(Recorder *r, const char *bytes, size_t size, uint32_t alignment) {
    while (r->frozen.count % alignment) text_char(&r->frozen, 0);
    text_bytes(&r->frozen, bytes, size);
    return r->frozen.count - (uint32_t)size;
}

/* Text. */

static Name *name_of(const Recorder *r, Word word) {
    uint32_t number = map_get(&r->name_numbers, words_hash(word));
    return number ? &r->names.at[number - 1] : NULL;
}

static void add_word(Recorder *r, FixKind kind, const char *text, Word word, uint16_t which) {
    VEC_PUSH(r->arena, &r->fixes, (Fix){(uint32_t)(word.at - text), 1, kind, which, (uint16_t)word.length});
}

static void add_name(Recorder *r, const char *text, Word word, const Name *name) {
    if (name && name->mention->is_made) add_word(r, FIX_NAME, text, word, (uint16_t)(name - r->names.at));
}

static bool starts_with(Word word, const char *start) { return !strncmp(word.at, start, strlen(start)); }

/* A function's own structs are named after it. Any other tag must have come with an answer. */
static void fix_other_word(Recorder *r, const char *text, Word word) {
    const char *own = r->subject->name, *space = memchr(word.at, ' ', word.length);
    Word tag = {space ? space + 1 : NULL, own ? (uint32_t)strlen(own) : 0};
    if (own && tag.at && starts_with(tag, own) && tag.at[tag.length] == '_') {
        add_name(r, text, tag, name_of(r, tag));
        return;
    }
    r->is_refused |= tag.at && map_get(r->subject->made_tags, words_hash(word));
    uint32_t length, at = words_made_part(r->around, word, 0, &length);
    if (at == word.length || tag.at || starts_with(word, "field_") || starts_with(word, "array_")) return;

    /* It may have been derived from an address or a name, in a way that we cannot repeat. */
    r->fixes_all_names |= map_get(&r->made_parts, words_hash((Word){word.at + at, length})) != 0;
    r->is_pinned |= recorder_cluster(r, strtoull(word.at + at, NULL, 16)) != NO_NUMBER;
}

/* `is_remark` says that it is in a comment of ours, where an address is only told of. Gives what follows the word. */
static const char *fix_word(Recorder *r, const char *text, Word word, bool is_remark) {
    if (word.at[0] >= '0' && word.at[0] <= '9') {
        uint16_t cluster = is_remark && word.at[1] == 'x' ? cluster_of(r, strtoull(word.at, NULL, 16)) : NO_NUMBER;
        if (cluster != NO_NUMBER) add_word(r, FIX_HEXADECIMAL, text, (Word){word.at + 2, word.length - 2}, cluster);
        return word.at + word.length;
    }
    /* A datum may be a member of a variable. */
    const char *end = word.at + word.length;
    Word member = {word.at, word.length + (*end == '.' ? 1 + words_next(end).length : 0)};
    const Name *name = member.length > word.length ? name_of(r, member) : NULL;
    if (name) word = member;
    if (name || (name = name_of(r, word)))
        add_name(r, text, word, name);
    else
        fix_other_word(r, text, word);
    return word.at + word.length;
}

static const char *past_literal(const char *text) {
    const char *at = text + 1;
    while (*at && *at != *text && *at != '\n') at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at != 0);
}

/* The user's own words stay as they are, but ours may not. */
static void fix_comment(Recorder *r, const char *text, const char *at, const char *end) {
    bool is_warning = starts_with((Word){at}, "/* warning at ");
    for (Word word; (word = words_next(at)).length && word.at < end;) {
        Name *name = is_warning ? NULL : name_of(r, word);
        if (name) name->is_fixed = true;
        at = is_warning ? fix_word(r, text, word, true) : word.at + word.length;
    }
}

static void fix_text(Recorder *r, const char *text, uint32_t position) {
    uint32_t first = r->fixes.count;
    VEC_PUSH(r->arena, &r->fixes, (Fix){position, 0, FIX_TEXT});
    for (const char *at = text, *end; *at;) {
        if (*at == '"' || *at == '\'') {
            at = past_literal(at);
        } else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/"))) {
            fix_comment(r, text, at, end);
            at = end + 2;
        } else {
            at = is_name_character(*at) ? fix_word(r, text, words_next(at), false) : at + 1;
        }
    }
    r->fixes.at[first].count = r->fixes.count - first - 1;
    /* A body is looked at even if it has no words to change, for a new name that its variables would give way to. */
    if (!r->fixes.at[first].count && !strchr(text, '\n')) r->fixes.count--;
}

/* Structure. */

static bool is_struct(const Layout *layout, const char *items) {
    const CType *type = layout == &layout_of_CType ? (const CType *)items : NULL;
    return type && type->kind == CTYPE_STRUCT && type->members;
}

static void fix_struct(Recorder *r, const CType *type, uint32_t position) {
    uint32_t which = 0;
    while (which < r->mentions.count && r->mentions.at[which]->type != type) which++;
    r->is_refused |= which == r->mentions.count;
    add_fix(r, FIX_STRUCT, position, (uint16_t)which);
}

/* What a field leads to. */
typedef struct {
    const char *items;
    uint32_t count, pointer, copy;
} Branch;

typedef VEC(Branch) Branches;

static void freeze_pointer(Recorder *r, const LayoutPart *part, const char *object, uint32_t position,
                           Branches *copied) {
    const char *items = *(const char *const *)(object + part->offset);
    const Layout *target = part->target;
    size_t count = 0;
    if (target) part_items(part, object, &count);
    if (part->kind == PART_VEC) {
        AnyVec exact = {NULL, (uint32_t)count, (uint32_t)count};
        memcpy(r->frozen.at + position, &exact, sizeof exact);
        if (!count) return;
    }
    if (!items) return;
    if (self_holds(&r->around->self, items)) {
        set_word(r, position, (uint64_t)(items - r->around->self.start));
        add_fix(r, FIX_SELF, position, 0);
    } else if (is_struct(target, items)) {
        fix_struct(r, (const CType *)items, position);
    } else {
        uint32_t copy = target ? append(r, items, count * target->size, 8) : append(r, items, strlen(items) + 1, 1);
        set_word(r, position, copy);
        add_fix(r, FIX_POINTER, position, 0);
        if (!target || !target->is_plain) VEC_PUSH(r->arena, copied, (Branch){items, (uint32_t)count, position, copy});
    }
}

static void freeze_part(Recorder *r, const LayoutPart *part, const char *object, uint32_t position, Branches *copied) {
    uint64_t value = 0;
    memcpy(&value, object + part->offset, MIN(part->size, sizeof value));
    if (part->kind == PART_STRING || part->kind == PART_NAME || part->kind == PART_POINTER || part->kind == PART_VEC) {
        freeze_pointer(r, part, object, position, copied);
    } else if (value && part->kind == PART_FUNCTION) {
        uint64_t address = r->around->facts->functions.at[value - 1].address;
        memcpy(r->frozen.at + position, &(uint32_t){(uint32_t)(address - r->around->base)}, sizeof(uint32_t));
        fix_address(r, FIX_FUNCTION, position, address);
    } else if (value && (part->kind == PART_ADDRESS || part->kind == PART_ORIGIN)) {
        bool is_origin = part->kind == PART_ORIGIN;
        fix_address(r, is_origin ? FIX_ORIGIN : FIX_ADDRESS, position, value + (is_origin ? r->around->base : 0));
    } else {
        r->is_refused |= value != 0;
    }
}

static void freeze_items(Recorder *r, const Layout *layout, Branch list, unsigned depth) {
    r->is_refused |= depth == DEEPEST;
    for (const LayoutPart *part = layout->parts; !r->is_refused && part < layout->parts + layout->part_count; part++) {
        Branches copied = {0};
        for (uint32_t at = 0; part->kind != PART_BYTES && at < list.count * layout->size; at += layout->size)
            if (part_is_present(part, list.items + at))
                freeze_part(r, part, list.items + at, list.copy + at + part->offset, &copied);
        VEC_EACH (branch, &copied)
            part->target ? freeze_items(r, part->target, *branch, depth + 1)
                         : fix_text(r, branch->items, branch->pointer);
    }
}

void recorder_freeze(Recorder *r, const void *result) {
    const Layout *layout = r->subject->layout;
    freeze_items(r, layout, (Branch){result, 1, .copy = append(r, result, layout->size, 1)}, 0);
}
