/* Any instruction as inline assembly. Zydis says what it reads and writes; each of those becomes an operand. */
#include "base/text.h"
#include "x86/lift_scalar.h"

enum {
    MOST_OPERANDS = 2 * ZYDIS_MAX_OPERAND_COUNT + 2,
    RED_ZONE = 128,
    ZMM_VARIABLES = 16,
    FIRST_LEAF_WITH_SUBLEAVES = 4
};

typedef struct {
    Lifter *l;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    IntrinsicOperand params[MOST_OPERANDS], results[MOST_OPERANDS];
    Ref arguments[MOST_OPERANDS];
    ZydisRegister written[MOST_OPERANDS]; /* for each result that is a whole register */
    unsigned param_count, result_count;
    unsigned result_of[ZYDIS_MAX_OPERAND_COUNT]; /* for each operand: 1 + its result, or 0 */
    unsigned zmm_result[ZMM_VARIABLES]; /* 1 + the result for the lower half, before that for the upper; or 0 */
    RegSet fixed_inputs, zmm_read, zmm_written;
    const char *feature;
    bool touches_memory;
    Text text;
} Assembly;

static bool is_general(ZydisRegister reg) { return reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15; }

static bool is_low_zmm(ZydisRegister reg) { return reg >= ZYDIS_REGISTER_ZMM0 && reg <= ZYDIS_REGISTER_ZMM15; }

bool lift_names_zmm(const Insn *insn) {
    if (!(insn->prefixes & HAS_EVEX)) return false;
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (is_low_zmm(insn->operands[i].reg)) return true;
    return is_low_zmm(insn->index);
}

static const char *fixed_constraint(Register variable) {
    static const char *const names[R_COUNT + 1] = {
        [R_AX] = "a", [R_CX] = "c", [R_DX] = "d", [R_BX] = "b", [R_SI] = "S", [R_DI] = "D", [R_XMM0] = "Yz"};
    return names[variable];
}

static bool is_chosen(const ZydisDecodedOperand *operand) {
    return operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
}

/* Registers that compiled C leaves alone, such as those of MMX and the masks and upper sixteen of AVX-512, are written
 * by name and keep their values in the processor. */
static bool is_variable(const ZydisDecodedOperand *operand) {
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
    ZydisRegister reg = operand->reg.value;
    Register variable = insn_register(reg);
    return variable < R_ST0 && (is_chosen(operand) || fixed_constraint(variable));
}

static unsigned register_bits(const Assembly *a, ZydisRegister reg) {
    return ZydisRegisterGetWidth(a->decoded.machine_mode, reg);
}

/* A register that the instruction fixes is passed whole if it is narrow, since AL and AH share a constraint. */
static ZydisRegister passed_register(const Assembly *a, const ZydisDecodedOperand *operand) {
    ZydisRegister reg = operand->reg.value;
    bool may_keep_upper_half = is_general(reg) && operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
    if (is_chosen(operand) || (register_bits(a, reg) >= 32 && !may_keep_upper_half)) return reg;
    return lift_sized(insn_register(reg), 8 * a->l->word);
}

static IntrinsicOperand describe(Assembly *a, ZydisRegister reg, bool chosen) {
    unsigned bits = register_bits(a, reg);
    IntrinsicOperand operand = {(uint16_t)bits};
    if (is_general(reg)) {
        operand.type = lift_unsigned_type(bits);
        operand.constraint = bits == 8 ? "q" : "r";
    } else {
        operand.type = bits == 256 ? "__m256i" : "__m128i";
        operand.constraint = "x";
        if (bits == 256 || !a->feature) a->feature = bits == 256 ? "avx" : "sse2";
    }
    if (!chosen) operand.constraint = fixed_constraint(insn_register(reg));
    return operand;
}

static IntrinsicOperand word_operand(const Assembly *a) {
    return (IntrinsicOperand){(uint16_t)(8 * a->l->word), lift_unsigned_type(8 * a->l->word), .constraint = "r"};
}

/* Gives its number in the template; the results must all be known. */
static unsigned add_param(Assembly *a, IntrinsicOperand operand, Ref value) {
    a->params[a->param_count] = operand;
    a->arguments[a->param_count] = value;
    return a->result_count + a->param_count++;
}

