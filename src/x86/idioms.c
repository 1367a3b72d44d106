#include "x86/idioms.h"

#include "base/bits.h"

enum {
    OPCODE_LEA = 0x8d,
    OPCODE_NOP = 0x90,
    OPCODE_PUSH_BP = 0x55,
    PREFIX_REP = 0xf3,
    OPCODE_INT3 = 0xcc,
    OPCODE_PUSH_IMMEDIATE = 0x68,
    LONGEST_PADDING = 256, /* inside a function */
};

bool insn_is_padding(const Insn *insn) {
    if (insn->mnemonic == ZYDIS_MNEMONIC_NOP) return true;
    /* In 64-bit code a 32-bit move clears the upper half, so only moves of whole registers do nothing. */
    if (insn->operand_bits != insn->address_bits || insn->operands[0].kind != OPERAND_REGISTER) return false;
    if (insn->mnemonic == ZYDIS_MNEMONIC_MOV) return insn->operands[0].reg == insn->operands[1].reg;
    return insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn->operands[0].reg == insn->base && !insn->index &&
           !insn->displacement;
}

/* This is asked after every call, so most instructions are turned down without decoding them. */
static bool may_be_padding(Code code, unsigned word) {
    uint8_t first = code.bytes[0], second = code.size > 1 ? code.bytes[1] : 0;
    if (first == OPCODE_NOP || first == 0x66 || first == 0x2e || (first == 0x0f && second == 0x1f)) return true;
    return word == 4 && (first == OPCODE_LEA || (first == 0x89 && second == 0xf6));
}

/* The assembler starts long padding with a jump over the rest. */
static size_t jump_over_padding(Code code, unsigned word) {
    if (code.size < 2 || code.bytes[0] != 0xeb || !code.bytes[1] || code.bytes[1] > MIN(code.size - 2, INT8_MAX))
        return 0;
    Code skipped = {code.address + 2, code.bytes + 2, code.bytes[1]};
    return idiom_skip_padding(skipped, word, false) == skipped.address + skipped.size ? 2 + skipped.size : 0;
}

uint64_t idiom_skip_padding(Code code, unsigned word, bool between_functions) {
    if (!between_functions) code.size = MIN(code.size, LONGEST_PADDING);
    while (code.size) {
        Insn insn;
        size_t length = 0;
        if (may_be_padding(code, word) && code_decode(code, word, &insn) && insn_is_padding(&insn))
            length = insn.length;
        else if (between_functions)
            length = code.bytes[0] == 0 || code.bytes[0] == OPCODE_INT3 ? 1 : jump_over_padding(code, word);
        if (!length) break;
        code = code_from(code, code.address + length);
    }
    return code.address;
}

static bool is_branch_marker(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_ENDBR64 || insn->mnemonic == ZYDIS_MNEMONIC_ENDBR32;
}

/* Decodes the first instruction that is no branch marker, and moves past it. */
static bool take(Code *code, unsigned word, Insn *insn) {
    for (unsigned tries = 0; tries < 2 && code_decode(*code, word, insn); tries++) {
        *code = code_from(*code, insn_end(insn));
        if (!is_branch_marker(insn)) return true;
    }
    return false;
}

/* Microsoft leaves room for a patch with `mov edi, edi`. */
bool idiom_is_prologue(Code code, unsigned word) {
    if (word == 4 && code.size > 2 && code.bytes[0] == 0x8b && code.bytes[1] == 0xff)
        code = code_from(code, code.address + 2);
    if (!code.size || (code.bytes[0] != OPCODE_PUSH_BP && code.bytes[0] != PREFIX_REP))
        return false; /* endbr has that prefix */
    Insn first, second;
    if (!take(&code, word, &first) || first.mnemonic != ZYDIS_MNEMONIC_PUSH || !take(&code, word, &second))
        return false;
    return operand_register(&first, 0) == R_BP && second.mnemonic == ZYDIS_MNEMONIC_MOV &&
           operand_register(&second, 0) == R_BP && operand_register(&second, 1) == R_SP;
}

RegSet idiom_pc_thunk(Code code, unsigned word) {
    /* mov (%esp), %reg; ret */
    const uint8_t *b = code.bytes;
    bool matches = word == 4 && code.size >= 4 && b[0] == 0x8b && (b[1] & 0xc7) == 0x04 && b[2] == 0x24 && b[3] == 0xc3;
    return matches ? bit_at(b[1] >> 3) : 0;
}

/* The address that the memory operand of a stub names, or 0. */
static uint64_t slot_of(const Image *image, const Insn *insn) {
    uint64_t got = insn->base == ZYDIS_REGISTER_EBX ? image_got(image, insn->address) : 0;
    if (insn->index || insn->segment || (insn->base && insn->base != ZYDIS_REGISTER_RIP && !got)) return 0;
    return ((uint64_t)insn->displacement + got) & bits_mask(8 * image->word);
}

/* With `-z retpolineplt`, lld loads the slot into a spare register and goes there by a retpoline in the table. */
static Stub retpoline_stub(const Image *image, Code code) {
    Code rest = code;
    Insn load, leave;
    const Section *table = image_section(image, code.address);
    if (!table || table->role != SECTION_STUBS || !take(&rest, image->word, &load)) return (Stub){0};
    if (image->word == 4 && (load.mnemonic != ZYDIS_MNEMONIC_PUSH || operand_register(&load, 0) != R_AX ||
                             !take(&rest, image->word, &load)))
        return (Stub){0};
    if (load.mnemonic != ZYDIS_MNEMONIC_MOV || operand_register(&load, 0) != (image->word == 4 ? R_AX : R_11) ||
        load.operands[1].kind != OPERAND_MEMORY || !take(&rest, image->word, &leave) || !insn_is_direct(&leave))
        return (Stub){0};
    if (image_section(image, (uint64_t)leave.immediate) != table) return (Stub){0};
    return (Stub){slot_of(image, &load), (uint32_t)(rest.address - code.address)};
}

