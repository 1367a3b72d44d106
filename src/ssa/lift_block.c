/* Runs the front end over one block, renaming as it goes, and logs what the block took from its state. */
#include "ssa/compare.h"
#include "ssa/walk.h"

enum { MOST_FORGOTTEN = 512, USUAL_STEPS = 12 };

static RegisterMask register_bit(uint32_t reg) { return (RegisterMask)1 << reg; }
static inline void log_step(Ssa *s, Step step) {
    VEC_RESERVE(s->arena, &s->block->log, 1);
    s->block->log.at[s->block->log.count++] = step;
}

void ssa_at(Ssa *s, Origin origin) {
    s->origin = origin;
    if (!s->block->start) s->block->start = origin;
    s->moved_stack = false;
}
Unread ssa_unread(const Ssa *s) { return s->state.unread; }

static void change_unread(Ssa *s, uint64_t touched, Unread unread) {
    s->state.unread.on_some_path = (s->state.unread.on_some_path & ~touched) | unread.on_some_path;
    s->state.unread.on_every_path = (s->state.unread.on_every_path & ~touched) | unread.on_every_path;
}

void ssa_mark_read(Ssa *s, uint64_t registers) {
    change_unread(s, registers, (Unread){0});
    s->block->touched |= registers;
}

void ssa_mark_incidental(Ssa *s, uint64_t registers) { s->state.unread.on_some_path &= ~registers; }

void ssa_mark_doubtful(Ssa *s, uint64_t registers) {
    s->state.unread.on_every_path &= ~registers;
    s->state.unread.on_purpose &= ~registers;
}

static Ref held(Ssa *s, uint32_t reg) {
    Ref value = s->state.registers[reg];
    if (!(s->seen & register_bit(reg))) {
        s->seen |= register_bit(reg);
        log_step(s, (Step){STEP_GET, .where = (int32_t)reg, .value = value});
    }
    return value;
}

Ref ssa_get(Ssa *s, uint32_t reg) {
    Ref value = held(s, reg);
    ssa_mark_read(s, (uint64_t)register_bit(reg));
    return value ? value : ir_undef(s->f, s->source->register_bits[reg]);
}

void ssa_set(Ssa *s, uint32_t reg, Ref value) {
    REQUIRE(!value || ir_bits(s->f, value) == s->source->register_bits[reg]);
    if (ir_op(s->f, value) == OP_UNDEF) value = 0;
    if (reg == s->source->stack_pointer) {
        if (ir_op(s->f, value) == OP_FRAME) s->lowest_stack = MIN(s->lowest_stack, ir_offset(s->f, value));
        s->moved_stack = true;
    }
    RegisterMask bit = register_bit(reg);
    uint64_t unread = value ? (uint64_t)bit : 0;
    s->state.registers[reg] = value;
    s->seen |= bit;
    s->block->written |= bit;
    s->block->touched |= (uint64_t)bit;
    change_unread(s, (uint64_t)bit, (Unread){unread, unread});
    s->state.unread.on_purpose |= unread;
}

void ssa_clear(Ssa *s, uint64_t registers) {
    for (uint32_t first = 0; first < 64; first += COMPARED_AT_ONCE) {
        Ref *values = s->state.registers + first;
        uint32_t cleared = (uint32_t)(registers >> first);
        for (unsigned i = 0; i < COMPARED_AT_ONCE; i++) values[i] &= -(Ref) !(cleared & bit_of[i]);
    }
    s->seen |= registers;
    s->block->written |= registers;
    ssa_mark_read(s, registers);
}

/* Whether a call must be a new node: the front end may have looked through the old one at an address. */
static bool lost_an_address(const Func *f, Ref old, Node n) {
    uint32_t count;
    const Ref *operands = ir_operands(f, old, &count);
    for (uint32_t i = 0; i < count; i++)
        if (ir_op(f, operands[i]) == OP_ADDR && (i >= n.in[1] || f->pool.at[n.in[0] + i] != operands[i])) return true;
    return false;
}

