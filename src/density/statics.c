/* Sections and symbols end objects for certain. Elsewhere an object starts where an address is taken, unless the last
 * such address is near enough for the two to be fields of one record. To join two objects only costs precision. */
#include "density/statics.h"

#include "base/sorted.h"
#include "load/reader.h"
#include "shape/lists.h"

enum { RECORD_WORDS = 8 };

typedef struct {
    Arena *arena;
    const Space *space;
    Statics statics;
    uint32_t module;
    const Image *image;
    U64Vec taken;
} Survey;

uint32_t statics_first_pointer(const Statics *statics, Place place) {
    return place ? COUNT_UP_TO(&statics->pointers, place, place - 1) : 0;
}

uint32_t statics_object(const Statics *statics, Place place) {
    uint32_t count = COUNT_UP_TO(&statics->objects, start, place);
    return count && place < statics->objects.at[count - 1].end ? count - 1 : NO_OBJECT;
}

uint32_t statics_pointed_to(const Statics *statics, Place place) {
    for (Place back = 0; place && back <= 1; back++) {
        uint32_t object = statics_object(statics, place - back);
        if (object != NO_OBJECT && !statics->objects.at[object].is_barren) return object;
    }
    return NO_OBJECT;
}

static void add_pointer(Survey *s, uint64_t address, Binding value) {
    Place place = space_place(s->space, s->module, address);
    if (place && (value.place || value.is_unknown))
        VEC_PUSH(s->arena, &s->statics.pointers, (InitialPointer){place, value});
}

static void add_relocation(Survey *s, const Reloc *reloc) {
    if (reloc->kind == RELOC_IFUNC)
        add_pointer(s, reloc->place, (Binding){space_place(s->space, s->module, reloc->target), true});
    if (reloc->kind != RELOC_ADDRESS) return;
    Binding value = space_bind(s->space, s->module, reloc->target);
    if (value.place) {
        uint64_t address = space_address(s->space, value.place) + (uint64_t)reloc->addend;
        value.place = space_place(s->space, place_module(value.place), address);
    }
    add_pointer(s, reloc->place, value);
    add_pointer(s, reloc->place, space_interposer(s->space, s->module, reloc->target));
    VEC_PUSH(s->arena, &s->taken, reloc->target + (uint64_t)reloc->addend);
}

/* At a fixed address, any word that looks like a pointer may be one. */
static void scan_words(Survey *s, const Section *section) {
    unsigned word = s->image->word;
    size_t stored;
    image_bytes(s->image, section->address, &stored);
    for (uint64_t at = -section->address % word; at + word <= MIN(section->size, stored); at += word) {
        uint64_t value;
        if (image_reloc(s->image, section->address + at) ||
            !image_read(s->image, section->address + at, word, &value) || !image_segment(s->image, value))
            continue;
        add_pointer(s, section->address + at, space_bind(s->space, s->module, value));
        if (section->role != SECTION_OTHER) VEC_PUSH(s->arena, &s->taken, value);
    }
}

static bool holds_data(const Section *section) {
    return section->role != SECTION_CODE && section->role != SECTION_STUBS;
}

static void gather_evidence(Survey *s) {
    const Module *module = &s->space->modules.at[s->module];
    VEC_EACH (reloc, &s->image->relocs) add_relocation(s, reloc);
    VEC_EACH (section, &s->image->sections)
        if (s->image->fixed_address && holds_data(section)) scan_words(s, section);
    for (uint32_t i = 0; i < module->shapes.count; i++)
        VEC_EACH (flow, &s->space->functions.at[module->first_function + i].body.flows)
            if (flow->kind == FLOW_OF_ADDRESS) VEC_PUSH(s->arena, &s->taken, (uint64_t)flow->offset);
    list_sort_unique(&s->taken);
}

/* Code may walk the objects of a section that it names itself as one array, whatever the symbols say. */
static bool may_be_walked(const Section *section) { return section && section->name[0] != '.'; }

