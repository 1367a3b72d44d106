/* Names for the type information and virtual tables of a stripped C++ program, from the class names that the former
 * holds. The layouts are those of the Itanium C++ ABI, sections 2.5 and 2.9, and of Microsoft's rttidata.h. */
#include "base/map.h"
#include "load/format.h"

enum { LONGEST_NAME = 4096, MOST_BASES = 1024 };

typedef enum { NO_CLASS, WITHOUT_BASES, WITH_ONE_BASE, WITH_BASES } ClassKind;

typedef struct {
    uint64_t place, target;
} Link;

typedef struct {
    Arena *arena;
    Image *image;

    VEC(Symbol) symbols; /* the new ones; the image's must stay sorted meanwhile */
    Map type_infos;      /* address -> index in `symbols` + 1 */
    size_t name_budget;  /* many records may share one long name */
} Search;

static uint64_t word_at(const Image *image, uint64_t address) {
    uint64_t value;
    return image_read(image, address, image->word, &value) ? value : 0;
}

static bool holds_tables(const Section *section) {
    return section && (section->role == SECTION_CONSTANT || section->role == SECTION_DATA);
}

/* Visits the words of data that point into the image. */
static void each_link(Search *s, void (*visit)(Search *s, const Link *link)) {
    const Image *image = s->image;
    if (!image_hides_addresses(image)) {
        VEC_EACH (reloc, &image->relocs)
            if (reloc->kind == RELOC_ADDRESS && holds_tables(image_section(image, reloc->place)))
                visit(s, &(Link){reloc->place, reloc->target + (uint64_t)reloc->addend});
        return;
    }
    uint64_t budget = image->file_size / image->word;
    VEC_EACH (section, &image->sections)
        for (uint64_t at = -section->address % image->word; holds_tables(section) && at < section->size && budget;
             at += image->word, budget--) {
            uint64_t target = word_at(image, section->address + at);
            if (target && target - image->base <= UINT32_MAX) visit(s, &(Link){section->address + at, target});
        }
}

/* The mangled name in the type information at `address`, or NULL. A star marks a class as local to its file. */
static const char *class_name(const Image *image, uint64_t address) {
    size_t available;
    const char *name = (const char *)image_bytes(image, word_at(image, address + image->word), &available);
    return name && memchr(name, 0, MIN(available, LONGEST_NAME)) ? name + (*name == '*') : NULL;
}

/* Type information is itself an object, of one of three classes of the run-time, imported or linked in. */
static ClassKind kind_with_table(const Image *image, uint64_t table) {
    static const char *const names[] = {[WITHOUT_BASES] = "N10__cxxabiv117__class_type_infoE",
                                        [WITH_ONE_BASE] = "N10__cxxabiv120__si_class_type_infoE",
                                        [WITH_BASES] = "N10__cxxabiv121__vmi_class_type_infoE"};
    const Import *import = image_import(image, table - (uint64_t)2 * image->word);
    const char *name = !import                             ? class_name(image, word_at(image, table - image->word))
                       : !strncmp(import->name, "_ZTV", 4) ? import->name + 4
                                                           : NULL;
    for (ClassKind kind = WITHOUT_BASES; name && kind <= WITH_BASES; kind++)
        if (!strcmp(name, names[kind])) return kind;
    return NO_CLASS;
}

static bool add_symbol(Search *s, const char *prefix, const char *name, const char *suffix, uint64_t address,
                       uint64_t size) {
    if (!name || !*name || strlen(name) > s->name_budget) return false;
    s->name_budget -= strlen(name);
    VEC_PUSH(s->arena, &s->symbols,
             (Symbol){arena_format(s->arena, "%s%s%s", prefix, name, suffix), NULL, address, size, SYMBOL_DATA});
    return true;
}