/* The basic leaves of cpuid ignore ECX, which then holds only a leftover. */
static bool is_ignored(Assembly *a, Register variable) {
    if (a->decoded.mnemonic != ZYDIS_MNEMONIC_CPUID || variable != R_CX) return false;
    Ref leaf = lift_get(a->l, ZYDIS_REGISTER_EAX);
    return ir_is_const(a->l->f, leaf) && (ir_value(a->l->f, leaf) & INT32_MAX) < FIRST_LEAF_WITH_SUBLEAVES;
}

static void add_fixed_input(Assembly *a, ZydisRegister reg) {
    Register variable = insn_register(reg);
    if (!fixed_constraint(variable) || a->fixed_inputs & bit_at(variable) || is_ignored(a, variable)) return;
    a->fixed_inputs |= bit_at(variable);
    add_param(a, describe(a, reg, false), lift_get(a->l, reg));
}

static void collect_results(Assembly *a) {
    RegSet fixed = 0;
    for (unsigned i = 0; i < a->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &a->operands[i];
        if (!is_variable(operand) || !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) continue;
        ZydisRegister reg = passed_register(a, operand);
        if (!is_chosen(operand) && fixed & bit_at(insn_register(reg))) continue;
        if (!is_chosen(operand)) fixed |= bit_at(insn_register(reg));
        a->results[a->result_count] = describe(a, reg, is_chosen(operand));
        /* A gather faults if its destination shares a register with an input. */
        if (is_chosen(operand) && !is_general(reg)) a->results[a->result_count].constraint = "&x";
        a->written[a->result_count++] = reg;
        a->result_of[i] = a->result_count;
    }
}

static bool needs_old_value(const Assembly *a, const ZydisDecodedOperand *operand) {
    return operand->actions != ZYDIS_OPERAND_ACTION_WRITE ||
           operand->size < register_bits(a, passed_register(a, operand));
}

/* No value is as wide as a ZMM register, so one travels as two halves, which are joined and split around the
 * instruction. Joining changes a register, so both halves are results even if the instruction only reads them. */
static void collect_zmm_results(Assembly *a) {
    for (unsigned i = 0; a->l->has_zmm && i < a->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &a->operands[i];
        bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
        ZydisRegister reg = is_register ? operand->reg.value : ZYDIS_REGISTER_NONE;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) reg = operand->mem.index;
        if (!is_low_zmm(reg)) continue;
        unsigned n = reg - ZYDIS_REGISTER_ZMM0;
        if (!is_register || operand->actions != ZYDIS_OPERAND_ACTION_WRITE) a->zmm_read |= bit_at(n);
        if (is_register && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) a->zmm_written |= bit_at(n);
        if (a->zmm_result[n]) continue;
        a->zmm_result[n] = a->result_count + 1;
        for (unsigned half = 0; half < 2; half++) {
            a->results[a->result_count] = describe(a, ZYDIS_REGISTER_YMM0, true);
            a->results[a->result_count++].constraint = "&x";
        }
    }
}

static void add_tied_input(Assembly *a, unsigned result, Ref value) {
    IntrinsicOperand input = a->results[result];
    input.constraint = arena_format(a->text.arena, "%u", result);
    add_param(a, input, value);
}

static void join_zmm_halves(Assembly *a) {
    for (RegSet rest = a->zmm_read; rest; rest &= rest - 1) {
        unsigned n = trailing_zeros(rest), low = a->zmm_result[n] - 1;
        add_tied_input(a, low, lift_get(a->l, ZYDIS_REGISTER_YMM0 + n));
        add_tied_input(a, low + 1, ssa_get(a->l->ssa, R_ZMM_HIGH0 + n));
        text_format(&a->text, "vinserti64x4 $1, %%%u, %%g%u, %%g%u; ", low + 1, low, low);
    }
}

static void split_zmm_halves(Assembly *a) {
    for (RegSet rest = a->zmm_written; rest; rest &= rest - 1) {
        unsigned low = a->zmm_result[trailing_zeros(rest)] - 1;
        text_format(&a->text, "; vextracti64x4 $1, %%g%u, %%%u", low, low + 1);
    }
}

