#include "cache/self.h"

#include <link.h>
#include <string.h>
#include <xxhash.h>

static const char marker;

static int visit(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    uint64_t start = UINT64_MAX, end = 0, identity = 0;
    const ElfW(Phdr) *headers = info->dlpi_phdr, *past = headers + info->dlpi_phnum;
    for (const ElfW(Phdr) *p = headers; p < past; p++) {
        if (p->p_type == PT_LOAD && p->p_vaddr < start) start = p->p_vaddr;
        if (p->p_type == PT_LOAD) end = p->p_vaddr + p->p_memsz;
    }
    uintptr_t offset = (uintptr_t)&marker - info->dlpi_addr;
    if (offset < start || offset >= end) return 0;
    /* The notes hold the build ID, which the build asks the linker for. */
    for (const ElfW(Phdr) *p = headers; p < past; p++)
        if (p->p_type == PT_NOTE) identity = XXH3_64bits_withSeed(&marker - offset + p->p_vaddr, p->p_memsz, identity);
    *(Self *)context = (Self){&marker - (offset - start), end - start,
                              XXH3_64bits_withSeed(headers, info->dlpi_phnum * sizeof *headers, identity)};
    return 1;
}

Self self_find(void) {
    Self self = {0};
    dl_iterate_phdr(visit, &self);
    return self;
}
