#include "load/elf_file.h"

uint64_t elf_tag(const ElfFile *f, int64_t tag) {
    for (uint32_t i = f->tags.count; i--;) /* the last one counts, as in the dynamic linker */
        if (f->tags.at[i].d_tag == tag) return f->tags.at[i].d_un.d_val;
    return 0;
}

const ElfSection *elf_section_named(const ElfFile *f, const char *name) {
    VEC_EACH (section, &f->sections)
        if (!strcmp(section->name, name)) return section;
    return NULL;
}

const ElfSection *elf_section_of_type(const ElfFile *f, uint32_t type) {
    VEC_EACH (section, &f->sections)
        if (section->header.sh_type == type) return section;
    return NULL;
}

Elf_Data *elf_table(const ElfFile *f, uint64_t address, uint64_t size, Elf_Type type) {
    size_t available;
    const uint8_t *bytes = image_bytes(f->image, address, &available);
    if (!address || !size || !bytes) return NULL;
    return elf_getdata_rawchunk(f->elf, bytes - f->image->file, MIN(size, available), type);
}

StringTable elf_strings(const void *bytes, size_t size) {
    const char *end = bytes ? memrchr(bytes, 0, size) : NULL;
    return (StringTable){bytes, end ? (size_t)(end - (const char *)bytes) + 1 : 0};
}

StringTable elf_section_strings(const ElfFile *f, size_t index) {
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(f->elf, index), &header) || header.sh_offset > f->image->file_size)
        return (StringTable){0};
    return elf_strings(f->image->file + header.sh_offset, MIN(header.sh_size, f->image->file_size - header.sh_offset));
}

const char *elf_string(StringTable table, uint64_t offset) { return offset < table.size ? table.bytes + offset : ""; }

void elf_claim(ElfFile *f, const char *name, uint64_t address, uint64_t size, SectionRole role) {
    if (size) VEC_PUSH(f->arena, &f->claims, (Section){name, address, size, 1, role});
}
