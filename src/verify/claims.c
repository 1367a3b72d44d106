#include "verify/claims.h"

#include "x86/lift.h"
#include "x86/registers.h"

enum { EIGHTBYTE = 8 };

typedef VEC(Slot) SlotVec;

unsigned claims_bytes(const Slot *slot) { return slot->bits / 8U; }

int32_t claims_stack_end(const Signature *signature, unsigned word) {
    int32_t end = 0;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const Slot *slot = &signature->params[i];
        if (slot->reg == ON_STACK) end = MAX(end, (int32_t)align_up(slot->offset + claims_bytes(slot), word));
    }
    return end;
}

bool claims_is_pair(const Claims *c, const Slot *slot) {
    return slot->kind == SLOT_INTEGER && slot->bits > 8 * c->places->word;
}

static bool is_x87(const Slot *slot) { return slot->reg >= R_ST0 && slot->reg < R_ST0 + 8; }

/* The size of its C type. */
static uint32_t size_of(const Abi *abi, const Slot *slot) {
    return slot->bits == 80 ? ctype_float(80, abi->word)->size : claims_bytes(slot);
}

static uint32_t alignment_of(const Abi *abi, const Slot *slot) {
    return abi->word == 8 || slot->bits > 80 ? size_of(abi, slot) : MIN(size_of(abi, slot), abi->word);
}

/* Where the platform's convention puts what a static function of the original took in registers of its own choice. */

typedef struct {
    uint32_t integers, vectors, stack;
} Taken;

static Spot place_param(const Abi *abi, Taken *taken, const Slot *slot) {
    enum { I386_VECTOR_REGISTERS = 3 };
    bool in_vector = slot->kind != SLOT_INTEGER && slot->bits != 80 && (abi->word == 8 || slot->bits > 80);
    if (slot->kind == SLOT_INTEGER && taken->integers < abi->integer_count)
        return (Spot){SPOT_REGISTER, abi->params[taken->integers++].reg};
    if (in_vector && taken->vectors < MAX(abi->vector_count, I386_VECTOR_REGISTERS))
        return (Spot){SPOT_REGISTER, (uint8_t)(R_XMM0 + taken->vectors++)};
    uint32_t offset = (uint32_t)align_up(taken->stack, MAX(alignment_of(abi, slot), abi->word));
    taken->stack = offset + size_of(abi, slot);
    return (Spot){SPOT_STACK, .offset = offset};
}

static Spot place_only_result(const Abi *abi, const Slot *slot) {
    bool is_stacked = slot->bits == 80 || (abi->word == 4 && slot->bits < 80);
    return (Spot){SPOT_REGISTER, slot->kind == SLOT_INTEGER ? R_AX : is_stacked ? R_ST0 : R_XMM0};
}

/* Several results are a struct. Gives whether it comes back in memory. */
static bool place_results(const Abi *abi, const Signature *signature, Spot *spots) {
    uint32_t size = 0;
    bool is_integer[2] = {false};
    for (uint32_t i = 0; i < signature->result_count; i++) {
        const Slot *slot = &signature->results[i];
        spots[i] = (Spot){SPOT_RESULT_MEMORY, .offset = (uint32_t)align_up(size, alignment_of(abi, slot))};
        size = spots[i].offset + size_of(abi, slot);
        is_integer[spots[i].offset >= EIGHTBYTE] |= slot->kind == SLOT_INTEGER;
    }
    if (signature->result_count == 1) spots[0] = place_only_result(abi, signature->results);
    if (signature->result_count < 2) return false;
    if (abi->word == 4 || size > 2 * EIGHTBYTE) return true;
    for (uint32_t i = 0; i < signature->result_count; i++) {
        bool is_high = spots[i].offset >= EIGHTBYTE, is_second = is_high && is_integer[0] == is_integer[1];
        ResultPlace place = (is_integer[is_high] ? RESULT_INTEGER : RESULT_FLOAT) + is_second;
        spots[i] = (Spot){SPOT_REGISTER, abi->results[place].reg, spots[i].offset % EIGHTBYTE};
    }
    return false;
}

static Spot spot_of(const Slot *slot) {
    return slot->reg == ON_STACK ? (Spot){SPOT_STACK, .offset = (uint32_t)slot->offset}
                                 : (Spot){SPOT_REGISTER, slot->reg};
}

