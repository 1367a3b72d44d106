/* These routines are written in assembly, and have hardly changed since the 1990s. Each is recognised by the few
 * instructions that no compiled function has together, and not by its bytes. */
#include "x86/runtime.h"

#include "base/bits.h"

enum { PAGE_BYTES = 4096, LONGEST_HELPER = 96, TWO_WIDE_ARGUMENTS = 16 };

static RuntimeHelper helper_named(const char *name) {
    static const struct {
        const char *name;
        RuntimeHelper helper;
    } names[] = {
        {"chkstk", HELPER_ALLOCATES},
        {"alloca", HELPER_ALLOCATES},
        {"alloca_probe", HELPER_ALLOCATES},
        {"alloca_probe_8", HELPER_ALLOCATES},
        {"alloca_probe_16", HELPER_ALLOCATES},
        {"chkstk_ms", HELPER_PROBES},
        {"security_check_cookie", HELPER_CHECKS},
        {"RTC_CheckEsp", HELPER_CHECKS},
        {"chkesp", HELPER_CHECKS},
        {"main", HELPER_CHECKS},
        {"allmul", HELPER_MULTIPLIES},
        {"alldiv", HELPER_SIGNED_QUOTIENT},
        {"aulldiv", HELPER_QUOTIENT},
        {"allrem", HELPER_SIGNED_REMAINDER},
        {"aullrem", HELPER_REMAINDER},
        {"alldvrm", HELPER_SIGNED_DIVISION},
        {"aulldvrm", HELPER_DIVISION},
        {"allshl", HELPER_SHIFTS_LEFT},
        {"allshr", HELPER_SHIFTS_SIGNED},
        {"aullshr", HELPER_SHIFTS_RIGHT},
        {"ftol", HELPER_TRUNCATES},
        {"ftol2", HELPER_TRUNCATES},
        {"ftol2_sse", HELPER_TRUNCATES},
    };
    size_t underscores = strspn(name, "_");
    for (size_t i = 0; underscores && i < COUNT_OF(names); i++)
        if (!strcmp(name + underscores, names[i].name)) return names[i].helper;
    return HELPER_NONE;
}

/* The start of a routine, in the order of its addresses. */
typedef struct {
    Insn insns[LONGEST_HELPER];
    unsigned count;
} Listing;

/* Stops at a call, and at a return that no branch so far leads past. A jump with no branch before it is followed. */
static void read_listing(const Image *image, uint64_t address, Listing *listing) {
    uint64_t furthest = 0;
    for (listing->count = 0; listing->count < LONGEST_HELPER;) {
        Insn *insn = &listing->insns[listing->count];
        Code code = code_at_address(image, address);
        if (!code.size || !code_decode(code, image->word, insn)) return;
        listing->count++;
        address = insn_end(insn);
        bool jumps = insn->flow == FLOW_JUMP && insn_is_direct(insn);
        if (jumps && !furthest)
            address = (uint64_t)insn->immediate;
        else if ((jumps || insn->flow == FLOW_BRANCH) && (uint64_t)insn->immediate - insn->address < PAGE_BYTES)
            furthest = MAX(furthest, (uint64_t)insn->immediate);
        bool goes_on = insn->flow == FLOW_NEXT || insn->flow == FLOW_BRANCH || (jumps && !furthest);
        if (insn->flow == FLOW_CALL || (!goes_on && address > furthest)) return;
    }
}

static unsigned count_of(const Listing *listing, ZydisMnemonic mnemonic) {
    unsigned count = 0;
    for (unsigned i = 0; i < listing->count; i++) count += listing->insns[i].mnemonic == mnemonic;
    return count;
}

static bool is(const Insn *insn, ZydisMnemonic mnemonic, Register first) {
    return insn->mnemonic == mnemonic && operand_register(insn, 0) == first;
}

