/* lift_vector_move.c: moves of whole vectors and of single lanes, broadcasts, masked moves and gathers.
 * Non-temporal moves are plain ones: the hint changes only the speed. */
#include "x86/lift_vector.h"

static void move(Lifter *l) { lift_write(l, 0, lift_read(l, 1)); }
static void move_low(Lifter *l, unsigned bits) { vector_write(l, vector_last(l, bits)); }

/* movss and movsd keep the other lanes only between registers. */
static void move_scalar(Lifter *l, unsigned bits) {
    if (vector_in_memory(l, 0) || vector_in_memory(l, 1))
        move_low(l, bits);
    else
        vector_merge(l, vector_last(l, bits), 0);
}

static void move_half(Lifter *l, unsigned position) {
    if (vector_in_memory(l, 0))
        lift_write(l, 0, ir_extract(l->f, 64, lift_read(l, 1), position));
    else
        vector_merge(l, vector_last(l, 64), position);
}

static unsigned chosen_position(const Lifter *l, unsigned lane) { return vector_immediate(l) * lane % vector_bits(l); }
static void insert(Lifter *l, unsigned lane) { vector_merge(l, vector_last(l, lane), chosen_position(l, lane)); }

static void extract(Lifter *l, unsigned lane) {
    vector_write(l, ir_extract(l->f, lane, lift_read(l, 1), chosen_position(l, lane)));
}

static void insert_single(Lifter *l) {
    unsigned control = vector_immediate(l), source = vector_last_index(l);
    Ref single = lift_read(l, source), first = vector_first(l, 128), lanes[4];
    if (!vector_in_memory(l, source)) single = ir_extract(l->f, 32, single, (control >> 6) * 32);
    for (unsigned i = 0; i < 4; i++) {
        lanes[i] = i == (control >> 4 & 3) ? single : ir_extract(l->f, 32, first, i * 32);
        if (control >> i & 1) lanes[i] = ir_const(l->f, 32, 0);
    }
    lift_write(l, 0, vector_join(l, lanes, 4));
}

static void broadcast(Lifter *l, unsigned lane) {
    Ref x = vector_last(l, lane);
    lift_write(l, 0, lane == 128 ? ir_concat(l->f, x, x) : ir_convert(l->f, OP_SPLAT, vector_bits(l), x));
}

/* Calls an intrinsic whose parameter number `pointer` is an address, and so is as wide as a word. */
static Ref call_on_memory(Lifter *l, const IntrinsicRow *row, const Ref *arguments, unsigned pointer) {
    const Intrinsic *intrinsic = &vector_form(l, row)->intrinsic;
    if (l->word == 4) {
        IntrinsicOperand *params = arena_copy(l->f->arena, intrinsic->params, intrinsic->param_count, sizeof *params);
        Intrinsic *narrow = arena_copy(l->f->arena, intrinsic, 1, sizeof *narrow);
        params[pointer].bits = 32;
        narrow->params = params;
        intrinsic = narrow;
    }
    Ref call = ssa_intrinsic(l->ssa, intrinsic, arguments);
    return intrinsic->result_count ? ir_result(l->f, intrinsic->results[0].bits, call, 0) : 0;
}

static void move_masked(Lifter *l) {
    const IntrinsicRow *rows = intrinsics_memory(l->insn->mnemonic);
    Ref arguments[3] = {lift_address(l)};
    arguments[1] = lift_read(l, 1);
    if (vector_in_memory(l, 0)) {
        arguments[2] = lift_read(l, 2);
        call_on_memory(l, rows + MASKED_STORE, arguments, 0);
    } else {
        lift_write(l, 0, call_on_memory(l, rows + MASKED_LOAD, arguments, 0));
    }
}

static bool store_masked_bytes(Lifter *l) {
    if (l->insn->address_bits != 8 * l->word || l->insn->segment != ZYDIS_REGISTER_NONE) return false;
    Ref arguments[3];
    arguments[0] = lift_read(l, 0);
    arguments[1] = lift_read(l, 1);
    arguments[2] = ssa_get(l->ssa, R_DI);
    call_on_memory(l, intrinsics_memory(l->insn->mnemonic), arguments, 2);
    return true;
}

