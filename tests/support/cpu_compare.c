#include "support/cpu_compare.h"

#include "base/text.h"

#include <inttypes.h>

enum { X87_STACK_FAULT = 0x40, X87_C0 = 0x100, X87_C2 = 0x400, X87_C3 = 0x4000 };

static bool is_shift(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_SHL || mnemonic == ZYDIS_MNEMONIC_SHR || mnemonic == ZYDIS_MNEMONIC_SAR;
}

static bool is_double_shift(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_SHLD || mnemonic == ZYDIS_MNEMONIC_SHRD;
}

static unsigned shift_count(const Insn *insn, const CpuState *before) {
    bool immediate = insn->operands[insn->operand_count - 1].kind == OPERAND_IMMEDIATE;
    return (immediate ? (uint64_t)insn->immediate : before->general[R_CX]) & (insn->operand_bits == 64 ? 63 : 31);
}

bool cpu_is_defined(const Instance *instance, const CpuState *before, const CpuState *after) {
    const Insn *insn = &instance->insn;
    if (after->floats.status & X87_STACK_FAULT) return false;
    if (insn->flow == FLOW_BRANCH && insn->operand_bits == 16) return false; /* it cuts the instruction pointer */
    if (is_double_shift(insn->mnemonic)) return shift_count(insn, before) <= insn->operand_bits;
    return insn->mnemonic != ZYDIS_MNEMONIC_BSWAP || insn->operand_bits != 16;
}

/* Zydis gives one answer for each form, but what a shift defines depends on its count. */
static uint32_t undefined_flags(const Instance *instance, const CpuState *before) {
    const Insn *insn = &instance->insn;
    uint32_t undefined = instance->decoded.cpu_flags ? instance->decoded.cpu_flags->undefined : 0;
    bool rotates = instance->decoded.meta.category == ZYDIS_CATEGORY_ROTATE;
    if (!rotates && !is_shift(insn->mnemonic) && !is_double_shift(insn->mnemonic)) return undefined;
    unsigned count = shift_count(insn, before);
    if (!count) return 0;
    bool loses_carry = is_shift(insn->mnemonic) && insn->mnemonic != ZYDIS_MNEMONIC_SAR && count >= insn->operand_bits;
    return (rotates ? 0 : ZYDIS_CPUFLAG_AF) | (count > 1 ? ZYDIS_CPUFLAG_OF : 0) | (loses_carry ? ZYDIS_CPUFLAG_CF : 0);
}

/* A bit scan that finds nothing leaves its destination undefined. */
static bool is_undefined_register(const Insn *insn, const CpuState *after, Register reg) {
    bool scans = insn->mnemonic == ZYDIS_MNEMONIC_BSF || insn->mnemonic == ZYDIS_MNEMONIC_BSR;
    return scans && after->flags & ZYDIS_CPUFLAG_ZF && insn_register(insn->operands[0].reg) == reg;
}

static unsigned defined_status(const Instance *instance) {
    const ZydisAccessedFlags *flags = instance->decoded.fpu_flags;
    unsigned undefined = flags ? flags->undefined : 0;
    return (undefined & ZYDIS_FPUFLAG_C0 ? 0 : X87_C0) | (undefined & ZYDIS_FPUFLAG_C2 ? 0 : X87_C2) |
           (undefined & ZYDIS_FPUFLAG_C3 ? 0 : X87_C3);
}

/* The width of the lanes in which any NaN stands for any other, or 0. Which comes out depends on the order of the
 * operands: a compiler may swap those of any sum or product, and processors differ in those that have several. */
static unsigned loose_lane(const Instance *instance, bool compiled) {
    const char *name = ZydisMnemonicGetString(instance->decoded.mnemonic);
    bool loose = instance->decoded.meta.category == ZYDIS_CATEGORY_VFMA || strstr(name, "dpp") || strstr(name, "haddp");
    if (compiled && !strchr("pf", name[name[0] == 'v'])) loose |= strstr(name, "add") || strstr(name, "mul");
    return !loose ? 0 : name[strlen(name) - 1] == 'd' ? 64 : 32;
}

static bool is_nan(uint64_t x, unsigned bits) {
    return (x & bits_mask(bits - 1)) > (bits == 32 ? 0x7f800000 : UINT64_C(0x7ff0000000000000));
}

static bool same_lanes(uint64_t x, uint64_t y, unsigned lane) {
    if (!lane) return x == y;
    for (unsigned at = 0; at < 64; at += lane)
        if ((x ^ y) >> at & bits_mask(lane) && !(is_nan(x >> at, lane) && is_nan(y >> at, lane))) return false;
    return true;
}

