#include "support/cpu_forms.h"

#include "base/map.h"
#include "base/text.h"
#include "support/cpu_trial.h"

enum { MAPS = 4, VEX_VARIANTS = 8, REGISTER_MODE = 0xc0, ATTEMPTS = 40 };

static const char *const legacy_prefixes[VEX_VARIANTS] = {"",         "\x66",     "\xf3", "\xf2",
                                                          "\x66\xf3", "\x66\xf2", "\xf0", "\x66\xf0"};

/* What may differ within a form. All zeros is valid for every form. */
typedef struct {
    uint8_t extensions; /* REX.R, X and B */
    uint8_t third;      /* the register that VEX names */
    bool plain_rex, short_address;
    uint8_t tail[16]; /* what follows the ModRM byte */
} Variation;

/* Zydis 4.0 takes this encoding of "no base" for r13d. */
static void correct_base(Instance *in) {
    const ZydisDecodedInstruction *decoded = &in->decoded;
    if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_SIB) || decoded->raw.modrm.mod || decoded->raw.sib.base != 5) return;
    for (unsigned i = 0; i < decoded->operand_count_visible; i++) {
        if (in->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        in->operands[i].mem.base = ZYDIS_REGISTER_NONE;
        in->operands[i].mem.disp.value = decoded->raw.disp.value;
    }
}

static bool decode(Instance *in) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, in->word == 8 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     in->word == 8 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, in->bytes, sizeof in->bytes, &in->decoded, in->operands)))
        return false;
    correct_base(in);
    return insn_decode(in->word, in->bytes, sizeof in->bytes, TRIAL_CODE, &in->insn);
}

static bool encode(const Form *form, uint8_t modrm, const Variation *v, Instance *in) {
    static const char *const escapes[MAPS] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    char *start = (char *)in->bytes, *at = start;
    if (v->short_address) *at++ = 0x67;
    if (form->vex) {
        *at++ = (char)0xc4;
        *at++ = (char)((~v->extensions & 7) << 5 | form->map);
        *at++ = (char)(form->wide << 7 | (~v->third & 15) << 3 | form->prefixes);
    } else {
        at = stpcpy(at, legacy_prefixes[form->prefixes]);
        if (form->wide || v->extensions || v->plain_rex) *at++ = (char)(0x40 | form->wide << 3 | v->extensions);
        at = stpcpy(at, escapes[form->map]);
    }
    *at++ = (char)form->opcode;
    long after_opcode = at - start;
    *at++ = (char)modrm;
    memcpy(at, v->tail, sizeof v->tail);
    /* If the opcode was taken for a prefix or an escape, the instruction belongs to another part of the sweep. */
    if (!decode(in) || in->decoded.opcode != form->opcode || in->decoded.opcode_map != form->map) return false;
    return !(in->decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) || in->decoded.raw.modrm.offset == after_opcode;
}

static uint64_t key_of(const Instance *in) {
    const Insn *insn = &in->insn;
    uint64_t key = hash_mix((uint64_t)insn->mnemonic << 32 | (uint64_t)in->decoded.opcode << 16 |
                            (uint64_t)insn->prefixes << 8 | insn->operand_bits);
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        uint64_t class = operand->kind == OPERAND_REGISTER ? ZydisRegisterGetClass(operand->reg) : 0;
        key = hash_mix(key + (class << 32 | (uint64_t)operand->bits << 8 | operand->kind));
    }
    return key;
}

/* Only in these opcodes does the r/m field choose among instructions. */
static bool has_many_forms(const Form *form) {
    return !form->vex &&
           (form->map ? form->map == 1 && (form->opcode == 1 || form->opcode == 0x1e) : (form->opcode & 0xf8) == 0xd8);
}

static void sweep_opcode(Arena *a, Form form, unsigned word, Map *seen, FormVec *forms) {
    Instance in = {.word = word};
    /* A gather needs a SIB byte, and three different registers. */
    const Variation plain = {.tail = {0x10}};
    for (unsigned modrm = 0; modrm < 256; modrm++) {
        bool sample = modrm >= REGISTER_MODE ? (modrm & 7) == 0 || has_many_forms(&form) : (modrm & 0xc7) == 4;
        if (!sample || !encode(&form, (uint8_t)modrm, &plain, &in)) continue;
        form.modrm = (uint8_t)modrm;
        form.key = key_of(&in);
        if (map_get(seen, form.key)) continue;
        map_put(a, seen, form.key, 1);
        VEC_PUSH(a, forms, form);
    }
}

