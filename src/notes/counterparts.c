/* Functions pair as the diff says, instructions by what surrounds them, and data by its name or by what refers to it.
 */
#include "notes/counterparts.h"

#include "facts/data.h"
#include "notes/directory.h"
#include "x86/insn.h"

enum { SMALL_NUMBER = 4096, WIDEST_CONTEXT = 4, MOST_WITNESSES = 16, DEEPEST_POINTERS = 3 };

typedef struct {
    uint64_t address, hash;
} Instruction;

typedef VEC(Instruction) InstructionVec;

typedef struct {
    uint64_t address, end;
    uint32_t function;
} Stretch;

struct Counterparts {
    Arena *arena;
    const Program *old, *new;
    const uint32_t *partners;
    VEC(Stretch) code;                 /* of the old program, sorted */
    InstructionVec *listings[2];       /* for each shape, once it is needed */
    ReferenceVec by_target, by_source; /* the old program's, and the new one's */
    Directory names;                   /* of the new one */
};

static int by_address(const void *x, const void *y) { return COMPARE(*(const uint64_t *)x, *(const uint64_t *)y); }

static int compare_stretches(const void *x, const void *y) {
    int order = by_address(x, y);
    return order ? order : COMPARE(((const Stretch *)x)->function, ((const Stretch *)y)->function);
}

static int compare_targets(const void *left, const void *right) {
    const Reference *x = left, *y = right;
    return x->to != y->to ? COMPARE(x->to, y->to) : COMPARE(x->from, y->from);
}

Counterparts *counterparts_open(Arena *a, Program *old, Program *new, const uint32_t *partners) {
    Counterparts *c = NEW(a, Counterparts, 1);
    *c = (Counterparts){
        a,
        old,
        new,
        partners,
        .listings = {NEW(a, InstructionVec, old->shapes.count), NEW(a, InstructionVec, new->shapes.count)},
        references_find(old),
        references_find(new)};
    VEC_SORT(&c->by_target, compare_targets);
    for (uint32_t i = 0; i < old->shapes.count; i++)
        VEC_EACH (block, &old->shapes.at[i].blocks)
            if (block->size) VEC_PUSH(a, &c->code, (Stretch){block->address, block->address + block->size, i});
    VEC_SORT(&c->code, compare_stretches);
    c->names = directory_of(a, &new->image);
    return c;
}

static uint64_t small(int64_t number) { return number > -SMALL_NUMBER && number < SMALL_NUMBER ? (uint64_t)number : 0; }

static uint64_t hash_of(const Insn *insn) {
    uint64_t hash = hash_mix(insn->mnemonic + ((uint64_t)insn->base << 16) + ((uint64_t)insn->index << 32));
    for (unsigned i = 0; i < insn->operand_count; i++)
        hash = hash_mix(hash + insn->operands[i].kind + ((uint64_t)insn->operands[i].reg << 8));
    if (insn->flow == FLOW_NEXT) hash = hash_mix(hash + small(insn->immediate));
    return insn->base == ZYDIS_REGISTER_RIP ? hash : hash_mix(hash + small(insn->displacement));
}

static const InstructionVec *listing_of(Counterparts *c, bool is_new, uint32_t function) {
    const Program *p = is_new ? c->new : c->old;
    InstructionVec *listing = &c->listings[is_new][function];
    if (listing->count) return listing;
    VEC_EACH (block, &p->shapes.at[function].blocks) {
        size_t available;
        const uint8_t *code = image_bytes(&p->image, block->address, &available);
        Insn insn;
        for (uint32_t at = 0; at < MIN(block->size, available); at += insn.length) {
            if (!insn_decode(p->image.word, code + at, available - at, block->address + at, &insn)) break;
            VEC_PUSH(c->arena, listing, (Instruction){insn.address, hash_of(&insn)});
        }
    }
    VEC_SORT(listing, by_address);
    return listing;
}

static bool agree(const InstructionVec *x, int64_t i, const InstructionVec *y, int64_t k, int64_t from, int64_t to) {
    for (int64_t d = from; d <= to; d++) {
        bool in_x = i + d >= 0 && i + d < x->count, in_y = k + d >= 0 && k + d < y->count;
        if (in_x != in_y || (in_x && x->at[i + d].hash != y->at[k + d].hash)) return false;
    }
    return true;
}