static const char *differ(Arena *a, const char *name, unsigned index, Bits128 real, Bits128 lifted, unsigned lane) {
    if (same_lanes(real.low, lifted.low, lane) && same_lanes(real.high, lifted.high, lane)) return NULL;
    return arena_format(a, "%s %u is %" PRIx64 ":%016" PRIx64 ", not %" PRIx64 ":%016" PRIx64, name, index, real.high,
                        real.low, lifted.high, lifted.low);
}

static const char *differ_in(Arena *a, const char *name, unsigned index, uint64_t real, uint64_t lifted,
                             uint64_t mask) {
    return differ(a, name, index, (Bits128){real & mask}, (Bits128){lifted & mask}, 0);
}

static Bits128 memory_at(const CpuState *state, unsigned offset) {
    Bits128 bytes;
    memcpy(&bytes, state->memory + offset, sizeof bytes);
    return bytes;
}

static bool is_extended_nan(Bits128 x) { return (x.high & 0x7fff) == 0x7fff && x.low << 1; }

static const char *x87_difference(Arena *a, const Instance *in, const FloatState *real, const FloatState *lifted) {
    const char *found = differ_in(a, "x87 control", 0, real->control, lifted->control, 0x0f3f);
    if (!found) found = differ_in(a, "x87 status", 0, real->status, lifted->status, defined_status(in));
    for (unsigned i = 0, top = real->status >> 11; i < 8 && !found; i++)
        if (real->occupied >> ((top + i) & 7) & 1 && !(is_extended_nan(real->st[i]) && is_extended_nan(lifted->st[i])))
            found = differ(a, "st", i, real->st[i], lifted->st[i], 0);
    return found;
}

/* The SSA builder and the summaries trust Insn.writes. */
static const char *unlisted_write(Arena *a, const Instance *instance, const CpuState *before, const CpuState *after) {
    RegSet changed = 0;
    for (unsigned i = 0; i < 2 * instance->word; i++) {
        if ((before->general[i] ^ after->general[i]) & bits_mask(8 * instance->word)) changed |= bit_at(i);
        if (memcmp(&before->floats.xmm[i], &after->floats.xmm[i], sizeof(Bits128))) changed |= bit_at(R_XMM0 + i);
    }
    if (memcmp(before->floats.st, after->floats.st, sizeof(Bits128))) changed |= bit_at(R_ST0);
    changed &= ~instance->insn.writes;
    return changed ? arena_format(a, "register %u changes, and Insn.writes lacks it", trailing_zeros(changed)) : NULL;
}

const char *cpu_difference(Arena *a, const Instance *instance, const CpuState *before, const CpuState *after,
                           const Prediction *prediction, Conditions live) {
    const CpuState *lifted = &prediction->state;
    const char *found = differ_in(a, "falling through", 0, after->fell_through, lifted->fell_through, 1);
    unsigned lane = loose_lane(instance, prediction->compiled);
    for (unsigned i = 0; i < 2 * instance->word && !found; i++) {
        uint64_t mask = is_undefined_register(&instance->insn, after, i) ? 0 : bits_mask(8 * instance->word);
        found = differ_in(a, "register", i, after->general[i], lifted->general[i], mask);
        if (!found) found = differ(a, "xmm", i, after->floats.xmm[i], lifted->floats.xmm[i], lane);
        if (!found) found = differ(a, "upper ymm", i, after->ymm_high[i], lifted->ymm_high[i], lane);
    }
    for (unsigned at = 0; at < TRIAL_MEMORY_SIZE && !found; at += sizeof(Bits128))
        found = differ(a, "memory", at, memory_at(after, at), memory_at(lifted, at), 0);
    live &= ~cpu_conditions_using(undefined_flags(instance, before));
    if (!found) found = differ_in(a, "conditions", live, cpu_conditions(after->flags), prediction->conditions, live);
    if (!found) found = differ_in(a, "direction", 0, after->flags, lifted->flags, ZYDIS_CPUFLAG_DF);
    if (!found) found = x87_difference(a, instance, &after->floats, &lifted->floats);
    return found ? found : unlisted_write(a, instance, before, after);
}

const char *cpu_describe_inputs(Arena *a, const Instance *instance, const CpuState *before) {
    Text text = {.arena = a};
    text_format(&text, "flags=%" PRIx64, before->flags);
    for (unsigned i = 0; i < instance->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instance->operands[i];
        Register reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? insn_register(operand->reg.value) : R_COUNT;
        if (reg == R_COUNT) continue;
        Bits128 value = reg <= R_15   ? (Bits128){before->general[reg]}
                        : reg < R_ST0 ? before->floats.xmm[reg - R_XMM0]
                                      : before->floats.st[reg - R_ST0];
        text_format(&text, " %s=%" PRIx64 ":%016" PRIx64, ZydisRegisterGetString(operand->reg.value), value.high,
                    value.low);
    }
    return text_string(&text);
}
