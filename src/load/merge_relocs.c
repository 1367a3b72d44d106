/* Fills in each relocated field, and tells the image of those that hold an address. */
#include "base/bits.h"
#include "load/format.h"
#include "load/merge.h"

enum { RESERVED_SLOTS = 3, LARGEST_IMPORT = 1 << 20 };

/* What a symbol of some object stands for. */
typedef struct {
    uint64_t address, size;
    uint64_t section, section_size; /* where it has one */
    bool is_import, is_absolute, is_ifunc;
    bool is_section; /* so the addend says which object is meant */
} Target;

static Global *global_of(const Merger *m, uint32_t object, uint32_t symbol) {
    uint32_t index = m->objects.at[object].globals[symbol];
    return index ? &m->globals.at[index - 1] : NULL;
}

static Target target_of(const Merger *m, uint32_t object, uint32_t index) {
    const Global *global = global_of(m, object, index);
    if (global && (global->state < GLOBAL_WEAK || global->state == GLOBAL_COMMON))
        return (Target){global->address, global->size, .is_import = global->is_import};
    const Linked *linked = &m->objects.at[global ? global->object : object];
    const ObjectSymbol *symbol = &linked->file->symbols.at[global ? global->symbol : index];
    if (symbol->home != HOME_SECTION) return (Target){symbol->value, symbol->size, .is_absolute = true};
    const PlacedSection *placed = &linked->sections[symbol->section];
    if (placed->is_discarded) return (Target){.is_absolute = true};
    return (Target){placed->address + symbol->value,
                    symbol->size,
                    placed->address,
                    linked->file->sections.at[symbol->section].size,
                    .is_ifunc = symbol->kind == SYMBOL_IFUNC,
                    .is_section = !symbol->name[0]};
}

static uint64_t entry_key(const Merger *m, uint32_t object, uint32_t symbol, FieldValue value) {
    uint64_t global = m->objects.at[object].globals[symbol];
    return (value == FIELD_BLOCK_PAIR ? 0 : global ? global : (uint64_t)(object + 1) << 32 | symbol) << 4 | value;
}

static const GotEntry *entry_for(const Merger *m, uint32_t object, uint32_t symbol, FieldValue value) {
    uint32_t index = map_get(&m->got_entry_for, entry_key(m, object, symbol, value));
    REQUIRE(index);
    return &m->got_entries.at[index - 1];
}

/* An ifunc is called through a stub, whose slot has FIELD_CALLEE, and that stub is its address. */
static void want_entry(Merger *m, uint32_t object, uint32_t symbol, FieldValue value) {
    if (map_get(&m->got_entry_for, entry_key(m, object, symbol, value))) return;
    VEC_PUSH(m->arena, &m->got_entries,
             (GotEntry){value, object, symbol, m->got_size, value == FIELD_CALLEE ? ++m->stub_count : 0});
    map_put(m->arena, &m->got_entry_for, entry_key(m, object, symbol, value), m->got_entries.count);
    m->got_size += (value >= FIELD_VARIABLE_PAIR ? 2 : 1) * m->image->word;
}

static void plan(Merger *m, uint32_t object, uint32_t index, const ObjectReloc *reloc) {
    const ObjectSection *section = &m->objects.at[object].file->sections.at[index];
    Global *global = global_of(m, object, reloc->symbol);
    Target target = target_of(m, object, reloc->symbol);

    if (target.is_ifunc) want_entry(m, object, reloc->symbol, FIELD_CALLEE);
    if (reloc->value >= FIELD_SLOT) want_entry(m, object, reloc->symbol, reloc->value);
    bool is_address = reloc->value <= FIELD_CALLEE || reloc->value >= FIELD_SLOT;
    if (content_is_code(section->content) && is_address && reloc->base == FROM_ZERO && !target.is_absolute)
        m->image->fixed_address = true;
    if (!global || global->state >= GLOBAL_WEAK) return;
    global->is_used |= section->content != CONTENT_TABLE;
    if (reloc->value == FIELD_CALLEE && !global->kind) global->kind = SYMBOL_FUNCTION;
    /* Nothing but the number says which import an offset from the GOT is for, so the import has to hold it. */
    if (reloc->value == FIELD_ADDRESS && reloc->base == FROM_GOT && reloc->addend > 0)
        global->size = MAX(global->size, MIN((uint64_t)reloc->addend, LARGEST_IMPORT) + IMPORT_SPACING);
}

