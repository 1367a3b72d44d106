/* What the file itself says of its data: sections, symbols, jump tables and relocations. */
#include "link/data_layout.h"

enum { LARGEST_AREA = 0x7fff0000, LARGEST_ALIGNMENT = 4096 };

static int compare_areas(const void *x, const void *y) {
    return COMPARE(((const Area *)x)->place, ((const Area *)y)->place);
}

static int compare_regions(const void *left, const void *right) {
    const Region *x = left, *y = right;
    if (x->place != y->place) return COMPARE(x->place, y->place);
    if (x->end != y->end) return COMPARE(y->end, x->end);
    if (x->kind != y->kind) return COMPARE(y->kind, x->kind);
    return x->symbol != y->symbol ? COMPARE(x->symbol, y->symbol) : COMPARE(x->function, y->function);
}

void layout_sort_regions(Layout *l) {
    VEC_SORT(&l->regions, compare_regions);
    uint32_t kept = 0;
    VEC_EACH (region, &l->regions)
        if (!kept || region->place >= l->regions.at[kept - 1].end) l->regions.at[kept++] = *region;
    l->regions.count = kept;
}

const Area *layout_area(const Layout *l, uint64_t place) {
    uint32_t i = FIRST_AT_LEAST(&l->areas, end, place + 1);
    return i < l->areas.count && l->areas.at[i].place <= place ? &l->areas.at[i] : NULL;
}

const Region *layout_region(const Layout *l, uint64_t place) {
    uint32_t i = FIRST_AT_LEAST(&l->regions, end, place + 1);
    return i < l->regions.count && l->regions.at[i].place <= place ? &l->regions.at[i] : NULL;
}

const uint8_t *layout_bytes(const Layout *l, const Area *area, uint64_t place, uint64_t *stored) {
    size_t available = 0;
    const uint8_t *bytes = image_bytes(l->image, area->source + (place - area->place), &available);
    *stored = bytes && place < area->zeroed ? MIN(available, area->zeroed - place) : 0;
    return bytes;
}

static uint32_t usable_alignment(uint64_t alignment) {
    return is_power_of_two(alignment) ? (uint32_t)MIN(alignment, LARGEST_ALIGNMENT) : 16;
}

static void add_area(Layout *l, Area area) {
    if (area.end - area.place > LARGEST_AREA) err_raise(ERR_BUDGET, "a data section is larger than 2 GiB");
    if (area.end > area.place) VEC_PUSH(l->scratch, &l->areas, area);
}

static void add_sections(Layout *l) {
    const Section *previous = NULL;
    VEC_EACH (section, &l->image->sections) {
        uint64_t place = section->address, end = place + section->size;
        Area area = {place, end, end, place, usable_alignment(section->alignment), "data"};
        bool follows_data = previous && previous->role == SECTION_DATA && previous->size &&
                            place - VEC_LAST(&l->areas).end < LARGEST_ALIGNMENT &&
                            end - VEC_LAST(&l->areas).place <= LARGEST_AREA;
        previous = section;
        if (section->role == SECTION_ZEROED && follows_data) {
            /* A pointer just past one, or biased back from the other, may make them one object. */
            Area *joined = &VEC_LAST(&l->areas);
            joined->end = end;
            joined->alignment = MAX(joined->alignment, area.alignment);
            continue;
        }
        if (section->role == SECTION_ZEROED) area.zeroed = place;
        area.is_got = section->role == SECTION_GOT;
        area.is_constant = area.is_got || section->role == SECTION_CONSTANT;
        if (area.is_constant) area.name = "rodata";
        if (area.is_constant || section->role == SECTION_DATA || section->role == SECTION_ZEROED) add_area(l, area);
    }
    const ThreadBlock *block = &l->image->thread_block;
    add_area(l, (Area){THREAD_PLACES, THREAD_PLACES + block->size, THREAD_PLACES + MIN(block->stored, block->size),
                       block->address, usable_alignment(block->alignment), "tls"});
}