/* A statement keeps its node from one run to the next, so blocks that only use its value need not run again. */
static Ref emit(Ssa *s, Node n) {
    Func *f = s->f;
    Ref r = 0;
    while (s->earlier_used < s->earlier.count && s->earlier.at[s->earlier_used].origin < s->origin) s->earlier_used++;
    for (uint32_t i = s->earlier_used; !r && i < s->earlier.count && s->earlier.at[i].origin == s->origin; i++) {
        Ref old = s->earlier.at[i].node;
        if (ir_op(f, old) != n.op || ir_bits(f, old) != n.bits) continue;
        if (op_info[n.op].traits & MAY_TRAP || (n.op == OP_ALLOCA && n.in[2] != ir_input(f, old, 2)) ||
            (n.op == OP_CALL && lost_an_address(f, old, n)))
            break;
        f->nodes.at[r = old] = n;
        s->earlier_used = i + 1;
    }
    if (!r) r = ir_append(f, n);
    VEC_PUSH(f->arena, &s->block->code.statements, (Statement){r, s->origin});
    return r;
}

static Ref joined(Func *f, const CellByte *bytes, unsigned size) {
    unsigned run = 1;
    while (run < size && bytes[run] == (bytes[0] ? bytes[0] + run : 0) && (!bytes[0] || cell_index(bytes[run]))) run++;
    if (run == size) {
        if (!bytes[0]) return ir_undef(f, 8 * size);
        Ref whole = cell_node(bytes[0]);
        return ir_bits(f, whole) == 8 * size ? whole : ir_extract(f, 8 * size, whole, 8 * cell_index(bytes[0]));
    }
    unsigned low_size = size == 10 ? 8 : size / 2;
    Ref low = joined(f, bytes, low_size), high = joined(f, bytes + low_size, size - low_size);
    return size == 10 ? ir_insert(f, ir_resize(f, 80, low), high, 64) : ir_concat(f, high, low);
}

Ref ssa_gather(Ssa *s, Cells cells, int32_t offset, unsigned size) {
    CellByte bytes[LARGEST_CELL];
    bytes[0] = 0;
    REQUIRE(size && size <= LARGEST_CELL);
    cells_read(&s->space, cells, offset, size, bytes);
    for (unsigned i = 0; offset >= 0 && s->source->stack_argument && i < size; i++) {
        unsigned at = (unsigned)offset + i, word = s->f->word;
        if (!bytes[i])
            bytes[i] = s->source->stack_argument(s->source->context, at / word) << CELL_BYTE_BITS | at % word;
    }
    return joined(s->f, bytes, size);
}

bool ssa_is_bookkeeping(const Ssa *s, Ref value) {
    const SsaSource *source = s->source;
    return ir_op(s->f, value) == OP_GUARD ||
           (value && source->is_bookkeeping && source->is_bookkeeping(source->context, value));
}

static bool stack_offset(Ssa *s, Ref address, int32_t *offset) {
    if (ir_op(s->f, address) == OP_FRAME) {
        *offset = ir_offset(s->f, address);
        return true;
    }
    if (s->source->keeps_pushes) return false;
    int64_t distance, ignored;
    Ref base = ir_base(s->f, address, &distance);
    Op op = ir_op(s->f, base);
    if (distance >= 0 || distance < -(1 << 24) || (op != OP_ALLOCA && op != OP_PHI && op != OP_LOAD)) return false;
    *offset = DYNAMIC_STACK + (int32_t)distance;
    return base == ir_base(s->f, held(s, s->source->stack_pointer), &ignored);
}

static Ref first_node(const Ssa *s, int32_t offset) {
    CellByte byte;
    cells_read(&s->space, s->state.cells, offset, 1, &byte);
    return cell_node(byte);
}

/* The value of a cell, or 0 if it has to be loaded. Saved registers are no part of the objects around them. */
static Ref resolved(Ssa *s, int32_t offset, unsigned size) {
    if (frame_is_memory(s, offset, size) && !ssa_is_bookkeeping(s, first_node(s, offset))) return 0;
    return ssa_gather(s, s->state.cells, offset, size);
}

static bool stays_stored(const Ssa *s, int32_t offset, unsigned size, Ref value) {
    return frame_is_memory(s, offset, size) && !ssa_is_bookkeeping(s, value);
}

static Ref peeked(Ssa *s, int32_t offset, unsigned size) {
    return first_node(s, offset) ? ssa_gather(s, s->state.cells, offset, size) : 0;
}

