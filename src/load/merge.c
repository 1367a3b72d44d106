/* The order of the link's steps, and what the image is told once every address is known. */
#include "load/merge.h"

#include "load/format.h"

enum { MOST_PRODUCERS = 64, HEADER_ROOM = 4096 };

bool merge_replaces_allocator(const char *name) {
    static const char *const names[] = {"malloc",   "free",    "calloc", "realloc",        "aligned_alloc",
                                        "memalign", "pvalloc", "valloc", "posix_memalign", "malloc_usable_size"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) return true;
    return false;
}

static bool is_exported(const Merger *m, const Global *global) {
    if (!m->whole_program) return true;
    if (global->is_hidden) return false;
    return m->image->kind == IMAGE_LIBRARY || global->is_wanted_outside || merge_replaces_allocator(global->name);
}

static void set_name(const Merger *m, Symbol *symbol, const char *spelling) {
    Arena *a = m->arena;
    const char *at = spelling[0] && m->image->format == FORMAT_ELF ? strchr(spelling + 1, '@') : NULL;
    symbol->name = at ? arena_string(a, spelling, (size_t)(at - spelling)) : spelling;
    symbol->hidden_version = at && at[1] != '@';
    symbol->version = at ? at + 2 - symbol->hidden_version : NULL;
}

static void add_symbol(Merger *m, uint32_t object, uint32_t index) {
    const Linked *linked = &m->objects.at[object];
    const ObjectSymbol *s = &linked->file->symbols.at[index];
    const Global *global = linked->globals[index] ? &m->globals.at[linked->globals[index] - 1] : NULL;
    bool prevails = global && global->state >= GLOBAL_WEAK && global->object == object && global->symbol == index;
    Symbol symbol = {.kind = s->kind, .exported = prevails && is_exported(m, global)};
    symbol.weak = symbol.exported && s->binding == BINDING_WEAK;
    if (s->home == HOME_COMMON && prevails) {
        symbol.address = global->address;
        symbol.size = global->size;
    } else if (s->home == HOME_SECTION && !linked->sections[s->section].is_discarded) {
        const ObjectSection *section = &linked->file->sections.at[s->section];
        if (s->value > section->size || !s->name[0] || !strncmp(s->name, ".L", 2)) return;
        symbol.address = linked->sections[s->section].address + s->value;
        symbol.size = MIN(s->size, section->size - s->value);
        bool is_thread = section->content == CONTENT_THREAD_DATA || section->content == CONTENT_THREAD_ZEROED;
        if (is_thread != (s->kind == SYMBOL_THREAD_DATA)) return;
        if (is_thread) symbol.address -= m->image->thread_block.address;
        /* Assembly often leaves the type out. */
        if (global && !s->kind && content_is_code(section->content) && s->value < section->size)
            symbol.kind = SYMBOL_FUNCTION;
    } else {
        return;
    }
    set_name(m, &symbol, s->name);
    if (global && !prevails) symbol.name = arena_format(m->arena, "%s.overridden", symbol.name);
    VEC_PUSH(m->arena, &m->image->symbols, symbol);
}

typedef struct {
    uint64_t address, size;
    Content content;
} Table;

static int compare_tables(const void *x, const void *y) {
    return COMPARE(((const Table *)x)->address, ((const Table *)y)->address);
}

static void read_entries(Merger *m, const Table *table) {
    Image *image = m->image;
    EntryKind kind = table->content == CONTENT_CONSTRUCTORS ? ENTRY_CONSTRUCTOR : ENTRY_DESTRUCTOR;
    uint64_t function;
    for (uint64_t at = 0; at + image->word <= table->size; at += image->word) {
        bool is_read = image_read(image, table->address + at, image->word, &function);
        const Section *section = is_read ? image_section(image, function) : NULL;
        if (section && section->role == SECTION_CODE) VEC_PUSH(m->arena, &image->entries, (EntryPoint){function, kind});
    }
}

