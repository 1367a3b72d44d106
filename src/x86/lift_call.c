/* A call reads the slots of its signature, and leaves its results in registers that are otherwise undefined. */
#include "facts/formats.h"
#include "facts/library.h"
#include "x86/lift_function.h"

enum { LARGEST_REACH = 1 << 28 };

static const FunctionFacts *callee_at(FunctionLifter *fl, Ref target) {
    return ir_op(fl->l.f, target) == OP_ADDR ? facts_function(fl->l.facts, ir_address(fl->l.f, target)) : NULL;
}

static bool is_named(const Prototype *prototype, const char *name) {
    return prototype && strcmp(prototype->name, name) == 0;
}

/* A translated message asks for the same arguments as the original. */
static Ref untranslated(const Func *f, Ref message) {
    if (ir_op(f, message) != OP_RESULT) return message;
    Ref call = ir_input(f, message, 0);
    uint32_t count, original = library_translated_argument(ir_call_of(f, call)->signature);
    return original ? ir_operands(f, call, &count)[original] : message;
}

static const char *constant_format(const FunctionLifter *fl, Ref address) {
    if (ir_op(fl->l.f, address) != OP_ADDR || !image_is_constant(fl->l.image, ir_address(fl->l.f, address)))
        return NULL;
    return image_format(fl->l.image, ir_address(fl->l.f, address));
}

static Ref peek_argument(FunctionLifter *fl, const Slot *slot, Ref arguments) {
    return slot->reg == ON_STACK
               ? ssa_peek(fl->l.ssa, ir_with(fl->l.f, OP_ADD, arguments, (uint64_t)slot->offset), fl->l.word)
               : lift_read_slot(fl, slot, arguments);
}

/* Linux's open reads a mode only if it may make a file, and its fcntl reads what the command asks for. */
static const Signature *from_command(FunctionLifter *fl, const FunctionFacts *callee, Ref arguments) {
    enum { MAY_CREATE = 0100 | 020000000, GET_DESCRIPTOR_FLAGS = 1, GET_FLAGS = 3, SET_FLAGS = 4 };
    const Prototype *prototype = callee->prototype;
    bool opens = is_named(prototype, "open") || is_named(prototype, "open64") || is_named(prototype, "openat") ||
                 is_named(prototype, "openat64");
    if (fl->abi->platform != PLATFORM_SYSTEM_V ||
        !(opens || is_named(prototype, "fcntl") || is_named(prototype, "fcntl64")))
        return NULL;
    Ref given = peek_argument(fl, &callee->signature->params[callee->signature->named_count - 1], arguments);
    if (!ir_is_const(fl->l.f, given)) return NULL;
    uint32_t command = (uint32_t)ir_value(fl->l.f, given);
    if (!opens && command > SET_FLAGS) return NULL;
    const CType *extra = ctype_integer(32, true, fl->l.word);
    bool has_extra = opens ? command & MAY_CREATE : command != GET_DESCRIPTOR_FLAGS && command != GET_FLAGS;
    return abi_signature(fl->l.f->arena, fl->abi, prototype, &extra, has_extra);
}

static const Signature *from_format(FunctionLifter *fl, const FunctionFacts *callee, Ref arguments) {
    const Prototype *prototype = callee->prototype;
    if (!prototype->format) return from_command(fl, callee, arguments);
    Ref given = peek_argument(fl, &callee->signature->params[prototype->format_index], arguments);
    const char *format = constant_format(fl, untranslated(fl->l.f, given));
    CTypeVec types = {0};
    if (!format || !format_arguments(fl->l.f->arena, prototype->format, format, fl->abi->platform, fl->l.word, &types))
        return NULL;
    return abi_signature(fl->l.f->arena, fl->abi, prototype, types.at, types.count);
}

static void note_formats(FunctionLifter *fl, const Signature *probe, Ref arguments) {
    for (Slot *slot = (Slot *)probe->params; slot < probe->params + probe->param_count; slot++) {
        if ((slot->reg == ON_STACK) != !fl->abi->integer_count || slot->kind != SLOT_INTEGER) continue;
        const char *text = constant_format(fl, untranslated(fl->l.f, peek_argument(fl, slot, arguments)));
        if (text)
            slot->format_arguments = (uint8_t)(1 + MIN(format_most_words(text, fl->l.word), MOST_REGISTER_PARAMS));
    }
}

static const Signature *choose_signature(FunctionLifter *fl, const FunctionFacts *callee, Ref target, Ref arguments,
                                         Call call) {
    const Signature *declared = callee ? callee->signature : NULL;
    if (declared && declared->variadic && callee->prototype) {
        const Signature *exact = from_format(fl, callee, arguments);
        if (exact) return exact;
    }
    if (declared && !declared->variadic) return declared;
    const Signature *linked = facts_site(fl->function, call.site);
    if (linked) return linked;
    const Signature *probe = lift_probe(fl, callee, target, arguments, call.is_tail);
    if (fl->abi->platform == PLATFORM_SYSTEM_V && (probe->variadic || fl->l.word == 4 || (callee && callee->shape)))
        note_formats(fl, probe, arguments);
    return probe;
}