Ref ssa_load(Ssa *s, unsigned bits, Ref address) {
    int32_t offset;
    if (stack_offset(s, address, &offset)) {
        Ref value = resolved(s, offset, bits / 8);
        log_step(s, (Step){STEP_LOAD, !value, bits / 8, offset, value});
        if (value) return value;
    }
    if (address == s->global.address && bits == ir_bits(s->f, s->global.value)) return s->global.value;
    return emit(s, (Node){OP_LOAD, 0, bits, {address}});
}

void ssa_store(Ssa *s, Ref address, Ref value) {
    int32_t offset;
    unsigned size = ir_bits(s->f, value) / 8;
    Op op = ir_op(s->f, value);
    if (stack_offset(s, address, &offset)) {
        bool in_memory = stays_stored(s, offset, size, value);
        log_step(s, (Step){STEP_STORE, in_memory, size, offset, value, s->moved_stack});
        cells_write(&s->space, &s->state.cells, offset, size, value);
        if (s->source->whereabouts.count) labels_note_slot(s, offset, in_memory ? 0 : value);
        if (!in_memory) return;
    }
    if (op == OP_UNDEF) return;
    /* Another thread or a signal may write a global, so what it holds is trusted only up to the next effect. */
    bool is_known = ir_op(s->f, address) == OP_ADDR && (op == OP_ADDR || op == OP_FRAME);
    s->global = is_known ? (KnownGlobal){address, value} : (KnownGlobal){0};
    emit(s, (Node){OP_STORE, 0, 0, {address, value}});
}

Ref ssa_peek(Ssa *s, Ref address, unsigned size) {
    int32_t offset;
    if (!stack_offset(s, address, &offset)) return 0;
    Ref value = peeked(s, offset, size);
    log_step(s, (Step){STEP_PEEK, false, size, offset, value});
    return value;
}

void ssa_forget(Ssa *s, Ref address, uint32_t size) {
    int32_t offset;
    if (!stack_offset(s, address, &offset)) return;
    size = MIN(size, MOST_FORGOTTEN);
    log_step(s, (Step){STEP_FORGET, false, size, offset});
    cells_write(&s->space, &s->state.cells, offset, size, 0);
}

Ref ssa_divide(Ssa *s, Op op, Ref dividend, Ref divisor) {
    if (ir_safe_divisor(s->f, divisor)) return ir_binary(s->f, op, dividend, divisor);
    return emit(s, (Node){op, 0, ir_bits(s->f, dividend), {dividend, divisor}});
}

Ref ssa_alloca(Ssa *s, Ref size, bool released) {
    return emit(s, (Node){OP_ALLOCA, 0, 8 * s->f->word, {size, 0, released}});
}

Ref ssa_call(Ssa *s, Call call, Ref target, const Ref *arguments, uint32_t count) {
    Func *f = s->f;
    VEC_PUSH(f->arena, &f->calls, call);
    Node n = ir_pooled(f, OP_CALL, 0, NULL, count + 1, f->calls.count - 1);
    f->pool.at[n.in[0]] = target;
    for (uint32_t i = 0; i < count; i++) f->pool.at[n.in[0] + 1 + i] = arguments[i];
    Ref r = emit(s, n);
    s->global = (KnownGlobal){0};
    for (uint32_t i = 0; i < count; i++)
        if (ir_op(f, arguments[i]) == OP_FRAME && ir_has_effect(f, r)) {
            frame_note_argument(s, r, i, arguments[i], false);
            labels_note_slot(s, ir_offset(f, arguments[i]), 0);
        }
    return r;
}

Ref ssa_intrinsic(Ssa *s, const Intrinsic *intrinsic, const Ref *arguments) {
    return ssa_call(s, (Call){.intrinsic = intrinsic}, 0, arguments, intrinsic->param_count);
}

Warning *ssa_warn(Ssa *s, WarningKind kind, const char *text) {
    VEC_PUSH(s->f->arena, &s->block->warnings, (Warning){kind, s->origin, text});
    return &VEC_LAST(&s->block->warnings);
}

