/* Copies a result, and all that it leads to, into one block, with a list of the places that depend on where things are.
 */
#include "cache/recorder.h"

enum { DEEPEST = 32 };

static void add_fix(Recorder *r, FixKind kind, uint32_t position, uint32_t which) {
    VEC_PUSH(r->arena, &r->fixes,
             (Fix){position, which, kind, kind == FIX_NAME ? (uint16_t)r->names.entries.at[which].length : 0});
}

static void set_word(Recorder *r, uint32_t position, uint64_t value) {
    memcpy(r->frozen.at + position, &value, sizeof value);
}

static void fix_address(Recorder *r, FixKind kind, uint32_t position, uint64_t address) {
    uint32_t cluster = recorder_cluster(r, address);
    r->is_pinned |= cluster == NO_CLUSTER;
    if (cluster != NO_CLUSTER || kind == FIX_FUNCTION) add_fix(r, kind, position, cluster);
}

static uint32_t append(Recorder *r, const char *bytes, size_t size, uint32_t alignment) {
    while (r->frozen.count % alignment) text_char(&r->frozen, 0);
    text_bytes(&r->frozen, bytes, size);
    return r->frozen.count - (uint32_t)size;
}

static const char *past_literal(const char *text) {
    const char *at = text + 1;
    while (*at && *at != *text && *at != '\n') at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at != 0);
}

/* A function's own structs are named after it. Any other tag must have come with an answer. */
static void fix_other_word(Recorder *r, MadeName word, uint32_t position) {
    uint32_t length, at = names_made_part(r->around, word, 0, &length);
    if (at == word.length) return;
    const char *space = memchr(word.at, ' ', word.length), *tag = space ? space + 1 : NULL;
    const char *own = r->around->facts->functions.at[r->subject->function].name;
    if (tag && !strncmp(tag, own, strlen(own)) && tag[strlen(own)] == '_') {
        uint32_t made = dictionary_get(&r->names, own);
        if (made) add_fix(r, FIX_NAME, position + (uint32_t)(tag - word.at), made - 1);
        return;
    }
    /* It was derived from an address in a way that we cannot repeat. */
    r->is_refused |= tag || dictionary_find(&r->made_parts, word.at + at, length);
    r->is_pinned |= recorder_cluster(r, strtoull(word.at + at, NULL, 16)) != NO_CLUSTER;
}

/* `is_remark` says that it is in a comment of ours, where an address is only told of. */
static void fix_word(Recorder *r, MadeName word, uint32_t position, bool is_remark) {
    uint32_t name = dictionary_find(&r->names, word.at, word.length);
    if (name) {
        add_fix(r, FIX_NAME, position, name - 1);
    } else if (word.at[0] == '0' && word.at[1] == 'x') {
        uint64_t number = strtoull(word.at, NULL, 16);
        if (is_remark) fix_address(r, FIX_HEXADECIMAL, position + 2, number);
    } else {
        fix_other_word(r, word, position);
    }
}

static void fix_text(Recorder *r, const char *text, uint32_t position) {
    static const char warning[] = "/* warning at ";
    for (const char *at = text; *at;) {
        if (*at == '"' || *at == '\'') {
            at = past_literal(at);
        } else if (at[0] == '/' && at[1] == '*' && strstr(at, "*/")) {
            const char *end = strstr(at, "*/");
            bool is_warning = !strncmp(at, warning, strlen(warning));
            for (MadeName word = names_next(at); word.length && word.at < end;
                 word = names_next(word.at + word.length)) {
                if (is_warning) fix_word(r, word, position + (uint32_t)(word.at - text), true);
                /* The user's own words stay as they are, but ours may not. */
                r->is_refused |= !is_warning && dictionary_find(&r->names, word.at, word.length);
            }
            at = end + 2;
        } else if (is_name_character(*at)) {
            MadeName word = names_next(at);
            fix_word(r, word, position + (uint32_t)(at - text), false);
            at += word.length;
        } else {
            at++;
        }
    }
}

static bool freeze_known(Recorder *r, const Layout *layout, const char *items, uint32_t position) {
    if (self_holds(&r->around->self, items)) {
        set_word(r, position, (uint64_t)(items - r->around->self.start));
        add_fix(r, FIX_SELF, position, 0);
        return true;
    }
    const CType *type = layout == &layout_of_CType ? (const CType *)items : NULL;
    if (!type || type->kind != CTYPE_STRUCT || !type->members) return false;
    uint32_t which = 0;
    while (which < r->structs.count && r->structs.at[which] != type) which++;
    r->is_refused |= which == r->structs.count;
    add_fix(r, FIX_STRUCT, position, which);
    return true;
}

static void freeze_parts(Recorder *r, const Layout *layout, const char *object, uint32_t position, unsigned depth);

static void freeze_pointer(Recorder *r, const LayoutPart *part, const char *object, uint32_t position, unsigned depth) {
    const char *items = *(const char *const *)(object + part->offset);
    size_t count = 0;
    if (part->kind != PART_STRING) part_items(part, object, &count);
    if (part->kind == PART_VEC) {
        AnyVec exact = {NULL, (uint32_t)count, (uint32_t)count};
        memcpy(r->frozen.at + position, &exact, sizeof exact);
        if (!count) return;
    }
    if (!items || freeze_known(r, part->target, items, position)) return;
    const Layout *target = part->target;
    uint32_t copy = target ? append(r, items, count * target->size, 8) : append(r, items, strlen(items) + 1, 1);
    set_word(r, position, copy);
    add_fix(r, FIX_POINTER, position, 0);
    if (!target) fix_text(r, items, copy);
    for (uint32_t i = 0; target && !target->is_plain && i < count; i++)
        freeze_parts(r, target, items + (size_t)i * target->size, copy + i * target->size, depth + 1);
}

static void freeze_parts(Recorder *r, const Layout *layout, const char *object, uint32_t position, unsigned depth) {
    r->is_refused |= depth == DEEPEST;
    for (const LayoutPart *part = layout->parts; !r->is_refused && part < layout->parts + layout->part_count; part++) {
        if (part->kind == PART_BYTES || !part_is_present(part, object)) continue;
        uint32_t at = position + part->offset;
        uint64_t value = 0;
        memcpy(&value, object + part->offset, MIN(part->size, sizeof value));
        if (part->kind == PART_STRING || part->kind == PART_POINTER || part->kind == PART_VEC) {
            freeze_pointer(r, part, object, at, depth);
        } else if (value && part->kind == PART_FUNCTION) {
            uint64_t address = r->around->facts->functions.at[value - 1].address;
            memcpy(r->frozen.at + at, &(uint32_t){(uint32_t)(address - r->around->base)}, sizeof(uint32_t));
            fix_address(r, FIX_FUNCTION, at, address);
        } else if (value && (part->kind == PART_ADDRESS || part->kind == PART_ORIGIN)) {
            bool is_origin = part->kind == PART_ORIGIN;
            fix_address(r, is_origin ? FIX_ORIGIN : FIX_ADDRESS, at, value + (is_origin ? r->around->base : 0));
        } else {
            r->is_refused |= value != 0;
        }
    }
}

void recorder_freeze(Recorder *r, const void *result) {
    const Layout *layout = r->subject->layout;
    freeze_parts(r, layout, result, append(r, result, layout->size, 1), 0);
}