static void set_zmm_halves(Assembly *a, Ref call) {
    Lifter *l = a->l;
    for (RegSet rest = a->zmm_written; rest; rest &= rest - 1) {
        unsigned n = trailing_zeros(rest), low = a->zmm_result[n] - 1;
        lift_set(l, ZYDIS_REGISTER_YMM0 + n, ir_result(l->f, 256, call, low));
        ssa_set(l->ssa, R_ZMM_HIGH0 + n, ir_result(l->f, 256, call, low + 1));
    }
}

static void add_register_name(Assembly *a, ZydisRegister reg) {
    if (is_low_zmm(reg) && a->zmm_result[reg - ZYDIS_REGISTER_ZMM0])
        text_format(&a->text, "%%g%u", a->zmm_result[reg - ZYDIS_REGISTER_ZMM0] - 1);
    else if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_X87)
        text_format(&a->text, "%%%%st(%d)", reg - ZYDIS_REGISTER_ST0);
    else
        text_format(&a->text, "%%%%%s", ZydisRegisterGetString(reg));
}

static void add_register(Assembly *a, unsigned index) {
    const ZydisDecodedOperand *operand = &a->operands[index];
    if (!is_variable(operand) || !is_chosen(operand)) {
        add_register_name(a, operand->reg.value);
        return;
    }
    ZydisRegister reg = operand->reg.value;
    unsigned result = a->result_of[index];
    if (result && needs_old_value(a, operand)) add_tied_input(a, result - 1, lift_get(a->l, reg));
    text_format(&a->text, "%%%u", result ? result - 1 : add_param(a, describe(a, reg, true), lift_get(a->l, reg)));
}

static void add_segment(Assembly *a) {
    add_register_name(a, a->l->insn->segment);
    text_char(&a->text, ':');
}

