/* Registers, memory and operands. This is where a number becomes an address. */
#include "x86/lift_scalar.h"

enum { CANARY_OFFSET_32 = 0x14, CANARY_OFFSET_64 = 0x28, NULL_PAGE_SIZE = 0x1000, SUM_LOOKAHEAD = 3 };

#define EIGHT(bits) bits, bits, bits, bits, bits, bits, bits, bits
#define SIXTEEN(bits) EIGHT(bits), EIGHT(bits)
#define REGISTER_BITS(word)                                                                                            \
    {                                                                                                                  \
        [R_AX] = SIXTEEN(word), [R_XMM0] = SIXTEEN(128), [R_ST0] = EIGHT(80), [R_IF_OVERFLOW] = EIGHT(1),              \
        [R_IF_ADJUST] = 1, [R_DIRECTION] = 1, [R_X87_CONTROL] = 16, [R_X87_STATUS] = 16,                               \
        [R_TABLE_ENTRY... R_UNALLOCATED] = (word), [R_YMM_HIGH0] = SIXTEEN(128), [R_COUNT] = 1,                        \
        [R_ZMM_HIGH0] = SIXTEEN(256),                                                                                  \
    }

const uint16_t *lift_register_bits(unsigned word) {
    static const uint16_t bits[2][R_COUNT_WITH_ZMM] = {REGISTER_BITS(32), REGISTER_BITS(64)};
    return bits[word == 8];
}

const char *lift_unsigned_type(unsigned bits) {
    static const char *const types[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
    return types[lift_size_index(bits)];
}

Ref lift_call_intrinsic(Lifter *l, const Intrinsic *intrinsic, const Ref *arguments) {
    Ref call = ssa_intrinsic(l->ssa, intrinsic, arguments);
    return intrinsic->result_count ? ir_result(l->f, intrinsic->results[0].bits, call, 0) : 0;
}

/* Registers. */

typedef struct {
    uint16_t variable; /* a Register */
    uint16_t bits, position;
} Part;

#define FOUR_PARTS(first, bits, position)                                                                              \
    {(first), bits, position}, {(first) + 1, bits, position}, {(first) + 2, bits, position}, {                         \
        (first) + 3, bits, position                                                                                    \
    }
#define UPPER_PARTS(bits) FOUR_PARTS(R_SP, bits, 0), FOUR_PARTS(R_8, bits, 0), FOUR_PARTS(R_12, bits, 0)
#define ALL_PARTS(bits) FOUR_PARTS(R_AX, bits, 0), UPPER_PARTS(bits)

static const Part general_parts[] = {
    [ZYDIS_REGISTER_AL] = FOUR_PARTS(R_AX, 8, 0), [ZYDIS_REGISTER_AH] = FOUR_PARTS(R_AX, 8, 8),
    [ZYDIS_REGISTER_SPL] = UPPER_PARTS(8),        [ZYDIS_REGISTER_AX] = ALL_PARTS(16),
    [ZYDIS_REGISTER_EAX] = ALL_PARTS(32),         [ZYDIS_REGISTER_RAX] = ALL_PARTS(64),
};

static inline Part locate(ZydisRegister reg) {
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15) return general_parts[reg];
    Register variable = insn_register(reg);
    REQUIRE(variable != R_COUNT);
    return (Part){variable, variable >= R_ST0 ? 80 : reg >= ZYDIS_REGISTER_YMM0 ? 256 : 128};
}

ZydisRegister lift_sized(Register reg, unsigned bits) {
    switch (bits) {
    case 8: return reg < R_SP ? ZYDIS_REGISTER_AL + reg : ZYDIS_REGISTER_SPL + (reg - R_SP);
    case 16: return ZYDIS_REGISTER_AX + reg;
    case 32: return ZYDIS_REGISTER_EAX + reg;
    default: return ZYDIS_REGISTER_RAX + reg;
    }
}

static Register upper_half(Register xmm) { return R_YMM_HIGH0 + (xmm - R_XMM0); }

