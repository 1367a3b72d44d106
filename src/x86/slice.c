#include "x86/slice.h"

#include "base/bits.h"
#include "x86/frame.h"
#include "x86/idioms.h"

enum {
    SEARCH_PER_STEP = 512,
    MOST_DEFINITIONS = 8,
    DEEPEST = 10,     /* definitions that one expression is followed through */
    GUARD_REACH = 48, /* steps between a bounds check and the load that it guards */
    LONGEST_COPY_CHAIN = 4,
    MILESTONE = 17, /* prime, so that repeating code cannot step over every one */
    LARGEST_TABLE = 1 << 20,
};

typedef struct {
    enum { NOWHERE, IN_REGISTER, IN_SLOT, IN_MEMORY } kind;
    Register reg;
    StackPlace slot;
    const Insn *access; /* for IN_MEMORY, one whose memory operand it is */
} Location;

/* constant + scale * the value of `index` before step `at`; or, if entry.entry_size is set, constant + that entry. */
typedef struct {
    uint64_t constant, scale;
    Location index;
    uint32_t at;
    bool may_vary; /* `constant` is what one path gives, and there are others */
    TableJump entry;
} Value;

typedef struct {
    Trail *trail;
    unsigned attempt;
} Slicer;

typedef struct {
    uint32_t steps[MOST_DEFINITIONS];
    unsigned count;
    bool partial; /* there may be others */
} Definitions;

static Location in_register(Register reg) { return (Location){reg <= R_15 ? IN_REGISTER : NOWHERE, reg}; }
static Location in_slot(StackPlace slot) { return (Location){IN_SLOT, .slot = slot}; }

static Location location_of(const Step *step, unsigned operand) {
    const Insn *insn = &step->insn;
    ZydisRegister reg = insn->operands[operand].reg;
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH) return (Location){NOWHERE};
    if (insn->operands[operand].kind != OPERAND_MEMORY) return in_register(operand_register(insn, operand));
    StackPlace slot = frame_operand(&step->frame, insn);
    return slot.origin ? in_slot(slot) : (Location){IN_MEMORY, .access = insn};
}

static bool same_location(Location x, Location y) {
    if (x.kind != y.kind || x.kind == NOWHERE) return false;
    if (x.kind != IN_MEMORY) return x.kind == IN_REGISTER ? x.reg == y.reg : same_place(x.slot, y.slot);
    return x.access->base == y.access->base && x.access->index == y.access->index &&
           x.access->scale == y.access->scale && x.access->displacement == y.access->displacement;
}

static bool writes_register(const Insn *insn, ZydisRegister reg) {
    return insn_register(reg) <= R_15 && insn->writes & bit_at(insn_register(reg));
}

static bool stores(const Insn *insn) {
    if (insn->operands[0].kind != OPERAND_MEMORY || insn->flow != FLOW_NEXT) return false;
    return insn->mnemonic != ZYDIS_MNEMONIC_CMP && insn->mnemonic != ZYDIS_MNEMONIC_TEST &&
           insn->mnemonic != ZYDIS_MNEMONIC_PUSH && insn->mnemonic != ZYDIS_MNEMONIC_NOP;
}