/* An address in a code section that is no function is a label, or data in a gap between functions. */
typedef struct {
    uint64_t address;
    Extent before; /* the last block that starts no later, or empty */
    uint64_t next; /* the start of the one after that, or UINT64_MAX */
} CodeAddress;

typedef VEC(CodeAddress) CodeAddressVec;

static void note_code_address(Layout *l, CodeAddressVec *found, uint64_t address) {
    const Section *section = image_section(l->image, address);
    if (section && section->role == SECTION_CODE && !map_get(&l->facts->function_index, address))
        VEC_PUSH(l->scratch, found, (CodeAddress){address, .next = UINT64_MAX});
}

/* Each block tells the nearest address on either side, which passes it on to the others. */
static void find_neighbours(const Layout *l, const CodeAddressVec *sorted) {
    CodeAddress *at = sorted->at;
    VEC_EACH (function, &l->facts->functions)
        for (uint32_t i = 0; function->shape && i < function->shape->blocks.count; i++) {
            const CodeBlock *block = &function->shape->blocks.at[i];
            if (!block->size) continue;
            uint32_t k = FIRST_AT_LEAST(sorted, address, block->address);
            Extent extent = {block->address, block->address + block->size};
            if (k) at[k - 1].next = MIN(at[k - 1].next, extent.place);
            if (k == sorted->count || extent.place < at[k].before.place) continue;
            if (extent.place > at[k].before.place || extent.end > at[k].before.end) at[k].before = extent;
        }
    for (uint32_t k = 1; k < sorted->count; k++)
        if (!at[k].before.end) at[k].before = at[k - 1].before;
    for (uint32_t k = sorted->count - 1; k--;) at[k].next = MIN(at[k].next, at[k + 1].next);
}

static void add_gap(Layout *l, Map *seen, const CodeAddress *in_gap) {
    const Section *section = image_section(l->image, in_gap->address);
    uint64_t place = MAX(in_gap->before.end, section->address),
             end = MIN(section->address + section->size, in_gap->next);
    if (map_get(seen, place) || end - place > LARGEST_AREA) return;
    map_put(l->scratch, seen, place, 1);
    bool is_constant = image_is_constant(l->image, place);
    add_area(l, (Area){place, end, end, place, 32, is_constant ? "rodata" : "data", .is_constant = is_constant});
}

static void add_data_in_code(Layout *l, const Summary *summaries) {
    CodeAddressVec found = {0};
    for (uint32_t i = 0; i < l->facts->functions.count && l->facts->functions.at[i].shape; i++)
        VEC_EACH (use, &summaries[i].data_uses) note_code_address(l, &found, layout_anchor(l, use));
    VEC_EACH (pointer, &l->data->pointers)
        if (pointer->kind != POINTER_DECLINED) note_code_address(l, &found, pointer->anchor);
    VEC_SORT_BY(l->scratch, &found, address);
    if (found.count) find_neighbours(l, &found);
    Map seen = {0};
    VEC_EACH (each, &found) {
        if (each->address == each->before.place && each->before.end) VEC_PUSH(l->scratch, &l->labels, each->address);
        bool has_neighbour = each->before.end || each->next != UINT64_MAX;
        if (each->address >= each->before.end && has_neighbour) add_gap(l, &seen, each);
    }
    VEC_SORT(&l->areas, compare_areas);
}

static void add_pointer(Layout *l, DataPointer pointer) {
    const ThreadBlock *block = &l->image->thread_block;
    if (pointer.place - block->address < block->stored) pointer.place += THREAD_PLACES - block->address;
    const Area *area = layout_area(l, pointer.place);
    if (area && area->end - pointer.place >= l->image->word) VEC_PUSH(l->arena, &l->data->pointers, pointer);
}

