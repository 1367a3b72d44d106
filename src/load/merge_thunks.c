/* Compilers send returns and indirect branches through thunks against speculation, and call a hook for tracing. None
 * keeps the calling convention. The Linux kernel patches them away as it loads a module, and so do we. */
#include "load/merge.h"

enum { CALL = 0xe8, JUMP = 0xe9, REGISTERS = 16 };

static unsigned register_named(const char *name) {
    static const char *const names[REGISTERS] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
                                                 "8",  "9",  "10", "11", "12", "13", "14", "15"};
    unsigned number = name[0] == 'r' || name[0] == 'e' ? 0 : REGISTERS;
    while (number < REGISTERS && strcmp(name + 1, names[number]) != 0) number++;
    return number;
}

bool merge_thunk_patch(const char *name, uint8_t opcode, ThunkPatch *patch) {
    static const char indirect[] = "__x86_indirect_thunk_";
    if (name[0] != '_' || (opcode != CALL && opcode != JUMP)) return false;
    if (opcode == CALL && !strcmp(name, "__fentry__")) {
        *patch = (ThunkPatch){{0x0f, 0x1f, 0x44, 0x00, 0x00}}; /* nop */
        return true;
    }
    if (opcode == JUMP && !strcmp(name, "__x86_return_thunk")) {
        *patch = (ThunkPatch){{0xc3, 0xcc, 0xcc, 0xcc, 0xcc}}; /* ret */
        return true;
    }
    unsigned reg = strncmp(name, indirect, strlen(indirect)) ? REGISTERS : register_named(name + strlen(indirect));
    if (reg == REGISTERS) return false;
    /* A two-byte nop, REX.B or a one-byte nop, then call or jmp *reg. */
    *patch = (ThunkPatch){{0x66, 0x90, reg >= 8 ? 0x41 : 0x90, 0xff, (opcode == CALL ? 0xd0 : 0xe0) | (reg & 7)}};
    return true;
}
