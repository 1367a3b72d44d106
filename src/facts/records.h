/* records.h: how structs are laid out, and what lies where in one. */
#pragma once
#include "base/journal.h"
#include "facts/ctype.h"

const CType *ctype_sized(unsigned bits, bool is_signed, unsigned word); /* unsigned ones as <stdint.h> names them */
uint32_t ctype_alignment(const CType *type, unsigned word);             /* vectors may lie anywhere */

/* Whether C must be told not to align its members. An alignment above a word's counts, since it would let the compiler
 * use instructions that fault without it. */
bool ctype_is_packed(const CType *type, unsigned word);

/* Gives members to a struct that has its size. The fields are in order and apart; one with no name is named after its
 * offset. Bytes fill the gaps that alignment does not explain, and a field with no type only starts a run of them. */
void ctype_lay_out(Arena *a, CType *type, const CMember *fields, uint32_t count, unsigned word);
/* A scalar field may be followed by others at its offset, no wider and each of another kind or size. C gets them as an
 * unnamed union. This counts them, `first` included. */
uint32_t ctype_alternatives(const CType *type, const CMember *first);

/* The work on a function reads the members of the program's structs only through these two. `journal` may be NULL. */

/* The member that holds `size` bytes at `offset`, or NULL. Of a union's, that which has there what is most like
 * `wanted`, which may be NULL. */
const CMember *ctype_member_at(Journal *journal, const CType *type, int64_t offset, uint32_t size, const CType *wanted);

/* The outermost part of `type` that starts at `offset` plus any multiple of `stride`, and has `size` bytes unless
 * that is 0. NULL if there is none, or if it depends on which member of a union is meant. */
const CType *ctype_part_at(Journal *journal, const CType *type, int64_t offset, uint64_t stride, uint32_t size);