Ref lift_get(Lifter *l, ZydisRegister reg) {
    Part part = locate(reg);
    Ref whole = ssa_get(l->ssa, part.variable);
    if (part.bits == 256) return ir_concat(l->f, ssa_get(l->ssa, upper_half(part.variable)), whole);
    if (part.position) return ir_extract(l->f, part.bits, whole, part.position);
    return ir_bits(l->f, whole) == part.bits ? whole : ir_convert(l->f, OP_TRUNC, part.bits, whole);
}

/* A program at a fixed address lies in the low 4 GiB, and moves its addresses as 32-bit numbers. */
static Ref widen(Lifter *l, Ref value) {
    Func *f = l->f;
    if (l->image->fixed_address && ir_op(f, value) == OP_TRUNC) {
        Ref whole = ir_input(f, value, 0);
        if (ir_op(f, whole) == OP_ADDR && ir_address(f, whole) <= UINT32_MAX) return whole;
    }
    return ir_convert(f, OP_ZEXT, 64, value);
}

void lift_set(Lifter *l, ZydisRegister reg, Ref value) {
    Func *f = l->f;
    Part part = locate(reg);
    if (l->has_zmm && part.bits >= 128 && l->insn->prefixes & (HAS_VEX | HAS_EVEX))
        ssa_set(l->ssa, R_ZMM_HIGH0 + (part.variable - R_XMM0), ir_const(f, 256, 0));
    if (part.bits == 256) {
        ssa_set(l->ssa, upper_half(part.variable), ir_extract(f, 128, value, 128));
        value = ir_resize(f, 128, value);
    } else if (part.bits == 128 && l->insn->prefixes & (HAS_VEX | HAS_EVEX)) {
        ssa_set(l->ssa, upper_half(part.variable), ir_const(f, 128, 0));
    } else if (part.bits == 32 && l->word == 8) {
        value = widen(l, value);
    } else if (part.bits < 32) {
        value = ir_insert(f, ssa_get(l->ssa, part.variable), value, part.position);
    }
    ssa_set(l->ssa, part.variable, value);
}

/* Addresses. */

/* An anchor must lie within 4 GiB above the base; anything else is only a number. */
static Ref address_at(Lifter *l, uint64_t anchor, int64_t offset) {
    uint64_t base = l->f->base;
    if (anchor < base) {
        offset = (int64_t)((uint64_t)offset + anchor - base);
        anchor = base;
    }
    if (anchor - base > UINT32_MAX || offset != (int32_t)offset)
        return ir_const(l->f, 8 * l->word, anchor + (uint64_t)offset);
    return ir_addr(l->f, anchor, (int32_t)offset);
}

static bool is_got(const Lifter *l, Ref x) {
    bool counts_from_base = l->image->platform == PLATFORM_WINDOWS && l->word == 8; /* as MSVC indexes its arrays */
    uint64_t origin = counts_from_base ? l->image->base : l->image->got;
    return ir_op(l->f, x) == OP_ADDR && origin && ir_address(l->f, x) == origin;
}

/* Position-independent code reaches every object from its own address or from that of the GOT. */
static bool is_pic_base(const Lifter *l, Ref x) {
    if (ir_op(l->f, x) != OP_ADDR) return false;
    if (is_got(l, x)) return true;
    const Section *section = image_section(l->image, ir_anchor(l->f, x));
    return section && section->role == SECTION_CODE;
}

static Ref reanchor(Lifter *l, Ref base, int64_t distance) {
    return address_at(l, (ir_address(l->f, base) + (uint64_t)distance) & bits_mask(8 * l->word), 0);
}

/* x + distance if x is such a base, or the GOT plus an index; otherwise 0. */
static Ref pic_sum(Lifter *l, Ref x, int64_t distance) {
    if (is_pic_base(l, x)) return reanchor(l, x, distance);
    if ((l->word != 4 && l->image->platform != PLATFORM_WINDOWS) || ir_op(l->f, x) != OP_ADD) return 0;
    for (unsigned i = 0; i < 2; i++) {
        Ref got = ir_input(l->f, x, i), index = ir_input(l->f, x, !i);
        if (is_got(l, got)) return ir_binary(l->f, OP_ADD, reanchor(l, got, distance), index);
    }
    return 0;
}