/* A call is taken to define only its result: code that reads another register after it knows that it was kept. */
static bool defines(const Step *step, Location location) {
    const Insn *insn = &step->insn;
    if (location.kind == IN_REGISTER) {
        bool result = insn->flow == FLOW_CALL && !(step->traits & CALL_GIVES_PC) && location.reg == R_AX;
        return result || (insn->writes & bit_at(location.reg) && !insn_is_padding(insn));
    }
    if (location.kind == IN_MEMORY &&
        (writes_register(insn, location.access->base) || writes_register(insn, location.access->index)))
        return true;
    if (location.kind == IN_SLOT && insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
        return location.slot.origin == step->frame.top.origin &&
               (int64_t)location.slot.offset + insn->operand_bits / 8 == step->frame.top.offset;
    return stores(insn) && same_location(location_of(step, 0), location);
}

static bool may_search(Trail *trail) { return ++trail->searched <= (uint64_t)SEARCH_PER_STEP * trail->steps.count; }

/* Finds up to `wanted` of the definitions that reach step `at`, the one on the path that was found first leading. */
static Definitions find_definitions(Trail *trail, Location location, uint32_t at, unsigned wanted) {
    Definitions found = {0};
    U32Vec pending = {0};
    uint32_t mark = ++trail->last_mark;
    for (;;) {
        const Step *step = &trail->steps.at[at];
        found.partial |= at == 0;
        for (uint32_t other = step->arrival; other; other = trail->arrivals.at[other - 1].arrival, trail->searched++)
            VEC_PUSH(trail->arena, &pending, trail->arrivals.at[other - 1].from);
        for (at = step->from;; at = VEC_POP(&pending)) {
            if (at != NO_STEP && trail->steps.at[at].mark != mark) {
                trail->steps.at[at].mark = mark;
                if (!defines(&trail->steps.at[at], location)) break;
                found.steps[found.count++] = at;
            }
            if (!pending.count) return found;
            if (found.count == wanted) break;
        }
        if (found.count == wanted || !may_search(trail)) {
            found.partial = true;
            return found;
        }
    }
}

/* The definition on the path that was found first, or NO_STEP. That path never changes, and many jumps may share one
 * distant definition, so the answer is remembered at some of the steps on the way. */
static uint32_t first_definition(Trail *trail, Location location, uint32_t at, bool *crossed_join) {
    bool memorable = location.kind == IN_REGISTER || location.slot.origin == ORIGIN_ENTRY;
    uint32_t name = location.kind == IN_REGISTER ? INT32_MAX - location.reg : (uint32_t)location.slot.offset;
    U64Vec keys = {0};
    for (unsigned walked = 1; at != NO_STEP && may_search(trail); walked++) {
        *crossed_join |= trail->steps.at[at].arrival;
        at = trail->steps.at[at].from;
        if (at == NO_STEP) break;
        bool is_milestone = memorable && walked > MILESTONE && at % MILESTONE == 0;
        uint64_t key = (uint64_t)at << 32 | name;
        uint32_t known = is_milestone ? map_get(&trail->definitions, key) : 0;
        if (known || defines(&trail->steps.at[at], location)) {
            *crossed_join |= known;
            VEC_EACH (passed, &keys) map_put(trail->arena, &trail->definitions, *passed, known ? known : at + 1);
            return known ? known - 1 : at;
        }
        if (is_milestone) VEC_PUSH(trail->arena, &keys, key);
    }
    return NO_STEP;
}

static Value constant(uint64_t number) { return (Value){.constant = number}; }
static Value opaque(Location location, uint32_t at) { return (Value){.scale = 1, .index = location, .at = at}; }
static Value unknown(void) { return opaque((Location){NOWHERE}, 0); }
static bool is_entry(const Value *value) { return value->entry.entry_size; }
static bool is_constant(const Value *value) { return !value->scale && !is_entry(value); }
static bool is_unknown(const Value *value) { return value->scale && value->index.kind == NOWHERE; }

static Value sum(Value x, Value y) {
    if (!is_constant(&x) && !is_constant(&y)) return unknown();
    Value result = is_constant(&x) ? y : x;
    result.constant = x.constant + y.constant;
    result.may_vary = x.may_vary || y.may_vary;
    return result;
}

/* An index is never looked into: it may seem constant only because the paths that change it are not found yet. */
static Value scaled(Location location, uint32_t at, uint64_t scale) {
    Value value = opaque(location, at);
    value.scale = scale;
    return value;
}

static Value value_before(Slicer *s, Location location, uint32_t at, unsigned depth);

static Value address_at(Slicer *s, uint32_t at, unsigned depth) {
    const Insn *insn = &s->trail->steps.at[at].insn;
    if (insn->segment) return unknown();
    Value address = constant((uint64_t)insn->displacement);
    if (insn->base && insn->base != ZYDIS_REGISTER_RIP)
        address = sum(address, value_before(s, in_register(insn_register(insn->base)), at, depth));
    if (!insn->index) return address;
    Location index = in_register(insn_register(insn->index));
    return sum(address, insn->scale > 1 ? scaled(index, at, insn->scale) : value_before(s, index, at, depth));
}

static Value operand_at(Slicer *s, uint32_t at, unsigned operand, unsigned depth) {
    const Step *step = &s->trail->steps.at[at];
    if (step->insn.operands[operand].kind == OPERAND_IMMEDIATE) return constant((uint64_t)step->insn.immediate);
    Location location = location_of(step, operand);
    if (location.kind != IN_MEMORY) return value_before(s, location, at, depth);
    Value address = address_at(s, at, depth);
    uint32_t size = step->insn.operands[operand].bits / 8;
    const Image *image = s->trail->image;
    TableJump entry = {address.constant & bits_mask(8 * image->word), .entry_size = size, .reader = at,
                       .table_may_vary = address.may_vary};
    /* Where gcc knows the index, it may still read the one entry and jump. */
    uint64_t base = (address.constant - (uint64_t)step->insn.displacement) & bits_mask(8 * image->word);
    if (is_constant(&address) && !step->insn.index && (!base || base == image->got) &&
        image_is_constant(image, entry.table)) {
        entry.most = 1;
        entry.compared = true;
    } else if (is_entry(&address) || is_unknown(&address) || address.scale != size) {
        return unknown();
    }
    return size >= 2 && size <= 8 ? (Value){.index = address.index, .at = address.at, .entry = entry} : unknown();
}

static Value sign_extended(Value value) {
    value.entry.is_signed = true;
    return value;
}

static Value value_defined(Slicer *s, uint32_t at, unsigned depth) {
    const Step *step = &s->trail->steps.at[at];
    const Insn *insn = &step->insn;
    switch (insn->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return operand_at(s, at, 1, depth);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD: return sign_extended(operand_at(s, at, 1, depth));
    case ZYDIS_MNEMONIC_CDQE: return sign_extended(value_before(s, in_register(R_AX), at, depth));
    case ZYDIS_MNEMONIC_PUSH: return operand_at(s, at, 0, depth);
    case ZYDIS_MNEMONIC_LEA: return address_at(s, at, depth);
    case ZYDIS_MNEMONIC_ADD: return sum(operand_at(s, at, 0, depth), operand_at(s, at, 1, depth));
    case ZYDIS_MNEMONIC_SHL:
        if (insn->operands[1].kind != OPERAND_IMMEDIATE) return unknown();
        return scaled(location_of(step, 0), at, bit_at((unsigned)insn->immediate));
    case ZYDIS_MNEMONIC_CALL: return step->traits & CALL_GIVES_PC ? constant(insn_end(insn)) : unknown();
    case ZYDIS_MNEMONIC_POP:
        return at && insn_pushes_pc(&s->trail->steps.at[step->from].insn)
                   ? constant(insn_end(&s->trail->steps.at[step->from].insn))
                   : unknown();
    default: return unknown();
    }
}

/* Whether a table entry that step `chosen` defines has a rival on another path. For a table of offsets only another
 * entry can be one, so any other definition is on a path that never runs. */
static bool has_rival(Slicer *s, Location location, uint32_t at, uint32_t chosen, const Value *value) {
    Definitions all = find_definitions(s->trail, location, at, MOST_DEFINITIONS);
    const Image *image = s->trail->image;
    bool holds_addresses = value->entry.entry_size == image->word && !value->constant;
    for (unsigned i = 0; i < all.count; i++) {
        if (all.steps[i] == chosen) continue;
        if (holds_addresses) return true;
        Value other = value_defined(s, all.steps[i], 2);
        if (is_entry(&other)) return true;
    }
    return false;
}

static Value value_before(Slicer *s, Location location, uint32_t at, unsigned depth) {
    Trail *trail = s->trail;
    if (location.kind == IN_REGISTER && trail->steps.at[at].frame.got & bit_at(location.reg))
        return constant(trail->image->got);
    if (location.kind == NOWHERE || !depth) return opaque(location, at);
    bool crossed_join = false;
    uint32_t chosen = first_definition(trail, location, at, &crossed_join);
    if (crossed_join && (s->attempt || chosen == NO_STEP)) {
        Definitions found = find_definitions(trail, location, at, MIN(s->attempt + 1, MOST_DEFINITIONS));
        if (found.count) chosen = found.steps[found.count - 1];
    }
    if (chosen == NO_STEP) return opaque(location, at);
    Value value = value_defined(s, chosen, depth - 1);
    if (is_entry(&value) && crossed_join && depth > 2) value.entry.merged |= has_rival(s, location, at, chosen, &value);
    value.may_vary |= crossed_join && is_constant(&value) && value.constant != trail->image->got;
    return is_unknown(&value) ? opaque(location, at) : value;
}

/* Where a value came from, looking through copies in straight-line code: `location` as step `at` left or found it. */
typedef struct {
    Location location;
    uint32_t at;
    bool defined_there;
} Source;

static bool is_copy(const Insn *insn) {
    return insn->mnemonic == ZYDIS_MNEMONIC_MOV || insn->mnemonic == ZYDIS_MNEMONIC_MOVZX ||
           insn->mnemonic == ZYDIS_MNEMONIC_MOVSX || insn->mnemonic == ZYDIS_MNEMONIC_MOVSXD;
}

static uint32_t only_way_in(const Trail *trail, uint32_t at) {
    return trail->steps.at[at].arrival ? NO_STEP : trail->steps.at[at].from;
}

static Source source_of(const Trail *trail, Location location, uint32_t at) {
    for (unsigned walked = 0; walked < 2 * GUARD_REACH && only_way_in(trail, at) != NO_STEP; walked++) {
        at = only_way_in(trail, at);
        const Step *step = &trail->steps.at[at];
        if (!defines(step, location) || (step->insn.mnemonic == ZYDIS_MNEMONIC_CDQE && location.kind == IN_REGISTER))
            continue;
        bool copied = is_copy(&step->insn) && same_location(location_of(step, 0), location);
        if (!copied || location_of(step, 1).kind == NOWHERE) return (Source){location, at, true};
        location = location_of(step, 1);
    }
    return (Source){location, at, false};
}

/* How many values of `index` get from the branch at `at` to the step `next`, or 0 if it does not bound the index. */
static uint64_t values_let_through(const Trail *trail, uint32_t at, uint32_t next, Source index) {
    const Step *branch = &trail->steps.at[at];
    ZydisMnemonic inclusive = branch->target == next ? ZYDIS_MNEMONIC_JBE : ZYDIS_MNEMONIC_JNBE;
    ZydisMnemonic exclusive = branch->target == next ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNB;
    if (branch->insn.mnemonic != inclusive && branch->insn.mnemonic != exclusive) return 0;
    for (unsigned walked = 0; walked < GUARD_REACH && (at = only_way_in(trail, at)) != NO_STEP; walked++) {
        const Step *step = &trail->steps.at[at];
        const Insn *insn = &step->insn;
        if (!insn->flags_written) continue;
        bool compares = insn->mnemonic == ZYDIS_MNEMONIC_CMP || insn->mnemonic == ZYDIS_MNEMONIC_SUB;
        if (!compares || insn->operands[1].kind != OPERAND_IMMEDIATE) return 0;
        Source compared = source_of(trail, location_of(step, 0), at);
        if (compared.at != index.at || compared.defined_there != index.defined_there ||
            !same_location(compared.location, index.location))
            return 0;
        return ((uint64_t)insn->immediate & bits_mask(insn->operands[0].bits)) + (branch->insn.mnemonic == inclusive);
    }
    return 0;
}

static void find_bound(const Trail *trail, Location location, uint32_t at, TableJump *jump) {
    Source index = source_of(trail, location, at);
    const Insn *definition = &trail->steps.at[index.at].insn;
    if (index.defined_there && index.location.kind == IN_REGISTER && definition->mnemonic == ZYDIS_MNEMONIC_AND &&
        definition->operands[1].kind == OPERAND_IMMEDIATE && (uint64_t)definition->immediate < LARGEST_TABLE)
        jump->most = (uint32_t)definition->immediate + 1;
    for (unsigned walked = 0; walked < GUARD_REACH && only_way_in(trail, at) != NO_STEP; walked++) {
        uint64_t count = values_let_through(trail, only_way_in(trail, at), at, index);
        if (count && count <= LARGEST_TABLE) {
            jump->most = (uint32_t)count;
            jump->compared = true;
            return;
        }
        at = only_way_in(trail, at);
    }
}

/* If the index of a table was itself read from a table of bytes, that one takes its place. */
static void see_through_bytes(Slicer *s, const Value *target, TableJump *jump) {
    const Image *image = s->trail->image;
    bool crossed_join = false;
    uint32_t at = target->index.kind == IN_REGISTER
                      ? first_definition(s->trail, target->index, target->at, &crossed_join)
                      : NO_STEP;
    if (at == NO_STEP || crossed_join) return;
    const Insn *reader = &s->trail->steps.at[at].insn;
    bool is_unsigned = reader->mnemonic == ZYDIS_MNEMONIC_MOVZX || reader->mnemonic == ZYDIS_MNEMONIC_MOV;
    if (!is_unsigned || reader->operands[1].kind != OPERAND_MEMORY || reader->operands[1].bits != 8) return;
    Value address = address_at(s, at, DEEPEST / 2);
    uint64_t table = address.constant & bits_mask(8 * image->word);
    if (address.scale != 1 || is_unknown(&address) || is_entry(&address) || !image_is_constant(image, table)) return;
    TableJump bytes = {table,
                       jump->bias,
                       1,
                       at,
                       .is_signed = jump->is_signed,
                       .second_table = jump->table,
                       .second_entry_size = jump->entry_size};
    find_bound(s->trail, address.index, address.at, &bytes);
    if (bytes.compared) *jump = bytes;
}

bool slice_table_jump(Trail *trail, uint32_t jump, unsigned attempt, TableJump *found) {
    Slicer s = {trail, attempt};
    Value target = operand_at(&s, jump, 0, DEEPEST);
    if (!is_entry(&target)) return false;
    *found = target.entry;
    found->bias = target.constant & bits_mask(8 * trail->image->word);
    if (found->merged || found->most) return true;
    find_bound(trail, target.index, target.at, found);
    if (!found->most && trail->image->platform == PLATFORM_WINDOWS) see_through_bytes(&s, &target, found);
    return true;
}

/* Code for Windows loads an import's address into a register once, and calls it many times. */
static uint64_t slot_in_register(Trail *trail, uint32_t step) {
    Location location = location_of(&trail->steps.at[step], 0);
    Definitions found =
        location.kind == IN_REGISTER ? find_definitions(trail, location, step, MOST_DEFINITIONS) : (Definitions){0};
    uint64_t slot = 0;
    for (unsigned i = 0; i < found.count; i++) {
        const Insn *load = &trail->steps.at[found.steps[i]].insn;
        uint64_t read = load->mnemonic == ZYDIS_MNEMONIC_MOV ? insn_fixed_operand(load, trail->image->word) : 0;
        if (!read || (slot && read != slot)) return 0;
        slot = read;
    }
    return slot;
}

uint64_t slice_target_slot(Trail *trail, uint32_t step) {
    const Image *image = trail->image;
    const Insn *insn = &trail->steps.at[step].insn;
    if (image->platform == PLATFORM_WINDOWS && image->word == 4 && insn->flow == FLOW_CALL &&
        insn->operands[0].kind == OPERAND_REGISTER)
        return slot_in_register(trail, step);
    if (insn->operands[0].kind != OPERAND_MEMORY || insn->index || insn->segment) return 0;
    uint64_t displacement = (uint64_t)insn->displacement & bits_mask(8 * image->word);
    if (!insn->base || insn->base == ZYDIS_REGISTER_RIP) return displacement;
    uint64_t slot = (uint32_t)(image->got + displacement);
    if (image->word != 4 || !image_reloc(image, slot)) return 0;
    Slicer s = {trail};
    Value base = value_before(&s, in_register(insn_register(insn->base)), step, DEEPEST / 2);
    return is_constant(&base) && (uint32_t)base.constant == image->got ? slot : 0;
}

/* Whether straight-line code leads from one step to the other with nothing that could write a slot through a pointer.
 */
static bool is_undisturbed(const Trail *trail, uint32_t from, uint32_t to) {
    for (unsigned walked = 0; walked < GUARD_REACH && (to = only_way_in(trail, to)) != NO_STEP; walked++) {
        const Step *step = &trail->steps.at[to];
        if (to == from) return true;
        if (step->insn.flow == FLOW_CALL || (stores(&step->insn) && location_of(step, 0).kind != IN_SLOT)) break;
    }
    return false;
}

static bool is_set(Trail *trail, Location location, uint32_t at, unsigned depth);

/* Whether the step defines a constant other than zero. */
static bool sets(Trail *trail, uint32_t at, unsigned depth) {
    const Step *step = &trail->steps.at[at];
    const Insn *insn = &step->insn;
    /* clang -Oz loads constants through the stack. */
    if (insn->mnemonic == ZYDIS_MNEMONIC_POP) return is_set(trail, in_slot(step->frame.top), at, depth);
    bool moves = insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operand_bits >= 32;
    if (!moves && insn->mnemonic != ZYDIS_MNEMONIC_PUSH) return false;
    unsigned source = moves ? 1 : 0;
    if (insn->operands[source].kind == OPERAND_IMMEDIATE) return (uint32_t)insn->immediate != 0;
    return is_set(trail, location_of(step, source), at, depth);
}

static bool is_set(Trail *trail, Location location, uint32_t at, unsigned depth) {
    if (!depth || (location.kind != IN_REGISTER && location.kind != IN_SLOT)) return false;
    Definitions found = find_definitions(trail, location, at, MOST_DEFINITIONS);
    bool is_variable = location.kind == IN_SLOT && !same_place(location.slot, trail->steps.at[at].frame.top);
    if (is_variable && (found.count != 1 || !is_undisturbed(trail, found.steps[0], at))) return false;
    for (unsigned i = 0; i < found.count && !found.partial; i++)
        if (!sets(trail, found.steps[i], depth - 1)) return false;
    return found.count && !found.partial;
}

bool slice_first_argument_is_set(Trail *trail, uint32_t call) {
    Location first = trail->image->word == 8 ? in_register(R_DI) : in_slot(trail->steps.at[call].frame.top);
    return is_set(trail, first, call, LONGEST_COPY_CHAIN);
}