/* Where other code can see a function, the C has to use the very places that the original did. */
static Claim claim_for(Arena *a, const Abi *abi, const Signature *signature, bool is_private) {
    Spot *params = NEW(a, Spot, signature->param_count), *results = NEW(a, Spot, signature->result_count);
    Claim claim = {signature, params, results};
    claim.exact_count = is_private ? UINT32_MAX : signature->prototype ? signature->named_count : 0;
    if (signature->pops && signature->prototype && signature->param_count)
        claim.struct_bytes = signature->prototype->uses[0].bytes;
    Taken taken = {0};
    for (uint32_t i = 0; i < signature->result_count; i++) results[i] = spot_of(&signature->results[i]);
    if (is_private) claim.returns_in_memory = place_results(abi, signature, results);
    if (claim.returns_in_memory) claim.result_pointer = place_param(abi, &taken, &abi->results[RESULT_INTEGER]);
    for (uint32_t i = 0, struct_end = 0; i < signature->param_count; i++) {
        const Slot *slot = &signature->params[i];
        if (slot->parts && slot->reg == ON_STACK) struct_end = i + slot->parts;
        params[i] = !is_private      ? spot_of(slot)
                    : i < struct_end ? (Spot){SPOT_STACK, .offset = taken.stack}
                                     : place_param(abi, &taken, slot);
        if (params[i].kind == SPOT_STACK) taken.stack = MAX(taken.stack, params[i].offset + size_of(abi, slot));
    }
    claim.stack_bytes = signature->variadic ? signature->rest_offset : (uint32_t)align_up(taken.stack, abi->word);
    return claim;
}

/* The original's signatures. */

/* The claimed slots keep their order and take their whole registers. Those of `all` that are in `allowed` follow. */
static SlotVec widen(Arena *a, const Abi *abi, const Slot *claimed, uint32_t count, const Slot *all, uint32_t all_count,
                     RegSet allowed) {
    SlotVec slots = {0};
    for (uint32_t i = 0; i < count; i++) {
        Slot slot = claimed[i];
        if (slot.reg != ON_STACK && !is_x87(&slot)) {
            allowed &= ~bit_at(slot.reg);
            if (slot.kind == SLOT_INTEGER && slot.bits > 8 * abi->word) allowed &= ~bit_at(R_DX);
            slot.bits = MAX(slot.bits, slot.reg < R_XMM0 ? 8 * abi->word : 128);
        }
        VEC_PUSH(a, &slots, slot);
    }
    for (uint32_t i = 0; i < all_count; i++)
        if (allowed >> all[i].reg & 1 && !is_x87(&all[i])) VEC_PUSH(a, &slots, all[i]);
    return slots;
}

static const Signature *with_all_results(Arena *a, Claims *c, const Signature *claimed, const FunctionFacts *callee) {
    const Abi *abi = c->abi;
    const Shape *shape = callee ? callee->shape : NULL;
    Signature *wide = (Signature *)COPY(a, claimed, 1);
    if (!claimed->prototype) {
        SlotVec results = widen(a, abi, claimed->results, claimed->result_count, abi->results, abi->result_count,
                                shape ? shape->clobbers : ~bit_at(R_CX));
        wide->results = results.at;
        wide->result_count = results.count;
    }
    VEC_PUSH(a, &c->claims, claim_for(a, abi, claimed, shape && !callee->visible));
    map_put(a, &c->claim_of, (uintptr_t)wide, c->claims.count);
    return wide;
}

static const Signature *with_all_params(Arena *a, const Abi *abi, const Signature *claimed) {
    /* A variadic function is told in AX how many vector registers to save. */
    SlotVec params = widen(a, abi, claimed->params, claimed->param_count, abi->params, abi->param_count,
                           claimed->variadic ? ~bit_at(R_AX) : UINT64_MAX);
    int32_t word = (int32_t)abi->word, end = claims_stack_end(claimed, abi->word);
    for (int32_t i = 0; !claimed->variadic && i < UNCLAIMED_STACK_WORDS; i++)
        VEC_PUSH(a, &params, (Slot){ON_STACK, SLOT_INTEGER, (uint16_t)(8 * word), end + i * word});
    Signature *wide = (Signature *)COPY(a, claimed, 1);
    wide->params = params.at;
    wide->param_count = params.count;
    return wide;
}