Ref lift_add(Lifter *l, Ref x, Ref y) {
    Func *f = l->f;
    Ref sum = ir_is_const(f, y)   ? pic_sum(l, x, ir_signed(f, y))
              : ir_is_const(f, x) ? pic_sum(l, y, ir_signed(f, x))
                                  : 0;
    return sum ? sum : ir_binary(f, OP_ADD, x, y);
}

static bool has_immediate(const Insn *insn) {
    return insn->operand_count && insn->operands[insn->operand_count - 1].kind == OPERAND_IMMEDIATE;
}

static const Reloc *reloc_ending(const Lifter *l, unsigned before_end, unsigned size) {
    uint64_t end = l->insn->address + l->insn->length;
    if (!l->image->relocs.count || l->image->relocs.at[0].place >= end || before_end + size >= l->insn->length)
        return NULL;
    return image_reloc(l->image, end - before_end - size);
}

/* The address that a text relocation puts in the field that ends `before_end` bytes before the instruction does. */
static Ref relocated(Lifter *l, unsigned before_end) {
    const Reloc *reloc = reloc_ending(l, before_end, 4);
    bool is_narrow = reloc && reloc->kind == RELOC_ADDRESS32;
    if (!is_narrow) reloc = reloc_ending(l, before_end, l->word);
    return is_narrow || (reloc && reloc->kind == RELOC_ADDRESS) ? address_at(l, reloc->target, reloc->addend) : 0;
}

/* A relocation says which object an operand is for, where the address itself lies outside that object. */
static Ref relative_address(Lifter *l) {
    uint64_t address = (uint64_t)l->insn->displacement, anchor = address;
    for (unsigned size = 0; size <= (has_immediate(l->insn) ? 4 : 0); size = size ? 2 * size : 1) {
        const Reloc *reloc = reloc_ending(l, size, 4);
        if (reloc && reloc->kind == RELOC_RELATIVE32) anchor = reloc->target;
    }
    return address_at(l, anchor, (int64_t)(address - anchor));
}

static Ref recognised(Lifter *l, uint64_t number, NumberUse use) {
    uint64_t anchor = 0;
    if (!l->image->fixed_address || number < NULL_PAGE_SIZE) return 0;
    if (!facts_is_address(l->facts, l->insn->address, number, use, &anchor)) return 0;
    return address_at(l, anchor, (int64_t)(number - anchor));
}

static Ref displacement_as_address(Lifter *l) {
    const Insn *insn = l->insn;
    Ref address = has_immediate(insn) ? 0 : relocated(l, 0);
    for (unsigned size = 1; has_immediate(insn) && !address && size <= 4; size *= 2) address = relocated(l, size);
    if (address || insn->segment) return address;
    NumberUse use = insn->mnemonic != ZYDIS_MNEMONIC_LEA ? NUMBER_DEREFERENCED
                    : insn->base || insn->index          ? NUMBER_ADDED
                                                         : NUMBER_MOVED;
    return recognised(l, (uint64_t)insn->displacement & bits_mask(8 * l->word), use);
}

static Ref immediate_as_address(Lifter *l, uint64_t number) {
    Ref address = relocated(l, 0);
    if (address) return address;
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_PUSH: return recognised(l, number, NUMBER_MOVED);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: return recognised(l, number, NUMBER_ADDED);
    case ZYDIS_MNEMONIC_CMP: return recognised(l, number, NUMBER_COMPARED);
    default: return 0;
    }
}

static Ref add_terms(Func *f, Ref x, Ref y) { return !x ? y : !y ? x : ir_binary(f, OP_ADD, x, y); }

