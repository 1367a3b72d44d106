/* The tables that MinGW's start-up code reads. No directory points to them, so they are found by what they hold. */
#include "load/pe_file.h"

enum { MOST_CONSTRUCTORS = 1 << 16, PSEUDO_ROW = 12, CODE_TAIL = 1 << 16, JUMP_OPCODE = 0xe9, FUNCTION_ROOM = 16 };

/* Passes over -1, pointers to code and 0, and gives how many pointers there were, or -1 if that is not what is there.
 */
static int64_t skip_list(const PeFile *f, Reader *r) {
    unsigned word = f->image->word;
    if (reader_number(r, word) != bits_mask(8 * word)) return -1;
    for (int64_t count = 0; count < MOST_CONSTRUCTORS; count++) {
        uint64_t pointer = reader_number(r, word);
        if (r->bad || (pointer && !pe_is_code(f, pointer))) break;
        if (!pointer) return count;
    }
    return -1;
}

/* __CTOR_LIST__ and __DTOR_LIST__ lie side by side. Constructors run from the last to the first, and so do destructors
 * in the order of image.h. GCC's own constructor, which registers the unwind tables, is one jump, and runs first. */
static bool read_lists(PeFile *f, uint64_t address) {
    unsigned word = f->image->word;
    Reader r = pe_bytes(f, address, UINT64_MAX), lists = r;
    int64_t constructors = skip_list(f, &r), destructors = constructors < 0 ? -1 : skip_list(f, &r);
    if (!pe_spend(f, r.position) || destructors < 0 || (!constructors && !pe_is_code(f, address))) return false;
    for (int64_t i = constructors; i > 0; i--) {
        uint64_t function = reader_field(lists, (uint64_t)i * word, word);
        bool is_gccs = i == constructors && reader_field(pe_bytes(f, function, 1), 0, 1) == JUMP_OPCODE &&
                       address - function <= FUNCTION_ROOM;
        pe_add_entry(f, function, is_gccs ? ENTRY_INIT : ENTRY_CONSTRUCTOR);
    }
    for (int64_t i = destructors; i > 0; i--)
        pe_add_entry(f, reader_field(lists, (uint64_t)(constructors + 2 + i) * word, word), ENTRY_DESTRUCTOR);
    pe_claim(f, ".ctors", address, r.position, SECTION_OTHER);
    f->image->windows.has_mingw_runtime = true;
    return true;
}

static void find_lists(PeFile *f, const Section *section) {
    unsigned word = f->image->word;
    Reader r = pe_bytes(f, section->address, section->size);
    uint64_t from = section->role == SECTION_CODE && r.size > CODE_TAIL ? (r.size - CODE_TAIL) & -(uint64_t)word : 0;
    for (uint64_t at = from; at + word <= r.size; at += word)
        if (r.bytes[at] == UINT8_MAX && read_lists(f, section->address + at)) return;
}

/* A word that is to point into another library's variable holds the address of the import's slot, until the start-up
 * code corrects it. Each row gives the slot, the word and its bits. */
static void read_pseudo_relocations(PeFile *f, uint64_t address) {
    Image *image = f->image;
    Reader r = pe_bytes(f, address + PSEUDO_ROW, UINT64_MAX);
    uint64_t size = 0;
    for (;; size += PSEUDO_ROW) {
        uint64_t slot = f->base + reader_number(&r, 4), place = f->base + reader_number(&r, 4),
                 bits = reader_number(&r, 4);
        const Reloc *bound = image_reloc(image, slot);
        Import *import = bound ? (Import *)image_import(image, bound->target) : NULL;
        if (r.bad || !import || import->size || !pe_spend(f, PSEUDO_ROW)) break;
        Reloc *word = (Reloc *)image_reloc(image, place);
        if (!word || bits != 8 * (uint64_t)image->word || word->kind != RELOC_ADDRESS) continue;
        *word = (Reloc){place, import->address, (int64_t)(word->target - slot), RELOC_ADDRESS};
        import->kind = SYMBOL_DATA;
    }
    if (size) pe_claim(f, ".pseudo", address, PSEUDO_ROW + size, SECTION_OTHER);
}

static void find_pseudo_relocations(PeFile *f, const Section *section) {
    static const uint8_t header[PSEUDO_ROW] = {[8] = 1};
    Reader r = pe_bytes(f, section->address, section->size);
    for (uint64_t at = 0; at + PSEUDO_ROW <= r.size; at += 4)
        if (!memcmp(r.bytes + at, header, PSEUDO_ROW)) read_pseudo_relocations(f, section->address + at);
}

/* x86-64 code reaches other files' variables through pointers that the linker gathers, one in every 16 bytes, just
 * before the compiler's name. They are a GOT in all but name. */
static void find_pointer_table(PeFile *f, const Section *section) {
    enum { ROW = 16 };
    Reader r = pe_bytes(f, section->address, section->size);
    const uint8_t *name = r.size ? memmem(r.bytes, r.size, "GCC: (", strlen("GCC: (")) : NULL;
    uint64_t end = name ? (uint64_t)(name - r.bytes) : 0, start = end;
    while (start >= ROW && image_reloc(f->image, section->address + start - ROW) &&
           !reader_field(r, start - ROW / 2, 8))
        start -= ROW;
    pe_claim(f, ".refptr", section->address + start, end - start, SECTION_GOT);
}

void pe_read_mingw_tables(PeFile *f) {
    Image *image = f->image;
    VEC_EACH (section, &image->sections) {
        bool may_hold = !strcmp(section->name, ".text") || !strcmp(section->name, ".rdata");
        if (may_hold && !image->windows.has_mingw_runtime &&
            pe_spend(f, pe_bytes(f, section->address, section->size).size))
            find_lists(f, section);
    }
    VEC_EACH (section, &image->sections) {
        if (!image->windows.has_mingw_runtime || section->role != SECTION_CONSTANT ||
            !pe_spend(f, pe_bytes(f, section->address, section->size).size))
            continue;
        find_pseudo_relocations(f, section);
        if (image->word == 8) find_pointer_table(f, section);
    }
}
