/* ctype.h: C types, as prototypes, data and decompiled functions share them. Immutable once made. */
#pragma once
#include "base/arena.h"

typedef enum {
    CTYPE_VOID,
    CTYPE_BOOL,
    CTYPE_INTEGER,
    CTYPE_FLOAT,
    CTYPE_POINTER,
    CTYPE_ARRAY,
    CTYPE_VECTOR,
    CTYPE_STRUCT,
    CTYPE_FUNCTION,
} CTypeKind;

/* How a function of 32-bit Windows is called. All but the first pop their arguments. */
typedef enum { CONVENTION_DEFAULT, CONVENTION_STDCALL, CONVENTION_THISCALL, CONVENTION_FASTCALL } Convention;

typedef struct CType CType;

/* A field of a struct, a parameter of a function, or a value of an enum, which is a CTYPE_INTEGER with members. */
typedef struct {
    const char *name; /* may be NULL for a parameter */
    const CType *type;
    uint32_t offset; /* of an enum: the value */
} CMember;

struct CType {
    CTypeKind kind;
    uint32_t size;    /* in bytes; 0 for void, functions and incomplete structs */
    const char *name; /* how C spells it ("unsigned int", "size_t", "FILE", "struct stat"); NULL if it is derived */
    bool is_signed, is_const, is_volatile, variadic;
    const CType *target; /* what it points to, holds or returns */
    const CMember *members;
    uint32_t count;     /* of members or elements */
    bool is_union;      /* a CTYPE_STRUCT whose members overlap */
    bool is_flags;      /* an enum whose values are joined with | */
    bool is_character;  /* an int that holds one */
    uint8_t convention; /* of a function: a Convention */
};

/* These give the same pointer for the same arguments. Integers are spelled char, short, int, long (long long where a
 * word is 4 bytes) and __int128; floats have 32, 64, 80 or 128 bits. */
const CType *ctype_void(void);
const CType *ctype_bool(void);
const CType *ctype_integer(unsigned bits, bool is_signed, unsigned word);
const CType *ctype_float(unsigned bits, unsigned word);

const CType *ctype_pointer(Arena *a, const CType *target, unsigned word);
const CType *ctype_array(Arena *a, const CType *element, uint32_t count);
bool ctype_equal(const CType *x, const CType *y);