/* How many places in `y` agree with `x` around i; *found is the last. */
static uint32_t count_likes(const InstructionVec *x, uint32_t i, const InstructionVec *y, int64_t reach,
                            uint32_t *found) {
    uint32_t count = 0;
    for (uint32_t k = 0; k < y->count; k++) {
        if (!agree(x, i, y, k, -reach, reach)) continue;
        *found = k;
        count++;
    }
    return count;
}

static uint64_t instruction_for(Counterparts *c, uint32_t function, uint64_t address) {
    const InstructionVec *x = listing_of(c, false, function), *y = listing_of(c, true, c->partners[function] - 1);
    uint32_t i = FIRST_AT_LEAST(x, address, address), found = 0;
    if (i == x->count || x->at[i].address != address) return 0;
    if (i < y->count && agree(x, i, y, i, -(int64_t)i, 0)) return y->at[i].address;
    int64_t from_end = (int64_t)y->count - (x->count - i);
    if (from_end >= 0 && agree(x, i, y, from_end, 0, x->count - i - 1)) return y->at[from_end].address;
    for (int64_t reach = WIDEST_CONTEXT; reach >= 0; reach--)
        if (count_likes(x, i, x, reach, &found) == 1 && count_likes(x, i, y, reach, &found) == 1)
            return y->at[found].address;
    return 0;
}

static uint64_t code_for(Counterparts *c, uint64_t address, const char **why_not) {
    uint32_t function = FIRST_AT_LEAST(&c->old->shapes, address, address);
    bool is_start = function < c->old->shapes.count && c->old->shapes.at[function].address == address;
    uint32_t after = FIRST_AT_LEAST(&c->code, address, address + 1);
    *why_not = "it is in no function";
    if (!is_start && (!after || address >= c->code.at[after - 1].end)) return 0;
    if (!is_start) function = c->code.at[after - 1].function;
    *why_not = "its function has no sure counterpart";
    if (!c->partners[function]) return 0;
    *why_not = "that instruction has changed";
    return is_start ? c->new->shapes.at[c->partners[function] - 1].address : instruction_for(c, function, address);
}

static uint64_t by_name(const Counterparts *c, uint64_t address) {
    const Import *import = image_import(&c->old->image, address);
    const Symbol *symbol = image_symbol(&c->old->image, address);
    return import || symbol ? directory_find(&c->names, &c->new->image, import ? import->name : symbol->name) : 0;
}

static uint64_t find(Counterparts *c, uint64_t address, unsigned depth, const char **why_not);

/* Everything that refers to it, and can be followed, must lead to the same place. */
static uint64_t by_references(Counterparts *c, uint64_t address, unsigned depth) {
    uint64_t found = 0;
    uint32_t first = FIRST_AT_LEAST(&c->by_target, to, address);
    for (uint32_t i = first; i < MIN(c->by_target.count, first + MOST_WITNESSES) && c->by_target.at[i].to == address;
         i++) {
        const Reference *old = &c->by_target.at[i];
        if (!old->function && (found || depth == DEEPEST_POINTERS)) break;
        uint64_t from = find(c, old->from, depth + 1, &(const char *){NULL});
        uint32_t k = FIRST_AT_LEAST(&c->by_source, from, from);
        while (k < c->by_source.count && c->by_source.at[k].from == from && c->by_source.at[k].kind != old->kind) k++;
        if (k == c->by_source.count || c->by_source.at[k].from != from) continue;
        if (found && found != c->by_source.at[k].to) return 0;
        found = c->by_source.at[k].to;
    }
    return found;
}

static uint64_t find(Counterparts *c, uint64_t address, unsigned depth, const char **why_not) {
    const Section *section = image_section(&c->old->image, address);
    uint32_t function = map_get(&c->old->facts.function_index, address);
    if (section && section->role == SECTION_STUBS && function)
        address = c->old->facts.functions.at[function - 1].address;
    uint64_t found = by_name(c, address);
    if (found) return found;
    if (section && section->role == SECTION_CODE) return code_for(c, address, why_not);
    *why_not = "nothing that refers to it has a sure counterpart";
    found = by_references(c, address, depth);
    const DataPiece *piece = found ? NULL : data_tile(c->old->facts.data, address);
    if (!piece || piece->place == address) return found;
    uint64_t start = find(c, piece->place, depth, why_not);
    const DataPiece *other = start ? data_tile(c->new->facts.data, start) : NULL;
    return other && other->datum.size == piece->datum.size ? start + (address - piece->place) : 0;
}

uint64_t counterpart_of(Counterparts *c, uint64_t address, const char **why_not) {
    return find(c, address, 0, why_not);
}
