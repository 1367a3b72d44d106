#include "match/referent.h"

#include <xxhash.h>

Referent referent_at(const Program *p, uint64_t anchor, int32_t offset) {
    uint64_t address = anchor + (uint64_t)offset;
    uint32_t index = map_get(&p->facts.function_index, address);
    const FunctionFacts *function = index ? &p->facts.functions.at[index - 1] : NULL;
    if (function && function->shape) return (Referent){REFERS_TO_FUNCTION, function->address, .function = index - 1};
    const Import *import = image_import(&p->image, function ? function->address : address);
    if (import) return (Referent){REFERS_TO_IMPORT, address, strlen(import->name), import->name};

    const DataPiece *piece = data_piece(p->facts.data, anchor, offset);
    if (!piece) return (Referent){REFERS_TO_VARIABLE, address};
    const Datum *datum = &piece->datum;
    if (address - piece->place >= datum->size) address = piece->place; /* a biased base, or one past the end */
    uint64_t skipped = address - piece->place, size = datum->size - skipped;
    if (datum->kind == DATUM_STRING && size)
        return (Referent){REFERS_TO_STRING, address, size - 1, (const char *)datum->bytes + skipped};
    return (Referent){image_is_constant(&p->image, address) ? REFERS_TO_CONSTANT : REFERS_TO_VARIABLE, address, size};
}

DataPointerVec referent_pointers(const Program *p, const Referent *datum) {
    const DataPointerVec *all = &p->facts.data->pointers;
    uint32_t first = FIRST_AT_LEAST(all, place, datum->address);
    uint32_t count = FIRST_AT_LEAST(all, place, datum->address + datum->size) - first;
    return (DataPointerVec){count ? all->at + first : NULL, count};
}

static uint64_t add_run(uint64_t hash, const uint8_t *bytes, uint64_t from, uint64_t to) {
    while (to > from && !bytes[to - 1]) to--;
    return to > from ? XXH3_64bits_withSeed(bytes + from, to - from, hash + from) : hash;
}

uint64_t referent_contents(const Program *p, const Referent *referent, uint64_t most) {
    if (referent->text) return XXH3_64bits(referent->text, MIN(referent->size, most));
    size_t available = 0;
    const uint8_t *bytes = image_bytes(&p->image, referent->address, &available);
    if (!bytes) return 0;
    Referent part = *referent;
    part.size = MIN(MIN(part.size, most), available);
    uint64_t hash = 0, from = 0;
    DataPointerVec pointers = referent_pointers(p, &part);
    VEC_EACH (pointer, &pointers) {
        if (pointer->kind == POINTER_DECLINED) continue;
        hash = add_run(hash, bytes, from, pointer->place - part.address);
        from = pointer->place - part.address + p->image.word;
    }
    return add_run(hash, bytes, from, part.size);
}

bool referent_fixed_load(const Program *p, const Func *f, Ref load, uint64_t *value) {
    Ref place = ir_input(f, load, 0);
    if (ir_op(f, place) != OP_ADDR) return false;
    Referent loaded = {REFERS_TO_CONSTANT, ir_address(f, place), (ir_bits(f, load) + 7) / 8};
    if (!image_is_constant(&p->image, loaded.address) || image_reloc(&p->image, loaded.address) ||
        referent_pointers(p, &loaded).count)
        return false;
    if (loaded.size <= sizeof *value) return image_read(&p->image, loaded.address, (unsigned)loaded.size, value);
    *value = referent_contents(p, &loaded, loaded.size);
    return true;
}