/* It takes a size in eax, and steps down from the stack pointer a page at a time. */
static RuntimeHelper probe_kind(const Listing *listing) {
    bool reads_size = false, steps = false, takes_stack = false, moves_stack = false;
    RegSet written = 0;
    for (unsigned i = 0; i < listing->count; i++) {
        const Insn *insn = &listing->insns[i];
        bool names_ax = operand_register(insn, 0) == R_AX || operand_register(insn, 1) == R_AX;
        if (insn->flow == FLOW_CALL) return HELPER_NONE;
        reads_size |= names_ax && !(written & bit_at(R_AX)) &&
                      (insn->mnemonic == ZYDIS_MNEMONIC_SUB || insn->mnemonic == ZYDIS_MNEMONIC_CMP);
        steps |= (insn->mnemonic == ZYDIS_MNEMONIC_SUB && insn->immediate == PAGE_BYTES &&
                  operand_register(insn, 0) != R_SP) ||
                 (insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn->displacement == -PAGE_BYTES);
        takes_stack |= insn->mnemonic == ZYDIS_MNEMONIC_LEA ? insn_register(insn->base) == R_SP
                                                            : operand_register(insn, 1) == R_SP;
        moves_stack |= insn->mnemonic == ZYDIS_MNEMONIC_XCHG || is(insn, ZYDIS_MNEMONIC_MOV, R_SP);
        written |= insn->writes;
    }
    return !reads_size || !steps || !takes_stack ? HELPER_NONE : moves_stack ? HELPER_ALLOCATES : HELPER_PROBES;
}

/* The six that divide share one algorithm, and differ in the registers that they save. */
static RuntimeHelper division_kind(const Listing *listing) {
    uint32_t saved = 0;
    for (unsigned i = 0; i < 3 && listing->insns[i].mnemonic == ZYDIS_MNEMONIC_PUSH; i++)
        saved = saved << 4 | operand_register(&listing->insns[i], 0);
    bool is_signed = count_of(listing, ZYDIS_MNEMONIC_NEG) >= 4;
    switch (saved) {
    case R_DI << 8 | R_SI << 4 | R_BX: return is_signed ? HELPER_SIGNED_QUOTIENT : HELPER_NONE;
    case R_DI << 8 | R_SI << 4 | R_BP: return is_signed ? HELPER_SIGNED_DIVISION : HELPER_NONE;
    case R_BX << 4 | R_DI: return is_signed ? HELPER_SIGNED_REMAINDER : HELPER_NONE;
    case R_BX << 4 | R_SI: return is_signed ? HELPER_NONE : HELPER_QUOTIENT;
    case R_BX: return is_signed ? HELPER_NONE : HELPER_REMAINDER;
    case R_SI: return is_signed ? HELPER_NONE : HELPER_DIVISION;
    default: return HELPER_NONE;
    }
}

static RuntimeHelper arithmetic_kind(const Listing *listing) {
    const Insn *first = listing->insns, *last = &listing->insns[listing->count - 1];
    if (last->flow != FLOW_RETURN) return HELPER_NONE;
    if (is(first, ZYDIS_MNEMONIC_CMP, R_CX) && first->operand_bits == 8 && first->immediate == 64 &&
        listing->count < 20) {
        if (count_of(listing, ZYDIS_MNEMONIC_SHLD)) return HELPER_SHIFTS_LEFT;
        if (count_of(listing, ZYDIS_MNEMONIC_SHRD))
            return count_of(listing, ZYDIS_MNEMONIC_SAR) ? HELPER_SHIFTS_SIGNED : HELPER_SHIFTS_RIGHT;
    }
    if (last->immediate != TWO_WIDE_ARGUMENTS) return HELPER_NONE;
    if (count_of(listing, ZYDIS_MNEMONIC_RCR) == 2 && count_of(listing, ZYDIS_MNEMONIC_DIV) == 3)
        return division_kind(listing);
    bool multiplies =
        listing->count < 24 && count_of(listing, ZYDIS_MNEMONIC_MUL) == 4 && is(&first[2], ZYDIS_MNEMONIC_OR, R_CX);
    return multiplies ? HELPER_MULTIPLIES : HELPER_NONE;
}