FormVec cpu_forms(Arena *a, unsigned word) {
    FormVec forms = {0};
    Map seen = {0};
    for (unsigned i = 0; i < 2 * 2 * VEX_VARIANTS * MAPS; i++) {
        Form form = {.map = i % MAPS, .prefixes = i / MAPS % VEX_VARIANTS};
        form.wide = i / MAPS / VEX_VARIANTS & 1;
        form.vex = i / MAPS / VEX_VARIANTS & 2;
        if (form.vex ? !form.map : form.wide && word == 4) continue;
        for (unsigned opcode = 0; opcode < 256; opcode++) {
            form.opcode = (uint8_t)opcode;
            sweep_opcode(a, form, word, &seen, &forms);
        }
    }
    return forms;
}

/* Often names one register twice, which has its own cases in any lifter. */
static uint8_t vary(const Form *form, unsigned word, Random *r, Variation *v) {
    unsigned registers = 2 * word, reg = random_below(r, registers);
    if (random_below(r, 2)) reg = (reg & 8) | (form->modrm >> 3 & 7);
    unsigned rm = random_below(r, 5) ? random_below(r, registers) : reg;
    if (!random_below(r, 4)) rm = (rm & 8) | (form->modrm & 7);
    unsigned choices[] = {0, reg, rm, random_below(r, registers), random_below(r, registers)};
    *v = (Variation){
        .extensions = (uint8_t)(reg >> 3 << 2 | random_below(r, word / 4) << 1 | rm >> 3),
        .third = (uint8_t)choices[random_below(r, COUNT_OF(choices))],
        .plain_rex = word == 8 && random_below(r, 2),
        .short_address = word == 8 && !random_below(r, 12),
    };
    for (unsigned i = 0; i < sizeof v->tail; i++) v->tail[i] = (uint8_t)random_next(r);
    unsigned mode = form->modrm >= REGISTER_MODE ? 3 : random_below(r, 3);
    return (uint8_t)(mode << 6 | (reg & 7) << 3 | (rm & 7));
}

void cpu_patch(Instance *instance, unsigned offset, unsigned bits, uint64_t value) {
    memcpy(instance->bytes + offset, &value, bits / 8);
    REQUIRE(decode(instance));
}

uint64_t cpu_random_integer(Random *r) {
    if (random_below(r, 4)) return random_edgy(r);
    uint64_t width = UINT64_C(8) << random_below(r, 4);
    return random_below(r, 2) ? width : width + 1 - UINT64_C(2) * random_below(r, 2);
}

void cpu_instance(const Form *form, unsigned word, Random *r, Instance *instance) {
    instance->word = word;
    bool found = false;
    for (unsigned attempt = 0; attempt < ATTEMPTS && !found; attempt++) {
        Variation v;
        uint8_t modrm = vary(form, word, r, &v);
        found = encode(form, modrm, &v, instance) && key_of(instance) == form->key;
    }
    if (!found) REQUIRE(encode(form, form->modrm, &(Variation){.tail = {0x10}}, instance));
    /* With four operands, the last byte may name a register. */
    struct ZydisDecodedInstructionRawImm_ immediate = instance->decoded.raw.imm[0];
    if (immediate.is_relative)
        cpu_patch(instance, immediate.offset, immediate.size, TRIAL_BRANCH_DISTANCE);
    else if (immediate.size && instance->insn.operand_count < 4)
        cpu_patch(instance, immediate.offset, immediate.size, cpu_random_integer(r));
}

const char *cpu_text(Arena *a, const Instance *instance) {
    ZydisFormatter formatter;
    char assembly[160];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterFormatInstruction(&formatter, &instance->decoded, instance->operands,
                                    instance->decoded.operand_count_visible, assembly, sizeof assembly, TRIAL_CODE,
                                    NULL);
    Text text = {.arena = a};
    for (unsigned i = 0; i < instance->insn.length; i++) text_format(&text, "%02x", instance->bytes[i]);
    text_format(&text, " %s", assembly);
    return text_string(&text);
}
