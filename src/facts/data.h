/* data.h: the tables behind facts_datum and facts_is_address. shape/numbers.h and link/data.h write them.
 * A "place" is an address, or THREAD_PLACES plus an offset in the thread-local block. */
#pragma once
#include "base/sorted.h"
#include "facts/facts.h"

#define THREAD_PLACES (UINT64_C(1) << 60)

typedef enum {
    POINTER_ADDRESS,
    POINTER_DOUBTFUL, /* taken for an address, though it may be a number */
    POINTER_DECLINED, /* taken for a number, though it may be an address */
    POINTER_IFUNC,    /* holds what the function at `anchor` returns */
    POINTER_UNKNOWN,  /* the loader fills it in a way that C cannot say */
} PointerKind;

/* A word of data that holds anchor + offset. */
typedef struct {
    uint64_t place, anchor;
    int64_t offset;
    PointerKind kind;
} DataPointer;

typedef VEC(DataPointer) DataPointerVec;

/* A number in an instruction that could be read either way. */
typedef struct {
    uint64_t function, site, number;
    bool taken_for_address;
} Doubt;

#define OWN_ANCHOR UINT32_MAX

struct AddressFacts {
    Map sites; /* pair_key(site, number) -> index in `anchors` + 1, or OWN_ANCHOR */
    U64Vec anchors;
    DataPointerVec words; /* by place */
    VEC(Doubt) doubts;    /* by function */
};

/* One variable of the C file: a single piece, or a struct of several in their original layout. */
typedef struct {
    uint64_t place, size;
    const char *name;
    const uint8_t *bytes; /* its first `stored` bytes, before relocation; the rest are zero */
    uint64_t stored;
    uint32_t first_piece, piece_count;
    uint32_t alignment; /* 0 if nothing can depend on it */
    uint32_t lead;      /* bytes of padding before it that give it its original address modulo `alignment` */
    bool is_struct, is_constant, is_thread;
    bool is_symbol;   /* it is exactly one of the file's symbols */
    bool is_external; /* another module or the C run-time defines it */
} DataObject;

enum { NO_OBJECT = UINT32_MAX };

typedef struct {
    Datum datum;
    uint64_t place;
    const char *field; /* its name within its struct, or NULL */
    uint32_t object;   /* NO_OBJECT for a literal or a label */
    bool is_declared;  /* its type was given, not guessed */
} DataPiece;

struct DataFacts {
    Map gots;
    uint64_t shared_end; /* where .data ends and a copy starts, if pointers to there are for .data; or 0 */
    VEC(DataObject) objects;
    VEC(DataPiece) pieces; /* the first `tiled` are disjoint and sorted by place; literals and imports follow */
    uint32_t tiled;
    uint64_t *tile_places; /* of those, where a search finds them close together */
    Map piece_of_anchor;   /* index + 1, for the anchors that do not belong to the tile that they lie on */
    Map rebased;           /* pair_key(anchor, offset) of the accesses that lie in another section than their anchor */
    DataPointerVec pointers; /* by place */
    Map export_macros;       /* hashes of their names */
};

static inline uint64_t pair_key(uint64_t first, uint64_t second) { return first << 32 | (uint32_t)second; }

/* The piece that a place belongs to, or NULL if it is no data. */
const DataPiece *data_piece(const DataFacts *data, uint64_t anchor, int64_t offset);
const DataPiece *data_pointee(const DataFacts *data, uint64_t anchor, int64_t offset); /* see facts_pointee */
const DataPiece *data_tile(const DataFacts *data, uint64_t place);                     /* that holds it, or NULL */

/* A member whose name is made from its address, as var_4100 is, needs no `bss.` before it: the file has a macro of that
 * name. So do most that are exported. No local variable or member of another struct may then have it. */
bool data_is_made_name(const char *name);                     /* of any address */
bool data_has_macro(const DataFacts *data, const char *name); /* `data` may be NULL */
void data_name_member(Arena *a, const DataFacts *data, const DataObject *object, DataPiece *piece, const char *field);
