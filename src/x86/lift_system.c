/* Instructions that act on the flags, the processor or the kernel, and those that do nothing. */
#include "x86/abi.h"
#include "x86/lift_scalar.h"

enum { LOW_FLAGS = STATUS_FLAGS & ~OF, MODELLED_FLAGS = STATUS_FLAGS | DF, ALWAYS_SET_FLAG = 2, LINUX_VECTOR = 0x80 };

#define EFFECT .reads_memory = true, .has_effects = true
#define TAKES(...)                                                                                                     \
    .params = (const IntrinsicOperand[]){__VA_ARGS__},                                                                 \
    .param_count = sizeof((IntrinsicOperand[]){__VA_ARGS__}) / sizeof(IntrinsicOperand)
#define GIVES(...) .results = (const IntrinsicOperand[]){__VA_ARGS__}, .result_count = 1
#define LONG(bits)                                                                                                     \
    { bits, "long" }
#define SYSTEM_CALL(bits)                                                                                              \
    .name = "system_call", EFFECT, GIVES(LONG(bits)),                                                                  \
    TAKES(LONG(bits), LONG(bits), LONG(bits), LONG(bits), LONG(bits), LONG(bits), LONG(bits))
#define SYSTEM_CALL_HEAD                                                                                               \
    "static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {\n"

static const Intrinsic system_calls[] = {
    {SYSTEM_CALL(32),
     .definition = SYSTEM_CALL_HEAD
     "    long in_memory[2] = {number, f};\n"
     "    __asm__ volatile(\"push %%ebp; mov 4(%%eax), %%ebp; mov (%%eax), %%eax; int $0x80; pop %%ebp\"\n"
     "                     : \"=a\"(number) : \"0\"(in_memory), \"b\"(a), \"c\"(b), \"d\"(c), \"S\"(d), \"D\"(e) : "
     "\"memory\");\n"
     "    return number;\n"
     "}\n"},
    {SYSTEM_CALL(64),
     .definition = SYSTEM_CALL_HEAD
     "    register long r10 __asm__(\"r10\") = d, r8 __asm__(\"r8\") = e, r9 __asm__(\"r9\") = f;\n"
     "    __asm__ volatile(\"syscall\" : \"+a\"(number) : \"D\"(a), \"S\"(b), \"d\"(c), \"r\"(r10), \"r\"(r8), "
     "\"r\"(r9)\n"
     "                     : \"rcx\", \"r11\", \"memory\");\n"
     "    return number;\n"
     "}\n"},
};

static const Intrinsic flag_reads[] = {
    {.name = "__builtin_ia32_readeflags_u32", .reads_memory = true, GIVES(UNSIGNED_OPERAND(32))},
    {.name = "__builtin_ia32_readeflags_u64", .reads_memory = true, GIVES(UNSIGNED_OPERAND(64))},
};
static const Intrinsic flag_writes[] = {
    {.name = "__builtin_ia32_writeeflags_u32", EFFECT, TAKES(UNSIGNED_OPERAND(32))},
    {.name = "__builtin_ia32_writeeflags_u64", EFFECT, TAKES(UNSIGNED_OPERAND(64))},
};
static const Intrinsic prefetches[] = {
    {.name = "__builtin_prefetch", .has_effects = true, TAKES({32, "void *"})},
    {.name = "__builtin_prefetch", .has_effects = true, TAKES({64, "void *"})},
};
static const Intrinsic spin_pause = {.name = "__builtin_ia32_pause", EFFECT};

/* No convention passes anything in r10, so a system call that leaves it alone has at most three arguments. */
static bool fourth_is_unset(Lifter *l) {
    const Abi *abi = abi_of(l->image->platform, l->word);
    Node fourth = ir_node(l->f, ssa_get(l->ssa, R_10));
    return fourth.op == OP_UNDEF || (fourth.op == OP_PARAM && !l->f->signature && abi->platform == PLATFORM_SYSTEM_V &&
                                     fourth.in[0] == abi_find(abi->params, abi->param_count, R_10));
}

static void system_call(Lifter *l) {
    static const Register registers[2][7] = {{R_AX, R_BX, R_CX, R_DX, R_SI, R_DI, R_BP},
                                             {R_AX, R_DI, R_SI, R_DX, R_10, R_8, R_9}};
    bool is_64 = l->word == 8;
    unsigned count = is_64 && fourth_is_unset(l) ? 4 : COUNT_OF(registers[0]);
    Ref arguments[COUNT_OF(registers[0])];
    for (unsigned i = 0; i < COUNT_OF(arguments); i++) {
        Ref value = ssa_get(l->ssa, registers[is_64][i]);
        /* What a register held for the caller is no argument. */
        bool is_leftover = i >= count || ir_op(l->f, value) == OP_GUARD || ir_op(l->f, value) == OP_UNDEF;
        arguments[i] = is_leftover ? ir_const(l->f, 8 * l->word, 0) : value;
    }
    ssa_set(l->ssa, R_AX, lift_call_intrinsic(l, &system_calls[is_64], arguments));
    if (!is_64) return;
    ssa_set(l->ssa, R_CX, 0);
    ssa_set(l->ssa, R_11, 0);
}

