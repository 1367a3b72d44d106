#include "load/join.h"

#include "base/bits.h"
#include "base/dictionary.h"
#include "load/format.h"
#include "load/merge.h"

enum { MODULE_ALIGNMENT = 1 << 24, PAGE = 4096, LARGEST_THREAD_BLOCK = 1 << 26 };
#define LAST_I386_END UINT64_C(0xf0000000) /* thread-local data and imports follow */

typedef struct {
    const Image *image;
    bool is_joined;
    uint64_t shift, thread_shift;
    uint32_t module;
} Part;

/* What a name stands for in the joined image. */
typedef struct {
    uint64_t address;
    SymbolKind kind;
    bool is_import;
} Binding;

typedef struct {
    Arena *arena;
    const Libraries *libraries;
    ModuleOptions options;
    Part *parts, *end;
    Image image;
    Dictionary copies;  /* the program's, by name -> index in its imports + 1 */
    Dictionary imports; /* name@version -> index in image.imports + 1 */
    Dictionary wanted_outside;
    uint32_t import_slots;
} Joining;

/* They work only once their own start-up code has run, and their functions' prototypes are known. */
static bool is_c_library(const MappedFile *file) {
    static const char *const names[] = {"libc.", "libm.", "libpthread.", "libdl.", "librt.", "libutil.", "libgcc_s."};
    const char *name = file->image->soname ? file->image->soname : "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(name, names[i], strlen(names[i]))) return true;
    return file->is_interpreter || !strncmp(name, "ld-", 3);
}

static uint64_t end_of(const Image *image) {
    REQUIRE(image->segments.count);
    return VEC_LAST(&image->segments).address + VEC_LAST(&image->segments).size;
}

static void place(Joining *j, Part *part) {
    Image *image = &j->image;
    const Image *own = part->image;

    if (own->word != image->word || own->format != image->format)
        err_raise(ERR_UNSUPPORTED,
                  arena_format(j->arena, "%s and %s are for different machines", image->path, own->path));
    if (part > j->parts && own->kind != IMAGE_LIBRARY)
        err_raise(ERR_UNSUPPORTED,
                  arena_format(j->arena, "%s is an executable, and only the first file may be one", own->path));
    part->shift = part > j->parts ? (uint64_t)align_up((int64_t)end_of(image) + PAGE, MODULE_ALIGNMENT) : 0;
    part->module = image->modules.count;
    if (own->word == 4 && part->shift + end_of(own) > LAST_I386_END)
        err_raise(ERR_UNSUPPORTED, "the program and its libraries do not fit into the addresses of i386");
    VEC_PUSH(j->arena, &image->modules,
             own->word == 4 ? (ImageModule){own->path, part->shift, own->got ? own->got + part->shift : 0}
                            : (ImageModule){own->path});
    uint64_t stored = 0;
    VEC_EACH (segment, &own->segments) {
        if ((stored += segment->stored) > 2 * (uint64_t)own->file_size)
            err_raise(ERR_BUDGET, arena_format(j->arena, "%s maps the same bytes many times over", own->path));
        VEC_PUSH(j->arena, &image->segments, *segment);
        VEC_LAST(&image->segments).address += part->shift;
    }
    VEC_EACH (section, &own->sections) {
        VEC_PUSH(j->arena, &image->sections, *section);
        VEC_LAST(&image->sections).address += part->shift;
        VEC_LAST(&image->sections).module = part->module;
    }
    VEC_EACH (range, &own->unwind) {
        VEC_PUSH(j->arena, &image->unwind, *range);
        VEC_LAST(&image->unwind).address += part->shift;
        if (range->lsda) VEC_LAST(&image->unwind).lsda += part->shift;
    }
}

/* The program's own block stays just below the thread pointer, since its code has the offsets. */
static void join_thread_blocks(Joining *j) {
    ThreadBlock *block = &j->image.thread_block;
    *block = (ThreadBlock){(uint64_t)align_up((int64_t)end_of(&j->image) + PAGE, PAGE), .alignment = 1};
    for (Part *part = j->parts; part < j->end; part++) {
        const ThreadBlock *own = &part->image->thread_block;
        if (!part->is_joined || !own->size) continue;
        part->thread_shift = block->size =
            (uint64_t)align_up((int64_t)(block->size + own->size), (int64_t)own->alignment);
        block->alignment = MAX(block->alignment, own->alignment);
        if (block->size > LARGEST_THREAD_BLOCK || block->alignment > PAGE)
            err_raise(ERR_UNSUPPORTED, "the thread-local data is larger than the limit of 64 MiB");
    }
    block->stored = block->size = (uint64_t)align_up((int64_t)block->size, (int64_t)block->alignment);
    if (!block->size) return;
    uint8_t *bytes = NEW(j->arena, uint8_t, block->size);
    for (Part *part = j->parts; part < j->end; part++) {
        const ThreadBlock *own = &part->image->thread_block;
        size_t available;
        part->thread_shift = block->size - part->thread_shift;
        if (part->is_joined && own->stored)
            memcpy(bytes + part->thread_shift, image_bytes(part->image, own->address, &available), own->stored);
    }
    VEC_PUSH(j->arena, &j->image.segments,
             (Segment){block->address, block->size, bytes, block->size, .access = MAY_READ});
    VEC_PUSH(j->arena, &j->image.sections,
             (Section){".tdata", block->address, block->size, block->alignment, .module = j->image.modules.count - 1});
}

