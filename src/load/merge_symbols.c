/* Symbol resolution. As in lld, an archive's members stay on offer after the archive has been passed, so the order of
 * the inputs matters only where several of them define one name. */
#include "load/merge.h"

Global *merge_global(const Merger *m, const char *name) {
    uint32_t index = dictionary_get(&m->global_named, name);
    return index ? &m->globals.at[index - 1] : NULL;
}

/* In ELF, name@@VERSION is what a plain name means. Gives an index + 1. */
static uint32_t intern(Merger *m, ImageFormat format, const char *spelling) {
    const char *version = format == FORMAT_ELF ? strstr(spelling, "@@") : NULL;
    const char *name = version ? arena_string(m->arena, spelling, (size_t)(version - spelling)) : spelling;
    if (!strcmp(name, "__stack_chk_fail_local")) name = "__stack_chk_fail"; /* the C library's static glue for it */
    uint32_t index = dictionary_get(&m->global_named, name);
    if (!index) {
        VEC_PUSH(m->arena, &m->globals, (Global){name});
        dictionary_put(m->arena, &m->global_named, name, index = m->globals.count);
    }
    if (version) dictionary_put(m->arena, &m->global_named, arena_format(m->arena, "%s%s", name, version + 1), index);
    return index;
}

static Global *global_named(Merger *m, ImageFormat format, const char *name) {
    uint32_t index = intern(m, format, name);
    return &m->globals.at[index - 1];
}

static void take_member(Merger *m, uint32_t index) {
    Member *member = &m->members.at[index];
    if (!member->is_taken) VEC_PUSH(m->arena, &m->objects, (Linked){member->file});
    member->is_taken = true;
}

static void want(Merger *m, Global *global) {
    global->is_wanted = true;
    if (global->state == GLOBAL_LAZY) take_member(m, global->object);
}

/* False if the definition stays private to its object. */
static bool define(Merger *m, Global *global, uint32_t object, uint32_t index) {
    const ObjectFile *file = m->objects.at[object].file;
    const ObjectSymbol *symbol = &file->symbols.at[index];
    GlobalState state = symbol->home == HOME_COMMON       ? GLOBAL_COMMON
                        : symbol->binding == BINDING_WEAK ? GLOBAL_WEAK
                                                          : GLOBAL_STRONG;
    if (state == GLOBAL_STRONG && global->state == GLOBAL_STRONG) {
        if (m->takes_all || object == global->object) return false;
        err_raise(ERR_MALFORMED, arena_format(m->arena, "'%.200s' is defined both in %s and in %s", global->name,
                                              m->objects.at[global->object].file->name, file->name));
    }
    if (state == GLOBAL_COMMON) {
        global->size = MAX(global->size, symbol->size);
        global->alignment = MAX(global->alignment, symbol->value);
    }
    if (state <= global->state) return true;
    global->state = state;
    global->object = object;
    global->symbol = index;
    return true;
}

static void choose_groups(Merger *m, uint32_t object) {
    Linked *linked = &m->objects.at[object];
    for (uint32_t i = 0; i < linked->file->sections.count; i++) {
        const ObjectSection *section = &linked->file->sections.at[i];
        uint32_t keeper = section->group ? dictionary_get(&m->groups, section->group) : 0;
        if (section->group && !keeper) dictionary_put(m->arena, &m->groups, section->group, object + 1);
        linked->sections[i].is_discarded = !section->content || (keeper && keeper != object + 1);
    }
}