static Facts copy_facts(Arena *a, const Program *program) {
    Facts facts = program->facts;
    facts.functions.at = COPY(a, facts.functions.at, facts.functions.count);
    return facts;
}

static void widen_original(Arena *a, Claims *c) {
    c->facts[ORIGINAL] = copy_facts(a, c->places->programs[ORIGINAL]);
    VEC_EACH (function, &c->facts[ORIGINAL].functions) {
        if (function->signature) function->signature = with_all_results(a, c, function->signature, function);
        function->sites.at = COPY(a, function->sites.at, function->sites.count);
        VEC_EACH (site, &function->sites) site->signature = with_all_results(a, c, site->signature, NULL);
    }
}

/* The rebuilt program's signatures. */

static Slot *machine_slots(Arena *a, const Slot *slots, uint32_t count) {
    Slot *copy = NEW(a, Slot, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        copy[i] = slots[i];
        if (copy[i].kind == SLOT_VECTOR) copy[i].bits = 8 * sizeof(Value);
    }
    return copy;
}

static void describe_machine(Arena *a, Claims *c) {
    const Abi *abi = c->abi;

    /* On i386, the compiler's own helpers may take arguments in any of the private registers. */
    uint32_t count = abi->integer_count ? abi->integer_count + abi->vector_count : abi->param_count;
    Slot *params = machine_slots(a, abi->params, count);
    const Slot *results = machine_slots(a, abi->results, RESULT_PRIVATE);
    params[count] = (Slot){R_SP, SLOT_INTEGER, (uint16_t)(8 * abi->word)};
    /* Being variadic from offset 0 leaves all the stack arguments in memory. A call that may return twice does the same
     * for the frame, so nothing depends on guessing where its objects end. */
    c->machine_entry =
        (Signature){params, count, count, results, RESULT_PRIVATE, .variadic = true, .keeps_pushes = true};
    c->machine_call = (Signature){params, count + 1, count + 1, results, RESULT_PRIVATE, .returns_twice = true};
}

static void unlink_rebuilt(Arena *a, Claims *c) {
    const Program *rebuilt = c->places->programs[REBUILT];
    uint32_t site_count = 0;
    VEC_EACH (shape, &rebuilt->shapes) {
        uint32_t most = shape->blocks.count;
        VEC_EACH (block, &shape->blocks) most += block->size;
        site_count = MAX(site_count, most);
    }
    SiteFacts *sites = NEW(a, SiteFacts, site_count);
    for (uint32_t i = 0; i < site_count; i++) sites[i] = (SiteFacts){i, &c->machine_call};
    c->facts[REBUILT] = copy_facts(a, rebuilt);
    VEC_EACH (function, &c->facts[REBUILT].functions) {
        function->signature = &c->machine_call;
        function->sites.at = sites;
        function->sites.count = site_count;
    }
}

Claims *claims_open(Arena *a, const Places *places) {
    Claims *c = NEW(a, Claims, 1);
    c->places = places;
    c->abi = abi_of(PLATFORM_SYSTEM_V, places->word);
    widen_original(a, c);
    describe_machine(a, c);
    unlink_rebuilt(a, c);
    return c;
}

Func *claims_lift(const Claims *c, Arena *a, Side side, uint32_t function) {
    const Program *program = c->places->programs[side];
    if (side == ORIGINAL && program->failures[function].code)
        err_raise(program->failures[function].code, program->failures[function].what);
    FunctionFacts entry = c->facts[side].functions.at[function];
    entry.signature = side == REBUILT ? &c->machine_entry
                                      : with_all_params(a, c->abi, program->facts.functions.at[function].signature);
    FactReader reader = {&c->facts[side], a};
    SsaReport report;
    return lift_function(a, &program->image, &reader, &entry, &report);
}

const Claim *claims_of_function(const Claims *c, uint32_t function) {
    return &c->claims.at[map_get(&c->claim_of, (uintptr_t)c->facts[ORIGINAL].functions.at[function].signature) - 1];
}

const Claim *claims_of_call(const Claims *c, Arena *a, const Signature *signature) {
    uint32_t index = map_get(&c->claim_of, (uintptr_t)signature);
    if (index) return &c->claims.at[index - 1];
    Claim claim = claim_for(a, c->abi, signature, false);
    if (signature->prototype) claim.exact_count = UINT32_MAX; /* it comes from a format string */
    return COPY(a, &claim, 1);
}