static const Part *definer(const Joining *j, Definition definition) {
    return definition.symbol && j->parts[definition.file].is_joined ? &j->parts[definition.file] : NULL;
}

static uint64_t moved(const Part *part, const Symbol *symbol) {
    return symbol->address + (symbol->kind == SYMBOL_THREAD_DATA ? part->thread_shift : part->shift);
}

static Binding bind(Joining *j, Import wanted) {
    uint32_t copy = dictionary_get(&j->copies, wanted.name);
    if (copy) return (Binding){j->parts->image->imports.at[copy - 1].address, SYMBOL_DATA};
    Definition definition = libraries_bind(j->libraries, wanted.name, wanted.version);
    const Part *part = definer(j, definition);
    if (part) return (Binding){moved(part, definition.symbol), definition.symbol->kind};
    const char *key = arena_format(j->arena, "%s@%s", wanted.name, wanted.version ? wanted.version : "");
    uint32_t index = dictionary_get(&j->imports, key);
    if (!index) {
        wanted.address = import_address(&j->image, j->import_slots++);
        VEC_PUSH(j->arena, &j->image.imports, wanted);
        dictionary_put(j->arena, &j->imports, key, index = j->image.imports.count);
    }
    Import *import = &j->image.imports.at[index - 1];
    import->weak &= wanted.weak;
    import->kind = MAX(import->kind, wanted.kind);
    return (Binding){import->address, import->kind, true};
}

static bool is_thread_local(RelocKind kind) { return kind >= RELOC_TLS_MODULE && kind <= RELOC_TLS_DESCRIPTOR; }

static Reloc bound(Joining *j, const Part *part, Reloc reloc) {
    const Import *import = reloc.target ? image_import(part->image, reloc.target) : NULL;
    bool is_named = (import && !import->size) || reloc.symbol;
    if (!is_named) {
        if (reloc.target) reloc.target += part->shift;
        if (is_thread_local(reloc.kind) && reloc.kind != RELOC_TLS_MODULE) reloc.addend += (int64_t)part->thread_shift;
        return reloc;
    }
    Binding binding = bind(j, import && !import->size ? *import : (Import){reloc.symbol, reloc.version});
    reloc.target = binding.address;
    if (is_thread_local(reloc.kind) && !binding.is_import) {
        reloc.target = 0;
        reloc.addend += (int64_t)binding.address;
    } else if (reloc.kind == RELOC_ADDRESS || reloc.kind == RELOC_IFUNC) {
        reloc.kind = binding.kind == SYMBOL_IFUNC ? RELOC_IFUNC : RELOC_ADDRESS;
    }
    return reloc;
}

static void add_relocs(Joining *j, const Part *part) {
    const Image *own = part->image;
    VEC_EACH (reloc, &own->relocs) {
        Reloc joined = bound(j, part, *reloc);
        uint64_t in_block = reloc->place - own->thread_block.address, offset = 0;
        joined.place = in_block < own->thread_block.stored
                           ? j->image.thread_block.address + part->thread_shift + in_block
                           : reloc->place + part->shift;
        VEC_PUSH(j->arena, &j->image.relocs, joined);
        if (reloc->kind != RELOC_TLS_MODULE || image_reloc(own, reloc->place + own->word)) continue;
        image_read(own, reloc->place + own->word, own->word, &offset);
        VEC_PUSH(j->arena, &j->image.relocs,
                 (Reloc){joined.place + own->word, 0, (int64_t)(offset + part->thread_shift), RELOC_TLS_OFFSET});
    }
}

static void add_symbols(Joining *j, const Part *part) {
    VEC_EACH (own, &part->image->symbols) {
        Symbol symbol = {own->name, .address = moved(part, own), own->size, own->kind};
        bool prevails = own->exported && !dictionary_get(&j->copies, own->name) &&
                        libraries_bind(j->libraries, own->name, NULL).symbol == own;
        bool is_root = j->image.kind == IMAGE_LIBRARY && part == j->parts;
        symbol.exported = prevails && (!j->options.whole_program || is_root || merge_replaces_allocator(own->name) ||
                                       dictionary_get(&j->wanted_outside, own->name));
        symbol.weak = symbol.exported && own->weak;
        if (own->exported && !prevails) symbol.name = arena_format(j->arena, "%s.overridden", own->name);
        VEC_PUSH(j->arena, &j->image.symbols, symbol);
    }
}