static void add_memory(Assembly *a, const ZydisDecodedOperand *operand) {
    Lifter scalar = *a->l;
    Insn insn = *scalar.insn;
    ZydisRegister index = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ? operand->mem.index : ZYDIS_REGISTER_NONE;
    if (index) insn.index = ZYDIS_REGISTER_NONE;
    scalar.insn = &insn;
    IntrinsicOperand pointer = {(uint16_t)(8 * scalar.word), "void *", .constraint = "r"};
    if (lift_has_foreign_segment(a->l)) add_segment(a);
    text_format(&a->text, "(%%%u", add_param(a, pointer, lift_address(&scalar)));
    if (index) {
        text_char(&a->text, ',');
        if (insn_register(index) == R_COUNT)
            add_register_name(a, index);
        else
            text_format(&a->text, "%%%u", add_param(a, describe(a, index, true), lift_get(a->l, index)));
        text_format(&a->text, ",%u", operand->mem.scale);
    }
    text_char(&a->text, ')');
    static const uint8_t copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {[ZYDIS_BROADCAST_MODE_1_TO_2] = 2,
                                                                       [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
                                                                       [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,
                                                                       [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
                                                                       [ZYDIS_BROADCAST_MODE_1_TO_32] = 32};
    if (a->decoded.avx.broadcast.mode && !a->decoded.avx.broadcast.is_static)
        text_format(&a->text, "%%{1to%u%%}", copies[a->decoded.avx.broadcast.mode]);
}

/* AT&T syntax gives the size of a memory operand in the mnemonic where no register shows it. */
static const char *size_suffix(const Assembly *a) {
    const ZydisDecodedOperand *first = &a->operands[0];
    if (a->decoded.meta.isa_ext != ZYDIS_ISA_EXT_BASE) return "";
    switch (a->decoded.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_BITBYTE: break;
    default: return "";
    }
    if (first->type != ZYDIS_OPERAND_TYPE_MEMORY) return "";
    return first->size == 8 ? "b" : first->size == 16 ? "w" : first->size == 32 ? "l" : "q";
}

static void add_mnemonic(Assembly *a) {
    Text *text = &a->text;
    const Insn *insn = a->l->insn;
    ZydisInstructionCategory category = a->decoded.meta.category;
    bool is_string = category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_IOSTRINGOP;
    if (insn->prefixes & HAS_LOCK) text_add(text, "lock ");
    if (insn->prefixes & (HAS_REP | HAS_REPNE)) text_add(text, insn->prefixes & HAS_REP ? "rep " : "repne ");
    if (!a->decoded.operand_count_visible && insn->segment)
        text_format(text, "%s ", ZydisRegisterGetString(insn->segment));
    if (is_string && insn->address_bits != 8 * a->l->word) text_format(text, "addr%u ", insn->address_bits);
    text_add(text, ZydisMnemonicGetString(insn->mnemonic));
    if (is_string && VEC_LAST(text) == 'd') VEC_LAST(text) = 'l';
    text_add(text, size_suffix(a));
}

static void add_operands(Assembly *a) {
    static const char *const roundings[] = {"", "rn-", "rd-", "ru-", "rz-"};
    const char *separator = " ";
    bool rounds = a->decoded.avx.has_sae || a->decoded.avx.rounding.mode;
    for (unsigned i = a->decoded.operand_count_visible; i--;) {
        const ZydisDecodedOperand *operand = &a->operands[i];
        if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
        text_add(&a->text, separator);
        separator = ", ";
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            text_format(&a->text, "$%lld", (long long)operand->imm.value.s);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            add_memory(a, operand);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (rounds && !is_general(operand->reg.value)) {
                text_format(&a->text, "%%{%ssae%%}, ", roundings[a->decoded.avx.rounding.mode]);
                rounds = false;
            }
            add_register(a, i);
        }
    }
    if (a->decoded.avx.mask.reg <= ZYDIS_REGISTER_K0) return;
    text_format(&a->text, "%%{%%%%%s%%}", ZydisRegisterGetString(a->decoded.avx.mask.reg));
    if (a->decoded.avx.mask.mode == ZYDIS_MASK_MODE_ZEROING && a->decoded.raw.evex.z) text_add(&a->text, "%{z%}");
}

static void add_fixed_inputs(Assembly *a) {
    for (unsigned i = 0; i < a->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &a->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) a->touches_memory = true;
        if (is_chosen(operand)) continue;
        if (is_variable(operand) && needs_old_value(a, operand)) add_fixed_input(a, passed_register(a, operand));
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        if (is_general(operand->mem.base)) add_fixed_input(a, operand->mem.base);
    }
}

/* The flags go in and out through the stack, below the part that the compiler may be using. */
static void add_on_stack(Assembly *a, const char *steps) {
    if (a->l->word == 8)
        text_format(&a->text, "lea -%d(%%%%rsp), %%%%rsp; %s; lea %d(%%%%rsp), %%%%rsp", RED_ZONE, steps, RED_ZONE);
    else
        text_add(&a->text, steps);
}

/* Those whose values it needs: the ones that it reads, and live ones that it might leave as they were. */
static unsigned flags_taken(Assembly *a) {
    Lifter before = *a->l;
    const Insn *insn = before.insn;
    before.live = lift_conditions_before(insn, before.live);
    unsigned flags = 0;
    for (unsigned flag = 1; flag <= OF; flag *= 2)
        if (flag & STATUS_FLAGS & (insn->flags_read | insn->flags_written) && lift_needs(&before, flag)) flags |= flag;
    return insn->flags_read & DF && !ir_is(a->l->f, lift_direction(a->l), 0) ? flags | DF : flags;
}

static void write_template(Assembly *a, bool gives_flags) {
    Arena *arena = a->text.arena;
    unsigned taken = flags_taken(a);
    if (taken) {
        unsigned number = add_param(a, word_operand(a), lift_pack_flags(a->l, taken, 8 * a->l->word));
        add_on_stack(a, arena_format(arena, "push %%%u; popf", number));
        text_add(&a->text, "; ");
    }
    join_zmm_halves(a);
    add_mnemonic(a);
    add_operands(a);
    split_zmm_halves(a);
    add_fixed_inputs(a);
    if (gives_flags) {
        text_add(&a->text, "; ");
        add_on_stack(a, arena_format(arena, "pushf; pop %%%u", a->result_count - 1));
    }
    if (taken & DF) text_add(&a->text, "; cld");
}

/* Zydis does not list the pointers that cmps and scas step. */
static void add_stepped_pointers(Assembly *a) {
    for (unsigned i = a->decoded.operand_count; i-- && a->decoded.operand_count < ZYDIS_MAX_OPERAND_COUNT;)
        if (a->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            a->operands[a->decoded.operand_count++] = (ZydisDecodedOperand){
                .type = ZYDIS_OPERAND_TYPE_REGISTER,
                .visibility = ZYDIS_OPERAND_VISIBILITY_HIDDEN,
                .actions = ZYDIS_OPERAND_ACTION_READWRITE,
                .reg.value = a->operands[i].mem.base,
            };
}

static void decode(Assembly *a) {
    Lifter *l = a->l;
    size_t available = 0;
    const uint8_t *bytes = image_bytes(l->image, l->insn->address, &available);
    ZydisDecoder decoder;
    REQUIRE(bytes && ZYAN_SUCCESS(ZydisDecoderInit(
                         &decoder, l->word == 8 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                         l->word == 8 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32)));
    REQUIRE(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &a->decoded, a->operands)));
    if (a->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP) add_stepped_pointers(a);
}

