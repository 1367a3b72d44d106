#include "support/cpu_states.h"

#include "base/bits.h"

enum { STATUS_FLAGS = 0x8d5, X87_CONDITIONS = 0x4700, DEFAULT_MXCSR = 0x1f80 };

/* Quarters, powers of two and their neighbours: what rounding and conversion find hard. */
static long double random_number(Random *r) {
    long double sign = random_below(r, 2) ? 1 : -1;
    if (!random_below(r, 3)) return sign * 0;
    if (random_below(r, 2)) return sign * random_below(r, 40) / 4;
    return sign * ((long double)random_edgy(r) + (long double)random_below(r, 4) / 4);
}

/* An exponent and a fraction, each often at its least or greatest: zeros, denormals, infinities and NaNs. */
static uint64_t random_field(Random *r, unsigned bits, uint64_t usual) {
    uint64_t choices[] = {0, bits_mask(bits), usual, usual};
    return choices[random_below(r, COUNT_OF(choices))] & bits_mask(bits);
}

static uint64_t random_exponent(Random *r, unsigned bits) {
    return random_field(r, bits, random_below(r, 4) ? bits_mask(bits - 1) + random_below(r, 96) - 28 : random_next(r));
}

static uint64_t random_float(Random *r, unsigned bits) {
    uint64_t encoded = 0;
    unsigned fraction = bits == 32 ? 23 : 52;
    if (random_below(r, 2)) {
        encoded = (uint64_t)random_below(r, 2) << (bits - 1);
        encoded |= random_exponent(r, bits - 1 - fraction) << fraction;
        return encoded | random_field(r, fraction, random_next(r));
    }
    if (bits == 32)
        memcpy(&encoded, &(float){(float)random_number(r)}, 4);
    else
        memcpy(&encoded, &(double){(double)random_number(r)}, 8);
    return encoded;
}

static Bits128 random_extended(Random *r) {
    Bits128 x = {0};
    if (random_below(r, 3)) {
        memcpy(&x, &(long double){random_number(r)}, 10);
        return x;
    }
    uint64_t exponent = random_exponent(r, 15);
    x.low = (uint64_t)(exponent != 0) << 63 | random_field(r, 63, random_next(r));
    x.high = (uint64_t)random_below(r, 2) << 15 | exponent;
    return x;
}

typedef enum { BYTES, WORDS, DOUBLEWORDS, QUADWORDS, SINGLES, DOUBLES, LETTERS, NOISE, FILLINGS } Filling;

static Bits128 random_vector(Random *r, Filling filling) {
    static const uint8_t sizes[FILLINGS] = {1, 2, 4, 8, 4, 8, 1, 8};
    Bits128 vector;
    for (unsigned at = 0; at < sizeof vector; at += sizes[filling]) {
        uint64_t lane;
        switch (filling) {
        case SINGLES:
        case DOUBLES: lane = random_float(r, 8U * sizes[filling]); break;
        case LETTERS: lane = random_below(r, 12) ? 'a' + random_below(r, 3) : 0; break;
        case NOISE: lane = random_next(r); break;
        default: lane = cpu_random_integer(r);
        }
        memcpy((char *)&vector + at, &lane, sizes[filling]);
    }
    return vector;
}

static Filling filling_for(Random *r, const Instance *in) {
    for (unsigned i = in->decoded.operand_count_visible; i-- && random_below(r, 8);) {
        if (in->operands[i].element_type == ZYDIS_ELEMENT_TYPE_FLOAT32) return SINGLES;
        if (in->operands[i].element_type == ZYDIS_ELEMENT_TYPE_FLOAT64) return DOUBLES;
    }
    return (Filling)random_below(r, FILLINGS);
}

/* Values repeat now and then, so that comparisons also find them equal. */
static void fill(Random *r, const Instance *in, CpuState *state) {
    Filling filling = filling_for(r, in);
    Bits128 common = random_vector(r, filling), pool[8];
    for (unsigned i = 0; i < COUNT_OF(pool); i++) pool[i] = i ? random_vector(r, filling) : common;
    for (unsigned i = 0; i < 2 * in->word; i++) {
        state->general[i] = (random_below(r, 4) ? cpu_random_integer(r) : common.low) & bits_mask(8 * in->word);
        state->floats.xmm[i] = pool[random_below(r, COUNT_OF(pool))];
        state->ymm_high[i] = pool[random_below(r, COUNT_OF(pool))];
    }
    for (unsigned i = 0; i < 7; i++)
        state->floats.st[i] = i && !random_below(r, 6) ? state->floats.st[0] : random_extended(r);
    bool extended = in->insn.operands[0].kind == OPERAND_MEMORY && in->insn.operands[0].bits == 80;
    for (unsigned at = 0; at < TRIAL_MEMORY_SIZE; at += sizeof(Bits128))
        memcpy(state->memory + at, extended ? &state->floats.st[random_below(r, 7)] : &pool[random_below(r, 8)], 16);
}