Stub idiom_stub(const Image *image, Code code) {
    Code rest = code;
    Insn jump;
    if (!take(&rest, image->word, &jump)) return (Stub){0};
    /* The mold linker loads the entry's number first. */
    if (jump.mnemonic == ZYDIS_MNEMONIC_MOV && operand_register(&jump, 0) == R_11 && !take(&rest, image->word, &jump))
        return (Stub){0};
    if (jump.flow != FLOW_JUMP || jump.operands[0].kind != OPERAND_MEMORY) return retpoline_stub(image, code);
    return (Stub){slot_of(image, &jump), (uint32_t)(rest.address - code.address),
                  rest.size && rest.bytes[0] == OPCODE_PUSH_IMMEDIATE};
}

uint64_t idiom_delay_thunk(Code code, unsigned word) {
    Insn load, jump;
    if (!take(&code, word, &load) || operand_register(&load, 0) != R_AX || !take(&code, word, &jump) ||
        jump.flow != FLOW_JUMP || !insn_is_direct(&jump))
        return 0;
    return load.mnemonic == ZYDIS_MNEMONIC_LEA   ? insn_fixed_operand(&load, word)
           : load.mnemonic == ZYDIS_MNEMONIC_MOV ? (uint32_t)load.immediate
                                                 : 0;
}

uint64_t idiom_jump_table_entry(Code region, uint64_t address) {
    enum { OPCODE_JUMP = 0xe9, LENGTH = 5, SHORTEST_TABLE = 4 };
    uint64_t at = address - region.address;
    unsigned count = 1;
    if (at + LENGTH > region.size || region.bytes[at] != OPCODE_JUMP) return 0;
    for (uint64_t i = at + LENGTH; count < SHORTEST_TABLE && i < region.size && region.bytes[i] == OPCODE_JUMP;
         i += LENGTH)
        count++;
    for (uint64_t i = at - LENGTH; count < SHORTEST_TABLE && i < at && region.bytes[i] == OPCODE_JUMP; i -= LENGTH)
        count++;
    int32_t distance;
    memcpy(&distance, region.bytes + at + 1, sizeof distance);
    return count == SHORTEST_TABLE && at % LENGTH == 0 ? address + LENGTH + (uint64_t)distance : 0;
}

/* PE32 has no position-independent code: it holds whole addresses, each with a relocation. */
static bool holds_addresses(const Image *image) {
    return image->fixed_address || (image->platform == PLATFORM_WINDOWS && image->word == 4);
}

void idiom_pointers(const Image *image, const Step *step, Pointer pointers[2]) {
    const Insn *insn = &step->insn;
    uint64_t mask = bits_mask(8 * image->word);
    pointers[0] = pointers[1] = (Pointer){0};
    if (holds_addresses(image) && insn->flow == FLOW_NEXT) pointers[0].address = (uint64_t)insn->immediate & mask;
    if (insn->mnemonic != ZYDIS_MNEMONIC_LEA) return;
    uint64_t displacement = (uint64_t)insn->displacement & mask;
    Register base = insn_register(insn->base);
    bool from_got = base <= R_DI && step->frame.got & bit_at(base);
    if (insn->base == ZYDIS_REGISTER_RIP)
        pointers[1] = (Pointer){displacement, true};
    else if (from_got || (image->word == 4 && !holds_addresses(image) && insn->base && displacement))
        pointers[1] = (Pointer){(image->got + displacement) & mask, from_got && !insn->index};
    else if (holds_addresses(image))
        pointers[1].address = displacement;
}

static void mention(Arena *a, const Image *image, U64Vec *found, uint64_t address) {
    if (image_section(image, address)) VEC_PUSH(a, found, address);
}

void idiom_scan_mentions(Arena *a, const Image *image, Code code, U64Vec *found) {
    const Section *final = &VEC_LAST(&image->sections);
    uint64_t span = holds_addresses(image) ? final->address + final->size - image->base : 0;
    uint64_t got = image_got(image, code.address);
    for (size_t i = 0; i + 4 <= code.size; i++) {
        int32_t number;
        memcpy(&number, code.bytes + i, sizeof number);
        if ((uint32_t)number - image->base < span) mention(a, image, found, (uint32_t)number);
        if (i < 3) continue;
        uint8_t last = code.bytes[i - 1], before = code.bytes[i - 2];
        if (image->word == 8) {
            bool is_wide = (code.bytes[i - 3] & 0xf8) == 0x48;
            if (is_wide & (before == OPCODE_LEA) & ((last & 0xc7) == 0x05))
                mention(a, image, found, code.address + i + 4 + (uint64_t)number);
            continue;
        }
        /* lea disp32(%reg), or mov, add, lea, call or jmp of disp32(%reg, %index) */
        uint8_t opcode = code.bytes[i - 3];
        bool on_stack = (last & 7) == R_SP;
        bool indexed = (before & 0xc7) == 0x84 && !on_stack &&
                       (opcode == 0x8b || opcode == 0x03 || opcode == 0xff || opcode == OPCODE_LEA);
        if (got && (indexed || (before == OPCODE_LEA && (last & 0xc0) == 0x80)))
            mention(a, image, found, (uint32_t)(got + (uint64_t)number));
    }
}