static Ref address_register(Lifter *l, ZydisRegister reg, unsigned bits) {
    return reg ? lift_get(l, lift_sized(locate(reg).variable, bits)) : 0;
}

static bool counts_from_got(const Lifter *l) { return l->word == 4 && l->image->got && !l->image->fixed_address; }

/* An offset from the GOT that is loaded alone, to be added later, is lifted as the address that it stands for. Then
 * what is left of the GOT's own address must count as zero. */
void lift_settle_got(Lifter *l) {
    Func *f = l->f;
    for (Ref r = 1; l->keeps_got_offsets && r < f->nodes.count; r++) {
        if (ir_op(f, r) != OP_ADDR || ir_anchor(f, r) != l->image->got) continue;
        uint32_t offset = (uint32_t)ir_offset(f, r);
        f->nodes.at[r] = (Node){OP_CONST, 0, 32, {offset}};
        f->known[r] = (KnownBits){~(uint64_t)offset, offset};
    }
}

static bool adds_up_object(const Lifter *l, Ref x, unsigned lookahead) {
    Node n = ir_node(l->f, x);
    if (n.op == OP_ADDR) return !is_pic_base(l, x);
    return lookahead && n.op == OP_ADD &&
           (adds_up_object(l, n.in[0], lookahead - 1) || adds_up_object(l, n.in[1], lookahead - 1));
}

/* Whether a register brings the object's offset, so that the displacement is that of a field. In a loop only the first
 * sweep shows it, before the register becomes a phi. */
static bool reaches_field(Lifter *l, Ref base, Ref index) {
    if (!l->keeps_got_offsets) return false;
    if (adds_up_object(l, base, SUM_LOOKAHEAD) || adds_up_object(l, index, SUM_LOOKAHEAD))
        map_put(l->f->arena, &l->field_accesses, l->insn->address, 1);
    return map_get(&l->field_accesses, l->insn->address);
}

static Ref sum_of_terms(Lifter *l, unsigned bits) {
    const Insn *insn = l->insn;
    Func *f = l->f;
    Ref base = address_register(l, insn->base, bits), index = address_register(l, insn->index, bits);
    unsigned scale = insn->scale;
    if (index && index == base) {
        base = 0;
        scale++;
    }
    if (index && scale > 1) index = ir_with(f, OP_MUL, index, scale);
    if (bits == 8 * l->word && !reaches_field(l, base, index)) {
        Ref address = base && insn->displacement ? pic_sum(l, base, insn->displacement) : 0;
        if (address) return add_terms(f, address, index);
        address = index && insn->displacement ? pic_sum(l, index, insn->displacement) : 0;
        if (address) return add_terms(f, address, base);
        address = displacement_as_address(l);
        if (!address && !base && !index && insn->mnemonic == ZYDIS_MNEMONIC_LEA && counts_from_got(l)) {
            l->keeps_got_offsets = true;
            return reanchor(l, ir_addr(f, l->image->got, 0), insn->displacement);
        }
        if (address) return add_terms(f, add_terms(f, address, base), index);
    }
    Ref sum = base && index ? lift_add(l, base, index) : add_terms(f, base, index);
    return sum && !insn->displacement ? sum : add_terms(f, sum, ir_const(f, bits, (uint64_t)insn->displacement));
}

Ref lift_effective_address(Lifter *l, unsigned bits) {
    const Insn *insn = l->insn;
    if (insn->base == ZYDIS_REGISTER_RIP || insn->base == ZYDIS_REGISTER_EIP)
        return ir_resize(l->f, bits, relative_address(l));
    unsigned computed = insn->base || insn->index ? MIN(bits, insn->address_bits) : insn->address_bits;
    Ref sum = sum_of_terms(l, computed);
    return computed == bits ? sum : ir_resize(l->f, bits, sum);
}

/* Thread-local storage. The file's block ends where the thread pointer points; the C library's own data follows. */

static ZydisRegister thread_segment(const Lifter *l) { return l->word == 8 ? ZYDIS_REGISTER_FS : ZYDIS_REGISTER_GS; }