void lift_as_assembly(Lifter *l) {
    Arena *arena = l->f->arena;
    Assembly a = {l, .text = {arena}};
    decode(&a);
    collect_results(&a);
    collect_zmm_results(&a);
    unsigned flags = l->insn->flags_written & STATUS_FLAGS;
    bool gives_flags = lift_needs(l, flags);
    if (gives_flags) a.results[a.result_count++] = word_operand(&a);
    write_template(&a, gives_flags);
    Intrinsic intrinsic = {
        .name = ZydisMnemonicGetString(l->insn->mnemonic),
        .header = a.feature ? "immintrin.h" : NULL,
        .feature = a.feature,
        .assembly = text_string(&a.text),
        .clobbers = a.touches_memory || !a.result_count ? "\"cc\", \"memory\"" : "\"cc\"",
        .params = COPY(arena, a.params, a.param_count),
        .results = COPY(arena, a.results, a.result_count),
        .param_count = (uint8_t)a.param_count,
        .result_count = (uint8_t)a.result_count,
        .reads_memory = a.touches_memory,
        .has_effects = true,
    };
    Ref call = ssa_intrinsic(l->ssa, COPY(arena, &intrinsic, 1), a.arguments);
    for (unsigned i = 0; i < a.result_count; i++)
        if (a.written[i]) lift_set(l, a.written[i], ir_result(l->f, a.results[i].bits, call, i));
    set_zmm_halves(&a, call);
    if (gives_flags) lift_unpack_flags(l, flags, ir_result(l->f, 8 * l->word, call, a.result_count - 1));
}

/* The program's stack is not the one that the assembly runs on, so the selector goes through a register. */
static void move_selector(Lifter *l, bool is_push) {
    static const IntrinsicOperand selector = {32, "uint32_t", .constraint = "r"};
    const char *segment = ZydisRegisterGetString(l->insn->operands[0].reg);
    Intrinsic *move = NEW(l->f->arena, Intrinsic, 1);
    *move = (Intrinsic){
        .name = "mov",
        .assembly = arena_format(l->f->arena, is_push ? "mov %%%%%s, %%0" : "mov %%0, %%%%%s", segment),
        .params = &selector,
        .results = &selector,
        .param_count = !is_push,
        .result_count = is_push,
        .has_effects = true,
    };
    unsigned bits = l->insn->operand_bits;
    if (is_push)
        lift_push(l, ir_resize(l->f, bits, lift_call_intrinsic(l, move, NULL)));
    else
        ssa_intrinsic(l->ssa, move, (Ref[]){ir_resize(l->f, 32, lift_pop(l, bits))});
}

void lift_unknown(Lifter *l) {
    if (l->insn->mnemonic == ZYDIS_MNEMONIC_PUSH || l->insn->mnemonic == ZYDIS_MNEMONIC_POP)
        move_selector(l, l->insn->mnemonic == ZYDIS_MNEMONIC_PUSH);
    else
        lift_as_assembly(l);
    const char *name = ZydisMnemonicGetString(l->insn->mnemonic);
    ssa_warn(l->ssa, WARN_UNKNOWN_INSTRUCTION, arena_format(l->f->arena, "%s is kept as inline assembly", name));
}