static void aim(Instance *in, const ZydisDecodedOperandMem *memory, uint64_t target, CpuState *state) {
    Register base = insn_register(memory->base), index = insn_register(memory->index);
    uint64_t mask = bits_mask(in->insn.address_bits), scaled = 0;
    if (index > R_15 && index != R_COUNT) { /* small, whether they are read as 32 or as 64 bits */
        Bits128 *halves[] = {&state->floats.xmm[index - R_XMM0], &state->ymm_high[index - R_XMM0]};
        for (unsigned i = 0; i < 2; i++) *halves[i] = (Bits128){halves[i]->low & 7, halves[i]->high & 7};
    }
    if (index <= R_15) {
        if (base > R_15 || base == index) state->general[index] &= 0xffff;
        scaled = state->general[index] * memory->scale;
    }
    if (base <= R_15 && base != index) {
        state->general[base] &= ~mask;
        state->general[base] |= (target - scaled - (uint64_t)memory->disp.value) & mask;
    } else if (base <= R_15) {
        state->general[base] = (target - (uint64_t)memory->disp.value) / (memory->scale + 1U) & mask;
    } else if (in->decoded.raw.disp.size) {
        uint64_t from = memory->base == ZYDIS_REGISTER_NONE ? scaled : (uint64_t)TRIAL_CODE + in->insn.length;
        cpu_patch(in, in->decoded.raw.disp.offset, in->decoded.raw.disp.size, target - from);
    }
}

/* In memory, it reaches beyond the operand, either way. */
static void limit_bit_offset(Random *r, const Insn *insn, CpuState *state) {
    if (insn->operands[0].kind == OPERAND_MEMORY && insn->operands[1].kind == OPERAND_REGISTER)
        state->general[insn_register(insn->operands[1].reg)] = (uint64_t)random_below(r, 1024) - 512;
}

static bool rounds_by_control_word(const Instance *in) {
    ZydisMnemonic mnemonic = in->decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_FIST || mnemonic == ZYDIS_MNEMONIC_FISTP || mnemonic == ZYDIS_MNEMONIC_FRNDINT ||
           mnemonic == ZYDIS_MNEMONIC_FNSTCW;
}

bool cpu_random_state(Random *r, Instance *instance, CpuState *state) {
    *state = (CpuState){.floats = {.control = X87_DEFAULT_CONTROL, .occupied = 0x7f, .mxcsr = DEFAULT_MXCSR}};
    fill(r, instance, state);
    state->flags = (random_next(r) & STATUS_FLAGS) | (random_below(r, 4) ? 0 : ZYDIS_CPUFLAG_DF);
    state->floats.status = random_next(r) & X87_CONDITIONS;
    if (rounds_by_control_word(instance)) state->floats.control |= random_below(r, 4) << 10;
    if (instance->insn.prefixes & (HAS_REP | HAS_REPNE)) state->general[R_CX] = random_below(r, 12);
    if (instance->decoded.meta.category == ZYDIS_CATEGORY_BITBYTE) limit_bit_offset(r, &instance->insn, state);
    /* Otherwise nearly every quotient is too large. */
    if (instance->decoded.mnemonic == ZYDIS_MNEMONIC_DIV || instance->decoded.mnemonic == ZYDIS_MNEMONIC_IDIV)
        state->general[R_DX] = (uint64_t)((int64_t)state->general[R_DX] >> random_below(r, 64));

    bool aligned = random_below(r, 4);
    for (unsigned i = 0; i < instance->decoded.operand_count; i++) {
        ZydisDecodedOperand operand = instance->operands[i];
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) continue;
        uint64_t target = TRIAL_MEMORY + 128 + 32 * random_below(r, 6) + (aligned ? 0 : random_below(r, 32));
        aim(instance, &operand.mem, target, state);
        aligned &= operand.mem.base != operand.mem.index || operand.mem.base == ZYDIS_REGISTER_NONE;
    }
    /* The processor probes the far end of the frame that enter makes. */
    return aligned && instance->insn.mnemonic != ZYDIS_MNEMONIC_ENTER;
}

static uint64_t general_or_zero(const CpuState *state, ZydisRegister reg) {
    return insn_register(reg) <= R_15 ? state->general[insn_register(reg)] : 0;
}

bool cpu_keeps_to_memory(const Instance *instance, const CpuState *state) {
    const Insn *insn = &instance->insn;
    /* These reach further than their operands say. */
    if (insn->mnemonic == ZYDIS_MNEMONIC_XLAT || insn->mnemonic == ZYDIS_MNEMONIC_ENTER ||
        insn->mnemonic == ZYDIS_MNEMONIC_LEAVE || instance->decoded.meta.category == ZYDIS_CATEGORY_BITBYTE)
        return false;
    for (unsigned i = 0; i < instance->decoded.operand_count; i++) {
        const ZydisDecodedOperandMem *memory = &instance->operands[i].mem;
        if (instance->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        uint64_t address = general_or_zero(state, memory->base) + (uint64_t)memory->disp.value +
                           general_or_zero(state, memory->index) * memory->scale;
        if (ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_IP) address += TRIAL_CODE + insn->length;
        bool on_stack = memory->base != ZYDIS_REGISTER_NONE && i >= instance->decoded.operand_count_visible &&
                        insn_register(memory->base) == R_SP;
        address &= bits_mask(on_stack ? 8 * instance->word : insn->address_bits);
        if (address < TRIAL_MEMORY + 96 || address > TRIAL_MEMORY + TRIAL_MEMORY_SIZE - 128) return false;
    }
    return true;
}