/* With no thread-local variables to reach, a program uses the thread's segment only for its run-time's own data. */
bool lift_has_foreign_segment(const Lifter *l) {
    const Image *image = l->image;
    return l->insn->segment &&
           (l->insn->segment != thread_segment(l) || (!image->thread_block.size && !image->imports_thread_data));
}

static int32_t thread_pointer_offset(const Lifter *l) {
    const ThreadBlock *block = &l->image->thread_block;
    uint64_t alignment = MAX(block->alignment, 1);
    return (int32_t)((block->size + alignment - 1) & -alignment & INT32_MAX);
}

static Ref thread_pointer(Lifter *l) { return ir_leaf(l->f, OP_TLS, 8 * l->word, (uint32_t)thread_pointer_offset(l)); }

Ref lift_address(Lifter *l) {
    Ref offset = lift_effective_address(l, 8 * l->word);
    if (l->assigns_stack) offset = lift_into_allocation(l, offset);
    return l->insn->segment && !lift_has_foreign_segment(l) ? ir_binary(l->f, OP_ADD, thread_pointer(l), offset)
                                                            : offset;
}

/* Memory that only a segment register reaches: a foreign segment, or the C library's data about the thread. */
typedef struct {
    ZydisRegister segment; /* none for ordinary memory */
    Ref offset;
} FarAddress;

static FarAddress far_address(Lifter *l, Ref address) {
    if (lift_has_foreign_segment(l)) return (FarAddress){l->insn->segment, address};
    if (ir_op(l->f, address) != OP_TLS) return (FarAddress){0};
    int64_t offset = (int64_t)ir_offset(l->f, address) - thread_pointer_offset(l);
    return offset < 0 ? (FarAddress){0}
                      : (FarAddress){thread_segment(l), ir_const(l->f, 8 * l->word, (uint64_t)offset)};
}

/* Stores `value`, or loads if it is 0. At most a word. */
static Ref far_move(Lifter *l, FarAddress at, unsigned position, unsigned bits, Ref value) {
    Arena *a = l->f->arena;
    const char *segment = ZydisRegisterGetString(at.segment);
    IntrinsicOperand operands[] = {{(uint16_t)bits, lift_unsigned_type(bits), .constraint = "q"},
                                   {(uint16_t)(8 * l->word), lift_unsigned_type(8 * l->word), .constraint = "r"}};
    Intrinsic *move = NEW(a, Intrinsic, 1);
    const IntrinsicOperand *kept = COPY(a, operands, 2);
    Ref offset = ir_with(l->f, OP_ADD, at.offset, position / 8);
    *move = (Intrinsic){
        .name = arena_format(a, "%s_%s%u", value ? "write" : "read", segment, bits),
        .assembly = arena_format(a, value ? "mov %%0, %%%%%s:(%%1)" : "mov %%%%%s:(%%1), %%0", segment),
        .clobbers = "\"memory\"",
        .params = value ? kept : kept + 1,
        .param_count = value ? 2 : 1,
        .results = kept,
        .result_count = !value,
        .reads_memory = true,
        .has_effects = value != 0,
    };
    return lift_call_intrinsic(l, move, value ? (Ref[]){value, offset} : &offset);
}

/* On Windows the thread's block points to an array of thread-local blocks, and _tls_index picks this module's. Here
 * the array is a token, and the index is 0. */
static bool is_block_array(const Lifter *l, FarAddress at) {
    return l->image->platform == PLATFORM_WINDOWS && l->image->thread_block.size && at.segment != thread_segment(l) &&
           ir_is(l->f, at.offset, 11 * (uint64_t)l->word);
}

static bool is_block_index(const Lifter *l, uint64_t address) {
    const Import *import = l->image->format == FORMAT_COFF ? image_import(l->image, address) : NULL;
    return import ? !strcmp(import->name, "_tls_index") : address && address == l->image->windows.tls_index;
}