static Ref address_without_index(Lifter *l) {
    const Insn *whole = l->insn;
    Insn part = *whole;
    part.index = ZYDIS_REGISTER_NONE;
    l->insn = &part;
    Ref address = lift_address(l);
    l->insn = whole;
    return address;
}

static void gather(Lifter *l) {
    Ref arguments[5];
    arguments[0] = lift_read(l, 0);
    arguments[1] = address_without_index(l);
    arguments[2] = lift_get(l, l->insn->index);
    arguments[3] = lift_read(l, 2);
    arguments[4] = ir_const(l->f, 32, l->insn->scale);
    lift_write(l, 0, call_on_memory(l, intrinsics_memory(l->insn->mnemonic), arguments, 1));
    lift_write(l, 2, ir_const(l->f, vector_operand_bits(l, 2), 0));
}

bool lift_vector_move(Lifter *l) {
    // NOLINTBEGIN(bugprone-branch-clone): the rows of a table may agree
    switch (l->insn->mnemonic) {
        ON_BOTH(MOVAPS, move(l));
        ON_BOTH(MOVAPD, move(l));
        ON_BOTH(MOVUPS, move(l));
        ON_BOTH(MOVUPD, move(l));
        ON_BOTH(MOVDQA, move(l));
        ON_BOTH(MOVDQU, move(l));
        ON_BOTH(LDDQU, move(l));
        ON_BOTH(MOVNTPS, move(l));
        ON_BOTH(MOVNTPD, move(l));
        ON_BOTH(MOVNTDQ, move(l));
        ON_BOTH(MOVNTDQA, move(l));
        ON_BOTH(MOVD, move_low(l, 32));
        ON_BOTH(MOVQ, move_low(l, 64));
        ON_BOTH(MOVSS, move_scalar(l, 32));
        ON_BOTH(MOVSD, move_scalar(l, 64));
        ON_BOTH(MOVLPS, move_half(l, 0));
        ON_BOTH(MOVLPD, move_half(l, 0));
        ON_BOTH(MOVHPS, move_half(l, 64));
        ON_BOTH(MOVHPD, move_half(l, 64));
        ON_BOTH(MOVLHPS, move_half(l, 64));
        ON_BOTH(MOVHLPS, vector_merge(l, ir_extract(l->f, 64, vector_last(l, 128), 64), 0));
        ON_BOTH(PINSRB, insert(l, 8));
        ON_BOTH(PINSRW, insert(l, 16));
        ON_BOTH(PINSRD, insert(l, 32));
        ON_BOTH(PINSRQ, insert(l, 64));
        ON(VINSERTF128, insert(l, 128));
        ON(VINSERTI128, insert(l, 128));
        ON_BOTH(INSERTPS, insert_single(l));
        ON_BOTH(PEXTRB, extract(l, 8));
        ON_BOTH(PEXTRW, extract(l, 16));
        ON_BOTH(PEXTRD, extract(l, 32));
        ON_BOTH(PEXTRQ, extract(l, 64));
        ON_BOTH(EXTRACTPS, extract(l, 32));
        ON(VEXTRACTF128, extract(l, 128));
        ON(VEXTRACTI128, extract(l, 128));
        ON(VPBROADCASTB, broadcast(l, 8));
        ON(VPBROADCASTW, broadcast(l, 16));
        ON(VPBROADCASTD, broadcast(l, 32));
        ON(VPBROADCASTQ, broadcast(l, 64));
        ON(VBROADCASTSS, broadcast(l, 32));
        ON(VBROADCASTSD, broadcast(l, 64));
        ON(VBROADCASTF128, broadcast(l, 128));
        ON(VBROADCASTI128, broadcast(l, 128));
        ON(VMASKMOVPS, move_masked(l));
        ON(VMASKMOVPD, move_masked(l));
        ON(VPMASKMOVD, move_masked(l));
        ON(VPMASKMOVQ, move_masked(l));
        ON(VGATHERDPS, gather(l));
        ON(VGATHERDPD, gather(l));
        ON(VGATHERQPS, gather(l));
        ON(VGATHERQPD, gather(l));
        ON(VPGATHERDD, gather(l));
        ON(VPGATHERDQ, gather(l));
        ON(VPGATHERQD, gather(l));
        ON(VPGATHERQQ, gather(l));
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU: return store_masked_bytes(l);
    default: return false;
    }
    // NOLINTEND(bugprone-branch-clone)
}
