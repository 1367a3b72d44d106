#include "x86/thunks.h"

#include "x86/idioms.h"

enum { REGISTERS = 16, CALL_LENGTH = 5, FENCE_LENGTH = 3, SHORTEST_STUB = 8 };

/* What a thunk does. */
enum { ONLY_COUNTS = 1, JUST_RETURNS, GOES_TO_REGISTER /* plus that register */ };

static unsigned thunk_named(const char *name) {
    static const char indirect[] = "__x86_indirect_thunk_";
    static const char *const registers[REGISTERS] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
                                                     "8",  "9",  "10", "11", "12", "13", "14", "15"};
    if (!strcmp(name, "__fentry__") || !strcmp(name + (name[0] == '_'), "mcount")) return ONLY_COUNTS;
    if (!strcmp(name, "__x86_return_thunk")) return JUST_RETURNS;
    if (strncmp(name, indirect, strlen(indirect)) != 0 || !name[strlen(indirect)]) return 0;
    for (unsigned reg = 0; reg < REGISTERS; reg++)
        if (!strcmp(name + strlen(indirect) + 1, registers[reg])) return GOES_TO_REGISTER + reg;
    return 0;
}

/* A retpoline calls past a loop that traps speculation, then drops the return address or replaces it, and returns. */
static unsigned retpoline_at(const Image *image, uint64_t address) {
    Insn call, change, end;
    if (!code_decode(code_at_address(image, address), image->word, &call) || call.flow != FLOW_CALL ||
        call.length != CALL_LENGTH || !insn_is_direct(&call))
        return 0;
    Code rest = code_at_address(image, (uint64_t)call.immediate);
    if (!rest.size || !code_decode(rest, image->word, &change) ||
        !code_decode(code_from(rest, insn_end(&change)), image->word, &end) || end.flow != FLOW_RETURN ||
        end.operand_count || insn_register(change.base) != R_SP || change.index)
        return 0;
    if (change.mnemonic == ZYDIS_MNEMONIC_LEA)
        return operand_register(&change, 0) == R_SP && change.displacement == image->word ? JUST_RETURNS : 0;
    bool replaces =
        change.mnemonic == ZYDIS_MNEMONIC_MOV && !change.displacement && operand_register(&change, 1) < R_XMM0;
    return replaces ? GOES_TO_REGISTER + operand_register(&change, 1) : 0;
}

/* Against load value injection, a thunk waits at a fence and then jumps. A return pops its address before that. */
static void add_fenced_jump(Arena *a, const Image *image, uint64_t fence, Map *thunks) {
    Insn pop, jump;
    if (!code_decode(code_at_address(image, fence + FENCE_LENGTH), image->word, &jump) || jump.flow != FLOW_JUMP ||
        operand_register(&jump, 0) >= R_XMM0)
        return;
    map_put(a, thunks, fence, GOES_TO_REGISTER + operand_register(&jump, 0));
    unsigned length = jump.length - 1u; /* both have a REX prefix, or neither */
    if (code_decode(code_at_address(image, fence - length), image->word, &pop) && pop.length == length &&
        pop.mnemonic == ZYDIS_MNEMONIC_POP && operand_register(&pop, 0) == operand_register(&jump, 0))
        map_put(a, thunks, pop.address, JUST_RETURNS);
}

static void add_fenced(Arena *a, const Image *image, const Segment *segment, Map *thunks) {
    static const uint8_t pause[] = {0xf3, 0x90}, lfence[FENCE_LENGTH] = {0x0f, 0xae, 0xe8};
    const uint8_t *end = segment->bytes + segment->stored;
    for (const uint8_t *at = segment->bytes + sizeof pause;
         (at = memmem(at, (size_t)(end - at), lfence, sizeof lfence)); at++) {
        uint64_t fence = segment->address + (uint64_t)(at - segment->bytes), call = fence - sizeof pause - CALL_LENGTH;
        unsigned thunk = memcmp(at - sizeof pause, pause, sizeof pause) == 0 ? retpoline_at(image, call) : 0;

        if (thunk) map_put(a, thunks, call, thunk);
        add_fenced_jump(a, image, fence, thunks);
    }
}

static void add_ways_to_imports(Arena *a, const Image *image, Map *thunks) {
    VEC_EACH (reloc, &image->relocs) {
        const Section *section =
            map_get(thunks, reloc->target) == ONLY_COUNTS ? image_section(image, reloc->place) : NULL;
        if (section && section->role == SECTION_GOT) map_put(a, thunks, reloc->place, ONLY_COUNTS);
    }
    VEC_EACH (section, &image->sections) {
        Code stubs = section->role == SECTION_STUBS ? code_at_address(image, section->address) : (Code){0};
        for (uint64_t at = 0; at < MIN(stubs.size, section->size); at += SHORTEST_STUB) {
            uint64_t slot = idiom_stub(image, code_from(stubs, stubs.address + at)).slot;
            if (slot && map_get(thunks, slot)) map_put(a, thunks, stubs.address + at, ONLY_COUNTS);
        }
    }
}

Map thunks_find(Arena *a, const Image *image) {
    Map thunks = {0};
    VEC_EACH (import, &image->imports)
        if (thunk_named(import->name)) map_put(a, &thunks, import->address, thunk_named(import->name));
    if (thunks.count) add_ways_to_imports(a, image, &thunks);
    VEC_EACH (segment, &image->segments)
        if (segment->access & MAY_EXECUTE && segment->stored > CALL_LENGTH) add_fenced(a, image, segment, &thunks);
    return thunks;
}

void thunks_see_through(const Map *thunks, unsigned word, Insn *insn) {
    enum { NOP = 0x90, RETURN = 0xc3, REX_B = 0x41, TRANSFER = 0xff, CALLS = 0xd0, JUMPS = 0xe0 };
    if (insn->flow != FLOW_CALL && insn->flow != FLOW_JUMP && insn->mnemonic != ZYDIS_MNEMONIC_POP) return;
    unsigned thunk = map_get(thunks, insn->address);
    if (!thunk && insn->mnemonic == ZYDIS_MNEMONIC_POP) return;
    bool is_call = insn->flow == FLOW_CALL && thunk <= ONLY_COUNTS; /* a retpoline itself starts with one */
    if (thunk <= ONLY_COUNTS && insn_is_direct(insn))
        thunk = map_get(thunks, (uint64_t)insn->immediate);
    else if (!thunk && insn->operands[0].kind == OPERAND_MEMORY)
        thunk = map_get(thunks, insn_fixed_operand(insn, word)) == ONLY_COUNTS ? ONLY_COUNTS : 0;
    if (!thunk || thunk == (is_call ? JUST_RETURNS : ONLY_COUNTS)) return;
    unsigned reg = thunk - GOES_TO_REGISTER;
    uint8_t bytes[] = {REX_B, TRANSFER, (uint8_t)((is_call ? CALLS : JUMPS) | (reg & 7))}, length = insn->length;
    size_t first = thunk < GOES_TO_REGISTER ? 2 : reg < 8 || word == 4;
    if (thunk < GOES_TO_REGISTER) bytes[first] = is_call ? NOP : RETURN;
    insn_decode(word, bytes + first, sizeof bytes - first, insn->address, insn);
    insn->length = length;
}
