/* Every version of the start-up code ends in one call with arguments that no other call has: a count and two lists
 * that the C library keeps, or the module's base and a zero. The functions near the entry point are read in the order
 * of their addresses, noting only where each value came from. */
#include "x86/windows_start.h"

#include "base/bits.h"
#include "x86/runtime.h"

enum {
    MOST_FUNCTIONS = 96,
    DEEPEST = 4,
    LONGEST_FUNCTION = 400,
    LONGEST_WRAPPER = 16,
    MOST_SLOTS = 16,
    ARGUMENTS = 4,
    NEIGHBOURS = 32
};

typedef struct {
    enum { UNSET, OTHER, ZERO, MODULE, GLOBAL, LOCAL, RESULT, BEHIND_RESULT } origin;
    uint64_t place; /* of a GLOBAL */
} Value;

typedef struct {
    Register base;
    int64_t offset;
    Value value;
} FrameSlot;

typedef struct {
    const Image *image;
    Value registers[R_15 + 1];
    Value stacked[ARGUMENTS]; /* the words at the top of the stack */
    FrameSlot slots[MOST_SLOTS];
    unsigned slot_count;
    bool has_stored; /* one of those, rather than pushed it */
    bool ran_constructors;
} Machine;

typedef struct {
    uint64_t addresses[MOST_FUNCTIONS];
    unsigned count;
} Queue;

static bool imports(const Image *image, const char *name) {
    VEC_EACH (import, &image->imports)
        if (!strcmp(import->name, name)) return true;
    return false;
}

static Value loaded(const Machine *m, const Insn *insn) {
    uint64_t place = insn_fixed_operand(insn, m->image->word);
    Register base = insn_register(insn->base);
    if (place) return (Value){GLOBAL, place};
    for (unsigned i = m->slot_count; i-- && m->slot_count - i <= MOST_SLOTS;)
        if (m->slots[i % MOST_SLOTS].base == base && m->slots[i % MOST_SLOTS].offset == insn->displacement)
            return m->slots[i % MOST_SLOTS].value;
    if (base == R_BP || base == R_SP) return (Value){LOCAL};
    /* MinGW reaches another file's variable through a constant pointer. */
    Value pointer = base <= R_15 ? m->registers[base] : (Value){UNSET};
    if (pointer.origin == GLOBAL && image_is_constant(m->image, pointer.place) &&
        image_read(m->image, pointer.place, m->image->word, &place))
        return (Value){GLOBAL, place};
    return (Value){pointer.origin == RESULT && !insn->displacement ? BEHIND_RESULT : OTHER};
}

static Value operand_value(const Machine *m, const Insn *insn, unsigned operand) {
    if (insn->operands[operand].kind == OPERAND_MEMORY) return loaded(m, insn);
    Register reg = operand_register(insn, operand);
    if (reg <= R_15) return m->registers[reg].origin ? m->registers[reg] : (Value){OTHER};
    return (Value){!insn->immediate ? ZERO : (uint32_t)insn->immediate == m->image->base ? MODULE : OTHER};
}

static void store(Machine *m, const Insn *insn) {
    Register base = insn_register(insn->base);
    uint64_t index = (uint64_t)insn->displacement / m->image->word;
    if (base == R_SP && index < ARGUMENTS) m->stacked[index] = operand_value(m, insn, 1);
    m->has_stored |= base == R_SP && index < ARGUMENTS;
    if (base == R_SP || base == R_BP)
        m->slots[m->slot_count % MOST_SLOTS] = (FrameSlot){base, insn->displacement, operand_value(m, insn, 1)};
    m->slot_count += base == R_SP || base == R_BP;
}

static void drop(Machine *m, uint64_t words) {
    for (uint64_t i = 0; i < ARGUMENTS; i++)
        m->stacked[i] = words < ARGUMENTS - i ? m->stacked[i + words] : (Value){OTHER};
}

static void execute(Machine *m, const Insn *insn) {
    Register to = operand_register(insn, 0);
    Value value = {OTHER};
    if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH) {
        value = operand_value(m, insn, 0);
        memmove(m->stacked + 1, m->stacked, sizeof m->stacked - sizeof value);
        m->stacked[0] = value;
        return;
    }
    if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[0].kind == OPERAND_MEMORY) store(m, insn);
    if (insn->mnemonic == ZYDIS_MNEMONIC_POP) drop(m, 1);
    if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && to == R_SP) drop(m, (uint64_t)insn->immediate / m->image->word);
    if (insn->mnemonic == ZYDIS_MNEMONIC_MOV) value = operand_value(m, insn, 1);
    if (insn->mnemonic == ZYDIS_MNEMONIC_XOR && to == operand_register(insn, 1)) value.origin = ZERO;
    if (insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn_fixed_operand(insn, m->image->word) == m->image->base)
        value.origin = MODULE;
    if (to <= R_15 && insn->writes & bit_at(to)) m->registers[to] = value;
}

/* The arguments of the last call are pushed as they are computed, so they outlast the calls that compute them. */
static void pass_call(Machine *m, const Insn *insn) {
    const Reloc *slot = image_reloc(m->image, insn_fixed_operand(insn, m->image->word));
    const Import *import = slot ? image_import(m->image, slot->target) : NULL;
    bool gives_module = import && !strncmp(import->name, "GetModuleHandle", strlen("GetModuleHandle"));
    drop(m, gives_module ? 1 : m->has_stored ? ARGUMENTS : 0);
    m->has_stored = false;
    m->registers[R_CX] = m->registers[R_DX] = m->registers[R_8] = m->registers[R_9] = (Value){UNSET};
    m->registers[R_AX] = (Value){gives_module ? MODULE : RESULT};
}

