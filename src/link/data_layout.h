/* data_layout.h: what the steps of data_lay_out share. They run in the order in which they are declared. */
#pragma once
#include "base/bits.h"
#include "base/sort.h"
#include "link/data.h"
#include "link/names.h"

/* A run of memory that the C file may have to define: a section, .data with .bss, or the thread-local block. */
typedef struct {
    uint64_t place, end;
    uint64_t zeroed; /* where its zeroed section starts, or `end` */
    uint64_t source; /* the address of its initial contents */
    uint32_t alignment;
    const char *name;
    bool is_constant;
    bool is_got;
} Area;

typedef enum {
    USE_ACCESS = 1,    /* loaded or stored directly */
    USE_BOUNDED = 2,   /* a pointer whose reach is known */
    USE_TEXT = 4,      /* a string for the C library */
    USE_BYTES = 8,     /* a buffer for the C library, which only goes forward */
    USE_INDEXED = 16,  /* has a variable added to it */
    USE_COMPARED = 32, /* or subtracted */
    USE_ESCAPES = 64,
    USE_HELD = 128,     /* by a word of data */
    USE_BACKWARD = 256, /* known to reach an unknown distance backward */
    USE_EDGE = 512,     /* no use: a symbol or a section starts or ends here */
    USE_ANCHOR = 1024,  /* a use of another place is written as an offset from this one */
    USE_BIASED = 2048,  /* it lies before the object that it is for */
    USE_WANDERS = USE_INDEXED | USE_COMPARED | USE_ESCAPES | USE_HELD | USE_BACKWARD,
    USE_OPEN = USE_WANDERS | USE_TEXT | USE_BYTES,
    USE_POINTER = USE_OPEN | USE_BOUNDED,
} UseFlag;

typedef struct {
    uint64_t place;
    uint32_t user; /* a function, or a few neighbouring words of data */
    uint32_t size; /* of the access, the element, or the known reach */
    uint16_t flags;
    bool is_float;
} Use;

typedef VEC(Use) UseVec;

/* All the uses of one place. */
typedef struct {
    uint64_t place;
    uint32_t first_use, use_count;
    uint32_t access;   /* the narrowest direct one */
    uint32_t element;  /* the narrowest indexed one */
    uint32_t extent;   /* bytes from here on that are known to be reached */
    uint32_t anchored; /* the same for the uses that have it as their anchor; UINT32_MAX if they go backward */
    uint16_t flags;
    bool is_float, is_literal;
} Mark;

typedef VEC(Mark) MarkVec;

typedef enum {
    REGION_SYMBOL,
    REGION_EXPORT, /* of a library, whose own code reaches it only by name */
    REGION_COPY,
    REGION_DSO_HANDLE,
    REGION_TEXT, /* string literals */
    REGION_JUMP_TABLE,
} RegionKind;

/* Memory whose bounds are known. */
typedef struct {
    uint64_t place, end;
    RegionKind kind;
    const Symbol *symbol;
    uint32_t function; /* that jumps through it */
} Region;

typedef struct {
    uint64_t place, end;
} Extent;

typedef VEC(Extent) ExtentVec;

typedef struct {
    uint64_t place;
    uint32_t literal;
} LiteralAnchor;

typedef struct {
    Arena *arena, *scratch; /* the objects and pieces are in the second until they are all there */
    const Image *image;
    const Facts *facts;
    DataFacts *data;
    Namer namer;
    bool is_partial; /* not all functions are known, so data that nothing refers to means little */
    VEC(Area) areas; /* these four are sorted by place */
    UseVec uses;
    MarkVec marks;
    VEC(Region) regions;
    ExtentVec extents; /* each must lie within one object */
    ExtentVec strays;  /* an anchor outside every area, and the place that stands for it */
    U64Vec labels;
    Map goto_targets; /* the labels that computed gotos reach */
    UseVec import_uses;
    MarkVec import_marks;
    ExtentVec import_anchors; /* an anchor inside a copy, and the copy's address */
    ExtentVec texts, relative_tables;
    VEC(DataPiece) literals;
    VEC(LiteralAnchor) literal_anchors;
    Map words_of_types; /* hashes of the tags and members that the file may mention */
} Layout;

const Area *layout_area(const Layout *l, uint64_t place);     /* that holds it, or NULL */
const Region *layout_region(const Layout *l, uint64_t place); /* that holds it, or NULL */
void layout_sort_regions(Layout *l);                          /* and drops those that overlap an earlier one */
uint64_t layout_anchor(const Layout *l, const DataUse *use);  /* as a place */
void layout_join(Layout *l, uint64_t place, uint64_t end);
bool layout_is_one_copy(const Layout *l, const Mark *x,
                        const Mark *y); /* one function moves both, as vectors in a row */
bool layout_share_user(const Layout *l, const Mark *x, const Mark *y);
/* The stored bytes from `place` to the end of the area. Those past `stored` are zero. */
const uint8_t *layout_bytes(const Layout *l, const Area *area, uint64_t place, uint64_t *stored);
bool is_zero(const uint8_t *bytes, uint64_t stored, uint64_t from, uint64_t to);
uint64_t text_length(const uint8_t *bytes, uint64_t size); /* of the printable UTF-8 that it starts with */

void layout_find_areas(Layout *l, const Summary *summaries); /* with regions, and the pointers in data */
void layout_find_marks(Layout *l, const Summary *summaries);
void layout_find_literals(Layout *l);
void layout_find_extents(Layout *l); /* leaves them sorted and disjoint */
void layout_make_objects(Layout *l);
void layout_name_exports(Layout *l); /* once the imported data has its pieces too */