/* Linux keeps one for each processor, in the other segment: at the same offset, or in a variable. */
static bool is_canary(const Lifter *l, FarAddress at) {
    if (ir_is(l->f, at.offset, l->word == 8 ? CANARY_OFFSET_64 : CANARY_OFFSET_32))
        return at.segment == thread_segment(l) || l->image->is_kernel;
    const Import *import =
        ir_op(l->f, at.offset) == OP_ADDR ? image_import(l->image, ir_address(l->f, at.offset)) : NULL;
    return import && (!strcmp(import->name, "__stack_chk_guard") || !strcmp(import->name, "__ref_stack_chk_guard"));
}

static Ref far_load(Lifter *l, unsigned bits, FarAddress at) {
    unsigned word = 8 * l->word;
    if (bits == word && is_block_array(l, at)) return ir_leaf(l->f, OP_GUARD, word, GUARD_THREAD_BLOCKS);
    if (bits == word && at.segment == thread_segment(l) && ir_is(l->f, at.offset, 0) && !lift_has_foreign_segment(l))
        return thread_pointer(l);
    if (bits == word && is_canary(l, at)) {
        l->canary_reader = l->insn;
        return ir_leaf(l->f, OP_GUARD, word, GUARD_CANARY);
    }
    Ref value = ir_resize(l->f, bits, far_move(l, at, 0, MIN(bits, word), 0));
    for (unsigned done = word; done < bits; done += word)
        value = ir_insert(l->f, value, far_move(l, at, done, MIN(bits - done, word), 0), done);
    return value;
}

static void far_store(Lifter *l, FarAddress at, Ref value) {
    unsigned word = 8 * l->word, bits = ir_bits(l->f, value);
    for (unsigned done = 0; done < bits; done += word) {
        unsigned part = MIN(bits - done, word);
        far_move(l, at, done, part, done ? ir_extract(l->f, part, value, done) : ir_resize(l->f, part, value));
    }
}

/* Constant memory. */

static Ref relocated_word(Lifter *l, const Reloc *reloc) {
    if (reloc->kind == RELOC_ADDRESS) return address_at(l, reloc->target, reloc->addend);
    if (reloc->kind != RELOC_TLS_THREAD) return 0;
    if (reloc->target) return ir_binary(l->f, OP_SUB, address_at(l, reloc->target, reloc->addend), thread_pointer(l));
    return ir_const(l->f, 8 * l->word, (uint64_t)reloc->addend - (uint64_t)thread_pointer_offset(l));
}

static bool may_be_pointer(const Image *image, uint64_t number) {
    return image_hides_addresses(image) && (image_section(image, number) || image_section(image, number - 1));
}

static bool overlaps_relocation(const Image *image, uint64_t address, unsigned size) {
    uint64_t first = address & ~(uint64_t)(image->word - 1);
    for (uint64_t done = 0; done < address - first + size; done += image->word)
        if (image_reloc(image, first + done)) return true;
    return false;
}

/* What the load always gives, or 0 if it has to stay. */
static Ref constant_at(Lifter *l, unsigned bits, uint64_t address) {
    const Image *image = l->image;
    unsigned size = bits / 8;
    if (!image_is_constant(image, address) || !image_is_constant(image, address + size - 1)) return 0;
    if (image_import(image, address)) return 0;
    const Reloc *reloc = image_reloc(image, address);
    if (reloc) return size == l->word ? relocated_word(l, reloc) : 0;
    if (overlaps_relocation(image, address, size)) return 0;
    Value value = {0};
    for (unsigned done = 0; done < size; done += l->word) {
        unsigned part = MIN(size - done, l->word);
        uint64_t number = 0;
        if (!image_read(image, address + done, part, &number)) return 0;
        if (part >= 4 && may_be_pointer(image, number)) {
            const Section *section = image_section(image, address);
            return size == l->word && section && section->role == SECTION_GOT ? address_at(l, number, 0) : 0;
        }
        memcpy(value.u8 + done, &number, part);
    }
    return bits <= 64 ? ir_const(l->f, bits, value.u64[0]) : ir_wide_const(l->f, bits, &value);
}

