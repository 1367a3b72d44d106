#include "x86/compiler_habits.h"

#define BYTES(text) text, sizeof(text) - 1

enum { GCC, CLANG };

/* The two save registers in different orders, and so end their functions differently. */
static const struct {
    unsigned word, compiler;
    const char *bytes;
    size_t length;
    size_t in_start_up; /* how often it occurs in the start-up code, which GCC built whoever built the rest */
} habits[] = {
    {8, GCC, BYTES("\x5b\x5d\x41\x5c")},        /* pop rbx, rbp, r12 */
    {8, GCC, BYTES("\xc9\xc3")},                /* leave; ret */
    {8, CLANG, BYTES("\x5b\x41\x5e")},          /* pop rbx, r14 */
    {8, CLANG, BYTES("\x5b\x41\x5c\x41\x5e")},  /* pop rbx, r12, r14 */
    {8, CLANG, BYTES("\x55\x41\x57\x41\x56")},  /* push rbp, r15, r14 */
    {8, CLANG, BYTES("\x59\xc3")},              /* pop rcx; ret */
    {8, CLANG, BYTES("\x0f\x84\x05\0\0\0")},    /* an unoptimised je over one jmp, which is not shortened */
    {4, GCC, BYTES("\x5b\x5e\x5f\x5d")},        /* pop ebx, esi, edi, ebp */
    {4, GCC, BYTES("\x8b\x5d\xfc\xc9\xc3"), 2}, /* mov ebx, [ebp - 4]; leave; ret */
    {4, CLANG, BYTES("\x5e\x5f\x5b\x5d")},      /* pop esi, edi, ebx, ebp */
    {4, CLANG, BYTES("\xe8\0\0\0\0\x5b")},      /* call the next instruction; pop ebx */
    {4, CLANG, BYTES("\xe8\0\0\0\0\x58")},      /* the same, to eax */
};

static size_t occurrences(const uint8_t *code, size_t size, const char *bytes, size_t length) {
    size_t count = 0;
    for (const uint8_t *at = code; (at = memmem(at, size - (size_t)(at - code), bytes, length)); at += length) count++;
    return count;
}

const char *compiler_by_habits(const Image *image) {
    size_t votes[2] = {0};
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        if (habits[i].word != image->word) continue;
        size_t count = 0;
        VEC_EACH (section, &image->sections) {
            size_t stored;
            const uint8_t *code = image_bytes(image, section->address, &stored);
            if (section->role == SECTION_CODE && code)
                count += occurrences(code, MIN(stored, section->size), habits[i].bytes, habits[i].length);
        }
        votes[habits[i].compiler] += count - MIN(count, habits[i].in_start_up);
    }
    if (votes[GCC] > 2 * votes[CLANG] + 1) return "GCC";
    return votes[CLANG] > 2 * votes[GCC] + 1 ? "Clang" : NULL;
}
