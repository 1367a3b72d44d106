/* Decodes a function's blocks once and feeds them to the SSA walk. Source block 0 sets up the entry state, and block
 * i + 1 is block i of the shape. */
#include "x86/lift.h"

#include "x86/forms.h"
#include "x86/lift_function.h"

enum { NODES_PER_INSTRUCTION = 3, NODES_AT_ENTRY = 64 }; /* as a rule */

static void decode_blocks(FunctionLifter *fl) {
    Arena *a = arena_aside(fl->l.f->arena);
    const Shape *shape = fl->shape;
    size_t bytes = 0;
    VEC_EACH (block, &shape->blocks) {
        bytes += block->size;
        forms_expect(fl->l.image, block->address, block->size);
    }
    VEC_RESERVE(a, &fl->insns, bytes / 3);
    fl->ranges = NEW(a, InsnRange, shape->blocks.count);
    for (uint32_t b = 0; b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        size_t available = 0;
        const uint8_t *code = block->size ? image_bytes(fl->l.image, block->address, &available) : NULL;
        fl->ranges[b].first = fl->insns.count;
        for (uint32_t done = 0; done < block->size;) {
            VEC_RESERVE(a, &fl->insns, 1);
            Insn *insn = &fl->insns.at[fl->insns.count++];
            REQUIRE(done < available &&
                    forms_decode(fl->l.image, code + done, available - done, block->address + done, insn));
            done += insn->length;
            fl->l.has_zmm |= lift_names_zmm(insn);
            fl->uses_ymm |= insn->prefixes & (HAS_VEX | HAS_EVEX) &&
                            (insn->operands[0].bits == 256 || insn->operands[1].bits == 256);
        }
        fl->ranges[b].end = fl->insns.count;
        if (block->size || !fl->ranges[b].origin)
            fl->ranges[b].origin =
                (Origin)((block->size || block->unwinding ? block->address : shape->address) - fl->l.f->base);
        if (block->end == END_SWITCH && block->table) map_put(a, &fl->table_readers, block->table_reader, 1);
    }
}

static uint32_t source_count(const FunctionLifter *fl) { return 1 + fl->shape->blocks.count + fl->dispatchers.count; }

static U32Vec *source_graph(FunctionLifter *fl) {
    Arena *a = arena_aside(fl->l.f->arena);
    const Shape *shape = fl->shape;
    U32Vec *successors = NEW(a, U32Vec, source_count(fl));
    uint32_t *targets = NEW(a, uint32_t, shape->edges.count);
    VEC_PUSH(a, &successors[0], 1);
    for (uint32_t b = 0; b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        successors[b + 1] = (U32Vec){targets + block->first_edge, block->edge_count};
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t target = targets[block->first_edge + i] = lift_edge(fl, block, i);
            /* An empty block stands for the jump that leads to it. */
            if (block->size && !shape->blocks.at[target - 1].size && !shape->blocks.at[target - 1].unwinding)
                fl->ranges[target - 1].origin = (Origin)(fl->insns.at[fl->ranges[b].end - 1].address - fl->l.f->base);
        }
        uint32_t *dispatcher = &fl->ranges[b].dispatcher;
        if (!*dispatcher) continue;
        successors[*dispatcher] = successors[b + 1];
        successors[b + 1] = (U32Vec){dispatcher, 1};
    }
    return successors;
}

static void find_live_conditions(FunctionLifter *fl) {
    uint32_t count = fl->shape->blocks.count;
    Conditions *entering = NEW(fl->l.f->arena, Conditions, count), *leaving = NEW(fl->l.f->arena, Conditions, count);
    fl->live_after = NEW(fl->l.f->arena, Conditions, fl->insns.count);
    for (bool first = true, changed = true; changed; first = false) {
        changed = false;
        for (uint32_t b = count; b--;) {
            const CodeBlock *block = &fl->shape->blocks.at[b];
            Conditions live = 0;
            for (uint32_t i = 0; i < block->edge_count; i++) live |= entering[lift_edge(fl, block, i) - 1];
            if (!first && live == leaving[b]) continue;
            leaving[b] = live;
            for (uint32_t i = fl->ranges[b].end; i-- > fl->ranges[b].first;) {
                fl->live_after[i] = live;
                live = lift_conditions_before(&fl->insns.at[i], live);
            }
            changed |= live != entering[b];
            entering[b] = live;
        }
    }
}

