/* Strings and imports, each with the functions that use it. */
#include "api/handle.h"
#include "base/utf16.h"

enum { SHORTEST_STRING = 4, LONGEST_LOOK = 1 << 16 };

typedef struct {
    uint64_t address;
    const DecantFunction *function;
    bool is_pointer; /* the address itself is used, and not just some bytes that are there */
} Use;

typedef VEC(Use) UseVec;

typedef struct {
    Decant *decant;
    UseVec uses; /* by address */
    VEC(DecantString) strings;
    VEC(DecantImport) imports;
} Request;

static int compare_uses(const void *left, const void *right) {
    return COMPARE(((const Use *)left)->address, ((const Use *)right)->address);
}

static void add_data_use(Request *r, const DecantFunction *function, const DataUse *use) {
    Arena *a = &r->decant->scratch;
    const Image *image = &r->decant->whole.image;
    uint64_t address = use->anchor + (uint64_t)use->offset;
    bool direct = use->kind == DATA_LOADED || use->kind == DATA_STORED;
    VEC_PUSH(a, &r->uses, (Use){address, function, !direct && use->kind != DATA_INDEXED});
    /* Loading a pointer that the file initialises uses what it points to. */
    uint64_t pointer;
    bool may_be_pointer = use->kind == DATA_LOADED && use->size == image->word && !use->is_float &&
                          (image->fixed_address || image_reloc(image, address));
    if (may_be_pointer && image_read(image, address, image->word, &pointer))
        VEC_PUSH(a, &r->uses, (Use){pointer, function, true});
}

static void gather_uses(Request *r) {
    const Program *p = handle_whole(r->decant, DEPTH_LINKED);
    const DecantFunction *function = functions_list(r->decant)->at;
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        if (p->shapes.at[i].role == ROLE_STUB) continue;
        VEC_EACH (callee, &p->shapes.at[i].callees) VEC_PUSH(&r->decant->scratch, &r->uses, (Use){*callee, function});
        VEC_EACH (use, &p->summaries[i].data_uses)
            if (use->anchor) add_data_use(r, function, use);
        function++;
    }
    VEC_SORT(&r->uses, compare_uses);
}

/* Takes the uses of `size` bytes at `address` from the front of `rest`. Ask in the order of the addresses. */
static UseVec take_uses(UseVec *rest, uint64_t address, uint64_t size) {
    for (; rest->count && rest->at->address < address; rest->count--) rest->at++;
    UseVec taken = {rest->at};
    for (; rest->count && rest->at->address - address < size; rest->count--, taken.count++) rest->at++;
    return taken;
}

static int compare_users(const void *left, const void *right) {
    return COMPARE(((const Use *)left)->function, ((const Use *)right)->function);
}

static DecantUsers users_of(Arena *a, UseVec uses) {
    VEC_SORT(&uses, compare_users);
    VEC(const DecantFunction *) users = {0};
    VEC_EACH (use, &uses)
        if (!users.count || VEC_LAST(&users) != use->function) VEC_PUSH(a, &users, use->function);
    return (DecantUsers){users.at, users.count};
}

static size_t text_run(const char *bytes, size_t available) {
    size_t length = 0;
    while (length < available) {
        char c = bytes[length];
        size_t step = c == '\t' || c == '\n' || c == '\r' || c == '\033'
                          ? 1
                          : decant_printable(bytes + length, available - length);
        if (!step) break;
        length += step;
    }
    return length;
}

static bool holds_strings(const Section *section) {
    return section && (section->role == SECTION_CONSTANT || section->role == SECTION_DATA);
}

size_t string_length_at(const Image *image, uint64_t address) {
    size_t available;
    const char *bytes = (const char *)image_bytes(image, address, &available);
    if (!bytes || !holds_strings(image_section(image, address)) || image_reloc(image, address)) return 0;
    size_t length = text_run(bytes, MIN(available, LONGEST_LOOK));
    return length < available && (length == LONGEST_LOOK || !bytes[length]) ? length : 0;
}

