#include "x86/start_up.h"

#include "base/bits.h"

enum { LONGEST_START = 40 }; /* instructions */

/* The entry point is straight-line code, so it is simply run, with 0 for every value that is not known. */
typedef struct {
    const Image *image;
    uint64_t registers[R_15 + 1];
    uint64_t pushed[LONGEST_START];
    unsigned depth;
} Machine;

static uint64_t address_of(const Machine *m, const Insn *insn) {
    Register base = insn_register(insn->base);
    if (insn->index || (base <= R_15 && !m->registers[base])) return 0;
    return ((base <= R_15 ? m->registers[base] : 0) + (uint64_t)insn->displacement) & bits_mask(8 * m->image->word);
}

static uint64_t value_of(const Machine *m, const Insn *insn, unsigned operand) {
    if (insn->operands[operand].kind == OPERAND_IMMEDIATE) return (uint64_t)insn->immediate;
    if (operand_register(insn, operand) <= R_15) return m->registers[operand_register(insn, operand)];
    uint64_t value = 0;
    return address_of(m, insn) && image_read(m->image, address_of(m, insn), m->image->word, &value) ? value : 0;
}

static void execute(Machine *m, const Insn *insn) {
    uint64_t result = 0;
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH: m->pushed[m->depth++] = value_of(m, insn, 0); return;
    case ZYDIS_MNEMONIC_CALL: m->pushed[m->depth++] = insn_end(insn); return;
    case ZYDIS_MNEMONIC_POP: result = m->depth ? m->pushed[--m->depth] : 0; break;
    case ZYDIS_MNEMONIC_MOV: result = value_of(m, insn, 1); break;
    case ZYDIS_MNEMONIC_LEA: result = address_of(m, insn); break;
    case ZYDIS_MNEMONIC_ADD: result = value_of(m, insn, 0) ? value_of(m, insn, 0) + value_of(m, insn, 1) : 0; break;
    default: break;
    }
    Register to = operand_register(insn, 0);
    if (to <= R_15 && to != R_SP) m->registers[to] = result & bits_mask(insn->operand_bits);
}

static uint64_t argument(const Machine *m, unsigned index) {
    static const Register in[] = {R_DI, R_SI, R_DX, R_CX, R_8};
    uint64_t value = m->image->word == 8 ? m->registers[in[index]]
                     : index < m->depth  ? m->pushed[m->depth - 1 - index]
                                         : 0;
    const Section *section = image_section(m->image, value);
    return section && section->role == SECTION_CODE ? value : 0;
}

StartArguments start_up_arguments(const Image *image, uint64_t entry) {
    Machine m = {image};
    Insn insn;
    for (unsigned i = 0; i < LONGEST_START; i++, entry = insn_end(&insn)) {
        Code code = code_at_address(image, entry);
        if (!code.size || !code_decode(code, image->word, &insn)) break;
        if (insn.flow == FLOW_NEXT || insn_pushes_pc(&insn)) {
            execute(&m, &insn);
            continue;
        }
        if (insn.flow != FLOW_CALL) break;
        RegSet thunk = insn_is_direct(&insn) ? idiom_pc_thunk(code_at_address(image, insn.immediate), image->word) : 0;
        if (!thunk) return (StartArguments){argument(&m, 0), argument(&m, 3), argument(&m, 4)};
        m.registers[trailing_zeros(thunk)] = insn_end(&insn);
    }
    return (StartArguments){0};
}

bool start_up_runs_once(Code function, unsigned word) {
    Insn insn, test = {0};
    for (; function.size && code_decode(function, word, &insn); function = code_from(function, insn_end(&insn))) {
        bool on_byte = insn.operands[0].kind == OPERAND_MEMORY && insn.operands[0].bits == 8 &&
                       insn.operands[1].kind == OPERAND_IMMEDIATE;
        if (on_byte && insn.mnemonic == ZYDIS_MNEMONIC_CMP && insn.immediate == 0) test = insn;
        if (on_byte && insn.mnemonic == ZYDIS_MNEMONIC_MOV && insn.immediate == 1)
            return test.length && test.displacement == insn.displacement;
    }
    return false;
}

bool start_up_only_calls(Code function, unsigned word) {
    Insn insn;
    for (; function.size && code_decode(function, word, &insn); function = code_from(function, insn_end(&insn))) {
        switch (insn.mnemonic) {
        case ZYDIS_MNEMONIC_ENDBR32:
        case ZYDIS_MNEMONIC_ENDBR64:
        case ZYDIS_MNEMONIC_CALL:
        case ZYDIS_MNEMONIC_JMP:
        case ZYDIS_MNEMONIC_RET: break;
        case ZYDIS_MNEMONIC_PUSH:
        case ZYDIS_MNEMONIC_POP:
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_MOV:
            if (insn.operands[0].kind != OPERAND_REGISTER || insn.operands[1].kind == OPERAND_MEMORY) return false;
            break;
        default: return false;
        }
    }
    return !function.size;
}