static const uint64_t *written_registers(const FunctionLifter *fl) {
    uint64_t *writes = NEW(fl->l.f->arena, uint64_t, source_count(fl));
    for (uint32_t b = 0; b < fl->shape->blocks.count; b++)
        for (uint32_t i = fl->ranges[b].first; i < fl->ranges[b].end; i++) writes[b + 1] |= fl->insns.at[i].writes;
    return writes;
}

static void lift_plain(Lifter *l) {
    if (!lift_integer(l) && !lift_vector(l) && !lift_x87(l)) lift_unknown(l);
}

enum { SELECTOR_BITS = 16 }; /* that follow the offset in a far pointer */

static Ref destination(FunctionLifter *fl) {
    const Insn *insn = fl->l.insn;
    if (insn->operands[0].kind == OPERAND_IMMEDIATE) return ir_addr(fl->l.f, (uint64_t)insn->immediate, 0);
    unsigned bits = insn->operands[0].bits;
    if (insn->operands[0].kind != OPERAND_MEMORY || is_power_of_two(bits))
        return ir_resize(fl->l.f, 8 * fl->l.word, lift_read(&fl->l, 0));
    ssa_warn(fl->l.ssa, WARN_UNCERTAIN, "this also changes the code segment, which C cannot say");
    return ir_resize(fl->l.f, 8 * fl->l.word, lift_load(&fl->l, bits - SELECTOR_BITS, lift_address(&fl->l)));
}

static bool names_stack_pointer(const Insn *insn) {
    for (unsigned i = 0; i < MIN(insn->operand_count, 2); i++)
        if (insn->operands[i].kind == OPERAND_REGISTER && insn_register(insn->operands[i].reg) == R_SP) return true;
    return insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn_register(insn->base) == R_SP;
}

/* Whether discovery found that the call goes on at its target, and not after itself. */
static bool is_false_call(const FunctionLifter *fl, const Insn *call) {
    const CodeBlock *block = &fl->shape->blocks.at[fl->block];
    uint64_t next = call->address + call->length;
    if (block->end != END_JUMP || block->is_guarded || block->address + block->size != next) return false;
    uint64_t successor = fl->shape->blocks.at[fl->shape->edges.at[block->first_edge]].address;
    return call->operands[0].kind == OPERAND_IMMEDIATE && successor == (uint64_t)call->immediate && successor != next;
}

