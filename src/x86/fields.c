#include "x86/fields.h"

#include "base/bits.h"

static const uint8_t *code_of(const Image *image, const Insn *insn) {
    return image_bytes(image, insn->address, &(size_t){0});
}

/* A displacement comes last, or just before the immediate. */
static unsigned displacement_end(const Insn *insn, const uint8_t *code, uint32_t value) {
    bool has_immediate = insn->operand_count && insn->operands[insn->operand_count - 1].kind != OPERAND_MEMORY;
    for (unsigned after = 0; after <= (has_immediate ? 4 : 0) && after + 4 < insn->length;
         after = after ? 2 * after : 1)
        if (!memcmp(code + insn->length - after - 4, &value, 4)) return insn->length - after;
    return 0;
}

static bool holds_got(const Step *step, uint16_t reg) {
    Register variable = reg ? insn_register(reg) : R_COUNT;
    return variable <= R_DI && step->frame.got & bit_at(variable);
}

static CodeField memory_field(const Image *image, const Step *step) {
    const Insn *insn = &step->insn;
    uint64_t number = (uint64_t)insn->displacement & bits_mask(8 * image->word);
    CodeField field = {insn->address, number, 0, 4, FIELD_MAY_BE_ADDRESS};
    if (insn->base == ZYDIS_REGISTER_RIP) {
        field.kind = FIELD_RELATIVE;
        number -= insn->address + insn->length;
    } else if (image->word == 4 && (holds_got(step, insn->base) || holds_got(step, insn->index))) {
        field.kind = FIELD_FROM_GOT;
        field.target = (uint32_t)(image->got + number);
    } else if (!image->fixed_address || number < image->base) {
        return (CodeField){0};
    }
    unsigned end = displacement_end(insn, code_of(image, insn), (uint32_t)number);
    field.offset = (uint8_t)(end - 4);
    return end ? field : (CodeField){0};
}

static CodeField immediate_field(const Image *image, const Insn *insn) {
    uint64_t number = (uint64_t)insn->immediate & bits_mask(8 * image->word), stored = number;
    CodeField field = {insn->address, number, 0, 4, FIELD_MAY_BE_ADDRESS};
    if (insn->flow != FLOW_NEXT) {
        field.kind = FIELD_RELATIVE;
        field.size = insn->length < 5 ? 1 : 4;
        stored -= insn->address + insn->length;
    } else if (image->word == 4 && insn->mnemonic == ZYDIS_MNEMONIC_ADD &&
               (uint32_t)(insn->address + number) == image->got) {
        field.kind = FIELD_FROM_GOT;
        field.target = image->got;
    } else if (!image->fixed_address || number < image->base) {
        return (CodeField){0};
    }
    if (insn->length <= field.size) return (CodeField){0};
    field.offset = insn->length - field.size;
    return memcmp(code_of(image, insn) + field.offset, &stored, field.size) ? (CodeField){0} : field;
}

unsigned fields_find(const Image *image, const Step *step, CodeField fields[2]) {
    const Insn *insn = &step->insn;
    unsigned count = 0;
    if (insn->displacement && !insn->segment) count += (fields[count] = memory_field(image, step)).size != 0;
    if (insn->immediate && insn->flow != FLOW_RETURN) count += (fields[count] = immediate_field(image, insn)).size != 0;
    return count;
}