static void add_object(Merger *m, uint32_t object) {
    const ObjectFile *file = m->objects.at[object].file, *first = m->objects.at[0].file;
    if (file->word != first->word || file->format != first->format)
        err_raise(ERR_UNSUPPORTED,
                  arena_format(m->arena, "%s and %s are for different machines", first->name, file->name));
    PlacedSection *sections = m->objects.at[object].sections = NEW(m->arena, PlacedSection, file->sections.count);
    uint32_t *globals = m->objects.at[object].globals = NEW(m->arena, uint32_t, file->symbols.count);
    choose_groups(m, object);
    for (uint32_t i = 0; i < file->symbols.count; i++) {
        const ObjectSymbol *symbol = &file->symbols.at[i];
        if (symbol->binding == BINDING_LOCAL || !symbol->name[0]) continue;
        globals[i] = intern(m, file->format, symbol->name);
        Global *global = &m->globals.at[globals[i] - 1];
        global->is_hidden |= symbol->is_hidden;
        global->kind = MAX(global->kind, symbol->kind);
        if (symbol->home == HOME_NONE || (symbol->home == HOME_SECTION && sections[symbol->section].is_discarded)) {
            if (symbol->binding == BINDING_GLOBAL) want(m, global);
        } else if (!define(m, global, object, i)) {
            globals[i] = 0;
        }
    }
}

/* Adding an object may take more. */
static void add_taken(Merger *m, uint32_t *added) {
    for (; *added < m->objects.count; ++*added) add_object(m, *added);
}

static bool is_offered(const ObjectSymbol *symbol) { return symbol->binding != BINDING_LOCAL && symbol->home; }

static void offer_member(Merger *m, const ObjectFile *file) {
    uint32_t member = m->members.count;
    VEC_PUSH(m->arena, &m->members, (Member){file});
    VEC_EACH (symbol, &file->symbols) {
        if (!is_offered(symbol)) continue;
        Global *global = global_named(m, file->format, symbol->name);
        bool initialises =
            symbol->home == HOME_SECTION && symbol->binding == BINDING_GLOBAL && symbol->kind != SYMBOL_FUNCTION;
        if (global->state == GLOBAL_COMMON && initialises) take_member(m, member);
        if (global->state != GLOBAL_UNDEFINED) continue;
        global->state = GLOBAL_LAZY;
        global->object = member;
        if (global->is_wanted) take_member(m, member);
    }
}

static void add_library(Merger *m, const Image *library) {
    VEC_PUSH(m->arena, &m->image->needed, library->soname ? library->soname : library->path);
    VEC_EACH (symbol, &library->symbols) {
        if (!symbol->exported || symbol->hidden_version) continue;
        Global *global = global_named(m, library->format, symbol->name);
        if (global->state == GLOBAL_UNDEFINED) global->state = GLOBAL_SHARED;
        global->is_wanted_outside = true; /* the library's own references may be interposed */
    }
    VEC_EACH (import, &library->imports) {
        Global *global = global_named(m, library->format, import->name);
        global->is_wanted_outside = true;
        if (!import->weak) want(m, global);
    }
}

static bool defines(const MergeInput *input, const char *name) {
    VEC_EACH (file, &input->objects)
        VEC_EACH (symbol, &file->symbols)
            if (is_offered(symbol) && !strcmp(symbol->name, name)) return true;
    return false;
}

static bool any_defines(const MergeInput *inputs, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++)
        if (defines(&inputs[i], name)) return true;
    return false;
}

void merge_resolve(Merger *m, const MergeInput *inputs, uint32_t count) {
    bool has_main = m->whole_program && any_defines(inputs, count, "main");
    /* The C library works only once its start-up code has run, and the compiler adds that again with a library of its
     * own. So a program that does not bring its entry point leaves the C library to the compiler too. */
    bool leaves_run_time = has_main && !any_defines(inputs, count, "_start");
    m->takes_all = !has_main;
    for (uint32_t i = 0; i < count; i++) m->takes_all &= inputs[i].is_archive;
    if (has_main) want(m, global_named(m, FORMAT_ELF, "main"));
    uint32_t added = 0;
    for (const MergeInput *input = inputs; input < inputs + count; input++) {
        if (input->library) add_library(m, input->library);
        if (input->is_archive && leaves_run_time && defines(input, "__libc_start_main")) continue;
        VEC_EACH (file, &input->objects) {
            if (input->is_archive && !m->takes_all)
                offer_member(m, file);
            else
                VEC_PUSH(m->arena, &m->objects, (Linked){file});
            add_taken(m, &added);
        }
        add_taken(m, &added);
    }
    if (!m->objects.count) err_raise(ERR_UNSUPPORTED, "the archive holds no object files for x86");
}