static U64Vec find_starts(Survey *s) {
    U64Vec starts = {0};
    VEC(const Symbol *) sized = {0};
    uint64_t end = 0;
    VEC_EACH (symbol, &s->image->symbols) {
        if (symbol->kind != SYMBOL_DATA || !symbol->size || symbol->address < end) continue;
        if (may_be_walked(image_section(s->image, symbol->address))) continue;
        end = symbol->address + symbol->size;
        VEC_PUSH(s->arena, &sized, symbol);
        VEC_PUSH(s->arena, &starts, symbol->address);
        VEC_PUSH(s->arena, &starts, end);
    }
    uint32_t next = 0;
    for (uint32_t i = 0; i < s->taken.count; i++) {
        uint64_t address = s->taken.at[i];
        while (next < sized.count && sized.at[next]->address + sized.at[next]->size <= address) next++;
        if (next < sized.count && sized.at[next]->address <= address) continue;
        if (!i || address - s->taken.at[i - 1] >= (uint64_t)RECORD_WORDS * s->image->word)
            VEC_PUSH(s->arena, &starts, address);
    }
    list_sort_unique(&starts);
    return starts;
}

static void add_object(Survey *s, const Section *section, uint64_t start, uint64_t end) {
    StaticObject object = {space_place(s->space, s->module, start), space_place(s->space, s->module, end)};
    if (!object.start || !object.end) return;
    const Segment *segment = image_segment(s->image, start);
    bool is_writable = segment && segment->access & MAY_WRITE;
    object.first_pointer = statics_first_pointer(&s->statics, object.start);
    object.pointer_count = statics_first_pointer(&s->statics, object.end) - object.first_pointer;
    /* The loader fills in its own constants before it protects them. */
    object.is_protected = image_is_constant(s->image, start);
    object.is_constant = !is_writable || (object.is_protected && !s->space->modules.at[s->module].is_loader);
    object.is_barren = !is_writable && !object.pointer_count;
    object.is_got = section->role == SECTION_GOT;
    VEC_PUSH(s->arena, &s->statics.objects, object);
}

/* These tables refer to a word that holds the address, or at a fixed address to the thing itself. To try the four bytes
 * at every offset finds them all, and few others. */
static void scan_exception_table(Survey *s, const Section *section) {
    Statics *statics = &s->statics;
    Reader table = {0};
    table.bytes = image_bytes(s->image, section->address, &table.size);
    for (size_t at = 0; at + 4 <= MIN(table.size, section->size); at++) {
        table.position = at;
        uint64_t number = reader_number(&table, 4);
        Place word = space_place(s->space, s->module, section->address + at + (uint64_t)sign_extend(number, 32));
        const Section *holder = word ? image_section(s->image, space_address(s->space, word)) : NULL;
        for (uint32_t i = holder && holder->role != SECTION_CODE ? statics_first_pointer(statics, word) : UINT32_MAX;
             i < statics->pointers.count && statics->pointers.at[i].place == word; i++)
            VEC_PUSH(s->arena, &statics->unwinding, statics->pointers.at[i].value);
        if (s->image->fixed_address && image_segment(s->image, number))
            VEC_PUSH(s->arena, &statics->unwinding, space_bind(s->space, s->module, number));
    }
}

static int compare_pointers(const void *left, const void *right) {
    const InitialPointer *a = left;
    const InitialPointer *b = right;
    return a->place != b->place ? COMPARE(a->place, b->place) : COMPARE(a->value.place, b->value.place);
}

static void divide_module(Survey *s) {
    uint32_t first = s->statics.pointers.count;
    gather_evidence(s);
    if (s->statics.pointers.count > first)
        qsort(s->statics.pointers.at + first, s->statics.pointers.count - first, sizeof(InitialPointer),
              compare_pointers);
    U64Vec starts = find_starts(s);
    uint32_t next = 0;
    VEC_EACH (section, &s->image->sections) {
        if (!holds_data(section)) continue;
        if (s->space->unwinds && (!strcmp(section->name, ".eh_frame") || !strcmp(section->name, ".gcc_except_table")))
            scan_exception_table(s, section);
        uint64_t start = section->address;
        uint64_t end = start + section->size;
        for (; next < starts.count && starts.at[next] < end; next++) {
            if (starts.at[next] <= start || section->role == SECTION_GOT) continue;
            add_object(s, section, start, starts.at[next]);
            start = starts.at[next];
        }
        add_object(s, section, start, end);
    }
}

Statics statics_find(Arena *a, const Space *space) {
    Survey s = {a, space};
    for (s.module = 0; s.module < space->modules.count; s.module++) {
        s.image = space->modules.at[s.module].image;
        s.taken.count = 0;
        divide_module(&s);
    }
    return s.statics;
}
