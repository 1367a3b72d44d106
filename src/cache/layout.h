/* layout.h: what lies where in the structs that the cache compares and keeps.
 * The build makes these tables from the headers (tools/layouts), so a new field counts without anyone listing it. */
#pragma once
#include "base/vec.h"

typedef enum {
    PART_BYTES,
    PART_ADDRESS,
    PART_ORIGIN,   /* 32 bits, from the image's base */
    PART_FUNCTION, /* 32 bits: an index in Facts.functions + 1 */
    PART_STRING,   /* this and the rest may hold a pointer */
    PART_NAME,     /* a string that the work on a function only prints */
    PART_POINTER,
    PART_VEC,
    PART_MAP,    /* from addresses in the function to numbers */
    PART_OPAQUE, /* nothing says what it is, so nothing that has one is cached */
} PartKind;

typedef struct Layout Layout;

typedef struct {
    PartKind kind;
    uint32_t offset, size;
    uint32_t owner; /* the offset of the struct that the two functions take */
    bool is_own;    /* the work on other functions does not read it */
    const Layout *target;
    size_t (*count)(const void *owner);      /* of what a pointer points to; NULL for one */
    size_t (*is_present)(const void *owner); /* NULL if it always is */
    const char *name;
} LayoutPart;

struct Layout {
    uint32_t size;
    const LayoutPart *parts;
    uint32_t part_count;
    bool is_plain; /* only bytes */
};

extern const Layout layout_of_Image, layout_of_Segment, layout_of_Section, layout_of_Import, layout_of_Symbol,
    layout_of_Reloc, layout_of_UnwindRange, layout_of_Facts, layout_of_FunctionFacts, layout_of_Datum, layout_of_CType,
    layout_of_ProgramOptions, layout_of_FirstFindings, layout_of_Unmasking, layout_of_Pattern, layout_of_FoundPattern,
    layout_of_FunctionText, layout_of_CMember, layout_of_Shape, layout_of_Trace, layout_of_Body, layout_of_BodySource,
    layout_of_LinkedProgram;

typedef VEC(char) AnyVec;

/* What a PART_POINTER or PART_VEC of `object` leads to. */
static inline const char *part_items(const LayoutPart *part, const char *object, size_t *count) {
    const char *items = *(const char *const *)(object + part->offset);
    *count = part->kind == PART_VEC ? ((const AnyVec *)(object + part->offset))->count
             : !items               ? 0
             : part->count          ? part->count(object + part->owner)
                                    : 1;
    return items;
}

static inline bool part_is_present(const LayoutPart *part, const char *object) {
    return !part->is_present || part->is_present(object + part->owner);
}