/* The zeroed section that holds a copy gets contents, up to the copy's end. */
static uint8_t *make_room(Joining *j, const Import *copy, Map *is_ours) {
    Image *image = &j->image;
    Segment *segment = (Segment *)image_segment(image, copy->address);
    uint64_t end = copy->address + copy->size, stored = segment->stored;
    if (!map_get(is_ours, segment->address)) {
        VEC_EACH (other, &j->parts->image->imports)
            if (other->size && image_segment(image, other->address) == segment)
                stored = MAX(stored, other->address + other->size - segment->address);
        uint8_t *bytes = NEW(j->arena, uint8_t, stored);
        if (segment->stored) memcpy(bytes, segment->bytes, segment->stored);
        segment->bytes = bytes;
        segment->stored = stored;
        map_put(j->arena, is_ours, segment->address, 1);
    }
    Section *section = (Section *)image_section(image, copy->address);
    if (section && section->role == SECTION_ZEROED) {
        Section rest = *section;
        section->role = SECTION_DATA;
        section->size = MIN(section->size, MAX(end, segment->address + segment->stored) - section->address);
        rest.address += section->size;
        rest.size -= section->size;
        VEC_PUSH(j->arena, &image->sections, rest);
        settle_sections(image);
    }
    return (uint8_t *)segment->bytes + (copy->address - segment->address);
}

/* A copy of a joined library's variable becomes the variable itself. */
static void fill_copies(Joining *j) {
    Map is_ours = {0};
    VEC_EACH (copy, &j->parts->image->imports) {
        if (!copy->size) continue;
        Definition definition = libraries_bind(j->libraries, copy->name, copy->version);
        const Part *part = definer(j, definition);
        if (!part) {
            VEC_PUSH(j->arena, &j->image.imports, *copy);
            continue;
        }
        uint64_t original = definition.symbol->address, size = MIN(copy->size, definition.symbol->size);
        size_t available;
        const uint8_t *bytes = image_bytes(part->image, original, &available);
        if (bytes) memcpy(make_room(j, copy, &is_ours), bytes, MIN(size, available));
        for (uint64_t at = 0; at < MIN(size, available); at++) {
            const Reloc *reloc = image_reloc(part->image, original + at);
            if (reloc) VEC_PUSH(j->arena, &j->image.relocs, bound(j, part, *reloc));
            if (reloc) VEC_LAST(&j->image.relocs).place = copy->address + at;
        }
        VEC_PUSH(j->arena, &j->image.symbols,
                 (Symbol){copy->name, .address = copy->address, copy->size, SYMBOL_DATA, !j->options.whole_program});
    }
}

/* A library is initialised before those that need it. */
static void add_entries(Joining *j) {
    for (const Part *part = j->end; part-- > j->parts;)
        for (uint32_t i = 0; part->is_joined && i < part->image->entries.count; i++) {
            EntryPoint entry = part->image->entries.at[i];
            entry.address += part->shift;
            if (entry.kind != ENTRY_START || part == j->parts) VEC_PUSH(j->arena, &j->image.entries, entry);
        }
}

static void leave_out(Joining *j, const Part *part, const MappedFile *file) {
    if (!file->is_interpreter)
        VEC_PUSH(j->arena, &j->image.needed, part->image->soname ? part->image->soname : part->image->path);
    VEC_EACH (import, &part->image->imports) dictionary_put(j->arena, &j->wanted_outside, import->name, 1);
}

/* What holds of the program holds of the whole, except for its lists. */
static Image emptied(const Image *program) {
    Image image = *program;
    image.segments = (__typeof__(image.segments)){0};
    image.sections = (__typeof__(image.sections)){0};
    image.symbols = (__typeof__(image.symbols)){0};
    image.imports = (__typeof__(image.imports)){0};
    image.relocs = (__typeof__(image.relocs)){0};
    image.unwind = (__typeof__(image.unwind)){0};
    image.entries = (__typeof__(image.entries)){0};
    image.needed = (__typeof__(image.needed)){0};
    return image;
}

Image join_linked(Arena *a, const Libraries *libraries, ModuleOptions options) {
    const Image *program = libraries->files.at[0].image;
    Part *parts = NEW(a, Part, libraries->files.count);
    Joining j = {a, libraries, options, parts, parts + libraries->files.count, emptied(program)};
    if (program->format != FORMAT_ELF)
        err_raise(ERR_UNSUPPORTED, "only an ELF program can be joined with its libraries");
    for (uint32_t i = 0; i < libraries->files.count; i++) {
        const MappedFile *file = &libraries->files.at[i];
        parts[i] = (Part){file->image, !i || !options.leaves_c_library || !is_c_library(file)};
        parts[i].is_joined ? place(&j, &parts[i]) : leave_out(&j, &parts[i], file);
    }
    VEC_EACH (name, &libraries->missing) VEC_PUSH(a, &j.image.needed, *name);
    j.image.missing_count = libraries->missing.count;
    join_thread_blocks(&j);
    settle_segments(&j.image);
    settle_sections(&j.image);
    VEC_EACH (import, &program->imports)
        if (import->size) dictionary_put(a, &j.copies, import->name, (uint32_t)(import - program->imports.at) + 1);
    for (const Part *part = parts; part < j.end; part++) {
        if (!part->is_joined) continue;
        add_relocs(&j, part);
        add_symbols(&j, part);
    }
    fill_copies(&j);
    add_entries(&j);
    settle_imports(&j.image);
    settle_symbols(&j.image);
    settle_relocs(&j.image);
    return j.image;
}