static void clobber(FunctionLifter *fl, RegSet registers) {
    ssa_clear(fl->l.ssa, registers);
    for (unsigned i = 0; fl->uses_ymm && i < R_ST0 - R_XMM0; i++)
        if (registers >> (R_XMM0 + i) & 1) ssa_set(fl->l.ssa, R_YMM_HIGH0 + i, 0);
}

/* The argument of __tls_get_addr is a pair of GOT words, whose relocations say which variable it finds. */
static Ref thread_variable(FunctionLifter *fl, const FunctionFacts *callee) {
    const Image *image = fl->l.image;
    const Import *import = callee->shape ? NULL : image_import(image, callee->address);
    if (!import || import->name[0] != '_' || strcmp(import->name + strspn(import->name, "_"), "tls_get_addr") != 0)
        return 0;
    Ref pair = ssa_get(fl->l.ssa, fl->l.word == 8 ? R_DI : R_AX);
    if (ir_op(fl->l.f, pair) != OP_ADDR) return 0;
    uint64_t place = ir_address(fl->l.f, pair), offset = 0;
    const Reloc *module = image_reloc(image, place), *within = image_reloc(image, place + fl->l.word);
    if (!module || module->kind != RELOC_TLS_MODULE) return 0;
    if (within && within->target) return ir_addr(fl->l.f, within->target, (int32_t)within->addend);
    if (!within) image_read(image, place + fl->l.word, fl->l.word, &offset);
    return ir_leaf(fl->l.f, OP_TLS, 8 * fl->l.word, (uint32_t)(within ? (uint64_t)within->addend : offset));
}

/* Calls that only compute an address, which C names directly. */
static bool lift_address_call(FunctionLifter *fl, const FunctionFacts *callee) {
    Lifter *l = &fl->l;
    if (callee->shape && callee->shape->role == ROLE_PC_THUNK) {
        Ref pc = ir_addr(l->f, l->insn->address + l->insn->length, 0);
        ssa_set(l->ssa, trailing_zeros(callee->shape->clobbers), pc);
        return true;
    }
    Ref variable = thread_variable(fl, callee);
    if (!variable) return false;
    clobber(fl, fl->abi->caller_saved);
    ssa_set(l->ssa, R_AX, variable);
    return true;
}

static Ref resolve_ifunc(FunctionLifter *fl, const FunctionFacts *resolver) {
    Signature *signature = NEW(fl->l.f->arena, Signature, 1);
    *signature = (Signature){.results = &fl->abi->results[RESULT_INTEGER], .result_count = 1};
    Ref call = ssa_call(fl->l.ssa, (Call){signature}, ir_addr(fl->l.f, resolver->address, 0), NULL, 0);
    return ir_result(fl->l.f, 8 * fl->l.word, call, 0);
}

static void evaluate_unseen(const Intrinsic *self, const Value *arguments, Value *results) {
    (void)self;
    results[0] = arguments[0];
}

/* A compiler that finds out the target matches arguments by position and not by register. That goes wrong only where
 * the call passes both kinds, and more integers than the target declares. */
static Ref hide_target(FunctionLifter *fl, const Signature *signature, Ref target) {
    static const char definition[] = "static inline void *unseen(void *p) { __asm__(\"\" : \"+r\"(p)); return p; }\n";
    static const IntrinsicOperand pointer = {64, "void *"};
    static const Intrinsic unseen = {
        "unseen",         definition,        .params = &pointer,         .results = &pointer,
        .param_count = 1, .result_count = 1, .evaluate = evaluate_unseen};
    bool has_integers = false, has_others = false;
    for (const Slot *slot = signature->params; slot < signature->params + signature->param_count; slot++) {
        has_integers |= slot->kind == SLOT_INTEGER;
        has_others |= slot->kind != SLOT_INTEGER;
    }
    if (!has_integers || !has_others || signature->is_probe || fl->l.word != 8) return target;
    return ir_result(fl->l.f, 64, ssa_intrinsic(fl->l.ssa, &unseen, &target), 0);
}