/* To convert an unsigned integer, clang adds one of a table of two floats, 0 and 2^64, as its top bit says. */
static Ref chosen_correction(Lifter *l, Ref address) {
    enum { TWO_TO_THE_64 = 0x5f800000 };
    Func *f = l->f;
    Node sum = ir_node(f, address);
    Ref table = sum.in[ir_op(f, sum.in[1]) == OP_ADDR], offset = sum.in[ir_op(f, sum.in[1]) != OP_ADDR];
    if (ir_op(f, table) != OP_ADDR || ir_op(f, offset) != OP_SHL || ~f->known[offset].zeros != 4) return 0;
    Ref first = constant_at(l, 32, ir_address(f, table)), second = constant_at(l, 32, ir_address(f, table) + 4);
    if (!ir_is(f, first, 0) || !ir_is(f, second, TWO_TO_THE_64) || !ir_is(f, ir_input(f, offset, 1), 2)) return 0;
    Ref index = ir_with(f, OP_AND, ir_input(f, offset, 0), 1);
    return ir_select(f, ir_with(f, OP_NE, index, 0), second, first);
}

Ref lift_load(Lifter *l, unsigned bits, Ref address) {
    FarAddress far = far_address(l, address);
    if (far.segment) return far_load(l, bits, far);
    if (ir_op(l->f, address) == OP_GUARD && ir_input(l->f, address, 0) == GUARD_THREAD_BLOCKS)
        return ir_resize(l->f, bits, ir_leaf(l->f, OP_TLS, 8 * l->word, 0));
    if (ir_op(l->f, address) == OP_ADDR && is_block_index(l, ir_address(l->f, address))) return ir_const(l->f, bits, 0);
    Ref constant = ir_op(l->f, address) == OP_ADDR ? constant_at(l, bits, ir_address(l->f, address)) : 0;
    if (bits == 32 && l->insn && l->insn->mnemonic == ZYDIS_MNEMONIC_FADD && ir_op(l->f, address) == OP_ADD)
        constant = chosen_correction(l, address);
    return constant ? constant : ssa_load(l->ssa, bits, address);
}

void lift_store(Lifter *l, Ref address, Ref value) {
    FarAddress far = far_address(l, address);
    if (far.segment)
        far_store(l, far, value);
    else
        ssa_store(l->ssa, address, value);
}

/* Operands. */

static Ref immediate(Lifter *l) {
    unsigned bits = l->insn->operand_bits;
    uint64_t number = (uint64_t)l->insn->immediate & bits_mask(bits);
    Ref address = bits >= 32 ? immediate_as_address(l, number) : 0;
    return address ? ir_resize(l->f, bits, address) : ir_const(l->f, bits, number);
}

Ref lift_read(Lifter *l, unsigned index) {
    const Operand *operand = &l->insn->operands[index];
    if (operand->kind == OPERAND_REGISTER) return lift_get(l, operand->reg);
    return operand->kind == OPERAND_MEMORY ? lift_load(l, operand->bits, lift_address(l)) : immediate(l);
}

void lift_write(Lifter *l, unsigned index, Ref value) {
    const Operand *operand = &l->insn->operands[index];
    if (operand->kind == OPERAND_REGISTER)
        lift_set(l, operand->reg, value);
    else
        lift_store(l, lift_address(l), value);
}

void lift_push(Lifter *l, Ref value) {
    Ref top = ir_with(l->f, OP_ADD, ssa_get(l->ssa, R_SP), -(uint64_t)(ir_bits(l->f, value) / 8));
    ssa_set(l->ssa, R_SP, top);
    ssa_store(l->ssa, top, value);
}

Ref lift_pop(Lifter *l, unsigned bits) {
    Ref top = ssa_get(l->ssa, R_SP), value = ssa_load(l->ssa, bits, top);
    ssa_set(l->ssa, R_SP, ir_with(l->f, OP_ADD, top, bits / 8));
    return value;
}