/* It stores an integer from an x87 register that it never loaded. */
static bool truncates(const Listing *listing) {
    for (unsigned i = 0; i < listing->count; i++) {
        const Insn *insn = &listing->insns[i];
        if (!(insn->writes & bit_at(R_ST0))) continue;
        const Insn *next = i + 1 < listing->count ? insn + 1 : insn;
        if (insn->mnemonic == ZYDIS_MNEMONIC_FSTP) return next->mnemonic == ZYDIS_MNEMONIC_CVTTSD2SI;
        if (insn->mnemonic == ZYDIS_MNEMONIC_FISTP)
            return insn->operands[0].bits == 64 && next->mnemonic == ZYDIS_MNEMONIC_FLDCW;
        return insn->mnemonic == ZYDIS_MNEMONIC_FLD && insn->operands[0].reg == ZYDIS_REGISTER_ST0 &&
               i + 2 < listing->count && next->mnemonic == ZYDIS_MNEMONIC_FST &&
               next[1].mnemonic == ZYDIS_MNEMONIC_FISTP;
    }
    return false;
}

/* __SEH_prolog, _EH_prolog and __SEH_epilog set up or take down their caller's frame, and return through a copy of the
 * return address. */
static RuntimeHelper frame_kind(const Listing *listing) {
    bool links_handler = false, sets_base = false, pops_base = false;
    unsigned count = 0;
    for (; count < listing->count && listing->insns[count].flow == FLOW_NEXT; count++) {
        const Insn *insn = &listing->insns[count];
        links_handler |= insn->segment == ZYDIS_REGISTER_FS && insn->operands[0].kind == OPERAND_MEMORY &&
                         insn->mnemonic == ZYDIS_MNEMONIC_MOV;
        sets_base |= is(insn, ZYDIS_MNEMONIC_LEA, R_BP)
                         ? insn_register(insn->base) == R_SP
                         : is(insn, ZYDIS_MNEMONIC_MOV, R_BP) && operand_register(insn, 1) == R_AX;
        pops_base |= is(insn, ZYDIS_MNEMONIC_POP, R_BP) || insn->mnemonic == ZYDIS_MNEMONIC_LEAVE;
    }
    if (!links_handler || count == listing->count || count >= LONGEST_FRAME_HELPER ||
        listing->insns[count].flow != FLOW_RETURN)
        return HELPER_NONE;
    if (sets_base != pops_base && sets_base) return HELPER_BUILDS_FRAME;
    return sets_base != pops_base && is(&listing->insns[count - 1], ZYDIS_MNEMONIC_PUSH, R_CX) ? HELPER_LEAVES_FRAME
                                                                                               : HELPER_NONE;
}

static bool is_global(const Insn *insn, unsigned operand) {
    return insn->operands[operand].kind == OPERAND_MEMORY && !insn->index && !insn->segment &&
           (!insn->base || insn->base == ZYDIS_REGISTER_RIP);
}

/* __security_check_cookie compares ecx with the cookie and keeps every register; _RTC_CheckEsp starts with a branch. */
static bool checks(const Listing *listing, unsigned word) {
    const Insn *insn = listing->insns;
    if (listing->count > 2 && insn[0].mnemonic == ZYDIS_MNEMONIC_JNZ) return insn[1].flow == FLOW_RETURN;
    if (listing->count < 4 || !is(insn, ZYDIS_MNEMONIC_CMP, R_CX) || !is_global(insn, 1) ||
        insn[1].mnemonic != ZYDIS_MNEMONIC_JNZ)
        return false;
    return word == 8 ? is(&insn[2], ZYDIS_MNEMONIC_ROL, R_CX)
                     : insn[2].flow == FLOW_RETURN && !insn[2].immediate && insn[3].flow == FLOW_JUMP;
}

static bool is_in_list(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    return section && !strcmp(section->name, ".ctors");
}

/* MinGW's __main goes on to the constructors the first time. The image lists those, so nothing is left of it. */
static bool runs_constructors(const Image *image, const Listing *listing) {
    const Insn *load = listing->insns, *last = &listing->insns[listing->count - 1];
    if (!image->windows.has_mingw_runtime || listing->count < 6 || listing->count > 8 ||
        load->mnemonic != ZYDIS_MNEMONIC_MOV || !is_global(load, 1) || last->flow != FLOW_JUMP ||
        !insn_is_direct(last) || !is_global(last - 1, 0) || last[-1].displacement != load->displacement ||
        last[-1].immediate != 1)
        return false;
    Listing runner;
    read_listing(image, (uint64_t)last->immediate, &runner);
    for (unsigned i = 0; i < runner.count; i++) {
        uint64_t place = (uint64_t)runner.insns[i].displacement & bits_mask(8 * image->word), held = 0;
        if (is_in_list(image, place) || (image_read(image, place, image->word, &held) && is_in_list(image, held)))
            return true;
    }
    return false;
}