/* The flags that the IR does not model stay in the processor: toggling one is how code looks for cpuid. */
static void push_flags(Lifter *l) {
    Func *f = l->f;
    Ref others = ir_with(f, OP_AND, lift_call_intrinsic(l, &flag_reads[l->word == 8], NULL), ~(uint64_t)MODELLED_FLAGS);
    lift_push(l, ir_binary(f, OP_OR, others, lift_pack_flags(l, MODELLED_FLAGS, 8 * l->word)));
}

static void pop_flags(Lifter *l) {
    Ref flags = lift_pop(l, 8 * l->word), others = ir_with(l->f, OP_AND, flags, ~(uint64_t)MODELLED_FLAGS);
    ssa_intrinsic(l->ssa, &flag_writes[l->word == 8], &others);
    lift_unpack_flags(l, MODELLED_FLAGS, flags);
}

static void set_carry(Lifter *l, Ref carry) { lift_update_flags(l, &(Flags){CF, .carry = carry}); }

bool lift_system(Lifter *l) {
    Func *f = l->f;
    switch (l->insn->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_RDSSPD: /* these two do nothing without a shadow stack, which rebuilt code does not ask for */
    case ZYDIS_MNEMONIC_RDSSPQ: break;
    case ZYDIS_MNEMONIC_CLC: set_carry(l, 0); break;
    case ZYDIS_MNEMONIC_STC: set_carry(l, ir_const(f, 1, 1)); break;
    case ZYDIS_MNEMONIC_CMC: set_carry(l, ir_unary(f, OP_NOT, ssa_get(l->ssa, R_IF_BELOW))); break;
    case ZYDIS_MNEMONIC_CLD: ssa_set(l->ssa, R_DIRECTION, ir_const(f, 1, 0)); break;
    case ZYDIS_MNEMONIC_STD: ssa_set(l->ssa, R_DIRECTION, ir_const(f, 1, 1)); break;
    case ZYDIS_MNEMONIC_SALC:
        lift_set(l, ZYDIS_REGISTER_AL, ir_convert(f, OP_SEXT, 8, ssa_get(l->ssa, R_IF_BELOW)));
        break;
    case ZYDIS_MNEMONIC_LAHF:
        lift_set(l, ZYDIS_REGISTER_AH, ir_with(f, OP_OR, lift_pack_flags(l, LOW_FLAGS, 8), ALWAYS_SET_FLAG));
        break;
    case ZYDIS_MNEMONIC_SAHF: lift_unpack_flags(l, LOW_FLAGS, lift_get(l, ZYDIS_REGISTER_AH)); break;
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ: push_flags(l); break;
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ: pop_flags(l); break;
    case ZYDIS_MNEMONIC_PREFETCH:
    case ZYDIS_MNEMONIC_PREFETCHNTA:
    case ZYDIS_MNEMONIC_PREFETCHT0:
    case ZYDIS_MNEMONIC_PREFETCHT1:
    case ZYDIS_MNEMONIC_PREFETCHT2:
    case ZYDIS_MNEMONIC_PREFETCHW:
    case ZYDIS_MNEMONIC_PREFETCHWT1:
        if (lift_is_memory(l, 0)) ssa_intrinsic(l->ssa, &prefetches[l->word == 8], (Ref[]){lift_address(l)});
        break;
    case ZYDIS_MNEMONIC_PAUSE: ssa_intrinsic(l->ssa, &spin_pause, NULL); break;
    case ZYDIS_MNEMONIC_MFENCE: lift_fence(l); break;
    case ZYDIS_MNEMONIC_SYSCALL:
        if (l->word != 8) return false;
        system_call(l);
        break;
    case ZYDIS_MNEMONIC_INT:
        if (l->word != 4 || (uint8_t)l->insn->immediate != LINUX_VECTOR) return false;
        system_call(l);
        break;
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CLFLUSHOPT:
    case ZYDIS_MNEMONIC_CLWB:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_RDPID:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
    case ZYDIS_MNEMONIC_XGETBV: lift_as_assembly(l); break;
    default: return false;
    }
    return true;
}