static void lift_instruction(FunctionLifter *fl) {
    Lifter *l = &fl->l;
    const Insn *insn = l->insn = &fl->insns.at[fl->at];
    uint64_t next = insn->address + insn->length;
    l->live = fl->live_after[fl->at];
    ssa_at(l->ssa, (Origin)(insn->address - l->f->base));
    if (map_get(&fl->table_readers, insn->address)) ssa_set(l->ssa, R_TABLE_ENTRY, lift_address(l));
    if (insn->prefixes & HAS_REP &&
        (insn->mnemonic == ZYDIS_MNEMONIC_MOVSB || insn->mnemonic == ZYDIS_MNEMONIC_MOVSD ||
         insn->mnemonic == ZYDIS_MNEMONIC_MOVSQ) &&
        !insn->operand_count)
        lift_note_copy(fl, ssa_get(l->ssa, R_DI), ssa_get(l->ssa, R_CX),
                       insn->mnemonic == ZYDIS_MNEMONIC_MOVSB ? 1 : insn->operand_bits / 8U);
    if (insn->flow == FLOW_NEXT) {
        if (fl->abi->platform == PLATFORM_WINDOWS && lift_cookie(fl)) return;
        if (fl->abi->callee_may_pop && lift_room_for_local(fl)) return;
        if (fl->abi->home && lift_skips_variadic_spill(fl)) return;
        if (fl->probing) lift_note_source(fl);
        if (names_stack_pointer(insn)) {
            lift_note_saved_stack(fl);
            lift_with_stack_pointer(fl, lift_plain);
        } else {
            lift_plain(l);
        }
        if (l->assigns_stack) lift_allocate_early(fl);
        if (fl->probing) lift_note_leftovers(fl);
    } else if (insn->flow == FLOW_RETURN && fl->shape->blocks.at[fl->block].end == END_JUMP) {
        lift_pop(l, 8 * l->word);
    } else if (insn->mnemonic == ZYDIS_MNEMONIC_INT3) {
        static const Intrinsic breakpoint = {"int3", .assembly = "int3", .has_effects = true};
        ssa_intrinsic(l->ssa, &breakpoint, NULL);
    } else if (insn->flow == FLOW_CALL) {
        bool takes_pc = insn->operands[0].kind == OPERAND_IMMEDIATE && (uint64_t)insn->immediate == next &&
                        !facts_function(l->facts, next);
        if (takes_pc || is_false_call(fl, insn))
            lift_push(l, fl->pc = ir_addr(l->f, next, 0));
        else
            lift_call(fl, destination(fl), false);
    }
}

static void lift_trap(Lifter *l, ZydisMnemonic mnemonic) {
    static const Intrinsic trap = {"__builtin_trap", .has_effects = true, .no_return = true};
    static const Intrinsic halt = {"hlt", .assembly = "hlt", .has_effects = true};

    if (mnemonic == ZYDIS_MNEMONIC_HLT) ssa_intrinsic(l->ssa, &halt, NULL);

    ssa_intrinsic(l->ssa, &trap, NULL);
}

static void lift_branch(FunctionLifter *fl, const CodeBlock *block, Flow flow) {
    Lifter *l = &fl->l;
    if (lift_is_stack_check(fl, block)) {
        ssa_jump(l->ssa, lift_edge(fl, block, 1));
        return;
    }
    Ref condition = !block->is_guarded  ? lift_branch_condition(l)
                    : flow == FLOW_CALL ? lift_call_threw(fl)
                                        : lift_try_faults(fl);
    /* What was set before the canary is checked is still meant for the caller. */
    if (l->canary_reader && ir_is_const(l->f, condition))
        ssa_jump(l->ssa, lift_edge(fl, block, ir_is(l->f, condition, 0)));
    else
        ssa_branch(l->ssa, condition, lift_edge(fl, block, 0), lift_edge(fl, block, 1));
}

static void lift_exit(FunctionLifter *fl, const CodeBlock *block) {
    Lifter *l = &fl->l;
    Flow flow = block->size ? l->insn->flow : FLOW_NEXT;
    if (flow == FLOW_JUMP && block->end != END_JUMP && lift_nonlocal_jump(fl)) return;
    switch (block->end) {
    case END_JUMP: ssa_jump(l->ssa, lift_edge(fl, block, 0)); break;
    case END_BRANCH: lift_branch(fl, block, flow); break;
    case END_SWITCH: lift_switch(fl, block); break;
    case END_RETURN: lift_return(fl); break;
    case END_TAIL_CALL: lift_call(fl, block->size ? destination(fl) : ir_addr(l->f, block->address, 0), true); break;
    case END_STOP:
        if (flow == FLOW_STOP) lift_trap(l, l->insn->mnemonic);
        break;
    case END_UNRESOLVED:
        if (flow == FLOW_JUMP) {
            ssa_warn(l->ssa, WARN_UNRESOLVED_JUMP, "the targets of this jump are unknown; it is shown as a call")
                ->remedy = REMEDY_JUMP;
            lift_call(fl, destination(fl), true);
        } else {
            ssa_warn(l->ssa, WARN_UNRESOLVED_JUMP, "the code runs into bytes that are no instruction")->remedy =
                flow == FLOW_CALL ? REMEDY_NO_RETURN : REMEDY_ACCEPT;
            lift_trap(l, ZYDIS_MNEMONIC_UD2);
        }
    }
}

