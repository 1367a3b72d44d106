#include "types/assertions.h"

enum { LONGEST_NAME = 1024, MANY = UINT32_MAX };

static bool takes_function_name(const Import *callee, uint32_t index) {
    static const struct {
        const char *name;
        uint32_t index;
    } reporters[] = {{"__assert_fail", 3},       {"__assert_perror_fail", 3},     {"g_return_if_fail_warning", 1},
                     {"g_assertion_message", 3}, {"g_assertion_message_expr", 3}, {"g_warn_message", 3}};
    for (size_t i = 0; callee && i < COUNT_OF(reporters); i++)
        if (reporters[i].index == index && strcmp(reporters[i].name, callee->name) == 0) return true;
    return false;
}

/* Some compilers give the whole declaration, as in "char *f(int)". */
static const char *reported_name(Arena *a, const Image *image, const DataUse *use) {
    if (use->kind != DATA_ARGUMENT || !takes_function_name(image_import(image, use->callee), use->size)) return NULL;
    size_t available = 0;
    const char *text = (const char *)image_bytes(image, use->anchor + (uint64_t)use->offset, &available);
    if (!text || !memchr(text, 0, MIN(available, LONGEST_NAME))) return NULL;
    size_t end = strcspn(text, "("), start = end;
    while (start && !strchr(" *&", text[start - 1])) start--;
    return start < end ? arena_string(a, text + start, end - start) : NULL;
}

/* Inlining leaves one name in several functions, and several in one; a name counts only if it is alone in both ways. */
bool assertions_name_functions(Arena *a, const Image *image, Facts *facts, const Summary *summaries) {
    VEC(Declaration) found = {0};
    Map user = {0};
    for (uint32_t i = 0; i < facts->functions.count && facts->functions.at[i].shape; i++)
        VEC_EACH (use, &summaries[i].data_uses) {
            const char *name = reported_name(a, image, use);
            uint32_t earlier = name ? map_get(&user, hash_text(name)) : i + 1;
            if (earlier == i + 1) continue;
            map_put(a, &user, hash_text(name), earlier ? MANY : i + 1);
            if (!earlier) VEC_PUSH(a, &found, (Declaration){facts->functions.at[i].address, name});
        }
    uint32_t kept = 0, before = facts->declared.all.count;
    VEC_EACH (each, &found)
        if (map_get(&user, hash_text(each->name)) != MANY) found.at[kept++] = *each;
    for (uint32_t i = 0; i < kept; i++) {
        uint64_t address = found.at[i].address;
        bool is_alone =
            (!i || found.at[i - 1].address != address) && (i + 1 == kept || found.at[i + 1].address != address);
        if (is_alone && !image_symbol(image, address)) declared_add(a, &facts->declared, found.at[i]);
    }
    return facts->declared.all.count > before;
}