static Value argument(const Machine *m, unsigned index) {
    static const Register in[ARGUMENTS] = {R_CX, R_DX, R_8, R_9};
    return m->image->word == 8 ? m->registers[in[index]] : m->stacked[index];
}

static bool calls_main(const Machine *m) {
    Value count = argument(m, 0), list = argument(m, 1), environment = argument(m, 2);
    if (count.origin != list.origin || environment.origin < GLOBAL) return false;
    if (count.origin == GLOBAL)
        return count.place != list.place && count.place - list.place + NEIGHBOURS <= 2 * (uint64_t)NEIGHBOURS;
    return count.origin == BEHIND_RESULT ||
           (count.origin == LOCAL && environment.origin == LOCAL && imports(m->image, "_controlfp"));
}

static bool calls_win_main(const Machine *m, bool is_wrapper) {
    return argument(m, 0).origin == (is_wrapper ? GLOBAL : MODULE) && argument(m, 1).origin == ZERO &&
           argument(m, 2).origin && argument(m, 3).origin;
}

static bool is_wide(const Image *image) {
    if (imports(image, "__wgetmainargs") || imports(image, "_configure_wide_argv")) return true;
    if (imports(image, "__getmainargs") || imports(image, "_configure_narrow_argv")) return false;
    return imports(image, "GetCommandLineW") && !imports(image, "GetCommandLineA");
}

/* MinGW's start-up code for a library runs the constructors just before it calls DllMain. */
static const char *name_of_callee(Machine *m, uint64_t target, bool is_wrapper) {
    const Image *image = m->image;
    if (image->kind == IMAGE_LIBRARY) {
        bool is_next = m->ran_constructors;
        m->ran_constructors = runtime_helper_at(image, target) == HELPER_CHECKS;
        return is_next ? "DllMain" : NULL;
    }
    if (calls_win_main(m, is_wrapper)) return is_wide(image) ? "wWinMain" : "WinMain";
    return is_wrapper || !calls_main(m) ? NULL : is_wide(image) ? "wmain" : "main";
}

static void enqueue(Queue *queue, uint64_t address) {
    for (unsigned i = 0; i < queue->count; i++)
        if (queue->addresses[i] == address) return;
    if (queue->count < MOST_FUNCTIONS) queue->addresses[queue->count++] = address;
}

static WindowsMain search(const Image *image, uint64_t function, bool is_wrapper, Queue *queue) {
    Machine m = {image};
    const UnwindRange *range = image_unwind(image, function);
    uint64_t address = function, furthest = range ? range->address + range->size - 1 : function;
    Insn insn;
    for (unsigned i = 0; i < (is_wrapper ? LONGEST_WRAPPER : LONGEST_FUNCTION); i++, address = insn_end(&insn)) {
        Code code = code_at_address(image, address);
        if (!code.size || !code_decode(code, image->word, &insn)) break;
        uint64_t target =
            insn.flow != FLOW_NEXT && insn.flow != FLOW_RETURN && insn_is_direct(&insn) ? (uint64_t)insn.immediate : 0;
        bool is_short = insn.flow == FLOW_BRANCH || (insn.flow == FLOW_JUMP && target > address && insn.length == 2);
        if (is_short && !range) furthest = MAX(furthest, target);
        bool leaves = insn.flow == FLOW_JUMP && insn_end(&insn) > furthest;
        const char *name = target && (insn.flow == FLOW_CALL || (leaves && is_wrapper))
                               ? name_of_callee(&m, target, is_wrapper)
                               : NULL;
        if (name) return (WindowsMain){target, function, name};
        if (target && (insn.flow == FLOW_CALL || leaves)) enqueue(queue, target);

        if (insn.flow == FLOW_NEXT) execute(&m, &insn);
        if (insn.flow == FLOW_CALL) pass_call(&m, &insn);
        if (insn_end(&insn) > furthest && insn.flow != FLOW_NEXT && insn.flow != FLOW_CALL && insn.flow != FLOW_BRANCH)
            break;
    }
    return (WindowsMain){0};
}

static bool has_start_up_code(const Image *image) {
    if (image->kind != IMAGE_EXECUTABLE) return image->kind == IMAGE_LIBRARY && image->windows.has_mingw_runtime;
    return imports(image, "__getmainargs") || imports(image, "__wgetmainargs") ||
           imports(image, "_configure_narrow_argv") || imports(image, "_configure_wide_argv") ||
           imports(image, "FreeEnvironmentStringsW") || imports(image, "_initterm");
}

WindowsMain windows_find_main(const Image *image, uint64_t entry) {
    Queue queue = {{entry}, has_start_up_code(image)};
    for (unsigned next = 0, depth = 0; depth <= DEEPEST; depth++)
        for (unsigned end = queue.count; next < end; next++) {
            WindowsMain found = search(image, queue.addresses[next], false, &queue);
            const Section *section = image_section(image, found.address);
            if (!found.address || !section || section->role != SECTION_CODE) continue;
            /* MinGW gives a program that has WinMain a main that only calls it. */
            WindowsMain inner = image->windows.has_mingw_runtime && image->kind == IMAGE_EXECUTABLE
                                    ? search(image, found.address, true, &queue)
                                    : (WindowsMain){0};
            return inner.address ? (WindowsMain){inner.address, found.caller, inner.name} : found;
        }
    return (WindowsMain){0};
}