typedef void RelocVisitor(Merger *m, uint32_t object, uint32_t section, const ObjectReloc *reloc);

static void visit_relocs(Merger *m, RelocVisitor *visit) {
    for (uint32_t object = 0; object < m->objects.count; object++) {
        const Linked *linked = &m->objects.at[object];
        for (uint32_t i = 0; i < linked->file->sections.count; i++)
            if (!linked->sections[i].is_discarded)
                VEC_EACH (reloc, &linked->file->sections.at[i].relocs) visit(m, object, i, reloc);
    }
}

void merge_plan_got(Merger *m) {
    m->got_size = RESERVED_SLOTS * m->image->word;
    visit_relocs(m, plan);
}

static uint64_t stub_address(const Merger *m, const GotEntry *entry) {
    return m->stubs + (uint64_t)(entry->stub - 1) * STUB_SIZE;
}

static Target reachable_target(const Merger *m, uint32_t object, uint32_t symbol) {
    Target target = target_of(m, object, symbol);
    return target.is_ifunc ? (Target){stub_address(m, entry_for(m, object, symbol, FIELD_CALLEE))} : target;
}

static void add_reloc(Merger *m, uint64_t place, uint64_t target, uint64_t addend, RelocKind kind) {
    VEC_PUSH(m->arena, &m->image->relocs, (Reloc){place, target, (int64_t)addend, kind});
}

static void fill_stub(Merger *m, const GotEntry *entry, uint64_t slot) {
    enum { JUMP_LENGTH = 6 };
    uint64_t stub = stub_address(m, entry), operand = m->image->word == 8 ? slot - stub - JUMP_LENGTH : slot;
    uint8_t *code = memset(merge_bytes(m, stub), 0xcc, STUB_SIZE);
    code[0] = 0xff;
    code[1] = 0x25;
    memcpy(code + 2, &operand, 4);
    add_reloc(m, slot, target_of(m, entry->object, entry->symbol).address, 0, RELOC_IFUNC);
}

static void fill_entry(Merger *m, const GotEntry *entry) {
    const Image *image = m->image;
    uint64_t slot = image->got + entry->offset;
    Target target = reachable_target(m, entry->object, entry->symbol);
    uint64_t import = target.is_import ? target.address : 0;
    uint64_t offset = import ? 0 : target.address - image->thread_block.address;
    switch (entry->value) {
    case FIELD_CALLEE: fill_stub(m, entry, slot); break;
    case FIELD_THREAD_SLOT: add_reloc(m, slot, import, offset, RELOC_TLS_THREAD); break;
    case FIELD_BLOCK_PAIR: add_reloc(m, slot, 0, 0, RELOC_TLS_MODULE); break;
    case FIELD_DESCRIPTOR_PAIR: add_reloc(m, slot, import, offset, RELOC_TLS_DESCRIPTOR); break;
    case FIELD_VARIABLE_PAIR:
        add_reloc(m, slot, import, 0, RELOC_TLS_MODULE);
        add_reloc(m, slot + image->word, import, offset, RELOC_TLS_OFFSET);
        break;
    default:
        memcpy(merge_bytes(m, slot), &target.address, image->word);
        if (!target.is_absolute && target.address) add_reloc(m, slot, target.address, 0, RELOC_ADDRESS);
    }
}