static bool is_pointed_to(UseVec uses, uint64_t address) {
    VEC_EACH (use, &uses)
        if (use->address == address && use->is_pointer) return true;
    return false;
}

/* Gives how many bytes of wide text start at `address`; they are listed if they are a string. */
static size_t scan_wide(Request *r, const uint8_t *bytes, size_t size, uint64_t address) {
    Program *p = &r->decant->whole;
    bool may_be_wide = p->image.platform == PLATFORM_WINDOWS && address % 2 == 0 && !image_reloc(&p->image, address);
    size_t count = may_be_wide ? utf16_text_length(bytes, size / 2) : 0;
    if (count < 2) return 0;
    UseVec uses = take_uses(&r->uses, address, 2 * count);
    if (count < size / 2 && !utf16_unit(bytes, count) && (count >= SHORTEST_STRING || is_pointed_to(uses, address)))
        VEC_PUSH(&p->arena, &r->strings,
                 (DecantString){address, utf16_to_utf8(&p->arena, bytes, count), users_of(&p->arena, uses), true});
    return 2 * count;
}

static void scan_section(Request *r, const Section *section) {
    Program *p = &r->decant->whole;
    size_t size;
    const char *bytes = (const char *)image_bytes(&p->image, section->address, &size);
    size = MIN(size, section->size);
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        length = text_run(bytes + at, size - at);
        uint64_t address = section->address + at;
        size_t wide = length < 2 ? scan_wide(r, (const uint8_t *)bytes + at, size - at, address) : 0;
        if (wide) {
            length = wide - 1;
            continue;
        }
        if (!length || at + length == size || bytes[at + length] || image_reloc(&p->image, address)) continue;
        UseVec uses = take_uses(&r->uses, address, length);
        if (length >= SHORTEST_STRING || is_pointed_to(uses, address))
            VEC_PUSH(&p->arena, &r->strings, (DecantString){address, bytes + at, users_of(&p->arena, uses)});
    }
}

static void list_strings(void *request) {
    Request *r = request;
    gather_uses(r);
    VEC_EACH (section, &r->decant->whole.image.sections)
        if (holds_strings(section)) scan_section(r, section);
}

DecantStatus decant_strings(Decant *decant, const DecantString **strings, size_t *count) {
    Request r = {decant};
    DecantStatus status = handle_call(decant, list_strings, &r);
    *strings = r.strings.at;
    *count = r.strings.count;
    return status;
}

static int compare_imports(const void *left, const void *right) {
    const DecantImport *a = left;
    const DecantImport *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->version ? a->version : "", b->version ? b->version : "");
}

static void list_imports(void *request) {
    static const char *const kinds[] = {
        [SYMBOL_UNKNOWN] = "unknown", [SYMBOL_FUNCTION] = "function",       [SYMBOL_IFUNC] = "function",
        [SYMBOL_DATA] = "data",       [SYMBOL_THREAD_DATA] = "thread-data",
    };
    Request *r = request;
    Program *p = &r->decant->whole;
    gather_uses(r);
    VEC_EACH (import, &p->image.imports) {
        if (p->image.format == FORMAT_PE && import->address == p->image.base) continue; /* the file's own headers */
        DecantUsers users = users_of(&p->arena, take_uses(&r->uses, import->address, MAX(import->size, 1)));
        VEC_PUSH(
            &p->arena, &r->imports,
            (DecantImport){import->name, import->version, import->library, kinds[import->kind], import->weak, users});
    }
    VEC_SORT(&r->imports, compare_imports);
}

DecantStatus decant_imports(Decant *decant, const DecantImport **imports, size_t *count) {
    Request r = {decant};
    DecantStatus status = handle_call(decant, list_imports, &r);
    *imports = r.imports.at;
    *count = r.imports.count;
    return status;
}