static void add_type_info(Search *s, const Link *link) {
    const Image *image = s->image;
    ClassKind kind = kind_with_table(image, link->target);
    if (!kind) return;
    uint64_t pair = (uint64_t)2 * image->word, size = pair + (kind == WITH_ONE_BASE ? image->word : 0), bases = 0;
    if (kind == WITH_BASES && image_read(image, link->place + pair + 4, 4, &bases)) size += 8 + bases * pair;
    const Section *section = image_section(image, link->place);
    if (bases > MOST_BASES || size > section->size - (link->place - section->address)) return;
    if (add_symbol(s, "_ZTI", class_name(image, link->place), "", link->place, size))
        map_put(s->arena, &s->type_infos, link->place, s->symbols.count);
}

/* Objects point just past the offset to their top, which is 0 in a primary table, and their type information. The
 * name goes there and has no size, since nothing says where a table ends. */
static void add_virtual_table(Search *s, const Link *link) {
    const Image *image = s->image;
    if (!map_get(&s->type_infos, link->target) || word_at(image, link->place - image->word)) return;
    uint64_t first = word_at(image, link->place + image->word);
    const Section *section = image_section(image, first);
    bool is_function =
        section ? section->role == SECTION_CODE || section->role == SECTION_STUBS : image_import(image, first) != NULL;
    /* An abstract class has no destructors to put there. */
    if ((is_function || !first) && !image_symbol(image, link->place - image->word))
        add_symbol(s, "_ZTV", class_name(image, link->target), "", link->place + image->word, 0);
}

static const char descriptor_mark[] = ".?A";

/* A descriptor is a pointer to its own virtual table, a zero, and the name. Gives that from its ?A on, or NULL. */
static const char *descriptor_name(const Image *image, uint64_t address) {
    size_t available;
    const char *name = (const char *)image_bytes(image, address + (uint64_t)2 * image->word, &available);
    bool is_name = name && available > sizeof descriptor_mark &&
                   !strncmp(name, descriptor_mark, strlen(descriptor_mark)) && name[strlen(descriptor_mark)] &&
                   memchr(name, 0, MIN(available, LONGEST_NAME));
    return is_name && !word_at(image, address + image->word) ? name + 1 : NULL;
}

static void add_descriptor(Search *s, const Link *link) {
    const char *name = descriptor_name(s->image, link->place);
    if (name) add_symbol(s, "??_R0", name, "@8", link->place, 0);
}

/* The word before a virtual table points to a record that locates the whole object, and names its descriptor. */
static void add_microsoft_table(Search *s, const Link *link) {
    enum { DESCRIPTOR_FIELD = 12 };
    const Image *image = s->image;
    uint64_t signature, descriptor;
    if (!holds_tables(image_section(image, link->target)) || !image_read(image, link->target, 4, &signature) ||
        signature != (image->word == 8) || !image_read(image, link->target + DESCRIPTOR_FIELD, 4, &descriptor))
        return;
    const char *name = descriptor_name(image, descriptor + (image->word == 8 ? image->base : 0));
    const Section *first = name ? image_section(image, word_at(image, link->place + image->word)) : NULL;
    if (first && first->role == SECTION_CODE)
        add_symbol(s, "??_7", name + strlen("?AV"), "6B@", link->place + image->word, 0);
}

static void add_microsoft_names(Search *s, const Link *link) {
    add_descriptor(s, link);
    add_microsoft_table(s, link);
}

static bool mentions(const Image *image, const char *text) {
    return memmem(image->file, image->file_size, text, strlen(text));
}

void classes_name_tables(Arena *a, Image *image) {
    if (!image->stripped) return;
    bool is_microsofts = image->format == FORMAT_PE && mentions(image, descriptor_mark);
    if (!is_microsofts && !mentions(image, "N10__cxxabiv1")) return;
    Search s = {a, image, .name_budget = 2 * image->file_size};
    each_link(&s, add_type_info);
    if (s.type_infos.count) each_link(&s, add_virtual_table);
    if (is_microsofts) each_link(&s, add_microsoft_names);
    VEC_EACH (symbol, &s.symbols) VEC_PUSH(a, &image->symbols, *symbol);
    settle_symbols(image);
}