/* Incremental linking leads every jump to a routine through another. */
static uint64_t past_jump(const Image *image, uint64_t address) {
    Code code = code_at_address(image, address);
    Insn insn;
    bool jumps = code.size && code_decode(code, image->word, &insn) && insn.flow == FLOW_JUMP && insn_is_direct(&insn);
    return jumps ? (uint64_t)insn.immediate : address;
}

uint64_t runtime_past_cookie_checks(const Image *image, uint64_t address) {
    enum { MOST_COOKIES = 2 };
    Listing listing;
    for (uint64_t at = address, count = 0; count <= MOST_COOKIES; count++) {
        Code code = code_at_address(image, at);
        Insn *insn = listing.insns;
        if (count && code.size && code_decode(code, image->word, insn) && insn->flow == FLOW_JUMP &&
            insn_is_direct(insn))
            return past_jump(image, (uint64_t)insn->immediate);
        read_listing(image, at, &listing);
        if (listing.count != 3 || !is(insn, ZYDIS_MNEMONIC_MOV, R_CX) || !is(insn + 1, ZYDIS_MNEMONIC_XOR, R_CX) ||
            operand_register(insn + 1, 1) != R_BP || insn[2].flow != FLOW_CALL)
            break;
        at = insn_end(insn + 2);
    }
    return address;
}

RuntimeHelper runtime_helper_at(const Image *image, uint64_t address) {
    if (image->platform != PLATFORM_WINDOWS) return HELPER_NONE;
    const Import *import = image_import(image, address);
    if (import) {
        RuntimeHelper helper = helper_named(import->name);
        return image->word == 8 && helper == HELPER_ALLOCATES ? HELPER_PROBES : helper;
    }
    Listing listing;
    read_listing(image, address, &listing);
    if (image->word == 4 && listing.count == 3 && listing.insns[2].flow == FLOW_CALL)
        read_listing(image, runtime_past_cookie_checks(image, address), &listing);
    bool only_jumps = listing.count && listing.insns[0].flow == FLOW_JUMP;
    if (only_jumps && runtime_helper_through(image, insn_fixed_operand(listing.insns, image->word)) == HELPER_CHECKS)
        return HELPER_CHECKS;
    if (listing.count < 3) return HELPER_NONE;
    if (checks(&listing, image->word) || runs_constructors(image, &listing)) return HELPER_CHECKS;
    RuntimeHelper helper = probe_kind(&listing);
    if (helper || image->word == 8) return helper;
    helper = arithmetic_kind(&listing);
    return helper ? helper : truncates(&listing) ? HELPER_TRUNCATES : frame_kind(&listing);
}

RuntimeHelper runtime_helper_through(const Image *image, uint64_t slot) {
    const WindowsDetails *details = &image->windows;
    if (!slot || image->platform != PLATFORM_WINDOWS) return HELPER_NONE;
    for (size_t i = 0; i < COUNT_OF(details->guard_checks); i++)
        if (slot == details->guard_checks[i]) return HELPER_CHECKS;
    for (size_t i = 0; i < COUNT_OF(details->guard_dispatchers); i++)
        if (slot == details->guard_dispatchers[i]) return HELPER_DISPATCHES;
    const Import *import = image_import(image, slot); /* in an object file */
    if (!import || strncmp(import->name, "__guard_", 8) != 0) return HELPER_NONE;
    return strstr(import->name, "dispatch") ? HELPER_DISPATCHES : HELPER_CHECKS;
}

uint16_t runtime_helper_pops(RuntimeHelper helper) {
    return helper >= HELPER_MULTIPLIES && helper <= HELPER_SIGNED_DIVISION ? TWO_WIDE_ARGUMENTS : 0;
}