/* An address inside the object that symbol + addend is for. Just outside a section, the data layout knows best. */
static uint64_t anchor_of(const Target *target, uint64_t addend) {
    enum { NEAR_BEFORE = SECTION_GAP / 4, NEAR_AFTER = SECTION_GAP / 16 };
    uint64_t address = target->address + addend;
    bool is_near = address + NEAR_BEFORE - target->section <= NEAR_BEFORE + target->section_size + NEAR_AFTER;
    return target->section && is_near ? address : target->address;
}

static void tell_of_address(Merger *m, const ObjectSection *section, const ObjectReloc *reloc, uint64_t place,
                            const Target *target) {
    uint64_t addend = (uint64_t)reloc->addend, address = target->address + addend;
    bool is_word = reloc->size == m->image->word;
    if (reloc->base == FROM_ZERO) {
        uint64_t anchor =
            target->is_section || content_is_code(section->content) ? anchor_of(target, addend) : target->address;
        RelocKind kind = is_word ? RELOC_ADDRESS : content_is_code(section->content) ? RELOC_ADDRESS32 : RELOC_UNKNOWN;
        if (reloc->size >= 4) add_reloc(m, place, anchor, address - anchor, kind);
    } else if (reloc->base == FROM_PLACE && reloc->size == 4) {
        /* An instruction counts from its end, and a table from its start: either says all, unless it misses. */
        bool misses =
            content_is_code(section->content) ? anchor_of(target, addend + 4) != address + 4 : target->is_import;
        if (misses) add_reloc(m, place, target->address, addend, RELOC_RELATIVE32);
    }
}

static uint64_t field_value(const Merger *m, const ObjectReloc *reloc, const Target *target) {
    const ThreadBlock *block = &m->image->thread_block;
    switch (reloc->value) {
    case FIELD_GOT: return m->image->got;
    case FIELD_IMAGE_BASE: return m->image->base;
    case FIELD_SIZE: return target->size;
    case FIELD_BLOCK_OFFSET: return target->address - block->address;
    case FIELD_THREAD_OFFSET:
        return target->address - block->address - (uint64_t)align_up((int64_t)block->size, (int64_t)block->alignment);
    default: return target->address;
    }
}

static void apply(Merger *m, uint32_t object, uint32_t index, const ObjectReloc *reloc) {
    const ObjectSection *section = &m->objects.at[object].file->sections.at[index];
    const PlacedSection *placed = &m->objects.at[object].sections[index];
    const Global *global = global_of(m, object, reloc->symbol);
    uint64_t place = placed->address + reloc->offset;
    Target target = reloc->value >= FIELD_SLOT
                        ? (Target){m->image->got + entry_for(m, object, reloc->symbol, reloc->value)->offset}
                        : reachable_target(m, object, reloc->symbol);
    if (section->content == CONTENT_UNWIND && target.is_absolute) return; /* for code that was discarded */
    bool is_offset = reloc->value == FIELD_THREAD_OFFSET || reloc->value == FIELD_BLOCK_OFFSET;
    if (is_offset && target.is_import)
        err_raise(ERR_UNSUPPORTED, arena_format(m->arena, "%s needs the object that defines the thread-local '%.200s'",
                                                m->objects.at[object].file->name, global->name));
    uint64_t base = reloc->base == FROM_PLACE        ? place
                    : reloc->base == FROM_GOT        ? m->image->got
                    : reloc->base == FROM_IMAGE_BASE ? m->image->base
                                                     : 0;
    uint64_t value = field_value(m, reloc, &target) + (uint64_t)reloc->addend - base;
    memcpy(placed->bytes + reloc->offset, &value, reloc->size);
    bool is_for_program = !content_is_table(section->content);
    bool is_address = reloc->value <= FIELD_CALLEE || (reloc->value >= FIELD_SLOT && reloc->base == FROM_ZERO);
    if (is_for_program && is_address && !target.is_absolute && target.address)
        tell_of_address(m, section, reloc, place, &target);
}

void merge_relocate(Merger *m) {
    VEC_EACH (entry, &m->got_entries) fill_entry(m, entry);
    visit_relocs(m, apply);
    settle_relocs(m->image);
}