static void emit_call(FunctionLifter *fl, const FunctionFacts *callee, Ref target, bool is_tail) {
    Lifter *l = &fl->l;
    Func *f = l->f;
    Ref stack = ssa_get(l->ssa, R_SP), arguments = is_tail ? ir_with(f, OP_ADD, stack, l->word) : stack;
    Call call = {.is_tail = is_tail, .site = is_tail || !l->insn->length ? fl->insns.count + fl->block : fl->at};
    call.site += ssa_copy(fl->l.ssa) * (fl->insns.count + fl->shape->blocks.count);
    const Signature *signature = call.signature = choose_signature(fl, callee, target, arguments, call);
    Ref *values = arena_reserve(f->arena, signature->param_count, sizeof(Ref));
    for (uint32_t i = 0; i < signature->param_count; i++)
        values[i] = lift_read_slot(fl, &signature->params[i], arguments);
    /* Given a frame, longjmp unwinds to it, and the frames of the C are not the original's. */
    if (signature->returns_twice && fl->abi->home && signature->param_count == 2) values[1] = ir_const(f, 64, 0);
    fl->copied.size = 0;
    if (is_named(signature->prototype, "memcpy") && !signature->is_probe && ir_is_const(f, values[2]))
        lift_note_copy(fl, values[0], values[2], 1);
    f->returns_twice |= signature->returns_twice;
    if (!callee) target = hide_target(fl, signature, target);
    Ref node = ssa_call(l->ssa, call, target, values, signature->param_count);

    const Shape *shape = callee ? callee->shape : NULL;
    clobber(fl, shape ? shape->clobbers & fl->abi->caller_saved : fl->abi->caller_saved);
    ssa_set(l->ssa, R_X87_STATUS, 0);
    for (uint32_t i = 0; i < signature->result_count; i++) {
        const Slot *slot = &signature->results[i];
        lift_write_slot(fl, slot, ir_result(f, slot->bits, node, i));
        /* A result may be meant for our own caller, but was not set for the next callee. */
        ssa_mark_doubtful(l->ssa, bit_at(slot->reg));
    }
    if (is_tail) return;
    fl->has_called = true;
    if (fl->abi->home) lift_forget_outgoing(fl, stack);
    uint32_t pops = shape                         ? shape->pops
                    : callee && callee->prototype ? callee->prototype->pops
                                                  : map_get(&fl->shape->site_pops, l->insn->address);
    if (!pops) return;
    ssa_forget(l->ssa, stack, pops);
    ssa_set(l->ssa, R_SP, ir_with(f, OP_ADD, stack, pops));
}

void lift_call(FunctionLifter *fl, Ref target, bool is_tail) {
    if ((fl->abi->platform == PLATFORM_WINDOWS && lift_helper_call(fl, callee_at(fl, target), &target, is_tail)) ||
        (fl->l.word == 4 && lift_division_call(fl, callee_at(fl, target), is_tail))) {
        if (is_tail) lift_return(fl);
        return;
    }
    const FunctionFacts *callee = callee_at(fl, target);
    if (callee && callee->is_resolver && ir_address(fl->l.f, target) != callee->address) {
        target = resolve_ifunc(fl, callee);
        callee = NULL;
    }
    if (callee && !is_tail && lift_address_call(fl, callee)) return;
    emit_call(fl, callee, callee ? ir_addr(fl->l.f, callee->address, 0) : target, is_tail);
    bool stops =
        callee && (callee->shape ? !callee->shape->returns : callee->prototype && callee->prototype->no_return);
    if (is_tail && !stops) lift_return(fl);
}

static ArgumentReach counted_reach(const Func *f, Ref count, unsigned item_size, bool returned) {
    if (!ir_is_const(f, count) || ir_value(f, count) >= LARGEST_REACH / item_size) return (ArgumentReach){0};
    return (ArgumentReach){true, 0, (int32_t)(ir_value(f, count) * item_size), returned};
}

ArgumentReach lift_reach(void *context, Ref call, uint32_t index) {
    const Func *f = ((const FunctionLifter *)context)->l.f;
    const Signature *signature = ir_call_of(f, call)->signature;
    uint32_t count;
    const Ref *operands = ir_operands(f, call, &count);
    if (!signature) {
        const Intrinsic *intrinsic = ir_call_of(f, call)->intrinsic;
        bool is_counted = intrinsic->item_size && strchr(intrinsic->params[index].type, '*');
        return is_counted ? counted_reach(f, operands[count - 1], intrinsic->item_size, false) : (ArgumentReach){0};
    }
    Reach reach = signature->params[index].reach;
    const Prototype *prototype = signature->is_probe ? NULL : signature->prototype;
    PointerUse use = prototype && index < prototype->type->count ? prototype->uses[index] : (PointerUse){0};
    bool let_go = !use.kept || use.only_returned;
    if (use.bytes && let_go) return (ArgumentReach){true, 0, (int32_t)use.bytes, use.kept};
    if (use.length_in && let_go) return counted_reach(f, operands[use.length_in], 1, use.kept);
    return (ArgumentReach){reach.bounded, reach.low, reach.high};
}
