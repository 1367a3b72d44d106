/* forms.h: decodes each form of instruction once. A form is the bytes before the displacement and the immediate.
 * Those bytes settle all else about an instruction, so Zydis reads one of each form and the rest are filled in from it.
 * Any number of threads may share one table, and what it gives never depends on what it has seen. */
#pragma once
#include "load/image.h"
#include "x86/insn.h"

typedef struct InsnForms InsnForms;

InsnForms *forms_new(Arena *a, const Image *image);

/* Starts to fetch from memory the forms of code that is about to be decoded again. */
void forms_expect(const Image *image, uint64_t address, uint32_t size);

/* Gives what insn_decode does. If the image has a table it uses that, and also sees through thunks.h. */
bool forms_decode(const Image *image, const uint8_t *bytes, size_t available, uint64_t address, Insn *insn);