static Block *leave(Ssa *s, ExitKind exit, const Ref *values, uint32_t count) {
    Block *code = &s->block->code;
    code->exit = exit;
    code->values = (RefVec){COPY(s->f->arena, (Ref *)values, count), count, count};
    return code;
}

void ssa_jump(Ssa *s, uint32_t target) {
    Block *code = leave(s, EXIT_JUMP, NULL, 0);
    VEC_PUSH(s->arena, &code->succs, target);
}

void ssa_branch(Ssa *s, Ref condition, uint32_t if_true, uint32_t if_false) {
    ssa_mark_read(s, UINT64_MAX);
    if (ir_is_const(s->f, condition) || if_true == if_false) {
        ssa_jump(s, ir_is(s->f, condition, 0) ? if_false : if_true);
        return;
    }
    Block *code = leave(s, EXIT_BRANCH, &condition, 1);
    VEC_PUSH(s->arena, &code->succs, if_true);
    VEC_PUSH(s->arena, &code->succs, if_false);
}

void ssa_switch(Ssa *s, Ref value, const Case *cases, uint32_t count) {
    ssa_mark_read(s, UINT64_MAX);
    if (!count) return;
    Block *code = leave(s, EXIT_SWITCH, &value, 1);
    Map listed = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (ir_is_const(s->f, value) && ir_value(s->f, value) != cases[i].value) continue;
        VEC_PUSH(s->arena, &code->cases, cases[i]);
        if (map_get(&listed, cases[i].target)) continue;
        map_put(s->arena, &listed, cases[i].target, 1);
        VEC_PUSH(s->arena, &code->succs, cases[i].target);
    }
    if (code->succs.count > 1) return;
    leave(s, code->succs.count ? EXIT_JUMP : EXIT_STOP, NULL, 0);
    code->cases.count = 0;
}

void ssa_return(Ssa *s, const Ref *values, uint32_t count) { leave(s, EXIT_RETURN, values, count); }

void ssa_lift_block(Ssa *s, uint32_t block) {
    SourceBlock *b = s->block = &s->blocks[block];
    s->earlier = b->code.statements;
    s->earlier_used = 0;
    s->seen = 0;
    s->global = (KnownGlobal){0};
    b->code = (Block){0};
    b->log.count = b->warnings.count = b->labels.count = 0;
    VEC_RESERVE(s->arena, &b->log, USUAL_STEPS);
    b->written = b->touched = 0;
    b->lifted = true;
    s->report.blocks_lifted++;
    route_lift(s, s->source->route, block);
    b->code.exit_origin = s->origin;
    b->code.origin = b->code.statements.count ? b->code.statements.at[0].origin : s->origin;
    b->left_unread = (Unread){s->state.unread.on_some_path & b->touched, s->state.unread.on_every_path & b->touched,
                              s->state.unread.on_purpose & b->touched};
}

static bool replay_step(Ssa *s, const Step *step) {
    switch (step->kind) {
    case STEP_GET: return s->state.registers[step->where] == step->value;
    case STEP_LOAD: return resolved(s, step->where, step->size) == step->value;
    case STEP_PEEK: return peeked(s, step->where, step->size) == step->value;
    default:
        cells_write(&s->space, &s->state.cells, step->where, step->size, step->value);
        return step->kind == STEP_FORGET || stays_stored(s, step->where, step->size, step->value) == step->in_memory;
    }
}

static void take_written(Ref *restrict to, const Ref *restrict from, uint32_t written) {
    for (unsigned i = 0; i < COMPARED_AT_ONCE; i++) to[i] ^= (to[i] ^ from[i]) & -(Ref)((written & bit_of[i]) != 0);
}

bool ssa_replay_block(Ssa *s, uint32_t block) {
    const SourceBlock *b = &s->blocks[block];
    VEC_EACH (step, &b->log)
        if (!replay_step(s, step)) return false;
    for (uint32_t first = 0; first < SSA_MOST_REGISTERS; first += COMPARED_AT_ONCE)
        take_written(s->state.registers + first, b->out.registers + first, (uint32_t)(b->written >> first));
    change_unread(s, b->touched, b->left_unread);
    s->state.unread.on_purpose = (s->state.unread.on_purpose & ~b->touched) | b->left_unread.on_purpose;
    return true;
}
