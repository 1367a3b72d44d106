/* A packed file holds only the code that unpacks it, and a user should know that before reading any. */
#include "load/format.h"

enum { MARKED_BYTES = 1024, SMALLEST_SAMPLE = 4096, LARGEST_SAMPLE = 1 << 18 };

/* In bits per byte. x86 code has about 6.5 at most, and compressed data nearly 8. */
static const double packed_entropy = 7.2;

static const struct {
    const char *section, *packer;
} marks[] = {
    {"UPX0", "UPX"},         {"UPX1", "UPX"},        {".aspack", "ASPack"}, {".MPRESS1", "MPRESS"},
    {".themida", "Themida"}, {".vmp0", "VMProtect"}, {".petite", "Petite"}, {".nsp0", "NsPack"},
    {".enigma1", "Enigma"},  {"PEC2", "PECompact"},
};

static const char *marked_packer(const Image *image) {
    VEC_EACH (section, &image->sections)
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (!strcmp(section->name, marks[i].section)) return marks[i].packer;
    bool has_mark = memmem(image->file, MIN(image->file_size, MARKED_BYTES), "UPX!", 4);
    return has_mark && !image->unwind.count ? "UPX" : NULL;
}

static bool is_random(const Image *image, const Section *section) {
    return section->size >= SMALLEST_SAMPLE &&
           image_entropy(image, section->address, MIN(section->size, LARGEST_SAMPLE)) > packed_entropy;
}

/* Either most of the code is noise, or some data is and the code has empty room to unpack it into. */
static bool looks_packed(const Image *image) {
    uint64_t code = 0, noise = 0, sampled = 0;
    bool has_room = false, has_payload = false;
    VEC_EACH (segment, &image->segments)
        has_room |= segment->access & MAY_EXECUTE && segment->access & MAY_WRITE && !segment->stored;
    VEC_EACH (section, &image->sections) {
        bool is_code = section->role == SECTION_CODE;
        if (!is_code && !has_room) continue;
        if (sampled > image->file_size) break; /* the same bytes may be mapped many times */
        sampled += is_code ? MIN(section->size, LARGEST_SAMPLE) : SMALLEST_SAMPLE;
        bool is_noise = is_random(image, section);
        has_payload |= is_noise;
        code += is_code ? section->size : 0;
        noise += is_code && is_noise ? section->size : 0;
    }
    return noise > code / 2 || (has_room && has_payload);
}

void packers_detect(Arena *a, Image *image) {
    const char *packer = marked_packer(image);
    if (packer)
        load_warn(a, image,
                  arena_format(a, "the file is packed with %s: unpack it to see the program's own code", packer));
    else if (looks_packed(image))
        load_warn(a, image, "the file seems packed or encrypted: unpack it to see the program's own code");
}