static void lift_block(void *context, Ssa *s, uint32_t source_block) {
    FunctionLifter *fl = context;
    fl->l.ssa = s;
    if (!source_block) {
        ssa_at(s, (Origin)(fl->shape->address - fl->l.f->base));
        lift_entry(fl);
        ssa_jump(s, 1);
        return;
    }
    if (source_block > fl->shape->blocks.count) {
        lift_dispatcher(fl, source_block - fl->shape->blocks.count - 1);
        return;
    }
    fl->block = source_block - 1;
    fl->copied.size = 0;
    fl->l.canary_reader = NULL;
    const InsnRange *range = &fl->ranges[fl->block];
    ssa_at(s, range->origin);
    if (fl->shape->blocks.at[fl->block].unwinding) {
        lift_unwinding(fl, &fl->shape->blocks.at[fl->block]);
        return;
    }
    if (fl->shape->blocks.at[fl->block].is_pad) lift_enter_pad(fl);
    if (lift_skip_probe_loop(fl)) return;
    for (fl->at = range->first; fl->at < range->end; fl->at++) {
        lift_instruction(fl);
        const Insn *insn = &fl->insns.at[fl->at];
        if (fl->function->whereabouts.count && (insn->flow == FLOW_NEXT || fl->at + 1 < range->end))
            ssa_label_from(s, (Origin)(insn->address + insn->length - fl->l.f->base));
    }
    lift_exit(fl, &fl->shape->blocks.at[fl->block]);
    /* A condition that nothing reads would get a phi at each join, and send each loop round again. */
    if (range->first < range->end)
        ssa_clear(s, (ALL_CONDITIONS & ~(uint64_t)fl->live_after[range->end - 1]) << R_IF_OVERFLOW);
}

static Ref stack_argument(void *context, uint32_t index) {
    FunctionLifter *fl = context;
    uint32_t home_words = fl->abi->home / fl->l.word;
    if (index < home_words) return ir_undef(fl->l.f, 8 * fl->l.word);
    return ir_leaf(fl->l.f, OP_PARAM, 8 * fl->l.word, fl->abi->param_count + index - home_words);
}

Func *lift_function(Arena *a, const Image *image, FactReader *facts, const FunctionFacts *function, SsaReport *report) {
    image = image_seen_from(a, image, function->address);
    Func *f = ir_new(a, image->word, image->base, function->address);
    f->signature = function->signature;
    FunctionLifter fl = {{f, NULL, image, facts, image->word},
                         abi_of(image->platform, image->word),
                         function,
                         function->shape,
                         .probing = !function->signature};
    decode_blocks(&fl);
    ir_expect(f, NODES_PER_INSTRUCTION * fl.insns.count + NODES_AT_ENTRY);
    lift_find_dispatchers(&fl);
    find_live_conditions(&fl);
    lift_survey_stack(&fl);
    SsaSource source = {&fl,
                        source_count(&fl),
                        source_graph(&fl),
                        written_registers(&fl),
                        fl.l.has_zmm ? R_COUNT_WITH_ZMM : R_COUNT,
                        lift_register_bits(image->word),
                        R_SP,
                        lift_block,
                        lift_is_bookkeeping,
                        lift_reach,
                        fl.probing ? stack_argument : NULL,
                        fl.probing || f->signature->variadic ? 0 : (int32_t)fl.abi->home,
                        !fl.probing && f->signature->keeps_pushes};
    source.route = function->route;
    if (!fl.probing) source.whereabouts = function->whereabouts;
    *report = ssa_build(f, &source, fl.probing);
    lift_settle_got(&fl.l);
    DISCARD(fl.insns.at, fl.insns.cap);
    report->unread_at_return = fl.unread_at_return;
    report->read_params = fl.read_params;
    return f;
}