static void read_tables(Merger *m) {
    VEC(Table) tables = {0};
    VEC_EACH (linked, &m->objects)
        for (uint32_t i = 0; i < linked->file->sections.count; i++) {
            const ObjectSection *s = &linked->file->sections.at[i];
            bool is_read = s->content == CONTENT_UNWIND || s->content == CONTENT_FUNCTIONS ||
                           s->content == CONTENT_CONSTRUCTORS || s->content == CONTENT_DESTRUCTORS;
            if (is_read && linked->sections[i].bytes)
                VEC_PUSH(m->arena, &tables, (Table){linked->sections[i].address, s->size, s->content});
        }
    VEC_SORT(&tables, compare_tables);
    VEC_EACH (table, &tables) {
        if (table->content == CONTENT_UNWIND)
            unwind_read_table(m->arena, m->image, table->address, table->size);
        else if (table->content == CONTENT_FUNCTIONS)
            unwind_read_functions(m->arena, m->image, image_reader(m->image, table->address, table->size),
                                  m->image->base);
        else
            read_entries(m, table);
    }
    settle_unwind(m->image);
}

static uint64_t defined_address(const Merger *m, const char *name) {
    const Global *global = merge_global(m, name);
    if (!global || (global->state != GLOBAL_WEAK && global->state != GLOBAL_STRONG)) return 0;
    const Linked *linked = &m->objects.at[global->object];
    const ObjectSymbol *symbol = &linked->file->symbols.at[global->symbol];
    return symbol->home == HOME_SECTION ? linked->sections[symbol->section].address + symbol->value : 0;
}

static void list_modules(Merger *m) {
    Image *image = m->image;
    Dictionary producers = {0};
    VEC_EACH (linked, &m->objects) {
        const char *producer = linked->file->producer;
        linked->module = image->modules.count;
        VEC_PUSH(m->arena, &image->modules, (ImageModule){linked->file->name});
        if (!producer || dictionary_get(&producers, producer) || image->producers.count == MOST_PRODUCERS) continue;
        dictionary_put(m->arena, &producers, producer, 1);
        VEC_PUSH(m->arena, &image->producers, producer);
    }
}

static bool unwinds_as_gcc(const Merger *m) {
    static const char *const personalities[] = {"__gxx_personality_seh0", "__gxx_personality_v0",
                                                "__gcc_personality_seh0", "__gcc_personality_v0",
                                                "rust_eh_personality"};
    for (size_t i = 0; i < COUNT_OF(personalities); i++)
        if (merge_global(m, personalities[i])) return true;
    return false;
}

void merge_objects(Arena *a, const MergeInput *inputs, uint32_t count, bool whole_program, Image *image) {
    Merger m = {a, image, whole_program};
    merge_resolve(&m, inputs, count);
    image->format = m.objects.at[0].file->format;
    image->platform = m.objects.at[0].file->platform;
    image->word = m.objects.at[0].file->word;
    image->from_objects = true;
    image->is_kernel = merge_global(&m, "__this_module");
    list_modules(&m);
    merge_plan_got(&m);
    merge_lay_out(&m);
    if (!image->fixed_address && image->format == FORMAT_ELF) image->base = 0;
    /* Offset 0 stands for nothing in the tables of Windows, where the headers would lie. */
    if (image->format == FORMAT_COFF) image->base -= HEADER_ROOM;
    image->windows.has_mingw_runtime = image->format == FORMAT_COFF && unwinds_as_gcc(&m);
    merge_relocate(&m);

    image->kind = !whole_program ? IMAGE_OBJECT : defined_address(&m, "main") ? IMAGE_EXECUTABLE : IMAGE_LIBRARY;
    /* Objects do not say which libraries they need, and this part of the C library is not linked by default. */
    if (whole_program && image->format == FORMAT_ELF) VEC_PUSH(a, &image->needed, "libm.so.6");
    for (uint32_t object = 0; object < m.objects.count; object++)
        for (uint32_t i = 0; i < m.objects.at[object].file->symbols.count; i++) add_symbol(&m, object, i);
    settle_symbols(image);
    uint64_t start = defined_address(&m, "_start");
    if (start) VEC_PUSH(a, &image->entries, (EntryPoint){start, ENTRY_START});
    read_tables(&m);
}
