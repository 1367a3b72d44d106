/* Function ranges from .eh_frame. libdw splits the table into entries, but has no call that lists their addresses. */
#include "base/map.h"
#include "load/elf_file.h"
#include "load/encoded.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* As much of a frame's rules as tells a function's entry from a point inside it. */
typedef struct {
    uint64_t base_register, offset;
    bool saves_registers;
} Frame;

typedef struct {
    unsigned address_encoding, lsda_encoding;
    bool has_augmentation;
    int64_t data_alignment;
    uint64_t return_register;
    Frame frame;
} Common;

typedef struct {
    Arena *arena;
    Image *image;
    const uint8_t *bytes;
    uint64_t address;
    VEC(Common) commons;
    Map common_at; /* offset in the table -> index plus one */
} Table;

static Reader reader_between(const uint8_t *start, const uint8_t *end) {
    return (Reader){start, start < end ? (size_t)(end - start) : 0};
}

/* `r` reads inside the table. */
static uint64_t read_pointer(const Table *t, Reader *r, unsigned encoding) {
    const Image *image = t->image;
    uint64_t place = t->address + (uint64_t)(r->bytes - t->bytes) + r->position;
    uint64_t value = reader_encoded(r, encoding, image->word);
    if (encoding == DW_EH_PE_absptr && !r->bad) image_read(image, place, image->word, &value);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        value = value ? value + place : 0;
    else if (encoding & 0x70)
        r->bad = true;
    return value & bits_mask(8 * image->word);
}

/* Follows the rules that hold at the first instruction. */
static Frame run_first_row(const Common *common, Frame frame, Reader r) {
    while (reader_more(&r)) {
        unsigned op = (unsigned)reader_number(&r, 1);
        if ((op & 0xc0) == DW_CFA_offset) {
            frame.saves_registers |= (op & 0x3f) != common->return_register;
            reader_leb128(&r, false);
            continue;
        }
        if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
            frame.base_register = reader_leb128(&r, false);
        switch (op) {
        case DW_CFA_def_cfa:
        case DW_CFA_def_cfa_offset: frame.offset = reader_leb128(&r, false); break;
        case DW_CFA_def_cfa_sf:
        case DW_CFA_def_cfa_offset_sf: frame.offset = reader_leb128(&r, true) * (uint64_t)common->data_alignment; break;
        case DW_CFA_undefined:
        case DW_CFA_same_value:
        case DW_CFA_GNU_args_size: reader_leb128(&r, false); break;
        case DW_CFA_def_cfa_expression:
        case DW_CFA_expression:
        case DW_CFA_offset_extended:
        case DW_CFA_offset_extended_sf: frame.saves_registers = true; return frame;
        case DW_CFA_nop:
        case DW_CFA_advance_loc: /* by zero */
        case DW_CFA_remember_state:
        case DW_CFA_def_cfa_register: break;
        default: return frame;
        }
    }
    return frame;
}

static void read_common(Table *t, uint64_t offset, const Dwarf_CIE *cie) {
    Common common = {DW_EH_PE_absptr, DW_EH_PE_omit, cie->augmentation[0] == 'z', cie->data_alignment_factor,
                     cie->return_address_register};
    Reader r = {cie->augmentation_data, cie->augmentation_data_size};
    for (const char *letter = cie->augmentation; common.has_augmentation && *letter; letter++) {
        if (*letter == 'R') common.address_encoding = (unsigned)reader_number(&r, 1);
        if (*letter == 'L') common.lsda_encoding = (unsigned)reader_number(&r, 1);
        if (*letter == 'P') reader_encoded(&r, (unsigned)reader_number(&r, 1), t->image->word);
    }
    if (r.bad) return;
    common.frame =
        run_first_row(&common, (Frame){0}, reader_between(cie->initial_instructions, cie->initial_instructions_end));
    VEC_PUSH(t->arena, &t->commons, common);
    map_put(t->arena, &t->common_at, offset, t->commons.count);
}

static void read_range(const Table *t, const Dwarf_FDE *fde) {
    enum { DWARF_ESP = 4, DWARF_RSP = 7 };
    Image *image = t->image;
    uint32_t index = map_get(&t->common_at, fde->CIE_pointer);
    if (!index || !t->commons.at) return;
    const Common *common = &t->commons.at[index - 1];
    Reader r = reader_between(fde->start, fde->end);
    UnwindRange range = {read_pointer(t, &r, common->address_encoding)};
    range.size = reader_encoded(&r, common->address_encoding, image->word);
    if (common->has_augmentation) {
        uint64_t length = reader_leb128(&r, false);
        Reader augmentation = r;
        if (length && common->lsda_encoding != DW_EH_PE_omit)
            range.lsda = read_pointer(t, &augmentation, common->lsda_encoding);
        if (augmentation.bad || !image_segment(image, range.lsda)) range.lsda = 0;
        reader_skip(&r, length);
    }
    Frame frame = run_first_row(common, common->frame, r);
    range.mid_frame = frame.saves_registers || frame.offset != image->word ||
                      frame.base_register != (image->word == 8 ? DWARF_RSP : DWARF_ESP);
    if (!r.bad) VEC_PUSH(t->arena, &image->unwind, range);
}

/* Where .eh_frame_hdr says that the table is, or 0. */
static uint64_t indexed_table(ElfFile *f) {
    Reader r = image_reader(f->image, f->frame_index.p_vaddr, UINT64_MAX);
    if (!f->frame_index.p_filesz || reader_number(&r, 1) != 1) return 0;
    unsigned encoding = (unsigned)reader_number(&r, 1);
    reader_skip(&r, 2);
    uint64_t address = read_pointer(&(Table){f->arena, f->image, r.bytes, f->frame_index.p_vaddr}, &r, encoding);
    return r.bad ? 0 : address;
}

uint64_t unwind_read_table(Arena *a, Image *image, uint64_t address, uint64_t size) {
    size_t available;
    Table t = {a, image, address ? image_bytes(image, address, &available) : NULL, address};
    if (!t.bytes) return 0;
    const unsigned char ident[EI_NIDENT] = {[EI_CLASS] = image->word == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB};
    Elf_Data data = {(void *)t.bytes, .d_size = MIN(size, available)};
    Dwarf_Off offset = 0;
    for (;;) {
        Dwarf_CFI_Entry entry;
        Dwarf_Off next = offset;
        int status = dwarf_next_cfi(ident, &data, true, offset, &next, &entry);
        if (status > 0 || next <= offset || next > data.d_size) break;
        if (status == 0 && dwarf_cfi_cie_p(&entry)) read_common(&t, offset, &entry.cie);
        if (status == 0 && !dwarf_cfi_cie_p(&entry)) read_range(&t, &entry.fde);
        offset = next;
    }
    return MIN(offset + sizeof(uint32_t), data.d_size);
}

void elf_read_unwind(ElfFile *f) {
    const ElfSection *section = elf_section_named(f, ".eh_frame");
    uint64_t address = section ? section->header.sh_addr : indexed_table(f);
    uint64_t size = unwind_read_table(f->arena, f->image, address, section ? section->header.sh_size : UINT64_MAX);
    elf_claim(f, ".eh_frame", address, size, SECTION_OTHER);
    settle_unwind(f->image);
}