static void add_pointers(Layout *l) {
    const AddressFacts *addresses = l->facts->addresses;
    VEC_RESERVE(l->arena, &l->data->pointers, l->image->relocs.count + (addresses ? addresses->words.count : 0));
    VEC_EACH (reloc, &l->image->relocs) {
        PointerKind kind = reloc->kind == RELOC_ADDRESS ? POINTER_ADDRESS
                           : reloc->kind == RELOC_IFUNC ? POINTER_IFUNC
                                                        : POINTER_UNKNOWN;
        DataPointer pointer = {reloc->place, reloc->target, reloc->addend, kind};
        if (!pointer.anchor) pointer = (DataPointer){reloc->place, (uint64_t)reloc->addend, 0, kind};
        add_pointer(l, pointer);
    }
    if (addresses)
        VEC_EACH (word, &addresses->words) add_pointer(l, *word);
    DataPointerVec *pointers = &l->data->pointers;
    VEC_SORT_BY(l->scratch, pointers, place);
    uint32_t kept = 0;
    uint64_t free_from = 0;
    VEC_EACH (pointer, pointers) {
        if (pointer->place < free_from) continue;
        if (pointer->kind != POINTER_DECLINED) free_from = pointer->place + l->image->word;
        pointers->at[kept++] = *pointer;
    }
    pointers->count = kept;
}

static void add_region(Layout *l, Region region) {
    const Area *area = layout_area(l, region.place);
    if (area && region.end > region.place && region.end <= area->end) VEC_PUSH(l->scratch, &l->regions, region);
}

/* The run-time tells modules apart by a word at the start of .data that points to itself. */
static void add_dso_handle(Layout *l) {
    VEC_EACH (pointer, &l->data->pointers) {
        const Area *area = layout_area(l, pointer->place);
        uint64_t expected = area->place + (l->image->kind == IMAGE_LIBRARY ? 0 : l->image->word);
        if (area->is_constant || pointer->place != expected || pointer->anchor != expected || pointer->offset) continue;
        add_region(l, (Region){expected, expected + l->image->word, REGION_DSO_HANDLE});
        return;
    }
}

static void add_regions(Layout *l) {
    if (!l->image->fixed_address) add_dso_handle(l);
    VEC_EACH (symbol, &l->image->symbols) {
        bool is_thread = symbol->kind == SYMBOL_THREAD_DATA, exported = names_is_export(symbol);
        if (symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC) continue;
        uint64_t place = symbol->address + (is_thread ? THREAD_PLACES : 0);
        RegionKind kind = exported && l->image->kind == IMAGE_LIBRARY ? REGION_EXPORT : REGION_SYMBOL;
        add_region(l, (Region){place, place + symbol->size, kind, symbol});
    }
    VEC_EACH (declaration, &l->facts->declared.all) {
        const CType *type = declaration->is_adopted ? declaration->type : NULL;
        if (!type || !type->size || image_symbol(l->image, declaration->address) ||
            image_import(l->image, declaration->address))
            continue;
        Symbol symbol = {arena_format(l->arena, "var_%llx", (unsigned long long)declaration->address), NULL,
                         declaration->address, type->size, SYMBOL_DATA};
        add_region(l,
                   (Region){symbol.address, symbol.address + symbol.size, REGION_SYMBOL, COPY(l->arena, &symbol, 1)});
    }
    VEC_EACH (import, &l->image->imports)
        add_region(l, (Region){import->address, import->address + import->size, REGION_COPY});
    VEC_EACH (function, &l->facts->functions)
        for (uint32_t i = 0; function->shape && i < function->shape->blocks.count; i++) {
            const CodeBlock *block = &function->shape->blocks.at[i];
            if (block->end != END_SWITCH) continue;
            for (uint32_t k = 0; !block->table && k < block->edge_count; k++)
                map_put(l->scratch, &l->goto_targets,
                        function->shape->blocks.at[function->shape->edges.at[block->first_edge + k]].address, 1);
            if (!block->table) continue;
            uint64_t end = block->table + (uint64_t)block->edge_count * block->entry_size;
            add_region(l, (Region){block->table, end, REGION_JUMP_TABLE,
                                   .function = (uint32_t)(function - l->facts->functions.at)});
        }
    layout_sort_regions(l);
}

void layout_find_areas(Layout *l, const Summary *summaries) {
    add_sections(l);
    add_pointers(l);
    add_data_in_code(l, summaries);
    add_regions(l);
}
